"""HDF5 files: detection of the formats that are built on HDF5, and reading of those that follow no convention."""

from functools import partial
from importlib import import_module

import h5py

from fsel.errors import DataError
from fsel.io.formats.hdf5_access import get_attribute, get_sparse_layout, open_hdf5, read_array, read_sparse
from fsel.io.formats.variables import NUMBERS, TEXT, Variable, get_variable_kind, read_variables
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions
from fsel.io.source import Source


def read_hdf5(source: Source, options: ReadOptions) -> ParsedMatrix:
    file = source.enter_context(open_hdf5(source))
    if convention := _detect_convention(file, source):
        module = import_module(f"fsel.io.formats.{'biom' if convention == 'biom_hdf5' else convention}")
        parsed: ParsedMatrix = getattr(module, f"read_{convention}")(file, source.name, options)
        return parsed
    return read_variables("HDF5", source.name, _list_variables(file), options)


def _detect_convention(file: h5py.File, source: Source) -> str | None:
    nodes = [node for key in file if (node := file.get(key)) is not None]
    groups = [node for node in nodes if isinstance(node, h5py.Group)]
    if source.read_head(6) == b"MATLAB" or any("MATLAB_class" in node.attrs for node in nodes):
        return "mat73"
    if "mod" in file and "obs" in file:
        raise DataError(f"{source.name} is a MuData file. Save one of its modalities as h5ad.")
    if get_attribute(file, "encoding-type") == "anndata" or all(
        _is_frame(file.get(k)) for k in ("obs", "var")
    ):
        return "h5ad"
    if all(key in file for key in ("matrix", "row_attrs", "col_attrs")):
        return "loom"
    if all(key in file for key in ("observation/ids", "sample/ids", "sample/matrix")):
        return "biom_hdf5"
    if any("barcodes" in group and "indptr" in group for group in groups):
        return "tenx_hdf5"
    if any("pandas_type" in group.attrs for group in groups):
        raise DataError(f"{source.name} is a pandas store, which may hold pickles. Save it with to_csv.")
    if "assays" in file and "cell.names" in file:
        raise DataError(f"{source.name} is an h5Seurat file. Convert it to h5ad in R, with SeuratDisk.")
    return None


def _is_frame(node: h5py.HLObject | None) -> bool:
    return node is not None and bool("_index" in node.attrs or (hasattr(node, "dtype") and node.dtype.names))


def _list_variables(file: h5py.File) -> list[Variable]:
    variables: list[Variable] = []
    sparse_groups: list[str] = []

    def add_variable(name: str, node: h5py.HLObject) -> None:
        parent, _, leaf = name.rpartition("/")
        if parent in sparse_groups and leaf in ("data", "indices", "indptr", "shape"):
            return
        if layout := get_sparse_layout(node):
            sparse_groups.append(name)
            variables.append(Variable(name or "X", NUMBERS, layout[1], partial(read_sparse, node, *layout)))
        elif isinstance(node, h5py.Dataset):
            kind = TEXT if h5py.check_string_dtype(node.dtype) else get_variable_kind(node.dtype)
            variables.append(Variable(name, kind, node.shape or (), partial(read_array, node)))

    add_variable("", file)
    file.visititems(add_variable)
    return variables
