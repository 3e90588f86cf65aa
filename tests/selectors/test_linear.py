"""The linear models against a general convex solver, scikit-learn and their optimality conditions."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import ElasticNet, MultiTaskLasso, lars_path

import fsel
from fsel.solvers.sparse_linear import newton
from tests.selectors.literal import build_heat_graph, get_scores_by_index, simulate_weak_classes

each_shape = pytest.mark.parametrize("n, d", [(45, 10), (24, 130)], ids=["tall", "wide"])
# Each method with the key of its absolute penalty, and the options under which a user gives that value.
ABSOLUTE_PENALTIES = {
    "l1-svm": ("C", lambda value: {"C": value}),
    "l1-logistic": ("C", lambda value: {"C": value}),
    "hhsvm": ("lambda1", lambda value: {"lambda1": value}),
    "elastic-net": ("alpha", lambda value: {"alpha": value}),
    "multitask-l21": ("absolute_penalty", lambda value: {"penalty": value, "units": "absolute"}),
}


def simulate_classes(n, d, n_classes=3):
    X, y = simulate_weak_classes(n, d, n_classes)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def build_linear_model(X, y, is_joint):
    """Return cvxpy expressions for the weights, the outputs and the margins of the labeled samples."""
    one_hot = 1.0 * (y[:, None] == np.unique(y[~np.isnan(y)]))
    labeled_mask = one_hot.any(axis=1)
    one_hot = one_hot[:, 1:] if one_hot.shape[1] == 2 else one_hot
    W, b = cp.Variable((X.shape[1], one_hot.shape[1])), cp.Variable((1, one_hot.shape[1]))
    outputs = X @ W + np.ones((len(X), 1)) @ b
    if not is_joint or one_hot.shape[1] == 1:
        return W, outputs, cp.multiply(2 * one_hot - 1, outputs)[labeled_mask]
    rows, others = np.nonzero((one_hot == 0) & labeled_mask[:, None])
    return W, outputs, outputs[rows, y[rows].astype(int)] - outputs[rows, others]


def sum_huberized_hinge(margins, delta):
    return cp.sum(cp.huber(cp.pos(1 - margins), delta)) / (2 * delta)


def sum_logistic_loss(outputs, margins, y, is_multinomial):
    if is_multinomial:
        return cp.sum(cp.log_sum_exp(outputs, axis=1) - outputs[np.arange(len(y)), y])
    return cp.sum(cp.logistic(-margins))


def get_support(ranking):
    return set(ranking.indices[ranking.columns["selected"] == 1])


@each_shape
@pytest.mark.parametrize("n_classes, multiclass", [(2, "joint"), (3, "joint"), (3, "ovr")])
@pytest.mark.parametrize("model", ["squared", "hinge", "l1-logistic", "hhsvm"])
def test_sparse_classifiers_reach_the_optimum(model, n_classes, multiclass, n, d):
    X, y = simulate_classes(n, d, n_classes)
    X = 3 * X + 7
    options = {"method": "l1-svm", "loss": model} if model in ("squared", "hinge") else {"method": model}
    ranking = fsel.rank(X, y, multiclass=multiclass, scale="none", tol=1e-6, **options)
    W, outputs, margins = build_linear_model(X, y, multiclass == "joint")
    if model == "hhsvm":
        loss = sum_huberized_hinge(margins, 2) + ranking.parameters["lambda2"] / 2 * cp.sum_squares(W)
    elif model == "l1-logistic":
        loss = sum_logistic_loss(outputs, margins, y, (n_classes, multiclass) == (3, "joint"))
    else:
        loss = cp.sum(cp.pos(1 - margins) ** (2 if model == "squared" else 1))
    threshold = ranking.parameters.get("lambda1") or 1 / ranking.parameters["C"]
    optimum = cp.Problem(cp.Minimize(loss + threshold * cp.sum(cp.abs(W)))).solve(cp.CLARABEL)
    assert ranking.objective == pytest.approx(optimum, rel=1e-6)
    assert_allclose(get_scores_by_index(ranking).clip(0), np.abs(W.value).sum(axis=1), atol=2e-4)


@each_shape
@pytest.mark.parametrize("n_classes", [2, 3])
def test_elastic_net_for_classes_reaches_the_optimum(n_classes, n, d):
    X, y = simulate_classes(n, d, n_classes)
    X = 3 * X + 7
    ranking = fsel.rank(X, y, method="elastic-net", alpha=0.2, l1_ratio=0.3, scale="none", tol=1e-6)
    W, outputs, margins = build_linear_model(X, y, is_joint=True)
    penalty = 0.2 * (0.3 * cp.sum(cp.abs(W)) + 0.7 / 2 * cp.sum_squares(W))
    problem = cp.Problem(cp.Minimize(sum_logistic_loss(outputs, margins, y, n_classes > 2) / n + penalty))
    assert ranking.objective == pytest.approx(problem.solve(cp.CLARABEL), rel=1e-6)
    assert_allclose(get_scores_by_index(ranking).clip(0), np.abs(W.value).sum(axis=1), atol=2e-4)


@each_shape
def test_elastic_net_for_a_continuous_target_matches_scikit_learn(n, d):
    X, _ = simulate_classes(n, d)
    y = 100 * (X[:, :5] @ [3, -2, 1, 1, 0.5] + np.random.default_rng(0).standard_normal(n))
    expected = ElasticNet(0.05, l1_ratio=0.5, tol=1e-10, max_iter=10**5).fit(X, y / y.std()).coef_ * y.std()
    ranking = fsel.rank(X, y, method="elastic-net", alpha=0.05, tol=1e-7)
    assert_allclose(get_scores_by_index(ranking).clip(0), np.abs(expected), atol=1e-3)


@pytest.mark.parametrize("n, d", [(45, 10), (24, 130), (1200, 30)])
def test_multitask_l21_matches_scikit_learn(n, d):
    X, y = simulate_classes(n, d, 4)
    expected = MultiTaskLasso(0.02, tol=1e-12, max_iter=10**5).fit(X, np.eye(4)[y]).coef_
    ranking = fsel.rank(X, y, method="multitask-l21", penalty=0.02 * n, units="absolute", tol=1e-7)
    assert_allclose(get_scores_by_index(ranking).clip(0), np.linalg.norm(expected, axis=0), atol=1e-5)


@pytest.mark.parametrize("k", [1, 4, 12])
def test_k_selects_a_support_on_the_lasso_path(k):
    X, _ = simulate_classes(60, 200)
    y = X[:, :5] @ [3, -2, 1, 1, 0.5] + np.random.default_rng(0).standard_normal(60)
    knots = lars_path(X, y - y.mean(), method="lasso")[2].T
    expected = next(set(np.flatnonzero(weights)) for weights in knots if np.count_nonzero(weights) == k)
    assert get_support(fsel.rank(X, y, method="elastic-net", l1_ratio=1, k=k)) == expected


@pytest.mark.parametrize("n, d, n_classes, k", [(60, 300, 2, 12), (60, 300, 4, 1), (1200, 40, 3, 25)])
@pytest.mark.parametrize("method", ABSOLUTE_PENALTIES)
def test_k_sets_a_penalty_at_which_k_features_are_selected(method, n, d, n_classes, k):
    X, y = simulate_weak_classes(n, d, n_classes)
    ranking = fsel.rank(5 * X, y, method=method, k=k, scale="none", tol=1e-6)
    assert ranking.converged
    assert ranking.columns["selected"].tolist() == [1] * k
    key, build_options = ABSOLUTE_PENALTIES[method]
    refitted = fsel.rank(
        5 * X, y, method=method, scale="none", tol=1e-6, **build_options(ranking.parameters[key])
    )
    assert len(refitted) == d
    assert get_support(refitted) == set(ranking.indices)
    assert_allclose(refitted.scores[:k], ranking.scores, atol=1e-5)


@pytest.mark.parametrize("options", [{"method": "l1-svm", "loss": "hinge"}, {"method": "fsv"}])
def test_k_sets_the_penalty_of_the_linear_program_and_of_fsv(options):
    ranking = fsel.rank(*simulate_weak_classes(200, 30, 2), k=8, **options)
    assert ranking.columns["selected"].tolist() == [1] * 8


@pytest.mark.parametrize("k", [None, 15])
@pytest.mark.parametrize("method", [*ABSOLUTE_PENALTIES, "fsv"])
def test_the_first_order_solver_gives_the_newton_solution(method, k, monkeypatch):
    X, y = simulate_weak_classes(200, 60, 3)
    expected = fsel.rank(X, y, method=method, k=k, penalty=None if k else 0.3, tol=1e-6)
    monkeypatch.setattr(newton, "MAX_WORKING_SET_SIZE", 0)
    ranking = fsel.rank(X, y, method=method, k=k, penalty=None if k else 0.3, tol=1e-6)
    assert len(get_support(ranking)) == len(get_support(expected))
    if k is None:
        assert_allclose(get_scores_by_index(ranking), get_scores_by_index(expected), atol=1e-4)


@pytest.mark.filterwarnings("ignore:2 features tie")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", ABSOLUTE_PENALTIES)
def test_the_path_converges_on_sparse_counts_with_duplicate_columns(method, seed):
    rng, y = np.random.default_rng(seed), np.arange(80) % (2 + seed % 2)
    X = np.log1p(rng.poisson(rng.gamma(0.3, 0.3, (3, 400))[y]))
    ranking = fsel.rank(sparse.csr_array(np.hstack([X, X[:, :50]])), y, method=method, k=12)
    assert ranking.converged
    assert ranking.columns["selected"].all()


def test_a_given_penalty_is_kept_and_the_short_support_is_reported(planted):
    X, y, _ = planted
    with pytest.warns(fsel.FselWarning, match=r"only \d features with a non-zero weight, fewer than k = 20"):
        ranking = fsel.rank(X, y, method="l1-logistic", k=20, penalty=0.5)
    assert ranking.parameters["penalty"] == pytest.approx(0.5)
    assert ranking.columns["selected"].tolist() == (ranking.scores > 0).tolist()
    assert (
        ranking.indices.tolist() == fsel.rank(X, y, method="l1-logistic", penalty=0.5).indices[:20].tolist()
    )


def test_a_lasso_reports_that_it_cannot_select_more_features_than_samples():
    with pytest.warns(fsel.FselWarning, match="only 11 features"):
        ranking = fsel.rank(*simulate_weak_classes(12, 80, 2), method="multitask-l21", k=30)
    assert ranking.converged
    assert ranking.columns["selected"].tolist() == [1] * 11 + [0] * 19


def test_a_constant_feature_is_not_selected(planted):
    X, y, _ = planted
    assert fsel.rank(np.column_stack([X, np.ones(60)]), y, method="l1-svm").columns["selected"][-1] == 0


@pytest.mark.parametrize("method", ["l1-svm", "l1-logistic", "hhsvm", "elastic-net"])
def test_a_penalty_of_one_is_where_the_weights_vanish(method, planted):
    X, y, informative = planted
    y = np.where(np.arange(60) < 10, 1, y)  # unequal classes need intercepts
    with pytest.warns(fsel.FselWarning, match="every weight zero"):
        ranking = fsel.rank(X, y, method=method, penalty=1.01)
    assert sorted(ranking.indices[:5]) == informative
    assert ranking.scores[0] == pytest.approx(1 / 1.01 - 1, abs=1e-3)
    assert fsel.rank(X, y, method=method, penalty=0.99).scores[0] > 0


@pytest.mark.parametrize("method", ["lda", "l1-svm", "hhsvm", "fs-manifold", "panel"])
def test_equal_class_means_are_an_error(method):
    X = np.random.default_rng(0).standard_normal((10, 6))
    with pytest.raises(fsel.DataError, match="Try relieff or hsic"):
        fsel.rank(np.vstack([X, -X, 2 * X, -2 * X]), np.arange(40) // 20, method=method, k=2)


@pytest.mark.parametrize("loss", ["squared", "hinge"])
def test_fsv_matches_literal_successive_linearization(loss):
    X, y = simulate_classes(60, 15, 2)
    W, _, margins = build_linear_model(X, y, is_joint=True)
    factors = cp.Parameter((15, 1), nonneg=True, value=np.ones((15, 1)))
    error = cp.sum(cp.pos(1 - margins) ** (2 if loss == "squared" else 1))
    problem = cp.Problem(cp.Minimize(error + 4 * cp.sum(cp.multiply(factors, cp.abs(W)))))
    for _ in range(60):
        problem.solve(cp.CLARABEL)
        factors.value = np.exp(-5 * np.abs(W.value))
    ranking = fsel.rank(X, y, method="fsv", C=0.25, loss=loss)
    assert_allclose(get_scores_by_index(ranking).clip(0), np.abs(W.value[:, 0]), atol=2e-3)
    assert ranking.objective == pytest.approx(error.value + 4 * (1 - factors.value).sum() / 5, rel=1e-4)


def test_fsv_drops_redundant_features_that_the_l1_svm_keeps():
    X, y = np.random.default_rng(0).standard_normal((100, 30)), np.arange(100) % 2
    X[:, :10] += 5 * y[:, None]
    fsv_support, l1_support = (get_support(fsel.rank(X, y, method=method)) for method in ("fsv", "l1-svm"))
    assert fsv_support < l1_support <= set(range(10))


@each_shape
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")  # zero gates lie on the apex of the cone
@pytest.mark.parametrize("n_classes", [2, 3])
def test_fs_manifold_reaches_the_optimum(n_classes, n, d):
    X, y = simulate_classes(n, d, n_classes)
    y, S = np.where(np.arange(n) % 3 == 0, np.nan, y), build_heat_graph(X)
    ranking = fsel.rank(X, y, method="fs-manifold", k=4, C=2, rho=0.5, delta=0.1, tol=1e-6)
    V, outputs, margins = build_linear_model(X, y, is_joint=True)
    gates, costs, (first, second) = cp.Variable(d), cp.Variable(d), np.nonzero(np.triu(S))
    roughness = cp.sum_squares(
        np.diag(np.sqrt(S[first, second] / S.sum())) @ (outputs[first] - outputs[second])
    )
    objective = (
        cp.sum(costs) / 2 + 0.5 / 2 * roughness + 2 * sum_huberized_hinge(margins, 0.1) / np.isfinite(y).sum()
    )
    # A rotated cone: costs_j ≥ ‖v_j‖²/gates_j.
    cone = cp.SOC(costs + gates, cp.hstack([2 * V, (costs - gates)[:, None]]), axis=1)
    optimum = cp.Problem(cp.Minimize(objective), [cone, gates <= 1, cp.sum(gates) == 4]).solve(cp.CLARABEL)
    assert ranking.objective == pytest.approx(optimum, rel=1e-5)
    assert_allclose(ranking.scores, np.sort(np.linalg.norm(V.value, axis=1))[:-5:-1], atol=1e-3)
