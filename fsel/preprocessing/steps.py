"""The preprocessing steps in their order: expression filter, normalization and imputation."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.linalg.storage import ColumnMoments, compute_column_moments
from fsel.linalg.streaming import get_positive_summary
from fsel.preprocessing.assay import COUNT_ASSAYS, AssayGuess
from fsel.preprocessing.blocks import count_per_feature, has_any_value
from fsel.preprocessing.config import PreprocessingConfig
from fsel.preprocessing.filtering import ExpressionFilter, build_expression_filter, find_constant_features
from fsel.preprocessing.imputation import impute_values
from fsel.preprocessing.normalization import NORMALIZERS, Normalizer
from fsel.utils.array_types import Array, Values


@dataclass(frozen=True)
class PreprocessingPlan:
    """The decisions that are made once for the whole input, and that every fit on some of its samples shares."""

    config: PreprocessingConfig
    guess: AssayGuess
    assay: str | None  # the assay whose defaults apply
    normalize: str
    missing: str
    included: Array
    excluded: Array

    @property
    def has_counts(self) -> bool:
        return self.assay in COUNT_ASSAYS


class _NormalizedValues(NamedTuple):
    normalizer: Normalizer | None
    values: Values  # with their missing values


class _ImputedValues(NamedTuple):
    values: Values
    moments: ColumnMoments
    missing_counts: Array


@dataclass(eq=False)
class FittedSteps:
    """The steps as fitted to `raw`, with their results. Each runs on first use, and none removes a column."""

    plan: PreprocessingPlan
    raw: Values

    @property
    def expression_filter(self) -> ExpressionFilter:
        return self._fitted_filter[0]

    @property
    def expressed_mask(self) -> Array:
        return self._fitted_filter[1]

    @property
    def normalizer(self) -> Normalizer | None:
        return self._normalized.normalizer

    @property
    def normalized(self) -> Values:
        """The normalized values, with their missing values."""
        return self._normalized.values

    @property
    def values(self) -> Values:
        """The normalized values, without missing values."""
        return self._imputed.values

    @property
    def moments(self) -> ColumnMoments:
        return self._imputed.moments

    @cached_property
    def missing_counts(self) -> Array:
        """The number of missing values of each feature."""
        return (
            np.zeros(self.raw.shape[1], np.intp)
            if self.has_complete_sparse_counts
            else self._imputed.missing_counts
        )

    @cached_property
    def constant_mask(self) -> Array:
        if self.has_complete_sparse_counts and self._detection_counts.max() < self.raw.shape[0]:
            return np.asarray(self._detection_counts == 0)  # any other feature has zeros and positive values
        with np.errstate(over="ignore"):
            mask = find_constant_features(self.moments)
        # These normalizations make a feature of zeros vary with the size of the sample.
        return mask | (self._detection_counts == 0) if self.plan.normalize in ("tmm", "clr") else mask

    @cached_property
    def has_complete_sparse_counts(self) -> bool:
        """If True, the result can be described without normalizing, which a method for raw counts never needs."""
        if self.plan.normalize != "lognorm" or isinstance(self.raw, np.ndarray):
            return False
        is_positive = get_positive_summary(self.raw) is not None
        return is_positive or not has_any_value(lambda stored: ~np.isfinite(stored), self.raw)

    def refit_rows(self, raw_rows: Values, rows: Array) -> "FittedSteps":
        """Return the steps fitted to `raw_rows`, which are `rows` of `raw`."""
        steps = FittedSteps(self.plan, raw_rows)
        if self.normalizer is not None and not self.normalizer.depends_on_other_samples:
            steps._normalized = _NormalizedValues(self.normalizer, self.normalized[rows])
        return steps

    def transform(self, raw: Values, absent_mask: Array | None) -> Values:
        """Apply the steps to other samples, whose cohort did not measure the features in `absent_mask`."""
        if (normalizer := self.normalizer) is not None:
            sizes = normalizer.compute_sizes(raw, None if absent_mask is None else ~absent_mask)
            if absent_mask is not None and absent_mask.any():
                full_sizes = normalizer.compute_sizes(self.raw)
                sizes *= np.median(full_sizes / normalizer.compute_sizes(self.raw, ~absent_mask))
            raw = normalizer.transform(raw, sizes)
        return impute_values(raw, self.normalized, self.plan.missing, absent_mask)

    def find_incomplete_features(self) -> Array:
        """Return the features that have too many missing values, other than the excluded ones."""
        plan, n_samples = self.plan, self.raw.shape[0]
        max_fraction = 0 if plan.missing == "drop" else plan.config.max_missing
        is_incomplete = self.missing_counts == n_samples
        if max_fraction is not None:
            is_incomplete |= self.missing_counts / n_samples > max_fraction
        is_incomplete[plan.excluded] = False
        return np.flatnonzero(is_incomplete)

    @cached_property
    def _detection_counts(self) -> Array:
        if (summary := get_positive_summary(self.raw)) is not None:
            return summary.column_counts
        return count_per_feature(lambda stored: stored > 0, self.raw)

    @cached_property
    def _fitted_filter(self) -> tuple[ExpressionFilter, Array]:
        (n_samples, n_features), config = self.raw.shape, self.plan.config
        expression_filter = build_expression_filter(
            self.plan.assay, n_samples, config.min_count, config.min_samples
        )
        if not expression_filter.min_samples:
            return expression_filter, np.ones(n_features, bool)
        if expression_filter.min_count is None:
            mask = self._detection_counts >= expression_filter.min_samples
        else:
            mask = expression_filter.find_passing_features(self.raw)
        if config.min_count is None and config.min_samples is None and mask.sum() < 2:
            return ExpressionFilter(None, 0), np.ones(n_features, bool)  # the defaults do not suit this data
        return expression_filter, mask

    @cached_property
    def _normalized(self) -> _NormalizedValues:
        if self.plan.normalize == "none":
            return _NormalizedValues(None, self.raw)
        normalizer, mask = NORMALIZERS[self.plan.normalize](self.raw.shape[1]), self.expressed_mask
        if normalizer.depends_on_other_samples and not self.expression_filter.min_samples:
            mask = self._detection_counts > 0
        return _NormalizedValues(normalizer, normalizer.transform(self.raw, normalizer.fit(self.raw, mask)))

    @cached_property
    def _imputed(self) -> _ImputedValues:
        normalized = self.normalized
        moments = compute_column_moments(normalized)
        if np.isfinite(moments.mean).all():
            return _ImputedValues(normalized, moments, np.zeros(normalized.shape[1], np.intp))
        values = impute_values(normalized, normalized, self.plan.missing)
        missing_counts = count_per_feature(lambda stored: ~np.isfinite(stored), normalized)
        return _ImputedValues(values, compute_column_moments(values), missing_counts)
