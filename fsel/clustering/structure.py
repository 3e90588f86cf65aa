"""A test for structure that the features share, beyond noise of varying scale and sequencing depth."""

import numpy as np

from fsel.clustering.kmeans import run_kmeans
from fsel.linalg.matrix import Matrix
from fsel.linalg.neighbors import normalize_rows
from fsel.utils.array_types import Array

MAX_TESTED_ROWS = 1000
_TESTED_COLUMN_COUNTS = (100, 2000)  # the columns of largest variance
_NULL_DRAWS = 20
_MIN_Z_SCORE = 6
_MIN_RATIO = 1.05  # of the statistic to its null mean, since the null distribution is approximate
_CLEAR_RATIO = 1.5  # one null draw suffices above this
_DEPTH_BIN_SIZE = 20
_MIN_MEAN_RATIO = 1.5  # between the quartiles of the column means, in counts and intensities
_MAX_UNIMODAL_INERTIA = 0.5  # of k-means in one dimension, relative to that of a uniform distribution


def has_shared_structure(X: Matrix, seed: int) -> bool:
    """Whether the leading principal component of X exceeds that of copies with random signs.

    Random signs remove the correlations between columns but keep the magnitude of each value, so heavy tails and
    noisy rows are part of the null distribution. The rows of X must be distinct samples.
    """
    by_variance = np.argsort(-X.variances, kind="stable")[: np.count_nonzero(X.variances)]
    column_counts = sorted({min(count, len(by_variance)) for count in _TESTED_COLUMN_COUNTS} - {0})
    rng = np.random.default_rng(seed)
    return any(_test_columns(X.get_columns(by_variance[:count]), rng) for count in column_counts)


def _test_columns(values: Array, rng: np.random.Generator) -> bool:
    values = values[:, np.argsort(values.mean(axis=0), kind="stable")]
    means, deviations = values.mean(axis=0), values.std(axis=0)
    scores = (values - means) / deviations
    lower_quartile, upper_quartile = np.quantile(means, [0.25, 0.75])
    has_abundances = 0 < _MIN_MEAN_RATIO * lower_quartile < upper_quartile
    if not has_abundances and _is_multimodal(scores.mean(axis=1)):
        return True  # groups that differ by a shift of all features, which would be removed as depth
    basis = _build_depth_basis(means, deviations, has_abundances)
    residuals = scores - scores @ basis @ basis.T

    def compute_statistic(signs: Array | float) -> float:
        block = residuals * signs
        block -= block.mean(axis=0)
        block -= block @ basis @ basis.T
        block = normalize_rows(block) if len(means) >= _DEPTH_BIN_SIZE else block
        block -= block.mean(axis=0)  # again, since a very large row gives all others a common offset
        gram = block @ block.T if len(block) < len(means) else block.T @ block
        return float(np.linalg.eigvalsh(gram)[-1] / (np.trace(gram) or 1))

    statistic, nulls = compute_statistic(1.0), []
    for _ in range(_NULL_DRAWS):
        nulls.append(compute_statistic(rng.choice([-1.0, 1.0], residuals.shape)))
        if statistic > _CLEAR_RATIO * max(nulls):
            return True
    null_mean = np.mean(nulls)
    return bool(statistic > max(_MIN_RATIO * null_mean, null_mean + _MIN_Z_SCORE * np.std(nulls, ddof=1)))


def _build_depth_basis(means: Array, deviations: Array, has_abundances: bool) -> Array:
    """Return orthonormal directions in which depth moves the standard scores of columns sorted by mean.

    The effect of depth on a feature is a smooth function of its mean, fitted as a line in each bin of features.
    """
    n_bins = len(means) // _DEPTH_BIN_SIZE
    if n_bins == 0:
        return np.empty((len(means), 0))
    n_bins = n_bins if has_abundances else 1
    indicator = np.equal.outer(np.arange(len(means)) * n_bins // len(means), np.arange(n_bins))
    directions = np.hstack([indicator, indicator * means[:, None]]) if has_abundances else indicator
    return np.linalg.qr(directions / deviations[:, None])[0]


def _is_multimodal(values: Array) -> bool:
    """Whether two or three clusters, none of them small, fit `values` far better than they fit uniform values."""
    points = (values / (values.std() or 1))[:, None]
    for n_clusters in (2, 3):
        if len(points) >= 10 * n_clusters:
            labels, inertia = run_kmeans(points, n_clusters, 3, 0, "k-means++")
            best = labels[inertia.argmin()]
            sizes = np.bincount(best, minlength=n_clusters)
            residual = 1 - np.sum(np.bincount(best, points[:, 0]) ** 2 / np.maximum(sizes, 1)) / len(points)
            if sizes.min() >= 0.1 * len(points) and residual < _MAX_UNIMODAL_INERTIA / n_clusters**2:
                return True
    return False
