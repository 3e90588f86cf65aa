"""The `evaluate` command."""

import sys
from pathlib import Path
from typing import Annotated

from fsel.cli.console import emit_table, emit_text, show_progress
from fsel.cli.inputs import CommandInputs
from fsel.cli.options import (
    DATA_SECTIONS,
    DataFile,
    Options,
    OutputPath,
    ReportPath,
    Section,
    add_option_sections,
    declare_output,
)
from fsel.errors import name_file_in_errors
from fsel.evaluation.config import ComparisonConfig, EvaluationConfig
from fsel.io.atomic import check_outputs
from fsel.io.writers.tables import format_json, get_table_format
from fsel.reporting.plots import check_plot_path, write_plot
from fsel.selection.config import SelectionConfig
from fsel.utils.messages import collect_messages


@add_option_sections(
    Section("Selection", ComparisonConfig, ("method", "ranking", "k")),
    Section(
        "Selection",
        SelectionConfig,
        [name for name in SelectionConfig.get_option_specs() if name != "method"],
    ),
    Section("Evaluation", EvaluationConfig),
    Section("Evaluation", ComparisonConfig, ("test", "test_labels")),
    *DATA_SECTIONS,
)
def run_evaluate(
    file: DataFile,
    options: Options,
    output: OutputPath = None,
    predictions: Annotated[
        str | None, declare_output(help="Write each sample's out-of-fold or test prediction.")
    ] = None,
    report: ReportPath = None,
    plot: Annotated[str | None, declare_output(help="Draw the scores, as .svg, .png or .pdf.")] = None,
) -> None:
    """Score methods or a ranking, beside all features and random subsets.

    \b
    Examples:
      fsel evaluate data.mat -m lapscore -k 50,100
      fsel evaluate data.mat --ranking ranks.tsv --plot curve.svg
      fsel evaluate data.csv -m panel,fisher -k auto --task classify --metrics auc --repeats 10
      fsel evaluate discovery.csv -m panel -k 10 --task classify --test validation.csv
    """
    comparison = ComparisonConfig.from_options(options)
    config = EvaluationConfig.from_options(options | {"predictions": predictions})
    for path in (output, predictions):
        get_table_format(path)
    if plot is not None:
        check_plot_path(plot)
    inputs = CommandInputs.from_options(
        config.apply_target_type(options), [file], [output or "-", predictions, report, plot]
    )

    from fsel.evaluation.pipeline import evaluate_features, read_comparison_inputs

    with collect_messages() as messages:
        comparison = read_comparison_inputs(
            comparison, inputs.load_config, inputs.preprocessing_config.index_base
        )
        if comparison.test is not None:
            check_outputs(inputs.outputs, comparison.test.source["files"])
        data = inputs.load_and_preprocess(file)
        with show_progress("Evaluating"), name_file_in_errors(file):
            result = evaluate_features(data, comparison, config)
    if predictions:
        emit_table(result.predictions or {}, predictions)
    if report:
        from fsel.reporting.run_report import build_run_report

        emit_text(
            format_json(build_run_report(sys.argv[1:], file, data, result.ranking, config, messages)), report
        )
    if plot is not None:
        write_plot(plot, result, Path(file).name)
    emit_table(result.table(), output)
