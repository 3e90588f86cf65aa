"""Compare `cox` and `cox-net` with scikit-survival, which must be installed.

python benchmarks/survival.py FILE...

Each file is a CSV with sample IDs in its first column, the columns `time` and `event`, and the features. fsel
searches for the penalty that selects k features; the peer is given that penalty.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_header, print_row
from scipy.stats import spearmanr
from simulate import simulate_expression
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

import fsel

SHAPES = ((200, 20_000), (2_000, 5_000), (20_000, 200))
UNIVARIATE_VALUES = 20_000  # the peer fits one model for each feature, which is slow


def time_call(function):
    """Return the result of a second call, and its CPU time in milliseconds."""
    function()
    start = time.process_time()
    return function(), 1000 * (time.process_time() - start)


def iter_studies(paths):
    """Yield (name, X, times, events, k) for each file, then for simulated inputs."""
    for path in paths:
        frame = pd.read_csv(path, index_col=0)
        times, events = frame.pop("time").to_numpy(), frame.pop("event").to_numpy() == 1
        yield path.name, frame.to_numpy(), times, events, 20
    rng = np.random.default_rng(0)
    for n, d in SHAPES:
        X, groups, _ = simulate_expression(n, d, 2)
        yield f"{n:,} × {d:,}", X, rng.exponential(np.exp(-groups)), rng.random(n) < 0.7, 100


def compare_study(name, X, times, events, k):
    target = Surv.from_arrays(events, times)
    X = (X - X.mean(axis=0)) / X.std(axis=0)

    ranking, milliseconds = time_call(lambda: fsel.rank(X, times, event=events, method="cox-net", k=k))
    alpha = ranking.parameters["alpha"]
    _, peer_milliseconds = time_call(lambda: CoxnetSurvivalAnalysis(alphas=[alpha]).fit(X, target))
    weights = np.abs(CoxnetSurvivalAnalysis(alphas=[alpha], tol=1e-13).fit(X, target).coef_[:, 0])

    columns = X[:, : max(UNIVARIATE_VALUES // len(X), 3)]
    scores = fsel.rank(columns, times, event=events, method="cox")
    coefficients = [CoxPHSurvivalAnalysis().fit(column[:, None], target).coef_[0] for column in columns.T]
    print_row(
        name,
        f"{np.count_nonzero(weights[ranking.indices])} of {np.count_nonzero(weights)}",
        f"{np.abs(weights[ranking.indices] - ranking.scores).max():.0e}",
        f"{milliseconds:.0f} / {peer_milliseconds:.0f}",
        f"{spearmanr(scores.scores, np.abs(coefficients)[scores.indices]).statistic:.3f}",
    )


if __name__ == "__main__":
    print_header(
        "study", "shared features", "largest weight difference", "ms: fsel / peer", "`cox`: rank correlation"
    )
    for study in iter_studies(map(Path, sys.argv[1:])):
        compare_study(*study)
