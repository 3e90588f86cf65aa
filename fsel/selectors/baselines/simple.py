"""Random order and variance."""

import numpy as np

from fsel.selectors.context import SelectorContext, SelectorResult


def score_random(context: SelectorContext) -> SelectorResult:
    return SelectorResult(np.random.default_rng(context.seed).random(context.workspace.shape[1]))


def score_variance(context: SelectorContext) -> SelectorResult:
    return SelectorResult(context.workspace.moments.variances)
