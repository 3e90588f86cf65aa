import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fsel
from fsel.preprocessing.target import encode_target


def test_depth_is_not_selected_as_signal():
    rng = np.random.default_rng(0)
    rates = np.tile(np.r_[np.full(5, 10.0), np.full(20, 300.0), np.full(75, 30.0)], (80, 1))
    rates[:40, :5] *= 8
    counts = fsel.Dataset(rng.poisson(rates * rng.lognormal(0, 0.5, (80, 1))), from_sequencing=True)
    assert sorted(fsel.rank(counts, method="variance", k=5).indices) == [0, 1, 2, 3, 4]


def test_included_features_rank_first_and_excluded_ones_are_absent(planted):
    X, _, informative = planted
    frame = pd.DataFrame(X, columns=[f"g{j}" for j in range(30)])
    ranking = fsel.rank(frame, method="lapscore", k=6, include=["g9", "g0"], exclude=["g3"])
    assert ranking.names[:2] == ["g9", "g0"]
    assert sorted(ranking.indices[2:]) == informative[1:]
    assert 3 not in fsel.rank(X, method="variance", exclude=[3]).indices
    for options, message in [
        ({"include": ["G99"]}, "lacks: G99"),
        ({"include": ["g1"], "exclude": ["g1"]}, "Both"),
        ({"include": ["g1", "g2"], "k": 1}, "less than"),
    ]:
        with pytest.raises(fsel.FselError, match=message):
            fsel.rank(frame, method="variance", **options)


def test_a_tie_across_k_is_reported(planted):
    X = planted[0][:, [0, 3, 3, 1, 3, 3]]
    with pytest.warns(fsel.FselWarning, match="4 features tie across position 2"):
        assert fsel.rank(X, method="lapscore", k=2).indices.tolist() == [1, 2]


def test_batch_effects_are_not_selected():
    """30 markers of three types, and a stronger effect of the batch on 30 other genes."""
    rng = np.random.default_rng(0)
    types, batch = rng.integers(3, size=900), rng.integers(2, size=900)
    rates = np.tile(rng.lognormal(0.5, 0.7, 1000), (900, 1))
    rates[:, :30] *= np.where(types[:, None] == np.arange(30) % 3, 8, 1)
    rates[:, 30:60] *= np.where(batch[:, None], 20, 1)
    cells = fsel.Dataset(rng.poisson(rates * rng.lognormal(0, 0.3, (900, 1))), from_sequencing=True)
    plain, corrected = (
        fsel.rank(cells, method="lapscore", k=30, batch=values).indices for values in (None, batch)
    )
    assert (plain < 30).sum() < 10
    assert (corrected < 30).sum() >= 27


def test_a_feature_that_the_batch_determines_is_constant(planted):
    batch = np.arange(60) % 2
    ranking = fsel.rank(np.column_stack([batch * 100, planted[0]]), method="variance", batch=batch)
    assert ranking.indices[-1] == 0


@pytest.mark.parametrize(
    "labels, classes",
    [
        (np.arange(60) // 4, 15),
        (np.arange(400) // 10 * 1.0, 40),
        (np.tile([0.5, 1.5], 10), 2),
        (np.array(["b", "", "a", "b"]), 2),
        (np.random.default_rng(0).random(60), None),
        (np.random.default_rng(0).integers(25, 346, 442), None),
    ],
)
def test_classes_are_distinguished_from_continuous_targets(labels, classes):
    found = encode_target(labels).classes
    assert (found and len(found)) == classes


def test_frames_keep_names_and_join_labels_by_id(planted):
    X, y, informative = planted
    frame = pd.DataFrame(X, index=[f"s{i}" for i in range(60)]).add_prefix("g")
    labels = pd.Series(np.array(["a", "b", "c"])[y], frame.index).sample(frac=1, random_state=0)
    assert sorted(fsel.rank(frame, labels, method="fisher", k=5).names) == sorted(
        f"g{j}" for j in informative
    )
    assert "Not read as data: group." in fsel.rank(frame.assign(group=labels), method="variance").notes


@pytest.mark.parametrize(
    "X",
    [
        np.ones(5),
        np.ones((1, 5)),
        np.ones((4, 3)),
        [["a", "b"], ["c", "d"]],
        np.eye(3) * 1j,
        np.eye(3) * 1e200,
        np.eye(3) * 1e-40,
    ],
)
def test_unusable_matrices_are_errors(X):
    with pytest.raises(fsel.DataError):
        fsel.rank(X, method="variance")


def test_a_job_above_the_memory_limit_is_refused(monkeypatch):
    monkeypatch.setattr("fsel.utils.memory.get_memory_limit", lambda: 10**8)
    X = np.random.default_rng(0).random((3000, 3000), np.float32)
    with pytest.raises(fsel.DataError, match=r"needs about .* GB of memory, but this job has 0.1 GB"):
        fsel.rank(X, method="lapscore")


def test_a_method_past_its_limit_names_one_that_fits():
    with pytest.raises(fsel.DataError, match=r"at most 20,000 in the smaller dimension.*lapscore"):
        fsel.rank(sparse.eye_array(21_000), method="greedy", k=5)
