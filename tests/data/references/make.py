"""Write simulated inputs with the results of edgeR, limma and scanpy: `python tests/data/references/make.py`.

The stored files are from edgeR 3.40, limma 3.54 and scanpy 1.11.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import scanpy

DIRECTORY = Path(__file__).parent
R_SCRIPT = """
suppressMessages(library(edgeR))
save_values <- function(values, name) write.table(values, name, row.names = FALSE, col.names = FALSE)
counts <- t(as.matrix(read.table("counts")))
group <- factor(scan("group")); batch <- factor(scan("batch")); age <- scan("age"); dose <- scan("dose")
y <- calcNormFactors(DGEList(counts))
log_cpm <- cpm(y, log = TRUE)
save_values(y$samples$norm.factors, "factors.out")
save_values(t(log_cpm), "log_cpm.out")
run_test <- function(name, design, coefficients, trend = TRUE, samples = TRUE) {
  fit <- eBayes(lmFit(log_cpm[, samples], design[samples, ]), trend = trend)
  table <- topTable(fit, coef = coefficients, number = Inf, sort.by = "none")
  save_values(cbind(table$P.Value, table$adj.P.Val, table[, 1]), paste0(name, ".out"))
}
run_test("plain", model.matrix(~group), 2:3, trend = FALSE)
run_test("trend", model.matrix(~group), 2:3)
run_test("adjusted", model.matrix(~ group + batch + age), 2:3)
run_test("continuous", model.matrix(~ dose + batch), 2)
run_test("contrast", model.matrix(~ (group == 0) + age), 2, samples = group != 1)
"""


def write_bulk_reference(rng):
    group, batch = np.repeat([0, 1, 2], [6, 4, 5]), np.array([0, 0, 0, 0, 1, 2, 0, 1, 1, 2, 1, 1, 2, 2, 2])
    age, dose = rng.uniform(20, 70, 15) + 5 * group, rng.random(15) + group
    effects = rng.normal(0, 1, (3, 300)) * (rng.random(300) < 0.15)
    logs = (
        rng.normal(3.5, 1.8, 300)
        + effects[group]
        + rng.normal(0, 0.2, (3, 300))[batch]
        + rng.normal(0, 0.4, (15, 1))
    )
    counts = rng.poisson(np.exp(logs + rng.normal(0, rng.uniform(0.1, 0.5, 300), logs.shape))).astype(float)
    counts[:, ::7] = (counts[:, ::7] * rng.uniform(0.9, 1.1, counts[:, ::7].shape)).round(3)
    arrays = {
        "counts": counts[:, counts.any(axis=0)],
        "group": group,
        "batch": batch,
        "age": age,
        "dose": dose,
    }
    with tempfile.TemporaryDirectory() as directory:
        for name, values in arrays.items():
            np.savetxt(Path(directory, name), values)
        Path(directory, "script.R").write_text(R_SCRIPT)
        subprocess.run(["Rscript", "script.R"], cwd=directory, check=True)
        arrays |= {path.stem: np.loadtxt(path) for path in sorted(Path(directory).glob("*.out"))}
    np.savez_compressed(DIRECTORY / "limma.npz", **arrays)


def write_single_cell_reference(rng):
    rates = rng.lognormal(0, 0.3, (200, 1)) * rng.lognormal(-0.5, 1.2, 600)
    rates[:40, :30] *= 6
    counts = rng.poisson(rates * rng.gamma(5, 1 / 5, rates.shape))
    arrays = {"counts": counts[:, (counts > 0).sum(axis=0) >= 3].astype(np.int16)}
    cells = scanpy.AnnData(arrays["counts"].astype(np.float64))
    scanpy.pp.highly_variable_genes(cells, flavor="seurat_v3", n_top_genes=50)
    scanpy.experimental.pp.highly_variable_genes(cells, flavor="pearson_residuals", n_top_genes=50)
    scanpy.pp.normalize_total(cells, target_sum=1e4)
    scanpy.pp.log1p(cells)
    scanpy.pp.highly_variable_genes(cells, flavor="seurat")
    columns = {
        "seurat": "dispersions_norm",
        "seurat_v3": "variances_norm",
        "pearson_residuals": "residual_variances",
    }
    arrays |= {flavor: cells.var[column].to_numpy() for flavor, column in columns.items()}
    np.savez_compressed(DIRECTORY / "scanpy.npz", **arrays)


if __name__ == "__main__":
    write_bulk_reference(np.random.default_rng(0))
    write_single_cell_reference(np.random.default_rng(1))
