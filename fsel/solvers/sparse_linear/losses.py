"""The losses of linear regression and classification. See `problem` for the shapes."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fsel.utils.array_types import Array

# Maps margins to (summed loss, first derivatives, a function that returns the second derivatives).
MarginFunction = Callable[[Array], tuple[float, Array, Callable[[], Array]]]

_IGNORED_MARGIN = 1e3  # every margin function is zero and flat here


def evaluate_squared_hinge(margins: Array) -> tuple[float, Array, Callable[[], Array]]:
    violations = np.maximum(1 - margins, 0)
    return float(np.vdot(violations, violations)), -2 * violations, lambda: 2.0 * (violations > 0)


def evaluate_logistic(margins: Array) -> tuple[float, Array, Callable[[], Array]]:
    odds = np.exp(-np.abs(margins))
    errors = np.where(margins > 0, odds, 1) / (1 + odds)
    value = np.log1p(odds).sum() - np.minimum(margins, 0).sum()
    return float(value), -errors, lambda: errors * (1 - errors)


def build_huberized_hinge(delta: float) -> MarginFunction:
    """Return the hinge that is quadratic for margins in [1 − delta, 1], and linear below."""

    def evaluate(margins: Array) -> tuple[float, Array, Callable[[], Array]]:
        violations = 1 - margins
        slopes = np.clip(violations / delta, 0, 1)
        value = np.vdot(slopes, violations) - delta / 2 * np.vdot(slopes, slopes)
        return float(value), -slopes, lambda: ((slopes > 0) & (slopes < 1)) / delta

    return evaluate


class SquaredLoss:
    """½‖outputs − targets‖², for `targets` of shape (n_outputs, n_samples)."""

    def __init__(self, targets: Array) -> None:
        self.targets, self.n_outputs = np.ascontiguousarray(targets), len(targets)

    def evaluate(self, outputs: Array) -> tuple[float, Array]:
        residuals = outputs - self.targets
        return float(np.vdot(residuals, residuals)) / 2, residuals

    def compute_hessian(self, outputs: Array, design: Array, output_indices: Array) -> Array:
        hessian: Array = (design @ design.T) * np.equal.outer(output_indices, output_indices)
        return hessian


class MarginLoss:
    """The sum of `function` over the margins of the labeled samples. An unlabeled row of `one_hot` is zero.

    Two classes share one output. More classes have one output each, and either one-versus-rest margins or, if
    `is_joint`, the margins between the output of a sample's class and that of each other class.
    """

    def __init__(self, one_hot: Array, function: MarginFunction, is_joint: bool) -> None:
        indicators = np.ascontiguousarray(one_hot.T)
        labeled = indicators.sum(axis=0)
        self.function, self.is_joint = function, is_joint and len(indicators) > 2
        self.indicators = indicators[1:] if len(indicators) == 2 else indicators
        self.n_outputs = len(self.indicators)
        self.signs = 2 * self.indicators - labeled
        self.margin_mask = (labeled - self.indicators if self.is_joint else self.signs) != 0
        self._offsets = _IGNORED_MARGIN * ~self.margin_mask

    def evaluate(self, outputs: Array) -> tuple[float, Array]:
        value, slopes, _ = self.function(self._compute_margins(outputs))
        return value, self.indicators * slopes.sum(axis=0) - slopes if self.is_joint else self.signs * slopes

    def compute_hessian(self, outputs: Array, design: Array, output_indices: Array) -> Array:
        curvatures = self.function(self._compute_margins(outputs))[2]()
        if not self.is_joint:
            return _compute_diagonal_blocks(design, output_indices, curvatures)
        # The margin between a sample's class a and class b links only the weights of the outputs a and b.
        couplings = np.zeros((len(design), len(design)))
        for output, weights in enumerate(_slice_by_output(output_indices, self.n_outputs)):
            samples = np.flatnonzero(self.indicators[output])
            part = design.take(samples, axis=1)
            couplings[weights] = (
                part[weights] @ (part * curvatures[:, samples].astype(part.dtype)[output_indices]).T
            )
        diagonals = curvatures + self.indicators * curvatures.sum(axis=0)
        hessian: Array = _compute_diagonal_blocks(design, output_indices, diagonals) - couplings - couplings.T
        return hessian

    def _compute_margins(self, outputs: Array) -> Array:
        margins: Array = (
            np.einsum("ij,ij->j", self.indicators, outputs) - outputs
            if self.is_joint
            else self.signs * outputs
        )
        margins += self._offsets
        return margins


class MultinomialLoss:
    """The negative log likelihood of the softmax model. Every sample is labeled."""

    def __init__(self, one_hot: Array) -> None:
        self.indicators, self.n_outputs = np.ascontiguousarray(one_hot.T), one_hot.shape[1]

    def evaluate(self, outputs: Array) -> tuple[float, Array]:
        outputs = outputs - outputs.max(axis=0)
        odds = np.exp(outputs)
        totals = odds.sum(axis=0)
        return float(
            np.log(totals).sum() - np.vdot(self.indicators, outputs)
        ), odds / totals - self.indicators

    def compute_hessian(self, outputs: Array, design: Array, output_indices: Array) -> Array:
        # The floor keeps subnormal numbers, which are slow, out of float32 products.
        probabilities = np.maximum(self.evaluate(outputs)[1] + self.indicators, 1e-12).astype(design.dtype)
        weighted = probabilities[output_indices]
        weighted *= design
        hessian = -(weighted @ weighted.T).astype(np.float64)
        blocks = _compute_diagonal_blocks(design, output_indices, probabilities * (1 - probabilities))
        return np.where(np.equal.outer(output_indices, output_indices), blocks, hessian)


def build_logistic_loss(one_hot: Array, is_joint: bool) -> MarginLoss | MultinomialLoss:
    is_multinomial = is_joint and one_hot.shape[1] > 2
    return MultinomialLoss(one_hot) if is_multinomial else MarginLoss(one_hot, evaluate_logistic, False)


def _slice_by_output(output_indices: Array, n_outputs: int) -> list[slice]:
    bounds = np.searchsorted(output_indices, np.arange(n_outputs + 1))
    return [slice(start, stop) for start, stop in pairwise(bounds.tolist())]


def _compute_diagonal_blocks(design: Array, output_indices: Array, curvatures: Array) -> Array:
    """Return the Hessian of a loss whose second derivatives between different outputs are zero."""
    hessian = np.zeros((len(design), len(design)))
    roots = np.sqrt(np.maximum(curvatures, 1e-20)).astype(design.dtype)
    for output, weights in enumerate(_slice_by_output(output_indices, len(curvatures))):
        scaled = design[weights] * roots[output]
        hessian[weights, weights] = scaled @ scaled.T
    return hessian
