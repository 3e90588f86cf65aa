"""Sequential search: add or remove the feature that gives a learner the best score."""

from collections.abc import Iterable

import numpy as np

from fsel.errors import DataError, format_parameter
from fsel.preprocessing.folds import assign_stratified_folds
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.filters.univariate import compute_fisher_scores
from fsel.selectors.wrappers import learners
from fsel.solvers.stepwise import search_backward, search_forward
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note

_DEFAULT_STEP_COUNT = 100
_MIN_DEFAULT_CANDIDATES = 300
_MAX_DEFAULT_CANDIDATE_VALUES = 6_000_000  # samples × candidates, for the learners with a closed-form update
_MAX_DEFICIT = 1e4
_CLASSIFIER_BUILDERS = {
    "bayes": learners.build_naive_bayes,
    "svm": learners.build_linear_svm,
    "knn": learners.build_nearest_neighbor,
}


def select_sequential(
    context: SelectorContext,
    learner: str,
    direction: str,
    cv: int,
    tolerance: float,
    step: float,
    candidates: int | None,
) -> SelectorResult:
    n, d = context.X.shape
    is_clustering, sign = learner == "kmeans", 1 if direction == "forward" else -1
    if not is_clustering and n < cv:
        raise DataError(
            f"{cv} folds need as many samples, but there are {n}. Lower {format_parameter('cv')}."
        )
    filter_scores = (
        (context.unscaled or context.workspace).matrix.variances
        if is_clustering
        else compute_fisher_scores(context)
    )
    filter_order = np.argsort(-filter_scores, kind="stable")
    default_count = max(
        _MIN_DEFAULT_CANDIDATES, _MAX_DEFAULT_CANDIDATE_VALUES // n if learner in ("bayes", "svm") else 0
    )
    pool = np.sort(filter_order[: candidates or default_count])
    context.resolved["candidates"] = len(pool)
    if candidates is None and len(pool) < d:
        add_note(
            f"sequential searched the best {len(pool):,} of {d:,} features by "
            f"{'variance' if is_clustering else 'Fisher score'}. Raise {format_parameter('candidates')} to search more."
        )
    points = context.X.centered.rescale_columns(context.X.variances.mean() ** -0.5).take(pool).to_dense()
    if is_clustering:
        compute_separability = learners.build_separability(
            points, context.n_clusters, context.seed, context.workspace.row_ranks
        )
    else:
        folds = assign_stratified_folds(
            context.y, cv, context.workspace.draw_random_rows(1, context.seed)[:, 0]
        )
        iter_deficits = _CLASSIFIER_BUILDERS[learner](points, sign, context.y, folds)
    scores = np.full(d, np.nan)

    def compute_gains(subset: Array, changed: Array) -> Array:
        if is_clustering:
            scores[pool[changed]] = gains = compute_separability(subset, changed)
        else:
            scores[pool[changed]], gains = _score_deficits(
                iter_deficits(subset, changed), len(changed), tolerance
            )
        return sign * gains

    if sign > 0:
        search = search_forward(compute_gains, len(pool), min(context.k or _DEFAULT_STEP_COUNT, len(pool)))
    else:
        search = search_backward(compute_gains, len(pool), step)
    return SelectorResult(scores, np.append(pool[search.order], filter_order[len(pool) :]))


def _score_deficits(blocks: Iterable[Array], n_candidates: int, tolerance: float) -> tuple[Array, Array]:
    """Return (accuracy, gain) of each candidate. The gain prefers fewer errors, and then a wider mean margin.

    Error counts within `tolerance` standard errors of the minimum count as equal.
    """
    n_samples, (error_counts, deficit_sums) = 0, np.zeros((2, n_candidates))
    for deficits in blocks:
        n_samples, ones = n_samples + len(deficits), np.ones(len(deficits), deficits.dtype)
        error_counts += ones @ (deficits >= 0).astype(deficits.dtype)
        # arcsinh, from functions that NumPy vectorizes on every processor
        magnitudes = np.abs(deficits).clip(0, _MAX_DEFICIT)
        magnitudes += np.sqrt(np.square(magnitudes) + 1)
        deficit_sums += ones @ np.copysign(np.log(magnitudes, out=magnitudes), deficits, out=magnitudes)
    tolerated_count = error_counts.min() + int(tolerance * np.sqrt(error_counts.min() + 1))
    margin_term = deficit_sums / n_samples / 20  # within ±½
    return 1 - error_counts / n_samples, -np.maximum(error_counts, tolerated_count) - margin_term
