"""MAT files of version 7.3: HDF5, with every array transposed and its class in an attribute."""

from functools import cache, partial

import h5py
import numpy as np

from fsel.io.conversion import require_sparse_memory
from fsel.io.formats import matlab
from fsel.io.formats.hdf5_access import get_attribute, read_array, read_sparse, reject_external_storage
from fsel.io.formats.variables import NUMBERS, TEXT, Variable, read_variables
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions
from fsel.io.source import CorruptFileError
from fsel.utils.array_types import Array, Sparse

_NUMERIC_CLASSES = {"double", "single", "logical"} | {
    f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)
}


def read_mat73(file: h5py.File, name: str, options: ReadOptions) -> ParsedMatrix:
    variables = [
        variable
        for key in file
        if not key.startswith("#")
        for variable in _list_variables(file[key], key, set())
    ]
    return read_variables("MAT v7.3", name, variables, options)


def _list_variables(node: h5py.HLObject, name: str, visited: set[h5py.HLObject]) -> list[Variable]:
    matlab_class = get_attribute(node, "MATLAB_class")
    if isinstance(node, h5py.Group) and "MATLAB_sparse" in node.attrs:
        shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
        kind = "complex numbers" if "data" in node and node["data"].dtype.names else NUMBERS
        return [Variable(name, kind, shape, partial(_read_sparse_group, node, shape))]
    if isinstance(node, h5py.Group):
        if matlab_class not in ("struct", "") or node in visited:
            return [matlab.describe_object(name, matlab_class)]
        visited.add(node)
        return [variable for key in node for variable in _list_variables(node[key], f"{name}.{key}", visited)]
    if node.attrs.get("MATLAB_empty"):
        return [Variable(name, TEXT if matlab_class == "char" else NUMBERS, (0, 0))]
    shape = node.shape[::-1]
    if matlab_class == "char":
        return [Variable(name, TEXT, shape[:1], lambda: matlab.decode_char_matrix(read_array(node).T))]
    if h5py.check_ref_dtype(node.dtype) and matlab_class in ("cell", "") and node not in visited:
        visited.add(node)
        return _list_cell_variables(node, name, visited)
    if matlab_class in _NUMERIC_CLASSES or not matlab_class:
        kind = "complex numbers" if node.dtype.names else NUMBERS
        return [Variable(name, kind, shape, lambda: read_array(node).T)]
    return [matlab.describe_object(name, matlab_class)]


def _read_sparse_group(group: h5py.Group, shape: tuple[int, int]) -> Sparse:
    if "data" in group:
        return read_sparse(group, "csc", shape, parts=("data", "ir", "jc"))
    from scipy.sparse import csr_array

    require_sparse_memory(shape, 0, group.name)
    return csr_array(shape)


def _list_cell_variables(node: h5py.Dataset, name: str, visited: set[h5py.HLObject]) -> list[Variable]:
    file, shape, references = node.file, node.shape[::-1], read_array(node).ravel()
    probes = [file[reference] for reference in (*references[:20], *references[-20:])]
    if len(references) > 40 and all(get_attribute(probe, "MATLAB_class") == "char" for probe in probes):
        return [Variable(name, TEXT, shape, cache(partial(_read_strings, file, references)))]
    contents = [
        _list_variables(file[ref], f"{name}{{{number}}}", visited) for number, ref in enumerate(references, 1)
    ]
    return matlab.merge_cell_contents(name, shape, contents)


def _read_strings(file: h5py.File, references: Array) -> Array:
    """Read a long cell array of strings through h5py's low-level calls, which are several times as fast."""
    strings = np.full(len(references), "", dtype=object)
    for position, reference in enumerate(references):
        dataset_id = h5py.h5r.dereference(reference, file.id)
        if h5py.h5a.exists(dataset_id, b"MATLAB_empty"):
            continue
        if not isinstance(dataset_id, h5py.h5d.DatasetID) or dataset_id.get_type().get_size() != 2:
            raise CorruptFileError(f"entry {position + 1} of a cell array of text is not text")
        reject_external_storage(dataset_id)
        codes = np.empty((1, dataset_id.get_space().get_simple_extent_npoints()), np.uint16)
        dataset_id.read(h5py.h5s.ALL, h5py.h5s.ALL, codes)
        strings[position] = matlab.decode_char_matrix(codes)[0]
    return strings
