"""Row blocks of a CSR or dense matrix in an HDF5 file or a zarr store, for data that is streamed."""

import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fsel.errors import DataError
from fsel.io.conversion import (
    build_compressed_array,
    build_sparse_index_error,
    convert_to_real,
    is_valid_indptr,
)
from fsel.io.source import CorruptFileError, build_corruption_error, report_parser_errors
from fsel.linalg.storage import find_block_boundaries, iter_chunk_slices
from fsel.linalg.streaming import INDEX_BYTES, StreamedValues, get_load_limit
from fsel.utils.array_types import Array, Sparse

# Opens the store at a path, and yields a function that reads a slice of the first axis of a named array.
StoreOpener = Callable[[str], AbstractContextManager[Callable[[str, slice], Array]]]


@dataclass(frozen=True)
class MatrixLocation:
    path: str  # absolute, since a Dask worker has its own working directory
    key: str
    open_store: StoreOpener
    is_compressed: bool


def stream_if_large(
    location: MatrixLocation, shape: tuple[int, ...], data: Any, read_indptr: Callable[[], Array] | None
) -> Sparse | None:
    """Return the streamed matrix, or None if it is small. `data` is its array, dense if `read_indptr` is None."""
    is_dense, size = read_indptr is None, int(np.prod(data.shape, dtype=object))
    if size * (data.dtype.itemsize + (0 if is_dense else INDEX_BYTES)) <= get_load_limit(is_dense=is_dense):
        return None
    dtype = convert_to_real(np.empty(0, data.dtype), location.key).dtype
    n_rows, n_columns = map(int, shape)
    if read_indptr is None:
        indptr, starts = None, [span.start for span in iter_chunk_slices(n_rows, n_columns)]
        boundaries = np.array([*starts, n_rows])
    else:
        indptr = read_indptr().astype(np.int64)
        if not is_valid_indptr(indptr, n_rows, size):
            raise build_sparse_index_error(location.key, shape)
        boundaries = find_block_boundaries(indptr)
    offsets = None if indptr is None else indptr[boundaries]
    version = _get_file_version(location.path)
    reader = FileBlockReader(location, (n_rows, n_columns), dtype, size, boundaries, offsets, version)
    return StreamedValues.from_reader(reader)


@dataclass
class FileBlockReader:
    """Implements `BlockReader`. The file is opened for each block, so that any thread or process can read one."""

    location: MatrixLocation
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    size: int
    boundaries: Array
    offsets: Array | None  # the position of each block in the stored values; None for a dense matrix
    version: tuple[int, int]
    _canonical_blocks: set[int] = field(default_factory=set)
    _cache: "_BlockCache | None" = None

    def __post_init__(self) -> None:
        byte_count = self.size * (self.dtype.itemsize + INDEX_BYTES)
        is_slow = self.location.is_compressed or self.is_dense
        if is_slow and 2 * byte_count < shutil.disk_usage(tempfile.gettempdir()).free:
            self._cache = _BlockCache()

    @property
    def is_dense(self) -> bool:
        return self.offsets is None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": None}

    def read_block(self, index: int) -> Sparse:
        if self._cache is not None and (block := self._cache.read_block(index)) is not None:
            return block
        path = self.location.path
        try:
            if _get_file_version(path) != self.version:
                raise DataError(f"{path} changed while it was being read. Run the job again.")
            with report_parser_errors(), self.location.open_store(path) as read_slice:
                block = self._decode_block(index, read_slice)
        except FileNotFoundError as error:
            raise DataError(f"{path} is not found. Every Dask worker needs it at that path.") from error
        except CorruptFileError as error:
            raise build_corruption_error(path, error) from error
        if self._cache is not None:
            self._cache.write_block(index, block)
        return block

    def _decode_block(self, index: int, read_slice: Callable[[str, slice], Array]) -> Sparse:
        from scipy.sparse import csr_array

        key, (start, stop) = self.location.key, self.boundaries[index : index + 2].tolist()
        if self.offsets is None:
            return csr_array(convert_to_real(read_slice(key, slice(start, stop)), key))
        stored = slice(*self.offsets[index : index + 2].tolist())
        indptr = read_slice(f"{key}/indptr", slice(start, stop + 1)).astype(np.int64) - stored.start
        data, indices = (read_slice(f"{key}/{part}", stored) for part in ("data", "indices"))
        block = build_compressed_array("csr", data, indices, indptr, (stop - start, self.shape[1]), key)
        if index in self._canonical_blocks or block.has_canonical_format:
            self._canonical_blocks.add(index)
        else:
            block.sum_duplicates()
        return block


class _BlockCache:
    """Decoded blocks in an unnamed temporary file, so that each is decompressed once."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._entries: dict[int, tuple[int, tuple[int, int]]] = {}  # the offset and the shape of each block

    def write_block(self, index: int, block: Sparse) -> None:
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            try:
                for array in (block.data, block.indices, block.indptr):
                    np.save(self._file, array)
            except OSError:  # the disk is full, so this block is decoded again when it is needed
                self._file.truncate(offset)
                return
            self._entries[index] = offset, block.shape

    def read_block(self, index: int) -> Sparse | None:
        from scipy.sparse import csr_array

        if index not in self._entries:
            return None
        offset, shape = self._entries[index]
        with self._lock:
            self._file.seek(offset)
            data, indices, indptr = (np.load(self._file) for _ in range(3))
        return csr_array((data, indices, indptr), shape=shape)


def _get_file_version(path: str) -> tuple[int, int]:
    """Return the size and the modification time in seconds, which agree between the hosts of a file system."""
    status = os.stat(path)
    return status.st_size, int(status.st_mtime)
