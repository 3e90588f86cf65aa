"""Result tables as TSV, CSV or JSON text."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fsel.errors import UsageError

Table = Mapping[str, Sequence[Any]]  # columns by name

_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-](\d*\.?\d+([eE][+-]?\d+)?)?")
_NEEDS_QUOTES = {"\t": re.compile(r'^"|[\t\r\n]'), ",": re.compile(r'[",;\t\r\n]')}
_SPECIAL_TEXT = re.compile(r"""[",;\t\r\n]|\0['\s=+\-@]""")  # in cells that each follow a NUL
_BINARY_SUFFIXES = (".xlsx", ".xls", ".h5", ".hdf5", ".h5ad", ".mat", ".npy", ".npz", ".parquet", ".rds")


def get_table_format(path: str | Path | None) -> str:
    """Return "csv" or "json" by the extension, and otherwise "tsv"."""
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix in _BINARY_SUFFIXES:
        raise UsageError(f"A result table cannot be written as {suffix}. Use .tsv, .csv or .json.")
    return suffix[1:] if suffix in (".csv", ".json") else "tsv"


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate. A sign or a number needs none."""
    return "'" + text if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def unescape_formulas(cells: list[str]) -> list[str]:
    """Remove the escapes from the names or labels of a table, unless a bare formula shows that it has none."""
    if "'" not in "".join(cells):
        return cells
    has_bare_formula = any(cell[:1] != "'" and escape_formula(cell) != cell for cell in cells)
    return cells if has_bare_formula else list(map(unescape_formula, cells))


def format_cell(value: Any) -> str:
    if isinstance(value, float):
        return "NA" if math.isnan(value) else f"{value + 0.0:.10g}"
    return "NA" if value is None else str(value)


def format_delimited_cell(value: Any, separator: str, escape: bool = True) -> str:
    if not isinstance(value, str):
        return format_cell(value)
    text = escape_formula(value) if escape else value
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES[separator].search(text) else text


def format_table(table: Table, file_format: str = "tsv", header: bool = True) -> str:
    """Format `table` as text. Formulas are escaped, except in JSON and in a plain list without a header."""
    if file_format == "json":
        rows = zip(*table.values(), strict=True)
        return format_json([dict(zip(table, row, strict=True)) if header else row[0] for row in rows])
    separator = "," if file_format == "csv" else "\t"
    escape = header or file_format == "csv"
    columns = [_format_column(values, separator, escape) for values in table.values()]
    lines = [separator.join(_format_column(list(table), separator, escape))] if header else []
    return "\n".join([*lines, *map(separator.join, zip(*columns, strict=True)), ""])


def _format_column(values: Sequence[Any], separator: str, escape: bool) -> Sequence[str]:
    """Apply `format_delimited_cell` to each value. A column of one type is formatted in bulk."""
    types = set(map(type, values))
    if types == {int}:
        return list(map(str, values))
    if types == {float}:
        text = "%.10g\n" * len(values) % tuple(values)
        return text.replace("nan", "NA").replace("-0\n", "0\n").splitlines()
    if types == {str} and not _SPECIAL_TEXT.search("\0" + "\0".join(values)):
        return values
    return [format_delimited_cell(value, separator, escape) for value in values]


def format_json(content: Any) -> str:
    """Format strict JSON: NaN becomes null, and infinities become text."""
    return json.dumps(_convert_to_json_types(content), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _convert_to_json_types(value: Any) -> Any:
    if isinstance(value, float):
        return (
            float(format_cell(value)) if math.isfinite(value) else None if math.isnan(value) else str(value)
        )
    if isinstance(value, Mapping):
        return {str(key): _convert_to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json_types(item) for item in value]
    return _convert_to_json_types(value.tolist()) if hasattr(value, "tolist") else value
