"""Summaries of the computed cells: each method's default, tuned and best scores on each data set."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from statistics import fmean
from typing import Literal

from fsel.benchmark.datasets import BenchmarkDataset
from fsel.benchmark.jobs import SelectionJob
from fsel.benchmark.names import ALL, RANDOM, RANDOM_BEST, RANDOM_DRAW
from fsel.benchmark.plan import Cell, GridPoint
from fsel.benchmark.records import ParameterValue, Scores, Setting
from fsel.evaluation.config import EvaluationConfig
from fsel.selection.tuning import find_best_grid_point

SummaryKind = Literal["default", "tuned", "best"]
SUMMARY_KINDS: tuple[SummaryKind, ...] = ("default", "tuned", "best")


@dataclass(frozen=True)
class ScoreSummary:
    """Scores that represent a method, and their origin. `k` is None for a mean over k."""

    scores: Scores = field(default_factory=dict)
    point: GridPoint | None = None  # None if there is no result
    k: int | None = None

    def get_score(self, name: str) -> float:
        return self.scores.get(name, math.nan)

    @property
    def setting_text(self) -> str | None:
        return None if self.point is None else format_point(self.point)


@dataclass
class MethodResult:
    """One method on one data set."""

    method: str
    points: Sequence[GridPoint]  # the default setting first, and any tuned one last
    primary_score: str  # the score that determines the best cell

    @cached_property
    def default(self) -> ScoreSummary:
        return _average_over_k(self.points[0])

    @cached_property
    def tuned(self) -> ScoreSummary:
        """The setting that `tune` selects: inside each fold, or else by its label-free quality."""
        if self.points[-1].is_tuned:
            return _average_over_k(self.points[-1])
        qualities = [
            fmean(math.nan if cell.quality is None else cell.quality for cell in point.cells.values())
            for point in self.points
        ]
        return _average_over_k(self.points[find_best_grid_point(qualities)])

    @cached_property
    def best(self) -> ScoreSummary:
        """The first setting and k with the highest primary score."""
        summaries = (
            ScoreSummary(cell.scores, point, k)
            for point in self.fixed_points
            for k, cell in point.cells.items()
            if not math.isnan(cell.scores.get(self.primary_score, math.nan))
        )
        return max(summaries, key=lambda summary: summary.scores[self.primary_score], default=ScoreSummary())

    @cached_property
    def is_optimistic(self) -> bool:
        """Whether the method selects with the labels of the samples that score it."""
        jobs = (point.job for point in self.points)
        return any(isinstance(job, SelectionJob) and job.method.build_config().uses_labels for job in jobs)

    @property
    def fixed_points(self) -> list[GridPoint]:
        return [point for point in self.points if not point.is_tuned]

    @property
    def cells(self) -> list[Cell]:
        return [cell for point in self.points for cell in point.cells.values()]

    def get_summary(self, kind: SummaryKind) -> ScoreSummary:
        return self.default if kind == "default" else self.tuned if kind == "tuned" else self.best


@dataclass
class DatasetResult:
    """Every method on one data set."""

    dataset: BenchmarkDataset
    methods: dict[str, MethodResult]
    baselines: dict[str, MethodResult]  # ALL and RANDOM
    random_draws: MethodResult

    def __getitem__(self, name: str) -> MethodResult:
        return self.methods.get(name) or self.baselines[name]

    def iter_results(self) -> Iterator[MethodResult]:
        """Yield the methods, then the baselines."""
        yield from self.methods.values()
        yield from self.baselines.values()

    def get_random_best(self, method: str | None = None) -> MethodResult:
        """Return as many random subsets as the grid of `method`, or else the largest grid, has cells."""
        n_points = None if method is None else len(self[method].fixed_points)
        return MethodResult(RANDOM_BEST, self.random_draws.points[:n_points], self.random_draws.primary_score)


@dataclass
class BenchmarkResult:
    datasets: Sequence[DatasetResult]
    score_names: Sequence[str]  # the scores that the summaries show, the primary one first
    is_cross_validated: bool

    @property
    def methods(self) -> list[str]:
        return list(self.datasets[0].methods)

    def compute_mean_score(self, method: str, kind: SummaryKind, score: str) -> float:
        """Return the mean over the data sets, which is NaN if one of them has no result."""
        return fmean(result[method].get_summary(kind).get_score(score) for result in self.datasets)

    def compute_mean_chance(self, method: str, score: str) -> float:
        return fmean(result.get_random_best(method).best.get_score(score) for result in self.datasets)

    def is_optimistic(self, method: str) -> bool:
        return self.datasets[0][method].is_optimistic


def collect_results(points: Iterable[GridPoint], evaluation: EvaluationConfig) -> BenchmarkResult:
    """Group computed grid points, in the order of the plan, by data set and method."""
    is_cross_validated = evaluation.task != "cluster"
    metrics = [name for name in evaluation.list_metrics() if name not in ("sensitivity", "specificity")]
    score_names = (
        list(dict.fromkeys([evaluation.main_metric, *metrics])) if is_cross_validated else ["acc", "nmi"]
    )
    results = []
    for _, dataset_points in groupby(points, lambda point: point.dataset.name):
        methods = {
            name: MethodResult(name, list(method_points), score_names[0])
            for name, method_points in groupby(dataset_points, lambda point: point.method)
        }
        draws = methods.pop(RANDOM_DRAW)
        baselines = {name: methods.pop(name) for name in (ALL, RANDOM)}
        results.append(DatasetResult(draws.points[0].dataset, methods, baselines, draws))
    return BenchmarkResult(results, score_names, is_cross_validated)


def format_parameter_value(value: ParameterValue) -> str:
    """Format `value` so that parsing it as a parameter gives it back."""
    if isinstance(value, float) and float(f"{value:g}") == value:
        return f"{value:g}"
    return "auto" if value is None else str(value)


def format_setting(setting: Setting) -> str:
    return " ".join(f"{name}={format_parameter_value(value)}" for name, value in setting.items()) or "default"


def format_point(point: GridPoint) -> str:
    return "tuned" if point.is_tuned else format_setting(point.setting)


def _average_over_k(point: GridPoint) -> ScoreSummary:
    """The summary is empty unless every k has a score, since means over different sizes are not comparable."""
    cells = list(point.cells.values())
    if not all(cell.scores for cell in cells):
        return ScoreSummary()
    return ScoreSummary({name: fmean(cell.scores[name] for cell in cells) for name in cells[0].scores}, point)
