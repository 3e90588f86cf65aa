"""Conversion of scores to an order. Among tied features, the lower index ranks first."""

import numpy as np

from fsel.errors import DataError, format_option
from fsel.linalg.workspace import Workspace
from fsel.selectors.context import SelectorResult
from fsel.utils.array_types import Array

_SCORE_BITS = 36  # scores that agree to about 11 significant digits are tied
_FINGERPRINT_BITS = 28
_PROJECTION_BITS = 34
_HASH_TABLE_SIZE = 2**16


def order_features(
    result: SelectorResult, workspace: Workspace | None, method_name: str, count: int | None = None
) -> tuple[Array, Array, Array]:
    """Return (feature_indices, score_indices, tie_group_ids), sorted by rank.

    The result holds the best `count` features, followed by at least those that tie with one of them.
    Identical columns are interchangeable, so the one with the lowest index takes the best rank among them, and
    with it the score at `score_indices`. `workspace` is None if identical columns always have equal scores.
    """
    keys = result.scores if result.lower_is_better else -result.scores
    leading = np.asarray(() if result.order is None else result.order, dtype=np.intp)
    if not len(leading) and np.isnan(keys).any():
        raise DataError(f"{method_name} failed: some scores are NaN. Check the magnitude of the values.")
    count = len(keys) if count is None else min(count, len(keys))
    is_listed = np.zeros(len(keys), bool)
    is_listed[leading] = True
    by_score = _sort_smallest(keys, np.flatnonzero(~is_listed), count - len(leading))
    score_indices = np.concatenate([leading[:count], by_score])

    duplicate_ids = (
        np.arange(len(keys)) if workspace is None else _label_duplicate_columns(workspace, score_indices)
    )
    if has_duplicates := (duplicate_ids != np.arange(len(keys))).any():
        is_unlisted_copy = np.isin(duplicate_ids, duplicate_ids[score_indices])
        is_unlisted_copy[score_indices] = False
        score_indices = np.concatenate([score_indices, np.flatnonzero(is_unlisted_copy)])
    group_ids, rounded_keys = duplicate_ids[score_indices], _round_mantissas(keys[score_indices], _SCORE_BITS)
    is_uniform = len(score_indices) == len(keys) and rounded_keys.min() == rounded_keys.max()
    if not len(leading) and is_uniform and len(np.unique(group_ids)) > 3:
        raise DataError(
            f"{method_name} gave every feature the same score ({result.scores[0]:.3g}), so there is no ranking. "
            f"Try other parameters, another {format_option('scale')} or another method."
        )
    feature_indices = score_indices.copy()
    if has_duplicates:
        feature_indices[np.argsort(group_ids, kind="stable")] = score_indices[
            np.lexsort((score_indices, group_ids))
        ]
    tie_group_ids = group_ids if len(leading) else np.unique(rounded_keys, return_inverse=True)[1]
    return feature_indices, score_indices, tie_group_ids


def _sort_smallest(keys: Array, candidates: Array, count: int) -> Array:
    """Return the `count` candidates of smallest key and those that tie with the last, sorted by rounded key."""
    if count <= 0:
        return candidates[:0]
    if count < len(candidates):
        candidate_keys = keys[candidates]
        threshold = float(np.partition(candidate_keys, count - 1)[count - 1])
        if np.isfinite(threshold):
            candidates = candidates[candidate_keys <= threshold + abs(threshold) * 2.0 ** (2 - _SCORE_BITS)]
    return candidates[np.argsort(_round_mantissas(keys[candidates], _SCORE_BITS), kind="stable")]


def _label_duplicate_columns(workspace: Workspace, columns: Array) -> Array:
    """Return the lowest index of an identical column for `columns` and their copies, else the column's own index.

    Only columns whose moments collide with those of another column are compared, by a random projection.
    """
    mean, variances = workspace.moments
    fingerprints = _round_mantissas(np.pi * np.sqrt(np.abs(variances)) + np.abs(mean), _FINGERPRINT_BITS)
    hashes = (fingerprints.view(np.int64) >> (52 - _FINGERPRINT_BITS + 1)) % _HASH_TABLE_SIZE
    is_requested = np.zeros(_HASH_TABLE_SIZE, bool)
    is_requested[hashes[columns]] = True
    suspects = np.flatnonzero(is_requested[hashes])
    _, inverse, counts = np.unique(fingerprints[suspects], return_inverse=True, return_counts=True)
    suspects = suspects[counts[inverse] > 1]
    duplicate_ids = np.arange(len(mean))
    if len(suspects):
        direction = np.random.default_rng(0).standard_normal(workspace.shape[0])
        projections = workspace.compute_centered_products(direction, suspects)
        pairs = fingerprints[suspects] + 1j * _round_mantissas(projections, _PROJECTION_BITS)
        _, first, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        duplicate_ids[suspects] = suspects[first[inverse]]
    return duplicate_ids


def _round_mantissas(values: Array, bit_count: int) -> Array:
    """Round float64 values to `bit_count` significant bits, by Veltkamp splitting."""
    with np.errstate(invalid="ignore", over="ignore"):
        scaled = values.astype(np.float64, copy=False) * (2.0 ** (53 - bit_count) + 1)
        return np.where(np.isfinite(scaled), scaled - (scaled - values), values)
