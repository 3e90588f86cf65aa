"""Files as MATLAB, R, scanpy, Cell Ranger and GEO wrote them, and the project's own samples."""

import csv
import re
import runpy
from pathlib import Path

import anndata
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import loadmat

from fsel import DataError, load

SAMPLES = Path(__file__).parents[2] / "sample_data"
FILES = [
    ("more/mouse_bladder.h5", {}, (2100, 20670), 16),
    (
        "more/celseq2.count.csv.gz",
        {"labels": "celseq2.metadata.csv.gz", "target": "cell_line_demuxlet"},
        (297, 15564),
        5,
    ),
    ("formats/10x/v2_hg19_chr21", {}, (12, 343), None),
    ("formats/10x/v2_multiple_genomes.h5", {"matrix": "hg19_chr21"}, (12, 343), None),
    ("formats/10x/v3_filtered_feature_bc_matrix.h5", {}, (1107, 507), None),
    ("formats/arff/arrhythmia.arff", {}, (452, 279), 13),
    ("formats/arff/oh15.wc.arff", {}, (913, 3100), 10),
    ("formats/gct/Leukemia_hgu95av2.gct", {"labels": "Leukemia.cls"}, (48, 12564), 2),
    ("formats/gct/test_p100.gct", {"target": "pert_iname"}, (96, 96), 32),
    ("formats/geo/GSE42872_series_matrix.txt.gz", {"target": "!Sample_source_name_ch1"}, (6, 33297), 3),
    ("formats/h5ad/cellrank_adata_100.h5ad", {"target": "obs/clusters"}, (100, 278), 12),
    ("formats/h5ad/pbmc68k_reduced.h5ad", {"target": "bulk_labels"}, (700, 765), 10),
    ("formats/h5ad/pbmc68k_reduced_2018.h5ad", {"target": "bulk_labels"}, (700, 765), 10),
    ("formats/loom/mpfc-starmap.loom", {"target": "Clusters"}, (3704, 158), 16),  # one is the missing label
    ("formats/mat/20news_w100.mat", {"target": "newsgroups"}, (16242, 100), 4),
    ("formats/mat/3Sources.mat", {"matrix": "X{2}"}, (169, 3631), 6),
    ("formats/mat/diabetes.mat", {}, (442, 10), 214),
    ("formats/mat/fisheriris.mat", {"target": "species"}, (150, 4), 3),
    ("formats/mat/v73_sparse.mat", {"matrix": "sparse_zeros"}, (20, 20), None),
    ("formats/mat/v73_yeastUci.mat", {}, (1484, 8), 10),
    ("formats/mat/yeastCellCycle.mat", {"samples": "columns"}, (81, 6221), None),
    ("formats/tables/Data_Cortex_Nuclear.csv", {}, (1080, 77), 8),
    (
        "formats/tables/GSE60450_Lactation-GenewiseCounts.txt",
        {"labels": "targets.txt", "target": "Status"},
        (12, 27179),
        3,
    ),
    ("formats/tables/Phospho_Exampledata1.csv", {"labels": "grinfo.csv"}, (20, 3327), 2),
    ("formats/tables/R_write_csv2_semicolon.csv", {}, (24, 8), None),
]
MISSING = {"arrhythmia": 408, "test_p100": 1, "yeastCellCycle": 21532, "Data_Cortex_Nuclear": 1396}
MISSING |= {"Phospho_Exampledata1": 5721}


def densify(values):
    return values.toarray() if sparse.issparse(values) else values


@pytest.mark.parametrize(("name", "options", "shape", "n_labels"), FILES, ids=[file[0] for file in FILES])
def test_shape_labels_and_missing_values(real_data, name, options, shape, n_labels):
    path = real_data / name
    dataset = load(path, **{key: path.with_name(v) if key == "labels" else v for key, v in options.items()})
    assert dataset.shape == shape
    assert (None if dataset.labels is None else len(set(dataset.labels))) == n_labels
    assert np.isnan(densify(dataset.X)).sum() == MISSING.get(path.stem, 0)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("10x/v2_multiple_genomes.h5", "several genomes.*`matrix`"),
        ("mat/3Sources.mat", r"X\{1\}.*`matrix`"),
        ("mat/v73_sparse.mat", "several matrices.*`matrix`"),
        ("mat/v73_struct_table_datetime.mat", "MATLAB table"),
        ("mat/yeastCellCycle.mat", "ambiguous.*samples='rows'"),
    ],
)
def test_an_ambiguous_file_raises_an_error_with_the_cause(real_data, name, message):
    with pytest.raises(DataError, match=message):
        load(real_data / "formats" / name)


def test_benchmark_mat_files_equal_scipys_reading(real_data):
    with open(real_data / "SOURCES.tsv") as file:
        rows = [row for row in csv.reader(file, delimiter="\t") if re.match(r"(survey|more)/.*mat", row[0])]
    assert len(rows) >= 12
    for name, shape, labels, *_ in rows:
        dataset, reference = load(real_data / name), loadmat(real_data / name)
        assert "{}x{}".format(*dataset.shape) == shape
        assert_array_equal(dataset.labels, reference[labels[0]].ravel())
        assert np.array_equal(densify(dataset.X), densify(reference[dataset.source["matrix"]]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "options"), [file[:2] for file in FILES if file[0].endswith("h5ad")])
def test_h5ad_equals_anndatas_reading(real_data, name, options):
    reference = anndata.read_h5ad(real_data / name)
    for matrix, expected in {"X": reference, "raw": reference.raw}.items():
        if expected is not None:
            dataset = load(real_data / name, matrix=matrix, **options)
            assert_array_equal(densify(dataset.X), densify(expected.X))
            assert (dataset.feature_names, dataset.sample_names) == (
                list(expected.var_names),
                list(reference.obs_names),
            )
            assert dataset.labels.tolist() == reference.obs[dataset.source["target"]].tolist()


def test_a_10x_directory_equals_its_hdf5_file(real_data):
    directory, file = (
        load(real_data / f"formats/10x/v3_filtered_feature_bc_matrix{end}") for end in ("", ".h5")
    )
    assert (directory.X != file.X).nnz == 0
    assert (directory.feature_names, directory.sample_names) == (file.feature_names, file.sample_names)


def test_the_sample_data_is_what_its_script_writes(tmp_path):
    runpy.run_path(str(SAMPLES / "make.py"))["main"](tmp_path)
    sheets = {path.name for path in tmp_path.glob("*sheet.csv")} | {"cell_types.csv"}
    assert all((tmp_path / name).read_text() == (SAMPLES / name).read_text() for name in sheets)
    for name in {path.name for path in tmp_path.iterdir()} - sheets:
        generated, committed = load(tmp_path / name), load(SAMPLES / name)
        assert_array_equal(densify(generated.X), densify(committed.X))
        assert generated.feature_names == committed.feature_names
