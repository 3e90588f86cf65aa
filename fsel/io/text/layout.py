"""What a profile or the `sample_columns` option determines about the columns of a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Self

from fsel.errors import DataError, UsageError, format_list, format_option
from fsel.io.metadata.conventions import find_sample_id_example
from fsel.io.parsed_matrix import ReadOptions
from fsel.io.text.cells import is_number
from fsel.io.text.profiles import ONE_SAMPLE, PROFILES, TableProfile
from fsel.io.text.table_head import TableHead

_MAX_SIGNATURE_COLUMNS = 2000  # searched at either end
_GENERIC = TableProfile("", (), samples="")


@dataclass(frozen=True)
class TableLayout:
    profile: TableProfile  # without a name for a table of no known tool
    id_column: int | None
    sample_names: dict[int, str] | None  # by column, if the sample columns are known

    @classmethod
    def from_head(cls, file_name: str, head: TableHead, options: ReadOptions) -> Self:
        headers, profile = head.header or [], _find_profile(file_name, head, options)
        id_column = next(
            (column for pattern in profile.id_columns for column in match_columns(pattern, headers)), None
        )
        names: dict[int, str] | None
        if options.sample_columns is not None:
            names = _match_glob(file_name, head, options, id_column)
        else:
            names = next(
                filter(None, (_extract_names(pattern, headers) for pattern in profile.data_columns)), None
            )
        return cls(profile, id_column, names)

    @property
    def samples(self) -> str:
        """The axis that holds the samples: "rows", "columns", or "" if it must be inferred."""
        return self.profile.samples if self.sample_names is None else "columns"


def reject_sample_columns(format_name: str, options: ReadOptions) -> None:
    if options.sample_columns is not None:
        raise UsageError(
            f"{format_option('sample_columns')} does not apply: {format_name} declares its samples."
        )


def match_columns(pattern: str, headers: Sequence[str]) -> list[int]:
    """Return the indices of the headers that a profile's pattern matches. An empty pattern matches none."""
    if not pattern:
        return []
    matches = _compile_pattern(pattern).fullmatch
    return [column for column, header in enumerate(headers) if matches(header)]


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", "[ ._]"), re.IGNORECASE)


def _find_profile(file_name: str, head: TableHead, options: ReadOptions) -> TableProfile:
    if head.header is None:
        if head.width == 4 and head.rows[0][0] == "N_unmapped" and options.samples is None:
            raise DataError(
                f"{file_name} is STAR output, which {ONE_SAMPLE}."
            )  # the columns are strand protocols
        return _GENERIC
    headers = head.header
    if len(headers) > 2 * _MAX_SIGNATURE_COLUMNS:
        headers = headers[:_MAX_SIGNATURE_COLUMNS] + headers[-_MAX_SIGNATURE_COLUMNS:]
    for profile in PROFILES:
        # The first pattern of a signature names a leading column, which keeps a mismatch cheap on a wide table.
        first, *others = profile.signature
        if match_columns(first, headers[:200]) and all(match_columns(pattern, headers) for pattern in others):
            if profile.rejection:
                raise DataError(f"{file_name} is {profile.name}, which {profile.rejection}.")
            return profile
    return _GENERIC


def _extract_names(pattern: str, headers: Sequence[str]) -> dict[int, str]:
    matches = enumerate(map(_compile_pattern(pattern).fullmatch, headers))
    return {column: match[1] for column, match in matches if match}


def _match_glob(
    file_name: str, head: TableHead, options: ReadOptions, id_column: int | None
) -> dict[int, str]:
    """Return the matching columns, named without the literal text before and after the wildcards."""
    glob, headers = options.sample_columns or "", head.header or []
    if options.samples == "rows":
        raise UsageError(f"{format_option('sample_columns')} applies to a table with its samples in columns.")
    candidates = [
        column
        for column in range(len(headers))
        if column != id_column
        and headers[column] not in options.annotations
        and (column not in head.text_columns or (column and any(map(is_number, head.get_column(column)))))
    ]
    columns = [column for column in candidates if fnmatchcase(headers[column], glob)]
    columns = columns or [
        column for column in candidates if fnmatchcase(headers[column].casefold(), glob.casefold())
    ]
    if not columns:
        raise DataError(
            f"{format_option('sample_columns', glob)} matches no numeric column of {file_name}. They are: "
            f"{format_list((headers[column] for column in candidates), 30)}."
        )
    literals = re.split(r"\*|\?|\[.+?\]", glob)
    names = {
        column: headers[column][len(literals[0]) : len(headers[column]) - len(literals[-1])]
        for column in columns
    }
    # An accession keeps its prefix: 'GSM*' selects samples, and does not name a quantity.
    is_accession = literals[0][-1:].isalpha() and find_sample_id_example(
        [headers[column] for column in columns]
    )
    if len(literals) == 1 or is_accession or not all(names.values()):
        return {column: headers[column] for column in columns}
    return names
