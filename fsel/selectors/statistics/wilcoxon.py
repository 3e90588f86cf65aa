"""The rank-sum test of each class against the rest. Only the stored values of sparse data are sorted."""

from itertools import pairwise

import numpy as np
from scipy.special import chdtrc, ndtr

from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import (
    BLOCK_VALUES,
    CACHE_BLOCK_VALUES,
    iter_chunk_slices,
    replace_data,
    split_row_blocks,
)
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.statistics.results import TargetDesign, build_effect_columns, build_significance_columns
from fsel.utils.array_types import Array, Sparse, Values
from fsel.utils.threads import map_parallel

_MAX_TRANSPOSED_VALUES = 2**25


def score_wilcoxon(context: SelectorContext) -> SelectorResult:
    design, n_samples = TargetDesign(context), context.workspace.shape[0]
    rank_sums, squares = _compute_rank_statistics(context, design)
    variances = np.maximum(squares, 1e-12) / design.null_degrees_of_freedom
    class_norms = np.maximum((design.residuals**2).sum(axis=0), design.tolerance)
    z_scores = rank_sums / np.sqrt(np.outer(variances, class_norms))
    if context.n_classes == 2:
        codes = (z_scores[:, 1] > 0).astype(np.intp)
        correction = 0.5 if design.nuisance is None else 0
        p_values = 2 * ndtr(
            -np.maximum(np.abs(rank_sums[:, 1]) - correction, 0) / np.sqrt(variances * class_norms[1])
        )
    else:
        # Among classes with equal |z|, one with high values is the more useful description.
        codes = np.maximum(z_scores * (1 + 1e-9), -z_scores).argmax(axis=1)
        whitening = design.compute_whitening(design.residuals)
        p_values = chdtrc(whitening.shape[1], ((rank_sums @ whitening) ** 2).sum(axis=1) / variances)
    best = np.arange(len(codes)), codes
    auc = np.clip(0.5 + rank_sums[best] / (n_samples * class_norms[codes]), 0, 1)
    columns = build_effect_columns(context, codes) | {"auc": auc} | build_significance_columns(p_values)
    scores = np.abs(z_scores[best])
    order = np.lexsort((-np.abs(columns["effect"]).astype(np.float32), -scores.round(9)))
    return SelectorResult(scores, order, columns=columns)


def _compute_rank_statistics(context: SelectorContext, design: TargetDesign) -> tuple[Array, Array]:
    """Return the products of the ranks with the adjusted class indicators, and their residual sums of squares."""
    values, columns = context.workspace.source, context.workspace.usable
    n_samples, n_classes = design.residuals.shape

    def summarize_ranks(ranks: Values) -> Array:
        """`ranks` has features in rows, and may be shifted by a constant in each."""
        if design.nuisance is not None:
            by_sample = ranks.T if isinstance(ranks, np.ndarray) else ranks.T.tocsr()
            squares = n_samples * Matrix.from_values(by_sample, None, design.nuisance).variances
            return np.column_stack([ranks @ design.residuals, squares])
        if isinstance(ranks, np.ndarray):
            return np.column_stack([ranks @ design.residuals, n_samples * ranks.var(axis=1)])
        by_class = type(ranks)((ranks.shape[0], n_classes), dtype=ranks.dtype)
        by_class.data, by_class.indptr = ranks.data, ranks.indptr
        by_class.indices = codes.take(ranks.indices).astype(ranks.indptr.dtype, copy=False)
        class_sums = by_class.toarray()  # sums the entries of a class
        sums = class_sums.sum(axis=1)
        squares = replace_data(ranks, ranks.data**2).sum(axis=1) - sums**2 / n_samples
        return np.column_stack([class_sums - np.outer(sums, class_fractions), squares])

    codes, class_fractions = context.y.astype(np.int32), np.bincount(context.y) / n_samples
    block_values = 2 * CACHE_BLOCK_VALUES if design.nuisance is None else BLOCK_VALUES
    results: list[Array] = []
    if isinstance(values, np.ndarray):
        spans = iter_chunk_slices(len(columns), n_samples, block_values)
        results += map_parallel(
            lambda span: summarize_ranks(_rank_dense_rows(values[:, columns[span]].T)), spans
        )
        stacked = np.vstack(results)
    else:
        for span in iter_chunk_slices(values.shape[1], values.nnz // values.shape[1], _MAX_TRANSPOSED_VALUES):
            by_feature = (values if span.stop - span.start == values.shape[1] else values[:, span]).T.tocsr()
            by_feature.eliminate_zeros()
            blocks = split_row_blocks(by_feature, block_values)
            results += map_parallel(lambda item: summarize_ranks(_rank_sparse_rows(item[1])), blocks)
        stacked = np.vstack(results)[columns]
    return stacked[:, :-1], stacked[:, -1]


def _rank_dense_rows(block: Array) -> Array:
    block = np.ascontiguousarray(block)
    starts = np.arange(0, block.size, block.shape[1])
    order, ranks = (block.argsort(axis=1) + starts[:, None]).ravel(), np.empty(block.size)
    ranks[order] = _compute_midranks(block.ravel()[order], starts)
    return ranks.reshape(block.shape) - starts[:, None]


def _rank_sparse_rows(block: Sparse) -> Sparse:
    """Return the rank of each stored value within its row, minus the rank of that row's zeros."""
    starts, lengths = block.indptr[:-1], np.diff(block.indptr)
    data, indices = _sort_rows(block)
    ranks = _compute_midranks(data, starts)
    zero_counts, is_negative = block.shape[1] - lengths, data < 0
    offsets = (zero_counts - 1) / 2 - starts
    if is_negative.any():
        offsets -= np.diff(np.append(0, is_negative.cumsum())[block.indptr])
        ranks -= is_negative * np.repeat(zero_counts, lengths)
    ranks += np.repeat(offsets, lengths)
    result = replace_data(block, ranks)
    result.indices = indices
    return result


def _sort_rows(block: Sparse) -> tuple[Array, Array]:
    """Return (data, indices), sorted by value within each row."""
    bounds = list(pairwise(block.indptr.tolist()))
    if block.dtype != np.float32 or block.data.min(initial=0) < 0:
        order = np.concatenate([block.data[start:stop].argsort() + start for start, stop in bounds])
        return block.data[order], block.indices[order]
    # Positive floats have the order of their bits, and sorting packed pairs is faster than an argsort.
    keys = block.data.view(np.int32).astype(np.int64) << 32 | block.indices
    for start, stop in bounds:
        keys[start:stop].sort()
    return keys >> 32, (keys & 0xFFFFFFFF).astype(block.indices.dtype)


def _compute_midranks(ordered: Array, segment_starts: Array) -> Array:
    """Return each value's position from 1, where equal neighbors in a segment share their mean position."""
    is_run_start = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_run_start[1:-1])
    is_run_start[segment_starts] = True
    boundaries = np.flatnonzero(is_run_start)
    return np.repeat((boundaries[:-1] + boundaries[1:] + 1) / 2, np.diff(boundaries))
