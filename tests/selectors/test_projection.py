import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import fsel
from fsel.linalg.feature_gram import GaussianGram, LinearGram
from fsel.linalg.matrix import Matrix
from fsel.solvers.column_factorization import RIDGE, factorize_by_projection
from tests.selectors.literal import get_scores_by_index


@pytest.fixture(params=[(40, 14), (12, 60)], ids=["tall", "wide"])
def X(request):
    return np.random.default_rng(0).standard_normal(request.param) + 1


def normalize_non_negative(X):
    X = X - np.minimum(X.min(axis=0), 0)
    return X / np.linalg.norm(X, axis=0)


def compute_objective(G, selected, alpha, k):
    block = G[np.ix_(selected, selected)]
    error = np.trace(G) - np.trace(G[:, selected] @ np.linalg.pinv(block) @ G[selected])
    return error + alpha * np.trace(G) / (k * (k - 1)) * (block.sum() - np.trace(block))


def select_by_brute_force(G, k, alpha):
    selected = []
    for _ in range(k):
        selected.append(
            min(
                set(range(len(G))) - set(selected),
                key=lambda j: compute_objective(G, [*selected, j], alpha, k),
            )
        )
    return selected


def compute_gaussian_kernel(X):
    distances = pdist(normalize_non_negative(X).T)
    return np.exp(-squareform(distances**2) / (2 * distances.mean() ** 2))


@pytest.mark.parametrize(
    "method, options, gram",
    [
        ("greedy", {}, lambda X: len(X) * np.cov(X.T, bias=True)),
        ("mpmr", {"alpha": 0.2}, lambda X: normalize_non_negative(X).T @ normalize_non_negative(X)),
        ("mpmr-kernel", {"alpha": 0.2, "solver": "greedy"}, compute_gaussian_kernel),
    ],
)
def test_greedy_steps_match_brute_force(X, method, options, gram):
    G, alpha = gram(X), options.get("alpha", 0)
    ranking = fsel.rank(X, method=method, k=8, **options)
    assert ranking.indices.tolist() == select_by_brute_force(G, 8, alpha)
    assert ranking.objective == pytest.approx(compute_objective(G, ranking.indices, alpha, 8))


def test_greedy_restarts_on_the_remaining_features():
    X = np.random.default_rng(1).standard_normal((7, 40))
    selected = fsel.rank(X, method="greedy", k=10).indices
    rest = np.setdiff1d(np.arange(40), selected[:6])
    assert selected[6:].tolist() == rest[select_by_brute_force(np.cov(X[:, rest].T), 4, 0)].tolist()


def test_sampled_kernel_is_within_three_percent_of_the_exact_one(monkeypatch):
    rng = np.random.default_rng(2)
    X = rng.random((20, 5)) @ rng.random((5, 600)) + 0.2 * rng.random((20, 600))
    exact = fsel.rank(X, method="mpmr-kernel", solver="greedy", k=20)
    monkeypatch.setattr("fsel.linalg.feature_gram._MAX_EXPLICIT_FEATURES", 100)
    monkeypatch.setattr("fsel.linalg.feature_gram._SAMPLED_ROWS", (100, 100))
    assert (
        compute_objective(
            compute_gaussian_kernel(X),
            fsel.rank(X, method="mpmr-kernel", solver="greedy", k=20).indices,
            0.01,
            20,
        )
        < 1.03 * exact.objective
    )


def test_exchange_ends_where_no_swap_helps(X):
    G = normalize_non_negative(X).T @ normalize_non_negative(X)
    ranking = fsel.rank(X, method="mpmr-exchange", k=6)
    selected = ranking.indices.tolist()
    assert ranking.converged
    assert ranking.objective == pytest.approx(compute_objective(G, selected, 0.01, 6))
    assert ranking.objective < fsel.rank(X, method="mpmr", k=6).objective
    swapped = (
        [*selected[:i], j, *selected[i + 1 :]] for i in range(6) for j in set(range(len(G))) - set(selected)
    )
    assert min(compute_objective(G, subset, 0.01, 6) for subset in swapped) > ranking.objective * (1 - 1e-5)


def test_exchange_is_a_solver_of_mpmr_iterative(X):
    expected = fsel.rank(X, method="mpmr-exchange", k=6).indices.tolist()
    assert fsel.rank(X, method="mpmr-iterative", solver="exchange", k=6).indices.tolist() == expected


