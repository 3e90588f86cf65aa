"""Prediction metrics with confidence intervals.

Each metric is a mean of ratios of sums over samples. That form gives its value on any subset of the samples, and
the influence of each sample, from which the variance follows with the samples of a subject taken together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fsel.linalg.storage import iter_chunk_slices
from fsel.preprocessing.target import Target
from fsel.utils.array_types import Array

# A sample is scored in one fold and trains the models of the others. Without signal, that covariance can double
# the variance of a cross-validated score (Bengio & Grandvalet, JMLR 2004).
_CROSS_VALIDATION_VARIANCE_FACTOR = 2.0
_CALIBRATION_POWERS = 2.0 ** np.arange(-5, 2)


@dataclass(frozen=True)
class Predictions:
    """Predictions for every sample in one repeat of cross-validation, or in a test cohort."""

    # Class scores of shape (n_samples, n_classes), or a predicted value or risk of shape (n_samples,).
    scores: Array
    folds: Array  # the fold that scored each sample, or -1


@dataclass(frozen=True)
class RatioTerms:
    """metric = mean over t of Σ_i numerators[t, i] / Σ_i denominators[t, i], skipping terms without samples."""

    numerators: Array
    denominators: Array
    is_pairwise: bool = False  # each pair of samples is counted at both of them

    def compute_value(self, rows: Array | slice = slice(None)) -> float:
        numerators, denominators = (
            self.numerators[:, rows].sum(axis=1),
            self.denominators[:, rows].sum(axis=1),
        )
        is_defined = denominators > 0
        return (
            float(np.mean(numerators[is_defined] / denominators[is_defined])) if is_defined.any() else np.nan
        )

    def compute_influence(self) -> Array:
        """Return each sample's first-order contribution to the estimation error."""
        is_defined = self.denominators.sum(axis=1) > 0
        numerators, denominators = self.numerators[is_defined], self.denominators[is_defined]
        totals = denominators.sum(axis=1, keepdims=True)
        residuals = (numerators - numerators.sum(axis=1, keepdims=True) / totals * denominators) / totals
        influence: Array = residuals.sum(axis=0) * (1 + self.is_pairwise) / max(len(residuals), 1)
        return influence


def compute_terms(
    metric: str, target: Target, predictions: Predictions, positive_class: int = 1
) -> RatioTerms:
    """With two classes, sensitivity is the recall of `positive_class`. With more, it is the mean over classes."""
    if metric not in ("sensitivity", "specificity"):
        return _METRICS[metric](target, predictions)
    is_member, is_predicted = _get_class_indicators(target, predictions)
    is_correct = is_member == is_predicted
    is_counted = is_member if metric == "sensitivity" else ~is_member & (predictions.folds >= 0)
    has_samples = is_member.any(axis=1)
    classes = [positive_class] if len(is_member) == 2 else has_samples
    return RatioTerms((is_correct & is_counted)[classes] * 1.0, is_counted[classes] * 1.0)


def compute_standard_error(influence: Array, subjects: Array) -> float:
    """Return the cluster-robust standard error, with subjects as the independent units."""
    sums = np.bincount(subjects, influence)
    return float(np.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1)))


def compute_interval(
    metric: str, repeats: Sequence[RatioTerms], subjects: Array, is_cross_validated: bool
) -> tuple[float, float]:
    """Return a 95% interval for the mean of the metric over `repeats`. `subjects` holds codes from 0.

    A proportion gets Wilson's interval at its effective sample size (Korn & Graubard 1998), and r2 a normal
    interval for log(1 − r2).
    """
    from scipy.special import stdtrit

    value = float(np.mean([terms.compute_value() for terms in repeats]))
    is_counted = sum(terms.denominators for terms in repeats) > np.zeros(1)
    n_subjects = len(np.unique(subjects[is_counted.any(axis=0)]))
    if np.isnan(value) or n_subjects < 2:
        return np.nan, np.nan
    factor = _CROSS_VALIDATION_VARIANCE_FACTOR if is_cross_validated else 1.0
    influence = np.mean([terms.compute_influence() for terms in repeats], axis=0)
    variance = factor * compute_standard_error(influence, subjects) ** 2
    quantile = float(stdtrit(n_subjects - 1, 0.975))
    if metric == "r2":
        error_ratio = 1 - value
        spread = np.exp(min(quantile * np.sqrt(variance) / error_ratio, 50)) if error_ratio > 0 else 1.0
        return 1 - error_ratio * spread, 1 - error_ratio / spread
    if variance > 1e-20:
        size = min(value * (1 - value) / variance, int(is_counted.any(axis=0).sum()) / factor)
    else:  # a perfect score has no sample variance, so the subjects of each term bound the information
        counts = np.array([len(np.unique(subjects[row])) for row in is_counted if row.any()])
        size = min(len(counts) ** 2 / np.sum(1 / counts), n_subjects) / factor
    shrinkage = quantile**2 / max(size, 1e-9)
    center = (value + shrinkage / 2) / (1 + shrinkage)
    radius = np.sqrt(shrinkage * value * (1 - value) + shrinkage**2 / 4) / (1 + shrinkage)
    return float(np.clip(center - radius, 0, value)), float(np.clip(center + radius, value, 1))


