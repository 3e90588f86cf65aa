"""Minimizing Tr(W'MW) + γ‖W‖₂₁ subject to W'W = I, by reweighted eigenproblems on the non-zero rows."""

import math
from functools import cached_property, partial

import numpy as np
from scipy.linalg import eigh, lu_factor, lu_solve

from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import iter_chunk_slices, to_float64
from fsel.solvers.reweighting import (
    ReweightingStep,
    Solution,
    compute_row_norms,
    keep_largest_values,
    run_reweighting,
)
from fsel.solvers.ridge import MAX_DIRECT_SIZE, ColumnCache, Operator, factorize_system, scatter_rows
from fsel.utils.array_types import Array
from fsel.utils.threads import limit_blas_to_one_thread

_LOBPCG_ITERATIONS = 3
_MAX_LOBPCG_RESTARTS = 10
_MAX_DENSE_VALUES = 2e7


class Scatter:
    """M = X'AX for a symmetric n×n A, given by its product with a matrix. `is_definite` is M ⪰ 0."""

    def __init__(self, X: Matrix, apply_A: Operator, is_definite: bool) -> None:
        self.X, self.apply_A, self.is_definite = X, apply_A, is_definite
        n, d = X.shape
        self.is_explicit = d <= min(n, MAX_DIRECT_SIZE)

    def compute_block(self, submatrix: Matrix) -> Array:
        """Return the block of M for the columns of `submatrix`."""
        if submatrix.shape[0] * submatrix.shape[1] <= _MAX_DENSE_VALUES:
            values = submatrix.to_dense()
            return to_float64(values.T @ self.apply_A(values))
        return np.hstack(
            [
                submatrix.tdot(self.apply_A(submatrix.get_columns(span)))
                for span in iter_chunk_slices(*submatrix.shape[::-1], 2**23)
            ]
        )

    @cached_property
    def explicit(self) -> Array:
        return self.compute_block(self.X)

    def dot(self, W: Array) -> Array:
        return self.explicit @ W if self.is_explicit else self.X.tdot(self.apply_A(self.X.dot(W)))


