"""The ℓ2,1 methods with labels, compared with a general convex solver or their literal formulas."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import fsel
from tests.selectors.literal import get_scores_by_index, simulate_weak_classes

EXACT = {"units": "absolute", "max_iter": 3000, "tol": 1e-6}
norm = np.linalg.norm


@pytest.fixture(params=[(40, 10), (20, 45)], ids=["tall", "wide"])
def data(request):
    X, y = simulate_weak_classes(*request.param)
    return (X - X.mean(axis=0)) / X.std(axis=0), y, np.eye(3)[y]


def compute_l21_norm(rows):
    return cp.sum(cp.norm(rows, 2, axis=1))


def build_linear_model(X, targets):
    W = cp.Variable((X.shape[1], targets))
    return W, X @ W + np.ones((len(X), 1)) @ cp.Variable((1, targets))


def assert_solves(ranking, W, objective, constraints=()):
    minimum = cp.Problem(cp.Minimize(objective), constraints).solve(cp.CLARABEL, canon_backend="SCIPY")
    assert ranking.converged
    assert ranking.objective == pytest.approx(minimum, rel=1e-5)
    np.testing.assert_allclose(np.maximum(get_scores_by_index(ranking), 0), norm(W.value, axis=1), atol=1e-3)


@pytest.mark.parametrize("penalty", [0.05, 4])
def test_multitask_matches_a_convex_solver(data, penalty):
    X, y, Y = data
    W, fitted = build_linear_model(X, 3)
    ranking = fsel.rank(X, y, method="multitask-l21", penalty=penalty, **EXACT)
    assert_solves(ranking, W, cp.sum_squares(fitted - Y) / 2 + penalty * compute_l21_norm(W))
    gains = norm(X.T @ (fitted.value - Y), axis=1) / penalty
    np.testing.assert_allclose(np.minimum(get_scores_by_index(ranking), 0), gains - 1, atol=2e-3)


@pytest.mark.parametrize("gamma", [1, 6])
def test_rfs_matches_a_convex_solver(data, gamma):
    X, y, Y = data
    W, fitted = build_linear_model(X, 3)
    assert_solves(
        fsel.rank(X, y, method="rfs", gamma=gamma, **EXACT),
        W,
        compute_l21_norm(fitted - Y) + gamma * compute_l21_norm(W),
    )


def test_rfs_with_a_continuous_target_ignores_outliers():
    X = np.random.default_rng(0).standard_normal((80, 20))
    y = X[:, 7] - X[:, 12]
    y[:3] += 1000
    assert sorted(fsel.rank(X, y, method="rfs", k=2).indices) == [7, 12]


@pytest.mark.parametrize("mu", [0.3, 3])
def test_csfs_matches_a_convex_solver(data, mu):
    X, y, Y = data
    labeled_mask = np.arange(len(y)) % 2 == 0
    (W, fitted), F = build_linear_model(X, 3), cp.Variable(Y.shape)
    ranking = fsel.rank(X, np.where(labeled_mask, y, np.nan), method="csfs", mu=mu, **EXACT)
    assert_solves(
        ranking,
        W,
        cp.sum_squares(fitted - F) + mu * compute_l21_norm(W),
        [F >= 0, F <= 1, F[labeled_mask] == Y[labeled_mask]],
    )


def test_online_follows_dual_averaging(data):
    X, y, Y = data
    W, total = np.zeros((X.shape[1], 3)), 0
    for t in range(1, 21):
        total += X.T @ (X @ W - Y) / len(X)
        G = total / t
        W = -np.sqrt(t) / 5 * G * np.maximum(1 - 0.05 / norm(G, axis=1, keepdims=True), 0)
    options = {"penalty": 0.05, "gamma": 5, "passes": 20, "batch_size": 100, "units": "absolute"}
    np.testing.assert_allclose(
        get_scores_by_index(fsel.rank(X, y, method="online-l21", **options)), norm(G, axis=1)
    )


def test_online_batches_approach_the_exact_solution(data):
    X, y, _ = data
    exact = fsel.rank(X, y, method="multitask-l21", penalty=0.5, k=3)
    online = fsel.rank(X, y, method="online-l21", penalty=0.5, k=3, batch_size=7, passes=200)
    assert set(online.indices) == set(exact.indices)


@pytest.mark.parametrize("gamma", [0.01, 0.3])
def test_lmsl_matches_the_literal_loop(data, gamma):
    X, y, Y = data
    distances = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    kernel, is_same_class = np.exp(-distances / distances.min(axis=1).mean()), y[:, None] == y
    hits, misses = (
        part / part.sum(axis=1, keepdims=True) for part in (kernel * is_same_class, kernel * ~is_same_class)
    )
    differences = X[:, None] - X
    M = np.einsum("ij,ija,ijb->ab", hits - misses, differences, differences) / len(X)
    W = np.linalg.svd(X.T @ Y)[0][:, :2]
    for _ in range(1500):
        W = np.linalg.eigh(M + np.diag(gamma / 2 / (norm(W, axis=1) + 1e-9)))[1][:, :2]
    ranking = fsel.rank(X, y, method="lmsl", gamma=gamma, **EXACT)
    assert ranking.objective == pytest.approx(np.trace(W.T @ M @ W) + gamma * norm(W, axis=1).sum(), rel=1e-5)
    margins = np.where(norm(W, axis=1) > 1e-6, norm(M @ W, axis=1), 0)
    np.testing.assert_allclose(np.maximum(get_scores_by_index(ranking), 0), margins, atol=1e-3)


@pytest.mark.filterwarnings("ignore:The penalty makes every weight zero")
@pytest.mark.parametrize(
    "method, weight",
    [("multitask-l21", "penalty"), ("online-l21", "penalty"), ("rfs", "gamma"), ("csfs", "mu")],
)
def test_a_penalty_that_zeroes_every_row_still_ranks(planted, method, weight):
    X, y, informative = planted
    assert sorted(fsel.rank(X, y, method=method, **{weight: 1e8}).indices[:5]) == informative


@pytest.mark.parametrize("seed", range(3))
def test_lmsl_in_blocks_finds_the_planted_features(seed):
    X, y = np.random.default_rng(seed).standard_normal((300, 40)), np.arange(300) % 3
    X[:, 10:16] += 1.5 * np.tile(np.eye(3), 2)[y]
    blocked, whole = (fsel.rank(X, y, method="lmsl", k=6, block=block) for block in (50, 300))
    assert sorted(blocked.indices) == sorted(whole.indices) == list(range(10, 16))
    assert blocked.objective != whole.objective
