"""Alignment of a test cohort with the training data, by feature name and by class name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_list, format_option, name_file_in_errors
from fsel.io.config import LoadConfig
from fsel.io.load import load_dataset
from fsel.prediction.subjects import hash_rows
from fsel.preprocessing.assay import are_counts, detect_assay
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.preprocessing.target import Target, encode_target
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note, add_warning, collect_messages

_MAX_LISTED_FEATURES = 100


def load_test_cohort(source: Any, labels: Any, training_config: LoadConfig) -> Dataset:
    """Read the cohort with the options of the training data, except those that only a selection uses.

    Without `labels`, it is joined to the sample sheet of the training data, if there is one.
    """
    shares_sheet = labels is None and training_config.labels is not None
    labels_config = LoadConfig.from_options({"labels": training_config.labels if shares_sheet else labels})
    values = {name: value for name, value in training_config.field_values.items() if name == "feature_names"}
    config = replace(
        training_config,
        labels=labels_config.labels,
        join="id" if shares_sheet else training_config.join,
        batch=(),
        covariates=(),
        groups="none" if training_config.groups == "none" else None,
        field_values={**values, **labels_config.field_values},
    )
    with name_file_in_errors(source), collect_messages(propagate=False) as messages:
        dataset = load_dataset(source, config)
        if dataset.labels is None:
            raise DataError(f"The test cohort has no labels. Give {format_option('test_labels', 'FILE')}.")
    add_note(*(f"Test cohort: {text}" for text in messages.notes))
    add_warning(*(f"Test cohort: {text}" for text in messages.warnings))
    return dataset


def check_same_scale(train: PreprocessedData, test: Dataset) -> None:
    """Reject a pair of omics cohorts of which one holds raw measurements and the other transformed values."""
    train_assay, test_assay = train.plan.guess.name, detect_assay(test).name
    if train_assay and test_assay and (train_assay == "transformed") != (test_assay == "transformed"):
        is_train_linear = are_counts(train.raw.X)
        if is_train_linear != are_counts(test.X):
            linear, transformed = ("training data", "test cohort")[:: 1 if is_train_linear else -1]
            raise DataError(
                f"The {linear} holds raw measurements, but the {transformed} holds values that are already "
                "transformed. Give both on the same scale."
            )


def align_features(train: Dataset, test: Dataset) -> tuple[Dataset, Array]:
    """Return `test` with the columns of `train`, and the indices of those that it lacks.

    An absent feature is NaN in dense data, which preprocessing fills from the training samples, and 0 in sparse data.
    """
    sources = _match_feature_names(train, test)
    absent = np.flatnonzero(sources < 0)
    if len(absent) == len(sources):
        raise DataError(
            f"The test cohort has none of the training features. Its names are like "
            f"{format_list(test.feature_names or (), 3)}, and those of the training data like "
            f"{format_list(train.feature_names or (), 3)}. Choose another annotation with "
            f"{format_option('feature_names')}."
        )
    values = test.X[:, np.maximum(sources, 0)]
    if len(absent):
        add_note(f"The test cohort lacks {len(absent):,} of the {len(sources):,} training features.")
        if isinstance(values, np.ndarray):
            values = np.where(sources < 0, np.nan, values)
        else:
            values.data[sources[values.indices] < 0] = 0
            values.eliminate_zeros()
    if not isinstance(values, np.ndarray):
        values.sort_indices()
    return replace(test, X=values, feature_names=train.feature_names, feature_annotations={}), absent


def report_absent_selections(train: Dataset, name: str, subset: Array, absent: Array) -> None:
    if len(lacking := subset[np.isin(subset, absent)]):
        names = format_list(map(train.get_feature_name, lacking), _MAX_LISTED_FEATURES)
        add_warning(
            f"The test cohort lacks {len(lacking):,} of the {len(subset):,} features of {name}: {names}. They have the "
            "same value in every test sample."
        )


def report_overlap(train: Dataset, test: Dataset) -> None:
    """Warn about samples and subjects that are in both cohorts. `test` has the columns of `train`."""
    if n_copies := int(np.isin(hash_rows(test.X), hash_rows(train.X)).sum()):
        add_warning(
            f"{n_copies:,} test samples are identical to training samples, so the scores are optimistic."
        )
    if train.groups is not None and test.groups is not None:
        shared = set(train.groups.tolist()).intersection(test.groups.tolist()) - {""}
        if shared:
            add_warning(
                f"{len(shared):,} subject IDs are in both cohorts ({format_list(sorted(shared), 3)}). If they are the "
                "same subjects, the scores are optimistic."
            )


def encode_test_target(train: PreprocessedData, test: Dataset) -> tuple[Target, Target]:
    """Return the training and the test target with one list of classes, which starts with the training classes."""
    assert train.target is not None and test.labels is not None
    if train.target.classes is None:
        if train.target.events is not None and test.events is None:
            raise DataError(
                f"The test cohort has no event indicator. Give {format_option('event', 'KEY')} as a column name."
            )
        return train.target, encode_target(test.labels, "continuous", test.events)
    target = encode_target(test.labels, "classes")
    test_classes = target.classes or ()
    new_classes = [name for name in test_classes if name not in train.target.classes]
    if len(new_classes) == len(test_classes):
        raise DataError(
            f"The test cohort's classes ({format_list(test_classes)}) are not among the training classes "
            f"({format_list(train.target.classes)}). Spell them alike."
        )
    if new_classes:
        add_warning(
            f"These test classes have no training samples, and count as errors: {format_list(new_classes)}."
        )
    classes = (*train.target.classes, *new_classes)
    codes = np.array([*map(classes.index, test_classes), -1])[target.values]
    return replace(train.target, classes=classes), Target(codes, classes)


def _match_feature_names(train: Dataset, test: Dataset) -> Array:
    """Return the test column of each training feature, or -1. Repeated names match only in equal lists."""
    train_names, test_names = train.feature_names, test.feature_names
    if train_names is None or test_names is None:
        if train_names is not test_names or train.shape[1] != test.shape[1]:
            raise DataError(
                "The cohorts are matched by feature name, so both need names, or else neither and the same number of "
                f"features. The training data has {train.shape[1]:,} and the test cohort {test.shape[1]:,}."
            )
    elif list(train_names) != list(test_names):
        train_indices, test_indices = _index_unique_names(train_names), _index_unique_names(test_names)
        return np.array([test_indices.get(name, -1) if name in train_indices else -1 for name in train_names])
    return np.arange(train.shape[1])


def _index_unique_names(names: Sequence[str]) -> dict[str, int]:
    counts = Counter(names)
    return {name: index for index, name in enumerate(names) if counts[name] == 1}
