"""SVM-RFE: refit one-versus-one linear SVMs, dropping the features with the smallest weights."""

import warnings
from itertools import combinations

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.sklearn_input import convert_to_values
from fsel.solvers.smoothed_svm import fit_smoothed_svm
from fsel.solvers.stepwise import search_backward
from fsel.utils.array_types import Array
from fsel.utils.memory import require_memory

MAX_SMALL_SAMPLES = 300  # up to here LIBSVM is fast with any number of features
MAX_KERNEL_SAMPLES = 2000
_MAX_NEWTON_FEATURES = 1000
# A round may visit about this many values, within these limits on its epochs.
_DUAL_VALUE_BUDGET = 2e8
_DUAL_EPOCH_LIMITS = (60, 1000)


def select_svm_rfe(context: SelectorContext, C: float, step: float | None) -> SelectorResult:
    n_samples, n_features = context.X.shape
    if step is None:
        step = context.resolved["step"] = 0.1 if n_samples <= MAX_KERNEL_SAMPLES else 0.25
    # In this order of rows, the solver's path and so its last digits do not depend on the order of the input.
    rows = np.lexsort((context.workspace.row_ranks, context.y))
    X = context.X.centered.rescale_columns(context.X.variances.mean() ** -0.5)
    kernel_svm, pairwise_svm = (svm(X, rows, context.y[rows], C) for svm in (_KernelSvm, _PairwiseSvm))

    def compute_squared_weights(kept: Array, _: Array) -> Array:
        uses_kernel = n_samples <= MAX_SMALL_SAMPLES or n_samples <= min(MAX_KERNEL_SAMPLES, len(kept))
        return (kernel_svm if uses_kernel else pairwise_svm).compute_squared_weights(kept)

    return SelectorResult(*search_backward(compute_squared_weights, n_features, step))


class _KernelSvm:
    """LIBSVM on the Gram matrix, from which each round subtracts the dropped features."""

    def __init__(self, X: Matrix, rows: Array, classes: Array, C: float) -> None:
        self.X, self.rows, self.classes, self.C = X, rows, classes, C
        self._features: Array = np.empty(0, np.intp)  # the columns of `_part`
        self._columns: Array = np.empty(0, np.intp)  # those of them that `_gram` includes
        self._part: Matrix = X
        self._gram: Array = np.empty((0, 0))

    def compute_squared_weights(self, kept: Array) -> Array:
        """Return w² of the features `kept`, a subset of the previous ones, summed over the pairs of classes."""
        from sklearn import config_context
        from sklearn.svm import SVC

        # Recomputing now and then limits the rounding errors of the subtraction.
        if not len(kept) <= len(self._features) <= 4 * len(kept):
            self._load_features(kept)
        columns = np.searchsorted(self._features, kept)
        dropped = self._part.get_columns(np.setdiff1d(self._columns, columns, assume_unique=True))[self.rows]
        self._gram -= dropped @ dropped.T
        self._columns = columns
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model = SVC(C=self.C, kernel="precomputed").fit(self._gram, self.classes)

        # A support vector has a coefficient for each other class. Pairs are handled one class at a time.
        coefficients = np.zeros((len(self.rows), len(model.dual_coef_)))
        coefficients[model.support_] = model.dual_coef_.T
        squares = np.zeros(len(self._features))
        for first in range(len(model.dual_coef_)):
            others = np.arange(first + 1, len(model.dual_coef_) + 1)
            by_pair = np.equal.outer(self.classes, others) * coefficients[:, [first]]
            by_pair += (self.classes == first)[:, None] * coefficients[:, first:]
            squares += np.square(self._part.tdot(by_pair[np.argsort(self.rows)])).sum(axis=1)
        return squares[columns]

    def _load_features(self, features: Array) -> None:
        self._features, self._columns = features, np.arange(len(features))
        self._part = self.X if len(features) == self.X.shape[1] else self.X.take(features)
        self._gram = self._part.compute_gram()[np.ix_(self.rows, self.rows)]


class _PairwiseSvm:
    """One fit for each pair of classes, without a Gram matrix.

    LIBLINEAR's dual coordinate descent converges in a few epochs while a pair is easily separable, and is stopped
    early otherwise. Newton steps take over once the pair has ten samples for each feature.
    """

    def __init__(self, X: Matrix, rows: Array, classes: Array, C: float) -> None:
        self.X, self.rows, self.classes, self.C = X, rows, classes, C
        self._pairs = list(combinations(range(classes.max() + 1), 2))
        self._pair_sizes = np.bincount(classes)[self._pairs].sum(axis=1)
        self._features = np.empty(0, np.intp)
        self._class_blocks: list[Array] = []

    def compute_squared_weights(self, kept: Array) -> Array:
        """Return w² of the features `kept`, a subset of the previous ones, summed over the pairs of classes."""
        if len(self._features):
            columns = np.append(np.searchsorted(self._features, kept), -1)
            self._weights: Array = self._weights[:, columns]
            self._class_blocks = [block[columns] for block in self._class_blocks]
        else:
            self._weights = np.zeros(
                (len(self._pairs), len(kept) + 1)
            )  # the last column holds the intercepts
        self._features = kept
        newton_mask = len(kept) <= np.minimum(self._pair_sizes / 10, _MAX_NEWTON_FEATURES)
        if not newton_mask.all():
            self._fit_dual(np.flatnonzero(~newton_mask))
        if newton_mask.any():
            self._fit_primal(np.flatnonzero(newton_mask))
        squares: Array = np.square(self._weights[:, :-1]).sum(axis=0)
        return squares

    def _fit_dual(self, pair_indices: Array) -> None:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

        values = convert_to_values(self.X, self.rows, self._features, np.float64)
        means, n_features = values.mean(axis=0), len(self._features)
        # LIBLINEAR penalizes the intercept, which a constant of about half a row's norm makes negligible.
        model = LinearSVC(C=self.C, loss="hinge", dual=True, tol=0.1, intercept_scaling=n_features**0.5 / 2)
        max_epochs = np.clip(_DUAL_VALUE_BUDGET / (self._pair_sizes.sum() * n_features), *_DUAL_EPOCH_LIMITS)
        model.set_params(max_iter=int(max_epochs), random_state=0)
        with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
            warnings.simplefilter("ignore", ConvergenceWarning)
            for index in pair_indices:
                samples = np.flatnonzero(np.isin(self.classes, self._pairs[index]))
                weights = model.fit(values[samples], self.classes[samples]).coef_[0]
                self._weights[index] = np.append(weights, model.intercept_[0] + means @ weights)

    def _fit_primal(self, pair_indices: Array) -> None:
        if not self._class_blocks:
            require_memory(32 * len(self.rows) * len(self._features), "The dense columns of the SVM")
            values = np.column_stack([self.X.get_columns(self._features), np.ones(len(self.rows))])
            self._class_blocks = [
                values[self.rows[self.classes == code]].T.copy() for code in np.unique(self.classes)
            ]
        for index in pair_indices:
            first, second = self._pairs[index]
            signed_rows = np.hstack([-self._class_blocks[first], self._class_blocks[second]])
            self._weights[index] = fit_smoothed_svm(signed_rows, self.C, self._weights[index])
