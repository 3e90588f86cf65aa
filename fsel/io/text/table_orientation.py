"""The orientation of a text table, and the layouts that have none."""

import re
from collections.abc import Sequence

import numpy as np

from fsel.errors import DataError, format_option, format_unknown_choice
from fsel.io.metadata import conventions
from fsel.io.metadata.orientation import (
    OrientationEvidence,
    build_ambiguity_error,
    infer_orientation,
    infer_orientation_from_names,
)
from fsel.io.parsed_matrix import END_POSITIONS, Orientation, ReadOptions, find_name
from fsel.io.text.cells import is_counter
from fsel.io.text.profiles import LONG_FORMAT
from fsel.io.text.sample_columns import has_similar_columns
from fsel.io.text.table_body import TableBody
from fsel.io.text.table_columns import ColumnRoles
from fsel.io.text.table_head import TableHead

MAX_SUGGESTIONS = 5000
_MAX_LONG_FORMAT_WIDTH = 40
_LONG_FEATURE_KEY = re.compile(
    r"(assay|analyte|variable|marker|parameter|olink|target|measure(ment)?)(id|name)?"
)
_LONG_SAMPLE_KEY = re.compile(r"(run|file|rawfile|bioreplicate|replicate|well)(id|name)?|name|id")
_LONG_VALUE = re.compile(
    r"value|npx|intensity|counts?|expression|abundance|concentration|area|quantity|c[tq]|tpm"
)
_NUMBERED_SAMPLE = re.compile(r"(?i)(s|sa|smp|p|pt|id|m|r|n|t|c)?[ _.-]?\d+")


def infer_table_orientation(
    head: TableHead,
    body: TableBody,
    roles: ColumnRoles,
    name_column: int | None,
    field_rows: Sequence[str],
    options: ReadOptions,
) -> Orientation:
    """`field_rows` are the names of the rows that would be sample fields if the samples were in columns."""
    row_names = None if name_column is None else body.texts[name_column]
    evidence = OrientationEvidence((len(body.numbers), len(body.number_columns)), row_names)
    evidence.column_names = head.header and [head.header[column] for column in body.number_columns]
    evidence.descriptor = conventions.find_feature_descriptor(head.header or ())
    # Rows that start with a chromosome, for example, have no names but are not samples.
    starts_with_annotation = roles.first in head.text_columns and conventions.is_feature_annotation_header(
        roles.headers[roles.first]
    )
    evidence.has_row_names = name_column is not None or starts_with_annotation
    if name_column is not None:
        evidence.corner = roles.headers[name_column]
        if is_counter(body.texts[name_column]):
            evidence.from_layout = Orientation("rows", "the rows are only numbered")
    header_rows = [cells[0] for cells in head.text_rows]
    if roles.labels:
        evidence.from_labels = _weigh_label_column(body.file_name, roles, evidence, options)
    elif labels := [
        *filter(options.is_sample_field, header_rows),
        *(name for name in field_rows if name not in options.annotations),
    ]:
        evidence.from_labels = Orientation("columns", f"it has a row {labels[0]!r}")
    target = options.target
    if (
        target
        and target not in END_POSITIONS
        and roles.target is None
        and find_name(target, [*header_rows, *field_rows]) is None
    ):
        choices = [
            *(options.sheet.headers if options.sheet else ()),
            *header_rows,
            *map(roles.get_title, body.texts),
        ]
        choices += roles.headers[:MAX_SUGGESTIONS]
        raise DataError(format_unknown_choice("target", target, list(dict.fromkeys(choices))))
    orientation = infer_orientation(body.file_name, evidence, options)
    if orientation == Orientation(
        "rows", f"the row names are headed {evidence.corner!r}"
    ) and _has_misleading_corner(evidence, body):
        reason = f"the row names are headed {evidence.corner!r}, which some tools write above features"
        raise build_ambiguity_error(body.file_name, reason)
    return orientation


def reject_long_format(body: TableBody) -> None:
    """Raise DataError if two repeating columns, a sample and a feature, together identify the rows."""
    n_rows, headers = len(body.numbers), body.headers
    if len(headers) > _MAX_LONG_FORMAT_WIDTH or n_rows < 6:
        return
    keys = list(map(conventions.normalize_header, headers))
    has_value_column = any(_LONG_VALUE.fullmatch(keys[column]) for column in body.number_columns)
    columns: dict[int, Sequence[object]] = {column: cells[:50_000] for column, cells in body.texts.items()}
    n_rows = min(n_rows, 50_000)
    repeating = [column for column, cells in columns.items() if 1 < len(set(cells)) <= n_rows / 2]
    for feature in repeating:
        is_feature = conventions.is_feature_id_header(headers[feature]) or _LONG_FEATURE_KEY.fullmatch(
            keys[feature]
        )
        for sample in (column for column in repeating if column != feature):
            is_sample = conventions.is_sample_id_header(headers[sample]) or _LONG_SAMPLE_KEY.fullmatch(
                keys[sample]
            )
            has_known_headers = bool(is_feature) + bool(is_sample) + has_value_column
            if has_known_headers < 2 or not (is_feature or len(body.number_columns) == 1):
                continue
            if len(set(zip(columns[sample], columns[feature], strict=True))) >= 0.9 * n_rows:
                raise DataError(
                    f"{body.file_name} {LONG_FORMAT}: here, {headers[sample]!r} against {headers[feature]!r}. If each "
                    f"row is a sample, give {format_option('samples', 'rows')}."
                )


def _weigh_label_column(
    file_name: str, roles: ColumnRoles, evidence: OrientationEvidence, options: ReadOptions
) -> Orientation | None:
    """A column such as `class` marks samples in rows, unless the names show that it classifies the features."""
    requested = [column for column in roles.labels if column in roles.requested]
    header, by_names = roles.get_title(min(requested or roles.labels)), infer_orientation_from_names(evidence)
    has_feature_rows = not requested and by_names is not None and by_names.samples == "columns"
    if (
        has_feature_rows and evidence.descriptor and header.casefold() == "class"
    ):  # a taxonomic or chemical class
        return None
    if not has_feature_rows or by_names is None or by_names.assumed or options.samples or options.sheet:
        return Orientation("rows", f"it has a column {header!r}")
    raise build_ambiguity_error(
        file_name, f"it has a column {header!r}, as if of labels, but {by_names.evidence}"
    )


def _has_misleading_corner(evidence: OrientationEvidence, body: TableBody) -> bool:
    """UCSC Xena and others write `sample` in the corner to describe the header row."""
    n_rows, n_columns = evidence.shape
    return (
        conventions.normalize_header(evidence.corner) in ("sample", "samples")
        and n_rows >= max(5 * n_columns, 20)
        and n_columns > 1
        and len(body.texts) == 1
        and float(
            np.mean([bool(_NUMBERED_SAMPLE.fullmatch(name)) for name in (evidence.row_names or ())[:200]])
        )
        < 0.5
        and has_similar_columns(body.numbers)
    )
