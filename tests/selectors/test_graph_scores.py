import numpy as np
import pytest
from sklearn.linear_model import lars_path

import fsel
from tests.selectors.literal import build_heat_graph, compute_normalized_laplacian, get_scores_by_index


@pytest.fixture(params=[(50, 12), (20, 70)], ids=["tall", "wide"])
def X(request):
    rng = np.random.default_rng(0)
    return rng.standard_normal(request.param) * rng.uniform(0.5, 2, request.param[1]) + 1


def compute_scores(X, method, **options):
    return get_scores_by_index(fsel.rank(X, method=method, **options))


def test_variance_matches_numpy(X):
    np.testing.assert_allclose(compute_scores(X, "variance"), X.var(axis=0))


def test_variance_of_standardized_data_is_no_ranking(X):
    with pytest.raises(fsel.DataError, match="same score"):
        compute_scores(X, "variance", scale="standard")


def test_random_follows_the_seed(X):
    assert compute_scores(X, "random", seed=1).tolist() == compute_scores(X, "random", seed=1).tolist()
    assert compute_scores(X, "random", seed=1).tolist() != compute_scores(X, "random", seed=2).tolist()


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_laplacian_score_matches_the_formula(X, metric):
    S = build_heat_graph(X, 4, metric)
    D = np.diag(S.sum(axis=1))
    g = X - D.diagonal() @ X / D.sum()
    expected = np.diag(g.T @ (D - S) @ g) / np.diag(g.T @ D @ g)
    np.testing.assert_allclose(compute_scores(X, "lapscore", neighbors=4, metric=metric), expected, rtol=1e-6)


@pytest.mark.parametrize("gamma", [1, 2, 3, 1.5])
@pytest.mark.parametrize("criterion", [1, 2, 3])
def test_spec_matches_the_formula(X, criterion, gamma):
    S = build_heat_graph(X)
    values, vectors = np.linalg.eigh(compute_normalized_laplacian(S))
    u = np.sqrt(S.sum(axis=1))[:, None] * X
    a2, weights = (vectors.T @ (u / np.linalg.norm(u, axis=0))) ** 2, np.abs(values) ** gamma
    expected = [weights @ a2, weights @ a2 / (1 - a2[0]), (2**gamma - weights[1:4]) @ a2[1:4]][criterion - 1]
    np.testing.assert_allclose(
        compute_scores(X, "spec", criterion=criterion, gamma=gamma, clusters=4), expected, rtol=1e-6
    )


def test_spfs_matches_brute_force(X):
    F = (X - X.mean(axis=0)) / X.std(axis=0) / np.sqrt(len(X))
    R, order = build_heat_graph(F), []
    for _ in range(10):
        order.append(
            min(
                set(range(F.shape[1])) - set(order),
                key=lambda j: np.sum((R - np.outer(F[:, j], F[:, j])) ** 2),
            )
        )
        R = R - np.outer(F[:, order[-1]], F[:, order[-1]])
    ranking = fsel.rank(X, method="spfs", k=10, weight=1)
    assert ranking.indices.tolist() == order
    assert ranking.objective == pytest.approx(np.sum(R**2))


@pytest.mark.parametrize("screened", [False, True])
@pytest.mark.parametrize("fraction", [0.3, 0.6, 1])
def test_mcfs_matches_scikit_learn_lars(X, fraction, screened, monkeypatch):
    d, S = X.shape[1], build_heat_graph(X)
    k = int(fraction * d)
    targets = np.linalg.eigh(compute_normalized_laplacian(S))[1][:, 1:4] / np.sqrt(S.sum(axis=1))[:, None]
    augmented = np.vstack([X, np.sqrt(1e-3 * np.sum(X**2) / d) * np.eye(d)])
    expected = np.zeros(d)
    for target in targets.T:
        path = lars_path(augmented, np.r_[1e6 * target, np.zeros(d)], method="lasso", max_iter=2000)[2].T
        a = next(a for a in path if np.sum(np.abs(a) > 1e-6) == k)
        expected = np.maximum(expected, np.abs(a) / np.linalg.norm(a))
    if screened:
        monkeypatch.setattr("fsel.selectors.graph.mcfs._MAX_VALUES_WITHOUT_SCREENING", 0)
    ranking = fsel.rank(X, method="mcfs", k=k, clusters=3, scale="none")
    np.testing.assert_allclose(ranking.scores, expected[ranking.indices], atol=1e-6)
    assert ranking.indices.tolist() == np.argsort(-expected)[:k].tolist()


def test_mcfs_finds_a_marker_of_each_cluster():
    X, y = np.random.default_rng(1).standard_normal((120, 30)), np.arange(120) % 4
    X[:, 10:14] += 12 * np.eye(4)[y]
    assert set(fsel.rank(X, method="mcfs", k=3, clusters=3).indices) <= {10, 11, 12, 13}


def test_mcfs_is_evaluated_on_a_selection_for_each_k(planted):
    X, y, _ = planted
    rows = fsel.evaluate(X, y, method="mcfs", k=[2, 4, 12], metrics=["reconstruction"], runs=2)
    for row in rows[:3]:
        ranking = fsel.rank(X, y, method="mcfs", k=row["k"])
        assert fsel.evaluate(X, y, ranking=ranking, k=row["k"], metrics=["reconstruction"], runs=2)[0] == row
