"""EM for a Gaussian mixture with full covariances, from given responsibilities."""

from typing import NamedTuple

import numpy as np

from fsel.linalg.storage import iter_chunk_slices
from fsel.utils.array_types import Array

_MIN_COMPONENT_SIZE = 1e-10


class GaussianMixture(NamedTuple):
    log_weights: Array  # log of each mixing weight times the normalizing constant of its density
    means: Array  # c×s
    whiteners: Array  # c×s×s: (x − mean)·whitener has unit covariance

    def compute_responsibilities(self, points: Array) -> tuple[Array, float]:
        """Return the n×c posterior probabilities and the mean log-likelihood."""
        log_densities = np.empty((len(self.means), len(points)))
        for span in iter_chunk_slices(len(points), self.means.size):
            whitened = (points[span] - self.means[:, None]) @ self.whiteners
            log_densities[:, span] = (
                self.log_weights[:, None] - np.einsum("qis,qis->qi", whitened, whitened) / 2
            )
        maxima = log_densities.max(axis=0)
        densities = np.exp(np.maximum(log_densities - maxima, -200))  # avoids subnormal numbers
        totals = densities.sum(axis=0)
        return (densities / totals).T, float(np.mean(maxima + np.log(totals)))


class MixtureFit(NamedTuple):
    mixture: GaussianMixture
    responsibilities: Array
    log_likelihood: float  # per sample
    converged: bool
    iterations: int

    def compute_bic(self) -> float:
        """Return the Bayesian information criterion; lower is better."""
        n_samples, (n_components, n_dimensions) = len(self.responsibilities), self.mixture.means.shape
        n_parameters = n_components * (1 + n_dimensions * (n_dimensions + 3) // 2) - 1
        return float(n_parameters * np.log(n_samples) - 2 * n_samples * self.log_likelihood)


def fit_gaussian_mixture(
    points: Array, responsibilities: Array, ridge: float, max_iter: int, tol: float
) -> MixtureFit:
    """Add `ridge` to each variance. Stop when the mean log-likelihood changes by less than `tol`."""
    previous = -np.inf
    for iteration in range(1, max_iter + 1):  # noqa: B007
        mixture = _estimate_parameters(points, responsibilities, ridge)
        responsibilities, log_likelihood = mixture.compute_responsibilities(points)
        converged, previous = abs(log_likelihood - previous) < tol, log_likelihood
        if converged:
            break
    return MixtureFit(mixture, responsibilities, log_likelihood, converged, iteration)


def _estimate_parameters(points: Array, responsibilities: Array, ridge: float) -> GaussianMixture:
    n_samples, n_dimensions = points.shape
    sizes = np.maximum(responsibilities.sum(axis=0), _MIN_COMPONENT_SIZE)
    weights = (responsibilities / sizes).T
    means = weights @ points
    covariances = (points.T * weights[:, None]) @ points - means[:, :, None] * means[:, None]
    factors = np.linalg.cholesky(covariances + ridge * np.eye(n_dimensions))
    log_scales = np.log(np.sqrt(2 * np.pi) * np.einsum("qss->qs", factors)).sum(axis=1)
    return GaussianMixture(
        np.log(sizes / n_samples) - log_scales, means, np.linalg.inv(factors).transpose(0, 2, 1)
    )
