"""The tables of the page about a selection."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from fsel.errors import format_list
from fsel.ranking import Ranking
from fsel.reporting.labels import MISSING, shorten_label
from fsel.reporting.sample_annotations import SampleAnnotation
from fsel.reporting.tables import DisplayTable, TableCell

MAX_TABLE_FEATURES = 1000
_MAX_CELL_LENGTH = 200
_MAX_CONTINGENCY_LEVELS = 30
# Display names of the run report's keys.
_FACT_NAMES = {
    "evidence": "orientation evidence",
    "ignored_columns": "not read as data",
    "sample_fields": "sample fields",
    "other_matrices": "other matrices",
    "min_count": "filter: minimum count",
    "min_samples": "filter: minimum samples",
    "groups": "subjects",
    "groups_detected": "subjects detected",
    "normalize": "normalization",
    "missing": "missing-value policy",
    "included": "features included by request",
}


def build_feature_table(ranking: Ranking, index_base: int) -> DisplayTable:
    """Return the leading rows of the ranking, with every output column."""
    leading = ranking.top(MAX_TABLE_FEATURES)
    columns = leading.table(index_base)
    columns = {name: columns[name] for name in ("rank", "name")} | columns
    columns["index"] = columns.pop("index")
    rows = [
        [
            TableCell(format_value(value), is_bold=name == "name")
            for name, value in zip(columns, row, strict=True)
        ]
        for row in zip(*columns.values(), strict=True)
    ]
    text_columns = [
        index
        for index, values in enumerate(columns.values())
        if any(isinstance(value, str) for value in values)
    ]
    caption = f"Index is the feature's position in the input, from {index_base}."
    if len(leading) < len(ranking):
        caption = (
            f"The first {len(leading):,} of {len(ranking):,} features; the ranking file has all. {caption}"
        )
    return DisplayTable("Features", caption, list(columns), rows, text_columns=text_columns)


def build_contingency_table(groups: SampleAnnotation, other: SampleAnnotation) -> DisplayTable | None:
    """Return the sample counts by both variables, or None if one is continuous or has too many levels."""
    row_levels, column_levels = other.levels or (), groups.levels or ()
    if not all(0 < len(levels) <= _MAX_CONTINGENCY_LEVELS for levels in (row_levels, column_levels)):
        return None
    counts = np.zeros((len(row_levels), len(column_levels)), np.intp)
    np.add.at(counts, (other.values, groups.values), 1)
    rows = [
        [TableCell(level), *(TableCell(f"{count:,}" if count else "·", count == max(row)) for count in row)]
        for level, row in zip(row_levels, counts.tolist(), strict=True)
    ]
    title = f"Samples by {other.title} and {groups.title}"
    return DisplayTable(title, "The largest count of each row is bold.", [other.title, *column_levels], rows)


def build_stability_table(stability: Mapping[str, Any]) -> DisplayTable:
    """Return the bounds on false selections from the `stability` diagnostics."""
    rows = [
        [
            TableCell(text)
            for text in (
                f"{bound['frequency']:g}",
                f"{bound['features']:,}",
                f"{bound['expected_false']:.2g}",
            )
        ]
        for bound in stability["false_selection_bounds"]
    ]
    header = ("Frequency of at least", "Features", "Expected false selections, at most")
    return DisplayTable(
        "Stability", f"The bounds assume that {stability['assumptions']}.", header, rows, text_columns=()
    )


def list_input_facts(report: Mapping[str, Any]) -> dict[str, str]:
    """Return how the input was read, from a run report."""
    n_samples, n_features = report["input"]["shape"]
    facts = {"file": report["input"]["path"], "size": f"{n_samples:,} samples × {n_features:,} features"}
    return format_facts(facts | report["reading"] | {"SHA-256": report["input"]["sha256"]})


def list_preprocessing_facts(report: Mapping[str, Any]) -> dict[str, str]:
    counts = Counter(feature["reason"] for feature in report["dropped"])
    unscored = {f"features not scored: {reason}": f"{count:,}" for reason, count in counts.items()}
    return format_facts({name: value for name, value in report["preparation"].items() if value} | unscored)


def list_method_facts(report: Mapping[str, Any]) -> dict[str, str]:
    parameters = {name: "auto" if value is None else value for name, value in report["parameters"].items()}
    return format_facts(
        parameters | {name: report[name] for name in ("converged", "iterations", "objective")}
    )


def format_facts(facts: Mapping[str, object]) -> dict[str, str]:
    """Return the entries that have a value, as display text."""
    texts = {_FACT_NAMES.get(name, name): format_value(value) for name, value in facts.items()}
    return {name: text for name, text in texts.items() if text not in ("", MISSING)}


def format_value(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"
    if isinstance(value, Mapping):
        return format_list((f"{name}: {text}" for name, text in format_facts(value).items()), 20)
    if isinstance(value, list | tuple):
        return format_list(map(format_value, value), 20)
    return shorten_label(str(value), _MAX_CELL_LENGTH)
