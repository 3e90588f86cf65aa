"""The candidates of `panel`, and the Gaussian model of the classes that its search uses."""

import numpy as np

from fsel.errors import DataError
from fsel.linalg.matrix import Matrix
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.marked_class import find_marked_classes
from fsel.selectors.panel.search import search_panel
from fsel.utils.array_types import Array

CANDIDATE_COUNT = 500
MAX_STEP_COUNT = 200
SCREENING_PRIOR_WEIGHT = 0.1
SEARCH_PRIOR_WEIGHT = 0.7
# The standard deviation of the log variances above which the features are taken to have different units.
COMMON_UNIT_SPREAD = 1.5
COVARIANCE_PRIOR_DOF = 1000
DUPLICATE_WEIGHT = 0.9


def select_panel(context: SelectorContext) -> SelectorResult:
    X = context.X.centered
    means, group_sizes = _compute_group_means(X, context)
    dof = max(X.shape[0] - len(means), 1)
    # The floor keeps rounding errors out of the correlations of a feature that is constant within classes.
    within = np.maximum(X.squared_norms - group_sizes @ means**2, X.precision**0.5 * X.squared_norms) / dof
    scales = np.sqrt(_moderate_variances(within, X.variances, SCREENING_PRIOR_WEIGHT))
    codes, effects = find_marked_classes(means / scales)
    if np.abs(effects).max() < 1e-9:
        raise DataError("No feature has a mean that depends on the target. Try relieff or hsic.")

    candidates = _screen_features(np.abs(means - means.mean(axis=0)) / scales)
    means, within = means[:, candidates], within[candidates]
    scatter = X.take(candidates).compute_covariance() - (means.T * group_sizes) @ means
    variances = _moderate_variances(within, X.variances[candidates], SEARCH_PRIOR_WEIGHT)
    covariance = _shrink_covariance(scatter / dof, within, variances, dof)
    step_count = min(context.k or MAX_STEP_COUNT, MAX_STEP_COUNT)
    order = candidates[search_panel(means / np.sqrt(variances), covariance, step_count)]

    columns = {"class": np.array(context.class_names, object)[codes]} if context.n_classes else {}
    down_mask = effects < 0 if context.n_classes else codes == 1
    columns["direction"] = np.array(["up", "down"], object)[down_mask.astype(np.intp)]
    return SelectorResult(np.abs(effects), order, columns=columns)


def _compute_group_means(X: Matrix, context: SelectorContext) -> tuple[Array, Array]:
    """Return the class means of shape (n_classes, n_features), and the class sizes.

    A continuous target is represented by two equal groups, at the fitted values of each feature for a target
    one standard deviation above and below its mean. They explain as much variance as that regression.
    """
    n_samples = X.shape[0]
    if context.n_classes:
        one_hot = context.one_hot
        class_sizes = one_hot.sum(axis=0)
        return np.ascontiguousarray(X.tdot(one_hot / class_sizes).T), class_sizes
    slopes = X.tdot((context.y - context.y.mean()) / context.y.std()) / n_samples
    return np.array([slopes, -slopes]), np.full(2, n_samples / 2)


def _moderate_variances(within: Array, total: Array, prior_weight: float) -> Array:
    """Shrink the within-class variances toward their median.

    That presumes a common unit. As the spread of the `total` variances grows past COMMON_UNIT_SPREAD, each
    feature's prior follows its own total variance, so that in the limit the units have no effect.
    """
    log_total = np.log(np.maximum(total, np.finfo(np.float64).tiny))
    pooling = (COMMON_UNIT_SPREAD / max(log_total.std(), COMMON_UNIT_SPREAD)) ** 2
    units = np.exp((1 - pooling) * log_total)
    moderated: Array = (1 - prior_weight) * within + prior_weight * np.median(within / units) * units
    return moderated


def _screen_features(deviations: Array) -> Array:
    """Return CANDIDATE_COUNT sorted feature indices: each class in turn takes its largest deviation."""
    n_features = deviations.shape[1]
    if n_features <= CANDIDATE_COUNT:
        return np.arange(n_features)
    best = np.argpartition(-deviations, CANDIDATE_COUNT, axis=1)[:, :CANDIDATE_COUNT]
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(deviations, best, 1), axis=1), 1)
    features, first_turns = np.unique(best.T.ravel(), return_index=True)
    return np.sort(features[np.argsort(first_turns)[:CANDIDATE_COUNT]])


def _shrink_covariance(covariance: Array, within: Array, variances: Array, dof: int) -> Array:
    """Return ρ·S + (1 − ρ)·T, where S is `covariance` in units of the moderated `variances`.

    The target T has a unit diagonal, and elsewhere DUPLICATE_WEIGHT times the 33rd power of the correlation. It
    is positive definite by the Schur product theorem, and differs from the identity only for near-duplicates.
    """
    weight = dof / (dof + COVARIANCE_PRIOR_DOF)
    correlations = covariance / np.outer(np.sqrt(within), np.sqrt(within))
    target = correlations.copy()
    for _ in range(5):
        target *= target
    target *= DUPLICATE_WEIGHT * correlations
    np.fill_diagonal(target, 1)
    ratios = np.sqrt(weight * within / variances)
    shrunken: Array = correlations * np.outer(ratios, ratios) + (1 - weight) * target
    return shrunken
