"""Declarations of the methods in this package. Imports no NumPy."""

from dataclasses import replace
from typing import Any

from fsel.selectors.penalty_specs import REWEIGHTING, ROW_SCORE, STEP_COST, UNITS, build_sparsity_parameter
from fsel.selectors.spec import (
    GRAPH_PARAMETERS,
    SURVEY_WEIGHTS,
    MethodSpec,
    ParameterSpec,
    PresetSpec,
    build_iteration_parameters,
)

_STANDARDIZE = ParameterSpec(
    "standardize", bool, True, "Give the columns of X unit variance in the objective, but not in the graph."
)
_INITIALIZATION = ParameterSpec(
    "initialization",
    str,
    "spectral",
    "The initial clusters: fsel's spectral clustering, or k-means on up to 256 principal components.",
    ("spectral", "kmeans"),
)


def _build_paper_preset(**parameters: Any) -> PresetSpec:
    return PresetSpec("none", {"standardize": False, "units": "absolute", **parameters})


METHODS = (
    MethodSpec(
        "ndfs",
        "NDFS: non-negative spectral clustering with a sparse regression onto it.",
        "Li, Yang, Liu, Zhou & Lu, Unsupervised Feature Selection Using Nonnegative Spectral Analysis, "
        "AAAI 2012.",
        "embedded.ndfs:select_ndfs",
        "Minimizes Tr(F'LF) + α(‖XW − F‖² + β‖W‖₂₁) + (γ/2)‖F'F − I‖² over W and F ≥ 0, with L the normalized "
        "Laplacian."
        + ROW_SCORE
        + "\n\nWith the authors' γ, their update keeps F at its initial clusters unless "
        "α is near γ, where it can take many iterations. The default initialization is fsel's own: a spectral "
        "clustering that weights the principal components above the noise level α times as much as the graph. "
        "The update is rearranged so that F stays positive.",
        "the graph, then " + STEP_COST,
        scale="center",
        parameters=(
            ParameterSpec(
                "alpha", float, 10.0, "Weight of the regression.", exclusive_minimum=0, grid=SURVEY_WEIGHTS
            ),
            build_sparsity_parameter("beta", SURVEY_WEIGHTS),
            ParameterSpec("gamma", float, 1e8, "Weight of orthogonality.", exclusive_minimum=0),
            _INITIALIZATION,
            _STANDARDIZE,
            UNITS,
            *REWEIGHTING,
            *GRAPH_PARAMETERS,
        ),
        uses_clusters=True,
        penalty_parameters=("beta",),
        paper=_build_paper_preset(alpha=1.0, beta=1.0, initialization="kmeans"),
    ),
    MethodSpec(
        "cgssl",
        "CGSSL: NDFS with a subspace that the clusters' regressions share.",
        "Li, Liu, Yang, Zhou & Lu, Clustering-Guided Sparse Structural Learning for Unsupervised Feature "
        "Selection, IEEE TKDE 26, 2014.",
        "embedded.cgssl:select_cgssl",
        "Minimizes Tr(F'LF) + α‖XW − F‖² + β‖W‖₂₁ + γ‖W − UU'W‖² + (ν/2)‖F'F − I‖² over W, F ≥ 0 and an "
        "orthonormal U of rank r. F is initialized and updated as in `ndfs`."
        + ROW_SCORE
        + " The objective and the default rank were not checked against the paper, and the joint update of W "
        "and U is fsel's derivation.",
        "twice that of ndfs",
        scale="center",
        parameters=(
            ParameterSpec(
                "alpha",
                float,
                10.0,
                "Weight of the regression.",
                exclusive_minimum=0,
                grid=(0.01, 1.0, 100.0),
            ),
            build_sparsity_parameter("beta", (0.1, 1.0, 10.0)),
            ParameterSpec(
                "gamma",
                float,
                1.0,
                "Weight of the shared subspace, in units of α times the mean squared column norm.",
                minimum=0,
            ),
            ParameterSpec("rank", int, None, "r; by default min(5·max(⌊(c − 1)/5⌋, 1), c − 1).", minimum=1),
            ParameterSpec("nu", float, 1e8, "Weight of orthogonality.", exclusive_minimum=0),
            _INITIALIZATION,
            _STANDARDIZE,
            UNITS,
            *REWEIGHTING,
            *GRAPH_PARAMETERS,
        ),
        uses_clusters=True,
        penalty_parameters=("beta",),
        paper=_build_paper_preset(alpha=1.0, beta=1.0, initialization="kmeans"),
    ),
    MethodSpec(
        "spfs-l21",
        "SPFS by a sparse regression onto the graph's leading eigenvectors.",
        "Zhao, Wang, Liu & Ye, On Similarity Preserving Feature Selection, IEEE TKDE 25, 2013.",
        "embedded.spfs_l21:select_spfs_l21",
        "The convex surrogate of ‖XWW'X' − K‖²: it minimizes ½‖XW − ΦΛ^(1/2)‖² + λ‖W‖₂₁, with the c largest "
        "eigenpairs of the similarity K. As in the authors' code, k sets λ by default, and also with "
        "`penalty=0`." + ROW_SCORE,
        "the graph, then " + STEP_COST,
        scale="center",
        parameters=(
            replace(build_sparsity_parameter("penalty", (0.1, 1.0, 10.0)), exclusive_minimum=None, minimum=0),
            ParameterSpec(
                "similarity",
                str,
                "normalized",
                "K: D^(−1/2)·S·D^(−1/2), or the graph's weights S.",
                ("normalized", "weights"),
            ),
            _STANDARDIZE,
            UNITS,
            *REWEIGHTING,
            *GRAPH_PARAMETERS,
        ),
        uses_clusters=True,
        penalty_parameters=("penalty",),
        paper=PresetSpec("standard", {"similarity": "weights"}),
    ),
    MethodSpec(
        "udfs",
        "UDFS: an orthogonal, row-sparse projection that discriminates locally.",
        "Yang, Shen, Ma, Huang & Zhou, ℓ2,1-Norm Regularized Discriminative Feature Selection for Unsupervised "
        "Learning, IJCAI 2011.",
        "embedded.udfs:select_udfs",
        "Minimizes Tr(W'MW) + γ‖W‖₂₁, where M sums the regularized scatter of each sample's neighborhood. The score "
        "is the norm of the feature's row. The problem is not convex. Where k sets γ, up to 10% more rows may be "
        "non-zero."
        "\n\nWith `orthonormal=weights` the constraint is the paper's W'W = I, for c columns. At a low γ it rewards "
        "features that cancel each other, whose projection is nearly constant. So where k sets γ, fsel departs from "
        "the paper: `projections` makes the c − 1 columns of XW uncorrelated and of equal variance, as the scaled "
        "cluster indicators that they stand for are. It starts from the principal axes, and can select at most "
        "about n·(c − 1) features."
        "\n\nFor `weights`, the `active-set` solver starts from M's eigenvectors, or from the principal axes if k "
        "sets γ or there are more features than samples or than 1,500. At γ = 1 or above, a minimum has little "
        "more than c non-zero rows. Zero rows "
        "have `selected` = 0 and follow with negative scores by fsel's own rule, chosen on the survey's data: the "
        "norm of the feature's loadings on the principal axes, divided by the fraction of its variance that lies "
        "within neighborhoods.\n\nThe `eigen` solver is the authors' loop: exactly `max_iter` reweighted "
        "eigenproblems from Q = I, in which no row reaches zero, so k does not set γ. With more features than "
        "samples their first W is an arbitrary basis in M's null space; fsel takes the root mean square row norms "
        "of all such bases. The authors give no default γ; the preset has the 0.1 of other implementations.",
        "the neighbors, then " + STEP_COST,
        scale="center",
        parameters=(
            build_sparsity_parameter("gamma", SURVEY_WEIGHTS, "in units of M's mean diagonal"),
            ParameterSpec(
                "ridge",
                float,
                1.0,
                "The paper's λ, in units of the mean squared distance between neighbors.",
                minimum=1e-9,
            ),
            ParameterSpec("solver", str, "active-set", "See above.", ("active-set", "eigen")),
            ParameterSpec(
                "orthonormal",
                str,
                None,
                "The constraint; by default `projections` if k sets γ, and otherwise `weights`.",
                ("weights", "projections"),
            ),
            ParameterSpec(
                "standardize",
                bool,
                None,
                "Give the columns of X unit variance in the objective; by default for `weights` only.",
            ),
            UNITS,
            *REWEIGHTING,
            *(spec for spec in GRAPH_PARAMETERS if spec.name in ("neighbors", "metric", "search")),
        ),
        uses_clusters=True,
        penalty_parameters=("gamma",),
        applies_when={"orthonormal": ("solver", ("active-set",))},
        paper=_build_paper_preset(gamma=0.1, ridge=1000.0, solver="eigen", max_iter=20),
    ),
    MethodSpec(
        "eufs",
        "EUFS: a robust factorization into cluster indicators and sparse centers.",
        "Wang, Tang & Liu, Embedded Unsupervised Feature Selection, AAAI 2015.",
        "embedded.eufs:select_eufs",
        "Minimizes ‖X − UV'‖₂₁ + α‖V‖₂₁ + β·Tr(U'LU) subject to U'U = I and U ≥ 0, where the first norm sums over "
        "samples."
        + ROW_SCORE
        + " So is the solver: in place of the paper's ADMM it alternates between V and a U that always satisfies "
        "the constraints, and never forms an n×d residual. U is initialized like F in `ndfs`, with 1/β for α. "
        "k only lowers α from 1, so more than k rows may be non-zero. The paper states no default weights, so its "
        "preset leaves α to k.",
        "the graph, then c·z per iteration",
        scale="center",
        parameters=(
            build_sparsity_parameter("alpha", SURVEY_WEIGHTS),
            ParameterSpec(
                "beta",
                float,
                1.0,
                "Weight of the graph, in units of ‖X‖₂₁/c.",
                minimum=0,
                grid=SURVEY_WEIGHTS,
            ),
            _INITIALIZATION,
            _STANDARDIZE,
            UNITS,
            *build_iteration_parameters(500, 1e-5, "the relative change in the features' products with U"),
            *GRAPH_PARAMETERS,
        ),
        uses_clusters=True,
        penalty_parameters=("alpha",),
        paper=_build_paper_preset(initialization="kmeans"),
    ),
)
