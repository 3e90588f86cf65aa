"""Metrics against scikit-learn and literal formulas, and the coverage of their intervals."""

import numpy as np
import pytest
from sklearn import metrics

from fsel.prediction.metrics import Predictions, compute_interval, compute_terms
from fsel.preprocessing.target import Target


def draw_class_scores(n_classes, n_samples=90, seed=0, separation=1.0):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.arange(n_samples) % (n_classes + 1) % n_classes)
    scores = np.round(rng.standard_normal((n_samples, n_classes)) + separation * np.eye(n_classes)[codes], 1)
    return Target(codes, tuple(map(str, range(n_classes)))), scores


def compute_metric(name, target, scores, folds=None):
    folds = np.zeros(len(scores), int) if folds is None else folds
    return compute_terms(name, target, Predictions(scores, folds)).compute_value()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classification_metrics_equal_scikit_learn(n_classes):
    target, scores = draw_class_scores(n_classes)
    y, predicted = target.values, scores.argmax(axis=1)
    classes = [1] if n_classes == 2 else range(n_classes)
    expected = {
        "acc": metrics.accuracy_score(y, predicted),
        "balanced_acc": metrics.balanced_accuracy_score(y, predicted),
        "auc": np.mean([metrics.roc_auc_score(y == code, scores[:, code]) for code in range(n_classes)]),
        "sensitivity": np.mean([metrics.recall_score(y == code, predicted == code) for code in classes]),
        "specificity": np.mean([metrics.recall_score(y != code, predicted != code) for code in classes]),
    }
    assert {name: compute_metric(name, target, scores) for name in expected} == pytest.approx(expected)


def test_auc_ignores_score_offsets_between_folds_and_pools_leave_one_out():
    target, scores = draw_class_scores(2)
    folds = np.arange(90) % 3
    shifted = scores + 8 * folds[:, None]
    assert compute_metric("auc", target, shifted, folds) == pytest.approx(
        compute_metric("auc", target, scores, folds), abs=0.01
    )
    assert compute_metric("auc", target, scores, np.arange(90)) == compute_metric("auc", target, scores)


def test_r2_equals_scikit_learn():
    y, noise = np.random.default_rng(0).standard_normal((2, 50))
    assert compute_metric("r2", Target(y, None), y + noise / 2) == pytest.approx(
        metrics.r2_score(y, y + noise / 2)
    )


def test_c_index_equals_its_definition_with_tied_times_and_risks():
    rng = np.random.default_rng(0)
    times, events, risks = rng.integers(1, 12, 60) * 1.0, rng.random(60) < 0.6, rng.integers(0, 6, 60) * 1.0
    concordances = [
        (risks[i] > risks[j]) + (risks[i] == risks[j]) / 2
        for i in np.flatnonzero(events)
        for j in range(60)
        if times[i] < times[j] or (times[i] == times[j] and not events[j])
    ]
    assert compute_metric("c_index", Target(times, None, events), risks) == pytest.approx(
        np.mean(concordances)
    )


@pytest.mark.parametrize("metric", ["acc", "balanced_acc", "auc", "sensitivity"])
@pytest.mark.parametrize("n_copies", [1, 4])
def test_intervals_cover_the_population_value_with_repeated_subjects(metric, n_copies):
    expected, n_covered = compute_metric(metric, *draw_class_scores(2, 60_000)), 0
    subjects = np.repeat(np.arange(60), n_copies)
    for seed in range(200):
        target, scores = draw_class_scores(2, 60, seed + 1)
        predictions = Predictions(scores[subjects], np.zeros(len(subjects), int))
        terms = compute_terms(metric, Target(target.values[subjects], target.classes), predictions)
        low, high = compute_interval(metric, [terms], subjects, is_cross_validated=False)
        n_covered += low <= expected <= high
    assert 180 <= n_covered <= 199


def test_a_perfect_score_has_an_interval_of_positive_width():
    target, scores = draw_class_scores(2, 12, separation=100)
    terms = compute_terms("auc", target, Predictions(scores, np.zeros(12, int)))
    low, high = compute_interval("auc", [terms], np.arange(12), is_cross_validated=False)
    assert 0.5 < low < 0.8 and high == 1
