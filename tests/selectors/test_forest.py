"""`forest` against scikit-learn, and on a planted interaction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import fsel
from tests.selectors.literal import get_scores_by_index


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", [RandomForestClassifier, RandomForestRegressor])
def test_importances_match_scikit_learn_within_sampling_error(model, storage):
    rng = np.random.default_rng(0)
    X = rng.random((300, 8)) * (rng.random((300, 8)) < 0.2)
    y = X[:, :3] @ [3, 2, 1] + 0.1 * rng.standard_normal(300)
    y = y > 0.5 if model is RandomForestClassifier else y
    expected = model(150, max_features="sqrt", random_state=1).fit(X, y).feature_importances_
    ranking = fsel.rank(storage(X), y, method="forest", n_estimators=150)
    assert_allclose(get_scores_by_index(ranking), expected, atol=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_an_interaction_without_mean_differences_is_found(seed):
    X = np.random.default_rng(seed).standard_normal((400, 10))
    ranking = fsel.rank(X, X[:, 2] * X[:, 7] > 0, method="forest", k=2, n_estimators=40, seed=seed)
    assert sorted(ranking.indices) == [2, 7]
