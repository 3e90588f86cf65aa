"""Scatter plots of the first two principal components."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from fsel.linalg.matrix import Matrix
from fsel.linalg.workspace import Workspace
from fsel.reporting.annotation_colors import add_annotation_key, get_sample_colors
from fsel.reporting.charts import MUTED_COLOR, SERIES_COLORS, Chart
from fsel.reporting.labels import shorten_label
from fsel.reporting.sample_annotations import SampleAnnotation
from fsel.utils.array_types import Array

_MAX_NAMED_POINTS = 12
_MAX_VECTOR_POINTS = 250
_PANEL_SIZE, _PANEL_GAP = 3.0, 0.45  # inches


@dataclass(frozen=True)
class Projection:
    title: str
    scores: Array  # samples by 2; a component that does not exist is 0
    variance_fractions: Array


def compute_projection(title: str, X: Matrix) -> Projection:
    scores, fractions = np.zeros((X.shape[0], 2)), np.zeros(2)
    if (total := X.variances.sum() * X.shape[0]) > 0:
        components = Workspace.from_matrix(X).get_components(2)
        n_components = len(components.singular_values)
        scores[:, :n_components] = components.scores
        fractions[:n_components] = components.singular_values**2 / total
    signs = np.where((scores**3).sum(axis=0) < 0, -1, 1)  # the sign of a component is otherwise arbitrary
    return Projection(title, scores * signs, fractions)


def draw_projections(
    panels: Sequence[tuple[Projection, SampleAnnotation | None]], sample_names: Sequence[str] | None
) -> Chart:
    """Draw the panels side by side, with the legend of the first one's annotation."""
    size, stride = _PANEL_SIZE, _PANEL_SIZE + _PANEL_GAP
    description = "PCA of the samples: " + "; ".join(projection.title for projection, _ in panels)
    chart = Chart(description, stride * len(panels), size)
    for index, (projection, annotation) in enumerate(panels):
        axes = chart.add_axes(stride * index, 0, size, 0.9 * size)
        _draw_points(chart, axes, projection.scores, annotation, sample_names)
        first, second = projection.variance_fractions
        axes.set(title=projection.title, xticks=[], yticks=[])
        axes.set(xlabel=f"PC 1 ({first:.1%} of variance)", ylabel=f"PC 2 ({second:.1%})")
        axes.margins(0.1)
    if (annotation := panels[0][1]) is not None:
        add_annotation_key(chart, annotation, stride * len(panels) - _PANEL_GAP + 0.15, 0.9 * size)
    return chart


def _draw_points(
    chart: Chart, axes: Axes, scores: Array, annotation: SampleAnnotation | None, names: Sequence[str] | None
) -> None:
    n_points = len(scores)
    order = np.random.default_rng(0).permutation(n_points)  # so that no level is drawn on top of the others
    points = axes.scatter(
        scores[order, 0],
        scores[order, 1],
        s=float(np.clip(4000 / n_points, 5, 45)),
        c=SERIES_COLORS[0] if annotation is None else get_sample_colors(annotation)[order],
        linewidths=0,
        alpha=0.85,
        rasterized=n_points > _MAX_VECTOR_POINTS,
    )
    if names is not None and n_points <= _MAX_NAMED_POINTS:
        for name, (x, y) in zip(names, scores, strict=True):
            is_right = x > (scores[:, 0].min() + scores[:, 0].max()) / 2
            axes.annotate(
                shorten_label(name, 20),
                (x, y),
                (-6 if is_right else 6, 0),
                textcoords="offset points",
                ha="right" if is_right else "left",
                va="center",
                size=7.5,
                color=MUTED_COLOR,
            )
    elif names is not None and n_points <= _MAX_VECTOR_POINTS:
        chart.add_tooltips(points, [names[row] for row in order])
