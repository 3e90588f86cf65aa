"""Access to the AnnData input of a data set as an h5ad file, for outputs that keep its other contents."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fsel.dataset import Dataset
from fsel.errors import UsageError
from fsel.io.source import Source, open_source


def has_anndata_input(dataset: Dataset) -> bool:
    """Return whether `dataset` was read from h5ad or zarr. Raise UsageError if that cannot be read again."""
    is_anndata = dataset.source.get("format") in ("h5ad", "AnnData zarr")
    if is_anndata and "sha256" in dataset.source:
        raise UsageError(
            "An h5ad output copies the contents of the h5ad input, so give that as a file, not a pipe."
        )
    return is_anndata


@contextmanager
def open_anndata_input(dataset: Dataset) -> Iterator[Source]:
    path = dataset.source["files"][0]
    with tempfile.TemporaryDirectory() as directory:
        if dataset.source["format"] == "AnnData zarr":
            from fsel.io.formats.zarr_store import convert_zarr_to_h5ad

            store, path = path, str(Path(directory, "input.h5ad"))
            convert_zarr_to_h5ad(store, path)
        with open_source(path) as source:
            yield source.make_seekable()
