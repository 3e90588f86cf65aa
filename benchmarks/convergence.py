"""The iterative methods with default parameters, and what changes when they run ten times longer.

python benchmarks/convergence.py DIRECTORY [--only ndfs,udfs]     DIRECTORY holds the survey's MAT files.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from measure import print_header, print_row

import fsel
from fsel.selectors.registry import get_methods

LABELED_FRACTION = 0.2  # for the semi-supervised methods


def measure_convergence(method, data):
    """Return (converged, iterations, CPU seconds, the number of the top 100 that a longer run replaces)."""
    labels = np.unique(data.labels, return_inverse=True)[1]
    if method.supervision == "semi-supervised":
        labels = np.where(np.random.default_rng(0).random(len(labels)) < LABELED_FRACTION, labels, np.nan)
    rank = partial(fsel.rank, data.X, labels, method=method.name, k=100, target_type="classes")
    start = time.process_time()
    ranking = rank()
    seconds = time.process_time() - start
    longer = rank(tol=0, max_iter=10 * ranking.iterations)
    return ranking.converged, ranking.iterations, seconds, len(set(ranking.indices) - set(longer.indices))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--only", help="method names, comma-separated")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fsel.FselWarning)  # a run with no tolerance never converges
    warnings.simplefilter("error", RuntimeWarning)
    datasets = {path.stem: fsel.load(path) for path in sorted(arguments.directory.glob("*.mat"))}
    print_header("method", "converged", "iterations", "max CPU seconds", "max changes in the top 100")
    for name, method in get_methods().items():
        is_iterative = {"max_iter", "tol"} <= {parameter.name for parameter in method.parameters}
        if (
            not is_iterative
            or method.survival_target
            or (arguments.only and name not in arguments.only.split(","))
        ):
            continue
        converged, iterations, seconds, changes = np.array(
            [measure_convergence(method, data) for data in datasets.values()]
        ).T
        slowest, least_stable = (list(datasets)[values.argmax()] for values in (seconds, changes))
        print_row(
            name,
            f"{converged.sum():.0f} of {len(datasets)}",
            f"{iterations.min():.0f} to {iterations.max():.0f}",
            f"{seconds.max():.1f} ({slowest})",
            f"{changes.max():.0f} ({least_stable})" if changes.any() else 0,
        )


if __name__ == "__main__":
    main()
