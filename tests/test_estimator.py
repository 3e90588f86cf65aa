"""FeatureSelector as scikit-learn uses it."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

import fsel
from fsel import FeatureSelector
from fsel.selectors.registry import get_methods

# The checks supply neither counts nor survival times.
SPECIAL_INPUT_METHODS = {"hvg", "deviance", "cox", "cox-net"}


@pytest.mark.filterwarnings("ignore::fsel.FselWarning")  # the checks use tiny data with ties
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "selector",
    [
        FeatureSelector(),
        FeatureSelector("ndfs", 2, alpha=2.0),
        FeatureSelector("variance", 1, missing="mean"),
        FeatureSelector("forest", 2, n_estimators=3),
        *(
            FeatureSelector(name, 2)
            for name in get_methods()
            if name not in {*SPECIAL_INPUT_METHODS, "forest"}
        ),
    ],
    ids=repr,
)
def test_check_estimator_passes(selector):
    assert {result["status"] for result in check_estimator(selector)} <= {"passed", "skipped"}


def test_feature_names_are_kept(planted):
    X, y, informative = planted
    frame = pd.DataFrame(X).add_prefix("gene")
    selector = FeatureSelector("fisher", 5, include=["gene0"], exclude=["gene3"]).set_output(
        transform="pandas"
    )
    names = [f"gene{index}" for index in (0, *informative[1:])]
    pd.testing.assert_frame_equal(selector.fit_transform(frame, y), frame[names])
    assert sorted(selector.ranking_.names) == sorted(selector.get_feature_names_out()) == sorted(names)


def test_sparse_input_stays_sparse(planted):
    X, y, informative = planted
    reduced = FeatureSelector("lapscore", 5).fit_transform(sparse.csc_array(X), y)
    assert np.array_equal(reduced.toarray(), X[:, informative])


def test_a_grid_search_reaches_parameters_that_were_not_given(planted):
    X, y, _ = planted
    selector = FeatureSelector("ndfs", 5)
    grids = [
        {"select__alpha": [0.5, 2.0], "select__k": [1, 5]},
        {"select__method": ["mrmr"], "select__variant": ["MID"]},
    ]
    pipeline = Pipeline([("select", selector), ("classify", KNeighborsClassifier())])
    search = GridSearchCV(pipeline, grids, cv=2, error_score="raise").fit(X, y)
    assert len(search.cv_results_["params"]) == 5
    assert (
        search.best_estimator_["select"].ranking_.parameters["alpha"] == search.best_params_["select__alpha"]
    )
    assert "alpha" not in selector.get_params()


def test_parameters_survive_copies_and_act_as_attributes(planted):
    X, y, _ = planted
    selector = FeatureSelector("relieff", 3, neighbors=2)
    for copy in (clone(selector), pickle.loads(pickle.dumps(selector))):
        assert copy.neighbors == 2 and "neighbors=2" in repr(copy)
        copy.neighbors = 4
        assert copy.fit(X, y).ranking_.parameters["neighbors"] == 4
    assert selector.neighbors == 2


def test_no_method_parameter_is_shadowed_by_an_option():
    options = {*FeatureSelector().get_params(), *fsel.rank.__kwdefaults__, *fsel.evaluate.__kwdefaults__}
    parameters = {parameter.name for method in get_methods().values() for parameter in method.parameters}
    assert options & parameters == {"samples"}  # the type of its value decides which is meant


def test_invalid_parameters_are_errors(planted):
    X, y, _ = planted
    with pytest.raises(ValueError, match="Did you mean 'alpha'"):
        FeatureSelector("ndfs").set_params(alpah=1)
    with pytest.raises(ValueError, match="Unknown fisher parameter 'alpha'"):
        FeatureSelector("fisher", alpha=1).fit(X, y)
    with pytest.raises(ValueError, match="k = 31 is more than the 30"):
        FeatureSelector("fisher", 31).fit(X, y)


def test_minus_one_is_unlabeled_unless_it_is_one_of_two_classes(planted):
    X, y, _ = planted
    is_unlabeled = np.arange(60) % 2 == 0
    for labels, equivalent in (
        (np.where(is_unlabeled, -1, y), np.where(is_unlabeled, np.nan, y)),
        (np.where(y, 1, -1), y > 0),
    ):
        expected = fsel.rank(X, equivalent, method="sda", k=5).scores
        assert np.array_equal(FeatureSelector("sda", 5).fit(X, labels).ranking_.scores, expected)


def test_a_series_is_joined_to_a_frame_by_id(planted):
    X, y, informative = planted
    frame = pd.DataFrame(X, index=[f"s{row}" for row in range(60)]).add_prefix("gene")
    labels = pd.Series(y, frame.index).sample(frac=1, random_state=0)
    assert FeatureSelector("fisher", 5).fit(frame, labels).get_support(indices=True).tolist() == informative
    with pytest.raises(fsel.DataError, match="s7"):
        FeatureSelector("fisher", 5).fit(frame, labels.rename({"s7": "x7"}))


def test_a_selector_pickled_by_the_first_release_transforms_and_refits():
    dataset = fsel.load("sample_data/planted.csv")
    frame = pd.DataFrame(dataset.X, columns=dataset.feature_names)
    selector = pickle.loads(Path("tests/data/released/selector.pickle").read_bytes())
    assert selector.ranking_.names[:2] == ["informative_172", "informative_181"]
    assert selector.ranking_.top(2).assignments is None
    assert np.array_equal(selector.transform(frame), dataset.X[:, np.sort(selector.ranking_.indices)])
    assert clone(selector).fit(frame, dataset.labels).ranking_.parameters["alpha"] == 2
