"""Tables of tools without a profile: the samples are found from general evidence, or the reader stops."""

import numpy as np
import pandas as pd
import pytest

from fsel import DataError, load

N_ROWS = 80
SAMPLES = ["WT_1", "WT_2", "WT_3", "KO_1", "KO_2", "KO_3"]


class TableBuilder:
    """Simulated abundances with a level for each feature, and columns of other kinds."""

    def __init__(self, seed, scale=1e5, decimals=1):
        self.rng = np.random.default_rng(seed)
        levels = self.rng.lognormal(0, 1.5, (N_ROWS, 1))
        self.values = np.round(scale * levels * self.rng.lognormal(0, 0.3, (N_ROWS, 6)), decimals)
        self.values = self.values if decimals else self.values.astype(int)

    def name_rows(self, pattern):
        return [pattern.format(row + 1) for row in range(N_ROWS)]

    def draw_floats(self, low, high):
        return np.round(self.rng.uniform(low, high, N_ROWS), 4)

    def draw_integers(self, low, high):
        return self.rng.integers(low, high, N_ROWS)

    def get_samples(self, pattern="{}", factor=1):
        return {
            pattern.format(name): column * factor for name, column in zip(SAMPLES, self.values.T, strict=True)
        }


def build_mzmine(t):
    return {
        "row ID": range(1, N_ROWS + 1),
        "row m/z": t.draw_floats(80, 900),
        "row retention time": t.draw_floats(1, 15),
        **t.get_samples("{}.mzML Peak area"),
    }


def build_xcms(t):
    ranges = {name: t.draw_floats(80, 900) for name in ("mzmed", "mzmin", "mzmax", "rtmed", "rtmin", "rtmax")}
    return {
        "": t.name_rows("FT{:03}"),
        **ranges,
        "npeaks": t.draw_integers(1, 9),
        "WT": t.draw_integers(0, 4),
        "KO": t.draw_integers(0, 4),
        **t.get_samples(),
    }


def build_ms_dial(t):
    return {
        "Alignment ID": range(N_ROWS),
        "Average Rt(min)": t.draw_floats(1, 15),
        "Average Mz": t.draw_floats(80, 900),
        "Metabolite name": t.name_rows("Unknown {}"),
        "Adduct type": "[M+H]+",
        "Fill %": t.draw_floats(0, 1),
        "Total score": t.draw_floats(50, 99),
        "S/N average": t.draw_floats(3, 200),
        **t.get_samples(),
    }


def build_proteome_discoverer(t):
    return {
        "Accession": t.name_rows("P{:05}"),
        "Description": t.name_rows("Protein {} OS=Homo sapiens"),
        "Coverage [%]": t.draw_integers(1, 90),
        "# Peptides": t.draw_integers(1, 40),
        "# PSMs": t.draw_integers(1, 400),
        "# AAs": t.draw_integers(90, 2000),
        "MW [kDa]": t.draw_floats(10, 200),
        "calc. pI": t.draw_floats(4, 11),
        **t.get_samples("Abundance: F1: {}, Sample"),
    }


def build_proteome_discoverer_normalized(t):
    return {**build_proteome_discoverer(t), **t.get_samples("Abundances (Normalized): F1: {}, Sample", 1.1)}


def build_bracken(t):
    quantities = {**t.get_samples("{}.bracken_num"), **t.get_samples("{}.bracken_frac", 1e-6)}
    return {
        "name": t.name_rows("Species {}"),
        "taxonomy_id": t.draw_integers(500, 10**6),
        "taxonomy_lvl": "S",
        **dict(sorted(quantities.items())),
    }


def build_metaphlan(t):
    return {
        "clade_name": t.name_rows("k__Bacteria|s__x{}"),
        "NCBI_tax_id": t.draw_integers(500, 10**6),
        **t.get_samples(factor=1e-5),
    }


def build_mirdeep2(t):
    total = t.values.sum(axis=1)
    return {
        "#miRNA": t.name_rows("hsa-miR-{}"),
        "read_count": total,
        "precursor": t.name_rows("hsa-mir-{}"),
        "total": total,
        **t.get_samples(),
        **t.get_samples("{}(norm)", 0.37),
    }


def build_homer(t):
    start = t.draw_integers(10**5, 10**8)
    return {
        "PeakID (cmd=annotatePeaks.pl peaks.bed hg38)": t.name_rows("Interval_{}"),
        "Chr": "chr1",
        "Start": start,
        "End": start + 300,
        "Strand": "+",
        "Peak Score": t.draw_integers(0, 1000),
        "Focus Ratio/Region Size": "NA",
        "Annotation": t.name_rows("intron {}"),
        "Distance to TSS": t.draw_integers(-(10**5), 10**5),
        "Entrez ID": t.draw_integers(1, 10**5),
        "Gene Name": t.name_rows("G{}"),
        **t.get_samples("{} Tag Count in given bp", 1e-3),
    }


def build_mageck(t):
    return {
        "sgRNA": t.name_rows("A1CF_m{}"),
        "Gene": [f"G{row // 4}" for row in range(N_ROWS)],
        **t.get_samples(),
    }


def build_deseq2_with_counts(t):
    statistics = {
        "log2FoldChange": t.draw_floats(-3, 3),
        "lfcSE": t.draw_floats(0, 1),
        "stat": t.draw_floats(-5, 5),
        "pvalue": t.draw_floats(0, 1),
        "padj": t.draw_floats(0, 1),
    }
    return {"": t.name_rows("ENSG{:011}"), "baseMean": t.values.mean(axis=1), **statistics, **t.get_samples()}


