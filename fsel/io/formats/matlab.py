"""MATLAB's text, cell arrays and objects, in any version of MAT file."""

import math

import numpy as np

from fsel.io.conversion import decode_string
from fsel.io.formats.variables import NUMBERS, TEXT, Variable
from fsel.utils.array_types import Array


def describe_object(name: str, matlab_class: str) -> Variable:
    """Return the entry for a value that only MATLAB can read."""
    return Variable(name, f"a MATLAB {matlab_class}")


def decode_char_matrix(codes: Array) -> Array:
    dtype, encoding = ("<u4", "utf-32-le") if codes.itemsize == 4 else ("<u2", "utf-16-le")
    return strip_padding([row.tobytes().decode(encoding, "replace") for row in codes.astype(dtype)])


def strip_padding(rows: list[str]) -> Array:
    """Return the rows of a char matrix without the blanks that pad them to one length."""
    return np.array([row.rstrip(" \0") for row in rows] if len(rows) > 1 else rows, dtype=object)


def merge_cell_contents(name: str, shape: tuple[int, ...], contents: list[list[Variable]]) -> list[Variable]:
    """Return a cell array of single strings or numbers as one vector, and any other as its separate contents."""
    members = [variable for content in contents for variable in content]
    sizes = [math.prod(member.shape) if member.kind in (NUMBERS, TEXT) else 2 for member in members]
    if len(members) != len(contents) or max(sizes, default=2) > 1:
        return members
    values = [
        member.read_dense().item() if size else None for member, size in zip(members, sizes, strict=True)
    ]
    is_text = any(member.kind == TEXT for member in members)
    if is_text:
        array = np.array(["" if value is None else decode_string(value) for value in values], object)
    else:
        array = np.array(values, float)
    return [Variable(name, TEXT if is_text else NUMBERS, shape, lambda: array.reshape(shape, order="F"))]
