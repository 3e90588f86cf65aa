import re
from xml.etree import ElementTree

import pytest

from fsel.benchmark.report_tables import compute_ranks

MARKUP_NAME = "<img src=x onerror=f()> a|b_1 & 50% $x$ \\input{y}"
SVG = "{http://www.w3.org/2000/svg}"


def parse_charts(html):
    return [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", html, re.DOTALL)]


def test_report_is_self_contained_and_keeps_names_as_text(run_benchmark, write_data, parse_page, tmp_path):
    for name in (MARKUP_NAME, "b"):
        (tmp_path / f"{name}.txt").write_text("".join(f"{index}\n" for index in range(8)))
    files = write_data(f"{MARKUP_NAME}.mat"), write_data("b.mat", seed=1)
    ranking = f"_<script>$x$={tmp_path / '{dataset}.txt'}"
    result = run_benchmark(*files, "-m", "spec,spfs,variance", "--ranking", ranking, html=True)
    page = parse_page(result.html)
    assert page.is_self_contained and not page.tags & {"script", "img"}
    assert {MARKUP_NAME, "Mean ranks", "Run times"} <= set(page.texts)
    charts = parse_charts(result.html)
    assert [chart.get("aria-label")[:13] for chart in charts] == [
        "ACC gain of e",
        *["ACC (%) and N", "ACC of spec o", "ACC of spfs o"] * 2,
    ]
    for chart in charts[:2]:
        assert "_<script>$x$" in [text.text for text in chart.iter(f"{SVG}text")]
    assert not re.search(r"\bnan\b", result.html)


def test_heat_map_shows_the_mean_of_each_setting(run_benchmark, write_data):
    result = run_benchmark(write_data(), "-m", "spec", html=True)
    tiles = [
        group
        for group in parse_charts(result.html)[-1].iter(f"{SVG}g")
        if group[:1] and group[0].tag == f"{SVG}title"
    ]
    means = {tile[0].text: float(tile[1].text) for tile in tiles}
    scores = [100 * float(row["acc"]) for row in result.cells if row["parameters"] == "criterion=3 gamma=2"]
    assert len(means) == 9
    assert means["criterion=3 gamma=2"] == pytest.approx(sum(scores) / 2, abs=0.051)


def test_best_score_is_bold_in_every_format(run_benchmark, write_data):
    result = run_benchmark(write_data(), "-m", "spec,variance", html=True)
    best = f"{100 * max(float(row['acc']) for row in result.rows):.1f}"
    assert f"<b>{best}</b> <small>" in result.html
    assert f"**{best}** ±" in (result.directory / "tables.md").read_text()
    assert f"\\textbf{{{best}}} {{" in (result.directory / "tables.tex").read_text()


def test_optimistic_scores_of_a_supervised_method_are_marked_and_never_bold(run_benchmark, write_data):
    result = run_benchmark(write_data(), "-m", "fisher")
    assert "fisher selects with the labels" in result.err
    scores = {method: float(row["acc"]) for (_, method), row in result.summary.items()}
    assert max(scores, key=scores.get) == "fisher"
    lines = (result.directory / "tables.md").read_text().splitlines()
    method_rows = [line for line in lines if line.startswith("| fisher†")]
    dataset_rows = [line.split(" | ") for line in lines if line.startswith("| a |")]
    assert len(method_rows) == 2 and not any("**" in row for row in method_rows)
    assert len(dataset_rows) == 6 and all("**" not in row[3] and "**" in "".join(row) for row in dataset_rows)


def test_failures_are_reported_with_their_reason(run_benchmark, write_data):
    result = run_benchmark(write_data(), "-m", "lapscore", "-p", "sigma=1e-9", html=True)
    assert "Cells without a result" in result.html and "-p sigma" in result.html


def test_ties_share_ranks_and_failures_rank_last():
    assert compute_ranks([0.5, float("nan"), 0.9, 0.5]) == [2.5, 4, 1, 2.5]
