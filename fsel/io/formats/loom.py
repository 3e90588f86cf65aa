"""Loom files, which have genes in rows and store every matrix dense."""

import html
import re
from functools import partial

import h5py
import numpy as np

from fsel.io.conversion import (
    convert_to_real,
    decode_strings,
    require_sparse_memory,
    transpose_to_samples_in_rows,
)
from fsel.io.formats.hdf5_access import read_array, read_matrix, reject_external_storage
from fsel.io.parsed_matrix import (
    Fields,
    ParsedMatrix,
    ReadOptions,
    find_name,
    get_format_orientation,
    require_name,
)
from fsel.utils.array_types import Array, Values

_GENE_KEYS = ("Gene", "gene_name", "gene_names", "var_names", "Accession", "gene_id")
_CELL_KEYS = ("CellID", "obs_names", "cell_id", "cell_names", "barcode")
_CHARACTER_REFERENCE = re.compile(r"&#(\d+|x[0-9a-fA-F]+);")
_BLOCK_VALUES = 2**24


def read_loom(file: h5py.File, name: str, options: ReadOptions) -> ParsedMatrix:
    matrices = {"matrix": file["matrix"], **file.get("layers", {})}
    key = require_name("matrix", (options.matrix or "matrix").removeprefix("layers/"), matrices)
    genes, cells = _list_vectors(file["row_attrs"]), _list_vectors(file["col_attrs"])
    (gene_key, gene_names), (cell_key, cell_names) = (
        _pop_names(genes, _GENE_KEYS),
        _pop_names(cells, _CELL_KEYS),
    )
    return ParsedMatrix(
        "loom",
        _read_transposed(matrices[key]),
        get_format_orientation("columns"),
        feature_names=gene_names,
        sample_names=cell_names,
        fields=cells,
        matrix=key,
        other_matrices=[other for other in matrices if other != key],
        from_sequencing=True,
        sample_ids={cell_key: cell_names} if cell_key and cell_names else {},
        feature_annotations=genes,
        feature_name_header=gene_key,
        declares_features=True,
    )


def _list_vectors(group: h5py.Group) -> Fields:
    return {key: partial(_read_vector, node) for key, node in group.items() if getattr(node, "ndim", 0) == 1}


def _read_vector(node: h5py.Dataset) -> Array:
    """Read an attribute. Loom 2 stores text as ASCII, with XML references for other characters."""
    values = read_array(node)
    if values.dtype.kind in "biuf":
        return values
    texts = decode_strings(values)
    return np.array(
        [
            _CHARACTER_REFERENCE.sub(lambda match: html.unescape(match[0]), text) if "&#" in text else text
            for text in texts
        ],
        dtype=object,
    )


def _pop_names(vectors: Fields, keys: tuple[str, ...]) -> tuple[str | None, list[str] | None]:
    key = next(filter(None, (find_name(key, vectors) for key in keys)), None)
    return key, None if key is None else decode_strings(vectors.pop(key)())


def _read_transposed(matrix: h5py.Dataset) -> Values:
    """Return cells in rows: dense if the matrix is small or mostly non-zero, and otherwise sparse."""
    if matrix.size <= _BLOCK_VALUES or not matrix.id.get_storage_size():
        return _read_dense_transposed(matrix)
    reject_external_storage(matrix.id)
    require_sparse_memory(matrix.shape, matrix.size // 1000, matrix.name)
    from scipy import sparse

    step, blocks, stored_count = _BLOCK_VALUES // len(matrix) // 64 * 64 or 1, [], 0
    for start in range(0, matrix.shape[1], step):
        block = convert_to_real(matrix[:, start : start + step], matrix.name).T
        if not start and np.count_nonzero(block) > block.size / 3:
            return _read_dense_transposed(matrix)
        blocks.append(sparse.csr_array(block))
        stored_count += blocks[-1].nnz
        require_sparse_memory(matrix.shape, 2 * stored_count, matrix.name)
    return sparse.vstack(blocks, format="csr")


def _read_dense_transposed(matrix: h5py.Dataset) -> Values:
    return transpose_to_samples_in_rows(read_matrix(matrix), "columns")
