"""GCT 1.2 and 1.3 matrices, and the CLS files that label them."""

import re
from functools import partial
from itertools import islice

import numpy as np

from fsel.errors import DataError
from fsel.io.detection import detect_binary_format
from fsel.io.metadata.conventions import is_row_id_header
from fsel.io.metadata.label_values import parse_labels
from fsel.io.parsed_matrix import Fields, ParsedMatrix, ReadOptions, get_format_orientation, require_name
from fsel.io.source import Source
from fsel.io.text.cells import is_counter
from fsel.io.text.delimited import find_dialect, iter_blocks, iter_records
from fsel.io.text.layout import reject_sample_columns
from fsel.io.text.table_body import TableBody

_MISSING_METADATA = "-666"  # the code of the Connectivity Map


def read_gct(source: Source, options: ReadOptions) -> ParsedMatrix:
    reject_sample_columns("GCT", options)
    records = iter_records(source)
    preamble = list(islice(records, 3))
    sizes = [int(size) for size in re.findall(r"\d+", preamble[1][1])] if len(preamble) == 3 else []
    if len(sizes) not in (2, 4):
        raise DataError(f"{source.name} is not valid GCT: line 2 must give its sizes, and line 3 its header.")
    n_features, n_samples, n_row_fields, n_column_fields = sizes if len(sizes) == 4 else (*sizes, 1, 0)
    dialect = find_dialect([preamble[2][1]], allow_rare_separators=False)
    headers, start = dialect.split_record(preamble[2][1]), n_row_fields + 1
    if len(headers) < start + n_samples or any(headers[start + n_samples :]):
        raise DataError(f"{source.name} declares {n_samples:,} samples, but names {len(headers) - start:,}.")
    headers = headers[: start + n_samples]
    annotations = [
        headers.index(require_name("annotation column", name, headers)) for name in options.annotations
    ]
    field_records = list(islice(records, n_column_fields))
    body = TableBody(
        source.name,
        dialect,
        headers,
        sorted({*range(start), *annotations}),
        options.decimal,
        options.na_values,
    )
    body.read_blocks(iter_blocks(source, (preamble + field_records)[-1][0]))
    if len(body.numbers) != n_features:
        raise DataError(
            f"{source.name} declares {n_features:,} features, but has {len(body.numbers):,}. Is it truncated?"
        )
    fields: Fields = {}
    for _, record in field_records:
        cells = ["" if cell == _MISSING_METADATA else cell for cell in dialect.split_record(record)]
        cells += [""] * (len(headers) - len(cells))
        fields[cells[0]] = partial(parse_labels, [cells[column] for column in body.number_columns])
    id_columns = (
        column
        for column, cells in body.texts.items()
        if not is_counter(cells) and (not column or is_row_id_header(headers[column]))
    )
    name_column = next(id_columns, 0)
    other_columns = [column for column in body.texts if column != name_column]
    return ParsedMatrix(
        "GCT 1.2" if len(sizes) == 2 else "GCT 1.3",
        body.numbers.T,
        get_format_orientation("columns"),
        feature_names=body.texts[name_column],
        sample_names=[headers[column] for column in body.number_columns],
        fields=fields,
        from_sequencing=True,
        ignored=[headers[column] for column in other_columns],
        takes_annotations=True,
        feature_annotations={
            headers[column]: partial(np.array, body.texts[column], str) for column in other_columns if column
        },
        feature_name_header=headers[name_column],
    )


def read_cls_labels(source: Source) -> list[str] | None:
    """Return the labels of a CLS file, or None for any other file."""
    if detect_binary_format(source):
        return None
    lines = [record.strip() for _, record in islice(iter_records(source), 3)]
    if len(lines) < 3 or not lines[1].startswith("#"):
        return None
    if lines[0].lower() == "#numeric":
        return lines[2].split()
    if not (sizes := re.fullmatch(r"(\d+)\s+(\d+)\s+1", lines[0])):
        return None
    class_names = lines[1][1:].split()
    labels = [label for _, record in islice(iter_records(source), 2, None) for label in record.split()]
    if len(labels) != int(sizes[1]):
        raise DataError(f"{source.name} declares {int(sizes[1]):,} labels, but has {len(labels):,}.")
    symbols = list(dict.fromkeys(labels))
    if set(symbols) <= set(class_names):
        return labels
    if len(symbols) > len(class_names):
        raise DataError(f"{source.name} names {len(class_names)} classes, but uses {len(symbols)}.")
    # Integers from 0 index the names. Other symbols take the names in their order of appearance.
    codes = [str(code) for code in range(len(class_names))]
    names_by_symbol = dict(zip(codes if set(symbols) <= set(codes) else symbols, class_names, strict=False))
    return [names_by_symbol[label] for label in labels]
