"""The Python functions accept and document the options of the commands."""

import doctest
import inspect
import re

import numpy as np
import pytest

import fsel
from fsel import api, estimator
from fsel.evaluation.config import ComparisonConfig, EvaluationConfig
from fsel.io.config import LoadConfig
from fsel.preprocessing.config import PreprocessingConfig
from fsel.selection.config import RankingConfig, SelectionConfig

SHARED_CONFIGS = [LoadConfig, PreprocessingConfig, SelectionConfig]


@pytest.mark.parametrize(
    "function, configs",
    [
        (fsel.load, [LoadConfig]),
        (fsel.rank, [*SHARED_CONFIGS, RankingConfig]),
        (fsel.evaluate, [*SHARED_CONFIGS, EvaluationConfig, ComparisonConfig]),
    ],
)
def test_every_option_is_a_documented_keyword(function, configs):
    options = {name for config in configs for name in config.get_option_specs()}
    assert options <= inspect.signature(function).parameters.keys()
    documentation = function.__doc__ + (fsel.rank.__doc__ if function is fsel.evaluate else "")
    entries = re.findall(r"^    (\w+(?:, \w+)*)(?: : .*)?$", documentation, re.MULTILINE)
    assert options <= {name for entry in entries for name in entry.split(", ")}


@pytest.mark.parametrize("module", [api, estimator])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert failed == 0 and attempted > 0


def test_a_path_with_reading_options_gives_the_result_of_the_command(cli):
    ranking = fsel.rank(
        "sample_data/counts.tsv", labels="sample_data/sheet.csv", target="group", method="fisher", k=5
    )
    result = cli(
        "rank",
        "sample_data/counts.tsv",
        "--labels",
        "sample_data/sheet.csv",
        "--target",
        "group",
        "-m",
        "fisher",
        "-k",
        5,
    )
    assert ranking.names == [row["name"] for row in result.rows]


def test_evaluate_chooses_the_size_as_rank_does(planted):
    X, y, _ = planted
    assert fsel.evaluate(X, y, method="variance", k="auto")[0]["k"] == len(
        fsel.rank(X, y, method="variance", k="auto")
    )


def test_errors_spell_options_as_the_interface_does(cli, tmp_path):
    np.save(tmp_path / "data.npy", np.eye(5))
    with pytest.raises(fsel.DataError, match=r"data\.npy: .*target=NAME"):
        fsel.rank(tmp_path / "data.npy", method="fisher")
    assert re.search(r"data\.npy: .*--target NAME", cli("rank", tmp_path / "data.npy", "-m", "fisher").err)


def test_integral_floats_and_large_seeds_are_exact(planted):
    X, y, _ = planted
    assert fsel.evaluate(X, y, k=3, runs=3.0) == fsel.evaluate(X, y, k=3, runs=3)
    assert fsel.rank(X, method="random", seed=2**62) != fsel.rank(X, method="random", seed=2**62 + 1)


def test_rankings_compare_by_value(planted):
    assert fsel.rank(planted[0], method="variance") == fsel.rank(planted[0], method="variance")


def test_dir_lists_the_public_names():
    assert set(fsel.__all__) <= set(dir(fsel))


def test_samples_is_also_a_parameter_of_relief(planted):
    assert fsel.rank(*planted[:2], method="relieff", k=3, samples=20).parameters["samples"] == 20


def test_an_unknown_method_suggests_a_related_one():
    with pytest.raises(fsel.UsageError, match=r"Did you mean.*'l1-logistic'"):
        fsel.rank(np.eye(3), method="lasso")
