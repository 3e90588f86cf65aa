"""The `inspect` command."""

from collections.abc import Iterator
from typing import Annotated, Any

from fsel.cli.console import emit_text, escape_control_characters
from fsel.cli.inputs import CommandInputs
from fsel.cli.options import DATA_SECTIONS, DataFile, Options, OutputPath, add_option_sections, declare_output
from fsel.errors import format_list, name_file_in_errors
from fsel.io.writers.tables import format_json, get_table_format
from fsel.utils.messages import collect_messages


@add_option_sections(*DATA_SECTIONS)
def run_inspect(
    file: DataFile,
    options: Options,
    output: OutputPath = None,
    json: Annotated[bool, declare_output("--json", metavar=None, help="Write one JSON object.")] = False,
) -> None:
    """Show how a file is read: format, orientation, shape, assay, labels, missing values and ignored columns.

    \b
    Example:
      fsel inspect counts.tsv --labels sheet.csv --target group
    """
    json = get_table_format(output) == "json" or json
    inputs = CommandInputs.from_options(options, [file], [output or "-"])
    config = inputs.preprocessing_config

    from fsel.preprocessing.pipeline import preprocess_dataset
    from fsel.reporting.data_summary import summarize_dataset

    with collect_messages() as messages, name_file_in_errors(file):
        dataset = inputs.load_dataset(file, may_stream=True)
        summary = summarize_dataset(dataset, config)
        if config.list_changed_options() or options["normalize"]:
            summary["usable_features"] = len(preprocess_dataset(dataset, config).usable)
    summary["notes"] = messages.notes + messages.warnings
    lines = (
        f"{topic:<14}{escape_control_characters(text)}\n"
        for topic, text in _iter_summary_lines(summary)
        if text
    )
    emit_text(format_json(summary) if json else "".join(lines), output)


def _iter_summary_lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    other_matrices = summary["other_matrices"]
    yield "format", summary["format"]
    yield (
        "matrix",
        (summary["matrix"] or "") + (f" (others: {format_list(other_matrices)})" if other_matrices else ""),
    )
    yield "orientation", f"{summary['orientation']} (evidence: {summary['evidence']})"
    for axis in ("samples", "features"):
        first = summary[f"first_{axis}"]
        ellipsis = ", ..." if first and len(first) < summary[axis] else ""
        yield axis, f"{summary[axis]:,} ({format_list(first) + ellipsis if first else 'no names'})"
    repeated = summary["repeated_feature_names"]
    yield "repeated", f"{repeated:,} feature names" if repeated else ""
    yield "values", _describe_values(summary)
    yield "assay", summary["assay_description"] or ""
    yield "labels", _describe_labels(summary)
    yield "batches", f"{summary['batch']}: {summary['batches']:,}" if summary["batch"] else ""
    yield (
        "for --target",
        format_list((name for name in summary["sample_fields"] if name != summary["target"]), 40),
    )
    missing = (
        f"{summary['missing']:,} in {summary['features_with_missing']:,} of {summary['features']:,} features"
    )
    yield "missing", missing if summary["missing"] else "none"
    yield "constant", f"{summary['constant_features']:,} of {summary['features']:,} features"
    yield "usable", f"{summary['usable_features']:,} features" if "usable_features" in summary else ""
    yield "ignored", format_list(summary["ignored_columns"], 40) or "none"


def _describe_values(summary: dict[str, Any]) -> str:
    parts = [f"{summary['storage']} {summary['dtype']}"]
    if summary["minimum"] is not None:
        parts.append(f"from {summary['minimum']:g} to {summary['maximum']:g}")
    parts.append(f"{summary['zeros'] / summary['samples'] / summary['features']:.0%} zeros")
    return ", ".join(parts)


def _describe_labels(summary: dict[str, Any]) -> str:
    if summary["target"] is None:
        return "none"
    sizes = summary["class_sizes"]
    kind = "continuous"
    if sizes is not None:
        kind = f"{len(sizes):,} classes: " + format_list(
            (f"{name} ({size:,})" for name, size in sizes.items()), 20
        )
    unlabeled = f"; {summary['unlabelled']:,} unlabelled" if summary["unlabelled"] else ""
    return f"{summary['target']}, {kind}{unlabeled}"
