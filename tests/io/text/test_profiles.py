"""Tables of the tools that have a profile, and the small tables in tests/data/cases."""

from pathlib import Path

import numpy as np
import pytest

from fsel import DataError, load

CASES = Path("tests/data/cases")
SAMPLES = ["ctrl_1", "ctrl_2", "ctrl_3", "trt_1", "trt_2", "trt_3"]


@pytest.mark.parametrize(
    "name, shape, first_sample, first_feature",
    [
        ("maxquant.txt", (6, 11), "ctrl_1", "Q9X000"),
        ("fragpipe.tsv", (6, 12), "ctrl_1", "sp|Q9X000|X0"),
        ("diann2_pg_matrix.tsv", (6, 12), "D:\\raw\\ctrl_1.raw", "Q9X000"),
        ("spectronaut_filtered.csv", (6, 12), "ctrl_1.raw", "Q9X000"),
        ("methylation_pval.tsv", (6, 20), "ctrl_1", "cg90000000"),
        ("star_merged.tsv", (6, 12), "ctrl_1", "ENSG90000000000"),
        ("mothur.shared", (6, 12), "ctrl_1", "Otu001"),
        ("plink.raw", (12, 6), "I0", "rs900_A"),
        ("cbio_expr.txt", (6, 12), "T0-01", "X0"),
        ("total_columns.tsv", (24, 300), "S0", "G0"),
        ("numeric_ids_counts.csv", (6, 12), "101", "ENSG90000000000"),
        ("gtex13.gct", (3, 3), "GTEX-1", "ENSG90000000000"),
    ],
)
def test_shape_and_names(name, shape, first_sample, first_feature):
    dataset = load(CASES / name)
    assert (dataset.shape, dataset.sample_names[0], dataset.feature_names[0]) == (
        shape,
        first_sample,
        first_feature,
    )


@pytest.mark.parametrize(
    "name, message",
    [
        ("rsem_single.genes.results", "one sample"),
        ("olink_long.csv", "long format.*Pivot"),
        ("xena_sample_corner.tsv", "ambiguous.*samples='columns'"),
        ("thousands.tsv", "'1,481' could be 1.481 or 1481.*decimal="),
    ],
)
def test_a_table_that_is_no_clear_matrix_is_an_error(name, message):
    with pytest.raises(DataError, match=message):
        load(CASES / name)


@pytest.mark.parametrize(
    "name, sheet, target, labels",
    [
        ("mothur.shared", "mothur_sheet.tsv", None, ["ctrl"] * 3 + ["trt"] * 3),
        ("diann2_pg_matrix.tsv", "diann_sheet.csv", None, ["ctrl"] * 3 + ["trt"] * 3),
        ("spectronaut_filtered.csv", "diann_sheet.csv", None, ["ctrl"] * 3 + ["trt"] * 3),
        ("maxquant.txt", "diann_sheet.csv", None, ["ctrl"] * 3 + ["trt"] * 3),
        ("cbio_expr.txt", "cbio_clinical.txt", "CANCER_TYPE", list("ABABAB")),
        ("geo_repeated_key.txt", None, "treatment", ["drug", "vehicle"] * 2),
        ("geo_repeated_key.txt", None, "treatment 2", ["6h", "6h", "24h", "24h"]),
        ("geo_two_channel.txt", None, "tissue", ["tumour", "normal"] * 2),
        ("arff_level_NA.arff", None, None, ["NA", "EU", "NA"]),
    ],
)
def test_labels(name, sheet, target, labels):
    assert load(CASES / name, labels=sheet and CASES / sheet, target=target).labels.tolist() == labels


def test_plink_joins_on_iid_and_reads_minus_nine_as_unlabeled():
    dataset = load(CASES / "plink.raw", labels=CASES / "plink_sheet.tsv")
    sheet = dict(line.split("\t") for line in (CASES / "plink_sheet.tsv").read_text().splitlines())
    assert dataset.labels.tolist() == [sheet[name] for name in dataset.sample_names]
    phenotypes = load(CASES / "plink.raw", target="PHENOTYPE").labels
    assert np.isnan(phenotypes).any() and set(phenotypes[~np.isnan(phenotypes)]) == {1, 2}


