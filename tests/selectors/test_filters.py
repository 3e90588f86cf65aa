"""The supervised filters against scikit-learn, stored results of other peers, and literal formulas."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.feature_selection import chi2, f_classif, f_regression
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

import fsel
from fsel.linalg.neighbors import limit_faiss_threads
from fsel.linalg.storage import compute_column_moments
from fsel.selectors.filters.discretization import discretize_by_deviation
from tests.selectors.literal import (
    build_heat_graph,
    compute_scatter_matrices,
    get_scores_by_index,
    simulate_weak_classes,
)


@pytest.fixture(params=[(45, 12), (21, 30)], ids=["tall", "wide"])
def labeled_data(request):
    return simulate_weak_classes(*request.param)


def compute_scores(method, X, y, **options):
    return get_scores_by_index(fsel.rank(X, y, method=method, **options))


def test_univariate_scores(labeled_data):
    X, y = labeled_data
    between, within = (matrix.diagonal() for matrix in compute_scatter_matrices(X, y))
    assert_allclose(compute_scores("fisher", X, y), between / within)
    assert_allclose(compute_scores("fscore", X, y), f_classif(X, y)[0])
    assert_allclose(compute_scores("fisher-markov", X, y), between / len(y) + 0.5 * X.var(axis=0))
    correlations = np.corrcoef(X.T, np.eye(3)[y].T)[:-3, -3:]
    assert_allclose(compute_scores("pearson", X, y), np.abs(correlations).max(axis=1))


def test_univariate_scores_of_a_continuous_target(labeled_data):
    X, _ = labeled_data
    target = X[:, 0] - X[:, 1] + 1e6
    assert_allclose(compute_scores("fscore", X, target), f_regression(X, target)[0], rtol=1e-5)
    assert_allclose(compute_scores("pearson", X, target), np.abs(np.corrcoef(target, X.T)[0, 1:]), rtol=1e-5)


@pytest.mark.parametrize("method", ["fisher", "fscore", "mrmr", "trace-ratio", "lda", "gini", "infogain"])
def test_a_feature_without_spread_in_any_class_comes_first(method, labeled_data):
    X, y = labeled_data
    X[:, 7] = 0.1 * y
    assert fsel.rank(X, y, method=method, k=1, **{"ridge": 1e-3} if method == "lda" else {}).indices == [7]


def test_chi2_takes_counts_as_they_are_and_shifts_other_values(labeled_data, recwarn):
    X, y = labeled_data
    counts = np.floor(np.abs(3 * X))
    assert_allclose(compute_scores("chi2", counts, y), chi2(counts, y)[0], atol=1e-12)
    assert not recwarn
    with pytest.warns(fsel.FselWarning, match="negative"):
        assert_allclose(compute_scores("chi2", X, y), chi2(X - X.min(axis=0), y)[0])


@pytest.mark.parametrize("classes", [2, 7])
def test_gini_is_the_impurity_of_a_stump(classes, labeled_data):
    X, y = np.round(labeled_data[0], 1), np.arange(len(labeled_data[1])) % classes
    stumps = [DecisionTreeClassifier(max_depth=1).fit(f[:, None], y).tree_ for f in X.T]
    assert_allclose(
        compute_scores("gini", X, y), [t.impurity[1:] @ t.n_node_samples[1:] / len(y) for t in stumps]
    )


def compute_information(first, second):
    return mutual_info_score(first, second) / np.log(2)


def cut_three_levels(X):
    return np.digitize((X - X.mean(axis=0)) / X.std(axis=0), [-1, 1])


@pytest.mark.parametrize("n", [40, 500], ids=["one word a class", "several"])
def test_information_gain(n):
    X, y = simulate_weak_classes(n, 8)
    X[:, 5] = np.arange(n) % 2  # weighted_sums of its values lie on the cuts
    levels = cut_three_levels(X)
    levels[:, 5] = X[:, 5]
    assert_allclose(
        compute_scores("infogain", X, y), [compute_information(f, y) for f in levels.T], atol=1e-10
    )
    quartiles = X[:, :5].argsort(axis=0).argsort(axis=0) * 4 // n
    assert_allclose(
        compute_scores("infogain", X[:, :5], y, bins=4), [compute_information(f, y) for f in quartiles.T]
    )
    assert_allclose(
        compute_scores("infogain", quartiles**3, y), [compute_information(f, y) for f in quartiles.T]
    )
    target = X[:, 0] + X[:, 1]
    expected = [compute_information(f, cut_three_levels(target)) for f in levels.T]
    assert_allclose(compute_scores("infogain", X, target), expected, atol=1e-10)


@pytest.mark.parametrize("criterion", ["FCQ", "MID", "MIQ", "jmi", "cmim"])
def test_greedy_criteria(criterion):
    X, y = simulate_weak_classes(220, 9)
    f = cut_three_levels(X).T
    relevance = f_classif(X, y)[0] if criterion == "FCQ" else [compute_information(column, y) for column in f]
    evaluate_criterion = {
        "FCQ": lambda j, S: relevance[j] / np.abs(np.corrcoef(X.T)[j, S]).clip(1e-3).mean(),
        "MID": lambda j, S: relevance[j] - np.mean([compute_information(f[j], f[s]) for s in S]),
        "MIQ": lambda j, S: relevance[j] / np.mean([max(compute_information(f[j], f[s]), 1e-3) for s in S]),
        "jmi": lambda j, S: np.mean([compute_information(3 * f[j] + f[s], y) for s in S]),
        "cmim": lambda j, S: min(compute_information(3 * f[j] + f[s], y) - relevance[s] for s in S),
    }[criterion]
    selected = [np.argmax(relevance)]
    while len(selected) < 5:
        selected.append(max(set(range(9)) - set(selected), key=lambda j: evaluate_criterion(j, selected)))
    options = {"method": criterion} if criterion.islower() else {"method": "mrmr", "variant": criterion}
    ranking = fsel.rank(X, y, k=5, **options)
    assert ranking.indices.tolist() == selected
    assert ranking.scores[-1] == pytest.approx(evaluate_criterion(selected[-1], selected[:-1]))


@pytest.mark.parametrize("method, name", [("mrmr", "bins"), ("trace-ratio", "neighbors")])
def test_a_parameter_of_another_variant_is_refused(method, name):
    with pytest.raises(fsel.UsageError, match=f"{name} applies to {method} only with"):
        fsel.rank(*simulate_weak_classes(20, 5), method=method, params={name: 4})


@pytest.mark.parametrize(
    ("shape", "expected"), [((45, 12), [1, 3, 0, 11, 4, 10, 6, 5]), ((21, 30), [0, 4, 1, 15, 19, 3, 7, 12])]
)
def test_mrmr_matches_stored_results_of_mrmr_selection(shape, expected):
    assert fsel.rank(*simulate_weak_classes(*shape), method="mrmr", k=8).indices.tolist() == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"method": "infogain"}, [2, 1, 0, 3, 21, 19, 7, 10]),
        ({"method": "mrmr", "variant": "MID"}, [2, 1, 0, 3, 19, 25, 24, 21]),
        ({"method": "jmi"}, [2, 1, 0, 3, 21, 25, 19, 7]),
        ({"method": "cmim", "include_relevance": True}, [2, 1, 0, 3, 21, 19, 7, 24]),
    ],
)
def test_information_criteria_match_stored_results_of_praznik(options, expected):
    X, y = simulate_weak_classes(220, 30)
    assert fsel.rank(np.digitize(X, [-1, 1]), y, k=8, **options).indices.tolist() == expected


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [{"method": "mrmr", "variant": "MID"}, {"method": "cmim"}, {"method": "cmim", "include_relevance": True}],
)
def test_lazy_search_selects_what_the_full_search_does(options, seed, monkeypatch):
    monkeypatch.setattr("fsel.selectors.filters.level_counts._BATCH_CELLS", 2**12)
    monkeypatch.setattr("fsel.solvers.stepwise._MIN_ACTIVE_COUNT", 4)
    X, y = simulate_weak_classes(30 + 40 * seed, 90)
    full = fsel.rank(X, y, **options)
    for k in (1, 30, 90):
        assert fsel.rank(X, y, k=k, **options) == full.top(k)


def test_mrmr_with_prefetched_correlations(monkeypatch):
    X, y = simulate_weak_classes(30, 80)
    expected = fsel.rank(X, y, method="mrmr")
    monkeypatch.setattr("fsel.linalg.feature_gram._MAX_EXPLICIT_FEATURES", 0)
    monkeypatch.setattr("fsel.selectors.filters.information._MAX_PREFETCHED_VALUES", 80 * 20)
    actual = fsel.rank(X, y, method="mrmr")
    assert actual.indices.tolist() == expected.indices.tolist()
    assert_allclose(actual.scores, expected.scores)


@pytest.mark.parametrize("method", ["infogain", "jmi"])
@pytest.mark.parametrize(
    "case", ["sentinel", "outlier row", "several sentinels", "two magnitudes", "both signs"]
)
def test_outliers_do_not_hide_markers(method, case, planted):
    X, y, markers = planted
    if case == "outlier row":
        X[7] = 100 * np.random.default_rng(1).standard_normal(30)
    else:
        values = {
            "sentinel": [9999],
            "several sentinels": [-999] * 5,
            "two magnitudes": [1e9, 1e3],
            "both signs": [500, -500],
        }[case]
        X[7 + 11 * np.arange(len(values))[:, None], markers] = np.array(values)[:, None]
    assert sorted(fsel.rank(X, y, method=method, k=5).indices) == markers


@pytest.mark.parametrize("method", ["infogain", "jmi", "cmim"])
@pytest.mark.parametrize("name", ["sentinel.csv", "outlier_row.csv"])
def test_files_with_one_outlier_give_their_markers(method, name):
    ranking = fsel.rank(Path(__file__).parents[1] / "data" / "cases" / name, method=method, k=5)
    assert sorted(ranking.indices) == [10, 11, 12, 13, 14]


def test_marker_of_a_rare_class_is_not_taken_for_outliers():
    X, y = np.random.default_rng(0).standard_normal((200, 4)), np.arange(200) < 10
    X[y, 2] += 50
    assert compute_scores("infogain", X, y)[2] == pytest.approx(compute_information(y, y))


def test_tail_of_a_skewed_feature_is_not_taken_for_outliers():
    X, y = np.zeros((100, 2)), np.arange(100) % 2
    X[:12, 0], X[:, 1] = np.arange(1, 13), np.arange(100)
    assert compute_scores("infogain", X, y)[0] == pytest.approx(
        compute_information(cut_three_levels(X)[:, 0], y)
    )


def test_outlier_in_a_continuous_target_does_not_hide_its_feature():
    X = np.random.default_rng(0).standard_normal((100, 20))
    target = np.append(X[:-1, 13], 1e6)
    assert fsel.rank(X, target, method="infogain", k=1).indices == [13]


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.uint8),
        lambda X: np.asfortranarray(X - 2.0),
        lambda X: X / 3,
        lambda X: X + np.arange(X.shape[1]) * 100,
    ],
    ids=["uint8", "column-major", "fractions", "offsets"],
)
def test_categories_are_not_cut(convert, monkeypatch):
    monkeypatch.setattr("fsel.selectors.filters.level_counts._BLOCK_VALUES", 300)
    rng = np.random.default_rng(0)
    X, y = rng.integers([2, 2, 2, 6, 3, 4, 5], size=(100, 7)), rng.integers(3, size=100)
    assert_allclose(compute_scores("infogain", convert(X), y), [compute_information(f, y) for f in X.T])


@pytest.mark.parametrize("supervised", [True, False])
def test_trace_ratio_finds_the_best_subset(supervised):
    X, y = simulate_weak_classes(45, 11)
    X *= np.linspace(3, 0.5, 11)
    if supervised:
        between, within = (matrix.diagonal() for matrix in compute_scatter_matrices(X, y))
    else:
        S = build_heat_graph(X)
        degrees = S.sum(axis=1)
        G = X - degrees @ X / degrees.sum()
        between, within = degrees @ G**2, np.diag(G.T @ (np.diag(degrees) - S) @ G)
    best = max(map(list, combinations(range(11), 4)), key=lambda S: between[S].sum() / within[S].sum())
    ranking = fsel.rank(X, y if supervised else None, method="trace-ratio", k=4, supervised=supervised)
    assert sorted(ranking.indices) == best
    assert ranking.objective == pytest.approx(between[best].sum() / within[best].sum())


def compute_differences(X, categorical=()):
    """δ for every pair of samples and every feature."""
    deltas = np.abs(X[:, None] - X) / np.ptp(X, axis=0)
    deltas[:, :, categorical] = deltas[:, :, categorical] > 0
    return deltas


def find_nearest(deltas, i, mask, count):
    return [j for j in np.argsort(deltas[i].sum(axis=1)) if j != i and mask[j]][:count]


@pytest.mark.parametrize("single_precision", [False, True])
@pytest.mark.filterwarnings("ignore:.*only one sample:fsel.errors.FselWarning")
def test_relief_and_relieff(labeled_data, single_precision, monkeypatch):
    if single_precision:
        monkeypatch.setattr("fsel.selectors.filters.relief._MAX_DOUBLE_PRECISION_OPERATIONS", 0)
    X, y = labeled_data
    X[:, 4], y[:2], y[2] = np.arange(len(y)) % 4, 3, 4  # a category, and classes of two and of one
    tolerance = 5e-7 if single_precision else 1e-12
    deltas, priors = compute_differences(X, [4]), np.bincount(y) / len(y)

    def compute_mean_difference(i, mask, count):
        neighbors = find_nearest(deltas, i, mask, count)
        return deltas[i, neighbors].mean(axis=0) if neighbors else np.zeros(X.shape[1])

    relief = [
        compute_mean_difference(i, y != label, 1) - compute_mean_difference(i, y == label, 1)
        for i, label in enumerate(y)
    ]
    assert_allclose(compute_scores("relief", X, y, categories=4), np.mean(relief, axis=0), atol=tolerance)
    relieff = [
        sum(
            compute_mean_difference(i, y == q, 5) * (-1 if q == label else priors[q] / (1 - priors[label]))
            for q in range(5)
        )
        for i, label in enumerate(y)
    ]
    assert_allclose(
        compute_scores("relieff", X, y, neighbors=5, categories=4), np.mean(relieff, axis=0), atol=tolerance
    )


def test_rrelieff(labeled_data):
    X, _ = labeled_data
    target, deltas = X[:, 0] * X[:, 1], compute_differences(X)
    pairs = [(i, j) for i in range(len(X)) for j in find_nearest(deltas, i, np.ones(len(X)), 10)]
    target_differences = np.array([abs(target[i] - target[j]) for i, j in pairs]) / np.ptp(target)
    feature_differences = np.array([deltas[pair] for pair in pairs])
    weighted_sums = target_differences @ feature_differences
    expected = weighted_sums / target_differences.sum() - (
        feature_differences.sum(axis=0) - weighted_sums
    ) / (len(pairs) - target_differences.sum())
    assert_allclose(compute_scores("relieff", X, target), expected)


def test_relieff_matches_stored_results_of_skrebate():
    expected = [0.07026451, -0.0083372, 0.12844891, 0.08960189, 0.0070175, -0.01086294]
    assert_allclose(compute_scores("relieff", *simulate_weak_classes(50, 12, 2))[:6], expected, atol=1e-8)


@pytest.mark.parametrize("samples", [None, 70])
def test_relieff_with_tiles_panels_and_sparse_columns(samples, monkeypatch):
    X, y = simulate_weak_classes(150, 40)
    X[:, 10:] = np.maximum(X[:, 10:] - 1.4, 0)
    monkeypatch.setattr("fsel.selectors.filters.manhattan._TILE_SIZES", (200, 200))
    expected = compute_scores("relieff", X, y, samples=samples)
    monkeypatch.setattr("fsel.selectors.filters.manhattan._TILE_SIZES", (20, 20))
    monkeypatch.setattr("fsel.selectors.filters.manhattan._MIN_SPARSE_OPERATIONS", 0)
    monkeypatch.setattr("fsel.selectors.filters.relief._PANEL_WIDTH", 16)
    monkeypatch.setattr("fsel.selectors.filters.relief._MIN_MERGED_FEATURES", 0)
    assert_allclose(compute_scores("relieff", X, y, samples=samples), expected)


def test_relieff_restores_the_thread_count_of_faiss(monkeypatch):
    import faiss

    monkeypatch.setattr("fsel.selectors.filters.relief._MAX_DOUBLE_PRECISION_OPERATIONS", 0)
    with limit_faiss_threads(3):
        fsel.rank(*simulate_weak_classes(20, 5), method="relieff")
        fsel.rank(simulate_weak_classes(300, 5)[0], method="lapscore", search="approximate")
        assert faiss.omp_get_max_threads() == 3


@pytest.mark.parametrize(
    "options", [{"method": "relieff"}, {"method": "jmi"}, {"method": "hsic", "block": 30}]
)
def test_parallel_filters_do_not_depend_on_the_thread_count(options, thread_pool_calls, monkeypatch):
    monkeypatch.setattr("fsel.selectors.filters.level_counts._BATCH_CELLS", 2**8)
    X, y = simulate_weak_classes(90, 20)
    assert fsel.rank(X, y, threads=1, **options) == fsel.rank(X, y, threads=2, **options)
    assert thread_pool_calls


@pytest.mark.parametrize(
    "method, options", [("relief", {}), ("relieff", {}), ("relieff", {"samples": 100}), ("hsic", {})]
)
def test_an_xor_pair_is_found(method, options):
    X = np.random.default_rng(0).standard_normal((300, 15))
    y = (X[:, 4] > 0) ^ (X[:, 9] > 0)
    assert set(fsel.rank(X, y, method=method, k=2, **options).indices) == {4, 9}


def compute_hsic(K, T):
    n = len(K)
    K, T = K - np.diag(K.diagonal()), T - np.diag(T.diagonal())
    total = np.trace(K @ T) + K.sum() * T.sum() / (n - 1) / (n - 2) - 2 * (K @ T).sum() / (n - 2)
    return total / (n * (n - 3))


def compute_class_kernel(y):
    codes = np.column_stack([np.where(y == q, 1 / sum(y == q), -1 / sum(y != q)) for q in np.unique(y)])
    return codes @ codes.T


@pytest.mark.parametrize("direction", ["backward", "forward"])
@pytest.mark.parametrize("continuous", [False, True])
def test_hsic_searches(direction, continuous, labeled_data):
    X, y = labeled_data
    X[0, 2], X[3:, 5], X[2:, 6] = 40, 0, 0  # an outlier, and sparse features
    Z, d = (X - X.mean(axis=0)) / X.std(axis=0), X.shape[1]
    T = compute_class_kernel(y)
    if continuous:
        y = X[:, 0] ** 2 + X[:, 1]
        T = np.exp(-np.square(y - y[:, None]) / (2 * y.var()))

    def evaluate_criterion(subset, m):
        columns = Z[:, list(subset)]
        return compute_hsic(np.exp(-cdist(columns, columns, "sqeuclidean") / (2 * m)), T)

    subset, changes, contributions = set(range(d)) if direction == "backward" else set(), [], []
    for _ in range(d - 1):
        options = subset if direction == "backward" else set(range(d)) - subset
        best = max(options, key=lambda j: evaluate_criterion(subset ^ {j}, len(subset ^ {j})))
        m = len(subset ^ {best})
        changes.append(best)
        contributions.append(evaluate_criterion(subset | {best}, m) - evaluate_criterion(subset - {best}, m))
        subset ^= {best}
    ranking = fsel.rank(X, y, method="hsic", direction=direction, step=0)
    step_positions = slice(None, 0, -1) if direction == "backward" else slice(d - 1)
    assert ranking.indices[step_positions].tolist() == changes
    assert_allclose(ranking.scores[step_positions], contributions, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("direction", ["backward", "forward"])
def test_hsic_in_single_precision(direction, monkeypatch):
    X, y = simulate_weak_classes(120, 40)
    X[:, 20:] = np.maximum(X[:, 20:] - 1.5, 0)
    expected = compute_scores("hsic", X, y, direction=direction)
    monkeypatch.setattr("fsel.selectors.filters.hsic._MAX_DOUBLE_PRECISION_OPERATIONS", 0)
    assert_allclose(
        compute_scores("hsic", X, y, direction=direction), expected, rtol=1e-3, atol=1e-5 * expected.max()
    )


def test_linear_hsic_and_blocks(labeled_data, planted):
    X, y = labeled_data
    expected = [compute_hsic(np.outer(f, f) / f.var(), compute_class_kernel(y)) for f in X.T]
    assert_allclose(compute_scores("hsic", X, y, kernel="linear"), expected)
    X, y, informative = planted
    assert sorted(fsel.rank(X, y, method="hsic", k=5, block=15).indices) == informative


@pytest.mark.parametrize("seed", range(3))
def test_one_outlier_of_any_size_leaves_the_outer_levels_populated(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((60, 200))
    X[0] = rng.choice([-1, 1], 200) * np.geomspace(5, 1e9, 200)
    levels = discretize_by_deviation(X, compute_column_moments(X))
    assert np.count_nonzero(levels != 1, axis=0).min() >= 6
