"""`k="auto"` and `tune` for methods that use labels."""

import numpy as np
import pytest

import fsel


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["classes", "continuous"])
def test_the_automatic_size_is_near_the_number_of_informative_features(kind, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 200))
    y = X[:, :5].sum(axis=1) + rng.normal(0, 0.3, 300)
    ranking = fsel.rank(X, y > 0 if kind == "classes" else y, method="fscore", k="auto")
    assert set(ranking.indices[:5]) == set(range(5)) and len(ranking) <= 7
    assert [point["k"] for point in ranking.diagnostics["k_curve"]][:4] == [1, 2, 3, 5]


@pytest.mark.parametrize("k", [5, "auto", None])
def test_tuning_takes_the_setting_with_the_best_cross_validated_score(k, planted):
    X, y, _ = planted
    ranking = fsel.rank(X, y, method="relieff", k=k, tune=True)
    tuning = ranking.diagnostics["tuning"]
    best_quality = max(cell["quality"] for cell in tuning["cells"])
    assert next(
        cell["quality"] for cell in tuning["cells"] if cell["parameters"] == tuning["chosen"]
    ) == pytest.approx(best_quality)
    assert tuning["chosen"].items() <= ranking.parameters.items()
    assert len(ranking) == {5: 5, None: 30}.get(k, len(ranking))


def test_explicit_labels_with_an_unsupervised_method_suggest_panel(cli):
    arguments = ("rank", "sample_data/planted.csv", "-m", "variance", "-k", 3)
    assert "did not guide the ranking" in cli(*arguments, "--target", "label").err
    assert "--method panel" in cli(*arguments, "--target", "label").err
    assert "panel" not in cli(*arguments).err
