"""The dense and sparse storage behind a Matrix. Every operation returns float64."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cached_property, reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np

from fsel.linalg.streaming import StreamedValues, get_streamed, load_values
from fsel.utils.array_types import Array, Sparse, Values
from fsel.utils.threads import limit_blas_to_one_thread, map_parallel

if TYPE_CHECKING:
    from scipy.sparse import csc_array

Result = TypeVar("Result")

BLOCK_VALUES = 2**21
CACHE_BLOCK_VALUES = 2**16  # a block of this many float64 values fits in the L2 cache
# Up to this ratio of mean² to variance, one-pass formulas keep 13 of the 16 digits of float64.
_MAX_ONE_PASS_RATIO = 1e3
_TILE_VALUES = 2**18
_TILES_PER_TASK = 4
_BLAS_MIN_DENSITY = 0.04  # above this row density, BLAS is faster than a sparse product
_MAX_CACHED_CSC_VALUES = 3e7


def iter_chunk_slices(count: int, size: int, values: int = BLOCK_VALUES) -> Iterator[slice]:
    """Split `count` items of `size` values each into consecutive slices of about `values` values."""
    step = max(1, values // max(size, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def map_tiles(
    function: Callable[[slice, slice], Result], array: Array
) -> Iterator[tuple[slice, slice, Result]]:
    """Yield (rows, columns, function(rows, columns)) for cache-sized tiles of a 2-D `array`, in its memory order."""
    is_column_major = array.strides[0] < array.strides[1]
    outer_size, inner_size = array.shape[::-1] if is_column_major else array.shape
    inner_step = min(inner_size, _TILE_VALUES // 8)
    tiles = [
        (inner, outer) if is_column_major else (outer, inner)
        for outer in iter_chunk_slices(outer_size, inner_step, _TILE_VALUES)
        for inner in iter_chunk_slices(inner_size, 1, inner_step)
    ]

    def run_task(span: slice) -> list[tuple[slice, slice, Result]]:
        return [(rows, columns, function(rows, columns)) for rows, columns in tiles[span]]

    with limit_blas_to_one_thread() if len(tiles) > _TILES_PER_TASK else nullcontext():
        for results in map_parallel(run_task, iter_chunk_slices(len(tiles), 1, _TILES_PER_TASK)):
            yield from results


def to_float64(values: Array) -> Array:
    return np.asarray(values, dtype=np.float64)


def take_columns(array: Array, columns: Array) -> Array:
    """Return `array[:, columns]`. `take` is faster, but first copies an array that is not C-contiguous."""
    return array.take(columns, axis=1) if array.flags.c_contiguous else array[:, columns]


def densify(values: Values) -> Array:
    return values if isinstance(values, np.ndarray) else values.toarray()


def find_block_boundaries(indptr: Array, block_values: int | None = None) -> Array:
    """Return the first row of each block, then the row count. They do not depend on the thread count, nor do sums."""
    step = block_values or BLOCK_VALUES
    targets = np.arange(step, indptr[-1], step, dtype=indptr.dtype)
    return np.unique([0, *np.searchsorted(indptr, targets), len(indptr) - 1])


def split_row_blocks(values: Sparse, block_values: int | None = None) -> list[tuple[slice, Sparse]]:
    """Return views of consecutive row blocks."""
    blocks = []
    for start, stop in pairwise(find_block_boundaries(values.indptr, block_values).tolist()):
        first, last = values.indptr[start], values.indptr[stop]
        block = type(values)((stop - start, values.shape[1]), dtype=values.dtype)
        # Assigned, because the constructor copies a small view of a large array.
        block.data, block.indices = values.data[first:last], values.indices[first:last]
        block.indptr = values.indptr[start : stop + 1] - first
        blocks.append((slice(start, stop), block))
    return blocks


def replace_data(block: Sparse, data: Array) -> Sparse:
    """Return a CSR array with the sparsity pattern of `block` and the values `data`, without copying."""
    result = type(block)(block.shape, dtype=data.dtype)
    result.data, result.indices, result.indptr = data, block.indices, block.indptr
    return result


def sum_columns(block: Sparse, data: Array, weights: Array | None = None) -> Array:
    """Return the weighted column sums of the sparsity pattern of `block` with the values `data`."""
    from scipy.sparse import csc_array

    # Assigned, because `block.T` copies a small view of a large array.
    transposed = csc_array(block.shape[::-1], dtype=data.dtype)
    transposed.data, transposed.indices, transposed.indptr = data, block.indices, block.indptr
    weights = np.ones(block.shape[0]) if weights is None else weights
    return to_float64(transposed @ weights.astype(data.dtype, copy=False))


class ColumnMoments(NamedTuple):
    """A column with a missing or infinite value has a non-finite mean. A constant column has variance 0."""

    mean: Array
    variances: Array  # divided by n

    def take(self, columns: Array | slice) -> "ColumnMoments":
        return ColumnMoments(self.mean[columns], self.variances[columns])


class Storage(ABC):
    """An n×d array S that supports the products and reductions of `Matrix`."""

    shape: tuple[int, int]
    size: int  # the number of stored values
    dtype: np.dtype[Any]

    @abstractmethod
    def dot(self, right: Array) -> Array:
        """Return S·right."""

    @abstractmethod
    def tdot(self, left: Array) -> Array:
        """Return S'·left."""

    @abstractmethod
    def get_columns(self, indices: Array | slice) -> Array:
        """Return a new dense array."""

    @abstractmethod
    def take(self, rows: Array | slice, columns: Array | slice) -> "Storage": ...

    @abstractmethod
    def sum_column_squares(self, weights: Array) -> Array:
        """Return Σ_i weights_i·S_ij² for every column j."""

    @abstractmethod
    def sum_row_squares(self, weights: Array) -> Array:
        """Return Σ_j weights_j·S_ij² for every row i."""

    @abstractmethod
    def compute_quadratic_forms(self, form: Sparse) -> Array:
        """Return f'·form·f for every column f."""

    @abstractmethod
    def compute_gram(self, scale: Array) -> Array:
        """Return S·diag(scale²)·S'."""

    @abstractmethod
    def compute_covariance(self) -> Array:
        """Return S'S."""

    def combine_rows(self, weights: Values) -> Values:
        """Return weights·S, which may be sparse if `weights` is."""
        return self.tdot(densify(weights).T).T

    def compute_minimum(self) -> Array:
        spans = iter_chunk_slices(*self.shape[::-1])
        return np.concatenate([self.get_columns(span).min(axis=0) for span in spans])

    def compute_raw_moments(self) -> tuple[Array, Array]:
        """Return the sum and the sum of squares of each column."""
        ones = np.ones(self.shape[0])
        return self.tdot(ones), self.sum_column_squares(ones)

    @cached_property
    def moments(self) -> ColumnMoments:
        """Computed in one pass, and again after centering for the columns in which that pass cancels."""
        n_rows = self.shape[0]
        with np.errstate(invalid="ignore", over="ignore"):
            sums, squares = self.compute_raw_moments()
            mean = sums / n_rows
            variances = squares / n_rows - mean**2
            inexact = np.flatnonzero(_MAX_ONE_PASS_RATIO * variances < mean**2)
            if len(inexact):
                mean[inexact], variances[inexact] = self._compute_exact_moments(inexact)
        return ColumnMoments(mean, variances)

    def _compute_exact_moments(self, columns: Array) -> Array:
        """Return the mean and the variance of `columns`, from their differences from the first row."""
        moments = np.empty((2, len(columns)))
        for span in iter_chunk_slices(len(columns), self.shape[0]):
            block = self.get_columns(columns[span])
            origin = block[0].copy()
            block -= origin
            moments[:, span] = origin + block.mean(axis=0), block.var(axis=0)
        return moments


