"""moderated-f, wilcoxon, and the options that add or use their p-values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import fsel
from fsel.solvers.special_functions import compute_f_tail, compute_polygamma, invert_trigamma

TESTS = ["moderated-f", "wilcoxon"]


def rank_by_index(X, y, **options):
    return pd.DataFrame(fsel.rank(X, y, **options).table()).set_index("index").sort_index()


def simulate_study(seed, n_classes=2, n_shifted=0, has_covariates=False):
    """Return (X, y, covariates). The covariates are correlated with the classes, and affect every feature."""
    rng = np.random.default_rng(seed)
    y = np.arange(60) % n_classes
    X = rng.standard_normal((60, 1000)) / np.sqrt(rng.gamma(4, 1 / 4, 1000))
    X[:, :n_shifted] += 1.5 * (y == 0)[:, None]
    if not has_covariates:
        return X, y, None
    age, site = rng.normal(y, 1), np.where(rng.random(60) < 0.4, y, rng.integers(3, size=60))
    X += np.outer(age, rng.normal(0, 0.5, 1000)) + rng.normal(0, 0.5, (3, 1000))[site]
    return X, y, {"age": age, "site": site.astype(str)}


@pytest.mark.parametrize("model", ["plain", "trend", "adjusted", "continuous"])
def test_moderated_p_values_match_limma(limma_reference, storage, model):
    reference = limma_reference
    options = {
        "plain": {"trend": False},
        "trend": {},
        "adjusted": {"batch": reference["batch"], "covariates": {"age": reference["age"]}},
        "continuous": {"batch": reference["batch"]},
    }[model]
    y = reference["dose" if model == "continuous" else "group"]
    table = rank_by_index(
        storage(reference["counts"]), y, method="moderated-f", normalize="tmm", min_count=0, **options
    )
    assert_allclose(table[["p_value", "fdr"]], reference[model][:, :2], rtol=1e-6)
    if model == "continuous":
        assert_allclose(table["effect"], reference[model][:, 2], atol=1e-9)


def test_a_contrast_matches_limma_on_its_two_classes(limma_reference):
    reference = limma_reference
    options = {"method": "moderated-f", "trend": True, "covariates": {"age": reference["age"]}}
    for contrast, sign in (("0,2", 1), ("2,0", -1)):
        table = rank_by_index(reference["log_cpm"], reference["group"], contrast=contrast, **options)
        assert_allclose(table[["p_value", "fdr", "effect"]], reference["contrast"] * [1, 1, sign], rtol=1e-6)
        assert_array_equal(table["class"], np.where(reference["contrast"][:, 2] > 0, "0", "2"))


def test_special_functions_match_scipy():
    statistics = np.r_[0, np.logspace(-6, 3, 200)]
    for dofs in ((1, 1), (1, 7.3), (2, 40), (30, 1e4), (1, 1e6)):
        assert_allclose(
            compute_f_tail(statistics, *dofs), special.fdtrc(*dofs, statistics), rtol=1e-7, atol=1e-280
        )
    for x in (0.01, 1, 19.5, 1e5):
        assert_allclose([compute_polygamma(order, x) for order in range(3)], special.polygamma(range(3), x))
        assert invert_trigamma(compute_polygamma(1, x)) == pytest.approx(x)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("offset, dtype", [(0, np.float32), (0, np.int64), (2, np.float32)])
def test_wilcoxon_matches_scipy(storage, n_classes, offset, dtype, monkeypatch):
    monkeypatch.setattr("fsel.selectors.statistics.wilcoxon._MAX_TRANSPOSED_VALUES", 700)
    monkeypatch.setattr("fsel.selectors.statistics.wilcoxon.CACHE_BLOCK_VALUES", 100)
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=80)
    X = (rng.poisson(2 + (y[:, None] == np.arange(40) % 8)) - offset) * (rng.random((80, 40)) < 0.7)
    table = rank_by_index(storage(X.astype(dtype)), y, method="wilcoxon")
    by_class = [
        stats.mannwhitneyu(X[y == code], X[y != code], use_continuity=False) for code in range(n_classes)
    ]
    assert_allclose(
        table["score"], stats.norm.isf(np.min([test.pvalue for test in by_class], axis=0) / 2), atol=1e-9
    )
    codes = table["class"].astype(int).to_numpy()
    aucs = [
        by_class[code].statistic[j] / ((y == code).sum() * (y != code).sum()) for j, code in enumerate(codes)
    ]
    assert_allclose(table["auc"], aucs)
    test = stats.mannwhitneyu if n_classes == 2 else stats.kruskal
    assert_allclose(table["p_value"], test(*(X[y == code] for code in range(n_classes))).pvalue)
    assert_allclose(table["fdr"], stats.false_discovery_control(table["p_value"]))


def test_wilcoxon_orders_perfect_separators_by_their_effect():
    y = np.arange(8) // 4
    X = np.random.default_rng(0).random((8, 3)) + np.outer(y, [2, -9, 5])
    assert fsel.rank(X, y, method="wilcoxon").indices.tolist() == [1, 2, 0]


@pytest.mark.parametrize("method", TESTS)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("has_covariates", [False, True])
class TestCalibration:
    def test_null_p_values_are_uniform(self, method, n_classes, has_covariates):
        studies = (simulate_study(seed, n_classes, 0, has_covariates) for seed in range(5))
        p_values = np.concatenate(
            [fsel.rank(X, y, method=method, covariates=c).columns["p_value"] for X, y, c in studies]
        )
        assert stats.kstest(p_values, "uniform").statistic < 0.03
        assert 0.038 < (p_values < 0.05).mean() < 0.06

    def test_the_false_discovery_rate_is_controlled(self, method, n_classes, has_covariates):
        studies = (simulate_study(seed, n_classes, 100, has_covariates) for seed in range(5))
        selected = np.concatenate(
            [fsel.rank(X, y, method=method, covariates=c, fdr=0.1).indices for X, y, c in studies]
        )
        assert (selected < 100).sum() > 300
        assert (selected >= 100).mean() < 0.1 + 2 * np.sqrt(0.09 / len(selected))


@pytest.mark.parametrize("method", ["panel", "mrmr", "fisher"])
def test_stats_come_from_all_features_whichever_are_selected(method):
    X, y, _ = simulate_study(0, 3, 20)
    table = rank_by_index(X, y, method=method, k=5, stats=True)
    columns = ["effect", "p_value", "fdr"]
    assert_allclose(table[columns], rank_by_index(X, y, method="moderated-f").loc[table.index, columns])
    assert (table["class"][table.index < 20] == "0").all()


def test_fdr_keeps_the_order_of_the_method():
    X, y, _ = simulate_study(0, 2, 50)
    X[:, 999] = 1
    full = fsel.rank(X, y, method="fisher", stats=True)
    assert np.isnan(full.columns["p_value"][-1])
    assert_array_equal(
        fsel.rank(X, y, method="fisher", fdr=0.05).indices, full.indices[full.columns["fdr"] <= 0.05]
    )


def test_no_significant_feature_gives_an_empty_ranking(tmp_path, cli):
    X, y, _ = simulate_study(0)
    pd.DataFrame(X[:, :50]).add_prefix("f").assign(label=y).to_csv(tmp_path / "noise.csv", index=False)
    result = cli("rank", tmp_path / "noise.csv", "-m", "moderated-f", "--fdr", 0.001)
    assert (result.code, result.out) == (0, "rank\tindex\tname\tscore\tclass\teffect\tp_value\tfdr\n")
    assert "No feature has a false discovery rate of at most 0.001" in result.err


def test_survival_p_values_are_uniform_and_signed():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 2000))
    times, events = rng.exponential(np.exp(-X[:, 0] + X[:, 1])), rng.random(150) < 0.7
    table = rank_by_index(X, times, event=events, method="cox", stats=True)
    assert table["effect"][0] > 4
    assert table["effect"][1] < -4
    assert stats.kstest(table["p_value"][2:], "uniform").statistic < 0.04


@pytest.mark.parametrize(
    "options, message",
    [
        ({"method": "auto", "stats": True}, "needs a method that reads labels"),
        ({"method": "variance", "fdr": 0.1}, "needs a method that reads labels"),
        ({"method": "wilcoxon", "fdr": 0.1, "k": 5}, "not both"),
        ({"method": "wilcoxon", "contrast": "0"}, "two different classes"),
        ({"method": "wilcoxon", "contrast": "0,7"}, "Unknown `contrast` class '7'"),
    ],
)
def test_invalid_options_are_errors(planted, options, message):
    with pytest.raises(fsel.FselError, match=message):
        fsel.rank(*planted[:2], **options)


def test_a_design_without_replicates_is_an_error(planted):
    with pytest.raises(fsel.DataError, match="no degrees of freedom"):
        fsel.rank(planted[0][:3], [0, 0, 1], method="moderated-f", covariates={"age": [1, 2, 4]})


def test_violated_assumptions_are_warnings(planted):
    X, y, _ = planted
    with pytest.warns(fsel.FselWarning, match="60 samples of 12 subjects as independent"):
        fsel.rank(X, y, method="wilcoxon", groups=np.arange(60) // 5)
    with pytest.warns(fsel.FselWarning, match="found by clustering"):
        fsel.rank(fsel.Dataset(X, labels=y, source={"target": "leiden"}), method="wilcoxon")
    paired = fsel.rank(X, y, method="moderated-f", groups=np.arange(60) % 20, batch=np.arange(60) % 20)
    assert paired.warnings == []


@pytest.mark.parametrize("contrast", ["0,2", "2,0"])
def test_a_contrast_also_restricts_the_test_cohort(planted, contrast):
    X, y, _ = planted
    test = fsel.Dataset(X[1::2], labels=y[1::2])
    result = fsel.evaluate(
        X[::2], y[::2], method="moderated-f", k=5, task="classify", contrast=contrast, test=test
    )
    assert result.table()["acc"][0] == 1
