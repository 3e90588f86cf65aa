"""The files that name the rows and columns of a Matrix Market file, as each tool writes them."""

import re
from dataclasses import dataclass
from pathlib import Path

from fsel.io.source import open_source
from fsel.io.text.delimited import Dialect


@dataclass(frozen=True)
class NameFileProfile:
    """Patterns for the part of a file name that is not a prefix or suffix shared with the matrix."""

    format: str
    feature_file: str
    sample_file: str
    samples: str  # the axis of the samples, which decides only for a square matrix
    assay: str | None = "single-cell"
    is_positional: bool = False  # the files name the rows and the columns, whatever those are


_TEXT = r"\.(tsv|txt|csv)"
PROFILES = (
    NameFileProfile(
        "10x Matrix Market", r"(features|genes)\.tsv", r"barcodes\.tsv", "columns"
    ),  # STARsolo too
    NameFileProfile("10x ATAC Matrix Market", r"peaks\.(bed|tsv|txt)", rf"barcodes{_TEXT}", "columns"),
    NameFileProfile("kallisto Matrix Market", r"(?<=\.)genes\.txt", r"(?<=\.)barcodes\.txt", "rows"),
    NameFileProfile("alevin Matrix Market", r"(?<=mat_)cols\.txt", r"(?<=mat_)rows\.txt", "rows"),
    NameFileProfile("Parse Matrix Market", r"(all_)?genes\.csv", r"cell_metadata\.csv", "rows"),
    NameFileProfile("Expression Atlas Matrix Market", r"mtx_rows", r"mtx_cols", "columns"),
    NameFileProfile(
        "Matrix Market",
        rf"(features?|genes?|peaks)([._]?(names?|ids?))?{_TEXT}",
        rf"(barcodes?|cells?)([._]?(names?|ids?))?{_TEXT}",
        "columns",
    ),
    NameFileProfile(
        "Matrix Market",
        rf"(features?|genes?)([._]?(names?|ids?))?{_TEXT}",
        rf"samples?([._]?(names?|ids?))?{_TEXT}",
        "columns",
        None,
    ),
    NameFileProfile(
        "Matrix Market",
        rf"row(s|_?names)({_TEXT})?",
        rf"col(s|umns|_?names)({_TEXT})?",
        "columns",
        None,
        is_positional=True,
    ),
)
_SEPARATORS = re.compile(r"[._-]+")


def find_name_file(matrix_path: Path, pattern: str) -> Path | None:
    """Return the sibling that matches `pattern` and shares the longest prefix or suffix with the matrix's name."""
    stem = re.sub(r"(?i)(\.mtx)?(\.(gz|bz2|xz))?$", "", matrix_path.name)
    matrix_words = _split_words(stem)
    regex = re.compile(rf"(?i)(?P<prefix>.*?)(?:{pattern})")
    matches = []
    for path in sorted(matrix_path.parent.iterdir()):
        name = re.sub(r"\.(gz|bz2|xz)$", "", path.name)
        base, dot, extension = name.rpartition(".")
        # A suffix that the matrix has too, as in barcodes_S1.tsv beside matrix_S1.mtx, is removed first.
        for count in range(len(matrix_words)):
            suffix = "[._-]+".join(map(re.escape, ["", *matrix_words[len(matrix_words) - count :]]))
            trimmed, is_trimmed = re.subn(f"{suffix}$", "", base, count=1)
            if is_trimmed and (match := regex.fullmatch(trimmed + dot + extension)) and path.is_file():
                words = _split_words(match["prefix"])
                is_joined = re.fullmatch(rf"(?i){re.escape(match['prefix'])}(matrix|counts)", stem)
                if words == matrix_words[: len(words)] or is_joined:
                    matches.append((len(words) + count, path))
    return max(matches, key=lambda match: match[0])[1] if matches else None


def _split_words(name: str) -> list[str]:
    return list(filter(None, _SEPARATORS.split(name)))


def read_name_file(path: Path) -> list[list[str]]:
    dialect = Dialect("," if ".csv" in path.name.lower() else "\t")
    with open_source(str(path)) as source:
        lines = [line for line in source.iter_lines() if line.strip()]
    if any('"' in line for line in lines[:2]):
        return list(map(dialect.split_record, lines))
    return [line.split(dialect.separator) for line in lines]