class DenseStorage(Storage):
    def __init__(self, values: Array) -> None:
        self.values, self.size, self.dtype = values, values.size, values.dtype
        self.shape = (values.shape[0], values.shape[1])

    def dot(self, right: Array) -> Array:
        return to_float64(self.values @ right.astype(self.dtype, copy=False))

    def tdot(self, left: Array) -> Array:
        return to_float64((left.T.astype(self.dtype, copy=False) @ self.values).T)

    def tdot_in_float64(self, left: Array) -> Array:
        """Return S'·left for values of any real dtype, without converting them all at once."""
        return self._sum_tiles(lambda rows, tile: left[rows].T @ tile, left.shape[1:]).T

    def get_columns(self, indices: Array | slice) -> Array:
        return self.values[:, indices].astype(np.float64, copy=isinstance(indices, slice))

    def take(self, rows: Array | slice, columns: Array | slice) -> "DenseStorage":
        return DenseStorage(np.ascontiguousarray(self.values[rows][:, columns]))

    def combine_rows(self, weights: Values) -> Array:
        spans = iter_chunk_slices(*self.shape[::-1])
        return np.hstack([weights @ self.get_columns(span) for span in spans])

    def compute_minimum(self) -> Array:
        return to_float64(self.values.min(axis=0))

    def compute_raw_moments(self) -> tuple[Array, Array]:
        def sum_tile(_: slice, tile: Array) -> Array:
            return np.array([np.einsum("ij,ij->j", tile, tile), np.ones(len(tile)) @ tile])

        squares, sums = self._sum_tiles(sum_tile, (2,))
        return sums, squares

    def sum_column_squares(self, weights: Array) -> Array:
        return self._sum_tiles(lambda rows, tile: weights[rows] @ np.square(tile))

    def sum_row_squares(self, weights: Array) -> Array:
        return DenseStorage(self.values.T).sum_column_squares(weights)

    def compute_quadratic_forms(self, form: Sparse) -> Array:
        def compute_block(span: slice) -> Array:
            block = np.ascontiguousarray(self.values[:, span], np.float64)
            return to_float64(np.einsum("ij,ij->j", block, form @ block))

        return np.concatenate(list(map_parallel(compute_block, iter_chunk_slices(*self.shape[::-1], 2**19))))

    def compute_gram(self, scale: Array, shift: Array | None = None) -> Array:
        """`shift` is added to the columns before the product, which avoids cancellation."""
        shift = np.zeros(len(scale)) if shift is None else shift
        total = np.zeros((self.shape[0],) * 2)
        for span in iter_chunk_slices(*self.shape[::-1], max(2**18, 2 * total.size)):
            block = self.values[:, span] + shift[span].astype(self.dtype)
            if (scale[span] != 1).any():
                block *= scale[span].astype(self.dtype)
            total += block @ block.T
        return total

    def compute_covariance(self, shift: Array | None = None) -> Array:
        shift = np.zeros(self.shape[1]) if shift is None else shift
        total = np.zeros((self.shape[1],) * 2)
        for span in iter_chunk_slices(*self.shape, max(2**18, 2 * total.size)):
            block = self.values[span] + shift.astype(self.dtype)
            total += block.T @ block
        return total

    def _sum_tiles(self, function: Callable[[slice, Array], Array], shape: tuple[int, ...] = ()) -> Array:
        """Sum `function(rows, float64 tile)`, whose result has the axes `shape` and then the tile's columns."""
        total = np.zeros((*shape, self.shape[1]))
        for _, columns, result in map_tiles(
            lambda rows, columns: function(rows, to_float64(self.values[rows, columns])), self.values
        ):
            total[..., columns] += result
        return total


