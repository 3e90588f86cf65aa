"""Seeded properties of folds and permutations."""

import numpy as np
import pytest

from fsel.prediction.resampling import assign_folds, draw_label_permutation
from fsel.preprocessing.folds import assign_stratified_folds
from fsel.preprocessing.target import Target


def count_distinct_per_subject(values, subjects):
    return {len(set(values[subjects == subject])) for subject in np.unique(subjects)}


def test_stratified_folds_are_even_overall_and_within_every_class():
    rng = np.random.default_rng(0)
    for n_folds in range(2, 12):
        classes, table = rng.integers(0, 9, 50), np.zeros((9, n_folds))
        np.add.at(table, (classes, assign_stratified_folds(classes, n_folds, rng.random(50))), 1)
        assert np.ptp(table, axis=1).max() <= 1 and np.ptp(table.sum(axis=0)) <= 1


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_subjects_together_and_hold_every_class(seed):
    rng = np.random.default_rng(seed)
    subjects = rng.permutation(np.repeat(np.arange(21), rng.integers(1, 6, 21)))
    target = Target(subjects % 3, ("a", "b", "c"))
    folds = assign_folds(target, subjects, 5, rng)
    assert count_distinct_per_subject(folds, subjects) == {1}
    assert count_distinct_per_subject(target.values, folds) == {3}


def test_unlabeled_samples_are_held_out_only_with_their_subject():
    subjects, codes = np.array([0, 0, 1, 2, 3, 4, 5]), np.array([0, -1, 0, 1, 1, -1, 2])
    folds = assign_folds(Target(codes, ("a", "b", "c")), subjects, 2, np.random.default_rng(0))
    assert folds[0] == folds[1] >= 0 and folds[5] == folds[6] == -1


@pytest.mark.parametrize("seed", range(10))
def test_permutations_exchange_whole_subjects_within_batches(seed):
    subjects = np.repeat(np.arange(24), 3)
    codes, batches = (subjects % 12 < np.where(subjects < 12, 3, 9)) * 1, subjects // 12
    permuted = codes[
        draw_label_permutation(Target(codes, ("a", "b")), subjects, batches, np.random.default_rng(seed))
    ]
    assert count_distinct_per_subject(permuted, subjects) == {1}
    assert np.bincount(batches, permuted).tolist() == [9, 27]
    assert not np.array_equal(permuted, codes)


def test_paired_labels_are_permuted_within_each_subject():
    subjects, codes = np.repeat(np.arange(20), 2), np.arange(40) % 2
    permuted = codes[
        draw_label_permutation(Target(codes, ("a", "b")), subjects, None, np.random.default_rng(0))
    ]
    assert count_distinct_per_subject(permuted, subjects) == {2}
    assert not np.array_equal(permuted, codes)
