"""Charts that compare methods and parameter settings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Rectangle

from fsel.reporting.charts import BASELINE_COLOR, MUTED_COLOR, TEXT_COLOR, Chart, add_legend
from fsel.reporting.labels import shorten_label

Tile = tuple[int, int]  # (column, row)

SUMMARY_COLORS = {"default": "#0072b2", "tuned": "#009e73", "best": "#d55e00", "chance": BASELINE_COLOR}
_SCORE_COLORMAP = LinearSegmentedColormap.from_list("score", ["#fafcff", "#6ea5e1"]).with_extremes(
    bad="#e8e8e8"
)
_TILE_WIDTH, _TILE_HEIGHT, _CHARACTER_WIDTH = 0.38, 0.22, 0.07  # inches
_MAX_LABELED_TILES = 900


class _GainMarker(NamedTuple):
    label: str
    shape: str
    color: str
    is_filled: bool = True
    offset: float = 0  # in rows, so that equal gains do not overlap


_GAIN_MARKERS = (
    _GainMarker("default parameters", "o", SUMMARY_COLORS["default"], offset=-0.16),
    _GainMarker("tuned", "s", SUMMARY_COLORS["tuned"], offset=0.16),
    _GainMarker("best with labels (optimistic)", "D", SUMMARY_COLORS["best"], is_filled=False),
    _GainMarker("chance: best of as many random subsets", "P", SUMMARY_COLORS["chance"]),
)


class MethodGains(NamedTuple):
    label: str
    gains: Sequence[float]  # default, tuned, best and chance, in points; NaN for no result


class GridAxis(NamedTuple):
    name: str
    tick_labels: Sequence[str]


@dataclass(frozen=True)
class GridScores:
    """A method's score in percent over two axes of its grid, with NaN for a tile without a result."""

    method: str
    columns: GridAxis
    rows: GridAxis
    means: Mapping[Tile, float]
    tuned_tiles: Sequence[Tile]
    best_tiles: Sequence[Tile]


def draw_gain_chart(methods: Sequence[MethodGains], baseline: float, score_label: str) -> Chart:
    """Draw a row for each method. `baseline` is the score of all features, in percent."""
    width, height = 9.2, 0.33 * len(methods)
    chart = Chart(f"{score_label} gain of each method over all features", width, height)
    axes = chart.add_axes(0, 0, width, height)
    legend_entries: list[tuple[str, Artist]] = []
    for index, marker in enumerate(_GAIN_MARKERS):
        gains = np.array([method.gains[index] for method in methods])
        rows = [row for row, gain in enumerate(gains) if not math.isnan(gain)]
        (line,) = axes.plot(
            gains[rows],
            np.add(rows, marker.offset),
            linestyle="none",
            marker=marker.shape,
            markersize=6.5,
            color=marker.color,
            markerfacecolor=marker.color if marker.is_filled else "white",
            zorder=10 - index,
        )
        chart.add_tooltips(line, [f"{methods[row].label}, {marker.label}: {gains[row]:+.1f}" for row in rows])
        legend_entries.append((marker.label, line))
    axes.axvline(0, color=TEXT_COLOR, linewidth=1)
    if not math.isnan(baseline):
        text = f"all features: {baseline:.1f}"
        axes.annotate(text, (0, -0.5), (0, 4), textcoords="offset points", ha="center", color=MUTED_COLOR)
    low, high = axes.get_xlim()
    axes.set(xlim=(min(low, -1), max(high, 1)), ylim=(len(methods) - 0.5, -0.5))
    axes.set_xlabel(f"{score_label} gain over all features, in points")
    axes.set_yticks(
        range(len(methods)), [shorten_label(method.label) for method in methods], color=TEXT_COLOR
    )
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:+g}" if value else "0")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid()
    add_legend(axes, legend_entries, loc="lower left", bbox_to_anchor=(0, 1 + 0.22 / height), ncols=4)
    return chart


def draw_grid_heat_maps(grids: Sequence[GridScores], score_label: str) -> list[Chart]:
    """Draw a heat map for each grid, on a common color scale."""
    means = [mean for grid in grids for mean in grid.means.values() if not math.isnan(mean)] or [0]
    color_scale = Normalize(min(means) - 0.5, max(means) + 0.5)
    return [_draw_grid_heat_map(grid, color_scale, score_label) for grid in grids]


def _draw_grid_heat_map(grid: GridScores, color_scale: Normalize, score_label: str) -> Chart:
    columns, rows = grid.columns, grid.rows
    values = np.full((len(rows.tick_labels), len(columns.tick_labels)), np.nan)
    for (column, row), mean in grid.means.items():
        values[row, column] = mean
    tile_width = max(_TILE_WIDTH, _CHARACTER_WIDTH * max(map(len, columns.tick_labels)))
    width, height = tile_width * values.shape[1], _TILE_HEIGHT * values.shape[0]
    chart = Chart(f"{score_label} of {grid.method} over its grid", width, height)
    axes = chart.add_axes(0, 0, width, height)
    axes.pcolormesh(values, cmap=_SCORE_COLORMAP, norm=color_scale, edgecolors="white", linewidth=0.5)
    for (column, row), mean in grid.means.items() if values.size <= _MAX_LABELED_TILES else ():
        label = "×" if math.isnan(mean) else f"{mean:.1f}"
        text = axes.text(column + 0.5, row + 0.5, label, ha="center", va="center", size=7.5, in_layout=False)
        chart.add_tooltips(
            text, [f"{columns.name}={columns.tick_labels[column]} {rows.name}={rows.tick_labels[row]}"]
        )
    for tiles, kind, inset in ((grid.tuned_tiles, "tuned", 0), (grid.best_tiles, "best", 0.07)):
        if tiles:  # one tile, or a whole column if the rows are k
            column, row = min(tiles)
            box = (column + inset / 2, row + inset), 1 - inset, len(tiles) - 2 * inset
            axes.add_patch(
                Rectangle(*box, fill=False, color=SUMMARY_COLORS[kind], linewidth=1.5, clip_on=False)
            )
    axes.set_xticks(np.arange(values.shape[1]) + 0.5, columns.tick_labels)
    axes.set_yticks(np.arange(values.shape[0]) + 0.5, rows.tick_labels)
    axes.set(title=grid.method, xlabel=columns.name, ylabel=rows.name, ylim=(values.shape[0], 0))
    axes.tick_params(length=0, labelsize=7.5)
    axes.spines[:].set_visible(False)
    return chart
