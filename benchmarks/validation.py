"""Calibration and speed of nested cross-validation.

python benchmarks/validation.py null [N]       mean AUC, interval coverage and p-values on N null simulations
python benchmarks/validation.py coverage [N]   interval coverage of the true AUC on N simulations with a signal
python benchmarks/validation.py speed          ten nested repeats on 200 × 20,000, beside scikit-learn
python benchmarks/validation.py outcomes DATA  the survival, regression and two-cohort studies in DATA/outcomes
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import stats

import fsel

PERMUTATION_COUNT = 9


def simulate_counts(rng, n_subjects, n_replicates, effect=0.0, n_genes=120):
    """Negative binomial counts with a random effect for each subject. The first five genes differ by `effect`."""
    subjects = np.repeat(np.arange(n_subjects), n_replicates)
    labels = rng.permutation(np.arange(n_subjects) % 5 < 2)[subjects] * 1
    log_means = np.linspace(6, 2, n_genes) + rng.normal(0, 0.5, (n_subjects, n_genes))[subjects]
    log_means[:, :5] += effect * labels[:, None]
    means = np.exp(log_means) * rng.uniform(0.5, 2, (len(subjects), 1))
    names = [f"P{subject}_{index % n_replicates}" for index, subject in enumerate(subjects)]
    return fsel.Dataset(rng.negative_binomial(10, 10 / (10 + means)), sample_names=names, labels=labels)


def measure_null(n_simulations=200):
    """Half of the simulations measure each subject three times, one in four tunes, and one in five uses TMM."""
    rows = []
    for seed in range(int(n_simulations)):
        dataset = simulate_counts(np.random.default_rng(seed), 30, n_replicates=1 + 2 * (seed % 2))
        method = {"method": "relieff", "tune": True} if seed % 8 < 2 else {"method": "panel"}
        options = {
            "k": "auto",
            "task": "classify",
            "metrics": "auc",
            "normalize": "tmm" if seed % 5 == 0 else "lognorm",
            "folds": 3,
            "seed": seed,
        }
        rows.append(fsel.evaluate(dataset, permutations=PERMUTATION_COUNT, **method, **options)[0])
    aucs, p_values = (np.array([row[name] for row in rows]) for name in ("auc", "p_value"))
    print(f"mean AUC {aucs.mean():.3f} ± {stats.sem(aucs):.3f}; repeated subjects {aucs[1::2].mean():.3f}")
    for metric in ("auc", "balanced_acc"):
        coverage = np.mean([row[f"{metric}_low"] <= 0.5 <= row[f"{metric}_high"] for row in rows])
        print(f"coverage of 0.5 by the {metric} interval: {coverage:.1%}")
    counts = np.histogram(p_values - 1e-9, np.linspace(0, 1, 6))[0]
    print(
        f"p ≤ 0.1: {np.mean(p_values <= 0.1):.1%}; quintile counts {counts}, χ² p = "
        f"{stats.chisquare(counts).pvalue:.2f}"
    )


def measure_coverage(n_simulations=200):
    """The true score is that of the model fitted on the whole study, on 2,000 new subjects."""
    covered = {"auc": [], "balanced_acc": []}
    for seed in range(int(n_simulations)):
        rng, effect = np.random.default_rng(seed), (0.3, 0.5, 0.8)[seed % 3]
        dataset = simulate_counts(rng, 50, 1 + 2 * (seed % 2), effect)
        options = {
            "method": "panel",
            "k": "auto",
            "task": "classify",
            "metrics": "auc",
            "normalize": "lognorm",
        }
        row = fsel.evaluate(dataset, repeats=1 + 2 * (seed % 4 > 1), **options)[0]
        truth = fsel.evaluate(dataset, test=simulate_counts(rng, 2000, 1, effect), **options)[0]
        for metric, results in covered.items():
            results.append(row[f"{metric}_low"] <= truth[metric] <= row[f"{metric}_high"])
    print({metric: f"{np.mean(results):.1%}" for metric, results in covered.items()})


def measure_speed(n_peer_folds=2):
    """scikit-learn runs `n_peer_folds` of the same 50 outer folds, and its time is scaled up."""
    from sklearn.feature_selection import SelectFromModel
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X, y = np.random.default_rng(0).standard_normal((200, 20_000)), np.arange(200) % 2
    X[:, :20] += 0.6 * y[:, None]
    start = time.perf_counter()
    result = fsel.evaluate(X, y, method="panel", k="auto", task="classify", metrics="auc", repeats=10)
    seconds, folds = time.perf_counter() - start, np.array(result.predictions["fold"][:200])
    selector = SelectFromModel(LogisticRegression(l1_ratio=1, solver="liblinear"), threshold=-np.inf)
    grid = {"selectfrommodel__max_features": [point["k"] for point in result.ranking.diagnostics["k_curve"]]}
    search = GridSearchCV(make_pipeline(StandardScaler(), selector, KNeighborsClassifier()), grid, n_jobs=-1)
    start = time.perf_counter()
    for fold in range(1, int(n_peer_folds) + 1):
        search.fit(X[folds != fold], y[folds != fold]).predict(X[folds == fold])
    peer_seconds = (time.perf_counter() - start) * 50 / int(n_peer_folds)
    print(f"fsel {seconds:.1f} s, scikit-learn {peer_seconds:.0f} s, ratio {peer_seconds / seconds:.0f}")


def measure_outcomes(directory):
    directory = Path(directory) / "outcomes"
    studies = [
        (
            f"{name}_survival",
            "c_index",
            {"task": "survival", "target": "time", "event": "event", "method": "cox,cox-net"},
        )
        for name in ("beer", "sorlie", "rosenwald")
    ]
    studies.append(("riboflavin", "r2", {"task": "regress", "method": "panel,elastic-net"}))
    cohort = {"task": "classify", "method": "panel,fisher", "normalize": "lognorm", "classifier": "lda"}
    for train, test in (("baron", "segerstolpe"), ("segerstolpe", "baron")):
        studies.append(
            (f"pancreas_{train}", "balanced_acc", cohort | {"test": directory / f"pancreas_{test}.csv.gz"})
        )
    for name, metric, options in studies:
        rows = fsel.evaluate(
            directory / f"{name}.csv.gz", k=10, repeats=None if "test" in options else 10, **options
        )
        cells = (
            f"{row['method']} {row[metric]:.2f} ({row[f'{metric}_low']:.2f} to {row[f'{metric}_high']:.2f})"
            for row in rows
        )
        print(f"| {name} | {metric} | {' | '.join(cells)} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore", fsel.FselWarning)
    globals()[f"measure_{sys.argv[1]}"](*sys.argv[2:])
