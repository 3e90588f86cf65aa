"""NumPy's .npy and .npz files, and the sparse matrices that SciPy saves as .npz. Nothing is unpickled."""

import math
import zipfile
from functools import cache, partial
from typing import IO

from numpy.lib import format as npy

from fsel.errors import DataError
from fsel.io.conversion import (
    build_compressed_array,
    convert_to_real,
    decode_string,
    format_shape,
    require_dense_memory,
    require_sparse_memory,
)
from fsel.io.formats.variables import NUMBERS, TEXT, Variable, get_variable_kind, read_variables
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions
from fsel.io.source import CorruptFileError, Source, report_parser_errors
from fsel.utils.array_types import Array, Sparse

_PICKLED_KIND = "pickled Python objects, which fsel never opens"


def read_numpy_files(source: Source, options: ReadOptions) -> ParsedMatrix:
    if source.read_head(2) != b"PK":
        variable = _read_array_header("X", source.file, source.get_size())
        return read_variables("npy", source.name, [variable], options)
    archive = source.enter_context(zipfile.ZipFile(source.rewind()))
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    variables = {
        member.filename[:-4]: _read_array_header(
            member.filename[:-4], source.enter_context(archive.open(member)), member.file_size
        )
        for member in members
    }
    if {"format", "shape", "data"} <= variables.keys():
        shape = tuple(map(int, variables.pop("shape").read_dense()))
        parts: dict[str, Variable] = {
            key: variables.pop(key)
            for key in ("format", "data", "indices", "indptr", "row", "col", "coords")
            if key in variables
        }
        variables["X"] = Variable("X", NUMBERS, shape, partial(_build_sparse, source.name, parts, shape))
    parsed = read_variables("npz", source.name, variables.values(), options)
    if pickled := [variable.name for variable in variables.values() if variable.kind == _PICKLED_KIND]:
        parsed.notes.append(
            f"Did not read {', '.join(pickled)}: {_PICKLED_KIND}. Save text with astype(str)."
        )
    return parsed


def read_vector(source: Source) -> Array:
    variable = (
        None
        if source.read_head(2) == b"PK"
        else _read_array_header(source.name, source.file, source.get_size())
    )
    if variable is None or not variable.length:
        raise DataError(f"{source.name} is not one vector of numbers or text, as labels must be.")
    return variable.read_dense()


def _read_array_header(name: str, file: IO[bytes], size: int) -> Variable:
    file.seek(0)
    with report_parser_errors():
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        )
        shape, _, dtype = read_header(file)
    if dtype.hasobject:
        return Variable(name, _PICKLED_KIND, shape)
    if file.tell() + math.prod(shape) * dtype.itemsize > size:
        raise DataError(
            f"{name} is truncated: it declares {format_shape(shape)} values, but has {size:,} bytes."
        )

    @cache
    def read_values() -> Array:
        require_dense_memory(shape, dtype.itemsize, name)
        file.seek(0)
        with report_parser_errors():
            return npy.read_array(file, allow_pickle=False)

    return Variable(name, TEXT if dtype.kind in "SU" else get_variable_kind(dtype), shape, read_values)


def _build_sparse(name: str, parts: dict[str, Variable], shape: tuple[int, ...]) -> Sparse:
    layout, data = decode_string(parts["format"].read_dense().item()), parts["data"].read_dense()
    required = [{"indices", "indptr"}] if layout in ("csr", "csc") else [{"row", "col"}, {"coords"}]
    if layout in ("csr", "csc", "coo") and not any(keys <= parts.keys() for keys in required):
        raise CorruptFileError("the indices of its sparse matrix are missing")
    if layout in ("csr", "csc"):
        return build_compressed_array(
            layout, data, parts["indices"].read_dense(), parts["indptr"].read_dense(), shape, name
        )
    if layout != "coo":
        raise DataError(f"{name} holds a sparse matrix in {layout} format. Save it after tocsr().")
    from scipy.sparse import coo_array

    require_sparse_memory(shape, len(data), name)
    coordinates = (
        parts["coords"].read_dense()
        if "coords" in parts
        else (parts["row"].read_dense(), parts["col"].read_dense())
    )
    with report_parser_errors():
        return coo_array(
            (convert_to_real(data, name), (coordinates[0], coordinates[1])), shape=(shape[0], shape[1])
        ).tocsr()
