"""Every view and product of a Matrix, against plain NumPy."""

import numpy as np
import pytest
from scipy import sparse

from fsel.linalg.matrix import Matrix
from fsel.linalg.workspace import Workspace


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("view", ["none", "center", "standard", "unit"])
@pytest.mark.parametrize("batch_count", [1, 3])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_operations_match_numpy(convert, batch_count, view, seed, monkeypatch):
    monkeypatch.setattr("fsel.linalg.storage.BLOCK_VALUES", 50)
    rng = np.random.default_rng(seed)
    n, width = rng.integers(12, 60, 2)
    values = rng.normal(2, 1, (n, width)) * (rng.random((n, width)) < rng.random(width) ** 3)
    values[:3] = rng.random((3, width))
    kept, batches = np.flatnonzero(rng.random(width) < 0.8), np.arange(n) % batch_count
    A = values[:, kept]
    A = A - np.array([A[batches == code].mean(axis=0) for code in batches]) + A.mean(axis=0)
    centered = A - A.mean(axis=0)
    A = {
        "none": A,
        "center": centered,
        "standard": centered / A.std(axis=0),
        "unit": A / np.linalg.norm(A, axis=0),
    }[view]
    X = Workspace(convert(values), kept, batches).get_scaled(view).matrix
    left, right, weights = rng.random((n, 3)), rng.random((len(kept), 3)), rng.random(len(kept))
    form = sparse.random_array((n, n), density=0.2, rng=rng, format="csr")
    form = form + form.T
    for actual, expected in [
        (X.to_dense(), A),
        (X.dot(right), A @ right),
        (X.dot(weights), A @ weights),
        (X.tdot(left), A.T @ left),
        (X.tdot(left[:, 0]), A.T @ left[:, 0]),
        (X.compute_gram(weights), A * weights @ A.T),
        (X.compute_covariance(), A.T @ A),
        (X.compute_quadratic_forms(form), np.diag(A.T @ form @ A)),
        (X.sum_column_squares(left[:, 0]), left[:, 0] @ A**2),
        (X.row_squared_norms, (A**2).sum(axis=1)),
        (X.mean, A.mean(axis=0)),
        (X.minimum, A.min(axis=0)),
        (X.variances, A.var(axis=0)),
        (X.shift_columns(weights).to_dense(), A + weights),
        (X.take(np.array([4, 1]), np.array([7, 2, 3])).to_dense(), A[np.ix_([7, 2, 3], [4, 1])]),
        (np.hstack([block for _, block in X.iter_column_blocks(40)]), A),
    ]:
        np.testing.assert_allclose(actual, expected, atol=1e-9)


def test_single_precision_with_a_large_offset(monkeypatch):
    monkeypatch.setattr("fsel.linalg.matrix.SINGLE_PRECISION_DENSE", 0)
    values = np.random.default_rng(0).standard_normal((200, 50)) + 1e8
    X = Matrix.from_values(values)
    assert X.precision > 1e-8
    np.testing.assert_allclose(X.variances, values.var(axis=0), rtol=1e-6)


@pytest.mark.parametrize("exact_size", [1024, 0])
@pytest.mark.parametrize("shape", [(300, 200), (200, 300)])
def test_principal_components(shape, exact_size, monkeypatch):
    monkeypatch.setattr("fsel.linalg.components._EXACT_SIZE", exact_size)
    rng = np.random.default_rng(1)
    values = rng.standard_normal((shape[0], 4)) @ rng.standard_normal((4, shape[1])) + rng.standard_normal(
        shape
    )
    left, singular_values, _ = np.linalg.svd(values - values.mean(axis=0))
    components = Workspace(values).get_components(4)
    np.testing.assert_allclose(components.singular_values, singular_values[:4])
    np.testing.assert_allclose(
        np.abs(components.scores), np.abs(left[:, :4] * singular_values[:4]), atol=1e-5
    )


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16, np.bool])
def test_tiled_passes_over_any_dtype(dtype, order, monkeypatch):
    monkeypatch.setattr("fsel.linalg.storage._TILE_VALUES", 64)
    rng = np.random.default_rng(0)
    values, left = np.array(rng.integers(4, size=(37, 23)), dtype, order=order), rng.random((37, 2))
    usable = np.arange(1, 23)
    workspace, expected = Workspace(values, usable), values[:, usable].astype(float)
    np.testing.assert_allclose(workspace.moments, [expected.mean(axis=0), expected.var(axis=0)])
    products = (expected - expected.mean(axis=0)).T @ left
    np.testing.assert_allclose(workspace.compute_centered_products(left), products)
    np.testing.assert_allclose(
        workspace.compute_centered_products(left[:, 0], np.array([5])), products[[5], 0]
    )
    np.testing.assert_allclose(workspace.matrix.row_squared_norms, np.square(expected).sum(axis=1))


def test_float64_values_are_shared_unless_centering_would_cancel():
    values = np.random.default_rng(0).normal(8, 1, (20, 5))
    assert Matrix.from_values(values).stored.values is values
    X = Matrix.from_values(values + 1e8)
    np.testing.assert_allclose(X.centered.sum_column_squares(np.ones(20)), 20 * values.var(axis=0), rtol=1e-6)
