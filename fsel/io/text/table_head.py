"""The dialect, titles, header and text columns of a table, inferred from its first lines."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple

from fsel.errors import DataError, format_option
from fsel.io.metadata import conventions
from fsel.io.source import Source
from fsel.io.text.cells import is_counter, is_number, is_text, parse_number, resembles_number
from fsel.io.text.delimited import Dialect, find_dialect, get_common_width, is_comment, iter_records

_SAMPLED_CHARACTERS, _MIN_SAMPLED_ROWS, _MAX_COMMENT_LINES = 2**16, 5, 10_000
_MAX_INSPECTED_CELLS = 1000  # of each row
_CHUNK_SIZE = 64


class HeadRow(NamedTuple):
    line: int
    record: str
    cells: list[str]

    @property
    def last_line(self) -> int:
        return self.line + self.record.count("\n")


@dataclass
class TableHead:
    dialect: Dialect
    width: int
    rows: list[list[str]]  # the first rows of data
    text_columns: set[int]
    header: list[str] | None = None
    last_line: int = 0  # the data starts after this line
    titles: list[HeadRow] = field(default_factory=list)
    text_rows: list[list[str]] = field(default_factory=list)  # between the header and the data

    def get_column(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]


def read_table_head(
    source: Source, is_field_name: Callable[[str], bool], na_values: Sequence[str]
) -> TableHead:
    records = list(_iter_first_records(source))
    dialect = find_dialect([record for _, record in records])
    rows = [HeadRow(line, record, dialect.split_record(record)) for line, record in records]
    if na_keys := {value.casefold() for value in na_values if is_text(value)}:
        for row in rows[1:]:
            row.cells[1:] = ["NA" if cell.casefold() in na_keys else cell for cell in row.cells[1:]]
    uncommented = [row for row in rows if not is_comment(row.record)] or rows
    numeric_rows = [
        row.cells for row in uncommented if any(map(is_number, row.cells[:100] + row.cells[-100:]))
    ]
    if not numeric_rows:
        raise DataError(
            f"Found no numbers in {source.name}. A table needs rows of numbers, with tabs, commas, semicolons or "
            f"spaces between them. Give a sample sheet as {format_option('labels')}."
        )
    width = get_common_width(numeric_rows)
    full_rows = [cells for cells in numeric_rows if len(cells) == width]
    head = TableHead(dialect, width, full_rows, _find_text_columns(full_rows[len(full_rows) // 2 :][-200:]))

    start = 0
    while start < len(rows) - 1 and _is_title(rows[start], rows[start + 1], head):
        start += 1
    head.titles = [row for row in rows[:start] if not is_comment(row.record)]
    if _is_header(rows[start], rows[start + 1 :], head, is_field_name):
        head.header = _align_header(source.name, rows[start], head)
        start += 1
        while start < len(rows) - 1 and _is_text_row(rows[start].cells, head):
            head.text_rows.append(rows[start].cells)
            start += 1
        _choose_header_row(head)
    elif start and is_comment(
        rows[start - 1].record
    ):  # numpy.savetxt and QIIME write their headers as comments
        cells = dialect.split_record(rows[start - 1].record.replace("#", "", 1).lstrip(" "))
        if len(cells) == width > 1 and (
            _is_text_row(cells, head) or (cells[0] and conventions.is_row_id_header(cells[0]))
        ):
            head.header = cells
    head.last_line = rows[start - 1].last_line if start else 0
    data_rows = [row for row in rows[start:] if len(row.cells) == width]
    head.rows = [row.cells for row in data_rows if not is_comment(row.record)] or [
        row.cells for row in data_rows
    ]
    if not head.rows:
        raise DataError(f"{source.name} has a header, but no rows of data.")
    head.text_columns = _find_text_columns(
        [row for row in head.rows if not is_field_name(row[0])] or head.rows
    )
    return head


def _iter_first_records(source: Source) -> Iterator[tuple[int, str]]:
    """Yield enough records to classify the columns, whatever the length of the lines and of leading comments."""
    records, character_count = iter_records(source), 0
    for line, record in records:
        yield line, record
        character_count += len(record) if not is_comment(record) or line > _MAX_COMMENT_LINES else 0
        if character_count > _SAMPLED_CHARACTERS:
            break
    yield from islice(records, _MIN_SAMPLED_ROWS)


def _iter_text_indices(cells: list[str]) -> Iterator[int]:
    for start in range(0, len(cells), _CHUNK_SIZE):
        chunk = cells[start : start + _CHUNK_SIZE]
        try:
            list(map(float, chunk))
            is_numeric = "_" not in "".join(chunk)
        except ValueError:
            is_numeric = False
        if not is_numeric:
            yield from (index for index, cell in enumerate(chunk, start) if is_text(cell))


def _find_text_columns(rows: list[list[str]]) -> set[int]:
    """Return the columns of words. A numeric column with a few words is excluded, so that parsing reports them."""
    word_counts: dict[int, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for column in _iter_text_indices(row):
            if not resembles_number(row[column]):
                word_counts[column][row[column]] += 1
    columns = set()
    for column, counts in word_counts.items():
        n_numbers = sum(is_number(row[column]) for row in rows if row[column] not in counts)
        if not n_numbers or (counts.total() >= n_numbers and (len(counts) > 2 or column == 0)):
            columns.add(column)
    return columns


def _get_numeric_column_cells(cells: list[str], head: TableHead) -> list[str]:
    return list(
        islice(
            (cell for column, cell in enumerate(cells) if column not in head.text_columns),
            _MAX_INSPECTED_CELLS,
        )
    )


def _is_text_row(cells: list[str], head: TableHead) -> bool:
    if len(cells) != head.width:
        return False
    values = _get_numeric_column_cells(cells, head)
    if cells[0] and not any(cells[1:]):
        return conventions.is_row_id_header(
            cells[0]
        )  # pandas writes the corner below a header of several rows
    if head.text_columns and not any(cells[column] for column in head.text_columns):
        return not any(map(is_number, values))  # units, in a row without a name
    n_words = sum(is_text(cell) and not resembles_number(cell) for cell in values)
    return n_words * 2 > len(values) and n_words > 1


def _choose_header_row(head: TableHead) -> None:
    """Of several header rows, make the first with distinct names the header. The others may hold groups."""
    rows = [head.header or [], *head.text_rows]
    corner = rows.pop()[0] if head.text_rows and not any(rows[-1][1:]) else ""
    distinct_rows = (
        row for row in rows if len(set(names := _get_numeric_column_cells(row, head))) == len(names)
    )
    header = next(distinct_rows, rows[0])
    head.header = [corner or header[0], *header[1:]]
    head.text_rows = [row for row in rows if row is not header]


def _is_title(row: HeadRow, next_row: HeadRow, head: TableHead) -> bool:
    filled = [cell for cell in row.cells if cell]
    if is_comment(row.record):
        return row.cells[0] != "#" or len(row.cells) != head.width
    if not any(map(is_text, filled)):
        return False
    if len(filled) * 2 < head.width - 1 and not any(map(is_number, filled[1:])):
        return True
    lacks_corner = not row.cells[0] or len(row.cells) + 1 == head.width
    is_next_fuller = len(filled) + lacks_corner < sum(map(bool, next_row.cells))
    has_other_width = len(row.cells) not in (head.width, head.width - 1) or len(filled) == 1
    is_above_text = not any(map(is_number, next_row.cells[:50])) or _is_text_row(next_row.cells, head)
    return (is_next_fuller or has_other_width) and is_above_text


def _is_header(
    row: HeadRow, next_rows: list[HeadRow], head: TableHead, is_field_name: Callable[[str], bool]
) -> bool:
    cells, quote = row.cells, head.dialect.quote
    if not next_rows:
        return False
    if row.record.count(quote) >= 2 * len(cells) > next_rows[0].record.count(quote) and "," not in "".join(
        cells
    ):
        return True  # quoted, unlike the numbers below
    edge_cells = [
        cells[0],
        cells[-1],
        *(cells[column] for column in head.text_columns if column < len(cells)),
    ]
    recurring = {"", *(cell for other in next_rows for cell in (other.cells[0], other.cells[-1]))}
    if any(is_field_name(cell) or conventions.is_row_id_header(cell) for cell in set(edge_cells) - recurring):
        return True
    names = (
        _get_numeric_column_cells(cells, head) if len(cells) == head.width else cells[:_MAX_INSPECTED_CELLS]
    )
    numbers = _parse_numbers(names)
    is_measured = sum(not value.is_integer() for value in numbers) * 2 > len(names) and not _is_monotonic(
        numbers
    )
    if any(is_text(cell) and not resembles_number(cell) for cell in names):
        return not is_measured  # otherwise it is a row of data with an invalid cell
    lacks_corner = len(cells) + 1 == head.width and 0 in head.text_columns and not is_text(cells[0])
    has_empty_corner = not cells[0] and all(other.cells[0] for other in next_rows)
    if lacks_corner or has_empty_corner or _is_corner(cells[0], next_rows, head):
        return not is_measured and len(set(names)) == len(names)
    rows_below = [
        _get_numeric_column_cells(other.cells, head)
        for other in next_rows[:20]
        if len(other.cells) == head.width
    ]
    return len(set(numbers)) == len(names) and _are_numeric_names(names, rows_below)


def _is_corner(cell: str, next_rows: list[HeadRow], head: TableHead) -> bool:
    """Return whether the first cell is a header word, or has no digit where every row name below it has one."""
    if 0 not in head.text_columns or any(map(str.isdigit, cell)):
        return False
    are_numbered = len(next_rows) > 3 and all(any(map(str.isdigit, other.cells[0])) for other in next_rows)
    return (are_numbered and len(next_rows[0].cells) > 3) or conventions.normalize_header(cell) in (
        "description",
        "annotation",
        "taxonomy",
    )


def _parse_numbers(cells: list[str]) -> list[float]:
    return [value for value in map(parse_number, cells) if value is not None and value == value]


def _are_numeric_names(cells: list[str], rows_below: list[list[str]]) -> bool:
    """Return whether distinct numbers are wavelengths, counters or IDs, because they are unlike the rows below."""
    if _is_monotonic(_parse_numbers(cells)) or (len(cells) > 4 and is_counter(cells)):
        return not any(_is_monotonic(_parse_numbers(row), len(cells)) for row in rows_below)
    n_fractional_rows = sum(
        sum(not value.is_integer() for value in _parse_numbers(row)) > 0.9 * len(row) for row in rows_below
    )
    are_integers = all(map(str.isdecimal, cells)) and (
        len(cells) > 4 or (len(cells) > 1 and is_counter(cells))
    )
    return are_integers and n_fractional_rows > max(1, 0.7 * len(rows_below))


def _is_monotonic(values: list[float], min_length: int = 12) -> bool:
    return len(values) >= min_length and {(a > b) - (a < b) for a, b in pairwise(values)} in ({1}, {-1})


def _align_header(file_name: str, row: HeadRow, head: TableHead) -> list[str]:
    """Return the header with one cell for each column."""
    cells, n_absent = row.cells, head.width - len(row.cells)
    if n_absent <= 0 and not any(cells[head.width :]):
        return cells[: head.width]
    if n_absent > 0 and not any(cell for other in head.rows for cell in other[len(cells) :]):
        return cells + [""] * n_absent  # the rows end with a separator
    if n_absent == 1:
        return ["", *cells]  # R writes no header above the row names
    raise DataError(
        f"The header on line {row.line:,} of {file_name} has {len(cells):,} cells, but the rows have {head.width:,}. "
        "Give each column one name, and quote cells that contain the separator."
    )
