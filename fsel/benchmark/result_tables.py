"""The machine-readable tables of a benchmark: results, summary and timings."""

from collections.abc import Sequence

from fsel.benchmark.names import RANDOM_DRAW
from fsel.benchmark.plan import GridPoint
from fsel.benchmark.results import BenchmarkResult, ScoreSummary, format_point
from fsel.io.writers.tables import Table

Row = dict[str, str | float | None]


def build_results_table(benchmark: BenchmarkResult) -> Table:
    """Return a row for each data set, method, setting and k."""
    missing_scores = dict.fromkeys(name + suffix for name in benchmark.score_names for suffix in ("", "_std"))
    return _convert_to_columns(
        [
            {
                "dataset": dataset_result.dataset.name,
                "method": point.method,
                "parameters": format_point(point),
                "k": k,
                **(cell.scores or missing_scores),
                "quality": cell.quality,
                "is_default": int(point is result.points[0] and point.method != RANDOM_DRAW),
                "status": cell.status,
                "reason": cell.reason,
            }
            for dataset_result in benchmark.datasets
            for result in (*dataset_result.iter_results(), dataset_result.random_draws)
            for point in result.points
            for k, cell in point.cells.items()
        ]
    )


def build_summary_table(benchmark: BenchmarkResult) -> Table:
    """Return a row for each data set and method."""
    rows: list[Row] = []
    names, empty = benchmark.score_names, ScoreSummary()
    for dataset_result in benchmark.datasets:
        random_best = dataset_result.get_random_best()
        for result in (*dataset_result.iter_results(), random_best):
            is_method = result.method in dataset_result.methods
            summaries = {
                "": result.best,
                "_default": empty if result is random_best else result.default,
                "_tuned": empty if result is random_best else result.tuned,
                "_random_best": dataset_result.get_random_best(result.method).best if is_method else empty,
            }
            rows.append(
                {
                    "dataset": dataset_result.dataset.name,
                    "method": result.method,
                    **{
                        name + suffix: summary.get_score(name)
                        for suffix, summary in summaries.items()
                        for name in names
                    },
                    **{f"{name}_std": result.best.get_score(f"{name}_std") for name in names},
                    "best_k": result.best.k,
                    "best_parameters": result.best.setting_text,
                    "tuned_parameters": summaries["_tuned"].setting_text,
                    "cells": len(result.cells),
                    "cells_failed": sum(cell.status != "ok" for cell in result.cells),
                }
            )
    return _convert_to_columns(rows)


def build_timings_table(benchmark: BenchmarkResult) -> Table:
    """Return the CPU seconds of each setting, as measured by the run that computed it."""

    def get_timings(point: GridPoint) -> Row:
        job_seconds = point.seconds and round(point.seconds, 4)
        if benchmark.is_cross_validated:
            return {"validation_seconds": job_seconds}
        scoring_seconds = round(sum(cell.seconds for cell in point.cells.values()), 4)
        return {"selection_seconds": job_seconds, "clustering_seconds": scoring_seconds}

    return _convert_to_columns(
        [
            {
                "dataset": dataset_result.dataset.name,
                "method": point.method,
                "parameters": format_point(point),
                **get_timings(point),
            }
            for dataset_result in benchmark.datasets
            for result in dataset_result.iter_results()
            for point in result.points
        ]
    )


def _convert_to_columns(rows: Sequence[Row]) -> Table:
    """The longest row gives the columns, since that of a failed cell lacks the optional metrics."""
    return {name: [row.get(name) for row in rows] for name in max(rows, key=len)}
