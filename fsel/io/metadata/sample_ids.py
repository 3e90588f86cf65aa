"""The two sides of a join: the ID columns of parsed data, and the index of a pandas object."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fsel.errors import DataError, format_list, format_option
from fsel.io.conversion import decode_strings, format_cells
from fsel.io.metadata.conventions import normalize_header
from fsel.io.metadata.fields import find_field, get_feature_column
from fsel.io.metadata.id_columns import IdColumn
from fsel.io.metadata.join import IdTable, Join, join_samples
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions

_ID_MARGIN = 2
_MAX_SAMPLES_TO_SEARCH = 20_000  # above this, named samples are joined only by their names and shared headers


def build_data_id_table(parsed: ParsedMatrix, options: ReadOptions, others: Sequence[IdColumn]) -> IdTable:
    """Return the candidate ID columns for a join to `others`: the sample names, the fields, and some features."""
    n_samples, names = parsed.X.shape[0], parsed.sample_names
    if options.sample_id and (column := find_id_column(parsed, options.sample_id)):
        return IdTable("the data", n_samples, [column], is_explicit=True)
    columns = {header: IdColumn(header, cells, cells == names) for header, cells in parsed.sample_ids.items()}
    if names is not None and not any(column.is_leading for column in columns.values()):
        columns = {"sample names": IdColumn("", names, is_leading=True), **columns}
    sheet_keys = {column.key for column in others}
    searches_all = n_samples <= _MAX_SAMPLES_TO_SEARCH or not any(column.is_id for column in columns.values())
    for header, read in parsed.fields.items():
        is_candidate = header not in columns and header != parsed.target and header != options.target
        is_candidate = is_candidate and (searches_all or normalize_header(header) in sheet_keys)
        if is_candidate and (values := read()).shape == (n_samples,):
            columns[header] = IdColumn(header, format_cells(values))
    has_ids = any(column.is_id for column in columns.values())
    for column in _iter_id_features(parsed, others, has_ids):
        columns.setdefault(column.header, column)
    return IdTable(
        "the data",
        n_samples,
        [column for column in columns.values() if column.is_varied or column.is_leading],
    )


def _iter_id_features(parsed: ParsedMatrix, others: Sequence[IdColumn], has_ids: bool) -> Iterator[IdColumn]:
    """Yield features of distinct integers that share a header with `others`, or are IDs in an end column."""
    names = parsed.feature_names
    if parsed.declares_features or names is None:
        return
    headers = {other.header for other in others}
    ends = set() if has_ids else {*range(len(names))[:_ID_MARGIN], *range(len(names))[-_ID_MARGIN:]}
    for index in sorted(ends.union(index for index, name in enumerate(names) if name in headers)):
        column = IdColumn(names[index], format_cells(get_feature_column(parsed, index)))
        if column.is_id and (
            column.header in headers
            or column.has_id_header
            or (index == 0 and len(column.cells) > 4 and (column.is_ordinal or _has_fractions(parsed)))
            or any(2 * len(column.match_cells(other)) > len(column.cells) for other in others if other.is_id)
        ):
            yield column


def _has_fractions(parsed: ParsedMatrix) -> bool:
    return bool((get_feature_column(parsed, min(1, parsed.X.shape[1] - 1)) % 1 > 0).any())


def find_id_column(parsed: ParsedMatrix, name: str) -> IdColumn | None:
    if (header := find_field(name, list(parsed.sample_ids))) is not None:
        return IdColumn(header, parsed.sample_ids[header])
    if (header := find_field(name, list(parsed.fields))) is not None:
        return IdColumn(header, format_cells(parsed.fields[header]()))
    return None


def format_index(index: Any) -> tuple[str, list[str]]:
    """Return the name of a pandas index, or "", and its entries as text."""
    return str(index.name or ""), decode_strings(np.asarray(index, dtype=object))


def get_index_column(values: Any) -> IdColumn | None:
    """Return the index of a pandas object or the keys of a mapping, or None for other values."""
    if isinstance(values, Mapping):
        return IdColumn("ID", decode_strings(np.array(list(values), dtype=object)), is_leading=True)
    return IdColumn(*format_index(values.index), is_leading=True) if hasattr(values, "iloc") else None


def join_index(index: IdColumn, data: IdTable, name: str, mode: str | None) -> Join | None:
    """Join the values called `name` by their `index`. Return None for a join by position.

    An unnamed integer index holds row numbers, unless the data has such numbers too.
    """
    cells = index.cells
    if mode == "position" or any(column.cells == cells for column in data.columns):
        return None
    if not data.columns and mode is None:
        return None
    row_numbers = next(filter(_is_integer_index, data.columns), None)
    if _is_integer_index(index):
        has_default = index.is_counter or (row_numbers is not None and row_numbers.is_counter)
        is_same_set = row_numbers is not None and row_numbers.rows.keys() == index.rows.keys()
        if row_numbers is not None and is_same_set and has_default and mode is None:
            raise DataError(
                f"The index of {name} ({format_list(cells, 3)}) has the entries of the data's index "
                f"({format_list(row_numbers.cells, 3)}) in another order. Give {format_option('join', 'id')} to "
                f"align them, or {format_option('join', 'position')}."
            )
        if row_numbers is not None and (is_same_set or not has_default):
            data = replace(data, columns=[row_numbers], is_explicit=True)
            return join_samples(data, IdTable(name, len(cells), [index], is_explicit=True), mode)
        has_numeric_ids = any(not column.has_text for column in data.id_columns if column is not row_numbers)
        if (cells[:1] == ["0"] and index.is_counter) or not has_numeric_ids:
            index = replace(index, is_implicit=True)
            if mode is None:
                return None
    columns = [
        replace(column, is_implicit=True) if column is row_numbers else column for column in data.columns
    ]
    if row_numbers is not None and not index.has_text and not row_numbers.is_counter:
        columns = data.columns
    return join_samples(replace(data, columns=columns), IdTable(name, len(cells), [index]), mode)


def _is_integer_index(column: IdColumn) -> bool:
    return not column.header and all(map(str.isdecimal, column.cells))
