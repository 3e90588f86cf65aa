"""Charts of a ranking's scores, selection frequencies and choice of k."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from fsel.ranking import Ranking
from fsel.reporting.charts import SERIES_COLORS, TEXT_COLOR, Chart
from fsel.reporting.labels import format_score_name
from fsel.utils.array_types import Array

_WIDTH, _HEIGHT = 3.9, 2.2  # inches
_MAX_MARKERS = 100
_MAX_LINEAR_RANKS = 1000


def draw_values_by_rank(
    ranking: Ranking, values: Array, title: str, n_selected: int, is_fraction: bool
) -> Chart:
    """Draw one value of each ranked feature, with a line after `n_selected` if further features follow."""
    chart, axes = _create_chart(title, "rank")
    ranks = np.flatnonzero(np.isfinite(values)) + 1
    has_markers = len(ranks) <= _MAX_MARKERS
    style = ("o" if is_fraction else "o-") if has_markers else "-"
    (line,) = axes.plot(ranks, values[ranks - 1], style, color=SERIES_COLORS[0], markersize=3)
    if has_markers:
        chart.add_tooltips(
            line, [f"{rank}. {ranking.names[rank - 1]}: {values[rank - 1]:.4g}" for rank in ranks]
        )
    if n_selected < len(values):
        axes.axvline(n_selected + 0.5, color=TEXT_COLOR, linestyle="--", linewidth=0.9)
    if len(values) > _MAX_LINEAR_RANKS:
        _use_log_axis(axes)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if is_fraction:
        axes.set_ylim(-0.03, 1.03)
    return chart


def draw_size_curve(curve: Sequence[Mapping[str, float]], metric: str | None, chosen_k: int) -> Chart:
    """Draw the criterion of an automatic k. `metric` is that of cross-validation, or None for cluster agreement."""
    title = "Cluster agreement" if metric is None else f"Cross-validated {format_score_name(metric)}"
    chart, axes = _create_chart(f"{title} by subset size", "features selected, k")
    ks, values, errors = (
        np.array([point[name] for point in curve])
        for name in ("k", "structure_kept" if metric is None else "score", "standard_error")
    )
    axes.fill_between(ks, values - errors, values + errors, color=SERIES_COLORS[0], alpha=0.15, linewidth=0)
    (line,) = axes.plot(ks, values, "o-", color=SERIES_COLORS[0], markersize=3)
    chart.add_tooltips(line, [f"k = {k}: {value:.3f}" for k, value in zip(ks, values, strict=True)])
    axes.axvline(chosen_k, color=TEXT_COLOR, linestyle="--", linewidth=0.9)
    _use_log_axis(axes)
    axes.set_xticks([k for k in (1, 2, 5, 10, 20, 50, 100, 200, 500) if ks.min() <= k <= ks.max()])
    return chart


def _create_chart(title: str, x_label: str) -> tuple[Chart, Axes]:
    chart = Chart(title, _WIDTH, _HEIGHT)
    axes = chart.add_axes(0, 0, _WIDTH, _HEIGHT)
    axes.set(title=title, xlabel=x_label)
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.grid(axis="y")
    return chart, axes


def _use_log_axis(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,.0f}")  # the default formatter needs mathtext
    axes.xaxis.set_minor_locator(NullLocator())
