"""A matrix and the structures that methods derive from it, each computed once."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np

from fsel.linalg import neighbors
from fsel.linalg.adjustment import Adjustment
from fsel.linalg.components import Components, compute_principal_components
from fsel.linalg.matrix import MAX_UNCENTERED_RATIO, Matrix
from fsel.linalg.storage import (
    ColumnMoments,
    DenseStorage,
    compute_column_moments,
    iter_chunk_slices,
    take_columns,
)
from fsel.utils.array_types import Array, Values
from fsel.utils.threads import limit_blas_to_one_thread

if TYPE_CHECKING:
    from fsel.linalg.graph import Graph, GraphOptions

Result = TypeVar("Result")

# Up to here the Gram matrix is small, and by symmetry takes half the time of a search.
_MAX_GRAM_SAMPLES = 2048
_CHANCE_TIE_RATE = 1e-8  # bounds the probability that the norms of two unrelated rows agree in 10 digits


class Workspace:
    """The `usable` columns of `source` as a method receives them. Callers must not modify the cached results.

    `adjustment` defaults to the removal of `batches`. `moments` are those of all columns of `source`, if known.
    """

    def __init__(
        self,
        source: Values,
        usable: Array | None = None,
        batches: Array | None = None,
        adjustment: Adjustment | None = None,
        moments: ColumnMoments | None = None,
    ) -> None:
        self.source = source  # all columns, before adjustment and scaling
        self.usable = np.arange(source.shape[1]) if usable is None else usable
        self.batches = batches
        self.adjustment = adjustment or (None if batches is None else Adjustment([batches]))
        self._moments = moments
        self.shape: tuple[int, int] = (source.shape[0], len(self.usable))
        self._cache: dict[Hashable, object] = {}
        # Set if the matrix equals these columns, which some methods then read without a conversion to floats.
        self._dense_source = source if isinstance(source, np.ndarray) and self.adjustment is None else None

    @classmethod
    def from_matrix(cls, matrix: Matrix, row_ranks: Array | None = None) -> "Workspace":
        """Return the workspace of a derived matrix, whose `source` is a placeholder of NaN."""
        workspace = cls(np.broadcast_to(np.nan, matrix.shape))
        workspace.matrix, workspace._dense_source = matrix, None
        if row_ranks is not None:
            workspace.row_ranks = row_ranks
        return workspace

    def take_rows(self, rows: Array) -> "Workspace":
        """Return the workspace of `rows`, which keep the centering, adjustment and scaling of the whole."""
        subset = Workspace.from_matrix(self.matrix.take(rows=rows), self.row_ranks[rows].argsort().argsort())
        subset.adjustment = self.adjustment and self.adjustment.take_rows(rows)
        return subset

    def get_or_compute(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        if key not in self._cache:
            self._cache[key] = compute()
        return cast(Result, self._cache[key])

    @cached_property
    def matrix(self) -> Matrix:
        moments = self._moments if self._dense_source is None else self.source_moments
        return Matrix.from_values(self.source, self.usable, self.adjustment, moments)

    @cached_property
    def moments(self) -> ColumnMoments:
        """The mean and variance of each column of `matrix`."""
        if self._dense_source is None:
            return ColumnMoments(self.matrix.mean, self.matrix.variances)
        return self.source_moments if self._has_all_columns else self.source_moments.take(self.usable)

    def iter_readonly_blocks(self, values: int) -> Iterator[tuple[slice, Array]]:
        """Like `matrix.iter_column_blocks`, but a block may be a view of `source`, in any real dtype."""
        if (source := self._dense_source) is None:
            return self.matrix.iter_column_blocks(values)
        spans = iter_chunk_slices(*self.shape[::-1], values)
        if self._has_all_columns:
            return ((span, source[:, span]) for span in spans)
        return ((span, take_columns(source, self.usable[span])) for span in spans)

    @cached_property
    def precision(self) -> float:
        """The machine epsilon of `compute_centered_products`."""
        return self.matrix.precision if self._product_source is None else float(np.finfo(np.float64).eps)

    def compute_centered_products(self, left: Array, columns: Array | None = None) -> Array:
        """Return `matrix.centered.tdot(left)`, or its entries for `columns`, if possible without building `matrix`."""
        columns_or_all = slice(None) if columns is None else columns
        if (source := self._product_source) is None:
            return self.matrix.centered.tdot(left)[columns_or_all]
        left, indices = left - np.full(len(left), 1 / len(left)) @ left, self.usable[columns_or_all]
        if 8 * len(indices) < source.shape[1]:
            return DenseStorage(take_columns(source, indices)).tdot_in_float64(left)
        products = DenseStorage(source).tdot_in_float64(left)
        return products if columns is None and self._has_all_columns else products[indices]

    def has_negative_values(self) -> bool:
        values = self.matrix.minimum if self._dense_source is None else self._dense_source
        return bool(values.min() < 0)

    def get_scaled(self, scale: str) -> "Workspace":
        """Return the workspace of the matrix after `none`, `center`, `standard` or `unit` scaling."""
        if scale == "none":
            return self

        def build_scaled() -> Workspace:
            attribute = {"center": "centered", "standard": "standardized", "unit": "unit_scaled"}[scale]
            scaled = Workspace(self.source, self.usable, self.batches, self.adjustment)
            scaled.matrix, scaled._dense_source = getattr(self.matrix, attribute), None
            return scaled

        return self.get_or_compute(("scaled", scale), build_scaled)

    @cached_property
    def row_ranks(self) -> Array:
        """The rank of each row in an order that depends on the values alone, for ties and random starts.

        It is invariant to permuting rows or columns, and to shifting or negating a column.
        """
        X = self.matrix.centered
        # An idle BLAS thread busy-waits, which slows the threads of a method.
        with limit_blas_to_one_thread():
            norms = np.sqrt(X.row_squared_norms)
        norms /= norms.max() or 1
        keys = [np.round(norms, 10)]
        if len(norms) - len(np.unique(keys[0])) > _CHANCE_TIE_RATE * len(norms) ** 2:
            tie_breakers = X.dot(X.tdot(norms))
            keys.insert(0, np.round(tie_breakers / (np.abs(tie_breakers).max() or 1), 10))
        return np.argsort(np.lexsort(keys))

    def draw_random_rows(self, width: int, seed: int = 0) -> Array:
        """Return an n×width standard normal matrix whose rows are permuted along with the samples."""
        return np.random.default_rng(seed).standard_normal((self.shape[0], width))[self.row_ranks]

    @cached_property
    def centered_gram(self) -> Array:
        return self.matrix.centered.compute_gram()

    def get_components(self, count: int) -> Components:
        """Return at most `count` leading principal components of the centered matrix, none with zero variance."""
        return self.get_or_compute(
            ("components", count),
            lambda: compute_principal_components(
                self.matrix.centered, count, lambda: self.centered_gram, self.draw_random_rows
            ),
        )

    def get_neighbors(
        self, count: int, metric: str = "euclidean", search: str = "auto"
    ) -> neighbors.Neighbors:
        """Cosine and correlation distances are Euclidean distances between rows of unit norm."""
        n, d = self.shape
        count = min(count, n - 1)

        def find_neighbors() -> neighbors.Neighbors:
            if (neighbors.choose_search(n, d) if search == "auto" else search) == "approximate":
                points = neighbors.compute_search_space(self.matrix, metric, self.get_components)
                return neighbors.find_approximate_neighbors(points, count, self.row_ranks)
            if d < n and n > _MAX_GRAM_SAMPLES:
                points = neighbors.compute_metric_coordinates(self.matrix, metric)
                return neighbors.find_exact_neighbors(points, count, self.row_ranks)
            gram = (
                self.centered_gram
                if metric == "euclidean"
                else neighbors.compute_angular_gram(self.matrix, metric)
            )
            return neighbors.find_gram_neighbors(gram, count, self.row_ranks)

        return self.get_or_compute(("neighbors", count, metric, search), find_neighbors)

    def get_graph(self, options: "GraphOptions") -> "Graph":
        from fsel.linalg.graph import build_neighbor_graph  # imports scipy.sparse

        nearest = self.get_neighbors(options.neighbors, options.metric, options.search)
        return self.get_or_compute(options, lambda: build_neighbor_graph(nearest, options, self.row_ranks))

    @cached_property
    def _product_source(self) -> Array | None:
        if self._dense_source is None:
            return None
        mean, variances = self.moments
        return self._dense_source if (mean**2 <= MAX_UNCENTERED_RATIO * variances).all() else None

    @cached_property
    def source_moments(self) -> ColumnMoments:
        return self._moments or compute_column_moments(self.source)

    @cached_property
    def _has_all_columns(self) -> bool:
        return np.array_equal(self.usable, np.arange(self.source.shape[1]))
