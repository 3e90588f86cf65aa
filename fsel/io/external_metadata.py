"""Sample metadata from outside the data: a sample sheet, or values that a Python caller passed."""

from dataclasses import replace
from typing import Any

import numpy as np

from fsel.errors import DataError, format_option, format_unknown_choice
from fsel.io.config import LoadConfig
from fsel.io.in_memory import convert_sample_values, convert_to_sheet
from fsel.io.metadata.fields import find_field, move_features_to_fields
from fsel.io.metadata.join import Join, join_samples
from fsel.io.metadata.sample_ids import build_data_id_table, find_id_column, get_index_column, join_index
from fsel.io.metadata.sample_sheet import SampleSheet, read_sample_sheet
from fsel.io.parsed_matrix import Fields, ParsedMatrix, ReadOptions
from fsel.utils.array_types import Array
from fsel.utils.messages import add_warning


def load_sheet(config: LoadConfig) -> tuple[SampleSheet | None, LoadConfig]:
    """Return the sample sheet from a file or a data frame, and `config` with the headers that it supplies."""
    names = [name for name in (config.target, *config.field_names) if name]
    values: Any = config.field_values.get("labels")
    if config.labels is not None:
        sheet = read_sample_sheet(config.labels, [*names, *filter(None, [config.sample_id])])
    elif hasattr(values, "columns") and (len(values.columns) > 1 or config.target):
        sheet = convert_to_sheet(values)
        config = replace(config, field_values={k: v for k, v in config.field_values.items() if k != "labels"})
    else:
        return None, config
    sheet.requested_headers = [header for name in names if (header := sheet.find_header(name))]
    return sheet, replace(
        config, target=config.target and (sheet.find_header(config.target) or config.target)
    )


def join_external_metadata(
    parsed: ParsedMatrix, sheet: SampleSheet | None, options: ReadOptions, config: LoadConfig
) -> tuple[Fields, dict[str, dict[str, Array]]]:
    """Return the fields of `sheet` and the caller's values in sample order, and apply the `sample_id` option."""
    id_column = find_id_column(parsed, config.sample_id) if config.sample_id else None
    if config.sample_id and id_column is None and not (sheet and find_field(config.sample_id, sheet.headers)):
        choices = [*filter(None, parsed.sample_ids), *parsed.fields, *(sheet.headers if sheet else ())]
        raise DataError(format_unknown_choice("sample ID column", config.sample_id, choices))
    if id_column is not None and len(id_column.rows) == len(id_column.cells):
        parsed.sample_names = id_column.cells
    sheet_fields = {} if sheet is None else _join_sheet(parsed, sheet, options, config.join)
    return sheet_fields, _join_field_values(parsed, options, config)


def _join_sheet(parsed: ParsedMatrix, sheet: SampleSheet, options: ReadOptions, mode: str | None) -> Fields:
    data_ids = build_data_id_table(parsed, options, list(sheet.columns.values()))
    sheet_ids = sheet.build_id_table(data_ids.row_count, options.sample_id)
    if len(sheet.headers) == 1 and not (
        sheet_ids.columns and any(sheet.match_names(parsed.sample_names or ()))
    ):
        sheet_ids.columns = []  # a list of distinct labels
    join = join_samples(data_ids, sheet_ids, mode)
    _apply_join(parsed, join)
    fields = sheet.get_fields(join)
    if (column := join.sheet_column) and column.header and column.header not in parsed.sample_ids:
        parsed.sample_ids[column.header] = [column.cells[row] for row in join.rows]
    return fields


def _apply_join(parsed: ParsedMatrix, join: Join) -> None:
    """Report the join, and make its ID column in the data the sample names and not a feature."""
    parsed.notes += join.notes
    add_warning(*join.warnings)
    if (column := join.data_column) is None or column.is_leading:
        return
    is_feature = column.header not in parsed.fields and column.header not in parsed.sample_ids
    if is_feature and parsed.feature_names is not None and column.header in parsed.feature_names:
        move_features_to_fields(parsed, [parsed.feature_names.index(column.header)])
    names = parsed.sample_names
    if len(column.rows) == len(column.cells) and (names is None or len(set(names)) < len(names)):
        parsed.sample_names = column.cells


def _join_field_values(
    parsed: ParsedMatrix, options: ReadOptions, config: LoadConfig
) -> dict[str, dict[str, Array]]:
    """Return the per-sample values that a Python caller passed, by option and then by name, in sample order."""
    arrays: dict[str, dict[str, Array]] = {}
    for option, values in config.field_values.items():
        if option == "feature_names":
            continue
        arrays[option] = {}
        for name, column in _split_columns(option, values).items():
            index = get_index_column(column)
            if index is None and option == "labels" and config.join == "id":
                raise DataError(f"{format_option('join', 'id')} needs labels with an index of sample IDs.")
            join = None
            if index is not None:
                data_ids = build_data_id_table(parsed, options, [index])
                join = join_index(
                    index, data_ids, "`y`" if option == "labels" else format_option(option), config.join
                )
            labels = convert_sample_values(column, parsed.X.shape[0] if join is None else len(column), name)
            if join is not None:
                _apply_join(parsed, join)
                labels = labels[np.asarray(join.rows)]
            arrays[option][name] = labels
    return arrays


def _split_columns(option: str, values: Any) -> dict[str, Any]:
    if option in ("covariates", "batch"):
        if hasattr(values, "columns") or (option == "covariates" and isinstance(values, dict)):
            return {
                str(name): values[name] for name in (values if isinstance(values, dict) else values.columns)
            }
        if np.ndim(values) == 2 and min(np.shape(values)) > 1:
            return {f"{option} {index + 1}": column for index, column in enumerate(np.asarray(values).T)}
    return {"y" if option == "labels" else str(getattr(values, "name", None) or option): values}
