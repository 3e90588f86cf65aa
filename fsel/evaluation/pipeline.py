"""The pipeline of `evaluate`: methods or a ranking, scored at several subset sizes beside the baselines."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_option
from fsel.evaluation.candidates import Candidate, MethodCandidate, RankingCandidate
from fsel.evaluation.clustering import evaluate_by_clustering
from fsel.evaluation.config import ComparisonConfig, EvaluationConfig
from fsel.evaluation.prediction import (
    evaluate_by_cross_validation,
    evaluate_on_test_cohort,
    require_task_target,
)
from fsel.evaluation.result import EvaluationResult
from fsel.evaluation.second_cohort import load_test_cohort
from fsel.io.config import LoadConfig
from fsel.io.ranking_file import convert_to_feature_list, match_all_features
from fsel.preprocessing.feature_lookup import FeatureList
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selection.checks import check_subset_size
from fsel.selection.config import RankingConfig, SelectionConfig, get_default_subset_sizes
from fsel.selection.pipeline import rank_features
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note, add_warning


def read_comparison_inputs(
    comparison: ComparisonConfig, load_config: LoadConfig, index_base: int | None
) -> ComparisonConfig:
    """Return `comparison` with its ranking as a FeatureList and its test cohort as a Dataset."""
    ranking = None if comparison.ranking is None else convert_to_feature_list(comparison.ranking, index_base)
    test = (
        None
        if comparison.test is None
        else load_test_cohort(comparison.test, comparison.test_labels, load_config)
    )
    return replace(comparison, ranking=ranking, test=test)


def evaluate_features(
    data: PreprocessedData, comparison: ComparisonConfig, config: EvaluationConfig
) -> EvaluationResult:
    """Score what `comparison` names. It has been passed through `read_comparison_inputs`."""
    require_task_target(data, config.task)
    ks = None if comparison.k == "auto" else comparison.k
    if (feature_list := comparison.ranking) is not None:
        candidate = _build_ranking_candidate(
            data, feature_list.name, match_ranking(data, feature_list, ks), ks
        )
        if comparison.test is None:
            _report_selection_bias(candidate.name, feature_list.used_labels)
        return _evaluate_candidates(data, [candidate], candidate.ks, config, comparison.test)
    if comparison.k != "auto":
        ks = ks or get_default_subset_sizes(len(data.usable))
    selections = [
        selection for selection in comparison.selections if selection.method.name != "random" or ks is None
    ]
    for selection in selections:
        if config.task == "cluster" and selection.uses_labels:
            _report_selection_bias(selection.method.name, used_labels=True)
    candidates = [MethodCandidate(selection, ks) for selection in selections]
    return _evaluate_candidates(data, candidates, ks or (), config, comparison.test)


def rank_and_evaluate(
    data: PreprocessedData,
    selection: SelectionConfig,
    ranking_config: RankingConfig,
    config: EvaluationConfig,
) -> tuple[Ranking, EvaluationResult]:
    """The pipeline of `rank --evaluate`."""
    require_task_target(data, config.task)
    ranking = rank_features(data, selection, ranking_config)
    ks = [len(ranking)] if ranking_config.k or len(ranking) < len(data.usable) else None
    candidate = _build_ranking_candidate(data, ranking.method, ranking.indices, ks)
    _report_selection_bias(candidate.name, ranking.used_labels)
    return ranking, _evaluate_candidates(data, [candidate], candidate.ks, config, test=None)


def match_ranking(data: PreprocessedData, features: FeatureList, ks: Sequence[int] | None) -> Array:
    """Return the indices of a fixed ranking, with the included features first and without the removed ones."""
    removed = np.setdiff1d(np.arange(data.dataset.shape[1]), data.kept)
    return match_all_features(features, data.dataset, data.included.tolist(), removed.tolist(), ks)


def _build_ranking_candidate(
    data: PreprocessedData, name: str, indices: Array, ks: Sequence[int] | None
) -> RankingCandidate:
    if not len(indices):
        raise DataError(
            f"No feature was selected, so there is nothing to evaluate. Give {format_option('k', 'N')}."
        )
    ks = ks or get_default_subset_sizes(min(len(indices), len(data.usable)))
    if max(ks) > len(indices):
        raise DataError(f"k = {max(ks)} is more than the {len(indices)} features of the ranking.")
    return RankingCandidate(f"{name} ranking" if name in ("all", "random") else name, ks, indices)


def _evaluate_candidates(
    data: PreprocessedData,
    candidates: Sequence[Candidate],
    ks: Sequence[int],
    config: EvaluationConfig,
    test: Dataset | None,
) -> EvaluationResult:
    target = require_task_target(data, config.task)
    for k in (min(ks, default=None), max(ks, default=None)):
        check_subset_size(data, k)
    if test is None and (n_unlabeled := int((~target.labeled_mask).sum())):
        add_note(f"{n_unlabeled:,} samples have no label and are not scored.")
    if config.task == "cluster":
        add_warning(*target.list_size_warnings())
        return evaluate_by_clustering(data, candidates, config, ks)
    if test is None:
        return evaluate_by_cross_validation(data, candidates, config, ks)
    return evaluate_on_test_cohort(data, test, candidates, config, ks)


def _report_selection_bias(name: str, used_labels: bool | None) -> None:
    """`used_labels` is None for a ranking of unknown origin."""
    consequence = (
        f"these figures are optimistic. {format_option('task', 'classify')} with {format_option('method')} selects "
        f"inside each fold, and {format_option('test')} scores on another cohort."
    )
    if used_labels:
        add_warning(f"{name} chose features with labels. If they are the ones here, {consequence}")
    elif used_labels is None:
        add_note(f"If the ranking was made with these labels, {consequence}")
