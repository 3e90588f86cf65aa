"""Inference of the axis that holds the samples, where the format does not define it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fsel.errors import DataError, format_option
from fsel.io.conversion import format_shape
from fsel.io.metadata import conventions
from fsel.io.parsed_matrix import Orientation, ReadOptions

_OTHER_AXIS = {"rows": "columns", "columns": "rows"}


@dataclass
class OrientationEvidence:
    """The properties of a matrix as it is stored."""

    shape: tuple[int, ...]
    row_names: Sequence[str] | None = None
    column_names: Sequence[str] | None = None
    corner: str = ""  # the header of the row names
    descriptor: str | None = None  # a header that describes features, such as `m/z`
    from_labels: Orientation | None = None
    from_layout: Orientation | None = None
    has_row_names: bool = False  # also if the names could not be used

    @property
    def names_by_axis(self) -> dict[str, Sequence[str] | None]:
        return {"rows": self.row_names, "columns": self.column_names}


def infer_orientation(file_name: str, evidence: OrientationEvidence, options: ReadOptions) -> Orientation:
    """Return the orientation by the strongest evidence: the option, the labels, the names, then the shape."""
    if options.samples:
        return Orientation(options.samples, format_option("samples"))
    orientation = (
        _infer_from_sheet(evidence, options)
        or evidence.from_labels
        or infer_orientation_from_names(evidence)
        or evidence.from_layout
    )
    if orientation:
        return orientation
    if not evidence.has_row_names:
        return Orientation("rows", "the rows have no names")
    if evidence.shape[1] > evidence.shape[0]:
        return Orientation("rows", "it is wider than tall", assumed=True)
    reason = f"it is {format_shape(evidence.shape)} with named rows, which could be samples or features"
    if options.sheet and options.sheet.row_counts[0] not in evidence.shape:
        reason += f", and the {options.sheet.row_counts[0]:,} rows of {options.sheet.name} fit neither axis"
    raise build_ambiguity_error(file_name, reason)


def build_ambiguity_error(file_name: str, reason: str) -> DataError:
    return DataError(
        f"The orientation of {file_name} is ambiguous: {reason}. Give {format_option('samples', 'rows')}, or "
        f"{format_option('samples', 'columns')} if the rows are features such as genes."
    )


def infer_orientation_from_length(
    shape: Sequence[int], length: int, vector_name: str, per_sample: bool = True
) -> Orientation | None:
    """Return the orientation that a vector with an entry per sample (or feature) implies, if it fits one axis."""
    axes = [axis for axis, size in zip(_OTHER_AXIS, shape, strict=True) if size == length]
    if len(axes) != 1:
        return None
    return Orientation(
        axes[0] if per_sample else _OTHER_AXIS[axes[0]],
        f"{vector_name} has one entry for each of the {axes[0]}",
    )


def infer_orientation_from_names(evidence: OrientationEvidence) -> Orientation | None:
    # IDs come before the corner, which some tables use to describe the header row.
    for iter_votes in (_iter_id_votes, _iter_corner_votes, _iter_descriptor_votes, _iter_condition_votes):
        votes = list(iter_votes(evidence))
        if len({orientation.samples for orientation in votes}) == 1:
            return votes[0]
    return None


def _infer_from_sheet(evidence: OrientationEvidence, options: ReadOptions) -> Orientation | None:
    if (sheet := options.sheet) is None:
        return None
    match_counts = {axis: sheet.count_matches(names) for axis, names in evidence.names_by_axis.items()}
    if match_counts["rows"] != match_counts["columns"]:
        axis = max(match_counts, key=match_counts.__getitem__)
        return Orientation(axis, f"the IDs in {sheet.name} match the names of the {axis}")
    length = next((count for count in sheet.row_counts if count in evidence.shape), 0)
    return infer_orientation_from_length(evidence.shape, length, sheet.name)


def _iter_id_votes(evidence: OrientationEvidence) -> Iterator[Orientation]:
    for axis, names in evidence.names_by_axis.items():
        if example := conventions.find_feature_id_example(names):
            yield Orientation(_OTHER_AXIS[axis], f"the {axis} have feature names such as {example!r}")
        if example := conventions.find_sample_id_example(names):
            yield Orientation(axis, f"the {axis} have sample names such as {example!r}")


def _iter_corner_votes(evidence: OrientationEvidence) -> Iterator[Orientation]:
    for axis, is_header in (
        ("columns", conventions.is_feature_id_header),
        ("rows", conventions.is_sample_id_header),
    ):
        if is_header(evidence.corner):
            yield Orientation(axis, f"the row names are headed {evidence.corner!r}")


def _iter_descriptor_votes(evidence: OrientationEvidence) -> Iterator[Orientation]:
    if evidence.descriptor:
        yield Orientation(
            "columns", f"it has columns that describe features, such as {evidence.descriptor!r}", assumed=True
        )


def _iter_condition_votes(evidence: OrientationEvidence) -> Iterator[Orientation]:
    for axis, names in evidence.names_by_axis.items():
        if example := conventions.find_condition_example(names):
            yield Orientation(axis, f"the {axis} have names of replicates such as {example!r}", assumed=True)
