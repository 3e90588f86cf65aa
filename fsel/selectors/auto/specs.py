"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.spec import MethodSpec, ParameterSpec

METHODS = (
    MethodSpec(
        "auto",
        "Finds groups of samples, then the features that separate them. Needs no labels and no tuning.",
        "fsel's own method; see docs/auto.md.",
        "auto.selector:select_auto",
        "An ensemble of k-means and spectral clusterings partitions the samples in several ways. Features are "
        "added greedily to separate the closest pairs of groups in all partitions, relative to the scatter that "
        "they add. The score is the fraction of a feature's variance that the consensus groups explain. It orders "
        "the features after the first 500, which are in the order of selection. `group` is the consensus group "
        "that the feature marks, 1 being the largest.",
        "z·c, on at most 20,000 samples",
        uses_clusters=True,
        streams=True,
    ),
    MethodSpec(
        "sparse-kmeans",
        "Sparse k-means: k-means on weighted features, with an ℓ1 bound on the weights.",
        "Witten & Tibshirani, A Framework for Feature Selection in Clustering, JASA 105, 2010.",
        "auto.sparse_kmeans:select_sparse_kmeans",
        "Maximizes Σ w_j·b_j over partitions and weights w ≥ 0 with ‖w‖₂ ≤ 1 and ‖w‖₁ ≤ `bound`, where b_j is "
        "the between-cluster sum of squares of feature j. It alternates k-means with soft thresholding of b, from "
        "equal weights. The score is b_j/n, which orders the features as w does and also orders those of zero "
        "weight. The paper chooses the bound by a permutation gap statistic; fsel's default is a fixed bound. "
        "Above 10,000 samples it uses 10,000 of them.",
        "z·c for each k-means iteration",
        parameters=(
            ParameterSpec(
                "bound",
                float,
                10.0,
                "The bound on ‖w‖₁. At least bound² features get a non-zero weight, if there are so many.",
                exclusive_minimum=1,
                grid=(3.0, 5.0, 10.0, 20.0, 40.0),
            ),
            ParameterSpec("max_iter", int, 30, "Maximum number of iterations.", minimum=1),
        ),
        uses_clusters=True,
    ),
)
