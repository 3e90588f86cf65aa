"""Nearest neighbors among the samples: exact, or approximate on principal components for large data."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from fsel.linalg.components import Components
from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import iter_chunk_slices
from fsel.utils.array_types import Array
from fsel.utils.threads import get_thread_count, limit_blas_to_one_thread, map_parallel

SEARCH_COMPONENT_COUNT = 50
_ALWAYS_EXACT_SAMPLES = 2_500
_MAX_EXACT_SAMPLES = 10_000
_MAX_EXACT_OPERATIONS = 1e11  # n²·d
_CELL_SIZE = 128
_PROBE_COUNT = 40
_MEAN_DISTANCE_SAMPLE_SIZE = 2_000
_TIE_BREAK = 1e-8  # as a fraction of the median squared distance


class Neighbors(NamedTuple):
    indices: Array  # n×p, nearest first, without the sample itself
    squared_distances: Array  # n×p
    mean_distance: float  # over all pairs
    search: str  # exact or approximate


def choose_search(n: int, d: int) -> str:
    is_small = n <= _ALWAYS_EXACT_SAMPLES or (n <= _MAX_EXACT_SAMPLES and n * n * d <= _MAX_EXACT_OPERATIONS)
    return "exact" if is_small else "approximate"


def compute_search_space(X: Matrix, metric: str, get_components: Callable[[int], Components]) -> Array:
    """Return the coordinates for the approximate search."""
    if X.shape[1] <= SEARCH_COMPONENT_COUNT:
        return compute_metric_coordinates(X, metric)
    scores, singular_values = get_components(SEARCH_COMPONENT_COUNT)
    if metric == "euclidean":
        return scores
    # Angles are measured between the rows as reconstructed from the components and the mean.
    axes = np.column_stack([X.centered.tdot(scores) / singular_values**2, X.mean])
    if metric == "correlation":
        axes -= axes.mean(axis=0)
    return normalize_rows(np.column_stack([scores, np.ones(len(scores))]) @ np.linalg.qr(axes).R.T)


def find_exact_neighbors(points: Array, count: int, row_ranks: Array) -> Neighbors:
    points = points - points.mean(axis=0)
    norms = np.einsum("ij,ij->i", points, points)
    return _search_inner_products(lambda span: points[span] @ points.T, norms, count, row_ranks)


def find_gram_neighbors(gram: Array, count: int, row_ranks: Array) -> Neighbors:
    return _search_inner_products(lambda span: gram[span].copy(), gram.diagonal(), count, row_ranks)


def find_approximate_neighbors(points: Array, count: int, row_ranks: Array) -> Neighbors:
    """Search an inverted file with cells of a fixed size, so that the time is linear in n."""
    import faiss

    order = np.argsort(row_ranks)
    n, width = points.shape
    centered = points - points.mean(axis=0)
    scale = float(np.sqrt(np.mean(centered**2))) or 1.0
    ordered = np.ascontiguousarray(centered[order] / scale, dtype=np.float32)
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(width), width, max(1, n // _CELL_SIZE))
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 40
    with limit_faiss_threads(get_thread_count()):
        index.train(ordered)
        index.add(ordered)
        index.nprobe = _PROBE_COUNT
        squared_distances, indices = index.search(ordered, count + 1)
        if len(incomplete_rows := np.flatnonzero(indices[:, -1] < 0)):
            index.nprobe = index.nlist
            squared_distances[incomplete_rows], indices[incomplete_rows] = index.search(
                ordered[incomplete_rows], count + 1
            )
    non_self = np.argsort(indices == np.arange(n)[:, None], axis=1, kind="stable")[:, :count]
    squared_distances, indices = (
        np.take_along_axis(part, non_self, axis=1)[row_ranks] for part in (squared_distances, indices)
    )
    sample = centered[order[np.linspace(0, n - 1, min(n, _MEAN_DISTANCE_SAMPLE_SIZE)).astype(int)]]
    mean_distance = find_exact_neighbors(sample, 1, np.arange(len(sample))).mean_distance
    return Neighbors(
        order[indices], squared_distances.astype(np.float64) * scale**2, mean_distance, "approximate"
    )


@contextmanager
def limit_faiss_threads(thread_count: int) -> Iterator[None]:
    """Set the OpenMP thread count of faiss for the calling thread, and restore it afterwards."""
    import faiss

    previous_count = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(thread_count)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(previous_count)


def normalize_rows(points: Array) -> Array:
    norms = np.linalg.norm(points, axis=1, keepdims=True)
    normalized: Array = points / np.where(norms > 0, norms, 1)
    return normalized


def compute_metric_coordinates(X: Matrix, metric: str) -> Array:
    """Return dense rows whose Euclidean distances are those of `metric`."""
    if metric == "euclidean":
        return X.centered.to_dense()
    points = X.to_dense()
    return normalize_rows(points - points.mean(axis=1, keepdims=True) if metric == "correlation" else points)


def compute_angular_gram(X: Matrix, metric: str) -> Array:
    gram = X.compute_gram()
    if metric == "correlation":
        sums = X.dot(np.ones(X.shape[1]))
        gram -= np.outer(sums, sums / X.shape[1])
    norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    gram /= norms
    gram /= norms[:, None]
    return gram


def _search_inner_products(
    get_products: Callable[[slice], Array], norms: Array, count: int, ranks: Array
) -> Neighbors:
    """Search blocks of inner products. Among equally distant samples, the one of lower rank is nearer."""
    n = len(norms)
    tie_break = _TIE_BREAK * np.median(norms) * ranks / n

    def search_block(span: slice) -> tuple[Array, Array, float]:
        squared_distances = get_products(span)
        squared_distances *= -2
        squared_distances += norms
        squared_distances += norms[span, None]
        np.maximum(squared_distances, 0, out=squared_distances)
        keys = np.sqrt(squared_distances)
        total = float(keys.sum())
        np.add(squared_distances, tie_break, out=keys)
        np.fill_diagonal(keys[:, span], np.inf)
        indices = np.argpartition(keys, count - 1, axis=1)[:, :count]
        indices = np.take_along_axis(
            indices, np.take_along_axis(keys, indices, axis=1).argsort(axis=1), axis=1
        )
        return indices, np.take_along_axis(squared_distances, indices, axis=1), total

    with limit_blas_to_one_thread():
        indices, squared_distances, totals = zip(
            *map_parallel(search_block, iter_chunk_slices(n, n, 2**20)), strict=True
        )
    return Neighbors(np.vstack(indices), np.vstack(squared_distances), sum(totals) / n**2, "exact")
