"""Simulated data with planted markers.

python benchmarks/simulate.py cells 100000 20000 cells.h5ad --density 0.05
python benchmarks/simulate.py dense 500 500000 wide.h5
"""

import argparse

import h5py
import numpy as np
from scipy import sparse


def simulate_cells(n, d, density=0.05, n_types=10, markers_per_type=10, seed=0):
    """Return (CSR counts of varying depth, cell types, marker indices).

    A marker averages 1.5 counts in its own type, and has its baseline rate in the others.
    """
    rng = np.random.default_rng(seed)
    profile = rng.lognormal(0, 1.2, d)
    profile /= profile.sum()
    depths = np.geomspace(1, 100 * d, 400)
    depth = np.interp(density, [np.mean(-np.expm1(-depth * profile)) for depth in depths], depths)
    markers = rng.choice(np.flatnonzero(depth * profile < 0.2), (n_types, markers_per_type), replace=False)
    rates = np.tile(depth * profile, (n_types, 1))
    np.put_along_axis(rates, markers, 1.5, axis=1)
    cumulative = np.cumsum(rates, axis=1) / rates.sum(axis=1, keepdims=True)
    inverse_cdf = np.array([np.searchsorted(row, np.arange(2**20) / 2**20) for row in cumulative], np.int32)
    labels = rng.choice(n_types, n, p=rng.dirichlet(np.full(n_types, 8)))
    blocks = []
    for block in np.array_split(labels, -(-n // 5000)):
        rows = np.repeat(np.arange(len(block)), rng.poisson(depth * rng.lognormal(-0.045, 0.3, len(block))))
        molecules = rows * d + inverse_cdf[block[rows], rng.integers(2**20, size=len(rows))]
        flat_indices, counts = np.unique(molecules.astype(np.uint32), return_counts=True)
        indptr = np.searchsorted(flat_indices, np.arange(len(block) + 1, dtype=np.uint32) * d).astype(
            np.int32
        )
        arrays = (counts.astype(np.float32), (flat_indices % d).astype(np.int32), indptr)
        blocks.append(sparse.csr_array(arrays, shape=(len(block), d)))
    return sparse.vstack(blocks, format="csr"), labels, np.sort(markers.ravel())


def simulate_dense(n, d, n_classes=4, n_markers=100, seed=0, dtype=np.float64):
    """Return (standard normal noise with each marker raised by 4 in one class, labels, marker indices)."""
    rng = np.random.default_rng(seed)
    X, labels = rng.standard_normal((n, d), dtype), rng.permutation(n) % n_classes
    markers = np.sort(rng.choice(d, min(n_markers, d // 2), replace=False))
    X[:, markers] += 4 * (labels[:, None] == np.arange(len(markers)) % n_classes)
    return X, labels, markers


def simulate_expression(n, d, n_classes=4, seed=0):
    """Return (values like log expression, labels, marker indices): correlated features and weak class effects."""
    rng = np.random.default_rng(seed)
    X, labels = rng.standard_normal((n, d)), rng.permutation(n) % n_classes
    X += rng.standard_normal((n, 10)) @ rng.normal(0, 0.2, (10, d))
    markers = np.sort(rng.choice(d, min(150, d // 2), replace=False))
    X[:, markers] += rng.normal(0, 0.3, (n_classes, len(markers)))[labels]
    return X * rng.lognormal(-0.5, 0.3, d) + rng.uniform(4, 10, d), labels, markers


def write_dataset(path, X, labels, markers):
    """Write h5ad for sparse data and plain HDF5 for dense data, with the attribute `markers`."""
    if sparse.issparse(X):
        import anndata

        cells = anndata.AnnData(X)
        cells.obs["label"] = labels
        cells.var_names = [f"gene{index}" for index in range(X.shape[1])]
        cells.write_h5ad(path)
    with h5py.File(path, "a" if sparse.issparse(X) else "w") as file:
        if not sparse.issparse(X):
            file["X"], file["Y"] = X, labels
        file.attrs["markers"] = markers


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=["cells", "dense"])
    parser.add_argument("samples", type=int)
    parser.add_argument("features", type=int)
    parser.add_argument("path")
    parser.add_argument("--density", type=float, default=0.05)
    arguments = parser.parse_args()
    shape = arguments.samples, arguments.features
    is_sparse = arguments.kind == "cells"
    write_dataset(
        arguments.path, *(simulate_cells(*shape, arguments.density) if is_sparse else simulate_dense(*shape))
    )
