"""A selection with permuted labels, which shows how much separation selection alone produces."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fsel.clustering.agreement import build_contingency_table, compute_nmi
from fsel.errors import DataError
from fsel.prediction.subjects import attach_subjects, permute_labels
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.preprocessing.target import Target
from fsel.ranking import Ranking
from fsel.selection.config import SelectionConfig
from fsel.selection.runner import run_method
from fsel.utils.array_types import Array
from fsel.utils.messages import collect_messages

_PERMUTATION_COUNT = 10


class NegativeControl(NamedTuple):
    data: PreprocessedData
    target: Target
    features: Array


def select_with_permuted_labels(
    data: PreprocessedData, config: SelectionConfig, ranking: Ranking, k: int
) -> NegativeControl | None:
    """Run the method of `ranking` with its parameters on permuted labels. Return None if it fails.

    With few samples, a permutation can reproduce the true labels, so the least similar of several is used. If they
    all reproduce the true classes, there is no control.
    """
    tuned_parameters = ranking.diagnostics.get("tuning", {}).get("chosen", {})
    config = replace(config, params=config.params | tuned_parameters, tune=False)
    with collect_messages(propagate=False):
        data = attach_subjects(data)
        generators = np.random.default_rng(config.seed).spawn(_PERMUTATION_COUNT)
        permuted = min(
            (permute_labels(data, rng) for rng in generators),
            key=lambda other: _compute_association(data, other),
        )
        if _compute_association(data, permuted) > 1 - 1e-9:
            return None
        try:
            features = run_method(permuted, config, k).indices
        except DataError:
            return None
    assert permuted.target is not None
    return NegativeControl(permuted, permuted.target, features)


def _compute_association(data: PreprocessedData, other: PreprocessedData) -> float:
    """Return the NMI of the classes of both, or the absolute correlation of their continuous targets."""
    assert data.target is not None and other.target is not None
    first, second = (target.values[data.target.labeled_mask] for target in (data.target, other.target))
    if data.target.classes is not None:
        return compute_nmi(build_contingency_table(first, second))
    return abs(float(np.corrcoef(first, second)[0, 1])) if np.ptp(first) else 0.0
