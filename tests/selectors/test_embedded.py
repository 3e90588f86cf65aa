"""The unsupervised ℓ2,1 methods, compared with dense implementations of their papers' loops."""

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

import fsel
from tests.selectors.literal import build_heat_graph, compute_normalized_laplacian, get_scores_by_index

LITERAL_OPTIONS = {"clusters": 3, "standardize": False, "units": "absolute", "max_iter": 3000, "tol": 1e-7}
norm = np.linalg.norm


@pytest.fixture(params=[(45, 12), (24, 40)], ids=["tall", "wide"])
def data(request):
    """Centered values in three clear clusters, and those clusters' scaled indicators."""
    rng, (n, d) = np.random.default_rng(0), request.param
    indicators = np.eye(3)[np.arange(n) % 3]
    X = rng.standard_normal((n, d)) + indicators @ rng.standard_normal((3, d)) * 2
    return X - X.mean(axis=0), indicators / norm(indicators, axis=0)


def compute_l21_norm(W):
    return norm(W, axis=1).sum()


def reweight(W):
    return np.diag(0.5 / np.sqrt(norm(W, axis=1) ** 2 + 1e-20))


def shrink(A, amount):
    return A * np.maximum(1 - amount / np.maximum(norm(A, axis=1, keepdims=True), 1e-300), 0)


def assert_row_norms(ranking, W, atol=1e-4):
    assert ranking.converged
    np.testing.assert_allclose(np.maximum(get_scores_by_index(ranking), 0), norm(W, axis=1), atol=atol)


def run_literal_cgssl(X, F, alpha, beta, gamma, rank, nu):
    (n, d), L = X.shape, compute_normalized_laplacian(build_heat_graph(X))
    F, Q = F + 0.02, np.eye(d)
    for _ in range(1200):
        A = alpha * X.T @ X + beta * Q
        C0, C1 = np.linalg.solve(A, X.T @ F), np.linalg.solve(A + gamma * np.eye(d), X.T @ F)
        U = np.linalg.qr(C0 @ np.linalg.eigh(C1.T @ C0)[1][:, -rank:])[0]
        B = np.linalg.inv(A + gamma * (np.eye(d) - U @ U.T))
        M = L + alpha * np.eye(n) - alpha**2 * X @ B @ X.T
        F = np.maximum(
            F * (nu * F + np.maximum(-M, 0) @ F) / (np.maximum(M, 0) @ F + nu * F @ F.T @ F), 1e-50
        )
        F /= norm(F, axis=0)
        W = alpha * B @ X.T @ F
        Q = reweight(W)
    smooth = np.trace(F.T @ L @ F) + nu / 2 * norm(F.T @ F - np.eye(3)) ** 2
    return W, smooth + alpha * norm(X @ W - F) ** 2 + beta * compute_l21_norm(W) + gamma * norm(
        W - U @ U.T @ W
    ) ** 2


@pytest.mark.parametrize("beta", [0.05, 3])
def test_ndfs_matches_the_literal_loop(data, beta):
    X, F = data
    W, objective = run_literal_cgssl(X, F, 2, 2 * beta, 0, 2, 1e8)
    ranking = fsel.rank(X, method="ndfs", alpha=2, beta=beta, **LITERAL_OPTIONS)
    assert_row_norms(ranking, W, 3e-4)
    assert ranking.objective == pytest.approx(objective, rel=1e-4)


def test_ndfs_moves_its_indicators_under_a_weak_constraint(data):
    X, F = data
    options = {"method": "ndfs", "alpha": 2, "beta": 1, **LITERAL_OPTIONS}
    ranking = fsel.rank(X, gamma=10, **options)
    assert ranking.objective == pytest.approx(run_literal_cgssl(X, F, 2, 2, 0, 2, 10)[1], rel=1e-3)
    assert ranking.objective < 0.99 * fsel.rank(X, **options).objective


@pytest.mark.parametrize("gamma, rank", [(0, 2), (300, 1)])
def test_cgssl_matches_the_literal_loop(data, gamma, rank):
    X, F = data
    W, objective = run_literal_cgssl(X, F, 2, 3, gamma, rank, 1e8)
    ranking = fsel.rank(X, method="cgssl", alpha=2, beta=3, gamma=gamma, rank=rank, **LITERAL_OPTIONS)
    assert_row_norms(ranking, W, 3e-4)
    assert ranking.objective == pytest.approx(objective, rel=1e-4)


def build_udfs_scatter(X, ridge):
    H, M = np.eye(6) - 1 / 6, 0
    for patch in np.argsort(cdist(X, X))[:, :6]:
        Z = H @ X[patch]
        M += Z.T @ np.linalg.inv(Z @ Z.T + ridge * np.eye(6)) @ Z
    return M


