"""How often `auto` finds planted markers despite an artifact, and `-k auto` finds no structure in noise.

python benchmarks/robustness.py [--seeds N]
"""

import argparse
import warnings

import numpy as np

import fsel

SHAPES = [(30, 30), (60, 300), (100, 1000)]
LAYOUTS = ["line", "simplex"]
CLUSTER_COUNTS = {"c = 2": 2, "c = 5": 5, "c = 8": 8, "c estimated": "auto"}
ARTIFACTS = [
    "none",
    "exact triplicates",
    "five technical replicates",
    "timestamp column",
    "age column",
    "outlying sample",
    "sentinels in one sample",
    "sentinels in 1% of values",
    *CLUSTER_COUNTS,
]
NOISE_KINDS = [
    "normal",
    "outlying sample",
    "duplicates",
    "sample offsets",
    "varying depth",
    "varying depth, raw",
]


def add_artifact(X, artifact, rng):
    n_samples = len(X)
    match artifact:
        case "exact triplicates":
            return np.repeat(X, 3, axis=0)
        case "duplicates":
            return np.vstack([X, X[: n_samples // 2]])
        case "five technical replicates":
            return rng.normal(np.repeat(X, 5, axis=0), 0.2)
        case "timestamp column":
            X[:, -1] = 1.7e12 + 3e10 * rng.random(n_samples)
        case "age column":
            X[:, -1] = rng.normal(50, 15, n_samples)
        case "outlying sample":
            X[7] *= 100
        case "sentinels in one sample":
            X[7, :3] = 9999
        case "sentinels in 1% of values":
            X[rng.random(X.shape) < 0.01] = -999
        case "sample offsets":
            X += rng.standard_normal((n_samples, 1))
    return X


def finds_markers(artifact, shape, layout, seed):
    """Whether the markers of three groups rank first: 5 shared ones on a line, or 3 for each group in a simplex."""
    rng = np.random.default_rng(seed)
    X, groups = rng.standard_normal(shape), np.arange(shape[0])[:, None] % 3
    shifts = np.tile(groups, 5) if layout == "line" else groups == np.arange(9) % 3
    n_markers = shifts.shape[1]
    X[:, :n_markers] += 4 * shifts
    ranking = fsel.rank(add_artifact(X, artifact, rng), k=n_markers, clusters=CLUSTER_COUNTS.get(artifact, 3))
    return bool((ranking.indices < n_markers).all())


def simulate_noise(kind, shape, seed):
    """Return data without groups, and the options with which to rank it."""
    rng = np.random.default_rng(seed)
    if not kind.startswith("varying depth"):
        return add_artifact(rng.standard_normal(shape), kind, rng), {}
    counts = rng.poisson(np.outer(rng.lognormal(0, 0.6, shape[0]), rng.lognormal(0.5, 1.2, shape[1])))
    return counts, {"normalize": "none" if kind.endswith("raw") else "lognorm"}


def selects_nothing(kind, shape, seed):
    X, options = simulate_noise(kind, shape, seed)
    return len(fsel.rank(X, k="auto", **options)) == 0


def main():
    from measure import print_header, print_row

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore", fsel.FselWarning)
    shape_names = [f"{n} × {d:,}" for n, d in SHAPES]
    print(f"\nRuns of {len(seeds)} in which all markers rank first.\n")
    print_header("artifact", *shape_names)
    for artifact in ARTIFACTS:
        runs = [(LAYOUTS[seed % 2], seed) for seed in seeds]
        print_row(artifact, *(sum(finds_markers(artifact, shape, *run) for run in runs) for shape in SHAPES))
    print(f"\nRuns of {len(seeds)} in which `-k auto` selects nothing.\n")
    print_header("noise", *shape_names)
    for kind in NOISE_KINDS:
        print_row(kind, *(sum(selects_nothing(kind, shape, seed) for seed in seeds) for shape in SHAPES))


if __name__ == "__main__":
    main()
