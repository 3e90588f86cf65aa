"""auto returns the planted markers despite artifacts. benchmarks/robustness.py runs more seeds and sizes."""

import numpy as np
import pytest

import fsel
from benchmarks.robustness import ARTIFACTS, NOISE_KINDS, finds_markers, simulate_noise


@pytest.mark.parametrize("artifact", ARTIFACTS)
@pytest.mark.parametrize(("shape", "layout", "seed"), [((60, 30), "line", 0), ((90, 300), "simplex", 1)])
def test_markers_rank_first(artifact, shape, layout, seed):
    assert finds_markers(artifact, shape, layout, seed)


@pytest.mark.parametrize("kind", NOISE_KINDS)
@pytest.mark.parametrize(("shape", "seed"), [((40, 30), 0), ((100, 300), 1)])
def test_k_auto_selects_nothing_from_noise(kind, shape, seed):
    X, options = simulate_noise(kind, shape, seed)
    with pytest.warns(fsel.FselWarning, match="no structure"):
        assert len(fsel.rank(X, k="auto", **options)) == 0


def test_outlying_sample_is_reported_and_assigned(planted):
    X, _, _ = planted
    X[7] *= 100
    ranking = fsel.rank(X, k=5, clusters=3)
    assert any("1 outlying" in note for note in ranking.notes)
    assert ranking.assignments.shape == (60,)


def test_dominant_marker_keeps_its_scale_if_the_rest_is_noise():
    X, y = np.random.default_rng(0).standard_normal((80, 30)), np.arange(80) % 2
    X[:, 4] += 40 * y
    assert fsel.rank(X, k=1, clusters=2).indices.tolist() == [4]
