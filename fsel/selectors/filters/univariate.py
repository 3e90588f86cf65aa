"""Scores that compare one feature at a time with the target."""

import numpy as np

from fsel.errors import DataError
from fsel.linalg.storage import CACHE_BLOCK_VALUES, iter_chunk_slices, to_float64
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.utils.array_types import Array
from fsel.utils.messages import add_warning
from fsel.utils.threads import map_parallel


def compute_target_basis(context: SelectorContext) -> Array:
    """Return orthonormal columns that span the class indicators, or the centered continuous target."""
    basis = context.one_hot if context.n_classes else (context.y - context.y.mean())[:, None]
    return to_float64(basis / np.linalg.norm(basis, axis=0))


def compute_class_sums(context: SelectorContext) -> Array:
    """Return the sum of each centered feature in each class, of shape (n_classes, n_features).

    Every sample must have a label, because the sums of the last class are derived from the others.
    """
    indicators = (np.arange(context.n_classes - 1)[:, None] == context.y).astype(np.float64)
    sums = context.workspace.compute_centered_products(indicators.T).T
    return np.vstack([sums, -sums.sum(axis=0)])


def compute_class_scatter(context: SelectorContext) -> tuple[Array, Array]:
    """Return the diagonals of the between-class and the within-class scatter matrices."""
    workspace = context.workspace
    if context.n_classes:
        between = (1 / np.bincount(context.y)) @ np.square(compute_class_sums(context))
    else:
        between = np.square(workspace.compute_centered_products(compute_target_basis(context)[:, 0]))
    total = workspace.shape[0] * workspace.moments.variances
    within = total - between
    return between, np.where(within > max(100 * workspace.precision, 1e-11) * total, within, 0)


def require_distinct_means(context: SelectorContext) -> None:
    """Raise if the class means are equal, since a linear model would then rank rounding errors."""
    members, X = context.one_hot, context.X.standardized
    if np.ptp(X.tdot(members / members.sum(axis=0)), axis=1).max() < 1e-9:
        raise DataError("The classes have the same mean in every feature. Try relieff or hsic.")


def compute_fisher_scores(context: SelectorContext) -> Array:
    between, within = compute_class_scatter(context)
    return to_float64(np.divide(between, within, out=np.full(len(within), np.inf), where=within > 0))


def compute_f_statistics(context: SelectorContext) -> Array:
    n_groups = (
        context.n_classes or 2
    )  # a regression on one variable has the degrees of freedom of two classes
    return compute_fisher_scores(context) * (max(len(context.y) - n_groups, 1) / (n_groups - 1))


def score_fisher(context: SelectorContext) -> SelectorResult:
    return SelectorResult(compute_fisher_scores(context))


def score_f_statistic(context: SelectorContext) -> SelectorResult:
    return SelectorResult(compute_f_statistics(context))


def score_fisher_markov(context: SelectorContext, gamma: float) -> SelectorResult:
    between, _ = compute_class_scatter(context)
    return SelectorResult(between / len(context.y) - gamma * context.workspace.moments.variances)


def score_pearson(context: SelectorContext) -> SelectorResult:
    n, variances = len(context.y), context.workspace.moments.variances
    if context.n_classes:
        sizes = np.bincount(context.y)[:, None]
        explained = (np.square(compute_class_sums(context)) / (sizes * (1 - sizes / n))).max(axis=0)
    else:
        explained, _ = compute_class_scatter(context)
    return SelectorResult(
        np.sqrt(np.minimum(explained / (n * np.where(variances > 0, variances, np.inf)), 1))
    )


def score_chi2(context: SelectorContext) -> SelectorResult:
    means = context.workspace.moments.mean
    minimum = context.X.minimum if context.workspace.has_negative_values() else 0.0
    if (is_negative := minimum < -100 * context.workspace.precision * np.abs(means)).any():
        add_warning(
            f"chi2 is meant for counts. {int(is_negative.sum()):,} features have negative values, and were "
            "shifted to a minimum of 0. fscore suits such data."
        )
        means = means - minimum * is_negative
    return SelectorResult(compute_class_scatter(context)[0] / means)


def score_gini(context: SelectorContext) -> SelectorResult:
    """n·impurity = n − Σ_q left_q²/|left| − Σ_q right_q²/|right|, with both sums accumulated sample by sample."""
    n = len(context.y)
    classes, sizes = context.y.astype(np.min_scalar_type(context.n_classes)), np.bincount(context.y)
    # The m-th sample of a class on the left side adds 2m − 1 to Σ_q left_q².
    increments = np.concatenate([2.0 * np.arange(size) + 1 for size in sizes])
    left_sizes = np.arange(1.0, n)

    def score_features(block: Array) -> Array:
        features = np.ascontiguousarray(block.T)
        sorted_classes = classes.take(features.argsort(axis=1))
        features.sort(axis=1)
        left_squares = np.empty(features.shape)
        np.put_along_axis(left_squares, sorted_classes.argsort(axis=1, kind="stable"), increments, axis=1)
        left_squares = left_squares.cumsum(axis=1)[:, :-1]
        right_squares = sizes @ sizes - 2 * sizes.take(sorted_classes).cumsum(axis=1)[:, :-1] + left_squares
        purity = left_squares / left_sizes + right_squares / (n - left_sizes)
        return to_float64(1 - (purity * (features[:, 1:] > features[:, :-1])).max(axis=1) / n)

    scores: list[Array] = []
    for _, block in context.X.iter_column_blocks():
        spans = iter_chunk_slices(block.shape[1], n, CACHE_BLOCK_VALUES)
        scores += map_parallel(score_features, [block[:, span] for span in spans])
    return SelectorResult(np.concatenate(scores), lower_is_better=True)
