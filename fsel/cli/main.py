"""The entry point of the `fsel` command, where exceptions and signals become exit codes."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from fsel._version import __version__
from fsel.cli.console import emit_text, print_message, redirect_to_null
from fsel.cli.options import SectionedCommand
from fsel.errors import FselError, use_cli_spelling

COMMANDS = ("rank", "evaluate", "inspect", "subset", "benchmark", "methods")


def _print_version(requested: bool) -> None:
    if requested:
        emit_text(f"fsel {__version__}\n")
        raise SystemExit


def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of a failure.")] = False,
) -> None:
    """Select features from a table, a MAT or HDF5 matrix, or a single-cell data set.

    \b
    Examples:
      fsel inspect counts.tsv
      fsel rank cells.h5ad -k 100 -o genes.tsv
      fsel rank counts.tsv --labels sheet.csv --target group -m panel -k 10
      fsel evaluate data.csv -m panel -k 10 --task classify
    """


def build_application(arguments: list[str]) -> typer.Typer:
    """Register the command that `arguments` names, or all commands if it names none."""
    app = typer.Typer(
        callback=_declare_global_options,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in arguments[:1] if arguments[:1] and arguments[0] in COMMANDS else COMMANDS:
        app.command(name, cls=SectionedCommand)(getattr(import_module(f"fsel.cli.{name}"), f"run_{name}"))
    return app


def run_command_line(arguments: list[str]) -> int:
    """Run a command line and return its exit code."""
    try:
        _print_version(arguments == ["--version"])  # skips the cost of building the application
        with use_cli_spelling():
            build_application(arguments)(arguments, prog_name="fsel")
    except SystemExit as system_exit:
        return int(system_exit.code or 0)
    except Exception as error:
        if "--debug" in arguments:
            import traceback

            for line in traceback.format_exc().splitlines():
                print_message(line)
        print_message(f"Error: {_describe_error(error)}")
        return error.exit_code if isinstance(error, FselError) else 1
    return 0


def _describe_error(error: Exception) -> str:
    if isinstance(error, FselError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"Out of memory. Give the job more, or use a method that needs less. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'Cannot read or write'}: {error.strerror}."
    return (
        f"Unexpected {type(error).__name__}: {error}. This is a fault in fsel; --debug shows the traceback."
    )


def _exit_on_signal(signal_number: int, _frame: object) -> NoReturn:
    raise SystemExit(128 + signal_number)


def _reopen_closed_streams() -> None:
    """Open the null device on closed standard descriptors, so that no output file is assigned one of them.

    Standard output is opened read-only: writing a result to it must fail.
    """
    for name, access, mode in (
        ("stdin", os.O_RDONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def main() -> NoReturn:
    _reopen_closed_streams()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        signal_number = getattr(signal, name, None)
        is_ignored_by_nohup = (
            name == "SIGHUP" and signal_number and signal.getsignal(signal_number) == signal.SIG_IGN
        )
        if signal_number and not is_ignored_by_nohup:
            signal.signal(signal_number, _exit_on_signal)
    exit_code = run_command_line(sys.argv[1:])
    if exit_code:
        redirect_to_null(sys.stdout)
    gc.freeze()  # garbage collection at exit would take longer than a small ranking
    sys.exit(exit_code)
