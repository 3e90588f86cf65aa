"""Collection of notes and warnings. Any layer adds them, and the interface that made the call reports them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class MessageCollector:
    """Distinct messages in order of arrival. `listener` is called with (text, is_warning) for each."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    listener: Callable[[str, bool], None] | None = None

    def add_message(self, text: str, is_warning: bool) -> None:
        messages = self.warnings if is_warning else self.notes
        if text not in messages:
            messages.append(text)
            if self.listener is not None:
                self.listener(text, is_warning)


_collectors: ContextVar[tuple[MessageCollector, ...]] = ContextVar("collectors", default=())


@contextmanager
def collect_messages(
    *, propagate: bool = True, listener: Callable[[str, bool], None] | None = None
) -> Iterator[MessageCollector]:
    """Collect the messages added inside the block. With `propagate`, enclosing collectors get them too."""
    collector = MessageCollector(listener=listener)
    token = _collectors.set((*(_collectors.get() if propagate else ()), collector))
    try:
        yield collector
    finally:
        _collectors.reset(token)


def add_note(*texts: str) -> None:
    """Report a decision that fsel made. `--quiet` suppresses notes."""
    _add_messages(texts, is_warning=False)


def add_warning(*texts: str) -> None:
    """Report a condition that can affect how the result is interpreted."""
    _add_messages(texts, is_warning=True)


def _add_messages(texts: tuple[str, ...], is_warning: bool) -> None:
    for text in texts:
        for collector in _collectors.get():
            collector.add_message(text, is_warning)
