"""One matrix in every format, written without fsel, and what is particular to each format."""

import contextlib
import fcntl
import gzip
import io
import os
import pickle
import zipfile

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import mmwrite, savemat

from fsel import DataError, FselError, load, rank

RNG = np.random.default_rng(0)
Y = np.repeat([1, 2, 3], 6)
X = (RNG.random((18, 7)) + np.outer(Y, [0, 2, 0, 0, 1, 0, 0])).round(3) * (RNG.random((18, 7)) < 0.8)
GENES, CELLS = [f"g{j}" for j in range(7)], [f"s{i}" for i in range(18)]
BY_SAMPLE = pd.DataFrame(X, pd.Index(CELLS, name="sample"), GENES)
BY_GENE = BY_SAMPLE.T.rename_axis("gene")


def densify(values):
    return values.toarray() if sparse.issparse(values) else values


def format_rows(frame):
    return frame.to_csv(sep="\t", header=False)


def write_mat5(path, matrix=X, **options):
    savemat(path, {"X": matrix, "Y": Y, "genes": np.array(GENES, object)}, appendmat=False, **options)


def write_mat73(path, matrix=X):
    def create_variable(group, name, values, matlab_class):
        group.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_(matlab_class)
        return group[name]

    with h5py.File(path, "w", userblock_size=512) as file:
        if sparse.issparse(matrix):
            group = file.create_group("X")
            group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(matrix.shape[0]))
            group.update(data=matrix.data, ir=matrix.indices.astype("u8"), jc=matrix.indptr.astype("u8"))
        else:
            create_variable(file, "X", matrix.T, "double")
        create_variable(file, "Y", Y[None].astype(float), "double")
        store = file.create_group("#refs#")
        names = [
            create_variable(store, name, np.frombuffer(name.encode("utf-16-le"), "u2")[:, None], "char")
            for name in GENES
        ]
        create_variable(file, "genes", np.array([[name.ref for name in names]], h5py.ref_dtype), "cell")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def write_hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets or {"X": X, "Y": Y, "feature_names": np.array(GENES, "S")})


def write_anndata(path, matrix=X):
    obs = pd.DataFrame({"label": pd.Categorical(Y)}, CELLS)
    anndata.AnnData(matrix, obs, pd.DataFrame(index=GENES)).write_h5ad(path)


def write_tenx_hdf5(path, group="matrix", **metadata):
    counts = sparse.csc_array(X.T)
    parts = {"data": counts.data, "indices": counts.indices.astype("i8"), "indptr": counts.indptr}
    parts |= {"shape": counts.shape, "barcodes": np.array(CELLS, "S")}
    parts |= metadata or {"features/name": np.array(GENES, "S")}
    write_hdf5(path, **{f"{group}/{name}": values for name, values in parts.items()})


def write_tenx_directory(path, prefix="", genes="genes", types=("",) * 7):
    path.mkdir()
    mmwrite(path / f"{prefix}matrix.mtx", sparse.coo_array(X.T))
    lines = (f"id{gene}\t{gene}\t{kind}".strip() + "\n" for gene, kind in zip(GENES, types, strict=True))
    (path / f"{prefix}{genes}.tsv.gz").write_bytes(gzip.compress("".join(lines).encode()))
    (path / f"{prefix}barcodes.tsv").write_text("\n".join(CELLS))


def write_arff(path, is_sparse=False):
    lines = [
        "% note",
        "@RELATION r",
        *(f"@attribute '{gene}' numeric" for gene in GENES),
        "@attribute kind {1,2,3}",
    ]
    lines.append("@data")
    for row in np.column_stack([X, Y]):
        entries = [f"{j} {value:g}" for j, value in enumerate(row) if value != (j == 7)]
        lines.append("{" + ", ".join(entries) + "}" if is_sparse else ",".join(f"{value:g}" for value in row))
    path.write_text("\n".join(lines))


