"""Reading of sample sheets, label lists, CLS files and NumPy label vectors."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from fsel.errors import DataError, format_list, format_option
from fsel.io.conversion import decode_strings
from fsel.io.detection import detect_binary_format
from fsel.io.metadata import conventions
from fsel.io.metadata.field_roles import is_subject_header
from fsel.io.metadata.id_columns import IdColumn
from fsel.io.metadata.join import IdTable, Join
from fsel.io.metadata.label_values import parse_labels
from fsel.io.parsed_matrix import END_POSITIONS, Fields, find_name
from fsel.io.source import open_source
from fsel.io.text.cells import is_counter, is_number
from fsel.io.text.delimited import get_common_width, is_comment, read_source_rows
from fsel.io.writers.tables import unescape_formulas
from fsel.utils.array_types import Array

ROW_NAMES = "row names"  # the header given to an unnamed first column


@dataclass
class SampleSheet:
    name: str
    headers: list[str]
    rows: list[list[str]]
    has_header: bool = True
    # A list with its blank lines, which are unlabeled samples if the sample count includes them.
    rows_with_blanks: list[list[str]] = field(default_factory=list)
    requested_headers: list[str] = field(default_factory=list)  # the target and other fields

    @property
    def row_counts(self) -> tuple[int, ...]:
        return len(self.rows), len(self.rows_with_blanks)

    @cached_property
    def columns(self) -> dict[str, IdColumn]:
        columns: dict[str, IdColumn] = {}
        for index, header in enumerate(self.headers):
            is_leading = all(column.is_row_number for column in columns.values())
            is_named = self.has_header and header != ROW_NAMES
            cells = unescape_formulas([row[index] for row in self.rows])
            columns[header] = IdColumn(header if is_named or index else "", cells, is_leading)
        return columns

    def find_header(self, name: str) -> str | None:
        """Return the header that `name` denotes. "first" and "last" do not count the ID column."""
        if (header := find_name(name, self.headers)) is not None or name not in END_POSITIONS:
            return header
        headers = [header for header, column in self.columns.items() if not column.is_row_number]
        id_header = next((header for header in headers if self.columns[header].is_id), None)
        return ([header for header in headers if header != id_header] or self.headers)[END_POSITIONS[name]]

    def match_names(self, names: Sequence[str], exact_only: bool = False) -> list[bool]:
        probe = IdColumn("", names)
        best: dict[str, int] = {}
        for column in self._list_candidates():
            if column.has_text or column.has_id_header or (column.is_leading and not column.is_row_number):
                best = max(best, probe.match_cells(column, exact_only), key=len)
            if len(best) == len(probe.rows):
                break
        return [name in best for name in names]

    def count_matches(self, names: Sequence[str] | None) -> int:
        if not names or is_counter(names):
            return 0
        # So many names are those of features, and trying other spellings of each is slow.
        exact_only = len(names) > max(1000, 100 * len(self.rows))
        return sum(self.match_names(list(dict.fromkeys(names)), exact_only))

    def build_id_table(self, n_samples: int, sample_id: str | None) -> IdTable:
        """Return this side of a join to `n_samples` samples."""
        if sample_id and (header := find_name(sample_id, self.headers)):
            return IdTable(self.name, len(self.rows), [self.columns[header]], is_explicit=True)
        if len(self.headers) > 1:
            return IdTable(self.name, len(self.rows), self._list_candidates())
        if len(self.rows) != n_samples == len(self.rows_with_blanks):
            self.rows = self.rows_with_blanks
            vars(self).pop("columns", None)
        if len(self.rows) != n_samples and self.has_header:
            raise DataError(
                f"{self.name} has {len(self.rows):,} labels below its header {self.headers[0]!r}, but the data "
                f"has {n_samples:,} samples."
            )
        column = self.columns[self.headers[0]]
        return IdTable(self.name, len(self.rows), [column] if column.has_text and column.is_id else [])

    def get_fields(self, join: Join) -> Fields:
        """Return every column but the IDs and row numbers, in the order of the samples."""
        return {
            header: partial(_parse_rows, column.cells, join.rows)
            for header, column in self.columns.items()
            if header in self.requested_headers
            or (len(self.headers) == 1 and join.data_column is None)
            or not (column is join.sheet_column or column.is_row_number or header == ROW_NAMES)
        }

    def find_default_target(self, fields: Fields) -> str | None:
        """Return the conventional or only label column. It is optional if other fields were requested."""
        headers = [header for header in fields if header not in self.requested_headers]
        headers = [header for header in headers if not is_subject_header(header)] or headers
        target = conventions.find_conventional_target(headers) or (headers[0] if len(headers) == 1 else None)
        if target is not None or self.requested_headers:
            return target
        if not headers:
            raise DataError(f"{self.name} has sample IDs but no labels. Add a column of labels.")
        raise DataError(
            f"Any of {format_list(headers, 30)} in {self.name} could hold the labels. "
            f"Choose one with {format_option('target')}."
        )

    def _list_candidates(self) -> list[IdColumn]:
        """Return the columns that may be IDs: not the requested fields, except subjects, which may be both."""
        return [
            column
            for header, column in self.columns.items()
            if column.is_varied and (header not in self.requested_headers or column.has_id_header)
        ]


def _parse_rows(cells: Sequence[str], rows: Sequence[int]) -> Array:
    return parse_labels([cells[row] for row in rows])


def read_sample_sheet(path: str, requested_names: Sequence[str]) -> SampleSheet:
    """Read a table, a list, a CLS file or a NumPy vector. `requested_names` help to find the header row."""
    from fsel.io.formats.gct import read_cls_labels

    with open_source(path) as source:
        name, binary_format = source.name, detect_binary_format(source)
        if binary_format == "numpy_files":
            from fsel.io.formats.numpy_files import read_vector

            return _build_list(name, decode_strings(read_vector(source.make_seekable())))
        if (labels := read_cls_labels(source)) is not None:
            return _build_list(name, labels)
        rows = read_source_rows(source)
        if any(len(row) > 1 for row in rows):
            return _build_sheet(name, rows, requested_names)
        spaced_rows = read_source_rows(source, allow_rare_separators=True)
        columns = list(zip(*(row for row in spaced_rows if len(row) > 1), strict=False))
        if any(len(set(column)) > 0.9 * len(columns[0]) for column in columns):  # IDs, blanks and labels
            return _build_sheet(name, spaced_rows, requested_names)
        sheet = _build_sheet(name, rows, requested_names)
        if binary_format is None:
            lines = [[line.strip().strip('"')] for line in source.iter_lines() if not is_comment(line)]
            sheet.rows_with_blanks = lines[sheet.has_header :]
        return sheet


def _build_list(name: str, labels: list[str]) -> SampleSheet:
    return SampleSheet(name, ["label"], [[label] for label in labels], has_header=False)


def _build_sheet(name: str, rows: list[list[str]], requested_names: Sequence[str]) -> SampleSheet:
    if not rows:
        raise DataError(f"{name} is empty.")
    if len(rows) == 1:
        return _build_list(name, rows[0])
    width = get_common_width(rows[len(rows) // 2 :])
    rows = _skip_preamble(rows, width, requested_names)
    first, body = rows[0], rows[1:]
    is_short = len(first) + 1 == width and any(row[-1] for row in body)
    for row in body if is_short else rows:
        if any(row[width:]) or (len(row) < width and row is not first):
            raise DataError(
                f"The row {row[0]!r} of {name} has {len(row)} cells, but the others have {width}."
            )
    first = ["", *first] if is_short else (first + [""] * width)[:width]
    filled = [index for index in range(width) if first[index] or any(row[index] for row in body)]
    first, *body = (row if len(row) == len(filled) else [row[i] for i in filled] for row in (first, *body))
    if not (is_short or _is_header(first, body, requested_names)):
        headers = [f"column {index + 1}" for index in range(len(first))]
        return SampleSheet(name, headers, [first, *body], has_header=False)
    headers = [cell or (f"column {index + 1}" if index else ROW_NAMES) for index, cell in enumerate(first)]
    reserved = {*map(str.casefold, requested_names), *conventions.LABEL_WORDS}
    counts: Counter[str] = Counter()
    for index, header in enumerate(headers):
        counts[header] += 1
        if counts[header] > 1 and header.casefold() in reserved:
            raise DataError(f"{name} has several columns called {header!r}. Rename all but one.")
        if counts[header] > 1:
            headers[index] = f"{header} {counts[header]}"
    return SampleSheet(name, headers, [row for row in body if row != first])


def _skip_preamble(rows: list[list[str]], width: int, requested_names: Sequence[str]) -> list[list[str]]:
    """Remove comments, titles and upper header rows. A header may itself start with #, as in QIIME."""
    start = next((index + 1 for index, row in enumerate(rows) if row[0] == "[Data]"), 0)  # Illumina
    rows = [row for row in rows[start:] if not row[0].startswith("#q2:")] or rows
    start = next((index for index, row in enumerate(rows) if not is_comment(row[0])), 0)
    comments = [row for row in rows[:start] if len(row) == width > 1 and all(row)]
    body = [row for row in rows[start:] if not is_comment(row[0]) or (len(row) == width > 1 and all(row))]
    rows = body or rows
    if comments and not _has_header_word(rows[0], rows[1:], requested_names):
        header = [comments[0][0].lstrip("# ") or "#", *comments[0][1:]]
        is_header = _has_header_word(header, rows, requested_names)
        rows = [header, *rows] if is_header else [*comments, *rows]
    while len(rows) > 2 and (
        _is_title(rows[0], rows[1], width)
        or any(name in rows[1] and find_name(name, rows[0]) is None for name in requested_names)
    ):
        rows = rows[1:]
    return rows