def test_mothur_has_no_labels_and_one_row_for_each_group(write):
    assert load(CASES / "mothur.shared").labels is None
    header, *rows = (CASES / "mothur.shared").read_text().splitlines(True)
    with pytest.raises(DataError, match="rows of one `label`"):
        load(write(header + "".join(rows) + "".join(rows).replace("0.03", "0.05")))


def test_maxquant_zeros_are_missing_also_with_headers_from_r(write):
    text = (CASES / "maxquant.txt").read_text().replace("\t999419\t", "\t0\t")
    header, body = text.split("\n", 1)
    for content in (text, header.replace(" ", ".") + "\n" + body):
        dataset = load(write(content))
        assert dataset.sample_names == SAMPLES and np.isnan(dataset.X[0, 0])
        assert "Left out 1 rows that MaxQuant flags, such as decoys and contaminants." in dataset.notes


def test_sample_columns_choose_another_quantity_and_keep_the_row_filter():
    dataset = load(CASES / "maxquant.txt", sample_columns="Peptides *")
    assert (dataset.sample_names, dataset.shape, dataset.X[0, 0]) == (SAMPLES, (6, 11), 5)
    with pytest.raises(DataError, match=r"matches no numeric column.*LFQ intensity ctrl_1"):
        load(CASES / "maxquant.txt", sample_columns="iBAQ *")


def test_filtered_is_missing_also_with_renamed_columns(write):
    body = (CASES / "spectronaut_filtered.csv").read_text().split("\n", 1)[1]
    for path in (CASES / "spectronaut_filtered.csv", write(f"protein,gene,{','.join(SAMPLES)}\n{body}")):
        dataset = load(path)
        assert (dataset.shape, np.isnan(dataset.X).sum()) == ((6, 12), 3)


def test_rows_of_metadata():
    dataset = load(CASES / "metadata_rows.tsv", target="site", annotations="visit")
    assert (dataset.shape, dataset.labels.tolist()) == ((6, 12), ["gut", "skin"] * 3)


def test_decimals_are_not_truncated():
    assert load(CASES / "numpy_decimals.csv").X[0].tolist() == [0.91, 1.25, 0.1]


@pytest.mark.parametrize("decimal, value", [(".", 12514), (",", 12.514)])
def test_the_decimal_option_settles_thousands_separators(decimal, value):
    assert load(CASES / "thousands.tsv", decimal=decimal).X[1, 1] == value


def test_na_values_cover_words_and_numeric_codes(write):
    dataset = load(write("id,a,b,c\ns1,ND,-999.0,1.5\ns2,ND,2,3\n"), na_values="nd,-999")
    np.testing.assert_array_equal(dataset.X, [[np.nan, np.nan, 1.5], [np.nan, 2, 3]])


def test_annotations_travel_with_the_features():
    assert load(CASES / "diann2_pg_matrix.tsv").feature_annotations["Genes"][:2].tolist() == ["X0", "X1"]
    assert load(CASES / "gtex13.gct", feature_names="Description").feature_names[0] == "S0"


def test_a_measurement_called_protein_stays_a_feature_in_a_subset(cli, tmp_path):
    assert (
        cli("subset", CASES / "pr.csv", "--ranking", CASES / "pr.txt", "-o", tmp_path / "out.csv").code == 0
    )
    assert load(tmp_path / "out.csv").feature_names == (CASES / "pr.txt").read_text().split()


@pytest.mark.parametrize(
    "name, options, shape",
    [
        ("maxquant_proteinGroups.txt", {}, (11, None)),
        ("salmon.merged.gene_counts.tsv", {}, (6, 63140)),
        (
            "qiime2_feature-table.tsv",
            {"labels": "qiime2_sample-metadata.tsv", "target": "body-site"},
            (34, 770),
        ),
    ],
)
def test_public_tables(name, options, shape, real_data, monkeypatch):
    monkeypatch.chdir(real_data / "formats/tools")
    if shape[1] is None:  # the rows without a flag
        rows = [line.split("\t") for line in Path(name).read_text().splitlines()[1:]]
        shape = shape[0], sum("+" not in row for row in rows)
    assert load(name, **options).shape == shape
