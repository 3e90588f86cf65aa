"""Time fsel against the peers of peer_jobs.py, in process and as whole processes, and compare the selections.

python benchmarks/peers.py DIRECTORY --peer-python PYTHON --rscript RSCRIPT [--survey DIRECTORY] [--quick]

DIRECTORY receives the simulated inputs and results.json. In process, the time is the fastest repetition after a
first call. From the shell it is `fsel rank FILE` against a script that imports the peer, reads the same values from
a binary file and calls it once. A ratio is the peer's time over fsel's; `>` marks a peer that reached the timeout.
"""

import argparse
import dataclasses
import hashlib
import json
import sys
import time
from collections import defaultdict
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from measure import FSEL, measure_command, print_header, print_row, run_command
from peer_jobs import JOBS, K
from simulate import simulate_cells, simulate_expression, write_dataset

from fsel.selectors.registry import get_methods

SHAPES = {"wide": (200, 20_000), "mid": (2_000, 5_000), "tall": (20_000, 200), "cells": (10_000, 20_000)}
THREAD_VARIABLES = ("OMP", "OPENBLAS", "NUMBA", "RAYON")
TABLE_MARKER = "<!-- benchmarks/peers.py -->"
REPETITION_SECONDS = 0.3
# A first call that takes longer is not repeated, unless the peer compiles during it.
MAX_REPEATED_SECONDS = 2
# fsel imports a method's libraries during its first call, where a peer does so in its setup, so its limit is higher.
FSEL_SETUP = "import fsel"


def simulate_levels(n, d, seed):
    X, y, _ = simulate_expression(n, d, seed=seed)
    return np.digitize((X - X.mean(axis=0)) / X.std(axis=0), [-0.7, 0.7]).astype(np.int32), y


def simulate_counts(n, d, seed):
    X, y, _ = simulate_expression(n, d, seed=seed)
    return np.random.default_rng(seed).poisson(2 ** (X - 4)).astype(np.float64), y


def simulate_survival(n, d, seed):
    """Return integer times as `y`. Those that are multiples of 4 are censored."""
    X, groups, _ = simulate_expression(n, d, 2, seed)
    return X, np.ceil(np.random.default_rng(seed).exponential(1e5 * np.exp(-groups))).astype(int)


SIMULATORS = {
    "expression": lambda n, d, seed: simulate_expression(n, d, 4, seed)[:2],
    "binary": lambda n, d, seed: simulate_expression(n, d, 2, seed)[:2],
    "levels": simulate_levels,
    "counts": simulate_counts,
    "survival": simulate_survival,
    "cells": lambda n, d, seed: simulate_cells(n, d, seed=seed),
}
PYTHON_LOADERS = {
    ".npz": "file = np.load(path); X, y = file['X'], file['y']",
    ".mat": "import scipy.io; file = scipy.io.loadmat(path); X, y = file['X'].astype(float), file['Y'].ravel()",
    ".h5ad": "import h5py, scipy.sparse; file = h5py.File(path); y = file['obs/label'][:]\n"
    "X = scipy.sparse.csr_matrix(tuple(file['X'][name][:] for name in ('data', 'indices', 'indptr')), "
    "shape=file['X'].attrs['shape'])",
}
PYTHON_SCRIPT = """
import json, sys, time, warnings
import numpy as np
warnings.simplefilter("ignore")
path, k, threads, selected = {path!r}, {k}, {threads}, []
top = lambda scores: np.argsort(-np.asarray(scores), kind="stable")[:k]
{load}
{setup}
code, clock, times = compile({call!r}, "call", "exec"), time.{clock}, []
while len(times) < 2 or sum(times[1:]) < {repetition_seconds}:
    start = clock()
    exec(code, dict(globals()) if times else globals())
    times.append(clock() - start)
    if len(times) == 1:
        finished = time.time(), time.process_time()
        if times[0] > {max_repeated_seconds} and "numba" not in sys.modules:
            break
print(json.dumps([min(times), *finished, [int(index) for index in selected]]))
"""
R_SCRIPT = """
k <- {k}; threads <- {threads}; selected <- c()
top <- function(scores) order(-scores)[1:k]
file <- file("{path}", "rb"); header <- readBin(file, "integer", 3)
y <- factor(readBin(file, "integer", header[1]))
X <- readBin(file, c("double", "integer")[header[3]], header[1] * header[2]); dim(X) <- header[1:2]; close(file)
if ({as_frame}) X <- as.data.frame(X)
{setup}
cpu_time <- function() sum(proc.time()[1:2]); wall_time <- function() as.numeric(Sys.time()); times <- c()
while (length(times) < 2 || sum(times[-1]) < {repetition_seconds}) {{
    start <- {clock}()
    {call}
    times <- c(times, {clock}() - start)
    if (length(times) == 1) {{
        finished <- c(wall_time(), cpu_time())
        if (times[1] > {max_repeated_seconds}) break
    }}
}}
cat(sprintf("\\n[%f, %f, %f, [%s]]", min(times), finished[1], finished[2], paste(selected - 1, collapse = ",")))
"""


