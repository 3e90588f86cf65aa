"""Normalizations. Each estimates a size for every sample, and then transforms the values given that size."""

import numpy as np

from fsel.linalg.matrix import get_working_dtype
from fsel.linalg.storage import densify, replace_data, to_float64
from fsel.linalg.streaming import get_positive_summary, get_streamed
from fsel.preprocessing.blocks import compute_per_sample, get_stored_values, map_row_blocks
from fsel.utils.array_types import Array, Values
from fsel.utils.memory import require_memory

COUNTS_PER_SAMPLE = 10_000
_PRIOR_COUNT = 2
_RATIO_TRIM = 0.3
_ABUNDANCE_TRIM = 0.05


class Normalizer:
    """log1p, and the base class of the other normalizations. A missing value stays missing."""

    description = "log1p"
    depends_on_other_samples = False
    preserves_zeros = True

    def __init__(self, n_features: int) -> None:
        self.size_features: Array = np.ones(n_features, bool)  # the features from which sizes are estimated

    def fit(self, values: Values, expressed_mask: Array) -> Array:
        """Fit to the training samples, and return their sizes."""
        return self.compute_sizes(values)

    def compute_sizes(self, values: Values, present_mask: Array | None = None) -> Array:
        """Return the positive size of each sample, from the features in `present_mask`."""
        mask = self.size_features if present_mask is None else self.size_features & present_mask
        sizes = self._compute_masked_sizes(values, mask)
        return np.where(sizes > 0, sizes, 1.0)

    def transform(self, values: Values, sizes: Array) -> Values:
        """Return the normalized values, which are sparse if `values` are and zeros are preserved."""
        if self.preserves_zeros and (streamed := get_streamed(values)) is not None:
            return streamed.map_values(self._transform_in_place, sizes, get_working_dtype(values))
        if self.preserves_zeros and not isinstance(values, np.ndarray):
            data = _allocate_like(values)
            row_starts = values.indptr

            def transform_sparse_block(rows: slice, block: Values) -> None:
                output = data[row_starts[rows.start] : row_starts[rows.stop]]
                output[:] = get_stored_values(block)
                row_lengths = np.diff(row_starts[rows.start : rows.stop + 1])
                self._transform_in_place(output, np.repeat(sizes[rows].astype(data.dtype), row_lengths))

            list(map_row_blocks(transform_sparse_block, values))
            return replace_data(values, data)
        result = _allocate_like(np.broadcast_to(np.zeros((), values.dtype), values.shape))

        def transform_dense_block(rows: slice, block: Values) -> None:
            result[rows] = block
            self._transform_in_place(result[rows], sizes[rows, None].astype(result.dtype))

        list(map_row_blocks(transform_dense_block, values, dense=True))
        return result

    def _compute_masked_sizes(self, values: Values, mask: Array) -> Array:
        return compute_per_sample(
            lambda block: self._compute_block_sizes(block, mask), values, dense=not self.preserves_zeros
        )

    def _compute_block_sizes(self, block: Values, mask: Array) -> Array:
        return np.ones(block.shape[0])

    def _transform_in_place(self, values: Array, sizes: Array) -> None:
        np.log1p(values, out=values, where=values >= 0)


class TotalCountNormalizer(Normalizer):
    description = f"log1p of counts per {COUNTS_PER_SAMPLE:,}"

    def _compute_masked_sizes(self, values: Values, mask: Array) -> Array:
        return compute_totals(values, mask) / COUNTS_PER_SAMPLE

    def _transform_in_place(self, values: Array, sizes: Array) -> None:
        values /= sizes
        with np.errstate(invalid="ignore"):  # -inf is a missing value
            if values.dtype == np.float32:  # log is five times as fast as log1p, and is off by under 1e-7
                np.log(np.add(values, 1, out=values), out=values)
            else:
                np.log1p(values, out=values)


class MedianNormalizer(Normalizer):
    description = "log2, with each sample centered on its median"
    preserves_zeros = False

    def _compute_block_sizes(self, block: Values, mask: Array) -> Array:
        return np.exp2(compute_row_quantiles(_compute_log2(to_float64(densify(block)[:, mask])), 0.5))

    def _transform_in_place(self, values: Array, sizes: Array) -> None:
        values[:] = _compute_log2(values) - np.log2(sizes)


