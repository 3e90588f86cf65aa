"""AnnData objects."""

from functools import partial
from typing import Any

import numpy as np

from fsel.io.conversion import ASSAY_KEY, convert_to_real, format_cells, transpose_to_samples_in_rows
from fsel.io.formats.h5ad import AnnDataFrame, assemble_anndata, choose_anndata_matrix
from fsel.io.metadata.sample_ids import format_index
from fsel.io.parsed_matrix import Fields, ParsedMatrix, ReadOptions
from fsel.utils.array_types import Array, Values


def parse_anndata(format_name: str, adata: Any, options: ReadOptions) -> ParsedMatrix:
    matrices = {"X": adata.X, "raw": None if adata.raw is None else adata.raw.X}
    for group in ("layers", "obsm"):
        matrices |= {
            f"{group}/{key}": value for key, value in getattr(adata, group).items() if key is not None
        }
    matrices = {
        key: value for key, value in matrices.items() if value is not None and not hasattr(value, "iloc")
    }
    key = choose_anndata_matrix("The AnnData object", matrices, options.matrix)
    matrix = matrices[key].to_memory() if hasattr(matrices[key], "to_memory") else matrices[key]
    X: Values
    if hasattr(matrix, "tocsr"):
        from scipy.sparse import csr_array

        X = csr_array(matrix)
        X = X if X.has_canonical_format else transpose_to_samples_in_rows(X.copy(), "rows")
    else:
        X = convert_to_real(np.asarray(matrix), key)
    obs, var = convert_frame(adata.obs), convert_frame(adata.raw.var if key == "raw" else adata.var)
    return assemble_anndata(format_name, X, key, matrices, obs, var, adata.uns.get(ASSAY_KEY))


def convert_frame(frame: Any) -> AnnDataFrame:
    def read_column(index: int) -> Array:
        return convert_column(frame.iloc[:, index])

    columns: Fields = {str(header): partial(read_column, index) for index, header in enumerate(frame.columns)}
    return AnnDataFrame(*format_index(frame.index), columns)


def convert_column(column: Any) -> Array:
    """Convert a pandas series or array to numbers with NaN, or to text with "" for a missing value."""
    values = np.asarray(column)
    if values.dtype.kind in "biuf":
        return values
    if column.dtype.kind in "biuf":  # a nullable type
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    return np.array(format_cells(values), dtype=object)
