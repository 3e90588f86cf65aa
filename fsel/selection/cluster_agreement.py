"""Cluster agreement: how well k-means on a subset of features recovers the groups found in all of them."""

import numpy as np

from fsel.clustering.agreement import build_contingency_table, compute_matched_accuracy
from fsel.clustering.consensus import ClusterEnsemble, sort_groups_by_size
from fsel.clustering.kmeans import run_kmeans
from fsel.clustering.row_sample import spread_indices
from fsel.clustering.structure import MAX_TESTED_ROWS, has_shared_structure
from fsel.linalg.matrix import Matrix
from fsel.linalg.workspace import Workspace
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.selection.config import SelectionConfig
from fsel.selection.runner import get_known_cluster_count
from fsel.selectors.context import SelectorContext
from fsel.utils.array_types import Array

_MAX_CLUSTERED_ROWS = 2_000


def compute_cluster_agreement(
    data: PreprocessedData, config: SelectionConfig, features: Array, n_runs: int
) -> Array:
    """Return, for each k-means run on `features`, the fraction of samples that it puts in their consensus group."""
    context = SelectorContext(
        data.workspace, seed=config.seed, known_n_clusters=get_known_cluster_count(data, config)
    )
    X, groups = data.workspace.get_or_compute(
        ("consensus_groups", context.known_n_clusters, config.seed), lambda: _find_consensus_groups(context)
    )
    points = X.get_columns(np.flatnonzero(np.isin(data.usable, features)))
    runs = run_kmeans(points, int(groups.max()) + 1, n_runs, config.seed).labels
    return np.array([compute_matched_accuracy(build_contingency_table(groups, labels)) for labels in runs])


def has_cluster_structure(workspace: Workspace, seed: int, n_clusters: int | None = None) -> bool:
    """Whether the features share structure, once outliers and replicates are left out."""
    ensemble = ClusterEnsemble.from_workspace(workspace, n_clusters)
    distinct_rows = ensemble.embedding.distinct_rows
    rows = distinct_rows[spread_indices(len(distinct_rows), MAX_TESTED_ROWS)]
    return has_shared_structure(ensemble.sample.X.take(rows=rows), seed)


def _find_consensus_groups(context: SelectorContext) -> tuple[Matrix, Array]:
    """Return the values of at most `_MAX_CLUSTERED_ROWS` landmarks, and their groups."""
    ensemble = ClusterEnsemble.from_workspace(context.workspace, context.known_n_clusters)
    labels = ensemble.find_partitions([context.n_clusters], context.seed)[0][0].labels
    indices = spread_indices(len(labels), _MAX_CLUSTERED_ROWS)
    return ensemble.sample.X.take(rows=ensemble.embedding.landmarks[indices]), sort_groups_by_size(
        labels[indices]
    )
