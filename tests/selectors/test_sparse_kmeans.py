"""sparse-kmeans against a numerical optimizer, and on planted groups."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import fsel
from fsel.selectors.auto.sparse_kmeans import compute_bounded_weights


@pytest.mark.parametrize("bound", [1.2, 2, 10])
def test_weights_solve_the_constrained_problem(bound):
    scores = np.random.default_rng(0).exponential(size=12)
    constraints = [{"type": "ineq", "fun": lambda w: [1 - w @ w, bound - w.sum()]}]
    expected = minimize(
        lambda w: -w @ scores, np.full(12, 0.05), bounds=[(0, 1)] * 12, constraints=constraints, tol=1e-12
    )
    assert compute_bounded_weights(scores, bound) == pytest.approx(expected.x, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_result_is_a_fixed_point_that_finds_the_markers(seed):
    X, y = np.random.default_rng(seed).standard_normal((90, 500)), np.arange(90) % 3
    X[:, :30] += 2 * (y[:, None] == np.arange(30) % 3)
    ranking = fsel.rank(X, method="sparse-kmeans", clusters=3, bound=5)
    assert ranking.converged and sorted(ranking.indices[:30]) == list(range(30))
    between = np.array([X[ranking.assignments == label].mean(axis=0) for label in ranking.assignments]).var(
        axis=0
    )
    assert ranking.scores == pytest.approx(between[ranking.indices])
    labels = KMeans(3, n_init=10, random_state=0).fit_predict(
        X * np.sqrt(compute_bounded_weights(between, 5))
    )
    assert adjusted_rand_score(labels, ranking.assignments) == 1


def test_large_data_is_sampled_and_reduced(monkeypatch):
    monkeypatch.setattr("fsel.selectors.auto.sparse_kmeans._MAX_ROWS", 100)
    monkeypatch.setattr("fsel.selectors.auto.sparse_kmeans._MAX_DENSE_VALUES", 100)
    X, y = np.random.default_rng(0).standard_normal((300, 80)), np.arange(300) % 2
    X[:, :6] += 4 * y[:, None]
    ranking = fsel.rank(X, method="sparse-kmeans", clusters=2, k=6)
    assert sorted(ranking.indices) == list(range(6))
    assert adjusted_rand_score(y, ranking.assignments) == 1
