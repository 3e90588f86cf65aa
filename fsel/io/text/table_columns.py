"""The roles of a table's columns: row names, sample fields, annotations or data.

Some roles depend on the orientation, which is known only after the table has been read. `Length` is a feature if
samples are in rows, but no sample if genes are in rows. Such columns are read as text until then.
"""

from fsel.errors import DataError
from fsel.io.metadata import conventions
from fsel.io.parsed_matrix import END_POSITIONS, ReadOptions, find_name
from fsel.io.text.cells import is_counter, is_number, is_text
from fsel.io.text.layout import TableLayout, match_columns
from fsel.io.text.table_head import TableHead

_MARGIN = 30  # numeric IDs and annotations are searched in this many columns at either end


class ColumnRoles:
    def __init__(self, file_name: str, head: TableHead, layout: TableLayout, options: ReadOptions) -> None:
        self._file_name, self._head, self._layout, self._options = file_name, head, layout, options
        self.headers = head.header or [f"column {index + 1}" for index in range(head.width)]
        margins = sorted({*range(head.width)[:_MARGIN], *range(head.width)[-_MARGIN:]})
        self.blank = self._find_blank_columns(margins)
        self.first = next((column for column in range(head.width) if column not in self.blank), 0)
        self.target = self.find_column(options.target)
        self.ignored = set(match_columns(layout.profile.ignored_columns, self.headers))
        self.requested = {self.target, *map(self.find_column, options.fields)} - {None}
        self.labels = {column for column in self.requested if column is not None}
        # The columns that the caller or the profile declares not to be data.
        self.declared = {
            column for column in map(self.find_column, options.annotations) if column is not None
        }
        self.labels |= self._find_conventional_labels() - self.declared - self.ignored
        self.declared |= self.ignored.union(match_columns(layout.profile.other_columns, self.headers))
        if layout.sample_names is not None:
            self.text_columns = [column for column in range(head.width) if column not in layout.sample_names]
            self.declared |= set(self.text_columns) - head.text_columns - {self.first}
            return
        undecided = {
            column
            for column in margins
            if self._may_hold_ids(column) or conventions.is_feature_annotation_header(self.headers[column])
        }
        undecided |= set() if layout.id_column is None else {layout.id_column}
        self.text_columns = sorted(head.text_columns | self.blank | self.labels | self.declared | undecided)

    def get_title(self, column: int) -> str:
        return self.headers[column] or f"column {column + 1}"

    def find_column(self, name: str | None) -> int | None:
        if name is None:
            return None
        if (header := find_name(name, self.headers)) is not None:
            if self.headers.count(header) > 1:
                raise DataError(
                    f"{self._file_name} has several columns called {header!r}. Rename all but one."
                )
            return self.headers.index(header)
        if name not in END_POSITIONS or "columns" in (self._options.samples, self._layout.samples):
            return None
        columns = [column for column in range(self._head.width) if column not in self.blank]
        return (columns[self._starts_with_names() :] or columns)[END_POSITIONS[name]]

    def find_name_column(self, texts: dict[int, list[str]]) -> int | None:
        """Return the column that names the rows. A counter is chosen only if no column has other names."""
        if self._layout.id_column is not None:
            return self._layout.id_column
        counter, leading = None, self.first
        while (
            leading not in texts
            and leading + 1 < self._head.width
            and is_counter(self._head.get_column(leading))
        ):
            leading += 1
        for column, cells in texts.items():
            if column in self.labels | self.blank | self.declared:
                continue
            is_leading = column == leading or column - 1 == counter
            if column in self._head.text_columns:
                has_id_header = self._may_hold_ids(column)
                is_match = (
                    (has_id_header or is_leading) if _is_varied(cells) else has_id_header and is_leading
                )
            else:
                is_match = is_leading and self._holds_numeric_ids(column, cells)
            if is_match and not is_counter(cells):
                return column
            counter = column if is_match else counter
        return counter

    def is_data(self, column: int, cells: list[str], samples: str) -> bool:
        """Return whether a column that was read as text, and does not name the rows, belongs in the matrix."""
        if self._layout.sample_names is not None or column in self.labels | self.declared:
            return False
        if column in self.blank and not any(cells):
            return False
        if samples == "columns" and conventions.is_feature_annotation_header(self.headers[column]):
            return False
        if column in self._head.text_columns:
            distinct = set(cells)
            if samples == "rows" and {cell.lower() for cell in distinct} - {"", "na"} <= {"true", "false"}:
                return True
            # Numbers with one or two words, such as ND, that filled the first rows. Parsing them reports the word.
            n_numbers = sum(map(is_number, cells[:: len(cells) // 500 + 1]))
            is_numeric = n_numbers > 0.5 * len(cells[:: len(cells) // 500 + 1]) and len(distinct) > 12
            return is_numeric and not self._may_hold_ids(column) and sum(map(is_text, distinct)) <= 2
        return not self._holds_numeric_ids(column, cells)

    def _find_blank_columns(self, margins: list[int]) -> set[int]:
        """Return the columns with neither a header nor values, which separators at the ends of lines create."""
        head = self._head
        blank = {
            column
            for column in margins
            if not (head.header and head.header[column]) and not any(head.get_column(column))
        }
        if head.header or not blank:
            return blank
        filled = set(margins) - blank
        return {column for column in blank if not min(filled, default=0) < column < max(filled, default=0)}

    def _starts_with_names(self) -> bool:
        cells = self._head.get_column(self.first)
        may_be_names = self.first in self._head.text_columns or self._may_hold_ids(self.first)
        return may_be_names and len(set(cells)) == len(cells)

    def _find_conventional_labels(self) -> set[int]:
        headers, options = self.headers, self._options
        columns = {column for column, header in enumerate(headers) if options.is_sample_field(header)}
        if options.target is None and not any(
            headers[column].casefold() in conventions.LABEL_WORDS for column in columns
        ):
            columns |= {column for column, header in enumerate(headers) if header in ("y", "Y")}
        if self.target is not None:  # a numeric column called "class" among the features is then a feature
            inner = range(self.first + 2, self._head.width - 2)
            columns = {
                column for column in columns if column not in inner or column in self._head.text_columns
            }
        if len(self._head.rows) > 3 and self._starts_with_names():
            columns.discard(self.first)  # such as "target" above the names of genes
        return columns

    def _may_hold_ids(self, column: int) -> bool:
        header = self.headers[column]
        if (
            column == self.first
            and conventions.is_row_counter_header(header)
            and is_counter(self._head.get_column(column))
        ):
            return True
        return conventions.is_row_id_header(header) and (bool(header) or column == self.first)

    def _holds_numeric_ids(self, column: int, cells: list[str]) -> bool:
        """Return whether a numeric column holds IDs, and not measurements of something such as `protein`."""
        header = self.headers[column]
        if not self._may_hold_ids(column):
            return False
        if not header or conventions.has_id_suffix(header):
            return True
        has_id_word = conventions.normalize_header(header).endswith(("id", "sample", "name"))
        if column == self.first and (has_id_word or any(map(is_text, cells))):
            return True
        has_sample_rows = bool(self.labels) or conventions.is_sample_id_header(self.headers[self.first])
        follows_ids = column == self.first + 1 and (
            self.first in self._head.text_columns or self._may_hold_ids(self.first)
        )
        is_leading = (column == self.first or follows_ids) and not (
            has_sample_rows and conventions.is_feature_id_header(header)
        )
        is_integer = all(cell.isdecimal() for cell in cells if cell)
        return (has_id_word or is_leading) and is_integer and _is_varied(cells, 0.9)


def _is_varied(cells: list[str], min_distinct_fraction: float = 0.5) -> bool:
    return len(set(cells[:2000])) > min_distinct_fraction * len(cells[:2000])
