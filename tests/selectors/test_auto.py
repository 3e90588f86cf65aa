"""auto against a literal version of its objective, and on planted groups."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import fsel
from fsel.linalg.matrix import Matrix
from fsel.selectors.auto.group_means import GroupMeans
from fsel.selectors.auto.separation import select_separating_features


def simulate_groups(sizes, n_features=120, n_markers=5, seed=0):
    """Return noise in which group g is raised by 4 in the columns from g * n_markers, and the groups."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.standard_normal((len(y), n_features)) + 4 * (
        y[:, None] == np.arange(n_features) // n_markers
    ), y


@pytest.mark.parametrize("has_even_variances", [True, False])
def test_each_step_maximizes_the_documented_gain(has_even_variances, monkeypatch):
    monkeypatch.setattr("fsel.selectors.auto.separation._EVIDENCE_GAP", np.inf)
    X, y = simulate_groups([30, 20, 10], 25, n_markers=3)
    X = (X - X.mean(axis=0)) * np.random.default_rng(1).uniform(0.5, 2, 25)
    partitions = [(y, 0.7), (np.minimum(y, 1), 0.3)]
    fitted = [np.array([X[labels == label].mean(axis=0) for label in labels]) for labels, _ in partitions]
    between = sum(weight * part.T @ part / 60 for part, (_, weight) in zip(fitted, partitions, strict=True))
    variances = X.var(axis=0) + has_even_variances * 10 / 60 * X.var(axis=0).min()
    evidence, squared_scatter = between.diagonal() / variances, (X.T @ X / 60 - 0.6 * between) ** 2
    initial = 0.1 / variances / np.sum(1 / variances)

    def compute_log_separation(amounts):
        total = 0
        for part, (labels, weight) in zip(fitted, partitions, strict=True):
            inverse_sum = 0
            for a, b in zip(*np.triu_indices(labels.max() + 1, 1), strict=True):
                squares = (part[labels == a][0] - part[labels == b][0]) ** 2 + 0.2 * part.var(axis=0)
                inverse_sum += np.sqrt(np.sum(labels == a) * np.sum(labels == b)) / (squares @ amounts)
            total -= weight * np.log(inverse_sum)
        return total

    def compute_gain(amounts, feature):
        step = np.eye(25)[feature]
        slope = (compute_log_separation(amounts + 1e-8 * step) - compute_log_separation(amounts)) / 1e-8
        squared_norm = (amounts + step) @ squared_scatter @ (
            amounts + step
        ) + initial @ squared_scatter.diagonal()
        exponent = 1 if has_even_variances else 1.3
        return (
            np.log1p(slope) + 0.5 * np.log(evidence @ (amounts + step)) - exponent / 2 * np.log(squared_norm)
        )

    expected, amounts = [], initial.copy()
    for _ in range(15):
        expected.append(max(set(range(25)) - set(expected), key=lambda j: compute_gain(amounts, j)))
        amounts[expected[-1]] += 1
    matrix = Matrix.from_values(X).centered
    means = [GroupMeans(matrix, *partition) for partition in partitions]
    assert select_separating_features(matrix, means, 60, 15, has_even_variances).tolist() == expected


