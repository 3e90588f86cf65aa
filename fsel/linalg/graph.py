"""The neighbor graph of the samples, with its Laplacians."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from fsel.errors import DataError, format_parameter
from fsel.linalg.neighbors import Neighbors
from fsel.utils.array_types import Array, Sparse

_MIN_WEIGHT = 1e-10  # keeps an outlier's degree above zero


@dataclass(frozen=True)
class GraphOptions:
    neighbors: int = 5
    metric: str = "euclidean"
    weighting: str = "heat"
    width: float = 1.0
    sigma: float | None = None
    search: str = "auto"


class Graph:
    """Symmetric weights S with a zero diagonal. `row_ranks` breaks ties, as in a Workspace."""

    def __init__(self, weights: Sparse, row_ranks: Array, sigma: float | None = None) -> None:
        self.weights, self.row_ranks, self.sigma = weights, row_ranks, sigma
        self.degrees: Array = weights.sum(axis=1)
        self._spectra: dict[int, tuple[Array, Array]] = {}

    @cached_property
    def affinity(self) -> Sparse:
        """D^(−1/2)·S·D^(−1/2)."""
        inverse_roots = diags_array(self.degrees**-0.5)
        return (inverse_roots @ self.weights @ inverse_roots).tocsr()

    @cached_property
    def laplacian(self) -> Sparse:
        """D − S."""
        return csr_array(diags_array(self.degrees) - self.weights)

    @cached_property
    def normalized_laplacian(self) -> Sparse:
        """I − D^(−1/2)·S·D^(−1/2)."""
        return (eye_array(len(self.degrees)) - self.affinity).tocsr()

    def get_spectrum(self, count: int) -> tuple[Array, Array]:
        """Return the normalized Laplacian's smallest eigenvalues and their vectors, the first being D^(1/2)·1."""
        from fsel.linalg.spectral import compute_smallest_eigenpairs  # imports scipy.sparse.linalg

        if count not in self._spectra:
            self._spectra[count] = compute_smallest_eigenpairs(
                self.affinity, self.degrees, self.row_ranks, count
            )
        return self._spectra[count]


def require_distinct_samples(nearest: Neighbors) -> None:
    if nearest.squared_distances.max() <= 1e-12 * nearest.mean_distance**2:
        raise DataError(
            f"Every sample's {nearest.indices.shape[1]} nearest neighbors are duplicates of it, so the neighbor "
            f"graph carries no information. Remove the repeated rows, or raise {format_parameter('neighbors')}."
        )


def build_neighbor_graph(nearest: Neighbors, options: GraphOptions, row_ranks: Array) -> Graph:
    """Join two samples if either is among the other's neighbors."""
    n, count = nearest.indices.shape
    squared_distances = nearest.squared_distances
    require_distinct_samples(nearest)
    sigma = None
    if options.weighting == "binary":
        weights = np.ones_like(squared_distances)
    elif options.weighting == "local":
        bandwidths = options.width * np.maximum(
            np.sqrt(squared_distances[:, -1]), 1e-6 * nearest.mean_distance
        )
        weights = np.exp(-squared_distances / (bandwidths[:, None] * bandwidths[nearest.indices]))
    else:
        sigma = options.sigma or float(np.sqrt(2)) * options.width * nearest.mean_distance
        weights = np.exp(-squared_distances / sigma**2)
    if weights.max() < _MIN_WEIGHT:
        raise DataError(
            f"The kernel is so narrow that every graph weight vanishes. Raise {format_parameter('width')} or "
            f"{format_parameter('sigma')}; the mean distance between samples is {nearest.mean_distance:.3g}."
        )
    entries = np.maximum(weights, _MIN_WEIGHT).ravel()
    directed = csr_array((entries, nearest.indices.flatten(), np.arange(n + 1) * count), shape=(n, n))
    directed.sort_indices()
    return Graph(directed.maximum(directed.T).tocsr(), row_ranks, sigma)
