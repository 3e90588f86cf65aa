"""Storage format and row blocks of dense and sparse values. No function modifies its input."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TypeVar

import numpy as np

from fsel.linalg.storage import densify, iter_chunk_slices, split_row_blocks, sum_columns, to_float64
from fsel.linalg.streaming import get_streamed, load_values
from fsel.utils.array_types import Array, Values
from fsel.utils.threads import map_parallel

Result = TypeVar("Result")

_MAX_SPARSE_DENSITY = 0.1
_MAX_ALWAYS_DENSE_VALUES = 1e6
_MAX_DENSIFIED_VALUES = 2e7
_DENSE_BLOCK_VALUES = 2**18


def convert_storage_format(values: Values) -> Values:
    """Choose dense or CSR storage by size and density alone, so that a file's format does not affect the result."""
    n, d = values.shape
    min_dense_count = _MAX_SPARSE_DENSITY * n * d
    if isinstance(values, np.ndarray):
        spans = iter_chunk_slices(n, d, _DENSE_BLOCK_VALUES)
        counts = accumulate(np.count_nonzero(values[span] != 0) for span in spans)
        if n * d <= _MAX_ALWAYS_DENSE_VALUES or any(count >= min_dense_count for count in counts):
            return values
        from scipy.sparse import csr_array

        return csr_array(values.astype(np.float32) if values.dtype == np.float16 else values)
    if get_streamed(values) is not None:
        return values
    if n * d <= _MAX_ALWAYS_DENSE_VALUES or (
        n * d <= _MAX_DENSIFIED_VALUES and values.nnz >= min_dense_count
    ):
        return values.toarray()
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    return values


def map_row_blocks(
    function: Callable[[slice, Values], Result], values: Values, *, dense: bool = False
) -> Iterator[Result]:
    """Yield `function(rows, block)` for consecutive row blocks. With `dense`, each block is an array.

    Every preprocessing step reads the data through this function. Without `dense`, streamed values are not loaded,
    and `function` may run in another process.
    """
    if (streamed := get_streamed(values)) is not None and not dense:
        return streamed.map_blocks(function)
    values = load_values(values)
    if isinstance(values, np.ndarray) or dense:
        spans = iter_chunk_slices(values.shape[0], values.shape[1], _DENSE_BLOCK_VALUES)
        return iter(map_parallel(lambda rows: function(rows, densify(values[rows])), spans))
    return iter(map_parallel(lambda item: function(*item), split_row_blocks(values)))


def compute_per_sample(function: Callable[[Values], Array], values: Values, *, dense: bool = False) -> Array:
    """Concatenate the results of `function`, which has one entry for each row of a block."""
    return np.concatenate(list(map_row_blocks(lambda _, block: function(block), values, dense=dense)))


def count_per_feature(predicate: Callable[[Array], Array], values: Values) -> Array:
    """Count the values of each column that satisfy `predicate`, which must be false for zero."""

    def count_block(_: slice, block: Values) -> Array:
        if isinstance(block, np.ndarray):
            return np.asarray(predicate(block).sum(axis=0))
        return sum_columns(block, predicate(block.data).astype(np.float32)).astype(np.intp)

    return sum(map_row_blocks(count_block, values), np.zeros(values.shape[1], np.intp))


def has_any_value(predicate: Callable[[Array], Array], values: Values) -> bool:
    """Return whether a stored value satisfies `predicate`."""
    return any(map_row_blocks(lambda _, block: predicate(get_stored_values(block)).any(), values))


def find_value_range(values: Values) -> tuple[float, float]:
    """Return the smallest interval that contains 0 and all values."""

    def find_block_range(_: slice, block: Values) -> tuple[float, float]:
        stored = get_stored_values(block)
        return float(stored.min(initial=0)), float(stored.max(initial=0))

    minima, maxima = zip(*map_row_blocks(find_block_range, values), strict=True)
    return min(minima), max(maxima)


def get_stored_values(block: Values) -> Array:
    return block if isinstance(block, np.ndarray) else block.data


def get_dense_columns(values: Values, columns: Array) -> Array:
    """Return `columns` as a new float64 array."""
    return to_float64(densify(load_values(values[:, columns])))
