"""The pipeline of `benchmark`: read the data, compute the cells that the store lacks, and write the outputs."""

from collections.abc import Sequence
from contextlib import closing

from fsel.benchmark.config import BenchmarkConfig
from fsel.benchmark.datasets import DataLoader, load_datasets
from fsel.benchmark.digests import compute_code_digest
from fsel.benchmark.executors.dask import DaskExecutor
from fsel.benchmark.executors.local import LocalExecutor
from fsel.benchmark.plan import plan_grid_points
from fsel.benchmark.result_tables import build_results_table, build_summary_table, build_timings_table
from fsel.benchmark.results import BenchmarkResult, collect_results
from fsel.benchmark.runner import BenchmarkRunner, Executor
from fsel.benchmark.store import Store
from fsel.errors import DataError, format_list, format_option
from fsel.io.atomic import check_outputs, write_text
from fsel.io.writers.tables import format_table
from fsel.reporting.tables import format_latex_tables, format_markdown_tables
from fsel.utils.executor import get_cluster
from fsel.utils.messages import add_note, add_warning
from fsel.utils.threads import get_thread_count


def compare_methods(
    config: BenchmarkConfig, load_data: DataLoader, index_base: int | None, command: Sequence[str]
) -> BenchmarkResult | None:
    """Run the benchmark and write its outputs. With `config.shard`, only fill the store and return None.

    `index_base` applies to external rankings, and `command` is quoted in the report.
    """
    store = Store(config.output_directory / "store", compute_code_digest())
    points = plan_grid_points(load_datasets(config, load_data, index_base), config)
    store.directory.mkdir(parents=True, exist_ok=True)
    check_outputs(config.output_paths, [])
    with closing(_create_executor()) as executor:
        runner = BenchmarkRunner(store, executor, config.evaluation)
        runner.compute_cells(points if config.shard is None else config.shard.select_items(points))
    _report_jobs(runner)
    if config.shard is not None:
        add_note(
            f"Shard {config.shard.number}/{config.shard.total} is done. When all are, run the command without "
            f"{format_option('shard')} to assemble the results."
        )
        return None
    if runner.n_completed_jobs and (counts := store.count_entries_of_other_code()):
        add_note(
            f"The store also holds {counts.total():,} entries that other code or library versions computed "
            f"(fsel {format_list(sorted(counts))}). They were kept, but not used."
        )
    benchmark = collect_results(points, config.evaluation)
    _write_outputs(benchmark, config, command)
    _report_results(benchmark, config)
    return benchmark


def _create_executor() -> Executor:
    if (cluster := get_cluster()) is None:
        return LocalExecutor(get_thread_count())
    add_note("Jobs go to the Dask scheduler, and wait there until it has workers.")
    return DaskExecutor(cluster)


def _write_outputs(benchmark: BenchmarkResult, config: BenchmarkConfig, command: Sequence[str]) -> None:
    from fsel.benchmark.report import list_document_tables, render_report

    directory, tables = config.output_directory, list_document_tables(benchmark)
    write_text(directory / "results.tsv", format_table(build_results_table(benchmark)))
    write_text(directory / "summary.tsv", format_table(build_summary_table(benchmark)))
    write_text(directory / "timings.tsv", format_table(build_timings_table(benchmark)))
    write_text(directory / "tables.md", format_markdown_tables(tables))
    write_text(directory / "tables.tex", format_latex_tables(tables))
    write_text(directory / "report.html", render_report(benchmark, config, command))


def _report_jobs(runner: BenchmarkRunner) -> None:
    ran_jobs = runner.n_completed_jobs or runner.n_failed_jobs
    add_note(f"Ran {runner.n_completed_jobs:,} jobs." if ran_jobs else "Every result was stored.")
    if runner.n_failed_jobs:
        add_warning(
            f"{runner.n_failed_jobs:,} jobs failed without a result to store. A rerun tries them again."
        )


def _report_results(benchmark: BenchmarkResult, config: BenchmarkConfig) -> None:
    """Warn about failed cells and optimistic scores. Raise DataError if no method has any result."""
    has_result = not benchmark.methods
    for method in benchmark.methods:
        cells = [cell for result in benchmark.datasets for cell in result[method].cells]
        if failed_cells := [cell for cell in cells if cell.status != "ok"]:
            add_warning(
                f"{method} has no result in {len(failed_cells):,} of {len(cells):,} cells; results.tsv gives "
                f"each reason. The first: {failed_cells[0].reason}"
            )
        has_result |= len(failed_cells) < len(cells)
        if benchmark.is_optimistic(method):
            add_warning(
                f"{method} selects with the labels that score it, so all of its figures are optimistic."
            )
    if config.ranking_patterns and benchmark.is_cross_validated:
        add_note(
            "A ranking from a file is the same in every fold. If these labels made it, its scores are optimistic."
        )
    directory = config.output_directory
    if not has_result:
        raise DataError(f"Every cell of every method failed. {directory / 'results.tsv'} has the reasons.")
    columns = format_list(f"`{name}`" for name in benchmark.score_names)
    add_note(
        f"Wrote {directory / 'report.html'} and its tables. The best cell ({columns}) was chosen with labels: "
        "it is optimistic."
    )
