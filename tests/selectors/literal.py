"""Literal dense versions of the shared formulas, as references for the tests."""

import numpy as np
from scipy.spatial.distance import cdist


def build_heat_graph(X, neighbors=5, metric="euclidean"):
    distances = cdist(X, X) if metric == "euclidean" else np.sqrt(np.maximum(2 * cdist(X, X, metric), 0))
    nearest = np.argsort(distances + np.diag(np.full(len(X), np.inf)), axis=1)[:, :neighbors]
    is_edge = np.zeros(distances.shape, bool)
    np.put_along_axis(is_edge, nearest, True, axis=1)
    return (is_edge | is_edge.T) * np.exp(-(distances**2) / (2 * distances.mean() ** 2))


def compute_normalized_laplacian(S):
    inverse_roots = S.sum(axis=1) ** -0.5
    return np.eye(len(S)) - inverse_roots[:, None] * S * inverse_roots


def get_scores_by_index(ranking):
    return ranking.scores[np.argsort(ranking.indices)]


def simulate_weak_classes(n, d, classes=3):
    """Return unequal classes that overlap, with a signal in the first four columns."""
    rng = np.random.default_rng(n)
    y = rng.permutation(np.arange(n) % (classes + 1) % classes)
    X = rng.standard_normal((n, d))
    X[:, :4] += rng.standard_normal((classes, 4))[y]
    return X, y


def compute_scatter_matrices(X, y):
    """Return the between-class and the within-class scatter matrices."""
    means = np.array([X[y == label].mean(axis=0) for label in y])
    return (means - X.mean(axis=0)).T @ (means - X.mean(axis=0)), (X - means).T @ (X - means)
