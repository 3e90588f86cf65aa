import csv
from dataclasses import replace

import numpy as np
import pytest

import fsel
from fsel.preprocessing.assay import AssayGuess, detect_assay

N_FEATURES = 400
NAMES = {
    "ensembl": [f"ENSG{index:011}" for index in range(N_FEATURES)],
    "symbols": [
        f"{('Slc', 'Zfp', 'Rpl', 'Tmem', 'Abc', 'Xy')[index % 6]}{index}" for index in range(N_FEATURES)
    ],
    "unknown": [f"G{index}" for index in range(N_FEATURES)],
    "generic": [f"feature_{index}" for index in range(N_FEATURES)],
    "words": ["".join("abcdefghij"[int(digit)] for digit in str(index)) for index in range(N_FEATURES)],
    "taxa": [f"k__Bacteria;g__{index}" for index in range(N_FEATURES)],
    "proteins": [f"P{index:05}" for index in range(N_FEATURES)],
    "probes": [f"{index}_s_at" for index in range(N_FEATURES)],
    "variants": [f"rs{index}" for index in range(N_FEATURES)],
    "cpgs": [f"cg{index:08}" for index in range(N_FEATURES)],
    None: None,
}


def simulate_values(kind, seed):
    rng = np.random.default_rng(seed)
    shape = (60, N_FEATURES)
    rates = rng.lognormal(0, 2, N_FEATURES) * rng.lognormal(0, 0.3, (60, 1)) * rng.gamma(10, 0.1, shape)
    bulk, cells, intensities = rng.poisson(60 * rates), rng.poisson(0.1 * rates), 1e6 * rates
    return {
        "bulk": bulk,
        "estimates": bulk * np.where(rng.random(shape) < 0.4, rng.uniform(0.9, 1.1, shape), 1),
        "scaled estimates": bulk * rng.uniform(0.9, 1.1, shape),
        "tpm": 1e6 * bulk / bulk.sum(axis=1, keepdims=True),
        "log counts": np.log2(bulk + 1),
        "cells": cells,
        "fractional cells": cells * np.where(rng.random(shape) < 0.3, rng.uniform(0.5, 1, shape), 1),
        "full-length cells": bulk * (rng.random(shape) < 0.5),
        "log2 cells": np.log2(cells + 1),
        "lognorm cells": np.log1p(1e4 * cells / cells.sum(axis=1, keepdims=True)),
        "proportions": bulk / bulk.sum(axis=1, keepdims=True),
        "intensities": intensities,
        "whole intensities": np.round(intensities) * (rates > 0.05),
        "array intensities": 20 + 100 * rates,
        "subtracted intensities": 100 * rates + rng.normal(0, 30, shape),
        "log intensities": np.log2(intensities),
        "genotypes": rng.binomial(2, rng.uniform(0, 0.5, N_FEATURES), shape),
        "dosages": rng.uniform(0, 2, shape),
        "mutations": rng.binomial(1, 0.05, shape),
        "percentages": rng.integers(101, size=shape),
        "pixels": np.minimum(rng.poisson(30 * rates), 255),
    }[kind]


@pytest.mark.parametrize("has_features_in_rows", [False, True])
@pytest.mark.parametrize(
    "values, names, expected",
    [
        ("bulk", "ensembl", "bulk"),
        ("bulk", "symbols", "bulk"),
        ("bulk", "unknown", "bulk"),
        ("estimates", "ensembl", "bulk"),
        ("estimates", "unknown", "bulk"),
        ("scaled estimates", "symbols", "bulk"),
        ("tpm", "ensembl", "abundance"),
        ("log counts", "ensembl", "transformed"),
        ("cells", "symbols", "single-cell"),
        ("fractional cells", "ensembl", "single-cell"),
        ("full-length cells", "symbols", "single-cell"),
        ("log2 cells", "symbols", "transformed"),
        ("lognorm cells", "symbols", "transformed"),
        ("cells", "taxa", "microbiome"),
        ("proportions", "taxa", "microbiome"),
        ("intensities", "proteins", "intensity"),
        ("intensities", "unknown", "intensity"),
        ("whole intensities", "symbols", "intensity"),
        ("array intensities", "probes", "intensity"),
        ("subtracted intensities", "probes", "signed-intensity"),
        ("log intensities", "proteins", "transformed"),
        ("genotypes", "variants", "genotype"),
        ("genotypes", "symbols", "genotype"),
        ("dosages", "variants", "genotype"),
        ("mutations", "symbols", "transformed"),
        ("percentages", "cpgs", "transformed"),
    ],
)
def test_named_data_is_detected_in_either_orientation(values, names, expected, has_features_in_rows):
    if values.startswith("subtracted") and not has_features_in_rows:
        expected = None  # negative values end the detection at once
    for seed in range(3):
        dataset = fsel.Dataset(
            simulate_values(values, seed), NAMES[names], from_sequencing=has_features_in_rows
        )
        assert detect_assay(dataset) == AssayGuess(expected)


