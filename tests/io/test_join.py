"""The join of labels to samples, from sample sheets and from pandas objects."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fsel
from fsel import DataError, FselWarning, load
from fsel.io.in_memory import attach_row_ids

CASES = Path(__file__).parents[1] / "data" / "cases"
CLASSES = np.repeat([0, 1, 2], 20)
ID_STYLES = {
    "from 1": lambda i: f"{i + 1}",
    "from 0": lambda i: f"{i}",
    "offset": lambda i: f"{1001 + 7 * i}",
    "padded": lambda i: f"{i + 1:03}",
    "prefixed": lambda i: f"S{i + 1}",
    "dashed": lambda i: f"P-{i // 2}-{i % 2}",
    "digit first": lambda i: f"{i + 1}c",
    "underscored": lambda i: f"{309 + i // 3}_{i % 3 + 1}",
    "accession": lambda i: f"GSM{1480291 + i}",
}
ID_HEADERS = ["sample", "Sample ID", "id", "Run", "name", "library", "geo_accession"]
RESPELLINGS = [str, str, str, str.lower, lambda name: name.replace("-", "."), lambda name: f"bam/{name}.bam"]


def write_random_study(rng, directory):
    """Write a table and a shuffled sheet. Return the labels, and whether nothing makes the join ambiguous."""
    n_samples = int(rng.integers(6, 25))
    style, sheet_style = rng.choice(list(ID_STYLES), 2)
    sheet_style = style if rng.random() < 0.85 else sheet_style
    if {style, sheet_style} <= {"from 0", "from 1", "padded"}:
        sheet_style = style
    header, sheet_header = rng.choice(ID_HEADERS, 2)
    sheet_header = header if rng.random() < 0.5 else sheet_header
    order = rng.permutation(n_samples) if rng.random() < 0.5 else np.arange(n_samples)
    labels = rng.choice(["a", "b", "c"], n_samples)
    table = pd.DataFrame(rng.normal(size=(n_samples, 4)).round(3)).add_prefix("f")
    table.insert(0, header, [ID_STYLES[style](i) for i in order])
    if rng.random() < 0.3:
        table.insert(0, "site", rng.choice(["north", "south"], n_samples))

    respell = RESPELLINGS[rng.integers(len(RESPELLINGS))] if style in ("prefixed", "dashed") else str
    ids = [respell(ID_STYLES[sheet_style](i)) for i in order]
    extras = {
        "age": rng.choice(np.arange(20, 80), n_samples, replace=False),
        "order": rng.permutation(n_samples) + 1,
        "plate_id": rng.permutation(n_samples) + 1,
        "barcode": [f"BC{i}x" for i in rng.permutation(n_samples)],
        "paired_with": rng.permutation(ids),
        "sex": rng.choice(["f", "m"], n_samples),
        "weight": rng.normal(size=n_samples),
    }
    extras = {name: values for name, values in extras.items() if rng.random() < 0.25}
    sheet = pd.DataFrame({sheet_header: ids, "group": labels, **extras})
    has_typo = rng.random() < 0.15
    if has_typo:
        sheet.loc[rng.integers(n_samples), sheet_header] += "z"
    sheet = sheet.iloc[rng.permutation(n_samples), rng.permutation(sheet.shape[1])].reset_index(drop=True)
    for frame, name in ((table, "data.csv"), (sheet, "sheet.csv")):
        frame.index += rng.integers(2)
        frame.to_csv(directory / name, index=bool(rng.random() < 0.4))
    is_clear = style == sheet_style and not has_typo
    is_text = style not in ("from 0", "from 1", "offset", "padded")
    return labels, is_clear and (header == sheet_header or (is_text and "paired_with" not in extras))


@pytest.mark.parametrize("seed", range(4))
def test_a_shuffled_sheet_gives_the_right_labels_or_an_error(tmp_path, seed):
    rng, outcomes = np.random.default_rng(seed), Counter()
    for _ in range(100):
        labels, is_unambiguous = write_random_study(rng, tmp_path)
        files = "\n".join((tmp_path / name).read_text() for name in ("data.csv", "sheet.csv"))
        try:
            dataset = load(
                tmp_path / "data.csv", labels=tmp_path / "sheet.csv", target="group", samples="rows"
            )
        except DataError as error:
            assert not is_unambiguous, f"{error}\n{files}"
            outcomes["error"] += 1
        else:
            assert dataset.labels.tolist() == labels.tolist(), files
            outcomes["joined"] += 1
    assert outcomes["joined"] > 50
    assert outcomes["error"] > 5


def test_ids_are_preferred_to_row_numbers():
    assert_array_equal(load(CASES / "ids.csv", labels=CASES / "sheet_R.csv").labels, CLASSES)


def test_ids_that_do_not_match_need_the_join_option():
    with pytest.raises(DataError, match=r"No sample ID .* join='position'"):
        load(CASES / "ids.csv", labels=CASES / "sheet_S.csv")
    dataset = load(CASES / "ids.csv", labels=CASES / "sheet_S.csv", join="position")
    assert_array_equal(dataset.labels, pd.read_csv(CASES / "sheet_S.csv")["label"])


def test_the_id_column_of_the_data_need_not_be_first():
    dataset = load(CASES / "id_not_first.csv", labels=CASES / "id_not_first_sheet.csv", target="state")
    expected = pd.read_csv(CASES / "id_not_first_sheet.csv", index_col="Run")["state"]
    assert dataset.sample_names == [f"R{i}" for i in range(8)]
    assert dataset.labels.tolist() == expected[dataset.sample_names].tolist()


def test_a_cbioportal_sheet_gives_labels_and_patients():
    dataset = load(CASES / "cbio_expr.txt", labels=CASES / "cbio_clinical.txt", target="CANCER_TYPE")
    assert dataset.labels.tolist() == list("ABABAB")
    assert dataset.source["groups"] == "PATIENT_ID"


def test_a_numeric_id_among_the_features_is_found_by_its_header(write):
    table = write("f1,tube,f2\n0.5,17,1.5\n0.25,4,2.5\n0.75,90,3.5\n")
    dataset = load(table, labels=write("state,tube\nc,90\na,17\nb,4\n", "sheet"))
    assert (dataset.labels.tolist(), dataset.feature_names) == (list("abc"), ["f1", "f2"])


def test_contradictory_id_columns_need_the_sample_id_option(write):
    table = write(",f1,f2\ns1,1,2\ns2,3,4\ns3,5,6\n")
    sheet = write("tumor,normal,label\ns1,s2,a\ns2,s3,b\ns3,s1,c\n", "sheet")
    with pytest.raises(DataError, match=r"'tumor' and 'normal' .* different rows to s1, s2, s3"):
        load(table, labels=sheet)
    assert load(table, labels=sheet, sample_id="normal").labels.tolist() == list("cab")
    with pytest.raises(DataError, match="Did you mean 'normal'"):
        load(table, labels=sheet, sample_id="norml")


def test_several_samples_share_a_sheet_row_only_with_sample_id(write):
    table = write("cell,donor,f1\nc1,d1,1\nc2,d2,2\nc3,d1,3\nc4,d2,4\n")
    sheet = write("donor,label\nd2,y\nd1,x\n", "sheet")
    with pytest.raises(DataError, match="sample_id='donor'"):
        load(table, labels=sheet)
    dataset = load(table, labels=sheet, sample_id="donor")
    assert (dataset.labels.tolist(), dataset.sample_names[0]) == (list("xyxy"), "c1")


def test_a_join_by_position_warns_of_evidence_against_it(write):
    sheet = write("sample,label\nS3,c\nS1,a\nS2,b\n", "sheet")
    with pytest.warns(FselWarning, match="out of order"):
        load(write("1,2\n3,4\n5,6\n"), labels=sheet)
    with pytest.warns(FselWarning, match="in another order"):
        load(write("id,f,g\nS1,1,2\nS2,3,4\nS3,5,6\n"), labels=sheet, join="position")
    with pytest.raises(DataError, match="out of order"):
        load(write(",f,g\n1,1,2\n2,3,4\n3,5,6\n"), labels=sheet)
    with pytest.raises(DataError, match="needs sample IDs"):
        load(write("1,2\n3,4\n5,6\n"), labels=sheet, join="id")


def test_paths_of_raw_files_match_sample_ids(write):
    table = write("protein\tD:\\raw\\a_1.raw\tD:\\raw\\b_1.raw\nP1\t1\t2\nP2\t3\t4\nP3\t5\t6\n")
    assert load(table, labels=write("sample,group\nb_1,y\na_1,x\n", "sheet")).labels.tolist() == ["x", "y"]


def build_frame(index):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(6, 3)), index, list("fgh"))


NAMES, NUMBERS, LABELS = list("pqrstu"), [70, 11, 52, 33, 94, 25], list("aabbcc")
SHUFFLE = [3, 0, 5, 1, 4, 2]


@pytest.mark.parametrize(
    "convert", [lambda frame: frame, lambda frame: attach_row_ids(frame.to_numpy(), frame)]
)
@pytest.mark.parametrize("index", [NAMES, NUMBERS, pd.Index(range(1, 7), name="sample")])
def test_a_series_is_joined_to_a_frame_by_index(index, convert):
    labels = pd.Series(LABELS, index).iloc[SHUFFLE]
    assert load(convert(build_frame(index)), labels=labels).labels.tolist() == LABELS
    mistyped = labels.rename({index[0]: "typo" if index is NAMES else 999})
    with pytest.raises(DataError, match=f"no row for 1 of the 6 samples: {index[0]}.*(typo|999)"):
        load(convert(build_frame(index)), labels=mistyped)


@pytest.mark.parametrize(
    ("frame_index", "series_index"),
    [
        (NAMES, None),
        (None, NAMES),
        (NUMBERS, None),
        (None, NUMBERS),
        (NAMES, NUMBERS),
        ([1, 1, 2] * 2, [1, 1, 2] * 2),
    ],
)
def test_a_series_is_joined_by_position_if_one_side_has_only_row_numbers(frame_index, series_index):
    assert load(build_frame(frame_index), labels=pd.Series(LABELS, series_index)).labels.tolist() == LABELS


def test_the_same_row_numbers_in_another_order_need_the_join_option():
    labels = pd.Series(LABELS).iloc[SHUFFLE]
    with pytest.raises(DataError, match="another order"):
        load(build_frame(None), labels=labels)
    assert load(build_frame(None), labels=labels, join="id").labels.tolist() == LABELS
    assert load(build_frame(None), labels=labels, join="position").labels.tolist() == labels.tolist()
    assert load(build_frame(None).to_numpy(), labels=labels).labels.tolist() == labels.tolist()


def test_a_series_a_mapping_and_a_frame_are_joined_to_a_file(write):
    path = write(build_frame(pd.Index(NAMES, name="sample")).to_csv())
    sheet = pd.DataFrame({"group": LABELS, "age": NUMBERS}, NAMES).iloc[SHUFFLE]
    assert load(path, labels=sheet["group"].to_dict()).labels.tolist() == LABELS
    dataset = load(path, labels=sheet, target="group", covariates="age")
    assert (dataset.labels.tolist(), dataset.covariates["age"].tolist()) == (LABELS, NUMBERS)
    dataset = load(path, batch=sheet["group"], covariates=sheet[["age"]], groups=sheet["age"])
    assert (dataset.batches.tolist(), dataset.covariates["age"].tolist()) == (LABELS, NUMBERS)
    assert dataset.groups.tolist() == NUMBERS


def test_rank_joins_y_by_id(planted):
    X, y, informative = planted
    frame = pd.DataFrame(X, [f"s{i}" for i in range(60)])
    labels = pd.Series(y, frame.index).sample(frac=1, random_state=0)
    assert sorted(fsel.rank(frame, labels, method="fisher", k=5).indices) == informative
