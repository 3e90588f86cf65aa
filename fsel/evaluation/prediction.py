"""Evaluation by prediction: on cross-validation folds, or with a locked model on a second cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_list, format_option
from fsel.evaluation.candidates import (
    AllFeaturesCandidate,
    Candidate,
    MethodCandidate,
    RandomCandidate,
    Subsets,
    report_messages,
)
from fsel.evaluation.config import EvaluationConfig
from fsel.evaluation.cross_validation import compute_p_values, cross_validate, predict_entries
from fsel.evaluation.result import EvaluationResult, PredictionSet, Row
from fsel.evaluation.scoring import find_positive_class, score_predictions
from fsel.evaluation.second_cohort import (
    align_features,
    check_same_scale,
    encode_test_target,
    report_absent_selections,
    report_overlap,
)
from fsel.prediction.metrics import Predictions
from fsel.prediction.resampling import find_scorable_samples
from fsel.prediction.split import Split
from fsel.prediction.subjects import attach_subjects, get_subject_codes
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.preprocessing.target import Target, find_contrast_rows
from fsel.ranking import Ranking
from fsel.selection.checks import require_target
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note, add_warning


@dataclass
class _ResultBuilder:
    """Scores predictions for the samples of `dataset`, and collects the rows."""

    dataset: Dataset
    target: Target
    is_scored: Array
    config: EvaluationConfig
    is_cross_validated: bool
    rows: list[Row] = field(default_factory=list)
    repeats_by_row: dict[tuple[str, int], Sequence[Predictions]] = field(default_factory=dict)

    def add_rows(
        self, name: str, ks: Sequence[int], repeats_by_entry: Sequence[Sequence[Predictions]]
    ) -> None:
        subjects = get_subject_codes(self.dataset)
        for k, repeats in zip(ks, repeats_by_entry, strict=True):
            scores = score_predictions(
                self.target, subjects, self.is_scored, repeats, self.config, self.is_cross_validated
            )
            self.rows.append({"method": name, "k": k, **scores})
            if name != "random":
                self.repeats_by_row[name, k] = repeats

    def build_result(self, ranking: Ranking | None, input_rows: Sequence[int]) -> EvaluationResult:
        positive_class, classes = find_positive_class(self.target), self.target.classes or ()
        if len(classes) == 2 and self.config.list_metrics()[2:]:
            add_note(
                f"Sensitivity is the recall of {classes[positive_class]!r}, and specificity that of "
                f"{classes[1 - positive_class]!r}."
            )
        names = self.dataset.sample_names or [str(row) for row in input_rows]
        predictions = PredictionSet(
            self.target, names, self.repeats_by_row, positive_class, self.config.model != "svm"
        )
        return EvaluationResult(self.rows, ranking, predictions)


def require_task_target(data: PreprocessedData, task: str) -> Target:
    """Return the target, after checking that it is of the kind that `task` scores."""
    target = require_target(data, "Evaluation")
    if target.events is not None and task != "survival":
        raise DataError(f"The target is a survival time. Give {format_option('task', 'survival')}.")
    if task == "survival" and target.events is None:
        raise DataError(
            f"{format_option('task', task)} needs {format_option('event', 'KEY')}, the event indicator."
        )
    if task == "regress" and target.classes is not None:
        raise DataError(
            f"{format_option('task', task)} needs a continuous target, but the labels are classes."
        )
    if task in ("cluster", "classify") and target.classes is None:
        raise DataError(
            f"Evaluation needs classes, but the target is continuous. Give {format_option('task', 'regress')}, or "
            f"{format_option('target_type', 'classes')} if each value is a class."
        )
    if target.classes is not None and len(target.classes) < 2:
        raise DataError(f"Evaluation needs at least two classes, but the only one is {target.classes[0]!r}.")
    return target


def evaluate_by_cross_validation(
    data: PreprocessedData,
    candidates: Sequence[Candidate],
    config: EvaluationConfig,
    baseline_ks: Sequence[int] | None,
) -> EvaluationResult:
    """Score `candidates`, and the baselines at `baseline_ks` unless that is None."""
    target, data = require_task_target(data, config.task), attach_subjects(data)
    is_scored = find_scorable_samples(target, get_subject_codes(data.dataset))
    final_subsets = [
        candidate.select_subsets(data) if _is_automatic(candidate) else None for candidate in candidates
    ]
    sizes = [
        _get_sizes(candidate, subsets) for candidate, subsets in zip(candidates, final_subsets, strict=True)
    ]
    baselines = (
        []
        if baseline_ks is None
        else _build_baselines(data, baseline_ks or [k for ks in sizes for k in ks], config)
    )
    results = cross_validate(data, [*candidates, *baselines], config)
    if (
        target.classes is not None
        and (unscored := np.unique(target.values[target.labeled_mask & ~is_scored])).size
    ):
        add_warning(
            "These classes have only one sample or subject, and are not scored: "
            f"{format_list(target.classes[code] for code in unscored)}."
        )

    builder = _ResultBuilder(data.dataset, target, is_scored, config, is_cross_validated=True)
    rankings: list[Ranking] = []
    for candidate, ks, subsets, result in zip(candidates, sizes, final_subsets, results, strict=False):
        builder.add_rows(candidate.name, ks, result.repeats_by_entry)
        rankings += report_messages(result.rankings[: len(ks)] if subsets is None else subsets.rankings)
        if candidate.ks is None:
            fold_sizes = [len(ranking) for ranking in result.rankings]
            add_note(
                f"{candidate.name} chose its size again inside each fold, from {min(fold_sizes)} to {max(fold_sizes)}. "
                f"The score is that of the whole procedure, which gives k = {ks[0]} on all samples."
            )
    for baseline, result in zip(baselines, results[len(candidates) :], strict=True):
        builder.add_rows(baseline.name, baseline.ks or (), result.repeats_by_entry)
    if config.permutations:
        tested = candidates or baselines[:1]
        p_values = iter(compute_p_values(data, tested, results[: len(tested)], config))
        for row in builder.rows:
            row["p_value"] = next(p_values, np.nan)
    return builder.build_result(next(iter(rankings), None), data.sample_indices.tolist())


def evaluate_on_test_cohort(
    data: PreprocessedData,
    test: Dataset,
    candidates: Sequence[Candidate],
    config: EvaluationConfig,
    baseline_ks: Sequence[int],
) -> EvaluationResult:
    require_task_target(data, config.task)
    if (contrast := data.plan.config.contrast) and test.labels is not None:
        test = test.take_samples(find_contrast_rows(test.labels, contrast))
    train_target, test_target = encode_test_target(data, test)
    check_same_scale(data, test)
    test, absent = align_features(data.raw, test)
    report_overlap(data.raw, test)
    data = attach_subjects(data)
    split = Split(data, train_target, data.transform(test, absent))
    builder = _ResultBuilder(test, test_target, test_target.labeled_mask, config, is_cross_validated=False)
    folds = np.zeros(test.shape[0], np.intp)
    sizes: list[int] = []
    rankings: list[Ranking] = []

    def iter_candidates() -> Iterator[Candidate]:
        yield from candidates
        yield from _build_baselines(data, baseline_ks or sizes, config)

    for candidate in iter_candidates():
        subsets = candidate.select_subsets(data)
        ks, scores = (
            _get_sizes(candidate, subsets),
            predict_entries(candidate.name, subsets, split, config.model),
        )
        builder.add_rows(
            candidate.name, ks, [[Predictions(values, folds) for values in entry] for entry in scores]
        )
        if candidate.name not in ("all", "random"):
            sizes += ks
            rankings += report_messages(subsets.rankings)
            report_absent_selections(data.dataset, candidate.name, subsets.entries[-1][0], absent)
    return builder.build_result(next(iter(rankings), None), range(test.shape[0]))


def _is_automatic(candidate: Candidate) -> bool:
    return isinstance(candidate, MethodCandidate) and (candidate.ks is None or candidate.config.tune)


def _get_sizes(candidate: Candidate, subsets: Subsets | None) -> list[int]:
    return (
        [len(subsets.entries[0][0])]
        if candidate.ks is None and subsets is not None
        else list(candidate.ks or ())
    )


def _build_baselines(data: PreprocessedData, ks: Sequence[int], config: EvaluationConfig) -> list[Candidate]:
    return [AllFeaturesCandidate([len(data.kept)]), RandomCandidate(sorted(set(ks)), config.seed)]
