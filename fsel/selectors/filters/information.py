"""Information gain, and the greedy criteria that weigh relevance against the features already selected."""

from collections.abc import Callable

import numpy as np

from fsel.linalg.feature_gram import LinearGram
from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import compute_column_moments
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.filters.discretization import discretize_by_deviation, discretize_by_quantiles
from fsel.selectors.filters.level_counts import LevelCounts
from fsel.selectors.filters.univariate import compute_f_statistics
from fsel.solvers.stepwise import PairwiseCriterion, search_pairwise, search_pairwise_lazily
from fsel.utils.array_types import Array

_PREFETCH_COUNT = 16
_MAX_PREFETCHED_VALUES = 2**23
_TIE_BREAK = 1e-10


def score_information_gain(context: SelectorContext, bins: int | None) -> SelectorResult:
    return SelectorResult(_get_level_counts(context, bins).relevance)


def select_mrmr(context: SelectorContext, variant: str, bins: int | None, floor: float) -> SelectorResult:
    if variant == "FCQ":
        return _select_by_quotient(
            context, compute_f_statistics(context), _prefetch_correlations(context.X), floor
        )
    counts = _get_level_counts(context, bins)
    relevance = counts.relevance
    if variant == "MIQ":
        return _select_by_quotient(
            context, relevance, lambda other, _: counts.compute_redundancy(None, other), floor
        )
    criterion = PairwiseCriterion(
        relevance, np.add, np.zeros_like(relevance), lambda total, size: relevance - total / size
    )
    return _select_lazily(context, criterion, counts.compute_redundancy, counts.batch_size)


def select_jmi(context: SelectorContext, bins: int | None) -> SelectorResult:
    counts = _get_level_counts(context, bins)
    criterion = PairwiseCriterion(counts.relevance, np.add, np.zeros_like(counts.relevance), np.divide)
    return SelectorResult(
        *search_pairwise(
            criterion, lambda other, _: counts.compute_joint_relevance(None, other), context.greedy_step_count
        )
    )


def select_cmim(context: SelectorContext, bins: int | None, include_relevance: bool) -> SelectorResult:
    counts = _get_level_counts(context, bins)
    relevance = counts.relevance

    def compute_conditional_relevance(features: Array | None, others: Array | int) -> Array:
        conditional: Array = counts.compute_joint_relevance(features, others) - relevance[others]
        return conditional

    # Relevance breaks ties, as when one selected feature already determines the class.
    tie_break = _TIE_BREAK * relevance
    initial = relevance if include_relevance else np.full(len(relevance), np.inf)
    criterion = PairwiseCriterion(relevance, np.minimum, initial, lambda minimum, _: minimum + tie_break)
    return _select_lazily(context, criterion, compute_conditional_relevance, counts.batch_size)


def _get_level_counts(context: SelectorContext, bins: int | None) -> LevelCounts:
    classes, target = context.y, context.y[:, None]
    if not context.n_classes and bins is None:
        classes = discretize_by_deviation(target, compute_column_moments(target))[:, 0]
    elif not context.n_classes and bins is not None:
        classes = discretize_by_quantiles(target, bins)[:, 0]
    workspace = context.unscaled or context.workspace  # levels do not depend on the scale
    counts = workspace.get_or_compute(
        ("level_counts", bins, classes.tobytes()), lambda: LevelCounts(workspace, classes, bins)
    )
    context.resolved["levels"] = counts.n_levels
    return counts


def _select_lazily(
    context: SelectorContext,
    criterion: PairwiseCriterion,
    compute_terms: Callable[[Array | None, Array | int], Array],
    batch_size: int,
) -> SelectorResult:
    """Without `k` every feature needs its score, so no term can be skipped."""
    if context.k is None:
        search = search_pairwise(
            criterion, lambda other, _: compute_terms(None, other), context.greedy_step_count
        )
    else:
        search = search_pairwise_lazily(criterion, compute_terms, context.k, batch_size // 8)
    return SelectorResult(*search)


def _select_by_quotient(
    context: SelectorContext,
    relevance: Array,
    compute_redundancy: Callable[[int, Array], Array],
    floor: float,
) -> SelectorResult:
    def compute_terms(other: int, scores: Array) -> Array:
        return np.maximum(compute_redundancy(other, scores), floor)

    criterion = PairwiseCriterion(
        relevance, np.add, np.zeros_like(relevance), lambda total, size: relevance / (total / size)
    )
    return SelectorResult(*search_pairwise(criterion, compute_terms, context.greedy_step_count))


def _prefetch_correlations(X: Matrix) -> Callable[[int, Array], Array]:
    """Return a function from (feature, scores) to the absolute correlations of that feature with all features.

    A product with dense data is bound by memory bandwidth, so it also covers the best-scoring other features.
    """
    gram, n_features = LinearGram(X.centered.unit_scaled), X.shape[1]
    capacity = max(1, _MAX_PREFETCHED_VALUES // n_features)
    batch_size = 1 if X.is_sparse or gram.explicit is not None else min(_PREFETCH_COUNT, capacity, n_features)
    cache: dict[int, Array] = {}
    selected: list[int] = []

    def get_correlations(feature: int, scores: Array) -> Array:
        selected.append(feature)
        if feature not in cache:
            if len(cache) + batch_size > capacity:
                cache.clear()
            batch = [feature]
            if batch_size > 1:
                keys = -scores
                keys[[*selected, *cache]] = np.inf
                batch += np.argpartition(keys, batch_size - 1)[: batch_size - 1].tolist()
            cache.update(zip(batch, gram.get_columns(batch).T, strict=True))
        return np.abs(cache.pop(feature))

    return get_correlations
