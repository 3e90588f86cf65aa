"""SPFS through its convex surrogate: a sparse regression onto a square root of the graph (Zhao et al. 2013)."""

from functools import partial

import numpy as np

from fsel.linalg.spectral import compute_largest_eigenpairs
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.penalties import convert_to_result, get_model_matrix, solve_regression_model
from fsel.solvers.ridge import Ridge, solve_group_lasso


def select_spfs_l21(
    context: SelectorContext,
    penalty: float | None,
    similarity: str,
    standardize: bool,
    units: str,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    """Minimize ½‖XW − ΦΛ^(1/2)‖² + λ‖W‖₂₁, for the c largest eigenpairs (Λ, Φ) of the similarity K."""
    X, graph, n_clusters = get_model_matrix(context, standardize), context.get_graph(), context.n_clusters
    K = graph.affinity if similarity == "normalized" else graph.weights
    values, vectors = context.workspace.get_or_compute(
        ("similarity", similarity, graph, n_clusters), lambda: compute_largest_eigenpairs(K, n_clusters)
    )
    targets = vectors * np.sqrt(np.maximum(values, 0))
    solve = partial(solve_group_lasso, Ridge(X), targets, max_iter=max_iter, tol=tol)
    penalty, solution = solve_regression_model(solve, X, targets, context.k, penalty, units)
    context.resolved["absolute_penalty"] = penalty
    return convert_to_result(solution)