@pytest.mark.parametrize(
    "values, names", [("pixels", None), ("pixels", "unknown"), ("cells", "words"), ("intensities", None)]
)
def test_other_data_is_not_an_assay(values, names):
    assert detect_assay(fsel.Dataset(simulate_values(values, 0), NAMES[names])).name is None


@pytest.mark.parametrize("names", [None, "generic"])
@pytest.mark.parametrize("values, normalize", [("cells", "lognorm"), ("bulk", "tmm")])
def test_unnamed_counts_are_unchanged_and_a_note_names_the_option(values, normalize, names):
    X = simulate_values(values, 0)
    ranking = fsel.rank(X, method="variance", k=20, feature_names=NAMES[names])
    np.testing.assert_allclose(ranking.scores, np.sort(X.var(axis=0))[::-1][:20])
    assert f"normalize='{normalize}'" in ranking.notes[0]


@pytest.mark.parametrize(
    "values, declared, expected",
    [
        ("cells", "single-cell", "single-cell"),
        ("bulk", "single-cell", "bulk"),
        ("lognorm cells", "single-cell", "transformed"),
        ("log intensities", "intensity", "transformed"),
        ("bulk", "transformed", "transformed"),
    ],
)
def test_the_values_confirm_what_the_format_declares(values, declared, expected):
    assert detect_assay(fsel.Dataset(simulate_values(values, 0), assay=declared)).name == expected


def test_zeros_among_detected_intensities_are_filled_as_low_values():
    ranking = fsel.rank(
        simulate_values("whole intensities", 0), method="variance", feature_names=NAMES["proteins"]
    )
    assert any("(zeros count as missing) with the low end" in note for note in ranking.notes)


@pytest.mark.parametrize(
    "path, expected",
    [
        ("formats/tables/GSE60450_Lactation-GenewiseCounts.txt", "bulk"),
        ("formats/tools/salmon.merged.gene_counts.tsv", "bulk"),
        ("formats/tools/qiime2_feature-table.tsv", "microbiome"),
        ("formats/tables/Phospho_Exampledata1.csv", "intensity"),
        ("formats/tables/Data_Cortex_Nuclear.csv", None),
        ("formats/geo/GSE42872_series_matrix.txt.gz", "transformed"),
        ("formats/h5ad/cellrank_adata_100.h5ad", "transformed"),
        ("formats/loom/mpfc-starmap.loom", "single-cell"),
        ("formats/10x/v3_filtered_feature_bc_matrix.h5", "single-cell"),
        ("formats/arff/oh15.wc.arff", None),
        ("more/celseq2.count.csv.gz", "single-cell"),
        ("survey/MNIST.mat", None),
    ],
)
def test_public_files_are_detected(real_data, path, expected):
    assert detect_assay(fsel.load(real_data / path)) == AssayGuess(expected)


def test_public_studies_are_detected_from_their_values(real_data):
    with (real_data / "omics/SOURCES.tsv").open() as file:
        studies = list(csv.DictReader(file, delimiter="\t"))
    for study in studies:
        expected = {
            "raw counts": ["bulk" if study["domain"] == "bulk-rna" else "single-cell"],
            "linear intensity": ["intensity", "signed-intensity", "abundance", "single-cell"],
        }.get(study["value_scale"], ["transformed"])
        dataset = replace(fsel.load(real_data / f"omics/{study['name']}.mat"), from_sequencing=True)
        assert detect_assay(dataset).name in expected, study["name"]
