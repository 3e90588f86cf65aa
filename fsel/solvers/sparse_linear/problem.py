"""The parts of a sparse linear problem, and its solution.

Weights have the shape (n_outputs, n_features), and the outputs WX' + b have the shape (n_outputs, n_samples).
The columns of X are centered and have a variance of about 1. The intercepts b are not penalized.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.utils.array_types import Array


class Loss(Protocol):
    n_outputs: int

    def evaluate(self, outputs: Array) -> tuple[float, Array]:
        """Return the loss and its gradient with respect to `outputs`."""


class NewtonLoss(Loss, Protocol):
    def compute_hessian(self, outputs: Array, design: Array, output_indices: Array) -> Array:
        """Return the Hessian with respect to m weights.

        Weight i adds row i of `design`, of shape (m, n_samples), to the output `output_indices[i]`. The indices
        are sorted. Products use the dtype of `design`.
        """


@dataclass(frozen=True)
class ElasticNetPenalty:
    """threshold·Σ factors·|W| + ridge·‖W‖²/2, where ridge = fixed_ridge + ridge_ratio·threshold.

    If `is_grouped`, |W| is the Euclidean norm of each feature's weights, and the loss must have the same Hessian
    for every output and none between outputs.
    """

    threshold: float = 1.0
    fixed_ridge: float = 0.0
    ridge_ratio: float = 0.0
    factors: Array | float = 1.0  # a scalar, or one value per weight
    is_grouped: bool = False
    min_working_set_size: int = 100

    @property
    def ridge(self) -> float:
        return self.fixed_ridge + self.ridge_ratio * self.threshold

    def compute_magnitudes(self, values: Array) -> Array:
        magnitudes: Array = np.linalg.norm(values, axis=0)[None] if self.is_grouped else np.abs(values)
        return magnitudes

    def compute_gradient_norms(self, gradient: Array) -> Array:
        norms: Array = (self.compute_magnitudes(gradient) / self.factors).max(axis=0)
        return norms

    def shrink_weights(self, weights: Array, step: float, features: Array | slice) -> Array:
        factors = self.factors[:, features] if isinstance(self.factors, np.ndarray) else self.factors
        bounds = step * self.threshold * factors
        kept_fractions = 1 - bounds / np.maximum(self.compute_magnitudes(weights), bounds)
        shrunken: Array = weights * kept_fractions / (1 + step * self.ridge)
        return shrunken

    def evaluate(self, weights: Array) -> float:
        norm = (self.factors * self.compute_magnitudes(weights)).sum()
        return float(self.threshold * norm + self.ridge / 2 * np.vdot(weights, weights))


@dataclass(frozen=True)
class LinearModel:
    weights: Array
    intercepts: Array
    outputs: Array
    gradient: Array  # of the loss, with respect to the weights
    loss: float
    threshold: float  # the penalty's threshold at which this is a solution
    converged: bool = True
    iterations: int = 0  # including those of the model that it started from


def fit_null_model(X: Matrix, loss: NewtonLoss, penalty: ElasticNetPenalty) -> LinearModel:
    """Return the model with W = 0 and optimal intercepts, at the lowest threshold at which it is a solution."""
    n_samples, n_features = X.shape
    ones, output_indices = np.ones((loss.n_outputs, n_samples)), np.arange(loss.n_outputs)
    outputs = np.zeros_like(ones)
    value, slopes = loss.evaluate(outputs)
    damping = 1e-6 * n_samples
    while np.abs(gradient := slopes.sum(axis=1)).max() > 1e-11 * n_samples and damping < 1e6 * n_samples:
        hessian = loss.compute_hessian(outputs, ones, output_indices) + damping * np.eye(loss.n_outputs)
        trial_outputs = outputs - np.linalg.solve(hessian, gradient)[:, None]
        trial_value, trial_slopes = loss.evaluate(trial_outputs)
        if trial_value < value:
            outputs, value, slopes = trial_outputs, trial_value, trial_slopes
            damping = max(damping / 10, 1e-6 * n_samples)
        else:
            damping *= 100
    gradient = X.tdot(slopes.T).T
    threshold = float(penalty.compute_gradient_norms(gradient).max())
    return LinearModel(
        np.zeros((loss.n_outputs, n_features)), outputs[:, 0], outputs, gradient, value, threshold
    )
