"""ROC curves of the predictions of an evaluation."""

from collections.abc import Sequence

import numpy as np

from fsel.evaluation.result import PredictionSet
from fsel.prediction.metrics import Predictions
from fsel.utils.array_types import Array

FALSE_POSITIVE_RATES = np.linspace(0, 1, 1001)


def compute_mean_roc(prediction_set: PredictionSet, repeats: Sequence[Predictions]) -> Array:
    """Return the true positive rate at each of FALSE_POSITIVE_RATES, or NaN if no fold has two classes.

    Scores of different folds are not comparable, so each fold has its own curve. As in the `auc` metric, folds are
    weighted by their positive-negative pairs, and more than two classes are averaged one versus the rest.
    """
    target = prediction_set.target
    n_classes = len(target.classes or ())
    curves = []
    for predictions in repeats:
        folds = np.where(target.labeled_mask, predictions.folds, -1)
        for code in [prediction_set.positive_class] if n_classes == 2 else range(n_classes):
            total, n_pairs = np.zeros(len(FALSE_POSITIVE_RATES)), 0
            for fold in range(folds.max() + 1):
                is_positive = target.values[folds == fold] == code
                if weight := int(is_positive.sum()) * int((~is_positive).sum()):
                    total += weight * _compute_roc(predictions.scores[folds == fold, code], is_positive)
                    n_pairs += weight
            if n_pairs:
                curves.append(total / n_pairs)
    return np.asarray(np.mean(curves, axis=0)) if curves else np.full(len(FALSE_POSITIVE_RATES), np.nan)


def _compute_roc(scores: Array, is_positive: Array) -> Array:
    """Tied scores give a diagonal segment."""
    threshold_indices = np.unique(-scores, return_inverse=True)[1]
    true_positives, false_positives = (
        np.concatenate([[0], np.bincount(threshold_indices, mask).cumsum() / mask.sum()])
        for mask in (is_positive, ~is_positive)
    )
    return np.asarray(np.interp(FALSE_POSITIVE_RATES, false_positives, true_positives))