def _get_class_indicators(target: Target, predictions: Predictions) -> tuple[Array, Array]:
    """Return masks of shape (n_classes, n_samples) for the true and the predicted class of the scored samples."""
    codes, is_scored = np.arange(predictions.scores.shape[1])[:, None], predictions.folds >= 0
    return (target.values == codes) & is_scored, (predictions.scores.argmax(axis=1) == codes) & is_scored


def _compute_accuracy(target: Target, predictions: Predictions) -> RatioTerms:
    recalls = _compute_balanced_accuracy(target, predictions)
    return RatioTerms(recalls.numerators.sum(axis=0)[None], recalls.denominators.sum(axis=0)[None])


def _compute_balanced_accuracy(target: Target, predictions: Predictions) -> RatioTerms:
    is_member, is_predicted = _get_class_indicators(target, predictions)
    return RatioTerms((is_member & is_predicted) * 1.0, is_member * 1.0)


def _compute_balanced_brier(target: Target, predictions: Predictions) -> RatioTerms:
    """1 minus half the squared error of the class probabilities, averaged over classes. Larger is better.

    The probabilities are raised to the best of `_CALIBRATION_POWERS`. A model is overconfident on features that
    were selected with its training labels, the more so the more there are, which would favor too small a subset.
    """
    is_member, candidates = _get_class_indicators(target, predictions)[0], []
    for power in _CALIBRATION_POWERS:
        weights = predictions.scores.T**power
        errors = np.square(weights / np.maximum(weights.sum(axis=0), 1e-300) - is_member).sum(axis=0)
        candidates.append(RatioTerms(is_member * (1 - errors / 2), is_member * 1.0))
    return max(candidates, key=RatioTerms.compute_value)


def _compute_auc(target: Target, predictions: Predictions) -> RatioTerms:
    """The mean over classes of the one-versus-rest area under the ROC curve."""
    is_member = _get_class_indicators(target, predictions)[0]

    def count_pairs(rows: Array) -> Array:
        counts = np.zeros((2, len(is_member), len(rows)))
        for code, (scores, is_positive) in enumerate(
            zip(predictions.scores[rows].T, is_member[:, rows], strict=True)
        ):
            for mask, signed_scores in ((is_positive, scores), (~is_positive, -scores)):
                others = np.sort(signed_scores[~mask])
                bounds = np.searchsorted(others, signed_scores[mask]) + np.searchsorted(
                    others, signed_scores[mask], "right"
                )
                counts[0, code, mask], counts[1, code, mask] = bounds / 2, len(others)
        return counts

    return _sum_pairs_within_folds(count_pairs, predictions.folds, len(is_member))


def _compute_c_index(target: Target, predictions: Predictions) -> RatioTerms:
    """Harrell's concordance: the fraction of comparable pairs in which the earlier event has the higher risk."""
    assert target.events is not None
    all_events = target.events

    def count_pairs(rows: Array) -> Array:
        times, events, risks = target.values[rows], all_events[rows], predictions.scores[rows]
        counts, event_rows = np.zeros((2, 1, len(rows))), np.flatnonzero(events)
        for chunk in iter_chunk_slices(len(event_rows), len(rows)):
            earlier = event_rows[chunk]
            is_comparable = (times[earlier, None] < times) | ((times[earlier, None] == times) & ~events)
            concordance = is_comparable * (np.sign(risks[earlier, None] - risks) + 1) / 2
            for index, pairs in enumerate((concordance, is_comparable)):
                counts[index, 0, earlier] += pairs.sum(axis=1)
                counts[index, 0] += pairs.sum(axis=0)
        return counts

    return _sum_pairs_within_folds(count_pairs, predictions.folds, 1)


def _sum_pairs_within_folds(count_pairs: Callable[[Array], Array], folds: Array, n_terms: int) -> RatioTerms:
    """Compare samples that one model scored, since comparing the scores of different models biases the metric.

    If no fold holds a comparable pair, as in leave-one-out, the folds are pooled.
    """
    counts = np.zeros((2, n_terms, len(folds)))
    for fold in range(folds.max() + 1):
        rows = np.flatnonzero(folds == fold)
        counts[:, :, rows] = count_pairs(rows)
    if not counts[1].any():
        counts[:, :, folds >= 0] = count_pairs(np.flatnonzero(folds >= 0))
    return RatioTerms(counts[0], counts[1], is_pairwise=True)


def _compute_r2(target: Target, predictions: Predictions) -> RatioTerms:
    is_scored = predictions.folds >= 0
    total = np.where(is_scored, np.square(target.values - target.values[is_scored].mean()), 0)
    residual = np.where(is_scored, np.square(target.values - predictions.scores), 0)
    return RatioTerms((total - residual)[None], total[None])


_METRICS = {
    "acc": _compute_accuracy,
    "balanced_acc": _compute_balanced_accuracy,
    "balanced_brier": _compute_balanced_brier,
    "auc": _compute_auc,
    "c_index": _compute_c_index,
    "r2": _compute_r2,
}
