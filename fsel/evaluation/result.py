"""The result of an evaluation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsel.prediction.metrics import Predictions
from fsel.preprocessing.target import Target
from fsel.ranking import Ranking

Row = dict[str, Any]


@dataclass(frozen=True)
class PredictionSet:
    """The predictions behind the rows of an evaluation, other than those of the random baseline."""

    target: Target
    sample_names: Sequence[str]
    repeats_by_row: dict[tuple[str, int], Sequence[Predictions]]  # keyed by (method, k)
    positive_class: int  # for sensitivity and the ROC curve, if there are two classes
    has_probabilities: bool

    def build_table(self) -> dict[str, list[Any]]:
        """Return one row for each method, size, repeat and predicted sample."""
        keys = [key for key in self.repeats_by_row if key[0] != "all"] or list(self.repeats_by_row)
        table: dict[str, list[Any]] = {}
        for method, k in keys:
            for repeat, predictions in enumerate(self.repeats_by_row[method, k], 1):
                columns = self._build_columns(predictions)
                n_rows = len(columns["sample"])
                constants: dict[str, list[Any]] = {
                    "method": [method] * n_rows,
                    "k": [k] * n_rows,
                    "repeat": [repeat] * n_rows,
                }
                for name, values in ({"sample": columns["sample"]} | constants | columns).items():
                    table.setdefault(name, []).extend(values)
        return table

    def _build_columns(self, predictions: Predictions) -> dict[str, list[Any]]:
        target, rows = self.target, np.flatnonzero(predictions.folds >= 0)
        scores, values = predictions.scores[rows], target.values[rows].tolist()
        columns: dict[str, list[Any]] = {
            "sample": [self.sample_names[row] for row in rows.tolist()],
            "fold": (predictions.folds[rows] + 1).tolist(),
        }
        if target.events is not None:
            return columns | {
                "time": values,
                "event": (target.events[rows] * 1).tolist(),
                "risk": scores.tolist(),
            }
        if target.classes is None:
            return columns | {"label": values, "prediction": scores.tolist()}
        columns["label"] = [target.classes[code] if code >= 0 else None for code in values]
        columns["prediction"] = [target.classes[code] for code in scores.argmax(axis=1)]
        prefix, rounded = "probability" if self.has_probabilities else "score", np.round(scores, 6)
        return columns | {
            f"{prefix}_{name}": rounded[:, code].tolist() for code, name in enumerate(target.classes)
        }


class EvaluationResult(list[Row]):
    """One dict for each method and subset size, with `method`, `k` and the scores.

    Attributes
    ----------
    ranking : Ranking or None
        The first method's ranking at the largest size. In cross-validation it comes from all samples if the size
        or the parameters were chosen automatically, and otherwise from the first fold.
    prediction_set : PredictionSet or None
        The predictions behind the scores. None for clustering.
    notes, warnings : list of str
        The messages that the command line prints.
    """

    def __init__(
        self,
        rows: Iterable[Row] = (),
        ranking: Ranking | None = None,
        prediction_set: PredictionSet | None = None,
    ) -> None:
        super().__init__(rows)
        self.ranking, self.prediction_set = ranking, prediction_set
        self.notes: list[str] = []
        self.warnings: list[str] = []

    @property
    def predictions(self) -> dict[str, list[Any]] | None:
        """The columns of the predictions file, in a form that `pandas.DataFrame` accepts."""
        return None if self.prediction_set is None else self.prediction_set.build_table()

    def table(self) -> dict[str, list[Any]]:
        """Return the rows as columns."""
        return {name: [row[name] for row in self] for name in self[0]}
