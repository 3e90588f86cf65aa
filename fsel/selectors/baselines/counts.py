"""Passes over raw counts that the methods for single cells share."""

from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np

from fsel.errors import DataError, format_option
from fsel.linalg.storage import sum_columns, to_float64
from fsel.preprocessing.assay import COUNT_ASSAYS, are_counts, has_negative_values
from fsel.preprocessing.blocks import get_stored_values, map_row_blocks
from fsel.selectors.context import SelectorContext
from fsel.utils.array_types import Array, Values
from fsel.utils.messages import add_warning


def require_counts(context: SelectorContext, method_name: str) -> Values:
    assert context.raw_values is not None, "the method declares `reads_counts`"
    if context.normalization == "lognorm" and context.assay in COUNT_ASSAYS:
        return context.raw_values
    if context.assay == "transformed" or has_negative_values(context.raw_values):
        raise DataError(
            f"{method_name} needs raw counts, but the values are negative or on a log scale. Choose the layer of "
            f"counts with {format_option('matrix', 'NAME')}, or use another method."
        )
    if not are_counts(context.raw_values):
        add_warning(f"{method_name} needs raw counts, but the values look like logarithms.")
    return context.raw_values


def iter_batches(context: SelectorContext, values: Values) -> Iterator[Values]:
    """Yield the rows of each batch, or all rows if there are no batches."""
    batches = context.workspace.batches
    if batches is None:
        yield values
    else:
        order = np.argsort(batches, kind="stable")
        yield from (values[rows] for rows in np.split(order, np.cumsum(np.bincount(batches))[:-1]))


def sum_scaled_counts(counts: Values, factors: Array) -> Array:
    """Return the column sums of diag(factors)·counts, and of its squares."""

    def sum_block(rows: slice, block: Values) -> Array:
        stored, weights = get_stored_values(block).astype(np.float64), factors[rows]
        if isinstance(block, np.ndarray):
            return np.array([weights @ stored, weights**2 @ stored**2])
        sums = sum_columns(block, stored, weights)
        return np.array([sums, sum_columns(block, np.square(stored, out=stored), weights**2)])

    return to_float64(reduce(np.add, map_row_blocks(sum_block, counts)))


def sum_nonzero_terms(
    compute_terms: Callable[..., Array],
    values: Values,
    by_sample: Array | None = None,
    by_feature: Array | None = None,
    *,
    with_squares: bool = False,
) -> Array:
    """Sum `compute_terms(value, sample_entry, feature_entry)` over the non-zero values of each column.

    The entries are taken from `by_sample` and `by_feature`, and are not passed if those are None. The result of
    `compute_terms` has one row for each sum. `with_squares` appends the sums of the squared terms.
    """

    def sum_block(rows: slice, block: Values) -> Array:
        if isinstance(block, np.ndarray):
            row_indices, columns = np.divmod(np.flatnonzero(block != 0), block.shape[1])
            data, lengths = block[row_indices, columns], np.bincount(row_indices, minlength=len(block))
        else:
            data, columns, lengths = block.data, block.indices, np.diff(block.indptr)
        arguments = [to_float64(data)]
        arguments += [] if by_sample is None else [np.repeat(by_sample[rows], lengths)]
        arguments += [] if by_feature is None else [by_feature.take(columns)]
        terms = list(np.atleast_2d(compute_terms(*arguments)))
        terms += [row**2 for row in terms] if with_squares else []
        if isinstance(block, np.ndarray):
            return np.array([np.bincount(columns, row, block.shape[1]) for row in terms])
        return np.array([sum_columns(block, row) for row in terms])

    return to_float64(reduce(np.add, map_row_blocks(sum_block, values)))
