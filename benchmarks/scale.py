"""Whole-process time, memory and markers found on large simulated files, which are written to DIRECTORY once.

python benchmarks/scale.py DIRECTORY [--data cells,million,four-million,wide,growth,scanpy] [--methods auto,hvg]
"""

import argparse
import sys
from pathlib import Path

import h5py
from measure import FSEL, build_python_command, measure_command, print_header, print_row

from fsel.selectors.registry import get_methods

SPARSE_METHODS = ("auto", "lapscore", "spec", "hvg", "mcfs", "ndfs")
DENSE_METHODS = ("auto", "lapscore", "spec", "mcfs", "ndfs", "udfs", "mpmr")
STREAMING_METHODS = [name for name, method in get_methods().items() if method.streams]
MAX_SIMULATED_CELLS = 1_000_000  # a larger file repeats these
# kind, samples, features, density, methods
SUITES = {
    "cells": [("cells", 100_000, 20_000, 0.05, SPARSE_METHODS)],
    "million": [("cells", 1_000_000, 20_000, 0.02, STREAMING_METHODS)],
    "four-million": [("cells", 4_000_000, 20_000, 0.02, STREAMING_METHODS)],
    "wide": [("dense", 500, 500_000, 1, DENSE_METHODS)],
    "growth": [("cells", 10_000, 20_000, 0.05, SPARSE_METHODS), ("dense", 500, 50_000, 1, DENSE_METHODS)],
    "scanpy": [("cells", 100_000, 20_000, 0.05, ("scanpy",))],
}
SCANPY_SCRIPT = """
import scanpy as sc
cells = sc.read_h5ad({path!r})
sc.pp.normalize_total(cells, target_sum=1e4)
sc.pp.log1p(cells)
sc.pp.highly_variable_genes(cells, flavor="seurat", n_top_genes=100)
print(*cells.var["highly_variable"].to_numpy().nonzero()[0])
"""


def prepare_input(directory, kind, n, d, density):
    path = directory / f"{kind}-{n}x{d}.{'h5ad' if kind == 'cells' else 'h5'}"
    if path.exists():
        return path
    if n > MAX_SIMULATED_CELLS:
        source = prepare_input(directory, kind, MAX_SIMULATED_CELLS, d, density)
        write_repeated_cells(source, path, n // MAX_SIMULATED_CELLS)
    else:
        script = Path(__file__).with_name("simulate.py")
        measure_command([sys.executable, script, kind, n, d, path, "--density", density], 1)
    return path


def write_repeated_cells(source, destination, count):
    from anndata.experimental import concat_on_disk

    concat_on_disk([source] * count, destination, index_unique="-")
    with h5py.File(source) as original, h5py.File(destination, "a") as file:
        file.attrs["markers"] = original.attrs["markers"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--data", default=",".join(SUITES))
    parser.add_argument("--methods")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    print_header("data", "method", "seconds", "CPU seconds", "GB", "markers in the top 100")
    for kind, n, d, density, methods in (job for name in arguments.data.split(",") for job in SUITES[name]):
        path = prepare_input(arguments.directory, kind, n, d, density)
        with h5py.File(path) as file:
            markers = set(file.attrs["markers"].tolist())
        for method in methods:
            if arguments.methods and method not in arguments.methods.split(","):
                continue
            command = [FSEL, "rank", path, "-m", method, "-k", 100, "--only", "index"]
            run = measure_command(
                build_python_command(SCANPY_SCRIPT.format(path=str(path))) if method == "scanpy" else command
            )
            marker_count = len(markers.intersection(map(int, run.stdout.split())))
            figures = f"{run.seconds:.1f}", f"{run.cpu_seconds:.1f}", f"{run.megabytes * 2**20 / 1e9:.2f}"
            print_row(f"{n:,} × {d:,} {kind}", method, *figures, marker_count)


if __name__ == "__main__":
    main()
