"""Feature annotations: those of the file, a table that is joined by feature ID, and the choice of names."""

import re
from collections.abc import Sequence

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_list, format_option, format_unknown_choice
from fsel.io.conversion import decode_strings
from fsel.io.metadata.conventions import normalize_header
from fsel.io.parsed_matrix import find_name
from fsel.io.text.cells import is_missing
from fsel.utils.array_types import Array

# Headers that the `feature_names` option treats as synonyms.
_SYNONYMS = (
    re.compile(r"(gene|hgnc|hugo|mgi)?symbols?|(gene|feature)?names?|genes?"),
    re.compile(r"(gene|feature|ensembl(gene)?|probe)?ids?|ensembl|accession|idref"),
)


def convert_annotation(values: Array) -> Array:
    """Return numbers unchanged, and anything else as text."""
    return values if values.dtype.kind in "biufU" else np.array(decode_strings(values), dtype=str)


def join_annotation_file(dataset: Dataset, path: str) -> None:
    """Add the columns of the table at `path`, joined on the column that shares most IDs with the features."""
    headers, rows = _read_annotation_table(path)
    ids = [dataset.feature_names] if dataset.feature_names is not None else []
    ids += [values.tolist() for values in dataset.feature_annotations.values() if values.dtype.kind == "U"]
    if not ids:
        raise DataError(
            f"{format_option('feature_annotations')} is joined by feature ID, but the features have no names."
        )
    columns = [[row[index] for row in rows] for index in range(len(headers))]
    column_sets = [set(column) - {""} for column in columns]
    count, own_ids, key_index = max(
        (
            (len(keys.intersection(names)), names, index)
            for names in ids
            for index, keys in enumerate(column_sets)
        ),
        key=lambda candidate: candidate[0],
    )
    keys = columns[key_index]
    if not count:  # Ensembl and RefSeq IDs may carry a version on one side only
        own_ids, keys, key_index = list(map(_strip_version, ids[0])), list(map(_strip_version, columns[0])), 0
    rows_by_key: dict[str, list[int]] = {}
    for row, key in enumerate(keys):
        rows_by_key.setdefault(key, []).append(row)
    matches = [rows_by_key.get(name, []) if name else [] for name in own_ids]
    absent = [name for name, match in zip(own_ids, matches, strict=True) if not match]
    if len(absent) == len(matches):
        raise DataError(
            f"No ID in {path} ({format_list(columns[0], 3)}) matches a feature of the data ({format_list(ids[0], 3)})."
        )
    if absent:
        dataset.notes.append(f"{path} has no row for {len(absent):,} features: {format_list(absent, 3)}.")
    for index, (header, cells) in enumerate(zip(headers, columns, strict=True)):
        if index != key_index:  # an ID with several rows gets all their values
            joined = [
                ";".join(dict.fromkeys(filter(None, map(cells.__getitem__, match)))) for match in matches
            ]
            dataset.feature_annotations[header] = np.array(joined, dtype=str)


def _read_annotation_table(path: str) -> tuple[list[str], list[list[str]]]:
    from fsel.io.text.delimited import get_common_width, read_rows

    rows = [row for row in read_rows(path) if not row[0].startswith(("!", "^"))]  # GEO's platform tables
    width = get_common_width(rows[len(rows) // 2 :]) if rows else 0
    start = next(
        (
            index
            for index, row in enumerate(rows)
            if len(row) >= width - 1
            and sum(map(bool, row)) >= max(width - 1, 1)
            and not (row[0].startswith("#") and len(row) < width)
            and (any(row[1:]) or len(row) < width)
        ),
        None,
    )
    if start is None or width < 2 or start + 1 == len(rows):
        raise DataError(f"{path} needs a header, a column of feature IDs and at least one further column.")
    headers, rows = rows[start], rows[start + 1 :]
    headers = ["", *headers] if len(headers) + 1 == width else headers
    headers = [header.lstrip("#") or f"column {index + 1}" for index, header in enumerate(headers)]
    return headers, [row + [""] * (len(headers) - len(row)) for row in rows]


def _strip_version(name: str) -> str:
    return re.sub(r"(?<=[A-Z_])(\d{6,})\.\d+$", r"\1", name)


def rename_features(dataset: Dataset, field: str) -> None:
    """Name the features by the annotation `field`, and keep their former names as an annotation.

    A feature without a value keeps its name.
    """
    current = dataset.source.get("feature_name_header")
    headers = [*([current] if current else []), *dataset.feature_annotations]
    header = _find_header(field, headers)
    if header is None:
        raise DataError(format_unknown_choice("feature annotation", field, headers))
    if header == current:
        return
    annotations = dict(dataset.feature_annotations)
    names = decode_strings(annotations.pop(header))
    if dataset.feature_names is not None:
        key = current or ("symbol" if _SYNONYMS[1].fullmatch(normalize_header(header)) else "id")
        key = f"original_{key}" if key in annotations else key
        annotations = {key: np.array(dataset.feature_names, dtype=str), **annotations}
    missing = [index for index, name in enumerate(names) if is_missing(name) or name == "---"]
    for index in missing:
        names[index] = dataset.get_feature_name(index)
    if missing:
        dataset.notes.append(f"{len(missing):,} features have no {header}, and keep their names.")
    dataset.feature_names, dataset.feature_annotations = names, annotations
    dataset.source["feature_name_header"] = header


def _find_header(field: str, headers: Sequence[str]) -> str | None:
    field = field.removeprefix("var/")
    if (header := find_name(field, headers)) is not None:
        return header
    pattern = next((pattern for pattern in _SYNONYMS if pattern.fullmatch(normalize_header(field))), None)
    matches = [header for header in headers if pattern and pattern.fullmatch(normalize_header(header))]
    return matches[0] if len(matches) == 1 else None
