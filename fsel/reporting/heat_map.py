"""The heat map of selected features by sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from fsel.reporting.annotation_colors import add_annotation_key, get_sample_colors
from fsel.reporting.charts import TEXT_COLOR, Chart
from fsel.reporting.labels import shorten_label
from fsel.reporting.sample_annotations import SampleAnnotation
from fsel.utils.array_types import Array

Z_LIMIT = 2.5
_MAX_COLUMNS = 400
_MAX_NAMED_SAMPLES = 60
_MAX_SEPARATED_LEVELS = 40
# Sizes in inches.
_MAX_WIDTH, _MAX_COLUMN_WIDTH, _ROW_HEIGHT, _STRIP_HEIGHT, _CHARACTER_WIDTH = 7.8, 0.6, 0.145, 0.17, 0.065


@dataclass(frozen=True)
class HeatMap:
    z_scores: Array  # features by columns, in display order
    feature_names: Sequence[str]
    column_samples: Sequence[Array]  # the samples whose mean each column shows
    annotations: Sequence[SampleAnnotation]
    sample_names: Sequence[str] | None

    @property
    def samples_per_column(self) -> int:
        return max(map(len, self.column_samples))


def build_heat_map(
    values: Array,
    feature_names: Sequence[str],
    annotations: Sequence[SampleAnnotation],
    sample_names: Sequence[str] | None,
) -> HeatMap:
    """Standardize and order `values` (samples by features, best first) by the first annotation, or by similarity."""
    deviations = values.std(axis=0)
    z_scores = (values - values.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
    if not annotations:
        blocks, feature_order = [_order_by_similarity(z_scores)], _order_by_similarity(z_scores.T)
    elif annotations[0].levels is None:
        blocks = [np.argsort(annotations[0].values, kind="stable")]
        trends = np.linspace(-1, 1, len(values)) @ z_scores[blocks[0]]
        feature_order = np.argsort(trends > 0, kind="stable")
    else:
        order = np.lexsort([annotation.values for annotation in reversed(annotations)])
        blocks = np.split(order, np.flatnonzero(np.diff(annotations[0].values[order])) + 1)
        highest_blocks = np.argmax([z_scores[block].mean(axis=0) for block in blocks], axis=0)
        feature_order = np.argsort(highest_blocks, kind="stable")
    bin_size = -(-len(values) // _MAX_COLUMNS)
    columns = [samples for block in blocks for samples in np.array_split(block, -(-len(block) // bin_size))]
    means = np.array([z_scores[samples].mean(axis=0) for samples in columns]).T[feature_order]
    return HeatMap(
        means, [feature_names[index] for index in feature_order], columns, annotations, sample_names
    )


def _order_by_similarity(points: Array) -> Array:
    """Return the leaf order of Ward's hierarchical clustering of the rows."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import pdist

    return leaves_list(linkage(pdist(points), "ward")) if len(points) > 1 else np.zeros(1, np.intp)


def draw_heat_map(heat_map: HeatMap) -> Chart:
    n_features, n_columns = heat_map.z_scores.shape
    width = min(_MAX_WIDTH, _MAX_COLUMN_WIDTH * n_columns)
    height = n_features * (_ROW_HEIGHT if n_features > 20 else 1.5 * _ROW_HEIGHT)
    chart = Chart(f"Heat map of {n_features} selected features", width, height)
    axes = chart.add_axes(0, 0, width, height)
    image = axes.imshow(
        heat_map.z_scores, cmap="RdBu_r", vmin=-Z_LIMIT, vmax=Z_LIMIT, aspect="auto", interpolation="none"
    )
    first_samples = np.array([samples[0] for samples in heat_map.column_samples])
    _label_rows(axes, heat_map.feature_names)
    if heat_map.sample_names is not None and n_columns <= _MAX_NAMED_SAMPLES:
        names = [shorten_label(heat_map.sample_names[row], 28) for row in first_samples]
        axes.set_xticks(range(n_columns), names, rotation=45, ha="right", rotation_mode="anchor", size=7.5)

    key_left, key_top = width + 0.25, height
    color_bar_axes = chart.add_axes(key_left + 0.05, key_top - 0.1, 1.2, 0.1)
    chart.figure.colorbar(image, color_bar_axes, orientation="horizontal", ticks=(-2, 0, 2))
    color_bar_axes.set_title("z-score", size=8, fontweight="normal")
    key_top -= 0.45
    for index, annotation in enumerate(reversed(heat_map.annotations)):
        strip = chart.add_axes(0, height + 0.04 + _STRIP_HEIGHT * index, width, _STRIP_HEIGHT - 0.03)
        strip.imshow(get_sample_colors(annotation)[None, first_samples], aspect="auto", interpolation="none")
        _label_rows(strip, [annotation.title])
        strip.get_yticklabels()[0].set_fontweight("bold")
        if annotation is heat_map.annotations[0]:
            _mark_levels(axes, strip, annotation.take_rows(first_samples), width / n_columns)
    for annotation in heat_map.annotations:
        key_top -= add_annotation_key(chart, annotation, key_left, key_top)
    return chart


def _label_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(
        range(len(names)), [shorten_label(name, 32) for name in names], size=7.5, color=TEXT_COLOR
    )
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _mark_levels(axes: Axes, strip: Axes, annotation: SampleAnnotation, column_width: float) -> None:
    """Separate the columns of each level, and write its name above them if it fits."""
    if annotation.levels is None or len(annotation.levels) > _MAX_SEPARATED_LEVELS:
        return
    for code, start, count in zip(
        *np.unique(annotation.values, return_index=True, return_counts=True), strict=True
    ):
        if start:
            axes.axvline(start - 0.5, color=TEXT_COLOR, linewidth=0.6)
        label = shorten_label(annotation.levels[code])
        if len(label) * _CHARACTER_WIDTH <= count * column_width:
            strip.text(start + (count - 1) / 2, -0.8, label, ha="center", va="bottom", size=8)
