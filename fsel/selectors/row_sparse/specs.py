"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.penalty_specs import REWEIGHTING, ROW_SCORE, STEP_COST, UNITS, build_sparsity_parameter
from fsel.selectors.spec import MethodSpec, ParameterSpec, PresetSpec

METHODS = (
    MethodSpec(
        "rfs",
        "RFS: a sparse regression that is robust to outlying samples.",
        "Nie, Huang, Cai & Ding, Efficient and Robust Feature Selection via Joint ℓ2,1-Norms Minimization, "
        "NIPS 2010.",
        "row_sparse.rfs:select_rfs",
        "Minimizes ‖XW + 1b' − Y‖₂₁ + γ‖W‖₂₁. The paper takes b as a further row of W; fsel does not penalize it."
        + ROW_SCORE,
        "c·z + n·a·m per iteration, for a non-zero rows and m = min(n, a); c·z above m = 1,500",
        supervision="supervised",
        scale="standard",
        parameters=(build_sparsity_parameter("gamma"), UNITS, *REWEIGHTING),
        continuous_target=True,
        penalty_parameters=("gamma",),
        paper=PresetSpec(parameters={"gamma": 1.0, "units": "absolute"}),
    ),
    MethodSpec(
        "lmsl",
        "LMSL: a sparse projection with a large margin between near hits and misses.",
        "Liu, Fang, Liu, Chen, Huang & He, Large Margin Subspace Learning for Feature Selection, Pattern "
        "Recognition 46, 2013.",
        "row_sparse.lmsl:select_lmsl",
        "The formulas are fsel's own, from the paper's abstract. Each sample weights those of its class (h) and "
        "the others (o) by exp(−distance/σ), each set summing to 1, and "
        "M = Σ (h_ij − o_ij)(x_i − x_j)(x_i − x_j)'/n. It minimizes Tr(W'MW) + γ‖W‖₂₁ over c − 1 orthonormal "
        "directions, starting from the differences of the class means. The score is the norm of the feature's row "
        "in MW, which weights each direction by its margin. Zero rows of W have `selected` = 0 and follow with "
        "negative scores, in the order of their gradient norms. k only lowers γ from 0.1, so more than k rows may be "
        "non-zero. Above `block` samples, hits and misses are taken "
        "within stratified blocks, so that time and memory grow linearly with n.",
        "block·z, then c·(z + n·block) per iteration; n·block memory",
        supervision="supervised",
        scale="standard",
        parameters=(
            build_sparsity_parameter(
                "gamma", (0.01, 0.1, 1.0), "as a fraction of the largest initial gradient norm", 0.1
            ),
            ParameterSpec(
                "width", float, 1.0, "σ in units of the mean nearest-neighbor distance.", minimum=1e-6
            ),
            ParameterSpec("block", int, 1000, "The maximum number of samples in a block.", minimum=8),
            UNITS,
            *REWEIGHTING,
        ),
        penalty_parameters=("gamma",),
        paper=PresetSpec(parameters={"block": 10**9}),
    ),
    MethodSpec(
        "csfs",
        "CSFS: a sparse regression in which the missing labels are free.",
        "Chang, Nie, Yang & Huang, A Convex Formulation for Semi-Supervised Multi-Label Feature Selection, "
        "AAAI 2014.",
        "row_sparse.csfs:select_csfs",
        "Minimizes ‖XW + 1b' − F‖² + μ‖W‖₂₁, where a labeled row of F is one-hot and any other is free within "
        "[0, 1]. As in the authors' code, all samples have the same weight." + ROW_SCORE,
        STEP_COST,
        supervision="semi-supervised",
        scale="center",
        parameters=(build_sparsity_parameter("mu"), UNITS, *REWEIGHTING),
        penalty_parameters=("mu",),
        paper=PresetSpec(parameters={"mu": 1.0, "units": "absolute"}),
    ),
)
