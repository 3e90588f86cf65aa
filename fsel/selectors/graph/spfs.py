"""SPFS: forward selection of a subset whose linear kernel matches the graph (Zhao et al. 2013)."""

import numpy as np

from fsel.linalg.feature_gram import LinearGram
from fsel.selectors.context import SelectorContext, SelectorResult


def select_spfs(context: SelectorContext, weight: float) -> SelectorResult:
    X = context.X.rescale_columns(context.X.squared_norms.mean() ** -0.5)
    similarity = context.get_graph().weights * weight
    gram = LinearGram(X)
    gains = 2 * X.compute_quadratic_forms(similarity) - gram.diagonal**2  # the decrease of ‖K − X_I·X_I'‖²
    order, is_free = [], np.ones(len(gains), bool)
    for _ in range(context.greedy_step_count):
        best = int(np.where(is_free, gains, -np.inf).argmax())
        order.append(best)
        is_free[best] = False
        gains -= 2 * is_free * gram.get_columns([best])[:, 0] ** 2
    return SelectorResult(gains, order, objective=np.square(similarity.data).sum() - gains[order].sum())
