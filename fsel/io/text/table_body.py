"""The rows of a text table, as a matrix of numbers and a list of cells for each text column.

Each block of lines goes to a compiled parser. A block that these reject is parsed cell by cell, which either
locates the error or finds a spelling with which the following blocks can be parsed in bulk again.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fsel.errors import DataError, format_option
from fsel.io.text.bulk_parsing import BulkParser, ParsedBlock
from fsel.io.text.cells import find_decimal_mark, infer_decimal_mark, is_missing, parse_number
from fsel.io.text.delimited import WHITESPACE, Dialect, RecordBlock, is_comment
from fsel.utils.array_types import Array
from fsel.utils.memory import require_memory

_SAMPLED_CELL_COUNT = 5000
_LONG_CELL_LENGTH = 13  # from about this many characters, NumPy parses decimals more slowly than orjson


@dataclass
class TableBody:
    """A reader of rows with `len(headers)` cells. `numbers` holds, in order, the columns that are not in `texts`."""

    file_name: str
    dialect: Dialect
    headers: Sequence[str]
    text_columns: Sequence[int]
    decimal_mark: str | None = None  # None until a cell shows it
    na_values: Sequence[str] = ()
    # Returns whether a row with this first cell may hold text, such as labels, in its numeric columns.
    is_text_row: Callable[[str], bool] = lambda _: False
    advice: str = ""  # appended to the message about a cell that is not a number
    numbers: Array = field(init=False)
    texts: dict[int, list[str]] = field(init=False)
    text_rows: dict[str, list[str]] = field(default_factory=dict)
    footer_lines: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.texts = {column: [] for column in sorted(self.text_columns)}
        self._parser = BulkParser(self.dialect, len(self.headers), self.texts)
        self.number_columns = self._parser.number_columns
        self.numbers = np.empty((0, len(self.number_columns)))
        self._missing_spellings: set[str] = set()  # those found so far
        self._na_keys = {value.casefold() for value in self.na_values}
        self._last_line = 0
        self._has_seen_decimals = False

    def read_blocks(self, blocks: Iterable[RecordBlock]) -> Self:
        for block in blocks:
            if not (lines := block.list_nonblank_records()):
                continue
            numbers, texts = self._parse_in_bulk(lines) or self._parse_cells(block)
            self._last_line = block.first_line + len(block.records) - 1 - _count_trailing_blanks(block, lines)
            n_rows = len(self.numbers)
            require_memory(self.numbers.nbytes + numbers.nbytes, f"Reading {self.file_name}")
            self.numbers.resize((n_rows + len(numbers), numbers.shape[1]), refcheck=False)  # in place
            self.numbers[n_rows:] = numbers
            for column, cells in zip(self.texts.values(), texts, strict=True):
                column += map(str.strip, cells)
        for value in self.na_values:
            if (code := parse_number(value, self.decimal_mark or ".")) is not None:
                self.numbers[self.numbers == code] = np.nan
        return self

    def insert_columns(self, columns: dict[int, list[float]]) -> tuple[Array, list[int]]:
        """Return the numbers with values for some text columns inserted, and the table column of each."""
        if not columns:
            return self.numbers, self.number_columns
        indices = np.searchsorted(self.number_columns, list(columns))
        numbers = np.insert(self.numbers, indices, np.transpose(list(columns.values())), axis=1)
        return numbers, sorted([*self.number_columns, *columns])

    def parse_cell(self, cell: str, decimal_mark: str) -> float | None:
        return np.nan if cell.casefold() in self._na_keys else parse_number(cell, decimal_mark)

    def _parse_in_bulk(self, lines: list[str]) -> ParsedBlock | None:
        separator, quote, parser = self.dialect.separator, self.dialect.quote, self._parser
        has_padded_quotes = separator != WHITESPACE and any(
            f"{separator} {quote}" in line for line in lines if quote in line
        )
        if not self.number_columns or self.footer_lines or has_padded_quotes:
            return None
        if not self._has_seen_decimals:
            with suppress(ValueError):
                return parser.parse_integers(lines)
            self._sample_spellings(lines)
        decimal_mark, missing = self.decimal_mark, self._missing_spellings
        is_standard = decimal_mark == "." and not missing
        if not is_standard or len(lines[0]) > _LONG_CELL_LENGTH * len(self.headers):
            with suppress(ValueError):
                return parser.parse_as_json(lines, decimal_mark, missing)
        with suppress(ValueError):
            return (
                parser.parse_directly(lines, float)
                if is_standard
                else parser.parse_normalized(lines, decimal_mark, missing)
            )
        return None

    def _sample_spellings(self, lines: list[str]) -> None:
        """Find the decimal mark and the spellings of missing values in the first few lines."""
        rows = map(self.dialect.split_record, lines[: _SAMPLED_CELL_COUNT // len(self.headers) + 1])
        complete_rows = (row for row in rows if len(row) == len(self.headers))
        cells = {cell for row in complete_rows for cell in self._get_number_cells(row)[:_SAMPLED_CELL_COUNT]}
        self.decimal_mark = self.decimal_mark or infer_decimal_mark(cells)
        self._missing_spellings |= set(filter(is_missing, cells))
        self._has_seen_decimals = self.decimal_mark is not None

    def _get_number_cells(self, row: list[str]) -> list[str]:
        return [row[column] for column in self.number_columns]

    def _parse_cells(self, block: RecordBlock) -> ParsedBlock:
        rows = self._split_rows(block)
        cells = list(map(self._get_number_cells, rows.values()))
        self.decimal_mark = self.decimal_mark or find_decimal_mark(
            self.file_name, cells, self.dialect.separator
        )
        values_by_cell = {
            cell: self.parse_cell(cell, self.decimal_mark or ".") for cell in set().union(*cells)
        }
        self._missing_spellings |= {cell for cell, value in values_by_cell.items() if value != value}
        numbers = np.full((len(rows), len(self.number_columns)), np.nan)
        for index, (line, row) in enumerate(rows.items()):
            values = [values_by_cell[cell] for cell in cells[index]]
            if None not in values:
                numbers[index] = values
            elif self.is_text_row(row[0]):
                self.text_rows[row[0]] = row
            else:
                raise self._build_cell_error(line, row, self.number_columns[values.index(None)])
        return numbers, [[row[column] for row in rows.values()] for column in self.texts]

    def _split_rows(self, block: RecordBlock) -> dict[int, list[str]]:
        """Return the rows of `block` by line number, without comments and footer lines."""
        rows, width = {}, len(self.headers)
        for line, record in block.iter_numbered_records():
            row = self.dialect.split_record(record)
            if is_comment(record) and (len(row) != width or 0 not in self.texts or not any(row[1:])):
                continue
            follows_blank_line = bool(self.footer_lines) or 0 < self._last_line < line - 1
            if follows_blank_line and _is_footer(row, width):
                self.footer_lines.append(line)
                continue
            if self.footer_lines:
                raise DataError(
                    f"Line {self.footer_lines[0]:,} of {self.file_name} is text in the middle of the table. "
                    "Keep one table in a file, and start comments with #."
                )
            if len(row) < width or any(row[width:]):
                cause = (
                    "Is the file truncated?" if len(row) < width else "Is a separator inside a cell unquoted?"
                )
                raise DataError(
                    f"Line {line:,} of {self.file_name} has {len(row):,} cells, but the table has {width:,} "
                    f"columns. {cause}"
                )
            rows[line] = row
            self._last_line = line + record.count("\n")
        return rows

    def _build_cell_error(self, line: int, row: list[str], column: int) -> DataError:
        cell = row[column]
        location = f"Line {line:,} of {self.file_name} has {cell[:40]!r} in column {self.headers[column]!r}"
        if cell == self.headers[column]:
            return DataError(f"{location}: it repeats the header. Remove the line.")
        if parse_number(cell, "," if self.decimal_mark == "." else ".") is not None:
            return DataError(f"{location}, but the decimal mark is {self.decimal_mark!r}. Use one mark.")
        return DataError(
            f"{location}, which is not a number. Correct it, or give {format_option('na_values', cell[:40])} if it "
            f"marks a missing value.{self.advice}"
        )


def _count_trailing_blanks(block: RecordBlock, nonblank_records: list[str]) -> int:
    return block.records[::-1].index(nonblank_records[-1]) - nonblank_records[-1].count("\n")


def _is_footer(row: list[str], width: int) -> bool:
    cells = [cell for cell in row if cell]
    return len(cells) < max(2, width / 2) and all(parse_number(cell) is None for cell in cells)
