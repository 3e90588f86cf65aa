"""The greedy search of `panel`, for Gaussian classes with a common covariance."""

import numpy as np

from fsel.utils.array_types import Array

REORDERED_COUNT = 20
# exp(−D/8) is the Bhattacharyya coefficient of two Gaussians at a squared Mahalanobis distance of D.
MIN_TEMPERATURE = 8
_MAX_ORDERED_PAIRS = 2000
_MIN_NEIGHBOR_COUNT = 3


def search_panel(means: Array, covariance: Array, step_count: int) -> Array:
    """Return at least `step_count` feature indices, or all of them, for `means` of shape (n_classes, n_features).

    Forward selection cannot undo an early choice that later ones make redundant, so its first REORDERED_COUNT
    features are reordered by backward elimination. The result for a smaller `step_count` is a prefix.
    """
    pairs = _ClassPairs(means)
    order = _select_forward(pairs, covariance, min(max(step_count, REORDERED_COUNT), means.shape[1]))
    order[:REORDERED_COUNT] = _eliminate_backward(pairs, covariance, order[:REORDERED_COUNT])
    return order


class _ClassPairs:
    """The pairs of classes to separate: all of them or, with many classes, each class and its nearest ones."""

    def __init__(self, means: Array) -> None:
        n_classes = len(means)
        neighbor_count = min(n_classes - 1, max(_MAX_ORDERED_PAIRS // n_classes, _MIN_NEIGHBOR_COUNT))
        keys = np.square(means).sum(axis=1) - 2 * means @ means.T
        np.fill_diagonal(keys, np.inf)
        neighbors, classes = np.argsort(keys, axis=1)[:, :neighbor_count], np.arange(n_classes)[:, None]
        pair_codes = np.minimum(classes, neighbors) * n_classes + np.maximum(classes, neighbors)
        distinct_codes, inverse = np.unique(pair_codes, return_inverse=True)
        self.differences = means[distinct_codes // n_classes] - means[distinct_codes % n_classes]
        self._pairs_by_class = inverse.reshape(n_classes, neighbor_count)

    def compute_confusion(self, distances: Array) -> Array:
        """Return Σ_a log(1 + Σ_b exp(−D_ab/t)) for each column of `distances`, of shape (n_pairs, n_subsets).

        The temperature t grows with the distance of the closest pair, so that the other pairs still count once
        the training samples are separated.
        """
        temperature = max(MIN_TEMPERATURE, distances.min(axis=0).max() / 2)
        overlaps = np.exp(distances * (-1 / temperature))
        confusion: Array = np.log1p(overlaps[self._pairs_by_class].sum(axis=1)).sum(axis=0)
        return confusion


def _select_forward(pairs: _ClassPairs, covariance: Array, step_count: int) -> Array:
    """Keep the mean differences and variances conditional on the selected features, by Cholesky updates."""
    differences, variances = pairs.differences.copy(), covariance.diagonal().copy()
    distances, factor = np.zeros((len(differences), 1)), np.empty((step_count, len(covariance)))
    order = np.empty(step_count, np.intp)
    for step in range(step_count):
        trial_distances = distances + differences**2 / variances
        confusion = pairs.compute_confusion(trial_distances)
        confusion[order[:step]] = np.inf
        order[step] = best = confusion.argmin()
        distances, pivot = trial_distances[:, [best]], np.sqrt(variances[best])
        factor[step] = (covariance[best] - factor[:step, best] @ factor[:step]) / pivot
        differences -= differences[:, [best]] / pivot * factor[step]
        variances -= factor[step] ** 2
        variances[best] = np.inf
    return order


def _eliminate_backward(pairs: _ClassPairs, covariance: Array, features: Array) -> Array:
    """Return `features` in the reverse order of elimination."""
    remaining, eliminated = features.tolist(), []
    while remaining:
        precision = np.linalg.inv(covariance[np.ix_(remaining, remaining)])
        differences = pairs.differences[:, remaining]
        weights = differences @ precision
        distances = (weights * differences).sum(axis=1, keepdims=True) - weights**2 / precision.diagonal()
        eliminated.append(remaining.pop(int(pairs.compute_confusion(distances).argmin())))
    return np.array(eliminated[::-1])
