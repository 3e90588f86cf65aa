"""Laplacian Score and SPEC: how smoothly each feature varies over the neighbor graph."""

import numpy as np

from fsel.errors import DataError, format_parameter
from fsel.linalg.graph import Graph
from fsel.linalg.matrix import Matrix
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.utils.array_types import Array

_MAX_SAMPLES_FOR_FULL_SPECTRUM = 5000


def compute_roughness(X: Matrix, graph: Graph) -> Array:
    """Return g'(D − S)g for each feature g."""
    return np.maximum(X.centered.compute_quadratic_forms(graph.laplacian), 0)


def center_by_degree(X: Matrix, graph: Graph) -> Matrix:
    """Subtract the degree-weighted mean from each feature."""
    return X.centered.shift_columns(-X.centered.tdot(graph.degrees) / graph.degrees.sum())


def compute_laplacian_scores(X: Matrix, graph: Graph) -> Array:
    return compute_roughness(X, graph) / center_by_degree(X, graph).sum_column_squares(graph.degrees)


def score_laplacian(context: SelectorContext) -> SelectorResult:
    return SelectorResult(compute_laplacian_scores(context.X, context.get_graph()), lower_is_better=True)


def score_spec(context: SelectorContext, criterion: int, gamma: float) -> SelectorResult:
    graph = context.get_graph()
    centered = center_by_degree(context.X, graph)
    # Dividing φ1 by 1 − a₁² is the same as centering the feature.
    squared_norms = (centered if criterion == 2 else context.X).sum_column_squares(graph.degrees)
    if criterion == 3:
        values, vectors = (part[..., 1:] for part in graph.get_spectrum(context.n_clusters))
        return SelectorResult(
            _compute_spectral_energy(centered, graph, 2**gamma - values**gamma, vectors) / squared_norms
        )
    return SelectorResult(
        _compute_powered_roughness(centered, graph, gamma) / squared_norms, lower_is_better=True
    )


def _compute_spectral_energy(X: Matrix, graph: Graph, weights: Array, vectors: Array) -> Array:
    """Return Σ_m weights_m·(ξ_m'·D^(1/2)·f)² for each feature f."""
    return np.square(X.tdot(vectors * np.sqrt(graph.degrees)[:, None])) @ weights


def _compute_powered_roughness(X: Matrix, graph: Graph, power: float) -> Array:
    """Return u'·L^power·u with u = D^(1/2)·f. An integer power needs no eigenvectors."""
    if power == 1:
        return compute_roughness(X, graph)
    if not float(power).is_integer():
        if X.shape[0] > _MAX_SAMPLES_FOR_FULL_SPECTRUM:
            raise DataError(
                f"{format_parameter('gamma', power)} needs the full spectrum, which is limited to "
                f"{_MAX_SAMPLES_FOR_FULL_SPECTRUM:,} samples (n_samples={X.shape[0]:,}). Give an integer."
            )
        values, vectors = graph.get_spectrum(X.shape[0])
        return _compute_spectral_energy(X, graph, values**power, vectors)
    laplacian, energies = graph.normalized_laplacian, []
    for _, block in X.iter_column_blocks():
        block *= np.sqrt(graph.degrees)[:, None]
        for _ in range(int(power) // 2):
            block = laplacian @ block
        energies.append(np.einsum("ij,ij->j", block, laplacian @ block if power % 2 else block))
    return np.concatenate(energies)
