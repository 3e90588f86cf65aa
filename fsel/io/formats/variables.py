"""Selection of the matrix, names and labels among the named arrays of a MAT, HDF5 or NumPy file."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fsel.errors import DataError, format_list, format_option, format_unknown_choice
from fsel.io.conversion import (
    ASSAY_KEY,
    convert_to_real,
    decode_strings,
    format_shape,
    transpose_to_samples_in_rows,
)
from fsel.io.metadata import conventions
from fsel.io.metadata.orientation import OrientationEvidence, infer_orientation, infer_orientation_from_length
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions, find_name
from fsel.utils.array_types import Array, Values

NUMBERS, TEXT = "numbers", "text"
_NAME_PATTERNS = {
    "rows": re.compile(r"row(name|label|id|header)s?"),
    "columns": re.compile(r"col(umn)?(name|label|id|header)s?|columns"),
    "features": re.compile(
        r"(fea|feat|feature|gene|probe|var|variable|word|term|attribute)s?(name|id|list|symbol|label)?s?"
        r"|vocab(ulary)?"
    ),
    "samples": re.compile(r"(sample|cell|obs|patient|subject)s?(name|id|barcode)s?|samples|cells|barcodes"),
}
_OTHER_LABEL_WORDS = ("gt", "truth", "groundtruth", "truelabel", "truelabels", "classlabel", "classlabels")


def _read_empty() -> Array:
    return np.empty(0)


@dataclass(eq=False)
class Variable:
    name: str  # with its path, such as s.X, X{2} or group/X
    kind: str  # NUMBERS, TEXT, or what else it is, such as "a MATLAB table"
    shape: tuple[int, ...] = ()
    read: Callable[[], Values] = _read_empty

    @property
    def leaf(self) -> str:
        return re.split(r"[./]", self.name)[-1]

    @property
    def parent(self) -> str:
        return self.name.removesuffix(self.leaf)

    @property
    def length(self) -> int:
        """The entry count of a readable vector, or 0 for anything else."""
        size = math.prod(self.shape)
        return size if self.kind in (NUMBERS, TEXT) and size in self.shape else 0

    @property
    def is_matrix(self) -> bool:
        return self.kind == NUMBERS and len(self.shape) == 2 and min(self.shape) > 0

    def read_dense(self) -> Array:
        values = self.read()
        return values if isinstance(values, np.ndarray) else values.toarray()

    def __str__(self) -> str:
        kind = "" if self.kind == NUMBERS else self.kind
        return f"{self.name} ({' '.join(filter(None, [format_shape(self.shape), kind])) or 'a number'})"


def get_variable_kind(dtype: np.dtype[np.generic]) -> str:
    """Return the kind of a variable whose type is not text."""
    return NUMBERS if dtype.kind in "biuf" else "complex numbers" if dtype.kind == "c" else "records"


def read_variables(
    format_name: str, name: str, all_variables: Iterable[Variable], options: ReadOptions
) -> ParsedMatrix:
    variables = list(all_variables)
    if assay := _find_variable(variables, ASSAY_KEY):
        variables.remove(assay)
    target = _find_variable(variables, options.target)
    requested = {key: variable for key in options.fields if (variable := _find_variable(variables, key))}
    matrix = _choose_matrix(
        name,
        [variable for variable in variables if variable is not target and variable not in requested.values()],
        options,
    )
    others = [variable for variable in variables if variable is not matrix]
    notes: list[str] = []
    if options.target is None:
        target = _find_label_variable(others, matrix, notes)
    roles = _find_name_variables(
        [variable for variable in others if variable is not target and variable not in requested.values()],
        matrix,
    )
    evidence = OrientationEvidence(matrix.shape, has_row_names="rows" in roles)
    evidence.row_names, evidence.column_names = (
        _read_names(roles.get(side), size)
        for side, size in zip(("rows", "columns"), matrix.shape, strict=True)
    )
    for role, variable in (("features", roles.get("features")), ("samples", roles.get("samples"))):
        if variable and not evidence.from_layout:
            evidence.from_layout = infer_orientation_from_length(
                matrix.shape, variable.length, variable.name, role == "samples"
            )
    for variable in filter(None, (*requested.values(), target)):
        length = variable.length or next((size for size in variable.shape if size in matrix.shape), 0)
        evidence.from_labels = (
            infer_orientation_from_length(matrix.shape, length, variable.name) or evidence.from_labels
        )
    orientation = infer_orientation(name, evidence, options)

    X = transpose_to_samples_in_rows(_read_real(matrix), orientation.samples)
    sides = ("rows", "columns") if orientation.samples == "rows" else ("columns", "rows")
    names = []
    for role, side, size in zip(("samples", "features"), sides, X.shape, strict=True):
        variable = roles.get(role) or roles.get(side)
        names.append(
            evidence.names_by_axis[side] if variable is roles.get(side) else _read_names(variable, size)
        )
        if variable and names[-1] is None:
            notes.append(f"Did not use {variable} as names, because there are {size:,} {role}.")
    vectors = [
        variable for variable in others if variable.length == X.shape[0] and variable not in roles.values()
    ]
    fields = {
        variable.name: partial(_read_sample_values, variable, X.shape[0])
        for variable in [*vectors, *filter(None, (target,))]
    }
    fields |= {key: partial(_read_sample_values, variable, X.shape[0]) for key, variable in requested.items()}
    return ParsedMatrix(
        format_name,
        X,
        orientation,
        sample_names=names[0],
        feature_names=names[1],
        fields=dict(fields),
        target=target.name if target else None,
        matrix=matrix.name,
        other_matrices=[
            variable.name
            for variable in others
            if variable.is_matrix and not variable.length and variable is not target
        ],
        notes=notes,
        sample_ids={roles["samples"].leaf: names[0]} if "samples" in roles and names[0] else {},
        assay=next(iter(decode_strings(assay.read_dense())), None) if assay else None,
    )


def _find_variable(variables: list[Variable], name: str | None) -> Variable | None:
    """Return the variable with the path `name`, or the only one whose last path component is `name`."""
    if name is None:
        return None
    by_path = {variable.name.replace("/", "."): variable for variable in variables}
    if path := find_name(name.strip("/").replace("/", "."), by_path):
        return by_path[path]
    by_leaf = [variable for variable in variables if variable.leaf.casefold() == name.casefold()]
    return by_leaf[0] if len(by_leaf) == 1 else None


def _choose_matrix(name: str, variables: list[Variable], options: ReadOptions) -> Variable:
    if options.matrix is not None:
        if selected := _find_variable(variables, options.matrix):
            candidates = [selected]
        elif not (candidates := _list_matrices_within(variables, options.matrix)):
            raise DataError(
                format_unknown_choice(
                    "matrix", options.matrix, [variable.name for variable in variables if variable.is_matrix]
                )
            )
    else:
        candidates = _list_matrix_candidates(variables)
    matrices = [variable for variable in candidates if variable.is_matrix]
    if len(matrices) == 1:
        return matrices[0]
    if matrices:
        raise DataError(
            f"{name} holds several matrices: {format_list(matrices, 20)}. Choose one with {format_option('matrix')}."
        )
    contents = candidates or variables
    advice = ""
    if any(variable.kind.startswith("a MATLAB") for variable in contents):
        advice = " Only MATLAB can read its objects: save a table with writetable, or its table2array."
    raise DataError(f"Found no numeric matrix in {name}, only: {format_list(contents) or 'nothing'}.{advice}")


def _list_matrices_within(variables: list[Variable], container: str) -> list[Variable]:
    prefix = re.compile(re.escape(container.strip("/")) + r"[./{(]")
    return _list_matrix_candidates([variable for variable in variables if prefix.match(variable.name)])


def _list_matrix_candidates(variables: list[Variable]) -> list[Variable]:
    matrices = [variable for variable in variables if variable.is_matrix and not variable.length]
    objects = [
        variable for variable in variables if variable.kind not in (NUMBERS, TEXT) or len(variable.shape) > 2
    ]
    conventional = [
        variable
        for variable in matrices + objects
        if variable.leaf.split("{")[0].casefold() in conventions.MATRIX_WORDS
    ]
    if conventional:
        return [variable for variable in conventional if not variable.parent] or conventional
    top_level = {(variable.leaf, variable.shape) for variable in matrices if not variable.parent}
    matrices = [
        variable
        for variable in matrices
        if not variable.parent or (variable.leaf, variable.shape) not in top_level
    ]  # a struct may repeat them
    unlabeled = [variable for variable in matrices if variable.leaf.casefold() not in conventions.LABEL_WORDS]
    return (
        unlabeled
        or matrices
        or [
            variable for variable in variables if variable.is_matrix and variable.leaf in ("X", "fea", "data")
        ]
    )


def _filter_nearest(variables: list[Variable], matrix: Variable) -> list[Variable]:
    """Return the siblings of `matrix`, or else the top-level variables, or else all."""
    return (
        [variable for variable in variables if variable.parent == matrix.parent]
        or [variable for variable in variables if not variable.parent]
        or variables
    )


def _find_label_variable(others: list[Variable], matrix: Variable, notes: list[str]) -> Variable | None:
    words = (*conventions.LABEL_WORDS, *_OTHER_LABEL_WORDS)
    matches = _filter_nearest(
        [variable for variable in others if conventions.normalize_header(variable.leaf) in words], matrix
    )
    candidates = [
        variable
        for variable in matches
        if set(variable.shape) & set(matrix.shape) and variable.kind in (NUMBERS, TEXT)
    ]
    candidates = [variable for variable in candidates if variable.length] or candidates
    candidates = [
        variable for variable in candidates if variable.leaf.casefold() in ("y", "gnd")
    ] or candidates
    if len(candidates) > 1 and not all(
        np.array_equal(variable.read_dense(), candidates[0].read_dense()) for variable in candidates[1:]
    ):
        raise DataError(
            f"Any of {format_list(candidates)} could hold the labels. Choose one with {format_option('target')}."
        )
    if (
        candidates
        and not candidates[0].length
        and _decode_one_hot(candidates[0].read_dense(), max(candidates[0].shape)) is None
    ):
        candidates = []
    if not candidates and matches:
        if matches[0].length > 1 and matches[0].leaf.casefold() in ("y", "gnd"):
            raise DataError(
                f"The labels {matches[0]} fit neither side of {matrix}. Name others with {format_option('target')}."
            )
        notes.append(f"Did not use {matches[0]} as labels: it is not one plain value for each sample.")
    return candidates[0] if candidates else None


def _find_name_variables(others: list[Variable], matrix: Variable) -> dict[str, Variable]:
    """Return the variables that name the rows, columns, features or samples, by that role."""
    roles = {}
    for role, pattern in _NAME_PATTERNS.items():
        matches = [
            variable
            for variable in others
            if variable.length and pattern.fullmatch(conventions.normalize_header(variable.leaf))
        ]
        matches = [
            variable
            for variable in matches
            if variable.kind == TEXT or variable.leaf.casefold().endswith(("id", "ids", "names"))
        ]
        if matches := _filter_nearest(matches, matrix):
            roles[role] = max(
                matches, key=lambda variable: (variable.length in matrix.shape, variable.kind == TEXT)
            )
    named_lengths = {variable.length for variable in roles.values()}
    for side, size in zip(("rows", "columns"), matrix.shape, strict=True):
        if size not in named_lengths and matrix.shape[0] != matrix.shape[1]:
            candidates = _filter_nearest(
                [variable for variable in others if variable.kind == TEXT and variable.length == size], matrix
            )
            distinct = [
                variable
                for variable in candidates
                if len(set(decode_strings(variable.read_dense()))) > 0.9 * size
            ]
            if distinct:
                roles[side] = distinct[0]
    return roles


def _read_names(variable: Variable | None, size: int) -> list[str] | None:
    return decode_strings(variable.read_dense()) if variable and variable.length == size else None


def _read_real(variable: Variable) -> Values:
    values = variable.read()
    return convert_to_real(values, variable.name) if isinstance(values, np.ndarray) else values


def _read_sample_values(variable: Variable, n_samples: int) -> Array:
    if variable.length == n_samples:
        return (
            variable.read_dense().ravel().astype(object)
            if variable.kind == TEXT
            else variable.read_dense().ravel()
        )
    if variable.is_matrix and n_samples in variable.shape:
        if (classes := _decode_one_hot(variable.read_dense(), n_samples)) is not None:
            return classes
        raise DataError(f"{variable} has several values for each sample and is not one-hot. Name a vector.")
    advice = " In MATLAB, convert it with cellstr or double." if "MATLAB" in variable.kind else ""
    raise DataError(f"{variable} does not give one value for each of the {n_samples:,} samples.{advice}")


def _decode_one_hot(indicators: Array, n_samples: int) -> Array | None:
    """Return class numbers from 1 for a one-hot matrix of 1 and 0 (or -1), with NaN where no class is marked."""
    indicators = indicators if len(indicators) == n_samples else indicators.T
    is_set = indicators == 1
    if not np.isin(indicators, (-1, 0, 1)).all() or is_set.sum(axis=1).max() != 1:
        return None
    return np.where(is_set.any(axis=1), is_set.argmax(axis=1) + 1, np.nan)
