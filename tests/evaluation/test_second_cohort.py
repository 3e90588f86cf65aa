"""A locked model on a second cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fsel

OPTIONS = {"method": "fisher", "k": 5, "task": "classify"}


def draw_cohort(seed):
    classes = np.arange(60) % 3
    frame = pd.DataFrame(np.random.default_rng(seed).standard_normal((60, 30))).add_prefix("g")
    frame.iloc[:, 10:15] += 3 * classes[:, None]
    return (
        frame.assign(label=np.array(["a", "b", "c"])[classes])
        .set_axis([f"s{seed}x{i}" for i in range(60)])
        .rename_axis("sample")
    )


def test_features_are_matched_by_name_and_rotated_classes_score_zero(cli, tmp_path):
    draw_cohort(0).to_csv(tmp_path / "train.csv")
    test = draw_cohort(1).sample(frac=1, axis=1, random_state=0)
    test.to_csv(tmp_path / "test.csv")
    test.replace({"label": {"a": "b", "b": "c", "c": "a"}}).to_csv(tmp_path / "rotated.csv")
    (tmp_path / "panel.txt").write_text("g10\ng11\ng12\n")
    arguments = (
        "evaluate",
        tmp_path / "train.csv",
        "--ranking",
        tmp_path / "panel.txt",
        "--task",
        "classify",
        "--test",
    )
    result = cli(*arguments, tmp_path / "test.csv", "--predictions", tmp_path / "calls.csv")
    assert float(result.rows[0]["acc"]) > 0.95 and "optimistic" not in result.err
    assert pd.read_csv(tmp_path / "calls.csv")["sample"].tolist() == test.index.tolist()
    assert float(cli(*arguments, tmp_path / "rotated.csv").rows[0]["acc"]) < 0.05


def test_a_prediction_does_not_depend_on_other_test_samples_or_on_test_labels():
    train, test = draw_cohort(0), draw_cohort(1)
    test.iloc[::2, 11] = np.nan
    options = OPTIONS | {"missing": "mean", "classifier": "lda"}
    expected = fsel.evaluate(train, test=test, **options).predictions["probability_a"][:6]
    assert (
        fsel.evaluate(train, test=test[:6].assign(label="b"), **options).predictions["probability_a"]
        == expected
    )


def test_absent_features_are_reported():
    with pytest.warns(fsel.FselWarning, match="lacks 1 of the 5 features of fisher: g12"):
        result = fsel.evaluate(draw_cohort(0), test=draw_cohort(1).drop(columns=["g0", "g12"]), **OPTIONS)
    assert "The test cohort lacks 2 of the 30 training features." in result.notes
    assert result[0]["acc"] > 0.9


def test_one_sample_sheet_serves_both_cohorts(tmp_path):
    train, test = draw_cohort(0), draw_cohort(1)
    pd.concat([test, train])["label"].to_csv(tmp_path / "sheet.csv")
    train, test = train.drop(columns="label"), test.drop(columns="label")
    assert fsel.evaluate(train, labels=tmp_path / "sheet.csv", test=test, **OPTIONS)[0]["acc"] > 0.95


def test_new_classes_count_as_errors():
    with pytest.warns(fsel.FselWarning, match="no training samples.*d"):
        result = fsel.evaluate(draw_cohort(0), test=draw_cohort(1).replace({"label": {"c": "d"}}), **OPTIONS)
    assert result[0]["acc"] == pytest.approx(2 / 3, abs=0.03)


def test_training_samples_in_the_test_cohort_are_reported():
    with pytest.warns(fsel.FselWarning, match="60 test samples are identical"):
        fsel.evaluate(draw_cohort(0), test=draw_cohort(0), **OPTIONS)


@pytest.mark.parametrize(
    "modify, message",
    [
        (
            lambda frame: frame.rename(columns=lambda name: name.replace("g", "probe")),
            "none of the training features",
        ),
        (lambda frame: frame.assign(label=frame.label + "x"), "not among the training classes"),
        (lambda frame: frame.drop(columns="label"), "has no labels"),
    ],
)
def test_a_cohort_that_cannot_be_matched_is_an_error(modify, message):
    with pytest.raises(fsel.DataError, match=message):
        fsel.evaluate(draw_cohort(0), test=modify(draw_cohort(1)), **OPTIONS)


def test_a_model_transfers_between_two_pancreas_studies(real_data):
    train, test = (real_data / f"outcomes/pancreas_{name}.csv.gz" for name in ("baron", "segerstolpe"))
    result = fsel.evaluate(train, test=test, method="panel", k=10, task="classify", normalize="lognorm")
    assert result[0]["balanced_acc"] > 0.85


def test_raw_counts_and_log_values_are_not_mixed():
    counts = fsel.load("sample_data/counts.tsv", labels="sample_data/sheet.csv", target="group")
    with pytest.raises(fsel.DataError, match="training data holds raw measurements"):
        fsel.evaluate(counts, test=replace(counts, X=np.log1p(counts.X)), **OPTIONS)
