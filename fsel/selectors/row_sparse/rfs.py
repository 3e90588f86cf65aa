"""RFS: a regression whose loss and penalty are both ℓ2,1 norms (Nie et al. 2010)."""

from functools import partial

import numpy as np

from fsel.linalg.neighbors import normalize_rows
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.penalties import build_centered_targets, convert_to_result, solve_regression_model
from fsel.solvers.reweighting import ReweightingStep, Solution, compute_row_norms, run_reweighting
from fsel.solvers.ridge import Ridge, RidgeFit
from fsel.utils.array_types import Array


def select_rfs(
    context: SelectorContext, gamma: float | None, units: str, max_iter: int, tol: float
) -> SelectorResult:
    """Minimize ‖XW + 1b' − Y‖₂₁ + γ‖W‖₂₁. As in the paper, the residuals are reweighted like rows of W."""
    X, Y = context.X.centered, build_centered_targets(context)
    n, d = X.shape
    ridge, augmented_targets = Ridge(X), np.column_stack([Y, np.ones(n)])
    mean_error = compute_row_norms(Y).mean()
    min_error = max(tol, np.sqrt(X.precision)) * mean_error  # bounds a sample's weight

    sample_scales = np.full(n, mean_error)

    def run_step(penalty: float, row_scales: Array) -> ReweightingStep:
        nonlocal sample_scales
        noise = penalty * row_scales[d:]
        fit = _fit_intercept(ridge.build_solver(row_scales[:d], noise)(augmented_targets), noise)
        norms, errors = compute_row_norms(fit.weights), compute_row_norms(fit.residuals)
        sample_scales = np.maximum(errors, min_error)
        return ReweightingStep(
            np.concatenate([norms, sample_scales]),
            lambda: np.pad(ridge.compute_gradient_norms(fit, noise), (0, n)),
            errors.sum() + penalty * norms.sum(),
        )

    def solve(penalty: float, warm_start: Array | None) -> Solution:
        if warm_start is None:
            warm_start = ridge.initialize_scales(Y, penalty * mean_error)
        row_scales, prunable_mask = np.concatenate([warm_start, sample_scales]), np.arange(d + n) < d
        solution = run_reweighting(partial(run_step, penalty), row_scales, max_iter, tol, prunable_mask)
        return solution._replace(scores=solution.scores[:d])

    gamma, solution = solve_regression_model(
        solve, X, normalize_rows(Y), context.k, gamma, units, is_robust=True
    )
    context.resolved["absolute_gamma"] = gamma
    return convert_to_result(solution)


def _fit_intercept(fit: RidgeFit, noise: Array) -> RidgeFit:
    """Convert the fit of [Y 1] to that of Y − 1b', where b makes the weighted residuals sum to zero."""
    sums = (1 / noise) @ fit.residuals
    return RidgeFit(*(part[:, :-1] - np.outer(part[:, -1], sums[:-1] / sums[-1]) for part in fit))
