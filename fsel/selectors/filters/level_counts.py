"""Discretized features packed as bits, so that contingency tables come from population counts."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fsel.errors import format_parameter
from fsel.linalg.storage import iter_chunk_slices
from fsel.linalg.workspace import Workspace
from fsel.selectors.filters.discretization import (
    DEFAULT_LEVEL_COUNT,
    discretize_by_deviation,
    discretize_by_quantiles,
    encode_categories,
)
from fsel.utils.array_types import Array
from fsel.utils.memory import require_memory
from fsel.utils.threads import map_parallel

_MAX_CATEGORIES = 10
_MIN_SAMPLES_PER_CATEGORY = 5
_WORD_BITS = 64
_BLOCK_VALUES = 2**23
_BATCH_CELLS = 2**17  # words and table cells in one batch of pairs


class LevelCounts:
    """Mutual information in bits between discretized features f and s and the classes y.

    Bit plane p of a feature marks the samples above level p. The samples are sorted by class, and each class fills
    whole words, so that its counts are sums over its own words.
    """

    def __init__(self, workspace: Workspace, classes: Array, bins: int | None) -> None:
        n_samples, n_features = workspace.shape
        class_sizes = np.unique(classes, return_counts=True)[1]
        word_counts = -(-class_sizes // _WORD_BITS)
        self._word_bounds = [0, *word_counts.cumsum().tolist()]
        padding_before = _WORD_BITS * (word_counts.cumsum() - word_counts) - (
            class_sizes.cumsum() - class_sizes
        )
        self._bit_positions = np.empty(n_samples, np.intp)
        order = np.argsort(classes.astype(np.min_scalar_type(classes.max())), kind="stable")
        self._bit_positions[order] = np.arange(n_samples) + padding_before.repeat(class_sizes)
        self._count_dtype = np.int16 if n_samples < 2**15 else np.int32

        self._bits = self._pack_features(workspace, bins)
        self.n_levels = self._bits.shape[1] + 1
        # Entry [q, p, f] counts the samples of class q at level p or above. The last level is empty.
        self._cumulative: Array = np.zeros(
            (len(class_sizes), self.n_levels + 1, n_features), self._count_dtype
        )
        self._cumulative[:, 0] = class_sizes[:, None]
        self._sum_by_class(np.bitwise_count(self._bits), self._cumulative[:, 1:-1])
        self._total_cumulative = self._cumulative.sum(axis=0, keepdims=True, dtype=self._count_dtype)

        probabilities = np.arange(1, n_samples + 1) / n_samples
        self._entropy_terms = np.append(0, -probabilities * np.log2(probabilities))  # by count
        self._class_entropy = float(self._entropy_terms[class_sizes].sum())
        cells = self._cumulative[:, :-1] - self._cumulative[:, 1:]
        self._entropies = self._compute_entropy(cells.sum(axis=0, dtype=self._count_dtype))
        self.relevance = _round_information(
            self._entropies + self._class_entropy - self._compute_entropy(cells)
        )
        pair_cost = (len(self._bits) + 4 * len(class_sizes)) * self.n_levels**2
        self.batch_size = max(1, 4 * _BATCH_CELLS // pair_cost)

    def compute_redundancy(self, features: Array | None, others: Array | int) -> Array:
        """Return I(f; s) for parallel arrays of features, or for all features (None) and a single other one."""

        def compute_batch(first: Array | slice, second: Array | slice) -> Array:
            joint_entropy = self._compute_entropy(self._count_cells(first, second, by_class=False))
            return _round_information(self._entropies[first] + self._entropies[second] - joint_entropy)

        return self._map_batches(compute_batch, features, others)

    def compute_joint_relevance(self, features: Array | None, others: Array | int) -> Array:
        """Return I(f, s; y), with the arguments of `compute_redundancy`."""

        def compute_batch(first: Array | slice, second: Array | slice) -> Array:
            cells = self._count_cells(first, second, by_class=True)
            joint_entropy = self._compute_entropy(cells.sum(axis=0, dtype=self._count_dtype))
            return _round_information(joint_entropy + self._class_entropy - self._compute_entropy(cells))

        return self._map_batches(compute_batch, features, others)

    def _map_batches(
        self,
        function: Callable[[Array | slice, Array | slice], Array],
        features: Array | None,
        others: Array | int,
    ) -> Array:
        def run_batch(span: slice) -> Array:
            second = others[span] if isinstance(others, np.ndarray) else slice(others, others + 1)
            return function(span if features is None else features[span], second)

        spans = iter_chunk_slices(len(self.relevance if features is None else features), 1, self.batch_size)
        return np.concatenate(list(map_parallel(run_batch, spans)))

    def _count_cells(self, first: Array | slice, second: Array | slice, by_class: bool) -> Array:
        """Return contingency tables of shape (classes or 1, levels, levels, pairs), by inclusion and exclusion."""
        shared = np.bitwise_count(
            _take_features(self._bits, first)[:, None] & _take_features(self._bits, second)[:, :, None]
        )
        marginals = self._cumulative if by_class else self._total_cumulative
        table: Array = np.zeros(
            (len(marginals), self.n_levels + 1, self.n_levels + 1, shared.shape[-1]), self._count_dtype
        )
        table[:, 0], table[:, :, 0] = _take_features(marginals, first), _take_features(marginals, second)
        if by_class:
            self._sum_by_class(shared, table[:, 1:-1, 1:-1])
        else:
            shared.sum(axis=0, dtype=self._count_dtype, out=table[0, 1:-1, 1:-1])
        by_level = table[:, :-1] - table[:, 1:]
        cells: Array = by_level[:, :, :-1] - by_level[:, :, 1:]
        return cells

    def _sum_by_class(self, by_word: Array, out: Array) -> None:
        if len(by_word) == len(out):
            out[...] = by_word
            return
        for code, (start, stop) in enumerate(pairwise(self._word_bounds)):
            by_word[start:stop].sum(axis=0, dtype=self._count_dtype, out=out[code])

    def _compute_entropy(self, cells: Array) -> Array:
        """Return the entropy of the table at each index of the last axis."""
        entropy: Array = self._entropy_terms.take(cells.reshape(-1, cells.shape[-1]), mode="clip").sum(axis=0)
        return entropy

    def _pack_features(self, workspace: Workspace, bins: int | None) -> Array:
        """Return the bit planes, of shape (words, levels − 1, features). Data that is already discrete is not cut."""
        n_samples, n_features = workspace.shape
        plane_bytes = 16 * self._word_bounds[-1] * n_features
        require_memory(
            plane_bytes * (bins or DEFAULT_LEVEL_COUNT), "Counting", f"Lower {format_parameter('bins')}."
        )
        packed_blocks: list[Array] = []
        if bins is None:
            max_count = min(_MAX_CATEGORIES, n_samples // _MIN_SAMPLES_PER_CATEGORY)
            for _, block in workspace.iter_readonly_blocks(_BLOCK_VALUES):
                if (levels := encode_categories(block, max_count)) is None:
                    packed_blocks.clear()
                    break
                packed_blocks.append(self._pack_levels(levels, int(levels.max())))
        if not packed_blocks:
            for span, block in workspace.iter_readonly_blocks(_BLOCK_VALUES):
                if bins is None:
                    levels = discretize_by_deviation(block, workspace.moments.take(span))
                else:
                    levels = discretize_by_quantiles(block, bins)
                packed_blocks.append(self._pack_levels(levels, (bins or DEFAULT_LEVEL_COUNT) - 1))
        n_planes = max(bits.shape[1] for bits in packed_blocks)
        return np.concatenate(
            [np.pad(bits, [(0, 0), (0, n_planes - bits.shape[1]), (0, 0)]) for bits in packed_blocks], 2
        )

    def _pack_levels(self, levels: Array, n_planes: int) -> Array:
        """Shifts whole rows of bytes, which is several times as fast as `np.packbits` along the first axis."""
        n_words, width = self._word_bounds[-1], levels.shape[1]
        padded = np.zeros((n_words * _WORD_BITS, width), np.uint8)
        padded[self._bit_positions] = levels
        by_bit = padded.reshape(-1, 8, width)
        packed = np.empty((n_words, n_planes, width, 8), np.uint8)
        for plane in range(n_planes):
            octets = np.zeros((8 * n_words, width), np.uint8)
            for bit in range(8):
                octets += octets
                octets += (by_bit[:, bit] > plane).view(np.uint8)
            for byte in range(8):
                packed[:, plane, :, byte] = octets[byte::8]
        return packed.view(np.uint64)[..., 0]


def _take_features(values: Array, features: Array | slice) -> Array:
    return values[..., features] if isinstance(features, slice) else values.take(features, axis=-1)


def _round_information(information: Array) -> Array:
    """Round to multiples of 2⁻⁴⁰, so that equal tables give equal values and sums of values are exact."""
    rounded: Array = np.maximum(information + 2.0**12 - 2.0**12, 0)
    return rounded
