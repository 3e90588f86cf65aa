"""A data set reduced to the features of a ranking, which may come from another cohort."""

from dataclasses import replace

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_list, format_option
from fsel.linalg.streaming import load_values
from fsel.preprocessing.assay import ASSAYS, detect_assay
from fsel.preprocessing.config import PreprocessingConfig
from fsel.preprocessing.feature_lookup import FeatureList, resolve_feature_options, resolve_ranking
from fsel.preprocessing.pipeline import fit_preprocessing, preprocess_dataset
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note, add_warning

_MAX_LISTED_NAMES = 1000


def subset_dataset(
    dataset: Dataset, features: FeatureList, k: int | None, config: PreprocessingConfig
) -> Dataset:
    """Return the first `k` of `features`, in their order. A feature that `dataset` lacks is not replaced.

    The values are normalized first, because the size of a sample is estimated from all features.
    """
    dataset, included, removed = _preprocess_values(dataset, config)
    columns, absent = _select_columns(dataset, features, k, included, removed)
    if not len(columns):
        raise DataError(
            f"The data has none of the ranking's features ({format_list(absent, 3)}). Its own are named like "
            f"{format_list(map(dataset.get_feature_name, range(min(3, dataset.shape[1]))))}."
        )
    if absent:
        add_warning(
            f"The data lacks {len(absent):,} of the {len(columns) + len(absent):,} features: "
            f"{format_list(absent, _MAX_LISTED_NAMES)}."
        )
    X = load_values(dataset.X[:, columns])
    if not isinstance(X, np.ndarray):
        X.sort_indices()
    return replace(
        dataset,
        X=X,
        feature_names=list(map(dataset.get_feature_name, columns.tolist())),
        feature_annotations={name: values[columns] for name, values in dataset.feature_annotations.items()},
        source=dataset.source | {"feature_indices": columns.tolist()},
    )


def _preprocess_values(dataset: Dataset, config: PreprocessingConfig) -> tuple[Dataset, Array, Array]:
    """Return (dataset, included, removed). Missing values stay unless `config` has a policy for them."""
    guess = detect_assay(dataset)
    needs_normalization = not guess.is_tentative and ASSAYS[guess.name or "transformed"][1] != "none"
    if config.normalize == "none" or (config.normalize == "auto" and not needs_normalization):
        if needs_normalization:
            add_note(
                "The subset holds raw values, which cannot be normalized without the other features. If it is a "
                f"table, read it with {format_option('normalize', 'none')}."
            )
            dataset = replace(dataset, assay="transformed")
        if config.missing == "error" and config.max_missing is None:
            return dataset, *resolve_feature_options(dataset, config)
    data = (fit_preprocessing if config.missing == "error" else preprocess_dataset)(dataset, config)
    result = replace(
        data.raw,
        X=data.steps.normalized if data.missing == "error" else data.steps.values,
        assay=dataset.assay if data.normalize == "none" else "transformed",
    )
    if result.shape[0] < dataset.shape[0]:
        result.source = result.source | {"sample_indices": data.sample_indices.tolist()}
    return result, data.included, np.concatenate(list(data.removed.values()))


def _select_columns(
    dataset: Dataset, features: FeatureList, k: int | None, included: Array, removed: Array
) -> tuple[Array, list[str]]:
    """Return the indices of the included features and then of the listed ones, and the names that are absent."""
    entries = resolve_ranking(features, dataset, included, removed, [k] if k else None)
    if k is not None and not len(included) <= k <= len(entries):
        reason = (
            f"{format_option('include')} names {len(included):,}"
            if k < len(included)
            else f"the ranking has {len(entries):,} usable"
        )
        raise DataError(f"{format_option('k')} asks for {k:,} features, but {reason}.")
    indices = np.array([entry for entry in entries[:k] if isinstance(entry, int)], np.intp)
    return indices, [entry for entry in entries[:k] if isinstance(entry, str)]
