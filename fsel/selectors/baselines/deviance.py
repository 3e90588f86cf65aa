"""Binomial deviance from a constant fraction of each sample's counts (Townes et al. 2019)."""

import numpy as np

from fsel.preprocessing.normalization import compute_totals
from fsel.selectors.baselines.counts import iter_batches, require_counts, sum_nonzero_terms
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.utils.array_types import Array, Values

_TINY = 1e-300


def score_deviance(context: SelectorContext) -> SelectorResult:
    batches = iter_batches(context, require_counts(context, "deviance"))
    return SelectorResult(np.sum(list(map(compute_deviances, batches)), axis=0)[context.workspace.usable])


def compute_deviances(counts: Values) -> Array:
    """A zero has a saturated log-likelihood of 0, so only the non-zero values are read."""
    totals = compute_totals(counts)
    saturated, feature_totals = sum_nonzero_terms(
        lambda count, total: np.array([_compute_log_likelihood(count, total), count]), counts, totals
    )
    return np.asarray(2 * (saturated - _compute_log_likelihood(feature_totals, totals.sum())))


def _compute_log_likelihood(successes: Array, trials: Array) -> Array:
    """Return the maximized binomial log-likelihood, without the binomial coefficient."""
    fractions = np.clip(successes / np.maximum(trials, _TINY), _TINY, 1 - 1e-16)
    return np.asarray(successes * np.log(fractions) + (trials - successes) * np.log1p(-fractions))
