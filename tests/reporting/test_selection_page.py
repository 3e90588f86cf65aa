import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fsel import Dataset
from fsel.linalg.matrix import Matrix
from fsel.preprocessing.pipeline import preprocess_dataset
from fsel.preprocessing.target import Target
from fsel.ranking import Ranking
from fsel.reporting import selection_page
from fsel.reporting.heat_map import build_heat_map
from fsel.reporting.pca_plots import compute_projection
from fsel.reporting.sample_annotations import (
    MAX_SHOWN_SAMPLES,
    SampleAnnotation,
    draw_shown_rows,
    list_sample_annotations,
)
from fsel.reporting.selection_tables import MAX_TABLE_FEATURES, build_contingency_table, build_feature_table

MARKUP_NAME = "_<script>$x$ & 基因"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def frame(planted):
    X, y, _ = planted
    names = [MARKUP_NAME if index == 3 else f"gene{index}" for index in range(30)]
    frame = pd.DataFrame(X, pd.Index([f"s{index}" for index in range(60)], name="id"), names)
    return frame.assign(label=np.array([MARKUP_NAME, "b", "c"])[y])


@pytest.fixture
def render_page(cli, tmp_path, parse_page):
    """Rank a data frame with `--html`, and return the result with its page and the texts of each chart."""

    def run_rank(frame, *options):
        frame.to_csv(tmp_path / "data.csv")
        result = cli(
            "rank", tmp_path / "data.csv", "--samples", "rows", "--html", tmp_path / "page.html", *options
        )
        assert result.code == 0, result.err
        result.html = (tmp_path / "page.html").read_text()
        result.page = parse_page(result.html)
        result.charts = {
            chart.get("aria-label"): [text.text for text in chart.iter(f"{SVG}text")]
            for chart in map(ElementTree.fromstring, re.findall("<svg.*?</svg>", result.html, re.DOTALL))
        }
        return result

    return run_rank


def record_calls(monkeypatch, name):
    calls, function = [], getattr(selection_page, name)
    monkeypatch.setattr(
        selection_page, name, lambda *arguments: calls.append(arguments) or function(*arguments)
    )
    return calls


def test_page_is_self_contained_reproducible_and_keeps_names_as_text(render_page, frame):
    options = "-m", "fisher", "-k", 5, "--stability", 4
    result = render_page(frame, *options)
    assert result.page.is_self_contained and "script" not in result.page.tags
    heat_map = result.charts["Heat map of 5 selected features"]
    assert {row["name"] for row in result.rows} | {f"{MARKUP_NAME} (20)"} <= set(heat_map)
    assert {"Score by rank", "Selection frequency"} <= result.charts.keys()
    assert {MARKUP_NAME, "frequency", "samples in rows", "normalization"} <= set(result.page.texts)
    assert len(result.html) < 200_000 and result.html == render_page(frame, *options).html


def test_supervised_page_shows_that_shuffled_labels_separate_too(render_page, monkeypatch):
    labels = np.repeat(["a", "b"], 10)
    noise = (
        pd.DataFrame(np.random.default_rng(1).standard_normal((20, 2000)))
        .add_prefix("g")
        .assign(label=labels)
    )
    calls = record_calls(monkeypatch, "draw_projections")
    assert "is optimistic" in render_page(noise, "-m", "fisher", "-k", 30).html
    (_, true_classes), _, (_, shuffled_classes) = panels = calls[0][0]
    correlations = [
        abs(np.corrcoef(projection.scores[:, 0], classes.values)[0, 1]) for projection, classes in panels
    ]
    assert correlations[0] < 0.6 and min(correlations[1:]) > 0.9
    assert abs(np.corrcoef(true_classes.values, shuffled_classes.values)[0, 1]) < 0.25


@pytest.mark.parametrize(
    ("columns", "options", "expected_text", "expected_chart"),
    [
        ({}, "-m variance", "the charts show the top 15", "Heat map of 15 selected features"),
        ({}, "-m variance -k 1", "hierarchical clustering", "Heat map of 1 selected features"),
        ({}, "-m lapscore -k auto", "The curve that chose k", "Cluster agreement by subset size"),
        ({"dose": np.linspace(0, 1, 60)}, "-m fscore -k 3 --target dose", "--task regress", "Score by rank"),
        ({"site": ["x", "y"] * 30}, "-m variance -k 3 --batch site", "effects removed", "Score by rank"),
        ({"income": np.arange(60) % 7 * 1e4}, "-m variance -k 3", "standardized because", "Score by rank"),
    ],
)
def test_page_adapts_to_the_selection(render_page, frame, columns, options, expected_text, expected_chart):
    result = render_page(frame.drop(columns="label").assign(**columns), *options.split())
    assert expected_text in result.html and expected_chart in result.charts
    assert ("is optimistic" in result.html) == ("--target" in options)


