"""Matching of feature lists, masks and rankings to the features of a data set."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, UsageError, format_list, format_option
from fsel.preprocessing.config import PreprocessingConfig
from fsel.ranking import Ranking
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note, add_warning

_INTEGER = re.compile(r"\+?\d+(\.0*)?|\d(\.\d*)?[eE]\+?\d{1,2}")
_MASK_VALUES = {"0": False, "false": False, "f": False, "1": True, "true": True, "t": True}
# An entry of a list, and the indices of the features that it matches.
Match = tuple[str, list[int]]


@dataclass
class FeatureList:
    """Features in order, before they are matched to data. At least one of `names` and `indices` is set."""

    name: str  # for the `method` column of an evaluation
    names: list[str] | None  # names, or the text of indices or of a mask
    indices: list[int] | None = None
    index_base: int | None = None
    used_labels: bool | None = None
    annotations: dict[str, list[str]] = field(default_factory=dict)  # further columns, such as gene IDs
    # The second reading of a name whose leading apostrophe may be a spreadsheet escape.
    alternative_names: dict[str, str] = field(default_factory=dict)
    has_optional_header: bool = False  # names[0] is a header, unless the data has a feature of that name


def build_feature_list(entries: Any, index_base: int | None = None) -> FeatureList:
    """Convert a Ranking, a name, or a collection of names, indices or booleans."""
    if isinstance(entries, FeatureList):
        return entries if entries.index_base is not None else replace(entries, index_base=index_base)
    if isinstance(entries, Ranking):
        annotations = {
            key: values.tolist() for key, values in entries.columns.items() if values.dtype.kind == "U"
        }
        indices = entries.indices.tolist()
        return FeatureList(entries.method, entries.names, indices, 0, entries.used_labels, annotations)
    if (
        hasattr(entries, "iloc")
        and entries.ndim == 1
        and entries.dtype == bool
        and entries.index.dtype.kind == "O"
    ):
        entries = entries.index[entries]  # a mask that is indexed by name
    items = list(entries) if isinstance(entries, Iterable) and not isinstance(entries, str) else [entries]
    for item in items:
        if not isinstance(item, str | int | np.integer | np.bool_) and not _INTEGER.fullmatch(str(item)):
            raise DataError(f"A feature list holds names, whole-number indices or booleans, not {item!s}.")
    if any(isinstance(item, str | bool | np.bool_) for item in items):
        names = [item if isinstance(item, str | bool | np.bool_) else int(item) for item in items]
        return FeatureList("ranking", list(map(str, names)), None, index_base)
    return FeatureList("ranking", None, list(map(int, items)), index_base or 0)


def resolve_feature_options(dataset: Dataset, config: PreprocessingConfig) -> tuple[Array, Array]:
    """Return the indices of (included, excluded) features. A name stands for every feature of that name."""
    included, absent = _find_all(dataset, config.include, config.index_base)
    if absent:
        raise DataError(
            f"{format_option('include')} names features that the data lacks: {format_list(absent)}."
        )
    excluded, absent = _find_all(dataset, config.exclude, config.index_base)
    if absent:
        add_warning(f"{format_option('exclude')} names features that the data lacks: {format_list(absent)}.")
    if len(both := np.intersect1d(included, excluded, assume_unique=True)):
        raise UsageError(
            f"Both {format_option('include')} and {format_option('exclude')} name "
            f"{format_list(map(dataset.get_feature_name, both))}."
        )
    if config.exclude_pattern is not None:
        excluded = np.union1d(
            excluded, np.setdiff1d(_search_names(dataset, config.exclude_pattern), included)
        )
    return included, excluded


def resolve_ranking(
    features: FeatureList,
    dataset: Dataset,
    included: Iterable[int] = (),
    removed: Iterable[int] = (),
    sizes: Iterable[int] | None = None,
) -> list[int | str]:
    """Return `included`, then each ranked feature that is not `removed`: its index, or its name if it is absent.

    Raise DataError if a repeated name makes the first k features ambiguous for any k in `sizes`, which is by
    default the whole ranking.
    """
    matches, ambiguous = _match_entries(features, dataset, one_per_entry=True)
    skipped = set(map(int, removed))
    entries: dict[int | str, str] = dict.fromkeys(map(int, included), "")
    for name, indices in matches:
        if not indices or indices[0] not in skipped:
            entries.setdefault(indices[0] if indices else name, name)
    names = list(entries.values())
    for size in (sizes or [len(names)]) if ambiguous else ():
        counts = Counter(names[:size])
        if repeated := [name for name, count in ambiguous.items() if counts[name] not in (0, count)]:
            raise DataError(
                f"The ranking does not say which of the features named {format_list(repeated)} it means. Rank "
                f"with unique names ({format_option('feature_names', 'FIELD')}), or use the full ranking table "
                "of this data."
            )
    return list(entries)


def _find_all(dataset: Dataset, entries: Any, index_base: int | None) -> tuple[Array, list[str]]:
    matches = [] if entries is None else _match_entries(build_feature_list(entries, index_base), dataset)[0]
    indices = dict.fromkeys(index for _, indices in matches for index in indices)
    return np.array(list(indices), np.intp), [name for name, indices in matches if not indices]


def _search_names(dataset: Dataset, pattern: str) -> Array:
    """Return the features whose name or, if no name matches, whose symbol or ID matches `pattern`."""
    option = format_option("exclude_pattern", pattern)
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise UsageError(f"{option} is not a regular expression: {error}.") from error
    for header, names in _list_name_columns(dataset):
        if indices := [index for index, name in enumerate(names) if search(name)]:
            add_note(f"{option} matches the {header} of {len(indices):,} features.")
            return np.array(indices, np.intp)
    add_warning(f"{option} matches no feature.")
    return np.empty(0, np.intp)


def _list_name_columns(dataset: Dataset) -> Iterable[tuple[str, Sequence[str]]]:
    """Yield the feature names, then each text annotation that is mostly distinct and has no sentences."""
    if dataset.feature_names is not None:
        yield "name", dataset.feature_names
    for header, values in dataset.feature_annotations.items():
        names = values.tolist() if values.dtype.kind == "U" else []
        if len(set(names)) * 4 > len(names) > 2 * sum(" " in name for name in names):
            yield header, names


def _match_entries(
    features: FeatureList, dataset: Dataset, one_per_entry: bool = False
) -> tuple[list[Match], dict[str, int]]:
    """Return the matches in order, and for each ambiguous name the number of mentions that make it exact."""
    names, indices, base, n_features = features.names, features.indices, features.index_base, dataset.shape[1]
    if names is not None and indices is not None:
        for start in (1, 0) if base == 1 else (0, 1):
            if _has_names_at(features, [index - start for index in indices], dataset):
                return _match_indices(indices, start, n_features), {}
        if any(names == [str(index - start) for index in indices] for start in (0, 1)):
            return _match_indices(list(map(int, names)), 0, n_features), {}  # ranked on data without names
    elif names is not None:
        known = set() if dataset.feature_names is None else {name.strip() for name in dataset.feature_names}
        has_header = features.has_optional_header and names[0] not in known
        has_index_header = has_header and names[0].lower() in ("index", "indices", "idx")
        names = names[has_header:]
        if len(names) == 1 and names[0] not in known:
            names = [name.strip(' "') for name in re.split("[,;\t]", names[0]) if name.strip()]
        if (mask := _parse_mask(names, n_features, known)) is not None:
            return _match_indices(np.flatnonzero(mask).tolist(), 0, n_features), {}
        are_names = 2 * sum(map(str.isdecimal, known)) > len(known) or all(name in known for name in names)
        if base is not None and not all(name in known for name in names):
            are_names = are_names and any(name in known for name in names)
        if all(map(_INTEGER.fullmatch, names)) and (has_index_header or not are_names):
            indices = [int(float(name)) for name in names]
            names = None
    elif (mask := _parse_mask(list(map(str, indices or ())), n_features, set())) is not None:
        return _match_indices(np.flatnonzero(mask).tolist(), 0, n_features), {}
    if names is not None and (dataset.feature_names is not None or not (indices and base is not None)):
        if indices and dataset.feature_names is None:
            raise DataError(
                f"The ranking has names ({format_list(names, 3)}), but the features of the data have none. "
                f"To use its index column, give {format_option('index_base')}."
            )
        return _match_names(replace(features, names=names), dataset, one_per_entry)
    if base is None and indices:
        base = int(0 not in indices and n_features in indices)
        if 0 not in indices:
            add_note(
                f"Read the feature indices as starting at {base}. If they do not, give "
                f"{format_option('index_base', 1 - base)}."
            )
    return _match_indices(indices or [], base or 0, n_features), {}


def _has_names_at(features: FeatureList, indices: list[int], dataset: Dataset) -> bool:
    return all(
        0 <= index < dataset.shape[1]
        and dataset.get_feature_name(index).strip() in (name.strip(), features.alternative_names.get(name))
        for name, index in zip(features.names or (), indices, strict=True)
    ) and all(
        [cell.strip() for cell in values[indices].tolist()] == [cell.strip() for cell in cells]
        for cells, values in _pair_annotations(features, dataset)
    )


def _pair_annotations(features: FeatureList, dataset: Dataset) -> list[tuple[list[str], Array]]:
    """Return (cells of the list, values of the data) for each text annotation that identifies the features."""
    return [
        (features.annotations[header], values)
        for header, values in dataset.feature_annotations.items()
        if header in features.annotations
        and values.dtype.kind == "U"
        and len(distinct := set(values.tolist())) == len(values)
        and not distinct.isdisjoint(features.annotations[header])
    ]


def _parse_mask(entries: list[str], n_features: int, known: set[str]) -> list[bool] | None:
    """Return the mask that `entries` spell, or None if they are names or indices."""
    keys = [str(int(float(entry))) if _INTEGER.fullmatch(entry) else entry.lower() for entry in entries]
    if not keys or not all(key in _MASK_VALUES for key in keys):
        return None
    if len(set(keys)) == len(keys) and (all(map(str.isdecimal, keys)) or known.issuperset(entries)):
        return None
    if len(keys) != n_features:
        raise DataError(
            f"The feature mask has {len(keys):,} entries, but the data has {n_features:,} features."
        )
    return [_MASK_VALUES[key] for key in keys]


def _match_indices(indices: list[int], base: int, n_features: int) -> list[Match]:
    return [(str(index), [index - base] if 0 <= index - base < n_features else []) for index in indices]


def _match_names(
    features: FeatureList, dataset: Dataset, one_per_entry: bool
) -> tuple[list[Match], dict[str, int]]:
    names = features.names or []
    indices_by_name: dict[str, list[int]] = {}
    for _, column in _list_name_columns(dataset):
        candidate = _group_indices(column)
        if sum(name in candidate for name in names) > 2 * sum(name in indices_by_name for name in names) or (
            not indices_by_name
        ):
            indices_by_name = candidate
        if 2 * sum(name in indices_by_name for name in names) >= len(names):
            break
    candidates = [
        indices_by_name.get(name)
        or indices_by_name.get(features.alternative_names.get(name, name.strip()), [])
        for name in names
    ]
    for cells, values in _pair_annotations(features, dataset):
        candidates = [
            [index for index in indices if values[index] == cell] if len(indices) > 1 else indices
            for indices, cell in zip(candidates, cells, strict=True)
        ]
    ambiguous: dict[str, int] = {}
    for name, rows in _group_indices(names).items() if one_per_entry else ():
        indices = candidates[rows[0]]
        has_indices = features.indices is not None
        if has_indices:  # features of one name are taken to be in the same order in both data sets
            rows = sorted(rows, key=(features.indices or []).__getitem__)
        is_repeated = len(indices) > 1 or (has_indices and len(rows) > 1)
        if not indices or not is_repeated or any(candidates[row] != indices for row in rows):
            continue
        if not has_indices or len(rows) != len(indices):
            ambiguous[name] = len(indices) if len(rows) == len(indices) else -1
        for number, row in enumerate(rows):
            candidates[row] = indices[min(number, len(indices) - 1) :][:1]
    return list(zip(names, candidates, strict=True)), ambiguous


def _group_indices(names: Iterable[str]) -> dict[str, list[int]]:
    """Return the indices of each name, also under its spelling without surrounding blanks."""
    groups = defaultdict(list)
    for index, name in enumerate(names):
        groups[name].append(index)
    return {name.strip(): indices for name, indices in groups.items()} | groups
