"""Relief, ReliefF and RReliefF: how much more a feature differs at near misses than at near hits."""

from functools import partial
from typing import Any

import numpy as np

from fsel.linalg.storage import CACHE_BLOCK_VALUES, iter_chunk_slices
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.filters.discretization import find_smallest_distinct_values
from fsel.selectors.filters.manhattan import ManhattanDistances, find_class_neighbors
from fsel.utils.array_types import Array
from fsel.utils.memory import require_memory
from fsel.utils.threads import limit_blas_to_one_thread, map_parallel

_MAX_DOUBLE_PRECISION_OPERATIONS = 1e8  # query samples × n × d
_PANEL_WIDTH = 8192  # NumPy copies the operands of a broadcast operation on shorter rows into a buffer
_MIN_MERGED_FEATURES = 1000  # below this, merging pairs takes longer than their differences
_MAX_BLOCK_VALUES = 2**23


def score_relief(context: SelectorContext, samples: int | None, categories: int) -> SelectorResult:
    space = _ReliefSpace(context, samples, categories)
    indices, keys = (result[:, :, 0] for result in space.find_neighbors(1))
    rows, own_classes = np.arange(len(keys)), space.y[space.queries]
    has_hit = np.isfinite(keys[rows, own_classes])
    keys[rows, own_classes] = np.inf
    neighbors = np.column_stack([indices[rows, own_classes], indices[rows, keys.argmin(axis=1)]])
    weights = np.column_stack([-1.0 * has_hit, np.ones(len(rows))])
    return SelectorResult(space.sum_differences(neighbors, weights[None])[0] / len(rows))


def score_relieff(
    context: SelectorContext, neighbors: int, samples: int | None, categories: int
) -> SelectorResult:
    space = _ReliefSpace(context, samples, categories)
    indices, keys = space.find_neighbors(min(neighbors, space.class_sizes.max()))
    exists, n_queries = np.isfinite(keys), len(keys)
    if not context.n_classes:
        # RReliefF: a neighbor is a miss to the degree that its target differs, and otherwise a hit.
        target_differences = np.abs(space.y[indices[:, 0]] - space.y[space.queries, None]) / np.ptp(space.y)
        weights = np.stack([target_differences, 1 - target_differences]) * exists[:, 0]
        totals = np.maximum(weights.sum(axis=(1, 2)), 1e-300)
        misses, hits = space.sum_differences(indices[:, 0], weights) / totals[:, None]
        return SelectorResult(misses - hits)
    own_classes = space.y[space.queries]
    priors = space.class_sizes / (len(space.y) - space.class_sizes[own_classes, None])
    priors[np.arange(n_queries), own_classes] = -1
    weights = exists * (priors / np.maximum(exists.sum(axis=2), 1))[:, :, None]
    sums = space.sum_differences(indices.reshape(n_queries, -1), weights.reshape(1, n_queries, -1))
    return SelectorResult(sums[0] / n_queries)


