"""The moderated F test of Smyth (2004)."""

import numpy as np

from fsel.errors import DataError, format_option
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.statistics.results import TargetDesign, build_effect_columns, build_significance_columns
from fsel.solvers.special_functions import compute_f_tail, compute_polygamma, invert_trigamma
from fsel.utils.array_types import Array

_MAX_PRIOR_DOF = 1e6  # for the p-value, which then equals its limit
_MIN_VARIANCE_RATIO = 1e-5  # to the median, so that a variance of 0 has a logarithm


def score_moderated_f(context: SelectorContext, trend: bool | None) -> SelectorResult:
    X, design = context.X.centered, TargetDesign(context)
    # The adjustment left the target's effect in X, so this regression gives the joint model's coefficients.
    whitening = design.compute_whitening(design.centered)
    projections = X.tdot(design.centered @ whitening)
    residual_squares = np.maximum(X.shape[0] * X.variances - (projections**2).sum(axis=1), 0)
    residual_basis = design.residuals @ design.compute_whitening(design.residuals)
    target_squares = ((projections @ (whitening.T @ design.residuals.T @ residual_basis)) ** 2).sum(axis=1)
    target_dof = residual_basis.shape[1]
    residual_dof = design.null_degrees_of_freedom - target_dof
    if residual_dof < 1:
        raise DataError(
            f"The target and the covariates leave no degrees of freedom for the variance in {X.shape[0]} samples. "
            f"A test needs replicates, or fewer {format_option('covariates')}."
        )

    trend = context.normalization in ("tmm", "lognorm") if trend is None else trend
    variances = residual_squares / residual_dof
    prior_variances, prior_dof = estimate_prior(variances, residual_dof, context.X.mean if trend else None)
    context.resolved.update(trend=trend, prior_df=prior_dof if prior_dof < np.inf else None)
    weight = residual_dof / (residual_dof + prior_dof)
    statistics = target_squares / target_dof / (weight * variances + (1 - weight) * prior_variances)
    total_dof = min(residual_dof + prior_dof, residual_dof * len(variances), residual_dof + _MAX_PRIOR_DOF)
    p_values = compute_f_tail(statistics, target_dof, total_dof)
    return SelectorResult(
        statistics, columns=build_effect_columns(context) | build_significance_columns(p_values)
    )


def estimate_prior(variances: Array, dof: int, means: Array | None) -> tuple[Array, float]:
    """Return (prior_variances, prior_dof) of a scaled F distribution, by the moments of the log variances."""
    variances = np.maximum(variances, _MIN_VARIANCE_RATIO * (np.median(variances) or variances.mean() or 1))
    if len(variances) == 1:
        return variances, 0.0
    logs = np.log(variances) - compute_polygamma(0, dof / 2) + np.log(dof / 2)
    basis = np.ones((len(logs), 1)) if means is None else _build_natural_spline_basis(means)
    coefficients, _, rank, _ = np.linalg.lstsq(basis, logs, rcond=None)
    fitted = basis @ coefficients
    excess_variance = ((logs - fitted) ** 2).sum() / (len(logs) - rank) - compute_polygamma(1, dof / 2)
    if excess_variance <= 0:
        return np.full(len(logs), variances.mean()) if means is None else np.exp(fitted), np.inf
    half_dof = invert_trigamma(excess_variance)
    return np.exp(fitted + compute_polygamma(0, half_dof) - np.log(half_dof)), 2 * half_dof


def _build_natural_spline_basis(x: Array) -> Array:
    """Return a cubic basis with up to 4 knots at equally spaced quantiles. Fewer features get fewer knots."""
    n_knots = 1 + sum(len(x) >= threshold for threshold in (3, 6, 30))
    x = (x - x.mean()) / (x.std() or 1)
    knots = np.unique(np.quantile(x, np.linspace(0, 1, n_knots)))
    cubics = [np.maximum(x - knot, 0) ** 3 / (knots[-1] - knot) for knot in knots[:-1]]
    columns = [np.ones(len(x)), x, *(cubic - cubics[-1] for cubic in cubics[:-1])]
    return np.column_stack(columns[: len(knots)])
