"""Cross-validated classification, regression and survival."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fsel
from fsel.evaluation.candidates import Subsets
from fsel.evaluation.config import EvaluationConfig
from fsel.evaluation.cross_validation import cross_validate
from fsel.preprocessing.pipeline import preprocess_dataset


def draw_classes(n_samples, n_features, shift=0.8, seed=0):
    """Two classes that differ in the first four features."""
    X, y = np.random.default_rng(seed).standard_normal((n_samples, n_features)), np.arange(n_samples) % 2
    X[:, :4] += shift * y[:, None]
    return X, y


@pytest.mark.parametrize(
    "classifier, steps",
    [
        ("knn", [KNeighborsClassifier()]),
        ("svm", [StandardScaler(), SVC(kernel="linear")]),
        ("logistic", [StandardScaler(), LogisticRegression()]),
    ],
)
def test_scores_equal_a_scikit_learn_pipeline_that_imputes_inside_each_fold(classifier, steps):
    X, y = draw_classes(80, 20)
    X[np.random.default_rng(1).random(X.shape) < 0.2] = np.nan
    result = fsel.evaluate(
        X, y, method="fscore", k=6, task="classify", classifier=classifier, missing="mean", metrics="auc"
    )
    row, model = result[0], make_pipeline(SimpleImputer(), SelectKBest(k=6), *steps)
    folds = PredefinedSplit(result.predictions["fold"])
    accuracies, predicted = cross_val_score(model, X, y, cv=folds), cross_val_predict(model, X, y, cv=folds)
    assert (row["acc"], row["acc_std"]) == pytest.approx((accuracies.mean(), accuracies.std()))
    assert row["balanced_acc"] == pytest.approx(balanced_accuracy_score(y, predicted))
    assert result.predictions["prediction"] == list(map(str, predicted))
    expected_auc = cross_val_score(model, X, y, cv=folds, scoring="roc_auc").mean()
    assert row["auc"] == pytest.approx(expected_auc, abs=0.03 if classifier == "knn" else 1e-9)
    assert row["auc_low"] < row["auc"] < row["auc_high"]


@pytest.mark.parametrize("options", [{"k": 50}, {"k": "auto"}])
def test_noise_scores_at_chance(options):
    rows = [
        fsel.evaluate(
            *draw_classes(60, 1000, 0, seed), method="fisher", task="classify", metrics="auc", **options
        )[0]
        for seed in range(12)
    ]
    assert np.mean([row["auc"] for row in rows]) == pytest.approx(0.5, abs=0.07)
    assert sum(row["auc_low"] <= 0.5 <= row["auc_high"] for row in rows) >= 10


def test_a_ranking_made_with_all_labels_is_reported_as_optimistic():
    X, y = draw_classes(60, 2000, shift=0)
    with pytest.warns(fsel.FselWarning, match="optimistic"):
        result = fsel.evaluate(X, y, ranking=fsel.rank(X, y, method="fisher"), k=50, task="classify")
    assert result[0]["acc"] > 0.85


def test_a_candidate_receives_all_but_one_fold_and_always_the_unlabeled_rows():
    X, y = draw_classes(30, 5)
    X[:, 0] = np.arange(30)

    @dataclass
    class RecordingCandidate:
        name: str = "recording"
        ks: tuple = (2,)
        rows: list = field(default_factory=list)

        def select_subsets(self, train):
            self.rows.append(train.dataset.X[:, 0].astype(int))
            return Subsets([[np.array([1, 2])]])

    data = preprocess_dataset(fsel.Dataset(X, labels=np.where(np.arange(30) < 4, np.nan, y)))
    cross_validate(data, [candidate := RecordingCandidate()], EvaluationConfig(task="classify"))
    assert np.bincount(np.concatenate(candidate.rows)).tolist() == [5] * 4 + [4] * 26


@pytest.mark.parametrize("classifier", ["knn", "lda", "svm", "logistic"])
def test_small_classes_and_features_that_are_constant_in_a_fold(classifier, planted):
    X, y, _ = planted
    y[:2], y[2], X[:, 0] = 3, 4, np.arange(60) == 30
    with pytest.warns(fsel.FselWarning, match="only one sample"):
        rows = fsel.evaluate(X, y, method="mrmr", k=[5, 30], task="classify", classifier=classifier)
    assert rows[0]["acc"] > 0.8 and rows[0]["acc"] > rows[0]["balanced_acc"]
    assert {**rows[1], "method": "all"} == rows[2]


def test_sparse_data_scores_as_dense_data():
    X, y = sparse.random_array((60, 20_000), density=0.05, rng=0, format="csr"), np.arange(60) % 2
    assert sparse.issparse(preprocess_dataset(fsel.Dataset(X)).dataset.X)
    row = fsel.evaluate(X, y, ranking=np.arange(700), k=700, task="classify")[0]
    assert row == pytest.approx(
        fsel.evaluate(X[:, :900].toarray(), y, ranking=np.arange(700), k=700, task="classify")[0]
    )


@pytest.mark.parametrize(
    "y, groups, message",
    [
        ([0, 0, 1, 1], None, "4 scored samples cannot fill 5 folds"),
        ([0, 0, 0, 1], None, "two classes with at least two samples"),
        ([0, 0, 0, 0, 1, 1, 1, 1], list("aabbccdd"), "Too few subjects: 4 scored subjects"),
        ([0, 0, 0, 1, 1, 1], list("aaabbb"), "Too few subjects.*two classes"),
    ],
)
def test_too_few_subjects_is_an_error(y, groups, message):
    with pytest.raises(fsel.DataError, match=message):
        fsel.evaluate(np.eye(len(y)), y, k=2, task="classify", groups=groups)


def test_duplicated_samples_score_at_chance_unless_grouping_is_disabled(cli):
    arguments = (
        "evaluate",
        "tests/data/cases/noise_twice.csv",
        "-m",
        "fisher",
        "-k",
        20,
        "--task",
        "classify",
        "--classifier",
        "svm",
    )
    result = cli(*arguments)
    assert "Found 60 subjects in 120 samples, from identical samples" in result.err
    assert float(result.rows[0]["acc_low"]) < 1 / 3 < float(result.rows[0]["acc_high"])
    assert float(cli(*arguments, "--groups", "none").rows[0]["acc"]) > 0.8


def test_repeated_measurements_of_mice_stay_together(real_data):
    dataset = fsel.load(real_data / "formats/tables/Data_Cortex_Nuclear.csv")
    options = {"method": "fisher", "k": 30, "task": "classify", "missing": "mean"}
    assert 0.4 < fsel.evaluate(dataset, **options)[0]["acc"] < 0.6
    mice = np.unique([name.split("_")[0] for name in dataset.sample_names], return_inverse=True)[1]
    row = fsel.evaluate(dataset, np.random.default_rng(0).permutation(np.arange(72) % 2)[mice], **options)[0]
    assert row["acc_low"] < 0.5 < row["acc_high"]


def test_permutation_p_values_are_uniform_under_the_null_and_minimal_with_a_signal():
    def compute_p_value(shift, seed):
        X, y = draw_classes(16, 12, shift, seed)
        replicates = np.repeat(X, 2, axis=0) + np.random.default_rng(seed).normal(0, 0.1, (32, 12))
        options = {
            "method": "fisher",
            "k": 3,
            "task": "classify",
            "folds": 2,
            "permutations": 9,
            "classifier": "lda",
            "metrics": "auc",
        }
        return fsel.evaluate(replicates, np.repeat(y, 2), groups=np.repeat(np.arange(16), 2), **options)[0][
            "p_value"
        ]

    p_values = np.array([compute_p_value(0, seed) for seed in range(30)])
    assert stats.kstest(p_values - 0.05, "uniform").pvalue > 0.01
    assert compute_p_value(4, 0) == 0.1


def test_regression_scores_a_continuous_target():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((90, 200))
    method_row, _, random_row = fsel.evaluate(
        X, np.round(X[:, :3].sum(axis=1)), method="pearson", k=3, task="regress"
    )
    assert method_row["r2_low"] > 0.8 and random_row["r2"] < 0.2


def test_survival_is_scored_by_concordance():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 100))
    times, censoring = rng.exponential(np.exp(-X[:, :2].sum(axis=1))), rng.exponential(3, 120)
    result = fsel.evaluate(
        X, np.minimum(times, censoring), event=times < censoring, method="cox", k="auto", task="survival"
    )
    assert result[0]["c_index_low"] > 0.65 and result[0]["k"] <= 5
    assert result[-1]["c_index"] == pytest.approx(0.5, abs=0.08)
    assert list(result.predictions)[-3:] == ["time", "event", "risk"]


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"task": "survival"}, fsel.DataError, "needs event=KEY"),
        ({"repeats": 3}, fsel.UsageError, "`repeats` applies to task='classify'"),
        ({"metrics": "auc"}, fsel.UsageError, "metrics='auc' applies to task='classify'"),
        (
            {"task": "classify", "test": "other.csv", "folds": 3},
            fsel.UsageError,
            "applies to cross-validation",
        ),
        ({"method": "fisher,panel", "alpha": 1}, fsel.UsageError, "Unknown fisher parameter 'alpha'"),
    ],
)
def test_inapplicable_options_are_errors(options, error, message, planted):
    with pytest.raises(error, match=message):
        fsel.evaluate(*planted[:2], k=3, **options)


def test_the_command_scores_several_methods_and_writes_predictions(cli, tmp_path):
    arguments = (
        "evaluate",
        "sample_data/planted.csv",
        "-m",
        "relieff,fisher",
        "-p",
        "neighbors=4",
        "-k",
        10,
        "--task",
        "classify",
        "--repeats",
        2,
    )
    result = cli(*arguments, "--predictions", tmp_path / "calls.tsv")
    assert [row["method"] for row in result.rows] == ["relieff", "fisher", "all", "random"]
    assert list(result.rows[0])[:6] == ["method", "k", "acc", "acc_std", "balanced_acc", "balanced_acc_std"]
    assert float(result.rows[0]["acc"]) > float(result.rows[-1]["acc"])
    calls = pd.read_csv(tmp_path / "calls.tsv", sep="\t").query("method == 'fisher'")
    assert len(calls) == 300 and np.allclose(calls.filter(like="probability_").sum(axis=1), 1)
    assert (calls.label == calls.prediction).mean() == pytest.approx(float(result.rows[1]["acc"]))


def test_results_do_not_depend_on_the_thread_count(planted):
    options = {"method": "fisher", "k": "auto", "task": "classify", "repeats": 2, "permutations": 2}
    first, second = (fsel.evaluate(*planted[:2], threads=count, **options)[0] for count in (1, 2))
    assert first == second
