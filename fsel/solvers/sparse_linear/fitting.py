"""The choice of solver for a smooth loss with an elastic net penalty."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.solvers.sparse_linear.newton import NewtonSolver
from fsel.solvers.sparse_linear.path_search import search_threshold
from fsel.solvers.sparse_linear.problem import ElasticNetPenalty, LinearModel, NewtonLoss
from fsel.solvers.sparse_linear.proximal import minimize_by_fista
from fsel.utils.array_types import Array

_MAX_NEWTON_STEPS = 100
_SEARCH_RESOLUTION = 1e-3


def fit_sparse_model(
    X: Matrix,
    loss: NewtonLoss,
    penalty: ElasticNetPenalty,
    start: LinearModel,
    k: int | None,
    max_iter: int,
    tol: float,
) -> LinearModel:
    """Solve at `penalty.threshold`, or if `k` is given at a threshold no lower that selects k features.

    Stop when the maximum KKT violation is below `tol` times the threshold, or after `max_iter` iterations.
    """
    step_limit = min(start.iterations + _MAX_NEWTON_STEPS, max_iter)
    model = NewtonSolver(X, loss, penalty, k, step_limit, tol).solve(start)
    if model.converged or model.iterations >= max_iter:
        return model
    if k is None:
        return minimize_by_fista(X, loss, penalty, model, max_iter, tol)
    # Newton steps that also move the threshold can cycle. Exact solutions at each threshold cannot.
    return follow_path(
        lambda current, previous: fit_sparse_model(X, loss, current, previous, None, max_iter, tol),
        penalty,
        model,
        k,
    )


def follow_path(
    solve: Callable[[ElasticNetPenalty, LinearModel], LinearModel],
    penalty: ElasticNetPenalty,
    model: LinearModel,
    k: int | None,
) -> LinearModel:
    """Do what `fit_sparse_model` does with any `solve`, which maps a penalty and a warm start to a solution."""
    if k is None:
        return solve(penalty, model)

    def solve_at(threshold: float) -> Array:
        nonlocal model
        current = replace(penalty, threshold=threshold)
        model = solve(current, model)
        scores = compute_feature_scores(model, current)
        return np.where(scores > 0, scores / max(scores.max(), 1e-300), scores)

    search_threshold(solve_at, k, model.threshold, (penalty.threshold, np.inf), _SEARCH_RESOLUTION)
    return model


def compute_feature_scores(model: LinearModel, penalty: ElasticNetPenalty) -> Array:
    """Return the summed magnitude of each feature's weights, or if that is zero, gradient norm / threshold − 1."""
    magnitudes = penalty.compute_magnitudes(model.weights).sum(axis=0)
    gains = penalty.compute_gradient_norms(model.gradient) / model.threshold
    return np.where(magnitudes > 0, magnitudes, np.minimum(gains, 1) - 1)