class SparseSubspace:
    """Tracks the smallest eigenvectors W of M + diag(γ/2η), warm-started from those of the previous η.

    `start` is orthonormal, and `diagonal_scale` is the magnitude of the diagonal of M.
    """

    def __init__(
        self, scatter: Scatter, start: Array, diagonal_scale: float, max_iter: int, tol: float
    ) -> None:
        self.scatter, self.W, self.diagonal_scale = scatter, start, diagonal_scale
        self.max_iter, self.tol = max_iter, tol
        self.cache = ColumnCache(scatter.X)
        self.cache.priorities = compute_row_norms(start)
        self._block: Array | None = None
        self.solutions: dict[float, Array] = {}  # W by penalty

    def solve(self, penalty: float, warm_start: Array | None = None) -> Solution:
        """Return a local minimum near the W of the closest penalty solved so far, or else near `start`."""
        if self.solutions:
            self.W = self.solutions[min(self.solutions, key=lambda solved: abs(math.log(solved / penalty)))]
        row_scales = keep_largest_values(compute_row_norms(self.W) if warm_start is None else warm_start)
        solution = run_reweighting(partial(self._run_step, penalty), row_scales, self.max_iter, self.tol)
        self.solutions[penalty] = self.W
        return solution

    def solve_without_pruning(self, penalty: float, row_scales: Array) -> Solution:
        """Run the papers' loop for exactly `max_iter` iterations: solve the eigenproblem, then reweight every row."""
        n_features, n_columns = self.W.shape
        for _ in range(self.max_iter):
            if n_features <= MAX_DIRECT_SIZE:
                system = self.scatter.explicit + np.diag(penalty / (2 * row_scales))
                with limit_blas_to_one_thread():
                    self.W = eigh(system, subset_by_index=(0, n_columns - 1), overwrite_a=True)[1]
            else:
                for _ in range(_MAX_LOBPCG_RESTARTS):
                    if self._run_step(penalty, row_scales).drift < self.tol:
                        break
            norms = compute_row_norms(self.W)
            row_scales = np.sqrt(norms**2 + np.finfo(np.float64).eps)
        objective = float(np.vdot(self.W, self.scatter.dot(self.W)) + penalty * norms.sum())
        return Solution(norms, True, self.max_iter, objective)

    def _run_step(self, penalty: float, row_scales: Array) -> ReweightingStep:
        active = np.flatnonzero(row_scales)
        diagonal = penalty / (2 * row_scales[active])
        multiply, precondition = self._build_operators(row_scales, active, diagonal)
        W, correction = _run_lobpcg(
            lambda V: multiply(V) + diagonal[:, None] * V, precondition, self.W[active]
        )
        W = orthonormalize_columns(W - correction)
        self.W = scatter_rows(W, active, len(row_scales))
        objective = float(np.vdot(W, multiply(W)) + penalty * compute_row_norms(W).sum())
        return ReweightingStep(
            compute_row_norms(self.W),
            lambda: self._compute_gradient_norms(penalty),
            objective,
            float(np.linalg.norm(correction)),
        )

    def _compute_gradient_norms(self, penalty: float) -> Array:
        self.cache.priorities = 2 * compute_row_norms(self.scatter.dot(self.W)) / penalty
        return to_float64(self.cache.priorities)

    def _build_operators(
        self, row_scales: Array, active: Array, diagonal: Array
    ) -> tuple[Operator, Operator]:
        """Return the product with the active block of M, and a preconditioner for that block plus `diagonal`."""
        scatter, n = self.scatter, self.scatter.X.shape[0]

        def solve_diagonal(R: Array) -> Array:
            return R / (diagonal + self.diagonal_scale)[:, None]

        if scatter.is_explicit:
            block = scatter.explicit[active].take(active, axis=1)
        else:
            if self.cache.update(row_scales):
                self._block = None
            submatrix, indices = self.cache.submatrix, np.searchsorted(self.cache.columns, active)
            if len(active) > min(n, MAX_DIRECT_SIZE) or n * len(active) > _MAX_DENSE_VALUES:
                return self._build_dual_operators(submatrix, indices, diagonal, solve_diagonal)
            if self._block is None:
                self._block = scatter.compute_block(submatrix)
            block = self._block[indices].take(indices, axis=1)
        return block.__matmul__, (
            factorize_system(block.copy(), diagonal, scatter.X.precision)
            if scatter.is_definite
            else solve_diagonal
        )

    def _build_dual_operators(
        self, submatrix: Matrix, indices: Array, diagonal: Array, solve_diagonal: Operator
    ) -> tuple[Operator, Operator]:
        apply_A, (n, d) = self.scatter.apply_A, submatrix.shape

        def multiply(V: Array) -> Array:
            return submatrix.tdot(apply_A(submatrix.dot(scatter_rows(V, indices, d))))[indices]

        if n > MAX_DIRECT_SIZE or not self.scatter.is_definite:
            return multiply, solve_diagonal
        system = apply_A(submatrix.compute_gram(scatter_rows(1 / diagonal, indices, d)))
        np.einsum("ii->i", system)[:] += 1
        with limit_blas_to_one_thread():
            factor = lu_factor(system, overwrite_a=True, check_finite=False)

        def solve_woodbury(R: Array) -> Array:
            scaled = R / diagonal[:, None]
            right = apply_A(submatrix.dot(scatter_rows(scaled, indices, d)))
            with limit_blas_to_one_thread():
                inner = lu_solve(factor, right, check_finite=False)
            return scaled - submatrix.tdot(inner)[indices] / diagonal[:, None]

        return multiply, solve_woodbury


def orthonormalize_columns(vectors: Array) -> Array:
    """Return an orthonormal basis of the span. Only columns are combined, so small rows keep their precision."""
    return to_float64(vectors @ compute_orthonormalizer(vectors))


def compute_orthonormalizer(vectors: Array) -> Array:
    """Return R such that vectors·R is an orthonormal basis of the numerical span of `vectors`."""
    norms = np.maximum(compute_row_norms(vectors.T), 1e-150)
    normalized = vectors / norms
    eigenvalues, eigenvectors = np.linalg.eigh(normalized.T @ normalized)
    kept = eigenvalues > 1e-10 * eigenvalues[-1]
    return to_float64(eigenvectors[:, kept] / np.sqrt(eigenvalues[kept]) / norms[:, None])


def _run_lobpcg(multiply: Operator, precondition: Operator, W: Array) -> tuple[Array, Array]:
    """Iterate towards the smallest eigenvectors. Return them and their preconditioned residual."""
    n_columns, W = W.shape[1], orthonormalize_columns(W)
    image, previous_directions = multiply(W), W[:, :0]
    for step in range(_LOBPCG_ITERATIONS + 1):
        correction = precondition(image - W @ (W.T @ image))
        if step == _LOBPCG_ITERATIONS or len(W) == n_columns or np.linalg.norm(correction) < 1e-9:
            break
        search = np.hstack([correction, previous_directions])
        for _ in range(2):
            search = orthonormalize_columns(search - W @ (W.T @ search))[:, n_columns - len(W) :]
        basis, images = np.hstack([W, search]), np.hstack([image, multiply(search)])
        vectors = np.linalg.eigh(basis.T @ images)[1][:, :n_columns]
        W, image, previous_directions = basis @ vectors, images @ vectors, search @ vectors[n_columns:]
    return W, correction
