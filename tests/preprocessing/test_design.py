"""Adjustment for batches and covariates."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fsel
from tests.selectors.literal import get_scores_by_index

CASES = Path(__file__).parents[1] / "data/cases"


@pytest.fixture
def study():
    """An unbalanced design: columns 0 to 4 follow the class, 5 to 9 the site and 10 to 14 the age."""
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    site, age = np.where(rng.random(120) < 0.85, y, 1 - y), rng.normal(50, 5, 120) + 8 * y
    X = rng.standard_normal((120, 60))
    X[:, :15] += np.repeat(np.column_stack([2 * y, 8 * site, age]), 5, axis=1)
    return X, y, {"site": np.array(["north", "south"])[site], "age": age}


def test_an_unsupervised_method_sees_the_residuals_and_no_labels(study, storage):
    X, y, covariates = study
    design = np.column_stack([np.ones(120), covariates["site"] == "north", covariates["age"]])
    residuals = X - design @ np.linalg.lstsq(design, X, rcond=None)[0]
    for labels in (None, y):
        ranking = fsel.rank(storage(X), labels, method="variance", covariates=covariates)
        assert_allclose(get_scores_by_index(ranking), residuals.var(axis=0))
    assert "Adjusting for site (2 levels), age (continuous)." in ranking.notes


@pytest.mark.parametrize("method", ["fisher", "panel", "moderated-f", "wilcoxon"])
def test_adjustment_keeps_the_effect_of_the_target(study, storage, method):
    X, y, covariates = study
    ranking = fsel.rank(storage(X), y, method=method, k=5, covariates=covariates, stats=True)
    assert sorted(ranking.indices) == [0, 1, 2, 3, 4]
    assert ranking.columns["effect"].mean() == pytest.approx(2, abs=0.3)


def test_unadjusted_selection_finds_the_covariates(study):
    assert min(fsel.rank(*study[:2], method="variance", k=10).indices) == 5


def test_a_feature_that_the_covariates_determine_is_constant(study, storage):
    X, _, covariates = study
    X[:, 0] = 3 * covariates["age"] + 100 * (covariates["site"] == "north")
    ranking = fsel.rank(storage(X), method="variance", covariates=covariates)
    assert ranking.indices[-1] == 0
    assert np.isnan(ranking.scores[-1])


def test_a_confounded_batch_is_an_error_for_supervised_methods(cli):
    result = cli("rank", CASES / "confounded.csv", "--batch", "site", "-m", "fisher")
    assert result.code == 1
    assert "site is confounded with the target" in result.err
    assert cli("rank", CASES / "confounded.csv", "--batch", "site", "-m", "variance").code == 0


def test_confounding_by_a_combination_or_of_some_classes_is_reported(planted):
    X, y, _ = planted
    noise = np.random.default_rng(1).random(60)
    with pytest.raises(fsel.DataError, match="The combination of a, b is confounded"):
        fsel.rank(X, y > 0, method="fisher", covariates={"a": noise, "b": noise + (y > 0)})
    with pytest.warns(fsel.FselWarning, match="only 1 of 2 contrasts"):
        fsel.rank(X, y, method="fisher", batch=y > 0)


def test_repeated_batch_options_both_apply(planted, tmp_path, cli):
    X, _, informative = planted
    first, second = np.arange(60) % 2, np.arange(60) // 2 % 3
    X[:, 0] += 50 * first
    X[:, 1] += 50 * (second == 1)
    pd.DataFrame(X).add_prefix("f").assign(A=first, B=second).to_csv(tmp_path / "data.csv", index=False)
    rows = cli("rank", tmp_path / "data.csv", "--batch", "A", "--batch", "B", "-m", "variance", "-k", 5).rows
    assert_array_equal(sorted(int(row["index"]) for row in rows), informative)


@pytest.mark.parametrize(
    "values, message",
    [
        (np.r_[np.nan, np.arange(59)], "1 samples have no v"),
        ([f"s{i}" for i in range(60)], "60 levels for 60"),
    ],
)
def test_an_unusable_covariate_is_an_error(planted, values, message):
    with pytest.raises(fsel.DataError, match=message):
        fsel.rank(planted[0], method="variance", covariates={"v": values})
