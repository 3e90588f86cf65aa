"""One interface for dense and sparse data, with implicit centering, covariate adjustment and scaling."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from fsel.linalg.adjustment import Adjustment
from fsel.linalg.low_rank import LowRankUpdate
from fsel.linalg.storage import (
    BLOCK_VALUES,
    ColumnMoments,
    DenseStorage,
    SparseStorage,
    Storage,
    build_sparse_storage,
    compute_column_moments,
    iter_chunk_slices,
    replace_data,
    split_row_blocks,
    to_float64,
)
from fsel.linalg.streaming import load_values
from fsel.utils.array_types import Array, Sparse, Values
from fsel.utils.memory import require_memory

# Data with more stored values is held in float32, and summed block by block in float64.
SINGLE_PRECISION_DENSE = 2e7
SINGLE_PRECISION_SPARSE = 1e7
# Up to this ratio of mean² to variance, implicit centering costs a product under 3 digits, and a sum of squares 5.
MAX_UNCENTERED_RATIO = 1e5
_ALL = slice(None)


def get_working_dtype(values: Values) -> type[np.floating]:
    limit = SINGLE_PRECISION_DENSE if isinstance(values, np.ndarray) else SINGLE_PRECISION_SPARSE
    return np.float32 if values.size > limit else np.float64


class Matrix:
    """X = (stored + shift)·diag(scale), with samples in rows. Every result is a float64 array.

    Views share `stored`, which may in turn share the caller's array.
    """

    def __init__(self, stored: Storage, shift: Array | None = None, scale: Array | None = None) -> None:
        self.stored, self.shape = stored, stored.shape
        self.shift: Array = np.zeros(self.shape[1]) if shift is None else shift
        self.scale: Array = np.ones(self.shape[1]) if scale is None else scale

    @classmethod
    def from_values(
        cls,
        values: Values,
        columns: Array | None = None,
        adjustment: Adjustment | None = None,
        moments: ColumnMoments | None = None,
    ) -> "Matrix":
        """Wrap `columns` of an array or CSR array. `moments` are those of all its columns, if they are known."""
        columns = np.arange(values.shape[1]) if columns is None else columns
        if isinstance(values, np.ndarray):
            return cls(*_store_dense(values, columns, adjustment, moments or compute_column_moments(values)))
        stored = build_sparse_storage(values.astype(get_working_dtype(values), copy=False), columns)
        if moments is not None:
            stored.moments = moments.take(columns)
        return cls.from_storage(stored, adjustment)

    @classmethod
    def from_storage(cls, stored: Storage, adjustment: Adjustment | None = None) -> "Matrix":
        """Wrap `stored`, with the effects of `adjustment` subtracted as an implicit low-rank term."""
        if adjustment is None:
            return cls(stored)
        coefficients = adjustment.fit_coefficients(stored)
        adjusted = LowRankUpdate(stored, -adjustment.design, coefficients)
        return cls(adjusted, adjustment.compute_mean_effect(coefficients))

    @property
    def is_sparse(self) -> bool:
        return isinstance(self._unadjusted, SparseStorage)

    @property
    def size(self) -> int:
        """The number of stored values, which is the cost of a product with one vector."""
        return self.stored.size

    @property
    def precision(self) -> float:
        """The machine epsilon of products."""
        return float(np.finfo(self.stored.dtype).eps)

    # Views

    def rescale_columns(self, factors: Array | float) -> "Matrix":
        return Matrix(self.stored, self.shift, self.scale * factors)

    def shift_columns(self, amounts: Array) -> "Matrix":
        return Matrix(self.stored, self.shift + amounts / self.scale, self.scale)

    @cached_property
    def centered(self) -> "Matrix":
        return Matrix(self.stored, -self.stored.moments.mean, self.scale)

    @cached_property
    def standardized(self) -> "Matrix":
        return self.centered.rescale_columns(_compute_inverse_roots(self.variances))

    @cached_property
    def unit_scaled(self) -> "Matrix":
        """Columns of unit norm, not centered."""
        return self.rescale_columns(_compute_inverse_roots(self.squared_norms))

    def take(self, columns: Array | slice = _ALL, rows: Array | slice = _ALL) -> "Matrix":
        """Return a submatrix that keeps the centering, adjustment and scaling of the whole."""
        return Matrix(self.stored.take(rows, columns), self.shift[columns], self.scale[columns])

    # Values

    def get_columns(self, indices: Array | slice | list[int]) -> Array:
        """Return a new dense array."""
        columns = indices if isinstance(indices, slice) else np.asarray(indices, dtype=np.intp)
        block = self.stored.get_columns(columns)
        if self._is_shifted:
            block += self.shift[columns]
        if self._is_scaled:
            block *= self.scale[columns]
        return block

    def iter_column_blocks(self, values: int = BLOCK_VALUES) -> Iterator[tuple[slice, Array]]:
        """Yield (columns, dense block) with about `values` values in a block."""
        values = max(values, self.size // 8) if self.is_sparse else values  # each block is a pass over CSR
        return ((span, self.get_columns(span)) for span in iter_chunk_slices(*self.shape[::-1], values))

    def to_dense(self) -> Array:
        """Return a new array of all values."""
        n, d = self.shape
        require_memory(16 * n * d, f"A dense copy of the {n:,} × {d:,} data")
        return self.get_columns(_ALL)

    def map_values(
        self, function: Callable[[Array], Array], adjustment: Adjustment | None = None
    ) -> "Matrix":
        """Apply an elementwise `function`, then `adjustment`. The result is defined up to a shift of each column.

        Sparse data stays sparse: each value becomes its image minus the image of a zero at that position. This is
        exact for unadjusted data, and for one factor that `adjustment` removes again; otherwise it is approximate.
        """
        stored = self._unadjusted
        if not isinstance(stored, SparseStorage):
            mapped = np.empty(self.shape, stored.dtype)
            for span, block in self.iter_column_blocks(2**18):
                block = function(block)
                mapped[:, span] = block if adjustment is None else adjustment.remove_effects(block)
            return Matrix(DenseStorage(mapped))
        has_all_columns = len(stored.kept) == stored.values.shape[1]
        values = load_values(stored.values if has_all_columns else stored.values[:, stored.kept])
        data, zero_images = np.empty_like(values.data), function(self.shift * self.scale)
        for rows, part in split_row_blocks(values):
            zeros, scale = self.shift[part.indices], self.scale[part.indices]
            if isinstance(self.stored, LowRankUpdate):
                zeros += self.stored.get_update_entries(rows, part)
                images = function(zeros * scale)
            else:
                images = zero_images[part.indices]
            data[values.indptr[rows.start] : values.indptr[rows.stop]] = (
                function((part.data + zeros) * scale) - images
            )
        return Matrix.from_values(replace_data(values, data), None, adjustment)

    # Products

    def dot(self, right: Array) -> Array:
        """Return X·right, for a vector or a matrix."""
        right = (right.T * self.scale).T if self._is_scaled else right
        product = self.stored.dot(right)
        if self._is_shifted:
            product += self.shift @ right
        return product

    def tdot(self, left: Array) -> Array:
        """Return X'·left, for a vector or a matrix."""
        product = self.stored.tdot(left).T
        if self._is_shifted:
            product += np.multiply.outer(np.ones(len(left)) @ left, self.shift)
        if self._is_scaled:
            product *= self.scale
        return product.T

    def compute_gram(self, weights: Array | None = None) -> Array:
        """Return X·diag(weights)·X', of size n×n, for non-negative `weights`."""
        n = self.shape[0]
        require_memory(24 * n * n, f"A {n:,} × {n:,} matrix between samples")
        scale = self.scale if weights is None else self.scale * np.sqrt(weights)
        if isinstance(self.stored, DenseStorage):
            return self.stored.compute_gram(scale, self.shift)
        return self._shifted.compute_gram(scale)

    def compute_covariance(self) -> Array:
        """Return X'X, of size d×d, not divided by n."""
        d = self.shape[1]
        require_memory(24 * d * d, f"A {d:,} × {d:,} matrix between features")
        if isinstance(self.stored, DenseStorage):
            product = self.stored.compute_covariance(self.shift)
        else:
            product = self._shifted.compute_covariance()
        product *= self.scale
        product *= self.scale[:, None]
        return product

    def compute_quadratic_forms(self, form: Sparse) -> Array:
        """Return f'·form·f for every column f, where `form` is a symmetric sparse n×n array."""
        return to_float64(self._shifted.compute_quadratic_forms(form) * self.scale**2)

    # Moments

    def sum_column_squares(self, weights: Array) -> Array:
        """Return Σ_i weights_i·x_ij² for every column j."""
        return to_float64(self._shifted.sum_column_squares(weights) * self.scale**2)

    @cached_property
    def mean(self) -> Array:
        return to_float64((self.stored.moments.mean + self.shift) * self.scale)

    @cached_property
    def minimum(self) -> Array:
        return to_float64((self.stored.compute_minimum() + self.shift) * self.scale)

    @cached_property
    def variances(self) -> Array:
        """The variance of each column, with divisor n."""
        return to_float64(np.maximum(self.stored.moments.variances, 0) * self.scale**2)

    @cached_property
    def squared_norms(self) -> Array:
        """The squared norm of each column."""
        return to_float64(self.shape[0] * (self.variances + self.mean**2))

    @cached_property
    def row_squared_norms(self) -> Array:
        if isinstance(self.stored, SparseStorage):
            return np.maximum(self.stored.sum_row_squares(self.scale**2, self.shift), 0)
        return np.maximum(self._shifted.sum_row_squares(self.scale**2), 0)

    @cached_property
    def _is_shifted(self) -> bool:
        return bool(self.shift.any())

    @cached_property
    def _is_scaled(self) -> bool:
        return bool((self.scale != 1).any())

    @property
    def _shifted(self) -> Storage:
        if not self._is_shifted:
            return self.stored
        return LowRankUpdate(self.stored, np.ones((self.shape[0], 1)), self.shift[None])

    @property
    def _unadjusted(self) -> Storage:
        return self.stored.base if isinstance(self.stored, LowRankUpdate) else self.stored


