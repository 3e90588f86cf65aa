"""A linear SVM for many samples and few features, by Newton steps on a smoothed hinge."""

import numpy as np

from fsel.solvers.sparse_linear.losses import build_huberized_hinge
from fsel.utils.array_types import Array

# The hinge is quadratic over this width around a margin of 1, so the bias of the weights is of second order in it.
SMOOTHING_WIDTH = 0.5
_MAX_STEPS = 100
_TOL = 1e-6  # of the predicted decrease, relative to the objective


def fit_smoothed_svm(signed_rows: Array, C: float, weights: Array) -> Array:
    """Minimize ‖w‖²/2 + C·Σ hinge(signed_rows·weights), starting from `weights`.

    `signed_rows` has shape (n_features + 1, n_samples): the features and a constant, each times the sample's sign.
    The last weight is the intercept, and is not penalized.
    """
    hinge, ridges = build_huberized_hinge(SMOOTHING_WIDTH), np.append(np.ones(len(weights) - 1), 1e-6) / C
    margins = weights @ signed_rows - SMOOTHING_WIDTH / 2
    value, slopes, get_curvatures = hinge(margins)
    for _ in range(_MAX_STEPS):
        objective, gradient = value + ridges @ weights**2 / 2, signed_rows @ slopes + ridges * weights
        curved = signed_rows.compress(get_curvatures() > 0, axis=1)
        # The intercept gets the curvature of a ridge too, in case no margin is in the quadratic part.
        hessian = curved @ curved.T / SMOOTHING_WIDTH + np.eye(len(weights)) / C
        direction = -np.linalg.solve(hessian, gradient)
        if (decrease := -gradient @ direction) < _TOL * objective:
            break
        margin_changes, step = direction @ signed_rows, 1.0
        while True:
            value, slopes, get_curvatures = hinge(margins + step * margin_changes)
            if value + ridges @ (weights + step * direction) ** 2 / 2 <= objective - step * decrease / 4:
                break
            step /= 2
        weights, margins = weights + step * direction, margins + step * margin_changes
    return weights
