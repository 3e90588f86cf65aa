"""The Cox methods against stored results of scikit-survival and R's survival package, and on planted signals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import fsel
from fsel.solvers.cox import CoxLoss, fit_cox
from tests.selectors.literal import get_scores_by_index

# CoxnetSurvivalAnalysis(alphas=[0.15], l1_ratio=0.5, tol=1e-14).coef_
EXPECTED_COX_NET_WEIGHTS = [0.466344, -0.391414, 0.085197, -0.166319, 0.036649, -0.016428, 0.0, 0.0]
# CoxPHSurvivalAnalysis(alpha=2).coef_
EXPECTED_RIDGE_WEIGHTS = [0.751171, -0.691168, 0.249276, -0.278892, 0.222117, -0.103426, -0.158665, -0.027938]
# coxph(Surv(time, event) ~ x, ties = "breslow")$score for each column x
EXPECTED_SCORE_TESTS = [12.676790, 8.784127, 1.383030, 3.376066, 0.001586, 0.637017, 0.040940, 0.030599]


@pytest.fixture
def cohort():
    """(X, times, events) with tied times. The stream of RandomState is frozen, as the stored results need."""
    rng = np.random.RandomState(0)
    X = rng.standard_normal((60, 8))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    times = np.ceil(10 * rng.exponential(np.exp(-X[:, :3] @ [1, -0.7, 0.4])))
    return X, times, rng.random_sample(60) < 0.7


def test_cox_matches_the_score_test_of_coxph(cohort):
    X, times, events = cohort
    ranking = fsel.rank(5 * X + 100, times, event=events, method="cox")
    assert_allclose(get_scores_by_index(ranking), EXPECTED_SCORE_TESTS, atol=1e-6)
    assert ranking.columns["direction"][np.argsort(ranking.indices)][:2].tolist() == ["up", "down"]


def test_cox_net_matches_scikit_survival(cohort):
    X, times, events = cohort
    ranking = fsel.rank(X, times, event=events, method="cox-net", alpha=0.15, tol=1e-7)
    assert_allclose(get_scores_by_index(ranking).clip(0), np.abs(EXPECTED_COX_NET_WEIGHTS), atol=1e-5)


def test_fit_cox_matches_scikit_survival_also_with_more_features_than_samples(cohort):
    X, times, events = cohort
    assert_allclose(fit_cox(X, times, events, 2), EXPECTED_RIDGE_WEIGHTS, atol=1e-5)
    # Ten copies of each column share its weight, and so a tenth of its penalty.
    assert_allclose(10 * fit_cox(np.tile(X, 10), times, events, 20)[:8], EXPECTED_RIDGE_WEIGHTS, atol=1e-5)


def test_the_hessian_matches_finite_differences(cohort):
    X, times, events = cohort
    loss, outputs = CoxLoss(times, events), X[:, :1].T
    changes = [loss.evaluate(outputs + 1e-5 * x)[1] - loss.evaluate(outputs - 1e-5 * x)[1] for x in X.T]
    assert_allclose(loss.compute_hessian(outputs, X.T), np.vstack(changes) @ X / 2e-5, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["cox", "cox-net"])
def test_prognostic_features_of_sparse_data_rank_first(method, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 1000)) * (rng.random((300, 1000)) < 0.2)
    times, censoring_times = (
        rng.exponential(np.exp(-X[:, [5, 50, 500]] @ [1.5, -1.5, 1.5])),
        rng.exponential(4, 300),
    )
    observed, events = np.minimum(times, censoring_times), times < censoring_times
    assert sorted(fsel.rank(sparse.csr_array(X), observed, event=events, method=method, k=3).indices) == [
        5,
        50,
        500,
    ]


def test_a_sample_without_an_event_indicator_is_left_out(cohort):
    X, times, events = cohort
    ranking = fsel.rank(X, times, event=np.where(np.arange(60) < 5, np.nan, events), method="cox")
    assert_allclose(ranking.scores, fsel.rank(X[5:], times[5:], event=events[5:], method="cox").scores)


@pytest.mark.parametrize(
    "method, events, message",
    [
        ("cox", None, "needs a survival target"),
        ("cox-net", np.zeros(60), "all 60 times are censored"),
        ("panel", np.ones(60), "does not take a survival target. Use one of .*cox"),
    ],
)
def test_a_mismatch_of_method_and_target_is_an_error(cohort, method, events, message):
    X, times, _ = cohort
    with pytest.raises(fsel.DataError, match=message):
        fsel.rank(X, times, event=events, method=method)
