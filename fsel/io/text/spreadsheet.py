"""The cells of a spreadsheet, and their conversion to tab-separated text."""

import csv
import io
import re
import zipfile

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fsel.errors import DataError
from fsel.io.conversion import decode_string, require_dense_memory
from fsel.io.source import Source
from fsel.utils.memory import require_memory

Cells = list[list[object]]
_BYTES_PER_CELL = 64
_CELL_ROW = re.compile(rb'<(?:\w+:)?c [^>]*?r="[A-Z]+(\d+)"[^>]*(?<!/)>')
_CELL_COLUMN = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)\d+"[^>]*(?<!/)>')


def read_first_sheet(source: Source) -> Source:
    workbook, names = open_workbook(source)
    return convert_to_text(
        source, next(filter(None, (read_cells(source, workbook, name) for name in names)), [])
    )


def open_workbook(source: Source) -> tuple[CalamineWorkbook, list[str]]:
    """Return the workbook and the names of its visible sheets."""
    if source.read_head(2) == b"PK":
        _check_sizes(source)
    try:
        workbook = CalamineWorkbook.from_filelike(source.rewind())
    except CalamineError as error:
        raise DataError(
            f"{source.name} is not a workbook that fsel can open ({error}). If it is an archive, unpack it."
        ) from error
    return workbook, [
        sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
    ]


def _check_sizes(source: Source) -> None:
    """Reject a workbook that exceeds the memory limit. A sheet is loaded as a full grid, even if mostly empty."""
    with zipfile.ZipFile(source.rewind()) as archive:
        require_memory(4 * sum(member.file_size for member in archive.infolist()), f"Unpacking {source.name}")
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                xml = archive.read(member)
                n_rows = max(map(int, set(_CELL_ROW.findall(xml))), default=0)
                letters = max(set(_CELL_COLUMN.findall(xml)), key=lambda text: (len(text), text), default=b"")
                n_columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
                require_dense_memory((n_rows, n_columns), _BYTES_PER_CELL, f"A sheet of {source.name}")


def read_cells(source: Source, workbook: CalamineWorkbook, name: str) -> Cells:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        return list(map(list, sheet.to_python(skip_empty_area=False)))
    except CalamineError as error:
        raise DataError(f"The sheet {name!r} of {source.name} is damaged: {error}.") from error


def convert_to_text(source: Source, cells: Cells) -> Source:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(decode_string, row) for row in cells)
    return Source(source.name, io.BytesIO(text.getvalue().encode()), source.stack)
