"""Multi-task least squares with an ℓ2,1 penalty: solved exactly, or online by dual averaging."""

import numpy as np

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.linear.penalized import PenalizedProblem
from fsel.selectors.penalties import build_centered_targets, compute_regression_penalty
from fsel.solvers.reweighting import compute_row_norms
from fsel.solvers.sparse_linear.losses import SquaredLoss


def select_multitask_l21(
    context: SelectorContext, penalty: float | None, units: str, max_iter: int, tol: float
) -> SelectorResult:
    """Minimize ½‖XW − Y‖² + λ‖W‖₂₁, with X and Y centered."""
    X, Y = context.X.centered, build_centered_targets(context)
    target_unit = float(Y.std())
    problem = PenalizedProblem(context, SquaredLoss(Y.T / target_unit), is_grouped=True)
    if penalty is None and context.k:
        problem.set_threshold(None, None)
    else:
        problem.set_threshold(None, compute_regression_penalty(X, Y, penalty or 1, units) / target_unit)
    model = problem.fit(max_iter, tol)
    context.resolved["absolute_penalty"] = problem.get_threshold(model) * target_unit
    return problem.build_result(model, target_unit)


def select_online_l21(
    context: SelectorContext, penalty: float, gamma: float, batch_size: int, passes: int, units: str
) -> SelectorResult:
    """W = −(√t/γ)·shrink(G, λ), where G is the mean gradient of the mean loss over the first t batches."""
    X, Y = context.X.centered, build_centered_targets(context)
    n_samples, n_features = X.shape
    penalty = compute_regression_penalty(X, Y, penalty, units, factor=1 / n_samples) / n_samples
    n_batches = -(-n_samples // batch_size)
    if units == "relative":  # the expected curvature of a batch's loss
        largest_eigenvalue = context.workspace.get_components(1).singular_values[0] ** 2
        gamma *= (largest_eigenvalue + X.variances.sum() * n_batches) / n_samples
    context.resolved.update(absolute_penalty=penalty, absolute_gamma=gamma)

    rng, rows_by_rank = np.random.default_rng(context.seed), np.argsort(context.workspace.row_ranks)
    batches = (
        rows for _ in range(passes) for rows in np.array_split(rng.permutation(rows_by_rank), n_batches)
    )
    G, W = np.zeros((2, n_features, Y.shape[1]))
    for t, rows in enumerate(batches, start=1):
        batch = X.take(rows=rows)
        G += (batch.tdot(batch.dot(W) - Y[rows]) * n_batches / n_samples - G) / t
        W = -np.sqrt(t) / gamma * G * (1 - penalty / np.maximum(compute_row_norms(G), penalty))[:, None]
    return SelectorResult(compute_row_norms(G))
