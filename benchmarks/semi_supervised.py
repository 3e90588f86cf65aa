"""Each semi-supervised method against the Fisher score on the labeled rows alone, with 10% of the labels.

python benchmarks/semi_supervised.py DIRECTORY

DIRECTORY holds labeled MAT files. A third of the samples is held out. The methods see the other rows, with a
tenth of each class labeled (at least two). The figure is the held-out accuracy of the 5-neighbor
classifier on the selected features. To judge the features alone, it is trained with every label.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from measure import print_header, print_row

import fsel
from fsel.prediction.models import fit_and_predict
from fsel.preprocessing.folds import assign_stratified_folds
from fsel.preprocessing.target import Target
from fsel.selectors.registry import get_methods

LABELED_FRACTION = 0.1
SEMI_SUPERVISED = [name for name, method in get_methods().items() if method.supervision == "semi-supervised"]
METHODS = ["random", "fisher", *SEMI_SUPERVISED]


def iter_accuracies(X, classes, k, seed):
    rng = np.random.default_rng(seed)
    is_test = assign_stratified_folds(classes, 3, rng.permutation(len(classes))) == 0
    train, test, train_classes = X[~is_test], X[is_test], classes[~is_test]
    labels = np.full(len(train_classes), np.nan)
    for code in np.unique(train_classes):
        members = rng.permutation(np.flatnonzero(train_classes == code))
        labels[members[: max(2, round(LABELED_FRACTION * len(members)))]] = code
    for method in METHODS:
        selected = fsel.rank(train, labels, method=method, k=k, seed=seed, target_type="classes").indices
        target = Target(train_classes, tuple(map(str, range(classes.max() + 1))))
        votes = fit_and_predict("knn", train[:, selected], target, test[:, selected])
        yield 100 * np.mean(votes.argmax(axis=1) == classes[is_test])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("-k", type=int, default=100)
    parser.add_argument("--draws", type=int, default=5, help="splits, each with its own labeled rows")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fsel.FselWarning)
    print_header("data", *METHODS)
    table = []
    for path in sorted(arguments.directory.glob("*.mat")):
        dataset = fsel.load(path)
        classes = np.unique(dataset.labels, return_inverse=True)[1]
        draws = [
            list(iter_accuracies(dataset.X, classes, arguments.k, seed)) for seed in range(arguments.draws)
        ]
        table.append(np.mean(draws, axis=0))
        print_row(path.stem, *(f"{value:.1f}" for value in table[-1]))
    print_row("**mean**", *(f"{value:.1f}" for value in np.mean(table, axis=0)))
    win_counts = (np.array(table) > np.array(table)[:, [1]]).sum(axis=0)
    print_row(
        "**sets above fisher**",
        *("" if name == "fisher" else n for name, n in zip(METHODS, win_counts, strict=True)),
    )


if __name__ == "__main__":
    main()
