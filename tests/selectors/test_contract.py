"""The behavior that every registered method must have. A new method needs a row in TRAITS only if it differs."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from scipy import sparse

import fsel
from fsel.selection import runner
from fsel.selectors.registry import get_methods

METHODS = get_methods()
# Some methods warn of these on the inputs below. Their own tests check when.
pytestmark = [
    pytest.mark.filterwarnings(f"ignore:.*{message}:fsel.errors.FselWarning")
    for message in (
        "features tie across position",
        "features with a non-zero weight",
        "samples, so each has",
        "The values are not logarithms",
        "needs raw counts",
        "No direction has more scatter",
    )
]


@dataclass(frozen=True)
class Traits:
    finds_redundant_markers: bool = (
        True  # False if five near-copies count as one; its own tests plant a signal
    )
    needs_non_negative: bool = False
    shift_invariant: bool = True
    scale_invariant: bool = True
    column_order_invariant: bool = True
    options: dict = field(default_factory=dict)  # passed to every call
    errors: dict = field(default_factory=dict)  # the expected DataError for keys of SMALL_INPUTS


COUNT_MODEL = Traits(
    finds_redundant_markers=False, needs_non_negative=True, shift_invariant=False, scale_invariant=False
)
UNCENTERED_RECONSTRUCTION = Traits(finds_redundant_markers=False, shift_invariant=False)
GRAPH_METHOD = Traits(errors={"repeated rows": "duplicate"})
SPARSE_GRAPH_METHOD = replace(GRAPH_METHOD, finds_redundant_markers=False)
TRAITS = {
    "cgssl": GRAPH_METHOD,
    "chi2": Traits(needs_non_negative=True, shift_invariant=False),
    "deviance": COUNT_MODEL,
    "eufs": GRAPH_METHOD,
    "forest": Traits(options={"n_estimators": 50}),
    "fs-manifold": GRAPH_METHOD,
    "greedy": Traits(finds_redundant_markers=False),
    "hvg": replace(COUNT_MODEL, errors={"five rows": "same score"}),
    "infogain": Traits(
        errors={"repeated rows": "same score"}
    ),  # each feature's six categories determine the class
    "lapscore": GRAPH_METHOD,
    "lmsl": GRAPH_METHOD,
    "mcfs": SPARSE_GRAPH_METHOD,
    "mpmr": UNCENTERED_RECONSTRUCTION,
    "mpmr-exchange": UNCENTERED_RECONSTRUCTION,
    "mpmr-iterative": UNCENTERED_RECONSTRUCTION,
    "mpmr-kernel": UNCENTERED_RECONSTRUCTION,
    "ndfs": GRAPH_METHOD,
    "random": Traits(finds_redundant_markers=False, column_order_invariant=False),
    "sda": GRAPH_METHOD,
    "sequential": Traits(errors={"four rows": "5 folds need as many samples"}),
    "spec": GRAPH_METHOD,
    "spfs": GRAPH_METHOD,
    "spfs-l21": SPARSE_GRAPH_METHOD,
    "sselect": GRAPH_METHOD,
    "udfs": SPARSE_GRAPH_METHOD,
}
# (distinct rows, repeats of each, features)
SMALL_INPUTS = {
    "repeated rows": (6, 8, 10),
    "five rows": (5, 1, 10),
    "one feature": (20, 1, 1),
    "four rows": (4, 1, 2),
}


def get_traits(method):
    return TRAITS.get(method, Traits())


def parametrize_methods(condition=lambda spec, traits: True):
    return pytest.mark.parametrize(
        "method", [name for name, spec in METHODS.items() if condition(spec, get_traits(name))]
    )


def adapt_values(method, X):
    return X - X.min(axis=0) if get_traits(method).needs_non_negative else X


def rank_labeled(method, X, y, k=5, **options):
    """Rank with every label. A survival method reads the classes as times, each with an event."""
    if METHODS[method].survival_target:
        options["event"] = np.ones(len(y), bool)
    return fsel.rank(X, y, method=method, k=k, **get_traits(method).options, **options)


def rank_features(method, X, y, k=5, **options):
    """Rank, with half of the 60 labels hidden from a semi-supervised method."""
    if METHODS[method].supervision == "semi-supervised" and len(y) == 60:
        y = np.where(np.random.default_rng(1).random(60) < 0.5, y, np.nan)
    return rank_labeled(method, X, y, k, **options)


def assert_same_features(actual, expected):
    assert set(actual.indices) == set(expected.indices)


@pytest.fixture
def keep_sparse(monkeypatch):
    """Turns off the conversion of small sparse input, and returns a function that lists what methods received."""
    contexts, build_context = [], runner._build_context

    def record_context(*arguments):
        contexts.append(build_context(*arguments))
        return contexts[-1]

    monkeypatch.setattr("fsel.preprocessing.blocks._MAX_ALWAYS_DENSE_VALUES", 0)
    monkeypatch.setattr("fsel.preprocessing.blocks._MAX_DENSIFIED_VALUES", 0)
    monkeypatch.setattr(runner, "_build_context", record_context)
    return lambda: [context.X.is_sparse for context in contexts]


@parametrize_methods(lambda spec, traits: traits.finds_redundant_markers)
def test_planted_columns_rank_first(method, planted):
    X, y, informative = planted
    ranking = rank_features(method, adapt_values(method, X), y)
    assert sorted(ranking.indices) == informative
    assert ranking.converged is not False


@parametrize_methods()
def test_result_is_independent_of_the_input_type(method, planted):
    X, y, _ = planted
    X = np.round((X - X.min()) * (15 if get_traits(method).scale_invariant else 2))
    expected = rank_features(method, X, y)
    for values in (X, np.asfortranarray(X), X.astype(np.uint8), X.astype(np.float32), sparse.csc_matrix(X)):
        original = values.copy()
        assert rank_features(method, values, y).indices.tolist() == expected.indices.tolist()
        assert (values != original).sum() == 0


@parametrize_methods()
def test_read_only_input_is_not_written(method, planted):
    """float64 input is shared with the method, not copied."""
    X, y, _ = planted
    X = adapt_values(method, X)
    X.flags.writeable = False
    assert len(rank_features(method, X, y)) == 5


@parametrize_methods()
def test_sparse_input_stays_sparse_and_gives_the_dense_result(method, planted, keep_sparse):
    X, y, _ = planted
    X = np.maximum(X, 0)
    assert_same_features(rank_features(method, sparse.csr_array(X), y), rank_features(method, X, y))
    assert keep_sparse() == [True, False]


@parametrize_methods(lambda spec, traits: traits.scale_invariant)
def test_result_is_independent_of_the_unit(method, planted):
    X, y, _ = planted
    X = adapt_values(method, X)
    expected = rank_features(method, X, y, 8).indices.tolist()
    assert rank_features(method, X * 1000, y, 8).indices.tolist() == expected
    assert rank_features(method, X / 1000, y, 8).indices.tolist() == expected


@parametrize_methods(lambda spec, traits: traits.shift_invariant)
def test_result_is_independent_of_offsets_and_signs(method, planted):
    X, y, informative = planted
    expected = rank_features(method, X, y)
    for offset in (200, 1e8):  # centered implicitly, and in a copy
        assert_same_features(rank_features(method, X + offset, y), expected)
    X[:, informative[1]] *= -1
    assert_same_features(rank_features(method, X, y), expected)


@parametrize_methods()
def test_result_is_independent_of_row_order(method, planted):
    """The three classes are disconnected in the neighbor graph."""
    X, y, _ = planted
    X, rows = adapt_values(method, X), np.random.default_rng(2).permutation(60)
    assert_same_features(rank_labeled(method, X[rows], y[rows], 8), rank_labeled(method, X, y, 8))


@parametrize_methods(lambda spec, traits: traits.column_order_invariant)
def test_result_is_independent_of_column_order(method, planted):
    X, y, _ = planted
    X, columns = adapt_values(method, X), np.random.default_rng(3).permutation(30)
    assert set(columns[rank_features(method, X[:, columns], y).indices]) == set(
        rank_features(method, X, y).indices
    )


@parametrize_methods()
def test_two_threads_give_the_bytes_of_one(method, planted, keep_sparse, thread_pool_calls, monkeypatch):
    """The sparse matrix has two row blocks, so its products run on the thread pool."""
    monkeypatch.setattr("fsel.linalg.storage.BLOCK_VALUES", 600)
    X, y, _ = planted
    X = sparse.csr_array(np.maximum(X, 0))
    expected = rank_features(method, X, y, threads=1)
    assert not thread_pool_calls
    actual = rank_features(method, X, y, threads=2)
    assert thread_pool_calls
    assert actual.indices.tolist() == expected.indices.tolist()
    assert actual.scores.tobytes() == expected.scores.tobytes()


@parametrize_methods()
def test_constant_columns_rank_last(method, planted):
    X, y, _ = planted
    X = np.column_stack([np.zeros(60), np.full(60, 7.1), adapt_values(method, X)])
    ranking = rank_features(method, X, y, None)
    assert sorted(ranking.indices[:30]) == list(range(2, 32))
    assert any("2 of 32 features are constant" in note for note in ranking.notes)
    with pytest.raises(fsel.DataError, match=r"31 .* 30 usable"):
        rank_features(method, X, y, 31)


@parametrize_methods()
def test_identical_columns_rank_in_index_order(method, planted):
    X, y, _ = planted
    X, copies = adapt_values(method, X), [3, 5, 9, 20]
    X[:, copies] = X[:, [3]]
    for k in (2, 6, 30):
        ranking = rank_features(method, X, y, k)
        selected_copies = [index for index in ranking.indices if index in copies]
        assert len(set(ranking.indices)) == k
        assert selected_copies == copies[: len(selected_copies)]


@parametrize_methods()
def test_k_may_exceed_the_sample_count(method):
    X, y = np.random.default_rng(4).random((12, 80)), np.arange(12) % 2
    assert len(set(rank_features(method, X, y, 40).indices)) == 40


@parametrize_methods()
@pytest.mark.parametrize("case", SMALL_INPUTS)
def test_small_input_gives_a_ranking_or_its_listed_error(method, case):
    n_distinct, n_repeats, n_features = SMALL_INPUTS[case]
    X = np.repeat(np.random.default_rng(5).random((n_distinct, n_features)), n_repeats, axis=0)
    y = np.repeat(np.arange(n_distinct) % 2, n_repeats)
    if message := get_traits(method).errors.get(case):
        with pytest.raises(fsel.DataError, match=message):
            rank_features(method, X, y, 1)
    else:
        assert len(rank_features(method, X, y, 1)) == 1


@parametrize_methods()
def test_missing_and_infinite_values_are_located(method, planted):
    X, y, _ = planted
    for value in (np.nan, np.inf):
        X[6, 4] = value
        with pytest.raises(fsel.DataError, match=r"row 7, feature column 5"):
            rank_features(method, X, y)


@parametrize_methods(lambda spec, traits: spec.is_nested(spec.resolve_parameters({})))
def test_nested_ranking_is_independent_of_k(method, planted):
    X, y, _ = planted
    X = adapt_values(method, X)
    assert (
        rank_features(method, X, y, 7).indices.tolist()
        == rank_features(method, X, y, None).indices[:7].tolist()
    )


@parametrize_methods(lambda spec, traits: spec.supervision == "unsupervised")
def test_unsupervised_method_receives_only_the_class_count(method, planted):
    X, y, _ = planted
    X = adapt_values(method, X)
    shuffled = rank_features(method, X, np.random.default_rng(6).permutation(y))
    assert shuffled.scores.tolist() == rank_features(method, X, None, clusters=3).scores.tolist()


@parametrize_methods(lambda spec, traits: spec.supervision != "unsupervised" and not spec.survival_target)
def test_label_types(method, planted):
    X, y, _ = planted
    X = adapt_values(method, X)
    expected = rank_labeled(method, X, y).indices.tolist()
    assert rank_labeled(method, X, np.array(["a", "b", "c"])[y]).indices.tolist() == expected
    assert len(rank_labeled(method, X, np.arange(60) // 4)) == 5
    with pytest.warns(fsel.FselWarning, match="only one sample"):
        rank_labeled(method, X, np.where(np.arange(60) == 0, 9, y))
    for labels, message in ((np.zeros(60), "one class"), (None, "needs labels")):
        with pytest.raises(fsel.DataError, match=message):
            rank_labeled(method, X, labels)
    if METHODS[method].continuous_target:
        assert 8 in rank_labeled(method, X, X[:, 8] + 0.1 * X[:, 9]).indices
    else:
        with pytest.raises(fsel.DataError, match="continuous"):
            rank_labeled(method, X, X[:, 8])


@parametrize_methods()
def test_declaration_is_complete(method):
    spec = METHODS[method]
    assert all((spec.summary, spec.citation, spec.details, spec.cost))
    for parameter in spec.parameters:
        for value in (parameter.default, *parameter.grid):
            assert parameter.parse_value(value) == value
    with pytest.raises(fsel.UsageError, match="Unknown"):
        fsel.rank(np.eye(3), method=method, no_such_parameter=1)
