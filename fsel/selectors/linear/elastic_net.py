"""The elastic net for classes, continuous targets and survival times, in the parameterization of glmnet."""

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.linear.penalized import PenalizedProblem
from fsel.solvers.cox import CoxLoss
from fsel.solvers.sparse_linear.losses import SquaredLoss, build_logistic_loss
from fsel.solvers.sparse_linear.problem import NewtonLoss


def select_elastic_net(
    context: SelectorContext,
    penalty: float | None,
    alpha: float | None,
    l1_ratio: float,
    max_iter: int,
    tol: float,
) -> SelectorResult:
    """Minimize loss/n + alpha·(l1_ratio·‖W‖₁ + (1 − l1_ratio)·‖W‖²/2), with the loss that suits the target."""
    y, target_unit = context.y, 1.0
    loss: NewtonLoss
    if context.events is not None:
        loss = CoxLoss(y, context.events)
    elif context.n_classes:
        loss = build_logistic_loss(context.one_hot, is_joint=True)
    else:
        target_unit = float(y.std())
        loss = SquaredLoss((y - y.mean())[None] / target_unit)
    problem = PenalizedProblem(context, loss, ridge_ratio=(1 - l1_ratio) / l1_ratio)
    threshold_per_alpha = len(y) * l1_ratio
    problem.set_threshold(penalty, alpha and alpha * threshold_per_alpha)
    model = problem.fit(max_iter, tol)
    context.resolved.update(
        penalty=problem.get_relative_threshold(model),
        alpha=problem.get_threshold(model) / threshold_per_alpha,
    )
    result = problem.build_result(model, target_unit)
    result.objective = (result.objective or 0) / len(y)
    return result
