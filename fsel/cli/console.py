"""Output of results to stdout or a file, and of messages to stderr. Rich is imported for a terminal only."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from fsel.errors import DataError
from fsel.io.atomic import write_text
from fsel.io.writers.tables import Table, format_cell, format_table, get_table_format
from fsel.utils.messages import collect_messages
from fsel.utils.progress import use_progress_display

_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAX_TERMINAL_ROWS = 1000
_is_quiet = False


def escape_control_characters(text: str, keep: str = "") -> str:
    """Replace control characters other than those in `keep` by escape sequences, which a terminal prints."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def print_message(message: str) -> None:
    """Write one line to stderr. If that fails, the run continues without messages."""
    try:
        print(escape_control_characters(message), file=sys.stderr, flush=True)
    except OSError:
        redirect_to_null(sys.stderr)


def redirect_to_null(stream: TextIO) -> None:
    """Discard further output to `stream`, so that the flush at exit cannot fail."""
    null_descriptor = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null_descriptor, stream.fileno())
    os.close(null_descriptor)


@contextmanager
def print_messages(quiet: bool) -> Iterator[None]:
    """Print each note and warning as it is added. `quiet` suppresses notes and progress bars."""
    global _is_quiet

    def print_collected(text: str, is_warning: bool) -> None:
        if is_warning or not quiet:
            print_message(f"Warning: {text}" if is_warning else text)

    _is_quiet = quiet
    with collect_messages(listener=print_collected):
        yield


def emit_text(text: str, path: str | None = None) -> None:
    """Write to `path`, or to stdout if it is None or "-". A reader that closes the pipe early is not an error."""
    if path is not None and path != "-":
        write_text(path, text)
        return
    if sys.stdout.isatty():
        text = escape_control_characters(text, keep="\t\n")
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.flush()
    except BrokenPipeError:
        redirect_to_null(sys.stdout)
    except OSError as error:
        raise DataError(f"Cannot write to standard output: {error.strerror}.") from error


def emit_table(table: Table, path: str | None = None, header: bool = True) -> None:
    """Write to a file in the format of its extension, to a pipe as TSV, or to a terminal as a Rich table."""
    if header and path in (None, "-") and sys.stdout.isatty():
        _print_rich_table(table)
    else:
        emit_text(format_table(table, get_table_format(path), header), path)


def _print_rich_table(table: Table) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    rich_table = RichTable(box=box.SIMPLE_HEAD, show_edge=False)
    for name, column in table.items():
        is_text = any(isinstance(value, str) for value in column[:_MAX_TERMINAL_ROWS])
        rich_table.add_column(
            Text(escape_control_characters(name)), justify="left" if is_text else "right", overflow="fold"
        )
    rows = list(zip(*table.values(), strict=True))
    for row in rows[:_MAX_TERMINAL_ROWS]:
        cells = (
            f"{value:.4g}" if isinstance(value, float) and value == value else format_cell(value)
            for value in row
        )
        rich_table.add_row(*(Text(escape_control_characters(cell)) for cell in cells))
    Console().print(rich_table)
    if len(rows) > _MAX_TERMINAL_ROWS:
        print_message(
            f"Showing {_MAX_TERMINAL_ROWS:,} of {len(rows):,} rows. Give -o FILE or pipe the output for all."
        )


@contextmanager
def show_progress(description: str) -> Iterator[None]:
    """If stderr is a terminal, show a spinner, and a bar for each `track_progress` loop inside the block."""
    if _is_quiet or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:

        def display_bar(items: Iterable[Any], text: str, total: int) -> Iterator[Any]:
            task_id = progress.add_task(escape(escape_control_characters(text)), total=total)
            yield from progress.track(items, total, task_id=task_id)
            progress.remove_task(task_id)

        progress.add_task(escape(escape_control_characters(description)), total=None)
        with use_progress_display(display_bar):
            yield
