"""Detection of the samples that come from one subject: by a field, by identical values, or by ID stems."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from fsel.dataset import Dataset
from fsel.errors import format_list, format_option
from fsel.prediction.resampling import draw_label_permutation, permute_within_strata
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.preprocessing.target import encode_target
from fsel.utils.array_types import Array, Values
from fsel.utils.messages import add_note

_TOKEN_BOUNDARY = re.compile(r"(?<=[^\W_])(?=[\W_])|(?<=\d)(?=[^\W\d_])|(?<=[^\W\d_])(?=\d)")
_MAX_TOKENS = 8
# Fewer stems than this may be conditions or batches. Numbered stems, such as P1 and P2, are likelier subjects.
_MIN_STEMS, _MIN_NUMBERED_STEMS = 8, 4
_PERMUTATION_COUNT = 60
_MIN_Z_SCORE = 3.0
_MAX_PROFILE_VALUES = 2_000_000


def attach_subjects(data: PreprocessedData) -> PreprocessedData:
    """Return `data` with subject codes as `dataset.groups` if any subject has several samples, and report them.

    A field that the caller named is used alone. A detected field is extended by identical samples, and ID stems
    are considered only if there is no field.
    """
    dataset, n_samples = data.dataset, data.dataset.shape[0]
    if dataset.source.get("groups") == "none":
        return data
    subjects, origins = get_subject_codes(dataset), []
    if subjects.max() + 1 < n_samples:
        origins.append(
            f"the field {dataset.source['groups']!r}" if dataset.source.get("groups") else "the given groups"
        )
    if dataset.groups is None or dataset.source.get("groups_detected"):
        merged = _merge_partitions(subjects, _label_duplicate_rows(dataset.X))
        origins += ["identical samples"] * bool(merged.max() < subjects.max())
        subjects = merged
    if dataset.groups is None and dataset.sample_names is not None:
        subjects, stems = _group_by_stems(data, dataset.sample_names, subjects)
        origins += [f"ID stems ({format_list(stems, 3)})"] * bool(stems)
    if not origins:
        return data
    add_note(
        f"Found {subjects.max() + 1:,} subjects in {n_samples:,} samples, from {' and '.join(origins)}. The samples "
        f"of a subject stay together; {format_option('groups', 'none')} treats them as independent."
    )
    return data.replace_metadata(groups=subjects)


def permute_labels(data: PreprocessedData, rng: np.random.Generator) -> PreprocessedData:
    """Return `data` with its labels and events exchanged as in `draw_label_permutation`."""
    assert data.target is not None
    sources = draw_label_permutation(data.target, get_subject_codes(data.dataset), data.batches, rng)
    outcomes = {name: getattr(data.dataset, name) for name in ("labels", "events")}
    return data.replace_metadata(
        **{name: values[sources] for name, values in outcomes.items() if values is not None}
    )


def get_subject_codes(dataset: Dataset) -> Array:
    """Return consecutive codes from 0. A sample without an entry in `dataset.groups` is a subject of its own."""
    if dataset.groups is None:
        return np.arange(dataset.shape[0])
    codes = encode_target(dataset.groups, "classes").values
    return np.where(codes >= 0, codes, codes.max() + np.cumsum(codes < 0))


def hash_rows(values: Values) -> list[int]:
    """Return a 64-bit hash of each row, comparable within this process."""
    if isinstance(values, np.ndarray):
        return [hash(row.tobytes()) for row in values]
    spans = (slice(*bounds) for bounds in pairwise(values.indptr.tolist()))
    return [hash((values.indices[span].tobytes(), values.data[span].tobytes())) for span in spans]


def _merge_partitions(first: Array, second: Array) -> Array:
    """Return the finest partition that keeps the groups of both together."""
    n_nodes = 2 * len(first)
    edges = coo_array((np.ones(len(first)), (first, len(first) + second)), shape=(n_nodes, n_nodes))
    return np.unique(connected_components(edges, directed=False)[1][first], return_inverse=True)[1]


def _label_duplicate_rows(values: Values) -> Array:
    """Return a code that identical rows share, unless the features are so few and discrete that chance explains it."""
    _, first_rows, codes, sizes = np.unique(
        hash_rows(values), return_index=True, return_inverse=True, return_counts=True
    )
    n_pairs = np.sum(sizes * (sizes - 1.0)) / 2
    if n_pairs and _estimate_chance_collisions(values) < 0.05 * n_pairs:
        return first_rows[codes]
    return np.arange(values.shape[0])


def _estimate_chance_collisions(values: Values) -> float:
    """Return an upper estimate of the number of identical pairs of rows if the features were independent."""
    n_samples, n_features = values.shape
    expected = n_samples * (n_samples - 1) / 2
    profiles = _sample_columns(values[:: max(1, n_samples // 1000)], np.arange(n_features))
    for column in profiles.T:
        expected *= float(np.square(np.unique(column, return_counts=True)[1] / len(column)).sum())
        if expected < 1e-3:
            break
    return float(expected)


def _sample_columns(values: Values, columns: Array) -> Array:
    """Return evenly spaced `columns` as a dense array of bounded size."""
    n_columns = min(len(columns), max(_MAX_PROFILE_VALUES // values.shape[0], 20))
    block = values[:, columns[np.linspace(0, len(columns) - 1, n_columns).astype(np.intp)]]
    return np.array(block if isinstance(block, np.ndarray) else block.toarray(), np.float64)


def _group_by_stems(data: PreprocessedData, names: Sequence[str], subjects: Array) -> tuple[Array, list[str]]:
    """Merge `subjects` by each kind of stem that the data confirms, finest first. Also return the last stems."""
    n_samples = len(names)
    has_classes = data.target is not None and data.target.classes is not None
    classes = (
        data.target.values + 1 if data.target is not None and has_classes else np.zeros(n_samples, np.intp)
    )
    profiles: Array | None = None
    accepted_stems: list[str] = []
    for stems, is_prefix in _iter_stem_candidates(names):
        distinct_stems, codes = np.unique(stems, return_inverse=True)
        is_numbered = all(stem[-1].isdigit() for stem in distinct_stems)
        merged = _merge_partitions(subjects, codes if is_numbered else _split_class_stems(codes, classes))
        min_stems = _MIN_NUMBERED_STEMS if is_numbered and is_prefix and not accepted_stems else _MIN_STEMS
        if merged.max() == subjects.max() or min(merged.max() + 1, len(distinct_stems)) < min_stems:
            continue
        profiles = _compute_residual_profiles(data, classes) if profiles is None else profiles
        if _is_grouping_confirmed(profiles, classes, subjects, merged):
            subjects, accepted_stems = merged, list(dict.fromkeys(stems))
    return subjects, accepted_stems


def _iter_stem_candidates(names: Sequence[str]) -> Iterator[tuple[list[str], bool]]:
    """Yield (a stem for each name, is_prefix), from removing trailing and then leading tokens."""
    tokens = [_TOKEN_BOUNDARY.split(name or " ") for name in names]
    for is_prefix in (True, False):
        for n_removed in range(1, min(max(map(len, tokens)), _MAX_TOKENS)):
            kept = slice(None, -n_removed) if is_prefix else slice(n_removed, None)
            yield ["".join(parts[kept] or parts).lstrip("_-. ") or " " for parts in tokens], is_prefix
    # IDs with different numbers of tokens, such as P1 and P1_b, share only their leading tokens.
    if len({len(parts) for parts in tokens}) > 1:
        for n_kept in range(min(max(map(len, tokens)), _MAX_TOKENS) - 1, 0, -1):
            yield ["".join(parts[:n_kept]) for parts in tokens], True


def _split_class_stems(stems: Array, classes: Array) -> Array:
    """Give each sample its own code where a stem covers a whole class, as `ctrl` does in ctrl_1, ctrl_2."""
    pairs = np.unique(classes * len(stems) + stems)
    is_class_stem = np.bincount(pairs // len(stems))[classes] == 1
    codes = np.where(is_class_stem, len(stems) + np.arange(len(stems)), stems)
    return np.unique(codes, return_inverse=True)[1]


def _compute_residual_profiles(data: PreprocessedData, classes: Array) -> Array:
    """Return the standardized deviations from the class means, for a sample of the features."""
    profiles = _sample_columns(data.dataset.X, data.usable)
    profiles -= (_sum_by_group(profiles, classes) / np.maximum(np.bincount(classes), 1)[:, None])[classes]
    return np.asarray(np.clip(profiles / np.maximum(profiles.std(axis=0), 1e-100), -4, 4))


def _is_grouping_confirmed(profiles: Array, classes: Array, units: Array, groups: Array) -> bool:
    """Test whether the units in a group are more alike than under permutation of the units within classes."""
    first_rows = np.unique(units, return_index=True)[1]
    directions = _sum_by_group(profiles, units)
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-100)
    groups, strata, rng = groups[first_rows], classes[first_rows], np.random.default_rng(0)

    def compute_similarity(codes: Array) -> float:
        return float(np.square(_sum_by_group(directions, codes)).sum(axis=1) @ (1 / np.bincount(codes)))

    null = [compute_similarity(groups[permute_within_strata(strata, rng)]) for _ in range(_PERMUTATION_COUNT)]
    return bool(compute_similarity(groups) - np.mean(null) > _MIN_Z_SCORE * np.std(null) + 1e-9)


def _sum_by_group(values: Array, codes: Array) -> Array:
    return np.asarray(csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ values)
