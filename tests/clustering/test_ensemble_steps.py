"""The steps of the cluster ensemble against literal versions of their formulas, and on planted groups."""

import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn.metrics import silhouette_score

from fsel.clustering.cluster_count import compute_silhouette, estimate_cluster_count
from fsel.clustering.consensus import compute_normalized_cut
from fsel.clustering.embedding import Embedding, clip_and_rescale, find_distinct_rows
from fsel.clustering.graph_refinement import build_refined_graph
from fsel.clustering.row_sample import RowSample
from fsel.clustering.structure import has_shared_structure
from fsel.linalg.graph import Graph
from fsel.linalg.matrix import Matrix
from fsel.linalg.workspace import Workspace


def simulate_groups(sizes, n_features=120):
    y = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(0).standard_normal((len(y), n_features))
    return noise + 4 * (y[:, None] == np.arange(n_features) // 5), y


def standardize(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_clipping_matches_its_formula(storage):
    X = np.random.default_rng(0).poisson(np.geomspace(0.3, 9, 12), (40, 12)).astype(float)
    sample = RowSample(Workspace(storage(X)))
    expected = standardize(np.tanh(standardize(X) / 1.5)) * np.sqrt(X.std(axis=0) / X.std(axis=0).max())
    assert clip_and_rescale(sample).to_dense() == pytest.approx(expected[sample.rows])


def test_noise_threshold_separates_the_signal_components():
    embedding = Embedding(RowSample(Workspace(simulate_groups([50] * 4)[0])), 20, 4)
    ratios = embedding.components.singular_values**2 / embedding.noise_threshold
    assert ratios[2] > 2 and ratios[3] == pytest.approx(1, abs=0.15)


def test_refined_graph_matches_its_formula():
    points, weights = np.random.default_rng(0).standard_normal((50, 4)), np.array([1, 0.9, 0.7, 0.4])

    def build_graph(coordinates):
        directions = np.column_stack([coordinates, np.ones(50)])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        squares = 2 - 2 * directions @ directions.T + np.diag(np.full(50, np.inf))
        eighth = np.sort(squares, axis=1)[:, 7]
        bandwidths = np.sqrt(eighth) + 1e-4
        directed = np.exp(-squares / np.outer(bandwidths, bandwidths)) * (squares <= eighth[:, None])
        return directed + directed.T

    W = build_graph(points * weights)
    for _ in range(3):
        D = np.diag(W.sum(axis=1))
        roughness, axes = linalg.eigh(points.T @ (D - W) @ points, points.T @ D @ points)
        stretched = points * weights @ axes * np.maximum(roughness, 0.02) ** -0.75
        W = build_graph(stretched / np.sqrt(np.mean(stretched**2)))
    assert build_refined_graph(points, weights, np.arange(50), 8)[0].weights.toarray() == pytest.approx(W)


def test_normalized_cut_matches_its_formula():
    W, labels = np.random.default_rng(0).random((9, 9)), np.arange(9) % 3
    W = np.triu(W, 1) + np.triu(W, 1).T
    expected = sum(W[labels == g][:, labels != g].sum() / W[labels == g].sum() for g in range(3))
    assert compute_normalized_cut(Graph(sparse.csr_array(W), np.arange(9)), labels) == pytest.approx(expected)


def test_replicates_are_merged_but_a_small_group_is_not():
    X, _ = simulate_groups([50, 6], 30)
    X[50:, 5:10] += 10
    assert len(find_distinct_rows(X)) == 56
    replicated = np.random.default_rng(1).normal(np.repeat(X, 3, axis=0), 0.1)
    assert find_distinct_rows(replicated).tolist() == list(range(0, 168, 3))


def test_distant_rows_are_kept_if_they_form_a_group():
    X, _ = simulate_groups([96, 4], 30)
    X[96:, 5:10] += 100
    assert RowSample(Workspace(X)).n_outliers == 0
    X[96:] = 100 * np.random.default_rng(1).standard_normal((4, 30))
    assert sorted(RowSample(Workspace(X)).rows) == list(range(96))


@pytest.mark.parametrize("sizes", [[70, 50], [60, 40, 20], [30] * 6, [25] * 12])
@pytest.mark.parametrize("n_replicates", [1, 3])
def test_cluster_count_is_estimated(sizes, n_replicates):
    X = np.repeat(simulate_groups(sizes)[0], n_replicates, axis=0)
    assert estimate_cluster_count(Workspace(X), 0) == len(sizes)


def test_silhouette_matches_scikit_learn():
    X, y = simulate_groups([15, 10, 5], 20)
    assert compute_silhouette(np.linalg.norm(X[:, None] - X, axis=2), y) == pytest.approx(
        silhouette_score(X, y)
    )


@pytest.mark.parametrize(("n_features", "n_markers"), [(2, 2), (8, 3), (30, 30), (200, 100), (3000, 20)])
def test_groups_count_as_structure_whatever_fraction_of_features_they_shift(n_features, n_markers):
    X = np.random.default_rng(0).standard_normal((100, n_features))
    X[:50, :n_markers] += 3
    assert has_shared_structure(Matrix.from_values(X), 0)


def test_groups_in_sparse_counts_are_structure_despite_one_very_large_row():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.where(np.arange(200)[:, None] % 4 == np.arange(400) % 4, 0.08, 0.005))
    counts[0] = rng.poisson(100, 400)
    assert has_shared_structure(Matrix.from_values(counts.astype(float)), 0)
