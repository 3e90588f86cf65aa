"""Resource limits of the Linux control groups (v1 and v2) that contain this process."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_MEMBERSHIP_FILE = Path("/proc/self/cgroup")


def iter_memory_limits() -> Iterator[int]:
    """Yield each memory limit in bytes."""
    for directory in _iter_directories("memory"):
        yield from _read_integers(directory, "memory.max", "memory.limit_in_bytes")


def iter_cpu_limits() -> Iterator[int]:
    """Yield each CPU bandwidth quota in cores, rounded up."""
    for directory in _iter_directories("cpu"):
        values = _read_integers(directory, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(values) == 2:  # an unlimited quota is "max" or -1, which leaves only the period
            yield math.ceil(values[0] / values[1])


def _iter_directories(controller: str) -> Iterator[Path]:
    """Yield the directory of the process's group and of each ancestor, since schedulers often limit those."""
    lines = _MEMBERSHIP_FILE.read_text().splitlines() if _MEMBERSHIP_FILE.exists() else []
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, group = _CGROUP_ROOT / controller if controllers else _CGROUP_ROOT, Path(path.lstrip("/"))
            yield from (root / directory for directory in (group, *group.parents))


def _read_integers(directory: Path, *file_names: str) -> list[int]:
    paths = (directory / name for name in file_names)
    words = (word for path in paths if os.access(path, os.R_OK) for word in path.read_text().split())
    return [int(word) for word in words if word.isdecimal()]
