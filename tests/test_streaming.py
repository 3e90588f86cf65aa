"""Streamed inputs give the results of loaded ones, locally and on a Dask cluster."""

import json
import os
import warnings

import anndata
import h5py
import numpy as np
import pytest
from scipy import sparse

import fsel
from fsel.errors import DataError
from fsel.io.config import LoadConfig
from fsel.io.formats.block_readers import FileBlockReader
from fsel.io.load import load_dataset
from fsel.linalg.storage import compute_column_moments
from fsel.linalg.streaming import StreamedValues, load_values
from fsel.selectors.registry import get_methods
from fsel.utils.executor import use_scheduler
from fsel.utils.name_array import NameArray

STREAMING_METHODS = [name for name, method in get_methods().items() if method.streams]
N_CELLS, N_GENES = 600, 300


def simulate_cells():
    rng = np.random.default_rng(0)
    types = rng.integers(3, size=N_CELLS)
    rates = np.tile(rng.lognormal(-2, 1, N_GENES), (3, 1))
    rates[np.arange(30) % 3, np.arange(30)] += 3
    counts = rng.poisson(rates[types] * rng.lognormal(0, 0.3, (N_CELLS, 1))).astype(np.float32)
    counts[[7, 400]] = 0
    cells = anndata.AnnData(sparse.csr_matrix(counts), layers={"counts": sparse.csr_matrix(counts)})
    cells.obs_names = [f"cell{index}" for index in range(N_CELLS)]
    cells.var_names = [f"gene{index}" for index in range(N_GENES)]
    cells.obs["label"] = np.array(["B", "T", "NK"])[types]
    cells.obs["lane"] = np.array(["a", "b"])[rng.integers(2, size=N_CELLS)]
    return cells


def write_tenx(path, cells):
    """The file also has two antibody features, which are not read by default."""
    counts = sparse.hstack([np.full((N_CELLS, 2), 500), cells.X], format="csr").astype(np.int32)
    with h5py.File(path, "w") as file:
        group = file.create_group("matrix")
        for name in ("data", "indices", "indptr"):
            group.create_dataset(
                name, data=getattr(counts, name), chunks=(97,), compression="gzip", shuffle=True
            )
        group["shape"], group["barcodes"] = counts.shape[::-1], np.array(cells.obs_names, "S")
        group["features/name"] = np.array(["CD3", "CD4", *cells.var_names], "S")
        group["features/feature_type"] = np.array(
            ["Antibody Capture"] * 2 + ["Gene Expression"] * N_GENES, "S"
        )


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory, cells = tmp_path_factory.mktemp("streaming"), simulate_cells()
    paths = {
        name: directory / name for name in ("cells.h5ad", "dense.h5ad", "cells.zarr", "tenx.h5", "sheet.csv")
    }
    cells.obs.to_csv(paths["sheet.csv"], index_label="cell")
    cells.write_h5ad(paths["cells.h5ad"])
    with warnings.catch_warnings(action="ignore"):  # about the default zarr format
        cells.write_zarr(paths["cells.zarr"])
    write_tenx(paths["tenx.h5"], cells)
    cells.X = cells.X.toarray()
    cells.write_h5ad(paths["dense.h5ad"], compression="gzip")
    return paths


@pytest.fixture
def enable_streaming(monkeypatch):
    """Return a function after which every matrix is streamed in small blocks. It returns the list of blocks read."""

    def enable():
        blocks_read, read_block = [], FileBlockReader.read_block
        monkeypatch.setattr("fsel.linalg.streaming._MAX_LOADED_MEMORY_FRACTION", 0)
        monkeypatch.setattr("fsel.linalg.storage.BLOCK_VALUES", 4000)
        monkeypatch.setattr("fsel.utils.threads._thread_limit", 2)
        for module in ("io.conversion", "utils.name_array"):
            monkeypatch.setattr(f"fsel.{module}.CHUNK_NAMES", 256)
        monkeypatch.setattr("fsel.io.formats.hdf5_access._MIN_PARALLEL_VALUES", 1000)
        monkeypatch.setattr(
            FileBlockReader,
            "read_block",
            lambda self, index: blocks_read.append(index) or read_block(self, index),
        )
        return blocks_read

    return enable


def open_streamed(path):
    values = load_dataset(path, LoadConfig(), may_stream=True).X
    assert isinstance(values, StreamedValues)
    return values


def assert_same_ranking(actual, expected):
    assert actual.names == expected.names and actual.notes == expected.notes
    np.testing.assert_allclose(actual.scores, expected.scores, rtol=1e-6)


def test_streaming_methods():
    assert set(STREAMING_METHODS) == {
        "auto",
        "variance",
        "hvg",
        "deviance",
        "fisher",
        "fscore",
        "moderated-f",
    }


