"""Conversion of cells and arrays to labels: numbers with NaN for a missing entry, or text with "".

An array of dtype `str` holds converted labels. An array of objects or bytes holds values as they are stored.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from fsel.errors import format_list, format_option
from fsel.io.conversion import convert_to_real, decode_strings
from fsel.io.text.cells import infer_decimal_mark, is_number, parse_number
from fsel.utils.array_types import Array

_MISSING_LABELS = frozenset({"", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "<NA>", "#N/A", "?"})
_MISSING_LABELS |= {"[Not Available]", "[Not Applicable]"}  # cBioPortal and TCGA
# Sets of codes in which NA is a value: continents, and influenza segments.
_CODE_SETS_WITH_NA = (
    {"AF", "AN", "AS", "EU", "OC", "SA", "EMEA", "APAC", "LATAM"},
    {"HA", "NP", "PA", "PB1", "PB2", "NS", "MP", "M"},
)
_GENOTYPE = re.compile(r"(?i)wt|wild[ _-]?type|het(erozyg\w+)?|hom(ozyg\w+)?|ko|flox(ed)?|mutant|[+-]/[+-]")
# Letter case has no meaning in these words. It can in any other label: `Rrbb` and `rrbb`, or `Myc` and `MYC`.
_CASE_INSENSITIVE_WORD = re.compile(
    r"case|control|ctrl|(un)?treated|treatment|placebo|vehicle|mock|sham|normal|tumou?r|cancer|benign|malignant"
    r"|healthy|diseased?|patient|(un)?infected|mutant|wild[ -]?type|(fe)?male|yes|no|true|false|positive|negative"
    r"|high|medium|low|alive|dead|(non[ -]?)?responder|sensitive|resistant|unknown|other"
)


def parse_labels(cells: Sequence[str], missing: Collection[str] | None = None) -> Array:
    """Convert text cells to labels: numbers if every cell is a number or missing, and otherwise text.

    `missing` are the spellings of a missing label, for a format that defines them.
    """
    labels = _clean_text(cells, missing)
    if len(labels) and labels[0] and not is_number(labels[0]):
        return labels
    distinct, inverse = np.unique(labels, return_inverse=True)
    texts = distinct.tolist()
    mark = infer_decimal_mark(texts) or "."
    values = [parse_number(text, mark) if is_number(text) or not text else None for text in texts]
    if None in values or any(re.match(r"0\d", text) for text in texts):
        return labels
    numbers = np.array(values, float)
    is_integer = numbers == np.round(numbers)
    if len(set(values)) < len(values) and (
        np.abs(numbers[is_integer]).max(initial=0) >= 2**53
        or (not is_integer[~np.isnan(numbers)].all() and len(values) <= 100 and len(values) * 2 < len(labels))
    ):
        return labels  # long IDs, or clusters such as 1.1 and 1.10, which are equal only as floats
    return (numbers.astype(np.int64) if (is_integer & (np.abs(numbers) < 2**53)).all() else numbers)[inverse]


def convert_to_labels(values: Array) -> Array:
    """Return numbers and converted labels unchanged, and anything else as trimmed text with "" for missing."""
    if values.dtype.kind in "biufc":
        return convert_to_real(values, "The variable with the labels")
    return values if values.dtype.kind == "U" else _clean_text(decode_strings(values), None)


def mask_missing_labels(labels: Array, na_values: Sequence[str]) -> Array:
    """Return `labels` with the entries that are spelled as in `na_values` marked as missing."""
    if not na_values:
        return labels
    if labels.dtype.kind == "U":
        mask = np.isin(np.char.lower(labels), [value.lower() for value in na_values])
        return parse_labels(np.where(mask, "", labels).tolist(), ()) if mask.any() else labels
    mask = np.isin(labels, [number for value in na_values if (number := parse_number(value)) is not None])
    return np.where(mask, np.nan, labels) if mask.any() else labels


def merge_label_spellings(labels: Array, name: str) -> tuple[Array, list[str], list[str]]:
    """Return (labels, notes, warnings), with common words that differ only in letter case merged."""
    if labels.dtype.kind != "U":
        return labels, [], []
    spellings_by_key = defaultdict(list)
    for label, _ in Counter(labels.tolist()).most_common():
        spellings_by_key[unicodedata.normalize("NFKC", label).lower().removesuffix(".")].append(label)
    notes, warnings = [], []
    for key, variants in spellings_by_key.items():
        spellings = format_list(map(repr, variants)) if len(variants) > 1 or key == "null" else ""
        if len(variants) > 1 and _CASE_INSENSITIVE_WORD.fullmatch(key):
            notes.append(f"Read {spellings} in {name} as one label.")
            labels = np.where(np.isin(labels, variants), variants[0], labels)
        elif len(variants) > 1 and not re.fullmatch(r".?|(([a-z])\2)+", key):  # letters and genotypes
            warnings.append(
                f"{spellings} in {name} differ only in letter case or spelling, and are separate labels. "
                "Use one spelling if they are the same."
            )
        elif key == "null" and not any(map(_GENOTYPE.fullmatch, spellings_by_key)):
            warnings.append(
                f"{spellings} in {name} is a label. If it marks a missing value, give "
                f"{format_option('na_values', 'null')}."
            )
    return labels, notes, warnings


def _clean_text(cells: Sequence[str], missing: Collection[str] | None) -> Array:
    labels = {cell: unicodedata.normalize("NFC", cell.strip()) for cell in set(cells)}
    if missing is None:
        missing = _find_missing_spellings(set(labels.values()))
    distinct = np.array(["" if label in missing else label for label in labels.values()], dtype=str)
    codes = {cell: code for code, cell in enumerate(labels)}
    return distinct[np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))]


def _find_missing_spellings(labels: set[str]) -> Collection[str]:
    others = labels - _MISSING_LABELS
    if others and any(others <= codes for codes in _CODE_SETS_WITH_NA) and others != {"M"}:
        return _MISSING_LABELS - {"NA"}
    markers = set()
    for label in others:
        if (value := parse_number(label)) is None and not is_number(label):
            return _MISSING_LABELS
        if value is not None and np.isnan(value):
            markers.add(label)
    # Among numbers, every spelling of a missing number is missing. `-` and `none` can be classes beside 1 and 2.
    return _MISSING_LABELS | {label for label in markers if label.lower() not in ("-", "--", "none")}
