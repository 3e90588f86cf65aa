"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.spec import (
    GRAPH_PARAMETERS,
    MethodSpec,
    ParameterSpec,
    PresetSpec,
    SizeLimit,
    build_iteration_parameters,
)

_MPMR_CITATION = (
    "Wang, Pedrycz, Zhu & Zhu, Unsupervised Feature Selection via Maximum Projection and Minimum Redundancy, "
    "Knowledge-Based Systems 75, 2015."
)
_MPMR_ORIGIN = (
    "\n\nOnly the criterion ‖X − P_I X‖² could be confirmed from the paper. The redundancy term, the defaults "
    "and the algorithms are fsel's own derivations."
)
_ALPHA = ParameterSpec(
    "alpha",
    float,
    0.01,
    "Redundancy weight, in units of Tr(G)/(k(k − 1)).",
    minimum=0,
    grid=(0.0, 0.01, 0.1, 1.0),
)
_RHO = ParameterSpec("rho", float, 1.0, "ρ, in units of Tr(G)/k.", exclusive_minimum=0)
_FACTORIZATION_ITERATIONS = build_iteration_parameters(2000, 1e-7, "the relative decrease of the objective")
_SELECTION_LIMIT = SizeLimit(max_min_dimension=20_000)
_DISCRIMINANT_LIMIT = SizeLimit(max_min_dimension=15_000)
_PROJECTION_COST = "n·d·min(n, d) + min(n, d)³"
_LOADING_SCORE = (
    "The score is the norm of the feature's row in the matrix of directions. The paper defines a "
    "projection; this selector is fsel's own."
)