def write_geo(path):
    groups = "\t".join(f'"class: {label}"' for label in Y)
    table = BY_GENE.rename_axis("ID_REF").to_csv(sep="\t")
    path.write_text(
        f'!Series_title\t"x"\n!Sample_characteristics_ch1\t{groups}\n'
        f"!series_matrix_table_begin\n{table}!series_matrix_table_end\n"
    )


def write_gct(path, version):
    header = "\t".join(["id", "Description", *CELLS]) + "\n"
    metadata = "\t".join(["class", "na", *map(str, Y)]) + "\n"
    top = f"#1.2\n7\t18\n{header}" if version == 2 else f"#1.3\n7\t18\t1\t1\n{header}{metadata}"
    path.write_text(top + format_rows(BY_GENE.assign(about=5)[["about", *CELLS]]))


def build_file_writer(save):
    def write_file(path):
        with open(path, "wb") as file:
            save(file)

    return write_file


WRITERS = {
    "csv": BY_SAMPLE.assign(label=Y).to_csv,
    "tsv, genes in rows": lambda path: BY_GENE.to_csv(path, sep="\t", compression="gzip"),
    "csv2": lambda path: BY_GENE.to_csv(path, sep=";", decimal=","),
    "bare text": lambda path: np.savetxt(path, X),
    "xlsx": build_file_writer(lambda file: BY_SAMPLE.assign(label=Y).to_excel(file, engine="openpyxl")),
    "mat5": write_mat5,
    "mat7": lambda path: write_mat5(path, do_compression=True),
    "mat5, sparse": lambda path: write_mat5(path, sparse.csc_array(X)),
    "mat5, transposed": lambda path: write_mat5(path, X.T),
    "mat7.3": write_mat73,
    "mat7.3, sparse": lambda path: write_mat73(path, sparse.csc_array(X)),
    "hdf5": write_hdf5,
    "h5ad": write_anndata,
    "h5ad, sparse rows": lambda path: write_anndata(path, sparse.csr_matrix(X)),
    "h5ad, sparse columns": lambda path: write_anndata(path, sparse.csc_matrix(X)),
    "10x hdf5 v3, sparse": write_tenx_hdf5,
    "10x hdf5 v2, sparse": lambda path: write_tenx_hdf5(path, "hg19", gene_names=np.array(GENES, "S")),
    "10x directory v2, sparse": write_tenx_directory,
    "10x directory v3, sparse": lambda path: write_tenx_directory(
        path, "GSM1_", "features", ["Gene Expression"] * 7
    ),
    "mtx, sparse": build_file_writer(lambda file: mmwrite(file, sparse.coo_array(X))),
    "loom": lambda path: write_hdf5(
        path, matrix=X.T, **{"row_attrs/Gene": np.array(GENES, "S"), "col_attrs/class": Y}
    ),
    "npy": build_file_writer(lambda file: np.save(file, X.astype(">f8"))),
    "npz": build_file_writer(lambda file: np.savez_compressed(file, X=X, y=Y, feature_names=GENES)),
    "npz, sparse": build_file_writer(lambda file: sparse.save_npz(file, sparse.csc_array(X))),
    "npz, sparse coordinates": build_file_writer(lambda file: sparse.save_npz(file, sparse.coo_array(X))),
    "arff": write_arff,
    "arff, sparse": lambda path: write_arff(path, is_sparse=True),
    "geo": write_geo,
    "gct 1.2": lambda path: write_gct(path, 2),
    "gct 1.3": lambda path: write_gct(path, 3),
}
UNNAMED = ("bare", "mtx", "npy", "npz,")
UNLABELED = (*UNNAMED, "tsv", "csv2", "10x", "gct 1.2")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"  # formats are recognized by content


