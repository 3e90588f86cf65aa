"""The pipeline of `rank`: a selection with its automatic choices of parameters and subset size."""

from collections.abc import Sequence
from typing import Any, Literal

from fsel.errors import format_option
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selection.annotation_columns import add_annotation_columns
from fsel.selection.checks import check_subset_size
from fsel.selection.config import DEFAULT_K, RankingConfig, SelectionConfig, get_default_subset_sizes
from fsel.selection.runner import run_method, run_method_for_sizes
from fsel.selection.significance import add_test_results, check_test_options
from fsel.selection.tuning import tune_parameters
from fsel.utils.messages import add_note, add_warning


def rank_features(data: PreprocessedData, selection: SelectionConfig, config: RankingConfig) -> Ranking:
    """Rank the features, add the requested columns and report the messages of the run."""
    check_test_options(selection, config)
    if config.has_explicit_labels and not selection.uses_labels:
        add_note(
            f"{selection.method.name} is unsupervised, so the labels did not guide the ranking. To select features "
            f"that predict them, give {format_option('method', 'panel')}."
        )
    if config.stability or (selection.uses_labels and (selection.tune or config.k == "auto")):
        from fsel.prediction.subjects import attach_subjects

        data = attach_subjects(data)
    ranking, selection = select_features(data, selection, config.k)
    add_note(*ranking.notes)
    add_warning(*ranking.warnings)
    ranking = add_test_results(data, ranking, config)
    if config.stability and len(ranking):
        from fsel.selection.stability import add_stability

        is_truncated = config.k is not None or config.fdr is not None or selection.method.depends_on_k
        k = len(ranking) if is_truncated else get_default_subset_size(data)
        add_stability(data, selection, ranking, k, config.stability)
    add_annotation_columns(ranking, data.raw)
    return ranking


def select_features(
    data: PreprocessedData, config: SelectionConfig, k: int | Literal["auto"] | None
) -> tuple[Ranking, SelectionConfig]:
    """Return the ranking, which holds its messages, and `config` with the tuned parameters."""
    check_subset_size(data, k if isinstance(k, int) else None)
    if config.uses_labels and (config.tune or k == "auto"):
        from fsel.selection.cross_validation import select_by_cross_validation

        sizes = None if k == "auto" else [k] if k else _get_tuning_sizes(data)
        rankings, config = select_by_cross_validation(data, config, sizes)
        ranking = rankings[max(rankings)]
        if k is None:
            chosen, ranking = ranking, run_method(data, config, None)
            ranking.diagnostics.update(chosen.diagnostics)
            ranking.notes += [note for note in chosen.notes if note not in ranking.notes]
        return ranking, config
    tuning = None
    if config.tune:
        config, _, tuning = tune_parameters(
            data, config, [k] if isinstance(k, int) else _get_tuning_sizes(data)
        )
    if k == "auto":
        from fsel.selection.subset_size import select_with_automatic_size

        ranking = select_with_automatic_size(data, config)
    else:
        ranking = run_method(data, config, k)
    if tuning:
        _record_tuning(ranking, tuning)
    return ranking, config


def select_features_for_sizes(
    data: PreprocessedData, config: SelectionConfig, ks: Sequence[int]
) -> dict[int, Ranking]:
    """Return a ranking for each size in `ks`, all with the same parameters."""
    if not config.tune:
        return run_method_for_sizes(data, config, ks)
    if config.uses_labels:
        from fsel.selection.cross_validation import select_by_cross_validation

        return select_by_cross_validation(data, config, ks)[0]
    _, rankings, tuning = tune_parameters(data, config, ks)
    _record_tuning(rankings[max(ks)], tuning)
    return rankings


def get_default_subset_size(data: PreprocessedData) -> int:
    """Return a size below the number of usable features, so that two selections can differ."""
    return max(min(DEFAULT_K, len(data.usable) // 2), len(data.included), 1)


def _get_tuning_sizes(data: PreprocessedData) -> list[int]:
    n_usable = len(data.usable)
    sizes = [k for k in get_default_subset_sizes(n_usable) if len(data.included) <= k < n_usable]
    return sizes or [get_default_subset_size(data)]


def _record_tuning(ranking: Ranking, tuning: dict[str, Any]) -> None:
    ranking.diagnostics["tuning"] = tuning
    chosen = ", ".join(f"{name}={value}" for name, value in tuning["chosen"].items())
    ranking.notes.append(f"Tuned without labels over {len(tuning['cells'])} settings: {chosen}.")
