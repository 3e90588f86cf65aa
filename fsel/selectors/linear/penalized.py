"""What the methods with an ℓ1 penalty share: its units, its choice from k, and the form of the result."""

from dataclasses import replace

import numpy as np

from fsel.errors import DataError
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.solvers.sparse_linear.fitting import compute_feature_scores, fit_sparse_model
from fsel.solvers.sparse_linear.problem import ElasticNetPenalty, LinearModel, NewtonLoss, fit_null_model
from fsel.utils.messages import add_warning

# As fractions of the lowest threshold at which every weight is zero.
DEFAULT_PENALTY = 0.1
MIN_PATH_PENALTY = 1e-4


class PenalizedProblem:
    """A loss and a penalty on the centered data. The solvers see it divided by `unit`, its root mean variance.

    Thresholds in arguments and return values are in the units of the data; those of `penalty` and of a model are
    in the solvers' units.
    """

    def __init__(
        self,
        context: SelectorContext,
        loss: NewtonLoss,
        *,
        ridge: float = 0,
        ridge_ratio: float = 0,
        is_grouped: bool = False,
    ) -> None:
        self.loss, self.k, self.unit = loss, context.k, float(np.sqrt(context.X.variances.mean()))
        self.X = context.X.centered.rescale_columns(1 / self.unit)
        self.penalty = ElasticNetPenalty(
            fixed_ridge=ridge / self.unit**2, ridge_ratio=ridge_ratio / self.unit, is_grouped=is_grouped
        )
        self.null_model = fit_null_model(self.X, loss, self.penalty)
        if self.null_model.threshold < 1e-9 * self.X.shape[0]:
            raise DataError(
                "The classes have the same mean in every feature. Try relieff or hsic."
                if context.n_classes
                else "No feature is correlated with the target."
            )

    def set_threshold(self, relative: float | None, absolute: float | None) -> None:
        """Fix the threshold, unless both are None and k is given: then the solver lowers it to select k features."""
        if relative is not None or absolute is not None:
            self.k = None
        relative = relative or (MIN_PATH_PENALTY if self.k else DEFAULT_PENALTY)
        threshold = relative * self.null_model.threshold if absolute is None else absolute / self.unit
        self.penalty = replace(self.penalty, threshold=threshold)

    def fit(self, max_iter: int, tol: float) -> LinearModel:
        return fit_sparse_model(self.X, self.loss, self.penalty, self.null_model, self.k, max_iter, tol)

    def get_threshold(self, model: LinearModel) -> float:
        return model.threshold * self.unit

    def get_relative_threshold(self, model: LinearModel) -> float:
        return model.threshold / self.null_model.threshold

    def build_result(self, model: LinearModel, target_unit: float = 1) -> SelectorResult:
        """`target_unit` is the divisor of the targets of a squared loss, which the result multiplies back."""
        penalty = replace(self.penalty, threshold=model.threshold)
        scores = compute_feature_scores(model, penalty)
        selected_mask = scores > 0
        if not selected_mask.any():
            add_warning(
                "The penalty makes every weight zero, so the features are in the order of the loss's gradient."
            )
        scores[selected_mask] *= target_unit / self.unit
        return SelectorResult(
            scores,
            converged=model.converged,
            iterations=model.iterations,
            objective=(model.loss + penalty.evaluate(model.weights)) * target_unit**2,
            columns={"selected": selected_mask.astype(np.int64)},
        )