class _ReliefSpace:
    """The samples, sorted by class, as points whose Manhattan distance is Σ_j δ_j.

    Each value of a categorical feature is a coordinate of its own, set to ½, so that a mismatch counts 1.
    """

    def __init__(self, context: SelectorContext, samples: int | None, categories: int) -> None:
        workspace = context.workspace
        n_samples, self._n_features = workspace.shape
        order = np.argsort(context.y, kind="stable") if context.n_classes else np.arange(n_samples)
        self.y, self._row_ranks = context.y[order], workspace.row_ranks[order]
        self.class_sizes = np.bincount(self.y) if context.n_classes else np.array([n_samples])
        self.queries = np.sort(np.argsort(workspace.draw_random_rows(1, context.seed)[order, 0])[:samples])

        is_large = len(self.queries) * n_samples * self._n_features > _MAX_DOUBLE_PRECISION_OPERATIONS
        dtype = np.dtype(np.float32 if is_large else np.float64)
        require_memory(dtype.itemsize * n_samples * self._n_features, "A dense copy of the data")
        self._panels: list[Array] = []
        self._feature_indices: list[Array] = []  # of each coordinate
        for span, block in workspace.iter_readonly_blocks(_MAX_BLOCK_VALUES):
            panel_spans = list(iter_chunk_slices(block.shape[1], 1, _PANEL_WIDTH))
            build_panel = partial(_build_panel, order=order, dtype=dtype, categories=categories)
            panels = map_parallel(build_panel, [block[:, columns] for columns in panel_spans])
            for columns, (panel, features) in zip(panel_spans, panels, strict=True):
                self._panels.append(panel)
                self._feature_indices.append(span.start + columns.start + features)

    def find_neighbors(self, count: int) -> tuple[Array, Array]:
        distances = ManhattanDistances(self._panels)
        return find_class_neighbors(distances, self.class_sizes, int(count), self._row_ranks, self.queries)

    def sum_differences(self, neighbors: Array, weights: Array) -> Array:
        """Return Σ_il weights[s, i, l]·δ_j(query i, neighbors[i, l]) for each set s of weights and each feature j."""
        if len(self.queries) == len(self.y) and self._n_features > _MIN_MERGED_FEATURES:
            neighbors, weights = _merge_mutual_pairs(neighbors, weights)
        weights = weights.astype(self._panels[0].dtype)
        is_used = np.asarray(weights.any(axis=0))
        used_counts = np.where(is_used.any(axis=1), is_used.shape[1] - is_used[:, ::-1].argmax(axis=1), 0)

        def sum_block(task: tuple[int, slice]) -> Array:
            panel, block = self._panels[task[0]], task[1]
            width = panel.shape[1]
            sums = np.zeros((len(weights), width))
            for span in iter_chunk_slices(
                block.stop - block.start, neighbors.shape[1] * width, CACHE_BLOCK_VALUES
            ):
                rows = slice(block.start + span.start, block.start + span.stop)
                count = used_counts[rows].max()
                differences = panel.take(neighbors[rows, :count], axis=0, mode="clip")
                differences -= panel[self.queries[rows], None]
                np.abs(differences, out=differences)
                sums += weights[:, rows, :count].reshape(len(weights), -1) @ differences.reshape(-1, width)
            return sums

        tasks = [
            (index, span)
            for index, panel in enumerate(self._panels)
            for span in iter_chunk_slices(len(neighbors), neighbors.shape[1] * panel.shape[1], 2**24)
        ]
        totals = np.zeros((len(weights), self._n_features))
        with limit_blas_to_one_thread():
            for (index, _), sums in zip(tasks, map_parallel(sum_block, tasks), strict=True):
                for total, coordinate_sums in zip(totals, sums, strict=True):
                    np.add.at(total, self._feature_indices[index], coordinate_sums)
        return totals


def _build_panel(block: Array, order: Array, dtype: np.dtype[Any], categories: int) -> tuple[Array, Array]:
    """Return the coordinates of the rows `order` of `block`, and the column that each coordinate comes from."""
    minimum = block.min(axis=0).astype(np.float64)
    ranges = block.max(axis=0) - minimum
    inverse_ranges = (1 / np.where(ranges > 0, ranges, 1)).astype(dtype)
    panel = np.empty(block.shape, dtype)
    for rows in iter_chunk_slices(len(block), block.shape[1], CACHE_BLOCK_VALUES // 2):
        panel[rows] = block[order[rows]] - minimum
        panel[rows] *= inverse_ranges
    if not categories:
        return panel, np.arange(block.shape[1])
    values = find_smallest_distinct_values(panel, categories + 1)
    is_numeric = np.isfinite(values[-1])
    levels, columns = np.nonzero(np.isfinite(values) & ~is_numeric)
    indicators = (panel[:, columns] == values[levels, columns]) / 2
    panel = np.ascontiguousarray(np.hstack([panel[:, is_numeric], indicators]), dtype)
    return panel, np.append(np.flatnonzero(is_numeric), columns)


def _merge_mutual_pairs(neighbors: Array, weights: Array) -> tuple[Array, Array]:
    """Give each unordered pair of samples its total weight in one entry, and move unused entries to the row ends."""
    rows = np.arange(len(neighbors))[:, None]
    pair_ids = np.minimum(rows, neighbors) * len(neighbors) + np.maximum(rows, neighbors)
    _, first, inverse = np.unique(pair_ids.ravel(), return_index=True, return_inverse=True)
    merged = np.zeros_like(weights, order="C")
    for totals, original in zip(merged, weights, strict=True):
        totals.ravel()[first] = np.bincount(inverse, original.ravel())
    order = np.argsort(~merged.any(axis=0), axis=1, kind="stable")
    return neighbors[rows, order], merged[:, rows, order]
