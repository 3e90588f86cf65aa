"""The grid points of a benchmark: every setting of every method on every data set, and the baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fsel.benchmark.config import BenchmarkConfig
from fsel.benchmark.datasets import BenchmarkDataset
from fsel.benchmark.jobs import FixedSubsets, MethodSetting, SelectionJob, ValidationJob
from fsel.benchmark.names import ALL, RANDOM, RANDOM_DRAW
from fsel.benchmark.records import Scores, SelectionRecord, Setting, SubsetRecord
from fsel.errors import format_option
from fsel.evaluation.candidates import AllFeaturesCandidate, RandomCandidate, draw_random_subsets
from fsel.evaluation.config import EvaluationConfig
from fsel.selection.tuning import list_grid_points
from fsel.utils.array_types import Array


@dataclass
class Cell:
    """The result of one setting at one k. Once the benchmark has run, it has `scores` if `status` is "ok"."""

    features: Array | int | None = None  # feature indices, or the size of the random baseline
    status: Literal["ok", "failed", "degenerate"] = "ok"
    reason: str = ""
    quality: float | None = None
    scores: Scores = field(default_factory=dict)
    seconds: float = 0.0  # CPU time of the scoring

    @classmethod
    def from_record(cls, record: SubsetRecord) -> "Cell":
        if "scores" in record:
            return cls(scores=record["scores"])
        if "degenerate" in record:
            return cls(status="degenerate", reason=record["degenerate"])
        reason = "Did not converge." if record["converged"] is False else ""
        return cls(np.array(record["features"]), reason=reason, quality=record["quality"])


@dataclass
class GridPoint:
    """One setting of one method on one data set. `job` is None if the subsets are known in advance."""

    dataset: BenchmarkDataset
    method: str
    setting: Setting = field(default_factory=dict)
    job: SelectionJob | ValidationJob | None = None
    cells: dict[int, Cell] = field(default_factory=dict)  # by k
    seconds: float | None = None  # CPU time of `job`
    is_tuned: bool = False  # the setting is chosen from the grid inside each fold

    def apply_record(self, record: SelectionRecord) -> None:
        """Fill the cells that `job` computes."""
        assert self.job is not None
        if "failure" in record:
            cells = [Cell(status="failed", reason=record["failure"]) for _ in self.job.ks]
        else:
            cells = [Cell.from_record(subset) for subset in record["subsets"]]
        self.cells |= dict(zip(self.job.ks, cells, strict=True))
        self.seconds = record.get("seconds")


def plan_grid_points(datasets: Sequence[BenchmarkDataset], config: BenchmarkConfig) -> list[GridPoint]:
    """Return the grid points in output order. The first of each method has its default parameters."""
    return [point for dataset in datasets for point in _iter_grid_points(dataset, config)]


def _iter_grid_points(dataset: BenchmarkDataset, config: BenchmarkConfig) -> Iterator[GridPoint]:
    ks, evaluation, n_draws = tuple(dataset.ks), config.evaluation, 1
    is_clustering = evaluation.task == "cluster"
    for selection in config.selections:
        name, settings = selection.method.name, list_grid_points(selection)
        n_draws = max(n_draws, len(settings))
        for setting in settings:
            method = MethodSetting.from_config(selection, setting)
            job = SelectionJob(method, ks) if is_clustering else ValidationJob(method, ks, evaluation)
            yield GridPoint(dataset, name, setting, job)
        if len(settings) > 1 and not is_clustering:
            job = ValidationJob(MethodSetting.from_config(selection, None), ks, evaluation)
            yield GridPoint(dataset, name, job=job, is_tuned=True)
    for point in _iter_points_without_selection(dataset, n_draws, evaluation.seed):
        yield point if is_clustering else _convert_to_validation(point, evaluation)


def _iter_points_without_selection(dataset: BenchmarkDataset, n_draws: int, seed: int) -> Iterator[GridPoint]:
    """Yield the external rankings, the baselines and the random draws."""
    ks, data = dataset.ks, dataset.data
    for name, indices in dataset.rankings.items():
        reason = (
            f"The ranking has only {len(indices)} features. Give smaller sizes with {format_option('k')}."
        )
        cells = {k: Cell(indices[:k]) if k <= len(indices) else Cell(None, "failed", reason) for k in ks}
        yield GridPoint(dataset, name, cells=cells)
    yield GridPoint(dataset, ALL, cells={len(data.kept): Cell(data.kept)})
    yield GridPoint(dataset, RANDOM, cells={k: Cell(k) for k in ks})
    draws = {k: draw_random_subsets(data, k, n_draws, seed) for k in ks}
    for index in range(n_draws):
        yield GridPoint(
            dataset, RANDOM_DRAW, {"draw": index + 1}, cells={k: Cell(draws[k][index]) for k in ks}
        )


def _convert_to_validation(point: GridPoint, evaluation: EvaluationConfig) -> GridPoint:
    """Attach a job that cross-validates the known subsets of `point`. Its record replaces their cells."""
    ks = tuple(k for k, cell in point.cells.items() if cell.status == "ok")
    source: FixedSubsets | AllFeaturesCandidate | RandomCandidate
    if point.method == ALL:
        source = AllFeaturesCandidate(ks)
    elif point.method == RANDOM:
        source = RandomCandidate(ks, evaluation.seed)
    else:
        source = FixedSubsets({k: np.asarray(point.cells[k].features) for k in ks})
    point.job = ValidationJob(source, ks, evaluation) if ks else None
    return point
