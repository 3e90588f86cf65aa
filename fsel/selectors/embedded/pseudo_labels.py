"""Non-negative cluster indicators F with F'F ≈ I: their initialization and NDFS's update."""

from collections.abc import Callable

import numpy as np

from fsel.clustering.kmeans import find_best_clustering
from fsel.linalg.graph import Graph
from fsel.linalg.matrix import Matrix
from fsel.linalg.neighbors import SEARCH_COMPONENT_COUNT, normalize_rows
from fsel.linalg.storage import to_float64
from fsel.selectors.context import SelectorContext
from fsel.solvers.ridge import RidgeFit
from fsel.utils.array_types import Array

_MAX_KMEANS_COMPONENTS = 256
_MAX_INITIAL_UPDATES = 20
_NOISE_DISCOUNT = 0.01
_MIN_ENTRY = 1e-100  # avoids subnormal numbers, which are slow


def initialize_indicators(
    context: SelectorContext, graph: Graph, data_weight: float, initialization: str
) -> Array:
    """Return C(C'C)^(−1/2) for the one-hot matrix C of a k-means clustering or of a spectral clustering.

    With s = `data_weight`, the embedding minimizes (1 − s)·Tr(F'LF) + s·‖F − PF‖² in the span of the smallest Laplacian
    eigenvectors and the principal components. P scales each component by its weight in `_compute_component_weights`.
    """
    workspace, n_clusters, data_weight = context.workspace, context.n_clusters, round(data_weight, 3)

    def compute_labels() -> Array:
        components = workspace.get_components(
            max(2 * n_clusters, SEARCH_COMPONENT_COUNT)
        )  # shares the cache entry of the neighbor search
        scores, singular_values = (part[..., : 2 * n_clusters] for part in components)
        axes = scores / singular_values
        left_vectors, spectrum, _ = np.linalg.svd(
            np.hstack([graph.get_spectrum(n_clusters)[1], axes]), full_matrices=False
        )
        basis = left_vectors[:, spectrum > 1e-6]
        explained = basis.T @ axes * np.sqrt(_compute_component_weights(singular_values, workspace.matrix))
        roughness = basis.T @ (graph.normalized_laplacian @ basis)
        vectors = np.linalg.eigh((1 - data_weight) * roughness - data_weight * explained @ explained.T)[1][
            :, :n_clusters
        ]
        return find_best_clustering(
            normalize_rows(np.round(basis @ vectors, 12)), n_clusters, context.seed, workspace.row_ranks
        )

    if initialization == "kmeans":
        labels = workspace.get_or_compute(
            ("k-means", n_clusters, context.seed), lambda: _cluster_samples(context)
        )
    else:
        labels = workspace.get_or_compute(
            ("pseudo-labels", graph, n_clusters, data_weight, context.seed), compute_labels
        )
    return normalize_columns((labels[:, None] == np.unique(labels)).astype(np.float64))


def _compute_component_weights(singular_values: Array, X: Matrix) -> Array:
    """Return the relative singular values, discounted below the Marchenko–Pastur edge of the residual variance."""
    (n_samples, n_features), eigenvalues = X.shape, singular_values**2
    weights = to_float64(singular_values / singular_values[0])
    for rank in range(len(weights), 0, -1):
        residual = X.centered.squared_norms.sum() - eigenvalues[:rank].sum()
        variance = residual / max((n_samples - 1 - rank) * (n_features - rank), 1)
        if eigenvalues[rank - 1] > variance * (np.sqrt(n_samples) + np.sqrt(n_features)) ** 2:
            break
        weights[rank - 1] *= _NOISE_DISCOUNT
    return weights


def _cluster_samples(context: SelectorContext) -> Array:
    """Run k-means on the leading principal component scores, so that sparse data is never made dense."""
    workspace = context.workspace
    scores = workspace.get_components(min(*workspace.shape, _MAX_KMEANS_COMPONENTS)).scores
    return find_best_clustering(scores, context.n_clusters, context.seed, workspace.row_ranks)


def normalize_columns(values: Array) -> Array:
    return normalize_rows(values.T).T


class PseudoLabels:
    """F, with its terms Tr(F'LF) + α‖XW − F‖² + (γ/2)‖F'F − I‖² of the objective."""

    def __init__(self, context: SelectorContext, alpha: float, gamma: float, initialization: str) -> None:
        self.graph, self.alpha, self.gamma = context.get_graph(), alpha, gamma
        self.start = initialize_indicators(context, self.graph, alpha / (1 + alpha), initialization)
        # A multiplicative update never moves a zero.
        self.F = normalize_columns(self.start + 0.02 / np.sqrt(len(self.start)))

    def converge(self, fit_targets: Callable[[Array], RidgeFit], tol: float) -> None:
        """Update F at fixed row scales, so that the decay of its initial offset does not disturb a warm start."""
        for _ in range(_MAX_INITIAL_UPDATES):
            if self.update(fit_targets(self.F).residuals)[1] < tol / 100:
                break

    def update(self, residuals: Array) -> tuple[float, float]:
        """Update F from `residuals` = F − XW. Return the objective before the update, and the relative change of F."""
        F, alpha, gamma = self.F, self.alpha, self.gamma
        smoothed, overlaps, fitted = self.graph.affinity @ F, F.T @ F, F - residuals
        objective = np.vdot(F, F - smoothed) + alpha * np.vdot(residuals, residuals)
        objective += gamma / 2 * np.square(overlaps - np.eye(len(overlaps))).sum()
        # The gradient's negative part over its positive part, so that F stays positive for any α.
        numerator = gamma * F + smoothed + alpha * np.maximum(fitted, 0)
        denominator = F @ (gamma * overlaps) + (1 + alpha) * F + alpha * np.maximum(-fitted, 0)
        self.F = normalize_columns(np.maximum(F * numerator / denominator, _MIN_ENTRY))
        return float(objective), float(np.linalg.norm(self.F - F) / np.sqrt(len(overlaps)))
