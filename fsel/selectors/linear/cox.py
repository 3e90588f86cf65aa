"""The score test of a univariate Cox model for each feature."""

import numpy as np

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.solvers.cox import CoxLoss

_BLOCK_VALUES = 2**17


def score_cox(context: SelectorContext) -> SelectorResult:
    """The statistic is U²/I, for the first and second derivatives of the log partial likelihood at w = 0."""
    assert context.events is not None, "the method declares a survival target"
    X, loss = context.X.standardized, CoxLoss(context.y, context.events)
    slopes = loss.evaluate(np.zeros((1, X.shape[0])))[1][0]
    expected_events, mean_weights = slopes + loss.events, loss.event_counts / (loss.risk_set_ends + 1) ** 2
    gradient, information = -X.tdot(slopes), np.empty(X.shape[1])
    for columns, block in X.iter_column_blocks(_BLOCK_VALUES):
        risk_set_sums = block[loss.order].cumsum(axis=0)[loss.risk_set_ends]
        information[columns] = expected_events @ block**2 - mean_weights @ risk_set_sums**2
    # A feature that varies only among samples censored before the first event has no information.
    informative_mask = information > X.precision**0.5 * loss.event_counts.sum()
    statistics = np.divide(gradient**2, information, out=np.zeros(X.shape[1]), where=informative_mask)
    directions = np.array(["up", "down"], object)[(gradient < 0).astype(np.intp)]
    return SelectorResult(statistics, columns={"direction": directions})
