"""A CSR array that stays in its file and is read one row block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from fsel.utils.array_types import Array, Sparse, Values
from fsel.utils.executor import get_cluster, iter_cluster_results
from fsel.utils.memory import get_memory_limit, require_memory
from fsel.utils.threads import map_parallel

Result = TypeVar("Result")
InMemory = TypeVar("InMemory", bound=Values)
# Receives the stored values of a block, which it may modify, and the parameter of each value's row.
ValueFunction = Callable[[Array, Array], object]

_MAX_LOADED_BYTES = 2**29
_MAX_LOADED_MEMORY_FRACTION = 0.25  # leaves room for a normalized copy and for the method
_MAX_ALWAYS_LOADED_ROWS = 32
_BLOCKS_PER_TASK = 8
INDEX_BYTES = 4


class BlockReader(Protocol):
    """A picklable reader of the canonical CSR blocks of a file."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    size: int  # the number of stored values, or an upper bound
    boundaries: Array  # block i holds the rows from boundaries[i] to boundaries[i + 1]

    @property
    def is_dense(self) -> bool:
        """Whether the file stores every value."""

    def read_block(self, index: int) -> Sparse:
        """Return a block that the caller may modify."""


def get_load_limit(*, is_dense: bool = False) -> float:
    """Return the size in bytes above which an array is streamed. A dense one is streamed only if it must be."""
    share = _MAX_LOADED_MEMORY_FRACTION * get_memory_limit()
    return share if is_dense else min(share, _MAX_LOADED_BYTES)


class PositiveSummary(NamedTuple):
    """Statistics of an array whose stored values are all finite and positive, as counts are."""

    row_counts: Array  # of stored values
    row_sums: Array
    column_counts: Array


