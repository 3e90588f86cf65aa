"""An ensemble of partitions of the samples, from neighbor graphs and from k-means, and its consensus."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from fsel.clustering.agreement import build_contingency_table, compute_matched_accuracy
from fsel.clustering.embedding import Embedding, compute_components
from fsel.clustering.graph_refinement import build_refined_graph, find_most_similar
from fsel.clustering.kmeans import find_best_clustering
from fsel.clustering.row_sample import RowSample
from fsel.linalg.graph import Graph
from fsel.linalg.neighbors import normalize_rows
from fsel.linalg.workspace import Workspace
from fsel.utils.array_types import Array
from fsel.utils.threads import limit_blas_to_one_thread, map_parallel

_NEIGHBOR_COUNT = 8
_GRAPH_COUNT = 5
_DEFAULT_DIMENSION_RANGE = (6, 60)  # if the number of clusters is unknown
_VIEW_SIZES = (100, 500, 2000)
_KMEANS_PRIOR = 2  # the total prior weight of the k-means partitions, where that of the graph partitions is 1
_CUT_SAMPLE_SIZE = 60  # with this many landmarks, a normalized cut that is larger by 1 divides a weight by e
_CONSENSUS_WEIGHT = 0.25
_NEGLIGIBLE_CUT = 0.01
_MIN_CORRECTION_AGREEMENT = 0.8
_KMEANS_RUNS = 5


class Partition(NamedTuple):
    labels: Array  # of the landmarks: codes from 0, in order of decreasing group size
    weight: float


class ClusterEnsemble:
    """The neighbor graphs and linear views of a workspace, from which partitions of any size are derived."""

    def __init__(self, sample: RowSample, n_clusters: int | None) -> None:
        self.sample = sample
        min_dimension, max_dimension = (
            _DEFAULT_DIMENSION_RANGE if n_clusters is None else (n_clusters + 2, max(4 * n_clusters, 50))
        )
        self.embedding = embedding = Embedding(sample, max_dimension, n_clusters or 0)
        scores, singular_values = embedding.components
        n_landmarks, eigenvalues = len(embedding.landmarks), singular_values**2
        n_signals = max(1, int((eigenvalues > embedding.noise_threshold).sum()))
        max_dimension = min(len(eigenvalues), n_landmarks // 2, 4 * n_signals)
        min_dimension = min(min_dimension, max_dimension, max(n_landmarks // 3, 1), 2 * n_signals)
        dimensions = np.unique(np.geomspace(min_dimension, max_dimension, _GRAPH_COUNT).round().astype(int))
        whitened = scores * (np.sqrt(len(scores)) / singular_values)
        weights = eigenvalues / np.hypot(eigenvalues, embedding.noise_threshold)
        self.n_neighbors = min(_NEIGHBOR_COUNT, max(n_landmarks // 4, 1))

        def build_graph(dimension: int) -> tuple[Graph, Array]:
            return build_refined_graph(
                whitened[:, :dimension],
                weights[:dimension] / weights[0],
                embedding.landmarks,
                self.n_neighbors,
            )

        with limit_blas_to_one_thread():
            self.graphs, directions = zip(*map_parallel(build_graph, dimensions), strict=True)
        self.points = np.hstack(directions) / np.sqrt(
            len(dimensions)
        )  # a unit vector for each row of the sample
        self.pooled_graph = Graph(
            reduce(add, (graph.weights for graph in self.graphs)), np.arange(n_landmarks)
        )

    @classmethod
    def from_workspace(cls, workspace: Workspace, n_clusters: int | None) -> "ClusterEnsemble":
        return workspace.get_or_compute(
            ("cluster_ensemble", n_clusters), lambda: cls(RowSample.from_workspace(workspace), n_clusters)
        )

    def find_partitions(self, counts: Sequence[int], seed: int) -> list[list[Partition]]:
        """Return, for each number of groups in `counts`, the consensus and then the partitions that it summarizes.

        The weights in each list sum to 1.
        """
        counts = [min(count, len(self.embedding.landmarks)) for count in counts]
        views = self._compute_views(_get_view_dimension(max(counts)))
        with limit_blas_to_one_thread():
            spectra = list(map_parallel(lambda graph: graph.get_spectrum(max(counts))[1], self.graphs))
            return [self._partition(spectra, views, count, seed) for count in counts]

    def _partition(
        self, spectra: list[Array], views: list[Array], n_clusters: int, seed: int
    ) -> list[Partition]:
        graph_points = [normalize_rows(vectors[:, :n_clusters]) for vectors in spectra]
        graph_points.append(_find_shared_subspace(graph_points, n_clusters))
        view_points = [view[:, : _get_view_dimension(n_clusters)] for view in views]
        members = list(
            map_parallel(
                lambda points: _cluster_directions(points, n_clusters, seed), graph_points + view_points
            )
        )
        priors = [1 / len(graph_points) for _ in graph_points] + [_KMEANS_PRIOR / len(views) for _ in views]
        cuts = np.array([compute_normalized_cut(self.pooled_graph, labels) for labels in members])
        weights = priors * np.exp(-np.square(cuts - cuts.min()) * len(members[0]) / _CUT_SAMPLE_SIZE)
        weights *= (1 - _CONSENSUS_WEIGHT) / weights.sum()
        partitions = [Partition(*member) for member in zip(members, weights, strict=True)]
        consensus, best = _find_consensus(partitions, n_clusters, seed), members[cuts.argmin()]
        # Clustering by angle misplaces some samples of a group at the center of the data; the graph does not.
        agreement = compute_matched_accuracy(build_contingency_table(consensus, best))
        if cuts.min() < _NEGLIGIBLE_CUT and agreement > _MIN_CORRECTION_AGREEMENT:
            consensus = best
        return [Partition(consensus, _CONSENSUS_WEIGHT), *partitions]

    def extend_labels(self, labels: Array) -> Array:
        """Return a label for each row of the sample: the most frequent one among its nearest landmarks."""
        extended = np.empty(len(self.points), labels.dtype)
        others, nearest = self._nearest_landmarks
        votes = labels[nearest]
        counts = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
        extended[others] = votes[np.arange(len(votes)), counts.argmax(axis=1)]
        extended[self.embedding.landmarks] = labels
        return extended

    @cached_property
    def _nearest_landmarks(self) -> tuple[Array, Array]:
        """The rows that are not landmarks, and their nearest landmarks. A replicate takes only the nearest."""
        landmarks = self.embedding.landmarks
        others = np.setdiff1d(np.arange(len(self.points)), landmarks)
        count = 1 if len(landmarks) == self.embedding.n_independent else self.n_neighbors
        return others, find_most_similar(self.points[others], self.points[landmarks], count)

    def _compute_views(self, n_components: int) -> list[Array]:
        """Return the landmarks' principal components in the columns of largest variance, and in all columns."""
        if not self.sample.has_even_variances:
            return []
        variances, embedding = self.sample.X.variances, self.embedding
        landmark_values, views = embedding.clipped.take(rows=embedding.landmarks), []
        for size in _VIEW_SIZES:
            # Columns that tie with the last one are included, so that the order of the columns does not matter.
            columns = np.flatnonzero(variances >= np.sort(variances)[-size:][0] * (1 - 1e-5))
            if len(columns) < len(variances):
                views.append(compute_components(landmark_values.take(columns), n_components).scores)
        return [*views, embedding.components.scores[embedding.landmarks]]


