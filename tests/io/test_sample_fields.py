"""The roles of the fields that describe the samples, and the values of labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

import fsel
from fsel import Dataset, FselWarning, load

CASES = Path(__file__).parents[1] / "data" / "cases"
FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 4)).round(3)).add_prefix("f")
TIMES, EVENTS = [5.5, 12, 3, 40, 7, 19, 2, 33], [1, 0, 1, 0, 0, 1, 1, 0]


@pytest.fixture(params=["file", "frame"])
def load_columns(request, write):
    """Load FEATURES with further columns in their middle, from a CSV file or from a data frame."""

    def load_table(columns, **options):
        table = pd.concat([FEATURES.iloc[:, :2], pd.DataFrame(columns), FEATURES.iloc[:, 2:]], axis=1)
        return load(table if request.param == "frame" else write(table.to_csv(index=False)), **options)

    return load_table


@pytest.mark.parametrize("named", [(), ("target",), ("event",), ("target", "event")])
@pytest.mark.parametrize(
    ("time", "event"),
    [
        ("time", "event"),
        ("time", "status"),
        ("months", "died"),
        ("OS.time", "OS"),
        ("days_to_death", "censored"),
    ],
)
def test_survival_columns_are_never_features(load_columns, time, event, named):
    options = {option: {"target": time, "event": event}[option] for option in named}
    dataset = load_columns({time: TIMES, event: EVENTS}, **options)
    assert dataset.feature_names == list(FEATURES)
    assert_array_equal(dataset.labels, TIMES if "target" in named else None)
    assert_array_equal(dataset.events, EVENTS if "event" in named else None)


@pytest.mark.parametrize(
    "columns",
    [{"time": TIMES}, {"status": EVENTS}, {"patient": [0, 0, 3, 0, 1, 0, 0, 0]}, {"event": FEATURES["f0"]}],
)
def test_measurements_with_the_names_of_metadata_stay_features(load_columns, columns):
    assert load_columns(columns).shape == (8, 5)


def test_a_gene_with_the_name_of_a_time_unit_stays_a_feature():
    genes = pd.DataFrame(np.ones((8, 9)) * np.array(TIMES)[:, None], columns=[*"abcd", "MOS", *"fghi"])
    assert load(genes.assign(time=TIMES, event=EVENTS)).feature_names == list(genes)


@pytest.mark.parametrize("header", ["patient", "Subject ID", "donor_id", "individual"])
@pytest.mark.parametrize("subjects", [[3, 3, 7, 7, 8, 8, 12, 12], list("aabbccdd")])
def test_subjects_are_detected_and_are_not_features(load_columns, header, subjects):
    dataset = load_columns({header: subjects})
    assert (dataset.feature_names, dataset.groups.tolist()) == (list(FEATURES), subjects)
    assert (dataset.source["groups"], dataset.source["groups_detected"]) == (header, True)
    disabled = load_columns({header: subjects}, groups="none")
    assert (disabled.shape, disabled.groups, disabled.source["groups"]) == ((8, 4), None, "none")


def test_further_batches_become_categorical_covariates(load_columns):
    columns = {"site": list("uvuvuvuv"), "plate": [1, 1, 2, 2, 3, 3, 4, 4], "age": TIMES, "cage": EVENTS}
    dataset = load_columns(columns, batch=["site", "plate"], covariates="age", groups="cage")
    assert (dataset.feature_names, dataset.batches.tolist()) == (list(FEATURES), columns["site"])
    assert {name: values.tolist() for name, values in dataset.covariates.items()} == {
        "age": TIMES,
        "plate": list("11223344"),
    }
    assert dataset.groups.tolist() == EVENTS


def test_a_field_named_batch_is_offered_but_not_applied(load_columns):
    dataset = load_columns({"Batch": EVENTS})
    assert (dataset.shape, dataset.batches, dataset.sample_fields["batch"].tolist()) == ((8, 4), None, EVENTS)


@pytest.mark.parametrize(("target", "column"), [("last", -1), ("first", 0)])
def test_an_end_column_of_a_mat_variable_can_be_the_target(tmp_path, target, column):
    matrix = FEATURES.to_numpy().copy()
    matrix[:, column] = EVENTS
    savemat(tmp_path / "data.mat", {"data": matrix})
    dataset = load(tmp_path / "data.mat", target=target)
    assert_array_equal(dataset.labels, EVENTS)
    assert_array_equal(dataset.X, np.delete(matrix, column, axis=1))


@pytest.mark.parametrize(
    ("name", "classes"),
    [("genotype_labels.csv", {"RRBB", "Rrbb", "rrbb"}), ("null_label.csv", {"wt", "het", "null"})],
)
def test_genotypes_are_distinct_classes(name, classes):
    assert set(load(CASES / name).labels.tolist()) == classes


@pytest.mark.parametrize(
    ("cells", "message"), [("Myc MYC Myc MYC", "separate labels"), ("a null b a", "na_values='null'")]
)
def test_doubtful_labels_are_kept_with_a_warning(load_columns, cells, message):
    with pytest.warns(FselWarning, match=message):
        assert load_columns({"label": cells.split() * 2}).labels.tolist() == cells.split() * 2


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ("EU NA AS NA", {}, ["EU", "NA", "AS", "NA"]),
        ("K Na Ca K", {}, ["K", "Na", "Ca", "K"]),
        ("a unknown b a", {"na_values": "unknown"}, ["a", "", "b", "a"]),
        ("1 -9 2 1", {"na_values": "-9"}, [1, np.nan, 2, 1]),
        ("1 NULL 2 1", {}, [1, np.nan, 2, 1]),
    ],
)
def test_missing_labels(load_columns, cells, options, expected):
    assert_array_equal(load_columns({"label": cells.split() * 2}, **options).labels, expected * 2)


@pytest.mark.parametrize("options", [{}, {"index_col": 0}])
@pytest.mark.parametrize("path", [CASES / "ids.csv", CASES.parents[2] / "sample_data" / "planted.csv"])
def test_a_data_frame_is_read_like_its_file(path, options):
    from_frame, from_file = load(pd.read_csv(path, **options)), load(path)
    assert_array_equal(from_frame.X, from_file.X)
    assert_array_equal(from_frame.labels, from_file.labels)
    assert (from_frame.feature_names, from_frame.sample_names) == (
        from_file.feature_names,
        from_file.sample_names,
    )


def test_the_label_column_of_a_data_frame_is_not_ranked():
    ranking = fsel.rank(pd.read_csv(CASES / "P.csv"), method="fisher", k=5)
    assert sorted(ranking.names) == [f"f{j}" for j in range(10, 15)]


@pytest.mark.parametrize("options", [{}, {"index_col": 0}])
def test_a_data_frame_with_genes_in_rows_is_transposed(options):
    path = CASES.parents[2] / "sample_data" / "counts.tsv"
    from_frame, from_file = load(pd.read_csv(path, sep="\t", comment="#", **options)), load(path)
    assert_array_equal(from_frame.X, from_file.X)
    assert from_frame.feature_names == from_file.feature_names


def test_a_word_among_the_values_of_a_covariate_is_an_error(write):
    table = write(FEATURES.rename_axis("sample").to_csv())
    sheet = write(pd.DataFrame({"age": [*TIMES[:-1], "unknown"]}).rename_axis("sample").to_csv(), "sheet")
    with pytest.raises(fsel.DataError, match="age has 'unknown' among numbers"):
        load(table, labels=sheet, covariates="age")
    ages = load(table, labels=sheet, covariates="age", na_values="unknown").covariates["age"]
    assert_array_equal(ages, [*TIMES[:-1], np.nan])


def test_a_word_in_a_numeric_frame_column_is_an_error():
    with pytest.raises(fsel.DataError, match="'dose' is not numeric: it has 'high'"):
        load(FEATURES.assign(dose=[1, 2, 3, "high", 5, 6, 7, 8]))


def test_a_dataset_may_hold_a_csc_matrix_and_lists(planted):
    X, y, informative = planted
    dataset = Dataset(sparse.csc_matrix(X), np.arange(30), labels=[f"class {code}" for code in y])
    assert sorted(fsel.rank(dataset, method="fisher", k=5).indices) == informative