@pytest.mark.parametrize("clusters", [3, "auto"])
def test_result_has_groups_assignments_and_explained_variance(clusters):
    X, y = simulate_groups([60, 40, 20])
    ranking = fsel.rank(X, k=15, clusters=clusters)
    assert sorted(ranking.indices) == list(range(15))
    assert list(ranking.columns["group"]) == list(ranking.indices // 5 + 1)
    assert ranking.assignments.tolist() == (y + 1).tolist()
    means = np.array([X[y == label].mean(axis=0) for label in y])
    assert ranking.scores == pytest.approx((means.var(axis=0) / X.var(axis=0))[ranking.indices])


def test_groups_on_a_line_are_assigned(planted):
    X, y, _ = planted
    assert adjusted_rand_score(y, fsel.rank(X, k=5, clusters=3).assignments) == 1


def test_ranking_is_nested():
    X, _ = simulate_groups([40, 40, 40], 600)
    full_order = fsel.rank(X).indices
    for k in (1, 240, 550):
        assert list(fsel.rank(X, k=k).indices) == list(full_order[:k])


def test_groups_are_found_beside_a_larger_continuous_trend():
    X, y = simulate_groups([60] * 3)
    X[:, 60:] += np.random.default_rng(1).uniform(-12, 12, (180, 1))
    ranking = fsel.rank(X, k=15, clusters=3)
    assert adjusted_rand_score(y, ranking.assignments) > 0.95
    assert sorted(ranking.indices) == list(range(15))


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_rows_outside_the_landmarks_and_the_sample_are_assigned(storage, monkeypatch):
    monkeypatch.setattr("fsel.clustering.embedding._LANDMARK_COUNT_RANGE", (100, 100))
    monkeypatch.setattr("fsel.clustering.row_sample._MAX_ROWS", 200)
    X, y = simulate_groups([200, 120, 80])
    ranking = fsel.rank(storage(np.maximum(X - 1, 0)), k=15)
    assert sorted(ranking.indices) == list(range(15))
    assert adjusted_rand_score(y, ranking.assignments) > 0.98


@pytest.mark.parametrize("clusters", [4, "auto"])
def test_a_type_that_is_two_percent_of_the_cells_gets_its_markers(clusters):
    rng = np.random.default_rng(0)
    types = np.repeat(np.arange(4), [450, 330, 200, 20])
    rates = np.where(types[:, None] == np.arange(600) // 10, 4, rng.lognormal(-1.5, 0.7, 600))
    counts = sparse.csr_array(rng.poisson(rates * rng.lognormal(0, 0.3, (1000, 1))))
    selected = fsel.rank(counts, k=50, clusters=clusters, normalize="lognorm").indices
    assert np.isin(np.arange(30, 40), selected).sum() >= 8


@pytest.mark.parametrize("scale", [1, 1000])
def test_few_markers_are_found_among_many_features_of_which_some_are_large(scale):
    X, _ = simulate_groups([25] * 4, 20_000, n_markers=12)
    X[:, -5:] *= scale
    assert (fsel.rank(X, k=48, clusters=4).indices < 48).mean() > 0.9


def test_small_study_prefers_large_effects_to_tiny_exact_ones():
    rng = np.random.default_rng(0)
    y = np.arange(12) % 2
    X = rng.standard_normal((12, 3000)) * np.repeat([0.7, 0.01, 0.3], [600, 600, 1800])
    X[:, :1200] += np.outer(y, rng.choice([-1, 1], 1200) * np.repeat([3, 0.1], 600))
    assert (fsel.rank(X, k=200, clusters=2).indices < 600).all()


def write_batches(path, X, batches):
    header = [*(f"f{column}" for column in range(X.shape[1])), "batch"]
    rows = [[*map(str, row), f"run{batch}"] for row, batch in zip(X, batches, strict=True)]
    path.write_text("\n".join(",".join(cells) for cells in [header, *rows]))
    return path


def test_warns_if_the_groups_follow_an_uncorrected_batch(tmp_path):
    X, y = simulate_groups([30, 30], 20)
    path = write_batches(tmp_path / "data.csv", X, y)
    with pytest.warns(fsel.FselWarning, match="follow the batch column"):
        fsel.rank(path, k=5, clusters=2)
    assert fsel.rank(path, k=5, clusters=2, batch="batch").warnings == []


@pytest.mark.parametrize("n_batches", [2, 60])
def test_unrelated_batches_give_no_warning(n_batches, tmp_path):
    path = write_batches(tmp_path / "data.csv", simulate_groups([30, 30], 20)[0], np.arange(60) % n_batches)
    assert fsel.rank(path, k=5, clusters=2).warnings == []