@pytest.mark.parametrize("max_direct_size, tolerance", [(1500, 1e-5), (30, 2e-3)])
def test_udfs_preset_is_twenty_iterations_of_the_authors_loop(data, max_direct_size, tolerance, monkeypatch):
    X, _ = data
    (n, d), M = X.shape, build_udfs_scatter(X, 1000)
    null_space = np.linalg.svd(X)[2][n - 1 :].T
    Q = np.eye(d) if d < n else reweight(null_space * np.sqrt(3 / null_space.shape[1]))
    for _ in range(20):
        W = np.linalg.eigh(M + 0.1 * Q)[1][:, :3]
        Q = reweight(W)
    monkeypatch.setattr("fsel.solvers.orthogonal.MAX_DIRECT_SIZE", max_direct_size)
    ranking = fsel.rank(X + 5, method="udfs", clusters=3, preset="paper", tol=1e-8)
    assert ranking.objective == pytest.approx(
        np.trace(W.T @ M @ W) + 0.1 * compute_l21_norm(W), rel=tolerance
    )
    np.testing.assert_allclose(get_scores_by_index(ranking), norm(W, axis=1), atol=20 * tolerance)


def test_ndfs_preset_matches_the_literal_loop_on_uncentered_data(data):
    X, F = data
    W, objective = run_literal_cgssl(X + 1, F, 1, 1, 0, 2, 1e8)
    ranking = fsel.rank(X + 1, method="ndfs", clusters=3, preset="paper", tol=1e-7, max_iter=3000)
    assert_row_norms(ranking, W, 3e-4)
    assert ranking.objective == pytest.approx(objective, rel=1e-4)


@pytest.mark.parametrize("gamma", [0.05, 1])
def test_udfs_matches_the_literal_loop(data, gamma):
    X, _ = data
    M = build_udfs_scatter(X, 30)
    ranking = fsel.rank(X, method="udfs", gamma=gamma, ridge=30, **LITERAL_OPTIONS)
    # Wide data has no definite first step and many local minima, so there the loop must stay at fsel's.
    row_norms = np.maximum(get_scores_by_index(ranking), 0) if X.shape[1] > len(X) else np.ones(X.shape[1])
    W = row_norms[:, None]
    for _ in range(1000):
        W = np.linalg.eigh(M + gamma * reweight(W + 1e-8))[1][:, :3]
    assert ranking.objective == pytest.approx(np.trace(W.T @ M @ W) + gamma * compute_l21_norm(W), rel=1e-4)
    assert_row_norms(ranking, W, 5e-3)


@pytest.mark.parametrize("max_direct_size", [1500, 5])
@pytest.mark.parametrize("gamma", [0.1, 3])
def test_udfs_with_orthonormal_projections_is_a_fixed_point_of_the_literal_loop(
    data, gamma, max_direct_size, monkeypatch
):
    X, _ = data
    M, S = build_udfs_scatter(X, 30), X.T @ X / np.square(X).sum(axis=0).mean()
    for module in ("orthogonal", "whitened"):
        monkeypatch.setattr(f"fsel.solvers.{module}.MAX_DIRECT_SIZE", max_direct_size)
    ranking = fsel.rank(X, method="udfs", gamma=gamma, ridge=30, orthonormal="projections", **LITERAL_OPTIONS)
    W = np.maximum(get_scores_by_index(ranking), 0)[:, None]
    for _ in range(300):
        inverses, vectors = eigh(S, M + gamma * reweight(W + 1e-8))
        W = vectors[:, -2:] / np.sqrt(inverses[-2:])
    np.testing.assert_allclose(W.T @ S @ W, np.eye(2), atol=1e-6)
    assert ranking.objective == pytest.approx(np.trace(W.T @ M @ W) + gamma * compute_l21_norm(W), rel=1e-4)
    assert_row_norms(ranking, W, 5e-3)


