"""LIBSVM, BIOM, Parquet, zarr, AnnData objects, and Matrix Market with the name files of each tool."""

import json
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import mmwrite

from fsel import DataError, load

CASES = Path(__file__).parents[1] / "data" / "cases"
COUNTS = np.arange(12).reshape(3, 4) % 5
CELLS, GENES = ["c0", "c1", "c2"], ["g0", "g1", "g2", "g3"]


@pytest.mark.parametrize(
    ("name", "options", "first_feature"),
    [
        ("mtx_txt_names", {}, "Sym0"),
        ("mtx_starsolo", {"matrix": "UniqueAndMult-EM.mtx"}, "Sym0"),
        ("mtx_kb", {}, "Sym0"),
        ("mtx_atac", {}, "chr1:0-500"),
        ("toy.biom", {}, "Sym0"),
    ],
)
def test_sparse_formats_have_samples_in_rows_with_names(name, options, first_feature):
    dataset = load(CASES / name, **options)
    assert (dataset.shape, dataset.sample_names[0], dataset.feature_names[0]) == (
        (5, 12),
        "cell0",
        first_feature,
    )
    assert_array_equal(dataset.X.toarray(), load(CASES / "toy.biom").X.toarray())


@pytest.mark.parametrize(
    ("matrix", "features", "samples", "cells_in_rows"),
    [
        ("GSM1_matrix.mtx", "features.tsv", "GSM1_barcodes.tsv", False),
        ("matrix_S1.mtx", "genes_S1.tsv", "barcodes_S1.tsv", False),
        ("quants_mat.mtx", "quants_mat_cols.txt", "quants_mat_rows.txt", True),
        ("E-MTAB-1.counts.mtx", "E-MTAB-1.counts.mtx_rows", "E-MTAB-1.counts.mtx_cols", False),
        ("counts.mtx", "gene_names.csv", "cells.csv", True),
    ],
)
def test_name_files_of_other_tools(write, tmp_path, matrix, features, samples, cells_in_rows):
    mmwrite(tmp_path / matrix, sparse.coo_array(COUNTS if cells_in_rows else COUNTS.T))
    for lines, name in ((GENES, features), (CELLS, samples), ("xyz", "GSM10_barcodes.tsv")):
        write("\n".join(lines), name)
    dataset = load(tmp_path / matrix)
    assert (dataset.X.toarray().tolist(), dataset.sample_names, dataset.feature_names) == (
        COUNTS.tolist(),
        CELLS,
        GENES,
    )
    write("\n".join(GENES * 2), features)
    with pytest.raises(DataError, match=r"inconsistent: .* has 8 names"):
        load(tmp_path / matrix)


def test_name_files_with_headers_give_fields_and_annotations(tmp_path):
    mmwrite(tmp_path / "count_matrix.mtx", sparse.coo_array(COUNTS))
    pd.DataFrame({"gene_id": list("wxyz"), "gene_name": GENES}).to_csv(
        tmp_path / "all_genes.csv", index=False
    )
    pd.DataFrame({"bc_wells": CELLS, "sample": list("aab")}).to_csv(
        tmp_path / "cell_metadata.csv", index=False
    )
    dataset = load(tmp_path, target="sample")
    assert (dataset.sample_names, dataset.feature_names, dataset.labels.tolist()) == (
        CELLS,
        GENES,
        list("aab"),
    )
    assert dataset.feature_annotations["gene_id"].tolist() == list("wxyz")


def test_matrix_market_values_do_not_depend_on_the_declared_type():
    assert load(CASES / "mtx_integer_header").X.toarray().tolist() == [[1e5, 2.7, 0], [4, 0, 0.5]]
    assert load(CASES / "float_header.mtx").X.toarray().tolist() == [[1.5, 0], [0, 2.7], [0, 0]]


def test_libsvm(write):
    dataset = load(CASES / "libsvm.txt")
    assert (dataset.X.toarray()[0].tolist(), dataset.labels.tolist()) == ([0.5, 1, 0, -0.3], [1, -1, 1, -1])
    dataset = load(write("# comment\n2.5\n0.5 qid:1 0:3 2:1e3 # note\n"))
    assert (dataset.X.toarray().tolist(), dataset.labels.tolist()) == ([[0, 0, 0], [3, 0, 1000]], [2.5, 0.5])
    with pytest.raises(DataError, match="not valid LIBSVM"):
        load(write("1 3:1 2:1\n0 1:1\n"))


