"""Splitting of delimited text into records and cells, and detection of its separator."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fsel.errors import DataError
from fsel.io.detection import detect_binary_format
from fsel.io.source import Source, open_source
from fsel.io.text.cells import is_missing, is_number
from fsel.utils.memory import require_memory

WHITESPACE = " "  # as a separator, any run of spaces and tabs
_BLANK_CHARACTERS = ' \t,;|"\x1a\u00a0'
_QUOTED_CELL = re.compile(r'(?:^|(?<=[,;\t|]))"(?:[^"]|"")*+("?)')
_MAX_CELL_LINES = 100
_BYTES_PER_CELL = 64


class RecordBlock(NamedTuple):
    """Consecutive records. One that spans several lines is followed by empty ones, which keeps the line numbers."""

    first_line: int
    records: list[str]

    def iter_numbered_records(self) -> Iterator[tuple[int, str]]:
        """Yield (line number, record) for each record that is not blank."""
        return (
            (line, text)
            for line, text in enumerate(self.records, self.first_line)
            if text.strip(_BLANK_CHARACTERS)
        )

    def list_nonblank_records(self) -> list[str]:
        return [text for text in self.records if text.strip(_BLANK_CHARACTERS)]


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'

    def split_record(self, record: str) -> list[str]:
        """Return the cells of `record`, without their quotes and surrounding whitespace."""
        if self.quote in record:
            if self.separator == WHITESPACE:
                record = record.replace("\t", " ").strip()
            rows = csv.reader([record], delimiter=self.separator, quotechar=self.quote, skipinitialspace=True)
            return list(map(str.strip, next(rows)))
        if self.separator == WHITESPACE:
            return record.split()
        return list(map(str.strip, record.split(self.separator)))


def is_comment(record: str) -> bool:
    return record.startswith(("#", '"#'))


def iter_blocks(source: Source, skipped_lines: int = 0) -> Iterator[RecordBlock]:
    """Yield the records after the first `skipped_lines` lines."""
    line_blocks, first_line = source.iter_line_blocks(), 1
    for lines in line_blocks:
        skipped = min(max(skipped_lines + 1 - first_line, 0), len(lines))
        block = RecordBlock(first_line + skipped, lines[skipped:])
        if any(text.count('"') % 2 for text in block.records if '"' in text):
            _join_quoted_lines(source.name, block, line_blocks)
        first_line = block.first_line + len(block.records)
        yield block


def iter_records(source: Source, skipped_lines: int = 0) -> Iterator[tuple[int, str]]:
    for block in iter_blocks(source, skipped_lines):
        yield from block.iter_numbered_records()


def _join_quoted_lines(name: str, block: RecordBlock, line_blocks: Iterator[list[str]]) -> None:
    lines = block.records
    for start, text in enumerate(lines):
        end = start
        while text.count('"') % 2 and not text.startswith("#") and "" in _QUOTED_CELL.findall(text):
            end += 1
            if end == len(lines):
                lines += next(line_blocks, [])
            if end == len(lines) or end - start > _MAX_CELL_LINES:
                raise DataError(
                    f"Line {block.first_line + start:,} of {name} opens a quote that is never closed. "
                    "Is the file truncated?"
                )
            text = lines[start] = f"{text}\n{lines[end]}"
            lines[end] = ""


def find_dialect(records: Sequence[str], allow_rare_separators: bool = True) -> Dialect:
    """Return the dialect that splits the records into numbers, or else into rows of equal width.

    Bars and whitespace, which are common inside names, are considered only with `allow_rare_separators`.
    """
    records = [text for text in records if not is_comment(text)] or records
    records = records[-20:]
    scores = {}
    for separator in "\t;," + ("|" + WHITESPACE) * allow_rare_separators:
        if sum(separator in text for text in records) * 2 <= len(records):
            continue
        rows = [Dialect(separator).split_record(text[:2000].replace("\n", "")) for text in records]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if widths.total() * 2 <= len(rows):
            continue
        if separator == "\t":
            return Dialect(separator)
        cells = [cell for row in rows[len(rows) // 2 :] for cell in row[:50]]
        numeric_fraction = sum(is_number(cell) or is_missing(cell) for cell in cells) / len(cells)
        equal_width_count = max(widths.values()) if max(map(len, records)) <= 2000 else 0
        scores[separator] = (
            numeric_fraction > 0.6,
            separator != WHITESPACE,
            equal_width_count,
            numeric_fraction,
        )
    return Dialect(max(scores, key=scores.__getitem__, default="\t"))


def get_common_width(rows: Iterable[Sequence[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def read_rows(path: str | os.PathLike[str]) -> list[list[str]]:
    """Read a small table or list as rows of trimmed cells, without its blank lines.

    The file may be compressed, a pipe, "-" or a workbook. Cells are separated by tabs, semicolons or
    commas. Comment lines and ragged rows are left to the caller.
    """
    with open_source(os.fspath(path)) as source:
        return read_source_rows(source)


def read_source_rows(source: Source, allow_rare_separators: bool = False) -> list[list[str]]:
    if not source.read_head(1):
        return []
    if (binary_format := detect_binary_format(source)) == "workbook":
        from fsel.io.text.spreadsheet import read_first_sheet

        source = read_first_sheet(source.make_seekable())
    elif binary_format:
        raise DataError(f"{source.name} is a binary file, but a text table or list is needed here.")
    records: list[str] = []
    size = 0
    for block in iter_blocks(source):
        records += block.list_nonblank_records()
        size += sum(map(len, block.records)) + len(block.records)
        require_memory(size * _BYTES_PER_CELL / 4, f"Reading {source.name} as text")
    dialect = find_dialect(records[:1000], allow_rare_separators)
    return [dialect.split_record(text) for text in records]