@pytest.mark.parametrize("alpha, beta", [(0.05, 0.1), (0.3, 20)])
def test_eufs_is_no_worse_than_admm(data, alpha, beta):
    X, U = data
    ranking = fsel.rank(X, method="eufs", alpha=alpha, beta=beta, **LITERAL_OPTIONS)
    L, spectral_norm = compute_normalized_laplacian(build_heat_graph(X)), norm(X, 2)
    X, beta = X / spectral_norm, beta / spectral_norm
    V, Y1, Y2, mu = X.T @ U, 0, 0, max(1 / norm(X, axis=1).max(), 2 * beta)
    for _ in range(1000):
        E = shrink(X - U @ V.T + Y2 / mu, 1 / mu)
        R = X - E + Y2 / mu
        V = shrink(R.T @ U, alpha / mu)
        Z = np.maximum(U - Y1 / mu - beta / mu * L @ U, 0)
        left, _, right = np.linalg.svd(Y1 / mu + Z - beta / mu * L @ Z + R @ V, full_matrices=False)
        U = left @ right
        Y1, Y2, mu = Y1 + mu * (Z - U), Y2 + mu * (X - U @ V.T - E), 1.02 * mu
    objective = spectral_norm * (
        compute_l21_norm(X - U @ V.T) + alpha * compute_l21_norm(V) + beta * np.trace(U.T @ L @ U)
    )
    assert 0.999 * objective < ranking.objective <= (1 + 1e-6) * objective
    assert_row_norms(ranking, spectral_norm * V, 0.02 * spectral_norm * norm(V, axis=1).max())


@pytest.mark.parametrize("k", [3, 8])
def test_spfs_l21_leaves_k_rows_of_the_surrogate(data, k):
    from sklearn.linear_model import MultiTaskLasso

    X, _ = data
    ranking = fsel.rank(X, method="spfs-l21", k=k, similarity="weights", **LITERAL_OPTIONS)
    values, vectors = np.linalg.eigh(build_heat_graph(X))
    model = MultiTaskLasso(ranking.parameters["absolute_penalty"] / len(X), tol=1e-12, max_iter=100_000)
    row_norms = norm(model.fit(X, vectors[:, -3:] * np.sqrt(values[-3:])).coef_, axis=0)
    assert k <= np.count_nonzero(row_norms) <= k + 1
    np.testing.assert_allclose(ranking.scores, row_norms[ranking.indices], atol=1e-5)


@pytest.mark.parametrize(
    "method, weights", [("ndfs", ["beta"]), ("udfs", ["gamma", "ridge"]), ("eufs", ["alpha"])]
)
def test_the_reported_absolute_weights_give_the_same_scores(data, method, weights):
    X, _ = data
    relative = fsel.rank(X, method=method, clusters=3)
    names = [*weights, "beta"] if method == "eufs" else weights
    parameters = {name: relative.parameters[f"absolute_{name}"] for name in names}
    absolute = fsel.rank(X, method=method, clusters=3, units="absolute", **parameters)
    np.testing.assert_allclose(absolute.scores, relative.scores, atol=1e-8)


@pytest.mark.parametrize("method, weight", [("ndfs", "beta"), ("cgssl", "beta"), ("eufs", "alpha")])
def test_a_penalty_that_zeroes_every_row_still_ranks(planted, method, weight):
    X, y, informative = planted
    with pytest.warns(fsel.FselWarning, match="only 0 features with a non-zero weight"):
        ranking = fsel.rank(X, y, method=method, k=5, **{weight: 1e8})
    assert ranking.scores.max() < 0
    assert sorted(ranking.indices) == informative


@pytest.mark.filterwarnings("ignore:.*(did not converge|features with a non-zero weight)")
@pytest.mark.parametrize("first", [1e-8, 1e8])
@pytest.mark.parametrize("second", [1e-8, 1e8])
@pytest.mark.parametrize(
    "method, names", [("ndfs", ("alpha", "beta")), ("eufs", ("alpha", "beta")), ("udfs", ("gamma", "ridge"))]
)
def test_extreme_grid_points_give_a_ranking(data, method, names, first, second):
    parameters = dict(zip(names, (first, second), strict=True))
    ranking = fsel.rank(data[0], method=method, k=5, clusters=3, max_iter=50, **parameters)
    assert np.isfinite([*ranking.scores, ranking.objective]).all()
    assert not ranking.is_degenerate


@pytest.mark.parametrize("method", ["ndfs", "udfs", "eufs"])
def test_iteration_limit_is_reported(data, method):
    with pytest.warns(fsel.FselWarning, match="did not converge in 1 iterations"):
        assert fsel.rank(data[0], method=method, clusters=3, max_iter=1).converged is False


@pytest.mark.parametrize("method", ["ndfs", "udfs", "eufs"])
def test_more_iterations_change_at_most_three_of_the_top_100(real_data, method):
    data = fsel.load(real_data / "survey" / "Leukemia1.mat")
    ranking = fsel.rank(data, method=method)
    with pytest.warns(fsel.FselWarning, match="did not converge"):
        longer = fsel.rank(data, method=method, tol=0, max_iter=10 * ranking.iterations)
    assert ranking.converged
    assert len(set(ranking.indices[:100]) - set(longer.indices[:100])) <= 3
