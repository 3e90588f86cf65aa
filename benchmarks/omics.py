"""Agreement and time against edgeR, limma and scanpy on public data.

    python benchmarks/omics.py DATA_DIRECTORY [bulk] [hvg] [wilcoxon]

`bulk` needs Rscript with edgeR and limma. `hvg` and `wilcoxon` need scanpy and scikit-misc.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import fsel
from fsel.preprocessing.pipeline import preprocess_dataset

# Arguments: the counts, the sample sheet, the output prefix, and optionally the genes to keep.
LIMMA_SCRIPT = """
suppressMessages(library(edgeR))
arguments <- commandArgs(TRUE)
counts <- as.matrix(read.delim(arguments[1], row.names = 1))
group <- factor(read.csv(arguments[2])$group)
y <- DGEList(counts, group = group)
kept <- if (length(arguments) > 3) scan(arguments[4], quiet = TRUE) + 1 else which(filterByExpr(y))
y <- calcNormFactors(y[kept, , keep.lib.sizes = FALSE])
log_cpm <- cpm(y, log = TRUE)
fit <- eBayes(lmFit(log_cpm, model.matrix(~group)), trend = TRUE)
table <- topTable(fit, coef = 2:nlevels(group), number = Inf, sort.by = "none")
write.csv(data.frame(index = kept - 1, p_value = table$P.Value), paste0(arguments[3], "p.csv"))
if (length(arguments) > 3 || nzchar(Sys.getenv("WRITE_VALUES"))) {
  write.csv(log_cpm, paste0(arguments[3], "values.csv"))
  write.csv(y$samples, paste0(arguments[3], "samples.csv"))
}
"""


def measure_process(*command, repeats=1):
    """Return the lowest CPU time of `command`."""
    times = []
    for _ in range(repeats):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times)


def measure_call(function, *arguments, **keywords):
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def compare_bulk(name, dataset, directory):
    counts, sheet, script = directory / "counts.tsv", directory / "sheet.csv", directory / "limma.R"
    samples = [f"s{index}" for index in range(dataset.shape[0])]
    pd.DataFrame(dataset.X.T, dataset.feature_names, samples).to_csv(counts, sep="\t", index_label="gene_id")
    pd.DataFrame({"sample": samples, "group": dataset.labels}).to_csv(sheet, index=False)
    script.write_text(LIMMA_SCRIPT)
    limma = ["Rscript", script, counts, sheet, f"{directory}/"]
    data, ranking = preprocess_dataset(dataset), fsel.rank(dataset, method="moderated-f")

    np.savetxt(directory / "kept.txt", data.usable, "%d")
    measure_process(*limma, directory / "kept.txt")
    values = data.dataset.X[:, data.usable]
    factors = data.steps.normalizer.compute_sizes(dataset.X) / dataset.X[:, data.usable].sum(axis=1)
    p_values = pd.Series(ranking.columns["p_value"], ranking.indices)[data.usable].to_numpy()
    expected_factors = pd.read_csv(directory / "samples.csv")["norm.factors"]
    expected_values = pd.read_csv(directory / "values.csv", index_col=0).to_numpy().T
    log_ratios = np.log(p_values) / np.log(pd.read_csv(directory / "p.csv")["p_value"])
    print(
        f"{name}, same {len(data.usable):,} genes: factors {np.abs(factors - expected_factors).max():.1e}, "
        f"log-CPM {np.abs(values - expected_values).max():.1e}, log p {np.abs(log_ratios - 1).max():.1e}"
    )

    measure_process("env", "WRITE_VALUES=1", *limma)
    expected = pd.read_csv(directory / "p.csv", index_col="index")
    expected["variance"] = pd.read_csv(directory / "values.csv", index_col=0).var(axis=1).to_numpy()
    by_variance = fsel.rank(dataset, method="variance", k=500).indices
    print(
        f"{name}, defaults: variance {expected.nlargest(500, 'variance').index.isin(by_variance).sum()} of 500, "
        f"moderated-f {expected.nsmallest(200, 'p_value').index.isin(ranking.indices[:200]).sum()} of 200"
    )
    command = [sys.executable, "-m", "fsel", "rank", counts, "--labels", sheet, "-m", "moderated-f"]
    own_time = measure_process(*command, "--target", "group", "-o", directory / "genes.tsv", repeats=5)
    print(f"{name}, whole process: fsel {own_time:.2f} s, R {measure_process(*limma, repeats=5):.2f} s")


def run_bulk(data_directory):
    tables = data_directory / "formats/tables"
    lactation = fsel.load(
        tables / "GSE60450_Lactation-GenewiseCounts.txt", labels=tables / "targets.txt", target="CellType"
    )
    salmon = fsel.load(data_directory / "formats/tools/salmon.merged.gene_counts.tsv")
    salmon.labels = np.repeat(["a", "b"], 3)
    for name, dataset in {"GSE60450": lactation, "salmon": salmon}.items():
        with tempfile.TemporaryDirectory() as directory:
            compare_bulk(name, dataset, Path(directory))


def run_hvg(data_directory):
    import scanpy

    for name in ("more/mouse_bladder.h5", "more/celseq2.count.csv.gz", "omics/zheng_pbmc_facs.mat"):
        counts = sparse.csr_matrix(fsel.load(data_directory / name).X, dtype=np.float32)
        detected = np.flatnonzero(counts.getnnz(axis=0) >= 3)
        for flavor in ("seurat", "seurat_v3", "pearson_residuals"):
            cells = scanpy.AnnData(counts[:, detected])
            if flavor == "seurat":
                scanpy.pp.normalize_total(cells, target_sum=1e4)
                scanpy.pp.log1p(cells)
            module = scanpy.experimental.pp if flavor == "pearson_residuals" else scanpy.pp
            module.highly_variable_genes(cells, flavor=flavor, n_top_genes=2000)
            selected = fsel.rank(counts, method="hvg", k=2000, flavor=flavor, normalize="lognorm").indices
            print(
                f"{name}, {flavor}: {np.isin(detected[cells.var['highly_variable']], selected).sum()} of 2,000"
            )


def run_wilcoxon(_, n_cells=100_000, n_genes=20_000, n_types=10):
    rng = np.random.default_rng(0)
    types = rng.integers(n_types, size=n_cells)
    profiles = rng.lognormal(0, 1.5, n_genes) * np.where(rng.random((n_types, n_genes)) < 0.01, 5, 1)
    cumulative = np.cumsum(profiles / profiles.sum(axis=1, keepdims=True), axis=1)[:, :-1]
    rows = [
        np.unique(cumulative[code].searchsorted(rng.random(depth)).astype(np.int32), return_counts=True)
        for code, depth in zip(types, rng.lognormal(7.1, 0.3, n_cells).astype(int), strict=True)
    ]
    row_starts = np.cumsum([0, *(len(genes) for genes, _ in rows)], dtype=np.int32)
    genes, values = zip(*rows, strict=True)
    counts = sparse.csr_matrix((np.concatenate(values, dtype=np.float32), np.concatenate(genes), row_starts))
    del rows, genes, values
    _, own_time = measure_call(fsel.rank, counts, types, method="wilcoxon", normalize="lognorm")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"wilcoxon, {counts.nnz:,} values: fsel {own_time:.1f} s, peak {peak:.1f} GB with the simulation",
        flush=True,
    )

    import scanpy

    cells = scanpy.AnnData(counts, {"type": pd.Categorical(types.astype(str))})
    scanpy.pp.normalize_total(cells, target_sum=1e4)
    scanpy.pp.log1p(cells)
    scanpy.tl.rank_genes_groups(cells[:500, :50].copy(), "type", method="wilcoxon")  # compiles its kernels
    _, peer_time = measure_call(scanpy.tl.rank_genes_groups, cells, "type", method="wilcoxon")
    print(f"scanpy: {peer_time:.1f} s")


if __name__ == "__main__":
    parts = {"bulk": run_bulk, "hvg": run_hvg, "wilcoxon": run_wilcoxon}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
