"""The tables of a benchmark's report, before they are typeset as HTML, Markdown or LaTeX."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from statistics import fmean

from fsel.benchmark.config import BenchmarkConfig
from fsel.benchmark.names import ALL, RANDOM
from fsel.benchmark.results import (
    SUMMARY_KINDS,
    BenchmarkResult,
    MethodResult,
    ScoreSummary,
    SummaryKind,
    format_parameter_value,
    format_setting,
)
from fsel.reporting.labels import BASELINE_LABELS, MISSING, format_score_name
from fsel.reporting.tables import DisplayTable, TableCell

_MAX_FAILURE_ROWS = 200


def get_summary_titles(benchmark: BenchmarkResult) -> dict[SummaryKind, str]:
    tuned = "Tuned inside each fold" if benchmark.is_cross_validated else "Tuned without labels"
    return {"default": "Default", "tuned": tuned, "best": "Best with labels"}


def format_method_label(benchmark: BenchmarkResult, method: str) -> str:
    return BASELINE_LABELS.get(method, method) + "†" * benchmark.is_optimistic(method)


def build_overview_table(benchmark: BenchmarkResult) -> DisplayTable:
    """Return each method's summaries side by side, with the chosen settings if there is one data set."""
    methods = [*benchmark.methods, ALL, RANDOM]
    is_eligible = [not benchmark.is_optimistic(method) for method in methods]
    columns = {"Method": [TableCell(format_method_label(benchmark, method)) for method in methods]}
    for score in benchmark.score_names:
        for kind in SUMMARY_KINDS:
            means = [benchmark.compute_mean_score(method, kind, score) for method in methods]
            columns[_format_column_title(score, kind)] = _build_score_cells(means, is_eligible)
        chances = [benchmark.compute_mean_chance(method, score) for method in benchmark.methods]
        columns[f"{format_score_name(score)} chance*"] = [
            TableCell(text) for text in (*map(_format_percent, chances), "", "")
        ]
    first_setting_column = len(columns)
    title = f"Mean of {len(benchmark.datasets)} data sets"
    if len(benchmark.datasets) == 1:
        title = benchmark.datasets[0].dataset.name
        results = [benchmark.datasets[0][method] for method in methods]
        columns["Tuned setting"] = [TableCell(_format_origin(result.tuned)) for result in results]
        columns["Best setting*"] = [TableCell(_format_origin(result.best)) for result in results]
    rows = list(zip(*columns.values(), strict=True))
    labels = _name_scoring_labels(benchmark)
    caption = (
        f"In percent. Default and tuned are means over k, and {labels} chose nothing for them. *Optimistic: "
        f"{labels} chose the parameters and k with the highest {format_score_name(benchmark.score_names[0])}, and "
        "for chance the best of as many random subsets."
    )
    if any(cell.text == MISSING for row in rows for cell in row):
        caption += f" {MISSING} marks a figure that lacks a result at some k or on some data set."
    text_columns = (0, *range(first_setting_column, len(columns)))
    caption += _describe_optimistic_methods(benchmark)
    return DisplayTable(title, caption, list(columns), rows[:-2], rows[-2:], text_columns)


def build_score_table(benchmark: BenchmarkResult, kind: SummaryKind, score: str) -> DisplayTable:
    """Return data sets by methods, as in Tables 2 and 3 of the survey."""
    methods = [ALL, RANDOM, *benchmark.methods]
    header = ["Data set", *(format_method_label(benchmark, method) for method in methods)]
    is_eligible = [not benchmark.is_optimistic(method) for method in methods]
    summaries = [[result[method].get_summary(kind) for method in methods] for result in benchmark.datasets]
    labels, primary_score = _name_scoring_labels(benchmark), format_score_name(benchmark.score_names[0])
    definition = {
        "default": f"Default parameters, mean over k; {labels} chose nothing.",
        "tuned": f"Parameters chosen without {labels}, mean over k.",
        "best": f"Optimistic: {labels} chose the parameters and k with the highest {primary_score}.",
    }[kind]
    replicates = "folds" if benchmark.is_cross_validated else "k-means runs"
    caption = f"{definition} In percent, ± the standard deviation over {replicates}; the best is bold."
    if kind == "best":
        header.append("best random")
        is_eligible.append(True)
        for row, result in zip(summaries, benchmark.datasets, strict=True):
            row.append(result.get_random_best().best)
        caption += " Best random is the best of as many random subsets as the largest grid has cells."
    values = [[summary.get_score(score) for summary in row] for row in summaries]
    deviations = [[summary.get_score(f"{score}_std") for summary in row] for row in summaries]
    rows = [
        [TableCell(result.dataset.name), *_build_score_cells(values[index], is_eligible, deviations[index])]
        for index, result in enumerate(benchmark.datasets)
    ]
    means = [fmean(column) for column in zip(*values, strict=True)]
    footer = [[TableCell("mean"), *_build_score_cells(means, is_eligible)]] if len(rows) > 1 else []
    title = f"{format_score_name(score)}: {get_summary_titles(benchmark)[kind].lower()}"
    return DisplayTable(title, caption + _describe_optimistic_methods(benchmark), header, rows, footer)


