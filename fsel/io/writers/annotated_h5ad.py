"""An h5ad file that holds the input data together with a ranking and the discovered groups."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, UsageError, format_list, format_option
from fsel.io.atomic import open_atomic_path
from fsel.io.formats.h5ad import read_frame
from fsel.io.writers.anndata_input import has_anndata_input, open_anndata_input
from fsel.io.writers.hdf5 import create_hdf5, set_frame_columns, write_anndata
from fsel.ranking import Ranking
from fsel.utils.array_types import Array
from fsel.utils.messages import add_warning

_PREFIX = "fsel_"
_STATISTICS = ("effect", "p_value", "fdr", "frequency")
_RESERVED_BYTES_PER_VALUE = 32
_COPY_BYTES = 2**22


def check_annotatable(dataset: Dataset) -> None:
    """Raise UsageError if the features of `dataset` are not the `var` of its AnnData input."""
    if has_anndata_input(dataset) and dataset.source["matrix"].startswith("obsm/"):
        raise UsageError(
            f"The columns of {format_option('matrix', dataset.source['matrix'])} are not in var, so an h5ad "
            "output cannot hold their ranking. Write it as a table."
        )


def write_annotated_h5ad(
    path: str, dataset: Dataset, ranking: Ranking, groups: Array | None, unselected: Array | None
) -> None:
    """Write a copy of an AnnData input, or `dataset` itself, with `fsel_` columns in `var` and `obs`.

    `groups` has one text for each sample of `dataset`. A ranked feature is selected unless its index is in
    `unselected` or a sparse model gives it no weight.
    """
    selected = np.isin(ranking.indices, [] if unselected is None else unselected, invert=True)
    selected &= ranking.columns.get("selected", selected).astype(bool)
    results = {"rank": np.arange(1.0, len(ranking) + 1), "score": ranking.scores, "selected": selected}
    results |= {name: ranking.columns[name] for name in _STATISTICS if name in ranking.columns}
    with open_atomic_path(path) as destination:
        if not has_anndata_input(dataset):
            with destination.open("wb") as file, create_hdf5(file) as root:
                write_anndata(root, dataset)
                _add_results(root, ranking.indices, results, groups)
            return
        byte_count = _RESERVED_BYTES_PER_VALUE * (dataset.shape[0] + len(results) * dataset.shape[1])
        with _edit_copy(dataset, destination, byte_count) as root:
            indices = ranking.indices
            if dataset.source["matrix"] == "raw":
                indices = _map_raw_indices(root, indices, selected)
            _add_results(root, indices, results, groups)


@contextmanager
def _edit_copy(dataset: Dataset, destination: Path, added_bytes: int) -> Iterator[h5py.File]:
    """Copy the input byte for byte and open the copy. A pipe receives it after the edits."""
    with tempfile.TemporaryDirectory() as directory:
        copy_path = destination if destination.is_file() else Path(directory, "copy.h5ad")
        with copy_path.open("wb") as copy, open_anndata_input(dataset) as source:
            try:
                shutil.copyfileobj(source.rewind(), copy, _COPY_BYTES)
                # HDF5 cannot report a full disk cleanly. It overwrites this reserve and truncates the rest.
                copy.write(bytes(added_bytes + _COPY_BYTES))
            except OSError as error:
                raise DataError(f"Cannot write a copy of {source.name}: {error.strerror}.") from error
        with h5py.File(copy_path, "r+", locking=False) as root:
            yield root
        if copy_path != destination:
            with copy_path.open("rb") as copy, destination.open("wb") as stream:
                shutil.copyfileobj(copy, stream, _COPY_BYTES)


def _map_raw_indices(root: h5py.File, raw_indices: Array, selected: Array) -> Array:
    """Return the row in `var` of each ranked feature of `raw`, or -1 where `var` lacks it."""
    names, raw_names = read_frame(root["var"])[1], read_frame(root.get("raw/var", root.get("raw.var")))[1]
    if names == raw_names:
        return raw_indices
    rows = {name: row for row, name in enumerate(names)}
    if len(rows) < len(names):
        raise DataError("var repeats feature names, so the features of raw cannot be matched to it.")
    indices = np.array([rows.pop(raw_names[index], -1) for index in raw_indices.tolist()], np.intp)
    if absent := [raw_names[index] for index in raw_indices[selected & (indices < 0)].tolist()]:
        add_warning(
            f"{len(absent):,} selected features of raw are not in var, and are not marked: {format_list(absent)}."
        )
    return indices


def _add_results(root: h5py.File, indices: Array, results: dict[str, Array], groups: Array | None) -> None:
    """Write the columns, and delete those of an earlier run."""
    _, feature_names, var = read_frame(root["var"])
    columns = {}
    for name, values in results.items():
        fill_value = {"b": False, "U": "", "O": ""}.get(values.dtype.kind, np.nan)
        column = np.full(
            len(feature_names), fill_value, values.dtype if values.dtype.kind in "bUO" else float
        )
        column[indices[indices >= 0]] = values[indices >= 0]
        columns[_PREFIX + name] = column
    set_frame_columns(
        root, "var", columns, [key for key in var if key.startswith(_PREFIX) and key not in columns]
    )
    if groups is not None:
        set_frame_columns(root, "obs", {f"{_PREFIX}group": groups})
    elif f"{_PREFIX}group" in read_frame(root["obs"])[2]:
        set_frame_columns(root, "obs", {}, [f"{_PREFIX}group"])
