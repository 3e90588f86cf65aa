"""Options for reading a data matrix and its sample metadata. Imports no NumPy."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from fsel.utils.options import Config, build_choice_parser, declare_option, parse_comma_list, parse_strings

# Options that name a field of the data, and in Python may hold the values themselves.
_FIELD_OPTIONS = ("labels", "batch", "covariates", "groups", "event", "feature_names")


def _parse_path(name: str, value: Any) -> str:
    return str(os.fspath(value))


@dataclass(frozen=True, kw_only=True)
class LoadConfig(Config):
    matrix: str | None = declare_option(None, "NAME", "MAT variable, HDF5 dataset, layer or sheet.")
    samples: str | None = declare_option(None, "rows|columns", "The axis of the file that holds the samples.")
    sample_columns: str | None = declare_option(
        None, "GLOB", "The table columns that are samples, such as 'LFQ intensity *'."
    )
    annotations: tuple[str, ...] = declare_option(
        (), "A,B", "Further table columns that are not data.", parse_comma_list, repeatable=True
    )
    na_values: tuple[str, ...] = declare_option(
        (), "A,B", "Further spellings of a missing value.", parse_comma_list, repeatable=True
    )
    decimal: str | None = declare_option(
        None, ".|,", "The decimal mark, where it is ambiguous.", build_choice_parser((".", ","))
    )
    feature_names: str | None = declare_option(
        None, "FIELD", "The annotation that names the features, such as the symbol or the ID."
    )
    feature_annotations: str | None = declare_option(
        None, "FILE", "A table of feature annotations, joined by feature ID.", _parse_path
    )
    labels: str | None = declare_option(
        None, "FILE", "Sample sheet or label file, joined by ID.", _parse_path
    )
    sample_id: str | None = declare_option(
        None, "COLUMN", "The column with the sample IDs, in the data or the sample sheet."
    )
    join: str | None = declare_option(
        None, "id|position", "How to join the sample sheet. Default: by ID if both sides have IDs."
    )
    target: str | None = declare_option(
        None, "KEY", "Column, variable or obs key with the labels; or first, last."
    )
    event: str | None = declare_option(
        None, "KEY", "Column with the event indicator, which makes --target a survival time."
    )
    batch: tuple[str, ...] = declare_option(
        (), "KEY", "Column of batches, whose means are removed. Repeatable.", parse_strings, repeatable=True
    )
    covariates: tuple[str, ...] = declare_option(
        (), "A,B", "Categorical or continuous columns to adjust for.", parse_comma_list, repeatable=True
    )
    groups: str | None = declare_option(
        None, "KEY|none", "Column of subjects, whose samples stay together in folds. Default: detected."
    )
    # Also return every field that describes the samples, as `Dataset.sample_fields`.
    all_fields: bool = False
    # Arrays, series or frames that a Python caller passed for the options in `_FIELD_OPTIONS`, by option name.
    field_values: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def field_names(self) -> list[str]:
        """The names given for the event, batches, covariates and groups."""
        groups = None if self.groups == "none" else self.groups
        return [name for name in (self.event, *self.batch, *self.covariates, groups) if name]

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        values = {name: options[name] for name in _FIELD_OPTIONS if _holds_values(name, options.get(name))}
        config = super().from_options({name: value for name, value in options.items() if name not in values})
        return replace(config, field_values=values, all_fields=bool(options.get("all_fields")))


def _holds_values(name: str, value: Any) -> bool:
    """Return whether `value` holds one value per sample or feature, and not a path or field names."""
    if value is None or isinstance(value, str | os.PathLike):
        return False
    if name in ("batch", "covariates") and isinstance(value, list | tuple):
        # Per-sample values of a categorical variable repeat; field names do not.
        return not (all(isinstance(item, str) for item in value) and len(set(value)) == len(value))
    return True