@pytest.mark.parametrize("file_format", WRITERS)
def test_every_format_gives_the_same_matrix_and_ranking(path, file_format):
    WRITERS[file_format](path)
    dataset = load(path)
    assert_array_equal(densify(dataset.X), X)
    assert isinstance(dataset.X, sparse.csr_array if "sparse" in file_format else np.ndarray)
    assert dataset.feature_names == (None if file_format.startswith(UNNAMED) else GENES)
    assert_array_equal(dataset.labels, None if file_format.startswith(UNLABELED) else Y)
    assert_array_equal(rank(dataset, method="lapscore").indices, rank(X, method="lapscore").indices)


@pytest.mark.parametrize(
    "file_format", [file_format for file_format in WRITERS if "directory" not in file_format]
)
def test_a_damaged_file_raises_only_fsel_errors(path, file_format):
    WRITERS[file_format](path)
    original, rng = path.read_bytes(), np.random.default_rng(1)
    for size in rng.integers(1, len(original) - 30, 6):
        path.write_bytes(original[:size])
        with contextlib.suppress(FselError):
            dataset = load(path)
            # Only text that declares no size can be cut unnoticed, and then nothing is padded but one cell.
            assert file_format.startswith(("csv", "bare", "arff", "mat5", "mat7"))
            assert np.isnan(densify(dataset.X)).sum() <= 1
    if not h5py.is_hdf5(path) and b"HDF" not in original[:520]:
        for offset in rng.integers(0, len(original), 15):
            path.write_bytes(original[:offset] + bytes([rng.integers(256)]) + original[offset + 1 :])
            with contextlib.suppress(FselError):
                assert load(path).X.ndim == 2


@pytest.mark.parametrize(("offset", "value"), [(176, 0), (176, 14), (145, 8), (144, 5)])
def test_an_invalid_tag_in_a_mat_file_is_an_error(path, offset, value):
    write_mat5(path)
    content = bytearray(path.read_bytes())
    content[offset] = value
    path.write_bytes(content)
    with pytest.raises(DataError, match="damaged"):
        load(path)


def test_a_truncated_hdf5_file_names_the_offset(path):
    write_hdf5(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(DataError, match=r"truncated.*eof = 3000"):
        load(path)


def test_a_truncated_10x_matrix_is_an_error(path):
    write_tenx_directory(path)
    original = (path / "matrix.mtx").read_bytes()
    for content in (original[:200], gzip.compress(original)[:-20]):
        (path / "matrix.mtx").write_bytes(content)
        with pytest.raises(DataError, match="truncated"):
            load(path)


def test_hdf5_opens_when_read_only_and_locked(path):
    write_hdf5(path)
    path.chmod(0o444)
    with open(path) as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        assert_array_equal(load(path).X, X)


@pytest.mark.parametrize("mechanism", ["link", "storage", "virtual"])
def test_hdf5_with_external_data_is_refused(path, mechanism):
    other = str(path.with_name("other"))
    write_hdf5(other)
    with h5py.File(path, "w") as file:
        if mechanism == "link":
            file["X"] = h5py.ExternalLink(other, "X")
        elif mechanism == "storage":
            file.create_dataset("X", (4, 4), "u1", external=[(other, 0, 16)])
        else:
            layout = h5py.VirtualLayout(X.shape, float)
            layout[:] = h5py.VirtualSource(other, "X", X.shape)
            file.create_virtual_dataset("X", layout)
    with pytest.raises(DataError, match="reads only the file that it is given"):
        load(path)


def write_huge_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (10**7, 10**7), float, chunks=(10, 10))


