"""Agreement metrics between two partitions of the samples."""

import numpy as np

from fsel.utils.array_types import Array


def build_contingency_table(classes: Array, clusters: Array) -> Array:
    """Return the counts for each class (row) and cluster (column), from codes that start at 0."""
    width = int(clusters.max()) + 1
    return np.bincount(classes * width + clusters, minlength=(int(classes.max()) + 1) * width).reshape(
        -1, width
    )


def compute_matched_accuracy(table: Array) -> float:
    """Return the fraction of samples that agree under the best one-to-one matching."""
    # The same matching as scipy.optimize's, which takes longer to import than most evaluations take to run.
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    rows, columns = min_weight_full_bipartite_matching(csr_array(table + 1.0), maximize=True)
    return float(table[rows, columns].sum() / table.sum())


def compute_nmi(table: Array) -> float:
    """Return the mutual information divided by the geometric mean of the entropies."""
    first, second = _compute_entropy(table.sum(axis=1)), _compute_entropy(table.sum(axis=0))
    if first * second == 0:
        return float(first == second)
    return float(np.clip((first + second - _compute_entropy(table)) / np.sqrt(first * second), 0, 1))


def compute_ari(table: Array) -> float:
    """Return the adjusted Rand index."""
    joint, first, second, total = (
        float(np.sum(counts * (counts - 1.0)))
        for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    expected, maximum = first * second / total, (first + second) / 2
    return 1.0 if maximum == expected else (joint - expected) / (maximum - expected)


def compute_overlap(table: Array) -> float:
    """Return the mutual information, less its Miller–Madow bias, divided by the smaller entropy.

    It is near 1 if one partition refines the other, and near 0 if they are independent.
    """
    row_totals, column_totals = table.sum(axis=1), table.sum(axis=0)
    first, second = _compute_entropy(row_totals), _compute_entropy(column_totals)
    if first * second == 0:
        return 0.0
    bias = (np.count_nonzero(row_totals) - 1) * (np.count_nonzero(column_totals) - 1) / (2 * table.sum())
    return float((first + second - _compute_entropy(table) - bias) / min(first, second))


def _compute_entropy(counts: Array) -> float:
    fractions = counts[counts > 0] / counts.sum()
    return float(-(fractions * np.log(fractions)).sum())
