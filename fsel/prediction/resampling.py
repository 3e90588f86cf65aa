"""Folds and label permutations that keep the samples of a subject together."""

import numpy as np

from fsel.errors import DataError, format_option
from fsel.preprocessing.folds import assign_stratified_folds
from fsel.preprocessing.target import Target
from fsel.utils.array_types import Array


def find_scorable_samples(target: Target, subjects: Array) -> Array:
    """Return a mask of the samples that can be held out: labeled, and in a class with at least two subjects."""
    is_scorable = target.labeled_mask.copy()
    if target.classes is not None:
        pairs = np.unique(target.values[is_scorable] * len(subjects) + subjects[is_scorable])
        subject_counts = np.bincount(pairs // len(subjects), minlength=len(target.classes))
        is_scorable &= subject_counts[target.values] > 1
    return is_scorable


def count_scorable_subjects(target: Target, subjects: Array) -> int:
    return len(np.unique(subjects[find_scorable_samples(target, subjects)]))


def assign_folds(target: Target, subjects: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Return the fold of each sample, or -1 for a subject without a scorable sample, which is never held out."""
    is_scorable = find_scorable_samples(target, subjects)
    _check_subject_count(target, subjects, is_scorable, n_folds)
    shuffle = rng.permutation(len(subjects))[is_scorable]
    strata = _get_strata(target, is_scorable, n_folds, shuffle)
    subject_folds = np.full(subjects.max() + 1, -1)
    subject_folds[subjects[is_scorable]] = assign_grouped_folds(
        strata, subjects[is_scorable], n_folds, shuffle
    )
    return subject_folds[subjects]


def assign_grouped_folds(strata: Array, subjects: Array, n_folds: int, shuffle: Array) -> Array:
    """Return each sample's fold, balancing `strata` without splitting a subject. `shuffle` holds random keys.

    Subjects go in order of decreasing size to the fold that holds the smallest fraction of their strata.
    """
    _, first_rows, subjects = np.unique(subjects, return_index=True, return_inverse=True)
    if len(first_rows) == len(subjects):
        return assign_stratified_folds(strata, n_folds, shuffle)
    strata = np.unique(strata, return_inverse=True)[1]
    sizes, stratum_weights = np.bincount(subjects), 1 / np.bincount(strata)
    strata_by_subject = np.split(strata[np.argsort(subjects, kind="stable")], np.cumsum(sizes)[:-1])
    fractions, fold_sizes = np.zeros((len(stratum_weights), n_folds)), np.zeros(n_folds)
    folds = np.empty(len(sizes), np.intp)
    for subject in np.lexsort((shuffle[first_rows], -sizes)):
        members = strata_by_subject[subject]
        overlap = np.round(stratum_weights[members] @ fractions[members], 12)
        folds[subject] = fold = np.lexsort((fold_sizes, overlap))[0]
        np.add.at(fractions[:, fold], members, stratum_weights[members])
        fold_sizes[fold] += len(members)
    return folds[subjects]


def draw_label_permutation(
    target: Target, subjects: Array, batches: Array | None, rng: np.random.Generator
) -> Array:
    """Return, for each sample, the index of the sample whose label it takes.

    Subjects with one label exchange it with others of their batch. The labels of any other subject are permuted
    among its own samples. Unlabeled samples stay unlabeled.
    """
    rows = np.flatnonzero(target.labeled_mask)
    _, first_indices, subjects = np.unique(subjects[rows], return_index=True, return_inverse=True)
    first_rows = rows[first_indices]
    is_mixed = np.bincount(subjects, target.values[rows] != target.values[first_rows[subjects]]) > 0
    subject_batches = np.zeros(len(first_rows), np.intp) if batches is None else batches[first_rows]
    source_subjects = permute_within_strata(np.where(is_mixed, -1, subject_batches), rng)
    sources = np.arange(len(target.values))
    sources[rows] = np.where(
        is_mixed[subjects], rows[permute_within_strata(subjects, rng)], first_rows[source_subjects[subjects]]
    )
    return sources


def permute_within_strata(strata: Array, rng: np.random.Generator) -> Array:
    """Return a random permutation p with strata[p] == strata."""
    permutation = np.empty(len(strata), np.intp)
    permutation[np.argsort(strata, kind="stable")] = np.lexsort((rng.random(len(strata)), strata))
    return permutation


def _get_strata(target: Target, is_scorable: Array, n_folds: int, shuffle: Array) -> Array:
    """Return the classes, the event indicators, or up to ten quantile bins of a continuous target."""
    values = target.values[is_scorable]
    if target.classes is not None:
        return values
    if target.events is not None:
        return target.events[is_scorable].astype(np.intp)
    n_bins = int(np.clip(len(values) // (2 * n_folds), 1, 10))
    return np.argsort(np.lexsort((shuffle, values))) * n_bins // len(values)


def _check_subject_count(target: Target, subjects: Array, is_scorable: Array, n_folds: int) -> None:
    is_grouped = subjects.max() + 1 < len(subjects)
    unit = "subjects" if is_grouped else "samples"
    cause = f"Too few {unit}: "
    advice = f" If the samples are independent, give {format_option('groups', 'none')}." if is_grouped else ""
    if target.classes is not None and len(np.unique(target.values[is_scorable])) < 2:
        raise DataError(f"{cause}cross-validation needs two classes with at least two {unit} each.{advice}")
    if (n_subjects := len(np.unique(subjects[is_scorable]))) < n_folds:
        raise DataError(
            f"{cause}{n_subjects} scored {unit} cannot fill {n_folds} folds. Lower {format_option('folds')}.{advice}"
        )
