"""Sparse k-means (Witten & Tibshirani 2010)."""

import numpy as np

from fsel.clustering.consensus import sort_groups_by_size
from fsel.clustering.embedding import compute_components
from fsel.clustering.kmeans import find_best_clustering
from fsel.clustering.row_sample import spread_indices
from fsel.linalg.matrix import Matrix
from fsel.selectors.auto.group_means import GroupMeans, assign_nearest_groups
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.utils.array_types import Array

_MAX_ROWS = 10_000
_MAX_DENSE_VALUES = 2e7
_BISECTION_STEPS = 60


def select_sparse_kmeans(context: SelectorContext, bound: float, max_iter: int) -> SelectorResult:
    rows = np.argsort(context.workspace.row_ranks)[spread_indices(context.X.shape[0], _MAX_ROWS)]
    X = context.X.take(rows=rows).centered

    def cluster_weighted_columns(weights: Array) -> GroupMeans:
        points = _get_weighted_points(X, weights, context.n_clusters)
        labels = find_best_clustering(points, context.n_clusters, context.seed, np.arange(len(rows)))
        return GroupMeans(X, sort_groups_by_size(labels), 1)

    groups = cluster_weighted_columns(np.ones(X.shape[1]))
    n_iterations, is_converged = 0, False
    while not is_converged and n_iterations < max_iter:
        n_iterations += 1
        weights = compute_bounded_weights(groups.between_variances, bound)
        objective = weights @ groups.between_variances
        candidate = cluster_weighted_columns(weights)
        is_converged = bool(weights @ candidate.between_variances <= objective * (1 + 1e-9))
        groups = groups if is_converged else candidate
    features = np.flatnonzero(weights)
    return SelectorResult(
        groups.between_variances,
        converged=is_converged,
        iterations=n_iterations,
        objective=float(len(rows) * weights @ groups.between_variances),
        columns={"group": groups.marked_groups + 1},
        assignments=1
        + assign_nearest_groups(context.X, features, np.sqrt(weights[features]), rows, groups.labels),
    )


def compute_bounded_weights(scores: Array, bound: float) -> Array:
    """Return the w ≥ 0 that maximizes w·scores subject to ‖w‖₂ ≤ 1 and ‖w‖₁ ≤ `bound`, up to ties at the top."""
    scores = scores / scores.max() if scores.max() > 0 else np.ones(len(scores))
    lower, upper = 0.0, 1 - 1e-12
    for _ in range(_BISECTION_STEPS):
        threshold = (lower + upper) / 2
        weights = np.maximum(scores - threshold, 0)
        weights /= np.linalg.norm(weights)
        lower, upper = (threshold, upper) if weights.sum() > bound else (lower, threshold)
    return weights


def _get_weighted_points(X: Matrix, weights: Array, n_clusters: int) -> Array:
    """Return the columns times the root of their weights or, if that is too large, its principal components."""
    columns = np.flatnonzero(weights)
    weighted = (X if len(columns) == len(weights) else X.take(columns)).rescale_columns(
        np.sqrt(weights[columns])
    )
    if X.shape[0] * len(columns) <= _MAX_DENSE_VALUES:
        return weighted.to_dense()
    return compute_components(weighted, max(2 * n_clusters, 50)).scores
