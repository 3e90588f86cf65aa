"""The data of the charts in a benchmark's report."""

import math
from collections import defaultdict
from statistics import fmean

from fsel.benchmark.names import ALL
from fsel.benchmark.plan import GridPoint
from fsel.benchmark.records import Grid, ParameterValue
from fsel.benchmark.report_tables import format_method_label
from fsel.benchmark.results import (
    SUMMARY_KINDS,
    BenchmarkResult,
    DatasetResult,
    MethodResult,
    ScoreSummary,
    format_parameter_value,
)
from fsel.reporting.benchmark_plots import GridAxis, GridScores, MethodGains, Tile
from fsel.reporting.labels import ScoreRow


def list_method_gains(benchmark: BenchmarkResult) -> list[MethodGains]:
    """Return each method's primary score minus that of all features, in points.

    Methods are sorted by their gain at default parameters, with the optimistic ones last.
    """
    score = benchmark.score_names[0]
    baseline = benchmark.compute_mean_score(ALL, "default", score)

    def get_sort_key(method: str) -> tuple[bool, float]:
        default = benchmark.compute_mean_score(method, "default", score)
        return benchmark.is_optimistic(method), math.inf if math.isnan(default) else -default

    gains = []
    for method in sorted(benchmark.methods, key=get_sort_key):
        means = [benchmark.compute_mean_score(method, kind, score) for kind in SUMMARY_KINDS]
        means.append(benchmark.compute_mean_chance(method, score))
        label = format_method_label(benchmark, method)
        gains.append(MethodGains(label, [100 * (mean - baseline) for mean in means]))
    return gains


def list_default_rows(dataset_result: DatasetResult) -> list[ScoreRow]:
    """Return the cells of the default settings, as the rows of an evaluation."""
    return [
        {"method": result.method + "†" * result.is_optimistic, "k": k, **cell.scores}
        for result in dataset_result.iter_results()
        for k, cell in result.points[0].cells.items()
    ]


def compute_grid_scores(result: MethodResult, grid: Grid) -> GridScores:
    """Average the primary score over the two parameters with most values, or over the only one and k."""
    axes = sorted(grid.items(), key=lambda axis: -len(axis[1]))[:2]
    if len(axes) == 1:
        axes.append(("k", result.points[0].dataset.ks))
    members: dict[Tile, list[tuple[GridPoint, int]]] = defaultdict(list)
    for point in result.fixed_points:
        if all(point.setting[name] in values for name, values in grid.items()):
            for k in point.cells:
                column, row = (values.index(point.setting.get(name, k)) for name, values in axes)
                members[column, row].append((point, k))

    def compute_tile_mean(tile: Tile) -> float:
        cells = (point.cells[k] for point, k in members[tile])
        return fmean([100 * cell.scores[result.primary_score] for cell in cells if cell.scores] or [math.nan])

    def find_tiles(summary: ScoreSummary) -> list[Tile]:
        return [
            tile
            for tile, cells in members.items()
            if any(point is summary.point and summary.k in (None, k) for point, k in cells)
        ]

    columns, rows = (GridAxis(name, [_format_tick(value) for value in values]) for name, values in axes)
    means = {tile: compute_tile_mean(tile) for tile in members}
    return GridScores(result.method, columns, rows, means, find_tiles(result.tuned), find_tiles(result.best))


def _format_tick(value: ParameterValue) -> str:
    if isinstance(value, float) and value and not 0.01 <= abs(value) < 1000:
        mantissa, exponent = f"{value:.2e}".split("e")
        return f"{float(mantissa):g}e{int(exponent)}"
    return format_parameter_value(value)
