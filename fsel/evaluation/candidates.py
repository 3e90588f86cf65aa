"""What an evaluation compares: methods, fixed rankings and the baselines, each as a source of feature subsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fsel.errors import DataError, format_option
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selection.config import SelectionConfig
from fsel.selection.pipeline import select_features, select_features_for_sizes
from fsel.selection.runner import get_max_subset_size
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note, add_warning

RANDOM_SUBSET_COUNT = 5


@dataclass(frozen=True)
class Subsets:
    """The subsets of one candidate. Each entry gives a row of results, pooled over its subsets."""

    entries: list[list[Array]]
    rankings: Sequence[Ranking] = ()

    def require_features(self, candidate_name: str) -> None:
        if not all(len(subset) for entry in self.entries for subset in entry):
            raise DataError(
                f"{candidate_name} selected no feature, so there is nothing to evaluate. Give "
                f"{format_option('k', 'N')}."
            )


class Candidate(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def ks(self) -> Sequence[int] | None:
        """The size of each entry, or None for a single entry whose size is chosen from the data."""

    def select_subsets(self, train: PreprocessedData) -> Subsets: ...


@dataclass(frozen=True)
class MethodCandidate:
    config: SelectionConfig
    ks: Sequence[int] | None

    @property
    def name(self) -> str:
        return self.config.method.name

    def select_subsets(self, train: PreprocessedData) -> Subsets:
        """A fold can have fewer usable features than a requested size. The subset then holds all of them."""
        if self.ks is None:
            rankings = [select_features(train, self.config, "auto")[0]]
        else:
            sizes = [min(k, get_max_subset_size(train, self.config)) for k in self.ks]
            rankings_by_size = select_features_for_sizes(train, self.config, sorted(set(sizes)))
            rankings = [rankings_by_size[k] for k in sizes]
        return Subsets([[ranking.indices] for ranking in rankings], rankings)


@dataclass(frozen=True)
class RankingCandidate:
    name: str
    ks: Sequence[int]
    indices: Array

    def select_subsets(self, train: PreprocessedData) -> Subsets:
        return Subsets([[self.indices[:k]] for k in self.ks])


@dataclass(frozen=True)
class AllFeaturesCandidate:
    ks: Sequence[int]
    name: str = "all"

    def select_subsets(self, train: PreprocessedData) -> Subsets:
        return Subsets([[train.usable]])


@dataclass(frozen=True)
class RandomCandidate:
    ks: Sequence[int]
    seed: int
    name: str = "random"

    def select_subsets(self, train: PreprocessedData) -> Subsets:
        return Subsets([draw_random_subsets(train, k, RANDOM_SUBSET_COUNT, self.seed) for k in self.ks])


def report_messages(rankings: Sequence[Ranking]) -> Sequence[Ranking]:
    """Report the notes of the last ranking and the warnings of all. Return the last one as a list of at most one."""
    add_note(*(note for ranking in rankings[-1:] for note in ranking.notes))
    add_warning(*(warning for ranking in rankings for warning in ranking.warnings))
    return rankings[-1:]


def draw_random_subsets(data: PreprocessedData, k: int, n_subsets: int, seed: int) -> list[Array]:
    """Return sorted draws from the usable features. A larger `n_subsets` extends the same sequence of draws."""
    return [np.sort(rng.permutation(data.usable)[:k]) for rng in np.random.default_rng(seed).spawn(n_subsets)]
