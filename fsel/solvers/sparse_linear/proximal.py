"""Accelerated proximal gradient steps on a working set, for large supports and for general penalties."""

from typing import Protocol

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.solvers.sparse_linear.problem import LinearModel, Loss
from fsel.utils.array_types import Array

_ERROR_REDUCTION = 0.1  # on one working set
_STEP_GROWTH = 1.1


class Penalty(Protocol):
    @property
    def min_working_set_size(self) -> int: ...

    @property
    def threshold(self) -> float:
        """The gradient norm above which a feature gets a non-zero weight."""

    def shrink_weights(self, weights: Array, step: float, features: Array | slice) -> Array:
        """Apply the proximal operator to the weights of `features`."""

    def compute_gradient_norms(self, gradient: Array) -> Array:
        """Return for each feature the norm that is compared with `threshold`."""


def minimize_by_fista(
    X: Matrix, loss: Loss, penalty: Penalty, start: LinearModel | None, max_iter: int, tol: float
) -> LinearModel:
    """Stop when the maximum KKT violation is below `tol * penalty.threshold`, or after `max_iter` iterations."""
    n_samples, n_features = X.shape
    weights = np.zeros((loss.n_outputs, n_features)) if start is None else start.weights.copy()
    state = _FistaState(loss, penalty, n_samples, start)
    while True:
        value, slopes = loss.evaluate(state.outputs)
        gradient = X.tdot(slopes.T).T
        change = penalty.shrink_weights(weights - state.step * gradient, state.step, slice(None)) - weights
        error = max(np.abs(change).max() / state.step, np.abs(slopes.sum(axis=1)).max()) / penalty.threshold
        if error < tol or state.iterations >= max_iter:
            return LinearModel(
                weights,
                state.intercepts,
                state.outputs,
                gradient,
                value,
                penalty.threshold,
                error < tol,
                state.iterations,
            )
        active_mask = weights.any(axis=0)
        size = max(penalty.min_working_set_size, int(1.5 * active_mask.sum()))
        keys = np.where(active_mask, -np.inf, -penalty.compute_gradient_norms(gradient))
        features = np.sort(np.argsort(keys, kind="stable")[:size])
        weights[:, features] = state.take_steps(
            X.take(features), features, weights[:, features], max(_ERROR_REDUCTION * error, tol / 2), max_iter
        )


class _FistaState:
    """FISTA with gradient restarts, and a step size that adapts to the local curvature."""

    def __init__(self, loss: Loss, penalty: Penalty, n_samples: int, start: LinearModel | None) -> None:
        self.loss, self.penalty, self.step = loss, penalty, 1 / n_samples
        self.intercepts = np.zeros(loss.n_outputs) if start is None else start.intercepts
        self.outputs = np.zeros((loss.n_outputs, n_samples)) if start is None else start.outputs
        self.iterations = 0 if start is None else start.iterations

    def take_steps(self, X: Matrix, features: Array, weights: Array, tol: float, max_iter: int) -> Array:
        """Return the new `weights` of `features`, whose columns X holds."""
        current = extrapolated = np.column_stack([weights, self.intercepts])
        extrapolated_outputs, steps_since_restart = self.outputs, 0
        while self.iterations < max_iter:
            self.iterations += 1
            slopes = self.loss.evaluate(extrapolated_outputs)[1]
            gradient = np.column_stack([X.tdot(slopes.T).T, slopes.sum(axis=1)])
            self.step *= _STEP_GROWTH
            while True:
                trial = extrapolated - self.step * gradient
                trial[:, :-1] = self.penalty.shrink_weights(trial[:, :-1], self.step, features)
                outputs, change = (
                    np.add(X.dot(trial[:, :-1].T).T, trial[:, -1:], order="C"),
                    trial - extrapolated,
                )
                has_converged = np.abs(change).max() <= tol * self.step * self.penalty.threshold
                curvature = np.vdot(self.loss.evaluate(outputs)[1] - slopes, outputs - extrapolated_outputs)
                if has_converged or self.step * curvature <= np.vdot(change, change):
                    break
                self.step /= 2
            steps_since_restart = 0 if np.vdot(change, trial - current) < 0 else steps_since_restart + 1
            momentum = steps_since_restart / (steps_since_restart + 3)
            extrapolated = trial + momentum * (trial - current)
            extrapolated_outputs = outputs + momentum * (outputs - self.outputs)
            current, self.outputs = trial, outputs
            if has_converged:
                break
        self.intercepts = current[:, -1]
        return current[:, :-1]
