"""Iteratively reweighted minimization of an ℓ2,1 penalty, with momentum and an active set.

‖w‖ is the minimum of (‖w‖²/η + η)/2 over η, so a model only solves a quadratic problem for given row scales η.
The gain of a row is ‖w_j‖/η_j; for a zero row it is the gradient norm divided by the penalty. At a solution every
gain is 1, or at most 1 for a zero row. The papers' update is η ← η∘gain.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fsel.linalg.storage import to_float64
from fsel.utils.array_types import Array

_MAX_ENTERING_ROWS = 10_000  # per iteration
_STEPS_WITHOUT_MOMENTUM = 2
_ENTRY_CHECK_INTERVAL = 5
_PRUNING_THRESHOLD = 0.3  # as a fraction of the mean row norm
_FULL_PRUNING_EXCESS = 0.03  # the pruning threshold shrinks for a row whose gain is closer to 1 than this


class ReweightingStep(NamedTuple):
    norms: Array  # of the rows of W
    compute_zero_row_gains: Callable[[], Array]  # gradient norms over the penalty; one pass over X
    objective: float
    drift: float = 0.0  # the relative change in the model's other variables


class Solution(NamedTuple):
    scores: Array  # ‖w_j‖, or for a zero row its gain minus 1, which is negative
    converged: bool
    iterations: int
    objective: float


def compute_row_norms(rows: Array) -> Array:
    return to_float64(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def compute_row_scores(norms: Array, gains: Array) -> Array:
    """Return the norm of each non-zero row, and gain − 1 ≤ 0 for each zero row."""
    return np.where(norms > 0, norms, np.minimum(gains, 1) - 1)


def keep_largest_values(values: Array, count: int | None = None) -> Array:
    """Set all but the largest `count` values to zero. It defaults to `_MAX_ENTERING_ROWS`."""
    count = count or _MAX_ENTERING_ROWS
    if np.count_nonzero(values) <= count:
        return values
    return np.where(values >= np.partition(values, -count)[-count], values, 0)


def run_reweighting(
    run_step: Callable[[Array], ReweightingStep],
    row_scales: Array,
    max_iter: int,
    tol: float,
    prunable_mask: Array | bool = True,
) -> Solution:
    """Iterate until the root mean square violation of the optimality conditions is below `tol`.

    Small rows in `prunable_mask` are set to zero, and become active again if their gain exceeds 1.
    """
    previous_norms, momentum_steps = np.zeros_like(row_scales), -_STEPS_WITHOUT_MOMENTUM
    thresholds, mean_norm = np.full_like(row_scales, _PRUNING_THRESHOLD), 1.0
    for iteration in range(1, max_iter + 1):
        norms, compute_zero_row_gains, objective, drift = run_step(row_scales)
        is_active = norms > 0
        active_count = int(is_active.sum()) or 1
        gains = np.divide(norms, row_scales, out=np.ones_like(norms), where=is_active)
        error = max(np.linalg.norm(gains - 1) / np.sqrt(active_count), drift)
        is_entry_check = error < tol or iteration % _ENTRY_CHECK_INTERVAL == 1 or iteration == max_iter
        if not is_active.all() and (is_entry_check or not is_active.any()):
            gains = np.where(is_active, gains, compute_zero_row_gains())
            error = max(error, np.linalg.norm(gains[gains > 1] - 1) / np.sqrt(active_count))
        if error < tol:
            break
        excess = gains - 1

        # Nesterov's momentum on log η, restarted when it opposes the descent direction.
        growth = np.divide(
            norms, previous_norms, out=np.ones_like(norms), where=is_active & (previous_norms > 0)
        )
        is_uphill = (row_scales * excess) @ np.log(growth) < 0
        momentum_steps = 0 if is_uphill and momentum_steps > 0 else momentum_steps + 1
        momentum = momentum_steps / (momentum_steps + 2) if momentum_steps > 0 else 0
        row_scales, previous_norms = norms * np.clip(growth, 0.2, 2) ** momentum, norms

        if (prunable_active := is_active & prunable_mask).any():
            mean_norm = norms[prunable_active].mean()
        cutoffs = thresholds * mean_norm * np.minimum(np.abs(excess) / _FULL_PRUNING_EXCESS, 1)
        row_scales[prunable_mask & (excess < 0) & (row_scales < cutoffs)] = 0
        entering = keep_largest_values(np.where(is_active, 0, np.maximum(excess, 0))) > 0
        row_scales[entering] = cutoffs[entering] / max(1, int(entering.sum()) / active_count)
        thresholds[entering] /= 4  # prevents a row from cycling between zero and non-zero
    return Solution(compute_row_scores(norms, gains), error < tol, iteration, objective)
