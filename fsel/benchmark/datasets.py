"""The data sets of a benchmark, with the external rankings of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fsel.benchmark.config import BenchmarkConfig
from fsel.benchmark.digests import compute_data_digest
from fsel.benchmark.names import DATASET_PLACEHOLDER
from fsel.errors import DataError, name_file_in_errors
from fsel.evaluation.clustering import get_cluster_count
from fsel.evaluation.config import EvaluationConfig
from fsel.evaluation.cross_validation import draw_folds
from fsel.evaluation.pipeline import match_ranking
from fsel.evaluation.prediction import require_task_target
from fsel.io.atomic import check_outputs
from fsel.io.ranking_file import read_ranking
from fsel.prediction.subjects import attach_subjects
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.selection.checks import check_subset_size
from fsel.selection.config import get_default_subset_sizes
from fsel.utils.array_types import Array
from fsel.utils.messages import add_note, add_warning, collect_messages

DataLoader = Callable[[str], PreprocessedData]  # reads and preprocesses the file at a path


@dataclass
class BenchmarkDataset:
    name: str
    data: PreprocessedData
    ks: Sequence[int]
    rankings: dict[str, Array] = field(default_factory=dict)  # feature indices from other tools, by name
    messages: list[str] = field(default_factory=list)  # from reading and preprocessing

    @cached_property
    def digest(self) -> str:
        return compute_data_digest(self.data)

    @property
    def n_bytes(self) -> int:
        """The size of the values in float64, with their indices if they are sparse."""
        X = self.data.dataset.X
        return X.size * (8 if isinstance(X, np.ndarray) else 12)

    def copy_data_for_worker(self) -> PreprocessedData:
        """Return a shallow copy of `data` without its cached properties."""
        return replace(self.data)


def load_datasets(
    config: BenchmarkConfig, load_data: DataLoader, index_base: int | None
) -> list[BenchmarkDataset]:
    """Read and validate every data set and ranking. Each message is prefixed with its data set's name."""
    datasets = []
    for name, path in config.dataset_paths.items():
        with name_file_in_errors(path), collect_messages(propagate=False) as messages:
            data = load_data(path)
            _check_target(data, config.evaluation)
            dataset = BenchmarkDataset(name, data, config.k or get_default_subset_sizes(len(data.usable)))
            for k in (min(dataset.ks), max(dataset.ks)):
                check_subset_size(data, k)
            for method, pattern in config.ranking_patterns.items():
                dataset.rankings[method] = _read_ranking(dataset, pattern, config, index_base)
        add_note(*(f"{name}: {text}" for text in messages.notes))
        add_warning(*(f"{name}: {text}" for text in messages.warnings))
        dataset.messages = messages.notes + messages.warnings
        datasets.append(dataset)
    return datasets


def _check_target(data: PreprocessedData, evaluation: EvaluationConfig) -> None:
    """Raise DataError unless the labels suit the task. For cross-validation, also report the subjects."""
    require_task_target(data, evaluation.task)
    if evaluation.task == "cluster":
        get_cluster_count(data, evaluation)
    else:
        draw_folds(attach_subjects(data), evaluation)


def _read_ranking(
    dataset: BenchmarkDataset, pattern: str, config: BenchmarkConfig, index_base: int | None
) -> Array:
    path = pattern.replace(DATASET_PLACEHOLDER, dataset.name)
    if config.output_directory.is_dir():
        check_outputs(config.output_paths, [path])
    features = read_ranking(path, index_base)
    if path == pattern and len(config.dataset_paths) > 1 and dataset.data.dataset.feature_names is None:
        raise DataError(
            f"Its features have no names, so it cannot share the ranking {path} with other data sets. "
            f"Give a file for each, with {DATASET_PLACEHOLDER} in the path."
        )
    return match_ranking(dataset.data, features, dataset.ks)
