"""Parquet files, read by PyArrow."""

from dataclasses import replace

from fsel.errors import DataError, format_list, format_missing_extra
from fsel.io.conversion import format_cells, require_dense_memory
from fsel.io.frames import convert_to_frame, parse_frame
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions
from fsel.io.source import Source, report_parser_errors

_BYTES_PER_CELL = 16  # the Arrow table, and the matrix that is copied from it


def read_parquet(source: Source, options: ReadOptions) -> ParsedMatrix:
    try:
        from pyarrow import parquet, types
    except ImportError as error:
        raise DataError(format_missing_extra(f"The Parquet file {source.name}", "parquet")) from error

    with report_parser_errors():
        file = parquet.ParquetFile(source.rewind())
        require_dense_memory(
            (file.metadata.num_rows, file.metadata.num_columns), _BYTES_PER_CELL, source.name
        )
        table = file.read(use_threads=False)
        index_columns = (table.schema.pandas_metadata or {}).get("index_columns", ())
    if nested := [field.name for field in table.schema if types.is_nested(field.type)]:
        raise DataError(
            f"{source.name} has lists or structs in {format_list(nested)}. Give each value its own column."
        )
    for index, field in enumerate(table.schema):
        if types.is_dictionary(field.type) or types.is_decimal(field.type):
            plain_type = field.type.value_type if types.is_dictionary(field.type) else "float64"
            table = table.set_column(index, field.name, table.column(index).cast(plain_type))
    index_name = next((name for name in index_columns if name in table.column_names), None)
    if index_name is None:
        return parse_frame("Parquet", convert_to_frame(table), options)
    row_index = (
        "" if index_name.startswith("__index_level_") else index_name,
        format_cells(table[index_name].to_numpy()),
    )
    return parse_frame(
        "Parquet", replace(convert_to_frame(table.drop_columns([index_name])), index=row_index), options
    )
