"""Q-α: the feature weights that concentrate the spectrum of the weighted affinity matrix (Wolf & Shashua 2005)."""

import numpy as np

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.solvers.orthogonal import compute_orthonormalizer


def score_q_alpha(context: SelectorContext, max_iter: int, tol: float) -> SelectorResult:
    """Maximize ‖AQ‖² for A = X·diag(α)·X', subject to ‖α‖ = 1 and Q'Q = I.

    ‖AQ‖² = α'Gα with G = (X'X)∘(X'QQ'X), and Gα holds the row sums of (X'AQ)∘(X'Q). So the product X'AQ gives a power
    step on both α and Q, and only the loadings X'Q are stored.
    """
    X = context.X.centered
    X = X.rescale_columns(X.squared_norms.mean() ** -0.5)
    scores, singular_values = context.workspace.get_components(context.n_clusters)
    loadings, alpha = X.tdot(scores / singular_values), np.full(X.shape[1], X.shape[1] ** -0.5)
    for iteration in range(1, max_iter + 1):  # noqa: B007
        AQ = X.dot(alpha[:, None] * loadings)
        products = X.tdot(AQ)
        alpha, previous_alpha = np.einsum("jq,jq->j", products, loadings), alpha
        alpha /= np.linalg.norm(alpha)
        loadings = products @ compute_orthonormalizer(AQ)
        if converged := bool(np.linalg.norm(alpha - previous_alpha) < tol):
            break
    return SelectorResult(
        alpha, converged=converged, iterations=iteration, objective=float(np.square(AQ).sum())
    )
