import numpy as np
import pytest

from fsel import DataError, load

COUNTS = "gene\tA-1\tB-2\t3c\tD\n" + "".join(f"g{i}\t{i}\t1\t2\t3\n" for i in range(7))
SHEET = "sample,group\nD,y\n3c,x\nA-1,x\nB-2,y\n"


@pytest.fixture
def load_with_sheet(write):
    return lambda sheet, table=COUNTS, **options: load(write(table), labels=write(sheet, "sheet"), **options)


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        SHEET.replace(",", "\t"),
        SHEET.replace(",", " "),
        SHEET.removeprefix("sample"),
        SHEET.removeprefix("sample,"),
        SHEET.removeprefix("sample,group\n"),
        "Samples of the study\n\n" + SHEET,
        "# comment\n" + SHEET,
        "class,age,id\ny,1,D\nx,2,3c\nx,3,A-1\ny,4,B-2\n",
        "x\ny\nx\ny\n",
        "diagnosis\nx\ny\nx\ny\n",
        "x,y,x,y",
        "x\ny\n\nx\ny\n\n",
        ",sample,group\n0,D,y\n1,3c,x\n2,A-1,x\n3,B-2,y\n",
        "x y x y",
        "4 2 1\n# x y\n0 1 0 1\n",
        "4 2 1\r\n# y x\r\nx y x y\r\n",
    ],
)
def test_every_form_of_sheet_gives_the_same_labels(load_with_sheet, sheet):
    assert load_with_sheet(sheet).labels.tolist() == list("xyxy")


def test_ids_that_r_has_changed_are_matched_and_reported(load_with_sheet):
    dataset = load_with_sheet(SHEET.replace("-", ".").replace("3c", "X3c"))
    assert dataset.labels.tolist() == list("xyxy")
    assert "Matched 3 sample IDs" in dataset.notes[0]


def test_a_blank_line_in_a_list_is_an_unlabeled_sample(load_with_sheet):
    assert load_with_sheet("label\nx\n\ny\n\n").labels.tolist() == ["x", "", "y", ""]


def test_unused_rows_are_reported(load_with_sheet):
    assert "the data lacks: E" in load_with_sheet(SHEET + "E,z\n").notes[0]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET.replace("D,", "E,"), "no row for 1 of the 4 samples: D. Its unmatched IDs are E"),
        (SHEET + "D,x\n", "repeats the sample IDs D"),
        (SHEET.replace("A-1,x", "A.1,x\nA 1,y"), "no row for 1 of the 4 samples: A-1"),
        ("sample,group\nk,x\nl,y\nm,x\nn,y\n", "No sample ID .* matches"),
        ("class,who\nx,k\ny,l\nx,m\ny,n\n", "No sample ID .* matches"),
        ("id,class\nk,x\nk,y\nm,x\nn,y\n", "No sample ID .* matches"),
        ("x\ny\nx\n", "3 labels, but the data has 4"),
        ("x\nx\ny\nx\ny\n", "5 labels, but the data has 4"),
        ("diagnosis\nx\ny\nx\n", "3 labels below its header 'diagnosis'"),
        ("sample,a,b\nD,y,1\n3c,x,1\nA-1,x,1\nB-2,y,1\n", "Any of a, b .* `target`"),
        (SHEET[:-3], "The row 'B-2' .* has 1 cells"),
        ("5 2 1\n# x y\n0 1 0 1\n", "declares 5 labels"),
    ],
)
def test_a_sheet_that_does_not_fit_is_an_error(load_with_sheet, sheet, message):
    with pytest.raises(DataError, match=message):
        load_with_sheet(sheet)


def test_ids_decide_the_orientation_of_a_square_table(load_with_sheet):
    dataset = load_with_sheet("id,group\nq,y\np,x\n", "id,p,q\na,1,2\nb,3,4\n")
    assert (dataset.X.tolist(), dataset.labels.tolist()) == ([[1, 3], [2, 4]], ["x", "y"])


def test_numbered_samples_are_joined_by_number(load_with_sheet):
    table = "id,p,q\n1,1,2\n2,3,4\n3,5,6\n"
    assert load_with_sheet("id,group\n3,z\n1,x\n2,y\n", table).labels.tolist() == list("xyz")
    assert load_with_sheet("3\n1\n2\n", table).labels.tolist() == [3, 1, 2]


def test_position_is_used_where_the_data_has_no_ids(load_with_sheet):
    dataset = load_with_sheet(SHEET, "1,2\n3,4\n5,6\n7,8\n")
    assert dataset.labels.tolist() == list("yxxy")
    assert "by position" in dataset.notes[0]


def test_target_and_batch_come_from_either_file(load_with_sheet):
    table = "id,p,group,site\na,1,0,u\nb,2,1,v\n"
    dataset = load_with_sheet("id,group,age\nb,y,3\na,x,4\n", table, target="group", batch="site")
    assert (dataset.labels.tolist(), dataset.batches.tolist(), dataset.feature_names) == (
        ["x", "y"],
        ["u", "v"],
        ["p"],
    )
    with pytest.raises(DataError, match="Did you mean 'group'"):
        load_with_sheet(SHEET, target="groop")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1 2 NA 1", [1, 2, np.nan, 1]),
        ("a NA b a", ["a", "", "b", "a"]),
        ("01 1 01 1", ["01", "1", "01", "1"]),
        ("case Case case other", ["case", "case", "case", "other"]),
        ("AA Aa aa AA", ["AA", "Aa", "aa", "AA"]),
    ],
)
def test_label_values(load_with_sheet, cells, expected):
    np.testing.assert_array_equal(load_with_sheet("\n".join(["label", *cells.split()])).labels, expected)


def test_labels_from_a_numpy_vector(write, tmp_path):
    np.save(tmp_path / "y.npy", [2.0, 1.0, 2.0, 1.0])
    dataset = load(write(COUNTS), labels=tmp_path / "y.npy")
    assert dataset.labels.tolist() == [2, 1, 2, 1]
    assert dataset.source["files"] == [str(tmp_path / "data.txt"), str(tmp_path / "y.npy")]
