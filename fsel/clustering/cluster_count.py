"""Estimation of the number of clusters."""

import numpy as np

from fsel.clustering.consensus import ClusterEnsemble, build_indicator, sort_groups_by_size
from fsel.clustering.kmeans import find_best_clustering
from fsel.clustering.row_sample import spread_indices
from fsel.linalg.graph import Graph
from fsel.linalg.neighbors import normalize_rows
from fsel.linalg.workspace import Workspace
from fsel.utils.array_types import Array

_MAX_CLUSTERS = 50
_CANDIDATE_COUNT = 8
_KMEANS_RUNS = 4
_MAX_SILHOUETTE_ROWS = 2000
_MIN_RELATIVE_QUALITY = 0.95  # a small group hardly changes the quality, so the larger count wins a near tie


def estimate_cluster_count(workspace: Workspace, seed: int) -> int:
    """Return a count from 2 to 50. Eigengaps give the candidates, and silhouette times modularity ranks them."""
    ensemble = ClusterEnsemble.from_workspace(workspace, None)
    points, graph = ensemble.points[ensemble.embedding.landmarks], ensemble.pooled_graph
    max_count = min(_MAX_CLUSTERS, len(points) // max(ensemble.n_neighbors, 2))
    if max_count <= 2:
        return 2
    eigenvalues, eigenvectors = graph.get_spectrum(max_count + 1)
    gaps = np.diff(eigenvalues)[1:] / np.sqrt(eigenvalues[2:] + 1e-3)
    rows = spread_indices(len(points), _MAX_SILHOUETTE_ROWS)
    distances = np.sqrt(np.maximum(2 - 2 * points[rows] @ points[rows].T, 0))

    def compute_quality(count: int) -> float:
        embedded = normalize_rows(eigenvectors[:, :count])
        labels = find_best_clustering(embedded, count, seed, np.arange(len(points)), _KMEANS_RUNS)
        silhouette = compute_silhouette(distances, sort_groups_by_size(labels[rows]))
        return max(silhouette, 0) * max(compute_modularity(graph, labels), 0)

    counts = 2 + np.argsort(-gaps, kind="stable")[:_CANDIDATE_COUNT]
    qualities = np.array([compute_quality(count) for count in counts.tolist()])
    return int(counts[qualities > _MIN_RELATIVE_QUALITY * qualities.max()].max(initial=2))


def compute_silhouette(distances: Array, labels: Array) -> float:
    indicator = build_indicator(labels)
    mean_distances = distances @ indicator / np.maximum(indicator.sum(axis=0) - indicator, 1)
    within = mean_distances[indicator > 0]
    nearest_other = np.where(indicator > 0, distances.max(), mean_distances).min(axis=1)
    return float(np.mean((nearest_other - within) / np.maximum(np.maximum(within, nearest_other), 1e-6)))


def compute_modularity(graph: Graph, labels: Array) -> float:
    indicator, volume = build_indicator(labels), graph.degrees.sum()
    internal_fraction = (graph.weights @ indicator * indicator).sum() / volume
    return float(internal_fraction - np.square(graph.degrees @ indicator / volume).sum())