def build_indicator(labels: Array) -> Array:
    """Return the one-hot matrix of codes from 0."""
    return np.equal.outer(labels, np.arange(labels.max() + 1)).astype(np.float64)


def sort_groups_by_size(labels: Array) -> Array:
    """Return codes from 0 in order of decreasing group size, and of first occurrence among equal sizes."""
    _, first_rows, codes, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.lexsort((first_rows, -sizes)).argsort()[codes]


def compute_normalized_cut(graph: Graph, labels: Array) -> float:
    """Return the sum over the groups of the fraction of their edge weight that leaves them."""
    indicator = build_indicator(labels)
    internal_weights = (graph.weights @ indicator * indicator).sum(axis=0)
    return float(np.sum(1 - internal_weights / (graph.degrees @ indicator)))


def _find_consensus(partitions: list[Partition], n_clusters: int, seed: int) -> Array:
    """Cluster the leading eigenvectors of the mean co-association matrix, in which a group's entries are 1/size."""
    factors = [
        build_indicator(labels) * np.sqrt(weight / np.bincount(labels)) for labels, weight in partitions
    ]
    return _cluster_directions(_find_shared_subspace(factors, n_clusters), n_clusters, seed)


def _get_view_dimension(n_clusters: int) -> int:
    return max(3 * n_clusters, 20)


def _find_shared_subspace(blocks: list[Array], dimension: int) -> Array:
    """Return the leading components, not centered, of the blocks side by side."""
    stacked = np.hstack(blocks)
    components: Array = stacked @ np.linalg.eigh(stacked.T @ stacked)[1][:, -dimension:]
    return components


def _cluster_directions(points: Array, n_clusters: int, seed: int) -> Array:
    labels = find_best_clustering(
        normalize_rows(points), n_clusters, seed, np.arange(len(points)), _KMEANS_RUNS
    )
    return sort_groups_by_size(labels)
