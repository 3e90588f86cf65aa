"""Data frames and Parquet tables, whose typed columns get the roles that they would have in a CSV file."""

import csv
import io
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fsel.errors import DataError, format_option
from fsel.io.conversion import format_cells
from fsel.io.metadata import conventions
from fsel.io.metadata.id_columns import IdColumn
from fsel.io.metadata.label_values import parse_labels
from fsel.io.metadata.orientation import OrientationEvidence, infer_orientation_from_names
from fsel.io.metadata.sample_ids import format_index
from fsel.io.parsed_matrix import (
    END_POSITIONS,
    Orientation,
    ParsedMatrix,
    ReadOptions,
    find_name,
    require_name,
)
from fsel.io.source import Source
from fsel.io.text.cells import is_missing, is_number, parse_number
from fsel.utils.array_types import Array, Values

_MARGIN = 30  # ID and label columns of numbers are looked for in this many columns at either end


@dataclass
class Frame:
    """Typed columns, independent of the library that holds them."""

    headers: list[str]
    text_columns: list[int]  # the columns whose type is not numeric or boolean
    get_column: Callable[[int], Array]
    get_matrix: Callable[[Sequence[int]], Values]
    index: tuple[str, list[str]] | None = None  # the name and the entries of the row index

    def get_cells(self, column: int) -> list[str]:
        return format_cells(self.get_column(column))


def convert_to_frame(table: Any) -> Frame:
    """Wrap a pandas or Polars data frame or an Arrow table."""
    if hasattr(table, "iloc"):
        dtypes = table.dtypes.tolist()
        text_types = {dtype for dtype in set(dtypes) if dtype.kind not in "biufc" or dtype.name == "category"}
        return Frame(
            [str(header) for header in table.columns.tolist()],
            [index for index, dtype in enumerate(dtypes) if dtype in text_types] if text_types else [],
            lambda index: np.asarray(table.iloc[:, index]),
            partial(_get_pandas_matrix, table),
            format_index(table.index),
        )
    is_arrow = hasattr(table, "column_names")
    headers = list(table.column_names if is_arrow else table.columns)
    columns = [column.to_numpy() for column in (table.columns if is_arrow else table.get_columns())]
    return Frame(
        headers,
        [index for index, column in enumerate(columns) if column.dtype.kind not in "biufc"],
        columns.__getitem__,
        lambda indices: np.array([columns[index] for index in indices]).reshape(len(indices), len(table)).T,
    )


def _get_pandas_matrix(table: Any, indices: Sequence[int]) -> Values:
    table = table if len(indices) == table.shape[1] else table.iloc[:, list(indices)]
    if len(indices) and hasattr(table, "sparse") and all(dtype.fill_value == 0 for dtype in table.dtypes):
        from scipy.sparse import csr_array

        return csr_array(table.sparse.to_coo())
    values: Array = table.to_numpy()
    return table.to_numpy(np.float64, na_value=np.nan) if values.dtype == object else values


def parse_frame(format_name: str, frame: Frame, options: ReadOptions) -> ParsedMatrix:
    """Separate the names and fields of `frame` from its data. Samples are in rows unless its names say otherwise."""
    texts = {index: frame.get_cells(index) for index in frame.text_columns}
    converted = {
        index: values
        for index, cells in texts.items()
        if not options.is_sample_field(frame.headers[index])
        and (values := _parse_numeric_text(frame.headers[index], cells, options)) is not None
    }
    non_data = sorted((texts.keys() - converted.keys()) | _find_numeric_fields(frame, options))
    columns = {
        index: IdColumn(frame.headers[index], frame.get_cells(index), index == 0) for index in non_data
    }
    id_columns = [
        column for column in columns.values() if column.is_id and not options.is_sample_field(column.header)
    ]
    row_index = frame.index and IdColumn(*frame.index)
    names = row_index if row_index and (row_index.header or row_index.has_text) else None
    names = names or next(
        (column for column in id_columns if column.has_id_header or column.is_leading), None
    )
    data_columns = np.delete(np.arange(len(frame.headers)), non_data).tolist()
    headers = [frame.headers[index] for index in data_columns]
    orientation = _infer_orientation(names, headers, [column.header for column in columns.values()], options)
    if orientation.samples == "columns":
        parsed = _parse_as_text(frame, names is row_index, replace(options, samples="columns"))
        return replace(parsed, format=format_name, orientation=orientation)

    if converted:
        X: Values = np.column_stack([converted.get(index, frame.get_column(index)) for index in data_columns])
    else:
        X = frame.get_matrix(data_columns)
    parsed = ParsedMatrix(format_name, X, orientation, headers, takes_annotations=True)
    parsed.sample_ids = {column.header: column.cells for column in (row_index, *id_columns) if column}
    parsed.sample_names = (
        names.cells if names else None if not row_index or row_index.is_counter else row_index.cells
    )
    for index, column in columns.items():
        if column is not names:
            is_typed = index not in texts and frame.get_column(index).dtype.kind in "biuf"
            parsed.fields[column.header] = (
                partial(frame.get_column, index) if is_typed else partial(parse_labels, column.cells)
            )
    parsed.ignored = list(parsed.fields)
    if options.target in END_POSITIONS and find_name(options.target, frame.headers) is None:
        candidates = [header for header in frame.headers if names is None or header != names.header]
        parsed.target = candidates[END_POSITIONS[options.target]]
    if codes := [number for value in options.na_values if (number := parse_number(value)) is not None]:
        dense = X if isinstance(X, np.ndarray) else X.toarray()
        parsed.X = np.where(np.isin(dense, codes), np.nan, dense)
    return parsed


