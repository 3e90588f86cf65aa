import csv
import hashlib
import json

import pandas as pd
import pytest

import fsel
from fsel.io.ranking_file import match_all_features, read_ranking

ODD_NAMES = [
    "NA",
    "nan",
    "001",
    "[bold]x",
    "<b>",
    "a,b",
    "=1+1",
    "'=x",
    "-x",
    "twice",
    "twice",
    'say "x"',
    "β",
    "name",
]


@pytest.fixture
def table(planted, tmp_path):
    X, y, _ = planted
    path = tmp_path / "data.tsv"
    names = [f"g{j}" for j in range(30 - len(ODD_NAMES))] + ODD_NAMES
    pd.DataFrame(X, columns=names).assign(label=y).to_csv(path, sep="\t", index=False)
    return path


def test_columns_and_index_base(cli, table, planted):
    rows = cli("rank", table, "-m", "lapscore", "-k", 5).rows
    assert list(rows[0]) == ["rank", "index", "name", "score"]
    assert [row["rank"] for row in rows] == list("12345")
    assert sorted(int(row["index"]) for row in rows) == planted[2]
    bare = cli("rank", table, "-m", "lapscore", "-k", 5, "--only", "index", "--index-base", 1).out
    assert bare.split() == [str(int(row["index"]) + 1) for row in rows]


def test_names_are_verbatim_and_formulas_stay_text(cli, table, tmp_path):
    for suffix in ("tsv", "csv", "json"):
        assert cli("rank", table, "-m", "variance", "-o", tmp_path / f"out.{suffix}").out == ""
    names = [row["name"] for row in json.loads((tmp_path / "out.json").read_text())]
    assert sorted(name for name in names if name[0] != "g") == sorted(ODD_NAMES)
    cells = [line.split("\t")[2] for line in (tmp_path / "out.tsv").read_text().splitlines()[1:]]
    assert cells == ["'" + name if name in ("=1+1", "'=x", "-x") else name for name in names]
    cells = [row["name"] for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())]
    assert "'=1+1" in cells
    assert not any(cell[0] in "=+-@" for cell in cells)


@pytest.mark.parametrize(
    "options", [[], ["--index-base", 1], ["--only", "index"], ["--only", "index", "--index-base", 1]]
)
@pytest.mark.parametrize("suffix", ["tsv", "csv", "json", "tsv.gz"])
def test_a_ranking_reads_back(cli, table, tmp_path, suffix, options):
    path, data = tmp_path / f"ranks.{suffix}", fsel.load(table)
    cli("rank", table, "-m", "variance", "-o", path, *options)
    assert (
        match_all_features(read_ranking(path), data).tolist()
        == fsel.rank(data, method="variance").indices.tolist()
    )


@pytest.mark.parametrize("suffix", ["txt", "csv"])
def test_a_list_of_names_reads_back(cli, table, tmp_path, suffix):
    path, data = tmp_path / f"names.{suffix}", fsel.load(table)
    cli("rank", table, "-m", "variance", "-o", path, "--only", "name")
    found = match_all_features(read_ranking(path), data)
    assert [data.get_feature_name(index) for index in found] == fsel.rank(data, method="variance").names


def test_evaluating_a_method_a_ranking_and_a_rank_run_agree(cli, table, tmp_path):
    ranks, scores = tmp_path / "lapscore.tsv", tmp_path / "scores.tsv"
    cli("rank", table, "-m", "lapscore", "-k", 5, "-o", ranks, "--evaluate", scores)
    assert cli("evaluate", table, "-m", "lapscore", "-k", 5).out == scores.read_text()
    assert cli("evaluate", table, "--ranking", ranks).out == scores.read_text()
    assert [row["method"] for row in cli("evaluate", table, "-k", "2,4").rows] == ["all", "random", "random"]


def test_a_supervised_ranking_is_called_optimistic(cli, table):
    assert "optimistic" in cli("evaluate", table, "-m", "fisher", "-k", 5).err


def test_report(cli, table, tmp_path):
    (tmp_path / "out.txt").write_text("g0\n")
    cli(
        "rank",
        table,
        "-m",
        "mcfs",
        "-k",
        4,
        "-p",
        "neighbors=7",
        "--exclude",
        tmp_path / "out.txt",
        "--report",
        tmp_path / "r.json",
    )
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["version"] == fsel.__version__
    assert report["input"]["sha256"] == hashlib.sha256(table.read_bytes()).hexdigest()
    assert report["input"]["shape"] == [60, 30]
    assert report["reading"]["target"] == "label"
    assert (
        report["parameters"].items()
        >= {"neighbors": 7, "clusters": 3, "search": "exact", "scale": "center"}.items()
    )
    assert report["dropped"] == [{"index": 0, "name": "g0", "reason": "excluded"}]
    assert "KDD 2010" in report["citation"]


@pytest.mark.parametrize(
    "arguments, code, message",
    [
        ("rank -m lapscor", 2, "Did you mean 'lapscore'?"),
        ("rank -m lapscore -p neighbor=3", 2, "Did you mean 'neighbors'?"),
        ("rank -m variance -p neighbors=3", 2, "Unknown variance parameter"),
        ("rank -m lapscore -p neighbors=0", 2, "at least 1"),
        ("rank -m lapscore -p neighbors", 2, "NAME=VALUE"),
        ("rank --methd variance", 2, "--method"),
        ("rank -k 0", 2, "at least 1"),
        ("rank -k 5,6", 2, "integer"),
        ("rank --scale standardize", 2, "Did you mean 'standard'?"),
        ("rank --missing zero", 2, "median"),
        ("rank --runs 3", 2, "--evaluate"),
        ("rank -m variance --tune", 2, "does not apply"),
        ("rank -m variance -k 31", 1, "31 is more than the 30"),
        ("rank -m mcfs -c 60", 1, "more samples"),
        ("evaluate -p alpha=1", 2, "Give --method"),
        ("evaluate -m variance --ranking x", 2, "not both"),
        ("evaluate --folds 3", 2, "--task classify"),
        ("evaluate --ranking absent.tsv", 1, "absent.tsv"),
    ],
)
def test_failures_are_one_plain_message(cli, table, arguments, code, message):
    result = cli(*arguments.split(), table)
    assert (result.code, result.out) == (code, "")
    assert message in result.err
    assert "Traceback" not in result.err


def test_debug_adds_the_traceback(cli, table):
    assert "Traceback" in cli("rank", table, "-k", 31, "--debug").err


def test_outputs_are_checked_before_the_work(cli, table, tmp_path):
    before = table.read_bytes()
    (tmp_path / "link.tsv").symlink_to(table)
    for option in ("-o", "--report", "--evaluate"):
        assert "would replace an input" in cli("rank", table, option, tmp_path / "link.tsv").err
    assert "another output" in cli("rank", table, "-o", tmp_path / "x", "--report", tmp_path / "x").err
    assert "does not exist" in cli("rank", tmp_path / "absent.csv", "-o", tmp_path / "no/x.tsv").err
    assert table.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.tsv", "link.tsv"]


def test_methods(cli):
    listed = json.loads(cli("methods", "--json").out)
    assert {"name": "ndfs", "supervision": "unsupervised"}.items() <= next(
        m for m in listed if m["name"] == "ndfs"
    ).items()
    assert [row["name"] for row in cli("methods").rows] == [method["name"] for method in listed]
    assert "fsel's own derivations" in " ".join(cli("methods", "mpmr").out.split())
