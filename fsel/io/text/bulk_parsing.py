"""Parsing of whole blocks of lines by compiled parsers.

Each method raises ValueError on unsupported input; the caller then parses cell by cell.
"""

import warnings
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import orjson

from fsel.io.text.delimited import WHITESPACE, Dialect
from fsel.utils.array_types import Array

# The values of the numeric columns, and the cells of each text column.
ParsedBlock = tuple[Array, list[list[str]]]


class BulkParser:
    def __init__(self, dialect: Dialect, width: int, text_columns: Collection[int]) -> None:
        self.dialect, self.width, self.text_columns = dialect, width, list(text_columns)
        self.number_columns = [column for column in range(width) if column not in text_columns]
        runs = groupby(range(width), lambda column: column if column in text_columns else None)
        self._runs = [(column is not None, len(list(run))) for column, run in runs]

    def parse_integers(self, lines: list[str]) -> ParsedBlock:
        # NumPy before 2.3 truncates a decimal to an integer, and raises ValueError only if its warning is an error.
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            return self.parse_directly(lines, np.int64)

    def parse_directly(self, lines: list[str], number_type: type) -> ParsedBlock:
        """Parse lines whose numbers are already in NumPy's spelling."""
        fields = [
            (str(index), object, ()) if is_text else (str(index), number_type, (size,))
            for index, (is_text, size) in enumerate(self._runs)
        ]
        table = self._load_lines(lines, fields)
        numbers = [table[key] for key, dtype, _ in fields if dtype is number_type]
        texts = [table[key].tolist() for key, dtype, _ in fields if dtype is object]
        return numbers[0] if len(numbers) == 1 else np.hstack(numbers), texts

    def parse_as_json(
        self, lines: list[str], decimal_mark: str | None, missing: Collection[str]
    ) -> ParsedBlock:
        """Parse one run of numbers between text columns. A JSON parser is the fastest for long decimals."""
        separator, quote = self.dialect.separator, self.dialect.quote
        n_leading, n_trailing = self.number_columns[0], self.width - 1 - self.number_columns[-1]
        if n_leading + n_trailing != len(self.text_columns):
            raise ValueError("a text column lies between numeric columns")
        leading: Sequence[Sequence[str]] = ()
        trailing: Sequence[Sequence[str]] = ()
        middle: Sequence[str] = lines
        if n_leading:
            *leading, middle = zip(*[line.split(separator, n_leading) for line in middle], strict=True)
        if n_trailing:
            middle, *trailing = zip(*[line.rsplit(separator, n_trailing) for line in middle], strict=True)
        text = self._normalize_numbers(separator.join(middle), decimal_mark, missing, "null")
        if any(character in text for character in '"[{tf') or (
            separator != "," and decimal_mark != "," and "," in text
        ):
            raise ValueError("the block holds JSON values other than numbers")
        if any(line.count(separator) + 1 != len(self.number_columns) for line in middle):
            raise ValueError("a row has another number of cells")
        values = orjson.loads(f"[{text.replace(separator, ',')}]")
        numbers = np.fromiter(values, float, len(values)).reshape(len(lines), len(self.number_columns))
        return numbers, [_remove_quotes(cells, quote) for cells in (*leading, *trailing)]

    def parse_normalized(
        self, lines: list[str], decimal_mark: str | None, missing: Collection[str]
    ) -> ParsedBlock:
        """Parse the numbers from a copy of the lines in NumPy's spelling, and the text from the original lines."""
        separator = self.dialect.separator
        for line in lines:
            if line.count(separator) + 1 != self.width and len(self.dialect.split_record(line)) != self.width:
                raise ValueError("a row has another number of cells")
        terminator = f"{separator}\0{separator}"
        normalized = self._normalize_numbers(terminator.join(lines), decimal_mark, missing, "nan").split(
            terminator
        )
        texts = self._load_lines(lines, object, self.text_columns).T.tolist() if self.text_columns else []
        return self._load_lines(normalized, float, self.number_columns), texts

    def _normalize_numbers(
        self, text: str, decimal_mark: str | None, missing: Collection[str], null: str
    ) -> str:
        """Return `text` with decimal points, and with `null` for each spelling in `missing`."""
        separator = self.dialect.separator
        text = f"{separator}{text}{separator}"
        for spelling in sorted(missing, key=len, reverse=True):
            if spelling in (
                "NA",
                "NaN",
                "?",
            ):  # these occur in no number, and are faster to find without separators
                text = text.replace(spelling, null)
                continue
            for _ in range(2):  # adjacent cells share a separator
                text = text.replace(f"{separator}{spelling}{separator}", f"{separator}{null}{separator}")
        if decimal_mark != ".":
            text = text.replace(
                ".", "!"
            )  # makes the parser fail, since the point may be a thousands separator
        if decimal_mark == "," and separator != ",":
            text = text.replace(",", ".")
        return text[1:-1]

    def _load_lines(self, lines: list[str], dtype: Any, columns: Sequence[int] | None = None) -> Array:
        table: Array = np.loadtxt(
            lines,
            dtype,
            comments=None,
            delimiter=None if self.dialect.separator == WHITESPACE else self.dialect.separator,
            quotechar=self.dialect.quote,
            usecols=columns,
            ndmin=1 if columns is None else 2,
        )
        return table


def _remove_quotes(cells: Sequence[str], quote: str) -> list[str]:
    if quote not in "".join(cells):
        return list(cells)
    if any(quote in cell and (cell.count(quote) != 2 or cell[0] + cell[-1] != quote * 2) for cell in cells):
        raise ValueError("a cell holds a quote character")
    return [cell.strip(quote) for cell in cells]
