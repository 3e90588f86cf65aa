"""Cell Ranger's HDF5 files: one group per genome in version 2, and the group `matrix` since version 3."""

from functools import partial

import h5py

from fsel.errors import DataError, format_list, format_option
from fsel.io.conversion import decode_strings, transpose_to_samples_in_rows
from fsel.io.formats.hdf5_access import read_array, read_names, read_sparse, stream_matrix
from fsel.io.formats.tenx import select_feature_type
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions, get_format_orientation, require_name
from fsel.utils.array_types import Values

# The datasets of the symbols, and of the annotations by their names in fsel.
_V2_KEYS = "gene_names", {"id": "genes"}
_V3_KEYS = "features/name", {key: f"features/{key}" for key in ("id", "feature_type", "genome")}


def read_tenx_hdf5(file: h5py.File, name: str, options: ReadOptions) -> ParsedMatrix:
    groups = [key for key, node in file.items() if isinstance(node, h5py.Group) and "indptr" in node]
    if "features" in file[groups[0]]:
        parsed = _read_group(file[groups[0]], "10x HDF5 v3", *_V3_KEYS, options)
        select_feature_type(parsed, options.matrix)
        return parsed
    if options.matrix is None and len(groups) > 1:
        raise DataError(
            f"{name} holds several genomes: {format_list(groups)}. Choose one with {format_option('matrix')}."
        )
    genome = require_name("genome", options.matrix or groups[0], groups)
    parsed = _read_group(file[genome], "10x HDF5 v2", *_V2_KEYS, options)
    parsed.matrix, parsed.other_matrices = genome, [other for other in groups if other != genome]
    return parsed


def _read_group(
    group: h5py.Group,
    format_name: str,
    symbol_key: str,
    annotation_keys: dict[str, str],
    options: ReadOptions,
) -> ParsedMatrix:
    shape = read_array(group["shape"]).tolist()
    counts: Values | None = stream_matrix(group, shape[::-1]) if options.may_stream else None
    barcodes = read_names(group["barcodes"], is_compact=counts is not None)
    if counts is None:
        counts = transpose_to_samples_in_rows(read_sparse(group, "csc", shape), "columns")
    return ParsedMatrix(
        format_name,
        counts,
        get_format_orientation("columns"),
        feature_names=decode_strings(read_array(group[symbol_key])),
        sample_names=barcodes,
        from_sequencing=True,
        sample_ids={"barcode": barcodes},
        feature_annotations={
            name: partial(read_array, group[key]) for name, key in annotation_keys.items() if key in group
        },
        feature_name_header="symbol",
        assay="single-cell",
        declares_features=True,
    )
