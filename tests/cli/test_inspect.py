import json

import numpy as np
import pytest
from scipy import sparse

from fsel.cli.main import run_command_line

TABLE = "id,a,b,c,note,label\np,1,5,NA,u,x\nq,2,5,3,v,y\nr,0,5,4,w,x\ns,0,5,inf,w,NA\n"


@pytest.fixture
def inspect(tmp_path, capsys):
    def run(text, *options):
        (tmp_path / "data.csv").write_text(text)
        code = run_command_line(["inspect", str(tmp_path / "data.csv"), *options])
        return code, *capsys.readouterr()

    return run


def test_json_summary_has_the_counts(inspect):
    code, out, _ = inspect(TABLE, "--json")
    summary = json.loads(out)
    expected = {
        "samples": 4,
        "features": 3,
        "classes": 2,
        "missing": 2,
        "constant_features": 1,
        "unlabelled": 1,
    }
    expected |= {"format": "CSV", "orientation": "samples in rows", "ignored_columns": ["note"], "maximum": 5}
    assert (code, {key: summary[key] for key in expected}) == (0, expected)


def test_text_summary_has_one_line_per_topic(inspect):
    lines = {line[:14].strip(): line[14:] for line in inspect(TABLE)[1].splitlines()}
    assert lines["orientation"] == "samples in rows (evidence: it has a column 'label')"
    assert lines["labels"] == "label, 2 classes: x (2), y (1); 1 unlabelled"
    assert (lines["missing"], lines["ignored"]) == ("2 in 1 of 3 features", "note")


def test_control_characters_in_names_are_escaped(inspect):
    out = inspect("[bold]x,\x1b[31mred\n1,2\n3,4\n")[1]
    assert "[bold]x, \\x1b[31mred" in out


def test_preprocessing_options_show_their_effect(inspect):
    _, out, err = inspect(TABLE, "--json", "--missing", "drop")
    assert json.loads(out)["usable_features"] == 1
    assert "Dropped 1 features" in err


def test_an_ambiguous_table_fails_with_one_message(inspect):
    code, out, err = inspect("id,a\np,1\nq,2\nr,3\n")
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert "--samples" in err


def test_sparse_and_dense_files_are_summarized_alike(tmp_path, capsys):
    X = np.array([[0, 2, np.nan, -1], [0, 2, 0, 0], [0, 2, 0, 7]])
    np.save(tmp_path / "dense.npy", X)
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csr_array(X))
    for name in ("dense.npy", "sparse.npz"):
        assert run_command_line(["inspect", str(tmp_path / name), "--json"]) == 0
        summary = json.loads(capsys.readouterr().out)
        keys = ("classes", "missing", "constant_features", "minimum", "maximum", "zeros")
        assert [summary[key] for key in keys] == [None, 1, 3, -1, 7, 6]
