"""The code paths of the ℓ2,1 solvers for large data, compared with those for small data."""

import numpy as np
import pytest
from scipy import sparse

import fsel
from fsel.linalg.matrix import Matrix
from fsel.selectors.penalties import compute_noise_threshold
from fsel.solvers.ridge import Ridge
from tests.selectors.literal import get_scores_by_index, simulate_weak_classes


@pytest.mark.parametrize("shape", [(30, 12), (12, 60)])
@pytest.mark.parametrize("direct_size", [1500, 0])
@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_ridge_follows_changing_row_scales_and_noise(monkeypatch, shape, direct_size, storage):
    monkeypatch.setattr("fsel.solvers.ridge.MAX_DIRECT_SIZE", direct_size)
    monkeypatch.setattr("fsel.solvers.ridge._CG_REDUCTION", 1e-10)
    rng, (n, d) = np.random.default_rng(0), shape
    values, targets = rng.poisson(0.7, shape).astype(float), rng.standard_normal((n, 2))
    ridge, X = Ridge(Matrix.from_values(storage(values)).centered), values - values.mean(axis=0)
    for active_fraction, noise in [(1, 0.5), (0.1, 0.5), (0.1, 2), (0, 1), (0.5, rng.uniform(0.1, 2, n))]:
        row_scales = rng.random(d) * (rng.random(d) < active_fraction)
        W = row_scales[:, None] * X.T @ np.linalg.solve(X * row_scales @ X.T + noise * np.eye(n), targets)
        fit = ridge.build_solver(row_scales, noise)(targets)
        np.testing.assert_allclose(fit.weights, W, atol=1e-7)
        np.testing.assert_allclose(fit.residuals, targets - X @ W, atol=1e-7)


@pytest.mark.parametrize("shape", [(60, 25), (25, 80)])
@pytest.mark.parametrize("method", ["ndfs", "cgssl", "spfs-l21", "rfs", "csfs", "lmsl", "udfs"])
def test_iterative_solves_reach_the_direct_result(monkeypatch, method, shape):
    X, y = simulate_weak_classes(*shape)
    weight = {"ndfs": "beta", "cgssl": "beta", "spfs-l21": "penalty", "csfs": "mu"}.get(method, "gamma")
    options = {"method": method, weight: 1 if method == "udfs" else 0.4, "tol": 1e-5, "max_iter": 2000}
    direct = fsel.rank(X, y, **options)
    for module in ("ridge", "orthogonal"):
        monkeypatch.setattr(f"fsel.solvers.{module}.MAX_DIRECT_SIZE", 0)
    iterative = fsel.rank(X, y, **options)
    assert iterative.converged
    np.testing.assert_allclose(get_scores_by_index(iterative), get_scores_by_index(direct), atol=1e-3)


def test_rows_left_out_of_the_start_enter_later(monkeypatch):
    X, y = simulate_weak_classes(40, 120)
    options = {"method": "spfs-l21", "penalty": 0.1, "tol": 1e-6, "max_iter": 2000}
    expected = fsel.rank(X, y, **options)
    monkeypatch.setattr("fsel.solvers.reweighting._MAX_ENTERING_ROWS", 4)
    np.testing.assert_allclose(
        get_scores_by_index(fsel.rank(X, y, **options)), get_scores_by_index(expected), atol=1e-3
    )


@pytest.mark.parametrize("columns", [1, 10])
def test_noise_threshold_is_just_above_the_largest_product_with_noise(columns):
    rng = np.random.default_rng(columns)
    X, targets = rng.standard_normal((200, 2000)), rng.standard_normal((200, columns))
    largest = np.linalg.norm(X.T @ targets, axis=1).max()
    assert largest < compute_noise_threshold(Matrix.from_values(X), targets) < 1.5 * largest
