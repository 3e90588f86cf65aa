"""A neighbor graph and a metric that are fitted to each other in turn."""

import numpy as np
from scipy.sparse import csr_array

from fsel.linalg.graph import Graph
from fsel.linalg.neighbors import normalize_rows
from fsel.linalg.storage import iter_chunk_slices
from fsel.utils.array_types import Array

_REFINEMENT_COUNT = 3
_STRETCH_EXPONENT = 0.75
_MIN_ROUGHNESS = 0.02
_TIE_PENALTY = 1e-9


def build_refined_graph(
    whitened: Array, component_weights: Array, landmarks: Array, n_neighbors: int
) -> tuple[Graph, Array]:
    """Alternately build the neighbor graph and stretch the directions along which neighbors are close.

    Return the last graph, whose nodes are the `landmarks`, and the unit vector of every row in the last metric.
    """
    points = whitened[landmarks]
    graph = _build_graph(_project_on_sphere(points * component_weights), n_neighbors)
    for _ in range(_REFINEMENT_COUNT):
        roughness, axes = _compute_locality_preserving_projections(points, graph)
        transform = (
            component_weights[:, None] * axes * np.maximum(roughness, _MIN_ROUGHNESS) ** -_STRETCH_EXPONENT
        )
        transform /= np.sqrt(np.mean((points @ transform) ** 2))
        graph = _build_graph(_project_on_sphere(points @ transform), n_neighbors)
    return graph, _project_on_sphere(whitened @ transform)


def find_most_similar(queries: Array, points: Array, count: int, skip_self: bool = False) -> Array:
    """Return, for each query, the `count` points of largest inner product. The lower index wins a tie.

    For a small `count`, repeated argmax on blocks that fit the cache is several times as fast as a partition.
    """
    penalized = np.vstack([points.T, -_TIE_PENALTY * np.arange(len(points))])
    queries = np.column_stack([queries, np.ones(len(queries))])
    indices = np.empty((len(queries), count), np.intp)
    for span in iter_chunk_slices(len(queries), len(points), 2**17):
        similarities = queries[span] @ penalized
        rows = np.arange(len(similarities))
        if skip_self:
            np.fill_diagonal(similarities[:, span], -np.inf)
        for position in range(count):
            indices[span, position] = best = similarities.argmax(axis=1)
            similarities[rows, best] = -np.inf
    return indices


def _compute_locality_preserving_projections(points: Array, graph: Graph) -> tuple[Array, Array]:
    """Return the eigenpairs of P'LP·a = λ·P'DP·a. The eigenvalue λ is the roughness of the axis a."""
    weighted = points * graph.degrees[:, None]
    variances, axes = np.linalg.eigh(points.T @ weighted)
    axes /= np.sqrt(np.maximum(variances, 1e-9 * variances[-1]))
    roughness, rotation = np.linalg.eigh(axes.T @ (points.T @ (weighted - graph.weights @ points)) @ axes)
    return roughness, axes @ rotation


def _project_on_sphere(points: Array) -> Array:
    """Return unit rows. A constant coordinate preserves the norms, which matter in few dimensions."""
    return normalize_rows(np.column_stack([points, np.ones(len(points))]))


def _build_graph(directions: Array, n_neighbors: int) -> Graph:
    """Return a graph with Gaussian weights, whose bandwidth at a node is the distance to its last neighbor."""
    n_rows = len(directions)
    neighbors = find_most_similar(directions, directions, n_neighbors, skip_self=True)
    squared_distances = np.maximum(2 - 2 * np.einsum("ij,ikj->ik", directions, directions[neighbors]), 0)
    bandwidths = np.sqrt(squared_distances.max(axis=1)) + 1e-4
    weights = np.exp(-np.minimum(squared_distances / (bandwidths[:, None] * bandwidths[neighbors]), 20))
    directed = csr_array(
        (weights.ravel(), neighbors.ravel(), np.arange(n_rows + 1) * n_neighbors), shape=(n_rows, n_rows)
    )
    return Graph(csr_array(directed + directed.T), np.arange(n_rows))
