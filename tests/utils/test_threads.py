import json
import os
import subprocess
import sys
import threading

import pytest

from fsel.utils import threads
from fsel.utils.messages import add_note, collect_messages


@pytest.fixture
def eight_cores(monkeypatch, mock_cgroups):
    mock_cgroups("0::/", {})
    monkeypatch.setattr(threads, "_thread_limit", None)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"])
def test_thread_count_follows_the_environment(variable, eight_cores, monkeypatch):
    assert threads.get_thread_count() == 8
    monkeypatch.setenv(variable, "3")
    assert threads.get_thread_count() == 3


@pytest.mark.parametrize(
    "membership, files, expected",
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("0::/job", {"job/cpu.max": "max 100000"}, 8),
        (
            "3:cpu,cpuacct:/job",
            {"cpu/job/cpu.cfs_quota_us": "50000", "cpu/job/cpu.cfs_period_us": "100000"},
            1,
        ),
        ("3:cpu,cpuacct:/job", {"cpu/job/cpu.cfs_quota_us": "-1", "cpu/job/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_thread_count_follows_the_cpu_quota(membership, files, expected, eight_cores, mock_cgroups):
    mock_cgroups(membership, files)
    assert threads.get_thread_count() == expected


def test_workers_run_concurrently_without_nested_pools():
    barrier = threading.Barrier(2, timeout=30)

    def report_thread_count(index):
        barrier.wait()
        add_note(f"item {index}")
        return threads.get_thread_count()

    with threads.limit_threads(2), collect_messages() as messages:
        assert list(threads.map_parallel(report_thread_count, range(2))) == [1, 1]
    assert sorted(messages.notes) == ["item 0", "item 1"]


def test_limit_applies_to_a_library_loaded_inside_the_block_and_is_restored():
    script = """
import json, numpy, threadpoolctl
from fsel.utils.threads import get_thread_count, limit_blas_to_one_thread, limit_threads
def list_counts(**filters):
    return sorted({pool["num_threads"] for pool in threadpoolctl.ThreadpoolController().select(**filters).info()})
with limit_threads(1):
    import faiss, scipy.linalg
    inside = list_counts(user_api=["blas", "openmp"])
after = list_counts(user_api="openmp")
with limit_threads(2), limit_blas_to_one_thread():
    blas = list_counts(user_api="blas")
print(json.dumps([inside, after, blas, get_thread_count()]))
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    inside, after, blas, default_count = json.loads(output)
    assert (inside, max(after), blas) == ([1], default_count, [1])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_gets_its_own_pool():
    script = """
import os
from fsel.utils.threads import limit_threads, map_parallel
with limit_threads(2):
    assert sum(map_parallel(abs, range(8))) == 28
    if not (child := os.fork()):
        os._exit(sum(map_parallel(abs, range(8))))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).stdout == b"28\n"
