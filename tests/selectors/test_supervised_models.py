"""The model-based methods against scikit-learn, a general convex solver, and their formulas written out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh
from sklearn.metrics import normalized_mutual_info_score

import fsel
from tests.selectors.literal import (
    build_heat_graph,
    compute_scatter_matrices,
    get_scores_by_index,
    simulate_weak_classes,
)

each_shape = pytest.mark.parametrize("n, d", [(45, 10), (24, 130)], ids=["tall", "wide"])


def standard_classes(n, d, classes=3):
    X, y = simulate_weak_classes(n, d, classes)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def partly_labeled(y):
    return np.where(np.arange(len(y)) % 3 == 0, np.nan, y)


def row_weights(directions, lengths=1):
    return np.linalg.norm(directions / np.linalg.norm(directions, axis=0) * lengths, axis=1)


@each_shape
def test_lda(n, d):
    X, y = standard_classes(n, d)
    between, within = compute_scatter_matrices(X, y)
    values, vectors = eigh(between, within + 0.01 * np.trace(within) / d * np.eye(d))
    strengths = values[-2:] / (1 + values[-2:])
    expected = row_weights(vectors[:, -2:], strengths / strengths.max())
    assert_allclose(get_scores_by_index(fsel.rank(X, y, method="lda", ridge=0.01)), expected)


@each_shape
def test_mmc(n, d):
    X, y = standard_classes(n, d)
    values, vectors = eigh(np.subtract(*compute_scatter_matrices(X, y)))
    expected = row_weights(vectors[:, values > 1e-6])
    assert_allclose(get_scores_by_index(fsel.rank(X, y, method="mmc")), expected, atol=1e-9)


def test_mmc_says_when_no_margin_is_positive():
    X = np.random.default_rng(0).standard_normal((200, 5))
    with pytest.warns(fsel.FselWarning, match="No direction"):
        fsel.rank(X, np.arange(200) % 2, method="mmc")


@each_shape
def test_sda(n, d):
    X, y = standard_classes(n, d)
    y, S = partly_labeled(y), build_heat_graph(X)
    labeled = X[~np.isnan(y)]
    between = sum(sum(y == q) * np.outer(X[y == q].mean(axis=0), X[y == q].mean(axis=0)) for q in range(3))
    total = labeled.T @ labeled + 0.1 * X.T @ (np.diag(S.sum(axis=1)) - S) @ X + len(labeled) * np.eye(d)
    values, vectors = eigh(between, total)
    expected = row_weights(vectors[:, -3:], values[-3:] / values[-1])
    assert_allclose(get_scores_by_index(fsel.rank(X + 5, y, method="sda")), expected)


@each_shape
def test_sselect(n, d):
    X, y = simulate_weak_classes(n, d)
    y, S = partly_labeled(y), build_heat_graph(X)
    degrees, known = S.sum(axis=1), ~np.isnan(y)
    expected = [
        0.1 * (g @ (np.diag(degrees) - S) @ g) / (degrees @ g**2)
        + 0.9 * (1 - normalized_mutual_info_score(g[known] > 0, y[known].astype(int), average_method="max"))
        for g in (X - degrees @ X / degrees.sum()).T
    ]
    assert_allclose(get_scores_by_index(fsel.rank(X, y, method="sselect")), expected)
