"""Sequential search against cross-validated scikit-learn models."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import fsel
from fsel.linalg.workspace import Workspace
from fsel.preprocessing.folds import assign_stratified_folds
from fsel.selectors.wrappers.learners import VARIANCE_SMOOTHING
from tests.selectors.literal import compute_scatter_matrices, simulate_weak_classes


class SmoothedBayes(GaussianNB):
    def fit(self, X, y):
        super().fit(X, y).var_ += VARIANCE_SMOOTHING
        return self


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize(
    "learner, model",
    [("bayes", SmoothedBayes()), ("svm", RidgeClassifier()), ("knn", KNeighborsClassifier(1))],
)
def test_each_sequential_step_has_the_best_accuracy(learner, model, direction):
    X, y = simulate_weak_classes(60, 6)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    folds = PredefinedSplit(assign_stratified_folds(y, 3, Workspace(X).draw_random_rows(1)[:, 0]))
    ranking = fsel.rank(X, y, method="sequential", learner=learner, direction=direction, cv=3, tolerance=0)

    def compute_accuracy(subset):
        return np.mean(cross_val_predict(model, X[:, list(subset)], y, cv=folds) == y)

    subset = set() if direction == "forward" else set(range(6))
    for position in (0, 1, 2) if direction == "forward" else (5, 4, 3):
        feature, candidates = (
            ranking.indices[position],
            set(range(6)) - subset if direction == "forward" else subset,
        )
        best = max(compute_accuracy(subset ^ {j}) for j in candidates)
        subset ^= {feature}
        assert compute_accuracy(subset) == best == pytest.approx(ranking.scores[position])


def test_sequential_kmeans_needs_no_labels(planted):
    X, _, informative = planted
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    ranking = fsel.rank(X, method="sequential", learner="kmeans", clusters=3, k=3)
    assert set(ranking.indices) <= set(informative)
    selected = X[:, ranking.indices]
    between, within = compute_scatter_matrices(
        selected, KMeans(3, n_init=5, random_state=0).fit_predict(selected)
    )
    expected = np.trace(np.linalg.solve(within + 60 * VARIANCE_SMOOTHING * np.eye(3), between))
    assert ranking.scores[-1] == pytest.approx(expected)


def test_features_beyond_the_candidates_follow_by_fisher_score(planted):
    X, y, _ = planted
    ranking, by_fisher = fsel.rank(X, y, method="sequential", candidates=8), fsel.rank(X, y, method="fisher")
    assert ranking.indices[8:].tolist() == by_fisher.indices[8:].tolist()
    assert np.isnan(ranking.scores).tolist() == [False] * 8 + [True] * 22


def test_default_candidate_limit_is_reported(planted, monkeypatch):
    monkeypatch.setattr("fsel.selectors.wrappers.sequential._MIN_DEFAULT_CANDIDATES", 2)
    monkeypatch.setattr("fsel.selectors.wrappers.sequential._MAX_DEFAULT_CANDIDATE_VALUES", 600)
    X, y, _ = planted
    ranking = fsel.rank(X, y, method="sequential", k=3)
    assert ranking.parameters["candidates"] == 10
    assert any("best 10 of 30 features" in note for note in ranking.notes)
