"""Write the simulated sample files: `python sample_data/make.py [DIRECTORY]`."""

import gzip
import io
import sys
from pathlib import Path

import h5py
import numpy as np
from scipy.io import savemat


def write_lines(path, lines):
    content = "".join(f"{line}\n" for line in lines).encode()
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def join_cells(separator, *cells):
    return separator.join(map(str, cells))


def plant_markers(rng, groups, features, per_group):
    """Return (marker_mask, marker_indices): the values to increase, and their columns."""
    markers = np.sort(rng.choice(features, per_group * (groups.max() + 1), replace=False))
    marker_mask = np.zeros((len(groups), features), bool)
    marker_mask[:, markers] = groups[:, None] == np.arange(len(markers)) % (groups.max() + 1)
    return marker_mask, markers


def build_feature_names(count, markers, marker_word, other_word):
    return [f"{marker_word if j in markers else other_word}_{j:03}" for j in range(count)]


def write_planted(directory, rng):
    groups = rng.permutation(np.repeat(np.arange(3), 50))
    marker_mask, markers = plant_markers(rng, groups, 200, 4)
    X = np.round(rng.standard_normal(marker_mask.shape) + 4 * marker_mask, 2) + 0.0
    features = build_feature_names(200, markers, "informative", "noise")
    samples = [f"sample_{i:03}" for i in range(len(X))]
    labels = groups + 1

    rows = (join_cells(",", name, *row, label) for name, row, label in zip(samples, X, labels, strict=True))
    write_lines(directory / "planted.csv", [join_cells(",", "sample", *features, "label"), *rows])

    mat = io.BytesIO()
    names = {"feature_names": np.array(features, object), "sample_names": np.array(samples, object)}
    savemat(mat, {"X": X, "Y": labels.astype(float), **names}, do_compression=True, oned_as="column")
    # The header's text would otherwise hold the time of writing.
    (directory / "planted.mat").write_bytes(b"MATLAB 5.0 MAT-file".ljust(116) + mat.getvalue()[116:])

    with h5py.File(directory / "planted.h5", "w") as file:
        file.create_dataset("X", data=X, compression="gzip")
        file["Y"] = labels
        for key, values in names.items():
            file[key] = values.astype("S")


def write_series_matrix(directory, rng):
    groups = np.repeat(np.arange(2), 12)
    marker_mask, markers = plant_markers(rng, groups, 300, 8)
    X = rng.uniform(5, 11, 300) + 0.4 * rng.standard_normal(marker_mask.shape) + 2.5 * marker_mask
    accessions = [f"GSM{i:07}" for i in range(1, len(X) + 1)]
    tissues = [("normal", "tumor")[group] for group in groups]

    def format_quoted_row(key, values):
        return join_cells("\t", key, *(f'"{value}"' for value in values))

    probes = zip(build_feature_names(300, markers, "marker", "probe"), X.T.round(3), strict=True)
    lines = [
        format_quoted_row("!Series_title", ["Simulated tumor and normal tissue"]),
        "",
        format_quoted_row("!Sample_title", [f"{tissue} {i % 12 + 1}" for i, tissue in enumerate(tissues)]),
        format_quoted_row("!Sample_geo_accession", accessions),
        format_quoted_row("!Sample_characteristics_ch1", [f"tissue: {tissue}" for tissue in tissues]),
        "!series_matrix_table_begin",
        format_quoted_row('"ID_REF"', accessions),
        *(join_cells("\t", f'"{name}"', *row) for name, row in probes),
        "!series_matrix_table_end",
    ]
    write_lines(directory / "GSE_example_series_matrix.txt.gz", lines)


def write_cells(directory, rng):
    groups = rng.permutation(np.repeat(np.arange(3), 100))
    marker_mask, markers = plant_markers(rng, groups, 400, 10)
    means = np.where(marker_mask, 8.0, rng.lognormal(-1.2, 0.7, 400))
    counts = rng.poisson(means * rng.lognormal(0, 0.3, (len(groups), 1)))
    directory.mkdir(exist_ok=True)
    cell, gene = np.nonzero(counts)
    entries = (join_cells(" ", j + 1, i + 1, counts[i, j]) for i, j in zip(cell, gene, strict=True))
    banner = "%%MatrixMarket matrix coordinate integer general"
    write_lines(directory / "matrix.mtx.gz", [banner, join_cells(" ", *counts.T.shape, len(cell)), *entries])
    names = enumerate(build_feature_names(400, markers, "marker", "gene"))
    write_lines(directory / "features.tsv.gz", (f"SIM{j:05}\t{name}\tGene Expression" for j, name in names))
    barcodes = ["".join(rng.choice(list("ACGT"), 16)) + "-1" for _ in groups]
    write_lines(directory / "barcodes.tsv.gz", barcodes)
    sheet = (f"{barcode},type_{'abc'[group]}" for barcode, group in zip(barcodes, groups, strict=True))
    write_lines(directory.parent / "cell_types.csv", ["barcode,cell_type", *sheet])


