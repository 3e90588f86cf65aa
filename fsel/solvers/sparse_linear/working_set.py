"""The dense columns of a working set."""

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import iter_chunk_slices
from fsel.utils.array_types import Array

_TRANSPOSE_BLOCK_VALUES = 2**18


class ColumnPool:
    """Columns of X stored as contiguous rows, which persist from one working set to the next.

    The feature index n_features stands for the constant column of an intercept.
    """

    def __init__(self, X: Matrix) -> None:
        self.X = X
        self._buffer, self._size = np.ones((1, X.shape[0])), 1
        self._slots = np.append(np.full(X.shape[1], -1), 0)

    @property
    def rows(self) -> Array:
        return self._buffer[: self._size]

    def load_features(self, features: Array) -> Array:
        """Return the index in `rows` of each of `features`, which include the constant one."""
        n_samples, n_features = self.X.shape
        distinct = np.unique(features)
        missing, kept = distinct[self._slots[distinct] < 0], distinct[self._slots[distinct] >= 0]
        if self._size + len(missing) > len(self._buffer):
            buffer = np.empty((min(2 * len(distinct), n_features + 1), n_samples))
            buffer[: len(kept)] = self._buffer[self._slots[kept]]
            self._slots[:] = -1
            self._buffer, self._size, self._slots[kept] = buffer, len(kept), np.arange(len(kept))
        destination = self._buffer[self._size : self._size + len(missing)]
        # A block of sparse columns may cost a pass over all stored values.
        block_values = max(_TRANSPOSE_BLOCK_VALUES, self.X.size if self.X.is_sparse else 0)
        for block in iter_chunk_slices(len(missing), n_samples, block_values):
            destination[block] = self.X.get_columns(missing[block]).T
        self._slots[missing] = self._size + np.arange(len(missing))
        self._size += len(missing)
        slots: Array = self._slots[features]
        return slots

    def copy_rows(self, slots: Array, dtype: type[np.floating]) -> Array:
        design = np.empty((len(slots), self.X.shape[0]), dtype)
        for row, slot in zip(design, slots.tolist(), strict=True):
            row[:] = self._buffer[slot]
        return design