@pytest.mark.parametrize("is_kernel", [False, True])
def test_projection_solver_reaches_a_stationary_point_of_the_literal_objective(X, is_kernel):
    F, k, alpha, rho = normalize_non_negative(X), 4, 0.01, 3.0
    G, matrix, identity = (
        compute_gaussian_kernel(X) if is_kernel else F.T @ F,
        Matrix.from_values(F),
        np.eye(k),
    )
    gram = GaussianGram(matrix, 1.0) if is_kernel else LinearGram(matrix)
    W, converged, _, objective = factorize_by_projection(gram, np.arange(len(G)), k, alpha, rho, 5000, 1e-14)
    H = np.linalg.solve(W.T @ G @ W + RIDGE * identity, W.T @ G)
    residual, deviation = np.eye(len(G)) - W @ H, W.T @ W - identity
    penalties = (
        RIDGE * np.sum(H**2) + alpha * np.trace(W.T @ G @ W @ (1 - identity)) + rho / 2 * np.sum(deviation**2)
    )
    gradient = -G @ residual @ H.T + alpha * G @ W @ (1 - identity) + rho * W @ deviation
    assert converged
    assert objective == pytest.approx(np.trace(residual.T @ G @ residual) + penalties)
    assert W.min() >= 0
    assert np.abs(np.minimum(W, gradient)).max() < 1e-4


@pytest.mark.parametrize("method", ["mpmr-iterative", "mpmr-kernel"])
def test_factorization_descends_and_reports_its_iteration_limit(X, method):
    with pytest.warns(fsel.FselWarning, match="did not converge"):
        objectives = [fsel.rank(X, method=method, k=6, max_iter=limit).objective for limit in (1, 2, 5)]
    ranking = fsel.rank(X, method=method, k=6)
    assert ranking.converged
    assert objectives[0] > objectives[1] > objectives[2] > ranking.objective


def test_multiplicative_solver_matches_its_literal_updates(X):
    F, k, rng = normalize_non_negative(X), 4, np.random.default_rng(0)
    G, d, J = F.T @ F, X.shape[1], 1 - np.eye(k)
    alpha, rho = 0.01 * d / (k * (k - 1)), d / k
    W, H = rng.random((d, k)), rng.random((k, d))
    W /= np.linalg.norm(W, axis=0)
    for _ in range(50):
        H *= W.T @ G / (W.T @ G @ W @ H)
        W *= np.sqrt((G @ H.T + rho * W) / (G @ W @ H @ H.T + alpha * G @ W @ J + rho * W @ W.T @ W))
    penalties = alpha * np.trace(W.T @ G @ W @ J) + rho / 2 * np.sum((W.T @ W - np.eye(k)) ** 2)
    with pytest.warns(fsel.FselWarning, match="did not converge"):
        ranking = fsel.rank(X, method="mpmr-iterative", k=k, solver="multiplicative", max_iter=50)
    assert ranking.objective == pytest.approx(np.sum((F - F @ W @ H) ** 2) + penalties)
    np.testing.assert_allclose(ranking.scores, np.sort(np.linalg.norm(W, axis=1))[::-1][:k])


@pytest.mark.parametrize("method", ["greedy", "mpmr", "mpmr-iterative", "mpmr-kernel", "mpmr-exchange"])
def test_one_feature_is_taken_from_each_planted_group(method):
    rng = np.random.default_rng(3)
    X = np.repeat(rng.random((80, 5)) ** 4, 8, axis=1) + 0.02 * rng.random((80, 40))
    assert sorted(fsel.rank(X, method=method, k=5).indices // 8) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("seed", range(3))
def test_exchange_stays_accurate_on_sparse_counts(seed):
    """Rare words make many columns nearly dependent."""
    rng = np.random.default_rng(seed)
    X = rng.poisson(0.03 * rng.lognormal(0, 1.5, (120, 1)) * rng.lognormal(-1, 1, 900))
    X = X[:, X.any(axis=0)]
    ranking = fsel.rank(X, method="mpmr-exchange", k=40)
    assert ranking.objective == pytest.approx(
        compute_objective(normalize_non_negative(X).T @ normalize_non_negative(X), ranking.indices, 0.01, 40)
    )


@pytest.mark.parametrize("max_iterations", [200, 1], ids=["converged", "fallback"])
@pytest.mark.parametrize("method", ["lda", "sda", "mmc"])
def test_iterative_discriminants_of_sparse_data_equal_the_direct_ones(method, max_iterations, monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    X = sparse.csr_array(rng.poisson(np.hstack([4 * np.eye(3)[y], np.full((90, 40), 0.1)])).astype(float))
    expected = get_scores_by_index(fsel.rank(X, y, method=method))
    monkeypatch.setattr("fsel.preprocessing.blocks._MAX_ALWAYS_DENSE_VALUES", 0)
    monkeypatch.setattr("fsel.preprocessing.blocks._MAX_DENSIFIED_VALUES", 0)
    monkeypatch.setattr("fsel.selectors.projection.discriminant.MAX_DIRECT_SIZE", 0)
    monkeypatch.setattr("fsel.selectors.projection.discriminant._MAX_CG_ITERATIONS", max_iterations)
    np.testing.assert_allclose(get_scores_by_index(fsel.rank(X, y, method=method)), expected, atol=1e-6)
