"""Rewrite the reference part of methods.md from the registry: python docs/make_methods.py"""

from itertools import groupby
from pathlib import Path

from fsel.selectors.registry import get_methods
from fsel.selectors.spec import GRAPH_PARAMETERS

PAGE = Path(__file__).with_name("methods.md")
MARKER = "<!-- Everything below is written by docs/make_methods.py from fsel/selectors/*/specs.py. -->"


def format_table(header, rows):
    lines = (" | ".join(str(cell).replace("|", "\\|") for cell in row) for row in (header, *rows))
    header_line, *row_lines = (f"| {line} |" for line in lines)
    return "\n".join([header_line, "|" + "---|" * len(header), *row_lines])


def format_value(value):
    return "auto" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def format_parameter_table(parameters):
    rows = (
        (
            f"`{spec.name}`",
            format_value(spec.default),
            spec.describe_domain(),
            ", ".join(map(format_value, spec.grid)),
            spec.help,
        )
        for spec in parameters
    )
    return format_table(("parameter", "default", "values", "grid", "meaning"), rows)


def build_overview_row(method):
    targets = "classes, continuous" if method.continuous_target else "classes"
    targets = "survival" if method.survival_target else targets
    return (
        f"[`{method.name}`](#{method.name})",
        {"unsupervised": "none", "supervised": targets}.get(method.supervision, f"some {targets}"),
        method.summary,
    )


def iter_method_paragraphs(method):
    parameters = [spec for spec in method.parameters if spec not in GRAPH_PARAMETERS]
    traits = {
        "The selection depends on k.": method.depends_on_k,
        "Unless a penalty is given, k sets it.": bool(method.penalty_parameters),
        "It [streams](large-data.md) large inputs.": method.streams,
        "It takes the number of clusters, `-c`.": method.uses_clusters,
        "It takes the [graph options](#graph-options).": len(parameters) < len(method.parameters),
        **{f"`--{option}` does not apply.": True for option in method.unsupported_options},
    }
    facts = [
        f"Source: {method.citation}",
        f"Cost: {method.cost}. Limit: {method.limit}.",
        " ".join([f"Default scale: `{method.scale}`.", *filter(traits.get, traits)]),
    ]
    if method.paper:
        facts.append(f"`--preset paper`: {method.paper}.")
    yield from (f"### {method.name}", method.summary, method.details)
    yield "\n".join(f"- {fact}" for fact in facts)
    if parameters:
        yield format_parameter_table(parameters)


def iter_reference_paragraphs():
    methods = get_methods().values()
    yield "## All methods"
    yield format_table(("method", "labels", "summary"), map(build_overview_row, methods))
    yield from ("## Graph options", "Methods that build a neighbor graph of the samples share these.")
    yield format_parameter_table(GRAPH_PARAMETERS)
    for supervision, group in groupby(methods, lambda method: method.supervision):
        yield f"## {supervision.capitalize()} methods"
        for method in group:
            yield from iter_method_paragraphs(method)


def render_page():
    guide = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    return "\n\n".join([guide + MARKER, *iter_reference_paragraphs()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
