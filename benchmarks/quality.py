"""The quality of the features of `auto` and its rivals, as the Markdown tables of docs/auto.md.

python benchmarks/quality.py DATA [omics] [survey] [cells] [rare] [time] [--methods A,B]

DATA holds the directories omics/, survey/ and more/. Without the name of a part, all parts run.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from measure import FSEL, measure_command, print_header, print_row
from omics_studies import TRANSFORMS, list_studies
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import fsel
from fsel.clustering.agreement import build_contingency_table, compute_matched_accuracy
from fsel.clustering.kmeans import run_kmeans
from fsel.linalg.storage import densify

MAX_STUDY_SAMPLES = 1000
KMEANS_RUNS = 20
METHODS = {
    "auto": {},
    "auto without c": {"clusters": "auto"},
    "variance": {"method": "variance"},
    "sparse-kmeans": {"method": "sparse-kmeans"},
    "ndfs": {"method": "ndfs"},
}
COUNT_METHODS = {
    "deviance": {"method": "deviance"},
    "hvg seurat": {"method": "hvg"},
    "hvg seurat_v3": {"method": "hvg", "flavor": "seurat_v3"},
    "hvg pearson_residuals": {"method": "hvg", "flavor": "pearson_residuals"},
}


def load_arrays(path, transform="none", max_samples=None):
    """Return (raw values, transformed values, class codes)."""
    dataset = fsel.load(path)
    raw, rows = densify(dataset.X).astype(np.float64), slice(max_samples)
    return (
        raw[rows],
        TRANSFORMS[transform](raw)[rows],
        np.unique(dataset.labels[rows], return_inverse=True)[1],
    )


def load_study(directory, study):
    return load_arrays(directory / f"{study['name']}.mat", study["transform"], MAX_STUDY_SAMPLES)


def score_columns(X, y, with_neighbors=True):
    """Return the k-means ACC and, if requested, the plain and balanced 5-NN accuracy, in percent."""
    runs = run_kmeans(X, y.max() + 1, KMEANS_RUNS, 0).labels
    scores = [np.mean([compute_matched_accuracy(build_contingency_table(y, labels)) for labels in runs])]
    if with_neighbors:
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        predictions = cross_val_predict(KNeighborsClassifier(5), X, y, cv=folds)
        scores += [np.mean(predictions == y), balanced_accuracy_score(y, predictions)]
    return 100 * np.array(scores)


def select_features(X, y, k, options, seed):
    """Return the top `k` columns. The method receives the number of classes, and no labels."""
    defaults = {"normalize": "none", "seed": seed}
    if options.get("method", "auto") in ("auto", "sparse-kmeans", "ndfs"):
        defaults["clusters"] = int(y.max()) + 1
    return fsel.rank(X, k=k, **(defaults | options)).indices


def compute_gains(X, y, sizes, methods, seed, with_neighbors=True):
    """Return each method's scores less those of all features, averaged over `sizes`."""
    baseline, gains = score_columns(X, y, with_neighbors), []
    for options in methods.values():
        order = select_features(X, y, max(sizes), options, seed)
        gains.append(
            np.mean([score_columns(X[:, order[:k]], y, with_neighbors) for k in sizes], axis=0) - baseline
        )
    return np.array(gains)


def report_omics(data, methods, seed):
    print("\nOmics studies: ACC gain over all features, for k = 50, 100 and 300.\n")
    print_header("study", *methods)
    gains = []
    for study in list_studies(data / "omics"):
        gains.append(compute_gains(*load_study(data / "omics", study)[1:], (50, 100, 300), methods, seed))
        print_row(study["name"], *(f"{gain:+.1f}" for gain in gains[-1][:, 0]))
    is_held_out = np.arange(len(gains)) % 3 == 2
    subsets = {"all": slice(None), "development": ~is_held_out, "held out": is_held_out}
    print("\nMean ACC gain / mean 5-NN gain / studies that lose over 5 ACC points.\n")
    print_header("method", *subsets)
    for name, method_gains in zip(methods, np.swapaxes(gains, 0, 1), strict=True):
        parts = (method_gains[rows] for rows in subsets.values())
        print_row(
            name, *(f"{p[:, 0].mean():+.1f} / {p[:, 1].mean():+.1f} / {np.sum(p[:, 0] < -5)}" for p in parts)
        )


