"""AnnData files, in the current layout and in those of earlier versions."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import h5py
import numpy as np

from fsel.errors import DataError, format_list, format_option, format_unknown_choice
from fsel.io.conversion import ASSAY_KEY, decode_strings, transpose_to_samples_in_rows
from fsel.io.formats.hdf5_access import get_attribute, read_array, read_matrix, read_names, stream_matrix
from fsel.io.parsed_matrix import Fields, ParsedMatrix, ReadOptions, find_name, get_format_orientation
from fsel.io.source import CorruptFileError
from fsel.utils.array_types import Array, Values


class AnnDataFrame(NamedTuple):
    """`obs` or `var`."""

    index_name: str  # "" if the index has no name
    names: Sequence[str]
    columns: Fields


def read_h5ad(file: h5py.File, name: str, options: ReadOptions) -> ParsedMatrix:
    matrices = list_stored_matrices(file)
    key = choose_anndata_matrix(name, matrices, options.matrix)
    X: Values | None = stream_matrix(matrices[key]) if options.may_stream else None
    obs = read_frame(file["obs"], is_compact=X is not None) if "obs" in file else None
    if X is None:
        X = transpose_to_samples_in_rows(read_matrix(matrices[key]), "rows")
    var = file.get("raw/var", file.get("raw.var")) if key == "raw" else file.get("var")
    assay = file.get(f"uns/{ASSAY_KEY}")
    return assemble_anndata(
        "h5ad",
        X,
        key,
        matrices,
        obs,
        None if var is None else read_frame(var),
        None if assay is None else decode_strings(read_array(assay))[0],
    )


def assemble_anndata(
    format_name: str,
    X: Values,
    key: str,
    all_keys: Collection[str],
    obs: AnnDataFrame | None,
    var: AnnDataFrame | None,
    assay: str | None,
) -> ParsedMatrix:
    """Combine the matrix `key` with its frames. `var` does not describe `obsm`, and `assay` describes only X."""
    parsed = ParsedMatrix(
        format_name,
        X,
        get_format_orientation("rows"),
        matrix=key,
        other_matrices=[other for other in all_keys if other != key],
        from_sequencing=True,
        assay=assay if key == "X" else None,
        declares_features=True,
    )
    if obs is not None:
        parsed.sample_names, parsed.fields = obs.names, obs.columns
        parsed.sample_ids = {obs.index_name: obs.names}
    if var is not None and not key.startswith("obsm/"):
        parsed.feature_names, parsed.feature_annotations = var.names, var.columns
        parsed.feature_name_header = var.index_name or None
    return parsed


def choose_anndata_matrix(name: str, keys: Collection[str], requested: str | None) -> str:
    """Return the entry of `keys` ("X", "raw", "layers/NAME" or "obsm/NAME") that `requested` denotes."""
    if requested is None:
        candidates = ["X"] if "X" in keys else [key for key in keys if not key.startswith("obsm/")]
        if len(candidates) != 1:
            advice = f"Choose one of {format_list(keys)} with {format_option('matrix')}."
            raise DataError(f"{name} has no X. {advice if keys else 'It has no layers either.'}")
        return candidates[0]
    without_suffix = requested.removesuffix("/X").removesuffix(".X")
    for spelling in (requested, f"layers/{requested}", f"obsm/{requested}", without_suffix):
        if key := find_name(spelling, keys):
            return key
    raise DataError(format_unknown_choice("matrix", requested, [key.removeprefix("layers/") for key in keys]))


def list_stored_matrices(file: Any) -> dict[str, Any]:
    """Return the nodes of the matrices below the root group of an HDF5 file or a zarr store."""
    nodes = {"X": file.get("X"), "raw": file.get("raw/X", file.get("raw.X"))}
    for group in ("layers", "obsm"):
        if hasattr(file.get(group), "keys"):  # early versions stored obsm as one record array
            nodes |= {f"{group}/{key}": file[group].get(key) for key in file[group]}
    return {
        key: node
        for key, node in nodes.items()
        if node is not None and get_attribute(node, "encoding-type") not in ("null", "dataframe")
    }


def read_frame(node: h5py.HLObject, *, is_compact: bool = False) -> AnnDataFrame:
    if isinstance(node, h5py.Dataset):
        index_key, *keys = node.dtype.names
        names: Sequence[str] = decode_strings(_read_record_column(node, index_key))
        columns: Fields = {key: partial(_read_record_column, node, key) for key in keys}
    else:
        # SeuratDisk writes raw/var without attributes.
        index_key = get_attribute(node, "_index") or "_index"
        order = node.attrs.get(
            "column-order", [key for key in node if key not in (index_key, "__categories")]
        )
        index = node[index_key]
        if isinstance(index, h5py.Group) and "values" in index and not read_array(index["mask"]).any():
            index = index["values"]  # nullable strings, none of which is missing
        is_plain = isinstance(index, h5py.Dataset) and "categories" not in index.attrs
        names = read_names(index, is_compact=is_compact) if is_plain else decode_strings(_read_column(index))
        columns = {
            key: partial(_read_column, node[key]) for key in decode_strings(np.asarray(order)) if key in node
        }
    return AnnDataFrame(get_index_name(index_key), names, columns)


def get_index_name(index_key: str) -> str:
    return "" if index_key in ("_index", "index") else index_key


def _read_record_column(records: h5py.Dataset, key: str) -> Array:
    values = read_array(records)[key]
    categories = records.file.get(f"uns/{key}_categories")
    if categories is None or values.dtype.kind != "i":
        return values
    return _decode_categories(values, read_array(categories))


def _read_column(node: h5py.HLObject) -> Array:
    if isinstance(node, h5py.Dataset):
        values, categories = read_array(node), node.attrs.get("categories")
        return values if categories is None else _decode_categories(values, read_array(node.file[categories]))
    if "codes" in node:
        return _decode_categories(read_array(node["codes"]), _read_column(node["categories"]))
    if "values" not in node:  # a type that is not one value per row
        return np.empty((0, 0))
    values = read_array(node["values"])
    return _decode_categories(np.where(read_array(node["mask"]), -1, np.arange(len(values))), values)


def _decode_categories(codes: Array, categories: Array) -> Array:
    """Return the category of each code, where a negative code is a missing value."""
    categories, codes = np.atleast_1d(categories), np.maximum(codes.astype(np.int64), -1)
    if codes.max(initial=-1) >= len(categories):
        raise CorruptFileError("a categorical column has a code without a category")
    if categories.dtype.kind not in "biuf":
        categories = np.array([*decode_strings(categories), ""], object)
    elif (codes < 0).any():
        categories = np.append(categories, np.nan)
    return np.take(categories, codes)
