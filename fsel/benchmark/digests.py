"""SHA-256 digests of the code and the data that results depend on."""

import hashlib
import json
import pickle
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
from scipy import sparse

from fsel.dataset import Dataset
from fsel.linalg.storage import iter_chunk_slices
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.preprocessing.steps import FittedSteps
from fsel.utils.array_types import Array

PACKAGE_DIRECTORY = Path(__file__).parents[1]
# conda-forge distributes faiss under its plain name.
NUMERIC_DISTRIBUTIONS = ("numpy", "scipy", "scikit-learn", "faiss-cpu", "faiss")
# Path prefixes of code that cannot change a stored result. The data digest covers what `io` reads.
_PRESENTATION_CODE = ("cli/", "reporting/", "io/", "benchmark/report", "benchmark/result")
_FILE_SOURCE_KEYS = ("files", "sha256", "evidence")  # keys of Dataset.source that name or identify files
_KEY_LENGTH = 32


def compute_key(*parts: object) -> str:
    """Return a digest of JSON-serializable `parts`."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:_KEY_LENGTH]


def compute_subset_key(features: Array) -> str:
    """Return a digest of feature indices that does not depend on their order."""
    return hashlib.sha256(np.sort(features).astype("<i8").tobytes()).hexdigest()[:_KEY_LENGTH]


@cache
def compute_code_digest() -> str:
    """Return a digest of fsel's numeric source files and of the versions of the numeric libraries."""
    paths = {path.relative_to(PACKAGE_DIRECTORY).as_posix(): path for path in PACKAGE_DIRECTORY.rglob("*.py")}
    sources = {
        name: path.read_text("utf-8")
        for name, path in paths.items()
        if not name.startswith(_PRESENTATION_CODE)
    }
    return compute_key(sources, {name: _get_version(name) for name in NUMERIC_DISTRIBUTIONS})


def _get_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def compute_data_digest(data: PreprocessedData) -> str:
    """Return a digest of every field of `data`, except the paths of the files that it came from."""
    digest = hashlib.sha256()
    for chunk in _iter_bytes(data):
        digest.update(len(chunk).to_bytes(8, "little"))
        digest.update(chunk)
    return digest.hexdigest()[:_KEY_LENGTH]


def _iter_bytes(value: object) -> Iterator[bytes]:
    """Serialize `value` in bounded chunks. Unlike a pickle, the bytes do not depend on object identity."""
    yield type(value).__name__.encode()
    if isinstance(value, Dataset):
        source = {key: item for key, item in value.source.items() if key not in _FILE_SOURCE_KEYS}
        value = replace(value, source=source, notes=[])
    elif isinstance(value, FittedSteps):
        value = value.plan  # with the raw values, it determines the fit up to rounding
    if isinstance(value, np.ndarray):
        yield repr((value.dtype.str, value.shape)).encode()
        rows = np.atleast_1d(value)
        for span in iter_chunk_slices(len(rows), rows[0].size) if rows.size else ():
            yield repr(rows[span].tolist()).encode() if value.dtype.hasobject else rows[span].tobytes()
    elif isinstance(value, sparse.csr_array):
        yield from _iter_bytes((value.shape, value.data, value.indices, value.indptr))
    elif is_dataclass(value):
        yield from _iter_bytes({item.name: getattr(value, item.name) for item in fields(value)})
    elif isinstance(value, Mapping):
        yield from _iter_bytes(list(value.items()))
    elif isinstance(value, list | tuple):
        yield repr(len(value)).encode()
        for item in value:
            yield from _iter_bytes(item)
    else:
        yield repr(value).encode() if isinstance(value, str | int | float | None) else pickle.dumps(value)
