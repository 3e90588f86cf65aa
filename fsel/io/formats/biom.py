"""BIOM tables of version 1 (JSON) and version 2 (HDF5), with taxa in rows."""

from functools import partial
from typing import Any

import h5py
import numpy as np
import orjson
from scipy.sparse import coo_array, csr_array

from fsel.errors import DataError
from fsel.io.conversion import decode_string, decode_strings, require_sparse_memory
from fsel.io.formats.hdf5_access import read_array, read_sparse
from fsel.io.metadata.label_values import parse_labels
from fsel.io.parsed_matrix import Fields, ParsedMatrix, ReadOptions, get_format_orientation
from fsel.io.source import Source, report_parser_errors
from fsel.utils.array_types import Array, Sparse
from fsel.utils.memory import require_memory

_BYTES_PER_JSON_BYTE = 20
_Axis = tuple[list[str], Fields]  # IDs and metadata


def read_biom(source: Source, options: ReadOptions) -> ParsedMatrix:
    source = source.make_seekable()
    require_memory(_BYTES_PER_JSON_BYTE * source.get_size(), f"Reading {source.name}")
    text = "\n".join(source.iter_lines())
    with report_parser_errors():
        table = orjson.loads(text)
    if not {"rows", "columns", "data", "matrix_type"} <= table.keys():
        raise DataError(f"{source.name} is JSON, but not a BIOM table. Export the table as CSV.")
    with report_parser_errors():  # the document may hold any JSON type at any key
        features, samples = _parse_json_axis(table["rows"]), _parse_json_axis(table["columns"])
        shape = len(features[0]), len(samples[0])
        data = np.array(table["data"], dtype=float)
        if table["matrix_type"] == "dense":
            counts = csr_array(data.reshape(shape).T)
        else:
            rows, columns, values = data.reshape(-1, 3).T
            require_sparse_memory(shape, len(values), source.name)
            counts = coo_array((values, (columns.astype(int), rows.astype(int))), shape=shape[::-1]).tocsr()
    return _build_matrix("BIOM 1", counts, features, samples)


def read_biom_hdf5(file: h5py.File, name: str, options: ReadOptions) -> ParsedMatrix:
    features, samples = _read_hdf5_axis(file["observation"]), _read_hdf5_axis(file["sample"])
    counts = read_sparse(file["sample/matrix"], "csr", (len(samples[0]), len(features[0])))
    counts.sum_duplicates()
    return _build_matrix("BIOM 2", counts, features, samples)


def _build_matrix(format_name: str, counts: Sparse, features: _Axis, samples: _Axis) -> ParsedMatrix:
    return ParsedMatrix(
        format_name,
        counts,
        get_format_orientation("columns"),
        feature_names=features[0],
        sample_names=samples[0],
        fields={key: partial(parse_labels, read().tolist()) for key, read in samples[1].items()},
        from_sequencing=True,
        feature_annotations=features[1],
        feature_name_header="id",
        assay="microbiome",
        declares_features=True,
    )


def _parse_json_axis(entries: list[dict[str, Any]]) -> _Axis:
    records = [entry.get("metadata") or {} for entry in entries]
    keys = dict.fromkeys(key for record in records for key in record)
    return [str(entry["id"]) for entry in entries], {
        key: partial(_format_metadata, [record.get(key) for record in records]) for key in keys
    }


def _read_hdf5_axis(group: h5py.Group) -> _Axis:
    metadata = group.get("metadata")
    nodes = metadata.items() if isinstance(metadata, h5py.Group) else ()
    return decode_strings(read_array(group["ids"])), {
        key.replace("@@SLASH@@", "/"): partial(_format_metadata, read_array(node).tolist())
        for key, node in nodes
        if isinstance(node, h5py.Dataset)
    }


def _format_metadata(values: list[object]) -> Array:
    """Return the values as text. A list, such as a taxonomy, is joined with semicolons."""
    lists = (value if isinstance(value, list) else [] if value is None else [value] for value in values)
    return np.array(["; ".join(filter(None, map(decode_string, items))) for items in lists], dtype=object)
