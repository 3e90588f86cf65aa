"""The plot file of an evaluation. matplotlib is imported only to write one."""

from pathlib import Path
from typing import TYPE_CHECKING

from fsel.errors import UsageError, format_option
from fsel.io.atomic import open_atomic_path

if TYPE_CHECKING:
    from fsel.evaluation.result import EvaluationResult


def check_plot_path(path: str) -> None:
    if _get_file_format(path) not in ("svg", "png", "pdf"):
        raise UsageError(f"{format_option('plot')} writes .svg, .png or .pdf, and {path} is none of these.")


def write_plot(path: str, result: "EvaluationResult", name: str) -> None:
    """Draw `result` in the format of the extension of `path`. `name` identifies the data in the title."""
    from fsel.reporting.charts import use_chart_style
    from fsel.reporting.evaluation_plots import draw_evaluation

    with use_chart_style():
        content = draw_evaluation(result, name).render(_get_file_format(path))
    with open_atomic_path(path) as destination:
        destination.write_bytes(content)


def _get_file_format(path: str) -> str:
    return Path(path).suffix.lower().removeprefix(".")
