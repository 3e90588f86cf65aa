"""Detection, by their values, of the rows or columns of a table that are counters or summaries of the others."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fsel.io.metadata.conventions import get_summary_kind
from fsel.utils.array_types import Array

_MIN_COUNTER_LENGTH = 8
_MAX_CHECKED_VALUES = 16  # of each vector
_EDGE_COUNT = 6  # summaries are searched among this many vectors at either end
_MAX_VECTORS_FOR_GROUPS = 300  # up to here, a summary of any run of adjacent vectors is found
_STATISTICS: dict[str, tuple[Callable[[Array], Array], ...]] = {
    "sum": (lambda block: np.nansum(block, axis=0),),
    "mean": (lambda block: np.nanmean(block, axis=0),),
    "median": (lambda block: np.nanmedian(block, axis=0),),
    "sd": (lambda block: np.nanstd(block, axis=0, ddof=1), lambda block: np.nanstd(block, axis=0)),
    "variance": (lambda block: np.nanvar(block, axis=0, ddof=1), lambda block: np.nanvar(block, axis=0)),
    "min": (lambda block: np.nanmin(block, axis=0),),
    "max": (lambda block: np.nanmax(block, axis=0),),
}


def find_counter_columns(numbers: Array) -> list[int]:
    """Return the columns that number the rows.

    Any column may count in steps of one. The first may also be a counter after sorting or filtering the rows.
    """
    n_rows = len(numbers)
    if n_rows < _MIN_COUNTER_LENGTH or not numbers.size:
        return []
    with np.errstate(invalid="ignore"):
        candidates = np.flatnonzero((np.diff(numbers[:4], axis=0) == 1).all(axis=0)).tolist()
        counters = [column for column in candidates if (np.diff(numbers[:, column]) == 1).all()]
        if (
            0 not in counters
            and _is_reordered_counter(numbers[:, 0])
            and not _is_reordered_counter(numbers[:, -1])
        ):
            counters.insert(0, 0)
    return counters if 2 * len(counters) < numbers.shape[1] + 2 and len(counters) < numbers.shape[1] else []


def find_summary_vectors(vectors: Array, names: Sequence[str] | None, requires_name: bool) -> list[int]:
    """Return the indices of the rows of `vectors` that equal a statistic of other rows.

    A sum or a mean is found without its name, unless `requires_name` is set. Other statistics need their names.
    """
    n_vectors = len(vectors)
    edges = {*range(n_vectors)[:_EDGE_COUNT], *range(n_vectors)[-_EDGE_COUNT:]}
    candidates = (
        range(n_vectors) if n_vectors <= _MAX_VECTORS_FOR_GROUPS and not requires_name else sorted(edges)
    )
    kinds = {index: kind for index in candidates if names and (kind := get_summary_kind(names[index]))}
    if n_vectors < 3 or (requires_name and not kinds):
        return []
    sample = vectors[:, :: max(1, vectors.shape[1] // (8 * _MAX_CHECKED_VALUES))]
    if sample.shape[1] > _MAX_CHECKED_VALUES:  # the largest values are the most informative in sparse data
        sample = sample[
            :, np.argsort(-np.nan_to_num(np.abs(sample[sorted(edges)])).sum(axis=0))[:_MAX_CHECKED_VALUES]
        ]
    summaries = set()
    with np.errstate(all="ignore"):
        if kinds:
            others = np.delete(sample, list(kinds), axis=0)
            is_defined = np.isfinite(others).sum(axis=0) > 1
            summaries = {
                index
                for index, kind in kinds.items()
                if is_defined.any()
                and any(
                    _is_close(sample[index, is_defined], statistic(others[:, is_defined]))
                    for statistic in _STATISTICS[kind]
                )
            }
        if not requires_name:
            summaries |= _find_run_summaries(sample, (edges | kinds.keys()) - summaries)
    return sorted(summaries)


def _is_reordered_counter(values: Array) -> bool:
    if not (values[:16] == np.round(values[:16])).all() or values.min() < 0:
        return False
    ordered = np.sort(values)
    if (ordered != np.round(ordered)).any() or not (np.diff(ordered) > 0).all():
        return False
    span = ordered[-1] - ordered[0] + 1
    return bool(
        span == len(values) or (span <= 3 * len(values) and len(values) >= 12 and (ordered == values).all())
    )


def _is_close(values: Array, expected: Array) -> bool:
    is_known = ~np.isnan(values)
    is_close = np.isclose(values, expected, 1e-3, max(0.011, _get_rounding_error(values)))
    return bool(is_known.any() and is_close[is_known].all())


def _get_rounding_error(values: Array) -> float:
    values = values[np.isfinite(values)]
    decimals = next((count for count in range(9) if (np.round(values, count) == values).all()), 9)
    return 0.51 * 10.0**-decimals


def _find_run_summaries(sample: Array, candidates: Iterable[int]) -> set[int]:
    """Return the candidate rows that are the sum or the mean of a run of at least two adjacent other rows."""
    bounds = np.arange(len(sample) + 1)
    if len(sample) > _MAX_VECTORS_FOR_GROUPS:
        bounds = np.concatenate([bounds[: 2 * _EDGE_COUNT], bounds[-2 * _EDGE_COUNT :]])
    is_observed = np.isfinite(sample)
    sums, counts = (
        np.vstack(
            [
                np.zeros(sample.shape[1]),
                np.add.reduceat(block, bounds[:-1], axis=0, dtype=float).cumsum(axis=0),
            ]
        )
        for block in (np.where(is_observed, sample, 0), is_observed)
    )
    all_starts, all_stops = np.nonzero(bounds[:, None] + 2 <= bounds)
    summaries = set()
    for index in candidates:
        columns = np.flatnonzero(is_observed[index])
        values = sample[index, columns]
        tolerance = 2 * _get_rounding_error(values) + 1e-6 * np.abs(values)
        if len(values) < 6 or not values.std() > 20 * tolerance.mean():
            continue
        for is_mean in (False, True):
            is_outside = (index < bounds[all_starts]) | (bounds[all_stops] <= index)
            starts, stops = all_starts[is_outside], all_stops[is_outside]
            for position in np.argsort(-np.abs(values)):
                total, size = (
                    table[stops, columns[position]] - table[starts, columns[position]]
                    for table in (sums, counts)
                )
                error = np.abs((total / size if is_mean else total) - values[position])
                is_match = error <= tolerance[position] * (1 if is_mean else np.sqrt(size))
                starts, stops = starts[is_match], stops[is_match]
                if not len(starts):
                    break
            # A copy of another row is a replicate, although it is also the mean of its copies.
            if len(starts) and (np.abs(sample[:, columns] - values) <= 4 * tolerance).all(axis=1).sum() == 1:
                summaries.add(index)
    return summaries