def build_group_means(t):
    means = {"WT mean": t.values[:, :3].mean(axis=1), "KO mean": t.values[:, 3:].mean(axis=1)}
    return {
        "Gene": t.name_rows("G{}"),
        **t.get_samples(),
        **means,
        "t-test p-value": t.draw_floats(0, 1),
        "KO/WT FC": t.draw_floats(0.2, 5),
    }


def build_taxonomy_ranks(t):
    ranks = {
        rank: [f"{rank}{row % 5}x" for row in range(N_ROWS)]
        for rank in ("Kingdom", "Phylum", "Class", "Genus")
    }
    return {"ASV": t.name_rows("ASV{}"), **t.get_samples(), **ranks}


def build_unknown_column(t):
    return {"Gene": t.name_rows("G{}"), "Hydropathy": t.draw_floats(-2, 2), **t.get_samples()}


def save_table(columns, tmp_path):
    pd.DataFrame(columns).to_csv(tmp_path / "table.tsv", sep="\t", index=False)
    return tmp_path / "table.tsv"


@pytest.mark.parametrize("seed, decimals", [(0, 1), (1, 0)])
@pytest.mark.parametrize(
    "build",
    [
        build_mzmine,
        build_ms_dial,
        build_proteome_discoverer,
        build_metaphlan,
        build_homer,
        build_mageck,
        build_deseq2_with_counts,
        build_group_means,
        build_taxonomy_ranks,
    ],
)
def test_the_samples_are_found(build, seed, decimals, tmp_path):
    dataset = load(save_table(build(TableBuilder(seed, decimals=decimals)), tmp_path))
    assert dataset.shape == (6, N_ROWS)
    assert all(expected in name for expected, name in zip(SAMPLES, dataset.sample_names, strict=True))


@pytest.mark.parametrize(
    "build, glob",
    [
        (build_xcms, "??_?"),
        (build_proteome_discoverer_normalized, "Abundance: F1: *, Sample"),
        (build_bracken, "*.bracken_num"),
        (build_mirdeep2, "*(norm)"),
        (build_unknown_column, "??_?"),
    ],
)
def test_doubt_is_an_error_that_sample_columns_settles(build, glob, tmp_path):
    path = save_table(build(TableBuilder(0)), tmp_path)
    with pytest.raises(DataError, match="sample_columns=GLOB"):
        load(path)
    dataset = load(path, sample_columns=glob)
    assert (dataset.shape, sorted(dataset.sample_names)) == ((6, N_ROWS), sorted(SAMPLES))


@pytest.mark.parametrize("build", [build_xcms, build_mirdeep2, build_unknown_column])
def test_a_sample_sheet_settles_doubt(build, tmp_path, write):
    sheet = write("sample,group\n" + "".join(f"{name},{name[:2]}\n" for name in SAMPLES), "sheet.csv")
    assert load(save_table(build(TableBuilder(0)), tmp_path), labels=sheet).sample_names == SAMPLES


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "names",
    [
        SAMPLES,
        ["liver", "brain", "heart", "kidney", "lung", "testis"],
        ["HeLa", "K562", "A549", "MCF7", "HEK293", "Jurkat"],
        ["Area1_a", "Area1_b", "Area2_a", "Area2_b", "Area3_a", "Area3_b"],
        ["Input", "IP_1", "IP_2", "IP_3", "IP_4", "IP_5"],
        ["SD_1", "SD_2", "SD_3", "HFD_1", "HFD_2", "HFD_3"],
        ["Total_1", "Total_2", "Total_3", "Poly_1", "Poly_2", "Poly_3"],
        ["alpha_1", "alpha_2", "alpha_3", "beta_1", "beta_2", "beta_3"],
        ["RT_1", "RT_2", "RT_3", "Cold_1", "Cold_2", "Cold_3"],
    ],
)
def test_no_sample_is_dropped_for_its_name_or_its_depth(names, seed, tmp_path):
    table = TableBuilder(seed, scale=100, decimals=0)
    columns = dict(zip(names, table.values.T, strict=True))
    columns[names[2]] = columns[names[2]] // 5
    assert load(save_table({"gene": table.name_rows("G{}"), **columns}, tmp_path)).sample_names == names


def test_a_failed_sample_with_a_regular_name_is_kept(tmp_path):
    table = TableBuilder(0, scale=100, decimals=0)
    assert (
        load(save_table({"gene": table.name_rows("G{}"), **table.get_samples(), "KO_4": 0}, tmp_path)).shape[
            0
        ]
        == 7
    )


def test_a_sample_that_starts_with_words_is_an_error_and_not_an_annotation(tmp_path, monkeypatch):
    monkeypatch.setattr("fsel.io.text.table_head._SAMPLED_CHARACTERS", 10)
    table = TableBuilder(0)
    path = save_table(
        {
            "gene": table.name_rows("G{}"),
            **table.get_samples(),
            "KO_4": ["ND"] * 10 + list(table.draw_floats(1, 9)[10:]),
        },
        tmp_path,
    )
    with pytest.raises(DataError, match="'ND' in column 'KO_4'"):
        load(path)
    assert load(path, na_values="ND").shape == (7, N_ROWS)
