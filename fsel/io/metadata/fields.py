"""Assignment of the fields that describe the samples to their roles: target, event, batch, covariates and groups."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_list, format_option, format_unknown_choice
from fsel.io.config import LoadConfig
from fsel.io.conversion import decode_strings, format_cells
from fsel.io.metadata.field_roles import find_metadata_columns, is_subject_header
from fsel.io.metadata.label_values import (
    convert_to_labels,
    mask_missing_labels,
    merge_label_spellings,
    parse_labels,
)
from fsel.io.parsed_matrix import END_POSITIONS, Fields, ParsedMatrix, ReadOptions, find_name
from fsel.io.text.cells import is_text
from fsel.utils.array_types import Array
from fsel.utils.messages import add_warning

_FIELD_PREFIX = re.compile(r"(?i)^(obs[/.]|col_attrs/|sample/metadata/|!?Sample_)")


def find_field(name: str, choices: Sequence[str]) -> str | None:
    """Return the choice that `name` denotes, with or without a prefix such as `obs/`."""
    return find_name(name, choices) or find_name(_FIELD_PREFIX.sub("", name), choices)


def require_field(kind: str, name: str, choices: Sequence[str]) -> str:
    if (match := find_field(name, choices)) is not None:
        return match
    if name in END_POSITIONS and choices:
        return choices[END_POSITIONS[name]]
    raise DataError(format_unknown_choice(kind, name, choices))


def get_feature_column(parsed: ParsedMatrix, index: int) -> Array:
    column = parsed.X[:, [index]]
    return (column if isinstance(column, np.ndarray) else column.toarray()).ravel()


def extract_fields(parsed: ParsedMatrix, options: ReadOptions, has_event: bool) -> None:
    """Move the columns of `parsed.X` that are requested fields, subject IDs or survival outcomes to its fields."""
    if parsed.declares_features:
        return
    names = parsed.feature_names or ()
    indices = []
    for name in filter(
        None, (parsed.target, options.target, *options.fields, *options.sheet_fields, options.sample_id)
    ):
        if find_field(name, [*parsed.fields, *parsed.sample_ids]) is None and (
            match := find_name(name, names)
        ):
            indices.append(names.index(match))
    if options.target in END_POSITIONS and not (parsed.target or parsed.fields or indices):
        indices.append(range(parsed.X.shape[1])[END_POSITIONS[options.target]])
        parsed.target = _get_column_title(parsed, indices[0])
    if isinstance(parsed.X, np.ndarray):
        field_names = [*parsed.fields, *options.field_keys, *(["event"] if has_event else [])]
        indices += find_metadata_columns(names, partial(get_feature_column, parsed), field_names)
    move_features_to_fields(parsed, indices)


def move_features_to_fields(parsed: ParsedMatrix, indices: Sequence[int]) -> None:
    if not indices:
        return
    for index in sorted(set(indices)):
        title = _get_column_title(parsed, index)
        parsed.fields.setdefault(title, get_feature_column(parsed, index).copy)
        parsed.ignored.append(title)
    parsed.keep_features(np.delete(np.arange(parsed.X.shape[1]), indices))


def _get_column_title(parsed: ParsedMatrix, index: int) -> str:
    return parsed.feature_names[index] if parsed.feature_names else f"column {index + 1}"


def attach_fields(
    dataset: Dataset,
    fields: Fields,
    ids: Mapping[str, Sequence[str]],
    values: Mapping[str, dict[str, Array]],
    config: LoadConfig,
) -> None:
    """Set the per-sample attributes of `dataset`, and record their field names in `dataset.source`.

    `ids` are the ID columns, which an option may name and which may identify subjects. `values` holds the arrays
    that a Python caller passed, by option and then by name.
    """
    available: Fields = {name: partial(parse_labels, cells) for name, cells in ids.items() if name}
    available |= fields

    def read_fields(option: str, names: Iterable[str | None]) -> dict[str, Array]:
        arrays = {
            name: mask_missing_labels(array, config.na_values)
            for name, array in values.get(option, {}).items()
        }
        for name in filter(None, names):
            name = require_field("target" if option == "labels" else f"{option} field", name, list(available))
            arrays[name] = _read_field(dataset, name, available[name](), config.na_values)
            if option in ("labels", "covariates"):
                _check_measurements(name, arrays[name])
        return arrays

    groups = None if config.groups == "none" else config.groups
    if config.groups is None and dataset.groups is None and "groups" not in values:
        subjects = (
            name
            for name in available
            if is_subject_header(name) and find_name(name, [config.target or ""]) is None
        )
        groups = next((name for name in subjects if _has_several_values(available[name]())), None)
        if groups is not None:
            dataset.source["groups_detected"] = True
    dataset.covariates = dataset.covariates | read_fields("covariates", config.covariates)
    for option, attribute, key, names in (
        ("labels", "labels", "target", [config.target]),
        ("batch", "batches", "batch", list(config.batch)),
        ("event", "events", "event", [config.event]),
        ("groups", "groups", "groups", [groups]),
    ):
        dataset.source.setdefault(key, None)
        if arrays := read_fields(option, names):
            dataset.source[key] = first = next(iter(arrays))
            setattr(dataset, attribute, arrays.pop(first))
            dataset.covariates |= {name: _convert_to_categories(array) for name, array in arrays.items()}
    if config.groups is not None or "groups" in values:
        dataset.source.pop("groups_detected", None)
    if config.groups == "none":
        dataset.source["groups"], dataset.groups = "none", None
    if config.all_fields:
        dataset.sample_fields = {name: array for name, read in fields.items() if (array := read()).ndim == 1}
    elif (name := find_name("batch", fields)) and (array := fields[name]()).ndim == 1:
        dataset.sample_fields = dataset.sample_fields | {"batch": convert_to_labels(array)}
    dataset.source["covariates"] = list(dataset.covariates)
    dataset.source.setdefault("sample_fields", list(fields))


def _check_measurements(name: str, labels: Array) -> None:
    """Reject a word among measurements, which would make every measurement a category."""
    texts = labels[labels != ""].tolist() if labels.dtype.kind == "U" else []
    if len(distinct := set(texts)) > max(len(texts) / 2, 4):
        words = sorted(filter(is_text, distinct))
        if 0 < 4 * len(words) < len(distinct):
            raise DataError(
                f"{name} has {format_list(map(repr, words), 3)} among numbers. Correct it, or give "
                f"{format_option('na_values', words[0])} if it marks a missing value."
            )


def _has_several_values(values: Array) -> bool:
    return values.ndim == 1 and len(set(format_cells(values[:: len(values) // 1000 + 1])) - {""}) > 1


def _read_field(dataset: Dataset, name: str, values: Array, na_values: Sequence[str]) -> Array:
    if values.shape != dataset.shape[:1]:
        raise DataError(f"{name} does not have one value for each of the {dataset.shape[0]:,} samples.")
    labels, notes, warnings = merge_label_spellings(
        mask_missing_labels(convert_to_labels(values), na_values), name
    )
    dataset.notes += notes
    add_warning(*warnings)
    return labels


def _convert_to_categories(values: Array) -> Array:
    if values.dtype.kind == "U":
        return values
    return np.where(np.isnan(values), "", np.array(decode_strings(values)))
