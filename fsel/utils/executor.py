"""Execution of independent tasks, such as folds and resamples, on local threads or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from fsel.errors import FselError, UsageError, format_missing_extra, format_option
from fsel.utils.memory import get_memory_limit
from fsel.utils.progress import track_progress, use_progress_display
from fsel.utils.threads import get_thread_count, limit_blas_to_one_thread, map_parallel

if TYPE_CHECKING:
    from fsel.utils.dask_cluster import DaskCluster

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_cluster: ContextVar["DaskCluster | None"] = ContextVar("cluster", default=None)


@contextmanager
def use_scheduler(scheduler: str | None) -> Iterator[None]:
    """Send the tasks of the block to the Dask scheduler at an address or in a file. None keeps them local."""
    if scheduler is None:
        yield
        return
    if find_spec("distributed") is None:
        raise UsageError(format_missing_extra(format_option("scheduler"), "dask"))
    from fsel.utils.dask_cluster import DaskCluster

    with closing(DaskCluster(scheduler)) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def get_cluster() -> "DaskCluster | None":
    """Return the cluster of the enclosing `use_scheduler` block."""
    return _cluster.get()


def iter_cluster_results(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> Iterator[Result]:
    """Yield function(shared, item) in the order of `items`, from the cluster of the enclosing block."""
    cluster = get_cluster()
    assert cluster is not None
    handle, pending, next_index = cluster.share_object(shared), {}, 0
    for index, result in cluster.iter_results(function, [(handle, item) for item in items]):
        if isinstance(result, FselError):
            raise result
        pending[index] = result
        while next_index in pending:
            yield pending.pop(next_index)
            next_index += 1


def map_tasks(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    description: str,
    task_bytes: float = 0,
) -> list[Result]:
    """Return function(shared, item) for each item. All arguments must be picklable.

    `task_bytes` is the peak memory of one task. Tasks run one at a time if one per thread might not fit.
    """
    if get_cluster() is not None:
        return list(track_progress(iter_cluster_results(function, shared, items), description, len(items)))

    def run_task(item: Item) -> Result:
        with use_progress_display(None):
            return function(shared, item)

    if len(items) == 1 or 2 * task_bytes * get_thread_count() > get_memory_limit():
        return list(track_progress(map(run_task, items), description, len(items)))
    with limit_blas_to_one_thread():
        return list(track_progress(map_parallel(run_task, items), description, len(items)))
