from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import loadmat

from fsel import load
from fsel.cli.main import run_command_line

COUNTS = np.arange(24, dtype=np.int32).reshape(6, 4) % 7
OBS = {"kind": pd.Categorical(list("xyxyxy")), "depth": np.arange(6) / 2, "ok": [True, False] * 3}


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    obs, var = pd.DataFrame(OBS, list("pqrstu")), pd.DataFrame(index=["a", "b", "=1+1", "d"])
    anndata.AnnData(sparse.csr_matrix(COUNTS), obs, var).write_h5ad("cells.h5ad")
    Path("list.txt").write_text("=1+1\na\nd\n")


def run_subset(*options, file="cells.h5ad", ranking="list.txt"):
    return run_command_line(["subset", file, "--ranking", ranking, *options])


@pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.tsv.gz", "o.mat", "o.h5", "o.h5ad"])
def test_the_output_reads_back_and_is_reproducible(name):
    assert run_subset("-k", "2", "--target", "kind", "-o", name) == 0
    dataset, first = load(name), Path(name).read_bytes()
    assert_array_equal(sparse.csr_array(dataset.X).toarray(), COUNTS[:, [2, 0]])
    assert sparse.issparse(dataset.X) == (name[2:] in ("mat", "h5", "h5ad"))
    assert (dataset.feature_names, dataset.sample_names) == (["=1+1", "a"], list("pqrstu"))
    assert dataset.labels.tolist() == list("xyxyxy")
    run_subset("-k", "2", "--target", "kind", "-o", name)
    assert Path(name).read_bytes() == first


@pytest.mark.filterwarnings("error")
def test_other_programs_open_the_outputs():
    for name in ("o.h5ad", "o.mat", "o.csv"):
        assert run_subset("-o", name) == 0
    cells = anndata.read_h5ad("o.h5ad")
    assert_array_equal(cells.X.toarray(), COUNTS[:, [2, 0, 3]])
    pd.testing.assert_frame_equal(cells.obs, anndata.read_h5ad("cells.h5ad").obs)
    assert_array_equal(loadmat("o.mat", spmatrix=False)["X"].toarray(), COUNTS[:, [2, 0, 3]])
    assert list(pd.read_csv("o.csv").columns) == ["sample", "'=1+1", "a", "d"]


def test_normalizing_uses_the_totals_of_all_features():
    assert run_subset("--normalize", "lognorm", "-o", "o.tsv") == 0
    expected = np.log1p(COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e4)
    assert_allclose(load("o.tsv").X, expected[:, [2, 0, 3]], rtol=1e-6)


def test_a_second_cohort_is_matched_by_name(capsys):
    assert (
        run_command_line(["rank", "cells.h5ad", "-m", "variance", "--normalize", "none", "-o", "ranks.csv"])
        == 0
    )
    ranked = [name.lstrip("'") for name in pd.read_csv("ranks.csv")["name"]]
    Path("cohort.tsv").write_text(f"gene\tv\tw\n{ranked[3]}\t1\t2\n{ranked[2]}\t3\tNA\n{ranked[0]}\t5\t6\n")
    capsys.readouterr()
    assert run_subset("-k", "3", file="cohort.tsv", ranking="ranks.csv") == 0
    out, err = capsys.readouterr()
    assert out.replace("'", "") == f"sample\t{ranked[0]}\t{ranked[2]}\nv\t5\t3\nw\t6\tNA\n"
    assert f"lacks 1 of the 3 features: {ranked[1]}." in err


def test_unnamed_features_keep_their_indices_as_names():
    np.save("bare.npy", COUNTS)
    Path("indices.txt").write_text("4\n1\n")
    assert run_subset("--index-base", "1", "-o", "o.csv", file="bare.npy", ranking="indices.txt") == 0
    dataset = load("o.csv")
    assert (dataset.feature_names, dataset.X.tolist()) == (["3", "0"], COUNTS[:, [3, 0]].tolist())


def test_include_and_exclude():
    Path("in.txt").write_text("b\n")
    Path("out.txt").write_text("a\n")
    assert run_subset("--include", "in.txt", "--exclude", "out.txt", "-k", "3", "-o", "o.h5") == 0
    assert load("o.h5").feature_names == ["b", "=1+1", "d"]


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["-k", "4", "-o", "o.csv"], 1, "asks for 4 features, but the ranking has 3"),
        (["-o", "cells.h5ad"], 2, "would replace an input"),
        (["-o", "list.txt"], 2, "would replace an input"),
        (["-o", "o.xlsx"], 2, "Use .csv"),
        (["-o", "absent/o.csv"], 1, "does not exist"),
    ],
)
def test_an_error_creates_no_file(capsys, options, code, message):
    assert run_subset(*options) == code
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["cells.h5ad", "list.txt"]


def test_a_ranking_of_other_names_is_an_error(capsys):
    Path("list.txt").write_text("ENSG1\nENSG2\n")
    assert run_subset() == 1
    assert "none of the ranking's features" in capsys.readouterr().err