def _is_title(row: list[str], next_row: list[str], width: int) -> bool:
    if len(row) not in (width, width - 1) and not (
        len(row) > width and row[width - 1] and not any(row[width:])
    ):
        return True
    has_one_cell = sum(map(bool, row)) == 1 and bool(row[0]) and width > 1
    return has_one_cell and (width > 3 or any(map(_is_header_word, next_row)))


def _is_header_word(cell: str) -> bool:
    return cell.casefold() in (*conventions.LABEL_WORDS, *conventions.GROUP_WORDS) or (
        bool(cell) and conventions.is_row_id_header(cell)
    )


def _has_header_word(row: list[str], body: list[list[str]], requested_names: Sequence[str]) -> bool:
    """Return whether `row` has a known header that does not recur below it, as a label such as `mouse` does."""
    return any(
        (_is_header_word(cell) or find_name(cell, requested_names))
        and not any(other[index : index + 1] == [cell] for other in body)
        for index, cell in enumerate(row)
    )


def _is_header(first: list[str], body: list[list[str]], requested_names: Sequence[str]) -> bool:
    if len(first) > 1 and not first[0]:
        return True
    columns = [
        set(column) for column in zip(*(row for row in body if len(row) == 1 or row != first), strict=True)
    ]
    if not columns or any(cell in column for cell, column in zip(first, columns, strict=True) if cell):
        return False
    if _has_header_word(first, [], requested_names):
        return True
    return not any(map(is_number, first)) and any(
        len(column) < len(body) or all(map(is_number, column)) for column in columns
    )
