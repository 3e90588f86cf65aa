"""Execution of jobs in local processes. Imports no NumPy, so that a worker can first limit its threads."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from multiprocessing.connection import Connection, wait
from typing import TYPE_CHECKING

from fsel.errors import is_cli_spelling, use_cli_spelling
from fsel.utils.memory import get_memory_limit
from fsel.utils.threads import configure_process

if TYPE_CHECKING:
    from fsel.benchmark.datasets import BenchmarkDataset
    from fsel.benchmark.jobs import Job, JobOutcome, Record

_MAX_ATTEMPTS = 2  # a worker may be killed for a reason other than its job
# The expected memory of a worker is _WORKER_BASE_BYTES plus _WORKER_DATA_COPIES times its data set.
_WORKER_BASE_BYTES = 2**28
_WORKER_DATA_COPIES = 4


class LocalExecutor:
    """Each worker has one thread, one data set and one job at a time, so that a crash loses only that job."""

    def __init__(self, max_workers: int) -> None:
        self._max_workers = max_workers
        self._idle_workers: list[_Worker] = []
        self._task_indices: dict[_Worker, int] = {}  # of the busy workers

    def run_jobs(
        self, tasks: Sequence[tuple["BenchmarkDataset", "Job[Record]"]]
    ) -> Iterator[tuple[int, "JobOutcome[Record]"]]:
        """Yield (task index, outcome) in order of completion."""
        from fsel.benchmark.jobs import JobOutcome

        queue, attempt_counts = deque(range(len(tasks))), [0] * len(tasks)
        data_bytes = max((dataset.n_bytes for dataset, _ in tasks), default=0)
        worker_bytes = _WORKER_BASE_BYTES + _WORKER_DATA_COPIES * data_bytes
        n_workers = max(1, min(self._max_workers, get_memory_limit() // worker_bytes))
        while queue or self._task_indices:
            while queue and len(self._task_indices) < n_workers:
                worker = self._idle_workers.pop() if self._idle_workers else _Worker()
                self._task_indices[worker] = index = queue.popleft()
                worker.send_job(*tasks[index])
            ready = wait([worker.connection for worker in self._task_indices])
            for worker in [worker for worker in self._task_indices if worker.connection in ready]:
                index = self._task_indices.pop(worker)
                try:
                    outcome = worker.connection.recv()
                    self._idle_workers.append(worker)
                except (EOFError, OSError):
                    exit_code = worker.stop_process()
                    attempt_counts[index] += 1
                    if attempt_counts[index] < _MAX_ATTEMPTS:
                        queue.appendleft(index)
                        continue
                    outcome = JobOutcome(
                        failure=f"The worker died (exit code {exit_code}), perhaps for lack of memory."
                    )
                yield index, outcome

    def close(self) -> None:
        for worker in (*self._idle_workers, *self._task_indices):
            worker.stop_process()


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, child_connection = context.Pipe()
        self._process = context.Process(
            target=_serve_jobs, args=(child_connection, is_cli_spelling()), daemon=True
        )
        self._process.start()
        child_connection.close()
        self._data_digest = ""

    def send_job(self, dataset: "BenchmarkDataset", job: "Job[object]") -> None:
        with suppress(OSError):  # a dead worker is detected when its outcome is read
            has_new_data = dataset.digest != self._data_digest
            self.connection.send((job, has_new_data))
            if has_new_data:
                self.connection.send(dataset.copy_data_for_worker())
            self._data_digest = dataset.digest

    def stop_process(self) -> int | None:
        """Kill the process and return its exit code."""
        self._process.kill()
        self._process.join()
        self.connection.close()
        return self._process.exitcode


def _serve_jobs(connection: Connection, uses_cli_spelling: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the process group; the parent handles it
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    configure_process(1)
    from fsel.benchmark.jobs import run_job

    with use_cli_spelling() if uses_cli_spelling else nullcontext(), suppress(EOFError, OSError):
        job, has_new_data = connection.recv()
        while True:
            data = connection.recv()
            has_new_data = False
            while not has_new_data:
                connection.send(run_job(data, job))
                job, has_new_data = connection.recv()
            del data  # frees this data set before the next one is received


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
