"""Seconds for every method and command on simulated inputs, at k = 100.

python benchmarks/interfaces.py DIRECTORY [--only auto,subset] [--shapes wide,tall] [--interfaces cli,python,estimator]

The command line is timed as a whole process. `python` (fsel.rank) and `estimator` (FeatureSelector.fit) are timed
inside a process that has loaded the data.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from measure import FSEL, build_python_command, print_header, print_row, run_command
from simulate import simulate_cells, simulate_expression, write_dataset

from fsel.selectors.registry import get_methods

K = 100
TIMEOUT = 120
SIMULATORS = {
    "small": lambda: simulate_expression(90, 120, seed=7),
    "wide": lambda: simulate_expression(200, 20_000, seed=7),
    "tall": lambda: simulate_expression(20_000, 200, seed=7),
    "sparse": lambda: simulate_cells(7_000, 6_000, 0.03, 4, 5, seed=7),
}
CALLS = {"python": "fsel.rank(X, y, {})", "estimator": "fsel.FeatureSelector({}).fit(X, y)"}
IN_PROCESS_SCRIPT = """
import time, fsel
dataset = fsel.load({path!r})
X, y = dataset.X, dataset.labels
{entry_point}
start = time.{clock}()
{call}
print(time.{clock}() - start)
"""


def build_commands(directory):
    return {
        "inspect": ["inspect"],
        "evaluate": ["evaluate", "-m", "lapscore", "-k", K],
        "classify": ["evaluate", "-m", "fisher", "-k", K, "--task", "classify"],
        "k-auto": ["rank", "-k", "auto"],
        "subset": ["subset", "--ranking", directory / "ranking.txt", "-o", directory / "subset.h5ad"],
        "benchmark": ["benchmark", "--methods", "lapscore,spec", "-k", K, "-o", directory / "results"],
    }


def prepare_input(directory, shape):
    """Write the input, with survival times for the methods that need them."""
    path = directory / f"{shape}.{'h5ad' if shape == 'sparse' else 'h5'}"
    if not path.exists():
        X, labels, markers = SIMULATORS[shape]()
        write_dataset(path, X, labels, markers)
        rng = np.random.default_rng(0)
        rows = np.column_stack([rng.exponential(1 + labels), rng.random(len(labels)) < 0.7])
        np.savetxt(path.with_suffix(".csv"), rows, "%g", ",", header="time,event", comments="")
    return path


def time_job(name, interface, path, use_cpu_time):
    """Return the seconds as text, or the reason why there are none."""
    method = get_methods().get(name)
    if method is None:
        shutil.rmtree(path.parent / "results", ignore_errors=True)
        subcommand, *options = build_commands(path.parent)[name]
        command = [FSEL, subcommand, path, *options]
    elif interface == "cli":
        command = [FSEL, "rank", path, "-m", name, "-k", K]
        if method.survival_target:
            command += [
                "--labels",
                path.with_suffix(".csv"),
                "--target",
                "time",
                "--event",
                "event",
                "--join",
                "position",
            ]
    else:
        normalize = "lognorm" if path.suffix == ".h5ad" else "none"
        script = IN_PROCESS_SCRIPT.format(
            path=str(path),
            entry_point="fsel.FeatureSelector" if interface == "estimator" else "fsel.rank",
            clock="process_time" if use_cpu_time else "perf_counter",
            call=CALLS[interface].format(f"method={name!r}, k={K}, normalize={normalize!r}"),
        )
        command = build_python_command(script)
    run = run_command(command, TIMEOUT)
    if run.code:
        return f"over {TIMEOUT}" if run.code < 0 else "FAULT" if "Unexpected" in run.stderr else "refused"
    if interface != "cli":
        return f"{float(run.stdout):.2f}"
    return f"{run.cpu_seconds if use_cpu_time else run.seconds:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--only", help="methods and commands, comma-separated")
    parser.add_argument("--shapes", default="tall,sparse", help=f"of {', '.join(SIMULATORS)}")
    parser.add_argument("--interfaces", default="cli")
    parser.add_argument("--cpu-time", action="store_true", help="report CPU time, for a loaded machine")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    (arguments.directory / "ranking.txt").write_text("\n".join(map(str, range(K))))
    paths = {shape: prepare_input(arguments.directory, shape) for shape in arguments.shapes.split(",")}
    print_header("method or command", "interface", *paths)
    names = (
        arguments.only.split(",")
        if arguments.only
        else [*get_methods(), *build_commands(arguments.directory)]
    )
    for name in names:
        for interface in arguments.interfaces.split(",") if name in get_methods() else ["cli"]:
            print_row(
                name,
                interface,
                *(time_job(name, interface, path, arguments.cpu_time) for path in paths.values()),
            )


if __name__ == "__main__":
    main()
