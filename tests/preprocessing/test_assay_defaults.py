"""Default results on files of each assay."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fsel
from tests.selectors.literal import get_scores_by_index

CASES = Path(__file__).parents[1] / "data/cases"
SAMPLE_DATA = Path(__file__).parents[2] / "sample_data"


def test_bulk_counts_get_tmm_and_an_expression_filter():
    path = SAMPLE_DATA / "salmon_gene_counts.tsv"
    ranking = fsel.rank(path, method="fscore", labels=SAMPLE_DATA / "salmon_sheet.csv", target="condition")
    assert sum("bulk sequencing counts" in note and "(tmm)" in note for note in ranking.notes) == 1
    largest_counts = fsel.load(path).X.max(axis=0)[ranking.indices]
    assert (largest_counts <= 3).sum() > 20
    assert np.isnan(ranking.scores[largest_counts <= 3]).all()


def test_fractional_counts_are_treated_as_whole_counts_in_any_layout(tmp_path):
    table = pd.read_csv(CASES / "salmon_fractional.tsv", sep="\t", index_col=0).drop(columns="gene_name")
    table.round().astype(int).to_csv(tmp_path / "whole.csv")
    table.T.rename_axis(index="sample", columns=None).to_csv(tmp_path / "transposed.csv")
    anndata.AnnData(table.T).write_h5ad(tmp_path / "counts.h5ad")
    expected = get_scores_by_index(fsel.rank(tmp_path / "whole.csv", method="variance"))
    for path in (CASES / "salmon_fractional.tsv", tmp_path / "transposed.csv", tmp_path / "counts.h5ad"):
        ranking = fsel.rank(path, method="variance")
        assert any("(tmm)" in note for note in ranking.notes)
        assert_allclose(get_scores_by_index(ranking), expected, atol=1e-3)


def test_genotypes_are_unchanged():
    ranking = fsel.rank(CASES / "geno.tsv", method="variance")
    variances = fsel.load(CASES / "geno.tsv").X.var(axis=0)[ranking.indices]
    assert_allclose(np.nan_to_num(ranking.scores), variances)
    assert "The data looks like genotypes, and is used as it is." in ranking.notes


@pytest.fixture
def intensities(tmp_path):
    """Proteins 0 to 9 are higher in the second group, and proteins 10 to 12 are missing in the first."""
    rng = np.random.default_rng(0)
    logs = rng.normal(24, 2.5, 300) + rng.normal(0, 0.25, (12, 300)) + rng.normal(0, 0.5, (12, 1))
    logs[6:, :10] += 2
    logs[:6, 10:13], logs[6:, 10:13] = np.nan, rng.normal(25, 0.25, (6, 3))
    samples = [f"run{index}" for index in range(12)]
    pd.DataFrame(2**logs.T, [f"Q9X{index:03}" for index in range(300)], samples).to_csv(
        tmp_path / "proteins.csv", index_label="protein"
    )
    return tmp_path / "proteins.csv"


def test_intensities_are_compared_on_a_log_scale(intensities):
    assert sorted(fsel.rank(intensities, method="variance", k=10, missing="drop").indices) == list(range(10))


def test_a_protein_that_is_absent_from_one_group_ranks_first(intensities, cli):
    assert "so give --missing min" in cli("rank", intensities).err
    ranking = fsel.rank(intensities, np.arange(12) // 6, method="moderated-f", k=3, missing="min")
    assert sorted(ranking.indices) == [10, 11, 12]


def test_empty_cells_are_left_out_and_counted():
    ranking = fsel.rank(CASES / "empty_cells.h5ad", k=30)
    assert sum(name.startswith("marker") for name in ranking.names) >= 29
    assert any(note.startswith("Left out 300 empty samples") for note in ranking.notes)


@pytest.mark.parametrize("name", ["subset.csv", "subset.h5ad", "subset.mat"])
def test_a_subset_evaluates_as_its_source(name, tmp_path, cli):
    source = (CASES / "counts.tsv", "--labels", CASES / "counts_sheet.csv")
    ranking = ("--ranking", tmp_path / "genes.tsv", "-k", 10)
    cli("rank", *source, "-m", "fisher", "-k", 10, "-o", tmp_path / "genes.tsv")
    assert cli("subset", *source, *ranking, "-o", tmp_path / name).code == 0
    expected, actual = (cli("evaluate", *data, *ranking).rows[0] for data in (source, [tmp_path / name]))
    assert actual == expected
    scores = get_scores_by_index(fsel.rank(source[0], method="variance"))[
        pd.read_csv(ranking[1], sep="\t")["index"]
    ]
    assert_allclose(get_scores_by_index(fsel.rank(tmp_path / name, method="variance")), scores)


def test_a_subset_of_raw_counts_is_not_normalized_over_itself(tmp_path, cli):
    (tmp_path / "genes.txt").write_text("G0\nG1\nG2\n")
    output = tmp_path / "subset.h5ad"
    cli(
        "subset",
        CASES / "counts.tsv",
        "--ranking",
        tmp_path / "genes.txt",
        "--normalize",
        "none",
        "-o",
        output,
    )
    expected = fsel.load(CASES / "counts.tsv").X[:, :3].var(axis=0)
    assert_allclose(get_scores_by_index(fsel.rank(output, method="variance")), expected)


def test_inspect_names_the_assay_and_the_normalization(cli):
    summary = json.loads(cli("inspect", CASES / "counts.tsv", "--json").out)
    assert (summary["assay"], summary["normalize"], summary["sequencing_counts"]) == ("bulk", "tmm", True)
    assert "assay         The data looks like genotypes" in cli("inspect", CASES / "geno.tsv").out
