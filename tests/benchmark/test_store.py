import csv
import json
import re
import shutil
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from fsel import Dataset
from fsel.benchmark import digests
from fsel.benchmark.jobs import SelectionJob
from fsel.benchmark.store import Store
from fsel.errors import MemoryLimitError
from fsel.preprocessing.pipeline import preprocess_dataset

METHODS = ("-m", "lapscore,mcfs", "--grid", "lapscore.sigma=1e-9,3")
REPOSITORY = Path(__file__).parents[2]


def read_store_files(directory):
    return {path: path.read_bytes() for path in sorted((directory / "store").rglob("*.json"))}


def test_rerun_computes_nothing_even_if_the_file_moved(run_benchmark, write_data):
    first, second = (run_benchmark(write_data(name), *METHODS) for name in ("a.mat", "moved/a.mat"))
    assert first.jobs and not second.jobs
    assert first.text == second.text


def change_value(X, y):
    X[0, 0] += 5


def change_label(X, y):
    y[0] = 1


@pytest.mark.parametrize(
    "change",
    [
        *(change_value, change_label, "--seed 1", "--runs 5", "--init k-means++", "-c 2", "--scale standard"),
        *("-k 4,9", "-p neighbors=2", "--metrics ari"),
    ],
)
def test_changed_input_is_never_served_stale_results(run_benchmark, write_data, change):
    before = run_benchmark(write_data(), *METHODS)
    arguments = [write_data(modify=change)] if callable(change) else [write_data(), *change.split()]
    resumed, fresh = (run_benchmark(*arguments, *METHODS, directory=name) for name in ("out", "fresh"))
    assert before.text != resumed.text == fresh.text


def test_excluding_a_feature_changes_the_results(run_benchmark, write_data, tmp_path):
    (path := tmp_path / "exclude.txt").write_text("0\n")
    first = run_benchmark(write_data(), *METHODS)
    assert run_benchmark(write_data(), *METHODS, "--exclude", path).text != first.text


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_data_digest_covers_values_and_metadata_but_not_the_paths(planted, convert):
    X, y, _ = planted

    def compute_digest(values=X, **fields):
        return digests.compute_data_digest(preprocess_dataset(Dataset(convert(values), labels=y, **fields)))

    changes = [
        {},
        {"values": X[::-1]},
        {"batches": np.arange(60) % 2},
        {"source": {"groups": "none"}},
        {"groups": np.arange(60) // 2},
        {"covariates": {"age": np.arange(60.0)}},
        {"covariates": {"age": np.arange(60.0) ** 2}},
        {"sample_names": [f"s{index}" for index in range(60)]},
    ]
    assert len({compute_digest(**change) for change in changes}) == len(changes)
    assert compute_digest(source={"files": ["a.csv"]}) == compute_digest()


def test_other_evaluation_options_reuse_the_selections(run_benchmark, write_data):
    run_benchmark(write_data(), *METHODS)
    jobs = run_benchmark(write_data(), *METHODS, "--runs", 2).jobs
    assert jobs and not any(isinstance(job, SelectionJob) for job in jobs)


@pytest.fixture
def source_copy(tmp_path, monkeypatch):
    """Compute the code digest from a copy of the package, which a test may edit."""
    copy = shutil.copytree(
        digests.PACKAGE_DIRECTORY, tmp_path / "fsel", ignore=shutil.ignore_patterns("*.pyc")
    )
    monkeypatch.setattr(digests, "PACKAGE_DIRECTORY", copy)
    yield copy
    digests.compute_code_digest.cache_clear()


@pytest.mark.parametrize(
    ("changed", "is_recomputed"),
    [("linalg/graph.py", True), ("benchmark/jobs.py", True), ("numpy", True), ("reporting/charts.py", False)],
)
def test_entries_of_other_code_are_kept_but_not_served(
    run_benchmark, write_data, source_copy, monkeypatch, changed, is_recomputed
):
    first = run_benchmark(write_data(), *METHODS)
    files = read_store_files(first.directory)
    if changed.endswith(".py"):
        (source_copy / changed).write_text((source_copy / changed).read_text() + "EDITED = True\n")
    else:
        get_version = metadata.version
        monkeypatch.setattr(metadata, "version", lambda name: "99" if name == changed else get_version(name))
    digests.compute_code_digest.cache_clear()
    second = run_benchmark(write_data(), *METHODS)
    assert len(second.jobs) == len(first.jobs) * is_recomputed
    assert (f"also holds {len(files)} entries" in second.err) == is_recomputed
    assert files.items() <= read_store_files(first.directory).items()


def test_code_digest_covers_every_numeric_library():
    directories = (
        "selectors",
        "selection",
        "evaluation",
        "prediction",
        "preprocessing",
        "clustering",
        "solvers",
        "linalg",
    )
    sources = [
        path.read_text() for name in directories for path in (digests.PACKAGE_DIRECTORY / name).rglob("*.py")
    ]
    pattern = re.compile(r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?$)", re.MULTILINE)
    modules = {"".join(groups) for source in sources for groups in pattern.findall(source)}
    libraries = modules - sys.stdlib_module_names - {"fsel", "threadpoolctl"}
    assert "numpy" in libraries
    assert {{"sklearn": "scikit-learn"}.get(name, name) for name in libraries} <= set(
        digests.NUMERIC_DISTRIBUTIONS
    )


def test_result_of_a_worker_with_other_code_is_refused(run_benchmark, write_data, monkeypatch):
    monkeypatch.setattr("fsel.benchmark.jobs.compute_code_digest", lambda: "other")
    result = run_benchmark(write_data(), *METHODS)
    assert result.code == 1 and "same environment" in result.err
    assert not read_store_files(result.directory)


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (rb"(?s)(.{50}).*", rb"\1"),
        (rb"(?s).+", b"[]"),
        (rb"(?s).+", b"\xff"),
        (rb'"acc":0\.', b'"acc":1.'),
        (rb'"scores"', b'"scorez"'),
        (rb'"subsets"', b'"subset"'),
        (rb'"random-4"', b'"random-8"'),
        (rb'"features":\[\d+', b'"features":[23'),
        (rb'"checksum":"\w+",', b""),
        (rb'"content":.*', b'"content":3}'),
    ],
)
def test_altered_entry_is_computed_again(run_benchmark, write_data, pattern, replacement):
    first = run_benchmark(write_data(), "-m", "variance")
    path, content = next(
        item for item in read_store_files(first.directory).items() if re.search(pattern, item[1])
    )
    path.write_bytes(re.sub(pattern, replacement, content, count=1))
    second = run_benchmark(write_data(), "-m", "variance")
    assert len(second.jobs) == 1 and second.text == first.text


