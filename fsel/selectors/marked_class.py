"""The class that a feature marks."""

import numpy as np

from fsel.utils.array_types import Array

_DOWN_GAP_RATIO = 2


def find_marked_classes(class_means: Array) -> tuple[Array, Array]:
    """Return (class_codes, effects) for `class_means` of shape (n_classes, n_features).

    A feature marks the class with the highest mean, or the one with the lowest if the gap to the next mean is
    more than `_DOWN_GAP_RATIO` times as wide at that end. The effect is that mean minus the mean of the others.
    """
    n_classes, n_features = class_means.shape
    ordered = np.sort(class_means, axis=0)
    down_mask = ordered[1] - ordered[0] > _DOWN_GAP_RATIO * (ordered[-1] - ordered[-2])
    codes = np.where(down_mask, class_means.argmin(axis=0), class_means.argmax(axis=0))
    deviations = class_means[codes, np.arange(n_features)] - class_means.mean(axis=0)
    return codes, deviations * n_classes / (n_classes - 1)
