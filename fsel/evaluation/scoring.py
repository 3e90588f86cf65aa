"""Conversion of predictions to the score columns of a result row."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fsel.evaluation.config import EvaluationConfig
from fsel.prediction.metrics import Predictions, compute_interval, compute_terms
from fsel.preprocessing.target import Target
from fsel.utils.array_types import Array

_REFERENCE_CLASS = re.compile(
    r"(?i)(control|ctrl|ctl|normal|healthy|benign|wt|wild.?type|untreated|vehicle|mock|sham|baseline|negative|"
    r"neg|no|non|not|false)(?![a-z])"
)


def find_positive_class(target: Target) -> int:
    """Return the second of two classes in sorted order, unless only its name marks a reference, such as `normal`."""
    names = target.classes or ()
    return (
        0
        if len(names) == 2 and _REFERENCE_CLASS.match(names[1]) and not _REFERENCE_CLASS.match(names[0])
        else 1
    )


def score_predictions(
    target: Target,
    subjects: Array,
    is_scored: Array,
    repeats: Sequence[Predictions],
    config: EvaluationConfig,
    is_cross_validated: bool,
) -> dict[str, float]:
    """Return each metric's mean over `repeats`, its standard deviation over folds, and its 95% interval."""
    repeats = [replace(repeat, folds=np.where(is_scored, repeat.folds, -1)) for repeat in repeats]
    columns, intervals = {}, {}
    for metric in config.list_metrics():
        terms = [compute_terms(metric, target, repeat, find_positive_class(target)) for repeat in repeats]
        fold_values = np.array(
            [
                term.compute_value(repeat.folds == fold)
                for term, repeat in zip(terms, repeats, strict=True)
                for fold in range(repeat.folds.max() + 1)
            ]
        )
        fold_values = fold_values[~np.isnan(fold_values)]
        columns[metric] = float(np.mean([term.compute_value() for term in terms]))
        columns[f"{metric}_std"] = float(fold_values.std()) if len(fold_values) > 1 else np.nan
        intervals[f"{metric}_low"], intervals[f"{metric}_high"] = compute_interval(
            metric, terms, subjects, is_cross_validated
        )
    return columns | intervals
