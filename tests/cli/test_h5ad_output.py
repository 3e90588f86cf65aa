"""`rank -o FILE.h5ad`, `--assignments`, and the contents that `subset` keeps in h5ad."""

from collections.abc import Mapping
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fsel import load
from fsel.selection import pipeline

SAMPLES = Path(__file__).parents[2] / "sample_data"
RESULT_COLUMNS = ["fsel_rank", "fsel_score", "fsel_selected"]


def assert_equal(actual, expected):
    """Compare AnnData objects or any of their parts, with their types."""
    if isinstance(expected, anndata.AnnData | anndata.Raw):
        for name in ("X", "obs", "var", "uns", "layers", "obsm", "varm", "obsp", "varp", "raw"):
            assert_equal(getattr(actual, name, None), getattr(expected, name, None))
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected)
    elif isinstance(expected, Mapping):
        assert set(actual) == set(expected)
        for key in expected:
            assert_equal(actual[key], expected[key])
    elif sparse.issparse(expected):
        assert actual.format == expected.format
        assert_array_equal(actual.toarray(), expected.toarray(), strict=True)
    else:
        assert_array_equal(actual, expected, strict=isinstance(expected, np.ndarray))


@pytest.fixture(autouse=True)
def known_groups(monkeypatch):
    """Make a method that clusters put the input's row i into group i % 3 + 1."""
    rank_features = pipeline.rank_features

    def rank_with_known_groups(data, selection, config):
        ranking = rank_features(data, selection, config)
        ranking.assignments = data.sample_indices % 3 + 1 if selection.method.uses_clusters else None
        return ranking

    monkeypatch.setattr(pipeline, "rank_features", rank_with_known_groups)


@pytest.fixture
def adata(planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _ = planted
    obs = pd.DataFrame(
        {
            "kind": pd.Categorical.from_codes(y, ["z", "b", "m", "unused"], ordered=True),
            "depth": pd.array([None, *range(59)], "Int64"),
        },
        pd.Index([f"c{i}" for i in range(60)], name="cell"),
    )
    var = pd.DataFrame(
        {"gene_ids": [f"e{j}" for j in range(30)], "mt": X[0] > 0}, [f"g{j}" for j in range(30)]
    )
    result = anndata.AnnData(
        X,
        obs,
        var,
        uns={"kind_colors": ["red", "blue"], "pca": {"variance": np.arange(30.0), "solver": "arpack"}},
        obsm={"X_pca": X[:, :4], "table": obs.copy()},
        varm={"PCs": X.T[:, :4]},
        layers={"csr": sparse.csr_matrix(X > 1, dtype="i2"), "csc": sparse.csc_matrix(X > 0), "dense": 2 * X},
        obsp={"graph": sparse.eye(60, format="csr")},
        varp={"similarity": X.T @ X},
    )
    result.raw = result.copy()
    result.write_h5ad("cells.h5ad", compression="gzip")
    return result


@pytest.mark.parametrize("source", ["cells.h5ad", "cells.zarr"])
@pytest.mark.filterwarnings("ignore:.*[Zz]arr")
def test_the_annotated_file_keeps_the_whole_input(cli, adata, planted, source):
    adata.write_zarr("cells.zarr")
    assert cli("rank", source, "-k", 5, "-c", 3, "-o", "out.h5ad", "--assignments", "groups.tsv").code == 0
    result, rows = anndata.read_h5ad("out.h5ad"), cli("rank", source, "-k", 5, "-c", 3).rows
    assert np.flatnonzero(result.var["fsel_selected"]).tolist() == planted[2]
    top = result.var.dropna().sort_values("fsel_rank")
    assert (top.index.tolist(), top["fsel_rank"].tolist()) == ([row["name"] for row in rows], [1, 2, 3, 4, 5])
    assert_allclose(top["fsel_score"], [float(row["score"]) for row in rows])
    groups = pd.read_csv("groups.tsv", sep="\t", index_col="sample")["group"]
    assert groups.to_dict() == result.obs["fsel_group"].astype(int).to_dict()
    assert groups.tolist() == [1, 2, 3] * 20
    result.var, result.obs = result.var.drop(columns=RESULT_COLUMNS), result.obs.drop(columns="fsel_group")
    assert_equal(result, adata)


def test_a_second_run_replaces_the_results_of_the_first(cli, adata):
    assert cli("rank", "cells.h5ad", "-k", 5, "-c", 3, "-o", "first.h5ad").code == 0
    assert cli("rank", "first.h5ad", "-m", "variance", "-k", 2, "-o", "second.h5ad").code == 0
    result = anndata.read_h5ad("second.h5ad")
    assert (list(result.var), list(result.obs)) == ([*adata.var, *RESULT_COLUMNS], list(adata.obs))
    assert result.var["fsel_selected"].sum() == 2


def test_features_of_raw_are_marked_by_name(cli, adata):
    adata[:, [28, 0, 3]].copy().write_h5ad("reduced.h5ad")
    result = cli("rank", "reduced.h5ad", "--matrix", "raw", "-m", "variance", "-k", 5, "-o", "out.h5ad")
    assert "3 selected features of raw are not in var" in result.err
    assert anndata.read_h5ad("out.h5ad").var["fsel_selected"].tolist() == [True, False, True]


def test_a_10x_directory_becomes_a_new_h5ad_file(cli, tmp_path):
    assert (
        cli("rank", SAMPLES / "cells_10x", "-m", "variance", "-k", 7, "-o", tmp_path / "out.h5ad").code == 0
    )
    result, original = anndata.read_h5ad(tmp_path / "out.h5ad"), load(SAMPLES / "cells_10x")
    assert_array_equal(result.X.toarray(), original.X.toarray())
    assert (list(result.obs_names), list(result.var_names)) == (original.sample_names, original.feature_names)
    assert result.var["id"].tolist() == original.feature_annotations["id"].tolist()
    assert result.var["fsel_selected"].sum() == 7


def test_samples_that_were_left_out_have_no_group(cli, tmp_path):
    counts = load(SAMPLES / "cells_10x").X.toarray()
    counts[[0, 9]] = 0
    anndata.AnnData(sparse.csr_matrix(counts)).write_h5ad(tmp_path / "cells.h5ad")
    result = cli("rank", tmp_path / "cells.h5ad", "-k", 5, "-o", tmp_path / "out.h5ad", "--assignments", "-")
    assert [int(row["sample"]) for row in result.rows if row["group"] == "NA"] == [0, 9]
    assert [row["group"] for row in result.rows[10:13]] == ["2", "3", "1"]
    assert np.flatnonzero(anndata.read_h5ad(tmp_path / "out.h5ad").obs["fsel_group"].isna()).tolist() == [
        0,
        9,
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-m", "variance", "--assignments", "groups.tsv"], "variance does not"),
        (["-o", "cells.h5ad"], "would replace an input"),
        (["-o", "out.h5ad", "--only", "name"], "applies to a table"),
        (["-o", "out.h5ad", "--matrix", "X_pca"], "not in var"),
    ],
)
def test_invalid_outputs_are_usage_errors(cli, adata, options, message):
    result = cli("rank", "cells.h5ad", *options)
    assert (result.code, message in result.err) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["cells.h5ad"]


