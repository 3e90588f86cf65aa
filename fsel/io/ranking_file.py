"""Reading of rankings and feature lists from files."""

import json
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_list
from fsel.io.source import open_source
from fsel.io.writers.tables import unescape_formula
from fsel.preprocessing.config import PreprocessingConfig
from fsel.preprocessing.feature_lookup import FeatureList, build_feature_list, resolve_ranking
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note, add_warning

_NAME_HEADERS = (
    *("name", "feature", "features", "feature_name", "gene", "genes", "gene_id", "gene_name", "symbol"),
    *("names", "feature_names", "feature_id", "gene_symbol"),
)
_INDEX_HEADERS = ("index", "indices", "idx")
_RANK_HEADERS = ("rank", "ranking")
_MASK_HEADERS = ("selected", "support", "mask", "highly_variable")
_UNNAMED_VECTOR_HEADERS = ("x", "v1", "0")  # as R and pandas write a vector
_MAX_TITLE_ROWS = 10


def read_feature_options(config: PreprocessingConfig) -> PreprocessingConfig:
    """Return `config` with the paths in `include` and `exclude` replaced by the features that they list."""
    paths = {name: getattr(config, name) for name in ("include", "exclude")}
    lists: dict[str, Any] = {
        name: read_ranking(path, config.index_base, may_be_empty=True)
        for name, path in paths.items()
        if isinstance(path, os.PathLike)
    }
    return replace(config, **lists)


def convert_to_feature_list(ranking: Any, index_base: int | None = None) -> FeatureList:
    """Convert a Ranking, a path, or a sequence of names, indices or booleans."""
    if isinstance(ranking, str | os.PathLike):
        return read_ranking(ranking, index_base)
    features = build_feature_list(ranking, index_base)
    if not (features.names or features.indices):
        raise DataError("A ranking must be a list of feature names or indices, and not empty.")
    return features


def match_all_features(
    features: FeatureList,
    dataset: Dataset,
    included: Iterable[int] = (),
    removed: Iterable[int] = (),
    sizes: Sequence[int] | None = None,
) -> Array:
    """Return the indices from `resolve_ranking`, or raise DataError if the data lacks one within `sizes`."""
    entries = resolve_ranking(features, dataset, included, removed, sizes)[: max(sizes) if sizes else None]
    if absent := [entry for entry in entries if isinstance(entry, str)]:
        raise DataError(
            f"The ranking has {len(absent):,} features that the data lacks: {format_list(absent)}."
        )
    if not entries:
        raise DataError("The ranking has no feature that is not excluded.")
    return np.array(entries, np.intp)


def read_ranking(
    path: str | os.PathLike[str], index_base: int | None = None, may_be_empty: bool = False
) -> FeatureList:
    """Read the output of `fsel rank`, a table with a name or index column, or a list."""
    from fsel.io.detection import detect_binary_format
    from fsel.io.text.delimited import read_source_rows

    path = os.fspath(path)
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    label = Path(path.removesuffix(".gz")).stem if Path(path).is_file() else "ranking"
    features = FeatureList(label, [], None, index_base)
    with open_source(path) as source:
        if suffix == ".json" or source.read_head(100).lstrip().startswith((b"[\n", b"[{", b'["')):
            rows = _parse_json_rows(path, "\n".join(source.iter_lines()))
            lines, is_verbatim = [row[0] for row in rows], True
        else:
            rows, is_verbatim = [row for row in read_source_rows(source) if not _is_comment(row[0])], False
            lines = [row[0] for row in rows]
            if any(any(row[1:]) for row in rows):
                is_text = detect_binary_format(source) is None
                texts = source.iter_lines() if is_text else map("\t".join, rows)
                lines = [_unquote(text) for text in texts if text.strip(" \t,;") and not _is_comment(text)]
    is_table = _read_table(path, rows, features)
    if not is_table:
        if len(lines) > 1 and 2 * sum("\t" in line for line in lines) > len(lines):
            raise DataError(
                f"{path} has several columns. Give it a header in which one is `name` or `index`."
            )
        features.names = lines
        headers = (*_NAME_HEADERS, *_INDEX_HEADERS, *_MASK_HEADERS, "x", "v1")
        features.has_optional_header = bool(lines) and _normalize_header(lines[0]) in headers
    if features.names and not is_verbatim:
        _add_unescaped_names(features, is_escaped=is_table or suffix == ".csv")
    if not (features.names or features.indices or may_be_empty):
        raise DataError(f"The ranking {path} lists no features.")
    return features


