"""The sparse text format of LIBSVM and SVMlight, read by scikit-learn."""

import numpy as np
from sklearn.datasets import load_svmlight_file

from fsel.errors import DataError
from fsel.io.conversion import build_compressed_array
from fsel.io.parsed_matrix import ParsedMatrix, ReadOptions, get_format_orientation
from fsel.io.source import CorruptFileError, Source, report_parser_errors


def read_libsvm(source: Source, options: ReadOptions) -> ParsedMatrix:
    try:
        with report_parser_errors():
            X, labels = load_svmlight_file(source.rewind())
    except CorruptFileError as error:
        raise DataError(
            f"{source.name} is not valid LIBSVM text ({error}). Each line needs one numeric label and then "
            "index:value pairs in ascending order."
        ) from error
    if ((np.abs(labels) < 2**53) & (labels == np.round(labels))).all():
        labels = labels.astype(np.int64)
    return ParsedMatrix(
        "LIBSVM",
        build_compressed_array("csr", X.data, X.indices, X.indptr, X.shape, source.name),
        get_format_orientation("rows"),
        fields={"label": labels.view},
        declares_features=True,
    )
