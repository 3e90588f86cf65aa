"""The hinge loss with an ℓ1 penalty, solved as a linear program by constraint generation."""

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array, vstack

from fsel.errors import DataError, format_parameter
from fsel.linalg.matrix import Matrix
from fsel.solvers.sparse_linear.losses import MarginLoss
from fsel.solvers.sparse_linear.problem import ElasticNetPenalty, LinearModel
from fsel.utils.memory import require_memory

_MIN_ADDED_CONSTRAINTS = 100


def solve_hinge_program(
    X: Matrix, loss: MarginLoss, penalty: ElasticNetPenalty, start: LinearModel
) -> LinearModel:
    """Solve for the margins of `loss`, whatever its function.

    The dual maximizes the sum of a multiplier in [0, 1] for each margin, subject to a bound on each weight's
    gradient. The first constraints are those of the largest gradients of `start`, and violated ones are added.
    """
    n_samples, advice = X.shape[0], f"Give {format_parameter('loss', 'squared')}."
    outputs, samples = np.nonzero(loss.margin_mask)
    # The derivative of each margin (in columns) with respect to the outputs of its sample.
    jacobian = loss.indicators[:, samples] * loss.is_joint
    jacobian[outputs, np.arange(len(samples))] += loss.signs[outputs, samples]
    sparse_jacobian = csr_array(jacobian)
    bounds = np.broadcast_to(penalty.threshold * penalty.factors, start.weights.shape)
    constrained_mask, iterations = start.weights != 0, start.iterations
    violations = np.abs(start.gradient) / bounds
    while True:
        violations[constrained_mask] = 0
        added = np.argsort(-violations, axis=None, kind="stable")
        added = added[: max(_MIN_ADDED_CONSTRAINTS, constrained_mask.sum() // 2)]
        constrained_mask.flat[added] = True
        weight_outputs, features = np.nonzero(constrained_mask)
        require_memory(50 * len(features) * len(samples), "The linear program", advice)
        rows = sparse_jacobian[weight_outputs].multiply(X.get_columns(features)[samples].T)
        solution = linprog(  # type: ignore[call-overload]  # the stubs omit sparse constraint matrices
            -np.ones(len(samples)),
            vstack([rows, -rows]),
            np.tile(bounds[constrained_mask], 2),
            sparse_jacobian,
            np.zeros(loss.n_outputs),
            (0, 1),
        )
        if solution.x is None or not solution.success:
            raise DataError(f"The linear program failed: {solution.message} {advice}")
        iterations += solution.nit
        slopes = np.array([np.bincount(samples, row * solution.x, n_samples) for row in -jacobian])
        gradient = X.tdot(slopes.T).T
        violations = np.abs(gradient) / bounds
        if violations.max(initial=0, where=~constrained_mask) <= 1 + 1e-7:
            break
    weights, intercepts = np.zeros_like(gradient), -solution.eqlin.marginals
    weights[constrained_mask] = -np.subtract(*solution.ineqlin.marginals.reshape(2, -1))
    fitted, value = X.dot(weights.T).T + intercepts[:, None], solution.x.sum() - penalty.evaluate(weights)
    return LinearModel(weights, intercepts, fitted, gradient, value, penalty.threshold, True, iterations)
