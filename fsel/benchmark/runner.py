"""Computation of the cells that the store lacks.

First each grid point's job runs. Cross-validation then has its scores; clustering scores each distinct subset once.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from fsel.benchmark.datasets import BenchmarkDataset
from fsel.benchmark.digests import compute_key, compute_subset_key
from fsel.benchmark.jobs import Job, JobOutcome, Record, ScoringJob, SelectionJob, ValidationJob
from fsel.benchmark.plan import Cell, GridPoint
from fsel.benchmark.store import Store
from fsel.errors import DataError
from fsel.evaluation.config import EvaluationConfig
from fsel.utils.array_types import Array
from fsel.utils.progress import track_progress


class Executor(Protocol):
    def run_jobs(
        self, tasks: Sequence[tuple[BenchmarkDataset, Job[Record]]]
    ) -> Iterator[tuple[int, JobOutcome[Record]]]:
        """Yield (task index, outcome) in order of completion."""

    def close(self) -> None: ...


@dataclass
class BenchmarkRunner:
    """Workers only compute. This object alone writes to the store."""

    store: Store
    executor: Executor
    evaluation: EvaluationConfig
    n_completed_jobs: int = 0
    n_failed_jobs: int = 0  # transient failures, which the next run repeats

    def compute_cells(self, points: Sequence[GridPoint]) -> None:
        self._run_point_jobs(points)
        self._score_subsets(points)

    def _run_point_jobs(self, points: Sequence[GridPoint]) -> None:
        pending: dict[
            str, tuple[SelectionJob | ValidationJob, list[GridPoint]]
        ] = {}  # points with equal inputs share a job
        for point in points:
            if point.job is None:
                continue
            inputs = point.dataset.digest, point.job.describe_inputs()
            if (record := self.store.read_selection(*inputs)) is not None:
                point.apply_record(record)
            else:
                pending.setdefault(compute_key(*inputs), (point.job, []))[1].append(point)
        entries = list(pending.values())
        tasks = [(job_points[0].dataset, job) for job, job_points in entries]
        for index, outcome in self._run_jobs(tasks, "Running methods"):
            dataset, job = tasks[index]
            if outcome.record is not None:
                self.store.write_selection(dataset.digest, job.describe_inputs(), outcome.record)
            for point in entries[index][1]:
                point.apply_record(outcome.record or {"failure": outcome.failure})

    def _score_subsets(self, points: Sequence[GridPoint]) -> None:
        digests = {point.dataset.digest for point in points}
        stored = {digest: self.store.read_scores(digest, self.evaluation) for digest in digests}
        pending: dict[tuple[str, str], list[Cell]] = defaultdict(list)  # by (data digest, subset key)
        tasks: list[tuple[BenchmarkDataset, ScoringJob]] = []
        for point in points:
            digest = point.dataset.digest
            subsets: dict[str, Array | int] = {}
            for cell in point.cells.values():
                if (features := cell.features) is None:
                    continue
                key = f"random-{features}" if isinstance(features, int) else compute_subset_key(features)
                if record := stored[digest].get(key):
                    cell.scores, cell.seconds = record["scores"], record["seconds"]
                    continue
                if (digest, key) not in pending:
                    subsets[key] = features
                pending[digest, key].append(cell)
            if subsets:
                tasks.append((point.dataset, ScoringJob(subsets, self.evaluation)))
        for index, outcome in self._run_jobs(tasks, "Clustering"):
            dataset, job = tasks[index]
            if outcome.record is not None:
                self.store.write_scores(dataset.digest, self.evaluation, outcome.record)
            for key in job.subsets:
                for cell in pending[dataset.digest, key]:
                    if outcome.record is None:
                        cell.status, cell.reason = "failed", outcome.failure
                    else:
                        cell.scores, cell.seconds = (
                            outcome.record[key]["scores"],
                            outcome.record[key]["seconds"],
                        )

    def _run_jobs(
        self, tasks: Sequence[tuple[BenchmarkDataset, Job[Record]]], description: str
    ) -> Iterator[tuple[int, JobOutcome[Record]]]:
        if not tasks:
            return
        for index, outcome in track_progress(self.executor.run_jobs(tasks), description, len(tasks)):
            if outcome.record is None:
                self.n_failed_jobs += 1
            elif outcome.code_digest == self.store.code_digest:
                self.n_completed_jobs += 1
            else:
                raise DataError(
                    "A worker has other source code of fsel, or another version of NumPy, SciPy, scikit-learn "
                    "or faiss, than this command. Start the workers from the same environment."
                )
            yield index, outcome
