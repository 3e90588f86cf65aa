"""Labels as classes or as a continuous target."""

from dataclasses import dataclass

import numpy as np

from fsel.errors import DataError, format_list, format_option, format_unknown_choice
from fsel.preprocessing.survival import encode_survival
from fsel.utils.array_types import Array

TARGET_TYPES = ("auto", "classes", "continuous")


@dataclass(frozen=True)
class Target:
    values: Array  # class codes from 0 with -1 for none, or numbers with NaN for none
    classes: tuple[str, ...] | None  # None for a continuous target
    events: Array | None = None  # if `values` are survival times: True for an event, False if censored

    @property
    def labeled_mask(self) -> Array:
        return ~np.isnan(self.values) if self.classes is None else self.values >= 0

    def list_size_warnings(self) -> list[str]:
        if self.classes is None:
            return []
        single = [
            self.classes[code] for code in np.flatnonzero(np.bincount(self.values[self.labeled_mask]) == 1)
        ]
        return [f"Classes with only one sample: {format_list(single)}."] if single else []


def encode_target(labels: Array, kind: str = "auto", events: Array | None = None) -> Target:
    """Encode numbers with NaN for an unlabeled sample, or text with "" for one. `kind` is in TARGET_TYPES."""
    if events is not None:
        times, event_mask = encode_survival(labels, events)
        return Target(times, None, event_mask)
    is_numeric = labels.dtype.kind in "biuf"
    labeled_mask = ~np.isnan(labels) if is_numeric else labels != ""
    distinct, codes, sizes = np.unique(labels[labeled_mask], return_inverse=True, return_counts=True)
    if kind == "continuous" and not is_numeric:
        raise DataError(
            f"A continuous target must be numeric, but the labels are {format_list(distinct, 3)}."
        )
    if kind == "continuous" or (kind == "auto" and is_numeric and _looks_continuous(distinct, sizes)):
        return Target(labels.astype(np.float64), None)
    values = np.full(len(labels), -1)
    values[labeled_mask] = codes
    return Target(
        values, tuple(str(name).removesuffix(".0" if is_numeric else "") for name in distinct.tolist())
    )


def find_contrast_rows(labels: Array | None, contrast: tuple[str, ...]) -> Array:
    """Return the samples whose class is in `contrast`."""
    if labels is None:
        raise DataError(f"{format_option('contrast')} needs labels. Give {format_option('target', 'NAME')}.")
    target = encode_target(labels, "classes")
    classes = target.classes or ()
    for name in contrast:
        if name not in classes:
            raise DataError(format_unknown_choice(f"{format_option('contrast')} class", name, classes))
    return np.flatnonzero(np.isin(target.values, [classes.index(name) for name in contrast]))


def _looks_continuous(distinct: Array, sizes: Array) -> bool:
    """Return whether there are many fractional values, or many integers of which over a quarter occur once."""
    if distinct.dtype.kind == "f" and (distinct != np.round(distinct)).any():
        return len(distinct) > min(10, sizes.sum() / 2)
    return len(distinct) > min(20, 0.75 * sizes.sum()) and np.mean(sizes == 1) > 0.25