def write_bulk_counts(directory, rng):
    groups, batches = np.repeat(np.arange(2), 12), np.tile(np.arange(2), 12)
    marker_mask, markers = plant_markers(rng, groups, 300, 8)
    names = build_feature_names(300, markers, "marker", "gene")
    means = rng.lognormal(4.5, 0.6, 300) * np.where(marker_mask, 5, 1) * rng.lognormal(0, 0.3, (24, 1))
    for j in rng.choice(np.setdiff1d(np.arange(300), markers), 16, replace=False):
        names[j] = f"batch_{j:03}"
        means[batches == j % 2, j] *= 8
    counts = rng.poisson(means * rng.gamma(25, 1 / 25, means.shape))
    samples = [f"S{i:02}" for i in range(1, 25)]
    rows = (join_cells("\t", name, *row) for name, row in zip(names, counts.T, strict=True))
    write_lines(directory / "counts.tsv", [join_cells("\t", "gene", *samples), *rows])
    sheet = (
        join_cells(",", samples[i], ("control", "treated")[groups[i]], f"run{batches[i] + 1}")
        for i in rng.permutation(24)
    )
    write_lines(directory / "sheet.csv", ["sample,group,batch", *sheet])


def write_salmon_counts(directory, rng):
    """Three conditions with markers of each, genes that follow sex or age, and many genes that are barely detected."""
    groups, sexes, ages = (
        np.repeat(np.arange(3), 4),
        rng.permutation(np.arange(12) % 2),
        rng.integers(25, 75, 12),
    )
    marker_mask, markers = plant_markers(rng, groups, 600, 10)
    names = build_feature_names(600, markers, "marker", "gene")
    means = np.where(marker_mask.any(axis=0), 200, rng.lognormal(3.5, 2.2, 600)) * np.where(marker_mask, 6, 1)
    covariate_genes = rng.choice(np.setdiff1d(np.arange(600), markers), 10, replace=False)
    effects = {"sex": 20.0**sexes, "age": np.exp((ages - 25) / 20)}
    for index, covariate in zip(covariate_genes, ["sex", "age"] * 5, strict=True):
        names[index], means[:, index] = f"{covariate}_{index:03}", 100 * effects[covariate]
    counts = rng.poisson(means * rng.lognormal(0, 0.3, (12, 1)) * rng.gamma(25, 1 / 25, means.shape))
    estimates = (counts * np.where(rng.random(600) < 0.3, rng.uniform(0.95, 1.05, counts.shape), 1)).round(3)
    samples = [f"S{i:02}" for i in range(1, 13)]
    rows = (
        join_cells("\t", f"ENSG9{index:010}", names[index], *(f"{value:.10g}" for value in row))
        for index, row in enumerate(estimates.T)
    )
    write_lines(
        directory / "salmon_gene_counts.tsv", [join_cells("\t", "gene_id", "gene_name", *samples), *rows]
    )
    sheet = (
        join_cells(",", samples[i], ("control", "drug_a", "drug_b")[groups[i]], "FM"[sexes[i]], ages[i])
        for i in range(12)
    )
    write_lines(directory / "salmon_sheet.csv", ["sample,condition,sex,age", *sheet])


def write_protein_groups(directory, rng):
    """A MaxQuant table, in which an intensity below the detection limit is 0. Four markers are absent in a group."""
    groups = np.repeat(np.arange(2), 4)
    marker_mask, markers = plant_markers(rng, groups, 300, 8)
    names = build_feature_names(300, markers, "marker", "protein")
    levels = np.where(marker_mask.any(axis=0), 25, rng.normal(26, 2, 300))
    logs = levels + 2.5 * marker_mask + rng.normal(0, 0.25, marker_mask.shape) + rng.normal(0, 0.3, (8, 1))
    intensities = np.where(logs > rng.normal(22.5, 0.4, logs.shape), np.round(2**logs, -2), 0).astype(int)
    intensities[:, markers[:4]] *= marker_mask[:, markers[:4]]
    samples = [f"{group}_{replicate}" for group in ("control", "treated") for replicate in range(1, 5)]
    header = ["Protein IDs", "Majority protein IDs", "Gene names", "Peptides", "Score", "Intensity"]
    header += [*(f"LFQ intensity {sample}" for sample in samples), "Reverse", "Potential contaminant", "id"]
    rows = [[f"Q9X{index:03}", names[index], row, "", ""] for index, row in enumerate(intensities.T)]
    rows += [["REV__Q9X900", "", intensities[:, 7], "+", ""], ["CON__Q9X901", "", intensities[:, 8], "", "+"]]
    lines = (
        join_cells(
            "\t",
            accession,
            accession,
            name,
            rng.integers(2, 30),
            rng.integers(10, 320),
            row.sum(),
            *row,
            *flags,
            index,
        )
        for index, (accession, name, row, *flags) in enumerate(rows)
    )
    write_lines(directory / "proteinGroups.txt", [join_cells("\t", *header), *lines])
    sheet = (f"{sample},{sample.partition('_')[0]}" for sample in samples)
    write_lines(directory / "protein_sheet.csv", ["sample,condition", *sheet])


def main(directory):
    write_planted(directory, np.random.default_rng(0))
    write_series_matrix(directory, np.random.default_rng(1))
    write_cells(directory / "cells_10x", np.random.default_rng(2))
    write_bulk_counts(directory, np.random.default_rng(3))
    write_salmon_counts(directory, np.random.default_rng(4))
    write_protein_groups(directory, np.random.default_rng(5))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
