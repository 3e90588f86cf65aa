"""Conversion of Python objects: arrays, sparse matrices, data frames, AnnData objects and per-sample values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError
from fsel.io.conversion import format_cells
from fsel.io.frames import convert_to_frame, parse_frame
from fsel.io.metadata.label_values import convert_to_labels, parse_labels
from fsel.io.metadata.sample_ids import format_index
from fsel.io.metadata.sample_sheet import ROW_NAMES, SampleSheet
from fsel.io.parsed_matrix import Orientation, ParsedMatrix, ReadOptions
from fsel.utils.array_types import Array, Values


def attach_row_ids(values: Any, original: Any) -> Dataset:
    """Return all columns of `values`, with the index of the data frame `original` as the sample IDs."""
    dataset = Dataset(convert_to_values(values))
    if hasattr(original, "iloc"):
        dataset.source["sample_name_header"], dataset.sample_names = format_index(original.index)
    return dataset


def parse_object(source: Any, options: ReadOptions) -> ParsedMatrix:
    """Convert data in memory. Its values are shared where possible, and never modified."""
    if isinstance(source, Dataset):
        parsed = ParsedMatrix(
            "Dataset",
            source.X,
            Orientation("rows", "the format"),
            None if source.feature_names is None else _convert_names(source.feature_names),
            None if source.sample_names is None else _convert_names(source.sample_names),
            {name: np.asarray(values).view for name, values in source.sample_fields.items()},
            from_sequencing=source.from_sequencing,
            feature_annotations={
                name: np.asarray(values).view for name, values in source.feature_annotations.items()
            },
            feature_name_header=source.source.get("feature_name_header"),
            assay=source.assay,
            declares_features=True,
        )
        if parsed.sample_names is not None:
            parsed.sample_ids = {source.source.get("sample_name_header", ""): parsed.sample_names}
    elif hasattr(source, "obs") and hasattr(source, "var"):
        from fsel.io.formats.anndata_objects import parse_anndata

        parsed = parse_anndata("AnnData", source, options)
    elif hasattr(source, "columns"):
        parsed = parse_frame("data frame", convert_to_frame(source), options)
    else:
        samples = options.samples or "rows"
        values = convert_to_values(source)
        values = convert_to_values(values.T) if samples == "columns" else values
        parsed = ParsedMatrix("array", values, Orientation(samples, "the format"))
    parsed.X = convert_to_values(parsed.X)
    return parsed


def normalize_dataset(dataset: Dataset) -> Dataset:
    """Return a copy of a caller's Dataset whose per-sample values are label arrays."""
    n_samples = np.shape(dataset.X)[0]
    vectors: dict[str, Any] = {
        name: convert_sample_values(values, n_samples, name, is_converted=True)
        for name in ("labels", "batches", "events", "groups")
        if (values := getattr(dataset, name)) is not None
    }
    covariates = {
        name: convert_sample_values(values, n_samples, name, is_converted=True)
        for name, values in dataset.covariates.items()
    }
    return replace(
        dataset, **vectors, covariates=covariates, notes=list(dataset.notes), source=dict(dataset.source)
    )


def convert_to_values(X: Any) -> Values:
    """Return `X` as a real dense array or a CSR array."""
    values: Values
    if hasattr(X, "tocsr"):
        from scipy.sparse import csr_array

        values = X if isinstance(X, csr_array) else csr_array(X)
    else:
        try:
            array = X.astype(np.float64).filled(np.nan) if hasattr(X, "filled") else np.asarray(X)
            values = array if array.dtype.kind in "biufc" else array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise DataError(f"X must be a matrix of numbers: {error}.") from error
    if values.ndim != 2:
        raise DataError(f"X must have two dimensions, samples by features, not {values.ndim}.")
    if values.dtype.kind == "c":
        raise DataError("X has complex values; it must be real.")
    return values


def convert_sample_values(values: Any, count: int, name: str, is_converted: bool = False) -> Array:
    """Convert `count` values to labels. With `is_converted`, an array of dtype str is returned unchanged."""
    is_array = isinstance(values, np.ndarray)
    array = np.asarray(list(values.values()) if isinstance(values, Mapping) else values)
    if array.size != count or count not in array.shape:
        raise DataError(
            f"{name} must have one value for each of the {count:,} samples, but its shape is {array.shape}."
        )
    if array.dtype.kind == "O":
        return parse_labels(format_cells(array.ravel()))
    is_stored_text = array.dtype.kind == "U" and not (is_converted and is_array)
    return convert_to_labels(array.ravel().astype(object) if is_stored_text else array.ravel())


def convert_to_sheet(table: Any) -> SampleSheet:
    """Convert a data frame that describes the samples."""
    frame = convert_to_frame(table)
    headers, columns = list(frame.headers), [frame.get_cells(index) for index in range(len(frame.headers))]
    if frame.index and (frame.index[0] or not all(map(str.isdecimal, frame.index[1]))):
        headers, columns = [frame.index[0] or ROW_NAMES, *headers], [frame.index[1], *columns]
    return SampleSheet("`labels`", headers, [list(row) for row in zip(*columns, strict=True)])


def _convert_names(names: Any) -> list[str]:
    return (
        names
        if isinstance(names, list) and all(isinstance(name, str) for name in names[:1])
        else list(map(str, names))
    )