def write_huge_sheet(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    build_file_writer(book.save)(path)


@pytest.mark.parametrize(
    "writer",
    [
        write_huge_hdf5,
        write_huge_sheet,
        lambda path: path.write_text(f"%%MatrixMarket matrix coordinate real general\n{10**13} 9 1\n1 1 1\n"),
        lambda path: path.write_text(f"%%MatrixMarket matrix array real general\n{10**7} {10**7}\n1\n"),
        build_file_writer(
            lambda file: np.savez(file, format="coo", shape=[10**13, 9], data=[1], row=[0], col=[0])
        ),
    ],
)
def test_a_small_file_that_declares_an_enormous_matrix_is_refused(path, writer):
    writer(path)
    with pytest.raises(DataError, match="GB of memory"):
        load(path)


def test_sparse_indices_are_checked(path):
    write_tenx_hdf5(path)
    with h5py.File(path, "r+") as file:
        file["matrix/indices"][3] = -5
    with pytest.raises(DataError, match="indices do not fit"):
        load(path)


@pytest.mark.parametrize("shuffle", [False, True])
def test_compressed_vectors_are_decompressed_in_chunks(path, monkeypatch, shuffle):
    monkeypatch.setattr("fsel.io.formats.hdf5_access._MIN_PARALLEL_VALUES", 16)
    write_tenx_hdf5(path)
    with h5py.File(path, "r+") as file:
        for name in ("matrix/data", "matrix/indices"):
            values = file.pop(name)[()]
            file.create_dataset(name, data=values, chunks=(7,), compression="gzip", shuffle=shuffle)
    assert_array_equal(load(path).X.toarray(), X)
    with h5py.File(path, "r+") as file:
        file["matrix/indices"][3] += 2**32
    with pytest.raises(DataError, match="beyond the size"):
        load(path)


class PicklePayload:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_is_unpickled(path):
    payload = PicklePayload(path.with_name("executed"))
    for save in (lambda file: pickle.dump(payload, file), lambda file: np.save(file, np.array([[payload]]))):
        build_file_writer(save)(path)
        with pytest.raises(DataError, match="pickle"):
            load(path)
    build_file_writer(lambda file: np.savez(file, X=X, feature_names=np.array([payload] * 7)))(path)
    assert "pickled" in load(path).notes[0]
    assert not os.path.exists(payload.path)


def build_zip(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"X\n\0\0\0\3\0\4", mtime=0), r"\.rds"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"4 2 1\n# a b\n0 1 0 1\n", "`labels`"),
        (build_zip("a.csv", "1,2"), "archive"),
        (
            b"!Series_title\tx\n!series_matrix_table_begin\nID_REF\tGSM1\n!series_matrix_table_end\n",
            "supplementary",
        ),
    ],
)
def test_a_wrong_input_is_explained(write, content, message):
    with pytest.raises(DataError, match=message):
        load(write(content))


def test_a_missing_file_and_a_directory_without_a_matrix(path):
    with pytest.raises(DataError, match="No such file"):
        load(path)
    with pytest.raises(DataError, match=r"no matrix\.mtx"):
        load(path.parent)


@pytest.mark.parametrize(
    "labels",
    [
        Y[None],
        Y[:, None],
        np.eye(3)[Y - 1],
        np.eye(3)[Y - 1].T,
        np.array(list(map(str, Y)), object),
        list(map(str, Y)),
    ],
    ids=["row", "column", "one-hot", "one-hot columns", "cell", "char"],
)
def test_mat_labels_inside_a_struct(path, labels):
    savemat(path, {"s": {"fea": X, "gnd": labels}}, appendmat=False)
    assert_array_equal(load(path).labels.astype(float), Y)


def test_several_matrices_are_listed(path):
    savemat(path, {"train": X, "test": X[:5]}, appendmat=False)
    with pytest.raises(DataError, match=r"train \(18 x 7\), test \(5 x 7\). Choose one with `matrix`"):
        load(path)
    assert load(path, matrix="test").shape == (5, 7)
    with pytest.raises(DataError, match="Did you mean 'test'"):
        load(path, matrix="tests")


