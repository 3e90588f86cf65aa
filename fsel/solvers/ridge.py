"""The quadratic subproblem of an ℓ2,1 regression, solved on the active rows in the primal or dual form."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import iter_chunk_slices
from fsel.solvers.reweighting import (
    ReweightingStep,
    Solution,
    compute_row_norms,
    keep_largest_values,
    run_reweighting,
)
from fsel.utils.array_types import Array
from fsel.utils.threads import limit_blas_to_one_thread

Operator = Callable[[Array], Array]
MAX_DIRECT_SIZE = 1500  # larger systems are solved by conjugate gradients
_MAX_CG_ITERATIONS = 200
_CG_REDUCTION = 0.02  # stop at this fraction of the initial residual norm


class RidgeFit(NamedTuple):
    weights: Array  # W, d×c
    residuals: Array  # T − XW


class ColumnCache:
    """A submatrix with the columns of all active rows, plus spare ones so that it is seldom rebuilt."""

    def __init__(self, X: Matrix) -> None:
        self.X = self.submatrix = X
        self.columns = np.arange(X.shape[1])
        self.priorities = np.zeros(X.shape[1])  # spare capacity goes to the columns of highest priority

    def update(self, row_scales: Array) -> bool:
        """Include every column with a positive scale. Return True if the submatrix was rebuilt."""
        active_count = np.count_nonzero(row_scales)
        capacity = min(int(1.2 * active_count) + 20, len(row_scales))
        if (
            np.count_nonzero(row_scales[self.columns]) == active_count
            and len(self.columns) <= 1.25 * capacity
        ):
            return False
        keys = np.where(row_scales > 0, np.inf, self.priorities)
        self.columns = np.sort(np.argpartition(-keys, capacity - 1)[:capacity])
        self.submatrix = self.X if capacity == len(row_scales) else self.X.take(self.columns)
        return True


class Ridge:
    """Minimizes Σ_i ‖t_i − x_i·W‖²/noise_i + Σ_j ‖w_j‖²/η_j for changing row scales η, noise and targets T."""

    def __init__(self, X: Matrix) -> None:
        self.X, self.cache = X, ColumnCache(X)
        self._covariance: Array | None = None
        # Warm starts for conjugate gradients: the last W, and the last residuals divided by the noise.
        self._weights: Array | None = None
        self._multipliers: Array | None = None

    def initialize_scales(self, targets: Array, penalty: float) -> Array:
        """Return positive scales for the rows that violate the optimality condition at W = 0."""
        self.cache.priorities = correlations = compute_row_norms(self.X.tdot(targets))
        excess = keep_largest_values(np.maximum(correlations - penalty, 0))
        return excess / np.maximum(self.X.squared_norms, 1e-300) / math.sqrt(np.count_nonzero(excess) or 1)

    def build_solver(self, row_scales: Array, noise: float | Array) -> Callable[[Array], RidgeFit]:
        """Return a function from targets to their fit, which is valid until the next call of this method."""
        if not row_scales.any():
            return lambda targets: RidgeFit(np.zeros((len(row_scales), targets.shape[1])), targets)
        if self.cache.update(row_scales):
            self._covariance = None
        columns, submatrix, noise_column = (
            self.cache.columns,
            self.cache.submatrix,
            np.reshape(noise, (-1, 1)),
        )
        is_primal = np.count_nonzero(row_scales) < submatrix.shape[0]
        solve = (self._build_primal_solver if is_primal else self._build_dual_solver)(
            row_scales[columns], noise_column
        )

        def fit_targets(targets: Array) -> RidgeFit:
            weights, solution = np.zeros((len(row_scales), targets.shape[1])), solve(targets)
            weights[columns] = solution if is_primal else row_scales[columns, None] * submatrix.tdot(solution)
            residuals = targets - submatrix.dot(solution) if is_primal else solution * noise_column
            self._weights, self._multipliers = weights, residuals / noise_column
            return RidgeFit(weights, residuals)

        return fit_targets

    def compute_gradient_norms(self, fit: RidgeFit, noise: float | Array) -> Array:
        """Return the row norms of X'(T − XW)/noise."""
        self.cache.priorities = compute_row_norms(self.X.tdot(fit.residuals / np.reshape(noise, (-1, 1))))
        return self.cache.priorities

    def _build_primal_solver(self, row_scales: Array, noise_column: Array) -> Operator:
        """Return the map from T to W = (X'X/noise + 1/η)⁻¹·X'T/noise."""
        submatrix, active = self.cache.submatrix, np.flatnonzero(row_scales)
        if len(active) <= MAX_DIRECT_SIZE:
            solve = factorize_system(
                self._compute_weighted_covariance(active, noise_column),
                1 / row_scales[active],
                submatrix.precision,
            )
            return lambda targets: scatter_rows(
                solve(submatrix.tdot(targets / noise_column)[active]), active, len(row_scales)
            )
        inverse = scatter_rows(1 / row_scales[active, None], active, len(row_scales))
        preconditioner = (inverse > 0) / (
            submatrix.squared_norms[:, None] * np.mean(1 / noise_column) + inverse
        )
        return lambda targets: solve_conjugate_gradients(
            lambda W: submatrix.tdot(submatrix.dot(W) / noise_column) + inverse * W,
            submatrix.tdot(targets / noise_column),
            preconditioner,
            None if self._weights is None else (inverse > 0) * self._weights[self.cache.columns],
        )

    def _compute_weighted_covariance(self, active: Array, noise_column: Array) -> Array:
        submatrix = self.cache.submatrix
        if len(noise_column) > 1:
            system = np.zeros((len(active), len(active)))
            for rows in iter_chunk_slices(len(noise_column), len(active)):
                block = submatrix.take(rows=rows).get_columns(active) / np.sqrt(noise_column[rows])
                system += block.T @ block
            return system
        if self._covariance is None:
            self._covariance = submatrix.compute_covariance()
        system = self._covariance[active].take(active, axis=1)
        system /= noise_column[0, 0]
        return system

    def _build_dual_solver(self, row_scales: Array, noise_column: Array) -> Operator:
        """Return the map from T to Z = (X·diag(η)·X' + noise)⁻¹·T. Then W = η∘X'Z, and the residuals are noise∘Z."""
        submatrix = self.cache.submatrix
        if submatrix.shape[0] <= MAX_DIRECT_SIZE:
            return factorize_system(
                submatrix.compute_gram(row_scales), noise_column[:, 0], submatrix.precision
            )
        preconditioner = 1 / (
            submatrix.rescale_columns(np.sqrt(row_scales)).row_squared_norms[:, None] + noise_column
        )
        return lambda targets: solve_conjugate_gradients(
            lambda Z: submatrix.dot(row_scales[:, None] * submatrix.tdot(Z)) + noise_column * Z,
            targets,
            preconditioner,
            self._multipliers,
        )