class LogRatioNormalizer(Normalizer):
    """The centered log-ratio. A zero is replaced by half the smallest positive training value."""

    description = "centered log-ratios"
    depends_on_other_samples = True
    preserves_zeros = False

    def fit(self, values: Values, expressed_mask: Array) -> Array:
        def find_smallest_positive(_: slice, block: Values) -> float:
            stored = to_float64(get_stored_values(block))
            return float(stored.min(where=stored > 0, initial=np.inf))

        smallest = min(map_row_blocks(find_smallest_positive, values))
        self.zero_replacement = smallest / 2 if smallest < np.inf else 1.0
        self.size_features = expressed_mask
        return self.compute_sizes(values)

    def _compute_block_sizes(self, block: Values, mask: Array) -> Array:
        logs = np.log(np.maximum(to_float64(densify(block)[:, mask]), self.zero_replacement))
        is_observed = np.isfinite(logs)
        return to_float64(
            np.exp(logs.sum(axis=1, where=is_observed) / np.maximum(is_observed.sum(axis=1), 1))
        )

    def _transform_in_place(self, values: Array, sizes: Array) -> None:
        values[:] = np.log(np.maximum(values, self.zero_replacement) / sizes)


class TrimmedMeanNormalizer(Normalizer):
    """log2 counts per million, with library sizes scaled by the trimmed mean of M values.

    See Robinson & Oshlack, Genome Biology 11, 2010. Another sample is compared with the training reference.
    """

    description = "log2 counts per million with TMM factors"
    depends_on_other_samples = True
    preserves_zeros = False

    def fit(self, values: Values, expressed_mask: Array) -> Array:
        def summarize_block(block: Values) -> Array:
            counts = _replace_missing_with_zero(densify(block)[:, expressed_mask])
            upper_quartiles = compute_row_quantiles(counts, 0.75)
            return np.column_stack([counts.sum(axis=1), upper_quartiles, np.sqrt(counts).sum(axis=1)])

        totals, upper_quartiles, root_sums = compute_per_sample(summarize_block, values, dense=True).T
        totals = np.where(totals > 0, totals, 1)
        quartile_ratios = upper_quartiles / totals
        if np.median(quartile_ratios) > 0:
            reference_row = int(np.abs(quartile_ratios - quartile_ratios.mean()).argmin())
        else:
            reference_row = int(root_sums.argmax())
        self.size_features, self.factor_scale = expressed_mask, 1.0
        self.reference = _replace_missing_with_zero(densify(values[reference_row : reference_row + 1])[0])
        self.reference_total = totals[reference_row]
        sizes = self.compute_sizes(values)
        self.factor_scale = 1 / np.exp(np.log(sizes / totals).mean())  # the factors multiply to 1
        sizes *= self.factor_scale
        self.mean_size = float(sizes.mean())
        return sizes

    def _compute_block_sizes(self, block: Values, mask: Array) -> Array:
        counts, reference = _replace_missing_with_zero(densify(block)[:, mask]), self.reference[mask]
        totals = counts.sum(axis=1)
        factors = [
            self._compute_factor(row, total, reference) for row, total in zip(counts, totals, strict=True)
        ]
        return to_float64(totals * factors * self.factor_scale)

    def _compute_factor(self, counts: Array, total: float, reference: Array) -> float:
        shared = np.flatnonzero((counts > 0) & (reference > 0))
        if not len(shared):
            return 1.0
        counts, reference, reference_total = counts[shared], reference[shared], self.reference_total
        fractions, reference_fractions = counts / total, reference / reference_total
        log_ratios = np.log2(fractions / reference_fractions)
        abundances = (np.log2(fractions) + np.log2(reference_fractions)) / 2
        kept = np.flatnonzero(
            _find_untrimmed(log_ratios, _RATIO_TRIM) & _find_untrimmed(abundances, _ABUNDANCE_TRIM)
        )
        variances = 1 / counts[kept] - 1 / total + 1 / reference[kept] - 1 / reference_total
        if not len(kept) or variances.min() <= 0:
            return 1.0
        return float(np.exp2(np.average(log_ratios[kept], weights=1 / variances)))

    def _transform_in_place(self, values: Array, sizes: Array) -> None:
        prior_counts = _PRIOR_COUNT * sizes / self.mean_size
        values += prior_counts
        values *= 1e6 / (sizes + 2 * prior_counts)
        with np.errstate(invalid="ignore"):  # -inf is a missing value
            np.log2(values, out=values)


