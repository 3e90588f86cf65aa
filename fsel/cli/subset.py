"""The `subset` command."""

from typing import Annotated

from typer import Option

from fsel.cli.console import emit_text, show_progress
from fsel.cli.inputs import CommandInputs
from fsel.cli.options import DATA_SECTIONS, DataFile, Options, add_option_sections, declare_output
from fsel.errors import name_file_in_errors
from fsel.utils.messages import add_note, add_warning


@add_option_sections(*DATA_SECTIONS)
def run_subset(
    file: DataFile,
    options: Options,
    ranking: Annotated[str, Option(metavar="FILE", help="From `fsel rank`, or a list of names or indices.")],
    k: Annotated[
        int | None, Option("-k", metavar="N", min=1, help="The first N features. Default: all.")
    ] = None,
    output: Annotated[
        str | None,
        declare_output("-o", "--output", help="A .csv, .tsv, .mat, .h5 or .h5ad file. Default: stdout."),
    ] = None,
) -> None:
    """Write the matrix with only the ranked features, best first, with its names and labels.

    Counts and intensities are normalized over all features first; --normalize none writes them as stored.
    Features are matched by name, so a ranking also applies to a second cohort.

    \b
    Example:
      fsel subset cells.h5ad --ranking genes.tsv -k 50 -o reduced.h5ad
    """
    from fsel.io.ranking_file import read_ranking
    from fsel.io.subset import subset_dataset
    from fsel.io.writers.dataset import (
        get_matrix_format,
        iter_table_chunks,
        list_round_trip_warnings,
        write_dataset,
    )

    destination = None if output == "-" else output
    file_format = get_matrix_format(destination) if destination else "tsv"
    options = options | {"all_fields": file_format == "h5ad"}
    inputs = CommandInputs.from_options(options, [file, ranking], [output or "-"])
    feature_list = read_ranking(ranking, inputs.preprocessing_config.index_base)
    dataset = inputs.load_dataset(file, may_stream=True)
    with name_file_in_errors(file):
        subset = subset_dataset(dataset, feature_list, k, inputs.preprocessing_config)
    add_warning(*list_round_trip_warnings(subset, file_format))
    if destination is None:
        for chunk in iter_table_chunks(subset, "\t"):
            emit_text(chunk)
        return
    with show_progress(f"Writing {destination}"):
        write_dataset(subset, destination)
    add_note(f"Wrote {subset.shape[0]:,} samples and {subset.shape[1]:,} features to {destination}.")