def test_entry_under_the_key_of_another_is_computed_again(run_benchmark, write_data):
    first = run_benchmark(write_data(), "-m", "variance,lapscore")
    shutil.copy(*first.directory.glob("store/*/selections/*.json"))
    second = run_benchmark(write_data(), "-m", "variance,lapscore")
    assert len(second.jobs) == 1 and second.text == first.text


def test_released_store_opens_and_is_neither_served_nor_changed(run_benchmark, tmp_path):
    directory = shutil.copytree(REPOSITORY / "tests/data/released/benchmark", tmp_path / "out")
    files = read_store_files(directory)
    entries = list(Store(directory / "store", digests.compute_code_digest()).iter_entries())
    assert len(entries) == 7
    assert {entry.path: entry.content for entry in entries} == {
        path: json.loads(content)["content"] for path, content in files.items()
    }
    released_rows = list(csv.DictReader((directory / "results.tsv").read_text().splitlines(), delimiter="\t"))

    arguments = REPOSITORY / "sample_data/planted.mat", "-m", "lapscore,mcfs", "-k", "5,10", "--runs", 20
    result = run_benchmark(*arguments)
    assert result.code == 0 and "7 entries" in result.err and "fsel 0.1.0" in result.err
    assert len(result.jobs) == len(run_benchmark(*arguments, directory="fresh").jobs)
    assert files.items() < read_store_files(directory).items()
    assert list(result.cells[0]) == list(released_rows[0])
    assert [(row["method"], row["k"]) for row in result.cells] == [
        (row["method"], row["k"]) for row in released_rows
    ]


@pytest.mark.parametrize("numbers", [(1, 2, 3), (2, 0, 1)])
def test_shards_fill_one_store(run_benchmark, write_data, numbers):
    files = write_data(), write_data("b.mat", seed=1)
    unsharded = run_benchmark(*files, *METHODS, directory="unsharded")
    shards = [run_benchmark(*files, *METHODS, "--shard", f"{number}/3") for number in numbers]
    assert all(shard.code == 0 and 0 < len(shard.jobs) < len(unsharded.jobs) / 2 for shard in shards)
    assert not (shards[0].directory / "results.tsv").exists()
    assembled = run_benchmark(*files, *METHODS)
    assert not assembled.jobs and assembled.text == unsharded.text


@pytest.mark.parametrize("error", [MemoryError(), MemoryLimitError("Too little memory."), OSError("Lost.")])
@pytest.mark.parametrize("function_name", ["run_method_for_sizes", "score_random_subsets"])
def test_transient_failure_is_reported_and_retried(
    run_benchmark, write_data, monkeypatch, function_name, error
):
    def raise_error(*arguments):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(f"fsel.benchmark.jobs.{function_name}", raise_error)
        first = run_benchmark(write_data(), "-m", "variance")
    assert "tries them again" in first.err
    assert [row["status"] for row in first.cells].count("failed") == 2
    assert {row["status"] for row in run_benchmark(write_data(), "-m", "variance").cells} == {"ok"}


def test_other_normalization_is_never_served_stale_results(run_benchmark, write_data):
    path = write_data(modify=lambda X, y: np.exp(X, out=X))
    before = run_benchmark(path, "-m", "variance", "--normalize", "none")
    after = run_benchmark(path, "-m", "variance", "--normalize", "log")
    assert len(after.jobs) == len(before.jobs) and after.text != before.text
