"""Start-up time, and whole-process seconds on one and on two threads.

python benchmarks/threads.py FILE...
"""

import sys
from pathlib import Path
from statistics import median

from measure import FSEL, measure_command, print_header, print_row, run_command

METHODS = ("auto", "lapscore", "spec", "mcfs", "ndfs", "udfs", "mpmr")
REPEATS = 5


def compare_thread_counts(path, method):
    """Return the medians of alternating runs, so that a change in load affects both alike."""
    command = [FSEL, "rank", path, "-m", method, "-k", 100, "--threads"]
    runs = [[run_command([*command, threads]) for threads in (1, 2)] for _ in range(REPEATS)]
    if runs[0][0].code:
        return "refused"
    return " / ".join(f"{median(run.seconds for run in column):.2f}" for column in zip(*runs, strict=True))


def main(paths):
    for option in ("--version", "--help"):
        print(f"`fsel {option}`: {measure_command([FSEL, option], repeats=15).seconds:.2f} s\n")
    print_header("one / two threads", *(f"`{method}`" for method in METHODS))
    for path in paths:
        print_row(Path(path).stem, *(compare_thread_counts(path, method) for method in METHODS))


if __name__ == "__main__":
    main(sys.argv[1:])
