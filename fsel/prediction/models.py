"""The models that score a feature subset. Each is fitted on training rows alone and applied to test rows."""

from typing import Any

import numpy as np

from fsel.linalg.storage import iter_chunk_slices, to_float64
from fsel.preprocessing.target import Target
from fsel.utils.array_types import Array, Values
from fsel.utils.memory import require_memory
from fsel.utils.threads import limit_blas_to_one_thread, map_parallel

_NEIGHBOR_COUNT = 5
_MAX_DENSIFIED_FEATURES = 500
_MAX_EXACT_DIMENSION = 2000  # above it in both dimensions, linear models use the leading components
_COMPONENT_COUNT = 300
_MIN_LDA_SHRINKAGE = 0.1
_RIDGE_PENALTIES = np.logspace(-4, 3, 29)  # in units of the number of features


def get_linear_model(target: Target) -> str:
    """Return the name of the linear model for the kind of `target`."""
    return "lda" if target.classes is not None else "ridge" if target.events is None else "cox"


def fit_and_predict(model: str, train: Values, target: Target, test: Values) -> Array:
    """Return class scores of shape (n_test, n_classes), or values or risks of shape (n_test,).

    Every training row has a label. The class scores are probabilities except for "svm". A class without
    training samples gets the lowest score.
    """
    if not isinstance(train, np.ndarray) and not isinstance(test, np.ndarray):
        if train.shape[1] <= _MAX_DENSIFIED_FEATURES:
            train, test = train.toarray(), test.toarray()
    else:
        train, test = _convert_to_dense(train), _convert_to_dense(test)
    train, test = train.astype(np.float64, copy=False), test.astype(np.float64, copy=False)
    if target.classes is None:
        return {"ridge": _predict_ridge, "cox": _predict_cox}[model](train, target, test)
    present_classes, codes = np.unique(target.values, return_inverse=True)
    predict = {"knn": _predict_knn, "lda": _predict_lda, "svm": _predict_svm, "logistic": _predict_logistic}[
        model
    ]
    scores = np.full((test.shape[0], len(target.classes)), -np.inf if model == "svm" else 0.0)
    scores[:, present_classes] = predict(train, codes, test) if len(present_classes) > 1 else 1.0
    return scores


def _convert_to_dense(values: Values) -> Array:
    if isinstance(values, np.ndarray):
        return values
    require_memory(8 * values.shape[0] * values.shape[1], "A dense copy of the selected features")
    return values.toarray()


def _predict_knn(train: Values, codes: Array, test: Values) -> Array:
    """Return vote fractions. A negligible bonus gives a tie to the class of the nearest neighbor."""
    # Files are often sorted by class, so equal distances must not be resolved by row order.
    order = np.random.default_rng(0).permutation(len(codes))
    n_neighbors = min(_NEIGHBOR_COUNT, len(codes))
    neighbor_codes = codes[order][_find_nearest_rows(train[order], test, n_neighbors)]
    weights = 1 + 1e-7 * 0.5 ** np.arange(n_neighbors)
    votes: Array = np.einsum("ijc,j->ic", np.equal.outer(neighbor_codes, np.arange(codes.max() + 1)), weights)
    return votes / float(weights.sum())


def _find_nearest_rows(train: Values, test: Values, n_neighbors: int) -> Array:
    """Return the indices of each test row's nearest training rows, nearest first."""
    n_train = train.shape[0]
    if isinstance(train, np.ndarray):
        center = train.mean(axis=0)
        train, test = train - center, test - center
    squared_norms = (train * train).sum(axis=1)
    offsets = squared_norms + 1e-10 * np.median(squared_norms) * np.arange(n_train) / n_train
    transposed = -2 * (train.T if isinstance(train, np.ndarray) else train.T.tocsr())

    def search_block(rows: slice) -> Array:
        products = test[rows] @ transposed
        distances = to_float64(products if isinstance(products, np.ndarray) else products.toarray())
        distances += offsets
        nearest = np.argpartition(distances, n_neighbors - 1, axis=1)[:, :n_neighbors]
        return np.take_along_axis(
            nearest, np.take_along_axis(distances, nearest, axis=1).argsort(axis=1), axis=1
        )

    with limit_blas_to_one_thread():
        return np.vstack(list(map_parallel(search_block, iter_chunk_slices(test.shape[0], n_train, 2**21))))


