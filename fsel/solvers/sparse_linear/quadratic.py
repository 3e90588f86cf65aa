"""An active-set solver for a small quadratic objective with a lasso or group lasso penalty."""

import numpy as np

from fsel.utils.array_types import Array

_MAX_ROUNDS = 100


def compute_norms(rows: Array) -> Array:
    norms: Array = np.abs(rows[:, 0]) if rows.shape[1] == 1 else np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return norms


def compute_kkt_violations(weights: Array, gradient: Array, thresholds: Array) -> Array:
    """Return for each row the distance from zero to the subdifferential. `gradient` is of the smooth terms."""
    lengths = compute_norms(weights)
    active_mask = lengths > 0
    norms = compute_norms(gradient + weights * (thresholds / np.where(active_mask, lengths, 1))[:, None])
    return np.where(active_mask, norms, norms - thresholds)


def solve_quadratic_lasso(
    hessian: Array, linear: Array, thresholds: Array, weights: Array, tol: float
) -> tuple[Array, Array]:
    """Minimize ½·tr(W'HW) − tr(linear'W) + Σ_j thresholds_j·‖w_j‖, starting from `weights`, for a definite H.

    Return W and the gradient of the quadratic, once no KKT violation exceeds `tol`. Each round fixes the direction
    of every row, which for a single column is its sign, and optimizes the non-negative lengths. With several
    columns, a reweighted ridge solution then updates the directions.
    """
    gradient, is_grouped = hessian @ weights - linear, weights.shape[1] > 1
    for _ in range(_MAX_ROUNDS):
        violations = compute_kkt_violations(weights, gradient, thresholds)
        if violations.max() <= tol:
            break
        lengths = compute_norms(weights)
        free = np.flatnonzero((lengths > 0) | (violations > 0))
        directions = np.where(lengths[:, None] > 0, weights, -gradient)[free]
        directions /= compute_norms(directions)[:, None]
        free_hessian = hessian[free].take(free, axis=1)
        slopes = np.einsum("ij,ij->i", linear[free], directions) - thresholds[free]
        lengths = _improve_lengths(free_hessian * (directions @ directions.T), slopes, lengths[free])
        weights = np.zeros_like(weights)
        weights[free] = directions * lengths[:, None]
        if is_grouped:
            kept = np.flatnonzero(lengths)
            system = free_hessian[kept].take(kept, axis=1) + np.diag(thresholds[free[kept]] / lengths[kept])
            weights[free[kept]] = np.linalg.solve(system, linear[free[kept]])
        gradient = hessian @ weights - linear
    return weights, gradient


def _improve_lengths(hessian: Array, slopes: Array, lengths: Array) -> Array:
    """Return lengths t ≥ 0 that lower ½·t'Ht − slopes't, and that minimize it on their support.

    Dropping every negative entry at once usually succeeds. Otherwise the step of Lawson and Hanson, which moves
    to the first zero crossing, guarantees descent.
    """

    def solve_on(mask: Array) -> Array:
        solution = np.zeros_like(slopes)
        solution[mask] = np.linalg.solve(hessian[mask].compress(mask, axis=1), slopes[mask])
        return solution

    solution = first_solution = np.linalg.solve(hessian, slopes)
    while (solution < 0).any():
        solution = solve_on(solution > 0)
    if solution is first_solution or -slopes @ solution / 2 < lengths @ (hessian @ lengths / 2 - slopes):
        return solution

    solution, free_mask = first_solution, np.ones(len(slopes), bool)
    while len(negative := np.flatnonzero(solution < 0)):
        crossings = lengths[negative] / (lengths[negative] - solution[negative])
        lengths = np.maximum(lengths + crossings.min() * (solution - lengths), 0)
        free_mask[negative[crossings == crossings.min()]] = False
        solution = solve_on(free_mask)
    return solution
