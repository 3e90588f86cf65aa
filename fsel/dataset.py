"""The data matrix with its names and sample metadata."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from fsel.utils.array_types import Array, Values
from fsel.utils.name_array import take_names


@dataclass(eq=False)
class Dataset:
    """A data matrix with samples in rows, features in columns and the values as stored.

    Per-sample arrays are numeric with NaN for a missing entry, or text with "" for a missing entry.

    Attributes
    ----------
    X : ndarray or scipy.sparse.csr_array of shape (n_samples, n_features)
        Values of any real type. NaN marks a missing value.
    feature_names, sample_names : sequence of str or None
        Names as written in the file. They may repeat.
    labels : ndarray of shape (n_samples,) or None
        Classes, a continuous target or survival times.
    batches : ndarray of shape (n_samples,) or None
        The first `batch` field. Further batch fields are in `covariates`, as text.
    from_sequencing : bool
        Whether the format or the names indicate a sequencing assay.
    source : dict
        How the file was read, in JSON types: format, orientation, matrix and target.
    notes : list of str
        Messages about how the file was read.
    events : ndarray of shape (n_samples,) or None
        The event indicator of a survival target.
    groups : ndarray of shape (n_samples,) or None
        The subject of each sample, from the `groups` option or a subject, patient or donor field.
    covariates : dict of str to ndarray of shape (n_samples,)
        Variables to adjust for. Text is categorical, and numbers are continuous.
    sample_fields : dict of str to ndarray of shape (n_samples,)
        A field named `batch`, or with `all_fields=True` every field that describes the samples.
    feature_annotations : dict of str to ndarray of shape (n_features,)
        Further descriptions of the features, such as gene symbols beside IDs.
    assay : str or None
        What the format declares the values to be: "bulk", "single-cell", "microbiome", "intensity",
        "genotype" or "transformed". None if it must be inferred from the names and values.
    """

    X: Values
    feature_names: Sequence[str] | None = None
    sample_names: Sequence[str] | None = None
    labels: Array | None = None
    batches: Array | None = None
    from_sequencing: bool = False
    source: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _: KW_ONLY
    events: Array | None = None
    groups: Array | None = None
    covariates: dict[str, Array] = field(default_factory=dict)
    sample_fields: dict[str, Array] = field(default_factory=dict)
    feature_annotations: dict[str, Array] = field(default_factory=dict)
    assay: str | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """(n_samples, n_features)."""
        return self.X.shape[0], self.X.shape[1]

    def get_feature_name(self, index: int) -> str:
        """Return the name of the feature at `index`, or the index as text if the features have no names."""
        return str(index) if self.feature_names is None else self.feature_names[index]

    def take_samples(self, rows: Array) -> "Dataset":
        """Return the samples at the integer indices `rows`, with their metadata."""
        vectors: dict[str, Any] = {
            name: values[rows]
            for name in ("labels", "batches", "events", "groups")
            if (values := getattr(self, name)) is not None
        }
        names = self.sample_names
        return replace(
            self,
            X=self.X[rows],
            sample_names=None if names is None else take_names(names, np.asarray(rows)),
            covariates={name: values[rows] for name, values in self.covariates.items()},
            sample_fields={name: values[rows] for name, values in self.sample_fields.items()},
            **vectors,
        )
