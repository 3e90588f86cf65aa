"""Local quadratic regression in one variable (Cleveland & Grosse, Statistics and Computing 1, 1991)."""

import numpy as np

from fsel.utils.array_types import Array

_CELL_FRACTION = 0.2  # a cell has at most this fraction of the points of a neighborhood
_MARGIN = 0.005
_MIN_NEIGHBORS = 8


def fit_loess(x: Array, y: Array, span: float) -> Array:
    """Return the fitted values, with tricube weights on the nearest fraction `span` of the points.

    The local fits are made at the boundaries of cells, and cubic Hermite interpolation joins them.
    """
    if np.ptp(x) == 0:
        return np.full(len(y), y.mean())
    order = np.argsort(x)
    sorted_x, sorted_y, margin = x[order], y[order], _MARGIN * np.ptp(x)
    n_neighbors = min(max(int(len(x) * span), _MIN_NEIGHBORS), len(x))
    cuts = _split_at_medians(sorted_x, max(int(n_neighbors * _CELL_FRACTION), 1))
    vertices = np.unique([sorted_x[0] - margin, *cuts, sorted_x[-1] + margin])
    values, slopes = np.array(
        [_fit_locally(sorted_x - vertex, sorted_y, n_neighbors) for vertex in vertices]
    ).T

    cells = np.searchsorted(vertices[1:-1], x)
    widths = np.diff(vertices)[cells]
    t = (x - vertices[cells]) / widths
    left = (1 + 2 * t) * values[cells] + t * widths * slopes[cells]
    right = (3 - 2 * t) * values[cells + 1] + (t - 1) * widths * slopes[cells + 1]
    return np.asarray((1 - t) ** 2 * left + t**2 * right)


def _split_at_medians(sorted_x: Array, max_cell_size: int) -> list[float]:
    """Return the cuts of a k-d tree, each at the change of value that is nearest to its cell's middle."""
    if len(sorted_x) <= max_cell_size or sorted_x[0] == sorted_x[-1]:
        return []
    changes = np.flatnonzero(np.diff(sorted_x)) + 1
    size = changes[np.abs(changes - (len(sorted_x) + 1) // 2).argmin()]
    left, right = (_split_at_medians(part, max_cell_size) for part in (sorted_x[:size], sorted_x[size:]))
    return [*left, (sorted_x[size - 1] + sorted_x[size]) / 2, *right]


def _fit_locally(offsets: Array, y: Array, n_neighbors: int) -> tuple[float, float]:
    """Return the value and the slope at offset 0. The neighborhood includes at least 3 distinct offsets."""
    distances = np.abs(offsets)
    distinct_distances = np.sort(np.abs(offsets[np.append(True, np.diff(offsets) > 0)]))
    radius = max(np.partition(distances, n_neighbors - 1)[n_neighbors - 1], 1.05 * distinct_distances[:3][-1])
    is_near = distances < radius
    scaled = offsets[is_near] / radius
    root_weights = (1 - np.abs(scaled) ** 3) ** 1.5
    basis = np.vander(scaled, min(3, len(distinct_distances)), increasing=True) * root_weights[:, None]
    coefficients = np.linalg.lstsq(basis, y[is_near] * root_weights, rcond=None)[0]
    return coefficients[0], coefficients[1] / radius
