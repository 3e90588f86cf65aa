"""Exception types, and formatting functions for their messages."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

_SHORT_FLAGS = {"k": "-k", "params": "-p", "clusters": "-c"}
_uses_cli_spelling = False


class FselError(ValueError):
    """Base class of expected failures. The message names the cause and the fix."""

    exit_code = 1


class DataError(FselError):
    """Invalid input data, or a computation that failed on it."""


class MemoryLimitError(DataError):
    """An allocation that exceeds the memory limit of this process."""


class UsageError(FselError):
    """An option or a combination of options that is invalid for any data."""

    exit_code = 2


class FselWarning(UserWarning):
    """A condition that does not stop the run but can affect how its result is interpreted."""


@contextmanager
def use_cli_spelling() -> Iterator[None]:
    """Make `format_option` return command-line flags instead of Python keywords, in all threads."""
    global _uses_cli_spelling
    previous, _uses_cli_spelling = _uses_cli_spelling, True
    try:
        yield
    finally:
        _uses_cli_spelling = previous


def is_cli_spelling() -> bool:
    return _uses_cli_spelling


def format_option(name: str, value: object = None) -> str:
    """Spell the option with Python keyword `name` as the caller's interface does.

    ("target_type", "classes") gives `--target-type classes` or `target_type='classes'`. An uppercase `value`,
    such as "FILE", is a placeholder and is not quoted.
    """
    if _uses_cli_spelling:
        flag = _SHORT_FLAGS.get(name, "--" + name.replace("_", "-"))
        return flag if value is None or value is True else f"{flag} {value}"
    if value is None:
        return f"`{name}`"
    return f"{name}={value}" if str(value).isupper() else f"{name}={value!r}"


def format_parameter(name: str, value: object = None) -> str:
    """Spell a method's parameter as the caller's interface does: `-p alpha=1` or `alpha=1`."""
    if _uses_cli_spelling:
        return f"-p {name}" if value is None else f"-p {name}={value}"
    return format_option(name, value)


def format_list(items: Iterable[object], max_items: int = 8) -> str:
    """Join the first `max_items` items with commas, followed by the count of the remaining items."""
    texts = [str(item) for item in items]
    remainder = f" and {len(texts) - max_items:,} more" if len(texts) > max_items else ""
    return ", ".join(texts[:max_items]) + remainder


def format_unknown_choice(kind: str, name: str, choices: Sequence[str]) -> str:
    """Build the message for a `name` that is not in `choices`, suggesting the most similar choice."""
    from difflib import get_close_matches

    choices_by_key = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(name.casefold(), choices_by_key, n=1)
    suggestion = f" Did you mean {choices_by_key[matches[0]]!r}?" if matches else ""
    candidates = f" Choose from: {format_list(choices, 70)}." if choices else f" No {kind} is available."
    return f"Unknown {kind} {name!r}.{suggestion}{candidates}"


def format_missing_extra(feature: str, extra: str) -> str:
    """Build the message for a `feature` whose optional dependency group `extra` is not installed."""
    return f"{feature} needs fsel's {extra} extra: run `pip install '.[{extra}]'` in fsel's source directory."


@contextmanager
def name_file_in_errors(source: object) -> Iterator[None]:
    """If `source` is a path, prefix it to the message of a DataError from the block that does not contain it."""
    try:
        yield
    except DataError as error:
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else "-"
        if path != "-" and path not in str(error):
            error.args = (f"{path}: {error}",)
        raise
