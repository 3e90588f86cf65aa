"""Highly variable genes, in three flavors. Each returns its output columns, with the score as the last row."""

from functools import partial

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev, chebpts1

from fsel.errors import DataError, format_option, format_parameter
from fsel.linalg.storage import ColumnMoments, compute_column_moments, iter_chunk_slices
from fsel.preprocessing.assay import are_counts, has_negative_values
from fsel.preprocessing.blocks import find_value_range, get_stored_values, has_any_value, map_row_blocks
from fsel.preprocessing.normalization import COUNTS_PER_SAMPLE, compute_totals
from fsel.selectors.baselines.counts import iter_batches, require_counts, sum_nonzero_terms, sum_scaled_counts
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.solvers.loess import fit_loess
from fsel.utils.array_types import Array, Values
from fsel.utils.messages import add_warning

_MAX_LOG_VALUE = 40
_INTERPOLATION_DEGREE = 96


def score_hvg(context: SelectorContext, flavor: str, bins: int, span: float, theta: float) -> SelectorResult:
    expressed_mask = context.expressed_mask
    assert expressed_mask is not None, "the method declares `reads_counts`"
    if flavor == "seurat":
        values, is_log = _get_seurat_input(context)
        compute = partial(_compute_dispersions, expressed_mask=expressed_mask, n_bins=bins, is_log=is_log)
    else:
        values = require_counts(context, f"hvg with {format_parameter('flavor', flavor)}")
        if flavor == "seurat_v3":
            workspace = context.workspace
            moments = (
                workspace.source_moments if workspace.source is values and workspace.batches is None else None
            )
            compute = partial(
                _compute_standardized_variances, expressed_mask=expressed_mask, span=span, moments=moments
            )
        else:
            compute = partial(_compute_residual_variances, theta=theta)
    weighted = [batch.shape[0] / values.shape[0] * compute(batch) for batch in iter_batches(context, values)]
    means, spreads, scores = np.sum(weighted, axis=0)[:, context.workspace.usable]
    return SelectorResult(
        scores, columns={"mean": means, "dispersion" if flavor == "seurat" else "variance": spreads}
    )


def _get_seurat_input(context: SelectorContext) -> tuple[Values, bool]:
    """Return (values, is_log): either counts or log1p values."""
    raw, source = context.raw_values, context.workspace.source
    assert raw is not None, "the method declares `reads_counts`"
    if context.normalization == "log":
        return source, True
    if context.normalization != "none":
        return raw, False
    if has_negative_values(source):
        raise DataError(
            f"hvg takes counts or log-normalized counts, but the data has negative values, down to "
            f"{find_value_range(source)[0]:.3g}. Choose an unscaled layer with {format_option('matrix')}, or use "
            "variance or auto."
        )
    if not (are_counts(source) or has_any_value(lambda stored: stored > _MAX_LOG_VALUE, source)):
        return source, True
    context.resolved["lognorm"] = True
    add_warning(
        "The values are not logarithms, so hvg normalized its own copy. "
        f"{format_option('normalize', 'lognorm')} does that for every method and for evaluation."
    )
    return source, False


def _compute_dispersions(values: Values, expressed_mask: Array, n_bins: int, is_log: bool) -> Array:
    """Return log1p(mean), the log dispersion and its z-score within a bin. The last two are 0 for a constant gene."""
    n_samples = values.shape[0]
    if is_log:
        sums, squares = sum_nonzero_terms(np.expm1, values, with_squares=True)
    else:
        totals = compute_totals(values)
        factors = COUNTS_PER_SAMPLE / np.where(totals > 0, totals, 1)
        sums, squares = sum_scaled_counts(values, factors)
    means = sums / n_samples
    variances = (squares - n_samples * means**2) / max(n_samples - 1, 1)
    is_scored, log_means = expressed_mask & (variances > 1e-12 * means**2), np.log1p(means)
    dispersions, scores = np.zeros((2, len(means)))
    dispersions[is_scored] = np.log(variances[is_scored] / means[is_scored])
    edges = np.linspace(log_means[expressed_mask].min(), log_means[expressed_mask].max(), n_bins + 1)
    bin_indices = np.searchsorted(edges[1:-1], log_means)
    for bin_index in np.unique(bin_indices[is_scored]):
        members = is_scored & (bin_indices == bin_index)
        binned = dispersions[members]
        # The only gene of a bin scores 1, as in Seurat.
        scores[members] = (binned - binned.mean()) / (binned.std(ddof=1) or 1) if len(binned) > 1 else 1
    return np.array([log_means, dispersions, scores])


