"""The partial sort for the top k against a full sort."""

import numpy as np
import pytest

from fsel.linalg.workspace import Workspace
from fsel.selection.ordering import order_features
from fsel.selectors.context import SelectorResult


@pytest.mark.parametrize("leading_count", [0, 3, 20])
@pytest.mark.parametrize("seed", range(10))
def test_top_features_are_a_prefix_of_the_full_order(seed, leading_count):
    rng = np.random.default_rng(seed)
    originals = rng.integers(40, size=60)
    workspace = Workspace(rng.integers(3, size=(25, 40))[:, originals])
    scores = rng.choice([np.inf, -np.inf, *np.arange(-5, 5) / 3], 60) * (1 + 1e-15 * rng.random(60))
    result = SelectorResult(scores, rng.permutation(60)[:leading_count])
    expected_features, expected_scores, _ = order_features(result, workspace, "test")
    assert sorted(expected_features) == list(range(60))
    for original in set(originals):
        assert (np.diff(expected_features[originals[expected_features] == original]) > 0).all()
    for count in (1, 2, 7, 30, 59):
        features, score_indices, _ = order_features(result, workspace, "test", count)
        assert features[:count].tolist() == expected_features[:count].tolist()
        assert score_indices[:count].tolist() == expected_scores[:count].tolist()


@pytest.mark.parametrize("offset", [0, 1e8])
def test_columns_with_equal_moments_are_not_duplicates(offset):
    rng = np.random.default_rng(0)
    values = rng.permuted(np.tile(rng.random((30, 1)), 2000), axis=0) + offset
    features, _, _ = order_features(SelectorResult(np.arange(2000.0)), Workspace(values), "test")
    assert features.tolist() == list(range(1999, -1, -1))
