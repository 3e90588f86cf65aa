"""Writing of a Dataset with its names and labels, so that `load` reads the same back."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO

import numpy as np
import orjson

from fsel.dataset import Dataset
from fsel.errors import DataError, UsageError, format_list
from fsel.io.atomic import open_atomic_path
from fsel.io.conversion import ASSAY_KEY, decode_strings
from fsel.io.metadata.conventions import SAMPLE_FIELD_WORDS
from fsel.io.text.cells import is_text
from fsel.io.writers.tables import format_delimited_cell
from fsel.utils.array_types import Array, Values

_TEXT_FORMATS = {".csv": "csv", ".tsv": "tsv", ".txt": "tsv", ".tab": "tsv", "": "tsv"}
_BINARY_FORMATS = {".mat": "mat", ".h5": "hdf5", ".hdf5": "hdf5", ".h5ad": "h5ad"}
_CHUNK_VALUES = 2**18
_MAX_MAT_VARIABLE_BYTES = 2**31


def get_matrix_format(path: str | Path) -> str:
    name = Path(path).name.lower()
    file_format = _TEXT_FORMATS.get(Path(name.removesuffix(".gz")).suffix) or _BINARY_FORMATS.get(
        Path(name).suffix
    )
    if file_format is None:
        raise UsageError(
            f"Cannot write a matrix as {name}. Use .csv or .tsv (also with .gz), .mat, .h5 or .h5ad."
        )
    return file_format


def list_round_trip_warnings(dataset: Dataset, file_format: str) -> list[str]:
    """Return warnings about features that `load` would not read back as features."""
    reserved = SAMPLE_FIELD_WORDS | ({"y"} if dataset.labels is None else set())
    names = [name for name in dataset.feature_names or () if name.casefold() in reserved]
    if file_format not in ("csv", "tsv") or not names:
        return []
    return [
        f"In a table, the features {format_list(names)} will be read as labels. Write .h5 or .mat to keep them."
    ]


def write_dataset(dataset: Dataset, path: str | Path) -> None:
    """Write atomically, in the format of the extension."""
    file_format = get_matrix_format(path)
    mode = "ab" if file_format in ("csv", "tsv") else "w+b"
    with open_atomic_path(path) as destination, destination.open(mode) as file:
        if file_format == "mat":
            _write_mat(dataset, file)
        elif file_format == "hdf5":
            from fsel.io.writers.hdf5 import write_hdf5

            write_hdf5(dataset.X, _build_metadata_variables(dataset), file)
        elif file_format == "h5ad":
            from fsel.io.writers.h5ad_subset import write_h5ad

            write_h5ad(dataset, file)
        else:
            is_compressed = Path(path).suffix.lower() == ".gz"
            with gzip.GzipFile("", "wb", 6, file, mtime=0) if is_compressed else nullcontext(file) as stream:
                for chunk in iter_table_chunks(dataset, "," if file_format == "csv" else "\t"):
                    stream.write(chunk.encode(errors="backslashreplace"))


def iter_table_chunks(dataset: Dataset, separator: str) -> Iterator[str]:
    """Yield a table with samples in rows, a few rows at a time. Numbers keep every digit."""
    leading = (
        {} if dataset.sample_names is None else {"sample": _format_cells(dataset.sample_names, separator)}
    )
    trailing = {
        name: _format_cells(
            ["NA" if text in ("", "nan") else text for text in decode_strings(values)], separator
        )
        for name, values in _list_sample_variables(dataset, "label").items()
    }
    header = [*leading, *map(dataset.get_feature_name, range(dataset.shape[1])), *trailing]
    # Quotes show that a header of numbers is not a row of data.
    yield separator.join(_format_cells(header, separator, is_quoted=not all(map(is_text, header)))) + "\n"
    step = _CHUNK_VALUES // dataset.shape[1] + 1
    for start in range(0, dataset.shape[0], step):
        rows = slice(start, start + step)
        columns = [
            *(cells[rows] for cells in leading.values()),
            _format_number_rows(dataset.X[rows], separator),
        ]
        columns += [cells[rows] for cells in trailing.values()]
        yield "".join(separator.join(row) + "\n" for row in zip(*columns, strict=True))


def _list_sample_variables(dataset: Dataset, label_name: str) -> dict[str, Array]:
    """Return the per-sample vectors, under names by which `load` recognizes their roles."""
    has_repeated_subjects = dataset.groups is not None and len(np.unique(dataset.groups)) < dataset.shape[0]
    variables = {
        "subject": dataset.groups if has_repeated_subjects else None,
        "batch": dataset.batches,
        "event": dataset.events,
        label_name: dataset.labels,
    }
    return {name: values for name, values in variables.items() if values is not None}


def _format_cells(texts: Iterable[str], separator: str, is_quoted: bool = False) -> list[str]:
    cells = [format_delimited_cell(text, separator) for text in texts]
    return ['"' + cell.replace('"', '""') + '"' if is_quoted and cell[:1] != '"' else cell for cell in cells]


def _format_number_rows(values: Values, separator: str) -> list[str]:
    block = values if isinstance(values, np.ndarray) else values.toarray()
    block = np.ascontiguousarray(block, np.float64 if block.dtype.kind == "f" else None)
    if np.isinf(block).any():  # JSON has no infinities
        return [separator.join(map(repr, row)).replace("nan", "NA") for row in block.tolist()]
    text = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    text = text.replace(".0,", ",").replace(".0]", "]").replace("null", "NA")
    return text[2:-2].replace(",", separator).split(f"]{separator}[")


def _build_metadata_variables(dataset: Dataset) -> dict[str, Array]:
    """Return the variables beside X in a MAT or HDF5 file. Text has dtype object."""
    texts = {
        "feature_names": dataset.feature_names,
        "sample_names": dataset.sample_names,
        ASSAY_KEY: [dataset.assay] if dataset.assay else None,
    }
    vectors = _list_sample_variables(dataset, "Y")
    return {
        name: values.astype(object) if values.dtype.kind == "U" else values
        for name, values in vectors.items()
    } | {name: np.array(values, object) for name, values in texts.items() if values is not None}


def _write_mat(dataset: Dataset, file: IO[bytes]) -> None:
    from scipy.io import savemat

    is_dense = isinstance(dataset.X, np.ndarray)
    if dataset.X.size * (dataset.X.dtype.itemsize if is_dense else 12) >= _MAX_MAT_VARIABLE_BYTES:
        raise DataError("The matrix is over the 2 GB that a MAT v5 variable holds. Write it as .h5 or .h5ad.")
    X = dataset.X if is_dense else dataset.X.astype(np.float64)  # MATLAB's sparse matrices are double
    variables = {"X": X, **_build_metadata_variables(dataset)}
    savemat(file, variables, do_compression=True, oned_as="column")  # type: ignore[arg-type]  # the stubs omit files
    file.seek(0)
    file.write(b"MATLAB 5.0 MAT-file".ljust(116))  # without the time of writing
