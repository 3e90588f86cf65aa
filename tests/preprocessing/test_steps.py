"""Normalization, filters and imputation, and their separation into a fit and a transform."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import fsel
from fsel.linalg.storage import densify
from fsel.preprocessing.config import PreprocessingConfig
from fsel.preprocessing.normalization import _find_untrimmed
from fsel.preprocessing.pipeline import preprocess_dataset
from fsel.utils.messages import collect_messages

NORMALIZATIONS = ["none", "log", "lognorm", "tmm", "log2", "clr"]
INCOMPLETE = np.array([[1, np.nan, 0, np.nan], [2, 0, 1, np.nan], [3, 1, 5, np.nan], [4, 8, 0, np.nan]])


@pytest.fixture
def preprocess(storage):
    """Return (data, dense values), and check that the input is not modified."""

    def run(X, labels=None, **options):
        given = storage(X.copy())
        data = preprocess_dataset(fsel.Dataset(given, labels=labels), PreprocessingConfig(**options))
        assert_array_equal(densify(given), X)
        return data, densify(data.dataset.X)

    return run


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    return rng.poisson(
        rng.lognormal(3, 2, 200) * rng.lognormal(0, 0.5, (24, 1)) * rng.gamma(9, 1 / 9, (24, 200))
    )


def test_normalizations_follow_their_formulas(preprocess, counts):
    assert_allclose(preprocess(counts, normalize="log")[1], np.log1p(counts))
    per_10k = 1e4 * counts / counts.sum(axis=1, keepdims=True)
    assert_allclose(preprocess(counts, normalize="lognorm")[1], np.log1p(per_10k))
    logs = np.log(np.maximum(counts, 0.5))
    assert_allclose(
        preprocess(counts + 0.0, normalize="clr", min_samples=0)[1], logs - logs.mean(axis=1)[:, None]
    )
    logs = np.log2(np.where(counts > 0, counts, np.nan))
    centered = logs - np.nanmedian(logs, axis=1, keepdims=True)
    expected = np.where(counts > 0, centered, np.nanquantile(centered, 0.01, axis=1, keepdims=True))
    assert_allclose(preprocess(counts, normalize="log2", missing="min")[1], expected, atol=1e-12)


def test_tmm_matches_edger(preprocess, limma_reference):
    counts = limma_reference["counts"]
    data, values = preprocess(counts, normalize="tmm", min_count=0)
    factors = data.steps.normalizer.compute_sizes(counts) / counts.sum(axis=1)
    assert_allclose(factors, limma_reference["factors"], atol=1e-9)
    assert_allclose(values, limma_reference["log_cpm"], atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_trimming_uses_the_mean_rank_of_ties(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(6, size=rng.integers(1, 40))
    ranks, n_trimmed = stats.rankdata(values), int(0.3 * len(values))
    assert_array_equal(
        _find_untrimmed(values, 0.3), (ranks >= n_trimmed + 1) & (ranks <= len(values) - n_trimmed)
    )


@pytest.mark.parametrize("normalize", NORMALIZATIONS[1:])
def test_negative_values_cannot_be_normalized(preprocess, counts, normalize):
    with pytest.raises(fsel.DataError, match="negative values"):
        preprocess(counts - 1, normalize=normalize)


def test_lognorm_keeps_sparse_storage(counts, monkeypatch):
    monkeypatch.setattr("fsel.preprocessing.pipeline.convert_storage_format", lambda values: values)
    data = preprocess_dataset(
        fsel.Dataset(sparse.csr_array(counts)), PreprocessingConfig(normalize="lognorm")
    )
    assert data.dataset.X.nnz == np.count_nonzero(counts)


@pytest.mark.parametrize("normalize", NORMALIZATIONS)
@pytest.mark.parametrize("missing", ["mean", "median", "min", "drop"])
def test_a_fold_is_fitted_to_its_own_samples(preprocess, counts, normalize, missing):
    X = np.where(np.random.default_rng(1).random(counts.shape) < 0.02, np.nan, counts)
    options, rows = {"normalize": normalize, "missing": missing}, np.arange(0, 24, 2)
    whole, (expected, expected_values) = preprocess(X, **options)[0], preprocess(X[rows], **options)
    with collect_messages() as messages:
        fold = whole.take_samples(rows)
    assert messages.notes == messages.warnings == []
    assert_allclose(densify(fold.dataset.X), expected_values, atol=1e-12)
    assert_array_equal(fold.usable, expected.usable)
    assert_array_equal(fold.sample_indices, rows)
    assert_allclose(densify(fold.transform(fold.raw)), expected_values, atol=1e-12)

    together = densify(fold.transform(whole.raw.take_samples(rows + 1)))
    assert np.isfinite(together).all()
    assert_allclose(densify(fold.transform(whole.raw.take_samples(np.array([1])))), together[:1], atol=1e-12)


@pytest.mark.parametrize("normalize", ["lognorm", "tmm", "log2", "clr"])
def test_absent_features_do_not_shift_the_other_features(preprocess, storage, counts, normalize):
    X = counts + 1.0
    data, values = preprocess(X, normalize=normalize, missing="min")
    absent = np.argsort(X.mean(axis=0))[-40:]
    X[:, absent] = np.nan
    transformed = densify(data.transform(fsel.Dataset(storage(X)), absent))
    assert_allclose(transformed[:, absent], np.tile(values[:, absent].mean(axis=0), (24, 1)))
    assert abs(np.delete(transformed - values, absent, axis=1).mean()) < 0.1


@pytest.mark.parametrize("policy, expected", [("mean", 3), ("median", 1), ("min", 0.01)])
def test_missing_values_are_filled_and_empty_features_dropped(preprocess, policy, expected):
    data, values = preprocess(INCOMPLETE, missing=policy)
    assert values[0, 1] == pytest.approx(expected)
    assert data.usable.tolist() == [0, 1, 2]


def test_missing_values_drop_features_or_raise(preprocess):
    for options in ({"missing": "drop"}, {"exclude": [1, 3]}, {"max_missing": 0.2}):
        assert preprocess(INCOMPLETE, **options)[0].usable.tolist() == [0, 2]
    assert preprocess(INCOMPLETE, max_missing=0.25, missing="mean")[0].usable.tolist() == [0, 1, 2]
    with pytest.raises(fsel.DataError, match=r"5 missing .* row 1, feature column 2.*'drop'.*'mean'.*'min'"):
        preprocess(INCOMPLETE)
    with pytest.raises(fsel.DataError, match="1 missing"):
        preprocess(INCOMPLETE, max_missing=0.5)
    with pytest.raises(fsel.DataError, match="drops for missing values"):
        preprocess(INCOMPLETE, missing="drop", include=[1])


def test_constant_features_are_found(preprocess):
    assert preprocess(np.array([[0, 2, 2, 0], [0, 2, 0, 0], [0, 2, 2, 1]]))[0].constant.tolist() == [0, 1]
    filled = preprocess(np.array([[0.1, 1], [0.1, 2], [0.1, 3], [np.nan, 5]]), missing="mean")[0]
    assert filled.constant.tolist() == [0]


@pytest.mark.parametrize("normalize", ["lognorm", "tmm", "clr"])
def test_a_feature_of_zeros_stays_constant(preprocess, counts, normalize):
    counts[:, 0] = 0
    assert preprocess(counts, normalize=normalize, min_samples=0)[0].constant.tolist() == [0]


def test_explicit_thresholds_are_raw_counts(preprocess, counts):
    data = preprocess(counts, normalize="tmm", min_count=30, min_samples=5)[0]
    assert_array_equal(data.usable, np.flatnonzero((counts >= 30).sum(axis=0) >= 5))
    assert len(preprocess(counts, normalize="none")[0].filtered) == 0


def test_the_bulk_filter_keeps_a_gene_of_two_samples_and_ranks_the_filtered_last(counts):
    counts[:, :3] = 0
    counts[:2, 0], counts[:2, 1] = 2000, 3
    ranking = fsel.rank(counts, method="variance", normalize="tmm")
    assert ranking.indices[0] == 0
    assert 1 in ranking.indices[np.isnan(ranking.scores)]
    assert ranking.indices[-1] == 2


def test_empty_samples_are_left_out_with_their_labels(preprocess, counts):
    counts[[3, 7]] = 0
    with collect_messages() as messages:
        data = preprocess(counts, np.arange(24.0), normalize="lognorm")[0]
    assert (
        data.sample_indices.tolist()
        == data.target.values.tolist()
        == np.delete(np.arange(24), [3, 7]).tolist()
    )
    assert "Left out 2 empty samples, with only zeros or missing values: row 4, row 8." in messages.notes
    assert len(preprocess(counts)[0].sample_indices) == 24


def test_replace_metadata_shares_the_values(preprocess, counts):
    data = preprocess(counts, np.arange(24) % 2, normalize="tmm")[0]
    other = data.replace_metadata(labels=np.arange(24) // 12)
    assert other.dataset.X is data.dataset.X
    assert_array_equal(other.target.values, np.arange(24) // 12)
