"""Classification of a cell's text as a number, a missing value or a word."""

import math
import re
from collections.abc import Iterable, Sequence

from fsel.errors import DataError, format_option

MISSING_SPELLINGS = frozenset(
    [
        *("", "na", "n/a", "nan", "<na>", "null", "?", "none", "missing", ".", "-", "--", "–", "—", "n.a."),
        *("\\n", "na_real_", "filtered"),  # MySQL, R and Spectronaut
        *("#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),  # spreadsheet errors
    ]
)

_GROUP_SEPARATORS = "[ \u00a0\u202f\u2009'’]"
_GROUPED_NUMBER = {
    ".": re.compile(rf"[+-]?[1-9]\d{{0,2}}((,|{_GROUP_SEPARATORS})\d{{3}})+(\.\d*)?"),
    ",": re.compile(rf"[+-]?[1-9]\d{{0,2}}((\.|{_GROUP_SEPARATORS})\d{{3}})+(,\d*)?"),
}
_DECORATED_NUMBER = re.compile(r"\s*[-+(<>~≤≥$€£]{0,2} ?\d*[.,]?\d+([.,]\d+)? ?[-)%$€£*]?\s*")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING_SPELLINGS


def parse_number(cell: str, decimal_mark: str = ".") -> float | None:
    """Return the value of `cell`, NaN if it is missing, or None if it is not a number."""
    if "_" not in cell and (decimal_mark == "." or "." not in cell):
        try:
            return float(cell if decimal_mark == "." else cell.replace(",", "."))
        except ValueError:
            pass
    cell = cell.strip()
    if cell.lower() in MISSING_SPELLINGS:
        return math.nan
    if "−" in cell:
        return parse_number(cell.replace("−", "-"), decimal_mark)
    if cell[-1].isdigit() and _GROUPED_NUMBER[decimal_mark].fullmatch(cell):
        return float(re.sub(rf"[^\d{decimal_mark}+-]", "", cell).replace(",", "."))
    return None


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal mark, and not a missing value."""
    value = parse_number(cell)
    value = parse_number(cell, ",") if value is None else value
    return value is not None and value == value


def is_text(cell: str) -> bool:
    """Return whether `cell` is neither a number nor a missing value."""
    return parse_number(cell) is None and parse_number(cell, ",") is None


def is_counter(cells: Sequence[str]) -> bool:
    """Return whether `cells` are consecutive integers from 0 or 1."""
    if not cells or cells[0] not in ("0", "1"):
        return False
    return all(cell == str(count) for count, cell in enumerate(cells, int(cells[0])))


def resembles_number(cell: str) -> bool:
    """Return whether `cell` is a number, possibly with a currency symbol, an inequality or a percent sign."""
    return bool(_DECORATED_NUMBER.fullmatch(cell))


def infer_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark under which more of `cells` are numbers, or None if there is no difference."""
    balance = 0
    for cell in cells:
        if "," in cell or "." in cell:
            balance += (parse_number(cell, ".") is not None) - (parse_number(cell, ",") is not None)
    return "." if balance > 0 else "," if balance < 0 else None


def find_decimal_mark(file_name: str, rows: Sequence[Sequence[str]], separator: str) -> str | None:
    """Return the decimal mark of the numbers in `rows`, or None if they have none. Raise DataError if ambiguous."""
    marked_cells = [cell for row in rows for cell in row if "," in cell or "." in cell]
    if decimal_mark := infer_decimal_mark(marked_cells[:2000]) or infer_decimal_mark(marked_cells):
        return decimal_mark
    if not (marked_cells := list(filter(is_number, marked_cells))):
        return None
    # Every marked cell is like 1,234. Integers in the same column suggest that it means 1234.
    example = marked_cells[0]
    mark = "," if "," in example else "."
    has_integers = any(
        any(mark in cell for cell in column) and any(cell.isdecimal() and int(cell) for cell in column)
        for column in zip(*rows, strict=True)
    )
    if separator == "," and (mark == "." or has_integers):
        return "."
    if mark == "," or (has_integers and (separator == ";" or len(marked_cells) >= 10)):
        raise DataError(
            f"In {file_name}, {example!r} could be {example.replace(',', '.')} or {example.replace(mark, '')}. Give "
            f"{format_option('decimal', mark)} for the first, or {format_option('decimal', ',.'.replace(mark, ''))} "
            "for the second."
        )
    return mark
