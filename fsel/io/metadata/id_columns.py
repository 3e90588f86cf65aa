"""Columns that may hold sample IDs, and the matching of IDs that differ in spelling."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fsel.io.metadata import conventions
from fsel.io.text.cells import is_counter, is_number, is_text

_INTEGER = re.compile(r"\d+(\.0+)?")
_ROW_NUMBER_HEADER = re.compile(
    r"|x\d?|v1|1|n|no|nr|num|number|serial|sno|index|idx|level0|(unnamed|column)\d*|row(s|names?|no|num|number|id)?"
)
_FILE_SUFFIX = re.compile(
    r"([._]?Aligned|\.(sorted|dedup|markdup))*(\.sortedByCoord)?(\.out)?"
    r"\.(bam|sam|cram|cel|idat|fastq|fq|raw|d|wiff2?|dia|mzml|mzxml|htrms)(\.gz)?$",
    re.IGNORECASE,
)
_PROBE_CELLS = 1000


def _spell_as_r_name(name: str) -> str:
    name = name.strip()
    if _INTEGER.fullmatch(name):
        return name.partition(".")[0]
    return re.sub(r"^X(?=[\d._])", "", re.sub(r"[^\w.]", ".", name))


def _spell_loosely(name: str) -> str:
    stem = _FILE_SUFFIX.sub("", name)
    stem = stem if stem == name else re.split(r"[/\\]", stem)[-1]
    return re.sub(r"^0+(?=.)", "", _spell_as_r_name(stem).replace("_", ".").casefold())


_SPELLINGS: tuple[Callable[[str], str], ...] = (str.strip, _spell_as_r_name, _spell_loosely)


@dataclass(eq=False)
class IdColumn:
    """A column of the data or of a sample sheet. `header` is "" for unnamed row names or column names."""

    header: str
    cells: Sequence[str]
    is_leading: bool = False  # it names the samples, or it is the first column of a sheet
    is_implicit: bool = False  # an unnamed integer index of pandas, which holds row numbers in any order
    _keys: dict[int, dict[str, str]] = field(default_factory=dict, repr=False)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {cell: row for row, cell in enumerate(self.cells) if cell}

    @cached_property
    def key(self) -> str:
        return conventions.normalize_header(self.header)

    @property
    def is_varied(self) -> bool:
        return 3 * len(self.rows) > len(self.cells)

    @cached_property
    def has_text(self) -> bool:
        return any(is_text(cell) or "_" in cell for cell in self.cells[:_PROBE_CELLS])

    @cached_property
    def is_integer(self) -> bool:
        return all(_INTEGER.fullmatch(cell) or not is_number(cell) for cell in self.cells[:_PROBE_CELLS])

    @cached_property
    def is_counter(self) -> bool:
        return is_counter(self.cells)

    @cached_property
    def is_ordinal(self) -> bool:
        """Whether the cells are a permutation of the row numbers, which any such column matches by chance."""
        if self.has_text or not all(map(_INTEGER.fullmatch, self.cells)):
            return False
        numbers = sorted(int(cell.partition(".")[0]) for cell in self.cells)
        return bool(numbers) and numbers[0] <= 1 and numbers[-1] - numbers[0] < len(numbers) == len(self.rows)

    @property
    def has_id_header(self) -> bool:
        is_generic = _ROW_NUMBER_HEADER.fullmatch(self.key)
        return not is_generic and (conventions.is_row_id_header(self.header) or self.key in ("run", "iid"))

    @property
    def is_row_number(self) -> bool:
        return self.is_implicit or (self.is_counter and bool(_ROW_NUMBER_HEADER.fullmatch(self.key)))

    @property
    def is_id(self) -> bool:
        """Whether the column looks like sample IDs, whether or not the other side has them."""
        if self.is_row_number or not self.is_varied:
            return False
        if self.has_id_header:
            return True
        if self.header.casefold() in conventions.LABEL_WORDS and not self.is_leading:
            return False
        filled_count = sum(map(bool, self.cells))
        if self.has_text or (self.is_leading and self.is_integer):
            return len(self.rows) > 0.75 * filled_count
        return self.is_integer and len(self.rows) == len(self.cells)

    @property
    def title(self) -> str:
        return repr(self.header) if self.header else "the unnamed column"

    def match_cells(self, other: "IdColumn", exact_only: bool = False) -> dict[str, int]:
        """Return the row in `other` of each cell: the same ID, or else the only one that differs in spelling."""
        matches = {cell: other.rows[cell] for cell in self.rows if cell in other.rows}
        for level in range(0 if exact_only else len(_SPELLINGS)):
            if len(matches) in (len(self.rows), len(other.rows)):
                break
            own_cells = self._get_unique_keys(level, set(matches))
            other_cells = other._get_unique_keys(level, {other.cells[row] for row in matches.values()})
            matches |= {
                cell: other.rows[other_cells[key]] for key, cell in own_cells.items() if key in other_cells
            }
        return matches

    def _get_unique_keys(self, level: int, matched: set[str]) -> dict[str, str]:
        """Return the unmatched cells by their key at spelling `level`, without those that share a key."""
        if level not in self._keys:
            self._keys[level] = {cell: _SPELLINGS[level](cell) for cell in self.rows}
        keys = {cell: key for cell, key in self._keys[level].items() if key and cell not in matched}
        counts = Counter(keys.values())
        return {key: cell for cell, key in keys.items() if counts[key] == 1}
