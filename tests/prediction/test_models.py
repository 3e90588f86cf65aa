"""The linear models against their literal formulas."""

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from fsel.prediction.models import fit_and_predict
from fsel.preprocessing.target import Target


@pytest.mark.parametrize("n_features", [4, 90])
def test_lda_equals_its_formula(n_features):
    rng, codes = np.random.default_rng(0), np.arange(40) % 3
    train, test = (
        rng.standard_normal((40, n_features)) + codes[:, None] / 3,
        rng.standard_normal((7, n_features)),
    )
    scaler = StandardScaler().fit(train)
    points = scaler.transform(train)
    means = np.array([points[codes == code].mean(axis=0) for code in range(3)])
    within = (points - means[codes]).T @ (points - means[codes]) / 37
    precision = np.linalg.inv(within + n_features / 40 * np.trace(within) / n_features * np.eye(n_features))
    differences = scaler.transform(test)[:, None] - means
    expected = special.softmax(-np.einsum("icj,jl,icl->ic", differences, precision, differences) / 2, axis=1)
    np.testing.assert_allclose(
        fit_and_predict("lda", train, Target(codes, ("a", "b", "c")), test), expected, atol=1e-8
    )


@pytest.mark.parametrize("n_features", [4, 90])
def test_ridge_equals_scikit_learn(n_features):
    rng = np.random.default_rng(0)
    train, test = rng.standard_normal((40, n_features)), rng.standard_normal((7, n_features))
    y, scaler = train[:, :4].sum(axis=1) + rng.standard_normal(40), StandardScaler().fit(train)
    reference = RidgeCV(np.logspace(-4, 3, 29) * n_features).fit(scaler.transform(train), y)
    predicted = fit_and_predict("ridge", train, Target(y, None), test)
    np.testing.assert_allclose(predicted, reference.predict(scaler.transform(test)), atol=1e-6)


@pytest.mark.parametrize("model", ["knn", "lda", "svm", "logistic"])
def test_a_class_without_training_samples_is_never_predicted(model):
    codes = np.arange(20) % 2 * 2
    train = np.random.default_rng(0).standard_normal((20, 3)) + 5 * codes[:, None]
    assert np.array_equal(
        fit_and_predict(model, train, Target(codes, ("a", "b", "c")), train).argmax(axis=1), codes
    )


@pytest.mark.parametrize("model", ["knn", "lda"])
def test_sparse_input_gives_the_dense_scores(model):
    values = sparse.random_array((50, 600), density=0.2, rng=0, format="csr")
    target = Target(np.arange(40) % 2, ("a", "b"))
    expected = fit_and_predict(model, values[:40].toarray(), target, values[40:].toarray())
    np.testing.assert_allclose(fit_and_predict(model, values[:40], target, values[40:]), expected, atol=1e-9)


def test_a_large_matrix_is_reduced_to_its_leading_components(monkeypatch):
    monkeypatch.setattr("fsel.prediction.models._MAX_EXACT_DIMENSION", 20)
    monkeypatch.setattr("fsel.prediction.models._COMPONENT_COUNT", 5)
    codes = np.arange(80) % 2
    values = np.random.default_rng(0).standard_normal((80, 40)) + codes[:, None]
    scores = fit_and_predict("lda", values[:60], Target(codes[:60], ("a", "b")), values[60:])
    assert np.array_equal(scores.argmax(axis=1), codes[60:])
