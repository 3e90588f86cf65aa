"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.spec import MethodSpec, ParameterSpec, PresetSpec

METHODS = (
    MethodSpec(
        "random",
        "A seeded random order, the baseline to beat.",
        "Rajabinasab, Houle, Chelly & Zimek, Worse than Random, arXiv 2605.22973, 2026.",
        "baselines.simple:score_random",
        "Each feature's score is a uniform random number.",
        "d",
    ),
    MethodSpec(
        "variance",
        "The features of largest variance (MaxVar).",
        "Miao & Niu, A Survey on Feature Selection, Procedia Computer Science 91, 2016.",
        "baselines.simple:score_variance",
        "The score is the population variance; larger is better. It says nothing of standardized data.",
        "z",
        paper=PresetSpec(),
        streams=True,
    ),
    MethodSpec(
        "hvg",
        "Highly variable genes, as in Seurat and scanpy.",
        "Satija et al., Nature Biotechnology 33, 2015; Stuart et al., Cell 177, 2019; Lause, Berens & Kobak, "
        "Genome Biology 22, 2021.",
        "baselines.hvg:score_hvg",
        "Larger scores are better. `seurat` scores the logarithm of variance over mean of the counts per 10,000, "
        "standardized within bins of mean expression; it also takes log-normalized values, and undoes their "
        "logarithm. The other flavors need raw counts. `seurat_v3` scores the variance of the counts, clipped at √n "
        "standard deviations, relative to a loess fit of log variance on log mean. `pearson_residuals` scores the "
        "variance of negative binomial Pearson residuals, clipped at ±√n. With `--batch` the score is the mean of "
        "the scores within each batch, weighted by size, which is fsel's own rule.",
        "z",
        parameters=(
            ParameterSpec(
                "flavor", str, "seurat", "The criterion.", ("seurat", "seurat_v3", "pearson_residuals")
            ),
            ParameterSpec("bins", int, 20, "Bins of mean expression.", minimum=1, maximum=10_000),
            ParameterSpec(
                "span", float, 0.3, "The fraction of genes in each local fit.", minimum=0.01, maximum=1
            ),
            ParameterSpec(
                "theta", float, 100.0, "The negative binomial's inverse dispersion.", exclusive_minimum=0
            ),
        ),
        applies_when={
            "bins": ("flavor", ("seurat",)),
            "span": ("flavor", ("seurat_v3",)),
            "theta": ("flavor", ("pearson_residuals",)),
        },
        reads_counts=True,
        unsupported_options=("scale",),
        streams=True,
    ),
    MethodSpec(
        "deviance",
        "Genes whose counts depart most from a constant fraction of each cell's total.",
        "Townes, Hicks, Aryee & Irizarry, Genome Biology 20, 2019.",
        "baselines.deviance:score_deviance",
        "The score is the binomial deviance of the raw counts; larger is better. With `--batch`, each batch has "
        "its own fraction for every gene, and the deviances are summed.",
        "z",
        reads_counts=True,
        unsupported_options=("scale",),
        streams=True,
    ),
)