def build_rank_table(benchmark: BenchmarkResult) -> DisplayTable:
    methods = [*benchmark.methods, ALL, RANDOM]
    is_eligible = [not benchmark.is_optimistic(method) for method in methods]
    columns = {"Method": [TableCell(format_method_label(benchmark, method)) for method in methods]}
    for score in benchmark.score_names:
        for kind in SUMMARY_KINDS:
            ranks = (
                compute_ranks([result[method].get_summary(kind).get_score(score) for method in methods])
                for result in benchmark.datasets
            )
            means = [round(fmean(method_ranks), 1) for method_ranks in zip(*ranks, strict=True)]
            columns[_format_column_title(score, kind)] = [
                TableCell(f"{mean:.1f}", eligible and mean == min(compress(means, is_eligible)))
                for mean, eligible in zip(means, is_eligible, strict=True)
            ]
    rows = list(zip(*columns.values(), strict=True))
    caption = (
        "The mean over the data sets of each method's rank; 1 is best. Ties share their ranks, and a method "
        "without a figure comes last. *Optimistic."
    )
    caption += _describe_optimistic_methods(benchmark)
    return DisplayTable("Mean ranks", caption, list(columns), rows[:-2], rows[-2:])


def build_time_table(benchmark: BenchmarkResult, config: BenchmarkConfig) -> DisplayTable:
    methods = [selection.method.name for selection in config.selections]
    rows = [
        [TableCell(result.dataset.name), *(_build_time_cell(result[method]) for method in methods)]
        for result in benchmark.datasets
    ]
    caption = (
        f"CPU seconds on one thread to {'cross-validate' if benchmark.is_cross_validated else 'select for'} every "
        "k: at default parameters, and in brackets for the whole grid."
    )
    if not benchmark.is_cross_validated:
        caption += " A neighbor graph counts for the first method that needs it. Clustering is left out."
    return DisplayTable("Run times", caption, ["Data set", *methods], rows if methods else [])


def build_failure_table(benchmark: BenchmarkResult) -> DisplayTable:
    counts = Counter(
        (dataset_result.dataset.name, result.method, cell.status, cell.reason)
        for dataset_result in benchmark.datasets
        for result in dataset_result.iter_results()
        for cell in result.cells
        if cell.status != "ok"
    )
    rows = [
        [TableCell(text) for text in (dataset, method, f"{count:,}", status, reason)]
        for (dataset, method, status, reason), count in list(counts.items())[:_MAX_FAILURE_ROWS]
    ]
    header = ("Data set", "Method", "Cells", "Status", "Reason")
    caption = "These cells never count as the best or the tuned one. results.tsv lists each of them."
    return DisplayTable("Cells without a result", caption, header, rows, text_columns=(0, 1, 3, 4))


def build_method_table(config: BenchmarkConfig) -> DisplayTable:
    rows = []
    for selection in config.selections:
        method = selection.method
        parameters = [
            f"{name}: {', '.join(map(format_parameter_value, values))}"
            for name, values in method.get_grid().items()
        ]
        parameters += [format_setting(selection.params)] if selection.params else []
        texts = method.name, selection.resolved_scale, "; ".join(parameters), method.citation
        rows.append([TableCell(text) for text in texts])
    header = ("Method", "Scaling", "Grid and fixed parameters", "Source")
    return DisplayTable("Methods", "", header, rows, text_columns=range(len(header)))


def compute_ranks(values: Sequence[float]) -> list[float]:
    """Return ranks from 1 for the largest value. Ties get their mean rank, and NaN ranks last."""
    keys = [-math.inf if math.isnan(value) else round(value, 9) for value in values]
    return [sum(other > key for other in keys) + (keys.count(key) + 1) / 2 for key in keys]


def _build_time_cell(result: MethodResult) -> TableCell:
    default, total = result.points[0].seconds, sum(point.seconds or 0 for point in result.points)
    detail = f"({total:.2f})" if len(result.points) > 1 else ""
    return TableCell(MISSING if default is None else f"{default:.3f}", detail=detail)


def _build_score_cells(
    values: Sequence[float], is_eligible: Sequence[bool], deviations: Sequence[float] | None = None
) -> list[TableCell]:
    """Every eligible value that is formatted like the highest eligible one is bold."""
    candidates = compress(values, is_eligible)
    best_text = _format_percent(
        max((value for value in candidates if not math.isnan(value)), default=math.nan)
    )
    return [
        TableCell(
            text,
            is_bold=eligible and text == best_text != MISSING,
            detail="" if math.isnan(deviation) else f"± {_format_percent(deviation)}",
        )
        for text, eligible, deviation in zip(
            map(_format_percent, values), is_eligible, deviations or [math.nan] * len(values), strict=True
        )
    ]


def _format_percent(value: float) -> str:
    return MISSING if math.isnan(value) else f"{100 * value:.1f}"


def _format_column_title(score: str, kind: SummaryKind) -> str:
    return f"{format_score_name(score)} {kind}{'*' * (kind == 'best')}"


def _format_origin(summary: ScoreSummary) -> str:
    if summary.point is None or summary.point.method == ALL:
        return ""
    if summary.point.is_tuned:
        return "chosen in each fold"
    setting = summary.point.setting | ({} if summary.k is None else {"k": summary.k})
    return format_setting(setting) if setting else ""


def _name_scoring_labels(benchmark: BenchmarkResult) -> str:
    return "held-out labels" if benchmark.is_cross_validated else "labels"


def _describe_optimistic_methods(benchmark: BenchmarkResult) -> str:
    if not any(map(benchmark.is_optimistic, benchmark.methods)):
        return ""
    return " †Selects with the labels that score it, so all of its figures are optimistic, and none is bold."
