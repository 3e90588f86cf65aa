"""LMSL: a row-sparse projection with a large margin between expected hits and misses (Liu et al. 2013)."""

import numpy as np

from fsel.errors import DataError, format_parameter
from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import iter_chunk_slices, to_float64
from fsel.preprocessing.folds import assign_stratified_folds
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.penalties import (
    MIN_PATH_PENALTY,
    build_centered_targets,
    clip_penalty_to_precision,
    convert_to_result,
    search_penalty,
)
from fsel.solvers.orthogonal import Scatter, SparseSubspace
from fsel.solvers.reweighting import compute_row_norms
from fsel.utils.array_types import Array
from fsel.utils.memory import require_memory

_DEFAULT_GAMMA = 0.1


def select_lmsl(
    context: SelectorContext,
    gamma: float | None,
    width: float,
    block: int,
    units: str,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    """Minimize Tr(W'MW) + γ‖W‖₂₁ subject to W'W = I, with M = Σ_ij (h_ij − o_ij)(x_i − x_j)(x_i − x_j)'/n."""
    X = context.X.centered
    scatter = Scatter(X, _MarginLaplacian(context, X, width, block).multiply, is_definite=False)
    class_axes = np.linalg.svd(X.tdot(build_centered_targets(context)), full_matrices=False)[0]
    start = class_axes[:, : context.n_classes - 1]
    half_gradient = scatter.dot(start)
    max_gradient = max(2 * compute_row_norms(half_gradient).max(), 1e-100)
    subspace = SparseSubspace(scatter, start, float(np.linalg.norm(half_gradient, 2)), max_iter, tol)
    if gamma is None and context.k:
        # γ is only lowered. Raising it to exactly k rows takes many solves of this non-convex problem.
        bounds = MIN_PATH_PENALTY * max_gradient, _DEFAULT_GAMMA * max_gradient
        gamma, solution = search_penalty(subspace.solve, context.k, bounds[1], bounds)
    else:
        gamma = (gamma or _DEFAULT_GAMMA) * (max_gradient if units == "relative" else 1)
        gamma = clip_penalty_to_precision(gamma, max_gradient, X)
        solution = subspace.solve(gamma)
    context.resolved["absolute_gamma"] = gamma
    margins = compute_row_norms(scatter.dot(subspace.solutions[gamma]))
    return convert_to_result(
        solution._replace(scores=np.where(solution.scores > 0, margins, solution.scores))
    )


class _MarginLaplacian:
    """The A of M = X'AX, which is block diagonal over stratified blocks of at most `block_size` samples."""

    def __init__(self, context: SelectorContext, X: Matrix, width: float, block_size: int) -> None:
        n_samples = X.shape[0]
        n_blocks = -(-n_samples // block_size)
        require_memory(8 * n_samples * (n_samples // n_blocks), "lmsl", f"Lower {format_parameter('block')}.")
        shuffle = context.workspace.draw_random_rows(1, context.seed)[:, 0]
        block_ids = assign_stratified_folds(context.y, n_blocks, shuffle)
        self._blocks: list[tuple[Array, Array]] = []
        for rows in (np.flatnonzero(block_ids == block_id) for block_id in range(n_blocks)):
            gram = (X if n_blocks == 1 else X.take(rows=rows)).compute_gram()
            laplacian = _convert_to_laplacian(gram, context.y[rows], width)
            laplacian /= n_samples
            self._blocks.append((rows, laplacian))

    def multiply(self, right: Array) -> Array:
        product = np.empty_like(right)
        for rows, laplacian in self._blocks:
            product[rows] = laplacian @ right[rows]
        return product


def _convert_to_laplacian(gram: Array, classes: Array, width: float) -> Array:
    """Overwrite `gram` with the Laplacian of the symmetrized weights h − o."""
    n, norms, distances = len(gram), gram.diagonal().copy(), gram
    for span in iter_chunk_slices(n, n):
        distances[span] = np.sqrt(np.maximum(norms[span, None] + norms - 2 * gram[span], 0))
    np.fill_diagonal(distances, np.inf)
    mean_nearest = distances.min(axis=1).mean()
    if mean_nearest <= 1e-6 * np.sqrt(norms.mean()):
        raise DataError(
            "Every sample has a duplicate, so the kernel width of lmsl is 0. Remove the repeated rows."
        )
    A = distances
    for span in iter_chunk_slices(n, n):
        is_hit, exponents = classes[span, None] == classes, distances[span] / (width * mean_nearest)
        A[span] = _compute_softmin(exponents, ~is_hit) - _compute_softmin(exponents, is_hit)
    A += A.T
    np.fill_diagonal(A, -A.sum(axis=1))
    return A


def _compute_softmin(exponents: Array, mask: Array) -> Array:
    """Return exp(−exponents) within `mask`, normalized to sum to 1 in each row that has a finite entry there."""
    exponents = np.where(mask, exponents, np.inf)
    weights = np.exp(np.minimum(exponents.min(axis=1, keepdims=True), 1e300) - exponents)
    return to_float64(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1))
