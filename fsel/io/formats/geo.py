"""GEO series matrix files: a table of probes by samples, between metadata lines that start with "!"."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from fsel.errors import DataError
from fsel.io.metadata.label_values import parse_labels
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions, get_format_orientation
from fsel.io.source import Source
from fsel.io.text.delimited import RecordBlock, find_dialect, iter_blocks, iter_records
from fsel.io.text.table_body import TableBody

_TABLE_BEGIN, _TABLE_END = "!series_matrix_table_begin", "!series_matrix_table_end"


def read_geo(source: Source, options: ReadOptions) -> ParsedMatrix:
    sample_records, is_in_table = [], False
    for line, record in iter_records(source):
        if is_in_table:
            header_line = line
            break
        key = record.lstrip('"').lower()
        is_in_table = key.startswith(_TABLE_BEGIN)
        if key.startswith("!sample_"):
            sample_records.append(record)
    else:
        raise DataError(f"{source.name} ends before its table of values. Is the file truncated?")
    dialect = find_dialect([record], allow_rare_separators=False)
    headers = dialect.split_record(record)
    while not headers[-1]:
        headers.pop()
    body = TableBody(source.name, dialect, headers, [0], na_values=options.na_values)
    if not len(body.read_blocks(_iter_table_blocks(source, header_line)).numbers):
        raise DataError(
            f"{source.name} describes samples but holds no values, as is usual for sequencing series. "
            "Download the series' supplementary table of counts instead."
        )
    cells_by_field = _collect_fields(
        [dialect.split_record(record)[: len(headers)] for record in sample_records]
    )
    repeated = [
        name
        for name in cells_by_field
        if name.casefold() in options.field_keys and f"{name} 2" in cells_by_field
    ]
    return ParsedMatrix(
        "GEO series matrix",
        body.numbers.T,
        get_format_orientation("columns"),
        feature_names=body.texts[0],
        sample_names=headers[1:],
        fields={name: partial(parse_labels, cells) for name, cells in cells_by_field.items()},
        from_sequencing=True,
        notes=[
            f"The samples have several values for {name!r}. Took the first; {f'{name} 2'!r} is the next."
            for name in repeated
        ],
        feature_name_header=headers[0],
    )


def _iter_table_blocks(source: Source, header_line: int) -> Iterator[RecordBlock]:
    blocks = iter_blocks(source, header_line)
    for block in blocks:
        for index, record in enumerate(block.records):
            if _TABLE_END in record[:30]:
                yield RecordBlock(block.first_line, block.records[:index])
                for _ in blocks:  # a compressed stream is verified at its end
                    pass
                return
        yield block
    raise DataError(f"{source.name} is truncated: it lacks the line {_TABLE_END}. Download it again.")


def _collect_fields(rows: list[list[str]]) -> dict[str, list[str]]:
    """Return each "key: value" characteristic under its key, then each line under its name.

    A repeated key or name gets the suffix " 2", " 3" and so on. A key of a later channel gets one like " ch2" if
    channel 1 has it too.
    """
    characteristics: dict[str, list[str]] = {}
    lines: dict[str, list[str]] = {}
    counts: Counter[object] = Counter()
    first_channel_keys = set()

    def number_repeats(name: str, scope: object) -> str:
        counts[name, scope] += 1
        return name if counts[name, scope] == 1 else f"{name} {counts[name, scope]}"

    for name, *cells in rows:
        lines[number_repeats(name[len("!Sample_") :], None)] = cells
        if not (channel := re.search(r"(?i)characteristics(_ch(\d))?", name)):
            continue
        for sample, cell in enumerate(cells):  # a key need not be on the same line for every sample
            key, colon, value = (part.strip() for part in cell.partition(":"))
            if channel[2] in (None, "1"):
                first_channel_keys.add(key)
            elif key in first_channel_keys:
                key = f"{key} ch{channel[2]}"
            if colon:
                characteristics.setdefault(number_repeats(key, sample), [""] * len(cells))[sample] = value
    return characteristics | lines
