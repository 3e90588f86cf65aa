"""The input and the output of every reader."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np

from fsel.errors import DataError, format_unknown_choice
from fsel.io.metadata.conventions import SAMPLE_FIELD_WORDS
from fsel.utils.array_types import Array, Values

# Vectors by name, each read on demand.
Fields = dict[str, Callable[[], Array]]
END_POSITIONS = {"first": 0, "last": -1}


class SheetEvidence(Protocol):
    """The properties of a sample sheet from which a reader infers the orientation and the sample columns."""

    @property
    def name(self) -> str: ...

    @property
    def headers(self) -> list[str]: ...

    @property
    def row_counts(self) -> tuple[int, ...]:
        """The sample counts that a join by position accepts: without blank lines, then with them."""

    def match_names(self, names: Sequence[str]) -> list[bool]:
        """Return for each name whether the best-matching column of the sheet has it, in any spelling."""

    def count_matches(self, names: Sequence[str] | None) -> int:
        """Return the number of matched names, or 0 if `names` is None or a row counter."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `LoadConfig` that a reader needs.

    `target` and `fields` (event, batches, covariates and groups) are the names that the data itself must supply.
    `sheet_fields` are those that the sample sheet supplies. None of them is a feature.
    """

    matrix: str | None = None
    samples: str | None = None
    sample_columns: str | None = None
    annotations: Sequence[str] = ()
    na_values: Sequence[str] = ()
    decimal: str | None = None
    feature_names: str | None = None
    sample_id: str | None = None
    target: str | None = None
    fields: Sequence[str] = ()
    sheet_fields: Sequence[str] = ()
    sheet: SheetEvidence | None = None
    has_labels: bool = False  # a sample sheet or a Python caller supplies labels
    may_stream: bool = False  # the caller accepts `StreamedValues` for a large matrix

    @cached_property
    def field_keys(self) -> set[str]:
        """The case-folded names of all requested fields."""
        names = (self.target, *self.fields, *self.sheet_fields)
        return {name.casefold() for name in names if name} - END_POSITIONS.keys()

    def is_sample_field(self, name: str) -> bool:
        """Return whether a row or column of this name is a requested field, or by convention labels or batches."""
        return (key := name.casefold()) in self.field_keys or key in SAMPLE_FIELD_WORDS


class Orientation(NamedTuple):
    samples: str  # "rows" or "columns", in the file
    evidence: str
    assumed: bool = False


@dataclass
class ParsedMatrix:
    """A matrix with samples in rows, before its fields are given roles and a sample sheet is joined."""

    format: str
    X: Values
    orientation: Orientation
    feature_names: Sequence[str] | None = None
    sample_names: Sequence[str] | None = None
    fields: Fields = field(default_factory=dict)  # one value per sample
    target: str | None = None  # the key in `fields` of the labels, if the reader chose it
    matrix: str | None = None
    other_matrices: list[str] = field(default_factory=list)
    from_sequencing: bool = False
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Whether the reader applied `annotations`, `sample_columns`, `na_values` and `decimal`.
    takes_annotations: bool = False
    files: list[str] = field(default_factory=list)  # all files read, if there are several
    # Candidate ID columns by header, verbatim, including the source of `sample_names`. A join also tries `fields`.
    sample_ids: dict[str, Sequence[str]] = field(default_factory=dict)
    # One value per feature, by header. The `feature_names` option chooses among them after reading.
    feature_annotations: Fields = field(default_factory=dict)
    feature_name_header: str | None = None  # the header of the column that is `feature_names`
    assay: str | None = None  # see `Dataset.assay`
    # Whether the format separates features from sample metadata, so that no column of X can be a field.
    declares_features: bool = False

    def keep_features(self, indices: Array) -> None:
        """Reduce the matrix, the feature names and the annotations to the features at `indices`."""
        self.X = self.X.take(indices, axis=1) if isinstance(self.X, np.ndarray) else self.X[:, indices]
        if self.feature_names is not None:
            self.feature_names = [self.feature_names[index] for index in indices.tolist()]
        self.feature_annotations = {
            name: partial(_read_at_indices, read, indices) for name, read in self.feature_annotations.items()
        }


def _read_at_indices(read: Callable[[], Array], indices: Array) -> Array:
    return read()[indices]


def get_format_orientation(samples: str) -> Orientation:
    return Orientation(samples, "the format")


def find_name(name: str, choices: Iterable[str]) -> str | None:
    """Return the choice that equals `name`, or else the only one that differs from it by letter case."""
    key = name.casefold()
    matches = [choice for choice in choices if choice.casefold() == key]
    return name if name in matches else matches[0] if len(matches) == 1 else None


def require_name(kind: str, name: str, choices: Iterable[str]) -> str:
    """Return the result of `find_name`, or raise DataError with the choices."""
    choices = list(choices)
    if (match := find_name(name, choices)) is None:
        raise DataError(format_unknown_choice(kind, name, choices))
    return match
