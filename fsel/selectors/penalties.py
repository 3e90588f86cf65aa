"""Shared by the ℓ2,1 methods: the unit of their penalty, its choice from k, and the conversion of their solution."""

import math
from collections.abc import Callable

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.linalg.neighbors import normalize_rows
from fsel.linalg.storage import to_float64
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.solvers.reweighting import Solution, compute_row_norms
from fsel.solvers.sparse_linear.fitting import fit_sparse_model
from fsel.solvers.sparse_linear.losses import SquaredLoss
from fsel.solvers.sparse_linear.path_search import search_threshold
from fsel.solvers.sparse_linear.problem import ElasticNetPenalty, fit_null_model
from fsel.utils.array_types import Array

# Maps a penalty and the row norms of a warm start, if there is one, to the solution.
PenalizedSolver = Callable[[float, Array | None], Solution]

MIN_PATH_PENALTY = 1e-3  # as a fraction of the largest gradient norm at the start of the path
_PATH_RESOLUTION = 5e-3  # relative width of the final interval of penalties
_SUPPORT_EXPONENT = 0.35  # the penalty is modeled as this negative power of the support size
_MAX_EXACT_SUPPORT = 300  # Newton steps cost its cube; a larger k is reached by reweighting, to within 10%
_ESTIMATE_MAX_ITER, _ESTIMATE_TOL = 100, 1e-4
_MAX_UNDERESTIMATE = 1.2  # within this factor of a robust loss's gradient, the least-squares λ is kept


def get_model_matrix(context: SelectorContext, standardize: bool) -> Matrix:
    """Return the X of the objective. The graph and the initial clusters always use `context.X`."""
    return context.X.standardized if standardize else context.X


def compute_noise_threshold(X: Matrix, targets: Array) -> float:
    """Estimate the largest ‖f'T‖ among d features that are independent of the targets T and have X's mean norm.

    This is the χ² tail bound of Laurent and Massart at probability 1/d.
    """
    spectrum = np.linalg.eigvalsh(np.atleast_2d(np.cov(targets, rowvar=False)))
    tail = np.log(X.shape[1])
    bound = spectrum.sum() + 2 * np.linalg.norm(spectrum) * np.sqrt(tail) + 2 * spectrum[-1] * tail
    return float(np.sqrt(bound * X.squared_norms.mean()))


def compute_regression_penalty(
    X: Matrix, targets: Array, weight: float, units: str, factor: float = 1.0
) -> float:
    """Return λ of ½‖XW − T‖² + λ‖W‖₂₁, for a paper whose `weight` equals `factor` times λ."""
    penalty = weight * compute_noise_threshold(X, targets) if units == "relative" else weight / factor
    return clip_penalty_to_precision(penalty, compute_row_norms(X.tdot(targets)).max(), X)


def clip_penalty_to_precision(penalty: float, scale: float, X: Matrix) -> float:
    """Clip `penalty` to the range around `scale` outside which it only loses precision."""
    scale = max(scale, 1e-100)
    return float(np.clip(penalty, 100 * X.precision**0.75 * scale, 1e4 * scale))


def build_centered_targets(context: SelectorContext) -> Array:
    """Return the centered one-hot classes, or the centered continuous target as one column."""
    targets = context.one_hot if context.n_classes else context.y[:, None]
    return to_float64(targets - targets.mean(axis=0))


