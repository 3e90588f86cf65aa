"""Time `fsel.load` beside pandas on tables of ten million values, whole process against whole process.

python benchmarks/reading.py [--values N]
"""

import argparse
import tempfile
from pathlib import Path

from measure import build_python_command, measure_command, print_header, print_row

# Name, columns, the first header, separator, and how the values are written.
TABLES = [
    ("wide, 4 decimals", 100_000, "sample", ",", "%.4f"),
    ("wide, 17 digits", 100_000, "sample", ",", "%.17g"),
    ("genes in rows, counts", 500, "gene", "\t", "%d"),
    ("genes in rows, 4 decimals", 500, "gene", "\t", "%.4f"),
    ("genes in rows, 5% NA", 500, "gene", "\t", "NA"),
    ("genes in rows, 17 digits", 500, "gene", "\t", "%.17g"),
    ("tall, 4 decimals", 50, "sample", ",", "%.4f"),
    ("tall, 17 digits", 50, "sample", ",", "%.17g"),
]
WRITE = """
import sys, numpy as np
path, rows, columns, corner, separator, style = sys.argv[1:]
rng, columns = np.random.default_rng(0), int(columns)
pattern = separator.join([style.replace("NA", "%.4f")] * columns)
with open(path, "w") as file:
    print(corner, *(f"c{j}" for j in range(columns)), sep=separator, file=file)
    for i in range(int(rows)):
        values = rng.lognormal(0, 2, columns) if style == "%d" else rng.standard_normal(columns)
        if style == "NA":
            values[rng.random(columns) < 0.05] = np.nan
        print(f"r{i}", (pattern % tuple(values.tolist())).replace("nan", "NA"), sep=separator, file=file)
"""
FSEL = "import sys, fsel; fsel.load(sys.argv[1])"
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1], sep=sys.argv[2], index_col=0).to_numpy()"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=int, default=10_000_000)
    values = parser.parse_args().values
    print_header(
        "table", "fsel, s", "pandas, s", "speed-up", "in CPU time", "fsel, MB", "pandas, MB", "fsel / matrix"
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.txt"
        for name, columns, corner, separator, style in TABLES:
            rows = values // columns
            measure_command(
                [*build_python_command(WRITE), path, rows, columns, corner, separator, style], repeats=1
            )
            fsel_run, pandas_run = (
                measure_command([*build_python_command(code), path, separator]) for code in (FSEL, PANDAS)
            )
            print_row(
                f"{rows:,} × {columns:,}, {name}",
                *(f"{run.seconds:.2f}" for run in (fsel_run, pandas_run)),
                f"{pandas_run.seconds / fsel_run.seconds:.1f}",
                f"{pandas_run.cpu_seconds / fsel_run.cpu_seconds:.1f}",
                *(f"{run.megabytes:.0f}" for run in (fsel_run, pandas_run)),
                f"{fsel_run.megabytes * 2**20 / (8 * rows * columns):.1f}",
            )


if __name__ == "__main__":
    main()
