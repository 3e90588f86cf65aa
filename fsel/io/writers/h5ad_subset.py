"""A feature subset as h5ad, with the other contents of an AnnData input reduced to the same rows and columns."""

from typing import IO

import h5py
import numpy as np

from fsel.dataset import Dataset
from fsel.io.formats.h5ad import read_frame
from fsel.io.formats.hdf5_access import (
    get_sparse_layout,
    open_hdf5,
    read_array,
    read_sparse,
    reject_external_storage,
    stream_matrix,
)
from fsel.io.metadata.label_values import convert_to_labels
from fsel.io.writers.anndata_input import has_anndata_input, open_anndata_input
from fsel.io.writers.hdf5 import (
    create_hdf5,
    list_obs_columns,
    set_frame_columns,
    write_anndata,
    write_assay,
    write_frame,
    write_matrix,
)
from fsel.linalg.streaming import load_values
from fsel.utils.array_types import Array

_Axes = tuple[Array | None, ...]  # the indices to keep on each leading axis; None keeps all
_UNSLICED_MEMBERS = ("categories", "__categories")
_BLOCK_VALUES = 2**24


def write_h5ad(dataset: Dataset, file: IO[bytes]) -> None:
    """Write `dataset`, whose `source` gives its `feature_indices` and `sample_indices` in the input."""
    with create_hdf5(file) as root:
        if "feature_indices" not in dataset.source or not has_anndata_input(dataset):
            write_anndata(root, dataset)
            return
        with open_anndata_input(dataset) as source, open_hdf5(source) as original:
            _copy_contents(original, root, dataset)
            _, _, obs = read_frame(root["obs"])
            added = {
                name: values
                for name, values in list_obs_columns(dataset).items()
                if name not in obs or not _are_equal(obs[name](), values)
            }
        if added:
            set_frame_columns(root, "obs", added)
        write_matrix(root, "X", dataset.X)
        write_assay(root, dataset.assay)


def _are_equal(first: Array, second: Array) -> bool:
    first, second = convert_to_labels(first), convert_to_labels(second)
    return np.array_equal(first, second, equal_nan=first.dtype.kind == second.dtype.kind == "f")


def _copy_contents(original: h5py.File, root: h5py.File, dataset: Dataset) -> None:
    columns, matrix = np.array(dataset.source["feature_indices"]), dataset.source["matrix"]
    rows = np.array(dataset.source["sample_indices"]) if "sample_indices" in dataset.source else None
    axes_by_key: dict[str, _Axes] = {"obs": (rows,), "obsm": (rows,), "obsp": (rows, rows), "raw.X": (rows,)}
    feature_axes: dict[str, _Axes] = {
        "var": (columns,),
        "varm": (columns,),
        "varp": (columns, columns),
        "layers": (rows, columns),
    }
    has_own_features = matrix == "raw" or matrix.startswith("obsm/")
    root.attrs.update(original.attrs)
    # h5py holds its lock while it iterates, which would block the threads that read a streamed layer.
    for key, node in list(original.items()):
        if key == "X" or (has_own_features and (key in feature_axes or key.startswith("raw"))):
            continue
        if key == "raw" and isinstance(node, h5py.Group):
            root.create_group(key).attrs.update(node.attrs)
            for name, member in list(node.items()):
                _copy_node(member, root[key], name, (rows,) if name == "X" else ())
        else:
            _copy_node(node, root, key, (axes_by_key | feature_axes).get(key, ()))
    if has_own_features:
        write_frame(root, "var", dataset.feature_names or (), dataset.feature_annotations)


def _copy_node(node: h5py.HLObject, parent: h5py.Group, name: str, axes: _Axes) -> None:
    """Copy an array, a sparse matrix, a data frame or a mapping of them, keeping the indices in `axes`."""
    is_sliced = any(indices is not None for indices in axes)
    if is_sliced and (layout := get_sparse_layout(node)):
        streamed = stream_matrix(node)
        matrix = read_sparse(node, *layout) if streamed is None else streamed
        if len(axes) > 1 and axes[1] is not None:
            matrix = matrix[:, axes[1]]
        matrix = load_values(matrix if axes[0] is None else matrix[axes[0]])
        matrix.sort_indices()
        write_matrix(parent, name, matrix.astype(node["data"].dtype, copy=False))
    elif isinstance(node, h5py.Group):
        group = parent.create_group(name)
        for key in sorted(node, key=lambda key: key not in _UNSLICED_MEMBERS):  # they are referred to below
            _copy_node(node[key], group, key, () if key in _UNSLICED_MEMBERS and _is_in_frame(node) else axes)
        _copy_attributes(node, group)
    else:
        reject_external_storage(node.id)
        if is_sliced and node.shape:
            parent.create_dataset(name, data=_read_slices(node, axes), dtype=node.dtype)
        else:
            parent.copy(node, name, without_attrs=True)
        _copy_attributes(node, parent[name])


def _is_in_frame(group: h5py.Group) -> bool:
    """Return whether `group` is a categorical column, or a data frame that holds its categories itself."""
    return "codes" in group or "__categories" in group


def _read_slices(node: h5py.Dataset, axes: _Axes) -> Array:
    if len(axes) > 1 and axes[1] is not None and node.ndim > 1:
        step = max(1, _BLOCK_VALUES // node.shape[1])
        values = np.concatenate(
            [node[start : start + step][:, axes[1]] for start in range(0, len(node), step)]
        )
    else:
        values = read_array(node)
    return values if axes[0] is None else values[axes[0]]


def _copy_attributes(source: h5py.HLObject, destination: h5py.HLObject) -> None:
    for key, value in source.attrs.items():
        if isinstance(value, h5py.Reference):  # anndata 0.7 refers to a column's categories
            destination.attrs[key] = destination.file[source.file[value].name].ref
        else:
            destination.attrs.create(key, value, dtype=source.attrs.get_id(key).dtype)
