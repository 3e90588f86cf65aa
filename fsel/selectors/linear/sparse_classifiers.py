"""ℓ1-SVM, ℓ1-logistic regression, HHSVM and FSV: the weights of a classifier with a sparse penalty."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.linear.penalized import PenalizedProblem
from fsel.solvers.sparse_linear.fitting import compute_feature_scores, fit_sparse_model, follow_path
from fsel.solvers.sparse_linear.losses import (
    MarginLoss,
    build_huberized_hinge,
    build_logistic_loss,
    evaluate_squared_hinge,
)
from fsel.solvers.sparse_linear.problem import ElasticNetPenalty, LinearModel

_ITERATIONS_PER_REWEIGHTING = 50  # max_iter allows one reweighting for this many
_REWEIGHTING_TOL = 1e-3  # of the largest change in a penalty factor
_MIN_PENALTY_FACTOR = 1e-4
# Relative to the threshold at which the ℓ1-SVM has k features. Once the classes are separated, a lower one adds few.
_MIN_FSV_THRESHOLD = 0.1

SvmSolver = Callable[[ElasticNetPenalty, LinearModel, int | None], LinearModel]


def select_l1_logistic(
    context: SelectorContext,
    penalty: float | None,
    C: float | None,
    multiclass: str,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    problem = PenalizedProblem(context, build_logistic_loss(context.one_hot, multiclass == "joint"))
    problem.set_threshold(penalty, C and 1 / C)
    model = problem.fit(max_iter, tol)
    context.resolved.update(penalty=problem.get_relative_threshold(model), C=1 / problem.get_threshold(model))
    return problem.build_result(model)


def select_hhsvm(
    context: SelectorContext,
    penalty: float | None,
    ridge: float,
    lambda1: float | None,
    lambda2: float | None,
    delta: float,
    multiclass: str,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    if lambda2 is None:
        lambda2 = ridge * float(context.X.centered.squared_norms.mean())
    loss = MarginLoss(context.one_hot, build_huberized_hinge(delta), multiclass == "joint")
    problem = PenalizedProblem(context, loss, ridge=lambda2)
    problem.set_threshold(penalty, lambda1)
    model = problem.fit(max_iter, tol)
    context.resolved.update(
        penalty=problem.get_relative_threshold(model), lambda1=problem.get_threshold(model), lambda2=lambda2
    )
    return problem.build_result(model)


def select_l1_svm(
    context: SelectorContext,
    penalty: float | None,
    C: float | None,
    loss: str,
    multiclass: str,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    problem, solve = _build_svm_problem(context, loss, multiclass, max_iter, tol)
    problem.set_threshold(penalty, C and 1 / C)
    model = solve(problem.penalty, problem.null_model, problem.k)
    context.resolved.update(penalty=problem.get_relative_threshold(model), C=1 / problem.get_threshold(model))
    return problem.build_result(model)


def select_fsv(
    context: SelectorContext,
    penalty: float | None,
    C: float | None,
    alpha: float,
    loss: str,
    multiclass: str,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    """Minimize loss + λ·Σ(1 − exp(−α|w|))/α by successive linearization, starting from the ℓ1-SVM."""
    problem, solve = _build_svm_problem(context, loss, multiclass, max_iter, tol)
    problem.set_threshold(penalty, C and 1 / C)
    model = l1_model = solve(problem.penalty, problem.null_model, problem.k)
    lowest = max(problem.penalty.threshold, _MIN_FSV_THRESHOLD * model.threshold)
    for _ in range(1 + max_iter // _ITERATIONS_PER_REWEIGHTING):
        factors = np.maximum(np.exp(-alpha * np.abs(model.weights)), _MIN_PENALTY_FACTOR)
        if np.abs(factors - problem.penalty.factors).max() < _REWEIGHTING_TOL or not model.converged:
            break
        problem.penalty = replace(problem.penalty, threshold=lowest, factors=factors)
        model = solve(problem.penalty, model, problem.k)
    else:
        model = replace(model, converged=False)
    context.resolved.update(penalty=problem.get_relative_threshold(model), C=1 / problem.get_threshold(model))
    result = problem.build_result(model)
    result.objective = model.loss - model.threshold / alpha * np.expm1(-alpha * np.abs(model.weights)).sum()
    # Once the model separates the classes, the gradients vanish and cannot order the other features.
    l1_scores = compute_feature_scores(l1_model, ElasticNetPenalty())
    result.scores = np.where(result.scores > 0, result.scores, -1 / (2 + l1_scores))
    return result


def _build_svm_problem(
    context: SelectorContext, loss_name: str, multiclass: str, max_iter: int, tol: float
) -> tuple[PenalizedProblem, SvmSolver]:
    # For the hinge, a narrow Huberized one gives the gradient at W = 0.
    function = evaluate_squared_hinge if loss_name == "squared" else build_huberized_hinge(0.1)
    loss = MarginLoss(context.one_hot, function, multiclass == "joint")
    problem = PenalizedProblem(context, loss)
    if loss_name == "squared":
        return problem, partial(fit_sparse_model, problem.X, loss, max_iter=max_iter, tol=tol)
    from fsel.solvers.sparse_linear.hinge_program import solve_hinge_program

    return problem, partial(follow_path, partial(solve_hinge_program, problem.X, loss))
