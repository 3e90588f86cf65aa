"""The join of a sample sheet or a pandas object to the samples: by ID, or by position if one side has no IDs.

Every column of the data is matched with every column of the sheet. The strongest complete match gives the row
order, unless a match of the same strength contradicts it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from fsel.errors import DataError, format_list, format_option
from fsel.io.metadata.id_columns import IdColumn

_MAX_ROWS_TO_RESPELL = 20_000  # above this, an exact and complete match ends the search


class Evidence(IntEnum):
    NONE = 0  # measurements, or row numbers on both sides
    AMBIGUOUS = 1  # numbers that may be IDs or may agree by chance
    NUMBERS = 2  # numbers in the only ID column of each side
    NAMES = 3
    SHARED_HEADER = 4


@dataclass
class IdTable:
    """One side of a join."""

    name: str
    row_count: int
    columns: list[IdColumn]
    is_explicit: bool = False  # the `sample_id` option chose the only column

    @property
    def id_columns(self) -> list[IdColumn]:
        return [column for column in self.columns if self.is_explicit or column.is_id]


@dataclass
class Join:
    rows: Sequence[int]  # for each sample, its row in the sheet
    data_column: IdColumn | None = None
    sheet_column: IdColumn | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class _Pair:
    data_column: IdColumn
    sheet_column: IdColumn
    matches: dict[str, int]
    evidence: Evidence

    @property
    def rows(self) -> list[int | None]:
        return [self.matches.get(cell) for cell in self.data_column.cells]

    @property
    def match_count(self) -> int:
        return sum(cell in self.matches for cell in self.data_column.cells)

    @property
    def is_positional(self) -> bool:
        return all(row == sample for sample, row in enumerate(self.rows))


def join_samples(data: IdTable, sheet: IdTable, mode: str | None) -> Join:
    """Return the sheet's row for each sample. `mode` is the `join` option. Raise DataError in any doubt."""
    pairs = _match_columns(data, sheet)
    complete = [pair for pair in pairs if pair.match_count == data.row_count]
    if mode == "position":
        join = _join_by_position(data, sheet)
        if complete and complete[0].evidence > Evidence.AMBIGUOUS and not complete[0].is_positional:
            join.warnings.append(
                f"Joined {sheet.name} by position, although its sample IDs are in another order."
            )
        return join
    if complete and (complete[0].evidence > Evidence.AMBIGUOUS or mode == "id"):
        _check_agreement(complete[0], pairs, sheet)
        return _join_by_id(complete[0], data, sheet)
    data_ids, sheet_ids = data.id_columns, sheet.id_columns
    for pair in pairs:
        is_majority = 2 * pair.match_count > data.row_count
        is_offset = (
            pair.data_column.is_counter and pair.sheet_column.is_counter and not (data_ids and sheet_ids)
        )
        has_row_numbers = pair.data_column.is_row_number or pair.sheet_column.is_row_number
        if pair.evidence > Evidence.AMBIGUOUS and not is_offset and (is_majority or not has_row_numbers):
            raise _build_partial_match_error(pair, data, sheet)
    if complete and ((data_ids and sheet_ids) or not all(pair.is_positional for pair in complete)):
        data_column, sheet_column = complete[0].data_column, complete[0].sheet_column
        raise DataError(
            f"The numbers in {sheet_column.title} of {sheet.name} ({format_list(sheet_column.cells, 3)}) equal "
            f"those in {data_column.title} of the data ({format_list(data_column.cells, 3)}), but either may be "
            f"row numbers and not sample IDs. {_format_advice()}, or {format_option('join', 'id')} to match them."
        )
    if data_ids and sheet_ids:
        raise DataError(
            f"No sample ID in {sheet.name} ({format_list(sheet_ids[0].cells, 3)}) matches one in the data "
            f"({format_list(data_ids[0].cells, 3)}). Make them agree. {_format_advice()}."
        )
    side = "the data" if not data_ids else sheet.name
    if mode == "id":
        raise DataError(f"{format_option('join', 'id')} needs sample IDs, but {side} has none.")
    join = _join_by_position(data, sheet)
    if sheet_ids and (permuted := next(filter(_is_permuted_series, sheet_ids), None)):
        message = f"The data has no sample IDs, and those in {sheet.name} are out of order"
        message += f" ({format_list(permuted.cells, 3)})."
        if data.columns and data.columns[0].is_row_number:
            raise DataError(f"{message} Give both the same IDs. {_format_advice()}.")
        join.warnings.append(f"{message} They were joined by position.")
    elif data_ids or sheet_ids:
        join.notes.append(f"Joined {sheet.name} by position, because {side} has no sample IDs.")
    return join


