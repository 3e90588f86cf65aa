"""sSelect: the Laplacian Score on all samples, combined with the NMI on the labeled ones (Zhao & Liu 2007)."""

import numpy as np

from fsel.linalg.storage import to_float64
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.graph.smoothness import center_by_degree, compute_laplacian_scores
from fsel.utils.array_types import Array


def score_sselect(context: SelectorContext, weight: float) -> SelectorResult:
    graph, is_labeled = context.get_graph(), context.y >= 0
    one_hot = context.one_hot[is_labeled]
    class_sizes = one_hot.sum(axis=0)[:, None]
    labeled = center_by_degree(context.X.standardized, graph).take(rows=np.flatnonzero(is_labeled))
    positive_counts = np.hstack([one_hot.T @ (block > 1e-9) for _, block in labeled.iter_column_blocks()])
    contingency = np.stack([positive_counts, class_sizes - positive_counts])  # sign × class × feature
    sign_entropies, class_entropy = (
        _compute_entropies(contingency.sum(axis=1)),
        _compute_entropies(class_sizes),
    )
    mutual_information = (
        sign_entropies + class_entropy - _compute_entropies(contingency.reshape(-1, positive_counts.shape[1]))
    )
    nmi = mutual_information / np.maximum(sign_entropies, class_entropy)
    scores = weight * compute_laplacian_scores(context.X, graph) + (1 - weight) * (1 - nmi)
    return SelectorResult(scores, lower_is_better=True)


def _compute_entropies(counts: Array) -> Array:
    """Return the entropy of each column of `counts`."""
    probabilities = counts / counts.sum(axis=0)
    return to_float64(-(probabilities * np.log(np.where(counts > 0, probabilities, 1))).sum(axis=0))