@pytest.mark.parametrize("matrix_type", ["dense", "sparse"])
def test_biom_1(write, matrix_type):
    entries = [[row, column, value] for (row, column), value in np.ndenumerate(COUNTS.T) if value]
    table = {
        "data": COUNTS.T.tolist() if matrix_type == "dense" else np.array(entries).tolist(),
        "matrix_type": matrix_type,
        "rows": [{"id": gene, "metadata": {"taxonomy": ["k__Bacteria", gene]}} for gene in GENES],
        "columns": [{"id": cell, "metadata": (cell != "c1" and {"site": "gut"}) or None} for cell in CELLS],
    }
    dataset = load(write(json.dumps(table, indent=1)), target="site")
    assert (dataset.X.toarray().tolist(), dataset.labels.tolist()) == (COUNTS.tolist(), ["gut", "", "gut"])
    assert (dataset.feature_annotations["taxonomy"][0], dataset.assay) == ("k__Bacteria; g0", "microbiome")
    with pytest.raises(DataError, match="JSON, but not a BIOM table"):
        load(write('{"a": [1, 2]}'))


@pytest.mark.parametrize("layout", ["index", "column", "genes in rows"])
def test_parquet(tmp_path, layout):
    frame = pd.DataFrame(COUNTS, CELLS, GENES)
    if layout == "genes in rows":
        frame.T.rename_axis("gene").to_parquet(tmp_path / "data")
    else:
        frame = frame.assign(label=pd.Categorical(["a", None, "b"]))
        (frame if layout == "index" else frame.reset_index(names="sample")).to_parquet(tmp_path / "data")
    dataset = load(tmp_path / "data")
    assert (dataset.X.tolist(), dataset.sample_names, dataset.feature_names) == (
        COUNTS.tolist(),
        CELLS,
        GENES,
    )
    assert_array_equal(dataset.labels, None if layout == "genes in rows" else ["a", "", "b"])
    (tmp_path / "data").write_bytes((tmp_path / "data").read_bytes()[:-9])
    with pytest.raises(DataError, match="damaged or truncated"):
        load(tmp_path / "data")


def test_a_missing_extra_is_named(write, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(DataError, match="parquet extra"):
        load(write(b"PAR1\x15"))
    with pytest.raises(DataError, match="zarr extra"):
        load(write("{}", "store/.zgroup").parent)


@pytest.mark.filterwarnings("ignore:.*[Zz]arr")
@pytest.mark.parametrize("kind", ["object", "view", "backed", "open file", "zarr"])
def test_anndata_in_every_storage(tmp_path, kind):
    obs = pd.DataFrame(
        {"kind": pd.Categorical(["a", None, "b"]), "run": pd.array([1, None, 2], "Int64")}, CELLS
    )
    adata = anndata.AnnData(sparse.csc_matrix(COUNTS), obs, pd.DataFrame({"id": list("wxyz")}, GENES))
    adata.layers["double"] = 2 * COUNTS
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata.write_zarr(tmp_path / "cells.zarr")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    paths = {"open file": tmp_path / "cells.h5ad", "zarr": tmp_path / "cells.zarr"}
    source = {"object": adata, "view": adata[:3], "backed": backed, **paths}[kind]
    dataset = load(source, target="kind", batch="run")
    assert (dataset.X.toarray().tolist(), dataset.sample_names, dataset.feature_names) == (
        COUNTS.tolist(),
        CELLS,
        GENES,
    )
    assert (dataset.labels.tolist(), dataset.feature_annotations["id"].tolist()) == (
        ["a", "", "b"],
        list("wxyz"),
    )
    assert_array_equal(dataset.batches, [1, np.nan, 2])
    assert_array_equal(load(source, matrix="double").X, 2 * COUNTS)
    backed.file.close()


def test_raw_as_seuratdisk_writes_it():
    assert load(CASES / "seuratdisk_raw.h5ad", matrix="raw").feature_names == [f"Sym{j}" for j in range(6)]


def test_character_references_in_loom_are_decoded():
    dataset = load(CASES / "loom2_entities.loom", target="type")
    assert (dataset.labels[0], dataset.feature_names[0]) == ("naïve", "IFNγ")
