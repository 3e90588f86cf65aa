"""Compare the balanced accuracy of small panels from supervised methods, on a collection of omics studies.

python benchmarks/panel.py DIRECTORY [--methods A,B] [--repeats N]

Each study is cut to its first 400 samples and to the classes with at least 5. Features are selected inside each of 5
stratified folds, standardized, and given to a class-weighted logistic regression.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from measure import print_header, print_row
from omics_studies import iter_studies
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

import fsel
from fsel.selectors.registry import find_method

SIZES = (5, 10, 30)
METHODS = "panel,fisher,mrmr,l1-logistic,l1-logistic:penalty=0.1,elastic-net,forest"


def select_subsets(X, y, method):
    name, *assignments = method.split(":")
    spec, parameters = find_method(name), dict(assignment.split("=") for assignment in assignments)

    def select_features(k):
        return fsel.rank(X, y, method=name, k=k, normalize="none", params=parameters).indices

    if not spec.is_nested(spec.resolve_parameters(parameters)):
        return [select_features(k) for k in SIZES]
    longest = select_features(max(SIZES))
    return [longest[:k] for k in SIZES]


def cross_validate(X, y, method, seed):
    """Return the balanced accuracy of the pooled predictions, in percent, for each of SIZES."""
    predictions = np.empty((len(SIZES), len(y)), int)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        for size_index, subset in enumerate(select_subsets(X[train], y[train], method)):
            values = X[:, subset]
            values = (values - values[train].mean(axis=0)) / values[train].std(axis=0)
            model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(values[train], y[train])
            predictions[size_index, test] = model.predict(values[test])
    return [100 * balanced_accuracy_score(y, row) for row in predictions]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path, help="see omics_studies.py")
    parser.add_argument("--methods", default=METHODS, help="comma-separated, each NAME[:PARAMETER=VALUE]")
    parser.add_argument("--repeats", type=int, default=3, help="fold assignments, with the seeds 0, 1, ...")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fsel.FselWarning)

    studies = []
    for _, X, y in iter_studies(arguments.directory, 400):
        kept_mask = np.bincount(y)[y] >= 5
        studies.append((X[kept_mask], y[kept_mask]))
    two_class_mask = np.array([len(np.unique(y)) == 2 for _, y in studies])
    print_header("method", *(f"k = {k}" for k in SIZES), "two classes", "more classes", "SD between repeats")
    for method in arguments.methods.split(","):
        scores = np.array(
            [[cross_validate(X, y, method, seed) for X, y in studies] for seed in range(arguments.repeats)]
        )
        groups = (scores[:, two_class_mask], scores[:, ~two_class_mask])
        print_row(
            f"`{method}`",
            *(f"{score:.1f}" for score in scores.mean(axis=(0, 1))),
            *(" / ".join(f"{score:.1f}" for score in group.mean(axis=(0, 1))) for group in groups),
            " / ".join(f"{deviation:.1f}" for deviation in scores.mean(axis=1).std(axis=0)),
        )


if __name__ == "__main__":
    main()
