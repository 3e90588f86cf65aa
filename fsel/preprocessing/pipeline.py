"""From a Dataset to the data that methods and evaluation work on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_list
from fsel.linalg.streaming import load_values
from fsel.linalg.workspace import Workspace
from fsel.preprocessing.assay import COUNT_ASSAYS, has_negative_values
from fsel.preprocessing.blocks import convert_storage_format
from fsel.preprocessing.config import PreprocessingConfig
from fsel.preprocessing.design import Design
from fsel.preprocessing.diagnostics import (
    check_magnitude,
    check_missing_values,
    report_constant_features,
    report_filtered_features,
)
from fsel.preprocessing.filtering import count_observed_values
from fsel.preprocessing.imputation import impute_values
from fsel.preprocessing.normalization import NORMALIZERS
from fsel.preprocessing.planning import describe_normalization, plan_preprocessing
from fsel.preprocessing.steps import FittedSteps, PreprocessingPlan
from fsel.preprocessing.target import Target, encode_target, find_contrast_rows
from fsel.utils.array_types import Array, Values
from fsel.utils.messages import add_note

# If the median sample has this many non-zero values, a sample with none is a failed measurement.
_MIN_TYPICAL_NONZERO_COUNT = 100


@dataclass(eq=False)
class PreprocessedData:
    """Samples with the steps that were fitted to them. Feature indices always refer to the input's columns."""

    raw: Dataset
    steps: FittedSteps
    target: Target | None
    sample_indices: Array  # the rows of the input
    # Whether the adjustment for batches and covariates reads the target, to leave its effect in the data.
    # If None, it does so in `supervised` only.
    protects_target: bool | None = None
    skips_normalization: bool = False  # whether `workspace` holds the raw counts

    @cached_property
    def dataset(self) -> Dataset:
        """`raw` with finite, normalized values. It is not adjusted for batches or covariates."""
        return replace(self.raw, X=self.steps.values)

    @property
    def plan(self) -> PreprocessingPlan:
        return self.steps.plan

    @property
    def missing(self) -> str:
        return self.plan.missing

    @property
    def normalize(self) -> str:
        return self.plan.normalize

    @property
    def included(self) -> Array:
        return self.plan.included

    @cached_property
    def removed(self) -> dict[str, Array]:
        """The features that are never ranked, by reason."""
        incomplete = self.steps.find_incomplete_features()
        return {
            "excluded": self.plan.excluded,
            "missing values": incomplete[~np.isin(incomplete, self.included)],
        }

    @cached_property
    def kept(self) -> Array:
        """The features that are not removed: the usable, the filtered and the constant ones."""
        return np.flatnonzero(self._kept_mask)

    @property
    def usable(self) -> Array:
        """The features that a method scores."""
        return self.workspace.usable if self.design.names else self._candidates

    @cached_property
    def filtered(self) -> Array:
        """The kept features that vary but fail the expression filter."""
        return np.flatnonzero(self._kept_mask & ~self.steps.constant_mask & ~self.steps.expressed_mask)

    @cached_property
    def constant(self) -> Array:
        """The kept features that do not vary, or that the batches and covariates determine."""
        mask = self._kept_mask.copy()
        mask[self.usable] = mask[self.filtered] = False
        return np.flatnonzero(mask)

    @property
    def unscored(self) -> Array:
        """The kept features that are not usable, in the order in which they end a ranking."""
        return np.concatenate([self.filtered, self.constant])

    @cached_property
    def design(self) -> Design:
        return Design.from_dataset(self.raw)

    @cached_property
    def batches(self) -> Array | None:
        """A code for each sample's combination of batches and categorical covariates."""
        return self.design.get_strata()

    @cached_property
    def workspace(self) -> Workspace:
        steps, usable = self.steps, self._candidates
        adjustment = self.design.build_adjustment(self.target if self.protects_target else None)
        if self.skips_normalization:
            return Workspace(steps.raw, usable)
        workspace = Workspace(steps.values, usable, self.batches, adjustment, steps.moments)
        if adjustment is None or not len(usable):
            return workspace
        tolerance = max(1e-12, 100 * workspace.matrix.precision if workspace.matrix.is_sparse else 0)
        varies = workspace.matrix.variances > tolerance * steps.moments.variances[usable]
        if varies.all():
            return workspace
        return Workspace(steps.values, usable[varies], self.batches, adjustment, steps.moments)

    @cached_property
    def labeled(self) -> "PreprocessedData":
        """The samples that have a label."""
        assert self.target is not None
        mask = self.target.labeled_mask
        return self if mask.all() else self.take_samples(np.flatnonzero(mask))

    @cached_property
    def supervised(self) -> "PreprocessedData":
        """The data for a method that reads labels. Raises DataError if a covariate determines the target."""
        assert self.target is not None
        if not self.design.names or self.protects_target is not None:
            return self
        self.design.check_confounding(self.target)
        return replace(self, protects_target=True)

    @cached_property
    def as_counts(self) -> "PreprocessedData":
        """The data for a method that models counts, with the expression filter even if they were not normalized."""
        plan = self.plan
        if self.steps.has_complete_sparse_counts and not self.design.names:
            return replace(self, skips_normalization=True)
        if plan.has_counts or plan.guess.name not in COUNT_ASSAYS:
            return self
        assay = "single-cell" if plan.guess.is_tentative else plan.guess.name
        return replace(self, steps=FittedSteps(replace(plan, assay=assay), self.raw.X))

    @cached_property
    def complete_raw_values(self) -> Values:
        """The values before normalization, with the missing ones filled."""
        raw = self.raw.X
        return impute_values(raw, raw, self.missing) if self.steps.missing_counts.any() else raw

    def take_samples(self, rows: Array) -> "PreprocessedData":
        """Fit every step again to `rows` alone, as for a fold or a resample. Adds no messages."""
        raw = self.raw.take_samples(rows)
        steps = self.steps.refit_rows(raw.X, rows)
        return PreprocessedData(raw, steps, self._encode_same_target(raw), self.sample_indices[rows])

    def replace_metadata(self, **dataset_fields: Any) -> "PreprocessedData":
        """Return a copy that shares the fitted steps, with other sample metadata such as `labels`."""
        raw = replace(self.raw, **dataset_fields)
        return PreprocessedData(raw, self.steps, self._encode_same_target(raw), self.sample_indices)

    def transform(self, dataset: Dataset, absent_features: Array | None = None) -> Values:
        """Apply the fitted steps to other raw samples with the same features, and fill all missing values.

        `absent_features` are the columns of NaN that stand for features which their cohort did not measure.
        """
        if self.steps.normalizer is not None and has_negative_values(dataset.X):
            raise DataError(
                f"The test data has negative values, so it cannot be normalized ({self.normalize}) as the training "
                "data was. Give both on the same scale."
            )
        absent_mask = (
            None if absent_features is None else np.isin(np.arange(dataset.shape[1]), absent_features)
        )
        return self.steps.transform(dataset.X, absent_mask)

    @cached_property
    def _candidates(self) -> Array:
        """The features that are usable unless the batches and covariates determine them."""
        return np.flatnonzero(self._kept_mask & self.steps.expressed_mask & ~self.steps.constant_mask)

    @cached_property
    def _kept_mask(self) -> Array:
        mask = np.ones(self.raw.shape[1], bool)
        for features in self.removed.values():
            mask[features] = False
        return mask

    def _encode_same_target(self, raw: Dataset) -> Target | None:
        if self.target is None:
            return None
        return _encode_labels(
            raw, "continuous" if self.target.classes is None else "classes", self.plan.config
        )


