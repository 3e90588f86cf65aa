"""The recall of the approximate neighbor search, and its effect on the ACC of the graph methods.

python benchmarks/approximate.py FILE...     Single-cell counts with labels.
"""

import sys
from statistics import fmean

import numpy as np
from measure import print_header, print_row
from scipy.sparse import csr_array

import fsel
from fsel.linalg.neighbors import compute_search_space, find_approximate_neighbors, find_exact_neighbors
from fsel.linalg.workspace import Workspace

METHODS = ("lapscore", "spec", "mcfs", "ndfs")
MAX_EXACT_CELLS = 10_000
NEIGHBORS = 5


def compute_recall(counts):
    """Compare both searches in the space of the principal components."""
    values = counts.multiply(1e4 / counts.sum(axis=1)[:, None]).tocsr().log1p()
    workspace = Workspace(values, np.flatnonzero(values.sum(axis=0)))
    points = compute_search_space(workspace.matrix, "euclidean", workspace.get_components)
    exact, approximate = (
        search(points, NEIGHBORS, workspace.row_ranks).indices
        for search in (find_exact_neighbors, find_approximate_neighbors)
    )
    return (exact[:, :, None] == approximate[:, None]).any(axis=2).mean()


def compute_accuracy(dataset, method, search):
    rows = fsel.evaluate(dataset, method=method, normalize="lognorm", search=search)
    return 100 * fmean(row["acc"] for row in rows if row["method"] == method)


def main(paths):
    print_header("cells", "recall", *(f"`{method}`: exact / approximate" for method in METHODS))
    for path in paths:
        dataset = fsel.load(path)
        n_cells = dataset.X.shape[0]
        accuracies = (
            " / ".join(
                f"{compute_accuracy(dataset, method, search):.1f}" for search in ("exact", "approximate")
            )
            if n_cells <= MAX_EXACT_CELLS
            else ""
            for method in METHODS
        )
        print_row(f"{n_cells:,}", f"{compute_recall(csr_array(dataset.X)):.1%}", *accuracies)


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
