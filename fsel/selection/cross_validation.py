"""Choice of the subset size and the parameters of a method that uses labels, by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fsel.errors import DataError
from fsel.prediction.metrics import Predictions, RatioTerms, compute_standard_error, compute_terms
from fsel.prediction.models import get_linear_model
from fsel.prediction.resampling import assign_folds, count_scorable_subjects, find_scorable_samples
from fsel.prediction.split import Split, assemble_scores, estimate_split_bytes
from fsel.prediction.subjects import get_subject_codes
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selection.checks import check_target, require_target
from fsel.selection.config import SelectionConfig
from fsel.selection.runner import run_method_for_sizes, run_method_on_subsample
from fsel.selection.tuning import find_best_grid_point, list_grid_points
from fsel.utils.array_types import Array
from fsel.utils.executor import map_tasks

_FOLD_COUNT = 5
_CANDIDATE_SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100)
_METRICS_BY_MODEL = {"lda": "balanced_brier", "ridge": "r2", "cox": "c_index"}


@dataclass(frozen=True)
class _Search:
    data: PreprocessedData
    configs: Sequence[SelectionConfig]
    ks: Sequence[int]
    folds: Array
    model: str


def select_by_cross_validation(
    data: PreprocessedData, config: SelectionConfig, ks: Sequence[int] | None
) -> tuple[dict[int, Ranking], SelectionConfig]:
    """Return rankings by size, and `config` with the chosen parameters.

    The parameters are searched if `config.tune` is set. If `ks` is None, the only size returned is the smallest
    whose score is within one standard error of the best, where the error is that of the paired difference.
    """
    target, subjects = require_target(data, config.method.name), get_subject_codes(data.dataset)
    check_target(target, config.method)
    n_folds = int(np.clip(count_scorable_subjects(target, subjects), 2, _FOLD_COUNT))
    folds = assign_folds(target, subjects, n_folds, np.random.default_rng(config.seed))
    grid_points = list_grid_points(config) if config.tune else [{}]
    configs = [replace(config, params=config.params | point, tune=False) for point in grid_points]
    search = _Search(data, configs, ks or _list_candidate_sizes(data), folds, get_linear_model(target))
    results = map_tasks(
        _run_fold, search, range(n_folds), "Choosing by cross-validation", estimate_split_bytes(data)
    )

    metric, scored_folds = (
        _METRICS_BY_MODEL[search.model],
        np.where(find_scorable_samples(target, subjects), folds, -1),
    )
    records: list[dict[str, Any]] = []
    terms_by_point: list[list[RatioTerms]] = []
    for point, fold_results in zip(grid_points, zip(*results, strict=True), strict=True):
        failure = next((result for result in fold_results if isinstance(result, str)), None)
        scores_by_size = () if failure else zip(*fold_results, strict=True)
        terms = [
            compute_terms(metric, target, Predictions(assemble_scores(folds, scores), scored_folds))
            for scores in scores_by_size
        ]
        values = [term.compute_value() for term in terms] or [np.nan]
        records.append({"parameters": point, "quality": float(np.mean(values) if ks else np.max(values))})
        records[-1].update({"failure": failure} if failure else {})
        terms_by_point.append(terms)
    best = find_best_grid_point([record["quality"] for record in records])
    if np.isnan(records[best]["quality"]):
        raise DataError(
            records[0].get("failure", f"The cross-validated {metric} is undefined for this target.")
        )

    curve = _compute_size_curve(search.ks, terms_by_point[best], subjects)
    best_score = max(point["score"] for point in curve)
    chosen = next(point for point in curve if point["score"] + point["standard_error"] >= best_score - 1e-9)
    rankings = run_method_for_sizes(data, configs[best], ks or [chosen["k"]])
    ranking = rankings[max(rankings)]
    if config.tune:
        ranking.diagnostics["tuning"] = {
            "chosen": grid_points[best],
            "k": list(search.ks),
            "metric": metric,
            "cells": records,
        }
        setting = ", ".join(f"{name}={value}" for name, value in grid_points[best].items())
        ranking.notes.append(
            f"Tuned by {n_folds}-fold cross-validation over {len(records)} settings: {setting}."
        )
    if not ks:
        ranking.diagnostics.update(k_curve=curve, k_metric=metric)
        ranking.notes.append(
            f"Chose k = {chosen['k']} by {n_folds}-fold cross-validation: the smallest size within one standard "
            "error of the best. For an unbiased score of this choice, use `fsel evaluate`."
        )
    return rankings, configs[best]


def _list_candidate_sizes(data: PreprocessedData) -> list[int]:
    largest = max(min(len(data.usable), _CANDIDATE_SIZES[-1]), len(data.included), 1)
    return [k for k in _CANDIDATE_SIZES if len(data.included) <= k < largest] + [largest]


def _run_fold(search: _Search, fold: int) -> list[list[Array] | str]:
    """Return, for each configuration, the test scores at each size, or the message of its failure."""
    split = Split.from_mask(search.data, search.folds == fold)
    results: list[list[Array] | str] = []
    for config in search.configs:
        try:
            rankings = run_method_on_subsample(split.train, config, search.ks)
            if len(search.configs) > 1 and all(ranking.is_degenerate for ranking in rankings.values()):
                raise DataError("Most of the selected features tie with others.")
            results.append(split.predict_subsets(search.model, [rankings[k].indices for k in search.ks]))
        except DataError as error:
            results.append(str(error))
    return results


def _compute_size_curve(
    ks: Sequence[int], terms: Sequence[RatioTerms], subjects: Array
) -> list[dict[str, Any]]:
    """Return each size's score, and the standard error of its difference from the best score."""
    best_influence = max(terms, key=RatioTerms.compute_value).compute_influence()
    return [
        {
            "k": k,
            "score": term.compute_value(),
            "standard_error": compute_standard_error(term.compute_influence() - best_influence, subjects),
        }
        for k, term in zip(ks, terms, strict=True)
    ]
