"""auto: discover groups of samples, then select the features that separate them."""

import numpy as np

from fsel.clustering.consensus import ClusterEnsemble, sort_groups_by_size
from fsel.selectors.auto.group_means import GroupMeans, assign_nearest_groups
from fsel.selectors.auto.separation import select_separating_features
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.utils.messages import add_note

_MAX_GREEDY_STEPS = 500
_ASSIGNMENT_FEATURE_COUNT = 200
_ALTERNATIVE_COUNTS = (2, 3, 5, 8, 14, 25)
_MIN_COUNT_WEIGHT = 0.1
_FINER_WEIGHT = 0.2
_FINER_WEIGHT_WITHOUT_COUNT = 0.45
_MAX_FINER_COUNT = 16
_MIN_PARTITION_WEIGHT = 0.005  # a lighter partition would cost time without changing the selection


def select_auto(context: SelectorContext) -> SelectorResult:
    ensemble = ClusterEnsemble.from_workspace(context.workspace, context.known_n_clusters)
    sample, n_independent = ensemble.sample, ensemble.embedding.n_independent
    count_weights = _weigh_cluster_counts(context, n_independent, sample.has_even_variances)
    partitions_by_count = ensemble.find_partitions(list(count_weights), context.seed)
    X = sample.X.centered.rescale_columns(1 / np.sqrt(sample.X.variances.mean()))
    partitions = [
        GroupMeans(X, sort_groups_by_size(ensemble.extend_labels(labels)), weight * count_weight)
        for count_weight, members in zip(count_weights.values(), partitions_by_count, strict=True)
        for labels, weight in members
        if weight * count_weight > _MIN_PARTITION_WEIGHT
    ]
    groups = partitions[0]
    step_count = int(np.clip(context.k or _MAX_GREEDY_STEPS, _ASSIGNMENT_FEATURE_COUNT, _MAX_GREEDY_STEPS))
    order = select_separating_features(X, partitions, n_independent, step_count, sample.has_even_variances)
    features = order[:_ASSIGNMENT_FEATURE_COUNT]
    assignments = assign_nearest_groups(
        context.X, features, sample.column_factors[features], sample.rows, groups.labels
    )
    if sample.n_outliers:
        add_note(f"auto ignored {sample.n_outliers:,} outlying sample(s) while it found groups and features.")
    return SelectorResult(
        np.minimum(groups.between_variances / np.maximum(X.variances, 1e-30), 1),
        order,
        columns={"group": groups.marked_groups + 1},
        assignments=assignments + 1,
    )


def _weigh_cluster_counts(
    context: SelectorContext, n_samples: int, has_even_variances: bool
) -> dict[int, float]:
    """Return the numbers of groups to separate, with their weights. The first is the context's, which can be wrong."""
    n_clusters, weights = context.n_clusters, {}
    if context.known_n_clusters is None:
        # A small estimate is often too large, and a large one, as in images, is usually about right.
        typical_count, coarser_weight = np.sqrt(n_samples) / 4.5, min(1.5, 60 / n_clusters**2)
        for count in _ALTERNATIVE_COUNTS:
            closeness = min(count / typical_count, typical_count / count)
            weights[count] = closeness * (
                coarser_weight if count < n_clusters else _FINER_WEIGHT_WITHOUT_COUNT
            )
    elif has_even_variances and 2 * n_clusters <= _MAX_FINER_COUNT:
        weights = {2 * n_clusters: _FINER_WEIGHT}
    return {n_clusters: 1.0} | {
        count: weight
        for count, weight in weights.items()
        if count != n_clusters and weight >= _MIN_COUNT_WEIGHT and 4 * count <= n_samples
    }
