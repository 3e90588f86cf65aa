"""Forward and backward search, for any criterion that scores candidate features given the current subset."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fsel.utils.array_types import Array
from fsel.utils.progress import track_progress

# Maps (subset, candidates) to a score for each candidate; larger is better.
GainFunction = Callable[[Array, Array], Array]

_MIN_ACTIVE_COUNT = 48
_MAX_PAIRS = 2**20


class SearchResult(NamedTuple):
    scores: Array  # of each feature when it was last evaluated
    order: Array


class PairwiseCriterion(NamedTuple):
    """A score that depends on a reduction of pairwise terms between a feature and each selected feature."""

    relevance: Array  # the score while nothing is selected
    reduction: np.ufunc
    initial: Array  # the start of the reduction
    compute_scores: Callable[
        [Array, int], Array
    ]  # from the reduced terms and the number of selected features


def search_forward(
    compute_gains: GainFunction, n_features: int, n_selected: int, step: float = 0
) -> SearchResult:
    """In each round add the best feature, or a batch of `step` times the size of the subset."""
    sizes = [0]
    while sizes[-1] < n_selected:
        sizes.append(sizes[-1] + max(1, int(step * sizes[-1])))
    scores, order, is_candidate = np.empty(n_features), np.arange(n_features), np.ones(n_features, bool)
    for index in track_progress(range(len(sizes) - 1), "Adding features", len(sizes) - 1):
        size, next_size = sizes[index : index + 2]
        candidates = np.flatnonzero(is_candidate)
        scores[candidates] = gains = compute_gains(order[:size], candidates)
        if next_size == size + 1 < sizes[-1] and not np.isnan(gains[best := gains.argmax()]):
            order[size] = candidates[best]
        else:
            order[size:] = candidates[np.argsort(-gains, kind="stable")]
        is_candidate[order[size:next_size]] = False
    return SearchResult(scores, order)


def search_backward(compute_gains: GainFunction, n_features: int, step: float) -> SearchResult:
    """In each round remove the worst feature, or the worst fraction `step`. The last one left ranks first."""
    sizes = [n_features]
    while (size := sizes[-1] - max(1, int(step * sizes[-1]))) > 1:
        sizes.append(size)
    scores, order = np.empty(n_features), np.arange(n_features)
    for size in track_progress(sizes, "Dropping features", len(sizes)):
        subset = np.sort(order[:size])
        scores[subset] = compute_gains(subset, subset)
        order[:size] = subset[np.argsort(-scores[subset], kind="stable")]
    return SearchResult(scores, order)


def search_pairwise(
    criterion: PairwiseCriterion, compute_terms: Callable[[int, Array], Array], n_selected: int
) -> SearchResult:
    """Search forward. `compute_terms(selected, scores)` returns the terms of all features with one selected feature.

    `scores` are those of the previous round, from which it may prefetch the terms of likely successors.
    """
    reduced, scores = criterion.initial, criterion.relevance

    def compute_gains(subset: Array, candidates: Array) -> Array:
        nonlocal reduced, scores
        if len(subset):
            reduced = criterion.reduction(reduced, compute_terms(subset[-1], scores))
            scores = criterion.compute_scores(reduced, len(subset))
        return scores[candidates]

    return search_forward(compute_gains, len(scores), n_selected)


def search_pairwise_lazily(
    criterion: PairwiseCriterion,
    compute_terms: Callable[[Array, Array], Array],
    n_selected: int,
    batch_size: int,
) -> SearchResult:
    """Select what `search_pairwise` does, if a score with terms left out is an upper bound on the full score.

    Only the features whose bound reaches a threshold are updated, and the threshold is lowered until one of them
    stays above it. `compute_terms(features, selected)` takes parallel arrays, with at least about `batch_size` pairs
    where possible. Features that are not selected get the score NaN.
    """
    n_features = len(criterion.relevance)
    reduced, term_counts = criterion.initial.copy(), np.zeros(n_features, np.intp)
    scores, order = np.full(n_features, np.nan), np.empty(n_selected, np.intp)
    order[0] = criterion.relevance.argmax()
    scores[order[0]], threshold = criterion.relevance[order[0]], np.inf

    def add_terms(features: Array, size: int) -> None:
        """Double the number of terms of each feature, up to `size`."""
        starts = term_counts[features]
        counts = np.minimum(size - starts, np.maximum(starts, 1 + batch_size // len(features)))
        counts = np.minimum(counts, 1 + _MAX_PAIRS // len(features))
        offsets = counts.cumsum() - counts
        positions = np.arange(offsets[-1] + counts[-1]) + (starts - offsets).repeat(counts)
        terms = compute_terms(features.repeat(counts), order[positions])
        reduced[features] = criterion.reduction(
            reduced[features], criterion.reduction.reduceat(terms, offsets)
        )
        term_counts[features] += counts

    for size in track_progress(range(1, n_selected), "Adding features", n_selected - 1):
        active_count = _MIN_ACTIVE_COUNT
        while True:
            bounds = criterion.compute_scores(reduced, size)
            bounds[order[:size]] = -np.inf
            active = np.flatnonzero(bounds >= threshold)
            if not len(active) or (active_count == _MIN_ACTIVE_COUNT and len(active) > 2 * active_count):
                rank = n_features - min(active_count, n_features - size)
                threshold = np.partition(bounds, rank)[rank]
                active, active_count = np.flatnonzero(bounds >= threshold), 4 * active_count
            if not len(stale := active[term_counts[active] < size]):
                break
            add_terms(stale, size)
        order[size] = active[bounds[active].argmax()]
        scores[order[size]] = bounds[order[size]]
    return SearchResult(scores, order)