def report_survey(data, methods, seed):
    print("\nThe survey's sets: ACC gain over all features, for k = 50, 100, …, 300.\n")
    print_header("data", *methods)
    gains = []
    for path in sorted((data / "survey").glob("*.mat"), key=lambda path: path.stem.casefold()):
        gains.append(compute_gains(*load_arrays(path)[1:], range(50, 301, 50), methods, seed, False)[:, 0])
        print_row(path.stem, *(f"{gain:+.1f}" for gain in gains[-1]))
    print_row("**mean**", *(f"**{gain:+.1f}**" for gain in np.mean(gains, axis=0)))


def report_cells(data, methods, seed):
    """The count methods receive raw counts, and all methods are scored on the log-normalized values."""
    methods = methods | COUNT_METHODS

    def score_methods(raw, X, y):
        orders = (
            select_features(raw if name in COUNT_METHODS else X, y, 100, options | normalize(name), seed)
            for name, options in methods.items()
        )
        return [[score_columns(X[:, order[:k]], y)[::2] for k in (50, 100)] for order in orders]

    def normalize(name):
        return {"normalize": "auto"} if name in COUNT_METHODS else {}

    studies = [
        study
        for study in list_studies(data / "omics")
        if study["domain"] == "single-cell" and study["value_scale"] == "raw counts"
    ]
    study_scores = np.mean([score_methods(*load_study(data / "omics", study)) for study in studies], axis=0)
    bladder_scores = score_methods(*load_arrays(data / "more" / "mouse_bladder.h5", "log1p_cp10k"))
    print(
        f"\nACC / balanced 5-NN accuracy on {len(studies)} single-cell studies with counts, and on the bladder.\n"
    )
    print_header("method", "studies, k = 50", "studies, k = 100", "bladder, k = 50", "bladder, k = 100")
    for name, first, second in zip(methods, study_scores, bladder_scores, strict=True):
        print_row(name, *(f"{acc:.1f} / {balanced:.1f}" for acc, balanced in (*first, *second)))


def simulate_rare_type(seed, n_cells=2000, n_genes=5000, n_markers=10):
    """Return overdispersed counts of five types, the last being 2% of the cells, and each type's markers."""
    rng = np.random.default_rng(seed)
    types = rng.permutation(np.repeat(np.arange(5), (n_cells * np.array([40, 28, 20, 10, 2])) // 100))
    rates = np.tile(rng.lognormal(-2, 1.2, n_genes), (5, 1))
    markers = rng.choice(np.flatnonzero(rates[0] < 0.3), (5, n_markers), replace=False)
    np.put_along_axis(rates, markers, 3.0, axis=1)
    depths = rng.lognormal(0, 0.3, (len(types), 1))
    return rng.poisson(rates[types] * depths * rng.gamma(4, 1 / 4, (len(types), n_genes))), markers


def report_rare_type(data, methods, seed, n_draws=5):
    print(
        f"\nOf the 10 markers of a type that is 2% of 2,000 cells, the mean number found in {n_draws} draws.\n"
    )
    print_header("method", "k = 50", "k = 100")
    draws = [simulate_rare_type(seed + draw) for draw in range(n_draws)]
    for name, options in (methods | COUNT_METHODS).items():
        hits = []
        for counts, markers in draws:
            order = select_features(counts, np.arange(5), 100, options | {"normalize": "lognorm"}, seed)
            hits.append([np.isin(markers[-1], order[:k]).sum() for k in (50, 100)])
        print_row(name, *(f"{value:.1f}" for value in np.mean(hits, axis=0)))


def report_times(data, methods, seed):
    print("\n`fsel rank FILE` as a whole process, in seconds (CPU seconds).\n")
    print_header("data", "c given", "c estimated")
    for path in sorted((data / "survey").glob("*.mat")):
        runs = [measure_command([FSEL, "rank", path, *extra]) for extra in ([], ["-c", "auto"])]
        print_row(path.stem, *(f"{run.seconds:.1f} ({run.cpu_seconds:.1f})" for run in runs))


def main():
    parts = {
        "omics": report_omics,
        "survey": report_survey,
        "cells": report_cells,
        "rare": report_rare_type,
        "time": report_times,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--methods", default=",".join(METHODS))
    parser.add_argument("--seed", type=int, default=0, help="the seed of the selectors")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"Unknown part: {', '.join(sorted(unknown))}.")
    methods = {name: METHODS[name] for name in arguments.methods.split(",")}
    warnings.simplefilter("ignore", UserWarning)
    for name in arguments.parts or parts:
        parts[name](arguments.data, methods, arguments.seed)


if __name__ == "__main__":
    main()
