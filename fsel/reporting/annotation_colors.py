"""The colors of a sample annotation, and their legend or color bar."""

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.patches import Patch

from fsel.reporting.charts import SERIES_COLORS, Chart, add_legend
from fsel.reporting.labels import shorten_label
from fsel.reporting.sample_annotations import DISCOVERED_GROUP, SampleAnnotation
from fsel.utils.array_types import Array

_MISSING_COLOR = "#c9ced4"
_MAX_LEGEND_ENTRIES = 20
_LEGEND_ROW_HEIGHT = 0.15  # inches
# Discovered groups have their own palette, so that a color never suggests that a group is a certain class.
_GROUP_COLORS = (
    *("#332288", "#88ccee", "#cc6677", "#ddcc77", "#117733"),
    *("#aa4499", "#44aa99", "#999933", "#882255", "#ee8866"),
)


def get_level_colors(annotation: SampleAnnotation) -> Array:
    """Return an RGBA row for each level. Colors repeat after 50 levels."""
    leading = to_rgba_array(_GROUP_COLORS if annotation.title == DISCOVERED_GROUP else SERIES_COLORS)
    spread = np.arange(20) * 7 % 20  # adjacent entries of these palettes are shades of one hue
    palette = np.vstack([leading, colormaps["tab20b"](spread), colormaps["tab20c"](spread)])
    colors: Array = palette[np.arange(len(annotation.levels or ())) % len(palette)]
    if annotation.has_missing_level:
        colors[-1] = to_rgba_array(_MISSING_COLOR)[0]
    return colors


def get_sample_colors(annotation: SampleAnnotation) -> Array:
    """Return an RGBA row for each sample."""
    if annotation.levels is None:
        return np.asarray(_build_color_scale(annotation).to_rgba(np.ma.masked_invalid(annotation.values)))
    return np.asarray(get_level_colors(annotation)[annotation.values])


def add_annotation_key(chart: Chart, annotation: SampleAnnotation, left: float, top: float) -> float:
    """Add a legend or a color bar whose top left corner is at a position in inches. Return its height."""
    title = shorten_label(annotation.title, 28)
    if annotation.levels is None:
        axes = chart.add_axes(left + 0.05, top - 0.35, 1.2, 0.1)
        chart.figure.colorbar(_build_color_scale(annotation), axes, orientation="horizontal")
        axes.set_title(title, size=8)
        axes.locator_params(nbins=3)
        return 0.7
    colors = get_level_colors(annotation)
    entries = [
        (f"{shorten_label(level, 26)} ({size:,})", Patch(color=color))
        for level, size, color in zip(
            annotation.levels[:_MAX_LEGEND_ENTRIES], annotation.level_sizes, colors, strict=False
        )
    ]
    if (n_omitted := len(colors) - len(entries)) > 0:
        entries.append((f"and {n_omitted:,} more", Patch(color="none")))
    axes = chart.add_axes(left, top, 0.01, 0.01)
    axes.set_axis_off()
    add_legend(
        axes,
        entries,
        title=title,
        title_fontproperties={"size": 8, "weight": "bold"},
        fontsize=8,
        alignment="left",
        handlelength=0.8,
        labelspacing=0.3,
        borderaxespad=0,
    )
    return _LEGEND_ROW_HEIGHT * (len(entries) + 2)


def _build_color_scale(annotation: SampleAnnotation) -> ScalarMappable:
    known_values = annotation.values[~np.isnan(annotation.values)]
    limits = (known_values.min(), known_values.max()) if len(known_values) else (0, 1)
    return ScalarMappable(Normalize(*limits), colormaps["viridis"].with_extremes(bad=_MISSING_COLOR))
