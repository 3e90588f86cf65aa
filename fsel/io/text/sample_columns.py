"""Separation of samples from other numeric columns, in a table with features in rows and no known layout.

Three kinds of evidence mark a column as no sample: a word in its header, a header of another form than the
samples', and values of another kind. A column is dropped if its header is a known annotation, or if a word and its
values agree. The sample sheet settles weaker evidence, and what remains in doubt is an error.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import compress
from os.path import commonpath

import numpy as np

from fsel.errors import DataError, format_list, format_option
from fsel.io.parsed_matrix import SheetEvidence
from fsel.utils.array_types import Array

_WORD = re.compile(r"m/z|[A-Z]+(?![a-z])|[A-Za-z][a-z]*|%|#")
# Quantities that a tool may report for every sample, as well as in one summary column.
_QUANTITY_WORDS = frozenset(
    [
        "abundance",
        "abundances",
        "area",
        "baq",
        "beta",
        "count",
        "counts",
        "cpm",
        "expression",
        "fpkm",
        "frac",
        "fraction",
        "height",
        "ibaq",
        "intensity",
        "lfq",
        "methylated",
        "norm",
        "normalised",
        "normalized",
        "num",
        "ratio",
        "raw",
        "reads",
        "rpkm",
        "rpm",
        "scaled",
        "signal",
        "tpm",
        "unmethylated",
        "value",
    ]
)
# Words for properties of a feature or of a measurement, which are never the measurements to analyze.
_PROPERTY_WORDS = frozenset(
    [
        "%",
        "#",
        "aas",
        "adj",
        "average",
        "avg",
        "beads",
        "call",
        "charge",
        "conf",
        "confidence",
        "coverage",
        "cv",
        "detection",
        "distance",
        "error",
        "fc",
        "fdr",
        "flag",
        "fold",
        "foldchange",
        "isotope",
        "isotopes",
        "length",
        "lfc",
        "logfc",
        "mass",
        "max",
        "maximum",
        "mean",
        "median",
        "min",
        "minimum",
        "mw",
        "mz",
        "nbeads",
        "npeaks",
        "number",
        "padj",
        "peptides",
        "percent",
        "pi",
        "ppm",
        "precursor",
        "probability",
        "psms",
        "pval",
        "pvalue",
        "qval",
        "qvalue",
        "rank",
        "retention",
        "rsd",
        "rt",
        "score",
        "sd",
        "se",
        "sem",
        "size",
        "snr",
        "spectra",
        "std",
        "stderr",
        "stdev",
        "sum",
        "tolerance",
        "total",
        "unique",
        "var",
        "variance",
        "weight",
        "width",
    ]
)
_KNOWN_WORDS = _QUANTITY_WORDS | _PROPERTY_WORDS
_TEST_RESULT = re.compile(r"(?i)(?<![a-z])([pq][ ._-]?val|log2? ?f[co]|t[ ._-]?stat)")
_MAX_PROFILED_ROWS = 600
_MAX_REFERENCE_COLUMNS = 40
_MAX_JUDGED_COLUMNS = 2000  # half from either end
_EDGE_COUNT = 20
_MIN_ROWS, _MIN_PATTERN_ROWS = 6, 30


def find_non_sample_columns(
    file_name: str,
    headers: Sequence[str],
    numbers: Array,
    columns: Sequence[int],
    sheet: SheetEvidence | None,
) -> list[int]:
    """Return those of `columns` that are not samples, or raise DataError. `headers` and `numbers` share indices."""
    if len(columns) < 2:
        return []
    if len(columns) > _MAX_JUDGED_COLUMNS:
        columns = [*columns[: _MAX_JUDGED_COLUMNS // 2], *columns[-_MAX_JUDGED_COLUMNS // 2 :]]
    words = {column: _find_words(headers[column]) for column in columns}
    families = defaultdict(list)
    for column in columns:
        families[words[column]].append(column)
    if len(families) == 1 and not _find_unlike_names(headers, columns, columns):
        return []
    is_matched = (
        [False] * len(columns)
        if sheet is None
        else sheet.match_names([headers[column] for column in columns])
    )
    in_sheet = list(compress(columns, is_matched))
    has_sheet = len(in_sheet) > 1
    reference = in_sheet if has_sheet else _choose_reference(families)
    if not reference:
        raise _build_doubt_error(file_name, headers, "no column looks like a sample", columns, [])
    reference_words = {words[column] for column in reference}
    by_word = {column for column in columns if words[column] not in reference_words}
    by_form = set(_find_unlike_names(headers, reference, columns)) - set(in_sheet if has_sheet else ())
    typical = [column for column in reference if column not in by_form] or reference
    by_values = _find_unlike_values(numbers, sorted(by_word | by_form), typical)
    replicates = _find_replicate_names(headers, by_word, typical)
    by_word -= replicates - by_values
    if has_sheet:  # any other column without a row in the sheet is left to the join, whose error names it
        return sorted((by_word - replicates) | (by_form & by_values))

    rivals = [
        column
        for column in sorted(by_word)
        if len(families[words[column]]) > 1 and not words[column] & _PROPERTY_WORDS
    ]
    if rivals:
        raise _build_doubt_error(
            file_name, headers, "it has several quantities for each sample", rivals, typical
        )
    dropped = {column for column in by_word - replicates if column in by_values or "pvalue" in words[column]}
    dropped |= {column for column in by_word | by_form if np.isnan(numbers[:, column]).all()}
    if doubtful := sorted((by_word | (by_form & by_values)) - dropped):
        raise _build_doubt_error(file_name, headers, "some columns are unlike the others", doubtful, typical)
    return sorted(dropped)


def has_similar_columns(numbers: Array) -> bool:
    """Return whether all columns have values of one kind and scale, as the samples of one assay do."""
    columns = list(range(min(numbers.shape[1], _MAX_REFERENCE_COLUMNS)))
    return not _find_unlike_values(numbers, columns, columns, max_log_ratio=0.5)


def _find_words(header: str) -> frozenset[str]:
    words = {word.casefold() for word in _WORD.findall(header)} & _KNOWN_WORDS
    if header.casefold().endswith(".raw") or ".raw." in header.casefold():
        words.discard("raw")
    is_test_result = _TEST_RESULT.search(header) or words & {"padj", "fdr"}
    return frozenset(words | {"pvalue"} if is_test_result else words)


def _choose_reference(families: dict[frozenset[str], list[int]]) -> list[int]:
    """Return the family of columns that is most likely the samples, or none if only single properties remain."""
    largest = max(map(len, families.values()))

    def get_priority(words: frozenset[str]) -> tuple[bool, bool, int, int]:
        size = len(families[words])
        return size > 1, not words & _PROPERTY_WORDS and 2 * size >= largest, size, -len(words)

    words = max(families, key=get_priority)
    is_property = bool(words & _PROPERTY_WORDS) and len(families[words]) < 3 and len(families) > 1
    return [] if is_property or (largest == 1 and words and len(families) > 2) else families[words]


def _find_replicate_names(
    headers: Sequence[str], columns: Collection[int], reference: Sequence[int]
) -> set[int]:
    """Return the columns that are numbered like the reference, as SD_1 is beside HFD_1, so that the word in their
    headers may be a condition. A header that extends the name of a reference sample or group is not among them."""
    forms = {_get_name_form(headers[column]) for column in reference}
    reference_stems = "\n".join(_remove_words(headers[column]) for column in reference)
    replicates = set()
    for column in columns:
        form, stem = _get_name_form(headers[column]), _remove_words(headers[column])
        is_derived = any(map(str.isalpha, stem)) and f"\n{stem}" in f"\n{reference_stems}"
        if form in forms and "0" in form and not is_derived:
            replicates.add(column)
    return replicates


def _get_name_form(header: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", header))


def _remove_words(header: str) -> str:
    stem = _WORD.sub(lambda match: "" if match[0].casefold() in _KNOWN_WORDS else match[0], header)
    return re.sub(r"[\W_]+", "", stem)


def _find_unlike_names(headers: Sequence[str], reference: Sequence[int], columns: Sequence[int]) -> list[int]:
    """Return the columns whose headers have neither the form nor the prefix or suffix that is usual in `reference`.

    A form is a sequence of letters, digits and punctuation. Without a usual form, any column near an end qualifies.
    """
    names = [headers[column] for column in reference]
    forms = Counter(map(_get_name_form, names))
    usual_forms = {form for form, count in forms.items() if "0" in form and count > max(len(names) / 10, 1)}
    suspects = [column for column in columns if _get_name_form(headers[column]) not in usual_forms]
    for affix in (slice(3), slice(-3, None)):
        text, count = Counter(name[affix] for name in names).most_common(1)[0]
        if count > max(len(names) / 2, 1):
            suspects = [column for column in suspects if headers[column][affix] != text]
    return suspects if len(suspects) <= 2 * _EDGE_COUNT else suspects[:_EDGE_COUNT] + suspects[-_EDGE_COUNT:]


def _find_unlike_values(
    numbers: Array, suspects: Sequence[int], reference: Sequence[int], max_log_ratio: float = 1.3
) -> set[int]:
    """Return the suspects whose values differ from the reference columns in type, sign, scale or pattern."""
    if not suspects or len(numbers) < _MIN_ROWS:
        return set()
    sample = numbers[:: max(1, len(numbers) // _MAX_PROFILED_ROWS)]
    references = sample[:, reference[:: max(1, len(reference) // _MAX_REFERENCE_COLUMNS)]]
    mean_ranks = _compute_ranks(references).sum(axis=1)
    profiles = np.array(
        [_profile_column(column, mean_ranks - _compute_ranks(column)) for column in references.T]
    )
    integers, negatives, scale, variation, correlation = np.median(profiles, axis=0)
    scale_spread = np.median(np.abs(profiles[:, 2] - scale))
    unlike = set()
    for column in suspects:
        own_ranks = _compute_ranks(sample[:, column]) * (
            column in reference and len(reference) == references.shape[1]
        )
        profile = _profile_column(sample[:, column], mean_ranks - own_ranks)
        if (
            abs(profile[0] - integers) > 0.75
            or (max(profile[1], negatives) > 0.2 and min(profile[1], negatives) == 0)
            or abs(profile[2] - scale) > max(max_log_ratio, 6 * scale_spread)
            or (len(sample) >= _MIN_PATTERN_ROWS and variation and not profile[3])
            or (len(sample) >= _MIN_PATTERN_ROWS and correlation > 0.6 and profile[4] < correlation / 2.5)
        ):
            unlike.add(column)
    return unlike


def _profile_column(values: Array, reference_ranks: Array) -> tuple[float, float, float, float, float]:
    """Return the fractions of integers and of negatives, the log10 scale, 1 if it varies, and a rank correlation."""
    nonzero = values[np.isfinite(values) & (values != 0)]
    if not len(nonzero):
        return 1.0, 0.0, -9.0, 0.0, 0.0
    ranks = _compute_ranks(values)
    correlation = (
        ranks @ reference_ranks / max(float(np.linalg.norm(ranks) * np.linalg.norm(reference_ranks)), 1e-9)
    )
    scale = float(np.log10(np.quantile(np.abs(nonzero), 0.75)))
    return (
        float(np.mean(nonzero == np.round(nonzero))),
        float(np.mean(nonzero < 0)),
        scale,
        float(ranks.any()),
        float(correlation),
    )


def _compute_ranks(values: Array) -> Array:
    """Return centered midranks along the first axis, with missing values lowest."""
    if values.ndim == 2:
        return np.column_stack([_compute_ranks(column) for column in values.T])
    values = np.nan_to_num(values, nan=-np.inf)
    ordered = np.sort(values)
    return np.asarray(
        (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right") - len(values)) / 2
    )


def _build_doubt_error(
    file_name: str, headers: Sequence[str], reason: str, columns: Sequence[int], reference: Sequence[int]
) -> DataError:
    names = [headers[column] for column in reference]
    prefix, suffix = commonpath(names), commonpath([name[::-1] for name in names])[::-1]
    glob = f"{prefix}*{suffix}" if len(names) > 1 and len(prefix + suffix) < min(map(len, names)) else "*"
    example = f", such as {glob!r}" if glob != "*" else ""
    beside = f", beside {format_list(names, 3)}" if names else ""
    return DataError(
        f"It is not clear which columns of {file_name} are samples: {reason} "
        f"({format_list((headers[column] for column in columns), 12)}{beside}). Give "
        f"{format_option('sample_columns', 'GLOB')}{example} ('*' takes all numeric columns), or name the other "
        f"columns with {format_option('annotations')}."
    )
