"""Reading of HDF5 arrays within the memory limit, without following links to other files."""

import math
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO

import h5py
import numpy as np

from fsel.errors import DataError
from fsel.io.conversion import (
    build_compressed_array,
    convert_to_real,
    decode_string,
    decode_strings,
    format_shape,
    get_index_dtype,
    read_compact_names,
    require_dense_memory,
    require_sparse_memory,
)
from fsel.io.source import CorruptFileError, Source
from fsel.utils.array_types import Array, Sparse, Values
from fsel.utils.threads import map_parallel

_DEFLATE, _SHUFFLE = h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE
_MIN_PARALLEL_VALUES = 2**20
_EXTERNAL_DATA_ADVICE = (
    "fsel reads only the file that it is given: copy the data into one file (h5repack --merge)."
)


@contextmanager
def open_hdf5(source: Source) -> Iterator[h5py.File]:
    with _open_without_lock(source.path, source.rewind()) as file:
        if link := file.id.links.visit(_get_external_link_name, info=True):
            raise DataError(
                f"{source.name} links to another file at {decode_string(link)}. {_EXTERNAL_DATA_ADVICE}"
            )
        yield file


def _open_without_lock(path: str | None, stream: IO[bytes]) -> h5py.File:
    try:  # Reading needs no lock, and cluster file systems often have none.
        return h5py.File(path or stream, "r", locking=False)
    except OSError:  # HDF5 refuses a path that this process has open with other locking flags
        return h5py.File(stream, "r")


def _get_external_link_name(name: bytes, info: h5py.h5l.LinkInfo) -> bytes | None:
    return None if info.type in (h5py.h5l.TYPE_HARD, h5py.h5l.TYPE_SOFT) else name


def reject_external_storage(dataset: h5py.h5d.DatasetID) -> None:
    properties = dataset.get_create_plist()
    if properties.get_layout() == h5py.h5d.VIRTUAL or properties.get_external_count():
        raise DataError(
            f"{decode_string(h5py.h5i.get_name(dataset))} is stored in other files. {_EXTERNAL_DATA_ADVICE}"
        )


def get_attribute(node: h5py.HLObject, name: str) -> str:
    value = node.attrs.get(name, "")
    return decode_string(value.item() if isinstance(value, np.ndarray) and value.size == 1 else value)


def read_array(dataset: h5py.Dataset, dtype: type | None = None) -> Array:
    """Read a whole dataset, converting it to `dtype` during the read if that is given."""
    if not isinstance(dataset, h5py.Dataset) or dataset.shape is None:
        raise CorruptFileError(f"{dataset.name} is not an array")
    itemsize = 64 if dataset.dtype.kind == "O" else np.dtype(dtype or dataset.dtype).itemsize
    require_dense_memory(dataset.shape, itemsize, dataset.name)
    _check_storage(dataset)
    if _is_gzip_vector(dataset):
        return _decompress_vector(dataset, np.dtype(dtype or dataset.dtype), slice(0, len(dataset)))
    return np.asarray((dataset.astype(dtype) if dtype else dataset)[()])


def read_names(dataset: h5py.Dataset, *, is_compact: bool) -> Sequence[str]:
    if not (is_compact and isinstance(dataset, h5py.Dataset) and dataset.ndim == 1):
        return decode_strings(read_array(dataset))
    require_dense_memory(dataset.shape, 64, dataset.name)
    _check_storage(dataset)
    return read_compact_names(dataset)


def _check_storage(dataset: h5py.Dataset) -> None:
    reject_external_storage(dataset.id)
    if dataset.size > 2**20 and not dataset.id.get_storage_size():
        raise DataError(
            f"{dataset.name} declares {format_shape(dataset.shape)} values, but none was written."
        )
    _list_filters(dataset)


def _is_gzip_vector(dataset: h5py.Dataset) -> bool:
    """Return whether `dataset` is a long vector that `_decompress_vector` can read."""
    return (
        dataset.ndim == 1
        and dataset.size >= _MIN_PARALLEL_VALUES
        and dataset.dtype.kind in "iuf"
        and _list_filters(dataset) in ([_DEFLATE], [_SHUFFLE, _DEFLATE])
        and _is_fully_written(dataset)
    )


def _list_filters(dataset: h5py.Dataset) -> list[int]:
    properties = dataset.id.get_create_plist()
    filters = [properties.get_filter(position) for position in range(properties.get_nfilters())]
    for code, *_, name in filters:
        if not h5py.h5z.filter_avail(code):
            raise DataError(
                f"{dataset.name} is compressed with an HDF5 plugin ({decode_string(name) or code}) that is not "
                "installed. Save it with gzip or without compression, or set HDF5_PLUGIN_PATH."
            )
    return [code for code, *_ in filters]


def _is_fully_written(dataset: h5py.Dataset) -> bool:
    return int(dataset.id.get_num_chunks()) == math.ceil(int(dataset.size) / int(dataset.chunks[0]))


