"""Random tables, written and read back, and then mutated."""

import contextlib
import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fsel import Dataset, FselError, load
from fsel.io import source
from fsel.io.writers.dataset import write_dataset

ODD_NAMES = [
    "NA",
    "001",
    "1e5",
    "a,b",
    "a;b",
    "a b",
    "x|y",
    'q"q',
    "é",
    "=1+1",
    "'=2",
    "-3",
    "@x",
    "g",
    "g",
    "t\tu",
]


def draw_values(rng):
    shape = rng.integers(4, 25), rng.integers(3, 12)
    X = [
        lambda: rng.poisson(30, shape).astype(float),
        lambda: rng.normal(size=shape).round(2),
        lambda: rng.normal(size=shape) * 10.0 ** rng.integers(-20, 20, shape),
    ][rng.integers(3)]()
    X[1:][rng.random(shape)[1:] < rng.choice([0, 0.1])] = np.nan
    return X


def draw_table(rng):
    """The text, and the values, features and samples that it holds."""
    X = draw_values(rng)
    features = ["f", *rng.choice(ODD_NAMES[:9], X.shape[1] - 1).tolist()]
    samples = [f"s {i}" for i in range(len(X))]
    separator = rng.choice(list(",;\t"))
    mark, gap = rng.choice(list(".,")), rng.choice(["", "NA", "nan", "?"])
    cells = [
        [gap if v != v else repr(v).removesuffix(".0").replace(".", mark) for v in row] for row in X.tolist()
    ]
    rows = [["sample", *features], *([name, *row] for name, row in zip(samples, cells, strict=True))]
    if rng.random() < 0.5:
        rows[0][0] = "gene"
        rows = list(zip(*rows, strict=True))
    text = io.StringIO()
    text.write(rng.choice(["", "\ufeff", "# a comment\n", "A title\n\n"]))
    quoting, ending = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL][rng.integers(2)], rng.choice(["\n", "\r\n"])
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)
    return text.getvalue(), X, features, samples


@pytest.mark.parametrize("seed", range(8))
def test_random_tables_read_back_exactly(write, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(source, "_BLOCK_BYTES", [2**20, 200][seed % 2])
    for _ in range(25):
        text, X, features, samples = draw_table(rng)
        data = load(write(text))
        assert_array_equal(data.X, X, text)
        assert (data.feature_names, data.sample_names) == (features, samples), text


@pytest.mark.parametrize("seed", range(4))
def test_a_mutated_row_is_refused_or_changes_nothing_else(write, seed):
    rng = np.random.default_rng(seed)
    for _ in range(75):
        text, X, *_ = draw_table(rng)
        lines = text.splitlines()
        row = len(lines) - rng.integers(1, 4)
        place = rng.integers(len(lines[row]))
        start, end = lines[row][:place], lines[row][place:]
        lines[row] = [start + end[0], start + end[1:], start + rng.choice(list(',;\t"x.-1 ')) + end][
            rng.integers(3)
        ]
        with contextlib.suppress(FselError):
            read = load(write("\n".join(lines))).X
            assert read.shape == X.shape, lines
            assert (~np.isclose(read, X, 0, 0, equal_nan=True)).sum() <= 1, lines


@pytest.mark.parametrize("extension", ["csv", "tsv", "csv.gz", "mat", "h5", "h5ad"])
def test_what_fsel_writes_it_reads_back(tmp_path, extension):
    rng, path = np.random.default_rng(0), tmp_path / f"out.{extension}"
    for _ in range(25):
        X = draw_values(rng)[:, : rng.integers(1, 12)]
        X[0, 0] = rng.choice([X[0, 0], np.inf])
        n, d = X.shape
        samples = [f"s{i}" for i in range(n)] if extension == "h5ad" or rng.random() < 0.7 else None
        labels = [None, rng.integers(-1, 2, n), rng.random(n), np.resize(["+", "b, c", ""], n)][
            rng.integers(4)
        ]
        write_dataset(Dataset(X, features := rng.choice(ODD_NAMES, d).tolist(), samples, labels), path)
        data = load(path)
        assert_array_equal(data.X, X)
        assert (data.feature_names, data.sample_names) == (features, samples)
        assert_array_equal(data.labels, labels)
