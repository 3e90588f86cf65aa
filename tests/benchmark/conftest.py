import csv
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import savemat

from fsel.benchmark.jobs import run_job


@pytest.fixture
def write_data(tmp_path):
    """Write three overlapping classes, so that subsets and settings score differently."""

    def write_mat(name="a.mat", seed=0, modify=lambda X, y: None):
        X, y = np.random.default_rng(seed).standard_normal((45, 24)), np.repeat(np.arange(3), 15)
        X[:, :6] += 1.2 * y[:, None]
        modify(X, y)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        savemat(path, {"X": X, "Y": y})
        return path

    return write_mat


@pytest.fixture
def run_benchmark(cli, tmp_path, monkeypatch):
    """Run the command with its jobs in this process. The HTML report is rendered only with `html=True`."""
    jobs = []

    def run_jobs(tasks):
        copies = {
            dataset.digest: pickle.loads(pickle.dumps(dataset.copy_data_for_worker())) for dataset, _ in tasks
        }
        for index, (dataset, job) in enumerate(tasks):
            jobs.append(job)
            yield index, run_job(copies[dataset.digest], pickle.loads(pickle.dumps(job)))

    executor = SimpleNamespace(run_jobs=run_jobs, close=lambda: None)
    monkeypatch.setattr("fsel.benchmark.pipeline.LocalExecutor", lambda max_workers: executor)

    def run_command(*arguments, directory="out", html=False):
        jobs.clear()
        defaults = ("-k", "4,8", *(() if "--task" in arguments else ("--runs", 4)))
        with monkeypatch.context() as patch:
            if not html:
                patch.setattr("fsel.benchmark.report.render_report", lambda *arguments: "")
            result = cli("benchmark", "-o", tmp_path / directory, *defaults, *arguments)
        result.jobs, result.directory = list(jobs), tmp_path / directory
        if (result.directory / "results.tsv").exists():
            result.text = (result.directory / "results.tsv").read_text()
            result.cells = list(csv.DictReader(result.text.splitlines(True), delimiter="\t"))
            result.summary = {(row["dataset"], row["method"]): row for row in result.rows}
            result.html = (result.directory / "report.html").read_text()
        return result

    return run_command