class SparseStorage(Storage):
    """The columns `kept` of a CSR array, which is shared and not copied."""

    def __init__(self, values: Sparse, kept: Array) -> None:
        self.values, self.kept, self.size, self.dtype = values, kept, values.nnz, values.dtype
        self.shape = (values.shape[0], len(kept))

    def dot(self, right: Array) -> Array:
        padded = self._pad_with_zeros(right)
        return self._map_row_blocks(lambda block: block @ padded)

    def tdot(self, left: Array) -> Array:
        return self._sum_row_blocks(lambda rows, block: sum_columns(block, block.data, left[rows]))

    def get_columns(self, indices: Array | slice) -> Array:
        columns = self.kept[indices]
        if self.size <= _MAX_CACHED_CSC_VALUES and get_streamed(self.values) is None:
            return to_float64(self._csc[:, columns].toarray(order="C"))
        return self._map_row_blocks(lambda block: block[:, columns].toarray())

    def take(self, rows: Array | slice, columns: Array | slice) -> "SparseStorage":
        """A subset of streamed rows is loaded, because a method takes one in order to iterate on it."""
        values = (
            self.values if isinstance(rows, slice) and rows == slice(None) else load_values(self.values[rows])
        )
        kept = self.kept[columns]
        if isinstance(columns, slice):
            return build_sparse_storage(values, kept)
        return build_sparse_storage(values[:, kept])

    def combine_rows(self, weights: Values) -> Values:
        if isinstance(weights, np.ndarray):
            return super().combine_rows(weights)
        by_column = weights.tocsc()
        products = self._iter_results(lambda rows, block: by_column[:, rows].tocsr() @ block)
        return reduce(lambda total, product: total + product, products)[:, self.kept]

    def compute_minimum(self) -> Array:
        minima = self._iter_results(lambda _, block: block.min(axis=0).toarray().ravel())
        return to_float64(reduce(np.minimum, minima)[self.kept])

    def compute_raw_moments(self) -> tuple[Array, Array]:
        def sum_block(_: slice, block: Sparse) -> Array:
            data = to_float64(block.data)
            return np.column_stack([sum_columns(block, data), sum_columns(block, data**2)])

        sums, squares = self._sum_row_blocks(sum_block).T
        return sums, squares

    def sum_column_squares(self, weights: Array) -> Array:
        return self._sum_row_blocks(lambda rows, block: sum_columns(block, block.data**2, weights[rows]))

    def sum_row_squares(self, weights: Array, shift: Array | None = None) -> Array:
        """`shift` is added to the columns, within the same pass. Sums in float32 would make rows tie."""
        shift = np.zeros(len(weights)) if shift is None else shift
        quadratic, linear = np.zeros((2, self.values.shape[1]))
        quadratic[self.kept], linear[self.kept] = weights, 2 * weights * shift

        def sum_block(block: Sparse) -> Array:
            data = block.data.astype(np.float64)
            sums = replace_data(block, data) @ linear if linear.any() else 0
            return to_float64(sums + replace_data(block, np.square(data, out=data)) @ quadratic)

        return to_float64(self._map_row_blocks(sum_block) + weights @ shift**2)

    def compute_quadratic_forms(self, form: Sparse) -> Array:
        from scipy.sparse import triu

        upper = triu(form, 1).tocsr().astype(self.dtype)
        index_dtype = self.values.indices.dtype
        upper.indices, upper.indptr = upper.indices.astype(index_dtype), upper.indptr.astype(index_dtype)

        def sum_block(rows: slice, block: Sparse) -> Array:
            products = (upper[rows] @ self.values) * block
            return sum_columns(products, products.data)

        return to_float64(2 * self._sum_row_blocks(sum_block) + self.sum_column_squares(form.diagonal()))

    def compute_gram(self, scale: Array) -> Array:
        features = self._csc[:, self.kept].T.astype(np.float64)
        features.data *= np.repeat(scale, np.diff(features.indptr))
        return _compute_self_product(features)

    def compute_covariance(self) -> Array:
        return _compute_self_product(load_values(self.values[:, self.kept]).astype(np.float64))

    @cached_property
    def _csc(self) -> "csc_array[Any]":
        return load_values(self.values).tocsc()

    @cached_property
    def _row_blocks(self) -> list[tuple[slice, Sparse]]:
        return split_row_blocks(self.values)

    def _pad_with_zeros(self, by_kept_column: Array) -> Array:
        padded = np.zeros((self.values.shape[1], *by_kept_column.shape[1:]), self.dtype)
        padded[self.kept] = by_kept_column
        return padded

    def _iter_results(self, function: Callable[[slice, Sparse], Result]) -> Iterator[Result]:
        return map_parallel(lambda item: function(*item), self._row_blocks)

    def _map_row_blocks(self, function: Callable[[Sparse], Array]) -> Array:
        return np.concatenate(list(self._iter_results(lambda _, block: function(block))), dtype=np.float64)

    def _sum_row_blocks(self, function: Callable[[slice, Sparse], Array]) -> Array:
        total: Array = reduce(np.add, self._iter_results(function))
        return to_float64(total[self.kept])