@dataclass(frozen=True, eq=False)
class StreamedValues:
    """The `rows` and `columns` of a file's matrix, with `functions` applied to the stored values.

    It implements the part of the interface of `csr_array` that passes over row blocks need, and is typed as one.
    """

    reader: BlockReader
    dtype: np.dtype[Any]
    rows: Array | None = None  # increasing
    columns: Array | None = None
    functions: tuple[tuple[ValueFunction, Array], ...] = ()  # each with one parameter per row

    has_canonical_format = True

    @classmethod
    def from_reader(cls, reader: BlockReader) -> Sparse:
        return cast(Sparse, cls(reader, reader.dtype))

    @property
    def shape(self) -> tuple[int, int]:
        n_rows, n_columns = self.reader.shape
        return (
            n_rows if self.rows is None else len(self.rows),
            n_columns if self.columns is None else len(self.columns),
        )

    @property
    def size(self) -> int:
        """The number of stored values, estimated from the fraction of rows and columns that is selected."""
        return (
            self.reader.size * self.shape[0] * self.shape[1] // (self.reader.shape[0] * self.reader.shape[1])
        )

    nnz = size

    def __getitem__(self, key: Array | slice | tuple[slice, Array]) -> Sparse:
        """Select `[rows]` or `[:, columns]`. Rows are loaded if they are few or not in increasing order."""
        if isinstance(key, tuple):
            columns = np.asarray(key[1]) if self.columns is None else self.columns[key[1]]
            return cast(Sparse, replace(self, columns=columns))
        rows = np.arange(*key.indices(self.shape[0])) if isinstance(key, slice) else np.asarray(key)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if (rows[1:] <= rows[:-1]).any():
            distinct, inverse = np.unique(rows, return_inverse=True)
            return self._take_increasing_rows(distinct).load()[inverse]
        subset = self._take_increasing_rows(rows)
        is_small = len(rows) <= _MAX_ALWAYS_LOADED_ROWS or 4 * subset._byte_count <= get_load_limit()
        return subset.load() if is_small else cast(Sparse, subset)

    def astype(self, dtype: type, copy: bool = True) -> Sparse:
        return cast(Sparse, self if self.dtype == dtype else replace(self, dtype=np.dtype(dtype)))

    def map_values(self, function: ValueFunction, row_parameters: Array, dtype: type) -> Sparse:
        """Return the array that results if `function` modifies the stored values, after a conversion to `dtype`."""
        functions = (*self.functions, (function, row_parameters.astype(dtype)))
        return cast(Sparse, replace(self, dtype=np.dtype(dtype), functions=functions))

    def map_blocks(self, function: Callable[[slice, Sparse], Result]) -> Iterator[Result]:
        """Yield `function(rows, block)` in row order. On a Dask cluster, `function` runs in other processes."""

        def apply_function(index: int) -> Result:
            return function(self._spans[index], self._read_block(index))

        indices = list(self._spans)
        if get_cluster() is None or len(indices) == 1:
            yield from map_parallel(apply_function, indices)
            return
        tasks = [
            indices[start : start + _BLOCKS_PER_TASK] for start in range(0, len(indices), _BLOCKS_PER_TASK)
        ]
        for results in iter_cluster_results(
            lambda apply, task: list(map(apply, task)), apply_function, tasks
        ):
            yield from results

    def load(self) -> Sparse:
        from scipy.sparse import csr_array, vstack

        n_rows, n_columns = self.shape
        require_memory(2 * self._byte_count, f"Loading {n_rows:,} samples and {n_columns:,} features")
        blocks = list(self.map_blocks(lambda _, block: block))
        return csr_array(vstack(blocks, format="csr")) if blocks else csr_array(self.shape, dtype=self.dtype)

    @cached_property
    def positive_summary(self) -> PositiveSummary | None:
        """One pass that replaces the five of preprocessing. None if a stored value is not finite and positive."""

        def summarize_block(_: slice, block: Sparse) -> PositiveSummary | None:
            if block.nnz and not 0 < block.data.min() <= block.data.max() < np.inf:
                return None
            row_counts, row_sums = np.diff(block.indptr), np.zeros(block.shape[0])
            starts = block.indptr[:-1][row_counts > 0]
            row_sums[row_counts > 0] = np.add.reduceat(block.data, starts, dtype=np.float64)
            return PositiveSummary(row_counts, row_sums, np.bincount(block.indices, minlength=block.shape[1]))

        row_counts, row_sums, column_counts = [], [], np.zeros(self.shape[1], np.intp)
        for summary in self.map_blocks(summarize_block):
            if summary is None:
                return None
            row_counts.append(summary.row_counts)
            row_sums.append(summary.row_sums)
            column_counts += summary.column_counts
        return PositiveSummary(np.concatenate(row_counts), np.concatenate(row_sums), column_counts)

    @property
    def _byte_count(self) -> int:
        return self.size * (self.dtype.itemsize + INDEX_BYTES)

    @cached_property
    def _spans(self) -> dict[int, slice]:
        """The rows of this array in each block of the reader that has any."""
        boundaries = self.reader.boundaries
        if self.rows is not None:
            boundaries = np.searchsorted(self.rows, boundaries)
        pairs = enumerate(pairwise(boundaries.tolist()))
        return {index: slice(start, stop) for index, (start, stop) in pairs if start < stop}

    def _take_increasing_rows(self, rows: Array) -> "StreamedValues":
        return replace(
            self,
            rows=rows if self.rows is None else self.rows[rows],
            functions=tuple((function, parameters[rows]) for function, parameters in self.functions),
        )

    def _read_block(self, index: int) -> Sparse:
        block, span = self.reader.read_block(index), self._spans[index]
        if self.rows is not None and span.stop - span.start < block.shape[0]:
            block = block[self.rows[span] - self.reader.boundaries[index]]
        if self.columns is not None:
            block = block[:, self.columns]
            block.sort_indices()
        block.data = block.data.astype(self.dtype, copy=False)
        for function, parameters in self.functions:
            function(block.data, np.repeat(parameters[span], np.diff(block.indptr)))
        return block


def get_streamed(values: object) -> StreamedValues | None:
    """Return `values` if they are streamed."""
    return values if isinstance(values, StreamedValues) else None


def get_positive_summary(values: Values) -> PositiveSummary | None:
    """Return the summary of streamed positive values. Other values are cheap to read again, or need more checks."""
    return None if (streamed := get_streamed(values)) is None else streamed.positive_summary


def load_values(values: InMemory) -> InMemory:
    """Return `values` in memory. Raise MemoryLimitError if they are streamed and do not fit."""
    return values if (streamed := get_streamed(values)) is None else cast(InMemory, streamed.load())
