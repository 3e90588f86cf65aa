"""The memory limit of the process, and a check of allocations against it."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from fsel.errors import MemoryLimitError
from fsel.utils.cgroups import iter_memory_limits

_UNCHECKED_BYTES = 2**26
_MEMORY_STATUS_FILE = Path("/proc/self/statm")


def get_memory_limit() -> int:
    """Return the bytes available for data: the minimum of physical memory, cgroup limits and `ulimit`."""
    if sys.platform == "win32":
        return sys.maxsize
    physical_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical_bytes, *iter_memory_limits(), *_iter_address_space_limits()])


def require_memory(byte_count: float, operation: str, advice: str = "Give the job more memory.") -> None:
    """Raise MemoryLimitError before `operation` starts if `byte_count` exceeds the memory limit."""
    if byte_count > _UNCHECKED_BYTES and byte_count > (limit := get_memory_limit()):
        raise MemoryLimitError(
            f"{operation} needs about {byte_count / 1e9:,.1f} GB of memory, but this job has "
            f"{limit / 1e9:,.1f} GB. {advice}"
        )


def _iter_address_space_limits() -> Iterator[int]:
    """Yield `ulimit -v` and `ulimit -d`, less the mappings that count towards them but hold no resident data."""
    import resource

    for kind, status_index in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            status = _MEMORY_STATUS_FILE.read_text().split() if _MEMORY_STATUS_FILE.exists() else ["0"] * 6
            pages = [int(value) for value in status]
            anonymous_resident_pages = pages[1] - pages[2]
            yield max(0, limit - (pages[status_index] - anonymous_resident_pages) * resource.getpagesize())