def _format_advice() -> str:
    return (
        f"Give {format_option('sample_id', 'COLUMN')} to name the ID column, or "
        f"{format_option('join', 'position')} if the samples are in the same order"
    )


def _is_permuted_series(column: IdColumn) -> bool:
    """Return whether the IDs are row numbers out of order, with or without a common prefix, as S3, S1, S2."""
    prefix = column.cells[0].rstrip("0123456789")
    numbers = IdColumn("", [cell.removeprefix(prefix) for cell in column.cells])
    return numbers.is_ordinal and list(numbers.cells) != sorted(numbers.cells, key=float)


def _match_columns(data: IdTable, sheet: IdTable) -> list[_Pair]:
    """Return the pairs of columns that share a value, with the strongest evidence first."""
    candidates = [
        (data_column, sheet_column, evidence)
        for data_column in data.columns
        for sheet_column in sheet.columns
        if (evidence := _weigh_evidence(data_column, sheet_column, data, sheet))
    ]
    exact_only = data.row_count > _MAX_ROWS_TO_RESPELL and any(
        evidence >= Evidence.NAMES and data_column.rows.keys() <= sheet_column.rows.keys()
        for data_column, sheet_column, evidence in candidates
    )
    pairs = [
        _Pair(data_column, sheet_column, matches, evidence)
        for data_column, sheet_column, evidence in candidates
        if (matches := data_column.match_cells(sheet_column, exact_only))
    ]
    return sorted(
        pairs,
        key=lambda pair: (
            -pair.evidence,
            len(pair.data_column.rows) < data.row_count,
            -pair.match_count,
            -len(pair.sheet_column.rows),
        ),
    )


def _weigh_evidence(data_column: IdColumn, sheet_column: IdColumn, data: IdTable, sheet: IdTable) -> Evidence:
    """Return how strongly equal values in the two columns would show that they identify the same samples."""
    columns = (data_column, sheet_column)
    sides = ((data_column, data), (sheet_column, sheet))
    if not all(column.is_varied or table.is_explicit for column, table in sides):
        return Evidence.NONE
    if data.is_explicit and sheet.is_explicit:
        return Evidence.SHARED_HEADER
    if all(column.is_row_number for column in columns):
        return Evidence.NONE
    is_shared = data_column.key == sheet_column.key and not any(column.is_row_number for column in columns)
    is_shared = is_shared and bool(data_column.key)
    if all(column.has_text for column in columns):
        return Evidence.SHARED_HEADER if is_shared else Evidence.NAMES
    if not all(
        column.is_id or column.is_row_number or column.is_leading or table.is_explicit
        for column, table in sides
    ):
        return Evidence.NONE
    if not any(column.is_ordinal for column in columns):
        if is_shared:
            return Evidence.SHARED_HEADER
        return Evidence.NAMES if all(_is_only_id(*side) for side in sides) else Evidence.NUMBERS
    has_rivals = [not _is_only_id(*side) for side in sides]
    if is_shared and not (all(has_rivals) and all(column.is_counter for column in columns)):
        return Evidence.NAMES
    is_sheet_id = sheet.is_explicit or (
        sheet_column.is_id and (sheet_column.has_id_header or sheet_column.is_leading)
    )
    is_sheet_id = is_sheet_id and not any(
        other.key and other.key == data_column.key for other in sheet.id_columns
    )
    return Evidence.NUMBERS if is_sheet_id and not any(has_rivals) else Evidence.AMBIGUOUS


