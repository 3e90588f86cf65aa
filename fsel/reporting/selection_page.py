"""The HTML page about one selection. Its charts read at most MAX_SHOWN_SAMPLES rows of the matrix."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.reporting.charts import Chart, use_chart_style
from fsel.reporting.heat_map import Z_LIMIT, HeatMap, build_heat_map, draw_heat_map
from fsel.reporting.html import render_page
from fsel.reporting.negative_control import select_with_permuted_labels
from fsel.reporting.pca_plots import Projection, compute_projection, draw_projections
from fsel.reporting.ranking_plots import draw_size_curve, draw_values_by_rank
from fsel.reporting.sample_annotations import (
    DISCOVERED_GROUP,
    SampleAnnotation,
    draw_shown_rows,
    list_sample_annotations,
)
from fsel.reporting.selection_tables import (
    MAX_TABLE_FEATURES,
    build_contingency_table,
    build_feature_table,
    build_stability_table,
    list_input_facts,
    list_method_facts,
    list_preprocessing_facts,
)
from fsel.selection.config import SelectionConfig
from fsel.selection.pipeline import get_default_subset_size
from fsel.utils.array_types import Array

_MAX_HEAT_MAP_FEATURES = 60
_MAX_PCA_COLORINGS = 2
_MAX_VARIANCE_FRACTION = 0.5  # PCA standardizes the features if one has a larger fraction of the variance


@dataclass
class _SampleViews:
    """The parts of the page that show samples."""

    n_shown: int
    heat_map: HeatMap | None = None
    pca_charts: list[Chart] = field(default_factory=list)
    is_standardized: bool = False
    has_permuted_panel: bool = False


@use_chart_style()
def render_selection_page(
    data: PreprocessedData,
    config: SelectionConfig,
    ranking: Ranking,
    report: Mapping[str, Any],
    index_base: int = 0,
) -> str:
    """Return a single file without scripts or external resources. `report` is the run report."""
    data = data.supervised if ranking.used_labels else data
    is_full_ranking = len(ranking) >= len(data.usable) > 2
    n_selected = get_default_subset_size(data) if is_full_ranking else len(ranking)
    annotations = list_sample_annotations(data, ranking)
    views = _build_sample_views(data, config, ranking, ranking.indices[:n_selected], annotations)
    has_groups = bool(annotations) and annotations[0].title == DISCOVERED_GROUP
    contingency_tables = (build_contingency_table(annotations[0], other) for other in annotations[1:])
    diagnostics, frequencies = ranking.diagnostics, ranking.columns.get("frequency")
    return render_page(
        "selection.html",
        file_name="standard input" if report["input"]["path"] == "-" else Path(report["input"]["path"]).name,
        shape=data.dataset.shape,
        n_usable=len(data.usable),
        method=config.method,
        ranking=ranking,
        is_full_ranking=is_full_ranking,
        n_selected=n_selected,
        selected_names=ranking.names[: min(n_selected, MAX_TABLE_FEATURES)],
        target=data.target,
        is_adjusted=data.workspace.adjustment is not None,
        annotations=annotations,
        has_groups=has_groups,
        views=views,
        heat_map_chart=views.heat_map and draw_heat_map(views.heat_map),
        z_limit=Z_LIMIT,
        contingency_tables=list(filter(None, contingency_tables)) if has_groups else [],
        score_chart=np.isfinite(ranking.scores).any()
        and draw_values_by_rank(ranking, ranking.scores, "Score by rank", n_selected, is_fraction=False),
        size_chart=diagnostics.get("k_curve")
        and draw_size_curve(diagnostics["k_curve"], diagnostics.get("k_metric"), len(ranking)),
        stability=diagnostics.get("stability"),
        stability_table="stability" in diagnostics and build_stability_table(diagnostics["stability"]),
        frequency_chart=frequencies is not None
        and draw_values_by_rank(ranking, frequencies[:n_selected], "Selection frequency", n_selected, True),
        feature_table=build_feature_table(ranking, index_base),
        facts={
            "Input": list_input_facts(report),
            "Preprocessing": list_preprocessing_facts(report),
            f"Parameters of {ranking.method}": list_method_facts(report),
        },
        notes=report["notes"],
        warnings=report["warnings"],
        command=shlex.join(report["command"]),
    )


def _build_sample_views(
    data: PreprocessedData,
    config: SelectionConfig,
    ranking: Ranking,
    selected: Array,
    annotations: Sequence[SampleAnnotation],
) -> _SampleViews:
    dataset = data.dataset
    rows = draw_shown_rows(dataset.shape[0], next(iter(annotations), None))
    has_all_rows = len(rows) == dataset.shape[0]
    X = data.workspace.matrix if has_all_rows else data.workspace.matrix.take(rows=rows)
    annotations = [annotation.take_rows(rows) for annotation in annotations]
    names = dataset.sample_names and [dataset.sample_names[row] for row in rows]
    views = _SampleViews(len(rows))
    views.is_standardized = X.shape[1] > 2 and X.variances.max() > _MAX_VARIANCE_FRACTION * X.variances.sum()

    def project_columns(title: str, matrix: Matrix) -> Projection:
        return compute_projection(title, matrix.standardized if views.is_standardized else matrix)

    projections = [project_columns(f"All {X.shape[1]:,} features", X)]
    if len(columns := _find_workspace_columns(data, selected)):
        shown = columns[:_MAX_HEAT_MAP_FEATURES]
        feature_names = [dataset.get_feature_name(index) for index in data.usable[shown].tolist()]
        views.heat_map = build_heat_map(X.get_columns(shown), feature_names, annotations, names)
        projections.append(project_columns(f"The top {len(selected):,}", X.take(columns)))
    colorings: list[SampleAnnotation | None] = [*annotations[:_MAX_PCA_COLORINGS]]
    panel_rows = [[(projection, coloring) for projection in projections] for coloring in colorings or [None]]
    needs_control = ranking.used_labels and has_all_rows and len(columns) > 0
    if needs_control and (control := select_with_permuted_labels(data, config, ranking, len(selected))):
        matrix = control.data.workspace.matrix.take(_find_workspace_columns(control.data, control.features))
        projection = project_columns(f"Top {len(selected):,} for shuffled labels", matrix)
        panel_rows[0].append((projection, SampleAnnotation.from_target("shuffled labels", control.target)))
        views.has_permuted_panel = True
    views.pca_charts = [draw_projections(panels, names) for panels in panel_rows]
    return views


def _find_workspace_columns(data: PreprocessedData, features: Array) -> Array:
    """Convert input indices to columns of the workspace, omitting the features that are not usable."""
    return np.searchsorted(data.usable, features[np.isin(features, data.usable)])
