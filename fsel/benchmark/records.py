"""The JSON records that jobs return and the store keeps."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

ParameterValue = bool | int | float | str | None
Setting = dict[str, ParameterValue]  # values of a method's parameters, by name
Grid = Mapping[str, Sequence[ParameterValue]]  # the values to search, by parameter name
Scores = dict[str, float]  # by output column


class SubsetRecord(TypedDict, total=False):
    """One setting at one k.

    For clustering it has `features`, `quality` and `converged`, or else `degenerate`. Cross-validation selects
    other features in each fold, so it has only `scores`.
    """

    features: list[int]
    quality: float
    converged: bool | None
    degenerate: str
    scores: Scores


class SelectionRecord(TypedDict, total=False):
    """The selections of one setting: a `failure`, or `subsets` with an entry for each k."""

    seconds: float
    failure: str
    subsets: list[SubsetRecord]


class ScoreRecord(TypedDict):
    scores: Scores
    seconds: float


ScoreBatch = dict[str, ScoreRecord]  # by subset key
