"""--tune, -k auto and --stability."""

import json

import numpy as np
import pytest
from scipy import sparse

import fsel
from fsel.linalg.workspace import Workspace
from fsel.selection.cluster_agreement import has_cluster_structure
from fsel.selection.stability import compute_stability_index


def test_tuning_leaves_a_bad_default_and_ignores_the_labels():
    """At this k, the default spreads over the noise, and only the largest weight keeps to the markers."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((150, 200)), np.arange(150) % 2
    X[:, :100] += 1.2 * y[:, None]
    X[:, 100:] *= 5
    ranking = fsel.rank(X, y, method="spfs", k=90, tune=True)
    assert ranking.parameters["weight"] == ranking.diagnostics["tuning"]["chosen"]["weight"] == 100
    assert (ranking.indices < 100).sum() > (fsel.rank(X, method="spfs", k=90).indices < 100).sum()
    assert fsel.rank(X, rng.permutation(y), method="spfs", k=90, tune=True).diagnostics == ranking.diagnostics


def test_tuning_keeps_given_parameters(planted):
    ranking = fsel.rank(planted[0], method="spec", k=5, clusters=3, tune=True, gamma=3)
    assert [cell["parameters"] for cell in ranking.diagnostics["tuning"]["cells"]] == [
        {"criterion": c} for c in (2, 1, 3)
    ]
    assert ranking.parameters["gamma"] == 3


@pytest.mark.parametrize("method", ["auto", "lapscore"])
def test_k_auto_keeps_to_the_markers(method, cli, tmp_path):
    result = cli(
        "rank", "sample_data/planted.mat", "-m", method, "-k", "auto", "--report", tmp_path / "run.json"
    )
    report = json.loads((tmp_path / "run.json").read_text())
    assert 2 <= report["k"] == len(result.rows) <= 15
    assert [point["k"] for point in report["k_curve"]][-1] == 200
    assert float(cli("evaluate", "sample_data/planted.mat", "-m", method, "-k", "auto").rows[0]["acc"]) > 0.85


def test_k_auto_finds_no_structure_in_noise():
    with pytest.warns(fsel.FselWarning, match="no structure"):
        assert len(fsel.rank(np.random.default_rng(0).standard_normal((80, 200)), k="auto")) == 0


@pytest.mark.parametrize("seed", range(5))
def test_structure_is_told_from_noise_of_any_kind(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.lognormal(-1, 1, 120), (100, 120))
    for noise in (
        rng.lognormal(0, 1, (60, 150)),
        rng.random((300, 8)),
        sparse.csr_array(counts[:, counts.any(axis=0)]),
    ):
        assert not has_cluster_structure(Workspace(noise), 0)
    weak = rng.standard_normal((100, 300))
    weak[:50, :10] += 2
    assert has_cluster_structure(Workspace(weak), 0)


@pytest.mark.parametrize("method", ["lapscore", "fisher"])
def test_planted_features_are_stable(planted, method):
    X, y, _ = planted
    ranking = fsel.rank(X, y, method=method, k=5, stability=6)
    assert ranking.columns["frequency"].tolist() == [1] * 5
    assert ranking.diagnostics["stability"]["index"] == 1


def test_random_features_are_not_stable(planted):
    ranking = fsel.rank(planted[0], method="random", stability=30)
    assert ranking.columns["frequency"].sum() == pytest.approx(15)
    assert abs(ranking.diagnostics["stability"]["index"]) < 0.05


def test_the_stability_index_is_kunchevas_for_equal_sizes():
    chosen = np.array([np.random.default_rng(seed).permutation(12) < 4 for seed in range(5)], float)
    overlaps = (chosen @ chosen.T)[np.triu_indices(5, 1)]
    assert compute_stability_index(chosen.mean(axis=0), 5) == pytest.approx(
        np.mean((overlaps * 12 - 16) / (4 * 8))
    )
