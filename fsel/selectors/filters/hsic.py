"""BAHSIC and FOHSIC: the subset whose Gaussian kernel depends most on the kernel of the target."""

from functools import lru_cache
from itertools import count

import numpy as np

from fsel.errors import DataError, format_parameter
from fsel.linalg.storage import CACHE_BLOCK_VALUES, iter_chunk_slices, to_float64
from fsel.preprocessing.folds import assign_stratified_folds
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.solvers.stepwise import search_backward, search_forward
from fsel.utils.array_types import Array
from fsel.utils.memory import require_memory
from fsel.utils.threads import limit_blas_to_one_thread, map_parallel

_MIN_SAMPLES = 4
_MAX_DOUBLE_PRECISION_OPERATIONS = 2e8  # n × block size × d
# The largest exponent 2γa² for which the series is fast and accurate, and for which the sparse sum cannot overflow.
_MAX_SERIES_EXPONENT = 4.0
_MAX_SPARSE_EXPONENT = 15.0
_MAX_SPARSE_DENSITY = 0.1
_SERIES_TOLERANCES = {4: 1e-4, 8: 1e-9}  # relative to the bound on the first term, by item size


def select_hsic(
    context: SelectorContext, direction: str, kernel: str, step: float, block: int
) -> SelectorResult:
    n, d = context.X.shape
    if n < _MIN_SAMPLES:
        raise DataError(f"hsic needs at least {_MIN_SAMPLES} samples, but there are {n}.")
    dtype = np.dtype(np.float32 if n * min(block, n) * d > _MAX_DOUBLE_PRECISION_OPERATIONS else np.float64)
    require_memory(
        dtype.itemsize * n * (2 * d + 4 * min(block, n)), "hsic", f"Lower {format_parameter('block')}."
    )
    X = context.X.centered.rescale_columns(context.X.variances.mean() ** -0.5)
    n_blocks = -(-n // block)
    block_ids = assign_stratified_folds(
        context.y, n_blocks, context.workspace.draw_random_rows(1, context.seed)[:, 0]
    )

    def build_block(block_id: int) -> _SampleBlock:
        rows = np.flatnonzero(block_ids == block_id)
        features = np.ascontiguousarray((X if n_blocks == 1 else X.take(rows=rows)).to_dense().T, dtype)
        return _SampleBlock(features, _compute_target_kernel(context, rows))

    with limit_blas_to_one_thread():
        blocks = list(map_parallel(build_block, range(n_blocks)))
    if kernel == "linear":
        return SelectorResult(
            np.mean([sample_block.compute_linear_hsic() for sample_block in blocks], axis=0)
        )
    sign = 1 if direction == "forward" else -1

    def compute_gains(subset: Array, candidates: Array) -> Array:
        def compute_changes(sample_block: _SampleBlock) -> Array:
            return sample_block.compute_changes(subset, candidates, sign)

        if n_blocks == 1:
            return sign * compute_changes(blocks[0])
        with limit_blas_to_one_thread():
            return to_float64(sign * np.mean(list(map_parallel(compute_changes, blocks)), axis=0))

    if sign > 0:
        return SelectorResult(*search_forward(compute_gains, d, context.greedy_step_count, step))
    return SelectorResult(*search_backward(compute_gains, d, step))


def _compute_target_kernel(context: SelectorContext, rows: Array) -> Array:
    y = context.y
    if not context.n_classes:
        return to_float64(np.exp(-np.square(y[rows, None] - y[rows]) / (2 * y.var())))
    sizes = np.bincount(y)
    encoded = np.where(y[rows, None] == np.arange(context.n_classes), 1 / sizes, -1 / (len(y) - sizes))
    return to_float64(encoded @ encoded.T)


class _SampleBlock:
    """Samples with the weights W for which their unbiased HSIC is `weight_scale`·Σ W∘K."""

    def __init__(self, features: Array, target_kernel: Array) -> None:
        n = features.shape[1]
        # Subtracting the median changes no distance, and restores the zeros of a sparse feature.
        features -= np.sort(features, axis=1)[:, n // 2, None]
        self.features = features
        self.max_squares = to_float64(np.abs(features).max(axis=1)) ** 2
        self.nonzero_counts = np.count_nonzero(features, axis=1)
        self.is_sparse = self.nonzero_counts <= _MAX_SPARSE_DENSITY * n
        self.sparse_starts = np.append(0, np.cumsum(self.nonzero_counts * self.is_sparse))
        self.sparse_rows = np.nonzero(features[self.is_sparse])[1].astype(np.int32)

        np.fill_diagonal(target_kernel, 0)
        sums = target_kernel.sum(axis=0)
        weights = target_kernel + sums.sum() / ((n - 1) * (n - 2)) - (sums + sums[:, None]) / (n - 2)
        np.fill_diagonal(weights, 0)
        max_weight = float(np.abs(weights).max()) or 1.0
        self.weights, self.weight_scale = (
            (weights / max_weight).astype(features.dtype),
            max_weight / (n * (n - 3)),
        )
        self._gram = np.zeros((n, n), features.dtype)
        self._in_gram, self._peak_subset_size = np.zeros(len(features), bool), 0

    def compute_linear_hsic(self) -> Array:
        return to_float64(self.weight_scale * _compute_quadratic_forms(self.weights, self.features))

    def compute_changes(self, subset: Array, candidates: Array, sign: int) -> Array:
        """Return the change in HSIC when each candidate is added (sign 1) or removed (sign −1), at the new width."""
        gamma = 1 / (2 * max(len(subset) + sign, 1))
        exponents = self._update_gram(subset) * (2 * gamma)
        half_diagonal = exponents.diagonal() / 2
        exponents -= half_diagonal
        exponents -= half_diagonal[:, None]
        form = np.exp(exponents)
        form *= self.weights
        row_sums = form @ np.ones(len(form), form.dtype)

        max_exponents = 2 * gamma * self.max_squares[candidates]
        use_sparse = self.is_sparse[candidates] & (max_exponents <= _MAX_SPARSE_EXPONENT)
        use_series = ~use_sparse & (max_exponents <= _MAX_SERIES_EXPONENT)
        changes = np.empty(len(candidates))
        changes[use_sparse] = self._sum_nonzero_pairs(form, row_sums, candidates[use_sparse], sign * gamma)
        by_exponent = np.flatnonzero(use_series)[np.argsort(-max_exponents[use_series], kind="stable")]
        for span in iter_chunk_slices(len(by_exponent), len(form), 2 * CACHE_BLOCK_VALUES):
            batch = by_exponent[span]
            features = self.features[candidates[batch]]
            changes[batch] = _sum_series(form, row_sums, features, max_exponents[batch], sign * gamma)
        for index in np.flatnonzero(~use_sparse & ~use_series):
            feature = self.features[candidates[index]]
            rows = np.flatnonzero(feature)
            kernel = np.exp(
                np.minimum(exponents[rows] - sign * gamma * np.square(feature - feature[rows, None]), 0)
            )
            changes[index] = (self.weights[rows] * kernel - form[rows]).sum(axis=0) @ (2.0 - (feature != 0))
        return to_float64(self.weight_scale * changes)

    def _update_gram(self, subset: Array) -> Array:
        """Return the Gram matrix of `subset`. It is rebuilt when the subset has halved, to limit cancellation."""
        if 2 * len(subset) <= self._peak_subset_size:
            self._gram[:], self._in_gram[:], self._peak_subset_size = 0, False, 0
        in_subset = np.zeros_like(self._in_gram)
        in_subset[subset] = True
        if len(added := self.features[in_subset & ~self._in_gram]):
            self._gram += added.T @ added
        if len(removed := self.features[~in_subset & self._in_gram]):
            self._gram += (-removed.T) @ removed
        self._in_gram, self._peak_subset_size = in_subset, max(self._peak_subset_size, len(subset))
        return self._gram

    def _sum_nonzero_pairs(self, form: Array, row_sums: Array, features: Array, gamma: float) -> Array:
        """Return Σ_il form_il·h(a_i − a_l), with h(x) = exp(−γx²) − 1, from the non-zero values of each feature a."""
        sums, counts = np.zeros(len(features)), self.nonzero_counts[features]
        for size in np.unique(counts[counts > 0]).tolist():
            members, (first, second) = np.flatnonzero(counts == size), _get_pair_indices(size)
            rows = self.sparse_rows[self.sparse_starts[features[members]] + np.arange(size)[:, None]]
            values = self.features[features[members], rows]
            against_zero = np.expm1(-gamma * np.square(values))
            corrections = np.expm1(-gamma * np.square(values[first] - values[second]))
            corrections -= against_zero[first] + against_zero[second]
            corrections *= form.take((rows * len(form))[first] + rows[second])
            sums[members] = 2 * ((against_zero * row_sums[rows]).sum(axis=0) + corrections.sum(axis=0))
        return sums


@lru_cache(maxsize=128)
def _get_pair_indices(size: int) -> tuple[Array, Array]:
    return np.triu_indices(size, 1)


def _compute_quadratic_forms(form: Array, vectors: Array) -> Array:
    """Return v'·form·v for each row v."""
    return to_float64(np.vecdot(vectors @ form, vectors))


def _sum_series(form: Array, row_sums: Array, features: Array, max_exponents: Array, gamma: float) -> Array:
    """Return Σ_il form_il·(exp(−γ(a_i − a_l)²) − 1) for each row a, with `max_exponents` descending.

    The exponential is e^(−γa_i²)·e^(−γa_l²)·Σ_t (2γ·a_i·a_l)^t/t!, so each term is one matrix product.
    """
    powers = np.expm1(-gamma * np.square(features))
    total: Array = 2 * (powers @ row_sums) + _compute_quadratic_forms(form, powers)
    powers += 1
    scaled, relative_bounds, coefficient = features * abs(2 * gamma) ** 0.5, np.ones(len(features)), 1.0
    for term in count(1):
        if not (n_active := int((relative_bounds > _SERIES_TOLERANCES[form.itemsize]).sum())):
            break
        coefficient *= np.sign(gamma) / term
        powers[:n_active] *= scaled[:n_active]
        total[:n_active] += coefficient * _compute_quadratic_forms(form, powers[:n_active])
        relative_bounds *= max_exponents / (term + 1)
    return total
