"""The rows from which groups are discovered, without outlying rows, extreme values and dominant columns."""

import numpy as np

from fsel.clustering.structure import MAX_TESTED_ROWS, has_shared_structure
from fsel.linalg.matrix import Matrix
from fsel.linalg.workspace import Workspace
from fsel.utils.array_types import Array

_MAX_ROWS = 20_000
_MAX_QUANTILE_ROWS = 200
_TAIL_FRACTION = 0.05
_OUTLIER_GAP = 3  # the ratio between consecutive row norms
_EXTREME_DEVIATION = 1.5  # in central ranges; a column with a larger standard deviation is clipped
_CLIP_LIMIT = 0.75  # in central ranges from the midpoint
_DOMINATED_COLUMN_COUNT = 100
_EVENNESS_COLUMN_COUNT = 1000
_MIN_EVENNESS = 0.2  # the effective fraction of those columns, (Σv)² / (count·Σv²) for variances v


class RowSample:
    """At most `_MAX_ROWS` rows of a workspace, sorted in an order that depends on their values alone.

    Attributes
    ----------
    rows : the indices of the rows in the workspace.
    X : their values, with extreme ones clipped and each column multiplied by its entry of `column_factors`.
    has_even_variances : True as on a logarithmic scale, where a large variance is evidence of an effect. False if a
        few columns have most of the variance, as in raw counts and intensities, where it reflects abundance.
    """

    def __init__(self, workspace: Workspace) -> None:
        n_rows = workspace.shape[0]
        self.rows = np.argsort(workspace.row_ranks)[spread_indices(n_rows, _MAX_ROWS)]
        X = workspace.matrix.take(rows=self.rows)
        self.adjustment = workspace.adjustment and workspace.adjustment.take_rows(self.rows)
        self.n_outliers = 0
        midpoints, ranges = _compute_central_ranges(X)
        # In sparse data, such as words and single cells, the tails are the signal and stay as they are.
        if (median_range := np.median(ranges)) > 0:
            X = self._remove_extremes(X, midpoints, np.maximum(ranges, median_range))
        self.column_factors = _compute_column_factors(X)
        self.X = X.rescale_columns(self.column_factors)
        largest = np.sort(self.X.variances)[-_EVENNESS_COLUMN_COUNT:] / (self.X.variances.max() or 1)
        self.has_even_variances = bool(largest.mean() ** 2 > _MIN_EVENNESS * np.square(largest).mean())

    @classmethod
    def from_workspace(cls, workspace: Workspace) -> "RowSample":
        return workspace.get_or_compute("row_sample", lambda: cls(workspace))

    def _remove_extremes(self, X: Matrix, midpoints: Array, ranges: Array) -> Matrix:
        """Drop the outlying rows from the sample, then clip the columns whose variance comes from a few values."""
        is_outlier = _find_outlier_rows(X.shift_columns(-midpoints).rescale_columns(1 / ranges))
        self.n_outliers = int(is_outlier.sum())
        if self.n_outliers:
            kept = np.flatnonzero(~is_outlier)
            self.rows, X = self.rows[kept], X.take(rows=kept)
            self.adjustment = self.adjustment and self.adjustment.take_rows(kept)
        has_extremes = X.variances > (_EXTREME_DEVIATION * ranges) ** 2
        if not has_extremes.any():
            return X
        # The other columns get a limit that no value reaches, by Samuelson's inequality.
        limits = np.where(has_extremes, _CLIP_LIMIT * ranges, 2 * np.sqrt(X.shape[0] * X.variances) + ranges)
        scaled = X.shift_columns(-midpoints).rescale_columns(1 / limits)
        clipped = scaled.map_values(lambda values: np.clip(values, -1, 1), self.adjustment)
        return clipped.rescale_columns(limits).centered.shift_columns(
            np.where(has_extremes, midpoints, X.mean)
        )


def spread_indices(total: int, max_count: int) -> Array:
    """Return at most `max_count` indices that are spread evenly over range(total)."""
    count = min(total, max_count)
    return (2 * np.arange(count) + 1) * total // (2 * count)


def _compute_central_ranges(X: Matrix) -> tuple[Array, Array]:
    """Return the midpoint and the width of each column without its tails."""
    subset = X.take(rows=spread_indices(X.shape[0], _MAX_QUANTILE_ROWS))
    tail_size = min(int(np.ceil(_TAIL_FRACTION * subset.shape[0])), subset.shape[0] // 5)
    lower, upper = np.hstack(
        [np.sort(block, axis=0)[[tail_size, -1 - tail_size]] for _, block in subset.iter_column_blocks()]
    )
    return (lower + upper) / 2, upper - lower


def _find_outlier_rows(scores: Matrix) -> Array:
    """Return a mask of the few rows beyond a gap in the norms, except those that form a group together."""
    norms = np.sqrt(scores.row_squared_norms)
    largest = np.sort(norms)[::-1][: 1 + int(np.ceil(2 * _TAIL_FRACTION * len(norms)))]
    is_outlier: Array = norms >= largest[:-1][largest[:-1] > _OUTLIER_GAP * largest[1:]].min(initial=np.inf)
    if len(distant := np.flatnonzero(is_outlier)) > 2:
        cosines = scores.take(rows=distant).compute_gram() / np.outer(norms[distant], norms[distant])
        is_outlier[distant] = (cosines > 0.5).sum(axis=1) <= 2
    return is_outlier


def _compute_column_factors(X: Matrix) -> Array:
    """Return factors that give the median variance to columns in other units, such as timestamps.

    Those are a few columns that each have more variance than the next `_DOMINATED_COLUMN_COUNT` together. They keep
    their scale if the other columns have no structure, since they are then the only evidence of groups.
    """
    n_rows, n_columns = X.shape
    order = np.argsort(-X.variances, kind="stable")
    variances = X.variances[order]
    tail_sums = np.append(np.cumsum(variances[::-1])[::-1], np.zeros(_DOMINATED_COLUMN_COUNT + 1))
    next_sums = tail_sums[1 : n_columns + 1] - tail_sums[_DOMINATED_COLUMN_COUNT + 1 :]
    factors = np.ones(n_columns)
    for count in 1 + np.flatnonzero((variances > next_sums)[: (n_columns + 5) // 10])[::-1]:
        others = X.take(rows=spread_indices(n_rows, MAX_TESTED_ROWS)).take(order[count:])
        if has_shared_structure(others, 0):
            factors[order[:count]] = np.sqrt(np.median(variances[variances > 0]) / variances[:count])
            break
    return factors
