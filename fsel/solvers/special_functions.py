"""The special functions of the moderated F test. Importing `scipy.special` takes longer than the whole test."""

import math

import numpy as np

from fsel.utils.array_types import Array

_ASYMPTOTIC_ARGUMENT = 20
_BERNOULLI_NUMBERS = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66}
_MAX_TERMS = 10_000


def compute_polygamma(order: int, x: float) -> float:
    """Return derivative `order` of the digamma function for x > 0, by its recurrence and asymptotic series."""
    n_steps = max(math.ceil(_ASYMPTOTIC_ARGUMENT - x), 0)
    shifted, factorial = x + n_steps, math.factorial(order)
    total = math.factorial(order - 1) / shifted**order if order else -math.log(shifted)
    total += factorial * (
        0.5 / shifted ** (order + 1) + sum((x + step) ** -(order + 1) for step in range(n_steps))
    )
    for index, number in _BERNOULLI_NUMBERS.items():
        total += (
            number * math.factorial(index + order - 1) / math.factorial(index) / shifted ** (index + order)
        )
    return total if order % 2 else -total


def invert_trigamma(value: float) -> float:
    """Solve trigamma(x) = value by Newton's method on 1/trigamma, which is convex and nearly linear."""
    x = 0.5 + 1 / value
    for _ in range(50):
        trigamma = compute_polygamma(1, x)
        step = trigamma * (1 - trigamma / value) / compute_polygamma(2, x)
        x += step
        if abs(step) < 1e-10 * x:
            break
    return x


def compute_f_tail(statistics: Array, numerator_dof: float, denominator_dof: float) -> Array:
    """Return P(F > statistic), which is the regularized incomplete beta function at x = 1 / (1 + ratio)."""
    a, b, ratios = denominator_dof / 2, numerator_dof / 2, statistics * numerator_dof / denominator_dof
    with np.errstate(divide="ignore"):
        log_factors = b * np.log(ratios) - (a + b) * np.log1p(ratios)
    factors = np.exp(log_factors + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b))
    x, tails = 1 / (1 + ratios), np.empty(len(ratios))
    is_direct = x < (a + 1) / (a + b + 2)  # where the continued fraction converges quickly
    tails[is_direct] = factors[is_direct] / a / _evaluate_beta_fraction(a, b, x[is_direct])
    tails[~is_direct] = 1 - factors[~is_direct] / b / _evaluate_beta_fraction(b, a, (ratios * x)[~is_direct])
    return tails


def _evaluate_beta_fraction(a: float, b: float, x: Array) -> Array:
    """Evaluate 1 + d1/(1 + d2/(1 + ...)) of DLMF 8.17.22 by Lentz's method."""
    value, numerator_ratio, denominator_ratio = np.ones(len(x)), np.ones(len(x)), np.zeros(len(x))
    for m in range(_MAX_TERMS):
        odd = -(a + m) * (a + b + m) / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) / ((a + 2 * m + 1) * (a + 2 * m + 2))
        previous = value
        for term in (odd * x, even * x):
            numerator_ratio, denominator_ratio = (
                1 + term / numerator_ratio,
                1 / (1 + term * denominator_ratio),
            )
            value = value * numerator_ratio * denominator_ratio
        if np.abs(value / previous - 1).max(initial=0) < 1e-13:
            break
    return value
