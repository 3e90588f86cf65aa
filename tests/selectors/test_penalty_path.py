"""The choice of an ℓ2,1 penalty from k."""

import numpy as np
import pytest

import fsel
from fsel.selectors.penalties import search_penalty
from fsel.selectors.row_sparse import rfs
from fsel.solvers.reweighting import Solution
from tests.selectors.literal import simulate_weak_classes

PENALTIES = {
    "ndfs": "beta",
    "cgssl": "beta",
    "spfs-l21": "penalty",
    "udfs": "gamma",
    "eufs": "alpha",
    "rfs": "gamma",
    "csfs": "mu",
    "lmsl": "gamma",
}
CONVEX_METHODS = ["ndfs", "spfs-l21", "rfs", "csfs"]


@pytest.mark.parametrize("method", [*PENALTIES, "mcfs"])
def test_all_k_features_are_selected(method):
    X, y = simulate_weak_classes(60, 150)
    ranking = fsel.rank(X, y, method=method, k=25)
    assert ranking.converged is not False
    assert ranking.columns["selected"].tolist() == [1] * 25


@pytest.mark.parametrize("method", CONVEX_METHODS)
def test_reported_penalty_gives_the_same_k_rows(method):
    X, y = simulate_weak_classes(60, 150)
    name, options = PENALTIES[method], {"method": method, "tol": 1e-5, "max_iter": 2000}
    ranking = fsel.rank(X, y, k=12, **options)
    fixed = fsel.rank(X, y, units="absolute", **{name: ranking.parameters[f"absolute_{name}"]}, **options)
    assert set(fixed.indices[fixed.columns["selected"] == 1]) == set(ranking.indices)


@pytest.mark.parametrize("method", PENALTIES)
def test_given_penalty_is_kept_and_a_short_support_is_reported(method):
    X, y = simulate_weak_classes(60, 150)
    options = {"method": method, PENALTIES[method]: 1}
    full = fsel.rank(X, y, **options)
    with pytest.warns(fsel.FselWarning, match="fewer than k = 100"):
        ranking = fsel.rank(X, y, k=100, **options)
    assert ranking.indices.tolist() == full.indices[:100].tolist()
    assert ranking.columns["selected"].tolist() == (ranking.scores > 0).tolist()


@pytest.mark.parametrize("method", PENALTIES)
def test_without_k_every_feature_is_ranked_and_redundant_markers_lead(method, planted):
    X, y, informative = planted
    ranking = fsel.rank(X, y, method=method)
    assert len(ranking) == X.shape[1]
    assert sorted(ranking.indices[:5]) == informative


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["ndfs", "cgssl", "spfs-l21", "udfs", "eufs"])
def test_path_finds_a_marker_of_each_cluster(method, seed):
    X, y = np.random.default_rng(seed).standard_normal((120, 40)), np.arange(120) % 4
    X[:, 10:14] += 10 * np.eye(4)[y]
    assert sorted(fsel.rank(X, method=method, k=4, clusters=4).indices) == [10, 11, 12, 13]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("orthonormal", ["weights", "projections"])
def test_udfs_path_selects_the_features_that_are_constant_within_clusters(seed, orthonormal):
    rng, y = np.random.default_rng(seed), np.arange(120) % 3
    X = rng.standard_normal((120, 30))
    X[:, 10:13] += 12 * np.eye(3)[y]
    assert sorted(fsel.rank(X, method="udfs", k=3, clusters=3, orthonormal=orthonormal).indices) == [
        10,
        11,
        12,
    ]


def test_rfs_path_starts_near_k_rows_for_well_separated_classes(monkeypatch):
    X, y = np.random.default_rng(0).standard_normal((300, 400)), np.arange(300) % 3
    X[:, :6] += 10 * np.eye(3)[y].repeat(2, axis=1)
    support_sizes, run_reweighting = [], rfs.run_reweighting

    def record_support_size(*arguments):
        solution = run_reweighting(*arguments)
        support_sizes.append(np.count_nonzero(solution.scores[:400] > 0))
        return solution

    monkeypatch.setattr(rfs, "run_reweighting", record_support_size)
    assert fsel.rank(X, y, method="rfs", k=20).columns["selected"].all()
    assert max(support_sizes) <= 100


def test_support_limited_by_the_sample_count_is_reported():
    X, y = simulate_weak_classes(12, 80, classes=2)
    with pytest.warns(fsel.FselWarning, match="only 11 features with a non-zero weight, fewer than k = 30"):
        ranking = fsel.rank(X, y, method="ndfs", k=30)
    assert ranking.columns["selected"].tolist() == [1] * 11 + [0] * 19


@pytest.mark.parametrize("k, expected_size", [(1, 1), (2, 4), (4, 4), (5, 5), (7, 5)])
@pytest.mark.parametrize("start", [0.02, 3, 90])
def test_search_returns_the_smallest_support_of_at_least_k_or_the_largest(k, expected_size, start):
    entry_penalties = np.array([10, 2, 2, 2, 0.5, 1e-4, 1e-5])

    def solve(penalty, warm_start):
        return Solution(entry_penalties / penalty - 1, True, 1, 0.0)

    penalty, solution = search_penalty(solve, k, start, (0.01, 100))
    assert (
        np.count_nonzero(solution.scores > 0) == np.count_nonzero(entry_penalties > penalty) == expected_size
    )
