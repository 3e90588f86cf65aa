"""FS-Manifold: a Laplacian SVM whose features have gates that sum to k."""

import numpy as np

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.filters.univariate import require_distinct_means
from fsel.solvers.reweighting import compute_row_scores
from fsel.solvers.sparse_linear.losses import MarginLoss, build_huberized_hinge
from fsel.solvers.sparse_linear.proximal import minimize_by_fista
from fsel.utils.array_types import Array, Sparse


class _GatePenalty:
    """The minimum of ½Σ_j ‖v_j‖²/z_j over 0 ≤ z ≤ 1 with Σz = k: half the squared k-support norm."""

    def __init__(self, k: int) -> None:
        self.k, self.min_working_set_size, self.threshold = k, max(2 * k, 100), 1.0

    def shrink_weights(self, weights: Array, step: float, features: Array | slice) -> Array:
        gates = self._compute_gates(np.linalg.norm(weights, axis=0), step)
        shrunken: Array = weights * (gates / (gates + step))
        return shrunken

    def compute_gradient_norms(self, gradient: Array) -> Array:
        norms: Array = np.linalg.norm(gradient, axis=0)
        return norms

    def evaluate(self, weights: Array) -> float:
        norms = np.linalg.norm(weights[:, weights.any(axis=0)], axis=0)
        return float(np.sum(norms**2 / self._compute_gates(norms, 0)) / 2)

    def _compute_gates(self, norms: Array, step: float) -> Array:
        """Return z = clip(norms/threshold − step, 0, 1), after setting the threshold at which Σz = k.

        Σz is piecewise linear in 1/threshold.
        """
        positive = norms[norms > 1e-12 * norms.max()]
        breakpoints = np.concatenate([step / positive, (1 + step) / positive])
        order = np.argsort(breakpoints)
        breakpoints, slopes = breakpoints[order], np.concatenate([positive, -positive])[order].cumsum()
        sums = np.append(0, (slopes[:-1] * np.diff(breakpoints)).cumsum())
        self.threshold = float(1 / np.interp(self.k, sums, breakpoints))
        return np.clip(norms / self.threshold - step, 0, 1)


class _ManifoldLoss:
    """weight·hinge + Tr(F·laplacian·F')/2, for the outputs F."""

    def __init__(self, hinge: MarginLoss, weight: float, laplacian: Sparse) -> None:
        self.hinge, self.weight, self.laplacian, self.n_outputs = hinge, weight, laplacian, hinge.n_outputs

    def evaluate(self, outputs: Array) -> tuple[float, Array]:
        value, slopes = self.hinge.evaluate(outputs)
        graph_slopes = (self.laplacian @ outputs.T).T
        return self.weight * value + float(
            np.vdot(outputs, graph_slopes)
        ) / 2, self.weight * slopes + graph_slopes


def select_fs_manifold(
    context: SelectorContext, C: float, rho: float, delta: float, multiclass: str, max_iter: int, tol: float
) -> SelectorResult:
    require_distinct_means(context)
    hinge = MarginLoss(context.one_hot, build_huberized_hinge(delta), multiclass == "joint")
    graph = context.get_graph()
    loss = _ManifoldLoss(
        hinge, C / np.count_nonzero(context.y >= 0), graph.laplacian * (rho / graph.degrees.sum())
    )
    X = context.X.centered.rescale_columns(context.X.variances.mean() ** -0.5)
    penalty = _GatePenalty(context.greedy_step_count)
    model = minimize_by_fista(X, loss, penalty, None, max_iter, tol)
    norms = np.linalg.norm(model.weights, axis=0)
    return SelectorResult(
        compute_row_scores(norms, penalty.compute_gradient_norms(model.gradient) / model.threshold),
        converged=model.converged,
        iterations=model.iterations,
        objective=model.loss + penalty.evaluate(model.weights),
        columns={"selected": (norms > 0).astype(np.int64)},
    )