class StreamedStorage(SparseStorage):
    """Sparse storage of `StreamedValues`. Products and moments are passes over the file."""

    def _iter_results(self, function: Callable[[slice, Sparse], Result]) -> Iterator[Result]:
        return cast(StreamedValues, self.values).map_blocks(function)

    def _compute_exact_moments(self, columns: Array) -> Array:
        columns = self.kept[columns]
        origin = to_float64(self.values[:1].toarray()[0, columns])

        def sum_block(_: slice, block: Sparse) -> Array:
            differences = block[:, columns].toarray() - origin
            return np.array([differences.sum(axis=0), np.square(differences).sum(axis=0)])

        mean, mean_square = reduce(np.add, self._iter_results(sum_block)) / self.shape[0]
        return np.array([origin + mean, np.maximum(mean_square - mean**2, 0)])


def build_sparse_storage(values: Sparse, kept: Array | None = None) -> SparseStorage:
    storage_type = SparseStorage if get_streamed(values) is None else StreamedStorage
    return storage_type(values, np.arange(values.shape[1]) if kept is None else kept)


def compute_column_moments(values: Values) -> ColumnMoments:
    """Return the float64 mean and variance of every column of an array or CSR array of any real dtype."""
    if isinstance(values, np.ndarray):
        return DenseStorage(values).moments
    return build_sparse_storage(values).moments


def _compute_self_product(values: Sparse) -> Array:
    """Return A'A for a CSR array A. Rows of high density go through BLAS, the others through a sparse product."""
    width = values.shape[1]
    is_dense = np.diff(values.indptr) > _BLAS_MIN_DENSITY * width
    sparse_rows, dense_rows = values[np.flatnonzero(~is_dense)], values[np.flatnonzero(is_dense)]
    total = np.empty((width, width))
    transposed = sparse_rows.T.tocsr()

    def fill_rows(span: slice) -> None:
        (transposed[span] @ sparse_rows).toarray(out=total[span])

    list(map_parallel(fill_rows, iter_chunk_slices(width, width)))
    for span in iter_chunk_slices(dense_rows.shape[0], width, max(BLOCK_VALUES, total.size // 2)):
        block = dense_rows[span].toarray()
        total += block.T @ block
    return total
