"""The units of work that workers run. A job maps a data set to a record and has no side effects."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from fsel.benchmark.config import replace_grid
from fsel.benchmark.digests import compute_code_digest, compute_key, compute_subset_key
from fsel.benchmark.records import Grid, ScoreBatch, ScoreRecord, SelectionRecord, Setting, SubsetRecord
from fsel.benchmark.store import Description
from fsel.errors import FselError, MemoryLimitError, format_option
from fsel.evaluation.candidates import (
    AllFeaturesCandidate,
    Candidate,
    MethodCandidate,
    RandomCandidate,
    Subsets,
)
from fsel.evaluation.clustering import score_random_subsets, score_subset
from fsel.evaluation.config import EvaluationConfig
from fsel.evaluation.prediction import evaluate_by_cross_validation
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selection.config import SelectionConfig
from fsel.selection.runner import run_method_for_sizes
from fsel.selection.tuning import score_subset_quality
from fsel.utils.array_types import Array
from fsel.utils.messages import collect_messages

Record = TypeVar("Record", covariant=True)


class Job(Protocol[Record]):
    def run(self, data: PreprocessedData) -> Record: ...


@dataclass(frozen=True)
class JobOutcome(Generic[Record]):
    """A record to store, or else the reason for a transient failure, which is not stored."""

    record: Record | None = None
    failure: str = ""
    code_digest: str | None = None  # of the process that computed `record`


def run_job(data: PreprocessedData, job: Job[Record]) -> JobOutcome[Record]:
    code_digest = compute_code_digest()
    try:
        with np.errstate(all="ignore"), collect_messages(propagate=False):
            return JobOutcome(job.run(data), code_digest=code_digest)
    except FselError as error:
        return JobOutcome(failure=str(error))
    except MemoryError:
        return JobOutcome(failure=f"Out of memory. Give the job more, or fewer {format_option('threads')}.")
    except Exception as error:
        return JobOutcome(failure=f"Unexpected {type(error).__name__}: {error}")


@dataclass(frozen=True)
class MethodSetting:
    """A picklable form of a SelectionConfig at one grid point. A method's declaration cannot be pickled."""

    options: Mapping[str, object]  # every option but `params`, with the method by name
    fixed_parameters: Setting
    setting: Setting
    tuning_grid: Grid  # if it is not empty, the setting is tuned over it

    @classmethod
    def from_config(cls, config: SelectionConfig, setting: Setting | None) -> Self:
        """A `setting` of None is tuned over the grid that `config.method` declares."""
        options = {name: getattr(config, name) for name in config.get_option_specs() if name != "params"}
        tuning_grid = config.method.get_grid() if setting is None else {}
        return cls(options | {"method": config.method.name}, config.params, setting or {}, tuning_grid)

    def build_config(self) -> SelectionConfig:
        config = SelectionConfig.from_options(
            {**self.options, "params": self.fixed_parameters | self.setting}
        )
        if not self.tuning_grid:
            return config
        return replace(config, method=replace_grid(config.method, self.tuning_grid), tune=True)

    def describe_inputs(self) -> Description:
        config = self.build_config()
        scale = config.resolved_scale
        return {
            **self.options,
            "scale": scale,
            "parameters": config.parameters,
            "tune": self.tuning_grid or False,
        }


@dataclass(frozen=True)
class SelectionJob:
    """Select features from all samples with one setting of a method, at every k."""

    method: MethodSetting
    ks: tuple[int, ...]

    def describe_inputs(self) -> Description:
        return {**self.method.describe_inputs(), "ks": self.ks}

    def run(self, data: PreprocessedData) -> SelectionRecord:
        record: SelectionRecord = {}
        with _record_time_and_failure(record):
            rankings = run_method_for_sizes(data, self.method.build_config(), self.ks)
        if "failure" not in record:
            record["subsets"] = [self._build_record(data, rankings[k]) for k in self.ks]
        return record

    def _build_record(self, data: PreprocessedData, ranking: Ranking) -> SubsetRecord:
        if ranking.is_degenerate:
            return {"degenerate": "Most of the features tie, and would be selected by their index."}
        features = np.sort(ranking.indices)
        config = replace(self.method, setting={}).build_config()
        method_key = compute_key(self.method.options, self.method.fixed_parameters)
        quality = data.workspace.get_or_compute(
            ("quality", method_key, compute_subset_key(features)),
            lambda: float(score_subset_quality(data, config, features)),
        )
        return {"features": features.tolist(), "quality": quality, "converged": ranking.converged}


@dataclass(frozen=True)
class ScoringJob:
    """Score feature subsets by clustering."""

    subsets: Mapping[str, Array | int]  # by key: feature indices, or the size of the random baseline
    evaluation: EvaluationConfig

    def run(self, data: PreprocessedData) -> ScoreBatch:
        return {key: self._score_subset(data, subset) for key, subset in self.subsets.items()}

    def _score_subset(self, data: PreprocessedData, subset: Array | int) -> ScoreRecord:
        start = time.thread_time()
        if isinstance(subset, int):
            scores = score_random_subsets(data, subset, self.evaluation)
        else:
            scores = score_subset(data, subset, self.evaluation)
        return {"scores": scores, "seconds": time.thread_time() - start}


@dataclass(frozen=True)
class FixedSubsets:
    """A candidate whose subsets do not depend on the training samples: an external ranking or a random draw."""

    subsets: Mapping[int, Array]  # by k
    name: str = "fixed"

    @property
    def ks(self) -> Sequence[int]:
        return list(self.subsets)

    def select_subsets(self, train: PreprocessedData) -> Subsets:
        return Subsets([[features] for features in self.subsets.values()])


@dataclass(frozen=True)
class ValidationJob:
    """Cross-validate one candidate at every k, with preprocessing and selection inside each fold."""

    source: MethodSetting | FixedSubsets | AllFeaturesCandidate | RandomCandidate
    ks: tuple[int, ...]
    evaluation: EvaluationConfig

    def describe_inputs(self) -> Description:
        inputs = {"ks": self.ks, "evaluation": asdict(self.evaluation)}
        if isinstance(self.source, MethodSetting):
            return {**self.source.describe_inputs(), **inputs}
        subsets = self.source.subsets.values() if isinstance(self.source, FixedSubsets) else ()
        return {"method": self.source.name, "subset_keys": list(map(compute_subset_key, subsets)), **inputs}

    def run(self, data: PreprocessedData) -> SelectionRecord:
        source = self.source
        candidate: Candidate = (
            MethodCandidate(source.build_config(), self.ks) if isinstance(source, MethodSetting) else source
        )
        record: SelectionRecord = {}
        with _record_time_and_failure(record):
            record["subsets"] = [
                {"scores": {name: float(value) for name, value in row.items() if name not in ("method", "k")}}
                for row in evaluate_by_cross_validation(data, [candidate], self.evaluation, baseline_ks=None)
            ]
        return record


@contextmanager
def _record_time_and_failure(record: SelectionRecord) -> Iterator[None]:
    """Set `seconds` to the CPU time of the block, and `failure` if it raises an error that would recur."""
    start = time.thread_time()
    try:
        yield
    except MemoryLimitError:
        raise
    except FselError as error:
        record["failure"] = str(error)
    record["seconds"] = time.thread_time() - start
