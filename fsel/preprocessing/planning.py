"""Resolution of the preprocessing options for one input."""

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_option
from fsel.preprocessing.assay import (
    ASSAYS,
    COUNT_ASSAYS,
    AssayGuess,
    are_counts,
    detect_assay,
    has_negative_values,
)
from fsel.preprocessing.blocks import has_any_value
from fsel.preprocessing.config import PreprocessingConfig
from fsel.preprocessing.feature_lookup import resolve_feature_options
from fsel.preprocessing.normalization import NORMALIZERS
from fsel.preprocessing.steps import PreprocessingPlan

_ASSAYS_BY_NORMALIZATION = {normalize: assay for assay, (_, normalize) in ASSAYS.items()}


def plan_preprocessing(dataset: Dataset, config: PreprocessingConfig) -> PreprocessingPlan:
    included, excluded = resolve_feature_options(dataset, config)
    guess, missing = detect_assay(dataset), config.missing
    if config.normalize == "auto":
        assay = None if guess.is_tentative else guess.name
        normalize = "none" if assay is None else ASSAYS[assay][1]
        if (
            normalize == "log2"
            and missing == "error"
            and not has_any_value(lambda x: ~np.isfinite(x), dataset.X)
        ):
            missing = "min"  # the input is complete, and only this normalization makes its zeros missing
    else:
        normalize = config.normalize
        assay = _get_assay_for_normalization(dataset, guess, normalize)
    return PreprocessingPlan(config, guess, assay, normalize, missing, included, excluded)


def describe_normalization(plan: PreprocessingPlan) -> str | None:
    """Return one line on what was detected and done, or None if nothing indicates an omics assay."""
    if plan.guess.name is None:
        return None
    description, default = ASSAYS[plan.guess.name]
    finding = f"The data looks like {description}"
    if plan.guess.is_tentative and plan.config.normalize == "auto":
        return (
            f"{finding}, but its format and names do not confirm that, so it is used as it is. "
            f"To normalize it, give {format_option('normalize', default)}."
        )
    if plan.normalize == "none":
        return f"{finding}, and is used as it is."
    action = f"{NORMALIZERS[plan.normalize].description} ({plan.normalize})"
    return f"{finding}, and is normalized to {action}. {format_option('normalize', 'none')} keeps the values."


def _get_assay_for_normalization(dataset: Dataset, guess: AssayGuess, normalize: str) -> str | None:
    """Return the assay whose filters go with a normalization that the caller chose."""
    if normalize == "none":
        return None
    if has_negative_values(dataset.X):
        raise DataError(
            f"The data has negative values, so it cannot be log-transformed. Give {format_option('normalize', 'none')}."
        )
    implied = _ASSAYS_BY_NORMALIZATION[normalize]
    if implied not in COUNT_ASSAYS:
        return implied
    if guess.name in COUNT_ASSAYS and not guess.is_tentative:
        return guess.name
    return implied if are_counts(dataset.X) else None
