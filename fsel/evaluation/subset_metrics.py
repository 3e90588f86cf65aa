"""Label-free quality metrics of a feature subset."""

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.utils.array_types import Array


def compute_redundancy(X: Matrix, columns: Array) -> float:
    """Return the mean absolute correlation between two different `columns`."""
    if (k := len(columns)) < 2:
        return np.nan
    selected = X.standardized.take(columns)
    total = sum(np.abs(selected.tdot(block)).sum() for _, block in selected.iter_column_blocks())
    return float((total / X.shape[0] - k) / (k * (k - 1)))


def compute_reconstruction_error(X: Matrix, columns: Array) -> float:
    """Return ‖X − P·X‖² / ‖X‖², where P is the projection onto the span of `columns`."""
    if len(columns) == X.shape[1]:
        return 0.0
    basis, singular_values, _ = np.linalg.svd(X.unit_scaled.get_columns(columns), full_matrices=False)
    explained = np.square(X.tdot(basis[:, singular_values > 1e-10 * singular_values[0]])).sum()
    return max(0.0, float(1 - explained / X.squared_norms.sum()))
