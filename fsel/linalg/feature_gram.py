"""Inner products between features, G, without a d×d matrix where d is large."""

from collections.abc import Sequence

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import iter_chunk_slices, to_float64
from fsel.utils.array_types import Array

_MAX_EXPLICIT_FEATURES = 2048
_SAMPLED_ROWS = (128, 1024)
_SAMPLED_VALUES = 3e7


class LinearGram:
    """G = X'X, held explicitly where that is smaller than X."""

    is_exact = True

    def __init__(self, X: Matrix) -> None:
        d = X.shape[1]
        self.X, self.diagonal = X, X.squared_norms
        self.row_weights = np.ones(d)
        self.explicit = (
            X.compute_covariance() if d <= _MAX_EXPLICIT_FEATURES and d * d <= 4 * X.size else None
        )
        self.precision, self.rank_bound = X.precision, min(X.shape)

    def get_columns(self, indices: Sequence[int] | Array) -> Array:
        columns = np.asarray(indices)
        return self.X.tdot(self.X.get_columns(columns)) if self.explicit is None else self.explicit[columns].T

    def dot(self, right: Array) -> Array:
        return self.X.tdot(self.X.dot(right)) if self.explicit is None else self.explicit @ right

    def sum_column_squares(self) -> Array:
        """Return ‖G[:, j]‖² for each j."""
        X = self.X
        n, d = X.shape
        if self.explicit is not None or d <= n:
            G = X.compute_covariance() if self.explicit is None else self.explicit
            return to_float64(np.einsum("ij,ij->i", G, G))
        if X.is_sparse and 50 * X.size < n * n:
            return np.concatenate(
                [np.square(X.tdot(block)).sum(axis=0) for _, block in X.iter_column_blocks()]
            )
        sample_gram = X.compute_gram()
        return np.concatenate(
            [np.einsum("ij,ij->j", block, sample_gram @ block) for _, block in X.iter_column_blocks()]
        )


class GaussianGram:
    """G_ij = exp(−‖f_i − f_j‖² / 2t²), with t a multiple of the mean distance between features.

    Columns are exact. For many features, sums over rows use a sample of them, weighted by `row_weights`
    and spread evenly over the distances from the mean feature.
    """

    def __init__(self, X: Matrix, width: float) -> None:
        d = X.shape[1]
        self.linear, self.diagonal, self.precision = LinearGram(X), np.ones(d), X.precision
        self.rank_bound = d
        self.is_exact = d <= _MAX_EXPLICIT_FEATURES
        count = d if self.is_exact else int(np.clip(_SAMPLED_VALUES / d, *_SAMPLED_ROWS))
        centroid_distances = X.squared_norms - 2 * self.linear.dot(np.full(d, 1 / d))
        self.sample = np.argsort(centroid_distances)[((np.arange(count) + 0.5) * d / count).astype(int)]
        self.row_weights = np.bincount(self.sample, minlength=d) * d / count
        self.rows = np.empty((count, d))
        total_distance = 0.0
        for span in iter_chunk_slices(count, d):
            self.rows[span] = self._compute_squared_distances(self.sample[span]).T
            total_distance += np.sqrt(self.rows[span]).sum()
        self.rate = -0.5 / ((width * total_distance / (count * max(d - 1, 1))) ** 2 or 1)
        np.exp(np.multiply(self.rows, self.rate, out=self.rows), out=self.rows)

    def get_columns(self, indices: Sequence[int] | Array) -> Array:
        return np.exp(self.rate * self._compute_squared_distances(np.asarray(indices)))

    def dot(self, right: Array) -> Array:
        """Return G·right for a vector that is zero outside the sample."""
        return to_float64(right[self.sample] @ self.rows)

    def sum_column_squares(self) -> Array:
        return to_float64(np.einsum("ij,ij->j", self.rows, self.rows) * self.row_weights.max())

    def _compute_squared_distances(self, indices: Array) -> Array:
        norms = self.linear.diagonal
        return to_float64(
            np.maximum(norms[:, None] + norms[indices] - 2 * self.linear.get_columns(indices), 0)
        )