def _is_only_id(column: IdColumn, table: IdTable) -> bool:
    """Return whether no other column of `table` is as likely to hold the sample IDs."""
    rivals = [other for other in table.id_columns if other is not column]
    if not column.has_id_header:
        return not rivals
    return not any(
        other.has_id_header
        or other.is_ordinal
        or (other.has_text and (column.is_counter or any(map(str.isdigit, other.cells[0]))))
        for other in rivals
    )


def _check_agreement(best: _Pair, pairs: list[_Pair], sheet: IdTable) -> None:
    """Raise DataError if another pair of columns gives a sample a different row."""
    rows = best.rows
    for pair in pairs:
        has_row_numbers = pair.data_column.is_row_number or pair.sheet_column.is_row_number
        is_weaker = pair.evidence < best.evidence and (best.evidence > Evidence.NUMBERS or has_row_numbers)
        if pair is best or is_weaker or 2 * pair.match_count <= len(rows):
            continue
        is_unique = len(pair.sheet_column.rows) == sheet.row_count
        cells, other_cells = pair.data_column.cells, pair.sheet_column.cells
        conflicts = [
            best.data_column.cells[sample]
            for sample, (row, other_row) in enumerate(zip(rows, pair.rows, strict=True))
            if row is not None and other_row is not None and other_cells[row] != other_cells[other_row]
        ]
        # A column that repeats, such as a subject or a plate, identifies no sample.
        if conflicts and (is_unique or len(pair.sheet_column.rows) > 0.75 * len(cells)):
            raise DataError(
                f"The columns {best.sheet_column.title} and {pair.sheet_column.title} of {sheet.name} both match "
                f"sample IDs in the data, but give different rows to {format_list(conflicts)}. Correct them, or "
                f"choose the ID column with {format_option('sample_id', 'COLUMN')}."
            )


def _join_by_id(pair: _Pair, data: IdTable, sheet: IdTable) -> Join:
    names, ids = pair.data_column.cells, pair.sheet_column.cells
    used = {ids[row] for row in pair.matches.values()}
    if repeated := [name for name, count in Counter(ids).items() if count > 1 and name in used]:
        raise DataError(
            f"{sheet.name} repeats the sample IDs {format_list(repeated)}. Keep one row for each."
        )
    if len(pair.matches) < len(names) and not (data.is_explicit or sheet.is_explicit):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(
            f"The data repeats the sample IDs {format_list(repeated)}. Rename them, or give "
            f"{format_option('sample_id', pair.sheet_column.header or 'COLUMN')} if several samples share a row "
            f"of {sheet.name}."
        )
    join = Join([pair.matches[name] for name in names], pair.data_column, pair.sheet_column)
    if respelled := [name for name, row in pair.matches.items() if ids[row] != name]:
        join.notes.append(
            f"Matched {len(respelled):,} sample IDs that {sheet.name} spells differently, such as "
            f"{respelled[0]!r} to {ids[pair.matches[respelled[0]]]!r}."
        )
    if unused := [name for name in ids if name not in used]:
        join.notes.append(
            f"{sheet.name} has {len(unused):,} rows for samples that the data lacks: {format_list(unused)}."
        )
    return join


def _join_by_position(data: IdTable, sheet: IdTable) -> Join:
    if sheet.row_count != data.row_count:
        raise DataError(
            f"{sheet.name} has {sheet.row_count:,} labels, but the data has {data.row_count:,} samples."
        )
    return Join(range(data.row_count), None, next(iter(sheet.id_columns), None))


def _build_partial_match_error(pair: _Pair, data: IdTable, sheet: IdTable) -> DataError:
    ids = pair.sheet_column.cells
    used = {ids[row] for row in pair.matches.values()}
    absent = [name or "(empty)" for name in pair.data_column.cells if name not in pair.matches]
    unused = [name for name in ids if name not in used]
    unmatched = f" Its unmatched IDs are {format_list(unused)}." if unused else ""
    return DataError(
        f"{sheet.name} has no row for {len(absent):,} of the {data.row_count:,} samples: {format_list(absent)}."
        f"{unmatched} Add or correct their rows, or name a column that is not a sample with "
        f"{format_option('annotations')}. {_format_advice()}."
    )
