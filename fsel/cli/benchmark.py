"""The `benchmark` command."""

import sys
from typing import Annotated

from typer import Argument

from fsel.benchmark.config import SHARED_SELECTION_OPTIONS, BenchmarkConfig
from fsel.cli.console import emit_table, show_progress
from fsel.cli.inputs import CommandInputs
from fsel.cli.options import DATA_SECTIONS, Options, Section, add_option_sections, declare_output
from fsel.evaluation.config import EvaluationConfig
from fsel.selection.config import SelectionConfig


@add_option_sections(
    Section("Selection", BenchmarkConfig),
    Section("Selection", SelectionConfig, SHARED_SELECTION_OPTIONS),
    Section(
        "Evaluation", EvaluationConfig, ("task", "metrics", "runs", "init", "classifier", "folds", "repeats")
    ),
    *DATA_SECTIONS,
)
def run_benchmark(
    files: Annotated[list[str], Argument(metavar="FILES...", help="Data sets with labels.")],
    output: Annotated[
        str,
        declare_output(
            "-o", "--output", metavar="DIR", help="The directory for the results. A rerun resumes from it."
        ),
    ],
    options: Options,
) -> None:
    """Compare methods over data sets, parameter grids and k, and write tables and a report.

    \b
    Examples:
      fsel benchmark data/*.mat -o results/
      fsel benchmark data.csv -m lapscore,spec -k 10,20 --grid neighbors=3,10 -o results/
      fsel benchmark studies/*.h5ad --task classify -k 5,10,30 --metrics auc -o panels/
    """
    config = BenchmarkConfig.from_options(options | {"files": files, "output": output})
    existing_outputs = config.output_paths if config.output_directory.is_dir() else []
    inputs = CommandInputs.from_options(
        config.evaluation.apply_target_type(options), files, ["-", *existing_outputs]
    )

    from fsel.benchmark.pipeline import compare_methods
    from fsel.benchmark.result_tables import build_summary_table

    index_base = inputs.preprocessing_config.index_base
    with show_progress("Benchmarking"):
        result = compare_methods(config, inputs.load_and_preprocess, index_base, ["fsel", *sys.argv[1:]])
    if result is None:
        return
    summary = build_summary_table(result)
    if sys.stdout.isatty():
        scores = (result.score_names[0] + suffix for suffix in ("_default", "_tuned", "", "_random_best"))
        summary = {name: summary[name] for name in ("dataset", "method", *scores, "cells_failed")}
    emit_table(summary)
