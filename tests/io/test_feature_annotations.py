"""Feature annotations from the data and from a table, as names and as output columns."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import fsel
from fsel import DataError, load

CASES = Path(__file__).parents[1] / "data" / "cases"
MATRIX = CASES / "mtx_starsolo" / "matrix.mtx"
TABLE = "sample,p1,p2,p3\na,1,5,2\nb,2,9,4\nc,3,1,7\n"


def test_10x_rankings_have_the_id_beside_the_symbol(cli):
    options = ["rank", MATRIX, "-m", "variance", "--normalize", "none"]
    by_symbol, by_id = cli(*options).rows, cli(*options, "--feature-names", "gene_id").rows
    assert list(by_symbol[0]) == ["rank", "index", "name", "score", "id"]
    assert [(row["id"], row["name"]) for row in by_symbol] == [(row["name"], row["symbol"]) for row in by_id]
    assert "Choose from: symbol, id" in cli(*options, "--feature-names", "entrez").err


def test_lists_may_use_the_other_names():
    ranking = fsel.rank(MATRIX, method="variance", normalize="none", include="ENSG90000000003", k=2)
    assert ranking.names[0] == "Sym3"
    ranking = fsel.rank(
        MATRIX, method="variance", normalize="none", feature_names="id", exclude_pattern="^Sym1"
    )
    assert len(ranking) == 9


def test_an_id_column_resolves_repeated_symbols_in_another_cohort(cli, tmp_path):
    var = pd.DataFrame({"symbol": ["A", "A", "B"], "rank": ["x", "y", "z"], "mean": 1.5}, ["e1", "e2", "e3"])
    adata = anndata.AnnData(
        np.array([[1.5, 9, 2], [2, -9, 4], [3, 0, 7]]), pd.DataFrame(index=list("abc")), var
    )
    adata.write_h5ad(tmp_path / "first.h5ad")
    adata[:, ::-1].copy().write_h5ad(tmp_path / "second.h5ad")
    names = ["--feature-names", "symbol"]
    text = cli("rank", tmp_path / "first.h5ad", "-m", "variance", "-k", 1, *names).out
    assert text.split() == [
        "rank",
        "index",
        "name",
        "score",
        "id",
        "feature_rank",
        "1",
        "1",
        "A",
        text.split()[9],
        "e2",
        "y",
    ]
    (tmp_path / "ranks.tsv").write_text(text)
    subset = cli("subset", tmp_path / "second.h5ad", "--ranking", tmp_path / "ranks.tsv", *names)
    assert [row["A"] for row in subset.rows] == ["9", "-9", "0"]


@pytest.mark.parametrize(
    "content",
    [
        "probe,symbol\np3,C\np1,A\np1,A2\np9,Z\n",
        "symbol;ID\nC;p3\nA;p1\nA2;p1\n",
        "#ID = probe\n!platform_table_begin\nID\tsymbol\np3\tC\np1\tA\np1\tA2\np2\t\n",
    ],
)
def test_a_table_of_annotations_is_joined_by_id(write, content):
    options = {"feature_annotations": write(content, "probes")}
    assert fsel.rank(write(TABLE), method="variance", **options).columns["symbol"].tolist() == [
        "",
        "C",
        "A;A2",
    ]
    dataset = load(write(TABLE), feature_names="symbol", **options)
    assert dataset.feature_names == ["A;A2", "p2", "C"]
    assert [values.tolist() for values in dataset.feature_annotations.values()] == [["p1", "p2", "p3"]]


def test_ensembl_versions_are_ignored_if_nothing_else_matches(write):
    table = write("gene,a,b\nENSG00000000001.5,1,2\nENSG00000000002.11,3,4\n")
    genes = write("id,symbol\nENSG00000000002,B\nENSG00000000001,A\n", "genes")
    assert load(table, feature_annotations=genes, feature_names="symbol").feature_names == ["A", "B"]
    with pytest.raises(DataError, match=r"No ID in .* matches a feature"):
        load(write(TABLE), feature_annotations=genes)
