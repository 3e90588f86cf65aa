"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.spec import MethodSpec, ParameterSpec, PresetSpec, build_iteration_parameters

METHODS = (
    MethodSpec(
        "fssem",
        "FSSEM: forward search around a Gaussian mixture.",
        "Dy & Brodley, Feature Selection for Unsupervised Learning, JMLR 5, 2004.",
        "mixture.fssem:select_fssem",
        "Each step fits a mixture of c Gaussians with full covariances by EM for each candidate, and adds the one "
        "whose clustering has the largest Tr(S_w⁻¹S_b). BIC may then lower the number of components. "
        "The search ends when cross-projection prefers the smaller subset"
        ": each of the two clusterings is scored in both subsets, and the products are compared. The run "
        "report gives that subset's size as `mixture_features`.\n\nThe rest is fsel's own. Further features are "
        "added by the same criterion under the final clustering, and the score is each one's increase of it. EM "
        "starts from k-means on the subset and from k-means on c principal components, and uses at most 2,000 "
        "samples and 20 features. The candidates are the features of lowest kurtosis, and those that gain most under "
        "the current and under the initial clustering. The paper tries every feature, as the preset does, and lowers "
        "the number of components for every candidate, by merging.",
        "candidates·c·2000·s² per EM iteration on s features, then k·z",
        scale="standard",
        parameters=(
            ParameterSpec(
                "candidates", int, 3, "Features tried in each step, from each of the three lists.", minimum=1
            ),
            ParameterSpec(
                "ridge",
                float,
                0.01,
                "Added to each variance, as a fraction of the mean variance of the features.",
                minimum=1e-8,
                grid=(1e-4, 0.01, 1.0),
            ),
            *build_iteration_parameters(500, 1e-3, "the change in EM's mean log-likelihood"),
        ),
        uses_clusters=True,
        paper=PresetSpec(parameters={"candidates": 10**9, "ridge": 1e-6}),
    ),
)
