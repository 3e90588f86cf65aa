"""A compact sequence of names, for millions of samples."""

from collections.abc import Iterable, Iterator, Sequence
from typing import overload

import numpy as np

from fsel.utils.array_types import Array

CHUNK_NAMES = 2**16


class NameArray(Sequence[str]):
    """Strings in a NumPy array, which takes about 55 bytes less for each than a list."""

    def __init__(self, names: Array) -> None:
        self._names = names

    @classmethod
    def from_chunks(cls, chunks: Iterable[list[str]], count: int) -> "NameArray":
        names, start = np.empty(count, np.dtypes.StringDType()), 0
        for chunk in chunks:
            names[start : start + len(chunk)] = chunk
            start += len(chunk)
        return cls(names)

    def __len__(self) -> int:
        return len(self._names)

    @overload
    def __getitem__(self, key: int) -> str: ...

    @overload
    def __getitem__(self, key: slice) -> list[str]: ...

    def __getitem__(self, key: int | slice) -> str | list[str]:
        selected: str | list[str] = self._names[key].tolist() if isinstance(key, slice) else self._names[key]
        return selected

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, Sequence) and list(self) == list(other))

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), CHUNK_NAMES):
            yield from self[start : start + CHUNK_NAMES]


def take_names(names: Sequence[str], indices: Array) -> Sequence[str]:
    if isinstance(names, NameArray):
        return NameArray(names._names[indices])
    return [names[index] for index in indices.tolist()]
