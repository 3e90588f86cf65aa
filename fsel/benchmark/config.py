"""Options of a benchmark, validated before any data is read. Imports no NumPy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from fsel.benchmark.names import BASELINES, RANDOM, build_dataset_names, parse_ranking_patterns
from fsel.benchmark.records import Grid
from fsel.errors import UsageError, format_list, format_option, format_unknown_choice
from fsel.evaluation.config import EvaluationConfig
from fsel.selection.config import SelectionConfig, get_applicable_preset, parse_subset_sizes
from fsel.selectors.registry import find_method
from fsel.selectors.spec import MethodSpec
from fsel.utils.options import Config, declare_option, parse_comma_list, parse_strings

Item = TypeVar("Item")

SURVEY_METHODS = ("variance", "lapscore", "spec", "mcfs", "spfs", "eufs", "udfs", "ndfs")
DEFAULT_METHODS = {
    "cluster": SURVEY_METHODS,
    "classify": ("panel", "fisher", "mrmr", "l1-logistic"),
    "regress": ("panel", "fscore", "elastic-net"),
    "survival": ("cox", "cox-net"),
}
# The options of SelectionConfig that a benchmark applies to every method.
SHARED_SELECTION_OPTIONS = tuple(
    name for name in SelectionConfig.get_option_specs() if name not in ("method", "params", "tune")
)
OUTPUT_NAMES = ("results.tsv", "summary.tsv", "timings.tsv", "tables.md", "tables.tex", "report.html")
_MAX_GRID_POINTS = 10_000


class Shard(NamedTuple):
    number: int
    total: int

    def select_items(self, items: Sequence[Item]) -> Sequence[Item]:
        """Return every `total`-th item. Shard 0 is shard `total`, so a job array may count from 0 or 1."""
        return items[(self.number - 1) % self.total :: self.total]


def _parse_shard(name: str, value: str) -> Shard:
    number, _, total = (part.strip() for part in value.partition("/"))
    if not (number.isdecimal() and total.isdecimal() and int(number) <= int(total) > 0):
        raise UsageError(f"{format_option(name)} takes I/N with I from 1 to N, such as 2/8, not {value!r}.")
    return Shard(int(number), int(total))


@dataclass(frozen=True, kw_only=True)
class BenchmarkConfig(Config):
    """The data sets, methods, grids and subset sizes to compare, and the output directory."""

    methods: tuple[str, ...] = declare_option(
        (),
        "A,B",
        f"The methods, or none. Default for --task cluster: the survey's {', '.join(SURVEY_METHODS)}.",
        parse_comma_list,
        flags=("-m", "--methods", "--method"),
        repeatable=True,
    )
    k: list[int] | None = declare_option(
        None,
        "N,N,...",
        "Subset sizes. Default: 50,100,...,300.",
        lambda _, value: parse_subset_sizes(value),
        flags=("-k",),
    )
    params: tuple[str, ...] = declare_option(
        (),
        "[METHOD.]NAME=VALUE",
        "Fix a parameter, and leave it out of the grid.",
        parse_strings,
        flags=("-p", "--param"),
        repeatable=True,
    )
    grid: tuple[str, ...] = declare_option(
        (),
        "[METHOD.]NAME=V,V,...",
        "Search these values of a parameter, instead of its own grid.",
        parse_strings,
        repeatable=True,
    )
    no_grid: bool = declare_option(
        False, None, "Leave out the methods' own grids: run only the defaults and any --grid."
    )
    rankings: tuple[str, ...] = declare_option(
        (),
        "[NAME=]FILE",
        "Another tool's ranking; {dataset} in FILE is each data set's name.",
        parse_strings,
        flags=("--ranking",),
        repeatable=True,
    )
    shard: Shard | None = declare_option(
        None, "I/N", "Compute part I of N. A run without --shard then assembles the parts.", _parse_shard
    )
    dataset_paths: Mapping[str, str] = field(default_factory=dict)  # by data set name
    ranking_patterns: Mapping[str, str] = field(default_factory=dict)  # by method name
    output_directory: Path = Path()
    selections: tuple[SelectionConfig, ...] = ()  # each `method` declares the grid to search
    evaluation: EvaluationConfig = field(default_factory=EvaluationConfig)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """`options` also holds `files`, the paths of the data sets, and `output`, the directory."""
        config, output = super().from_options(options), options["output"]
        if output == "-" or Path(output).is_file():
            raise UsageError(
                f"{format_option('output')} takes a directory for the results, and {output} is not one."
            )
        evaluation = EvaluationConfig.from_options(options)
        config = replace(config, methods=config.methods or DEFAULT_METHODS[evaluation.task])
        selections = _build_selection_configs(config, options)
        reserved_names = [*BASELINES, *(selection.method.name for selection in selections)]
        return replace(
            config,
            dataset_paths=dict(zip(build_dataset_names(options["files"]), options["files"], strict=True)),
            ranking_patterns=parse_ranking_patterns(config.rankings, reserved_names),
            output_directory=Path(output),
            selections=selections,
            evaluation=evaluation,
        )

    @property
    def output_paths(self) -> list[Path]:
        return [self.output_directory / name for name in OUTPUT_NAMES]


def _build_selection_configs(
    config: BenchmarkConfig, options: Mapping[str, Any]
) -> tuple[SelectionConfig, ...]:
    names = () if config.methods == ("none",) else config.methods
    methods = {method.name: method for method in map(find_method, names) if method.name != RANDOM}
    if text := next((text for text in config.params if "," in text), None):
        raise UsageError(
            f"{format_option('params')} takes one value. To compare several, give {format_option('grid', text)}."
        )
    fixed_values = _parse_assignments("params", config.params, methods)
    grid_values = _parse_assignments("grid", config.grid, methods)
    shared_options = {name: options.get(name) for name in SHARED_SELECTION_OPTIONS}
    selections = []
    for name in methods:
        if conflicts := fixed_values[name].keys() & grid_values[name].keys():
            raise UsageError(
                f"{name} has {format_list(sorted(conflicts))} in both {format_option('params')} and "
                f"{format_option('grid')}. Give one."
            )
        preset = get_applicable_preset(options.get("preset"), methods[name], methods.values())
        selection = SelectionConfig.from_options(
            shared_options | {"method": name, "params": fixed_values[name], "preset": preset}
        )
        grid = _build_grid(selection, grid_values[name], uses_own_grid=not config.no_grid)
        selections.append(replace(selection, method=replace_grid(selection.method, grid)))
    return tuple(selections)


def _parse_assignments(
    option: str, texts: Sequence[str], methods: Mapping[str, MethodSpec]
) -> dict[str, dict[str, str]]:
    """Parse [METHOD.]NAME=VALUE into {method: {parameter: value}}.

    An unqualified assignment applies to every method with that parameter. A qualified one overrides it.
    """
    unqualified: dict[str, dict[str, str]] = {name: {} for name in methods}
    qualified: dict[str, dict[str, str]] = {name: {} for name in methods}
    flag = format_option(option)
    for text in texts:
        key, separator, value = (part.strip() for part in text.partition("="))
        if not separator:
            raise UsageError(f"{flag} takes [METHOD.]NAME=VALUE, not {text!r}.")
        method_name, _, name = key.rpartition(".")
        targets = [find_method(method_name)] if method_name else _find_methods_with_parameter(name, methods)
        for method in targets:
            if method.name not in methods:
                raise UsageError(
                    f"{flag} {text} is for {method.name}, which is not among {format_option('methods')}."
                )
            values = (qualified if method_name else unqualified)[method.name]
            if values.setdefault(method.get_parameter(name).name, value) != value:
                raise UsageError(f"{flag} {key} is given twice.")
    return {name: unqualified[name] | qualified[name] for name in methods}


def _find_methods_with_parameter(name: str, methods: Mapping[str, MethodSpec]) -> list[MethodSpec]:
    matches = []
    for method in methods.values():
        try:
            method.get_parameter(name)
        except UsageError:
            continue
        matches.append(method)
    if not matches:
        names = dict.fromkeys(spec.name for method in methods.values() for spec in method.parameters)
        raise UsageError(format_unknown_choice("parameter", name, list(names)))
    return matches


def _build_grid(selection: SelectionConfig, texts: Mapping[str, str], uses_own_grid: bool) -> Grid:
    """Parse the comma-separated `texts`. They override the method's own grid, which loses the fixed parameters."""
    method = selection.method
    own_grid = method.get_grid() if uses_own_grid else {}
    grid = {name: values for name, values in own_grid.items() if name not in selection.params}
    for name, text in texts.items():
        grid[name] = tuple(dict.fromkeys(map(method.get_parameter(name).parse_value, text.split(","))))
    if (n_points := math.prod(map(len, grid.values()))) > _MAX_GRID_POINTS:
        raise UsageError(
            f"The grid of {method.name} has {n_points:,} settings; the maximum is {_MAX_GRID_POINTS:,}."
        )
    return grid


def replace_grid(method: MethodSpec, grid: Grid) -> MethodSpec:
    """Return a copy of `method` that declares `grid` instead of its own."""
    parameters = (replace(spec, grid=tuple(grid.get(spec.name, ()))) for spec in method.parameters)
    return replace(method, parameters=tuple(parameters))
