"""`panel` against a literal version of its formulas, and on planted markers."""

import numpy as np
import pytest
from scipy import sparse

import fsel


def compute_literal_order(X, y, k):
    """Every subset is evaluated from scratch. X has a common unit and at most 500 features."""
    classes = np.unique(y)
    means, dof = np.array([X[y == code].mean(axis=0) for code in classes]), len(y) - len(classes)
    residuals = X - means[y]
    within = (residuals**2).sum(axis=0) / dof
    scales, weight = np.sqrt(0.3 * within + 0.7 * np.median(within)), dof / (dof + 1000)
    target = 0.9 * np.corrcoef(residuals.T) ** 33 + 0.1 * np.eye(X.shape[1])
    covariance = weight * (residuals / scales).T @ (residuals / scales) / dof + (1 - weight) * target
    differences = np.array([[(means[a] - means[b]) / scales for b in classes if b != a] for a in classes])

    def compute_distances(subset):
        part = differences[:, :, subset]
        return np.einsum("abi,ij,abj->ab", part, np.linalg.inv(covariance[np.ix_(subset, subset)]), part)

    def find_best_subset(subsets):
        distances = np.array([compute_distances(subset) for subset in subsets])
        temperature = max(8, distances.min(axis=(1, 2)).max() / 2)
        return subsets[np.log(1 + np.exp(-distances / temperature).sum(axis=2)).sum(axis=1).argmin()]

    order = []
    while len(order) < k:
        order = find_best_subset([[*order, index] for index in range(X.shape[1]) if index not in order])
    remaining, eliminated = order[:20], []
    while len(remaining) > 1:
        smaller = find_best_subset([[other for other in remaining if other != index] for index in remaining])
        eliminated, remaining = [*set(remaining) - set(smaller), *eliminated], smaller
    return remaining + eliminated + order[20:]


@pytest.mark.parametrize("class_sizes, effect", [((20, 25), 0.5), ((6, 40, 15, 9), 0.5), ((200, 90, 50), 2)])
def test_order_matches_the_literal_formulas(class_sizes, effect):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(len(class_sizes)), class_sizes)
    X = rng.standard_normal((len(y), 40)) + rng.standard_normal((len(y), 2)) @ rng.standard_normal((2, 40))
    X = (X + effect * rng.standard_normal((len(class_sizes), 40))[y]) * rng.uniform(0.5, 2, 40)
    assert fsel.rank(X, y, method="panel", k=25).indices.tolist() == compute_literal_order(X, y, 25)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_each_class_gets_a_marker_although_one_has_many_stronger_ones(seed, storage):
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(5), [150, 60, 30, 12, 8])
    rates = np.full((5, 2000), 0.1)
    rates[0, :600] = 12
    rates[[1, 2, 3, 4], [701, 702, 703, 704]] = 6
    ranking = fsel.rank(
        storage(np.log1p(rng.poisson(rates[y]))), np.array(list("abcde"))[y], method="panel", k=5
    )
    assert sorted(ranking.columns["class"]) == list("abcde")
    assert sorted(ranking.indices)[1:] == [701, 702, 703, 704]


def test_class_and_direction_describe_the_marker():
    y = np.arange(90) % 3
    X = np.random.default_rng(0).standard_normal((90, 20))
    X[:, :3] += np.array([[6, 0, 0], [0, -6, 4], [0, 0, 8]])[y]
    table = fsel.rank(np.column_stack([X, np.ones(90)]), np.array(list("abc"))[y], method="panel").table()
    rows = dict(zip(table["index"], zip(table["class"], table["direction"], strict=True), strict=True))
    assert [rows[index] for index in (0, 1, 2, 20)] == [("a", "up"), ("b", "down"), ("c", "up"), ("", "")]


def test_near_duplicates_do_not_fill_the_panel():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = rng.standard_normal((80, 100))
    X[:, :3] += np.outer(y, [3, 2, 2])
    X[:, 10:20] = X[:, :1] + 0.02 * rng.standard_normal((80, 10))
    assert {1, 2} < set(fsel.rank(X, y, method="panel", k=3).indices)


@pytest.mark.parametrize("n_features", [30, 1500])
def test_markers_with_small_units_are_found_among_mixed_units(n_features):
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    X, units = rng.standard_normal((120, n_features)), 10 ** rng.uniform(-3, 3, n_features)
    X[:, :3] += 2 * y[:, None]
    units[:3] = 1e-3
    assert sorted(fsel.rank(X * units, y, method="panel", k=3).indices) == [0, 1, 2]


@pytest.mark.parametrize("seed", range(3))
def test_continuous_target_gives_its_predictors_and_their_signs(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((200, 1000))
    y = X[:, [5, 50, 500]] @ [1, -1, 1] + 0.5 * rng.standard_normal(200)
    ranking = fsel.rank(X, y, method="panel", k=3)
    assert dict(zip(ranking.indices, ranking.columns["direction"], strict=True)) == {
        5: "up",
        50: "down",
        500: "up",
    }
    assert "class" not in ranking.columns


def test_many_classes_each_get_their_marker():
    y = np.arange(480) % 60
    X = np.random.default_rng(0).standard_normal((480, 150))
    X[np.arange(480), y] += 8
    assert len(set(fsel.rank(X, y, method="panel", k=60).indices) & set(range(60))) >= 55


def test_ranking_is_nested_across_the_stages_of_the_search():
    X, y = np.random.default_rng(0).standard_normal((50, 700)), np.arange(50) % 3
    full_order = fsel.rank(X, y, method="panel").indices.tolist()
    for k in (1, 19, 21, 200, 300):
        assert fsel.rank(X, y, method="panel", k=k).indices.tolist() == full_order[:k]


def test_features_that_are_constant_within_classes_rank_first():
    X, y = np.random.default_rng(0).standard_normal((30, 10)), np.arange(30) % 3
    X[:, 4], X[:, 7] = 3 * (y == 0), 3 * (y == 1)
    assert sorted(fsel.rank(X, y, method="panel", k=2).indices) == [4, 7]
