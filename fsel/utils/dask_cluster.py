"""Execution of tasks on a dask.distributed cluster. Workers need the same version of fsel."""

import logging
import os
import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

from fsel._version import __version__
from fsel.errors import DataError, FselError, is_cli_spelling, use_cli_spelling
from fsel.utils.threads import configure_process

_CONNECT_TIMEOUT_SECONDS = 15
_worker_cache = threading.local()  # the last shared object of each worker thread, unpickled


class WorkerKilledError(DataError):
    """Several workers died while they ran the same task."""


@dataclass(frozen=True)
class SharedObject:
    """A handle to an object that is sent to each worker once."""

    key: str
    future: Any


class DaskCluster:
    """A connection to the scheduler at an address or in a scheduler file, opened on first use."""

    def __init__(self, scheduler: str) -> None:
        self._scheduler = scheduler
        self._client: Any = None

    def share_object(self, value: object) -> SharedObject:
        """Submit `value` as a task. The scheduler can repeat a task, whereas scattered data dies with its worker."""
        import cloudpickle

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._get_client().submit(bytes, cloudpickle.dumps(value), pure=False)
        return SharedObject(uuid.uuid4().hex, future)

    def iter_results(
        self, function: Callable[[Any, Any], Any], tasks: Sequence[tuple[SharedObject, Any]]
    ) -> Iterator[tuple[int, Any]]:
        """Run function(shared object, item) for each task, and yield (task index, result) in order of completion.

        The result of a task that raised FselError, or whose workers died, is the exception.
        """
        import cloudpickle
        from distributed import KilledWorker, as_completed

        client = self._get_client()
        indices = {
            client.submit(
                _run_task,
                __version__,
                is_cli_spelling(),
                shared.key,
                shared.future,
                cloudpickle.dumps((function, item)),  # bytes, so that Dask does not search the item for tasks
                pure=False,
                priority=-index,
            ): index
            for index, (shared, item) in enumerate(tasks)
        }
        for future in as_completed(list(indices), loop=client.loop):
            try:
                result = future.result()
            except KilledWorker:
                result = WorkerKilledError(
                    "Several Dask workers died on one task, perhaps for lack of memory."
                )
            except CancelledError as error:
                raise DataError(f"Lost the Dask scheduler at {self._scheduler}.") from error
            except Exception as error:
                raise DataError(f"A Dask worker failed: {error}. Each needs fsel {__version__}.") from error
            yield indices.pop(future), result

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def _get_client(self) -> Any:
        if self._client is None:
            from distributed import Client

            for name in (
                "distributed",
                "distributed.client",
            ):  # these log tracebacks of errors that fsel reports
                logging.getLogger(name).setLevel(logging.CRITICAL)
            location = {"scheduler_file" if os.path.isfile(self._scheduler) else "address": self._scheduler}
            try:
                self._client = Client(**location, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise DataError(
                    f"Cannot reach a Dask scheduler at {self._scheduler}: {error}. Start one with `dask scheduler`."
                ) from error
        return self._client


def _run_task(version: str, uses_cli_spelling: bool, key: str, shared_bytes: bytes, task_bytes: bytes) -> Any:
    if version != __version__:
        raise RuntimeError(f"it has fsel {__version__}")
    _limit_worker_to_one_thread()
    if getattr(_worker_cache, "key", None) != key:
        _worker_cache.value, _worker_cache.key = pickle.loads(shared_bytes), key
    function, item = pickle.loads(task_bytes)
    try:
        with use_cli_spelling() if uses_cli_spelling else nullcontext():
            return function(_worker_cache.value, item)
    except FselError as error:
        return error


@cache
def _limit_worker_to_one_thread() -> None:
    from threadpoolctl import threadpool_limits

    configure_process(1)
    threadpool_limits(1)
