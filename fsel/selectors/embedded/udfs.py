"""UDFS: an orthogonal, row-sparse projection that discriminates locally (Yang et al. 2011)."""

import numpy as np
from scipy.sparse import coo_array

from fsel.linalg.graph import require_distinct_samples
from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import iter_chunk_slices, to_float64
from fsel.linalg.workspace import Workspace
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.penalties import (
    MIN_PATH_PENALTY,
    clip_penalty_to_precision,
    convert_to_result,
    get_model_matrix,
    search_penalty,
)
from fsel.solvers.orthogonal import Scatter, SparseSubspace, orthonormalize_columns
from fsel.solvers.reweighting import Solution, compute_row_norms
from fsel.solvers.whitened import WhitenedSubspace
from fsel.utils.array_types import Array, Sparse

_MAX_SAMPLES_FOR_GRAM = 5000
_MIN_START_ROWS = 300
_LOCATING_TOL = 5e-3
# As a fraction of k. The support sizes of neighboring local minima differ by about this much.
_PATH_SLACK = 0.1
_PATH_START = 0.1  # γ in units of the mean diagonal of M, at which about 100 rows are non-zero
_WHITENED_PATH_START = 0.3  # the same for orthonormal projections


def select_udfs(
    context: SelectorContext,
    gamma: float | None,
    ridge: float,
    solver: str,
    orthonormal: str | None,
    standardize: bool | None,
    units: str,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    """Minimize Tr(W'MW) + γ‖W‖₂₁ with M = X'AX, for orthonormal weights W or projections XW."""
    path_k = context.k if gamma is None and solver == "active-set" else None
    orthonormal = orthonormal or ("projections" if path_k else "weights")
    standardize = orthonormal == "weights" if standardize is None else standardize
    X, neighbors = get_model_matrix(context, standardize).centered, context.get_neighbors()
    require_distinct_samples(neighbors)
    ridge *= neighbors.squared_distances.mean() if units == "relative" else 1

    def build_scatter() -> tuple[Scatter, Array]:
        A = build_local_discriminant(context.workspace, neighbors.indices, ridge)
        return Scatter(X, A.dot, is_definite=True), X.compute_quadratic_forms(A)

    key = ("udfs", *context.graph_options.items(), ridge, standardize)
    scatter, diagonal = context.workspace.get_or_compute(key, build_scatter)
    mean_diagonal = diagonal.mean()
    gamma = (gamma or 1) * (mean_diagonal if units == "relative" else 1)
    gamma = clip_penalty_to_precision(gamma, mean_diagonal, X)
    context.resolved.update(
        orthonormal=orthonormal, standardize=standardize, absolute_gamma=gamma, absolute_ridge=ridge
    )
    loadings = X.tdot(context.workspace.get_components(context.n_clusters).scores)
    if orthonormal == "projections":  # the centered indicators of c clusters span c − 1 dimensions
        start = loadings[:, : max(context.n_clusters - 1, 1)]
        whitened = WhitenedSubspace(scatter, start, mean_diagonal, max_iter, tol)
        if not path_k:
            return convert_to_result(whitened.solve(gamma, whitened.initialize_scales(_MIN_START_ROWS)))
        context.resolved["absolute_gamma"], solution = _search_whitened_path(whitened, path_k)
        return convert_to_result(solution)

    start = axes = orthonormalize_columns(loadings)
    if solver == "eigen":
        subspace = SparseSubspace(scatter, start, mean_diagonal, max_iter, tol)
        norms, _, iterations, objective = subspace.solve_without_pruning(
            gamma, _compute_initial_scales(X, axes.shape[1])
        )
        return SelectorResult(norms, iterations=iterations, objective=objective)

    # The paper's first step. Where M has a null space it is arbitrary, and from within it no γ adds further rows.
    if scatter.is_explicit and not path_k:
        eigenvectors = context.workspace.get_or_compute(
            (*key, "eigenvectors"), lambda: np.linalg.eigh(scatter.explicit)[1]
        )
        start = eigenvectors[:, : context.n_clusters]
    solve = SparseSubspace(scatter, start, mean_diagonal, max_iter, tol).solve
    if path_k:
        bounds = MIN_PATH_PENALTY * mean_diagonal, 10 * mean_diagonal
        context.resolved["absolute_gamma"], solution = search_penalty(
            solve, path_k, _PATH_START * mean_diagonal, bounds, slack=int(_PATH_SLACK * path_k)
        )
    else:
        solution = solve(gamma)
    # Zero rows follow by the norm of their principal loadings, divided by their relative local scatter.
    roughness = np.maximum(diagonal / mean_diagonal * X.variances.mean() / X.variances, 1e-12)
    scores = np.where(
        solution.scores > 0, solution.scores, -roughness / (roughness + compute_row_norms(axes))
    )
    return convert_to_result(solution._replace(scores=scores))


def _search_whitened_path(subspace: WhitenedSubspace, k: int) -> tuple[float, Solution]:
    """Locate γ with approximate solutions, which have a few more rows than converged ones, and then converge."""
    unit, tol, slack = subspace.diagonal_scale, subspace.tol, int(_PATH_SLACK * k)
    bounds = MIN_PATH_PENALTY * unit, 100 * unit
    row_norms = subspace.initialize_scales(max(_MIN_START_ROWS, 2 * k))
    subspace.tol = max(tol, _LOCATING_TOL)
    gamma, solution = search_penalty(
        subspace.solve, k + slack // 2, _WHITENED_PATH_START * unit, bounds, row_norms, slack // 2
    )
    subspace.tol = tol
    return search_penalty(subspace.solve, k, gamma, bounds, np.maximum(solution.scores, 0), slack)


def _compute_initial_scales(X: Matrix, n_columns: int) -> Array:
    """Return the row scales of the paper's Q = I, unless its first W is an arbitrary basis within the null space of X.

    In that case return the root mean square row norms of all such bases, which no eigensolver affects.
    """
    n_samples, n_features = X.shape
    if n_features < n_samples + n_columns:
        return np.full(n_features, 0.5)
    eigenvalues, eigenvectors = np.linalg.eigh(X.compute_gram())
    kept = eigenvalues > 100 * X.precision * eigenvalues[-1]
    leverages = compute_row_norms(X.tdot(eigenvectors[:, kept] / np.sqrt(eigenvalues[kept]))) ** 2
    return to_float64(np.sqrt(np.maximum(1 - leverages, 1e-12) * n_columns / (n_features - kept.sum())))


def build_local_discriminant(workspace: Workspace, neighbors: Array, ridge: float) -> Sparse:
    """Return A = Σ_i H(Z_i·Z_i' + λI)⁻¹H, where Z_i holds the centered rows of sample i and its neighbors."""
    n, size = len(neighbors), neighbors.shape[1] + 1
    patches = np.column_stack([np.arange(n), neighbors])
    H = np.eye(size) - 1 / size
    blocks = H @ np.linalg.inv(H @ _compute_patch_products(workspace, patches) @ H + ridge * np.eye(size)) @ H
    rows, columns = np.broadcast_arrays(patches[:, :, None], patches[:, None, :])
    return coo_array((blocks.ravel(), (rows.ravel(), columns.ravel())), shape=(n, n)).tocsr()


def _compute_patch_products(workspace: Workspace, patches: Array) -> Array:
    """Return the inner products between the samples of each patch."""
    n, size = patches.shape
    if n <= min(workspace.shape[1], _MAX_SAMPLES_FOR_GRAM):
        return workspace.centered_gram[patches[:, :, None], patches[:, None, :]]
    products = np.zeros((n, size, size))
    for _, block in workspace.matrix.centered.iter_column_blocks():
        for span in iter_chunk_slices(n, size * block.shape[1], 2**17):
            rows = block[patches[span]]
            products[span] += rows @ rows.transpose(0, 2, 1)
    return products
