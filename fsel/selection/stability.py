"""Stability selection: selection frequencies over complementary halves of the subjects."""

from dataclasses import replace

import numpy as np

from fsel.errors import DataError, format_option
from fsel.prediction.resampling import assign_grouped_folds
from fsel.prediction.split import estimate_split_bytes
from fsel.prediction.subjects import get_subject_codes
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selection.config import SelectionConfig
from fsel.selection.runner import get_known_cluster_count, run_method_on_subsample
from fsel.utils.array_types import Array
from fsel.utils.executor import map_tasks
from fsel.utils.messages import add_note

_MIN_SUBJECTS = 4
_THRESHOLDS = (0.6, 0.7, 0.8, 0.9, 1.0)
_REPORTED_THRESHOLD = 0.8
_ASSUMPTIONS = (
    "the subjects are independent, and the method selects no irrelevant feature more often than a random choice "
    "of k features would"
)


def add_stability(
    data: PreprocessedData, config: SelectionConfig, ranking: Ranking, k: int, n_resamples: int
) -> None:
    """Add the `frequency` column and the `stability` diagnostics. `n_resamples` is rounded up to whole pairs."""
    n_resamples += n_resamples % 2
    frequencies = compute_selection_frequencies(data, config, k, n_resamples)
    candidates, n_selected = frequencies[np.setdiff1d(data.usable, data.included)], k - len(data.included)
    index = compute_stability_index(candidates, n_resamples) if n_selected else 1.0
    bounds = [
        {
            "frequency": threshold,
            "features": int((candidates >= threshold - 1e-9).sum()),
            "expected_false": compute_false_selection_bound(n_selected, len(candidates), threshold),
        }
        for threshold in _THRESHOLDS
    ]
    ranking.columns["frequency"] = frequencies[ranking.indices]
    ranking.diagnostics["stability"] = {
        "index": index,
        "k": k,
        "resamples": n_resamples,
        "share_of_samples": 0.5,
        "false_selection_bounds": bounds,
        "assumptions": _ASSUMPTIONS,
    }
    reported = bounds[_THRESHOLDS.index(_REPORTED_THRESHOLD)]
    add_note(
        f"Stability index of the top {k} over {n_resamples} resamples: {index:.2f} (1 is best, 0 is chance).",
        f"{reported['features']:,} features have a frequency of at least {_REPORTED_THRESHOLD}. The expected number of "
        f"false selections at that threshold is at most {reported['expected_false']:.2g}, assuming that "
        f"{_ASSUMPTIONS}.",
    )


def compute_selection_frequencies(
    data: PreprocessedData, config: SelectionConfig, k: int, n_resamples: int
) -> Array:
    """Return, for every feature of the input, the fraction of the resamples in which it is among the best `k`."""
    subjects, (n_samples, n_features) = get_subject_codes(data.dataset), data.dataset.shape
    if subjects.max() + 1 < _MIN_SUBJECTS:
        raise DataError(
            f"Too few subjects: {format_option('stability')} needs at least {_MIN_SUBJECTS}, and the data has "
            f"{subjects.max() + 1}."
        )
    strata = np.zeros(n_samples, np.intp) if data.batches is None else data.batches
    if config.uses_labels and (target := data.target) is not None:
        outcomes = target.values + 1 if target.classes is not None else target.labeled_mask * 1
        outcomes = outcomes if target.events is None else outcomes + target.events
        strata = outcomes * (strata.max() + 1) + strata
    config = replace(config, clusters=get_known_cluster_count(data, config) or "auto")
    resamples = []
    for rng in np.random.default_rng(config.seed).spawn(n_resamples // 2):
        halves = assign_grouped_folds(strata, subjects, 2, rng.permutation(n_samples))
        resamples += [(np.flatnonzero(halves == half), int(rng.integers(2**31))) for half in (0, 1)]
    selections = map_tasks(
        _select_on_resample, (data, config, k), resamples, "Resampling", estimate_split_bytes(data)
    )
    return np.bincount(np.concatenate(selections), minlength=n_features) / len(resamples)


def compute_stability_index(frequencies: Array, n_resamples: int) -> float:
    """Nogueira, Sechidis & Brown (JMLR 2018): 1 for identical subsets, and about 0 for random ones."""
    mean = frequencies.mean()
    if mean == 1:
        return 1.0
    variances = frequencies * (1 - frequencies) * n_resamples / (n_resamples - 1)
    return float(1 - variances.mean() / (mean * (1 - mean)))


def compute_false_selection_bound(k: int, n_features: int, threshold: float) -> float:
    """Bound the expected number of irrelevant features whose frequency is at least `threshold`, above 0.5.

    This is Meinshausen & Bühlmann's bound, which Shah & Samworth (2013) showed to hold for any number of
    complementary pairs. The frequencies sum to `k`, so at most k / threshold features reach the threshold.
    """
    return min(k**2 / ((2 * threshold - 1) * max(n_features, 1)), k / threshold)


def _select_on_resample(
    shared: tuple[PreprocessedData, SelectionConfig, int], resample: tuple[Array, int]
) -> Array:
    (data, config, k), (rows, seed) = shared, resample
    try:
        return run_method_on_subsample(data.take_samples(rows), replace(config, seed=seed), [k])[k].indices
    except DataError as error:
        raise DataError(
            f"{format_option('stability')} failed on a half of {len(rows):,} samples. {error}"
        ) from error
