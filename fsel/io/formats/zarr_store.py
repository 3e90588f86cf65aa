"""AnnData in a zarr directory, through the anndata and zarr libraries."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py

from fsel.errors import DataError, format_missing_extra
from fsel.io.conversion import ASSAY_KEY, read_compact_names
from fsel.io.formats.anndata_objects import convert_column, convert_frame, parse_anndata
from fsel.io.formats.block_readers import MatrixLocation, stream_if_large
from fsel.io.formats.h5ad import (
    AnnDataFrame,
    assemble_anndata,
    choose_anndata_matrix,
    get_index_name,
    list_stored_matrices,
)
from fsel.io.parsed_matrix import Fields, ParsedMatrix, ReadOptions
from fsel.io.source import CorruptFileError, build_corruption_error, report_parser_errors
from fsel.linalg.storage import iter_chunk_slices
from fsel.utils.array_types import Array, Sparse
from fsel.utils.memory import require_memory

_FORMAT_NAME = "AnnData zarr"


def read_zarr(path: str, options: ReadOptions) -> ParsedMatrix:
    with _open_store(path) as (anndata, root):
        parsed = _read_streamed(path, root, options) if options.may_stream else None
        if parsed is None:
            require_memory(_count_bytes(root), f"Reading {path}")
            adata = anndata.read_zarr(Path(path).resolve())
    parsed = parsed or parse_anndata(_FORMAT_NAME, adata, options)
    parsed.files = [path]
    return parsed


def convert_zarr_to_h5ad(path: str, destination: str) -> None:
    """Copy every element of the store. Numeric arrays are copied in blocks."""
    with _open_store(path) as (anndata, root), h5py.File(destination, "w") as file:

        def copy_members(group: Any, parent: h5py.Group) -> None:
            parent.attrs.update(dict(group.attrs))
            for name, node in (*group.groups(), *group.arrays()):
                is_array, encoding = hasattr(node, "dtype"), node.attrs.get("encoding-type")
                if not is_array and encoding in (None, "dict", "raw", "csr_matrix", "csc_matrix"):
                    copy_members(node, parent.create_group(name))
                elif is_array and node.shape and node.dtype.kind in "biuf":
                    copy = parent.create_dataset(name, node.shape, node.dtype)
                    copy.attrs.update(dict(node.attrs))
                    for span in iter_chunk_slices(node.shape[0], math.prod(node.shape[1:]), 2**24):
                        copy[span] = node[span]
                else:
                    anndata.io.write_elem(parent, name, anndata.io.read_elem(node))

        copy_members(root, file)


@contextmanager
def _open_store(path: str) -> Iterator[tuple[Any, Any]]:
    """Yield the anndata module and the root group."""
    try:
        import anndata
        import zarr
    except ImportError as error:
        raise DataError(format_missing_extra(f"The zarr store {path}", "zarr")) from error
    try:
        with report_parser_errors(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about old layouts and repeated names, which fsel accepts
            root = zarr.open_group(Path(path).resolve(), mode="r")  # zarr would take some strings for URLs
            if "obs" not in root or "var" not in root:
                raise DataError(f"{path} is a zarr store, but not one of AnnData: it has no obs and var.")
            yield anndata, root
    except CorruptFileError as error:
        raise build_corruption_error(path, error) from error


def _count_bytes(group: Any) -> int:
    array_bytes = (math.prod(array.shape) * array.dtype.itemsize for _, array in group.arrays())
    return sum(array_bytes) + sum(_count_bytes(child) for _, child in group.groups())


def _read_streamed(path: str, root: Any, options: ReadOptions) -> ParsedMatrix | None:
    """Return the store with its chosen matrix streamed, or None if that is small."""
    from anndata.io import read_elem

    matrices = list_stored_matrices(root)
    key = choose_anndata_matrix(path, matrices, options.matrix)
    if (X := _stream_node(path, matrices[key])) is None:
        return None
    var, assay = read_elem(root["raw/var" if key == "raw" else "var"]), root.get(f"uns/{ASSAY_KEY}")
    assay = None if assay is None else str(read_elem(assay))
    return assemble_anndata(
        _FORMAT_NAME, X, key, matrices, _read_obs(path, root["obs"]), convert_frame(var), assay
    )


def _read_obs(path: str, obs: Any) -> AnnDataFrame:
    """Read the names compactly, and each column on demand."""
    from anndata.io import read_elem

    def read_column(name: str) -> Array:
        with _open_store(path):
            return convert_column(read_elem(obs[name]))

    index: Any = obs[obs.attrs["_index"]] if obs.attrs.get("encoding-version") == "0.2.0" else None
    if (
        getattr(index, "attrs", {}).get("encoding-type") == "nullable-string-array"
        and not index["mask"][:].any()
    ):
        index = index["values"]
    if not hasattr(index, "shape"):
        return convert_frame(read_elem(obs))
    columns: Fields = {name: partial(read_column, name) for name in obs.attrs["column-order"]}
    return AnnDataFrame(get_index_name(obs.attrs["_index"]), read_compact_names(index), columns)


def _stream_node(path: str, node: Any) -> Sparse | None:
    location = MatrixLocation(str(Path(path).resolve()), node.path, _open_slice_reader, is_compressed=True)
    if node.attrs.get("encoding-type") == "csr_matrix":
        return stream_if_large(location, node.attrs["shape"], node["data"], lambda: node["indptr"][:])
    return stream_if_large(location, node.shape, node, None) if getattr(node, "ndim", 0) == 2 else None


@contextmanager
def _open_slice_reader(path: str) -> Iterator[Callable[[str, slice], Array]]:
    import zarr

    root: Any = zarr.open_group(Path(path), mode="r")
    yield lambda name, span: root[name][span]
