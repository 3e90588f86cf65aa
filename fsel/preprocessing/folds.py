"""Stratified folds."""

import numpy as np

from fsel.utils.array_types import Array


def assign_stratified_folds(classes: Array, count: int, shuffle: Array) -> Array:
    """Return each sample's fold, assigned round-robin after sorting by class and then by `shuffle`.

    The folds differ by at most one in size, and in their count of any class.
    """
    return np.argsort(np.lexsort((shuffle, classes))) % count
