"""NDFS: non-negative spectral clustering and an ℓ2,1 regression onto it, jointly (Li et al. 2012)."""

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.embedded.pseudo_labels import PseudoLabels
from fsel.selectors.penalties import convert_to_result, get_model_matrix, solve_regression_model
from fsel.solvers.reweighting import ReweightingStep, Solution, compute_row_norms, run_reweighting
from fsel.solvers.ridge import Ridge
from fsel.utils.array_types import Array


def select_ndfs(
    context: SelectorContext,
    alpha: float,
    beta: float | None,
    gamma: float,
    initialization: str,
    standardize: bool,
    units: str,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    """Minimize Tr(F'LF) + α(‖XW − F‖² + β‖W‖₂₁) + (γ/2)‖F'F − I‖² over W and F ≥ 0."""
    X, pseudo_labels = (
        get_model_matrix(context, standardize),
        PseudoLabels(context, alpha, gamma, initialization),
    )
    ridge = Ridge(X)

    def solve(penalty: float, warm_start: Array | None) -> Solution:
        def run_step(row_scales: Array) -> ReweightingStep:
            fit = ridge.build_solver(row_scales, penalty)(pseudo_labels.F)
            objective, drift = pseudo_labels.update(fit.residuals)
            norms = compute_row_norms(fit.weights)
            objective += 2 * alpha * penalty * norms.sum()
            return ReweightingStep(
                norms, lambda: ridge.compute_gradient_norms(fit, penalty), objective, drift
            )

        if warm_start is None:
            warm_start = ridge.initialize_scales(pseudo_labels.start, penalty)
        else:
            pseudo_labels.converge(ridge.build_solver(warm_start, penalty), tol)
        return run_reweighting(run_step, warm_start, max_iter, tol)

    penalty, solution = solve_regression_model(
        solve, X, pseudo_labels.start, context.k, beta, units, factor=2
    )
    context.resolved["absolute_beta"] = 2 * penalty
    return convert_to_result(solution)
