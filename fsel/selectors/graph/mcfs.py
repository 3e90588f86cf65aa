"""MCFS: sparse regressions onto the graph's spectral embedding (Cai, Zhang & He 2010)."""

from functools import lru_cache
from typing import Any

import numpy as np

from fsel.linalg.feature_gram import LinearGram
from fsel.linalg.matrix import Matrix
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.solvers.lasso import Knot, compute_lasso_path
from fsel.utils.array_types import Array

_MAX_VALUES_WITHOUT_SCREENING = 5e6
_MIN_RELATIVE_RIDGE = 1e-9  # keeps the active system definite where k exceeds the rank of X


def select_mcfs(context: SelectorContext, ridge: float, units: str) -> SelectorResult:
    X, k, graph = context.X, context.greedy_step_count, context.get_graph()
    targets = graph.get_spectrum(context.n_clusters + 1)[1][:, 1:] / np.sqrt(graph.degrees)[:, None]
    correlations = X.tdot(targets).T
    unit = X.squared_norms.mean()
    ridge = ridge * unit if units == "relative" else max(ridge, _MIN_RELATIVE_RIDGE * unit)
    correlations = correlations[np.abs(correlations).max(axis=1) > 1e-12 * np.abs(correlations).max()]
    if X.size > _MAX_VALUES_WITHOUT_SCREENING:
        solutions = [_solve_with_screening(X, row, ridge, k) for row in correlations]
    else:
        # One path for each target serves every smaller k.
        cached_paths: dict[str, Any] = context.workspace.get_or_compute(
            ("mcfs", graph, context.n_clusters, ridge), lambda: {"k": 0}
        )
        if cached_paths["k"] < k:
            gram = LinearGram(X)
            get_column = lru_cache(4 * k)(lambda j: gram.get_columns([j])[:, 0])
            cached_paths.update(
                k=k, paths=[compute_lasso_path(get_column, row, ridge, k) for row in correlations]
            )
        solutions = [path[:k][-1] for path in cached_paths["paths"]]
    scores = np.zeros(X.shape[1])
    for active, coefficients, _ in solutions:
        scores[active] = np.maximum(scores[active], np.abs(coefficients) / np.linalg.norm(coefficients))
    return SelectorResult(scores, columns={"selected": (scores > 0).astype(np.int64)})


def _solve_with_screening(X: Matrix, correlations: Array, ridge: float, k: int) -> Knot:
    """Solve on a working set of features, and enlarge it until no other feature violates the KKT conditions."""
    working_set, residual_correlations = np.empty(0, np.intp), np.abs(correlations)
    while True:
        working_set = np.union1d(
            working_set, np.argsort(-residual_correlations)[: 3 * k + len(working_set) // 2]
        )
        submatrix = X.take(working_set)
        knot = compute_lasso_path(
            submatrix.compute_covariance().__getitem__, correlations[working_set], ridge, k
        )[-1]
        weights = np.zeros(len(working_set))
        weights[knot.active] = knot.coefficients
        residual_correlations = np.abs(correlations - X.tdot(submatrix.dot(weights)))
        residual_correlations[working_set] = 0
        if residual_correlations.max() <= max(knot.penalty, 0):
            return knot._replace(active=working_set[knot.active])
