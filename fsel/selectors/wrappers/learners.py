"""The learners of sequential search. Each evaluates the subsets that differ from the current one by one feature.

`sign` is 1 if that feature is added and −1 if it is removed. A classifier reports deficits: for each held-out sample
and changed feature, the output of the best wrong class minus that of the true class.
"""

from collections.abc import Callable, Iterator

import numpy as np

from fsel.errors import format_parameter
from fsel.linalg.storage import CACHE_BLOCK_VALUES, iter_chunk_slices
from fsel.solvers.stepwise import GainFunction
from fsel.utils.array_types import Array
from fsel.utils.memory import require_memory

# Maps (subset, changed features) to blocks of deficits of shape (some samples, changed features).
DeficitFunction = Callable[[Array, Array], Iterator[Array]]

VARIANCE_SMOOTHING = 0.01
_EXCLUDED_OUTPUT = -1e30  # of a class that is absent from the training folds, or is the true class
_KMEANS_RUNS = 3


def build_naive_bayes(points: Array, sign: int, classes: Array, folds: Array) -> DeficitFunction:
    """Log-likelihoods add over features, so those of each feature are computed once."""
    (n, d), n_classes = points.shape, classes.max() + 1
    require_memory(
        4 * n * d * n_classes, "Naive Bayes for every feature", f"Lower {format_parameter('candidates')}."
    )
    wrong_classes = (classes + np.arange(1, n_classes)[:, None]) % n_classes
    log_ratios, prior_ratios = np.empty((n_classes - 1, n, d), np.float32), np.empty((n_classes - 1, n))
    for fold in range(folds.max() + 1):
        test_rows = np.flatnonzero(folds == fold)
        members = (classes == np.arange(n_classes)[:, None]) & (folds != fold)
        sizes = members.sum(axis=1)
        averaging = members / np.maximum(sizes, 1)[:, None]
        log_priors = np.where(sizes > 0, np.log(np.maximum(sizes, 1)), _EXCLUDED_OUTPUT / 2)
        true, wrong, positions = classes[test_rows], wrong_classes[:, test_rows], np.arange(len(test_rows))
        prior_ratios[:, test_rows] = log_priors[wrong] - log_priors[true]
        for span in iter_chunk_slices(d, n_classes * len(test_rows), 2**18):
            means = (averaging @ points[:, span])[:, None]
            variances = (averaging @ points[:, span] ** 2)[:, None] - means**2 + VARIANCE_SMOOTHING
            logs = -0.5 * (np.square(points[test_rows, span] - means) / variances + np.log(variances))
            log_ratios[:, test_rows, span] = sign * (logs[wrong, positions] - logs[true, positions])
    in_subset, totals = np.zeros(d, bool), prior_ratios

    def iter_deficits(subset: Array, changed: Array) -> Iterator[Array]:
        nonlocal in_subset, totals
        previous, in_subset = in_subset, np.zeros(d, bool)
        in_subset[subset] = True
        for feature in np.flatnonzero(previous != in_subset):
            totals = totals + (sign if in_subset[feature] else -sign) * log_ratios[:, :, feature]
        base = totals.astype(np.float32)[:, :, None]
        use_view = 4 * len(changed) > d  # computing every column is then faster than copying some
        for rows in iter_chunk_slices(n, d if use_view else len(changed), CACHE_BLOCK_VALUES // 2):
            block = log_ratios[:, rows] if use_view else log_ratios[:, rows].take(changed, axis=2)
            deficits = block[0] + base[0, rows]
            for index in range(1, n_classes - 1):
                np.maximum(deficits, block[index] + base[index, rows], out=deficits)
            yield deficits.take(changed, axis=1) if use_view else deficits

    return iter_deficits


def build_linear_svm(points: Array, sign: int, classes: Array, folds: Array) -> DeficitFunction:
    """The least-squares SVM with C = 1, whose outputs change by a rank-one term for each feature."""
    targets = 2.0 * (classes[:, None] == np.arange(classes.max() + 1)) - 1

    def iter_deficits(subset: Array, changed: Array) -> Iterator[Array]:
        for fold in range(folds.max() + 1):
            is_test = folds == fold
            centered, intercepts = points - points[~is_test].mean(axis=0), targets[~is_test].mean(axis=0)
            train, test = centered[~is_test], centered[is_test]
            # The ridge regression, on the subset, of the targets and of each changed feature.
            left, singular_values, right = np.linalg.svd(train[:, subset], full_matrices=False)
            responses = np.hstack([targets[~is_test] - intercepts, train[:, changed]])
            coefficients = (singular_values / (singular_values**2 + 1))[:, None] * (left.T @ responses)
            outputs, fitted_features = np.hsplit(test[:, subset] @ right.T @ coefficients, [len(intercepts)])
            residuals = responses - (left * singular_values) @ coefficients
            target_residuals, feature_residuals = np.hsplit(residuals, [len(intercepts)])
            weights = target_residuals.T @ train[:, changed]
            weights /= sign + np.einsum("ij,ij->j", feature_residuals, train[:, changed])
            true, test_residuals = classes[is_test], test[:, changed] - fitted_features
            base, positions = (outputs + intercepts).T, np.arange(len(true))
            base = base - base[true, positions]
            base[true, positions] = _EXCLUDED_OUTPUT
            best = np.full(test_residuals.shape, -np.inf)
            for class_base, class_weights in zip(base, weights, strict=True):
                np.maximum(best, class_base[:, None] + test_residuals * class_weights, out=best)
            yield best - test_residuals * weights[true]

    return iter_deficits


def build_nearest_neighbor(points: Array, sign: int, classes: Array, folds: Array) -> DeficitFunction:
    """The squared distances in the subset are computed once, and the term of each feature is added to them."""
    features = np.ascontiguousarray(points.T)

    def iter_deficits(subset: Array, changed: Array) -> Iterator[Array]:
        selected = points[:, subset]
        norms = np.square(selected).sum(axis=1)
        for code in range(classes.max() + 1):
            members = np.flatnonzero(classes == code)
            for span in iter_chunk_slices(len(members), len(points), CACHE_BLOCK_VALUES):
                rows = members[span]
                base = norms + norms[rows, None] - 2 * selected[rows] @ selected.T
                base[folds[rows, None] == folds] = -_EXCLUDED_OUTPUT
                deficits = np.empty((len(rows), len(changed)))
                for index, feature in enumerate(changed):
                    distances = base + sign * np.square(features[feature] - features[feature, rows, None])
                    hit_distances = distances[:, members].min(axis=1)
                    distances[:, members] = np.inf
                    deficits[:, index] = hit_distances - distances.min(axis=1)
                yield np.round(deficits, 9)

    return iter_deficits


def build_separability(points: Array, n_clusters: int, seed: int, row_ranks: Array) -> GainFunction:
    """Score each subset by Tr(S_w⁻¹·S_b) of its own k-means clusters."""
    from fsel.clustering.kmeans import find_best_clustering

    def score_subset(columns: Array) -> float:
        if not len(columns):
            return 0.0
        selected = points[:, columns]
        members = (
            find_best_clustering(selected, n_clusters, seed, row_ranks, _KMEANS_RUNS)
            == np.arange(n_clusters)[:, None]
        )
        means = members @ selected / np.sqrt(np.maximum(members.sum(axis=1, keepdims=True), 1))
        within = (
            selected.T @ selected
            - means.T @ means
            + VARIANCE_SMOOTHING * len(selected) * np.eye(len(columns))
        )
        return float(np.vdot(means.T, np.linalg.solve(within, means.T)))

    return lambda subset, changed: np.array(
        [score_subset(np.setxor1d(subset, feature)) for feature in changed]
    )
