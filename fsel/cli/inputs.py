"""The inputs of a command: their options, and their protection from being overwritten."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fsel.cli.console import show_progress
from fsel.cli.options import Options
from fsel.errors import name_file_in_errors
from fsel.io.atomic import check_outputs
from fsel.io.config import LoadConfig
from fsel.preprocessing.config import PreprocessingConfig

if TYPE_CHECKING:
    from fsel.dataset import Dataset
    from fsel.preprocessing.pipeline import PreprocessedData

_INPUT_PATH_OPTIONS = (
    "labels",
    "feature_annotations",
    "include",
    "exclude",
    "ranking",
    "test",
    "test_labels",
)


@dataclass
class CommandInputs:
    """Construction validates the options and the output paths and reads the feature lists, but no data."""

    load_config: LoadConfig
    preprocessing_config: PreprocessingConfig
    outputs: Sequence[str | Path | None]

    @classmethod
    def from_options(
        cls, options: Options, files: Sequence[str], outputs: Sequence[str | Path | None]
    ) -> "CommandInputs":
        load_config = LoadConfig.from_options(options)
        list_paths = {name: Path(options[name]) for name in ("include", "exclude") if options.get(name)}
        preprocessing_config = PreprocessingConfig.from_options(options | list_paths)
        check_outputs(outputs, [*files, *(options.get(name) for name in _INPUT_PATH_OPTIONS)])

        from fsel.io.ranking_file import read_feature_options

        return cls(load_config, read_feature_options(preprocessing_config), outputs)

    def load_dataset(self, path: str, *, may_stream: bool = False) -> "Dataset":
        from fsel.io.load import load_dataset

        with show_progress(f"Reading {path}"), name_file_in_errors(path):
            dataset = load_dataset(path, self.load_config, may_stream=may_stream)
        check_outputs(self.outputs, dataset.source["files"])
        return dataset

    def load_and_preprocess(self, path: str) -> "PreprocessedData":
        return self.preprocess_dataset(self.load_dataset(path), path)

    def preprocess_dataset(self, dataset: "Dataset", path: str) -> "PreprocessedData":
        from fsel.preprocessing.pipeline import preprocess_dataset

        with show_progress("Preprocessing"), name_file_in_errors(path):
            return preprocess_dataset(dataset, self.preprocessing_config)
