"""Thread limits and a thread pool. Imports no NumPy, so that limits can be set before BLAS starts."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from fsel.utils.cgroups import iter_cpu_limits
from fsel.utils.options import parse_integer

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

_POOL_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Importing one of these modules loads another BLAS or OpenMP library.
_MODULES_WITH_POOLS = ("numpy", "scipy.linalg", "scipy.special", "sklearn", "faiss")
_WORKER_NAME = "fsel-worker"
_thread_limit: int | None = None


def get_thread_count() -> int:
    """Return 1 inside a worker thread, else the active limit, else the CPU allocation of the job."""
    if threading.current_thread().name.startswith(_WORKER_NAME):
        return 1
    if _thread_limit is not None:
        return _thread_limit
    for variable in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"):
        value = os.environ.get(variable, "").split(",")[0].strip()
        if value.isdecimal() and int(value) > 0:
            return min(int(value), _get_core_count())
    return _get_core_count()


def configure_process(thread_count: int | None) -> None:
    """Limit every thread pool of a process that fsel owns. Call this before NumPy is imported."""
    global _thread_limit
    _thread_limit = min(thread_count, _get_core_count()) if thread_count else get_thread_count()
    os.environ.update(dict.fromkeys(_POOL_VARIABLES, str(_thread_limit)))
    # NumPy and SciPy each have a BLAS pool, and an idle pool that busy-waits slows the other.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")


@contextmanager
def limit_threads(thread_count: int | None) -> Iterator[None]:
    """Limit BLAS, OpenMP and `map_parallel` inside the block, and restore them afterwards. None sets no limit.

    A library that is first loaded inside the block reads its limit from the environment. Afterwards it gets the
    thread count that applied before the block.
    """
    global _thread_limit
    if thread_count is None or (thread_count := parse_integer("threads", thread_count)) == _thread_limit:
        yield
        return
    previous_limit, default_count = _thread_limit, get_thread_count()
    previous_environment = {name: os.environ[name] for name in _POOL_VARIABLES if name in os.environ}
    previous_counts = {pool.filepath: pool.num_threads for pool in _get_controller().lib_controllers}
    _thread_limit = thread_count
    os.environ.update(dict.fromkeys(_POOL_VARIABLES, str(thread_count)))
    try:
        _get_controller().limit(limits=thread_count)
        yield
    finally:
        _thread_limit = previous_limit
        for name in _POOL_VARIABLES:
            os.environ.pop(name, None)
        os.environ.update(previous_environment)
        for pool in _get_controller().lib_controllers:
            pool.set_num_threads(previous_counts.get(pool.filepath, default_count))


def limit_blas_to_one_thread() -> AbstractContextManager[object]:
    """Limit BLAS around `map_parallel`, or around loops that alternate between NumPy's and SciPy's pools."""
    if get_thread_count() == 1:
        return nullcontext()
    limiter: AbstractContextManager[object] = _get_controller().select(user_api="blas").limit(limits=1)
    return limiter


def map_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on `get_thread_count()` threads, for a `function` that releases the GIL and uses one BLAS thread."""
    items = list(items)
    if len(items) <= 1 or get_thread_count() == 1:
        yield from map(function, items)
        return
    context, pool = copy_context(), _get_pool(get_thread_count(), os.getpid())
    yield from pool.map(lambda item: context.copy().run(function, item), items)


@lru_cache(maxsize=1)
def _get_pool(thread_count: int, process_id: int) -> "ThreadPoolExecutor":
    """The pool is kept, since new threads cost more than a small pass. A forked process gets its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(thread_count, _WORKER_NAME)


def _get_core_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _get_cpu_quota())


@cache
def _get_cpu_quota() -> int:
    return min(iter_cpu_limits(), default=sys.maxsize)


def _get_controller() -> Any:
    return _scan_thread_pools(tuple(name in sys.modules for name in _MODULES_WITH_POOLS))


@lru_cache(maxsize=1)
def _scan_thread_pools(cache_key: tuple[bool, ...]) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
