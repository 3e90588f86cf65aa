import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import fsel
from fsel.clustering import agreement
from fsel.clustering.kmeans import run_kmeans


def simulate_blobs(n, d, classes=5):
    rng = np.random.default_rng(0)
    y = np.arange(n) % classes
    return np.maximum(rng.standard_normal((n, d)) + rng.standard_normal((classes, d))[y] * 3 / d**0.4, 0), y


@pytest.mark.parametrize("seed", range(20))
def test_agreement_measures_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    classes, clusters = (rng.integers(rng.integers(1, 7), size=40) for _ in range(2))
    table = agreement.build_contingency_table(classes, clusters)
    assert (
        agreement.compute_matched_accuracy(table)
        == table[linear_sum_assignment(table, maximize=True)].sum() / 40
    )
    assert agreement.compute_ari(table) == pytest.approx(adjusted_rand_score(classes, clusters))
    expected = normalized_mutual_info_score(classes, clusters, average_method="geometric")
    assert agreement.compute_nmi(table) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(300, 6), (40, 200)])
def test_each_run_is_scikit_learns_from_the_same_start(shape, form):
    X, _ = simulate_blobs(*shape)
    found = run_kmeans(form(X), 5, 12, 0).labels
    for labels, rng in zip(found, np.random.default_rng(0).spawn(12), strict=True):
        start = X[rng.choice(len(X), 5, replace=False)]
        assert labels.tolist() == KMeans(5, init=start, n_init=1).fit_predict(X).tolist()


@pytest.mark.parametrize("init", ["random", "k-means++"])
def test_mean_scores_match_scikit_learn(init):
    X, y = simulate_blobs(150, 8, 8)
    actual = fsel.evaluate(X, y, runs=100, init=init, k=2)[0]
    runs = (KMeans(8, init=init, n_init=1, random_state=seed).fit_predict(X) for seed in range(100))
    reference_scores = [
        agreement.compute_matched_accuracy(agreement.build_contingency_table(y, labels)) for labels in runs
    ]
    assert actual["acc"] == pytest.approx(
        np.mean(reference_scores), abs=4 * np.std(reference_scores) * np.sqrt(2 / 100)
    )


def test_repeated_points_leave_no_cluster_empty():
    labels = run_kmeans(np.repeat(np.eye(4), [50, 2, 2, 2], axis=0), 4, 10, 0).labels
    assert all(len(set(run)) == 4 for run in labels)


def test_baselines_and_further_metrics(planted):
    X, y, informative = planted
    rows = fsel.evaluate(X, y, ranking=informative, k=[2, 5], metrics=["ari", "redundancy", "reconstruction"])
    assert [(row["method"], row["k"]) for row in rows] == [
        ("ranking", 2),
        ("ranking", 5),
        ("all", 30),
        ("random", 2),
        ("random", 5),
    ]
    assert list(rows[0])[:6] == ["method", "k", "acc", "acc_std", "nmi", "nmi_std"]
    assert rows[0]["acc"] > rows[3]["acc"] + 0.2
    chosen = X[:, informative]
    assert rows[1]["redundancy"] == pytest.approx(np.abs(np.corrcoef(chosen.T))[np.triu_indices(5, 1)].mean())
    assert rows[1]["reconstruction"] == pytest.approx(
        np.sum((X - chosen @ np.linalg.pinv(chosen) @ X) ** 2) / np.sum(X**2)
    )


def test_evaluation_uses_the_data_before_scaling(planted):
    X, y, _ = planted
    scaled = fsel.evaluate(X, y, method="lapscore", scale="standard", k=8)[0]
    ranking = fsel.rank(X, method="lapscore", scale="standard")
    assert fsel.evaluate(X, y, ranking=ranking, k=8)[0] == scaled


def test_default_sizes_are_cut_to_the_data():
    X, y = simulate_blobs(30, 120)
    assert [row["k"] for row in fsel.evaluate(X, y, runs=1)] == [120, 50, 100]
    assert [row["k"] for row in fsel.evaluate(X, y, ranking=range(20), runs=1)] == [20, 120, 20]


def test_unlabeled_samples_are_not_scored(planted):
    X, y, informative = planted
    result = fsel.evaluate(X, np.where(np.arange(60) % 2, y, np.nan), ranking=informative, init="k-means++")
    assert result[0]["acc"] == 1
    assert "30 samples have no label and are not scored." in result.notes


@pytest.mark.parametrize(
    "labels, message",
    [(None, "needs labels"), (np.ones(60), "two classes"), (np.arange(60) / 7, "continuous")],
)
def test_unusable_labels(planted, labels, message):
    with pytest.raises(fsel.DataError, match=message):
        fsel.evaluate(planted[0], labels)


def test_exact_ties_do_not_depend_on_rounding():
    points = np.random.default_rng(0).integers(0, 2, (200, 12)).astype(float)
    first, second = (run_kmeans(each, 8, 10, seed=0).labels for each in (points, 3 * points[:, ::-1] + 0.1))
    assert np.array_equal(first, second)
