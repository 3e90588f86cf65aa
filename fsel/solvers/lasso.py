"""The lasso path with a small ridge, by least angle regression (Efron et al. 2004)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fsel.errors import DataError, format_parameter
from fsel.utils.array_types import Array


class Knot(NamedTuple):
    active: Array
    coefficients: Array
    penalty: float  # the absolute correlation of each active feature with the residual


def compute_lasso_path(
    get_gram_column: Callable[[int], Array], correlations: Array, ridge: float, max_features: int
) -> list[Knot]:
    """Return, for each support size from 1 to `max_features`, the solution just before the support first exceeds it.

    The objective is ½‖y − Xa‖² + ½·ridge·‖a‖² + penalty·‖a‖₁, given by the columns of X'X and by X'y. The list is
    shorter if the penalty reaches zero first.
    """
    correlations = correlations.copy()
    d = len(correlations)
    rows, inverse = (
        np.empty((max_features, d)),
        np.zeros((max_features, max_features)),
    )  # of X'X + ridge·I, for the active features
    active, signs, coefficients = (
        np.empty(max_features, np.intp),
        np.empty(max_features),
        np.empty(max_features),
    )
    entering: int | None = int(np.abs(correlations).argmax())
    penalty = max_penalty = float(np.abs(correlations).max())
    size = 0
    knots: list[Knot] = []
    for _ in range(100 * max_features):
        if entering is not None:
            rows[size] = get_gram_column(entering)
            rows[size, entering] += ridge
            border = rows[size, active[:size]]
            inverse[size, : size + 1] = inverse[:size, size] = 0
            update = np.append(inverse[:size, :size] @ border, -1)
            inverse[: size + 1, : size + 1] += update[:, None] * (
                update / (rows[size, entering] - border @ update[:-1])
            )
            active[size], signs[size], coefficients[size] = entering, np.sign(correlations[entering]), 0
            size += 1
        direction = inverse[:size, :size] @ signs[:size]
        slopes = direction @ rows[:size]
        # Reciprocals of the steps at which a feature would enter, or an active one would reach zero.
        rising = (1 - slopes) / np.maximum(penalty - correlations, 1e-15 * max_penalty)
        falling = (1 + slopes) / np.maximum(penalty + correlations, 1e-15 * max_penalty)
        entry_rates = np.maximum(rising, falling)
        entry_rates[active[:size]] = 0
        exit_rates = np.divide(
            -direction, coefficients[:size], out=np.zeros(size), where=coefficients[:size] != 0
        )
        entering, leaving = int(entry_rates.argmax()), int(exit_rates.argmax())
        step = 1 / max(entry_rates[entering], exit_rates[leaving], 1 / penalty)
        coefficients[:size] += step * direction
        correlations -= step * slopes
        penalty -= step
        is_finished = penalty <= 1e-12 * max_penalty
        if exit_rates[leaving] > entry_rates[entering] and not is_finished:
            size, entering = size - 1, None
            update = inverse[leaving, : size + 1].copy()
            inverse[: size + 1, : size + 1] -= update[:, None] * (update / update[leaving])
            for array in (rows, inverse, inverse.T, active, signs, coefficients):
                array[leaving] = array[size]
            continue
        if size > len(knots):
            knots.append(Knot(active[:size].copy(), coefficients[:size].copy(), penalty))
        if is_finished or size == max_features:
            return knots
    raise DataError(
        f"LARS did not terminate within {100 * max_features} steps (ridge={ridge:g}). "
        f"Increase {format_parameter('ridge')}."
    )
