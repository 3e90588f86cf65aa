"""Greedy selection of the features that separate the groups of a weighted ensemble of partitions."""

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.selectors.auto.group_means import GroupMeans
from fsel.utils.array_types import Array

_CANDIDATE_COUNT = 1500
_PAIRS_PER_GROUP = 4
_SHARED_DISTANCE = 0.2  # the fraction of a feature's between-group variance that counts for every pair
_BETWEEN_SCATTER_DISCOUNT = 0.6
_UNEVEN_SCATTER_EXPONENT = 1.3
_EVIDENCE_EXPONENT = 0.5
_EVIDENCE_GAP = 1.4
_PRIOR_SAMPLE_COUNT = 10
_PRIOR_VARIANCE_RANK = 500
_INITIAL_SIZE = 0.1  # in features; it makes the objective finite for the empty subset


def select_separating_features(
    X: Matrix, partitions: list[GroupMeans], n_samples: int, count: int, has_even_variances: bool
) -> Array:
    """Return `count` columns of the centered X, in the order in which they increase the objective most.

    The objective is separation · evidence^0.5 / scatter^exponent; docs/auto.md defines its terms. With
    `has_even_variances`, the evidence of a low-variance feature is discounted, the more so for small `n_samples`.
    Otherwise a higher exponent favors small features, since the large ones have heavy tails.
    """
    weights = np.array([partition.weight for partition in partitions])
    weights /= weights.sum()
    between_variances = weights @ [partition.between_variances for partition in partitions]
    variances, scatter_exponent = np.maximum(X.variances, 1e-30), _UNEVEN_SCATTER_EXPONENT
    if has_even_variances:
        variances += _PRIOR_SAMPLE_COUNT / n_samples * np.sort(variances)[-_PRIOR_VARIANCE_RANK:][0]
        scatter_exponent = 1
    candidates = _find_candidates(np.column_stack([partitions[0].contrasts, between_variances]), variances)
    evidence = between_variances[candidates] / variances[candidates] + 1e-12
    squared_scatter = _compute_scatter(X, partitions, weights, candidates)
    squared_scatter **= 2
    pair_increments, pair_weight_lists = zip(
        *(_compute_pair_distances(partition, candidates) for partition in partitions), strict=True
    )
    increments, pair_weights = np.vstack(pair_increments), np.concatenate(pair_weight_lists)
    pair_partitions = np.repeat(np.arange(len(partitions)), list(map(len, pair_weight_lists)))

    initial = _INITIAL_SIZE / variances[candidates] / np.sum(1 / variances[candidates])
    distances, total_evidence = increments @ initial + 1e-30, evidence @ initial
    squared_norm = (squared_scatter.diagonal() + squared_scatter @ initial) @ initial + 1e-60
    norm_increments = squared_scatter.diagonal() + 2 * squared_scatter @ initial
    selected: list[int] = []
    for min_evidence in _get_evidence_thresholds(evidence)[:count]:
        inverse_sums = np.bincount(pair_partitions, pair_weights / distances)
        gradient = (
            pair_weights / distances**2 * (weights / inverse_sums)[pair_partitions]
        )  # of log separation
        gains = np.log1p(gradient @ increments) + _EVIDENCE_EXPONENT * np.log1p(evidence / total_evidence)
        gains -= scatter_exponent / 2 * np.log1p(norm_increments / squared_norm)
        gains[selected] = gains[evidence < min_evidence] = -np.inf
        best = int(np.argmax(gains >= gains.max() - 1e-9))
        selected.append(best)
        distances += increments[:, best]
        total_evidence += evidence[best]
        squared_norm += norm_increments[best]
        norm_increments += 2 * squared_scatter[best]
    order: Array = candidates[selected]
    return order


def _get_evidence_thresholds(evidence: Array) -> Array:
    """Return the least evidence that each step accepts, so that features above a gap precede all those below it."""
    descending = np.sort(evidence)[::-1]
    precedes_gap = np.append(descending[:-1] > _EVIDENCE_GAP * descending[1:], True)
    return np.maximum.accumulate((descending * precedes_gap)[::-1])[::-1]


def _compute_scatter(X: Matrix, partitions: list[GroupMeans], weights: Array, candidates: Array) -> Array:
    """Return the covariance of the candidates, less a part of their mean between-group covariance."""
    factors = np.hstack(
        [
            partition.means[candidates] * np.sqrt(weight * partition.fractions)
            for partition, weight in zip(partitions, weights, strict=True)
        ]
    )
    scatter = X.take(candidates).compute_covariance() / X.shape[0]
    scatter -= _BETWEEN_SCATTER_DISCOUNT * factors @ factors.T
    return scatter


def _find_candidates(contrasts: Array, variances: Array) -> Array:
    """Return the best features of each contrast in turn, by explained fraction and by that times the contrast."""
    best_ranks = np.full(len(variances), len(variances))
    for contrast in contrasts.T:
        for scores in (contrast / variances, contrast**2 / variances):
            best = np.argsort(-scores, kind="stable")[:_CANDIDATE_COUNT]
            best_ranks[best] = np.minimum(best_ranks[best], np.arange(len(best)))
    return np.sort(np.lexsort((-contrasts[:, -1] / variances, best_ranks))[:_CANDIDATE_COUNT])


def _compute_pair_distances(partition: GroupMeans, candidates: Array) -> tuple[Array, Array]:
    """Return each candidate's squared distance for the closest pairs of groups (rows), and the pairs' weights."""
    means, fractions = partition.means[candidates].T, partition.fractions
    products = means @ means.T
    first, second = np.triu_indices(len(fractions), 1)
    totals = products[first, first] + products[second, second] - 2 * products[first, second]
    closest = np.argsort(totals, kind="stable")[: _PAIRS_PER_GROUP * len(fractions)]
    first, second = first[closest], second[closest]
    distances = (means[first] - means[second]) ** 2 + _SHARED_DISTANCE * partition.between_variances[
        candidates
    ]
    return distances, np.sqrt(fractions[first] * fractions[second])
