"""Scatter separability Tr((S_w + ridge·I)⁻¹S_b) of centered features under a soft clustering."""

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import to_float64
from fsel.utils.array_types import Array


def compute_separability(points: Array, responsibilities: Array, ridge: float) -> float:
    """`points` are centered columns."""
    means = points.T @ _scale_responsibilities(responsibilities)
    within = points.T @ points / len(points) - means @ means.T + ridge * np.eye(len(means))
    return float(np.vdot(means, np.linalg.solve(within, means)))


class SeparabilityGains:
    """The increase in separability from each feature, as features are added under a fixed clustering.

    It keeps a partial Cholesky factor of S_w, and the cluster means and variances conditional on the added features.
    """

    def __init__(self, X: Matrix, responsibilities: Array, ridge: float, capacity: int) -> None:
        self._X, self._ridge = X, ridge
        self._means = X.tdot(_scale_responsibilities(responsibilities))  # S_b = means·means'
        self._residual_means = self._means.copy()
        self._residual_variances = X.variances - np.square(self._means).sum(axis=1) + ridge
        self._factor = np.empty((capacity, X.shape[1]))
        self.features: list[int] = []

    def compute_gains(self) -> Array:
        """Features that were added have the gain −inf."""
        gains = np.square(self._residual_means).sum(axis=1) / np.maximum(
            self._residual_variances, self._ridge
        )
        gains[self.features] = -np.inf
        return to_float64(gains)

    def add_feature(self, feature: int) -> None:
        X, factor = self._X, self._factor[: len(self.features)]
        within = X.tdot(X.get_columns([feature])[:, 0]) / X.shape[0] - self._means @ self._means[feature]
        pivot = np.sqrt(max(self._residual_variances[feature], self._ridge))
        row = self._factor[len(factor)] = (within - factor[:, feature] @ factor) / pivot
        self._residual_means -= np.outer(row, self._residual_means[feature] / pivot)
        self._residual_variances -= row**2
        self.features.append(feature)


def _scale_responsibilities(responsibilities: Array) -> Array:
    """Return B such that X'B holds each cluster's mean times the square root of its mixing weight."""
    sizes = np.maximum(responsibilities.sum(axis=0), 1e-10)
    return to_float64(responsibilities / np.sqrt(len(responsibilities) * sizes))
