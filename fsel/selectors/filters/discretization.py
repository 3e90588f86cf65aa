"""Conversion of feature columns to uint8 levels from 0."""

import numpy as np

from fsel.linalg.storage import (
    CACHE_BLOCK_VALUES,
    ColumnMoments,
    iter_chunk_slices,
    map_tiles,
    take_columns,
    to_float64,
)
from fsel.utils.array_types import Array

DEFAULT_LEVEL_COUNT = 3
# The cuts at the mean ± one standard deviation leave 32% of a normal sample outside. If they leave at most this
# fraction outside, those values have inflated the standard deviation.
_MAX_OUTLIER_FRACTION = 0.1
_MAX_ISOLATED_FRACTION = 0.02  # more outliers than this, and than two, are a group that keeps its own level
# Such a group is only the tail of a skewed feature if the other values span this fraction of the middle level.
_MAX_SEPARATED_RANGE = 0.25
_MAX_TRIMMING_ROUNDS = 4
_CUT_MARGIN = 1e-9  # keeps a value on a cut in the middle level, whatever the rounding
_PROBE_SIZE = 64


def find_smallest_distinct_values(block: Array, count: int) -> Array:
    """Return the `count` smallest distinct values of each column, ascending and padded with infinity."""
    smallest = np.full((count, block.shape[1]), np.inf)
    for span in iter_chunk_slices(block.shape[1], len(block), 2 * CACHE_BLOCK_VALUES):
        features = np.array(block[:, span].T, np.float64, order="C")
        features.sort(axis=1)
        positions, rows = np.zeros(len(features), np.intp), np.arange(len(features))
        for level in range(count):
            if not len(rows := rows[positions[rows] < len(block)]):
                break
            smallest[level, span][rows] = features[rows, positions[rows]]
            positions = (features <= smallest[level, span, None]).sum(axis=1)
    return smallest


def encode_categories(block: Array, max_count: int) -> Array | None:
    """Return a level for each distinct value of a column, or None if a column has more than `max_count` of them."""
    probe = block[:_PROBE_SIZE, :_PROBE_SIZE]
    if np.isfinite(find_smallest_distinct_values(probe, max_count + 1)[-1]).any():
        return None
    minimum, maximum = float(block.min()), float(block.max())
    n_probed_values = len(set(probe.ravel().tolist()))  # np.unique would import numpy.ma
    if minimum >= -128 and maximum <= 127 and maximum - minimum < min(max_count, n_probed_values + 1):
        levels = block.astype(np.int8, order="C")
        if block.dtype.kind != "f" or np.array_equal(levels, block):
            levels -= int(minimum)
            return levels.view(np.uint8)
    values = find_smallest_distinct_values(block, max_count + 1)
    if np.isfinite(values[-1]).any():
        return None
    return _apply_cuts(block, values[:-1][np.isfinite(values[1:]).any(axis=1)])


