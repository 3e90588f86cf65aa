from statistics import fmean

import numpy as np
import pytest

from fsel.benchmark.config import SURVEY_METHODS
from fsel.benchmark.jobs import SelectionJob
from fsel.benchmark.names import build_dataset_names
from fsel.selectors.context import SelectorResult

SCORES = ("acc", "acc_std", "nmi", "nmi_std")


def get_rows(result, method, parameters=None):
    return [
        row for row in result.cells if row["method"] == method and parameters in (None, row["parameters"])
    ]


def approximate_mean_acc(rows):
    return pytest.approx(fmean(float(row["acc"]) for row in rows))


@pytest.mark.parametrize(("method", "setting"), [("spec", "criterion=3 gamma=2"), ("mcfs", "default")])
def test_cell_equals_evaluate(run_benchmark, cli, write_data, method, setting):
    data, options = write_data(), ("--seed", 3, "--metrics", "ari", "--init", "k-means++")
    result = run_benchmark(data, "-m", method, *options)
    parameters = [part for item in setting.split() if "=" in item for part in ("-p", item)]
    expected = cli("evaluate", data, "-m", method, "-k", "4,8", "--runs", 4, *options, *parameters).rows
    actual = get_rows(result, method, setting) + get_rows(result, "all") + get_rows(result, "random")
    assert len(expected) == 5
    assert [{name: row[name] for name in expected[0]} for row in actual] == expected


def test_summary_matches_the_cells(run_benchmark, write_data):
    result = run_benchmark(write_data(), "-m", "spec,variance")
    summary, rows = result.summary["a", "spec"], get_rows(result, "spec")
    best = max(rows, key=lambda row: float(row["acc"]))
    assert [summary[name] for name in (*SCORES, "best_k", "best_parameters")] == [
        best[name] for name in (*SCORES, "k", "parameters")
    ]
    assert float(summary["acc_default"]) == approximate_mean_acc(
        row for row in rows if row["is_default"] == "1"
    )
    tuned = get_rows(result, "spec", summary["tuned_parameters"])
    assert float(summary["acc_tuned"]) == approximate_mean_acc(tuned)

    draws = [float(row["acc"]) for row in get_rows(result, "random-draw")]
    assert len(draws) == len(rows) == int(summary["cells"])
    assert float(summary["acc_random_best"]) == max(draws) == float(result.summary["a", "random-best"]["acc"])
    assert float(result.summary["a", "variance"]["acc_random_best"]) == max(draws[:2])


def test_tuned_setting_is_the_one_that_tune_picks(run_benchmark, cli, write_data):
    data = write_data()
    result = run_benchmark(data, "-m", "spec")
    tuned = get_rows(result, "spec", result.summary["a", "spec"]["tuned_parameters"])
    expected = cli("evaluate", data, "-m", "spec", "--tune", "-k", "4,8", "--runs", 4).rows[:2]
    assert [row["nmi"] for row in tuned] == [row["nmi"] for row in expected]


def test_labels_do_not_reach_the_tuning(run_benchmark, write_data):
    shuffled = write_data("b.mat", modify=lambda X, y: np.random.default_rng(1).shuffle(y))
    result = run_benchmark(write_data(), shuffled, "-m", "spec")
    first, second = (
        [row["quality"] for row in get_rows(result, "spec") if row["dataset"] == name] for name in "ab"
    )
    assert first == second
    assert result.summary["a", "spec"]["tuned_parameters"] == result.summary["b", "spec"]["tuned_parameters"]
    assert float(result.summary["a", "spec"]["acc"]) > float(result.summary["b", "spec"]["acc"])


def test_default_methods_are_the_surveys(run_benchmark, write_data):
    result = run_benchmark(write_data(), "--no-grid")
    assert [method for _, method in result.summary] == [*SURVEY_METHODS, "all", "random", "random-best"]
    assert {row["cells_failed"] for row in result.rows} == {"0"}


def test_grids_can_be_overridden_and_always_hold_the_default(run_benchmark, write_data):
    options = "--grid neighbours=3,9 --grid spec.neighbors=4 --grid gamma=3 -p criterion=1"
    result = run_benchmark(write_data(), "-m", "lapscore,spec,variance", *options.split())
    settings = {
        method: list(dict.fromkeys(row["parameters"] for row in get_rows(result, method)))
        for method in ("lapscore", "spec", "variance")
    }
    assert settings == {
        "lapscore": ["neighbors=5", "neighbors=3", "neighbors=9"],
        "spec": ["gamma=1 neighbors=5", "gamma=3 neighbors=4"],
        "variance": ["default"],
    }
    specs = [
        job.describe_inputs()["parameters"]
        for job in result.jobs
        if isinstance(job, SelectionJob) and job.method.options["method"] == "spec"
    ]
    assert [(item["criterion"], item["neighbors"]) for item in specs] == [(1, 5), (1, 4)]


def test_failed_cell_has_a_reason_and_never_wins(run_benchmark, write_data):
    result = run_benchmark(write_data(), "-m", "lapscore", "--grid", "sigma=1e-9")
    failed, summary = get_rows(result, "lapscore", "sigma=1e-09"), result.summary["a", "lapscore"]
    assert result.code == 0 and "no result in 2 of 4 cells" in result.err
    assert all(
        row["status"] == "failed" and "narrow" in row["reason"] and row["acc"] == "NA" for row in failed
    )
    assert summary["best_parameters"] == summary["tuned_parameters"] == "sigma=auto"


