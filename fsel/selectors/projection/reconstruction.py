"""The columns that best reconstruct the data: Farahat's greedy method, and MPMR."""

import numpy as np

from fsel.errors import format_option
from fsel.linalg.feature_gram import GaussianGram, LinearGram
from fsel.linalg.matrix import Matrix
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.solvers.column_factorization import factorize_by_projection, factorize_multiplicatively
from fsel.solvers.column_selection import ColumnSelection
from fsel.solvers.reweighting import compute_row_norms
from fsel.utils.memory import require_memory

_MIN_CANDIDATES = 200  # rows of W that may be non-zero


def select_greedy(context: SelectorContext) -> SelectorResult:
    return _convert_selection(_select_forward(LinearGram(context.X), context.greedy_step_count, 0.0))


def select_mpmr(context: SelectorContext, alpha: float) -> SelectorResult:
    gram = LinearGram(_normalize_non_negative(context.X))
    return _convert_selection(_select_forward(gram, context.greedy_step_count, alpha))


def select_mpmr_iterative(
    context: SelectorContext, alpha: float, solver: str, rho: float, max_iter: int, tol: float
) -> SelectorResult:
    if solver == "exchange":
        return select_mpmr_exchange(context, alpha, max_iter, tol)
    gram, k = LinearGram(_normalize_non_negative(context.X)), context.greedy_step_count
    if solver == "projection":
        return _select_by_factorization(gram, k, alpha, rho, max_iter, tol)
    W, converged, iterations, objective = factorize_multiplicatively(
        gram,
        k,
        _compute_redundancy_weight(gram, k, alpha),
        rho * gram.diagonal.sum() / k,
        context.seed,
        max_iter,
        tol,
    )
    return SelectorResult(
        compute_row_norms(W), converged=converged, iterations=iterations, objective=objective
    )


def select_mpmr_kernel(
    context: SelectorContext, alpha: float, width: float, solver: str, rho: float, max_iter: int, tol: float
) -> SelectorResult:
    gram, k = GaussianGram(_normalize_non_negative(context.X), width), context.greedy_step_count
    if solver == "greedy":
        return _convert_selection(_select_forward(gram, k, alpha))
    return _select_by_factorization(gram, k, alpha, rho, max_iter, tol)


def select_mpmr_exchange(context: SelectorContext, alpha: float, max_iter: int, tol: float) -> SelectorResult:
    gram = LinearGram(_normalize_non_negative(context.X))
    selection = _select_forward(gram, context.greedy_step_count, alpha)
    min_decrease = tol * selection.compute_objective() + 1e3 * gram.precision * len(gram.diagonal)
    round_start, sweep_count, has_changed = selection.round_start, 0, True
    while has_changed and sweep_count < max_iter:
        swaps = [
            selection.exchange_feature(feature, min_decrease) for feature in selection.order[round_start:]
        ]
        sweep_count, has_changed = sweep_count + 1, any(swaps)
    scores = selection.compute_scores()
    last_round = sorted(selection.order[round_start:], key=lambda feature: -scores[feature])
    return SelectorResult(
        scores,
        selection.order[:round_start] + last_round,
        converged=not has_changed,
        iterations=sweep_count,
        objective=selection.compute_objective(),
    )


def _select_by_factorization(
    gram: LinearGram | GaussianGram, k: int, alpha: float, rho: float, max_iter: int, tol: float
) -> SelectorResult:
    """Factorize from the greedy selection, and take the largest entry of each column of W."""
    from scipy.optimize import linear_sum_assignment

    n_features, n_candidates = len(gram.diagonal), max(2 * k, _MIN_CANDIDATES)
    require_memory(
        16 * n_features * min(n_candidates, n_features),
        f"A factorization of rank {k:,}",
        f"Lower {format_option('k')}.",
    )
    selection = _select_forward(gram, k, alpha)
    others = np.flatnonzero(selection.is_free)
    others = others[np.argsort(-selection.compute_scores()[others], kind="stable")]
    rows = np.concatenate([selection.order, others])[:n_candidates].astype(np.intp)
    W, converged, iterations, objective = factorize_by_projection(
        gram, rows, k, selection.penalty, rho * gram.diagonal.sum() / k, max_iter, tol
    )
    scores, representatives = compute_row_norms(W), rows[linear_sum_assignment(W[rows], maximize=True)[0]]
    order = representatives[np.argsort(-scores[representatives].round(6), kind="stable")]
    return SelectorResult(scores, order, converged=converged, iterations=iterations, objective=objective)


def _normalize_non_negative(X: Matrix) -> Matrix:
    return X.shift_columns(np.maximum(-X.minimum, 0)).unit_scaled


def _compute_redundancy_weight(gram: LinearGram | GaussianGram, k: int, alpha: float) -> float:
    return alpha * gram.diagonal.sum() / (k * (k - 1)) if k > 1 else 0.0


def _select_forward(gram: LinearGram | GaussianGram, k: int, alpha: float) -> ColumnSelection:
    selection = ColumnSelection(gram, k, _compute_redundancy_weight(gram, k, alpha))
    for _ in range(k):
        selection.add_best_feature()
    return selection


def _convert_selection(selection: ColumnSelection) -> SelectorResult:
    return SelectorResult(
        selection.compute_scores(), selection.order, objective=selection.compute_objective()
    )
