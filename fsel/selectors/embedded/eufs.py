"""EUFS: a robust factorization into cluster indicators and row-sparse centers (Wang, Tang & Liu 2015)."""

import numpy as np

from fsel.linalg.graph import Graph
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.embedded.pseudo_labels import initialize_indicators, normalize_columns
from fsel.selectors.penalties import (
    MIN_PATH_PENALTY,
    compute_noise_threshold,
    convert_to_result,
    get_model_matrix,
    search_penalty,
)
from fsel.solvers.reweighting import Solution, compute_row_norms, compute_row_scores
from fsel.utils.array_types import Array

_NEWTON_ITERATIONS = 4
_MIN_RELATIVE_ERROR = (
    1e-3  # as a fraction of the mean sample norm; bounds the weight of a sample that is fitted exactly
)


def select_eufs(
    context: SelectorContext,
    alpha: float | None,
    beta: float,
    initialization: str,
    standardize: bool,
    units: str,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    """Minimize ‖X − UV'‖₂₁ + α‖V‖₂₁ + β·Tr(U'LU) subject to U'U = I and U ≥ 0.

    The constraints leave one non-zero in each row of U. Each step weighs the samples by their inverse
    errors, which turns the first norm into a square, and then updates V and U in turn.
    """
    X, graph = get_model_matrix(context, standardize), context.get_graph()
    squares = X.row_squared_norms
    min_error = _MIN_RELATIVE_ERROR * np.sqrt(squares).mean()
    errors = np.maximum(np.sqrt(squares), min_error)
    beta_unit = errors.sum() / context.n_clusters
    beta *= beta_unit if units == "relative" else 1
    U = initialize_indicators(context, graph, beta_unit / (beta_unit + beta), initialization)

    def solve(penalty: float, _: Array | None) -> Solution:
        """Continue from the U and the errors of the previous call."""
        nonlocal U, errors
        gradient_norms = np.zeros(X.shape[1])
        for iteration in range(1, max_iter + 1):  # noqa: B007
            weighted = U / errors[:, None]
            products = X.tdot(weighted)
            V = _update_centers(products, np.einsum("iq,iq->q", U, weighted), penalty)
            gradient_norms, previous_norms = compute_row_norms(products), gradient_norms
            similarities, center_squares = X.dot(V), compute_row_norms(V.T) ** 2
            U = _update_indicators(
                U, similarities / errors[:, None], center_squares / errors[:, None], graph, beta
            )
            exact_errors = np.sqrt(
                np.maximum(squares + (U * (U * center_squares - 2 * similarities)).sum(axis=1), 0)
            )
            errors = np.maximum(exact_errors, min_error)
            change = float(
                np.linalg.norm(gradient_norms - previous_norms) / (np.linalg.norm(gradient_norms) or 1)
            )
            if change < tol:
                break
        norms = compute_row_norms(V)
        objective = (
            exact_errors.sum() + penalty * norms.sum() + beta * np.vdot(U, graph.normalized_laplacian @ U)
        )
        gains = gradient_norms / (min(penalty, 1e3 * gradient_norms.max()) or 1)
        return Solution(compute_row_scores(norms, gains), change < tol, iteration, objective)

    noise_penalty = compute_noise_threshold(X, U) / errors.mean()
    if alpha is None and context.k:
        # A larger α would only shrink V towards zero: given U, the order of the rows does not depend on it.
        initial_norms = np.append(np.sort(compute_row_norms(X.tdot(U / errors[:, None])))[::-1], 0)
        start = initial_norms[context.k - 1 : context.k + 1].mean()
        alpha, solution = search_penalty(
            solve, context.k, start, (MIN_PATH_PENALTY * noise_penalty, noise_penalty)
        )
    else:
        alpha = (alpha or 1) * (noise_penalty if units == "relative" else 1)
        solution = solve(alpha, None)
    context.resolved.update(absolute_alpha=alpha, absolute_beta=beta)
    return convert_to_result(solution)


def _update_centers(products: Array, cluster_weights: Array, alpha: float) -> Array:
    """Return, for each row b of `products`, the minimizer of Σ_q (cluster_weights_q·v_q²/2 − b_q·v_q) + α‖v‖."""
    V, excess = np.zeros_like(products), compute_row_norms(products) - alpha
    active = np.flatnonzero(excess > 0)
    b, norm = products[active], excess[active, None] / cluster_weights.max()
    for _ in range(_NEWTON_ITERATIONS):  # on 1/‖b/(cluster_weights·norm + α)‖ = 1, which is nearly linear
        inverse = 1 / (cluster_weights * norm + alpha)
        terms = np.square(b * inverse)
        total = terms.sum(axis=1)
        norm += (total * (np.sqrt(total) - 1) / ((terms * inverse) @ cluster_weights))[:, None]
    V[active] = b * norm / (cluster_weights * norm + alpha)
    return V


def _update_indicators(
    U: Array, similarities: Array, center_squares: Array, graph: Graph, beta: float
) -> Array:
    """Assign each sample its best cluster and value, given the Lagrange multipliers of U's unit columns."""
    numerator = np.maximum(similarities + 2 * beta * (graph.affinity @ U + U), 0)
    multipliers = np.maximum(np.einsum("iq,iq->q", U, numerator - center_squares * U), 0)
    values = numerator / np.maximum(center_squares + multipliers, 1e-300)
    assignments = (values * numerator).argmax(axis=1)
    return normalize_columns(values * (assignments[:, None] == np.arange(U.shape[1])))