def _predict_lda(train: Values, codes: Array, test: Values) -> Array:
    """Linear discriminant analysis with equal priors, shrunk towards the identity by the ratio d/n."""
    shrinkage = max(train.shape[1] / train.shape[0], _MIN_LDA_SHRINKAGE)
    train_points, test_points = _standardize_and_project(train, test)
    indicator = np.equal.outer(np.arange(codes.max() + 1), codes)
    means = indicator @ train_points / indicator.sum(axis=1, keepdims=True)
    residuals = train_points - means[codes]
    covariance = residuals.T @ residuals / max(len(codes) - len(means), 1)
    covariance[np.diag_indices_from(covariance)] += shrinkage * max(
        np.trace(covariance) / train.shape[1], 1e-6
    )
    weights = np.linalg.solve(covariance, means.T)
    logits = test_points @ weights - np.einsum("cj,jc->c", means, weights) / 2
    probabilities: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def _predict_ridge(train: Values, target: Target, test: Values) -> Array:
    """Ridge regression with the penalty that minimizes the leave-one-out error on the training rows."""
    train_points, test_points = _standardize_and_project(train, test)
    left, singular_values, right = np.linalg.svd(train_points, full_matrices=False)
    mean = float(target.values.mean())
    centered, squares = target.values - mean, singular_values[:, None] ** 2
    projections, penalties = left.T @ centered, _RIDGE_PENALTIES * train.shape[1]
    factors = squares / (squares + penalties)
    leverages = left**2 @ factors + 1 / len(centered)
    errors = (centered[:, None] - left @ (factors * projections[:, None])) / np.maximum(1 - leverages, 1e-12)
    penalty = penalties[np.square(errors).sum(axis=0).argmin()]
    weights = right.T @ (projections * singular_values / (singular_values**2 + penalty))
    return np.asarray(test_points @ weights + mean)


def _predict_cox(train: Values, target: Target, test: Values) -> Array:
    """The Cox model under a normal prior that gives the linear predictor unit variance."""
    from fsel.solvers.cox import fit_cox

    assert target.events is not None
    train_points, test_points = _standardize_and_project(train, test)
    return np.asarray(test_points @ fit_cox(train_points, target.values, target.events, train.shape[1]))


def _standardize_and_project(train: Values, test: Values) -> tuple[Array, Array]:
    """Standardize by the training rows, and express wide data in an orthonormal basis of their span."""
    if min(train.shape) > _MAX_EXACT_DIMENSION:
        from sklearn.decomposition import TruncatedSVD

        projection = _build_scaled_pipeline(TruncatedSVD(_COMPONENT_COUNT, random_state=0), train)
        train_points, test_points = projection.fit_transform(train), projection.transform(test)
        center = train_points.mean(axis=0)
        return train_points - center, test_points - center
    train, test = _convert_to_dense(train), _convert_to_dense(test)
    center, deviations = train.mean(axis=0), train.std(axis=0)
    scale = 1 / np.where(deviations > 1e-12 * np.abs(center), deviations, np.inf)
    train_points, test_points = (train - center) * scale, (test - center) * scale
    if train.shape[1] <= train.shape[0]:
        return train_points, test_points
    eigenvalues, vectors = np.linalg.eigh(train_points @ train_points.T)
    is_kept = eigenvalues > 1e-10 * eigenvalues[-1]
    roots, vectors = np.sqrt(eigenvalues[is_kept]), vectors[:, is_kept]
    return vectors * roots, test_points @ train_points.T @ vectors / roots


def _predict_svm(train: Values, codes: Array, test: Values) -> Array:
    from sklearn.svm import SVC

    margins: Array = (
        _build_scaled_pipeline(SVC(kernel="linear"), train).fit(train, codes).decision_function(test)
    )
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins


def _predict_logistic(train: Values, codes: Array, test: Values) -> Array:
    from sklearn.linear_model import LogisticRegression

    pipeline = _build_scaled_pipeline(LogisticRegression(max_iter=1000), train)
    return np.asarray(pipeline.fit(train, codes).predict_proba(test))


def _build_scaled_pipeline(model: Any, train: Values) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(with_mean=isinstance(train, np.ndarray)), model)