def preprocess_dataset(dataset: Dataset, config: PreprocessingConfig | None = None) -> PreprocessedData:
    """Fit all steps to `dataset`, check the result and report what was done."""
    data = fit_preprocessing(dataset, config or PreprocessingConfig())
    check_missing_values(data.raw, data.steps, data.sample_indices)
    check_magnitude(data.steps)
    data.design.check_variables()
    if dataset.covariates:
        add_note(f"Adjusting for {data.design.describe_variables()}.")
    report_filtered_features(data.steps, len(data.filtered))
    report_constant_features(len(data.constant), dataset.shape[1], data.design)
    return data


def fit_preprocessing(dataset: Dataset, config: PreprocessingConfig) -> PreprocessedData:
    """Detect the assay, leave out empty samples and fit all steps. Missing values are not an error here."""
    _check_shape(*dataset.shape)
    raw = replace(dataset, X=convert_storage_format(dataset.X))
    plan = plan_preprocessing(raw, config)
    if config.normalize == "auto" and (note := describe_normalization(plan)):
        add_note(note)
    if plan.normalize != "none" and not NORMALIZERS[plan.normalize].preserves_zeros:
        raw = replace(raw, X=load_values(raw.X))
    rows = _find_nonempty_samples(raw, plan)
    if len(rows) < raw.shape[0]:
        _report_empty_samples(raw, rows)
    if config.contrast:
        rows = np.intersect1d(rows, find_contrast_rows(raw.labels, config.contrast))
    if len(rows) < raw.shape[0]:
        raw = raw.take_samples(rows)
        _check_shape(*raw.shape)
    target = _encode_labels(raw, "classes" if config.contrast else config.target_type, config)
    if target is not None and not target.labeled_mask.any():
        target = None
    return PreprocessedData(raw, FittedSteps(plan, raw.X), target, rows)


def _encode_labels(raw: Dataset, kind: str, config: PreprocessingConfig) -> Target | None:
    """The classes of a contrast are ordered so that the second is compared with the first, as without one."""
    if raw.labels is None:
        return None
    target = encode_target(raw.labels, kind, raw.events)
    if config.contrast and target.classes == config.contrast:
        return Target(1 - target.values, config.contrast[::-1])
    return target


def _check_shape(n_samples: int, n_features: int) -> None:
    if n_samples < 2 or n_features < 1:
        raise DataError(
            f"The data has {n_samples} sample(s) and {n_features} feature(s); at least 2 samples and 1 feature "
            "are needed."
        )


def _find_nonempty_samples(raw: Dataset, plan: PreprocessingPlan) -> Array:
    """Return the samples that have a measured value. Zeros are measurements unless a sample needs a size."""
    if plan.normalize not in ("none", "log"):
        return np.flatnonzero(count_observed_values(raw.X, count_zeros=False))
    if plan.guess.name not in (None, "genotype") and not plan.guess.is_tentative:
        counts = count_observed_values(raw.X, count_zeros=False)
        if np.median(counts) >= _MIN_TYPICAL_NONZERO_COUNT:
            return np.flatnonzero(counts)
    if plan.missing != "error":
        return np.flatnonzero(count_observed_values(raw.X, count_zeros=True))
    return np.arange(raw.shape[0])


def _report_empty_samples(raw: Dataset, nonempty_rows: Array) -> None:
    empty_rows, names = np.setdiff1d(np.arange(raw.shape[0]), nonempty_rows), raw.sample_names
    examples = [f"row {row + 1}" if names is None else names[row] for row in empty_rows.tolist()]
    add_note(
        f"Left out {len(examples):,} empty samples, with only zeros or missing values: {format_list(examples, 5)}."
    )
