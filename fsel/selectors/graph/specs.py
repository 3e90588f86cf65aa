"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.penalty_specs import UNITS
from fsel.selectors.spec import GRAPH_PARAMETERS, MethodSpec, ParameterSpec, PresetSpec

METHODS = (
    MethodSpec(
        "lapscore",
        "Laplacian Score: features that vary little between neighbors.",
        "He, Cai & Niyogi, Laplacian Score for Feature Selection, NIPS 2005.",
        "graph.smoothness:score_laplacian",
        "The score is g'(D − S)g / g'Dg, with g the feature minus its degree-weighted mean; smaller is better.",
        "the graph, then z",
        parameters=GRAPH_PARAMETERS,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "spec",
        "SPEC: three criteria on the graph's spectrum.",
        "Zhao & Liu, Spectral Feature Selection for Supervised and Unsupervised Learning, ICML 2007.",
        "graph.smoothness:score_spec",
        "With a_m the cosine between D^(1/2)f and eigenvector m of the normalized Laplacian, criterion 1 is "
        "Σ a_m² γ(λ_m) and criterion 2 divides that by 1 − a_1²; smaller is better for both. Criterion 3 is "
        "Σ (γ(2) − γ(λ_m)) a_m² over m = 2…c; larger is better. Criteria 1 and 3 depend on a feature's "
        "offset. The default, criterion 2 with the identity for γ, equals the Laplacian Score.",
        "the graph, then z; n·d·gamma for an integer gamma above 1",
        parameters=(
            ParameterSpec("criterion", int, 2, "φ1, φ2 or φ3.", (1, 2, 3), grid=(1, 2, 3)),
            ParameterSpec(
                "gamma",
                float,
                1.0,
                "The power r in γ(λ) = λ^r.",
                exclusive_minimum=0,
                maximum=20,
                grid=(1.0, 2.0, 4.0),
            ),
            *GRAPH_PARAMETERS,
        ),
        uses_clusters=True,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "spfs",
        "SPFS: a subset whose linear kernel matches the graph.",
        "Zhao, Wang, Liu & Ye, On Similarity Preserving Feature Selection, IEEE TKDE 25, 2013.",
        "graph.spfs:select_spfs",
        "Forward selection on ‖K − X_I X_I'‖², with K the graph's weights and the columns scaled to a mean "
        "squared norm of 1. The order is that of selection, and the score is the decrease of the objective. "
        "The paper stops when that turns negative; fsel always returns k features. `weight` is fsel's own, "
        "and its default was chosen on the survey's data; the paper has 1.",
        "the graph, then k·z",
        scale="standard",
        parameters=(
            ParameterSpec(
                "weight",
                float,
                10.0,
                "A factor on K; larger tolerates more redundancy.",
                exclusive_minimum=0,
                grid=(1.0, 10.0, 100.0),
            ),
            *GRAPH_PARAMETERS,
        ),
        paper=PresetSpec(parameters={"weight": 1.0}),
    ),
    MethodSpec(
        "mcfs",
        "MCFS: sparse regressions onto the spectral embedding.",
        "Cai, Zhang & He, Unsupervised Feature Selection for Multi-Cluster Data, KDD 2010.",
        "graph.mcfs:select_mcfs",
        "Each of the first c non-trivial eigenvectors is fitted by the lasso with k non-zero coefficients, "
        "which are then scaled to unit norm as in the authors' code. The score is a feature's largest "
        "absolute coefficient. Centering, in place of an intercept, and a ridge relative to the data's scale are "
        "fsel's own; `--scale none` gives the authors' uncentered form.",
        "the graph, then c·k·(z + k·d)",
        scale="center",
        parameters=(
            ParameterSpec(
                "ridge",
                float,
                1e-3,
                "Ridge weight, as a fraction of the mean squared column norm.",
                minimum=1e-9,
            ),
            UNITS,
            *GRAPH_PARAMETERS,
        ),
        depends_on_k=True,
        paper=PresetSpec("none", {"units": "absolute"}),
        uses_clusters=True,
    ),
    MethodSpec(
        "sselect",
        "sSelect: the Laplacian Score, combined with agreement with the labels.",
        "Zhao & Liu, Semi-supervised Feature Selection via Spectral Analysis, SDM 2007.",
        "graph.sselect:score_sselect",
        "The score is λ·(Laplacian Score) + (1 − λ)(1 − NMI); smaller is better. The NMI is between the "
        "labels and the sign of the feature minus its degree-weighted mean, divided by the larger entropy. "
        "The paper has two classes; with more, a sign only separates two groups of classes.",
        "the graph, then z + c·d·(labeled samples)",
        "semi-supervised",
        parameters=(
            ParameterSpec("weight", float, 0.1, "λ.", minimum=0, maximum=1, grid=(0.1, 0.5, 0.9)),
            *GRAPH_PARAMETERS,
        ),
        paper=PresetSpec(),
    ),
)
