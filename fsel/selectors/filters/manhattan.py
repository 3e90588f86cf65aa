"""Exact nearest neighbors in each class under the Manhattan distance."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product

import numpy as np

from fsel.linalg.neighbors import limit_faiss_threads
from fsel.linalg.storage import CACHE_BLOCK_VALUES, iter_chunk_slices
from fsel.utils.array_types import Array, Sparse
from fsel.utils.memory import require_memory
from fsel.utils.threads import limit_blas_to_one_thread, map_parallel

# Below this density, visiting the pairs of non-zero values of a column is faster than the dense kernel.
_MAX_SPARSE_DENSITY = 0.12
_MIN_SPARSE_OPERATIONS = 5e9  # below this, the saving does not pay for importing scipy.sparse
_TILE_SIZES = (32, 1024)


class ManhattanDistances:
    """Distances between the rows of `panels`, which are column blocks of one array with values in [0, 1]."""

    def __init__(self, panels: list[Array]) -> None:
        self.n_samples, self.width = len(panels[0]), sum(panel.shape[1] for panel in panels)
        self._dense_panels = panels
        self._sparse: Sparse | None = None
        if self.n_samples**2 * self.width < _MIN_SPARSE_OPERATIONS:
            return
        masks = [np.count_nonzero(panel, axis=0) < _MAX_SPARSE_DENSITY * self.n_samples for panel in panels]
        if self.n_samples**2 * sum(mask.sum() for mask in masks) >= _MIN_SPARSE_OPERATIONS:
            from scipy.sparse import csr_array, hstack

            parts = list(zip(panels, masks, strict=True))
            self._sparse = csr_array(
                hstack([csr_array(panel)[:, np.flatnonzero(mask)] for panel, mask in parts])
            )
            self._dense_panels = [panel.compress(~mask, axis=1) for panel, mask in parts if not mask.all()]

    def compute_tile(self, rows: Array | slice, columns: slice) -> Array:
        """Return the distances from the samples `rows` to the samples `columns`."""
        tiles = self._iter_partial_distances(rows, columns)
        distances = next(tiles)
        for tile in tiles:
            distances += tile
        return distances

    def _iter_partial_distances(self, rows: Array | slice, columns: slice) -> Iterator[Array]:
        if self._sparse is not None:
            yield _compute_sparse_distances(self._sparse[rows], self._sparse[columns])
        for panel in self._dense_panels:
            first, second = panel[rows], panel[columns]
            spans = iter_chunk_slices(len(second), second.shape[1], 4 * CACHE_BLOCK_VALUES)
            parts = [_compute_dense_distances(first, second[span]) for span in spans]
            yield parts[0] if len(parts) == 1 else np.hstack(parts)


def find_class_neighbors(
    distances: ManhattanDistances, class_sizes: Array, count: int, row_ranks: Array, queries: Array
) -> tuple[Array, Array]:
    """Return (indices, keys) of shape (queries, classes, count), for samples that are sorted by class.

    Keys ascend with the distance, and among equal distances with `row_ranks`. A missing neighbor has an infinite key.
    """
    n_samples = distances.n_samples
    require_memory(32 * len(queries) * len(class_sizes) * count, "The neighbors in every class")
    # A key is an integer multiple of the distance plus a fraction that holds the rank, both exact in float64.
    rank_scale = 2.0 ** n_samples.bit_length()
    distance_scale = 2.0 ** min(52 - distances.width.bit_length() - n_samples.bit_length(), 32)
    fractions, class_stops = row_ranks / rank_scale, class_sizes.cumsum()
    is_symmetric = len(queries) == n_samples

    def select_smallest(scaled: Array, columns: slice) -> Iterator[tuple[int, Array]]:
        """Yield (class, smallest keys of each row) for the classes among `columns`."""
        first, last = np.searchsorted(class_stops, [columns.start, columns.stop - 1], "right")
        for code in range(first, last + 1):
            start, stop = (
                max(class_stops[code] - class_sizes[code], columns.start),
                min(class_stops[code], columns.stop),
            )
            keys = np.add(
                scaled[:, start - columns.start : stop - columns.start], fractions[start:stop], order="C"
            )
            yield code, _keep_smallest(keys, count)

    def search_tile(tile: tuple[slice, slice]) -> list[tuple[slice, int, Array]]:
        rows, columns = tile
        scaled = distances.compute_tile(rows if is_symmetric else queries[rows], columns)
        scaled *= distance_scale
        np.rint(scaled, out=scaled)
        own_rows = np.flatnonzero((queries[rows] >= columns.start) & (queries[rows] < columns.stop))
        scaled[own_rows, queries[rows][own_rows] - columns.start] = np.inf
        results = [(rows, *result) for result in select_smallest(scaled, columns)]
        if is_symmetric and rows != columns:
            results += [(columns, *result) for result in select_smallest(scaled.T, rows)]
        return results

    # Odd, because a stride that is a power of two makes the transposed reads collide in the cache.
    tile_size = int(np.clip(n_samples // 8, *_TILE_SIZES)) | 1
    spans = list(iter_chunk_slices(n_samples, 1, tile_size))
    query_spans = iter_chunk_slices(len(queries), 1, tile_size)
    tiles = combinations_with_replacement(spans, 2) if is_symmetric else product(query_spans, spans)
    best = np.full((len(queries), len(class_sizes), count), np.inf)
    with limit_blas_to_one_thread():
        for results in map_parallel(search_tile, tiles):
            for rows, code, keys in results:
                best[rows, code] = _keep_smallest(np.hstack([best[rows, code], keys]), count)
    best.sort(axis=2)
    ranks = (np.modf(best)[0] * rank_scale).astype(np.intp)
    return np.argsort(row_ranks)[ranks], best


def _keep_smallest(keys: Array, count: int) -> Array:
    """Return the `count` smallest keys of each row, in any order. `keys` is overwritten."""
    if count == 1:
        smallest: Array = keys.min(axis=1, keepdims=True)
        return smallest
    if keys.shape[1] > count:
        keys.partition(count - 1, axis=1)
    return keys[:, :count].copy()


def _compute_dense_distances(first: Array, second: Array) -> Array:
    distances: Array
    if first.dtype == np.float32:
        import faiss

        with limit_faiss_threads(1):
            distances = faiss.pairwise_distances(first, second, faiss.METRIC_L1)
    else:
        ones = np.ones(first.shape[1])
        overlaps = np.array([np.minimum(row, second) @ ones for row in first])
        distances = (first @ ones)[:, None] + second @ ones - 2 * overlaps
    return distances


def _compute_sparse_distances(first: Sparse, second: Sparse) -> Array:
    """Use |a − b| = a + b − 2·min(a, b), whose last term vanishes unless both values are non-zero."""
    from scipy.sparse import csr_array

    by_column = second.T.tocsr()
    distances: Array = first.sum(axis=1)[:, None] + second.sum(axis=1)
    pairs_per_row = int(np.diff(by_column.indptr)[first.indices].sum()) // first.shape[0]
    for span in iter_chunk_slices(first.shape[0], pairs_per_row, 4 * CACHE_BLOCK_VALUES):
        block = first[span]
        partners = by_column[block.indices]  # one row for each non-zero value of `block`
        overlaps = np.minimum(partners.data, block.data.repeat(np.diff(partners.indptr)))
        # `toarray` sums the entries that share a position.
        merged = csr_array(
            (overlaps, partners.indices, partners.indptr[block.indptr]), shape=distances[span].shape
        )
        distances[span] -= 2 * merged.toarray()
    return distances