def _store_dense(
    values: Array, columns: Array, adjustment: Adjustment | None, moments: ColumnMoments
) -> tuple[DenseStorage, Array | None]:
    """Return (storage, shift). `values` is shared if no conversion is needed and its means cost no precision."""
    n_rows, dtype, moments = len(values), get_working_dtype(values), moments.take(columns)
    has_all_columns = np.array_equal(columns, np.arange(values.shape[1]))
    max_ratio = MAX_UNCENTERED_RATIO if dtype is np.float64 else 1
    is_shareable = values.dtype == dtype and values.flags.forc and has_all_columns and adjustment is None
    if is_shareable and (moments.mean**2 <= max_ratio * moments.variances).all():
        stored = DenseStorage(values)
        stored.moments = moments
        return stored, None

    require_memory(
        values.nbytes + n_rows * len(columns) * np.dtype(dtype).itemsize, "A working copy of the data"
    )
    stored = DenseStorage(np.empty((n_rows, len(columns)), dtype))
    for span in iter_chunk_slices(n_rows, len(columns), 2**18):
        block = values[span] if has_all_columns else values[span].take(columns, axis=1)
        np.subtract(block, moments.mean, out=stored.values[span])
    if adjustment is not None:
        for span in iter_chunk_slices(len(columns), n_rows, 2**19):
            stored.values[:, span] = adjustment.remove_effects(stored.values[:, span])
    elif (moments.mean**2 <= 1e6 * moments.variances).all():  # otherwise the rounding of the mean matters
        stored.moments = ColumnMoments(np.zeros(len(columns)), moments.variances)
    return stored, moments.mean


def _compute_inverse_roots(squares: Array) -> Array:
    return to_float64(1 / np.sqrt(np.where(squares > 0, squares, 1)))
