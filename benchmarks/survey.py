"""A benchmark's results compared with the survey's, as the Markdown tables of docs/survey.md.

python benchmarks/survey.py RESULTS PUBLISHED

RESULTS is the output directory of `fsel benchmark`. PUBLISHED is a TSV of the survey's Tables 2 and 3, with the columns
dataset, method, acc and nmi in percent, and the method `all` for all features.
"""

import argparse
import csv
from pathlib import Path
from statistics import fmean

from measure import print_header, print_row


def read_scores(path, factor):
    """Return {(dataset, method, column): factor × value} for the ACC and NMI columns."""
    with open(path, newline="") as file:
        return {
            (row["dataset"], row["method"], column): factor * float(value.replace("NA", "nan"))
            for row in csv.DictReader(file, delimiter="\t")
            for column, value in row.items()
            if column.startswith(("acc", "nmi"))
        }


def compute_gain(scores, datasets, method, column):
    """Return the mean gain over all features, in points."""
    return fmean(scores[name, method, column] - scores[name, "all", column[:3]] for name in datasets)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("published", type=Path)
    arguments = parser.parse_args()
    measured, published_scores = (
        read_scores(arguments.results / "summary.tsv", 100),
        read_scores(arguments.published, 1),
    )
    common_keys = [key for key in measured if key in published_scores]
    datasets = list(dict.fromkeys(name for name, _, _ in common_keys))
    methods = list(dict.fromkeys(method for _, method, _ in common_keys if method != "all"))
    if not methods:
        parser.error("The two tables have no data set and method in common.")

    for score in ("acc", "nmi"):
        baselines = [
            fmean(scores[name, "all", score] for name in datasets) for scores in (published_scores, measured)
        ]
        print(
            f"Mean {score.upper()} gain over all features on {len(datasets)} data sets, in points. "
            f"All features score {baselines[0]:.1f} in the survey and {baselines[1]:.1f} in fsel.\n"
        )
        print_header("method", "survey", "best with labels", "difference", "chance", "tuned", "default")
        for method in methods:
            published, best = (
                compute_gain(scores, datasets, method, score) for scores in (published_scores, measured)
            )
            other_gains = (
                compute_gain(measured, datasets, method, f"{score}_{kind}")
                for kind in ("random_best", "tuned", "default")
            )
            print_row(
                method, *(f"{value:+.1f}" for value in (published, best, best - published, *other_gains))
            )
        print()

    print("fsel's ACC on each data set, in percent: all features, then each method's best cell.\n")
    print_header("data set", "all", *methods)
    for name in datasets:
        print_row(name, *(f"{measured[name, method, 'acc']:.1f}" for method in ("all", *methods)))
    print("\nfsel's ACC gain minus the survey's on each data set, in points.\n")
    print_header("data set", *methods)
    for name in datasets:
        gains = (
            [compute_gain(scores, [name], method, "acc") for scores in (measured, published_scores)]
            for method in methods
        )
        print_row(name, *(f"{measured_gain - published:+.1f}" for measured_gain, published in gains))


if __name__ == "__main__":
    main()
