"""The columns of `--stats`, and the selection by false discovery rate."""

import re
from dataclasses import replace

import numpy as np

from fsel.errors import UsageError, format_option
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selection.config import RankingConfig, SelectionConfig
from fsel.selection.runner import run_method
from fsel.selectors.registry import find_method
from fsel.utils.messages import add_note, add_warning

TEST_COLUMNS = ("class", "effect", "p_value", "fdr")
_CLUSTER_FIELD = re.compile(r"(?i)leiden|louvain|cluster|snn_res|kmeans|fsel_group")


def check_test_options(selection: SelectionConfig, config: RankingConfig) -> None:
    if not config.stats and config.fdr is None:
        return
    if not selection.uses_labels:
        raise UsageError(
            f"{format_option('stats' if config.stats else 'fdr')} needs a method that reads labels, such as "
            f"moderated-f or wilcoxon, and {selection.method.name} does not. Groups that were discovered in the "
            "same data give invalid p-values."
        )
    if config.fdr is not None and selection.method.depends_on_k:
        raise UsageError(
            f"{format_option('fdr')} does not apply: {selection.method.name} selects a fixed number of features. "
            f"Give {format_option('k', 'N')} and {format_option('stats')}."
        )


def add_test_results(data: PreprocessedData, ranking: Ranking, config: RankingConfig) -> Ranking:
    """Return `ranking` with the test of each feature, and with only the significant features if `config.fdr` is set."""
    if "p_value" not in ranking.columns:
        if not config.stats and config.fdr is None:
            return ranking
        _add_test_columns(data, ranking)
    _report_assumptions(data)
    if config.fdr is None:
        return ranking
    is_significant = ranking.columns["fdr"] <= config.fdr
    if is_significant.any():
        add_note(f"{is_significant.sum():,} features have a false discovery rate of at most {config.fdr:g}.")
    else:
        smallest = np.nanmin(ranking.columns["fdr"])
        add_warning(
            f"No feature has a false discovery rate of at most {config.fdr:g}; the lowest is {smallest:.2g}."
        )
    return ranking.take(np.flatnonzero(is_significant | np.isin(ranking.indices, data.included)))


def _add_test_columns(data: PreprocessedData, ranking: Ranking) -> None:
    """Test all usable features, whichever the method selected. The method's own columns are kept."""
    assert data.target is not None
    if data.target.events is None:
        tested = run_method(data, SelectionConfig(method=find_method("moderated-f")), None)
        columns = {name: tested.columns[name] for name in TEST_COLUMNS if name in tested.columns}
    else:
        from scipy.special import chdtrc

        from fsel.selectors.statistics.results import build_significance_columns

        # The score test has no covariate terms, so it is valid only if the adjustment does not read the target.
        tested = run_method(
            replace(data.labeled, protects_target=False), SelectionConfig(method=find_method("cox")), None
        )
        tested = tested.take(np.flatnonzero(~np.isnan(tested.scores)))
        signs = np.where(tested.columns["direction"] == "down", -1, 1)
        columns = {"effect": signs * np.sqrt(tested.scores)} | build_significance_columns(
            chdtrc(1, tested.scores)
        )
    positions = np.full(data.raw.shape[1], -1)
    positions[tested.indices] = np.arange(len(tested))
    for name, values in columns.items():
        padded = np.append(values, np.array(["" if name == "class" else np.nan], values.dtype))
        ranking.columns.setdefault(name, padded[positions[ranking.indices]])


def _report_assumptions(data: PreprocessedData) -> None:
    assert data.target is not None
    target_name, classes = data.raw.source.get("target") or "", data.target.classes or ()
    if len(classes) == 2:
        add_note(f"The effect is the mean of {classes[1]} minus that of {classes[0]}.")
    if _CLUSTER_FIELD.search(target_name):
        add_warning(
            f"If the groups in {target_name} were found by clustering this data, their p-values are invalid: "
            "clusters differ even in noise. The ranking still describes them."
        )
    if (subjects := data.raw.groups) is not None:
        subjects = subjects[data.target.labeled_mask]
        n_subjects, strata = len(np.unique(subjects)), data.labeled.batches
        if n_subjects < len(subjects) and (strata is None or strata.max() + 1 < n_subjects):
            add_warning(
                f"The p-values treat {len(subjects):,} samples of {n_subjects:,} subjects as independent. For a "
                f"paired design, name the subjects in {format_option('batch')}. Otherwise sum or average each "
                "subject's samples first."
            )
