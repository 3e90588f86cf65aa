"""Factorizations X ≈ XWH with a non-negative, nearly orthonormal d×k matrix W, computed from G = X'X alone.

Both minimize ‖X − XWH‖² + α·Tr(W'GWJ) + (ρ/2)‖W'W − I‖² with J = 11' − I, over different sets of H.
"""

from typing import NamedTuple

import numpy as np

from fsel.linalg.feature_gram import GaussianGram, LinearGram
from fsel.linalg.storage import iter_chunk_slices
from fsel.utils.array_types import Array
from fsel.utils.threads import limit_blas_to_one_thread

RIDGE = 1e-4  # the weight of ‖H‖², which keeps H unique where k exceeds the rank of X
_COLUMN_BLOCK_SIZE = 64
_LBFGS_MEMORY = 5
_MIN_DENOMINATOR = 1e-12


class Factorization(NamedTuple):
    W: Array
    converged: bool
    iterations: int
    objective: float


def factorize_by_projection(
    gram: LinearGram | GaussianGram, rows: Array, k: int, alpha: float, rho: float, max_iter: int, tol: float
) -> Factorization:
    """Minimize over an unconstrained H and over the `rows` of W, starting near the selection of the first k.

    The optimal H is (W'GW + RIDGE·I)⁻¹W'G, which makes XWH a projection of X. With it substituted, the objective
    depends only on the blocks of G and G² for `rows`, and L-BFGS-B minimizes it over W ≥ 0.
    """
    from scipy.optimize import Bounds, minimize

    n_rows, identity, trace = len(rows), np.eye(k), float(gram.diagonal.sum())
    columns = np.hstack(
        [gram.get_columns(rows[span]) for span in iter_chunk_slices(n_rows, 1, _COLUMN_BLOCK_SIZE)]
    )
    G, G_squared = columns[rows], columns.T @ columns

    def evaluate_objective(flat: Array) -> tuple[float, Array]:
        W = flat.reshape(n_rows, k)
        GW, deviation = G @ W, W.T @ W - identity
        inner = W.T @ GW
        inverse = np.linalg.inv(inner + RIDGE * identity)
        GH = G_squared @ W @ inverse  # the rows of GH'
        explained = W.T @ GH
        objective = trace - explained.trace() + alpha * (inner.sum() - inner.trace())
        gradient = GW @ (inverse @ explained + alpha * (1 - identity)) - GH + rho * W @ deviation
        return objective + rho / 2 * np.vdot(deviation, deviation), 2 * gradient.ravel()

    # The selection itself is often a stationary point, so each column also gets the rows that it reconstructs.
    start = np.maximum(np.linalg.solve(G[:k, :k] + RIDGE * identity, G[:k]).T, 0)
    with limit_blas_to_one_thread():
        result = minimize(
            evaluate_objective,
            (start / np.linalg.norm(start, axis=0)).ravel(),
            method="L-BFGS-B",
            jac=True,
            bounds=Bounds(0, np.inf),
            options={
                "maxiter": max_iter,
                "maxfun": 100 * max_iter,
                "ftol": tol,
                "gtol": 0,
                "maxcor": _LBFGS_MEMORY,
            },
        )
    W = np.zeros((len(gram.diagonal), k))
    W[rows] = result.x.reshape(n_rows, k)
    # Status 1 is the iteration limit. With status 2 the line search found no decrease above the rounding error.
    return Factorization(W, result.status != 1, max(result.nit, 1), float(result.fun))


def factorize_multiplicatively(
    gram: LinearGram, k: int, alpha: float, rho: float, seed: int, max_iter: int, tol: float
) -> Factorization:
    """Minimize over W, H ≥ 0 by multiplicative updates from a random start."""
    d, rng, identity = len(gram.diagonal), np.random.default_rng(seed), np.eye(k)
    W, H = rng.random((d, k)), rng.random((k, d))
    W /= np.linalg.norm(W, axis=0)
    GW = np.maximum(gram.dot(W), 0)
    iterations, objective, converged = 0, np.inf, False
    while not converged and iterations < max_iter:
        H *= GW.T / (W.T @ GW @ H + _MIN_DENOMINATOR)
        coupling = H @ H.T + alpha * (1 - identity)
        numerator = np.maximum(gram.dot(H.T), 0) + rho * W
        W *= np.sqrt(numerator / (GW @ coupling + rho * W @ (W.T @ W) + _MIN_DENOMINATOR))
        GW, previous_objective = np.maximum(gram.dot(W), 0), objective
        objective = d - 2 * np.vdot(H.T, GW) + np.vdot(W.T @ GW, coupling)
        objective += rho / 2 * np.square(W.T @ W - identity).sum()
        iterations, converged = iterations + 1, abs(previous_objective - objective) <= tol * objective
    return Factorization(W, converged, iterations, objective)
