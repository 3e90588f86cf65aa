"""The methods that model single-cell counts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import xlogy

import fsel
from tests.selectors.literal import get_scores_by_index

FLAVORS = ["seurat", "seurat_v3", "pearson_residuals"]
COUNT_METHODS = [*({"method": "hvg", "flavor": flavor} for flavor in FLAVORS), {"method": "deviance"}]


def simulate_counts(seed=0, n_cells=300):
    """The first 10 genes mark a tenth of the cells."""
    rng = np.random.default_rng(seed)
    rates = np.tile(0.1 + rng.lognormal(0, 1, 800), (n_cells, 1))
    rates[: n_cells // 10, :10], rates[n_cells // 10 :, :10] = 10, 0.2
    return rng.poisson(rates * rng.lognormal(0, 0.3, (n_cells, 1)))


def compute_scores(X, **options):
    return get_scores_by_index(fsel.rank(X, **{"normalize": "lognorm"} | options))


def compute_literal_dispersions(counts):
    values = pd.DataFrame(counts / counts.sum(axis=1, keepdims=True) * 1e4)
    dispersion = np.log(values.var() / values.mean())
    by_bin = dispersion.groupby(pd.cut(np.log1p(values.mean()), 20), observed=True)
    return ((dispersion - by_bin.transform("mean")) / by_bin.transform("std")).fillna(1).to_numpy()


@pytest.mark.parametrize(
    "flavor, tolerance", [("seurat", 1e-5), ("seurat_v3", 5e-3), ("pearson_residuals", 1e-8)]
)
def test_scores_match_scanpy(storage, flavor, tolerance):
    reference = np.load(Path(__file__).parents[1] / "data/references/scanpy.npz")
    scores = compute_scores(storage(reference["counts"]), method="hvg", flavor=flavor)
    assert_allclose(scores, reference[flavor], atol=tolerance, rtol=tolerance)


def test_seurat_gives_one_result_for_counts_and_their_logarithms(storage):
    counts = simulate_counts()
    expected = compute_literal_dispersions(counts)
    logs = np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e4)
    for values, normalize in ((counts, "lognorm"), (logs, "auto")):
        assert_allclose(
            compute_scores(storage(values), method="hvg", normalize=normalize), expected, atol=1e-8
        )
    with pytest.warns(fsel.FselWarning, match="normalized its own copy"):
        assert_allclose(
            compute_scores(storage(counts * 2.7), method="hvg", normalize="auto"), expected, atol=1e-8
        )


@pytest.mark.parametrize("n_cells, theta", [(300, 100), (300, 2), (40, 100)])
def test_pearson_residuals_follow_the_formula(storage, n_cells, theta):
    counts = simulate_counts(n_cells=n_cells)
    means = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    residuals = (counts - means) / np.sqrt(means + means**2 / theta + 1e-300)
    expected = np.clip(residuals, -(n_cells**0.5), n_cells**0.5).var(axis=0)
    scores = compute_scores(
        storage(counts), method="hvg", flavor="pearson_residuals", theta=theta, min_samples=0
    )
    assert_allclose(np.nan_to_num(scores), expected, atol=1e-9)


def test_deviance_follows_the_formula(storage):
    counts = simulate_counts()
    totals = counts.sum(axis=1, keepdims=True)
    means = totals * counts.sum(axis=0) / counts.sum()
    terms = xlogy(counts, counts / means) + xlogy(totals - counts, (totals - counts) / (totals - means))
    assert_allclose(compute_scores(storage(counts), method="deviance"), 2 * terms.sum(axis=0))


@pytest.mark.parametrize("options", COUNT_METHODS, ids=str)
class TestEachCountMethod:
    @pytest.mark.parametrize("seed", range(3))
    def test_markers_rank_first(self, options, seed):
        indices = fsel.rank(simulate_counts(seed), k=20, normalize="lognorm", **options).indices
        assert set(range(10)) <= set(indices)

    def test_batches_are_scored_separately(self, options):
        counts = simulate_counts()
        expected = compute_scores(counts[::2], **options) + compute_scores(counts[1::2], **options)
        scores = compute_scores(counts, batch=np.arange(300) % 2, **options)
        assert_allclose(scores, expected / (2 if options["method"] == "hvg" else 1), atol=1e-8)

    @pytest.mark.filterwarnings("ignore:The values are not logarithms")
    def test_genes_of_under_three_cells_rank_last_in_unnamed_counts(self, options):
        counts = simulate_counts()
        counts[:, 20:25] = 0
        counts[:2, 20:25] = 30
        assert sorted(fsel.rank(counts, **options).indices[-5:]) == [20, 21, 22, 23, 24]
        assert np.isfinite(fsel.rank(counts, min_samples=0, **options).scores).all()

    def test_unsuitable_input_is_an_error(self, options):
        with pytest.raises(fsel.DataError, match="negative"):
            fsel.rank(simulate_counts() - 0.5, **options)
        with pytest.raises(fsel.UsageError, match="age is numeric"):
            fsel.rank(simulate_counts(), covariates={"age": np.arange(300.0)}, **options)


def test_log_normalized_cells_are_refused_where_counts_are_needed():
    with pytest.raises(fsel.DataError, match=r"needs raw counts.*matrix=NAME"):
        fsel.rank(fsel.Dataset(np.log1p(simulate_counts()), from_sequencing=True), method="deviance")


@pytest.mark.filterwarnings("ignore:The values are not logarithms")
def test_rare_genes_of_public_cells_are_filtered(real_data):
    dataset = fsel.load(real_data / "more/mouse_bladder.h5")
    assert (dataset.X[:, fsel.rank(dataset, method="hvg", k=2000).indices] > 0).sum(axis=0).min() >= 3