NORMALIZERS: dict[str, type[Normalizer]] = {
    "log": Normalizer,
    "lognorm": TotalCountNormalizer,
    "tmm": TrimmedMeanNormalizer,
    "log2": MedianNormalizer,
    "clr": LogRatioNormalizer,
}


def compute_totals(values: Values, mask: Array | None = None) -> Array:
    """Return the sum of each sample over the columns in `mask`, without missing values."""
    columns = np.ones(values.shape[1], bool) if mask is None else mask
    if columns.all() and (summary := get_positive_summary(values)) is not None:
        return summary.row_sums
    return compute_per_sample(lambda block: _sum_rows(block, columns), values)


def _sum_rows(block: Values, mask: Array) -> Array:
    """Return the sum of each row over the columns in `mask`, without missing values."""
    weights = mask.astype(np.float64)
    with np.errstate(invalid="ignore"):
        if isinstance(block, np.ndarray) or not (mask.all() and np.diff(block.indptr).all()):
            sums = to_float64(block @ weights)
        else:
            sums = np.add.reduceat(block.data, block.indptr[:-1], dtype=np.float64)
    if np.isfinite(sums).all():
        return sums
    observed = _replace_missing_with_zero(get_stored_values(block))
    return to_float64(
        (observed if isinstance(block, np.ndarray) else replace_data(block, observed)) @ weights
    )


def compute_row_quantiles(block: Array, quantile: float) -> Array:
    """Return the linearly interpolated quantile of the finite values of each row, or 0 if it has none."""
    if not block.shape[1]:
        return np.zeros(len(block))
    is_finite = np.isfinite(block)
    ordered = np.where(is_finite, block, np.inf)
    ordered.sort(axis=1)
    last = is_finite.sum(axis=1) - 1
    ordered[last < 0] = 0
    positions, rows = quantile * np.maximum(last, 0), np.arange(len(block))
    lower, upper = (
        ordered[rows, np.floor(positions).astype(int)],
        ordered[rows, np.ceil(positions).astype(int)],
    )
    return to_float64(lower + (upper - lower) * (positions % 1))


def _find_untrimmed(values: Array, trim: float) -> Array:
    """Return a mask of the values whose rank is outside both tails. Tied values share their mean rank."""
    ordered, n_trimmed = np.sort(values), int(len(values) * trim)
    lower, upper = ordered[n_trimmed], ordered[-1 - n_trimmed]
    starts, stops = (
        ordered.searchsorted([lower, upper], "left"),
        ordered.searchsorted([lower, upper], "right"),
    )
    lower_rank, upper_rank = (starts + stops + 1) / 2
    is_above = values >= lower if lower_rank >= n_trimmed + 1 else values > lower
    is_below = values <= upper if upper_rank <= len(values) - n_trimmed else values < upper
    return np.asarray(is_above & is_below)


def _allocate_like(values: Values) -> Array:
    dtype = np.dtype(get_working_dtype(values))
    index_bytes = 0 if isinstance(values, np.ndarray) else values.indices.itemsize
    require_memory(
        values.size * (values.dtype.itemsize + index_bytes + dtype.itemsize), "Normalizing the data"
    )
    return np.empty(get_stored_values(values).shape, dtype)


def _compute_log2(values: Array) -> Array:
    return np.asarray(np.log2(np.where(values > 0, values, np.nan)))


def _replace_missing_with_zero(values: Array) -> Array:
    return to_float64(np.where(np.isfinite(values), values, 0) if values.dtype.kind == "f" else values)
