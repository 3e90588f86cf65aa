"""The `rank` command."""

import sys
from typing import Annotated

from fsel.cli.console import emit_table, emit_text, show_progress
from fsel.cli.inputs import CommandInputs
from fsel.cli.options import (
    DATA_SECTIONS,
    DataFile,
    Options,
    ReportPath,
    Section,
    add_option_sections,
    declare_output,
)
from fsel.errors import UsageError, format_option, name_file_in_errors
from fsel.evaluation.config import EvaluationConfig
from fsel.io.writers.tables import format_json, get_table_format
from fsel.selection.config import RankingConfig, SelectionConfig
from fsel.utils.messages import add_warning, collect_messages
from fsel.utils.options import build_choice_parser


@add_option_sections(
    Section("Selection", SelectionConfig),
    Section("Selection", RankingConfig),
    *DATA_SECTIONS,
    Section("With --evaluate", EvaluationConfig, ("runs", "init", "metrics")),
)
def run_rank(
    file: DataFile,
    options: Options,
    output: Annotated[
        str | None,
        declare_output(
            "-o",
            "--output",
            help="Write TSV, CSV, JSON or the data as annotated h5ad, by extension. Default: stdout.",
        ),
    ] = None,
    only: Annotated[
        str | None, declare_output(metavar="name|index", help="Write one column, without a header.")
    ] = None,
    evaluate: Annotated[str | None, declare_output(help="Also score the selection by clustering.")] = None,
    report: ReportPath = None,
    html: Annotated[
        str | None, declare_output(help="Write a self-contained page with a heat map, PCA and the features.")
    ] = None,
    assignments: Annotated[
        str | None, declare_output(help="Write each sample's discovered group, for a method that clusters.")
    ] = None,
) -> None:
    """Rank the features of a matrix, best first.

    \b
    Examples:
      fsel rank cells.h5ad -k 100 -o genes.tsv
      fsel rank data.mat -m ndfs -k 100 -p alpha=10
      fsel rank counts.tsv --labels sheet.csv --target group -m panel -k 10
    """
    selection, config = SelectionConfig.from_options(options), RankingConfig.from_options(options)
    evaluation = EvaluationConfig.from_options(options)
    only = only and build_choice_parser(("name", "index"))("only", only)
    if not evaluate and (changed := evaluation.list_changed_options()):
        raise UsageError(f"{format_option(changed[0])} applies to an evaluation. Give --evaluate PATH.")
    writes_h5ad = (output or "").lower().endswith(".h5ad")
    if writes_h5ad and only:
        raise UsageError(f"{format_option('only')} applies to a table, not to an h5ad output.")
    if assignments and not selection.method.uses_clusters:
        raise _build_assignments_error(selection)
    for path in (None if writes_h5ad else output, evaluate, assignments):
        get_table_format(path)
    options = options | {"all_fields": writes_h5ad}
    inputs = CommandInputs.from_options(options, [file], [output or "-", evaluate, report, html, assignments])

    from fsel.io.writers.assignments import build_assignment_table, expand_assignments
    from fsel.selection.checks import can_stream, suggest_streaming
    from fsel.selection.pipeline import rank_features

    has_control = html and selection.uses_labels  # the page repeats the selection with permuted labels
    may_stream = can_stream(selection, config) and not (evaluate or has_control)
    with collect_messages() as messages, suggest_streaming(may_stream):
        if selection.clusters and not (
            selection.method.uses_clusters or evaluate or selection.tune or config.k == "auto"
        ):
            add_warning(f"-c has no effect: {selection.method.name} does not use a number of clusters.")
        dataset = inputs.load_dataset(file, may_stream=may_stream)
        if writes_h5ad:
            from fsel.io.writers.annotated_h5ad import check_annotatable

            check_annotatable(dataset)
        data = inputs.preprocess_dataset(dataset, file)
        with show_progress(f"Running {selection.method.name}"), name_file_in_errors(file):
            if evaluate:
                from fsel.evaluation.pipeline import rank_and_evaluate

                ranking, scores = rank_and_evaluate(data, selection, config, evaluation)
            else:
                ranking = rank_features(data, selection, config)
    if assignments and ranking.assignments is None:
        raise _build_assignments_error(selection)
    if evaluate:
        emit_table(scores.table(), evaluate)
    index_base = inputs.preprocessing_config.index_base or 0
    if report or html:
        from fsel.reporting.run_report import build_run_report

        record = build_run_report(
            sys.argv[1:], file, data, ranking, evaluation if evaluate else None, messages
        )
    if report:
        emit_text(format_json(record), report)
    if html:
        from fsel.reporting.selection_page import render_selection_page

        with show_progress("Drawing the page"):
            page = render_selection_page(data, selection, ranking, record, index_base)
        emit_text(page, html)
    groups = expand_assignments(ranking.assignments, data.sample_indices, dataset.shape[0])
    if assignments and groups is not None:
        emit_table(build_assignment_table(dataset, groups, index_base), assignments)
    if output and writes_h5ad:
        from fsel.io.writers.annotated_h5ad import write_annotated_h5ad

        with show_progress(f"Writing {output}"):
            write_annotated_h5ad(output, dataset, ranking, groups, None if config.k else data.unscored)
    else:
        table = ranking.table(index_base)
        emit_table({only: table[only]} if only else table, output, header=not only)


def _build_assignments_error(selection: SelectionConfig) -> UsageError:
    return UsageError(
        f"{format_option('assignments')} needs a method that assigns the samples to groups, such as auto, "
        f"but {selection.method.name} does not."
    )
