import numpy as np
import pytest

import fsel
from fsel.linalg.graph import GraphOptions
from fsel.linalg.neighbors import choose_search, find_approximate_neighbors, find_exact_neighbors
from fsel.linalg.workspace import Workspace
from tests.selectors.literal import build_heat_graph, compute_normalized_laplacian


def test_tied_neighbors_do_not_depend_on_row_order():
    rng = np.random.default_rng(0)
    X = np.unique(rng.random((200, 14)) < rng.random(14), axis=0).astype(float)
    rows = rng.permutation(len(X))
    weights, shuffled = (
        Workspace(values).get_graph(GraphOptions()).weights.toarray() for values in (X, X[rows])
    )
    np.testing.assert_allclose(shuffled, weights[np.ix_(rows, rows)])


def test_weightings():
    X = np.random.default_rng(1).standard_normal((40, 3))
    is_edge, squared_distances = build_heat_graph(X) > 0, np.square(X[:, None] - X).sum(axis=2)
    bandwidths = np.sqrt(np.sort(squared_distances)[:, 5])
    for options, expected in [
        (GraphOptions(weighting="binary"), is_edge),
        (GraphOptions(sigma=2.0), is_edge * np.exp(-squared_distances / 4)),
        (GraphOptions(width=2.0), build_heat_graph(X) ** 0.25),
        (
            GraphOptions(weighting="local"),
            is_edge * np.exp(-squared_distances / np.outer(bandwidths, bandwidths)),
        ),
    ]:
        np.testing.assert_allclose(Workspace(X).get_graph(options).weights.toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize("n, gap", [(90, 0), (90, 50), (1000, 0), (1500, 50)])
def test_spectrum_of_connected_and_disconnected_graphs(n, gap):
    X = np.random.default_rng(2).standard_normal((n, 3)) + gap * (np.arange(n) % 3)[:, None]
    graph = Workspace(X).get_graph(GraphOptions())
    L = compute_normalized_laplacian(graph.weights.toarray())
    values, vectors = graph.get_spectrum(7)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(L)[:7], atol=1e-9)
    np.testing.assert_allclose(L @ vectors, vectors * values, atol=1e-7)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(7), atol=1e-7)
    np.testing.assert_allclose(vectors[:, 0], np.sqrt(graph.degrees / graph.degrees.sum()))


def test_approximate_search_has_high_recall():
    rng = np.random.default_rng(3)
    points, ranks = rng.standard_normal((8000, 12)), rng.permutation(8000)
    exact, approximate = (
        search(points, 5, ranks) for search in (find_exact_neighbors, find_approximate_neighbors)
    )
    assert (exact.indices[:, :, None] == approximate.indices[:, None]).any(axis=2).mean() > 0.95
    assert approximate.mean_distance == pytest.approx(exact.mean_distance, rel=0.02)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_the_search_can_be_forced_and_is_recorded(metric):
    rng = np.random.default_rng(4)
    X = rng.random((120, 20)) @ rng.random((20, 80))
    exact, forced = (
        fsel.rank(X, method="lapscore", metric=metric, search=search) for search in ("auto", "approximate")
    )
    assert (exact.parameters["search"], forced.parameters["search"]) == ("exact", "approximate")
    np.testing.assert_allclose(forced.scores, exact.scores, rtol=1e-4)


def test_search_is_chosen_by_size():
    assert [
        choose_search(*shape) for shape in [(500, 500_000), (5000, 784), (5000, 50_000), (30_000, 10)]
    ] == [
        "exact",
        "exact",
        "approximate",
        "approximate",
    ]


def test_degenerate_graphs_raise_or_warn(planted):
    X = planted[0]
    with pytest.raises(fsel.DataError, match="duplicates"):
        fsel.rank(np.repeat(X[:6], 8, axis=0), method="lapscore")
    with pytest.raises(fsel.DataError, match="every graph weight vanishes"):
        fsel.rank(X * 1000, method="lapscore", sigma=1)
    with pytest.warns(fsel.FselWarning, match="4 neighbors, not 5"):
        fsel.rank(X[:5], method="lapscore")