def _compute_standardized_variances(
    counts: Values, expressed_mask: Array, span: float, moments: ColumnMoments | None
) -> Array:
    """Return the mean, the variance, and the variance of clipped counts relative to the mean-variance trend."""
    n_samples = counts.shape[0]
    means, variances = moments or compute_column_moments(counts)
    variances = variances * n_samples / max(n_samples - 1, 1)
    is_scored, expected = expressed_mask & (variances > 0), np.ones(len(means))
    if is_scored.any():
        expected[is_scored] = 10 ** fit_loess(
            np.log10(means[is_scored]), np.log10(variances[is_scored]), span
        )
    limits = np.where(is_scored, means + np.sqrt(expected * n_samples), np.inf)
    clipped_squares = _sum_clipped_squares(counts, means, limits)
    scores = (variances - clipped_squares / max(n_samples - 1, 1)) / expected
    return np.array([means, variances, scores * is_scored])


def _sum_clipped_squares(counts: Values, means: Array, limits: Array) -> Array:
    """Return the decrease of each column's sum of squared deviations when its counts are clipped at `limits`."""

    def sum_block(_: slice, block: Values) -> Array:
        stored, n_features = get_stored_values(block).ravel(), len(means)
        positions = np.flatnonzero(stored > limits.min())
        columns = positions % n_features if isinstance(block, np.ndarray) else block.indices[positions]
        deviations, bounds = stored[positions] - means[columns], (limits - means)[columns]
        return np.bincount(columns, np.where(deviations > bounds, deviations**2 - bounds**2, 0), n_features)

    return np.asarray(sum(map_row_blocks(sum_block, counts)))


def _compute_residual_variances(counts: Values, theta: float) -> Array:
    """Return the mean, the variance, and the variance of the clipped negative binomial Pearson residuals."""
    n_samples, totals = counts.shape[0], compute_totals(counts)
    means, variances = compute_column_moments(counts)
    fractions, limit = means / (means.sum() or 1), np.sqrt(n_samples)

    def compute_residuals(count: Array | int, expected: Array) -> Array:
        deviations = np.sqrt(np.maximum(expected + expected**2 / theta, 1e-300))
        return np.asarray(np.clip((count - expected) / deviations, -limit, limit))

    def compute_corrections(count: Array, total: Array, fraction: Array) -> Array:
        residuals, of_zeros = (
            compute_residuals(count, total * fraction),
            compute_residuals(0, total * fraction),
        )
        return np.array([residuals - of_zeros, residuals**2 - of_zeros**2])

    distinct_totals, multiplicities = np.unique(totals, return_counts=True)

    def sum_zero_residuals(feature_fractions: Array, power: int) -> Array:
        spans = iter_chunk_slices(len(feature_fractions), len(distinct_totals))
        blocks = (-compute_residuals(0, np.outer(feature_fractions[span], distinct_totals)) for span in spans)
        return np.concatenate([block**power @ multiplicities for block in blocks])

    # Start from the sums for a column of zeros, and correct them at the non-zero values.
    sums = sum_nonzero_terms(compute_corrections, counts, totals, fractions)
    detected = np.flatnonzero(fractions)
    log_fractions = np.log(fractions[detected])
    for power in (1, 2):
        if theta < n_samples and len(detected) > _INTERPOLATION_DEGREE and np.ptp(log_fractions) > 0:
            # No zero's residual is clipped, so the sum is analytic in the log fraction and can be interpolated.
            nodes = np.interp(
                chebpts1(_INTERPOLATION_DEGREE + 1), [-1, 1], [log_fractions.min(), log_fractions.max()]
            )
            log_sums = np.log(sum_zero_residuals(np.exp(nodes), power))
            interpolant = Chebyshev.fit(nodes, log_sums, _INTERPOLATION_DEGREE)
            sums[power - 1, detected] += (-1) ** power * np.exp(interpolant(log_fractions))
        elif len(detected):
            sums[power - 1, detected] += (-1) ** power * sum_zero_residuals(fractions[detected], power)
    scores = sums[1] / n_samples - (sums[0] / n_samples) ** 2
    return np.array([means, variances * n_samples / max(n_samples - 1, 1), scores])
