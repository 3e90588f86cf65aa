"""The documents of a benchmark: the HTML report, and its tables in Markdown and LaTeX."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fsel.benchmark.config import BenchmarkConfig
from fsel.benchmark.names import ALL
from fsel.benchmark.report_charts import compute_grid_scores, list_default_rows, list_method_gains
from fsel.benchmark.report_tables import (
    build_failure_table,
    build_method_table,
    build_overview_table,
    build_rank_table,
    build_score_table,
    build_time_table,
    get_summary_titles,
)
from fsel.benchmark.results import SUMMARY_KINDS, BenchmarkResult, DatasetResult
from fsel.errors import format_list
from fsel.reporting.benchmark_plots import SUMMARY_COLORS, draw_gain_chart, draw_grid_heat_maps
from fsel.reporting.charts import Chart, use_chart_style
from fsel.reporting.evaluation_plots import draw_score_curves
from fsel.reporting.html import render_page
from fsel.reporting.labels import format_score_name
from fsel.reporting.tables import DisplayTable


@dataclass(frozen=True)
class _DatasetSection:
    name: str
    description: str
    messages: Sequence[str]
    curves: Chart
    heat_maps: Sequence[Chart]
    table: DisplayTable


def list_document_tables(benchmark: BenchmarkResult) -> list[DisplayTable]:
    """Return the tables of tables.md and tables.tex."""
    score_tables = (
        build_score_table(benchmark, kind, score)
        for kind in reversed(SUMMARY_KINDS)
        for score in benchmark.score_names
    )
    return [build_overview_table(benchmark), *score_tables, build_rank_table(benchmark)]


@use_chart_style()
def render_report(benchmark: BenchmarkResult, config: BenchmarkConfig, command: Sequence[str]) -> str:
    """Return report.html, a single file without scripts or external resources."""
    primary_score = benchmark.score_names[0]
    score_label = format_score_name(primary_score)
    baseline = 100 * benchmark.compute_mean_score(ALL, "default", primary_score)
    gains = list_method_gains(benchmark)
    return render_page(
        "benchmark.html",
        methods=format_list(benchmark.methods, 12),
        evaluation=config.evaluation,
        command=shlex.join(command),
        primary_score=score_label,
        is_cross_validated=benchmark.is_cross_validated,
        colors=SUMMARY_COLORS,
        summary_titles=get_summary_titles(benchmark),
        gain_chart=draw_gain_chart(gains, baseline, score_label) if gains else None,
        overview_table=build_overview_table(benchmark),
        score_tables={
            kind: [build_score_table(benchmark, kind, score) for score in benchmark.score_names]
            for kind in SUMMARY_KINDS
        },
        rank_table=build_rank_table(benchmark),
        datasets=[_build_section(result, benchmark, config) for result in benchmark.datasets],
        time_table=build_time_table(benchmark, config),
        failure_table=build_failure_table(benchmark),
        method_table=build_method_table(config),
    )


def _build_section(
    result: DatasetResult, benchmark: BenchmarkResult, config: BenchmarkConfig
) -> _DatasetSection:
    data = result.dataset.data
    n_samples, n_features = data.dataset.shape
    classes = f", {len(data.target.classes)} classes" if data.target and data.target.classes else ""
    grids = [
        compute_grid_scores(result[selection.method.name], grid)
        for selection in config.selections
        if (grid := selection.method.get_grid())
    ]
    return _DatasetSection(
        result.dataset.name,
        f"{n_samples:,} samples, {n_features:,} features{classes}",
        result.dataset.messages,
        draw_score_curves(list_default_rows(result), benchmark.score_names),
        draw_grid_heat_maps(grids, format_score_name(benchmark.score_names[0])),
        build_overview_table(replace(benchmark, datasets=[result])),
    )
