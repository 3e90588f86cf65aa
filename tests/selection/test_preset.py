"""`preset="paper"` in rank, evaluate and benchmark."""

import csv

import numpy as np
import pytest

import fsel
from fsel.benchmark.config import SURVEY_METHODS
from fsel.selectors.registry import get_methods
from tests.selectors.literal import simulate_weak_classes

PRESET_METHODS = [name for name, method in get_methods().items() if method.paper]


def test_every_method_of_the_survey_experiment_has_a_preset():
    assert set(SURVEY_METHODS) <= set(PRESET_METHODS)


@pytest.mark.filterwarnings("ignore:.*features with a non-zero weight")
@pytest.mark.parametrize("method", PRESET_METHODS)
def test_preset_equals_its_declared_options(method, planted):
    X, y, _ = planted
    X, preset = X[:, :12] - X.min(), get_methods()[method].paper
    actual = fsel.rank(X, y, method=method, k=4, preset="paper")
    expected = fsel.rank(X, y, method=method, k=4, scale=preset.scale, params=preset.parameters)
    assert actual.scores.tolist() == expected.scores.tolist()
    assert actual.parameters == expected.parameters


def test_explicit_options_override_the_preset(planted):
    X, y, _ = planted
    parameters = fsel.rank(X, y, method="ndfs", preset="paper", scale="center", beta=3).parameters
    assert (parameters["scale"], parameters["absolute_beta"], parameters["initialization"]) == (
        "center",
        3,
        "kmeans",
    )


@pytest.mark.parametrize(
    "method, preset, message", [("auto", "paper", "does not apply to auto"), ("ndfs", "papr", "Did you mean")]
)
def test_inapplicable_or_unknown_preset_is_refused(method, preset, message):
    with pytest.raises(fsel.UsageError, match=message):
        fsel.rank(np.eye(4), method=method, preset=preset)


def test_evaluate_and_benchmark_apply_the_preset_to_the_methods_that_have_one(cli, tmp_path):
    X, y = simulate_weak_classes(60, 40)
    np.savez(path := tmp_path / "data.npz", X=X, y=y)
    options = ("-k", 15, "--runs", 2, "--preset", "paper")
    evaluated = cli("evaluate", path, "-m", "spfs,mpmr-exchange", *options).rows
    explicit = cli("evaluate", path, "-m", "spfs", "-p", "weight=1", *options[:4]).rows
    default = cli("evaluate", path, "-m", "spfs", *options[:4]).rows
    assert evaluated[0]["nmi"] == explicit[0]["nmi"] != default[0]["nmi"]
    arguments = ("--methods", "spfs,mpmr-exchange", "--no-grid", "--threads", 1, "-o", tmp_path / "results")
    assert cli("benchmark", path, *arguments, *options).code == 0
    with open(tmp_path / "results" / "summary.tsv") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert float(rows[0]["nmi"]) == pytest.approx(float(explicit[0]["nmi"]))
