"""Writing of plain HDF5, and of h5ad as AnnData's on-disk specification lays it out."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO

import h5py
import numpy as np

from fsel.dataset import Dataset
from fsel.io.conversion import ASSAY_KEY, decode_strings
from fsel.io.metadata.conventions import LABEL_WORDS
from fsel.utils.array_types import Array, Values


@contextmanager
def create_hdf5(file: IO[bytes]) -> Iterator[h5py.File]:
    """Build the file in memory, because HDF5 can neither report a full disk cleanly nor write to a pipe."""
    image = io.BytesIO()
    with h5py.File(image, "w") as root:
        yield root
    file.write(image.getbuffer())


def write_hdf5(X: Values, variables: Mapping[str, Array], file: IO[bytes]) -> None:
    with create_hdf5(file) as root:
        write_matrix(root, "X", X)
        for name, values in variables.items():
            write_array(root, name, values)


def write_anndata(root: h5py.File, dataset: Dataset) -> None:
    """Write `dataset` into an empty file, with its sample fields in `obs` and its annotations in `var`."""
    n_samples, n_features = dataset.shape
    set_encoding(root, "anndata", "0.1.0")
    write_matrix(root, "X", dataset.X)
    write_frame(
        root, "obs", dataset.sample_names or list(map(str, range(n_samples))), list_obs_columns(dataset)
    )
    write_frame(
        root, "var", list(map(dataset.get_feature_name, range(n_features))), dataset.feature_annotations
    )
    write_assay(root, dataset.assay)


def list_obs_columns(dataset: Dataset) -> dict[str, Array]:
    """Return the sample fields, and the labels under a name by which fsel finds them again."""
    columns = dict(dataset.sample_fields)
    has_label_column = any(name.casefold() in LABEL_WORDS for name in columns)
    if dataset.labels is not None and dataset.events is None and not has_label_column:
        columns["label"] = dataset.labels
    return columns


def write_assay(root: h5py.File, assay: str | None) -> None:
    if assay is None:
        return
    if "uns" not in root:
        set_encoding(root.create_group("uns"), "dict", "0.1.0")
    root["uns"].pop(ASSAY_KEY, None)
    set_encoding(root["uns"].create_dataset(ASSAY_KEY, data=assay, dtype=h5py.string_dtype()), "string")


def set_encoding(node: h5py.HLObject, encoding: str, version: str = "0.2.0", **attributes: object) -> None:
    node.attrs.update({"encoding-type": encoding, "encoding-version": version, **attributes})


def write_array(group: h5py.Group, name: str, values: Array) -> None:
    is_text = values.dtype.kind in "OU"
    if is_text:  # HDF5 strings cannot hold NUL
        values = np.array([text.replace("\0", "") for text in decode_strings(values)], object)
    dataset = group.create_dataset(name, data=values, dtype=h5py.string_dtype() if is_text else None)
    set_encoding(dataset, "string-array" if is_text else "array")


def write_matrix(parent: h5py.Group, name: str, X: Values) -> None:
    if isinstance(X, np.ndarray):
        write_array(parent, name, X)
        return
    group = parent.create_group(name)
    set_encoding(group, f"{X.format}_matrix", "0.1.0", shape=X.shape)
    for part in ("data", "indices", "indptr"):
        group[part] = getattr(X, part)


def write_frame(parent: h5py.Group, name: str, index: Sequence[str], columns: Mapping[str, Array]) -> None:
    group = parent.create_group(name)
    set_encoding(group, "dataframe", _index="_index")
    write_array(group, "_index", np.array(index, object))
    set_frame_columns(parent, name, columns)


def set_frame_columns(
    parent: h5py.Group, name: str, columns: Mapping[str, Array], removed: Sequence[str] = ()
) -> None:
    """Add or replace `columns` in the data frame `parent[name]`, and delete the columns in `removed`."""
    frame = parent[name]
    columns = {
        key.replace("/", "_"): values for key, values in columns.items() if key not in ("", ".", "_index")
    }
    if isinstance(frame, h5py.Dataset):
        _set_record_columns(parent, name, columns, removed)
        return
    index_key = decode_strings(np.asarray(frame.attrs.get("_index", "_index")))[0]
    order = [
        key for key in decode_strings(np.asarray(frame.attrs.get("column-order", []))) if key not in removed
    ]
    for key in removed:
        frame.pop(key, None)
    for key, values in columns.items():
        if key != index_key:
            frame.pop(key, None)
            _write_column(frame, key, values)
            order += [] if key in order else [key]
    frame.attrs.create("column-order", order, dtype=h5py.string_dtype())


def _write_column(frame: h5py.Group, key: str, values: Array) -> None:
    """Write text as a categorical column, with "" as missing, unless all its values differ."""
    cells = [] if values.dtype.kind in "biuf" else decode_strings(values)
    categories = set(cells) - {""}
    if not cells or len(categories) == len(cells):
        write_array(frame, key, np.array(cells, object) if cells else values)
        return
    sort_key = (lambda text: text.zfill(20)) if all(map(str.isdecimal, categories)) else str
    codes = {category: code for code, category in enumerate(sorted(categories, key=sort_key))}
    group = frame.create_group(key)
    set_encoding(group, "categorical", ordered=False)
    write_array(group, "categories", np.array(list(codes), object))
    write_array(group, "codes", np.array([codes.get(cell, -1) for cell in cells], np.int32))


def _set_record_columns(
    parent: h5py.Group, name: str, columns: Mapping[str, Array], removed: Sequence[str]
) -> None:
    """Rewrite a data frame in the layout of anndata before version 0.7, which is an array of records."""
    records, attributes = parent[name][()], dict(parent[name].attrs)
    arrays = {key: records[key] for key in records.dtype.names if key not in removed}
    for key, values in columns.items():
        arrays[key] = (
            values if values.dtype.kind in "biuf" else np.char.encode(decode_strings(values), "utf-8")
        )
    result = np.empty(len(records), [(key, array.dtype, array.shape[1:]) for key, array in arrays.items()])
    for key, array in arrays.items():
        result[key] = array
    del parent[name]
    parent.create_dataset(name, data=result).attrs.update(attributes)
