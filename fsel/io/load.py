"""Loading of a data matrix from a file or from memory, with its names and sample metadata."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fsel.dataset import Dataset
from fsel.errors import DataError, UsageError, format_list, format_option
from fsel.io.config import LoadConfig
from fsel.io.detection import detect_binary_format, detect_text_format, is_zarr_store
from fsel.io.metadata.conventions import find_conventional_target
from fsel.io.metadata.feature_annotations import convert_annotation, join_annotation_file, rename_features
from fsel.io.metadata.fields import attach_fields, extract_fields
from fsel.io.parsed_matrix import Fields, ParsedMatrix, ReadOptions
from fsel.io.source import open_source
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note

if TYPE_CHECKING:
    from fsel.io.metadata.sample_sheet import SampleSheet

_TABLE_OPTIONS = ("annotations", "sample_columns", "decimal")


def load_dataset(source: Any, config: LoadConfig, *, may_stream: bool = False) -> Dataset:
    """Read a path or convert data in memory, and attach the sample metadata and feature annotations.

    With `may_stream`, a large matrix in an h5ad, 10x HDF5 or zarr input stays there, as `StreamedValues`.
    """
    is_path = isinstance(source, str | os.PathLike)
    if is_path and os.fspath(source) == "-" == config.labels:
        raise UsageError(f"The data and {format_option('labels')} cannot both come from standard input.")
    sheet = None
    if config.labels is not None or "labels" in config.field_values:
        from fsel.io.external_metadata import load_sheet

        sheet, config = load_sheet(config)
    options = replace(_build_read_options(config, sheet), may_stream=may_stream)
    if is_path:
        with _read_path(os.fspath(source), options) as (parsed, file_record):
            dataset = _build_dataset(Dataset(parsed.X), parsed, sheet, options, config)
        dataset.source |= file_record
    else:
        from fsel.io.in_memory import normalize_dataset, parse_object

        parsed = parse_object(source, options)
        _check_consistency("X", parsed, options)
        base = normalize_dataset(source) if isinstance(source, Dataset) else Dataset(parsed.X)
        dataset = _build_dataset(base, parsed, sheet, options, config)
    if not isinstance(source, Dataset):
        _record_provenance(dataset, parsed)
    if side_files := [path for path in (config.labels, config.feature_annotations) if path]:
        dataset.source["files"] = [*dataset.source.get("files", ()), *side_files]
    add_note(*dataset.notes)
    return dataset


def _build_read_options(config: LoadConfig, sheet: "SampleSheet | None") -> ReadOptions:
    def is_in_data(name: str | None) -> bool:
        return sheet is None or name is None or sheet.find_header(name) is None

    return ReadOptions(
        matrix=config.matrix,
        samples=config.samples,
        sample_columns=config.sample_columns,
        annotations=config.annotations,
        na_values=config.na_values,
        decimal=config.decimal,
        feature_names=config.feature_names,
        sample_id=config.sample_id,
        target=config.target if is_in_data(config.target) else None,
        fields=list(filter(is_in_data, config.field_names)),
        sheet_fields=sheet.requested_headers if sheet else (),
        sheet=sheet,
        has_labels=sheet is not None or "labels" in config.field_values,
    )


@contextmanager
def _read_path(path: str, options: ReadOptions) -> Iterator[tuple[ParsedMatrix, dict[str, Any]]]:
    """Yield the parsed file while it is open, and the entries of `Dataset.source` that identify it."""
    if is_zarr_store(path):
        from fsel.io.formats.zarr_store import read_zarr

        parsed = read_zarr(path, options)
        _check_consistency(path, parsed, options)
        yield parsed, {"files": parsed.files}
        return
    if os.path.isdir(path):
        from fsel.io.formats.matrix_market import find_matrix_file

        path, matrix = find_matrix_file(path, options.matrix)
        options = replace(options, matrix=matrix)
    with open_source(path) as source:
        binary_format = detect_binary_format(source)
        module = binary_format or detect_text_format(source)
        package = "text" if module in ("table", "workbook") else "formats"
        read = getattr(import_module(f"fsel.io.{package}.{module}"), f"read_{module}")
        parsed = read(source.make_seekable() if binary_format else source, options)
        _check_consistency(source.name, parsed, options)
        if 0 in parsed.X.shape:
            n_samples, n_features = parsed.X.shape
            raise DataError(f"{source.name} holds no data: {n_samples} samples and {n_features} features.")
        yield (
            parsed,
            {"files": parsed.files or [path], **({"sha256": source.sha256} if source.sha256 else {})},
        )


def _check_consistency(name: str, parsed: ParsedMatrix, options: ReadOptions) -> None:
    """Reject names that do not fit the matrix, and options that do not apply to the format."""
    names_by_axis = {"samples": parsed.sample_names, "features": parsed.feature_names}
    for (axis, names), size in zip(names_by_axis.items(), parsed.X.shape, strict=True):
        if names is not None and len(names) != size:
            raise DataError(f"{name} is inconsistent: it has {len(names):,} names for {size:,} {axis}.")
    if options.samples not in (None, parsed.orientation.samples):
        raise UsageError(
            f"{format_option('samples', options.samples)} does not apply: the {parsed.format} format has its "
            f"samples in {parsed.orientation.samples}. Leave the option out."
        )
    if options.matrix is not None and parsed.matrix is None:
        raise UsageError(
            f"{format_option('matrix')} does not apply: this {parsed.format} input has one matrix."
        )
    for option in () if parsed.takes_annotations else _TABLE_OPTIONS:
        if getattr(options, option):
            raise UsageError(
                f"{format_option(option)} applies to the columns of a table, not to {parsed.format} input."
            )


def _build_dataset(
    base: Dataset, parsed: ParsedMatrix, sheet: "SampleSheet | None", options: ReadOptions, config: LoadConfig
) -> Dataset:
    extract_fields(parsed, options, has_event=config.event is not None or "event" in config.field_values)
    sheet_fields: Fields = {}
    values: dict[str, dict[str, Array]] = {}
    if sheet is not None or config.sample_id or config.field_values:
        from fsel.io.external_metadata import join_external_metadata

        sheet_fields, values = join_external_metadata(parsed, sheet, options, config)
    dataset = replace(
        base,
        X=parsed.X,
        feature_names=parsed.feature_names,
        sample_names=parsed.sample_names,
        from_sequencing=parsed.from_sequencing,
        assay=parsed.assay,
        notes=base.notes + parsed.notes,
        feature_annotations={
            name: convert_annotation(array)
            for name, read in parsed.feature_annotations.items()
            if (array := read()).shape == parsed.X.shape[1:]
        },
    )
    target = (parsed.target or config.target) if options.target else config.target
    if target is None and "labels" not in config.field_values:
        target = sheet.find_default_target(sheet_fields) if sheet else None
        if target is None and parsed.format != "Dataset":
            target = parsed.target or _find_conventional_target(parsed, options)
    fields = sheet_fields | {name: read for name, read in parsed.fields.items() if name not in sheet_fields}
    attach_fields(dataset, fields, parsed.sample_ids, values, replace(config, target=target))
    _attach_feature_annotations(dataset, parsed, config)
    return dataset


def _find_conventional_target(parsed: ParsedMatrix, options: ReadOptions) -> str | None:
    names = [name for name in parsed.fields if name.casefold() not in options.field_keys]
    has_coordinates = "x" in names or "X" in names
    return find_conventional_target(name for name in names if not (has_coordinates and name in ("y", "Y")))


def _attach_feature_annotations(dataset: Dataset, parsed: ParsedMatrix, config: LoadConfig) -> None:
    if parsed.feature_name_header:
        dataset.source["feature_name_header"] = parsed.feature_name_header
    if (names := config.field_values.get("feature_names")) is not None:
        if len(names) != dataset.shape[1]:
            raise DataError(f"There are {len(names):,} feature names for {dataset.shape[1]:,} features.")
        dataset.feature_names = [str(name) for name in names]
    if config.feature_annotations is not None:
        join_annotation_file(dataset, config.feature_annotations)
    if config.feature_names is not None:
        rename_features(dataset, config.feature_names)


def _record_provenance(dataset: Dataset, parsed: ParsedMatrix) -> None:
    samples, evidence, is_assumed = parsed.orientation
    if is_assumed:
        alternative = format_option("samples", "rows" if samples == "columns" else "columns")
        dataset.notes.append(
            f"Took the {samples} as samples, because {evidence}. If not, give {alternative}."
        )
    used = {
        *map(dataset.source.get, ("target", "batch", "event", "groups", "feature_name_header")),
        *dataset.covariates,
    }
    ignored = [name for name in dict.fromkeys(parsed.ignored) if name not in used]
    if ignored:
        dataset.notes.append(f"Not read as data: {format_list(ignored)}.")
    dataset.source = {
        "format": parsed.format,
        "orientation": f"samples in {samples}",
        "evidence": evidence,
        "matrix": parsed.matrix,
        "other_matrices": parsed.other_matrices,
        **dataset.source,
        "ignored_columns": ignored,
    }
