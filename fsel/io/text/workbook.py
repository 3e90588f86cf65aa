"""The choice of a workbook's data sheet, which is then read as any other table."""

from dataclasses import replace

from fsel.errors import DataError, format_list, format_option
from fsel.io.metadata.conventions import MATRIX_WORDS
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions, require_name
from fsel.io.source import Source
from fsel.io.text import table
from fsel.io.text.spreadsheet import Cells, convert_to_text, open_workbook, read_cells


def read_workbook(source: Source, options: ReadOptions) -> ParsedMatrix:
    workbook, names = open_workbook(source)
    if options.matrix is not None:
        candidates = [require_name("sheet", options.matrix, workbook.sheet_names)]
    else:
        candidates = [name for name in names if name.casefold() in MATRIX_WORDS] or names
    sheets = {name: cells for name in candidates if (cells := read_cells(source, workbook, name))}
    sheets = {name: cells for name, cells in sheets.items() if _has_numbers(cells)} or sheets
    if not sheets:
        raise DataError(f"Found only empty sheets in {source.name}.")
    if len(sheets) > 1:
        raise DataError(
            f"{source.name} has several sheets with data: {format_list(sheets, 20)}. Choose one with "
            f"{format_option('matrix')}."
        )
    sheet_name, cells = sheets.popitem()
    # The conversion writes decimal points. Only a sheet whose numbers are all text can have another mark.
    has_typed_decimals = any(
        isinstance(cell, float) and not cell.is_integer() for row in cells for cell in row
    )
    parsed = table.read_table(
        convert_to_text(source, cells), replace(options, decimal=".") if has_typed_decimals else options
    )
    return replace(
        parsed,
        format="workbook",
        matrix=sheet_name,
        other_matrices=[name for name in names if name != sheet_name],
    )


def _has_numbers(cells: Cells) -> bool:
    return sum(sum(isinstance(cell, float | int) for cell in row) > 1 for row in cells[:100]) > 1