def test_page_without_selected_features_gives_the_reason(render_page):
    noise = pd.DataFrame(np.random.default_rng(2).standard_normal((60, 30))).add_prefix("g")
    result = render_page(noise, "-m", "variance", "-k", "auto")
    assert "No features selected" in result.html and "no structure" in result.html
    assert list(result.charts) == ["PCA of the samples: All 30 features"]


def test_page_of_a_clustering_method_compares_its_groups_with_the_classes(render_page, frame):
    result = render_page(frame, "-m", "fssem", "-k", 3)
    assert {"discovered group", "label", "group 1 (20)"} <= set(
        result.charts["Heat map of 3 selected features"]
    )
    assert "Samples by label and discovered group" in result.page.texts
    assert "found in the same data" in result.html and "is optimistic" not in result.html


def test_page_never_replaces_the_input(cli, frame, tmp_path):
    frame.to_csv(path := tmp_path / "data.csv")
    result = cli("rank", path, "--html", path)
    assert result.code == 2 and "would replace an input" in result.err


def test_discovered_groups_order_the_samples_and_are_counted_against_the_classes(planted):
    X, y, _ = planted
    ranking = Ranking("auto", np.arange(2), ["a", "b"], np.ones(2), assignments=1 + (np.arange(60) >= 25))
    data = preprocess_dataset(Dataset(X, labels=y))
    groups, classes = list_sample_annotations(data, ranking)
    assert (groups.levels, groups.level_sizes) == (["group 1", "group 2"], [25, 35])
    rows = [[cell.text for cell in row] for row in build_contingency_table(groups, classes).rows]
    assert rows == [["0", "20", "·"], ["1", "5", "15"], ["2", "·", "20"]]
    assert list_sample_annotations(data, replace(ranking, used_labels=True))[0].title == "class"


def test_heat_map_columns_are_means_of_z_scores_within_one_class():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=1000)
    values = rng.standard_normal((1000, 3)) + 5 * (codes[:, None] == [2, 0, 1])
    classes = SampleAnnotation.from_target("class", Target(codes, ("a", "b", "c")))
    heat_map = build_heat_map(values, ["marks c", "marks a", "marks b"], [classes], None)
    assert heat_map.feature_names == ["marks a", "marks b", "marks c"]
    order = np.concatenate(heat_map.column_samples)
    assert sorted(order) == list(range(1000)) and (np.diff(codes[order]) >= 0).all()
    z_scores = ((values - values.mean(axis=0)) / values.std(axis=0))[:, [1, 2, 0]]
    for column, samples in zip(heat_map.z_scores.T, heat_map.column_samples, strict=True):
        assert len(set(codes[samples])) == 1 and column == pytest.approx(z_scores[samples].mean(axis=0))


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_projection_matches_the_singular_value_decomposition(planted, convert):
    X = planted[0]
    left, singular_values, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    projection = compute_projection("", Matrix.from_values(convert(X)))
    np.testing.assert_allclose(abs(projection.scores), abs(left * singular_values)[:, :2], atol=1e-8)
    np.testing.assert_allclose(
        projection.variance_fractions, singular_values[:2] ** 2 / (singular_values**2).sum()
    )


def test_row_sample_is_proportional_and_keeps_rare_classes():
    codes = np.random.default_rng(0).choice(4, 100_000, p=[0.7, 0.2979, 0.002, 0.0001])
    rows = draw_shown_rows(len(codes), SampleAnnotation.from_target("class", Target(codes, tuple("abcd"))))
    counts = np.bincount(codes[rows])
    assert len(set(rows)) == MAX_SHOWN_SAMPLES and counts[0] / len(rows) == pytest.approx(0.7, abs=0.04)
    assert counts[2:].tolist() == [30, (codes == 3).sum()]


def test_charts_of_many_samples_read_only_the_row_sample(render_page, frame, monkeypatch):
    monkeypatch.setattr("fsel.reporting.sample_annotations.MAX_SHOWN_SAMPLES", 24)
    calls = record_calls(monkeypatch, "compute_projection")
    assert "24 random samples of 60" in render_page(frame, "-m", "fisher", "-k", 5).html
    assert [matrix.shape for _, matrix in calls] == [(24, 30), (24, 5)]


def test_feature_table_has_every_column_and_is_truncated():
    indices = np.arange(1500)[::-1]
    columns = {"fdr": np.full(1500, 1e-9), "symbol": np.char.mod("G%d", indices)}
    ranking = Ranking("a", indices, list(map(str, indices)), np.ones(1500), columns)
    table = build_feature_table(ranking, index_base=1)
    first_row = {name: cell.text for name, cell in zip(table.header, table.rows[0], strict=True)}
    assert first_row == {
        "rank": "1",
        "name": "1499",
        "score": "1",
        "fdr": "1e-09",
        "symbol": "G1499",
        "index": "1500",
    }
    assert len(table.rows) == MAX_TABLE_FEATURES and "of 1,500" in table.caption