def test_subset_equals_anndatas_slice(cli, adata):
    Path("list.txt").write_text("g17\ng3\n")
    assert cli("subset", "cells.h5ad", "--ranking", "list.txt", "-o", "out.h5ad").code == 0
    with anndata.settings.override(remove_unused_categories=False):
        result, expected = anndata.read_h5ad("out.h5ad"), adata[:, [17, 3]].copy()
    pd.testing.assert_frame_equal(result.obs, adata.obs)
    for attribute in ("X", "var", "layers", "obsm", "varm", "obsp", "varp", "raw"):
        assert_equal(getattr(result, attribute), getattr(expected, attribute))
    assert_equal(result.uns, adata.uns)


def test_subset_drops_the_rows_of_empty_samples_everywhere(cli, tmp_path):
    counts = load(SAMPLES / "cells_10x").X.toarray()
    counts[4] = 0
    adata = anndata.AnnData(
        sparse.csr_matrix(counts), layers={"counts": counts}, obsm={"first": counts[:, :2]}
    )
    adata.obs["kind"] = pd.Categorical(np.arange(len(counts)) % 3)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    (tmp_path / "list.txt").write_text("7\n2\n")
    cli("subset", tmp_path / "cells.h5ad", "--ranking", tmp_path / "list.txt", "-o", tmp_path / "out.h5ad")
    result, expected = anndata.read_h5ad(tmp_path / "out.h5ad"), adata[counts.any(axis=1), [7, 2]].copy()
    for attribute in ("obs", "layers", "obsm"):
        assert_equal(getattr(result, attribute), getattr(expected, attribute))


@pytest.mark.parametrize("suffix", ["h5ad", "h5", "mat"])
def test_a_normalized_subset_reads_back_as_transformed(cli, tmp_path, suffix):
    (tmp_path / "list.txt").write_text("7\n2\n")
    cli("subset", SAMPLES / "cells_10x", "--ranking", tmp_path / "list.txt", "-o", tmp_path / f"out.{suffix}")
    assert (load(SAMPLES / "cells_10x").assay, load(tmp_path / f"out.{suffix}").assay) == (
        "single-cell",
        "transformed",
    )


@pytest.mark.filterwarnings("ignore::anndata.OldFormatWarning")
def test_the_oldest_layout_is_annotated_and_reduced(cli, planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, informative = planted
    with h5py.File("old.h5ad", "w") as file:
        file["X"], file["uns/kind_categories"] = X, np.array(list("abc"), "S")
        file["obs"] = np.array(
            [(f"c{i}", code) for i, code in enumerate(y)], [("index", "S3"), ("kind", "i1")]
        )
        file["var"] = np.array([(f"g{j}",) for j in range(30)], [("index", "S3")])
    assert cli("rank", "old.h5ad", "-k", 5, "-c", 3, "-o", "annotated.h5ad").code == 0
    Path("list.txt").write_text("g3\ng0\n")
    assert cli("subset", "annotated.h5ad", "--ranking", "list.txt", "-o", "subset.h5ad").code == 0
    assert np.flatnonzero(anndata.read_h5ad("annotated.h5ad").var["fsel_selected"]).tolist() == informative
    subset = anndata.read_h5ad("subset.h5ad")
    assert (subset.var["fsel_selected"].tolist(), subset.obs["kind"].iloc[::20].tolist()) == (
        [True, False],
        list("abc"),
    )