def search_penalty(
    solve: PenalizedSolver,
    k: int,
    start: float,
    bounds: tuple[float, float],
    row_norms: Array | None = None,
    slack: int = 0,
) -> tuple[float, Solution]:
    """Follow the path from the penalty `start` and the warm start `row_norms` to a solution with k non-zero rows.

    Up to `slack` further rows are accepted. If the path skips k, return the smallest support above k; if it
    stays below k within `bounds`, the largest.
    """
    solutions: dict[float, Solution] = {}

    def compute_excess(penalty: float) -> Array:
        """Solve, and estimate from the support size by what fraction the penalty must change for each other size."""
        nearest = min(solutions, key=lambda solved: abs(math.log(solved / penalty)), default=None)
        if nearest is None:
            solutions[penalty] = solve(penalty, row_norms)
        elif math.isclose(nearest, penalty):
            penalty = nearest
        else:
            solutions[penalty] = solve(penalty, np.maximum(solutions[nearest].scores, 0))
        scores = solutions[penalty].scores
        ranks = np.arange(len(scores) + 1) + 0.5
        support_size = int(np.count_nonzero(scores > 0))
        return to_float64(
            ((k if k <= support_size <= k + slack else support_size) / ranks) ** _SUPPORT_EXPONENT - 1
        )

    def get_support_distance(penalty: float) -> tuple[bool, int]:
        support_size = int(np.count_nonzero(solutions[penalty].scores > 0))
        return support_size < k, abs(support_size - k)

    search_threshold(compute_excess, k, min(max(start, bounds[0]), bounds[1]), bounds, _PATH_RESOLUTION)
    penalty = min(solutions, key=get_support_distance)
    max_iterations = max(solution.iterations for solution in solutions.values())
    return penalty, solutions[penalty]._replace(iterations=max_iterations)


def solve_regression_model(
    solve: PenalizedSolver,
    X: Matrix,
    targets: Array,
    k: int | None,
    weight: float | None,
    units: str,
    factor: float = 1.0,
    *,
    is_robust: bool = False,
) -> tuple[float, Solution]:
    """Return λ and the solution of a model that ½‖XW − T‖² + λ‖W‖₂₁ approximates.

    A positive `weight` fixes λ as in `compute_regression_penalty`. Otherwise `k` sets λ, or else the weight is 1.
    The loss of a robust model sums the norms of the residuals and not their squares.
    """
    if weight or k is None:
        penalty = compute_regression_penalty(X, targets, weight or 1, units, factor)
        return penalty, solve(penalty, None)
    max_gradient = max(float(compute_row_norms(X.tdot(targets)).max()), 1e-100)
    start, row_norms = _estimate_penalty(X.centered, targets, min(k, _MAX_EXACT_SUPPORT), is_robust)
    bounds = MIN_PATH_PENALTY * max_gradient, 1e4 * max_gradient
    return search_penalty(solve, k, start, bounds, row_norms, slack=max(k - _MAX_EXACT_SUPPORT, 0) // 10)


def _estimate_penalty(X: Matrix, targets: Array, k: int, is_robust: bool) -> tuple[float, Array]:
    """Return the λ at which the group lasso with an intercept has k non-zero rows, and its row norms.

    Small residuals give a robust loss a much larger gradient. λ is then its k-th largest row norm, since a solution
    at too low a λ has many rows and is slow.
    """
    unit, target_unit = math.sqrt(X.variances.mean()), math.sqrt(targets.var(axis=0).mean()) or 1
    X, loss = X.rescale_columns(1 / unit), SquaredLoss(targets.T / target_unit)
    model = fit_null_model(X, loss, ElasticNetPenalty(is_grouped=True))
    if model.threshold > 1e-9 * len(targets):
        penalty = ElasticNetPenalty(MIN_PATH_PENALTY * model.threshold, is_grouped=True)
        model = fit_sparse_model(X, loss, penalty, model, k, _ESTIMATE_MAX_ITER, _ESTIMATE_TOL)
    threshold = model.threshold * target_unit
    if is_robust:
        residuals = (targets - targets.mean(axis=0)) / target_unit - X.dot(model.weights.T)
        kth_norm = float(np.sort(compute_row_norms(X.tdot(normalize_rows(residuals))))[-k:][0])
        threshold = kth_norm if kth_norm > _MAX_UNDERESTIMATE * threshold else threshold
    return threshold * unit, compute_row_norms(model.weights.T) * target_unit / unit


def convert_to_result(solution: Solution) -> SelectorResult:
    scores, converged, iterations, objective = solution
    columns = {"selected": (scores > 0).astype(np.int64)}
    return SelectorResult(
        scores, converged=converged, iterations=iterations, objective=objective, columns=columns
    )
