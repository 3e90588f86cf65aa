"""Detection of the assay from the format, the names and a sample of the values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsel.dataset import Dataset
from fsel.linalg.storage import densify, to_float64
from fsel.linalg.streaming import get_positive_summary, load_values
from fsel.preprocessing.blocks import get_stored_values, map_row_blocks
from fsel.preprocessing.name_kinds import are_cell_barcodes, classify_feature_names
from fsel.utils.array_types import Array, Values

# The description and the default normalization of each assay.
ASSAYS = {
    "bulk": ("bulk sequencing counts", "tmm"),
    "single-cell": ("single-cell counts", "lognorm"),
    "microbiome": ("microbiome abundances", "clr"),
    "intensity": ("raw intensities", "log2"),
    "abundance": ("depth-normalized abundances, such as TPM", "log"),
    "genotype": ("genotypes", "none"),
    "signed-intensity": ("raw intensities with negative values, which have no logarithm", "none"),
    "transformed": ("already transformed values", "none"),
}
COUNT_ASSAYS = ("bulk", "single-cell", "microbiome")

_MAX_PROFILED_VALUES = 2**19
_MIN_PROFILED_SAMPLES = 16
_MAX_TENTATIVE_FEATURES = 1000  # a tentative guess must not slow down an ordinary call
_MAX_SORTED_VALUES = 2**15
_MAX_LOG_VALUE = 45  # log2 of a mass spectrometer's largest intensities
_MAX_LOG_CPM = 20
# Without evidence from the format or the names, fewer features than this are not taken for an omics assay.
_MIN_OMICS_FEATURES = 100


@dataclass(frozen=True)
class AssayGuess:
    name: str | None  # a key of ASSAYS, or None if nothing indicates an omics assay
    # If True, only the values indicate the assay. It is then reported, but the data is not changed.
    is_tentative: bool = False


class ValueProfile:
    """Statistics of evenly spaced samples, and with `max_features` of about that many evenly spaced features."""

    def __init__(self, values: Values, max_features: int | None = None) -> None:
        self.n_samples, self.n_features = values.shape
        self._step = self.n_features // (max_features or self.n_features + 1) | 1
        n_rows = _MIN_PROFILED_SAMPLES if max_features else _MAX_PROFILED_VALUES // self.n_features
        n_rows = min(self.n_samples, max(n_rows, _MIN_PROFILED_SAMPLES))
        rows = ((np.arange(n_rows) + 0.5) * self.n_samples / n_rows).astype(int)
        block = to_float64(densify(load_values(values[rows]))[:, :: self._step])
        is_finite = np.isfinite(block)
        self.has_missing = not is_finite.all()
        self.block = np.where(is_finite, block, 0)
        is_nonempty = self.block.any(axis=1)
        self.zero_fraction = float((block[is_nonempty] == 0).mean()) if is_nonempty.any() else 1.0
        self.block = self.block[is_nonempty]
        positive = self.block[self.block > 0]
        self.maximum = float(positive.max(initial=0))
        self.positive = np.sort(positive[:: len(positive) // _MAX_SORTED_VALUES | 1])

    def get_quantile(self, fraction: float) -> float:
        """Return a quantile of the positive values."""
        return float(self.positive[int(fraction * (len(self.positive) - 1))])

    @property
    def median(self) -> float:
        return self.get_quantile(0.5)

    @property
    def tail_ratio(self) -> float:
        """Abundances on a linear scale have a long right tail. Logarithms, pixels and percentages do not."""
        return self.get_quantile(0.999) / self.median

    @cached_property
    def integer_fraction(self) -> float:
        nearest = np.maximum(np.round(self.positive), 1)
        return float((np.abs(self.positive - nearest) < 0.01).mean())

    @cached_property
    def totals(self) -> Array:
        return to_float64(self._step * self.block.sum(axis=1))

    @property
    def has_constant_totals(self) -> bool:
        return bool(len(self.totals) > 1 and self.totals.std() < 1e-3 * self.totals.mean())

    @property
    def dropout_fraction(self) -> float:
        """The fraction of zeros among the well-expressed features, which is near 0 in bulk samples."""
        expressed = self.block[:, self.block.mean(axis=0) >= 20]
        return float((expressed == 0).mean()) if expressed.size else 0.0

    @cached_property
    def is_counts(self) -> bool:
        """Whether the values are counts, or estimates of which many are whole."""
        if self.integer_fraction < 0.4:
            return False
        if self.integer_fraction > 0.99 or self.maximum > _MAX_LOG_CPM:
            return True
        # log2(count + 1) is whole for the counts 1, 3 and 7.
        powers = np.exp2(self.positive[np.abs(self.positive - np.round(self.positive)) >= 0.01])
        return bool((np.abs(powers - np.round(powers)) < 0.05).mean() < 0.7)

    @property
    def is_linear(self) -> bool:
        """Whether the values are abundances on a linear scale, and not logarithms."""
        if self.maximum > _MAX_LOG_VALUE:
            is_percentage = 95 < self.maximum <= 100 and self.get_quantile(0.99) > 80
            return self.is_counts or (self.tail_ratio > 2.5 and not is_percentage)
        return self.is_counts or self.maximum > max(_MAX_LOG_CPM, 10 * self.median)


def detect_assay(dataset: Dataset) -> AssayGuess:
    if dataset.assay in ("genotype", "transformed"):
        return AssayGuess(dataset.assay)
    has_omics_format = dataset.from_sequencing or dataset.assay is not None
    first_values = get_stored_values(dataset.X[:1]).ravel()[:1000]
    if not has_omics_format and (
        (first_values < 0).any() or (dataset.feature_names is None and not _are_whole(first_values))
    ):
        return AssayGuess(None)  # the common case of an ordinary matrix, at no cost

    name_kind, has_barcodes = (
        classify_feature_names(dataset.feature_names),
        are_cell_barcodes(dataset.sample_names),
    )
    is_omics = has_omics_format or has_barcodes or name_kind not in (None, "other", "word")
    if not is_omics and (name_kind == "word" or dataset.shape[1] < _MIN_OMICS_FEATURES):
        return AssayGuess(None)
    is_unnamed = name_kind is None and not is_omics
    profile = ValueProfile(dataset.X, _MAX_TENTATIVE_FEATURES if is_unnamed else None)
    if not len(profile.positive):
        return AssayGuess(None)
    assay = _classify_values(profile, name_kind, dataset.assay or ("single-cell" if has_barcodes else None))
    if assay is None:
        return AssayGuess(None)
    if ASSAYS[assay][1] != "none" and has_negative_values(profile.block if is_unnamed else dataset.X):
        assay = "signed-intensity" if profile.median > _MAX_LOG_VALUE else "transformed"
    if is_omics:
        return AssayGuess(assay)
    is_image = profile.maximum <= 255 and profile.median > 10
    if ASSAYS[assay][1] == "none" or profile.tail_ratio < 4 or is_image:
        return AssayGuess(None)
    # Sparse counts with unknown names may be word counts, and fractional values may be any measurements.
    is_distinctive = (assay == "bulk" and profile.is_counts) or (
        assay == "intensity" and profile.median > 1e4
    )
    return AssayGuess(assay, is_tentative=name_kind is None or not is_distinctive)


def has_negative_values(values: Values) -> bool:
    def has_negative(_: slice, block: Values) -> bool:
        stored = get_stored_values(block)
        return not stored.min(initial=0) >= 0 and bool(((stored < 0) & (stored > -np.inf)).any())

    return get_positive_summary(values) is None and any(map_row_blocks(has_negative, values))


def are_counts(values: Values) -> bool:
    """Return whether the values are non-negative abundances on a linear scale, such as fractional counts."""
    profile = ValueProfile(values)
    return bool(len(profile.positive)) and profile.is_linear and not has_negative_values(values)


def _classify_values(profile: ValueProfile, name_kind: str | None, declared: str | None) -> str | None:
    """Return the assay of non-negative omics data, or None if the evidence is too weak."""
    if name_kind == "variant" and profile.maximum <= 2:
        return "genotype"
    if declared == "microbiome" or name_kind == "taxon":
        is_abundance = profile.is_linear or profile.has_constant_totals or profile.totals.max() <= 1
        is_binary = profile.is_counts and profile.maximum == 1
        return "microbiome" if is_abundance and not is_binary else "transformed"
    if declared == "intensity":
        return "intensity" if profile.maximum > _MAX_LOG_VALUE else "transformed"
    if name_kind == "methylation" or not profile.is_linear:
        return "transformed"
    if profile.is_counts and declared is None:
        if profile.maximum <= 2 and (profile.maximum == 1 or profile.zero_fraction < 0.9):
            return "genotype" if profile.maximum == 2 else "transformed"
        if profile.maximum <= 10 and profile.zero_fraction < 0.25:  # copy numbers or scores
            return "transformed"
    has_only_orientation = declared is None and name_kind in (None, "other", "word")
    if (
        has_only_orientation
        and not profile.is_counts
        and profile.n_features < (10 if profile.median > 1e4 else 50)
    ):
        return None  # too few features to tell the assay, or to estimate the size of a sample
    if declared != "bulk" and _has_intensity_values(profile, name_kind):
        return "intensity"
    if declared != "bulk" and _has_single_cell_values(profile, declared == "single-cell"):
        return "single-cell"
    is_fpkm = profile.get_quantile(0.1) < 1 and np.median(profile.totals) < 2e6
    return "abundance" if not profile.is_counts and (profile.has_constant_totals or is_fpkm) else "bulk"


def _has_intensity_values(profile: ValueProfile, name_kind: str | None) -> bool:
    """Counts reach down to 1, whereas intensities end at a detection limit, below which they are 0 or missing."""
    lowest = profile.get_quantile(0.01)
    if name_kind == "probe" or (name_kind == "analyte" and (lowest > 3 or not profile.is_counts)):
        return True
    if profile.has_missing and not profile.is_counts:
        return True
    if name_kind != "gene" and profile.median >= 10 and not profile.has_constant_totals:
        is_floored = 3 < lowest == profile.get_quantile(0.05) and profile.n_features >= 500
        if is_floored or (not profile.is_counts and (profile.zero_fraction < 0.01 or lowest > 3)):
            return True
    return lowest >= 100 and (profile.zero_fraction > 0.01 or profile.has_missing or profile.median > 2e4)


def _has_single_cell_values(profile: ValueProfile, has_single_cell_format: bool) -> bool:
    if has_single_cell_format:
        return profile.median < 20 or profile.dropout_fraction > 0.05 or profile.n_samples > 2000
    is_shallow = np.median(profile.totals) < 2e5 and profile.median < (10 if profile.n_samples >= 50 else 4)
    return bool(is_shallow or (profile.n_samples >= 30 and profile.dropout_fraction > 0.15))


def _are_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or not (np.floor(values) < values).any()