def solve_group_lasso(
    ridge: Ridge, targets: Array, penalty: float, warm_start: Array | None, max_iter: int, tol: float
) -> Solution:
    """Minimize ½‖XW − T‖² + λ‖W‖₂₁ for the X of `ridge`, from the row norms `warm_start` if they are given."""

    def run_step(row_scales: Array) -> ReweightingStep:
        fit = ridge.build_solver(row_scales, penalty)(targets)
        norms = compute_row_norms(fit.weights)
        objective = np.square(fit.residuals).sum() / 2 + penalty * norms.sum()
        return ReweightingStep(norms, lambda: ridge.compute_gradient_norms(fit, penalty), objective)

    row_scales = ridge.initialize_scales(targets, penalty) if warm_start is None else warm_start
    return run_reweighting(run_step, row_scales, max_iter, tol)


def scatter_rows(rows: Array, indices: Array, row_count: int) -> Array:
    """Return an array of `row_count` rows with `rows` at `indices` and zeros elsewhere."""
    scattered = np.zeros((row_count, *rows.shape[1:]))
    scattered[indices] = rows
    return scattered


def factorize_system(product: Array, diagonal: float | Array, precision: float) -> Operator:
    """Return a solver of (product + diagonal)·x = b. The positive semi-definite `product` is overwritten."""
    rounding = 4 * precision * np.sqrt(len(product)) * product.diagonal()
    np.einsum("ii->i", product)[:] += np.maximum(diagonal, rounding)
    with limit_blas_to_one_thread():
        factor = cho_factor(product.T, lower=True, overwrite_a=True, check_finite=False)

    def solve(right: Array) -> Array:
        with limit_blas_to_one_thread():
            return cho_solve(factor, right, check_finite=False)

    return solve


def solve_conjugate_gradients(
    apply_matrix: Operator, right: Array, preconditioner: Array, start: Array | None
) -> Array:
    """Refine `start`. All columns form one vector, so that the result is equivariant to their rotation."""
    solution = np.zeros_like(right) if start is None else start.copy()
    residual = right - apply_matrix(solution)
    direction = preconditioner * residual
    residual_norm = np.vdot(residual, direction)
    stop_norm = max(_CG_REDUCTION**2 * residual_norm, 1e-24 * np.vdot(right, preconditioner * right))
    for _ in range(_MAX_CG_ITERATIONS):
        if residual_norm <= stop_norm:
            break
        image = apply_matrix(direction)
        step_size = residual_norm / np.vdot(direction, image)
        solution += step_size * direction
        residual -= step_size * image
        scaled = preconditioner * residual
        residual_norm, previous_norm = np.vdot(residual, scaled), residual_norm
        direction = scaled + residual_norm / previous_norm * direction
    return solution
