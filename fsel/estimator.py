"""Any method as a scikit-learn transformer."""

import inspect
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fsel.api import FeatureSet, MatrixLike, rank
from fsel.errors import UsageError, format_unknown_choice
from fsel.io.in_memory import attach_row_ids
from fsel.selection.config import DEFAULT_K
from fsel.selectors.registry import DEFAULT_METHOD, find_method, get_methods
from fsel.utils.array_types import Array


class FeatureSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]  # scikit-learn has no type information
    """A transformer that keeps the best k features, in their input order and with their values unchanged.

    Parameters
    ----------
    method : str, default "auto"
        A name from `fsel methods`.
    k : int or "auto", optional
        The number of features to keep. By default 100, or all if there are fewer.
    normalize : str, default "none"
        As in `fsel.rank`. Like the other preprocessing options, it affects only which features are kept.
    clusters, scale, preset, seed, tune, threads
        As in `fsel.rank`.
    missing, max_missing, min_count, min_samples, include, exclude, exclude_pattern, target_type
        As in `fsel.rank`.
    **parameters
        Parameters of the method, such as `alpha`. `set_params` also accepts those that were not given here.

    Attributes
    ----------
    ranking_ : Ranking
        The ranking of the kept features.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names seen in `fit`, if `X` was a data frame.

    Examples
    --------
    >>> import fsel
    >>> data = fsel.load("sample_data/planted.csv")
    >>> fsel.FeatureSelector("fisher", k=5).fit_transform(data.X, data.labels).shape
    (150, 5)
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        k: int | str | None = None,
        *,
        clusters: int | str | None = None,
        scale: str | None = None,
        preset: str | None = None,
        seed: int = 0,
        tune: bool = False,
        threads: int | None = None,
        missing: str = "error",
        max_missing: float | None = None,
        normalize: str = "none",
        min_count: float | None = None,
        min_samples: int | None = None,
        include: FeatureSet | None = None,
        exclude: FeatureSet | None = None,
        exclude_pattern: str | None = None,
        target_type: str = "auto",
        **parameters: Any,
    ) -> None:
        self.method, self.k, self.clusters, self.scale = method, k, clusters, scale
        self.preset, self.seed, self.tune, self.threads = preset, seed, tune, threads
        self.missing, self.max_missing, self.normalize = missing, max_missing, normalize
        self.min_count, self.min_samples, self.target_type = min_count, min_samples, target_type
        self.include, self.exclude, self.exclude_pattern = include, exclude, exclude_pattern
        self._parameters = parameters

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_parameters", ()):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self._parameters[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and name in _get_method_parameter_names():
            name, value = "_parameters", {**self._parameters, name: value}
        super().__setattr__(name, value)

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        """Options that a pickle does not hold take their defaults."""
        signature = inspect.signature(FeatureSelector).parameters
        defaults = {name: item.default for name, item in signature.items() if item.default is not item.empty}
        super().__setstate__({**defaults, **state})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the options, and the parameters of the method that have been set."""
        return {**super().get_params(deep), **self._parameters}

    def set_params(self, **params: Any) -> Self:
        """Set options or the parameters of any method, since `method` may change too. `fit` checks that they agree."""
        valid_names = sorted(self.get_params().keys() | _get_method_parameter_names())
        for name, value in params.items():
            if name not in valid_names:
                raise UsageError(format_unknown_choice("parameter", name, valid_names))
            setattr(self, name, value)
        return self

    def fit(
        self,
        X: ArrayLike | MatrixLike,
        y: ArrayLike | None = None,
        batch: ArrayLike | None = None,
        *,
        covariates: ArrayLike | Mapping[str, ArrayLike] | None = None,
        groups: ArrayLike | None = None,
        event: ArrayLike | None = None,
    ) -> Self:
        """Select the features.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training data.
        y : array-like of shape (n_samples,), optional
            The labels. A series is joined to a data frame as in `fsel.rank`. An unsupervised method receives only
            the number of classes.
        batch, covariates, groups, event : array-like, optional
            Values for each sample, as in `fsel.rank`.

        Returns
        -------
        FeatureSelector
            This estimator.
        """
        if y is None and self.__sklearn_tags__().target_tags.required:
            raise UsageError(f"{self.method} requires y to be passed, but the target y is None.")
        values = validate_data(self, X, accept_sparse="csr", ensure_all_finite=False)
        ranking = rank(
            attach_row_ids(values, X),
            self._convert_unlabeled(y),
            feature_names=getattr(self, "feature_names_in_", None),
            batch=batch,
            covariates=covariates,
            groups=groups,
            event=event,
            **self.get_params(),
        )
        self.ranking_ = ranking.top(DEFAULT_K) if self.k is None else ranking
        return self

    def _convert_unlabeled(self, y: Any) -> Any:
        """For a semi-supervised method, replace scikit-learn's marker −1 by NaN, unless it is one of two classes."""
        if y is None or find_method(self.method).supervision != "semi-supervised":
            return y
        labels = np.asarray(y)
        is_marker = labels == -1
        other_labels = {str(label) for label in labels[~is_marker]} - {"nan", "None", ""}
        if not is_marker.any() or len(other_labels) < 2:
            return y
        return y.mask(is_marker) if hasattr(y, "iloc") else np.where(is_marker, np.nan, labels)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_.indices)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self.missing != "error"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        try:
            method = find_method(self.method)
            tags.target_tags.required = method.uses_labels(method.resolve_parameters(self._parameters))
        except UsageError:
            pass  # `fit` reports the invalid method or parameter
        return tags


def _get_method_parameter_names() -> set[str]:
    return {parameter.name for method in get_methods().values() for parameter in method.parameters}
