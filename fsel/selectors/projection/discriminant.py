"""LDA, SDA and MMC: features scored by their weight in a discriminant projection."""

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.filters.univariate import (
    compute_class_scatter,
    compute_target_basis,
    require_distinct_means,
)
from fsel.solvers.ridge import MAX_DIRECT_SIZE, factorize_system
from fsel.utils.array_types import Array, Sparse
from fsel.utils.messages import add_warning

_MAX_CG_ITERATIONS = 200
_ZERO_TOLERANCE = 1e-9  # an eigenvalue below this fraction of the largest counts as zero


def score_lda(context: SelectorContext, ridge: float) -> SelectorResult:
    """S_b·w = θ(S_w + rI)w has the same solutions with the total scatter in place of S_w."""
    X = context.X.centered
    weight = max(ridge * compute_class_scatter(context)[1].mean(), _ZERO_TOLERANCE * X.squared_norms.mean())
    return _score_loadings(*_compute_discriminants(context, weight))


def score_sda(context: SelectorContext, ridge: float, beta: float) -> SelectorResult:
    from scipy.sparse import diags_array

    X, is_labeled = context.X.centered, context.y >= 0
    form = (beta * context.get_graph().laplacian + diags_array(is_labeled.astype(np.float64))).tocsr()
    weight = ridge * is_labeled.sum() * X.variances.mean()
    return _score_loadings(*_compute_discriminants(context, weight, form))


def score_mmc(context: SelectorContext) -> SelectorResult:
    """S_b − S_w = X'(2BB' − I)X, with B the orthonormal class indicators."""
    X = context.X.centered.rescale_columns(context.X.centered.squared_norms.mean() ** -0.5)
    margins, axes = _compute_leading_margins(
        X, compute_target_basis(context), max(1, min(context.n_classes, X.shape[1]) - 1)
    )
    positive_count = int((margins > _ZERO_TOLERANCE).sum())
    if not positive_count:
        add_warning(
            "No direction has more scatter between the classes than within them, so mmc says little about "
            "this data. Try lda or fisher."
        )
    return _score_loadings(axes[:, : max(positive_count, 1)])


def _compute_leading_margins(X: Matrix, basis: Array, n_axes: int) -> tuple[Array, Array]:
    """Return the `n_axes` largest eigenpairs of S_b − S_w, descending."""
    n, d = X.shape
    means = X.tdot(basis)
    if d <= min(n, MAX_DIRECT_SIZE):
        from scipy.linalg import eigh

        values, vectors = eigh(
            2 * means @ means.T - X.compute_covariance(), subset_by_index=(d - n_axes, d - 1)
        )
        return values[::-1], vectors[:, ::-1]
    from scipy.sparse.linalg import LinearOperator, eigsh

    # Shifted by 1, since the tolerance is relative to the eigenvalue and a margin can be 0.
    shifted = LinearOperator((d, d), lambda w: 2 * means @ (w @ means) - X.tdot(X.dot(w)) + w, dtype=float)
    start = np.random.default_rng(0).standard_normal(d)
    values, vectors = eigsh(
        shifted, n_axes, which="LA", v0=start, ncv=min(d, 2 * n_axes + 40), tol=_ZERO_TOLERANCE
    )
    return values[::-1] - 1, vectors[:, ::-1]


def _compute_discriminants(
    context: SelectorContext, ridge: float, form: Sparse | None = None
) -> tuple[Array, Array]:
    """Return the solutions of X'BB'X·w = θ(X'·form·X + ridge·I)w with θ > 0, and each θ divided by the largest."""
    require_distinct_means(context)
    X, basis = context.X.centered, compute_target_basis(context)
    means = X.tdot(basis)
    solved = (
        _solve_iteratively(X, means, ridge, form) if X.is_sparse and min(X.shape) > MAX_DIRECT_SIZE else None
    )
    if solved is None:
        solved = _solve_directly(X, basis, ridge, form)
    values, vectors = np.linalg.eigh(means.T @ solved)
    is_positive = values > max(_ZERO_TOLERANCE, X.precision) * values[-1]
    return solved @ vectors[:, is_positive], values[is_positive] / values[-1]


def _solve_directly(X: Matrix, basis: Array, ridge: float, form: Sparse | None) -> Array:
    """Return (X'·form·X + ridge·I)⁻¹·X'·basis, from a system in the smaller dimension."""
    n, d = X.shape
    if d <= n:
        blocks = (X.tdot(form @ block) for _, block in X.iter_column_blocks())
        total = X.compute_covariance() if form is None else np.hstack(list(blocks))
        return factorize_system(total, ridge, X.precision)(X.tdot(basis))
    total = X.compute_gram() if form is None else form @ X.compute_gram()
    total[np.diag_indices(n)] += ridge
    return X.tdot(np.linalg.solve(total, basis))


def _solve_iteratively(X: Matrix, right: Array, ridge: float, form: Sparse | None) -> Array | None:
    """Return (X'·form·X + ridge·I)⁻¹·right by conjugate gradients, or None if they do not converge."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import LinearOperator, cg

    def multiply(flat: Array) -> Array:
        outputs = X.dot(flat.reshape(right.shape))
        return X.tdot(outputs if form is None else form @ outputs).ravel() + ridge * flat

    diagonal = X.squared_norms if form is None else X.sum_column_squares(form.diagonal())
    solution, status = cg(
        LinearOperator((right.size, right.size), multiply, dtype=float),
        right.ravel(),
        rtol=max(_ZERO_TOLERANCE, 10 * X.precision),
        maxiter=_MAX_CG_ITERATIONS,
        M=diags_array(np.repeat(1 / (diagonal + ridge), right.shape[1])),
    )
    return None if status else solution.reshape(right.shape)


def _score_loadings(axes: Array, axis_weights: Array | float = 1.0) -> SelectorResult:
    return SelectorResult(np.linalg.norm(axes * (axis_weights / np.linalg.norm(axes, axis=0)), axis=1))
