"""A collection of labeled omics studies: NAME.mat with X and Y, and SOURCES.tsv with `name` and `transform`."""

import csv

import numpy as np
from scipy import sparse
from scipy.io import loadmat

TRANSFORMS = {
    "none": lambda X: X,
    "log1p": lambda X: np.log1p(np.maximum(X, 0)),
    "log1p_cp10k": lambda X: np.log1p(1e4 * X / X.sum(axis=1, keepdims=True)),
    "log1p_cpm": lambda X: np.log1p(1e6 * X / X.sum(axis=1, keepdims=True)),
    "log2_floor10": lambda X: np.log2(np.maximum(X, 10)),
    "log2_offset": lambda X: np.log2(np.maximum(X, 0) + np.percentile(X[X > 0], 5)),
}


def list_studies(directory):
    with (directory / "SOURCES.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def iter_studies(directory, max_samples):
    """Yield (name, dense values on the analysis scale, class codes) for the first `max_samples` samples."""
    for row in list_studies(directory):
        variables = loadmat(directory / f"{row['name']}.mat")
        X, y = variables["X"][:max_samples], variables["Y"].ravel()[:max_samples]
        X = (X.toarray() if sparse.issparse(X) else X).astype(np.float64)
        yield row["name"], TRANSFORMS[row["transform"]](X), np.unique(y, return_inverse=True)[1]
