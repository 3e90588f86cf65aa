"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.spec import MethodSpec, ParameterSpec

METHODS = (
    MethodSpec(
        "moderated-f",
        "Differential expression by a linear model with moderated variances (limma).",
        "Smyth, Statistical Applications in Genetics and Molecular Biology 3, 2004.",
        "statistics.moderated:score_moderated_f",
        "Every feature is regressed on the target, the batches and the covariates. Its residual variance s², with d "
        "degrees of freedom, is shrunk to (d0·s0² + d·s²)/(d0 + d), where the prior s0² and d0 are estimated from "
        "all features. The score is the F statistic of the target with that variance; larger is better. For two "
        "classes it is the square of the moderated t. The output has the columns of `--stats`.",
        "z·c",
        supervision="supervised",
        parameters=(
            ParameterSpec(
                "trend",
                bool,
                None,
                "Let the prior variance depend on the mean (limma-trend). Default: true after `tmm` and `lognorm`.",
            ),
        ),
        continuous_target=True,
        unsupported_options=("scale",),
        keywords=("limma", "ebayes", "moderated-t", "edger", "deseq2", "de"),
        streams=True,
    ),
    MethodSpec(
        "wilcoxon",
        "The rank-sum test of each class against the rest.",
        "Wilcoxon, Biometrics Bulletin 1, 1945; Kruskal & Wallis, JASA 47, 1952.",
        "statistics.wilcoxon:score_wilcoxon",
        "The score is the largest |z| of a class against the rest, with the correction for ties; larger is better. "
        "Equal scores, which are common in small studies, are ordered by the size of the effect. "
        "`auc` is the probability that a sample of `class` has a higher value than one of the rest. The output has "
        "the columns of `--stats`. For two classes, `p_value` is the two-sided normal approximation with continuity "
        "correction. For more it is the Kruskal–Wallis test, because the p-value of the best class would be too "
        "small. Batches and covariates are regressed out of the ranks (Quade, JASA 62, 1967).",
        "z·(log n + c)",
        supervision="supervised",
        unsupported_options=("scale",),
        keywords=("mann-whitney", "mannwhitney", "rank-sum", "ranksum", "kruskal", "kruskal-wallis"),
    ),
)
