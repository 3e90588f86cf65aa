"""Principal components, solved in the smaller of the two dimensions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.utils.array_types import Array
from fsel.utils.threads import limit_blas_to_one_thread

_EXACT_SIZE = 1024
_MIN_PARTIAL_SIZE = (
    768  # from this size, a partial decomposition saves more than importing scipy.linalg costs
)
_KRYLOV_BLOCKS = 6
_OVERSAMPLING = 6


class Components(NamedTuple):
    scores: Array  # n×r: the coordinates UΣ of the samples. The axes are X'·scores/Σ².
    singular_values: Array  # descending


def compute_principal_components(
    X: Matrix, count: int, get_gram: Callable[[], Array], draw_start: Callable[[int], Array]
) -> Components:
    """Decompose the centered `X` exactly if one dimension is small, else in a block Krylov space of fixed size.

    `get_gram()` returns XX', and `draw_start(width)` a random n×width matrix.
    """
    n, d = X.shape
    width = count + _OVERSAMPLING
    if min(n, d) <= max(_EXACT_SIZE, 2 * width * _KRYLOV_BLOCKS):
        values, vectors = _compute_leading_eigenpairs(get_gram() if n <= d else X.compute_covariance(), count)
    elif n <= d:
        values, vectors = _compute_ritz_pairs(lambda block: X.dot(X.tdot(block)), draw_start(width))
    else:
        values, vectors = _compute_ritz_pairs(lambda block: X.tdot(X.dot(block)), X.tdot(draw_start(width)))
    leading = np.flatnonzero(values > values[-1] * 100 * X.precision)[::-1][:count]
    singular_values = np.sqrt(values[leading])
    scores = vectors[:, leading] * singular_values if n <= d else X.dot(vectors[:, leading])
    return Components(scores, singular_values)


def _compute_leading_eigenpairs(symmetric: Array, count: int) -> tuple[Array, Array]:
    """Return at least the `count` largest eigenpairs, ascending."""
    size = len(symmetric)
    if size < max(_MIN_PARTIAL_SIZE, 8 * count):
        return np.linalg.eigh(symmetric)
    from scipy.linalg import eigh

    with limit_blas_to_one_thread():
        return eigh(symmetric, subset_by_index=(size - count, size - 1), check_finite=False)


def _compute_ritz_pairs(operator: Callable[[Array], Array], start: Array) -> tuple[Array, Array]:
    """Return the Ritz values, ascending, and vectors of a symmetric operator."""
    basis = np.linalg.qr(start)[0]
    images = [operator(basis)]
    for _ in range(_KRYLOV_BLOCKS - 1):
        block = images[-1]
        for _ in range(2):  # twice, because only rounding error remains once the space is invariant
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        basis = np.hstack([basis, block])
        images.append(operator(block))
    values, vectors = np.linalg.eigh(basis.T @ np.hstack(images))
    return values, basis @ vectors