class Timing(NamedTuple):
    in_process: float
    shell: float
    selected: list
    timed_out: bool = False


def prepare_input(job, shape, arguments):
    """Return the path of the input, or None for a survey set without --survey."""
    if shape not in SHAPES:
        return arguments.survey and arguments.survey / f"{shape}.mat"
    path = (
        arguments.directory
        / f"{job.values}-{shape}-{arguments.seed}.{'h5ad' if job.values == 'cells' else 'npz'}"
    )
    if not path.exists():
        X, y, *markers = SIMULATORS[job.values](*SHAPES[shape], arguments.seed)
        if job.values == "cells":
            write_dataset(path, X, y, *markers)
        else:
            header = np.array([*X.shape, 1 + (X.dtype == np.int32), *y], np.int32)
            path.with_suffix(".bin").write_bytes(header.tobytes() + X.tobytes(order="F"))
            np.savez(path, X=X, y=y, **({"event": y % 4 > 0} if job.values == "survival" else {}))
    return path


def time_script(interpreter, language, path, setup, call, threads, arguments, as_frame=False):
    fields = {
        "k": K,
        "threads": threads,
        "setup": setup,
        "call": call,
        "repetition_seconds": REPETITION_SECONDS,
        "max_repeated_seconds": MAX_REPEATED_SECONDS * (5 if setup == FSEL_SETUP else 1),
    }
    if language == "R":
        clock = "cpu_time" if arguments.cpu_time else "wall_time"
        script = R_SCRIPT.format(
            path=path.with_suffix(".bin"), clock=clock, as_frame=str(as_frame).upper(), **fields
        )
    else:
        clock = "process_time" if arguments.cpu_time else "perf_counter"
        script = PYTHON_SCRIPT.format(path=str(path), clock=clock, load=PYTHON_LOADERS[path.suffix], **fields)
    script_path = arguments.directory / f"script-{hashlib.sha256(script.encode()).hexdigest()[:16]}"
    result_path = script_path.with_suffix(".json")
    if arguments.reuse_peers and "fsel.rank" not in call and result_path.exists():
        return Timing(*json.loads(result_path.read_text()))
    script_path.write_text(script)
    environment = {f"{name}_NUM_THREADS": str(threads) for name in THREAD_VARIABLES}
    start = time.time()
    run = run_command(
        [interpreter, script_path], arguments.timeout, environment | {"POLARS_MAX_THREADS": str(threads)}
    )
    script_path.unlink()
    if run.code and run.seconds < arguments.timeout:
        raise RuntimeError(f"{call} failed on {path}:\n{run.stderr}")
    if run.code:
        # The script makes at most two long calls, and a third of the time is allowed for its start-up.
        seconds = (run.cpu_seconds if arguments.cpu_time else run.seconds) / 3
        return Timing(seconds, seconds, [], timed_out=True)
    in_process, finished, cpu_seconds, selected = json.loads(run.stdout.splitlines()[-1])
    timing = Timing(in_process, cpu_seconds if arguments.cpu_time else finished - start, selected)
    result_path.write_text(json.dumps(timing))
    return timing


def time_fsel(job, path, threads, arguments):
    options = job.options or {}
    is_survival = job.values == "survival"
    keywords = (
        f"method={job.method!r}, k=k, threads=threads{', event=y % 4 > 0' * is_survival}, **{options!r}"
    )
    call = f"selected = fsel.rank(X, y, {keywords}).indices"
    timing = time_script(sys.executable, "python", path, FSEL_SETUP, call, threads, arguments)
    if timing.timed_out:
        raise RuntimeError(f"{job.method} exceeded --timeout {arguments.timeout} on {path}.")
    parameter_names = {parameter.name for parameter in get_methods()[job.method].parameters}
    command = [FSEL, "rank", path, "-m", job.method, "-k", K, "--threads", threads]
    command += ["--target", "y", "--event", "event"] * is_survival
    for name, value in options.items():
        command += (
            ["-p", f"{name}={value}"] if name in parameter_names else [f"--{name.replace('_', '-')}", value]
        )
    run = measure_command(command, repeats=3, time_budget=0.3 if arguments.quick else 4)
    return timing._replace(shell=run.cpu_seconds if arguments.cpu_time else run.seconds)


@dataclasses.dataclass
class Comparison:
    label: str
    peer: str
    shape: str
    threads: int
    fsel_timing: Timing
    peer_timing: Timing
    same_variant: bool

    def get_ratio(self, mode):
        return getattr(self.peer_timing, mode) / getattr(self.fsel_timing, mode)

    def format_ratio(self, mode):
        return f"{'>' * self.peer_timing.timed_out}{self.get_ratio(mode):.1f}"

    @property
    def overlap(self):
        if not self.same_variant or not self.peer_timing.selected:
            return ""
        shared = {*self.peer_timing.selected} & {*self.fsel_timing.selected}
        return f"{len(shared) / len(self.peer_timing.selected):.0%}"


