"""The names of data sets, external rankings and baselines in a benchmark's outputs. Imports no NumPy."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from fsel.errors import UsageError, format_option

DATASET_PLACEHOLDER = "{dataset}"
ALL, RANDOM, RANDOM_DRAW, RANDOM_BEST = BASELINES = ("all", "random", "random-draw", "random-best")


def build_dataset_names(paths: Sequence[str]) -> list[str]:
    """Return each file's name without its extension, or the shortest part of its path that is unique."""
    absolute_paths = [Path(os.path.abspath("stdin" if path == "-" else path)) for path in paths]
    for path, absolute_path in zip(paths, absolute_paths, strict=True):
        if absolute_paths.count(absolute_path) > 1:
            raise UsageError(f"{path} is given twice.")
    candidates = [_list_candidate_names(path) for path in absolute_paths]
    return [
        next((name for name in names if sum(name in others for others in candidates) == 1), names[-1])
        for names in candidates
    ]


def _list_candidate_names(path: Path) -> list[str]:
    """Return the possible names of the data set at the absolute `path`, shortest first."""
    is_compressed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip")
    stem = path.name if path.is_dir() else Path(path.stem).stem if is_compressed else path.stem
    directories = path.parent.parts[1:]
    prefixes = (
        "".join(f"{part}/" for part in directories[start:]) for start in range(len(directories), -1, -1)
    )
    return [*(prefix + name for prefix in prefixes for name in (stem, path.name)), str(path)]


def parse_ranking_patterns(texts: Iterable[str], reserved_names: Collection[str]) -> dict[str, str]:
    """Parse strings of the form [NAME=]FILE into {name: path pattern}."""
    patterns: dict[str, str] = {}
    for text in texts:
        name, separator, pattern = text.partition("=")
        if not separator or "/" in name or os.path.exists(text):
            pattern, path = text, Path(text.removesuffix(".gz"))
            name = path.stem.replace(DATASET_PLACEHOLDER, "").strip("._- ") or path.parent.name
        name = name or "ranking"
        name = f"{name} ranking" if name in reserved_names else name
        if name in patterns:
            raise UsageError(
                f"Two rankings are called {name!r}. Name them with {format_option('ranking', 'NAME=FILE')}."
            )
        patterns[name] = pattern
    return patterns
