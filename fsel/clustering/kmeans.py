"""Lloyd's k-means, with several runs sharing each matrix product."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fsel.linalg.storage import densify, iter_chunk_slices, to_float64
from fsel.utils.array_types import Array, Values
from fsel.utils.threads import limit_blas_to_one_thread, map_parallel

_MAX_ITERATIONS = 300
_TOLERANCE = 1e-4  # on the squared shift of the centers, relative to the mean variance of a feature
_RUNS_PER_BATCH = 10


class KMeansResult(NamedTuple):
    labels: Array  # shape (n_runs, n_samples)
    inertia: Array  # shape (n_runs,)


def run_kmeans(points: Values, n_clusters: int, n_runs: int, seed: int, init: str = "random") -> KMeansResult:
    """Run k-means `n_runs` times on an array or CSR array. `init` is "random" (samples) or "k-means++"."""
    point_set = _PointSet(points)
    generators = np.random.default_rng(seed).spawn(n_runs)

    def run_batch(first_run: int) -> KMeansResult:
        return _run_lloyd(point_set, starts[first_run : first_run + _RUNS_PER_BATCH])

    with limit_blas_to_one_thread():
        if init == "random":
            starts = np.array(
                [rng.choice(point_set.n_samples, n_clusters, replace=False) for rng in generators]
            )
        else:
            starts = _draw_kmeans_plus_plus(point_set, n_clusters, generators)
        point_set.choose_precision(starts[0])
        results = list(map_parallel(run_batch, range(0, n_runs, _RUNS_PER_BATCH)))
    return KMeansResult(*(np.concatenate(parts) for parts in zip(*results, strict=True)))


def find_best_clustering(
    points: Values, n_clusters: int, seed: int, row_ranks: Array, n_runs: int = 10
) -> Array:
    """Return the labels of the k-means++ run of least inertia. `row_ranks` makes them independent of row order."""
    labels, inertia = run_kmeans(points[np.argsort(row_ranks)], n_clusters, n_runs, seed, "k-means++")
    best_labels: Array = labels[np.argmin(np.round(inertia / (inertia.max() or 1), 6))]
    return best_labels[row_ranks]


class _PointSet:
    """The points. Dense ones are centered, and rotated into at most `n_samples` dimensions."""

    def __init__(self, points: Values) -> None:
        self.n_samples, n_features = points.shape
        self.points: Values
        if isinstance(points, np.ndarray):
            centered = points - points.mean(axis=0, dtype=np.float64)
            if n_features > 2 * self.n_samples:
                eigenvalues, eigenvectors = np.linalg.eigh(centered @ centered.T)
                centered = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
            self.points = np.ascontiguousarray(centered / (np.abs(centered).max() or 1))
        else:
            self.points = points.astype(np.float64, copy=False)
        self.search_points = self.points
        self.squared_norms = to_float64((self.points * self.points).sum(axis=1))
        total_variance = self.squared_norms.mean() - np.square(self.points.mean(axis=0)).sum()
        self.tolerance = _TOLERANCE * total_variance / n_features

    def get_rows(self, indices: Array) -> Array:
        return densify(self.points[indices])

    def compute_squared_distances(self, indices: Array) -> Array:
        """Return an array of shape (len(indices), n_samples)."""
        rows = -2 * self.get_rows(indices)
        distances: Array = rows @ self.points.T
        distances += self.squared_norms[indices, None] + self.squared_norms
        return np.maximum(distances, 0, out=distances)

    def choose_precision(self, start: Array) -> None:
        """Search in float32 if the distances to the centers are large relative to its rounding error."""
        if self.squared_norms.mean() < 100 * np.median(self.compute_squared_distances(start).min(axis=0)):
            self.search_points = self.points.astype(np.float32)

    def assign_labels(self, centers: Array) -> Array:
        """Return the nearest center of each sample, for `centers` of shape (n_runs, n_clusters, n_features)."""
        n_runs, n_clusters, n_features = centers.shape
        stacked = centers.reshape(-1, n_features).astype(self.search_points.dtype)
        half_norms = np.einsum("ij,ij->i", stacked, stacked) / 2
        labels = np.empty((n_runs, self.n_samples), np.int32)
        if isinstance(self.search_points, np.ndarray):
            for span in iter_chunk_slices(self.n_samples, len(stacked), 2**18):
                similarities = stacked @ self.search_points[span].T
                similarities -= half_norms[:, None]
                labels[:, span] = _find_first_maximum(
                    similarities.reshape(n_runs, n_clusters, -1), self.squared_norms[span]
                )
            return labels
        columns = np.ascontiguousarray(stacked.T)
        for span in iter_chunk_slices(self.n_samples, len(stacked), 2**22):
            similarities = self.search_points[span] @ columns
            similarities -= half_norms
            labels[:, span] = similarities.reshape(-1, n_runs, n_clusters).argmax(axis=2).T
        return labels

    def sum_by_bin(self, bins: Array, samples: Array, signs: Array, n_bins: int) -> Array:
        """Return, for each bin, the sum of its `samples` multiplied by their `signs`."""
        order = np.argsort(bins.astype(np.min_scalar_type(n_bins)), kind="stable")  # a radix sort
        offsets = np.zeros(n_bins + 1, np.int32)
        np.cumsum(np.bincount(bins, minlength=n_bins), out=offsets[1:])
        indicator = csr_array(
            (signs[order], samples[order].astype(np.int32), offsets), shape=(n_bins, self.n_samples)
        )
        return densify(indicator @ self.points)


def _find_first_maximum(similarities: Array, squared_norms: Array) -> Array:
    """Return the argmax over the short middle axis, in passes that NumPy vectorizes.

    Counts and binary data give many exact ties, which the first center wins however the products round.
    """
    n_clusters, maxima = similarities.shape[1], similarities.max(axis=1, keepdims=True)
    tolerance = max(8 * float(np.finfo(similarities.dtype).eps), 1e-13)
    is_tied = similarities >= maxima - tolerance * (np.abs(maxima) + squared_norms.astype(similarities.dtype))
    priorities = np.arange(n_clusters, 0, -1, dtype=np.min_scalar_type(n_clusters))
    labels: Array = n_clusters - (is_tied * priorities[:, None]).max(axis=1)
    return labels


def _draw_kmeans_plus_plus(
    point_set: _PointSet, n_clusters: int, generators: list[np.random.Generator]
) -> Array:
    """Return the initial samples of each run. Each is the best of a few, drawn in proportion to squared distance."""
    n_samples, n_trials = point_set.n_samples, 2 + int(np.log(n_clusters))
    starts = np.empty((len(generators), n_clusters), np.intp)
    for run, rng in enumerate(generators):
        starts[run, 0] = rng.integers(n_samples)
        min_distances = point_set.compute_squared_distances(starts[run, :1])[0]
        for index in range(1, n_clusters):
            draws = rng.random(n_trials) * min_distances.sum()
            candidates = np.minimum(np.searchsorted(np.cumsum(min_distances), draws), n_samples - 1)
            distances = np.minimum(min_distances, point_set.compute_squared_distances(candidates))
            best = distances.sum(axis=1).argmin()
            starts[run, index], min_distances = candidates[best], distances[best]
    return starts


def _run_lloyd(point_set: _PointSet, starts: Array) -> KMeansResult:
    """Iterate all runs together. Only samples that change cluster update the sums, and converged runs stop."""
    n_runs, n_clusters = starts.shape
    centers = point_set.get_rows(starts.ravel()).reshape(n_runs, n_clusters, -1)
    sums, sizes = np.zeros_like(centers), np.zeros((n_runs, n_clusters))
    labels = np.full((n_runs, point_set.n_samples), -1, np.int32)
    active, is_converged = np.arange(n_runs), np.zeros(n_runs, bool)
    for _ in range(_MAX_ITERATIONS):
        new_labels = point_set.assign_labels(centers[active])
        run_offsets = n_clusters * np.arange(len(active))[:, None]
        counts = np.bincount((new_labels + run_offsets).ravel(), minlength=len(active) * n_clusters)
        counts = counts.reshape(-1, n_clusters)
        for run in np.flatnonzero((counts == 0).any(axis=1)):
            _fill_empty_clusters(point_set, centers[active[run]], new_labels[run], counts[run])
        runs, moved = np.divmod(np.flatnonzero(new_labels != labels[active]), point_set.n_samples)
        targets, sources = new_labels[runs, moved], labels[active[runs], moved]
        bins = np.concatenate([targets, np.maximum(sources, 0)]) + n_clusters * np.tile(runs, 2)
        signs = np.concatenate([np.ones(len(moved)), -1.0 * (sources >= 0)])
        changes = point_set.sum_by_bin(bins, np.tile(moved, 2), signs, counts.size)
        sums[active] += changes.reshape(*counts.shape, -1)
        labels[active], sizes[active] = new_labels, counts
        previous = centers[active]
        means = np.where(counts[..., None] > 0, sums[active] / np.maximum(counts, 1)[..., None], previous)
        centers[active] = means
        shifts = np.square(means - previous).sum(axis=(1, 2))
        # After a shift below the tolerance, the samples are assigned once more.
        is_running = ~is_converged[active] & (shifts > 0)
        is_converged[active] = shifts <= point_set.tolerance
        if not len(active := active[is_running]):
            break
    inertia = point_set.squared_norms.sum() - np.einsum("rc,rcd,rcd->r", sizes, centers, centers)
    return KMeansResult(labels.astype(np.intp), inertia)


def _fill_empty_clusters(point_set: _PointSet, centers: Array, labels: Array, sizes: Array) -> None:
    """Move the samples that are farthest from their centers into the empty clusters, in place."""
    products = np.take_along_axis(point_set.points @ centers.T, labels[:, None], axis=1)[:, 0]
    distances = point_set.squared_norms + np.square(centers).sum(axis=1)[labels] - 2 * products
    farthest = np.argsort(-np.round(distances / (distances.max() or 1), 10), kind="stable")
    for cluster, sample in zip(np.flatnonzero(sizes == 0), farthest, strict=False):
        if distances[sample] > 1e-12 * point_set.squared_norms.max():
            sizes[labels[sample]] -= 1
            labels[sample], sizes[cluster] = cluster, 1
