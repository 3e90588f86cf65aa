"""Selection frequencies and the bound on false selections."""

import numpy as np
import pytest

import fsel
from fsel.selection import stability


def test_the_bound_holds_on_average_and_planted_features_are_stable():
    false_counts = []
    for seed in range(15):
        X, y = np.random.default_rng(seed).standard_normal((60, 200)), np.arange(60) % 2
        X[:, :3] += 2.5 * y[:, None]
        ranking = fsel.rank(X, y, method="fisher", k=10, stability=20)
        bound = next(
            item
            for item in ranking.diagnostics["stability"]["false_selection_bounds"]
            if item["frequency"] == 0.8
        )
        assert ranking.columns["frequency"][:3].tolist() == [1, 1, 1]
        false_counts.append(bound["features"] - 3)
    assert bound["expected_false"] == pytest.approx(10**2 / (0.6 * 200))
    assert np.mean(false_counts) <= bound["expected_false"]
    assert "assuming that the subjects are independent" in ranking.notes[-1]


def test_resamples_are_complementary_halves_of_the_subjects(monkeypatch):
    subjects, resamples = np.repeat(np.arange(12), 3), []
    monkeypatch.setattr(
        stability, "_select_on_resample", lambda _, resample: resamples.append(resample[0]) or np.array([0])
    )
    X = np.random.default_rng(0).standard_normal((36, 8))
    fsel.rank(X, subjects % 2, method="fisher", k=2, stability=3, groups=subjects, threads=1)
    assert len(resamples) == 4
    for first, second in zip(resamples[::2], resamples[1::2], strict=True):
        assert len(first) == len(second) == 18 and not set(subjects[first]) & set(subjects[second])


def test_too_few_subjects_is_an_error():
    with pytest.raises(fsel.DataError, match="Too few subjects"):
        fsel.rank(np.diag(np.arange(1.0, 7)), method="variance", k=2, stability=4, groups=list("aabbcc"))
