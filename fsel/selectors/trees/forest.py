"""Impurity importance in a scikit-learn random forest."""

import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.sklearn_input import convert_to_values
from fsel.utils.threads import get_thread_count


def select_forest(
    context: SelectorContext, n_estimators: int, max_features: float | None, min_samples_leaf: int
) -> SelectorResult:
    # Splits do not depend on a feature's scale, except that scikit-learn rounds to float32.
    X, y = context.X.standardized, context.y
    rows = np.lexsort((context.workspace.row_ranks, y))
    columns = np.argsort(np.abs(X.tdot(context.workspace.draw_random_rows(1)[:, 0])), kind="stable")
    model = (RandomForestClassifier if context.n_classes else RandomForestRegressor)(
        n_estimators,
        max_features=max_features or "sqrt",
        min_samples_leaf=min_samples_leaf,
        n_jobs=get_thread_count(),
        random_state=context.seed % 2**32,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "The number of unique classes"
        )  # small classes are already reported
        model.fit(
            convert_to_values(X, rows, columns, np.float32),
            (y if context.n_classes else (y - y.mean()) / y.std())[rows],
        )
    return SelectorResult(model.feature_importances_[np.argsort(columns)])
