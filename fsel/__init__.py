"""Feature selection for scientific data.

The public interface is the `fsel` command and the names in `__all__`. Those that need NumPy are imported on
first use, to keep the start-up of the command short.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fsel._version import __version__ as __version__
from fsel.errors import DataError, FselError, FselWarning, UsageError

if TYPE_CHECKING:
    from fsel.api import evaluate, load, rank
    from fsel.dataset import Dataset
    from fsel.estimator import FeatureSelector
    from fsel.ranking import Ranking

__all__ = [
    "DataError",
    "Dataset",
    "FeatureSelector",
    "FselError",
    "FselWarning",
    "Ranking",
    "UsageError",
    "evaluate",
    "load",
    "rank",
]

_MODULES_BY_NAME = {
    "Dataset": "dataset",
    "FeatureSelector": "estimator",
    "Ranking": "ranking",
    "evaluate": "api",
    "load": "api",
    "rank": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'fsel' has no attribute {name!r}")
    return getattr(import_module(f"fsel.{_MODULES_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
