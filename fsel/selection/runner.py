"""One run of a method on preprocessed data, with fixed parameters and subset size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fsel.errors import DataError, format_list, format_option, format_parameter
from fsel.preprocessing.diagnostics import report_filtered_features
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selection.batch_effects import warn_if_groups_follow_batch
from fsel.selection.checks import check_method_limits, check_subset_size, check_target, require_target
from fsel.selection.config import DEFAULT_K, SelectionConfig
from fsel.selection.ordering import order_features
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.spec import GRAPH_PARAMETERS, MethodSpec
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note, add_warning, collect_messages

_FILL_VALUES = {"f": np.nan, "i": 0}  # by dtype kind, for the features that a method did not score


def run_method(data: PreprocessedData, config: SelectionConfig, k: int | None) -> Ranking:
    """Rank the best `k` features, or all of them if `k` is None.

    Messages are stored on the ranking and not propagated, since a caller such as tuning discards most runs.
    """
    with collect_messages(propagate=False) as messages:
        ranking = _run_method(data, config, k)
    ranking.notes, ranking.warnings = messages.notes, messages.warnings
    return ranking


def run_method_for_sizes(
    data: PreprocessedData, config: SelectionConfig, ks: Sequence[int]
) -> dict[int, Ranking]:
    """Return a ranking for each size in `ks`. A method with a nested ranking runs once."""
    if not config.method.is_nested(config.parameters):
        return {k: run_method(data, config, k) for k in sorted(ks, reverse=True)}
    longest = run_method(data, config, max(ks))
    return {k: longest.top(k) for k in ks}


def run_method_on_subsample(
    data: PreprocessedData, config: SelectionConfig, ks: Sequence[int]
) -> dict[int, Ranking]:
    """As `run_method_for_sizes`, but a size above the number of features usable in `data` selects all of them."""
    max_size = get_max_subset_size(data, config)
    rankings = run_method_for_sizes(data, config, sorted({min(k, max_size) for k in ks}))
    return {k: rankings[min(k, max_size)] for k in ks}


def get_max_subset_size(data: PreprocessedData, config: SelectionConfig) -> int:
    """Return the number of features that are included, or usable in the samples that the method receives."""
    if config.uses_labels and config.method.supervision == "supervised" and data.target is not None:
        data = data.labeled
    return max(len(data.usable) + int((~np.isin(data.included, data.usable)).sum()), 1)


def get_known_cluster_count(data: PreprocessedData, config: SelectionConfig) -> int | None:
    """Return `config.clusters` if it is an integer, else the class count if 2 <= n_classes < n_samples, else None.

    The class count is the only property of the labels that reaches an unsupervised method.
    """
    n_samples = data.raw.shape[0]
    if isinstance(config.clusters, int):
        if config.clusters >= n_samples:
            raise DataError(
                f"{config.clusters} clusters need more samples than the data's {n_samples}. "
                f"Lower {format_option('clusters')}."
            )
        return config.clusters
    n_classes = len(data.target.classes or ()) if data.target and config.clusters is None else 0
    return n_classes if 2 <= n_classes < n_samples else None


def get_training_samples(data: PreprocessedData, config: SelectionConfig) -> PreprocessedData:
    """Return the samples that the method receives: only the labeled ones if it is supervised."""
    if not config.uses_labels:
        return data
    target = require_target(data, config.method.name)
    check_target(target, config.method)
    add_warning(*target.list_size_warnings())
    if config.method.supervision == "semi-supervised" or target.labeled_mask.all():
        return data.supervised
    add_note(f"Left out {int((~target.labeled_mask).sum()):,} samples without a label.")
    return data.labeled.supervised


def _run_method(data: PreprocessedData, config: SelectionConfig, k: int | None) -> Ranking:
    method, parameters = config.method, config.parameters
    data = get_training_samples(data, config)
    if method.reads_counts:
        if data.as_counts.steps is not data.steps:
            report_filtered_features(data.as_counts.steps, len(data.as_counts.filtered))
        data = data.as_counts
    check_subset_size(data, k)
    check_method_limits(data, method)
    if k is None and method.depends_on_k:
        k = max(min(DEFAULT_K, len(data.usable)), len(data.included))
        add_note(
            f"{method.name} selects a fixed number of features and cannot rank all; it took {format_option('k', k)}."
        )
    context = _build_context(data, config, k)
    arguments = {name: value for name, value in parameters.items() if name not in context.graph_options}
    try:
        result = method.import_solver()(context, **arguments)
    except np.linalg.LinAlgError as error:
        raise DataError(f"{method.name} failed numerically ({error}). Try other parameters.") from error

    ranking = _build_ranking(data, method, result, k)
    ranking.used_labels = config.uses_labels
    ranking.parameters = {
        **parameters,
        "scale": config.resolved_scale,
        "seed": config.seed,
        **_describe_cluster_count(context, config),
        **context.resolved,
    }
    if result.assignments is not None:
        warn_if_groups_follow_batch(data.dataset, result.assignments)
    if ranking.converged is False:
        add_warning(
            f"{method.name} did not converge in {result.iterations} iterations. Raise {format_parameter('max_iter')}."
        )
    if k is not None and "selected" in result.columns:
        _warn_if_support_is_short(
            method.name, int(result.columns["selected"].sum()), min(k, len(data.usable))
        )
    return ranking


def _warn_if_support_is_short(method_name: str, support_size: int, k: int) -> None:
    if support_size < k:
        add_warning(
            f"The model of {method_name} has only {support_size:,} features with a non-zero weight, fewer than "
            f"k = {k:,}. The others have selected = 0, and rank after them."
        )


def _build_context(data: PreprocessedData, config: SelectionConfig, k: int | None) -> SelectorContext:
    method, parameters = config.method, config.parameters
    context = SelectorContext(
        data.workspace.get_scaled(config.resolved_scale),
        k and min(k, len(data.usable)),
        config.seed,
        get_known_cluster_count(data, config) if method.uses_clusters else None,
        graph_options={
            spec.name: parameters[spec.name] for spec in method.parameters if spec in GRAPH_PARAMETERS
        },
        unscaled=data.workspace,
        assay=data.plan.guess.name,
        normalization=data.normalize,
    )
    if method.reads_counts:
        context.raw_values, context.expressed_mask = data.complete_raw_values, data.steps.expressed_mask
    if config.uses_labels and data.target is not None:
        context.labels, context.class_names = data.target.values, data.target.classes or ()
        context.events = data.target.events
    return context


def _describe_cluster_count(context: SelectorContext, config: SelectionConfig) -> dict[str, Any]:
    """Return the `clusters` and `clusters_origin` entries of the report, if the method used a cluster count."""
    n_clusters = context.known_n_clusters or context.resolved.get("clusters")
    if n_clusters is None:
        return {}
    if context.known_n_clusters is None:
        origin = "estimated from the data"
    else:
        origin = "the number of classes" if config.clusters is None else "given"
    if origin != "given":
        add_note(f"Using {n_clusters} clusters ({origin}).")
    return {"clusters": n_clusters, "clusters_origin": origin}


def _build_ranking(
    data: PreprocessedData, method: MethodSpec, result: SelectorResult, k: int | None
) -> Ranking:
    """Order the included features first, then the usable ones by `result`, then the unscored ones."""
    dataset, included = data.raw, data.included
    # One feature past k shows whether a tie crosses it. An included feature needs its score at any rank.
    count = None if k is None or len(included) else k + 1
    # A method for counts scores each feature alone, so the search for identical columns would only cost a pass.
    workspace = None if method.reads_counts else data.workspace
    columns_by_rank, score_indices, tie_group_ids = order_features(result, workspace, method.name, count)
    order = np.concatenate([data.usable[columns_by_rank], data.unscored[:count]])
    positions = np.arange(len(order))  # in the output of order_features; later positions have no score
    if len(included):
        position_by_feature = np.full(dataset.shape[1], len(order))
        position_by_feature[order] = positions
        order = np.concatenate([included, order[~np.isin(order, included)]])
        positions = position_by_feature[order]
    positions, indices = np.minimum(positions, len(score_indices)), order[:k]

    def gather_by_rank(values: Array, fill_value: float | str) -> Array:
        padded = np.full(
            len(score_indices) + 1, fill_value, dtype=values.dtype if fill_value != "" else object
        )
        padded[:-1] = values[score_indices]
        return padded[positions[:k]]

    ties = np.append(tie_group_ids, -1)[positions]
    if k is not None and len(included) < k < len(order) and ties[k - 1] in ties[k:]:
        tied = order[ties == ties[k - 1]]
        add_warning(
            f"{len(tied):,} features tie across position {k} "
            f"({format_list(map(dataset.get_feature_name, tied), 5)}); the lower indices were taken."
        )
    columns = {
        name: gather_by_rank(values, _FILL_VALUES.get(values.dtype.kind, ""))
        for name, values in result.columns.items()
    }
    return Ranking(
        method.name,
        indices,
        [dataset.get_feature_name(index) for index in indices.tolist()],
        gather_by_rank(result.scores.astype(np.float64, copy=False), np.nan),
        columns,
        converged=None if result.converged is None else bool(result.converged),
        iterations=None if result.iterations is None else int(result.iterations),
        objective=None if result.objective is None else float(result.objective),
        ties=ties,
        assignments=result.assignments,
    )
