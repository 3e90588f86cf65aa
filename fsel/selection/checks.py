"""Checks that the data suits a method and a subset size."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fsel.errors import DataError, MemoryLimitError, UsageError, format_list, format_option
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.preprocessing.target import Target
from fsel.selection.config import RankingConfig, SelectionConfig
from fsel.selectors.registry import get_methods
from fsel.selectors.spec import MethodSpec
from fsel.utils.array_types import Array

# Suggested when the data exceeds a method's size limit.
_SCALABLE_METHODS = ("auto", "lapscore", "hvg", "variance", "fisher", "mrmr", "sselect")


def check_subset_size(data: PreprocessedData, k: int | None) -> None:
    n_features = data.raw.shape[1]
    if not len(data.usable):
        raise DataError(
            f"None of the {n_features:,} features is usable: all are constant, filtered, incomplete or excluded."
        )
    if k is None:
        return
    if k > len(data.usable) and k > (n_usable := len(np.union1d(data.usable, data.included))):
        n_unusable = n_features - n_usable
        reason = (
            f" The other {n_unusable:,} are constant, filtered, incomplete or excluded." if n_unusable else ""
        )
        raise DataError(
            f"k = {k} is more than the {n_usable} usable features (n_features={n_features}).{reason}"
        )
    if k < len(data.included):
        raise UsageError(
            f"k = {k} is less than the {len(data.included)} features of {format_option('include')}."
        )


def check_method_limits(data: PreprocessedData, method: MethodSpec) -> None:
    if data.batches is not None and "batch" in method.unsupported_options:
        raise UsageError(
            f"{format_option('batch')} does not apply to {method.name}. Leave it out, or use another method."
        )
    if method.reads_counts and data.design.covariates:
        raise UsageError(
            f"{method.name} adjusts only for categories, but {format_list(data.design.covariates)} is numeric. "
            f"Give it as {format_option('batch')} if its values are categories, or use another method."
        )
    n_samples, n_features = data.workspace.shape
    if not method.limit.allows_shape(n_samples, n_features):
        alternatives = [
            other.name
            for other in map(get_methods().__getitem__, _SCALABLE_METHODS)
            if other.supervision == method.supervision and other.limit.allows_shape(n_samples, n_features)
        ]
        raise DataError(
            f"{method.name} takes at most {method.limit}, but the data has {n_samples:,} samples and "
            f"{n_features:,} features. Methods that fit: {format_list(alternatives or ['auto'])}."
        )


def can_stream(selection: SelectionConfig, config: RankingConfig) -> bool:
    """Return whether the ranking needs few passes over the data. Resampling needs many."""
    is_resampled = config.stability or selection.tune or (config.k == "auto" and selection.uses_labels)
    return selection.method.streams and not is_resampled


@contextmanager
def suggest_streaming(is_streaming: bool) -> Iterator[None]:
    """Name the methods that stream in a MemoryLimitError, unless the job already has one of them."""
    try:
        yield
    except MemoryLimitError as error:
        if is_streaming:
            raise
        names = format_list([name for name, method in get_methods().items() if method.streams], 20)
        raise MemoryLimitError(
            f"{error} A ranking without resampling or evaluation can stream h5ad, 10x HDF5 and zarr inputs of any "
            f"size with these methods: {names}."
        ) from error


def require_target(data: PreprocessedData, purpose: str) -> Target:
    if data.target is None:
        raise DataError(
            f"{purpose} needs labels, and none were found. Give {format_option('target', 'NAME')} or "
            f"{format_option('labels', 'FILE')}."
        )
    return data.target


def check_target(target: Target, method: MethodSpec) -> None:
    if target.events is not None:
        _check_survival_target(target.values, target.events, method)
        return
    if method.survival_target:
        raise DataError(
            f"{method.name} needs a survival target. Name the time with {format_option('target', 'NAME')} and "
            f"the event indicator with {format_option('event', 'NAME')}."
        )
    if target.classes is None and not method.continuous_target:
        alternatives = [name for name, other in get_methods().items() if other.continuous_target]
        raise DataError(
            f"{method.name} needs classes, but the target is continuous. Use one of {format_list(alternatives, 20)}, "
            f"or give {format_option('target_type', 'classes')} if each value is a class."
        )
    values = target.values[target.labeled_mask]
    n_distinct = len(np.unique(values)) if target.classes is None else np.count_nonzero(np.bincount(values))
    if n_distinct < 2:
        raise DataError(
            f"{method.name} needs at least two classes or target values, but there is only one class."
        )
    if target.classes is not None and n_distinct == len(values) and method.supervision == "supervised":
        raise DataError(
            f"Every sample is in a class of its own. Name the column of classes with {format_option('target')}."
        )


def _check_survival_target(times: Array, events: Array, method: MethodSpec) -> None:
    if not method.survival_target:
        alternatives = [name for name, other in get_methods().items() if other.survival_target]
        raise DataError(
            f"{method.name} does not take a survival target. Use one of {format_list(alternatives)}."
        )
    labeled_mask = ~np.isnan(times)
    times, events = times[labeled_mask], events[labeled_mask]
    if not events.any():
        raise DataError(f"{method.name} needs at least one event, but all {len(times):,} times are censored.")
    at_risk_mask = times >= times[events].min()
    if events[at_risk_mask].all() and np.ptp(times[at_risk_mask]) == 0:
        raise DataError(f"{method.name} needs a sample that is still at risk after the first event.")
