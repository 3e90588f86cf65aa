"""Charts of the rows of an evaluation."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fsel.evaluation.result import EvaluationResult, PredictionSet
from fsel.reporting.charts import (
    BASELINE_COLOR,
    GRID_COLOR,
    TEXT_COLOR,
    Chart,
    add_legend,
    get_series_color,
    get_series_marker,
)
from fsel.reporting.labels import BASELINE_LABELS, ScoreRow, format_score_name, shorten_label
from fsel.reporting.roc_curves import FALSE_POSITIVE_RATES, compute_mean_roc
from fsel.utils.array_types import Array
from fsel.utils.options import convert_to_float

_PANEL_WIDTH, _PANEL_HEIGHT, _PANEL_GAP = 3.9, 2.4, 0.7  # inches
_MAX_COLUMNS = 2
_MAX_ROC_CURVES = 5
_SIZE_LINE_STYLES = ("-", "-.", ":", (0, (6, 2)))  # of one method's ROC curves, from the largest k
_ERROR_BAR_SPREAD = 0.06  # of the error bars of all methods at one k, as a fraction of the range of k
_MIN_TICK_DISTANCE = 0.07  # as a fraction of the range of k


def draw_score_curves(rows: Sequence[ScoreRow], score_names: Sequence[str]) -> Chart:
    """Draw a panel for each score against k, with a curve for each method. A row may lack its scores."""
    chart, panels = _create_panels(score_names, len(score_names))
    _draw_score_panels(chart, panels, rows, score_names, show_errors=False)
    return chart


def draw_evaluation(result: EvaluationResult, name: str) -> Chart:
    """Draw each score against k with error bars, followed by ROC curves if classes were predicted."""
    score_names = [column for column in result[0] if f"{column}_std" in result[0]]
    predictions = result.prediction_set
    roc_predictions = predictions if predictions is not None and predictions.target.classes else None
    chart, panels = _create_panels(score_names, len(score_names) + (roc_predictions is not None))
    _draw_score_panels(chart, panels, result, score_names, show_errors=True)
    if roc_predictions is not None:
        _draw_roc_panel(panels[-1], result, roc_predictions)
    errors = "mean ± standard deviation" if predictions is None else "scores with 95% intervals"
    title_position = 1 + 0.35 / chart.figure.get_figheight()
    chart.figure.text(0, title_position, f"{shorten_label(name, 80)}: {errors}", size=10.5, fontweight="bold")
    return chart


def _create_panels(score_names: Sequence[str], n_panels: int) -> tuple[Chart, list[Axes]]:
    """Return a chart with `n_panels` axes in reading order."""
    n_rows, n_columns = -(-n_panels // _MAX_COLUMNS), min(n_panels, _MAX_COLUMNS)
    column_stride, row_stride = _PANEL_WIDTH + _PANEL_GAP, _PANEL_HEIGHT + _PANEL_GAP + 0.1
    labels = " and ".join(map(_format_panel_title, score_names))
    height = row_stride * (n_rows - 1) + _PANEL_HEIGHT
    chart = Chart(f"{labels} against the number of features", column_stride * n_columns, height)
    positions = (divmod(index, n_columns) for index in range(n_panels))
    return chart, [
        chart.add_axes(column_stride * column, row_stride * (n_rows - 1 - row), _PANEL_WIDTH, _PANEL_HEIGHT)
        for row, column in positions
    ]


def _format_panel_title(score: str) -> str:
    return f"{format_score_name(score)} (%)"


def _draw_score_panels(
    chart: Chart,
    panels: Sequence[Axes],
    rows: Sequence[ScoreRow],
    score_names: Sequence[str],
    show_errors: bool,
) -> None:
    legends = [
        _draw_score_panel(chart, axes, rows, score, show_errors)
        for axes, score in zip(panels, score_names, strict=False)
    ]
    add_legend(panels[:_MAX_COLUMNS][-1], legends[0])


def _draw_roc_panel(axes: Axes, rows: Sequence[ScoreRow], predictions: PredictionSet) -> None:
    """Draw a curve for each row, or for each method's largest k if there are many rows."""
    methods, keys = _list_methods(rows), list(predictions.repeats_by_row)
    if len(keys) > _MAX_ROC_CURVES:
        keys = list(dict(sorted(keys, key=lambda key: (methods.index(key[0]), key[1]))).items())
    reported_areas = {(row["method"], row["k"]): _get_value(row, "auc") for row in rows if "auc" in row}
    axes.plot([0, 100], [0, 100], color=GRID_COLOR)
    legend_entries: list[tuple[str, Artist]] = []
    for method, k in keys:
        curve = compute_mean_roc(predictions, predictions.repeats_by_row[method, k])
        area = reported_areas.get((method, k), np.trapezoid(curve, FALSE_POSITIVE_RATES))
        n_larger_sizes = sum(other == method and other_k > k for other, other_k in keys)
        (line,) = axes.plot(
            100 * np.append(0, FALSE_POSITIVE_RATES),
            100 * np.append(0, curve),
            color=TEXT_COLOR if method == "all" else get_series_color(methods.index(method)),
            linestyle="--" if method == "all" else _SIZE_LINE_STYLES[n_larger_sizes % len(_SIZE_LINE_STYLES)],
        )
        label = BASELINE_LABELS.get(method) or f"{shorten_label(method, 18)}, k = {k}"
        legend_entries.append((f"{label}: AUC {100 * area:.1f}", line))
    classes = predictions.target.classes or ()
    subject = (
        f"positive: {shorten_label(classes[predictions.positive_class], 28)}" if len(classes) == 2 else ""
    )
    axes.set_title(f"ROC ({subject or 'mean over classes, one versus the rest'})")
    axes.set(xlabel="100 − specificity (%)", ylabel="sensitivity (%)", xlim=(-2, 102), ylim=(-2, 102))
    add_legend(axes, legend_entries, loc="lower right", bbox_to_anchor=(1, 0), fontsize=8, handlelength=2.6)