def iter_comparisons(arguments):
    fsel_timings = {}
    for job in JOBS:
        if (arguments.only and job.method not in arguments.only) or (arguments.quick and not job.quick):
            continue
        options = [f"{name}={value}" for name, value in (job.options or {}).items()]
        label = " ".join([f"`{job.method}`", *options]) + f", {job.values}" * (job.values != "expression")
        for shape in job.shapes:
            if (arguments.shapes and shape not in arguments.shapes) or not (
                path := prepare_input(job, shape, arguments)
            ):
                continue
            for threads in map(int, arguments.threads):
                if (key := (label, shape, threads)) not in fsel_timings:
                    fsel_timings[key] = time_fsel(job, path, threads, arguments)
                interpreter = arguments.rscript if job.language == "R" else arguments.peer_python
                timing = time_script(
                    interpreter,
                    job.language,
                    path,
                    job.setup,
                    job.call,
                    threads,
                    arguments,
                    job.peer == "praznik",
                )
                yield Comparison(label, job.peer, shape, threads, fsel_timings[key], timing, job.same_variant)


def print_summary(comparisons, arguments):
    """Print one row for each job, and the geometric means against the fastest peer of each run."""
    by_job, by_run = defaultdict(list), defaultdict(list)
    for comparison in comparisons:
        by_job[comparison.label, comparison.peer].append(comparison)
        by_run[comparison.label, comparison.shape, comparison.threads].append(comparison)
    print_header("method", "peer", "inputs", "in process", "from the shell", "shared features")
    for (label, peer), runs in by_job.items():
        by_shape = defaultdict(list)
        for run in runs:
            by_shape[run.shape].append(run)
        ratios = [
            " / ".join(
                min(group, key=lambda run: run.get_ratio(mode)).format_ratio(mode)
                for group in by_shape.values()
            )
            for mode in ("in_process", "shell")
        ]
        overlaps = " / ".join(filter(None, (group[0].overlap for group in by_shape.values())))
        inputs = "all" if tuple(by_shape) == ("wide", "mid", "tall") else " / ".join(by_shape)
        print_row(label, peer, inputs, *ratios, overlaps)
    clock = "CPU time" if arguments.cpu_time else "Wall time"
    thread_counts = ",".join(map(str, arguments.threads))
    print(f"\n{clock}, `--threads {thread_counts}`; each ratio is the lowest over the thread counts.")
    print("Against the fastest peer of each run:\n")
    for mode, title, target in (("in_process", "In process", 1), ("shell", "From the shell", 2)):
        ratios = [min(run.get_ratio(mode) for run in runs) for runs in by_run.values()]
        print(
            f"- {title}: geometric mean {geometric_mean(ratios):.1f}, minimum {min(ratios):.1f}, "
            f"{sum(ratio < target for ratio in ratios)} of {len(ratios)} runs below {target}."
        )


def parse_arguments():
    def split(text):
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument(
        "--peer-python", default=sys.executable, help="an interpreter that has the Python peers"
    )
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has praznik and glmnet")
    parser.add_argument("--survey", type=Path, help="the directory of the survey's MAT files")
    parser.add_argument("--only", type=split, help="methods, comma-separated")
    parser.add_argument("--shapes", type=split, help="shapes, comma-separated")
    parser.add_argument("--threads", type=split, help="thread counts; 1,2 by default, and 2 with --quick")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the simulated inputs")
    parser.add_argument("--timeout", type=float, help="seconds for one script; 600, and 40 with --quick")
    parser.add_argument("--quick", action="store_true", help="skip the slow peers")
    parser.add_argument("--cpu-time", action="store_true", help="compare CPU time, for a loaded machine")
    parser.add_argument("--reuse-peers", action="store_true", help="reuse the peers' times in DIRECTORY")
    parser.add_argument("--update", type=Path, help="a Markdown file whose marked table is replaced")
    arguments = parser.parse_args()
    arguments.threads = arguments.threads or ([2] if arguments.quick else [1, 2])
    arguments.timeout = arguments.timeout or (40 if arguments.quick else 600)
    return arguments


def main():
    arguments = parse_arguments()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    print_header(
        "method",
        "peer",
        "input",
        "threads",
        "in process: peer / fsel (s)",
        "shell: peer / fsel (s)",
        "shared",
    )
    comparisons = []
    for run in iter_comparisons(arguments):
        comparisons.append(run)
        times = [
            f"{getattr(run.peer_timing, mode):.3g} / {getattr(run.fsel_timing, mode):.3g} = {run.format_ratio(mode)}"
            for mode in ("in_process", "shell")
        ]
        print_row(run.label, run.peer, run.shape, run.threads, *times, run.overlap)
    (arguments.directory / "results.json").write_text(json.dumps(list(map(dataclasses.asdict, comparisons))))
    with redirect_stdout(StringIO()) as summary:
        print_summary(comparisons, arguments)
    print(f"\n{summary.getvalue()}")
    if arguments.update:
        before, _, after = arguments.update.read_text().split(TABLE_MARKER)
        arguments.update.write_text(f"{before}{TABLE_MARKER}\n{summary.getvalue()}{TABLE_MARKER}{after}")


if __name__ == "__main__":
    main()
