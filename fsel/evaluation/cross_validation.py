"""Repeated cross-validation with preprocessing and selection inside each fold, and its permutation test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fsel.evaluation.candidates import Candidate, Subsets
from fsel.evaluation.config import EvaluationConfig
from fsel.prediction.metrics import Predictions, compute_terms
from fsel.prediction.resampling import assign_folds, find_scorable_samples
from fsel.prediction.split import Split, assemble_scores, estimate_split_bytes
from fsel.prediction.subjects import get_subject_codes, permute_labels
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.utils.array_types import Array
from fsel.utils.executor import map_tasks


class SplitResult(NamedTuple):
    """The result of one candidate on one split."""

    scores: list[list[Array]]  # test scores by entry and subset
    rankings: Sequence[Ranking]


class CandidateResult(NamedTuple):
    repeats_by_entry: list[list[Predictions]]  # every repeat of every subset of the entry
    rankings: list[Ranking]  # from every fold


@dataclass(frozen=True)
class _Experiment:
    data: PreprocessedData
    candidates: Sequence[Candidate]
    config: EvaluationConfig


def predict_entries(candidate_name: str, subsets: Subsets, split: Split, model: str) -> list[list[Array]]:
    """Return the test scores of `model`, by entry and subset."""
    subsets.require_features(candidate_name)
    scores = iter(split.predict_subsets(model, [subset for entry in subsets.entries for subset in entry]))
    return [[next(scores) for _ in entry] for entry in subsets.entries]


def draw_folds(data: PreprocessedData, config: EvaluationConfig) -> list[Array]:
    """Return the fold of each sample, for each repeat."""
    assert data.target is not None
    subjects, rng = get_subject_codes(data.dataset), np.random.default_rng(config.seed)
    return [assign_folds(data.target, subjects, config.folds, rng) for _ in range(config.repeats)]


def cross_validate(
    data: PreprocessedData, candidates: Sequence[Candidate], config: EvaluationConfig
) -> list[CandidateResult]:
    folds_by_repeat = draw_folds(data, config)
    test_masks = [folds == fold for folds in folds_by_repeat for fold in range(config.folds)]
    experiment = _Experiment(data, candidates, config)
    results = map_tasks(_run_fold, experiment, test_masks, "Cross-validating", estimate_split_bytes(data))
    return [_assemble_result(folds_by_repeat, split_results) for split_results in zip(*results, strict=True)]


def compute_p_values(
    data: PreprocessedData,
    candidates: Sequence[Candidate],
    results: Sequence[CandidateResult],
    config: EvaluationConfig,
) -> list[float]:
    """Return a permutation p-value for each entry of each candidate.

    The statistic is the main metric in one repeat of the whole procedure: the first repeat for the true labels,
    and one for each permutation.
    """
    observed = _compute_statistics(data, results, config)
    experiment = _Experiment(data, candidates, replace(config, repeats=1))
    seeds = np.random.SeedSequence(config.seed).spawn(config.permutations)
    null = np.array(
        map_tasks(_run_permutation, experiment, seeds, "Permuting labels", estimate_split_bytes(data))
    )
    n_at_least_observed = (~(null < observed - 1e-12)).sum(axis=0)
    return [float(count + 1) / (config.permutations + 1) for count in n_at_least_observed]


def _run_fold(experiment: _Experiment, is_test: Array) -> list[SplitResult]:
    split = Split.from_mask(experiment.data, is_test)
    results = []
    for candidate in experiment.candidates:
        subsets = candidate.select_subsets(split.train)
        rankings = [replace(ranking, ties=None, assignments=None) for ranking in subsets.rankings]
        results.append(
            SplitResult(predict_entries(candidate.name, subsets, split, experiment.config.model), rankings)
        )
    return results


def _assemble_result(folds_by_repeat: Sequence[Array], results: Sequence[SplitResult]) -> CandidateResult:
    n_folds = len(results) // len(folds_by_repeat)
    repeats_by_entry: list[list[Predictions]] = [[] for _ in results[0].scores]
    for repeat, folds in enumerate(folds_by_repeat):
        fold_results = results[repeat * n_folds : (repeat + 1) * n_folds]
        for entry, repeats in enumerate(repeats_by_entry):
            scores_by_subset = zip(*(result.scores[entry] for result in fold_results), strict=True)
            repeats += [Predictions(assemble_scores(folds, scores), folds) for scores in scores_by_subset]
    return CandidateResult(repeats_by_entry, [ranking for result in results for ranking in result.rankings])


def _run_permutation(experiment: _Experiment, seed: np.random.SeedSequence) -> Array:
    permuted, config = permute_labels(experiment.data, np.random.default_rng(seed)), experiment.config
    return _compute_statistics(permuted, cross_validate(permuted, experiment.candidates, config), config)


def _compute_statistics(
    data: PreprocessedData, results: Sequence[CandidateResult], config: EvaluationConfig
) -> Array:
    assert data.target is not None
    is_scored = find_scorable_samples(data.target, get_subject_codes(data.dataset))
    first_repeats = (repeats[0] for result in results for repeats in result.repeats_by_entry)
    scored = (replace(repeat, folds=np.where(is_scored, repeat.folds, -1)) for repeat in first_repeats)
    return np.array(
        [compute_terms(config.main_metric, data.target, repeat).compute_value() for repeat in scored]
    )