def test_features_selected_by_index_are_degenerate(run_benchmark, write_data, monkeypatch):
    """The first columns are the informative ones, so the tie would otherwise win."""
    scores = np.r_[np.zeros(21), 1, 2, 3]
    monkeypatch.setattr(
        "fsel.selectors.baselines.simple.score_variance", lambda context: SelectorResult(scores)
    )
    result = run_benchmark(write_data(), "-m", "variance")
    assert [row["status"] for row in get_rows(result, "variance")] == ["ok", "degenerate"]
    assert [result.summary["a", "variance"][name] for name in ("best_k", "acc_default")] == ["4", "NA"]


def test_no_result_at_all_is_an_error(run_benchmark, write_data):
    result = run_benchmark(write_data(), "-m", "lapscore", "-p", "sigma=1e-9")
    assert result.code == 1 and "Every cell" in result.err
    assert {row["status"] for row in get_rows(result, "lapscore")} == {"failed"}


def test_identical_subsets_are_scored_once(run_benchmark, write_data):
    """SPEC's default is the Laplacian Score, and the second file is a copy."""
    result = run_benchmark(write_data(), write_data("b.mat"), "-m", "lapscore,spec", "--no-grid")
    scored = [key for job in result.jobs if not isinstance(job, SelectionJob) for key in job.subsets]
    assert sum(isinstance(job, SelectionJob) for job in result.jobs) == 2
    assert len(scored) == len(set(scored)) == 2 + 1 + 2 + 2  # the method, all, random and one draw


def test_external_rankings_are_scored_like_evaluate(run_benchmark, cli, write_data, tmp_path):
    files = write_data(), write_data("b.mat", seed=1)
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool/a.txt").write_text("".join(f"{index}\n" for index in range(9)))
    (tmp_path / "tool/b.txt").write_text("0\n20\n21\n22\n23\n")
    result = run_benchmark(*files, "-m", "none", "--ranking", tmp_path / "tool/{dataset}.txt")
    expected = cli("evaluate", files[0], "--ranking", tmp_path / "tool/a.txt", "-k", "4,8", "--runs", 4).rows
    rows = get_rows(result, "tool")
    assert [row["acc"] for row in rows[:2]] == [row["acc"] for row in expected[:2]]
    assert [row["status"] for row in rows[2:]] == ["ok", "failed"] and "only 5" in rows[3]["reason"]
    shared = run_benchmark(*files, "-m", "none", "--ranking", tmp_path / "tool/a.txt", directory="shared")
    assert shared.code == 1 and "{dataset}" in shared.err


@pytest.mark.parametrize("option", ["--include", "--exclude"])
@pytest.mark.parametrize("index_base", [0, 1])
def test_feature_lists_act_as_in_evaluate(run_benchmark, cli, write_data, tmp_path, option, index_base):
    (path := tmp_path / "features.txt").write_text("2\n7\n")
    arguments = write_data(), "-m", "variance", option, path, "--index-base", index_base
    expected = cli("evaluate", *arguments, "-k", "4,8", "--runs", 4).rows
    cells = run_benchmark(*arguments).cells
    assert len(expected) == 5
    assert [{name: row[name] for name in expected[0]} for row in cells[:5]] == expected
    assert cells != run_benchmark(write_data(), "-m", "variance").cells


def test_files_with_the_same_name_get_distinct_names(run_benchmark, write_data):
    result = run_benchmark(write_data("x/a.mat"), write_data("y/a.mat", seed=1), "-m", "variance")
    assert result.summary["x/a", "all"]["nmi"] != result.summary["y/a", "all"]["nmi"]
    assert build_dataset_names(["p/a.csv", "p/a.mat", "b.v2.tsv.gz"]) == ["a.csv", "a.mat", "b.v2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-m lapscor", "Did you mean 'lapscore'"),
        ("-m spec --grid gama=1,2", "Did you mean 'gamma'"),
        ("-m spec --grid gamma=1,-2", "gamma must be"),
        ("-m spec --grid mcfs.ridge=1", "not among --methods"),
        ("-m spec --grid gamma=1,2 -p gamma=3", "both -p and --grid"),
        ("-m spec -p gamma=1,2", "--grid gamma=1,2"),
        ("-m spec --shard 3/2", "I/N"),
        ("-m spec --shard 0/0", "I/N"),
        ("-m spec -k auto", "integer"),
        ("-m spec absent.mat", "given twice"),
    ],
)
def test_bad_usage_fails_before_any_file_is_read(run_benchmark, options, message):
    result = run_benchmark("absent.mat", *options.split())
    assert result.code == 2 and message in result.err
    assert not result.directory.exists()


def test_bad_data_set_is_named_before_any_job_runs(run_benchmark, write_data):
    result = run_benchmark(
        write_data(), write_data("one.mat", modify=lambda X, y: y.fill(0)), "-m", "variance"
    )
    assert result.code == 1 and "one.mat" in result.err and "two classes" in result.err
    assert not result.jobs


def test_outputs_never_replace_an_input(run_benchmark, write_data, tmp_path):
    (tmp_path / "out").mkdir()
    (ranking := tmp_path / "out/summary.tsv").write_text("0\n1\n")
    result = run_benchmark(write_data(), "-m", "none", "--ranking", ranking)
    assert result.code == 2 and "would replace an input" in result.err
    assert ranking.read_text() == "0\n1\n"


def test_missing_extra_says_how_to_install_it(run_benchmark, monkeypatch):
    monkeypatch.setattr("fsel.utils.executor.find_spec", lambda name: None)
    result = run_benchmark("a.mat", "-m", "variance", "--scheduler", "tcp://127.0.0.1:1")
    assert result.code == 2 and "pip install '.[dask]'" in result.err
