"""The summary of a loaded Dataset that `inspect` prints, in JSON types."""

from collections import Counter
from typing import Any

import numpy as np

from fsel.dataset import Dataset
from fsel.linalg.storage import to_float64
from fsel.linalg.streaming import get_streamed
from fsel.preprocessing.assay import COUNT_ASSAYS
from fsel.preprocessing.blocks import count_per_feature, get_stored_values, map_row_blocks
from fsel.preprocessing.config import PreprocessingConfig
from fsel.preprocessing.planning import describe_normalization, plan_preprocessing
from fsel.preprocessing.target import encode_target
from fsel.utils.array_types import Array, Values

_EXAMPLE_COUNT = 3


def summarize_dataset(dataset: Dataset, config: PreprocessingConfig) -> dict[str, Any]:
    X, plan = dataset.X, plan_preprocessing(dataset, config)
    is_dense = (
        isinstance(X, np.ndarray) if (streamed := get_streamed(X)) is None else streamed.reader.is_dense
    )
    missing_counts, minima, maxima, n_zeros = _compute_column_statistics(X)
    target = None if dataset.labels is None else encode_target(dataset.labels, config.target_type)
    sizes = None
    if target is not None and target.classes is not None:
        sizes = dict(
            zip(target.classes, np.bincount(target.values[target.labeled_mask]).tolist(), strict=True)
        )
    has_values = (missing_counts < dataset.shape[0]).any()
    return {
        "samples": dataset.shape[0],
        "features": dataset.shape[1],
        "classes": None if sizes is None else len(sizes),
        "missing": int(missing_counts.sum()),
        "features_with_missing": int(np.count_nonzero(missing_counts)),
        "constant_features": int((minima == maxima).sum()),
        "class_sizes": sizes,
        "unlabelled": None if target is None else int((~target.labeled_mask).sum()),
        "batches": None
        if dataset.batches is None
        else len(encode_target(dataset.batches, "classes").classes or ()),
        "storage": "dense" if is_dense else "sparse",
        "dtype": str(X.dtype),
        "zeros": n_zeros,
        "minimum": float(np.nanmin(minima)) if has_values else None,
        "maximum": float(np.nanmax(maxima)) if has_values else None,
        "sequencing_counts": plan.guess.name in COUNT_ASSAYS and not plan.guess.is_tentative,
        "assay": None if plan.guess.is_tentative else plan.guess.name,
        "normalize": plan.normalize,
        "assay_description": describe_normalization(plan),
        "first_features": None
        if dataset.feature_names is None
        else list(dataset.feature_names[:_EXAMPLE_COUNT]),
        "first_samples": None
        if dataset.sample_names is None
        else list(dataset.sample_names[:_EXAMPLE_COUNT]),
        "repeated_feature_names": sum(count > 1 for count in Counter(dataset.feature_names or ()).values()),
        **dataset.source,
        "notes": dataset.notes,
    }


def _compute_column_statistics(values: Values) -> tuple[Array, Array, Array, int]:
    """Return (missing_counts, minima, maxima) of the finite values by feature, and the total count of zeros."""
    n_samples, n_features = values.shape

    def summarize_block(_: slice, block: Values) -> tuple[Array, Array]:
        stored = to_float64(get_stored_values(block))
        observed = np.where(np.isfinite(stored), stored, np.nan)
        if isinstance(block, np.ndarray):
            return np.fmin.reduce(observed, axis=0), np.fmax.reduce(observed, axis=0)
        has_zero = np.bincount(block.indices, minlength=n_features) < block.shape[0]
        minima, maxima = np.where(has_zero, 0, np.nan), np.where(has_zero, 0, np.nan)
        np.fmin.at(minima, block.indices, observed)
        np.fmax.at(maxima, block.indices, observed)
        return minima, maxima

    minima, maxima = np.full((2, n_features), np.nan)
    for block_minima, block_maxima in map_row_blocks(summarize_block, values):
        minima, maxima = np.fmin(minima, block_minima), np.fmax(maxima, block_maxima)
    missing_counts = count_per_feature(lambda stored: ~np.isfinite(stored), values)
    n_nonzero = sum(map_row_blocks(lambda _, block: int(np.count_nonzero(get_stored_values(block))), values))
    return missing_counts, minima, maxima, n_samples * n_features - n_nonzero
