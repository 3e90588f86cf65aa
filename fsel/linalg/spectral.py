"""Eigenvectors of a graph's normalized Laplacian, independent of the order of the samples."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from fsel.utils.array_types import Array, Sparse

_MAX_DENSE_SIZE = 400


def compute_smallest_eigenpairs(
    affinity: Sparse, degrees: Array, row_ranks: Array, count: int
) -> tuple[Array, Array]:
    """Decompose I − `affinity` by connected component, since each component has the eigenvalue 0.

    The null vectors are D^(1/2)·1, then the contrast of each component with the smaller ones, largest first.
    """
    n = len(degrees)
    count = min(count, n)
    components = _list_connected_components(affinity, degrees, row_ranks)
    null_vectors = np.zeros((n, min(count, len(components))))
    null_count = null_vectors.shape[1]
    null_vectors[:, 0] = 1
    for column, rows in enumerate(components[: null_count - 1], start=1):
        null_vectors[rows, column] = 1
    null_vectors = np.linalg.qr(null_vectors * np.sqrt(degrees)[:, None])[0]
    null_vectors[:, 0] = np.abs(null_vectors[:, 0])

    remaining_count = count - null_count
    eigenpairs: list[tuple[float, Array, Array]] = []
    for rows in components if remaining_count else ():
        values, vectors = compute_largest_eigenpairs(affinity[rows][:, rows], remaining_count + 1)
        eigenpairs += [(1 - values[index], rows, vectors[:, index]) for index in range(1, len(values))]
    eigenpairs.sort(key=lambda pair: pair[0])
    values, vectors = np.zeros(count), np.hstack([null_vectors, np.zeros((n, remaining_count))])
    for column, (value, rows, vector) in enumerate(eigenpairs[:remaining_count], start=null_count):
        values[column], vectors[rows, column] = max(value, 0), vector
    return values, vectors


def compute_largest_eigenpairs(symmetric: Sparse, count: int) -> tuple[Array, Array]:
    """Return the algebraically largest eigenpairs of a sparse array, descending."""
    size = symmetric.shape[0]
    if size <= max(_MAX_DENSE_SIZE, 5 * count):
        values, vectors = np.linalg.eigh(symmetric.toarray())
    else:
        start = np.random.default_rng(0).standard_normal(size)
        values, vectors = eigsh(symmetric, count, which="LA", v0=start, ncv=max(3 * count, 40), tol=1e-9)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _list_connected_components(affinity: Sparse, degrees: Array, row_ranks: Array) -> list[Array]:
    """Return the rows of each component in the order of `row_ranks`, by descending volume."""
    component_ids = connected_components(affinity, directed=False)[1]
    order = np.lexsort((row_ranks, component_ids))
    components = np.split(order, np.cumsum(np.bincount(component_ids))[:-1])
    return sorted(components, key=lambda rows: (-round(degrees[rows].sum(), 8), row_ranks[rows[0]]))
