"""Proximal Newton steps on a working set, which can also adjust the threshold until k features are selected."""

from dataclasses import replace

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.solvers.sparse_linear.path_search import search_threshold
from fsel.solvers.sparse_linear.problem import ElasticNetPenalty, LinearModel, NewtonLoss
from fsel.solvers.sparse_linear.quadratic import compute_kkt_violations, compute_norms, solve_quadratic_lasso
from fsel.solvers.sparse_linear.working_set import ColumnPool
from fsel.utils.array_types import Array
from fsel.utils.threads import limit_blas_to_one_thread

# Beyond these sizes of a working set, a first-order method is faster or needs less memory.
MAX_WORKING_SET_SIZE = 1200
MAX_WORKING_SET_VALUES = 5e7
_MAX_THRESHOLD_RATIO = 4  # per step, within which the quadratic model is accurate enough
_ERROR_REDUCTION = 0.01  # on one working set
_MAX_STEPS_PER_WORKING_SET = 10
# With more samples, the Hessian dominates the cost: it is computed in float32, and reused through BFGS updates.
_MAX_EXACT_HESSIAN_SAMPLES = 1000
_MAX_CURVATURE_RATIO = 1.3
_MIN_DAMPING = 1e-6


class NewtonSolver:
    """Solves at `penalty.threshold`, or if `k` is given at a threshold above it that selects k features.

    A variable is a weight or, for a grouped penalty, the weights of a feature. The working set holds its variables
    as rows, sorted by output, and each output's intercept is a variable with a constant feature.
    """

    def __init__(
        self,
        X: Matrix,
        loss: NewtonLoss,
        penalty: ElasticNetPenalty,
        k: int | None,
        max_iter: int,
        tol: float,
    ) -> None:
        self.X, self.loss, self.penalty, self.k, self.max_iter, self.tol = X, loss, penalty, k, max_iter, tol
        n_groups = 1 if penalty.is_grouped else loss.n_outputs
        self._shape = (n_groups, loss.n_outputs // n_groups, X.shape[1] + 1)
        self._factors = np.zeros((n_groups, X.shape[1] + 1))
        self._factors[:, :-1] = penalty.factors
        self._pool, self._has_exact_hessian = ColumnPool(X), X.shape[0] <= _MAX_EXACT_HESSIAN_SAMPLES
        self._groups = self._features = np.empty(0, np.intp)
        self._hessian: Array | None = None
        self._damping = _MIN_DAMPING

    def solve(self, model: LinearModel) -> LinearModel:
        """Return the solution, or an unconverged model after `max_iter` steps or at a working set too large."""
        self._threshold, self._iterations, self._is_final = model.threshold, model.iterations, False
        self._outputs, (self._value, self._slopes) = model.outputs, self.loss.evaluate(model.outputs)
        weights: Array = np.column_stack([model.weights, model.intercepts]).reshape(self._shape)
        gradient: Array = np.column_stack([model.gradient, self._slopes.sum(axis=1)]).reshape(self._shape)
        while True:
            norms = np.abs(gradient[:, 0]) if self._shape[1] == 1 else np.linalg.norm(gradient, axis=1)
            groups, features = self._choose_working_set(weights, norms)
            error = self._compute_error(
                weights[groups, :, features], gradient[groups, :, features], self._factors[groups, features]
            )
            converged = self._is_final and error <= self.tol
            size_limit = min(MAX_WORKING_SET_SIZE, MAX_WORKING_SET_VALUES / self.X.shape[0])
            if converged or self._iterations >= self.max_iter or len(features) > size_limit:
                break
            violation_mask = norms >= self._threshold * self._factors
            violation_mask[self._groups, self._features] = False
            if violation_mask.any() or self._has_exact_hessian:
                self._load_working_set(groups, features)
            rows = (self._groups, slice(None), self._features)
            weights[rows], exact_gradient = self._take_steps(weights[rows], gradient[rows], error)
            if len(self._features) < self._factors.size:
                gradient.reshape(self.loss.n_outputs, -1)[:, :-1] = self.X.tdot(self._slopes.T).T
            gradient[rows] = exact_gradient  # X may compute its products in float32
        weights, gradient = (values.reshape(self.loss.n_outputs, -1) for values in (weights, gradient))
        return LinearModel(
            weights[:, :-1],
            weights[:, -1],
            self._outputs,
            gradient[:, :-1],
            self._value,
            self._threshold,
            converged,
            self._iterations,
        )

    def _choose_working_set(self, weights: Array, gradient_norms: Array) -> tuple[Array, Array]:
        """Return the (group, feature) indices of the intercepts, the support and the largest other gradients."""
        active_mask = np.asarray(weights.any(axis=1))
        active_mask[:, -1] = True
        n_active = int(active_mask.sum())
        shortfall = 0 if self.k is None else self.k - int(active_mask.any(axis=0).sum())
        size = n_active + max(n_active // 2, int(1.5 * shortfall), 30 if self.k else 100)
        size = active_mask.size if 1.5 * size > active_mask.size else size
        keys = np.divide(
            -gradient_norms, self._factors, out=np.full(active_mask.shape, -np.inf), where=~active_mask
        )
        return np.divmod(np.sort(np.argpartition(keys.ravel(), size - 1)[:size]), self._shape[2])

    def _load_working_set(self, groups: Array, features: Array) -> None:
        self._groups, self._features, self._set_factors = groups, features, self._factors[groups, features]
        self._slots, self._hessian = self._pool.load_features(features), None
        self._design = self._pool.copy_rows(
            self._slots, np.float64 if self._has_exact_hessian else np.float32
        )

    def _take_steps(self, weights: Array, gradient: Array, error: float) -> tuple[Array, Array]:
        """Return the working set's weights and gradient once its error is small or the threshold has moved far."""
        start_threshold = self._threshold
        goal = max(_ERROR_REDUCTION * min(error, 1), self.tol / 2) if self._is_final else _ERROR_REDUCTION
        for _ in range(min(_MAX_STEPS_PER_WORKING_SET, self.max_iter - self._iterations)):
            self._iterations += 1
            if (hessian := self._hessian) is None:
                hessian = self.loss.compute_hessian(self._outputs, self._design, self._groups).astype(
                    np.float64
                )
                # Rounding errors must not make it indefinite.
                np.einsum("ii->i", hessian)[:] *= 1 + (1e-10 if self._has_exact_hessian else 1e-5)
            with limit_blas_to_one_thread():  # its systems are too small to gain from more
                direction = self._solve_quadratic_model(hessian, weights, gradient, error) - weights
            step = self._search_line(weights, direction)
            weights, last_gradient, gradient = weights + step * direction, gradient, self._compute_gradient()
            error = self._compute_error(weights, gradient, self._set_factors)
            is_reusable = step == 1 and not self._has_exact_hessian
            self._hessian = (
                _update_hessian(hessian, direction, gradient - last_gradient) if is_reusable else None
            )
            self._is_final &= step == 1
            if (self._is_final and error <= goal) or abs(np.log(self._threshold / start_threshold)) > 1:
                break
        return weights, gradient

    def _solve_quadratic_model(self, hessian: Array, weights: Array, gradient: Array, error: float) -> Array:
        """Choose the next threshold, and return the minimizer of the quadratic model there."""
        hessian = hessian + self._damping * self._threshold * np.eye(len(hessian))
        linear = hessian @ weights - gradient
        # The intercepts are eliminated through the Schur complement.
        intercepts, others = np.flatnonzero(self._set_factors == 0), np.flatnonzero(self._set_factors)
        coupling = hessian[intercepts].take(others, axis=1)
        inverse = np.linalg.inv(hessian[np.ix_(intercepts, intercepts)])
        reduced_hessian = hessian[others].take(others, axis=1) - coupling.T @ (inverse @ coupling)
        reduced_linear = linear[others] - coupling.T @ (inverse @ linear[intercepts])
        solution, factors, diagonal = (
            weights[others],
            self._set_factors[others],
            reduced_hessian.diagonal().copy(),
        )
        features = np.unique(self._features[others], return_inverse=True)[1]
        best_accuracy = max(self.tol / 10, 1e-10)
        accuracy = max(min(error, 1) / 100, best_accuracy)

        def solve_at(threshold: float) -> Array:
            nonlocal solution
            np.fill_diagonal(reduced_hessian, diagonal + replace(self.penalty, threshold=threshold).ridge)
            solution, slopes = solve_quadratic_lasso(
                reduced_hessian, reduced_linear, threshold * factors, solution, accuracy * threshold
            )
            lengths, bounds = compute_norms(solution), threshold * factors
            excess = np.where(
                lengths > 0, diagonal * lengths / bounds, np.minimum(compute_norms(slopes) / bounds - 1, 0)
            )
            by_feature = np.full(features.max() + 1, -1.0)
            np.maximum.at(by_feature, features, excess)
            return by_feature

        # Damping means that the model was inaccurate, so the threshold moves less.
        max_ratio = _MAX_THRESHOLD_RATIO ** (1 / (1 + self._damping))
        lowest = max(self._threshold / max_ratio, self.penalty.threshold)
        if self.k is None:
            solve_at(lowest)
            self._threshold, self._is_final = lowest, lowest == self.penalty.threshold
        else:
            bounds = (lowest, self._threshold * max_ratio)
            self._threshold, size = search_threshold(solve_at, self.k, self._threshold, bounds, 10 * accuracy)
            is_jump = size > self.k and self._threshold < bounds[1] and accuracy == best_accuracy
            self._is_final = size == self.k or is_jump or self._threshold == self.penalty.threshold
        result = np.empty_like(weights)
        result[others], result[intercepts] = solution, inverse @ (linear[intercepts] - coupling @ solution)
        return result

    def _search_line(self, weights: Array, direction: Array) -> float:
        """Move the outputs by the longest step in 1, 1/2, ... that lowers the objective, and adapt the damping."""
        spread = np.zeros((*self._shape[:2], len(self._pool.rows)))
        spread[self._groups, :, self._slots] = direction
        output_change = spread.reshape(self.loss.n_outputs, -1) @ self._pool.rows
        objective, step = self._value + self._evaluate_penalty(weights), 1.0
        while True:
            outputs = self._outputs + step * output_change
            value, slopes = self.loss.evaluate(outputs)
            if (
                value + self._evaluate_penalty(weights + step * direction) <= objective * (1 + 1e-12)
                or step < 1e-9
            ):
                break
            step /= 2
        self._outputs, self._value, self._slopes = outputs, value, slopes
        self._damping = max(self._damping / 4, _MIN_DAMPING) if step == 1 else max(self._damping, 0.1) / step
        return step

    def _compute_gradient(self) -> Array:
        products = (self._slopes @ self._pool.rows.T).reshape(*self._shape[:2], -1)
        gradient: Array = products[self._groups, :, self._slots]
        return gradient

    def _evaluate_penalty(self, weights: Array) -> float:
        lengths, ridge = compute_norms(weights), replace(self.penalty, threshold=self._threshold).ridge
        return float(
            lengths @ (self._threshold * self._set_factors + ridge / 2 * lengths * (self._set_factors > 0))
        )

    def _compute_error(self, weights: Array, gradient: Array, factors: Array) -> float:
        """Return the largest KKT violation, as a fraction of the threshold."""
        ridges = replace(self.penalty, threshold=self._threshold).ridge * (factors > 0)
        violations = compute_kkt_violations(
            weights, gradient + ridges[:, None] * weights, self._threshold * factors
        )
        return float(violations.max() / self._threshold)


def _update_hessian(hessian: Array, step: Array, gradient_change: Array) -> Array | None:
    """Return the BFGS update, or None if `hessian` predicted `gradient_change` too poorly to be reused."""
    predicted_change = hessian @ step
    predicted, actual = np.vdot(step, predicted_change), np.vdot(step, gradient_change)
    if not predicted / _MAX_CURVATURE_RATIO < actual < predicted * _MAX_CURVATURE_RATIO:
        return None
    if step.shape[1] > 1:  # the outputs share a constant Hessian
        return hessian
    updated: Array = hessian + gradient_change @ gradient_change.T / actual
    updated -= predicted_change @ predicted_change.T / predicted
    return updated
