"""The search along a penalty path for the threshold at which k features have a non-zero weight."""

import math
from collections.abc import Callable

import numpy as np

from fsel.utils.array_types import Array

_MAX_LOG_STEP = math.log(4)


def search_threshold(
    solve: Callable[[float], Array], k: int, start: float, bounds: tuple[float, float], resolution: float
) -> tuple[float, int]:
    """Return the threshold and the support size of the last call to `solve`.

    `solve` returns each feature's excess: positive if it has a non-zero weight, and about the fraction by which the
    threshold must change for it to enter or leave. The search stops at k features, at one of `bounds`, or within a
    relative `resolution` of a jump past k, on the side with more features.
    """
    threshold, step_factor = start, 1.0
    # The logarithm of the threshold and of its estimated correction, with too many features and with too few.
    below: tuple[float, float] | None = None
    above: tuple[float, float] | None = None
    while True:
        excess = np.sort(solve(threshold))[::-1]
        support_size = int(np.count_nonzero(excess > 0))
        if support_size == k:
            return threshold, support_size
        boundary = excess[k - 1 : k + 1].mean() if len(excess) >= k else -1
        step = min(max(abs(math.log(max(1 + boundary, 1e-3))), resolution / 2), _MAX_LOG_STEP)
        if support_size > k:
            below = math.log(threshold), step
        else:
            above, step = (math.log(threshold), -step), -step
        if below and above:
            if above[0] - below[0] <= resolution:
                if support_size < k:
                    threshold = math.exp(below[0])
                    support_size = int(np.count_nonzero(solve(threshold) > 0))
                return threshold, support_size
            fraction = min(max(below[1] / (below[1] - above[1]), 0.25), 0.75)
            threshold = math.exp(below[0] + fraction * (above[0] - below[0]))
        elif threshold == bounds[int(support_size > k)]:
            return threshold, support_size
        else:
            step_factor *= 2
            step = min(max(step_factor * step, -_MAX_LOG_STEP), _MAX_LOG_STEP)
            threshold = min(max(threshold * math.exp(step), bounds[0]), bounds[1])