@pytest.mark.parametrize("method", STREAMING_METHODS)
@pytest.mark.parametrize(
    ("name", "options"),
    [("cells.h5ad", {}), ("cells.h5ad", {"batch": "lane"}), ("dense.h5ad", {}), ("tenx.h5", {})],
)
def test_ranking_equals_that_in_memory(files, storage_is_kept, enable_streaming, method, name, options):
    options = {"method": method, "k": 20, "labels": files["sheet.csv"], "target": "label", **options}
    expected = fsel.rank(files["cells.h5ad" if name == "dense.h5ad" else name], **options)
    blocks_read = enable_streaming()
    assert_same_ranking(fsel.rank(files[name], **options), expected)
    assert blocks_read


@pytest.fixture
def storage_is_kept(monkeypatch):
    monkeypatch.setattr("fsel.preprocessing.pipeline.convert_storage_format", lambda values: values)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cells.zarr", {"method": "deviance", "matrix": "counts"}),
        ("cells.zarr", {"method": "fisher", "target": "label", "batch": "lane"}),
        ("cells.h5ad", {"method": "hvg", "flavor": "seurat_v3"}),
        ("cells.h5ad", {"method": "hvg", "flavor": "pearson_residuals"}),
        ("cells.h5ad", {"method": "hvg", "normalize": "log"}),
        ("cells.h5ad", {"method": "variance", "normalize": "none", "exclude": ["gene1"]}),
        ("cells.h5ad", {"method": "variance", "normalize": "tmm"}),
        ("cells.h5ad", {"method": "moderated-f", "contrast": ["B", "T"]}),
        ("cells.h5ad", {"method": "auto", "k": "auto"}),
    ],
)
def test_options_give_the_result_in_memory(files, storage_is_kept, enable_streaming, name, options):
    options = {"k": 20, **options}
    expected = fsel.rank(files[name], **options)
    blocks_read = enable_streaming()
    assert_same_ranking(fsel.rank(files[name], **options), expected)
    assert blocks_read


@pytest.mark.parametrize("method", STREAMING_METHODS)
def test_method_never_loads_most_of_the_matrix(files, enable_streaming, monkeypatch, method):
    enable_streaming()
    monkeypatch.setattr("fsel.clustering.row_sample._MAX_ROWS", 100)
    monkeypatch.setattr("fsel.selectors.auto.group_means._ASSIGNMENT_CHUNK_ROWS", 100)
    loaded_rows, load = [], StreamedValues.load
    monkeypatch.setattr(StreamedValues, "load", lambda self: loaded_rows.append(self.shape[0]) or load(self))
    monkeypatch.setattr("fsel.preprocessing.assay._MAX_PROFILED_VALUES", 100 * N_GENES)
    assert len(fsel.rank(files["cells.h5ad"], method=method, k=10)) == 10
    assert max(loaded_rows) <= 100


@pytest.mark.parametrize("name", ["cells.h5ad", "dense.h5ad", "cells.zarr", "tenx.h5"])
def test_inspect_and_subset(cli, files, enable_streaming, tmp_path, name):
    (ranking := tmp_path / "genes.txt").write_text("gene20\ngene3\ngene11\n")

    def run_commands(output):
        assert cli("subset", files[name], "--ranking", ranking, "-o", output).code == 0
        return json.loads(cli("inspect", files[name], "--json").out), anndata.read_h5ad(output)

    expected_summary, expected = run_commands(tmp_path / "loaded.h5ad")
    blocks_read = enable_streaming()
    summary, subset = run_commands(tmp_path / "streamed.h5ad")
    assert blocks_read and summary == expected_summary
    assert subset.obs.equals(expected.obs) and list(subset.var_names) == ["gene20", "gene3", "gene11"]
    np.testing.assert_allclose(sparse.csr_array(subset.X).toarray(), sparse.csr_array(expected.X).toarray())
    assert all((subset.layers[key] != expected.layers[key]).nnz == 0 for key in expected.layers)


def test_annotated_output_and_page(cli, files, enable_streaming, tmp_path):
    blocks_read = enable_streaming()
    result = cli(
        "rank", files["cells.zarr"], "-k", 9, "-o", tmp_path / "out.h5ad", "--html", tmp_path / "page.html"
    )
    annotated = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert result.code == 0 and blocks_read and annotated.var["fsel_selected"][:30].sum() == 9
    assert (annotated.X != simulate_cells().X).nnz == 0 and "gene" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.zarr", "tenx.h5"])
def test_compact_sample_names_join_and_are_written(
    cli, files, storage_is_kept, enable_streaming, tmp_path, name
):
    labels = simulate_cells().obs["label"]

    def run_jobs():
        assert cli("rank", files[name], "-k", 9, "--assignments", tmp_path / "groups.json").code == 0
        rankings = [fsel.rank(files[name], y, method="fisher", k=9).names for y in (labels, labels[::-1])]
        return json.loads((tmp_path / "groups.json").read_text()), rankings

    expected = run_jobs()
    enable_streaming()
    assert isinstance(load_dataset(files[name], LoadConfig(), may_stream=True).sample_names, NameArray)
    assert run_jobs() == expected and expected[0][7] == {"sample": "cell7", "group": None}


