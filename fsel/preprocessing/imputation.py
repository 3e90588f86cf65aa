"""Replacement of missing values, which are NaN or infinite."""

import numpy as np

from fsel.linalg.matrix import get_working_dtype
from fsel.linalg.storage import densify, iter_chunk_slices, replace_data, to_float64
from fsel.linalg.streaming import load_values
from fsel.preprocessing.blocks import compute_per_sample, get_dense_columns, get_stored_values, map_row_blocks
from fsel.preprocessing.normalization import compute_row_quantiles
from fsel.utils.array_types import Array, Values

_CENSORED_QUANTILE = 0.01


def find_missing_values(values: Values) -> tuple[Array, Array]:
    """Return (rows, columns) of the missing values, in row-major order."""

    def find_in_block(rows: slice, block: Values) -> Array:
        positions = np.flatnonzero(~np.isfinite(get_stored_values(block)))
        if isinstance(block, np.ndarray):
            block_rows, columns = np.divmod(positions, block.shape[1])
        else:
            block_rows, columns = (
                np.searchsorted(block.indptr, positions, "right") - 1,
                block.indices[positions],
            )
        return np.array([rows.start + block_rows, columns])

    rows, columns = np.hstack(list(map_row_blocks(find_in_block, values)))
    return rows, columns


def impute_values(values: Values, training: Values, policy: str, absent_mask: Array | None = None) -> Values:
    """Return `values` without missing values.

    The policy "min" takes a low quantile of the sample itself, and "median" the feature's median in `training`.
    Any other policy takes the feature's mean in `training`, as does "min" for the features in `absent_mask`.
    """
    rows, columns = find_missing_values(values)
    if not len(rows):
        return values
    values, training = (load_values(values),) * 2 if training is values else (values, training)
    replacements, is_by_feature = np.empty(len(rows)), np.ones(len(rows), bool)
    if policy == "min":
        replacements = compute_per_sample(_estimate_detection_limits, values, dense=True)[rows]
        is_by_feature = np.zeros(len(rows), bool) if absent_mask is None else absent_mask[columns]
    features, inverse = np.unique(columns[is_by_feature], return_inverse=True)
    replacements[is_by_feature] = _compute_feature_centers(training, features, policy)[inverse]

    stored = get_stored_values(values)
    filled = stored.astype(np.promote_types(stored.dtype, get_working_dtype(values)))
    filled[~np.isfinite(stored)] = replacements
    return filled if isinstance(values, np.ndarray) else replace_data(values, filled)


def _estimate_detection_limits(block: Values) -> Array:
    return compute_row_quantiles(to_float64(densify(block)), _CENSORED_QUANTILE)


def _compute_feature_centers(training: Values, features: Array, policy: str) -> Array:
    """Return the median or the mean of the finite values of `features`, or 0 for a feature that has none."""
    centers = np.empty(len(features))
    for span in iter_chunk_slices(len(features), training.shape[0], 2**24):
        block = get_dense_columns(training, features[span])
        if policy == "median":
            centers[span] = compute_row_quantiles(block.T, 0.5)
        else:
            is_finite = np.isfinite(block)
            centers[span] = block.sum(axis=0, where=is_finite) / np.maximum(is_finite.sum(axis=0), 1)
    return centers
