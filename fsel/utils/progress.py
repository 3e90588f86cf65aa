"""A hook through which long loops report progress. The command line installs a display for it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
# Called with (items, description, total). Yields the items.
ProgressDisplay = Callable[[Iterable[Any], str, int], Iterable[Any]]

_display: ContextVar[ProgressDisplay | None] = ContextVar("progress_display", default=None)


@contextmanager
def use_progress_display(display: ProgressDisplay | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def track_progress(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    display = _display.get()
    return items if display is None else display(items, description, total)
