"""How close --tune and -k auto come to what the labels would choose, in points of ACC.

python benchmarks/choices.py tune RESULTS     RESULTS is a directory that `fsel benchmark` wrote.
python benchmarks/choices.py k FILE...        Labeled data sets.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_header, print_row

import fsel
from fsel.selection.tuning import find_best_grid_point


def compute_default_tuned_best(rows):
    """Return the mean ACC of the default, tuned and best of one method's settings on one data set."""
    settings = rows.groupby("parameters", sort=False).agg(
        acc=("acc", "mean"), quality=("quality", "mean"), default=("is_default", "max"), ok=("ok", "all")
    )
    settings = settings.sort_values("default", ascending=False, kind="stable")
    tuned = find_best_grid_point(settings.quality.where(settings.ok).to_numpy())
    return settings.acc.iloc[0], settings.acc.iloc[tuned], settings.acc[settings.ok].max()


def report_tuning(directory):
    results = pd.read_csv(Path(directory) / "results.tsv", sep="\t").assign(
        ok=lambda rows: rows.status == "ok"
    )
    print_header("method", "k", "default", "`--tune`", "best with labels", "share recovered")
    for method in (name for name in ("ndfs", "udfs", "eufs") if name in set(results.method)):
        method_rows = results[results.method == method]
        for sizes, rows in (("50…300", method_rows), ("100", method_rows[method_rows.k == 100])):
            default, tuned, best = 100 * np.mean(
                [compute_default_tuned_best(part) for _, part in rows.groupby("dataset")], axis=0
            )
            figures = (f"{figure:.1f}" for figure in (default, tuned, best))
            print_row(f"`{method}`", sizes, *figures, f"{(tuned - default) / (best - default):.0%}")


def report_sizes(paths):
    print_header("data", "k chosen", "ACC", "best k of 50…300", "ACC", "difference")
    differences = []
    for path in paths:
        data = fsel.load(path)
        chosen = fsel.rank(data, k="auto")
        acc = fsel.evaluate(data, ranking=chosen, k=len(chosen))[0]["acc"]
        best = max(
            (row for row in fsel.evaluate(data, method="auto") if row["method"] == "auto"),
            key=lambda row: row["acc"],
        )
        differences.append(100 * (acc - best["acc"]))
        print_row(
            Path(path).stem,
            len(chosen),
            f"{100 * acc:.1f}",
            best["k"],
            f"{100 * best['acc']:.1f}",
            f"{differences[-1]:+.1f}",
        )
    print_row("mean", "", "", "", "", f"{np.mean(differences):+.1f}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["tune", directory]:
            report_tuning(directory)
        case ["k", *paths] if paths:
            report_sizes(paths)
        case _:
            sys.exit(__doc__)
