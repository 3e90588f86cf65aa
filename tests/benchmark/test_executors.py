"""Real processes: local workers, signals, and a Dask cluster on loopback."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import psutil

from fsel import load
from fsel.benchmark.config import OUTPUT_NAMES
from fsel.benchmark.datasets import BenchmarkDataset
from fsel.benchmark.executors.local import LocalExecutor
from fsel.benchmark.jobs import ScoringJob
from fsel.evaluation.config import EvaluationConfig
from fsel.preprocessing.pipeline import preprocess_dataset

GRID = ("-m", "spec,mcfs", "--grid", "neighbors=3,4,5")


def build_command(data, directory, *options):
    return "-m", "fsel", "benchmark", data, "-o", directory, "-k", "4,8", "--runs", 4, *GRID, *options


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def count_entries(directory):
    return len(list(directory.glob("store/*/*/*.json")))


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_stopped_runs_leave_no_worker_and_resume(run_benchmark, write_data, start_process, tmp_path):
    data, directory = write_data(), tmp_path / "stopped"
    for number, code in ((signal.SIGKILL, -9), (signal.SIGTERM, 143)):
        before = count_entries(directory)
        run = start_process(*build_command(data, directory, "--threads", 1))
        wait_until(lambda before=before: count_entries(directory) > before + 2)
        children = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(number)
        assert run.communicate()[1] == "" and run.returncode == code
        wait_until(lambda children=children: all(map(has_exited, children)))
        assert children and not (directory / "results.tsv").exists()
    assert start_process(*build_command(data, directory, "--threads", 2)).wait() == 0
    assert (directory / "results.tsv").read_text() == run_benchmark(data, *GRID).text


def test_outputs_are_written_when_stderr_is_a_closed_pipe_and_workers_spell_cli_options(write_data, tmp_path):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    arguments = "benchmark", write_data(), "-o", tmp_path / "out", "-m", "lapscore", "--grid", "sigma=1e-9"
    with os.fdopen(write_descriptor, "w") as pipe:
        process = subprocess.run([sys.executable, "-m", "fsel", *arguments], stdout=pipe, stderr=pipe)
    assert process.returncode == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"store", *OUTPUT_NAMES}
    assert "-p sigma" in (tmp_path / "out/results.tsv").read_text()


class CrashingJob:
    """Terminates the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (7,)


def test_crash_loses_one_job(write_data):
    dataset = BenchmarkDataset("a", preprocess_dataset(load(write_data())), [2])
    job = ScoringJob({"key": [0, 1]}, EvaluationConfig())
    with closing(LocalExecutor(1)) as executor:
        outcomes = dict(executor.run_jobs([(dataset, CrashingJob()), (dataset, job)]))
    assert outcomes[0].record is None and "exit code 7" in outcomes[0].failure
    assert outcomes[1].record["key"]["scores"] == job.run(dataset.data)["key"]["scores"]


def test_no_more_workers_start_than_fit_in_memory(write_data, monkeypatch):
    monkeypatch.setattr("fsel.benchmark.executors.local.get_memory_limit", lambda: 2**28)
    dataset = BenchmarkDataset("a", preprocess_dataset(load(write_data())), [2])
    with closing(LocalExecutor(3)) as executor:
        assert len(dict(executor.run_jobs([(dataset, ScoringJob({}, EvaluationConfig()))] * 3))) == 3
        assert len(multiprocessing.active_children()) == 1


def test_cluster_gives_the_same_results_and_survives_a_killed_worker(
    run_benchmark, write_data, start_process, dask_cluster, tmp_path
):
    data, directory, address = write_data(), tmp_path / "cluster", dask_cluster.address
    first_worker = dask_cluster.start_worker()
    dask_cluster.client.wait_for_workers(1, timeout=120)
    run = start_process(*build_command(data, directory, "--scheduler", address))
    wait_until(lambda: count_entries(directory) > 0 or run.poll() is not None)
    first_worker.kill()  # the only holder of the data
    assert run.poll() is None, run.stderr.read()
    dask_cluster.start_worker()
    assert run.wait(timeout=120) == 0, run.stderr.read()
    classify = data, "-m", "fisher", "--task", "classify"
    on_cluster = run_benchmark(*classify, "--scheduler", address, directory="classify")
    assert not on_cluster.jobs and on_cluster.text == run_benchmark(*classify).text
    assert (directory / "results.tsv").read_text() == run_benchmark(data, *GRID).text
