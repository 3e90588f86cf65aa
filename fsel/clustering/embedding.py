"""Principal components of the clipped data, and the landmark rows that are clustered."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from fsel.clustering.row_sample import RowSample, spread_indices
from fsel.linalg.components import Components
from fsel.linalg.matrix import Matrix
from fsel.linalg.neighbors import find_exact_neighbors
from fsel.linalg.workspace import Workspace
from fsel.utils.array_types import Array

_CLIP_RANGE = (1.5, 4)  # in standard deviations
_MIN_RARE_GROUP_SIZE = 80
_LANDMARK_COUNT_RANGE = (2_000, 5_000)  # between these, a quarter of the rows
_MAX_REPLICATES = 20
_MIN_DISTINCT_ROWS = 12
_MAX_DISTINCT_FRACTION = 0.8
_REPLICATE_DISTANCE_RATIO = 0.5


class Embedding:
    """The leading principal components of a row sample.

    Attributes
    ----------
    clipped : the matrix that is decomposed.
    components : at most `n_components` of its principal components.
    distinct_rows : the indices of evenly spread rows, with one for each set of replicates.
    landmarks : the indices of the rows to cluster.
    n_independent : the number of rows, with each set of replicates counted once.
    noise_threshold : the largest eigenvalue that noise would give.
    """

    def __init__(self, sample: RowSample, n_components: int, n_clusters: int) -> None:
        n_rows = len(sample.rows)
        self.clipped = clip_and_rescale(sample)
        self.components = compute_components(self.clipped, n_components)
        n_landmarks = max(int(np.clip(n_rows // 4, *_LANDMARK_COUNT_RANGE)), 4 * n_clusters)
        candidates = spread_indices(n_rows, n_landmarks)
        distinct = find_distinct_rows(self.components.scores[candidates])
        self.distinct_rows = candidates[distinct]
        # If few rows remain, the replicates are the groups themselves. A few replicates do not distort a graph.
        if len(distinct) < max(_MIN_DISTINCT_ROWS, 3 * n_clusters):
            self.distinct_rows = candidates
        has_replicates = len(self.distinct_rows) <= _MAX_DISTINCT_FRACTION * len(candidates)
        self.landmarks = self.distinct_rows if has_replicates else candidates
        self.n_independent = n_rows * len(self.landmarks) // len(candidates)
        self.noise_threshold = self._estimate_noise_threshold()

    def _estimate_noise_threshold(self) -> float:
        """Return the Marchenko–Pastur edge for the variance that the components above that edge leave."""
        eigenvalues, total = self.components.singular_values**2, self.clipped.squared_norms.sum()
        n_rows, n_columns, n_signals = self.n_independent, self.clipped.shape[1], 0
        for _ in range(4):
            residual = max(total - eigenvalues[:n_signals].sum(), 0)
            threshold = residual * ((n_rows - n_signals) ** -0.5 + (n_columns - n_signals) ** -0.5) ** 2
            n_signals = max(0, min(int((eigenvalues > threshold).sum()), n_rows - 2, n_columns - 2))
        return float(threshold)


def clip_and_rescale(sample: RowSample) -> Matrix:
    """Return tanh of the standard scores, with each column scaled to the root of its standard deviation."""
    X = sample.X
    # At most n/z² samples can have a standard score of z, so in large data a high score can mark a rare group.
    limit = np.clip(np.sqrt(X.shape[0] / _MIN_RARE_GROUP_SIZE), *_CLIP_RANGE)
    clipped = X.standardized.rescale_columns(1 / limit).map_values(np.tanh, sample.adjustment)
    return clipped.standardized.rescale_columns((X.variances / (X.variances.max() or 1)) ** 0.25)


def compute_components(X: Matrix, n_components: int) -> Components:
    """Return the principal components of a matrix whose rows are already in a canonical order."""
    return Workspace.from_matrix(X, np.arange(X.shape[0])).get_components(n_components)


def find_distinct_rows(points: Array) -> Array:
    """Return the index of the first row of each set of replicates.

    The replicates of a row are its nearest neighbors, if they are much nearer both than its next neighbor and than
    the `_MAX_REPLICATES`-th neighbor of a typical row.
    """
    n_rows = len(points)
    if (n_neighbors := min(_MAX_REPLICATES, n_rows // 3)) < 2:
        return np.arange(n_rows)
    neighbors = find_exact_neighbors(points, n_neighbors, np.arange(n_rows))
    distances = np.sqrt(neighbors.squared_distances) + 1e-3 * neighbors.mean_distance
    limits = _REPLICATE_DISTANCE_RATIO * np.minimum(distances[:, 1:], np.median(distances[:, -1]))
    precedes_gap = np.logical_or.accumulate((distances[:, :-1] < limits)[:, ::-1], axis=1)[:, ::-1]
    rows, positions = np.nonzero(precedes_gap)
    links = csr_array(
        (np.ones(len(rows)), (rows, neighbors.indices[rows, positions])), shape=(n_rows, n_rows)
    )
    return np.sort(np.unique(connected_components(links, connection="strong")[1], return_index=True)[1])
