"""Weka's ARFF files, dense and sparse."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from fsel.errors import DataError
from fsel.io.conversion import build_compressed_array
from fsel.io.metadata.conventions import find_conventional_target
from fsel.io.metadata.label_values import parse_labels
from fsel.io.parsed_matrix import (
    END_POSITIONS,
    Fields,
    ParsedMatrix,
    ReadOptions,
    find_name,
    get_format_orientation,
    require_name,
)
from fsel.io.source import Source
from fsel.io.text.cells import is_number
from fsel.io.text.delimited import Dialect, RecordBlock
from fsel.io.text.layout import reject_sample_columns
from fsel.io.text.table_body import TableBody
from fsel.utils.array_types import Array, Values

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|[^,\t'\" ][^,\t]*")
_SPARSE_ENTRY = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]+)")
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_WEIGHT = re.compile(r",\s*\{[^{}]*\}$")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    levels: list[str]


def read_arff(source: Source, options: ReadOptions) -> ParsedMatrix:
    reject_sample_columns("ARFF", options)
    attributes, data_line = _read_header(source)
    names = [attribute.name for attribute in attributes]
    target = _find_target(attributes, options)
    requested = [find_name(name, names) for name in (*options.fields, *options.sheet_fields) if name]
    requested += [require_name("attribute", name, names) for name in options.annotations]
    field_columns = {
        column
        for column, name in enumerate(names)
        if name in (target, *requested) or name.casefold() == "class"
    }
    # Two levels are coded as 0 and 1. More levels have no order, so such an attribute is not a feature.
    binary_levels = {
        column: attribute.levels
        for column, attribute in enumerate(attributes)
        if not attribute.is_numeric and 0 < len(attribute.levels) <= 2 and column not in field_columns
    }
    text_columns = sorted(
        field_columns
        | {
            column
            for column, attribute in enumerate(attributes)
            if not attribute.is_numeric and column not in binary_levels
        }
    )

    blocks = _iter_data_blocks(source, data_line)
    first = next((block for block in blocks if block.list_nonblank_records()), RecordBlock(0, []))
    is_sparse = any(record.startswith("{") for record in first.records)
    X, texts = (_read_sparse_rows if is_sparse else _read_dense_rows)(
        source.name, chain([first], blocks), attributes, text_columns, binary_levels
    )
    fields: Fields = {
        names[column]: partial(parse_labels, cells, missing=("?",)) for column, cells in texts.items()
    }
    return ParsedMatrix(
        "sparse ARFF" if is_sparse else "ARFF",
        X,
        get_format_orientation("rows"),
        feature_names=[name for column, name in enumerate(names) if column not in texts],
        fields=fields,
        target=target,
        ignored=list(fields),
        notes=[f"Coded {len(binary_levels):,} attributes with two levels as 0 and 1."]
        if binary_levels
        else [],
        takes_annotations=True,
    )


def _remove_quotes(text: str) -> str:
    text = text.strip()
    if text[:1] not in ("'", '"'):
        return text
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1])


def _strip_comment(line: str) -> str:
    return (_QUOTED_OR_COMMENT.sub(r"\1", line) if "%" in line else line).strip()


def _read_header(source: Source) -> tuple[list[_Attribute], int]:
    attributes: list[_Attribute] = []
    for line, text in enumerate(map(_strip_comment, source.iter_lines()), 1):
        if text.lower() == "@data":
            return attributes, line
        if match := _ATTRIBUTE.fullmatch(text):
            name, kind = _remove_quotes(match[1]), match[2]
            if kind.lower() == "relational":
                raise DataError(f"The attribute {name!r} of {source.name} is relational. Flatten it in Weka.")
            levels = list(map(_remove_quotes, _VALUE.findall(kind[1:-1]))) if kind.startswith("{") else []
            is_numeric = (
                all(map(is_number, levels)) if levels else kind.lower().startswith(("numeric", "real", "int"))
            )
            attributes.append(_Attribute(name, is_numeric, levels))
        elif text and not text.lower().startswith(("@relation", "@input", "@output")):
            raise DataError(f"Line {line:,} of {source.name} is not an ARFF declaration: {text[:40]!r}.")
    raise DataError(f"{source.name} has no @data line. Is the file truncated?")


def _find_target(attributes: list[_Attribute], options: ReadOptions) -> str | None:
    names = [attribute.name for attribute in attributes]
    if options.target is None:
        # Weka takes the last attribute as the class.
        last = names[-1] if attributes and attributes[-1].levels and names[-1] not in options.fields else None
        return find_conventional_target(names[-1:]) or find_conventional_target(names) or last
    if options.target in END_POSITIONS and find_name(options.target, names) is None:
        return names[END_POSITIONS[options.target]]
    return require_name("target", options.target, names)


def _iter_data_blocks(source: Source, data_line: int) -> Iterator[RecordBlock]:
    first_line = 1
    for lines in source.iter_line_blocks():
        skipped = max(data_line + 1 - first_line, 0)
        records = map(_strip_comment, lines[skipped:])
        yield RecordBlock(
            first_line + skipped,
            [_WEIGHT.sub("", record) if record.endswith("}") else record for record in records],
        )
        first_line += len(lines)


def _convert_to_csv(record: str) -> str:
    if not any(mark in record for mark in "'\"\t"):
        return record
    return ",".join('"' + _remove_quotes(value).replace('"', '""') + '"' for value in _VALUE.findall(record))


def _encode_levels(name: str, attribute: str, cells: Iterable[str], levels: list[str]) -> list[float]:
    codes_by_level = {"?": np.nan} | {level: float(code) for code, level in enumerate(levels)}
    try:
        return [codes_by_level[cell] for cell in cells]
    except KeyError as error:
        raise DataError(f"The attribute {attribute!r} of {name} has the undeclared value {error}.") from None


def _read_dense_rows(
    name: str,
    blocks: Iterable[RecordBlock],
    attributes: list[_Attribute],
    text_columns: list[int],
    binary_levels: dict[int, list[str]],
) -> tuple[Values, dict[int, list[str]]]:
    body = TableBody(
        name, Dialect(","), [attribute.name for attribute in attributes], [*text_columns, *binary_levels], "."
    )
    body.read_blocks(
        RecordBlock(block.first_line, list(map(_convert_to_csv, block.records))) for block in blocks
    )
    X, _ = body.insert_columns(
        {
            column: _encode_levels(name, attributes[column].name, body.texts[column], binary_levels[column])
            for column in binary_levels
        }
    )
    return X, {column: body.texts[column] for column in text_columns}


def _read_sparse_rows(
    name: str,
    blocks: Iterable[RecordBlock],
    attributes: list[_Attribute],
    text_columns: list[int],
    binary_levels: dict[int, list[str]],
) -> tuple[Values, dict[int, list[str]]]:
    """An omitted value is 0, which for a nominal attribute means its first level."""
    omitted = {
        column: attribute.levels[0] if attribute.levels else "0" if attribute.is_numeric else ""
        for column, attribute in enumerate(attributes)
    }
    explicit_defaults = {
        column: value
        for column, value in omitted.items()
        if column in text_columns or (column not in binary_levels and float(value))
    }
    feature_indices = np.cumsum(~np.isin(np.arange(len(attributes)), text_columns)) - 1
    texts: dict[int, list[str]] = {column: [] for column in text_columns}
    indices: list[Array] = []
    values: list[Array] = []
    for line, record in chain.from_iterable(block.iter_numbered_records() for block in blocks):
        entries = _SPARSE_ENTRY.findall(record)
        row = explicit_defaults | {int(column): value for column, value in entries}
        unparsed = len(entries) != record.count(",") + 1 and _SPARSE_ENTRY.sub("", record).strip("{}, \t")
        if record[0] + record[-1] != "{}" or unparsed or max(row, default=0) >= len(attributes):
            raise DataError(
                f"Line {line:,} of {name} is not a whole sparse row of its attributes. Is the file truncated?"
            )
        for column in text_columns:
            texts[column].append(_remove_quotes(row.pop(column)))
        for column in binary_levels.keys() & row.keys():
            row[column] = str(
                *_encode_levels(
                    name, attributes[column].name, [_remove_quotes(row[column])], binary_levels[column]
                )
            )
        try:
            values.append(
                np.array([value.strip("'\" ").replace("?", "nan") for value in row.values()], float)
            )
        except ValueError as error:
            raise DataError(f"Line {line:,} of {name} has a value that is not a number ({error}).") from error
        indices.append(feature_indices[list(row)])
    indptr = np.cumsum([0, *map(len, values)])
    shape = len(values), len(attributes) - len(text_columns)
    X = build_compressed_array("csr", np.concatenate(values), np.concatenate(indices), indptr, shape, name)
    X.sort_indices()
    return X, texts
