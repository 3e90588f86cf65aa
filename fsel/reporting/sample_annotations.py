"""The per-sample variables that order and color the charts of a selection, and the samples that they show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fsel.preprocessing.pipeline import PreprocessedData
from fsel.preprocessing.target import Target, encode_target
from fsel.ranking import Ranking
from fsel.utils.array_types import Array

DISCOVERED_GROUP = "discovered group"
MAX_SHOWN_SAMPLES = 2000
_MIN_SHOWN_PER_LEVEL = 30


@dataclass(frozen=True)
class SampleAnnotation:
    """A categorical variable, with codes from 0 into `levels`, or a continuous one with NaN for a missing value."""

    title: str
    values: Array
    levels: Sequence[str] | None = None
    level_sizes: Sequence[int] = ()  # among all samples, also after `take_rows`
    has_missing_level: bool = False  # the last level holds the samples without a value

    @classmethod
    def from_target(cls, title: str, target: Target, prefix: str = "") -> "SampleAnnotation":
        if target.classes is None:
            return cls(title, target.values)
        has_missing = not target.labeled_mask.all()
        levels = [prefix + name for name in target.classes] + ["no label"] * has_missing
        codes = np.where(target.labeled_mask, target.values, len(target.classes))
        return cls(title, codes, levels, np.bincount(codes, minlength=len(levels)).tolist(), has_missing)

    def take_rows(self, rows: Array) -> "SampleAnnotation":
        return replace(self, values=self.values[rows])


def list_sample_annotations(data: PreprocessedData, ranking: Ranking) -> list[SampleAnnotation]:
    """Return the discovered groups, the target and the batch, if present. The first orders the heat map."""
    dataset, annotations = data.dataset, []
    if data.target is not None:
        default_title = "target" if data.target.classes is None else "class"
        annotations.append(
            SampleAnnotation.from_target(dataset.source.get("target") or default_title, data.target)
        )
    if ranking.assignments is not None:
        groups = encode_target(ranking.assignments, "classes")
        annotation = SampleAnnotation.from_target(DISCOVERED_GROUP, groups, prefix="group ")
        annotations.insert(len(annotations) if ranking.used_labels else 0, annotation)
    if data.target is not None and data.target.events is not None:
        codes = np.where(data.target.labeled_mask, data.target.events, -1)
        annotations.append(SampleAnnotation.from_target("outcome", Target(codes, ("censored", "event"))))
    batches = dataset.sample_fields.get("batch") if dataset.batches is None else dataset.batches
    if batches is not None:
        annotations.append(SampleAnnotation.from_target("batch", encode_target(batches, "classes")))
    return annotations


def draw_shown_rows(n_samples: int, annotation: SampleAnnotation | None) -> Array:
    """Return all rows, or a sorted random sample in which each level of `annotation` has a minimum size."""
    if n_samples <= MAX_SHOWN_SAMPLES:
        return np.arange(n_samples)
    # A spawned stream is independent of a small integer seed with which the labels may have been simulated.
    priorities = np.random.default_rng(0).spawn(1)[0].random(n_samples)
    if annotation is not None and annotation.levels is not None:
        n_reserved = min(_MIN_SHOWN_PER_LEVEL, MAX_SHOWN_SAMPLES // (2 * len(annotation.levels)))
        order = np.lexsort((priorities, annotation.values))
        codes = annotation.values[order]
        index_in_level = np.arange(n_samples) - np.searchsorted(codes, codes)
        priorities[order[index_in_level < n_reserved]] -= 1
    return np.sort(np.argpartition(priorities, MAX_SHOWN_SAMPLES)[:MAX_SHOWN_SAMPLES])
