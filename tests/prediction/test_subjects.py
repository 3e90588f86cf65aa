"""Detection of subjects."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fsel
from fsel.prediction.subjects import attach_subjects, get_subject_codes
from fsel.preprocessing.pipeline import preprocess_dataset

SUBJECTS, VISITS = np.repeat(np.arange(12), 3), np.tile(np.arange(3), 12)


def detect_subjects(source, **options):
    return get_subject_codes(attach_subjects(preprocess_dataset(fsel.load(source, **options))).dataset)


def draw_values(subject_effect, classes, seed):
    rng = np.random.default_rng(seed)
    effects = (
        subject_effect * rng.standard_normal((12, 80))[SUBJECTS] + 2 * rng.standard_normal((12, 80))[classes]
    )
    return effects + rng.standard_normal((36, 80))


def assert_same_partition(first, second):
    assert np.array_equal(np.equal.outer(first, first), np.equal.outer(second, second))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_paired", [False, True])
@pytest.mark.parametrize(
    "pattern",
    [
        "30{subject}_{visit}",
        "P{subject}{letter}",
        "TCGA-A1-00{subject}-0{visit}A",
        "{letter}.m{subject}",
        "s{subject}_d{visit}_rep1",
    ],
)
def test_stems_that_the_data_confirms_are_subjects(pattern, is_paired, seed):
    classes = VISITS if is_paired else SUBJECTS % 2
    names = [
        pattern.format(subject=s, visit=v, letter="abc"[v]) for s, v in zip(SUBJECTS, VISITS, strict=True)
    ]
    dataset = fsel.Dataset(draw_values(0.7, classes, seed), sample_names=names, labels=classes)
    assert_same_partition(detect_subjects(dataset), SUBJECTS)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "pattern, classes",
    [
        ("{condition}_{index}", SUBJECTS % 2),
        ("30{subject}_{visit}", SUBJECTS % 2),
        ("T{subject}_{visit}", SUBJECTS),
        ("S{index}", VISITS),
    ],
)
def test_stems_that_name_classes_or_lack_support_are_not_subjects(pattern, classes, seed):
    names = [
        pattern.format(
            subject=SUBJECTS[i], visit=VISITS[i], condition=("ctrl", "case")[classes[i] % 2], index=i
        )
        for i in range(36)
    ]
    dataset = fsel.Dataset(draw_values(0, classes, seed), sample_names=names, labels=classes)
    assert_same_partition(detect_subjects(dataset), np.arange(36))


@pytest.mark.parametrize("header", ["patient", "Subject_ID", "donor"])
def test_a_subject_column_is_used_unless_overridden(header, tmp_path):
    frame = pd.DataFrame(draw_values(0, VISITS, 0)).add_prefix("g")
    frame.assign(**{header: SUBJECTS + 100}, cage=[f"c{s // 2}" for s in SUBJECTS], label=VISITS).to_csv(
        tmp_path / "data.csv", index=False
    )
    assert_same_partition(detect_subjects(tmp_path / "data.csv"), SUBJECTS)
    assert_same_partition(detect_subjects(tmp_path / "data.csv", groups="cage"), SUBJECTS // 2)
    assert_same_partition(detect_subjects(tmp_path / "data.csv", groups="none"), np.arange(36))


def test_identical_rows_are_one_subject_in_dense_and_sparse_data():
    assert_same_partition(detect_subjects(np.random.default_rng(0).random((12, 6))[SUBJECTS]), SUBJECTS)
    assert_same_partition(
        detect_subjects(sparse.random_array((12, 40_000), density=0.01, rng=0).tocsr()[SUBJECTS]), SUBJECTS
    )


def test_identical_rows_of_a_few_discrete_features_are_independent():
    assert_same_partition(detect_subjects(np.random.default_rng(0).integers(0, 2, (200, 6))), np.arange(200))