def discretize_by_quantiles(block: Array, bins: int) -> Array:
    """Return `bins` levels of equal frequency. A column with at most `bins` distinct values keeps them."""
    values = find_smallest_distinct_values(block, bins + 1)
    cuts, is_continuous = values[:-2], np.isfinite(values[-1])
    if is_continuous.any():
        features = np.array(block[:, is_continuous].T, np.float64, order="C")
        features.sort(axis=1)
        cuts[:, is_continuous] = features[:, (len(block) - 1) * np.arange(1, bins) // bins].T
    return _apply_cuts(block, cuts)


def discretize_by_deviation(block: Array, moments: ColumnMoments) -> Array:
    """Return three levels, cut at the mean ± one standard deviation of the values that are not outliers.

    A column with at most three distinct values keeps them.
    """
    cuts = _compute_deviation_cuts(*moments)
    first, second, third, fourth = block[np.arange(4) * (len(block) - 1) // 3]
    has_ties = (
        (first == second) | (first == third) | (first == fourth) | (second == third) | (second == fourth)
    )
    suspects = np.flatnonzero(has_ties | (third == fourth))
    values = find_smallest_distinct_values(take_columns(block, suspects), DEFAULT_LEVEL_COUNT + 1)
    is_discrete = np.isinf(values[-1])
    cuts[:, suspects[is_discrete]] = values[:2, is_discrete]

    levels = _apply_cuts(block, cuts)
    has_outliers = _has_few_outside(_count_middle_level(levels), len(block))
    has_outliers[suspects[is_discrete]] = False
    columns = np.flatnonzero(has_outliers)
    for span in iter_chunk_slices(len(columns), len(block), 4 * CACHE_BLOCK_VALUES):
        features = np.ascontiguousarray(block.T[columns[span]], np.float64)
        levels[:, columns[span]] = _apply_cuts(features.T, _trim_cuts(features, cuts[:, columns[span]]))
    return levels


def _compute_deviation_cuts(mean: Array, variances: Array) -> Array:
    return to_float64(mean + np.outer([-1, 1], np.sqrt(np.maximum(variances, 0))) * (1 + _CUT_MARGIN))


def _has_few_outside(inside_counts: Array, n_samples: int) -> Array:
    return inside_counts >= n_samples - max(1, _MAX_OUTLIER_FRACTION * n_samples)


def _trim_cuts(features: Array, cuts: Array) -> Array:
    """Recompute the cuts of each row of `features` from the values between them, while few lie outside.

    A separated group of outliers on one side keeps its cut, and the other cut moves to the mean of the rest.
    """
    n_samples, rows = features.shape[1], np.arange(len(features))
    max_isolated = max(2, _MAX_ISOLATED_FRACTION * n_samples)
    for round_index in range(_MAX_TRIMMING_ROUNDS):
        is_outside = np.array([features <= cuts[0, rows, None], features > cuts[1, rows, None]])
        counts = np.count_nonzero(is_outside, axis=2)
        keep = _has_few_outside(n_samples - counts.sum(axis=0), n_samples)
        features, rows, is_outside, counts = features[keep], rows[keep], is_outside[:, keep], counts[:, keep]
        is_group = counts > max_isolated
        if round_index == 0:  # isolated outliers go first, since they shift the cut on the other side
            is_deferred = is_group & ~is_group[::-1] & (counts[::-1] > 0)
            is_outside[is_deferred], is_group[is_deferred] = False, False
        is_inside = ~(is_outside[0] | is_outside[1])
        inside_counts = np.count_nonzero(is_inside, axis=1)
        origin = features[np.arange(len(rows)), is_inside.argmax(axis=1)]
        deviations = (features - origin[:, None]) * is_inside
        offsets = deviations.sum(axis=1) / inside_counts
        variances = np.einsum("ij,ij->i", deviations, deviations) / inside_counts - offsets**2
        mean, (low_group, high_group) = origin + offsets, is_group
        trimmed = _compute_deviation_cuts(mean, variances)
        trimmed[0] = np.where(variances > 0, trimmed[0], np.nextafter(mean, -np.inf))
        trimmed = np.where(high_group & ~low_group, [mean, cuts[1, rows]], trimmed)
        trimmed = np.where(low_group & ~high_group, [cuts[0, rows], mean], trimmed)
        is_separated = np.ptp(deviations, axis=1) < _MAX_SEPARATED_RANGE * (cuts[1, rows] - cuts[0, rows])
        is_tail = (low_group | high_group) & ~is_separated
        cuts[:, rows[~is_tail]] = trimmed[:, ~is_tail]
        is_open = (variances > 0) & (low_group == high_group) & ~is_tail
        features, rows = features[is_open], rows[is_open]
    return cuts


def _apply_cuts(block: Array, cuts: Array) -> Array:
    """Return the number of rows of `cuts` that each value exceeds."""
    levels = np.zeros(block.shape, np.uint8)

    def fill_tile(rows: slice, columns: slice) -> None:
        tile, tile_levels = block[rows, columns], levels[rows, columns]
        for cut in cuts[:, columns]:
            tile_levels += (tile > cut).view(np.uint8)

    list(map_tiles(fill_tile, block))
    return levels


def _count_middle_level(levels: Array) -> Array:
    """Sums in uint8, which is several times as fast as a sum with a cast."""
    counts = np.zeros(levels.shape[1], np.intp)
    for span in iter_chunk_slices(len(levels), 1, 255):
        counts += (levels[span] & 1).sum(axis=0, dtype=np.uint8)
    return counts
