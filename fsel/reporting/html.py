"""Rendering of the Jinja2 templates in `templates/`. Every value is escaped, except the SVG of a chart."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from fsel._version import __version__
from fsel.reporting.labels import replace_unprintable


def render_page(template_name: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("fsel.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["thousands"] = "{:,}".format
    return replace_unprintable(environment.get_template(template_name).render(values, version=__version__))