def _read_table(path: str, rows: list[list[str]], features: FeatureList) -> bool:
    """Fill `features` from a table of several columns with a header. Return False if `rows` is not one."""
    if (table := _split_header(rows)) is None:
        return False
    header, rows = table
    if ragged := next((row for row in rows if len(row) < len(header) or any(row[len(header) :])), None):
        raise DataError(
            f"{path} has a row of {len(ragged)} cells under {len(header)} headers: {format_list(ragged)}."
        )
    keys = list(map(_normalize_header, header))

    def get_column(names: Iterable[str]) -> list[str] | None:
        index = next((keys.index(name) for name in names if name in keys), None)
        return None if index is None else [row[index] for row in rows]

    if (ranks := _parse_numbers(get_column(_RANK_HEADERS))) is not None:
        order = sorted((row for row, rank in enumerate(ranks) if not math.isnan(rank)), key=ranks.__getitem__)
        if len(order) < len(rows):
            add_note(f"Left out {len(rows) - len(order):,} features of {path} that have no rank.")
        rows = [rows[row] for row in order]
    elif (mask := get_column(_MASK_HEADERS)) and {*map(str.lower, mask)} <= {"0", "1", "true", "false"}:
        rows = [row for row, cell in zip(rows, mask, strict=True) if cell.lower() in ("1", "true")]
    elif scores := _parse_numbers(get_column(("score", "importance"))):
        steps = np.diff(scores)
        if (steps > 0).any() and (steps < 0).any():
            add_warning(
                f"{path} has no rank column and is not sorted by score. Its row order is the ranking."
            )
    features.names, index_cells = get_column(_NAME_HEADERS), get_column(_INDEX_HEADERS)
    indices = _parse_numbers(index_cells)
    if indices is not None and all(index.is_integer() for index in indices):
        features.indices = list(map(int, indices))
    elif features.names is None:
        is_vector = len(keys) == 2 and keys[1] in _UNNAMED_VECTOR_HEADERS and _parse_numbers(get_column([""]))
        features.names = index_cells or [row[1 if is_vector else 0] for row in rows]
    features.annotations = {name: [row[index] for row in rows] for index, name in enumerate(header)}
    return True


def _split_header(rows: list[list[str]]) -> tuple[list[str], list[list[str]]] | None:
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        body, keys = rows[index + 1 :], set(map(_normalize_header, row))
        is_short = bool(body) and all(len(cells) == len(row) + 1 and cells[-1] for cells in body)
        if sum(map(bool, row)) > 1 and keys & {*_NAME_HEADERS, *_INDEX_HEADERS}:
            return ["", *row] if is_short else row, body
        if is_short and keys & {*_RANK_HEADERS, *_MASK_HEADERS, *_UNNAMED_VECTOR_HEADERS, "score"}:
            return ["", *row], body  # R writes no header above row names
        if (
            body
            and any(row[1:])
            and (not row[0] or (keys & {*_RANK_HEADERS[:1]} and row[0].lower() != "rank"))
        ):
            return row, body
    return None


def _normalize_header(cell: str) -> str:
    return cell.casefold().replace(" ", "_").replace(".", "_")


def _parse_numbers(cells: list[str] | None) -> list[float] | None:
    """Return the values of a column with NaN for a missing one, or None if it is absent, empty or text."""
    from fsel.io.text.cells import infer_decimal_mark, parse_number

    mark = infer_decimal_mark(cells or ()) or "."
    values = [value for cell in cells or () if (value := parse_number(cell, mark)) is not None]
    return values if cells and len(values) == len(cells) and not all(map(math.isnan, values)) else None


def _add_unescaped_names(features: FeatureList, is_escaped: bool) -> None:
    names = features.names or []
    unescaped = {name: text for name in names if (text := unescape_formula(name)) != name}
    if is_escaped:
        features.names = [unescaped.get(name, name) for name in names]
        unescaped = {text: name for name, text in unescaped.items()}
    features.alternative_names = unescaped
    features.annotations = {
        key: list(map(unescape_formula, cells)) for key, cells in features.annotations.items()
    }


def _is_comment(text: str) -> bool:
    return text.startswith("# ")


def _unquote(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1].replace('""', "")
    return text[1:-1].replace('""', '"') if is_quoted else text


def _parse_json_rows(path: str, text: str) -> list[list[str]]:
    try:
        records = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(records, list):
        raise DataError(f"{path} is not a ranking: it should hold a list, as `fsel rank -o` writes.")
    if records and all(isinstance(record, dict) and record for record in records):
        keys = list(records[0])
        return [keys, *([str(record.get(key)) for key in keys] for record in records)]
    return [[str(record)] for record in records]
