import subprocess
import sys

import pytest

from fsel.utils.memory import get_memory_limit


@pytest.mark.parametrize(
    "membership, files",
    [
        ("0::/job/step", {"job/memory.max": "5000000", "job/step/memory.max": "max"}),
        ("4:memory:/job\n3:cpu:/other", {"memory/job/memory.limit_in_bytes": "5000000"}),
    ],
)
def test_memory_limit_follows_the_cgroup(membership, files, mock_cgroups):
    mock_cgroups(membership, files)
    assert get_memory_limit() == 5_000_000


@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_memory_limit_follows_ulimit(flag):
    script = "from fsel.utils.memory import get_memory_limit; print(get_memory_limit())"
    command = ["bash", "-c", f'ulimit {flag} 1000000; exec "$0" -c "$1"', sys.executable, script]
    assert 0.5e9 < int(subprocess.check_output(command)) <= 1_024_000_000