METHODS = (
    MethodSpec(
        "greedy",
        "Greedy column selection for the minimum reconstruction error.",
        "Farahat, Ghodsi & Kamel, An Efficient Greedy Method for Unsupervised Feature Selection, ICDM 2011.",
        "projection.reconstruction:select_greedy",
        "Each step takes the feature that most lowers ‖X − P_I X‖², with P_I the projection onto the selected "
        "columns; the score is that decrease. Once the selected columns span the data, fsel restarts on "
        "the others, so that k can exceed the number of samples.",
        "n·d·min(n, d) + k·z",
        scale="center",
        limit=_SELECTION_LIMIT,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "mpmr",
        "MPMR, greedy: maximum projection and minimum redundancy.",
        _MPMR_CITATION,
        "projection.reconstruction:select_mpmr",
        "Columns are shifted to be non-negative and scaled to unit norm, so that G = X'X holds cosines. Each "
        "step takes the feature that most lowers ‖X − P_I X‖² + α·Σ G_ij, the sum being over pairs of selected "
        "features; the score is that decrease. It restarts as `greedy` does." + _MPMR_ORIGIN,
        "n·d·min(n, d) + k·z",
        parameters=(_ALPHA,),
        depends_on_k=True,
        limit=_SELECTION_LIMIT,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "mpmr-iterative",
        "MPMR as a matrix factorization, solved by iteration.",
        _MPMR_CITATION,
        "projection.reconstruction:select_mpmr_iterative",
        "Minimizes ‖X − XWH‖² + α·Tr(W'GWJ) + (ρ/2)‖W'W − I‖² over H and a d×k matrix W ≥ 0, with G as in `mpmr` "
        "and J = 11' − I. The `projection` solver substitutes the least-squares H, with a ridge of 1e-4, and runs "
        "L-BFGS-B on W from the coefficients of `mpmr`'s selection. The rows of those k features "
        "and of the next best, max(2k, 200) in "
        "all, may be non-zero. Each column of W contributes the feature of its largest entry, without repeats, and "
        "the score is the norm of the feature's row. Where the features are strongly correlated, W often converges "
        "to `mpmr`'s selection.\n\n"
        "The `multiplicative` solver also requires H ≥ 0, starts at random and ranks by the row norms alone. It "
        "takes thousands of iterations, and its features reconstruct the data little better than random ones. "
        "`exchange` runs `mpmr-exchange`." + _MPMR_ORIGIN,
        "that of mpmr, then k³ per iteration",
        parameters=(
            _ALPHA,
            ParameterSpec(
                "solver", str, "projection", "See above.", ("projection", "multiplicative", "exchange")
            ),
            _RHO,
            *_FACTORIZATION_ITERATIONS,
        ),
        depends_on_k=True,
        limit=SizeLimit(max_min_dimension=20_000, max_values=5e8),
        paper=PresetSpec(),
    ),
    MethodSpec(
        "mpmr-kernel",
        "MPMR as a matrix factorization, with a Gaussian kernel between features.",
        _MPMR_CITATION,
        "projection.reconstruction:select_mpmr_kernel",
        "As `mpmr-iterative`, with G_ij = exp(−‖f_i − f_j‖²/2t²). The `greedy` solver returns the initial "
        "selection. Above 2,048 features, that selection estimates gains from up to 1,024 rows of G, and each step "
        "takes the best of 32 candidates by their exact gains." + _MPMR_ORIGIN,
        "(1024 + 32·k)·z, then k³ per iteration",
        parameters=(
            _ALPHA,
            ParameterSpec(
                "width",
                float,
                1.0,
                "t as a multiple of the mean distance between features.",
                minimum=1e-3,
                maximum=1e3,
            ),
            ParameterSpec("solver", str, "projection", "See above.", ("projection", "greedy")),
            _RHO,
            *_FACTORIZATION_ITERATIONS,
        ),
        depends_on_k=True,
        limit=SizeLimit(max_values=5e8),
        paper=PresetSpec(),
    ),
    MethodSpec(
        "mpmr-exchange",
        "MPMR's criterion, minimized by swapping columns.",
        _MPMR_CITATION,
        "projection.reconstruction:select_mpmr_exchange",
        "From `mpmr`'s selection it swaps one column at a time until no swap lowers the objective, which is "
        "therefore never above `mpmr`'s. The score is the increase of the objective if the feature is removed. "
        "Where k exceeds the rank, only the features of the last round are swapped. This search is fsel's own, "
        "and not in the paper.",
        "that of mpmr, then k·z per iteration",
        parameters=(_ALPHA, *build_iteration_parameters(300, 1e-9, "the relative decrease of the objective")),
        depends_on_k=True,
        limit=SizeLimit(max_min_dimension=20_000, max_values=5e8),
    ),
    MethodSpec(
        "q-alpha",
        "Q-α: feature weights that concentrate the spectrum of the samples' affinity matrix.",
        "Wolf & Shashua, Feature Selection for Unsupervised and Supervised Inference: The Emergence of Sparsity "
        "in a Weight-Based Approach, JMLR 6, 2005.",
        "projection.q_alpha:score_q_alpha",
        "With centered features f_j of unit norm and A = Σ α_j f_j f_j', it maximizes Tr(Q'A'AQ), the sum of A's c "
        "largest squared eigenvalues, subject to ‖α‖ = 1 and Q'Q = I. The score is α_j. It starts from equal "
        "weights and finds a local maximum. The paper solves a d×d eigenproblem for α in each iteration; fsel "
        "takes one power step instead, which has the same fixed points. The objective was not checked against "
        "the paper.",
        "c·z per iteration",
        scale="standard",
        parameters=build_iteration_parameters(1000, 1e-5, "the change in α"),
        uses_clusters=True,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "lda",
        "Weights in the linear discriminants.",
        "Fisher, The Use of Multiple Measurements in Taxonomic Problems, Annals of Eugenics 7, 1936.",
        "projection.discriminant:score_lda",
        "The directions are the up to c − 1 solutions of S_b·w = θ(S_w + rI)w with θ > 0. Their norms are "
        "in proportion to θ/(1 + θ), so that a direction of noise counts little. " + _LOADING_SCORE,
        _PROJECTION_COST,
        "supervised",
        "standard",
        (
            ParameterSpec(
                "ridge",
                float,
                1.0,
                "r as a multiple of Tr(S_w)/d.",
                exclusive_minimum=0,
                grid=(1e-3, 0.1, 1.0, 10.0),
            ),
        ),
        limit=_DISCRIMINANT_LIMIT,
        paper=PresetSpec(parameters={"ridge": 1e-3}),
    ),
    MethodSpec(
        "mmc",
        "Weights in the directions of the maximum margin criterion.",
        "Li, Jiang & Zhang, Efficient and Robust Feature Extraction by Maximum Margin Criterion, IEEE TNN "
        "17, 2006.",
        "projection.discriminant:score_mmc",
        "The directions are the unit eigenvectors of S_b − S_w with a positive eigenvalue, of which there "
        "are at most c − 1, or else the first one. " + _LOADING_SCORE,
        "n·d² where d ≤ min(n, 1,500), and otherwise z per Lanczos iteration",
        "supervised",
        "standard",
        limit=_DISCRIMINANT_LIMIT,
        paper=PresetSpec("center"),
    ),
    MethodSpec(
        "sda",
        "SDA: linear discriminants that are smooth over the graph.",
        "Cai, He & Han, Semi-supervised Discriminant Analysis, ICCV 2007.",
        "projection.discriminant:score_sda",
        "The directions solve S_b·w = θ(X_l'X_l + β·X'(D − S)X + rI)w with θ > 0, where X_l holds the "
        "labeled rows, centered by the mean of all rows. Their norms are in proportion to θ. "
        + _LOADING_SCORE
        + " So is the ridge that grows with the labels.",
        f"the graph, then {_PROJECTION_COST}",
        "semi-supervised",
        "center",
        (
            ParameterSpec(
                "ridge",
                float,
                1.0,
                "r as a multiple of the labeled samples times the mean variance.",
                exclusive_minimum=0,
                grid=(1e-3, 0.1, 1.0, 10.0),
            ),
            ParameterSpec("beta", float, 0.1, "β.", minimum=0, grid=(0.01, 0.1, 1.0)),
            *GRAPH_PARAMETERS,
        ),
        limit=_DISCRIMINANT_LIMIT,
        paper=PresetSpec(parameters={"ridge": 1e-3}),
    ),
)
