"""The mean of each feature in the groups of one partition."""

from functools import cached_property

import numpy as np

from fsel.clustering.consensus import build_indicator
from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import iter_chunk_slices
from fsel.utils.array_types import Array

_ASSIGNMENT_CHUNK_ROWS = 100_000


class GroupMeans:
    """Group statistics of a centered matrix, for `labels` from 0. `weight` is that of the partition."""

    def __init__(self, X: Matrix, labels: Array, weight: float) -> None:
        self.labels, self.weight = labels, weight
        self.fractions = np.bincount(labels) / len(labels)
        self.means = X.tdot(build_indicator(labels) / np.bincount(labels))  # shape (n_features, n_groups)

    @cached_property
    def between_variances(self) -> Array:
        variances: Array = self.means**2 @ self.fractions
        return variances

    @property
    def contrasts(self) -> Array:
        """The variance of each feature that the indicator of each group explains."""
        contrasts: Array = self.means**2 * (self.fractions / np.maximum(1 - self.fractions, 1e-12))
        return contrasts

    @property
    def marked_groups(self) -> Array:
        """The group of largest contrast for each feature. Of two groups, which tie, the one of higher mean."""
        groups: Array = (self.means if len(self.fractions) == 2 else self.contrasts).argmax(axis=1)
        return groups


def assign_nearest_groups(X: Matrix, features: Array, factors: Array, rows: Array, labels: Array) -> Array:
    """Return `labels` for `rows`, and for any other row the group of nearest mean in `features` times `factors`."""
    assignments = np.zeros(X.shape[0], np.intp)
    if len(rows) < len(assignments):
        points = X.take(features).rescale_columns(factors)
        labeled = points.take(rows=rows)
        means = GroupMeans(labeled.centered, labels, 1).means
        centered, offsets = points.shift_columns(-labeled.mean), np.square(means).sum(axis=0) / 2
        for span in iter_chunk_slices(len(assignments), 1, _ASSIGNMENT_CHUNK_ROWS):
            assignments[span] = (centered.take(rows=span).dot(means) - offsets).argmax(axis=1)
    assignments[rows] = labels
    return assignments
