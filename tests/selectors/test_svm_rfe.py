"""SVM-RFE against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_selection import RFE
from sklearn.svm import SVC

import fsel
from fsel.selectors.linear import svm_rfe
from tests.selectors.literal import get_scores_by_index, simulate_weak_classes


@pytest.mark.parametrize("n_classes", [2, 4])
def test_elimination_order_matches_scikit_learn(n_classes):
    X, y = simulate_weak_classes(40, 20, n_classes)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = RFE(SVC(kernel="linear"), n_features_to_select=1).fit(X, y).ranking_.argsort()
    assert fsel.rank(X, y, method="svm-rfe", step=0).indices.tolist() == expected.tolist()


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "n, d, n_classes", [(400, 12, 2), (600, 12, 3), (90, 400, 3)], ids=["2", "3", "dual"]
)
def test_the_approximate_fits_have_the_weights_of_svc(n, d, n_classes, storage, monkeypatch):
    X, y = simulate_weak_classes(n, d, n_classes)
    X = np.where(X > 0.9, X, 0)
    monkeypatch.setattr(svm_rfe, "MAX_SMALL_SAMPLES", 0)
    monkeypatch.setattr(svm_rfe, "MAX_KERNEL_SAMPLES", 0)
    expected = np.linalg.norm(SVC(kernel="linear").fit(X / X.std(axis=0), y).coef_, axis=0)
    ranking = fsel.rank(storage(X), y, method="svm-rfe", step=0.9)
    dropped_first = ranking.indices[d - int(0.9 * d) :]
    weights = np.sqrt(get_scores_by_index(ranking))
    assert_allclose(weights[dropped_first], expected[dropped_first], atol=0.1 * expected.max())
    assert ranking.indices[0] in np.argsort(-expected)[:3]


@pytest.mark.parametrize("seed", range(3))
def test_planted_features_survive_all_three_solvers(seed):
    X, y = np.random.default_rng(seed).standard_normal((450, 600)), np.arange(450) % 3
    X[:, :6] += 1.5 * (y[:, None] == np.arange(6) % 3)
    assert sorted(fsel.rank(X, y, method="svm-rfe", k=6, step=0.3).indices) == list(range(6))
