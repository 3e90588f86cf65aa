"""CGSSL: NDFS with a subspace that the clusters' regressions share (Li et al. 2014)."""

import numpy as np

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.embedded.pseudo_labels import PseudoLabels
from fsel.selectors.penalties import convert_to_result, get_model_matrix, solve_regression_model
from fsel.solvers.reweighting import ReweightingStep, Solution, compute_row_norms, run_reweighting
from fsel.solvers.ridge import Ridge, RidgeFit
from fsel.utils.array_types import Array


def select_cgssl(
    context: SelectorContext,
    alpha: float,
    beta: float | None,
    gamma: float,
    rank: int | None,
    nu: float,
    initialization: str,
    standardize: bool,
    units: str,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    """Minimize Tr(F'LF) + α‖XW − F‖² + β‖W‖₂₁ + γ‖W − UU'W‖² + (ν/2)‖F'F − I‖² over W, U and F ≥ 0.

    At the optimal U, the fourth term is γ‖W(I − P)‖² for a c×c projection P of rank r. So W combines one ridge fit in
    the range of P with a more strongly penalized one outside it, and P spans the directions where they differ most.
    """
    X, pseudo_labels = (
        get_model_matrix(context, standardize),
        PseudoLabels(context, alpha, nu, initialization),
    )
    n_clusters = pseudo_labels.start.shape[1]
    shared_rank = min(rank or min(5 * max((n_clusters - 1) // 5, 1), n_clusters - 1), n_clusters)
    gamma *= alpha * X.squared_norms.mean() if units == "relative" else 1
    shared_ridge, unshared_ridge = Ridge(X), Ridge(X)

    def solve(penalty: float, warm_start: Array | None) -> Solution:
        def run_step(row_scales: Array) -> ReweightingStep:
            F, unshared_scales = pseudo_labels.F, row_scales / (1 + gamma / (alpha * penalty) * row_scales)
            unshared_ridge.cache.priorities = shared_ridge.cache.priorities
            shared_fit = shared_ridge.build_solver(row_scales, penalty)(F)
            unshared_fit = unshared_ridge.build_solver(unshared_scales, penalty)(F)
            directions = np.linalg.eigh(F.T @ (unshared_fit.residuals - shared_fit.residuals))[1]
            unshared = directions[:, : n_clusters - shared_rank]
            fit = RidgeFit(
                *(a + (b - a) @ unshared @ unshared.T for a, b in zip(shared_fit, unshared_fit, strict=True))
            )
            objective, drift = pseudo_labels.update(fit.residuals)
            norms = compute_row_norms(fit.weights)
            objective += 2 * alpha * penalty * norms.sum() + gamma * np.square(fit.weights @ unshared).sum()
            return ReweightingStep(
                norms, lambda: shared_ridge.compute_gradient_norms(fit, penalty), objective, drift
            )

        if warm_start is None:
            warm_start = shared_ridge.initialize_scales(pseudo_labels.start, penalty)
        return run_reweighting(run_step, warm_start, max_iter, tol)

    factor = 2 * alpha
    penalty, solution = solve_regression_model(solve, X, pseudo_labels.start, context.k, beta, units, factor)
    context.resolved.update(rank=shared_rank, absolute_beta=factor * penalty, absolute_gamma=gamma)
    return convert_to_result(solution)
