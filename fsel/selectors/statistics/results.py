"""The design of a test, and its output columns."""

import numpy as np

from fsel.linalg.adjustment import Adjustment
from fsel.selectors.context import SelectorContext
from fsel.selectors.marked_class import find_marked_classes
from fsel.utils.array_types import Array

_RANK_TOLERANCE = 1e-10


class TargetDesign:
    """The class indicators or the continuous target, before and after removing the batches and covariates."""

    def __init__(self, context: SelectorContext) -> None:
        columns = context.one_hot if context.n_classes else context.y[:, None]
        self.centered: Array = columns - columns.mean(axis=0)
        adjustment = context.workspace.adjustment
        self.nuisance = adjustment and Adjustment(adjustment.factors, adjustment.covariates)
        self.residuals = (
            self.centered if self.nuisance is None else self.nuisance.remove_effects(self.centered)
        )
        self.null_degrees_of_freedom = len(columns) - (
            1 if self.nuisance is None else self.nuisance.nuisance_rank
        )
        self.tolerance = _RANK_TOLERANCE * float((self.centered**2).sum())

    def compute_whitening(self, columns: Array) -> Array:
        """Return W such that columns·W is an orthonormal basis of the span of `columns`."""
        eigenvalues, eigenvectors = np.linalg.eigh(columns.T @ columns)
        is_nonzero = eigenvalues > self.tolerance
        return np.asarray(eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero]))


def build_effect_columns(context: SelectorContext, codes: Array | None = None) -> dict[str, Array]:
    """Return `class` and `effect`, from adjusted means. `codes` overrides the marked classes."""
    X = context.X.centered
    if not context.n_classes:
        centered = context.y - context.y.mean()
        return {"effect": X.tdot(centered) / (centered @ centered)}
    one_hot = context.one_hot
    class_means = X.tdot(one_hot / one_hot.sum(axis=0)).T
    if codes is None:
        codes, effects = find_marked_classes(class_means)
    else:
        deviations = class_means[codes, np.arange(len(codes))] - class_means.mean(axis=0)
        effects = deviations * context.n_classes / (context.n_classes - 1)
    if context.n_classes == 2:
        effects = class_means[1] - class_means[0]
    return {"class": np.array(context.class_names, object)[codes], "effect": effects}


def build_significance_columns(p_values: Array) -> dict[str, Array]:
    """Return `p_value`, and `fdr` by the step-up procedure of Benjamini and Hochberg."""
    descending = np.argsort(-p_values)
    adjusted = np.empty(len(p_values))
    adjusted[descending] = np.minimum.accumulate(
        p_values[descending] * len(p_values) / np.arange(len(p_values), 0, -1)
    )
    return {"p_value": p_values, "fdr": adjusted}
