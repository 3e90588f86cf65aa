"""Rankings, lists and masks of features, and the files that the first release wrote."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fsel
from fsel import DataError, load
from fsel.io.ranking_file import match_all_features, read_ranking

CASES = Path(__file__).parents[1] / "data" / "cases"
RELEASED = CASES.with_name("released") / "a5f7ea1"
PLANTED = CASES.parents[2] / "sample_data" / "planted.csv"
MARKERS = [f"f{j}" for j in range(10, 15)]


def get_subset_header(cli, data, ranking, *options):
    result = cli("subset", CASES / data, "--ranking", ranking, *options)
    assert result.code == 0, result.err
    return result.out.splitlines()[0].split("\t")[:-1]


@pytest.mark.parametrize(
    "content",
    [
        "f10\nf2\n",
        "gene\nf10\nf2\n",
        "f10,f2",
        "f10,,\nf2,,\n",
        "10\n2\n",
        "index\n10.0\n2.0\n",
        '"","x"\n"1","f10"\n"2","f2"\n',
        '"x"\t"rank"\n"f2"\t2\n"f10"\t1\n',
        "logFC\tscore\nf10\t1.5\t9\nf2\t0.5\t3\n",
        ",logFC\nf10,1.5\nf2,0.5\n",
        "Markers\n\nFeature;Rank\nf2;2,5\nf10;1,0\nf7;NA\n",
        "feature,selected\nf10,True\nf5,False\nf2,True\n",
        '["f10", "f2"]',
        "f10\r\nf2\r\n".encode("utf-16"),
    ],
)
def test_every_layout_of_a_ranking_gives_the_same_features(write, content):
    assert match_all_features(read_ranking(write(content)), load(CASES / "P.csv")).tolist() == [10, 2]


def test_float_ranks_give_the_order(cli):
    assert get_subset_header(cli, "P.csv", CASES / "rank_float.csv", "-k", 1) == ["f10"]


def test_a_file_of_zeros_and_ones_is_a_mask(cli, write):
    assert get_subset_header(cli, "P.csv", CASES / "mask.txt") == MARKERS
    result = cli("rank", CASES / "P.csv", "-m", "variance", "--exclude", write("TRUE\nFALSE\nTRUE\n"))
    assert (result.code, "mask has 3 entries, but the data has 30" in result.err) == (1, True)


@pytest.mark.parametrize("convert", [np.array, list, pd.Series, lambda mask: mask.astype(int)])
def test_a_boolean_array_is_a_mask(convert):
    mask = convert(np.isin(np.arange(30), [4, 9]))
    assert fsel.rank(CASES / "P.csv", method="variance", k=3, include=mask).names[:2] == ["f4", "f9"]
    assert set(range(30)) - set(fsel.rank(CASES / "P.csv", method="variance", exclude=mask).indices) == {4, 9}


def test_a_fractional_index_is_an_error():
    with pytest.raises(DataError, match=r"not 2\.7"):
        fsel.rank(CASES / "P.csv", method="variance", include=[2.7])


@pytest.mark.parametrize(
    "command", [["rank", "-m", "variance"], ["subset", "--ranking", CASES / "three.txt"]]
)
def test_every_command_warns_of_an_unknown_excluded_name(cli, command):
    assert (
        "--exclude names features that the data lacks: F10"
        in cli(*command, CASES / "P.csv", "--exclude", CASES / "typo.txt").err
    )


def test_the_index_base_applies_to_exclude(cli, write):
    rows = cli(
        "rank", CASES / "P.csv", "-m", "variance", "--exclude", write("1\n11\n"), "--index-base", 1
    ).rows
    assert {f"f{j}" for j in range(30)} - {row["name"] for row in rows} == {"f0", "f10"}


def test_exclude_pattern_spares_included_features():
    names = fsel.rank(CASES / "P.csv", method="variance", exclude_pattern=r"^f[12]\d", include="f10").names
    assert sorted(names) == sorted(f"f{j}" for j in range(11))
    with pytest.raises(fsel.UsageError, match="not a regular expression"):
        fsel.rank(CASES / "P.csv", method="variance", exclude_pattern="(")


def test_a_first_name_that_looks_like_a_header_is_a_name(cli, write):
    assert get_subset_header(cli, "feature_index.csv", write("index\nf11\n")) == ["index", "f11"]


def test_a_repeated_name_is_resolved_by_its_index_or_is_an_error(cli, tmp_path):
    top, full, names = (tmp_path / name for name in ("top.tsv", "full.tsv", "names.txt"))
    for options in (["-k", 5, "-o", top], ["-o", full], ["--only", "name", "-o", names]):
        assert cli("rank", CASES / "dup.csv", "-m", "fisher", *options).code == 0
    cohort = load(CASES / "dup_cohort2.csv")
    assert 10 in match_all_features(read_ranking(top), load(CASES / "dup.csv"))
    result = cli(
        "subset", CASES / "dup_cohort2.csv", "--ranking", full, "-k", 5, "-o", tmp_path / "subset.h5"
    )
    subset = load(tmp_path / "subset.h5")
    assert result.code == 0
    assert_array_equal(subset.X[:, subset.feature_names.index("DUP")], cohort.X[:, 8])
    for data, ranking in (("dup_cohort2.csv", top), ("dup.csv", names)):
        result = cli("subset", CASES / data, "--ranking", ranking, "-k", 5)
        assert (result.code, "which of the features named DUP" in result.err) == (1, True)


def test_names_with_separators_read_back_from_a_list(cli, write, tmp_path):
    table = write("P1;P2\tP3;P4\ta,b;c\n1\t5\t2\n2\t9\t4\n3\t1\t7\n")
    cli("rank", table, "-m", "variance", "--only", "name", "-o", tmp_path / "names.txt")
    assert match_all_features(read_ranking(tmp_path / "names.txt"), load(table)).tolist() == [1, 2, 0]


def test_formulas_are_text_in_tables_and_verbatim_in_lists(cli, write):
    rank = ["rank", CASES / "special_names.csv", "-m", "fisher", "-k", 5]
    table, names = cli(*rank).out, cli(*rank, "--only", "name").out
    assert "\t'=1+1\t" in table
    assert "=1+1" in names.splitlines()
    for text in (table, names):
        subset = cli("subset", CASES / "special_names.csv", "--ranking", write(text)).out
        assert "'=1+1" in subset.splitlines()[0].split("\t")
        assert "=1+1" in load(write(subset, "subset.tsv")).feature_names


def test_a_ranking_with_unescaped_names_still_reads(write):
    dataset = fsel.Dataset(np.eye(3), ["=a", "'=a", "b"])
    ranking = write("rank\tindex\tname\tscore\n1\t1\t'=a\t2\n2\t0\t=a\t1\n")
    assert match_all_features(read_ranking(ranking), dataset).tolist() == [1, 0]


@pytest.mark.parametrize("name", ["ranks.tsv", "ranks.json.gz", "ranks_base1.csv", "names.txt"])
def test_released_rankings_read_back(name):
    expected = pd.read_csv(RELEASED / "ranks.tsv", sep="\t")["index"]
    indices = match_all_features(read_ranking(RELEASED / name), load(PLANTED))
    assert sorted(indices) == sorted(expected)
    if name == "ranks.tsv":
        assert_array_equal(indices, expected)


@pytest.mark.parametrize("suffix", ["csv", "mat", "h5", "h5ad"])
def test_released_subsets_read_back(suffix):
    ranks, original = pd.read_csv(RELEASED / "ranks.tsv", sep="\t"), load(PLANTED)
    subset = load(RELEASED / f"subset.{suffix}")
    assert_array_equal(subset.X, original.X[:, ranks["index"]])
    assert_array_equal(subset.labels, original.labels)
    assert (subset.feature_names, subset.sample_names) == (ranks["name"].tolist(), original.sample_names)
