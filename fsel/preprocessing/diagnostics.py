"""Errors and notes about the result of preprocessing the whole input."""

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_list, format_option
from fsel.linalg.matrix import get_working_dtype
from fsel.preprocessing.blocks import find_value_range, has_any_value
from fsel.preprocessing.design import Design
from fsel.preprocessing.imputation import find_missing_values
from fsel.preprocessing.steps import FittedSteps
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note


def check_missing_values(raw: Dataset, steps: FittedSteps, sample_indices: Array) -> None:
    """Raise DataError if the policy does not allow the missing values, and otherwise report their handling."""
    if not steps.missing_counts.any():
        return
    plan, incomplete = steps.plan, steps.find_incomplete_features()
    is_counted = np.ones(raw.shape[1], bool)
    is_counted[plan.excluded] = False
    if plan.missing != "error" or plan.config.max_missing is not None:
        is_counted[incomplete] = False
    n_missing = int(steps.missing_counts[is_counted].sum())
    if n_missing and plan.missing == "error":
        raise DataError(_describe_missing_values(raw, steps, sample_indices, is_counted))
    if len(dropped := np.intersect1d(plan.included, incomplete)):
        raise DataError(
            f"{format_option('include')} names {format_list(map(raw.get_feature_name, dropped))}, which "
            f"{format_option('missing')} or {format_option('max_missing')} drops for missing values."
        )
    if len(incomplete):
        add_note(f"Dropped {len(incomplete):,} features with missing values.")
    if n_missing:
        source = "the low end of their sample" if plan.missing == "min" else f"their feature's {plan.missing}"
        zeros = " (zeros count as missing)" if plan.normalize == "log2" else ""
        add_note(f"Filled {n_missing:,} missing values{zeros} with {source}.")


def check_magnitude(steps: FittedSteps) -> None:
    """Raise DataError if products of the values would overflow or underflow."""
    if steps.plan.normalize != "none":
        return
    limit = 1e14 if get_working_dtype(steps.values) is np.float32 else 1e30
    with np.errstate(over="ignore", invalid="ignore"):
        largest_mean_square = (steps.moments.mean**2 + steps.moments.variances).max()
    if limit**-2 <= largest_mean_square <= limit**2 / steps.values.shape[0]:
        return
    largest = max(map(abs, find_value_range(steps.values)))
    if largest > limit or 0 < largest < 1 / limit:
        raise DataError(
            f"The largest magnitude is {largest:.3g}, outside the supported range from {1 / limit:g} to "
            f"{limit:g}. Rescale the data, or write NA if that value stands for a missing one."
        )


def report_filtered_features(steps: FittedSteps, n_filtered: int) -> None:
    n_features = steps.raw.shape[1]
    if n_filtered:
        add_note(
            f"{n_filtered:,} of {n_features:,} features are filtered for not having "
            f"{steps.expression_filter.describe_requirement()}; they rank last. See {format_option('min_count')} "
            f"and {format_option('min_samples')}."
        )


def report_constant_features(n_constant: int, n_features: int, design: Design) -> None:
    if n_constant:
        condition = f" after adjusting for {format_list(design.names)}" if design.names else ""
        add_note(f"{n_constant:,} of {n_features:,} features are constant{condition}; they rank last.")


def _describe_missing_values(
    raw: Dataset, steps: FittedSteps, sample_indices: Array, is_counted: Array
) -> str:
    rows, columns = find_missing_values(steps.normalized)
    rows, columns = rows[is_counted[columns]], columns[is_counted[columns]]
    row, column = rows[0], columns[0]
    sample = "" if raw.sample_names is None else f" ({raw.sample_names[row]})"
    feature = "" if raw.feature_names is None else f" ({raw.feature_names[column]})"
    kind = "missing or infinite" if has_any_value(np.isinf, raw.X) else "missing (NaN)"
    drop, mean, median, minimum = (
        format_option("missing", name) for name in ("drop", "mean", "median", "min")
    )
    if steps.plan.normalize == "log2":
        kind = "missing or zero"
        advice = (
            f"Intensities are mostly missing because they are low, so give {minimum}, perhaps with "
            f"{format_option('max_missing', 0.5)}. The alternatives are {drop}, {mean} and {median}."
        )
    else:
        advice = (
            f"Give {drop} to drop those features, {mean} or {median} to fill the values, or {minimum} if they are "
            "below a detection limit, as in proteomics."
        )
    return (
        f"The data has {len(rows):,} {kind} value{'s' * (len(rows) > 1)}. The first is at sample row "
        f"{sample_indices[row] + 1}{sample}, feature column {column + 1}{feature}, counting from 1. {advice}"
    )
