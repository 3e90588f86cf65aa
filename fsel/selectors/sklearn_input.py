"""Conversion of a Matrix to the input of a scikit-learn estimator."""

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import SparseStorage, iter_chunk_slices
from fsel.utils.array_types import Array, Values
from fsel.utils.memory import require_memory


def convert_to_values(X: Matrix, rows: Array, columns: Array, dtype: type[np.floating]) -> Values:
    """Return X[rows, columns], up to a shift of each column: sparse data stays sparse, and is not centered."""
    if isinstance(X.stored, SparseStorage):
        values = X.stored.values[rows][:, X.stored.kept[columns]]
        values.data = (values.data * X.scale[columns][values.indices]).astype(dtype)
        values.indices, values.indptr = values.indices.astype(np.int32), values.indptr.astype(np.int32)
        values.sort_indices()
        return values
    require_memory(np.dtype(dtype).itemsize * len(rows) * len(columns), "A dense copy of the data")
    dense = np.empty((len(rows), len(columns)), dtype)
    for block in iter_chunk_slices(len(columns), X.shape[0]):
        dense[:, block] = X.get_columns(columns[block])[rows]
    return dense
