"""Filters for features and samples. None reads labels."""

import math
from dataclasses import dataclass

import numpy as np

from fsel.linalg.storage import ColumnMoments, replace_data
from fsel.linalg.streaming import get_positive_summary
from fsel.preprocessing.blocks import compute_per_sample, count_per_feature, get_stored_values, map_row_blocks
from fsel.preprocessing.normalization import compute_totals
from fsel.utils.array_types import Array, Values

_BULK_MIN_COUNT = 10
_BULK_HIGH_COUNT = 100
_SINGLE_CELL_MIN_SAMPLES = 3


@dataclass(frozen=True)
class ExpressionFilter:
    """A feature needs `min_count` in `min_samples` samples. A `min_count` of None is any positive value."""

    min_count: float | None
    min_samples: int

    def find_passing_features(self, values: Values) -> Array:
        """Return a mask of the features that pass a filter with a positive `min_count`."""
        return count_per_feature(lambda stored: stored >= self.min_count, values) >= self.min_samples

    def describe_requirement(self) -> str:
        value = "a positive value" if self.min_count is None else f"a count of {self.min_count:g}"
        return f"{value} in {self.min_samples:,} sample{'s' * (self.min_samples != 1)}"


class DefaultBulkFilter(ExpressionFilter):
    """Counts are scaled to the median depth. A high count in two samples also passes, for groups of two."""

    def find_passing_features(self, values: Values) -> Array:
        totals = compute_totals(values)
        depths = np.where(totals > 0, totals / (np.median(totals) or 1), 1)

        def count_block(rows: slice, block: Values) -> Array:
            limits = (depths[rows, None] * count for count in (_BULK_MIN_COUNT, _BULK_HIGH_COUNT))
            return np.array([(block >= limit).sum(axis=0) for limit in limits])

        counts, high_counts = np.sum(list(map_row_blocks(count_block, values, dense=True)), axis=0)
        return np.asarray((counts >= self.min_samples) | (high_counts >= 2))


def build_expression_filter(
    assay: str | None, n_samples: int, min_count: float | None, min_samples: int | None
) -> ExpressionFilter:
    """Replace each threshold that is None with the default of `assay`."""
    # The smallest group that a design of this size is likely to have.
    min_group_size = min(max(math.ceil(n_samples / 8), 3 if n_samples >= 6 else 2), 10)
    if assay == "bulk" and min_count is None and min_samples is None:
        return DefaultBulkFilter(_BULK_MIN_COUNT, min_group_size)
    if min_samples is None:
        defaults = {
            "bulk": min_group_size,
            "microbiome": min_group_size,
            "single-cell": _SINGLE_CELL_MIN_SAMPLES,
        }
        min_samples = defaults.get(assay or "", 0 if min_count is None else 1)
    if min_count is None and assay == "bulk":
        min_count = _BULK_MIN_COUNT
    return ExpressionFilter(min_count, 0 if min_count == 0 else min_samples)


def count_observed_values(values: Values, *, count_zeros: bool) -> Array:
    """Return the number of finite values in each sample, without the zeros unless `count_zeros`."""

    def count_block(block: Values) -> Array:
        stored = get_stored_values(block)
        flags = ~np.isfinite(stored) if count_zeros else np.isfinite(stored) & (stored != 0)
        if isinstance(block, np.ndarray):
            counts = flags.sum(axis=1)
        elif flags.all():
            counts = np.diff(block.indptr)
        else:
            counts = replace_data(block, flags.astype(np.int32)).sum(axis=1)
        return np.asarray(block.shape[1] - counts if count_zeros else counts)

    if not count_zeros and (summary := get_positive_summary(values)) is not None:
        return summary.row_counts
    return compute_per_sample(count_block, values)


def find_constant_features(moments: ColumnMoments) -> Array:
    """Return a mask of the features whose standard deviation is within the rounding error of their mean."""
    return np.asarray(moments.variances <= 1e-30 * moments.mean**2 + 1e-200)
