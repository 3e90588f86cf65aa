"""Reading of text tables, with samples in rows or in columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from fsel.errors import DataError, format_list, format_option, format_unknown_choice
from fsel.io.metadata import conventions
from fsel.io.metadata.label_values import parse_labels
from fsel.io.parsed_matrix import (
    END_POSITIONS,
    Fields,
    Orientation,
    ParsedMatrix,
    ReadOptions,
    find_name,
    get_format_orientation,
)
from fsel.io.source import Source
from fsel.io.text.cells import is_number
from fsel.io.text.delimited import iter_blocks
from fsel.io.text.layout import TableLayout, match_columns
from fsel.io.text.profiles import UNASSIGNED_READ_ROWS
from fsel.io.text.sample_columns import find_non_sample_columns
from fsel.io.text.summaries import find_counter_columns, find_summary_vectors
from fsel.io.text.table_body import TableBody
from fsel.io.text.table_columns import ColumnRoles
from fsel.io.text.table_head import TableHead, read_table_head
from fsel.io.text.table_orientation import MAX_SUGGESTIONS, infer_table_orientation, reject_long_format
from fsel.io.writers.tables import unescape_formulas
from fsel.utils.array_types import Array

_FORMAT_NAMES = {
    ",": "CSV",
    "\t": "TSV",
    ";": "CSV with semicolons",
    "|": "text with bars",
    " ": "text with spaces",
}
_BOOLEANS = {"true": 1.0, "false": 0.0}
_MAX_DEFAULT_ANNOTATIONS = 8


def read_table(source: Source, options: ReadOptions) -> ParsedMatrix:
    annotation_keys = {name.casefold() for name in options.annotations}

    def is_field_name(name: str) -> bool:
        return options.is_sample_field(name) or name.casefold() in annotation_keys

    head = read_table_head(source, is_field_name, options.na_values)
    layout = TableLayout.from_head(source.name, head, options)
    roles = ColumnRoles(source.name, head, layout, options)
    advice = f" If the column or the row is not data, name it with {format_option('annotations')}."
    body = TableBody(
        source.name,
        head.dialect,
        roles.headers,
        roles.text_columns,
        options.decimal,
        options.na_values,
        is_field_name,
        advice,
    )
    body.read_blocks(iter_blocks(source, head.last_line))
    if not (layout.samples or options.samples):
        reject_long_format(body)
    return _TableAssembler(
        options, head, layout, roles, body, roles.find_name_column(body.texts)
    ).build_matrix()


@dataclass
class _TableAssembler:
    """Decides which rows and columns of a parsed table are data, and reports all others."""

    options: ReadOptions
    head: TableHead
    layout: TableLayout
    roles: ColumnRoles
    body: TableBody
    name_column: int | None
    notes: list[str] = field(default_factory=list)

    @property
    def row_names(self) -> list[str] | None:
        return None if self.name_column is None else self.body.texts[self.name_column]

    def build_matrix(self) -> ParsedMatrix:
        head, body, roles, profile = self.head, self.body, self.roles, self.layout.profile
        field_rows = self._find_field_rows()
        orientation = self._get_orientation(list(field_rows.values()))
        has_sample_rows = orientation.samples == "rows"
        if has_sample_rows:  # the caller may still name rows that are not samples
            field_rows = {row: name for row, name in field_rows.items() if name in self.options.annotations}
        self._check_annotation_names(list(field_rows.values()))
        self._report_skipped_lines(has_sample_rows)

        candidates = [column for column in body.texts if column != self.name_column]
        converted = {
            column: self._parse_column(column)
            for column in candidates
            if roles.is_data(column, body.texts[column], orientation.samples)
        }
        numbers, columns = body.insert_columns(converted)
        row_fields = {name: numbers[row].copy() for row, name in field_rows.items()}
        dropped_rows = {*field_rows, *self._find_non_data_rows(numbers, has_sample_rows)}
        numbers = _delete_rows(numbers, sorted(dropped_rows))
        texts = {
            column: _delete_cells(cells, dropped_rows)
            for column, cells in body.texts.items()
            if column not in converted and (column not in roles.blank or any(cells))
        }
        row_names = None if self.name_column is None else unescape_formulas(texts.pop(self.name_column))
        kept = (
            slice(None)
            if not (dropped := self._find_non_data_columns(numbers, columns, has_sample_rows))
            else np.delete(np.arange(len(columns)), dropped)
        )
        other_numbers = {columns[index]: numbers[:, index].copy() for index in dropped}
        numbers, columns = numbers[:, kept], np.array(columns, np.intp)[kept].tolist()
        if profile.is_zero_missing:
            numbers[numbers == 0] = np.nan

        parsed = ParsedMatrix(
            profile.name or _FORMAT_NAMES[head.dialect.separator],
            numbers if has_sample_rows else numbers.T,
            orientation,
            from_sequencing=not has_sample_rows,
            ignored=[roles.get_title(column) for column in sorted([*texts, *other_numbers])],
            notes=self.notes,
            takes_annotations=True,
            assay=profile.assay,
        )
        column_names = head.header and unescape_formulas([head.header[column] for column in columns])
        if has_sample_rows:
            parsed.sample_names, parsed.feature_names = row_names, column_names
            self._attach_column_fields(parsed, texts, other_numbers)
        else:
            parsed.sample_names, parsed.feature_names = column_names, row_names
            self._attach_row_fields(
                parsed, columns, {name: values[kept] for name, values in row_fields.items()}
            )
            self._attach_annotations(parsed, texts, other_numbers)
        return parsed

    def _get_orientation(self, field_rows: list[str]) -> Orientation:
        if self.options.sample_columns:
            return Orientation("columns", format_option("sample_columns"))
        if self.layout.samples:
            return get_format_orientation(self.layout.samples)
        return infer_table_orientation(
            self.head, self.body, self.roles, self.name_column, field_rows, self.options
        )

    def _find_field_rows(self) -> dict[int, str]:
        """Return the rows that are sample fields or annotations if the samples are in columns."""
        options, names, last = self.options, self.row_names or [], len(self.body.numbers) - 1
        requested = {name.casefold() for name in (*options.field_keys, *options.annotations)}
        rows = (
            {row: name for row, name in enumerate(names) if name.casefold() in requested} if requested else {}
        )
        rows |= {names.index(name): name for name in self.body.text_rows if name in names}
        # A feature can also be called "class" or "y", so these mark labels only at the ends of the table.
        for row in (*range(len(names))[:2], *range(len(names))[-2:]):
            if options.is_sample_field(names[row]) or (
                names[row] in ("y", "Y") and row in (0, last) and last > 3
            ):
                rows[row] = names[row]
        is_header_target = options.target == "first" and self.head.text_rows
        if options.samples == "columns" and options.target in END_POSITIONS and not is_header_target:
            row = 0 if options.target == "first" else last
            rows[row] = names[row] if names else f"row {row + 1}"
        return dict(sorted(rows.items()))

    def _find_non_data_rows(self, numbers: Array, has_sample_rows: bool) -> list[int]:
        """Return and report decoys, contaminants, counts of unassigned reads and summaries."""
        names, profile, texts = self.row_names or [], self.layout.profile, self.body.texts
        flagged = {
            row
            for column in match_columns(profile.flag_columns, self.roles.headers)
            for row, cell in enumerate(texts.get(column, ()))
            if cell.lower() in ("+", "true")
        }
        if profile.dropped_ids:
            flagged |= {row for row, name in enumerate(names) if re.match(profile.dropped_ids, name)}
        if flagged:
            self.notes.append(
                f"Left out {len(flagged):,} rows that {profile.name} flags, such as decoys and contaminants."
            )
        if profile.duplicate_id_advice and (
            repeated := [name for name, count in Counter(names).items() if count > 1]
        ):
            raise DataError(
                f"{self.body.file_name} repeats the samples {format_list(repeated)}. {profile.duplicate_id_advice}"
            )
        if not names:
            return sorted(flagged)
        summaries = find_summary_vectors(numbers, names, requires_name=not has_sample_rows)
        if has_sample_rows:
            last_names = (names[row] for row in range(len(names))[-4:] if row not in summaries)
            unverified = [
                name
                for name in last_names
                if conventions.is_summary_name(name) and name not in self.options.annotations
            ]
            if unverified:
                raise DataError(
                    f"The rows {format_list(unverified)} of {self.body.file_name} are named as summaries, but do not "
                    f"summarize the others. Name them with {format_option('annotations')}, or rename them."
                )
        elif not UNASSIGNED_READ_ROWS.isdisjoint(names):
            summaries += [row for row, name in enumerate(names) if name in UNASSIGNED_READ_ROWS]
        if summaries:
            self.notes.append(f"Left out summary rows: {format_list(names[row] for row in summaries)}.")
        return [*flagged, *summaries]

    def _find_non_data_columns(self, numbers: Array, columns: list[int], has_sample_rows: bool) -> list[int]:
        """Return the indices in `numbers` of counters, summaries and other columns that are not samples."""
        if self.layout.sample_names is not None:
            return []
        headers = self.head.header and [self.head.header[column] for column in columns]
        dropped = find_counter_columns(numbers)
        if dropped and headers and not has_sample_rows and (sheet := self.options.sheet):
            is_sample = sheet.match_names(headers)
            dropped = [column for column in dropped if not is_sample[column]]
        dropped += find_summary_vectors(numbers.T, headers, requires_name=has_sample_rows)
        if headers and not has_sample_rows:
            others = np.delete(np.arange(len(columns)), dropped).tolist()
            dropped += find_non_sample_columns(
                self.body.file_name, headers, numbers, others, self.options.sheet
            )
        return sorted(set(dropped))

    def _attach_column_fields(
        self, parsed: ParsedMatrix, texts: dict[int, list[str]], other_numbers: dict[int, Array]
    ) -> None:
        roles, missing_codes = self.roles, self.layout.profile.missing_codes
        fields: Fields = {}
        for column in sorted((texts.keys() | other_numbers.keys()) - (roles.ignored - roles.labels)):
            title = roles.get_title(column)
            if column in texts:
                fields[title] = partial(_parse_field, texts[column], missing_codes.get(title.upper()))
            else:
                fields[title] = partial(_convert_integers, other_numbers[column])
        parsed.fields = fields
        parsed.target = None if roles.target is None else roles.get_title(roles.target)
        if self.name_column is not None and parsed.sample_names is not None:
            parsed.sample_ids = {roles.headers[self.name_column]: parsed.sample_names}

    def _attach_row_fields(
        self, parsed: ParsedMatrix, columns: list[int], row_fields: dict[str, Array]
    ) -> None:
        def read_cells(cells: list[str]) -> Array:
            return parse_labels([cells[column] for column in columns])

        for index, cells in enumerate(self.head.text_rows, 1):
            parsed.fields[cells[0] or f"header row {index}"] = partial(read_cells, cells)
        parsed.fields |= {name: values.view for name, values in row_fields.items()}
        parsed.fields |= {name: partial(read_cells, cells) for name, cells in self.body.text_rows.items()}
        parsed.ignored += parsed.fields
        if (names := self.layout.sample_names) is not None and parsed.sample_names is not None:
            if (short_names := [names[column] for column in columns]) != parsed.sample_names:
                parsed.sample_ids = {"": short_names, "column header": parsed.sample_names}
            parsed.sample_names = short_names

    def _attach_annotations(
        self, parsed: ParsedMatrix, texts: dict[int, list[str]], other_numbers: dict[int, Array]
    ) -> None:
        """Keep the columns that the profile names, or else the first text and ID columns, and any requested one."""
        roles, profile = self.roles, self.layout.profile
        if profile.name:
            columns = match_columns(profile.annotation_columns, roles.headers)
        else:
            is_id = conventions.is_feature_id_header
            columns = [
                column for column in texts if column in self.head.text_columns or is_id(roles.headers[column])
            ]
            del columns[_MAX_DEFAULT_ANNOTATIONS:]
        for column in dict.fromkeys([*columns, roles.find_column(self.options.feature_names)]):
            if column in texts:
                parsed.feature_annotations[roles.get_title(column)] = partial(
                    np.array, unescape_formulas(texts[column]), str
                )
            elif column in other_numbers:
                parsed.feature_annotations[roles.get_title(column)] = partial(
                    _convert_integers, other_numbers[column]
                )
        parsed.feature_name_header = None if self.name_column is None else roles.headers[self.name_column]

    def _check_annotation_names(self, row_names: list[str]) -> None:
        row_names = [*row_names, *(cells[0] for cells in self.head.text_rows)]
        for name in self.options.annotations:
            if self.roles.find_column(name) is None and find_name(name, row_names) is None:
                raise DataError(
                    format_unknown_choice("annotation column", name, self.roles.headers[:MAX_SUGGESTIONS])
                )

    def _parse_column(self, column: int) -> list[float]:
        body, cells = self.body, self.body.texts[column]
        decimal_mark = body.decimal_mark or (
            "," if any("," in cell and is_number(cell) for cell in cells) else "."
        )
        values = []
        for row, cell in enumerate(cells, 1):
            if (value := _BOOLEANS.get(cell.lower(), body.parse_cell(cell, decimal_mark))) is None:
                raise DataError(
                    f"Row {row:,} of {body.file_name} has {cell[:40]!r} in column "
                    f"{self.roles.get_title(column)!r}, which is "
                    f"not a number. Give {format_option('na_values', cell[:40])} if it marks a missing "
                    f"value.{body.advice}"
                )
            values.append(value)
        return values

    def _report_skipped_lines(self, has_sample_rows: bool) -> None:
        head, body = self.head, self.body
        if has_sample_rows and (
            names := [name for name in body.text_rows if name not in self.options.annotations]
        ):
            raise DataError(f"The row {names[0]!r} of {body.file_name} holds text, not numbers.")
        if lines := [row.line for row in head.titles] + body.footer_lines:
            self.notes.append(f"Skipped text above or below the table, on line {format_list(lines)}.")
        if has_sample_rows and head.text_rows:
            self.notes.append(f"Skipped text below the header: {format_list(head.text_rows[0], 4)}.")


def _parse_field(cells: list[str], missing_code: str | None) -> Array:
    return parse_labels(["" if cell == missing_code else cell for cell in unescape_formulas(cells)])


def _convert_integers(values: Array) -> Array:
    return (
        values.astype(np.int64)
        if (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
        else values
    )


def _delete_cells(cells: list[str], rows: Collection[int]) -> list[str]:
    return [cell for row, cell in enumerate(cells) if row not in rows] if rows else cells


def _delete_rows(numbers: Array, sorted_rows: Sequence[int]) -> Array:
    """Move the other rows up in place, and return a view of them."""
    kept = np.delete(np.arange(len(numbers)), sorted_rows)
    for start in range(min(sorted_rows, default=len(kept)), len(kept), 64):
        rows = kept[start : start + 64]
        numbers[start : start + len(rows)] = numbers[rows]
    return numbers[: len(kept)]