def _parse_numeric_text(header: str, cells: list[str], options: ReadOptions) -> Array | None:
    """Return the values of a text column that holds numbers, or None if it holds words or IDs."""
    distinct = {cell for cell in cells if not is_missing(cell) and cell not in options.na_values}
    if (
        header in options.annotations
        or conventions.has_id_suffix(header)
        or IdColumn(header, cells).has_id_header
    ):
        return None
    if distinct and distinct <= {"True", "False"}:
        return np.array([{"True": 1.0, "False": 0.0}.get(cell, np.nan) for cell in cells])
    if 2 * sum(map(is_number, cells)) <= sum(cell in distinct for cell in cells):
        return None
    values = {cell: parse_number(cell, options.decimal or ".") for cell in distinct}
    if invalid := sorted(cell for cell, value in values.items() if value is None):
        raise DataError(
            f"The column {header!r} is not numeric: it has {invalid[0][:40]!r} among numbers. Correct it, or name "
            f"it with {format_option('annotations')}."
        )
    return np.array([values.get(cell, np.nan) for cell in cells], dtype=float)


def _find_numeric_fields(frame: Frame, options: ReadOptions) -> set[int]:
    """Return the columns that are labels, batches, annotations, IDs or row numbers, whatever their type."""
    headers = frame.headers
    indices = {
        headers.index(require_name("annotation column", name, headers)) for name in options.annotations
    }
    words = options.field_keys | conventions.SAMPLE_FIELD_WORDS
    fields = {index: key for index, key in enumerate(map(str.casefold, headers)) if key in words}
    indices |= fields.keys()
    if not (options.target or options.has_labels or set(fields.values()) & set(conventions.LABEL_WORDS)):
        indices |= {
            headers.index(name) for name in ("y", "Y") if name in headers and name.swapcase() not in headers
        }
    for index in {*range(len(headers))[:_MARGIN], *range(len(headers))[-_MARGIN:]}:
        if (index == 0 and not headers[0].isdecimal()) or (
            headers[index] and conventions.is_row_id_header(headers[index])
        ):
            column = IdColumn(headers[index], frame.get_cells(index), index == 0)
            is_plain = column.key.endswith(("id", "sample", "name")) or column.key.startswith("unnamed")
            is_distinct = len(column.rows) == len(column.cells) and column.is_integer
            is_counter = column.is_counter and (column.is_row_number or len(column.cells) > 10)
            if conventions.has_id_suffix(column.header) or (is_distinct and is_plain) or is_counter:
                indices.add(index)
    return indices


def _infer_orientation(
    names: IdColumn | None, headers: list[str], fields: list[str], options: ReadOptions
) -> Orientation:
    if options.samples or options.sample_columns:
        return Orientation(
            options.samples or "columns", format_option("samples" if options.samples else "sample_columns")
        )
    if names is not None and not any(map(options.is_sample_field, fields)):
        if (sheet := options.sheet) and sheet.count_matches(headers) > sheet.count_matches(names.cells):
            return Orientation("columns", f"the IDs in {sheet.name} match the names of the columns")
        evidence = OrientationEvidence((len(names.cells), len(headers)), names.cells, headers, names.header)
        if (orientation := infer_orientation_from_names(evidence)) and not orientation.assumed:
            return orientation._replace(assumed=orientation.samples == "columns")
    return Orientation("rows", "it is a data frame")


def _parse_as_text(frame: Frame, has_index: bool, options: ReadOptions) -> ParsedMatrix:
    """Read a frame with features in rows as a text table, so that the layouts of known tools apply."""
    from fsel.io.text.table import read_table

    columns = [[header, *frame.get_cells(index)] for index, header in enumerate(frame.headers)]
    if frame.index and has_index:
        columns.insert(0, [frame.index[0], *frame.index[1]])
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    rows = zip(*columns, strict=True)
    writer.writerow(next(rows))
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    source = Source("the data frame", io.BytesIO(text.getvalue().encode()), ExitStack(), encoding="utf-8")
    return read_table(source, replace(options, decimal=options.decimal or "."))
