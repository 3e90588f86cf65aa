"""The `methods` command."""

from typing import Annotated, Any

from typer import Argument

from fsel.cli.console import emit_table, emit_text
from fsel.cli.options import Options, add_option_sections, declare_output
from fsel.io.writers.tables import format_json
from fsel.selectors.registry import find_method, get_methods
from fsel.selectors.spec import MethodSpec

_JSON_ATTRIBUTES = (
    *("name", "supervision", "summary", "details", "citation", "scale", "cost"),
    *("depends_on_k", "uses_clusters", "continuous_target", "survival_target"),
)
_LINE_WIDTH = 100


@add_option_sections()
def run_methods(
    options: Options,
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Describe this method in full.")] = None,
    json: Annotated[bool, declare_output("--json", metavar=None, help="Write a JSON list.")] = False,
) -> None:
    """List the methods, or describe one with its parameters."""
    methods = [find_method(name)] if name else list(get_methods().values())
    if json:
        emit_text(format_json([_build_json_record(method) for method in methods]))
    elif name:
        emit_text(_describe_method(methods[0]))
    else:
        columns = ("name", "supervision", "summary")
        emit_table({column: [getattr(method, column) for method in methods] for column in columns})


def _build_json_record(method: MethodSpec) -> dict[str, Any]:
    parameters = [
        {
            "name": spec.name,
            "default": spec.default,
            "values": spec.describe_domain(),
            "grid": spec.grid,
            "help": spec.help,
        }
        for spec in method.parameters
    ]
    attributes = {name: getattr(method, name) for name in _JSON_ATTRIBUTES}
    attributes["depends_on_k"] = not method.is_nested(method.resolve_parameters({}))
    return {**attributes, "limit": str(method.limit), "parameters": parameters}


def _describe_method(method: MethodSpec) -> str:
    from textwrap import fill

    properties = {
        "Citation": method.citation,
        "Default scale": method.scale,
        "Cost": method.cost,
        "Limit": method.limit,
        **({"Paper preset": method.paper} if method.paper else {}),
    }
    lines = [f"{method.name} ({method.supervision}): {method.summary}", ""]
    lines += [fill(paragraph, _LINE_WIDTH) + "\n" for paragraph in method.details.split("\n\n")]
    lines += [
        fill(f"{name}: {value}", _LINE_WIDTH, subsequent_indent="  ") for name, value in properties.items()
    ]
    lines += ["", "Parameters (-p NAME=VALUE):"] if method.parameters else []
    for spec in method.parameters:
        grid = f" Grid: {', '.join(map(str, spec.grid))}." if spec.grid else ""
        lines.append(
            f"  {spec.name} = {'auto' if spec.default is None else spec.default} ({spec.describe_domain()})"
        )
        lines.append(fill(spec.help + grid, _LINE_WIDTH, initial_indent=" " * 6, subsequent_indent=" " * 6))
    return "\n".join(lines) + "\n"