def _decompress_vector(dataset: h5py.Dataset, dtype: np.dtype[np.generic], span: slice) -> Array:
    """Decompress `span` of a gzip-compressed vector on all threads. HDF5 itself would use one."""
    stored_dtype, (chunk_length,), is_shuffled = dataset.dtype, dataset.chunks, dataset.shuffle
    offset = span.start - span.start % chunk_length
    values = np.empty(min(span.stop, len(dataset)) - offset, dtype)
    task_length = chunk_length * math.ceil(_MIN_PARALLEL_VALUES / chunk_length)

    def decompress_chunks(first: int) -> None:
        for start in range(first, min(first + task_length, len(values)), chunk_length):
            skipped_filters, compressed = dataset.id.read_direct_chunk((offset + start,))
            if skipped_filters:
                chunk = dataset[offset + start : offset + min(start + chunk_length, len(values))]
            else:
                raw = np.frombuffer(
                    zlib.decompressobj().decompress(compressed, chunk_length * stored_dtype.itemsize + 1),
                    np.uint8,
                )
                if len(raw) != chunk_length * stored_dtype.itemsize:
                    raise CorruptFileError(f"a chunk of {dataset.name} has the wrong length")
                if is_shuffled:  # all first bytes, then all second bytes, and so on
                    raw = np.stack(tuple(raw.reshape(stored_dtype.itemsize, chunk_length)), axis=1)
                chunk = raw.view(stored_dtype).reshape(chunk_length)[: len(values) - start]
            values[start : start + chunk_length] = chunk
            if not np.can_cast(stored_dtype, dtype) and (values[start : start + chunk_length] != chunk).any():
                raise CorruptFileError(f"{dataset.name} has values beyond the size of the matrix")

    list(map_parallel(decompress_chunks, range(0, len(values), task_length)))
    return values[span.start - offset :]


def read_sparse(
    group: h5py.Group, layout: str, shape: Sequence[int], parts: Sequence[str] = ("data", "indices", "indptr")
) -> Sparse:
    data, indices, indptr = (group[part] for part in parts)
    index_dtype = get_index_dtype(shape, data.size)
    require_sparse_memory(shape, data.size, group.name, data.dtype.itemsize + np.dtype(index_dtype).itemsize)
    arrays = read_array(data), read_array(indices, index_dtype), read_array(indptr, index_dtype)
    return build_compressed_array(layout, *arrays, shape, group.name)


def get_sparse_layout(node: h5py.HLObject) -> tuple[str, tuple[int, ...]] | None:
    """Return ("csr" or "csc", shape) if `node` is a group that holds a compressed sparse matrix."""
    if not isinstance(node, h5py.Group) or not all(part in node for part in ("data", "indices", "indptr")):
        return None
    shape_attribute = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
    if shape_attribute is None and "shape" not in node:
        return None
    shape = tuple(map(int, read_array(node["shape"]) if shape_attribute is None else shape_attribute))
    layout = "".join(get_attribute(node, key) for key in ("encoding-type", "h5sparse_format", "format"))[:3]
    if layout not in ("csr", "csc"):
        if shape[0] == shape[1]:
            raise DataError(f"{node.name} is square, and has no `format` attribute to say csr or csc.")
        layout = "csr" if len(node["indptr"]) == shape[0] + 1 else "csc"
    return layout, shape


def stream_matrix(node: h5py.HLObject, csr_shape: Sequence[int] | None = None) -> Sparse | None:
    """Return a large CSR or dense matrix as `StreamedValues`, or None if it is to be loaded.

    `csr_shape` declares that the group `node` holds a CSR matrix of that shape.
    """
    from fsel.io.formats.block_readers import MatrixLocation, stream_if_large

    if csr_shape is None and (layout := get_sparse_layout(node)) and layout[0] == "csr":
        csr_shape = layout[1]
    arrays = [node] if csr_shape is None else [node["data"], node["indices"]]
    if not all(isinstance(array, h5py.Dataset) for array in arrays):
        return None
    if len(shape := tuple(csr_shape or node.shape or ())) != 2 or not os.path.isfile(node.file.filename):
        return None
    for array in arrays:
        _check_storage(array)
    open_store = partial(_open_slice_reader, {array.name for array in arrays if _is_gzip_vector(array)})
    is_compressed = any(map(_list_filters, arrays))
    location = MatrixLocation(os.path.abspath(node.file.filename), node.name, open_store, is_compressed)
    read_indptr = None if csr_shape is None else partial(read_array, node["indptr"])
    return stream_if_large(location, shape, arrays[0], read_indptr)


@contextmanager
def _open_slice_reader(gzip_vectors: set[str], path: str) -> Iterator[Callable[[str, slice], Array]]:
    with open(path, "rb") as stream, _open_without_lock(path, stream) as file:

        def read_slice(name: str, span: slice) -> Array:
            dataset = file[name]
            return _decompress_vector(dataset, dataset.dtype, span) if name in gzip_vectors else dataset[span]

        yield read_slice


def read_matrix(node: h5py.HLObject) -> Values:
    if layout := get_sparse_layout(node):
        return read_sparse(node, *layout)
    if not isinstance(node, h5py.Dataset) or node.ndim != 2:
        raise DataError(f"{node.name} is not a matrix.")
    return convert_to_real(read_array(node), node.name)
