"""CSFS: a sparse regression in which the missing labels are free within [0, 1] (Chang et al. 2014)."""

from functools import partial

import numpy as np

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.penalties import convert_to_result, solve_regression_model
from fsel.solvers.reweighting import ReweightingStep, Solution, compute_row_norms, run_reweighting
from fsel.solvers.ridge import Ridge
from fsel.utils.array_types import Array

_MAX_INNER_ITERATIONS = 20


def select_csfs(
    context: SelectorContext, mu: float | None, units: str, max_iter: int, tol: float
) -> SelectorResult:
    """Minimize ‖XW + 1b' − F‖² + μ‖W‖₂₁ over W, b and the unlabeled rows of F."""
    X, Y, is_labeled = context.X.centered, context.one_hot, context.y >= 0
    priors = Y[is_labeled].mean(axis=0)
    F = np.where(is_labeled[:, None], Y, priors)
    labeled = X.take(rows=np.flatnonzero(is_labeled)).centered
    ridge = Ridge(X)

    def run_step(penalty: float, row_scales: Array) -> ReweightingStep:
        """Alternate between W and F, with momentum on F, reusing one factorization."""
        nonlocal F
        solve, extrapolated, first_change = ridge.build_solver(row_scales, penalty), F, 0.0
        for iteration in range(_MAX_INNER_ITERATIONS):
            fit = solve(extrapolated - extrapolated.mean(axis=0))
            fitted = extrapolated - fit.residuals
            F, previous_F = np.where(is_labeled[:, None], Y, np.clip(fitted, 0, 1)), F
            change = float(np.linalg.norm(F - extrapolated) / np.linalg.norm(fit.residuals))
            first_change = first_change or change
            if change <= max(first_change, tol) / 10:
                break
            extrapolated = F + iteration / (iteration + 3) * (F - previous_F)
        norms = compute_row_norms(fit.weights)
        objective = np.square(fitted - F).sum() + 2 * penalty * norms.sum()
        return ReweightingStep(norms, lambda: ridge.compute_gradient_norms(fit, penalty), objective, change)

    def solve(penalty: float, warm_start: Array | None) -> Solution:
        row_scales = ridge.initialize_scales(F - priors, penalty) if warm_start is None else warm_start
        return run_reweighting(partial(run_step, penalty), row_scales, max_iter, tol)

    targets = Y[is_labeled] - priors
    penalty, solution = solve_regression_model(solve, labeled, targets, context.k, mu, units, factor=2)
    context.resolved["absolute_mu"] = 2 * penalty
    return convert_to_result(solution)