def _list_methods(rows: Sequence[ScoreRow]) -> list[str]:
    return list(dict.fromkeys(str(row["method"]) for row in rows))


def _get_error_bounds(rows: Sequence[ScoreRow], score: str) -> tuple[Array, Array]:
    """Return the confidence interval if the rows have one, and otherwise the mean ± the standard deviation."""
    if any(f"{score}_low" in row for row in rows):
        return _get_column(rows, f"{score}_low"), _get_column(rows, f"{score}_high")
    means, deviations = _get_column(rows, score), _get_column(rows, f"{score}_std")
    return means - deviations, means + deviations


def _draw_score_panel(
    chart: Chart, axes: Axes, rows: Sequence[ScoreRow], score: str, show_errors: bool
) -> list[tuple[str, Artist]]:
    methods = _list_methods(rows)
    sizes = np.unique(_get_column([row for row in rows if row["method"] != "all"], "k"))
    size_range = max(np.ptp(sizes), 2)
    offset = show_errors * size_range * _ERROR_BAR_SPREAD / max(len(methods), 5)
    legend_entries: list[tuple[str, Artist]] = []
    for index, method in enumerate(methods):
        label = BASELINE_LABELS.get(method, method)
        method_rows = [
            row for row in rows if row["method"] == method and not math.isnan(_get_value(row, score))
        ]
        ks, values = _get_column(method_rows, "k"), 100 * _get_column(method_rows, score)
        if method == "all":
            if len(values):
                line = axes.axhline(values[0], color=TEXT_COLOR, linestyle="--")
                chart.add_tooltips(line, [f"{label}: {values[0]:.1f}"])
                legend_entries.append((label, line))
            continue
        is_random = method == "random"
        color = BASELINE_COLOR if is_random else get_series_color(index)
        positions = ks + offset * (index - (len(methods) - 1) / 2)
        if show_errors:
            lower, upper = _get_error_bounds(method_rows, score)
            axes.vlines(positions, 100 * lower, 100 * upper, color=color, linewidth=0.9, alpha=0.7)
        (line,) = axes.plot(
            positions,
            values,
            color=color,
            marker=get_series_marker(0 if is_random else index),
            linestyle=":" if is_random else "-",
            zorder=3 - index / len(methods),
        )
        chart.add_tooltips(
            line, [f"{label}, k = {k:g}: {value:.1f}" for k, value in zip(ks, values, strict=True)]
        )
        legend_entries.append((label, line))
    center = (sizes[0] + sizes[-1]) / 2
    axes.set_xlim(center - 0.55 * size_range, center + 0.55 * size_range)
    if (np.diff(sizes) > _MIN_TICK_DISTANCE * size_range).all():
        axes.set_xticks(sizes)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    low, high = axes.get_ylim()
    axes.set_yticks([tick for tick in axes.get_yticks() if low <= tick <= min(high, 100)])
    axes.set(title=_format_panel_title(score), xlabel="features selected, k")
    axes.grid(axis="y")
    return legend_entries


def _get_value(row: ScoreRow, name: str) -> float:
    return convert_to_float(row.get(name))


def _get_column(rows: Sequence[ScoreRow], name: str) -> Array:
    return np.array([_get_value(row, name) for row in rows])
