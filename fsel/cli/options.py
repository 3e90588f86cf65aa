"""Conversion of `Config` declarations to Typer options, in help sections. Imports no NumPy."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from fsel.cli.console import print_messages
from fsel.io.config import LoadConfig
from fsel.preprocessing.config import PreprocessingConfig
from fsel.selectors.registry import get_methods
from fsel.utils.executor import use_scheduler
from fsel.utils.options import Config, OptionSpec, declare_option, parse_comma_list, parse_integer
from fsel.utils.threads import configure_process

Command = Callable[..., None]
# The values of the options in a command's sections, by Python keyword. An option that was not given is None.
Options = dict[str, Any]

INPUT_FORMATS = (
    "CSV or TSV (also from MaxQuant, DIA-NN, salmon, featureCounts and others), xlsx, MAT, HDF5, h5ad, zarr, "
    "loom, 10x, Matrix Market, GEO series matrix, GCT, BIOM, ARFF, libsvm, Parquet, npy or npz"
)
DataFile = Annotated[str, Argument(metavar="FILE", help=f"{INPUT_FORMATS}; - is standard input.")]


def declare_output(*flags: str, metavar: str | None = "PATH", help: str) -> Any:
    return Option(*flags, metavar=metavar, help=help, rich_help_panel="Output")


OutputPath = Annotated[
    str | None,
    declare_output("-o", "--output", help="Write TSV, CSV or JSON, by extension. Default: stdout."),
]
ReportPath = Annotated[str | None, declare_output("--report", help="Write a JSON record of the run.")]


@dataclass(frozen=True, kw_only=True)
class ProcessConfig(Config):
    threads: int | None = declare_option(
        None, "N", "Maximum number of threads and workers. Default: the job's allocation.", parse_integer
    )
    scheduler: str | None = declare_option(
        None, "ADDRESS|FILE", "Run folds, resamples, block passes and benchmark jobs on this Dask cluster."
    )
    quiet: bool = declare_option(False, None, "Print warnings and errors only.", flags=("-q", "--quiet"))
    debug: bool = declare_option(False, None, "Show the traceback of a failure.")


@dataclass(frozen=True)
class Section:
    """The options of `config` under one help heading: those in `names`, or all if it is empty."""

    title: str
    config: type[Config]
    names: Sequence[str] = ()

    def iter_specs(self) -> Iterator[tuple[str, OptionSpec]]:
        specs = self.config.get_option_specs()
        return ((name, specs[name]) for name in self.names or specs)


DATA_SECTIONS = (Section("Input", LoadConfig), Section("Preprocessing", PreprocessingConfig))


class SectionedCommand(TyperCommand):
    """A command whose plain-text help lists the options by section. Rich's help is slower to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        records: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            default_title = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if record := parameter.get_help_record(ctx):
                records.setdefault(getattr(parameter, "rich_help_panel", None) or default_title, []).append(
                    record
                )
        for title, section_records in records.items():
            with formatter.section(title):
                formatter.write_dl(section_records)


def add_option_sections(*sections: Section) -> Callable[[Command], Command]:
    """Add the options of `sections` and of `ProcessConfig`. The command receives them as `options`."""
    specs = {
        name: (section.title, spec)
        for section in (*sections, Section("Options", ProcessConfig))
        for name, spec in section.iter_specs()
    }

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run_command(**arguments: Any) -> None:
            options = {name: _convert_value(spec, arguments.pop(name)) for name, (_, spec) in specs.items()}
            process = ProcessConfig.from_options(options)
            configure_process(process.threads)
            with print_messages(process.quiet), use_scheduler(process.scheduler):
                command(options=options, **arguments)

        own_parameters = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, parameter in inspect.signature(command).parameters.items()
            if name != "options"
        ]
        parameters = own_parameters + [_build_parameter(name, *entry) for name, entry in specs.items()]
        run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run_command

    return decorate


def _build_parameter(name: str, title: str, spec: OptionSpec) -> inspect.Parameter:
    option = Option(
        *(spec.flags or ["--" + name.replace("_", "-")]),
        metavar=spec.metavar,
        help=spec.help,
        rich_help_panel=title,
        autocompletion=_complete_method_name if name == "method" else None,
    )
    kind: Any = bool if spec.metavar is None else list[str] | None if spec.repeatable else str | None
    default = False if kind is bool else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


def _convert_value(spec: OptionSpec, value: Any) -> Any:
    """Return None for an absent option, and one flat list for a repeated comma-separated one."""
    if not spec.repeatable:
        return value
    if value and spec.metavar == "A,B":
        return [item for text in value for item in parse_comma_list("", text)]
    return value or None


def _complete_method_name(incomplete: str) -> list[str]:
    return [name for name in get_methods() if name.startswith(incomplete)]