def test_a_matlab_table_is_not_taken_for_numbers(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", data=np.ones((6, 1), "u4")).attrs["MATLAB_class"] = np.bytes_("table")
    with pytest.raises(DataError, match=r"MATLAB table.*writetable"):
        load(path)


def test_h5ad_layers_raw_and_obs(path):
    obs = {"kind": pd.Categorical(["a", None, "b"] * 6), "run": pd.array([1, 2, None] * 6, "Int64")}
    obs |= {"x": X[:, 0], "y": X[:, 1]}
    original = anndata.AnnData(X, pd.DataFrame(obs, CELLS), pd.DataFrame(index=GENES))
    original.layers["counts"] = sparse.csr_matrix((X * 10).astype(np.int16))
    original.raw = original
    original[:, :3].copy().write_h5ad(path)
    dataset = load(path, matrix="counts", target="kind", batch="run")
    assert_array_equal(dataset.X.toarray(), (X[:, :3] * 10).astype(int))
    assert (dataset.X.dtype, dataset.X.indices.dtype) == (np.int16, np.int32)
    assert dataset.labels[:3].tolist() == ["a", "", "b"]
    assert_array_equal(dataset.batches[:3], [1, 2, np.nan])
    raw = load(path, matrix="raw")
    assert (raw.feature_names, raw.labels) == (GENES, None)


def test_the_oldest_h5ad_layout(path):
    obs = np.array(list(zip(CELLS, Y - 1, strict=True)), [("index", "S3"), ("kind", "i1")])
    var = np.array([(gene,) for gene in GENES], [("index", "S3")])
    write_hdf5(path, X=X, obs=obs, var=var, **{"uns/kind_categories": np.array(list("abc"), "S")})
    dataset = load(path, target="kind")
    assert (dataset.sample_names, dataset.feature_names, dataset.labels[::6].tolist()) == (
        CELLS,
        GENES,
        list("abc"),
    )


def test_10x_antibodies_are_kept_apart_from_genes(path):
    write_tenx_directory(path, genes="features", types=["Gene Expression"] * 5 + ["Antibody Capture"] * 2)
    dataset = load(path)
    assert (dataset.feature_names, len(dataset.source["files"])) == (GENES[:5], 3)
    assert load(path, matrix="antibody capture").feature_names == GENES[5:]
    assert load(path / "matrix.mtx", matrix="all").shape == X.shape


def test_a_large_loom_matrix_of_zeros_becomes_sparse(path, monkeypatch):
    monkeypatch.setattr("fsel.io.formats.loom._BLOCK_VALUES", 20)
    counts = np.eye(7, 18, dtype=np.float32)
    write_hdf5(path, matrix=counts, **{"row_attrs/Gene": np.array(GENES, "S"), "col_attrs/class": Y})
    assert_array_equal(load(path).X.toarray(), counts.T)


@pytest.mark.parametrize(
    "records",
    [
        "1,'it\\'s',yes,red,a\n?, \"x, y\", no, blue, b, {2} % weighted\n",
        "{0 1, 1 z, 2 yes}\n{0 ?, 3 blue, 4 b}\n",
    ],
)
def test_arff_attribute_types(write, records):
    declared = ["'a b' real", "s string", "f {no, yes}", "colour {red,green,blue}", "kind{a,b}"]
    dataset = load(
        write("@relation r\n" + "".join(f"@attribute {line}\n" for line in declared) + "@data\n" + records)
    )
    assert_array_equal(densify(dataset.X), [[1, 1], [np.nan, 0]])
    assert (dataset.feature_names, dataset.labels.tolist()) == (["a b", "f"], ["a", "b"])
    assert dataset.source["ignored_columns"] == ["s", "colour"]


def test_workbook_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Values are logs."]}).to_excel(book, sheet_name="readme", index=False)
        for sheet in ("one", "two"):
            BY_GENE.to_excel(book, sheet_name=sheet, startrow=2, startcol=1)
    pd.DataFrame({"id": CELLS, "group": Y})[::-1].to_excel(tmp_path / "sheet.xlsx", index=False)
    with pytest.raises(DataError, match="several sheets with data: one, two"):
        load(tmp_path / "book.xlsx")
    dataset = load(tmp_path / "book.xlsx", matrix="two", labels=tmp_path / "sheet.xlsx")
    assert_array_equal(dataset.X, X)
    assert_array_equal(dataset.labels, Y)
