"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.spec import MethodSpec, ParameterSpec

METHODS = (
    MethodSpec(
        "forest",
        "Importance in a random forest. Finds nonlinear effects and interactions.",
        "Breiman, Random Forests, Machine Learning 45, 2001.",
        "trees.forest:select_forest",
        "The score is the mean decrease in impurity in scikit-learn's `RandomForestClassifier` or "
        "`RandomForestRegressor`. It favors features with many distinct values. Rows and columns are first sorted "
        "by their values, so that their order in the input does not affect the result.",
        "trees·√d·n·log²(n)",
        "supervised",
        parameters=(
            ParameterSpec("n_estimators", int, 500, "Number of trees.", minimum=1),
            ParameterSpec(
                "max_features",
                float,
                None,
                "Fraction of the features that each split considers. By default √d of them.",
                exclusive_minimum=0,
                maximum=1,
            ),
            ParameterSpec("min_samples_leaf", int, 1, "Minimum samples in a leaf.", minimum=1, grid=(1, 5)),
        ),
        continuous_target=True,
        keywords=("random-forest", "randomforest", "rf", "boruta"),
    ),
)
