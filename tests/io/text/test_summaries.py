"""Row counters and summaries are recognized by their values."""

import numpy as np
import pandas as pd
import pytest

from fsel import DataError, load


@pytest.fixture
def frame():
    values = np.random.default_rng(0).lognormal(3, 1, (20, 30)).round(2)
    return pd.DataFrame(values, index=[f"s{row}" for row in range(20)]).add_prefix("f").rename_axis("sample")


def save_and_load(frame, tmp_path, index=True, **options):
    frame.to_csv(tmp_path / "data.csv", index=index)
    return load(tmp_path / "data.csv", **options)


@pytest.mark.parametrize("name", ["serial_noise.csv", "saved3x.csv"])
def test_counters_are_not_features(name):
    assert load(f"tests/data/cases/{name}").feature_names == [f"f{column}" for column in range(30)]


@pytest.mark.parametrize(
    "column, values",
    [
        (0, np.arange(101, 121)),
        (17, np.arange(20)),
        (30, np.arange(1, 21)),
        (0, np.random.default_rng(0).permutation(20)),
        (0, np.arange(30)[np.arange(30) % 3 > 0]),
    ],
)
def test_a_counter_is_found_whatever_its_header_position_and_order(column, values, frame, tmp_path):
    expected = list(frame.columns)
    frame.insert(column, "Lfd", values)
    dataset = save_and_load(frame, tmp_path, index=False)
    assert dataset.feature_names == expected and "Not read as data: Lfd." in dataset.notes


def test_ranks_are_features(frame, tmp_path):
    assert save_and_load(frame.rank().astype(int), tmp_path).shape == (20, 30)


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("names", [("Mean", "SD"), ("Summe", "Mittelwert"), ("Total", "max")])
def test_summaries_of_the_samples_are_not_samples(names, is_transposed, frame, tmp_path):
    statistics = {
        "Mean": frame.mean(),
        "SD": frame.std(),
        "Summe": frame.sum(),
        "Mittelwert": frame.mean(),
        "Total": frame.sum(),
        "max": frame.max(),
    }
    extended = pd.concat(
        [frame, pd.DataFrame({name: statistics[name].round(3) for name in names}).T]
    ).rename_axis("sample")
    dataset = save_and_load(extended.T.rename_axis("gene") if is_transposed else extended, tmp_path)
    assert dataset.sample_names == list(frame.index)
    assert all(any(name in note for note in dataset.notes) for name in names)


def test_a_feature_is_a_summary_only_by_both_its_name_and_its_values(frame, tmp_path):
    total = frame.sum(axis=1)
    assert save_and_load(frame.assign(Total=total), tmp_path).shape == (20, 30)
    assert save_and_load(frame.assign(burden=total), tmp_path).shape == (20, 31)
    assert save_and_load(frame.rename(columns={"f29": "MAX"}), tmp_path).shape == (20, 30)


def test_replicates_are_not_summaries(frame, tmp_path):
    assert save_and_load(frame.iloc[np.arange(60) // 3], tmp_path).shape == (60, 30)


def test_a_summary_name_without_the_arithmetic_is_an_error(frame, tmp_path):
    frame = frame.rename(index={"s19": "Mean"})
    with pytest.raises(DataError, match="named as summaries"):
        save_and_load(frame, tmp_path)
    assert save_and_load(frame, tmp_path, annotations="Mean").shape == (19, 30)
