"""Minimizing Tr(W'MW) + γ‖W‖₂₁ subject to W'SW = I, where S is the covariance of X with a unit mean diagonal."""

from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import to_float64
from fsel.solvers.orthogonal import SparseSubspace, orthonormalize_columns
from fsel.solvers.reweighting import ReweightingStep, compute_row_norms, keep_largest_values
from fsel.solvers.ridge import MAX_DIRECT_SIZE, Operator, scatter_rows
from fsel.utils.array_types import Array
from fsel.utils.threads import limit_blas_to_one_thread

_RANK_TOLERANCE = 1e-10


class WhitenedSubspace(SparseSubspace):
    """Tracks the smallest generalized eigenvectors W of (M + diag(γ/2η), S), for a positive semi-definite M."""

    _covariance: tuple[Matrix, Array] | None = None  # a submatrix of the cache, and its block of S

    def initialize_scales(self, row_count: int) -> Array:
        """Scale the columns of W to projections of unit variance, and return its `row_count` largest row norms."""
        self.W = self.W * np.sqrt(self._unit) / compute_row_norms(self.scatter.X.dot(self.W).T)
        return keep_largest_values(compute_row_norms(self.W), row_count)

    @cached_property
    def _unit(self) -> float:
        return float(self.scatter.X.squared_norms.mean())

    def _run_step(self, penalty: float, row_scales: Array) -> ReweightingStep:
        active = np.flatnonzero(row_scales)
        diagonal = penalty / (2 * row_scales[active])
        multiply, precondition = self._build_operators(row_scales, active, diagonal)
        W, eigenvalues, correction = _refine_eigenpairs(
            lambda V: multiply(V) + diagonal[:, None] * V,
            self._build_covariance_operator(row_scales, active),
            precondition,
            self.W[active],
        )
        self.W = scatter_rows(W, active, len(row_scales))

        def compute_gradient_norms() -> Array:
            projections = self.cache.submatrix.dot(self.W[self.cache.columns])
            residuals = self.scatter.apply_A(projections) - projections * eigenvalues / self._unit
            self.cache.priorities = 2 * compute_row_norms(self.scatter.X.tdot(residuals)) / penalty
            return to_float64(self.cache.priorities)

        norms = compute_row_norms(self.W)
        objective = float(np.vdot(W, multiply(W)) + penalty * norms.sum())
        drift = float(np.linalg.norm(correction) / np.linalg.norm(W))
        return ReweightingStep(norms, compute_gradient_norms, objective, drift)

    def _build_covariance_operator(self, row_scales: Array, active: Array) -> Operator:
        """Return the product with the active block of S."""
        self.cache.update(row_scales)
        submatrix, unit = self.cache.submatrix, self._unit
        indices = np.searchsorted(self.cache.columns, active)
        n, width = submatrix.shape
        if width > min(2 * n, MAX_DIRECT_SIZE):
            return lambda V: submatrix.tdot(submatrix.dot(scatter_rows(V, indices, width)))[indices] / unit
        if self._covariance is None or self._covariance[0] is not submatrix:
            self._covariance = submatrix, submatrix.compute_covariance() / unit
        block: Array = self._covariance[1][indices].take(indices, axis=1)
        return block.__matmul__


def _refine_eigenpairs(
    multiply: Operator, multiply_covariance: Operator, precondition: Operator, W: Array
) -> tuple[Array, Array, Array]:
    """Take one preconditioned step towards the smallest eigenpairs of K·W = S·W·Λ.

    Return W with W'SW = I, Λ and the next correction of W. S may be singular, so each Rayleigh-Ritz problem is solved
    for the largest eigenvalues of (S, K).
    """
    n_columns, correction = W.shape[1], W[:, :0]
    for _ in range(2):
        basis = orthonormalize_columns(np.hstack([W, correction]))
        images, covariance_images = multiply(basis), multiply_covariance(basis)
        with limit_blas_to_one_thread():
            inverses, vectors = eigh(basis.T @ covariance_images, basis.T @ images, check_finite=False)
        kept = np.flatnonzero(inverses > _RANK_TOLERANCE * inverses[-1])[::-1][:n_columns]
        vectors, eigenvalues = vectors[:, kept] / np.sqrt(inverses[kept]), 1 / inverses[kept]
        W = basis @ vectors
        correction = precondition(images @ vectors - covariance_images @ vectors * eigenvalues)
    return W, eigenvalues, correction
