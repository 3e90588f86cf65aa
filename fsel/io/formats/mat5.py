"""MAT files of versions 5 to 7, read by `scipy.io` after their declared sizes are checked."""

import struct
import warnings
import zlib
from functools import partial
from typing import IO

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatlabFunction, MatlabObject, MatlabOpaque
from scipy.sparse import csc_array

from fsel.errors import DataError
from fsel.io.conversion import build_compressed_array, decode_string
from fsel.io.formats import matlab
from fsel.io.formats.variables import NUMBERS, TEXT, Variable, get_variable_kind, read_variables
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions
from fsel.io.source import CorruptFileError, Source, report_parser_errors
from fsel.utils.memory import require_memory

_HEADER_BYTES, _TAG_BYTES = 128, 8
_MAX_DEPTH = 100
_MATRIX_TYPE, _COMPRESSED_TYPE = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CONTAINER_CLASSES, _SPARSE_CLASS, _COMPLEX_FLAG = {1, 2, 3, 16, 17}, 5, 0x800


def read_mat5(source: Source, options: ReadOptions) -> ParsedMatrix:
    _check_sizes(source)
    with report_parser_errors(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Duplicate variable name")  # SciPy names every MATLAB object "None"
        contents = loadmat(source.rewind(), spmatrix=False)  # type: ignore[arg-type]  # the stubs omit files
    variables = [
        variable
        for name, value in contents.items()
        if not name.startswith("__")
        for variable in _list_variables(name, value)
    ]
    return read_variables("MAT v5", source.name, variables, options)


def _check_sizes(source: Source) -> None:
    """Reject a file whose variables run past its end or exceed the memory limit when decompressed."""
    tag_format = "<2I" if source.read_head(_HEADER_BYTES).endswith(b"IM") else ">2I"
    start, end, total_bytes = _HEADER_BYTES, source.get_size(), 0
    while start < end:
        source.file.seek(start)
        element_type, size = struct.unpack(
            tag_format, source.file.read(_TAG_BYTES).ljust(_TAG_BYTES, b"\xff")
        )
        if start + _TAG_BYTES + size > end:
            raise DataError(
                f"{source.name} is truncated: the variable at byte {start:,} runs past its end, at byte "
                f"{end:,}. Copy or download it again."
            )
        start += _TAG_BYTES + size
        if element_type == _COMPRESSED_TYPE:
            tag = zlib.decompressobj().decompress(source.file.read(min(size, 2**12)), _TAG_BYTES)
            if len(tag) < _TAG_BYTES:
                raise CorruptFileError("a compressed variable is empty")
            size = struct.unpack(tag_format, tag)[1]
        elif element_type == _MATRIX_TYPE:
            _check_element_types(source.file, start, tag_format)
        total_bytes += size
    require_memory(total_bytes, f"Reading the variables of {source.name}")


def _check_element_types(file: IO[bytes], end: int, tag_format: str, depth: int = 0) -> None:
    """Reject an array with missing or mistyped elements, at which SciPy's compiled reader crashes."""
    start, flags = file.tell(), 0
    types: list[int] = []
    while start + _TAG_BYTES <= end:
        file.seek(start)
        element_type, size = struct.unpack(tag_format, file.read(_TAG_BYTES))
        size = 0 if element_type >> 16 else size  # up to four bytes of data are stored in the tag
        start += _TAG_BYTES + size + -size % 8
        if start - 7 > end or depth > _MAX_DEPTH or (not types and size != 8):
            raise CorruptFileError("an element does not fit in its variable")
        if not types:
            flags = struct.unpack(tag_format, file.read(8))[0]
        if element_type == _MATRIX_TYPE:
            _check_element_types(file, file.tell() + size, tag_format, depth + 1)
        types.append(element_type & 0xFFFF)
    is_container = flags & 0xFF in _CONTAINER_CLASSES
    min_count = 3 if is_container else 4 + 2 * (flags & 0xFF == _SPARSE_CLASS) + bool(flags & _COMPLEX_FLAG)
    valid_types = _DATA_TYPES | {_MATRIX_TYPE} if is_container else _DATA_TYPES
    if types and (len(types) < min_count or not valid_types.issuperset(types)):
        raise CorruptFileError("a variable has missing or invalid elements")


def _list_variables(name: str, value: object) -> list[Variable]:
    """Return the arrays in one MATLAB value, with those in structs and cells under their paths."""
    if isinstance(value, csc_array):
        read = partial(
            build_compressed_array, "csc", value.data, value.indices, value.indptr, value.shape, name
        )
        return [Variable(name, get_variable_kind(value.dtype), value.shape, read)]
    if isinstance(value, MatlabOpaque):
        own_name, _, matlab_class = map(decode_string, value.ravel().tolist()[0][:3])
        return [matlab.describe_object(own_name if name == "None" else name, matlab_class)]
    if isinstance(value, MatlabObject | MatlabFunction) or not isinstance(value, np.ndarray):
        return [matlab.describe_object(name, "object")]
    if value.dtype.names:
        return [
            variable
            for number, record in enumerate(value.ravel("F"), 1)
            for key in value.dtype.names
            for variable in _list_variables(
                f"{name}.{key}" if value.size == 1 else f"{name}({number}).{key}", record[key]
            )
        ]
    if value.dtype.kind == "O":
        contents = [
            _list_variables(f"{name}{{{number}}}", cell) for number, cell in enumerate(value.ravel("F"), 1)
        ]
        return matlab.merge_cell_contents(name, value.shape, contents)
    if value.dtype.kind == "U":
        rows = matlab.strip_padding(value.ravel().tolist())
        return [Variable(name, TEXT, rows.shape, rows.view)]
    return [
        Variable(name, get_variable_kind(value.dtype) if value.size else NUMBERS, value.shape, value.view)
    ]
