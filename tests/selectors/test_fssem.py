import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import fsel
from fsel.linalg.matrix import Matrix
from fsel.selectors.mixture.separability import SeparabilityGains, compute_separability
from fsel.solvers.gaussian_mixture import fit_gaussian_mixture
from tests.selectors.literal import simulate_weak_classes


def compute_literal_separability(points, responsibilities, ridge):
    between = within = 0
    for weights in responsibilities.T:
        mean = np.average(points, axis=0, weights=weights)
        within += weights.mean() * np.atleast_2d(np.cov(points.T, aweights=weights, bias=True))
        between += weights.mean() * np.outer(mean - points.mean(axis=0), mean - points.mean(axis=0))
    return np.trace(np.linalg.solve(within + ridge * np.eye(len(within)), between))


def simulate_four_clusters(seed, n_samples=200):
    """Dy and Brodley's design: clusters on the corners of a square in features 3 and 8, among noise."""
    X, y = np.random.default_rng(seed).standard_normal((n_samples, 12)), np.arange(n_samples) % 4
    X[:, [3, 8]] += 8 * np.column_stack([y % 2, y // 2])
    return X, y


def test_em_matches_scikit_learn():
    X, y = simulate_weak_classes(200, 4)
    fit = fit_gaussian_mixture(X, np.eye(3)[y], 0.01, 2000, 1e-13)
    reference = GaussianMixture(
        3,
        reg_covar=0.01,
        tol=1e-13,
        max_iter=2000,
        init_params="random_from_data",
        weights_init=np.bincount(y) / len(y),
        means_init=[X[y == q].mean(axis=0) for q in range(3)],
        precisions_init=[np.linalg.inv(np.cov(X[y == q].T, bias=True) + 0.01 * np.eye(4)) for q in range(3)],
    ).fit(X)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(reference.score(X))
    assert fit.compute_bic() == pytest.approx(reference.bic(X))
    np.testing.assert_allclose(fit.responsibilities, reference.predict_proba(X), atol=1e-5)


def test_separability_and_its_gains_match_the_formula():
    rng = np.random.default_rng(0)
    X, responsibilities = rng.standard_normal((30, 7)) @ rng.random((7, 7)), rng.dirichlet([0.2] * 3, 30)
    X -= X.mean(axis=0)
    gains, subset, current = SeparabilityGains(Matrix.from_values(X), responsibilities, 0.1, 4), [], 0
    for feature in (4, 0, 6, 2):
        others = [j for j in range(7) if j not in subset]
        expected = [compute_literal_separability(X[:, [*subset, j]], responsibilities, 0.1) for j in others]
        np.testing.assert_allclose(current + gains.compute_gains()[others], expected)
        gains.add_feature(feature)
        subset.append(feature)
        current = compute_separability(X[:, subset], responsibilities, 0.1)
        assert current == pytest.approx(expected[others.index(feature)])


@pytest.mark.parametrize("seed", range(5))
def test_two_features_that_define_four_clusters_rank_first(seed):
    X, y = simulate_four_clusters(seed)
    ranking = fsel.rank(X, method="fssem", k=2, clusters=4)
    assert sorted(ranking.indices) == [3, 8]
    assert 2 <= ranking.parameters["mixture_features"] < 12
    assert adjusted_rand_score(y, ranking.assignments) > 0.95
    standardized = X[:, [3, 8]] / X[:, [3, 8]].std(axis=0)
    assert ranking.objective == pytest.approx(
        compute_literal_separability(standardized, np.eye(4)[y], 0.01), rel=0.02
    )


def test_mixture_fitted_on_a_subsample_assigns_every_sample(monkeypatch):
    monkeypatch.setattr("fsel.selectors.mixture.fssem._MAX_MIXTURE_SAMPLES", 200)
    X, y = simulate_four_clusters(0, 1000)
    ranking = fsel.rank(X + 5, method="fssem", k=2, clusters=4)
    assert sorted(ranking.indices) == [3, 8]
    assert adjusted_rand_score(y, ranking.assignments) > 0.95
