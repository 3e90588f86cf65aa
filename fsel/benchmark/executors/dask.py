"""Execution of jobs on a Dask cluster. Workers receive the data, and need no access to any file."""

from collections.abc import Iterator, Sequence

from fsel.benchmark.datasets import BenchmarkDataset
from fsel.benchmark.jobs import Job, JobOutcome, Record, run_job
from fsel.utils.dask_cluster import DaskCluster, SharedObject, WorkerKilledError


class DaskExecutor:
    def __init__(self, cluster: DaskCluster) -> None:
        self._cluster = cluster
        self._shared_data: dict[str, SharedObject] = {}  # by data digest

    def run_jobs(
        self, tasks: Sequence[tuple[BenchmarkDataset, Job[Record]]]
    ) -> Iterator[tuple[int, JobOutcome[Record]]]:
        """Yield (task index, outcome) in order of completion."""
        shared_tasks = [(self._share_data(dataset), job) for dataset, job in tasks]
        for index, result in self._cluster.iter_results(run_job, shared_tasks):
            yield index, JobOutcome(failure=str(result)) if isinstance(result, WorkerKilledError) else result

    def close(self) -> None:
        self._shared_data.clear()

    def _share_data(self, dataset: BenchmarkDataset) -> SharedObject:
        if dataset.digest not in self._shared_data:
            self._shared_data[dataset.digest] = self._cluster.share_object(dataset.copy_data_for_worker())
        return self._shared_data[dataset.digest]
