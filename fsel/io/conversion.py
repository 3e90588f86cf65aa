"""Checks and conversions that the readers of binary formats share."""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from fsel.errors import DataError
from fsel.utils.array_types import Array, Sparse, Values
from fsel.utils.memory import require_memory
from fsel.utils.name_array import CHUNK_NAMES, NameArray

ASSAY_KEY = "fsel_assay"  # under which `subset` stores `Dataset.assay` in a binary file
_BYTES_PER_ROW_OR_COLUMN = 64  # for its pointer, moments and score


def format_shape(shape: Sequence[int]) -> str:
    return " x ".join(f"{size:,}" for size in shape)


def require_dense_memory(shape: Sequence[int], itemsize: int, name: str) -> None:
    require_memory(math.prod(map(int, shape)) * itemsize, f"{name}, a {format_shape(shape)} array,")


def require_sparse_memory(shape: Sequence[int], stored_count: int, name: str, entry_bytes: int = 8) -> None:
    byte_count = sum(map(int, shape)) * _BYTES_PER_ROW_OR_COLUMN + stored_count * entry_bytes
    require_memory(
        byte_count, f"{name}, a sparse {format_shape(shape)} matrix with {stored_count:,} entries,"
    )


def get_index_dtype(shape: Sequence[int], stored_count: int) -> type:
    return np.int32 if max(*shape, stored_count) < 2**31 else np.int64


def convert_to_real(values: Array, name: str) -> Array:
    """Return `values` in a native real dtype that NumPy and SciPy compute with."""
    if values.dtype.kind not in "biuf":
        description = "complex numbers" if values.dtype.kind == "c" else f"values of type {values.dtype}"
        raise DataError(f"{name} holds {description}, but fsel needs real numbers.")
    if not values.dtype.isnative:
        values = values.byteswap(inplace=values.flags.writeable).view(values.dtype.newbyteorder())
    if values.dtype.kind == "b":
        return values.view(np.uint8)
    return values.astype(np.float32) if values.dtype == np.float16 else values


def is_valid_indptr(indptr: Array, major_size: int, max_stored_count: int) -> bool:
    return bool(
        len(indptr) == major_size + 1
        and indptr[0] == 0
        and not (indptr[1:] < indptr[:-1]).any()
        and int(indptr[-1]) <= max_stored_count
    )


def build_sparse_index_error(name: str, shape: Sequence[int]) -> DataError:
    return DataError(f"{name} is damaged: its sparse indices do not fit its shape, {format_shape(shape)}.")


def build_compressed_array(
    layout: str, data: Array, indices: Array, indptr: Array, shape: Sequence[int], name: str
) -> Sparse:
    """Build a "csr" or "csc" array, after the bounds checks that SciPy's compiled code omits."""
    from scipy import sparse

    if len(shape) != 2:
        raise DataError(f"{name} is not a matrix: its shape is {format_shape(shape)}.")
    rows, columns = map(int, shape)
    require_sparse_memory(shape, len(data), name)
    major, minor = (rows, columns) if layout == "csr" else (columns, rows)
    if not is_valid_indptr(indptr, major, min(len(data), len(indices))):
        raise build_sparse_index_error(name, shape)
    stored_count = int(indptr[-1])
    if stored_count and not 0 <= indices[:stored_count].min() <= indices[:stored_count].max() < minor:
        raise build_sparse_index_error(name, shape)
    index_dtype = get_index_dtype(shape, stored_count)
    indices, indptr = np.asarray(indices[:stored_count], index_dtype), np.asarray(indptr, index_dtype)
    array_type = sparse.csr_array if layout == "csr" else sparse.csc_array
    array = array_type((convert_to_real(data[:stored_count], name), indices, indptr), shape=(rows, columns))
    return cast(Sparse, array)  # `transpose_to_samples_in_rows` converts CSC to CSR


def transpose_to_samples_in_rows(values: Values, samples: str) -> Values:
    """Return the matrix with samples in rows: a view if it is dense, and canonical CSR if it is sparse."""
    matrix = values.T if samples == "columns" else values
    if isinstance(matrix, np.ndarray):
        return matrix
    if matrix.format != "csr":
        require_sparse_memory(
            matrix.shape, matrix.nnz, "Sorting the data by sample", 2 * (matrix.dtype.itemsize + 4)
        )
    rows = matrix.tocsr()
    rows.sum_duplicates()
    return rows


def decode_strings(values: Array) -> list[str]:
    """Convert an array of bytes, strings or numbers to text."""
    return [
        value
        if type(value) is str
        else value.decode("utf-8", "backslashreplace")
        if type(value) is bytes
        else decode_string(value)
        for value in values.ravel().tolist()
    ]


def read_compact_names(array: Any) -> NameArray:
    """Read a vector of names from an HDF5 dataset or a zarr array, without holding them all as Python strings."""
    starts = range(0, array.shape[0], CHUNK_NAMES)
    return NameArray.from_chunks(
        (decode_strings(array[start : start + CHUNK_NAMES]) for start in starts), array.shape[0]
    )


def format_cells(values: Array) -> list[str]:
    """Convert a vector to text, with "" for every missing value of NumPy, pandas and Arrow."""
    return [
        "" if not isinstance(value, str) and cell in ("None", "nan", "<NA>", "NaT") else cell
        for value, cell in zip(values.tolist(), decode_strings(values), strict=True)
    ]


def decode_string(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(value)
