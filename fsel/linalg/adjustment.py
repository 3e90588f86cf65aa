"""Removal of batch and covariate effects by least squares."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.linalg.storage import DenseStorage, Storage, densify, to_float64
from fsel.utils.array_types import Array, Sparse

_RANK_TOLERANCE = 1e-10  # on the eigenvalues of a Gram matrix of columns with unit norm


class _Regression(NamedTuple):
    design: Sparse  # n×g; the effects are design·coefficients
    projection: Sparse  # g×n; projection·X holds the level means, then the normal equations' right-hand side
    inverse_gram: Array  # solves those normal equations
    protected_rank: int
    nuisance_rank: int


class Adjustment:
    """The regression of every feature on nuisance variables, whose fitted effects are then subtracted.

    Parameters
    ----------
    factors : sequence of ndarray of shape (n_samples,)
        The integer level of each sample, for each categorical variable.
    covariates : ndarray of shape (n_samples, n_covariates), optional
        Continuous variables.
    protected : ndarray of shape (n_samples, n_protected), optional
        Columns that enter the same regression but whose effects stay in the data, such as class indicators.
        They need not have full rank.
    fit_mask : ndarray of bool of shape (n_samples,), optional
        The samples from which the coefficients are estimated; by default all. Effects are subtracted from every
        sample, and `protected` is not read outside the mask. The mean of these samples is preserved.
    """

    def __init__(
        self,
        factors: Sequence[Array] = (),
        covariates: Array | None = None,
        protected: Array | None = None,
        fit_mask: Array | None = None,
    ) -> None:
        self.n_samples = len(next(part for part in (*factors, covariates, protected) if part is not None))
        no_columns = np.empty((self.n_samples, 0))
        self.factors = [np.unique(levels, return_inverse=True)[1] for levels in factors]
        self.covariates = no_columns if covariates is None else to_float64(covariates)
        self.protected = no_columns if protected is None else to_float64(protected)
        self.fit_mask = np.ones(self.n_samples, bool) if fit_mask is None else fit_mask

    def take_rows(self, rows: Array) -> "Adjustment":
        """Return the adjustment that is estimated from `rows` alone."""
        factors = [levels[rows] for levels in self.factors]
        return Adjustment(factors, self.covariates[rows], self.protected[rows], self.fit_mask[rows])

    @property
    def design(self) -> Sparse:
        """The n×g matrix whose product with the coefficients gives the effects."""
        return self._regression.design

    @property
    def protected_rank(self) -> int:
        """The number of contrasts of `protected` that can be estimated; 0 if it is completely confounded."""
        return self._regression.protected_rank

    @property
    def nuisance_rank(self) -> int:
        """The degrees of freedom of the factors and covariates, including the intercept."""
        return self._regression.nuisance_rank

    def fit_coefficients(self, stored: Storage) -> Sparse:
        """Return the g×d coefficients. The rows of the largest factor are as sparse as the data."""
        from scipy.sparse import csr_array, vstack

        projection, inverse_gram = self._regression.projection, self._regression.inverse_gram
        n_levels = projection.shape[0] - len(inverse_gram)
        products = stored.combine_rows(projection)
        slopes = inverse_gram @ densify(products[n_levels:])
        return csr_array(vstack([csr_array(products[:n_levels]), csr_array(slopes)], format="csr"))

    def compute_mean_effect(self, coefficients: Sparse) -> Array:
        return to_float64((self.fit_mask / self.fit_mask.sum()) @ self.design @ coefficients)

    def remove_effects(self, block: Array) -> Array:
        """Return the adjusted columns of a dense block, as a new float64 array."""
        coefficients = self.fit_coefficients(DenseStorage(block))
        return to_float64(
            block - self.design @ coefficients.toarray() + self.compute_mean_effect(coefficients)
        )

    @cached_property
    def _regression(self) -> _Regression:
        """By Frisch–Waugh–Lovell: the largest factor is removed by level means, the rest by normal equations."""
        from scipy.sparse import csr_array, diags_array, hstack, vstack

        mask, n_protected = self.fit_mask, self.protected.shape[1]
        factors = sorted(self.factors, key=np.max) or [np.zeros(self.n_samples, int)]
        *other_indicators, indicator = (_build_indicator(levels, mask) for levels in factors)
        fit_rows = diags_array(mask.astype(np.float64))
        averaging = diags_array(1 / (mask @ indicator)) @ indicator.T @ fit_rows

        numeric = np.hstack([self.covariates, np.where(mask[:, None], self.protected, 0)])
        regressors = csr_array(hstack([*other_indicators, csr_array(numeric - numeric[mask].mean(axis=0))]))
        norms = np.sqrt(mask @ regressors**2)
        regressors = regressors @ diags_array(1 / np.where(norms > 0, norms, 1))
        level_means = indicator @ (averaging @ regressors)
        residuals = fit_rows @ (regressors - level_means)
        gram = (residuals.T @ residuals).toarray()

        # The nuisance variables are fitted first, so that they take whatever is confounded with `protected`.
        n_nuisance = len(gram) - n_protected
        nuisance_inverse, nuisance_rank = _invert_gram(gram[:n_nuisance, :n_nuisance])
        overlap = nuisance_inverse @ gram[:n_nuisance, n_nuisance:]
        protected_inverse, rank = _invert_gram(
            gram[n_nuisance:, n_nuisance:] - gram[n_nuisance:, :n_nuisance] @ overlap
        )
        contrasts = np.vstack([-overlap, np.eye(n_protected)])
        inverse_gram = contrasts @ protected_inverse @ contrasts.T
        inverse_gram[:n_nuisance, :n_nuisance] += nuisance_inverse

        is_nuisance = diags_array((np.arange(len(gram)) < n_nuisance).astype(np.float64), shape=gram.shape)
        design = hstack([indicator, regressors @ is_nuisance - level_means])
        projection = csr_array(vstack([averaging, residuals.T]))
        return _Regression(
            csr_array(design), projection, inverse_gram, rank, nuisance_rank + indicator.shape[1]
        )


def _build_indicator(levels: Array, fit_mask: Array) -> Sparse:
    """Return the one-hot matrix of the fitted levels. A sample of another level gets their frequencies."""
    from scipy.sparse import csr_array

    indicator = csr_array((np.ones(len(levels)), levels, np.arange(len(levels) + 1)))
    frequencies = fit_mask @ indicator / fit_mask.sum()
    fitted = np.flatnonzero(frequencies)
    is_unseen = (frequencies[levels] == 0).astype(np.float64)
    return indicator[:, fitted] + csr_array(is_unseen[:, None]) @ csr_array(frequencies[None, fitted])


def _invert_gram(gram: Array) -> tuple[Array, int]:
    """Return the pseudoinverse and the rank."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    is_nonzero = eigenvalues > _RANK_TOLERANCE
    basis = eigenvectors[:, is_nonzero]
    return basis / eigenvalues[is_nonzero] @ basis.T, int(is_nonzero.sum())
