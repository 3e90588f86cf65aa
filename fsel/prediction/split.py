"""A division into training and test samples, with all preprocessing fitted on the training samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fsel.prediction.models import fit_and_predict
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.preprocessing.target import Target
from fsel.utils.array_types import Array, Values


@dataclass(frozen=True)
class Split:
    train: PreprocessedData
    train_target: Target  # with the class codes of the whole data, which `train.target` need not have
    test_values: Values  # the test labels are not part of a split

    @classmethod
    def from_mask(cls, data: PreprocessedData, is_test: Array) -> Self:
        assert data.target is not None
        train_rows = np.flatnonzero(~is_test)
        train = data.take_samples(train_rows)
        test_values = train.transform(data.raw.take_samples(np.flatnonzero(is_test)))
        return cls(train, take_target_rows(data.target, train_rows), test_values)

    def predict_subsets(self, model: str, subsets: Sequence[Array]) -> list[Array]:
        """Fit `model` on each subset of the features, and return its scores for the test samples."""
        columns = np.unique(np.concatenate(subsets))
        train, test = _take_columns(self.train.dataset.X, columns), _take_columns(self.test_values, columns)
        target = self.train_target
        if not target.labeled_mask.all():
            rows = np.flatnonzero(target.labeled_mask)
            train, target = train[rows], take_target_rows(target, rows)
        indices = (np.searchsorted(columns, np.sort(subset)) for subset in subsets)
        return [
            fit_and_predict(model, _take_columns(train, index), target, _take_columns(test, index))
            for index in indices
        ]


def take_target_rows(target: Target, rows: Array) -> Target:
    return replace(
        target, values=target.values[rows], events=None if target.events is None else target.events[rows]
    )


def estimate_split_bytes(data: PreprocessedData) -> int:
    """Return the approximate peak memory of a selection on one split: raw, preprocessed and centered copies."""
    return 32 * int(data.dataset.X.size)


def assemble_scores(folds: Array, scores_by_fold: Sequence[Array]) -> Array:
    """Return the out-of-fold scores in sample order, with zeros for samples that no fold holds."""
    scores = np.zeros((len(folds), *scores_by_fold[0].shape[1:]))
    for fold, fold_scores in enumerate(scores_by_fold):
        scores[folds == fold] = fold_scores
    return scores


def _take_columns(values: Values, sorted_columns: Array) -> Values:
    return values if len(sorted_columns) == values.shape[1] else values[:, sorted_columns]
