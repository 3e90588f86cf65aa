import numpy as np
import pandas as pd
import pytest

CLASSIFY = ("--task", "classify", "--folds", 3)


def get_cells(result, method, parameters="default"):
    return [row for row in result.cells if (row["method"], row["parameters"]) == (method, parameters)]


def assert_cells_equal_rows(cells, rows):
    assert rows and [{name: cell[name] for name in rows[0]} for cell in cells] == rows


@pytest.fixture
def study_path(tmp_path):
    """Two samples for each of 24 subjects, with a class, a dose and a survival time that depend on the features."""
    rng = np.random.default_rng(3)
    X = np.repeat(rng.standard_normal((24, 20)), 2, axis=0)
    signal = X[:, :3].sum(axis=1)
    frame = pd.DataFrame(X + 0.3 * rng.standard_normal(X.shape)).add_prefix("g")
    frame = frame.assign(
        patient=[f"p{index // 2}" for index in range(48)], label=np.where(signal > 0, "a", "b")
    )
    frame.index = [f"s{index}" for index in range(48)]
    frame.to_csv(tmp_path / "study.csv", index_label="id")
    outcomes = {"dose": signal, "months": np.exp(-signal), "died": (np.arange(48) % 8 > 1) * 1}
    pd.DataFrame(outcomes, frame.index).to_csv(tmp_path / "outcomes.csv", index_label="id")
    return tmp_path / "study.csv"


@pytest.mark.parametrize(
    ("method", "options", "score"),
    [
        ("panel", "--task classify --classifier lda --metrics auc --repeats 2 --seed 3", "auc"),
        ("mcfs", "--task classify", "balanced_acc"),
        ("fscore", "--task regress --labels outcomes.csv --target dose", "r2"),
        ("cox", "--task survival --labels outcomes.csv --target months --event died", "c_index"),
    ],
)
def test_cells_and_baselines_equal_evaluate(
    run_benchmark, cli, study_path, monkeypatch, method, options, score
):
    monkeypatch.chdir(study_path.parent)
    arguments = study_path, "-m", method, "--folds", 3, *options.split()
    result = run_benchmark(*arguments, "--no-grid", html=method == "cox")
    assert "24 subjects" in result.err and "selects with the labels" not in result.err
    cells = [cell for name in (method, "all", "random") for cell in get_cells(result, name)]
    assert_cells_equal_rows(cells, cli("evaluate", *arguments, "-k", "4,8").rows)
    assert result.summary["study", method][score] == max((cell[score] for cell in cells[:2]), key=float)


def test_grid_settings_and_the_tuned_setting_equal_evaluate(run_benchmark, cli, write_data):
    arguments = write_data(), "-m", "spec", "-p", "criterion=1", *CLASSIFY
    result = run_benchmark(*arguments, html=True)
    for parameters, options in (("gamma=2", ("-p", "gamma=2")), ("tuned", ("--tune",))):
        expected = cli("evaluate", *arguments, "-k", "4,8", *options).rows[:2]
        assert_cells_equal_rows(get_cells(result, "spec", parameters), expected)
    tuned_scores = [float(cell["acc"]) for cell in get_cells(result, "spec", "tuned")]
    assert float(result.summary["a", "spec"]["acc_tuned"]) == pytest.approx(np.mean(tuned_scores))
    assert "Tuned inside each fold" in result.html and "k-means" not in result.html and "†" not in result.html


def test_tuning_searches_the_given_grid(run_benchmark, write_data):
    result = run_benchmark(write_data(), "-m", "relieff", "--no-grid", "--grid", "neighbors=2,3", *CLASSIFY)
    configs = [job.source.build_config() for job in result.jobs if hasattr(job.source, "build_config")]
    assert [config.method.get_grid() for config in configs if config.tune] == [{"neighbors": (2, 3)}]
    assert [cell["status"] for cell in get_cells(result, "relieff", "tuned")] == ["ok", "ok"]


def test_supervised_selection_scores_at_chance_on_noise(run_benchmark, tmp_path):
    noise = pd.DataFrame(np.random.default_rng(1).standard_normal((60, 1000))).add_prefix("g")
    noise.assign(label=["a", "b"] * 30).to_csv(tmp_path / "noise.csv", index=False)
    result = run_benchmark(tmp_path / "noise.csv", "-m", "fisher", "-k", "20,40", *CLASSIFY)
    assert float(result.summary["noise", "fisher"]["acc_default"]) < 0.65


def test_external_ranking_equals_evaluate_where_it_is_long_enough(run_benchmark, cli, write_data, tmp_path):
    (path := tmp_path / "tool.txt").write_text("0\n20\n2\n22\n23\n")
    result = run_benchmark(write_data(), "-m", "none", "--ranking", path, *CLASSIFY)
    cells = get_cells(result, "tool")
    assert_cells_equal_rows(
        cells[:1], cli("evaluate", write_data(), "--ranking", path, "-k", 4, *CLASSIFY).rows[:1]
    )
    assert cells[1]["status"] == "failed" and "optimistic" in result.err


def test_shards_and_reruns_share_the_store_but_other_options_do_not(run_benchmark, write_data):
    arguments = write_data(), "-m", "fisher,variance", *CLASSIFY
    unsharded = run_benchmark(*arguments, directory="unsharded")
    assert all(run_benchmark(*arguments, "--shard", f"{number}/2").jobs for number in (1, 2))
    assembled = run_benchmark(*arguments)
    assert not assembled.jobs and assembled.text == unsharded.text
    other = run_benchmark(*arguments, "--classifier", "lda")
    assert len(other.jobs) == len(unsharded.jobs) and other.text != unsharded.text


def test_default_methods_follow_the_task(run_benchmark, write_data):
    result = run_benchmark(write_data(), "--no-grid", *CLASSIFY)
    assert [method for _, method in result.summary][:2] == ["panel", "fisher"]
    assert {row["cells_failed"] for row in result.rows} == {"0"}


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--task survival", 1, "--event"),
        ("--task classify --folds 30", 1, "Too few"),
        ("--folds 3", 2, "--task"),
    ],
)
def test_unsuitable_task_fails_before_any_job_runs(run_benchmark, study_path, options, code, message):
    result = run_benchmark(study_path, "-m", "variance", *options.split())
    assert result.code == code and message in result.err and not result.jobs
