"""Covariate adjustment against an explicit least-squares fit."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from fsel.linalg.adjustment import Adjustment
from fsel.linalg.matrix import Matrix
from fsel.linalg.workspace import Workspace

FORMATS = [np.asarray, sparse.csr_array]


def encode_one_hot(levels):
    return np.equal.outer(levels, np.unique(levels)).astype(float)


@pytest.mark.parametrize("n_factors", [0, 1, 2])
@pytest.mark.parametrize("n_fitted", [60, 45])
@pytest.mark.parametrize("convert", FORMATS)
def test_effects_match_the_joint_regression(convert, n_fitted, n_factors):
    rng = np.random.default_rng(0)
    values = rng.normal(3, 1, (60, 9)) * (rng.random((60, 9)) < 0.5)
    factors = [rng.integers(3, size=60), rng.integers(5, size=60)][:n_factors]
    covariates, protected = rng.normal(1e3, 1, (60, 2)), encode_one_hot(rng.integers(3, size=60))
    mask = np.arange(60) < n_fitted
    nuisance = np.hstack([*map(encode_one_hot, factors), covariates])
    nuisance -= nuisance[mask].mean(axis=0)
    coefficients = np.linalg.lstsq(np.hstack([nuisance, protected])[mask], values[mask], rcond=1e-10)[0]
    expected = values - nuisance @ coefficients[: nuisance.shape[1]]

    adjustment = Adjustment(factors, covariates, protected, mask)
    X = Matrix.from_values(convert(values), adjustment=adjustment)
    assert X.is_sparse == (convert is sparse.csr_array)
    assert adjustment.protected_rank == 2
    np.testing.assert_allclose(X.to_dense(), expected, atol=1e-9)
    np.testing.assert_allclose(X.variances, expected.var(axis=0), atol=1e-9)
    np.testing.assert_allclose(X.compute_gram(), expected @ expected.T, atol=1e-8)
    np.testing.assert_allclose(X.compute_covariance(), expected.T @ expected, atol=1e-8)


@pytest.mark.parametrize("convert", FORMATS)
def test_unbalanced_target_keeps_its_effect(convert):
    batches, labels = np.repeat([0, 1], 20), np.repeat([0, 1, 0, 1], [17, 3, 3, 17])
    values = (2.0 * labels + 5 * batches)[:, None]
    adjustment = Adjustment([batches], protected=encode_one_hot(labels))
    adjusted = Matrix.from_values(convert(values), adjustment=adjustment).to_dense()[:, 0]
    np.testing.assert_allclose(adjusted, 2 * labels + 2.5)


def test_confounded_target_has_rank_zero():
    labels = np.repeat([0, 1], 12)
    nested, crossed = np.repeat(np.arange(4), 6), np.arange(24) % 6
    assert Adjustment([nested], protected=encode_one_hot(labels)).protected_rank == 0
    assert Adjustment([nested, crossed], protected=encode_one_hot(labels)).protected_rank == 0
    assert Adjustment([crossed], protected=encode_one_hot(labels)).protected_rank == 1


def test_level_outside_the_fit_mask_is_not_adjusted():
    values, levels = np.array([[1.0], [3], [11], [13], [50]]), np.array([0, 0, 1, 1, 2])
    adjusted = Adjustment([levels], fit_mask=levels < 2).remove_effects(values)
    np.testing.assert_allclose(adjusted[:, 0], [6, 8, 6, 8, 50])


@pytest.mark.parametrize("convert", FORMATS)
def test_map_values_with_one_factor_is_exact(convert):
    rng = np.random.default_rng(0)
    values, adjustment = rng.poisson(0.5, (40, 7)).astype(float), Adjustment([np.arange(40) % 3])
    X = Matrix.from_values(convert(values), np.array([0, 2, 3, 6]), adjustment).standardized
    expected = adjustment.remove_effects(np.tanh(X.to_dense()))
    actual = X.map_values(np.tanh, adjustment).centered.to_dense()
    np.testing.assert_allclose(actual, expected - expected.mean(axis=0), atol=1e-12)


@pytest.mark.parametrize(("n_features", "density"), [(40, 1), (10_000, 0.0025)])
def test_2000_batches_need_little_memory(n_features, density):
    values = sparse.random_array((10_000, n_features), density=density, rng=0, format="csr")
    values = values.toarray() if density == 1 else values
    tracemalloc.start()
    try:
        X = Workspace(values, batches=np.arange(10_000) % 2_000).matrix
        assert X.standardized.tdot(np.ones(10_000)) == pytest.approx(0, abs=1e-6)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 40e6
