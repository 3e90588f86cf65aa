import numpy as np
import pytest

import fsel
from tests.selectors.literal import get_scores_by_index, simulate_weak_classes


@pytest.mark.parametrize("shape", [(50, 12), (20, 45)])
def test_weights_match_the_literal_algorithm(shape):
    X, y = simulate_weak_classes(*shape)
    X[:, :6] += 3 * np.random.default_rng(0).standard_normal((3, 6))[y]
    ranking = fsel.rank(X, method="q-alpha", clusters=3, tol=1e-10, max_iter=5000)
    M = (X - X.mean(axis=0)) / X.std(axis=0) / np.sqrt(len(X))
    Q = np.linalg.svd(M)[0][:, :3]
    for _ in range(1000):
        eigenvalues, eigenvectors = np.linalg.eigh((M.T @ M) * (M.T @ Q @ Q.T @ M))
        alpha = eigenvectors[:, -1] * np.sign(eigenvectors[:, -1].sum())
        Q = np.linalg.qr(M * alpha @ M.T @ Q)[0]
    assert ranking.converged
    assert ranking.objective == pytest.approx(eigenvalues[-1])
    np.testing.assert_allclose(get_scores_by_index(ranking), alpha, atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_planted_cluster_features_rank_first(seed):
    rng, y = np.random.default_rng(seed), np.arange(90) % 3
    X = rng.standard_normal((90, 300))
    X[:, 100:112] += 4 * np.tile(np.eye(3), 4)[y]
    assert sorted(fsel.rank(X, method="q-alpha", k=12, clusters=3).indices) == list(range(100, 112))


def test_iteration_limit_is_reported(planted):
    with pytest.warns(fsel.FselWarning, match="did not converge in 1 iterations"):
        assert fsel.rank(planted[0], method="q-alpha", clusters=3, max_iter=1).converged is False
