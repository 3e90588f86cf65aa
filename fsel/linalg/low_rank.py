"""A storage plus an implicit low-rank term, so that centered or adjusted sparse data stays sparse."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from fsel.linalg.storage import Storage, densify, iter_chunk_slices, to_float64
from fsel.utils.array_types import Array, Sparse, Values


class LowRankUpdate(Storage):
    """S = base + left·right, where `left` (n×g) and `right` (g×d) are both dense or both CSR."""

    def __init__(self, base: Storage, left: Values, right: Values) -> None:
        self.base, self.left, self.right = base, left, right
        self.shape, self.size, self.dtype = base.shape, base.size, base.dtype

    def dot(self, right: Array) -> Array:
        product = self.base.dot(right)
        product += self.left @ (self.right @ right)
        return product

    def tdot(self, left: Array) -> Array:
        product = self.base.tdot(left)
        product += ((left.T @ self.left) @ self.right).T
        return product

    def get_columns(self, indices: Array | slice) -> Array:
        block = self.base.get_columns(indices)
        block += self.left @ densify(self._take_right(indices))
        return block

    def take(self, rows: Array | slice, columns: Array | slice) -> "LowRankUpdate":
        return LowRankUpdate(self.base.take(rows, columns), self.left[rows], self._take_right(columns))

    def sum_column_squares(self, weights: Array) -> Array:
        weighted = _transpose(_multiply(self.left, weights[:, None]))
        return self.base.sum_column_squares(weights) + self._compute_column_correction(weighted)

    def compute_quadratic_forms(self, form: Sparse) -> Array:
        weighted = _transpose(form @ self.left)
        return self.base.compute_quadratic_forms(form) + self._compute_column_correction(weighted)

    def sum_row_squares(self, weights: Array) -> Array:
        sums = self.base.sum_row_squares(weights)
        for left, cross in self._iter_row_corrections(weights):
            sums += 2 * np.einsum("ij,ij->i", left, cross)
        return sums

    def compute_gram(self, scale: Array) -> Array:
        gram = self.base.compute_gram(scale)
        for left, cross in self._iter_row_corrections(scale**2):
            gram += np.hstack([cross, left]) @ np.hstack([left, cross]).T
        return gram

    def compute_covariance(self) -> Array:
        product, transposed = self.base.compute_covariance(), _transpose(self.left)
        for span in iter_chunk_slices(self.right.shape[0], self.shape[1]):
            cross, right = densify(self._compute_cross_term(transposed[span])), densify(self.right[span])
            product += np.vstack([cross, right]).T @ np.vstack([right, cross])
        return product

    def get_update_entries(self, rows: slice, pattern: Sparse) -> Array:
        """Return the entries of (left·right)[rows] at the stored positions of `pattern`."""
        entries = np.empty(pattern.nnz)
        left = self.left[rows]
        for span in iter_chunk_slices(*pattern.shape):
            indptr = pattern.indptr[span.start : span.stop + 1]
            used = np.flatnonzero(_multiply(left[span], left[span]).sum(axis=0))
            update = densify(left[span][:, used]) @ densify(self.right[used])
            row_indices = np.repeat(np.arange(len(update)), np.diff(indptr))
            entries[indptr[0] : indptr[-1]] = update[row_indices, pattern.indices[indptr[0] : indptr[-1]]]
        return entries

    def _take_right(self, columns: Array | slice) -> Values:
        return self.right[:, np.arange(self.shape[1])[columns]]

    def _compute_cross_term(self, weighted: Values) -> Values:
        """Return weighted·(base + left·right / 2)."""
        return cast(Values, self.base.combine_rows(weighted) + (weighted @ self.left) @ self.right / 2)

    def _compute_column_correction(self, weighted: Values) -> Array:
        """Return diag(S'·A·S − base'·A·base) for `weighted` = left'·A with A symmetric."""
        return to_float64(2 * _multiply(self.right, self._compute_cross_term(weighted)).sum(axis=0))

    def _iter_row_corrections(self, weights: Array) -> Iterator[tuple[Array, Array]]:
        """Yield pairs (L, C) with S·W·S' − base·W·base' = Σ (L·C' + C·L'), where W = diag(weights)."""
        for span in iter_chunk_slices(self.right.shape[0], sum(self.shape)):
            weighted = (densify(self.right[span]) * weights).T
            yield (
                densify(self.left[:, span]),
                self.base.dot(weighted) + self.left @ (self.right @ weighted) / 2,
            )


def _multiply(first: Values, second: Values) -> Values:
    """Return the elementwise product, as CSR if `first` is sparse."""
    return cast(Values, first * second if isinstance(first, np.ndarray) else first.multiply(second).tocsr())


def _transpose(values: Values) -> Values:
    return values.T if isinstance(values, np.ndarray) else values.T.tocsr()