@pytest.mark.parametrize("seed", range(5))
def test_selections_of_rows_and_columns_compose(files, enable_streaming, seed):
    enable_streaming()
    rng, streamed, expected = (
        np.random.default_rng(seed),
        open_streamed(files["cells.h5ad"]),
        simulate_cells().X,
    )
    factors = rng.uniform(1, 2, N_CELLS)
    streamed = streamed.map_values(
        lambda data, factor: np.multiply(data, factor, out=data), factors, np.float64
    )
    expected = expected.toarray() * factors[:, None]
    for _ in range(2):
        rows, columns = rng.random(len(expected)) < 0.6, rng.permutation(expected.shape[1])[:-50]
        streamed, expected = streamed[rows][:, columns], expected[rows][:, columns]
    assert isinstance(streamed, StreamedValues)
    np.testing.assert_array_equal(load_values(streamed).toarray(), expected)
    repeated_rows = rng.integers(len(expected), size=50)
    np.testing.assert_array_equal(streamed[repeated_rows].toarray(), expected[repeated_rows])


def test_moments_of_columns_with_a_large_offset(enable_streaming, tmp_path):
    X = np.random.default_rng(0).standard_normal((50, 4)) * [1, 1, 0, 1] + [0, 1e9, 0.1, -1e6]
    anndata.AnnData(X).write_h5ad(tmp_path / "offset.h5ad")
    enable_streaming()
    mean, variances = compute_column_moments(open_streamed(tmp_path / "offset.h5ad"))
    np.testing.assert_allclose(mean, X.mean(axis=0))
    np.testing.assert_allclose(variances, (X - X[0]).var(axis=0), rtol=1e-12)


def test_missing_values_are_reported_and_filled(enable_streaming, tmp_path):
    cells = simulate_cells()
    cells.X.data[5000] = np.nan
    cells.write_h5ad(path := tmp_path / "missing.h5ad")
    with pytest.raises(DataError) as expected_error:
        fsel.rank(path, method="variance")
    expected = fsel.rank(path, method="variance", k=20, missing="mean")
    enable_streaming()
    with pytest.raises(DataError) as error:
        fsel.rank(path, method="variance")
    assert str(error.value) == str(expected_error.value)
    assert_same_ranking(fsel.rank(path, method="variance", k=20, missing="mean"), expected)


def test_damaged_and_changed_files_are_errors(enable_streaming, tmp_path):
    simulate_cells().write_h5ad(path := tmp_path / "cells.h5ad")
    enable_streaming()
    streamed = open_streamed(path)
    with h5py.File(path, "r+") as file:
        file["X/indices"][-1] = N_GENES
    os.utime(path, (0, 0))
    with pytest.raises(DataError, match="changed while it was being read"):
        load_values(streamed)
    with pytest.raises(DataError, match="damaged"):
        fsel.rank(path, method="variance")


def test_load_returns_values_in_memory(files, enable_streaming):
    enable_streaming()
    assert sparse.issparse(fsel.load(files["cells.h5ad"]).X)


def test_other_methods_refuse_what_does_not_fit_and_name_those_that_stream(cli, files, monkeypatch):
    monkeypatch.setattr("fsel.utils.memory._UNCHECKED_BYTES", 0)
    monkeypatch.setattr("fsel.utils.memory.get_memory_limit", lambda: 100_000)
    result = cli("rank", files["cells.h5ad"], "-m", "lapscore")
    assert result.code == 1 and all(name in result.err for name in STREAMING_METHODS)


def test_cluster_runs_blocks_and_resamples_and_survives_a_killed_worker(
    files, dask_cluster, enable_streaming, planted, tmp_path
):
    workers = [dask_cluster.start_worker() for _ in range(2)]
    X, y, _ = planted
    evaluation = {"method": "fisher", "k": 3, "task": "classify", "repeats": 2, "permutations": 3}
    stability = {"method": "fisher", "k": 3, "stability": 6}
    expected_tables = fsel.evaluate(X, y, **evaluation).table(), fsel.rank(X, y, **stability).table()
    blocks_read, path, address = enable_streaming(), files["tenx.h5"], dask_cluster.address
    expected = {method: fsel.rank(path, method=method, k=20) for method in ("auto", "deviance")}
    streamed = open_streamed(files["cells.h5ad"])
    dask_cluster.client.wait_for_workers(2, timeout=120)

    blocks_read.clear()
    assert_same_ranking(fsel.rank(path, method="auto", k=20, scheduler=address), expected["auto"])
    assert len(blocks_read) <= 2  # a pass over one block is local
    victim = workers[0].pid

    def sum_block(_, block):
        if os.getpid() == victim:
            os._exit(1)
        return float(block.sum())

    with use_scheduler(address):
        while workers[0].poll() is None:
            assert sum(streamed.map_blocks(sum_block)) == simulate_cells().X.sum()
    assert_same_ranking(fsel.rank(path, method="deviance", k=20, scheduler=address), expected["deviance"])
    np.testing.assert_equal(fsel.evaluate(X, y, **evaluation, scheduler=address).table(), expected_tables[0])
    np.testing.assert_equal(fsel.rank(X, y, **stability, scheduler=address).table(), expected_tables[1])
