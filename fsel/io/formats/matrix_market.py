"""Matrix Market files, alone or beside the files that name their rows and columns."""

import io
import re
from functools import partial
from pathlib import Path
from typing import IO, cast

import numpy as np

from fsel.errors import DataError, format_list, format_option
from fsel.io.conversion import (
    convert_to_real,
    format_shape,
    require_dense_memory,
    require_sparse_memory,
    transpose_to_samples_in_rows,
)
from fsel.io.formats.name_files import PROFILES, NameFileProfile, find_name_file, read_name_file
from fsel.io.formats.tenx import select_feature_type
from fsel.io.metadata.conventions import find_feature_id_example, normalize_header
from fsel.io.metadata.label_values import parse_labels
from fsel.io.metadata.orientation import OrientationEvidence, infer_orientation
from fsel.io.parsed_matrix import Orientation, ParsedMatrix, ReadOptions, require_name
from fsel.io.source import CorruptFileError, Source, report_parser_errors
from fsel.io.text.cells import is_counter
from fsel.utils.array_types import Values
from fsel.utils.threads import get_thread_count

_MATRIX_PATTERNS = ("*.mtx", "*.mtx.gz", "*.mtx.bz2", "*.mtx.xz")
_BLOCK_BYTES = 2**16
_Rows = list[list[str]]


def find_matrix_file(directory: str, requested: str | None) -> tuple[str, str | None]:
    """Return the matrix in `directory` or one level below, and `requested` unless it chose that file."""
    root = Path(directory)
    paths = [path for pattern in _MATRIX_PATTERNS for path in root.glob(pattern)]
    paths = paths or [path for pattern in _MATRIX_PATTERNS for path in root.glob(f"*/{pattern}")]
    by_name = {str(path.relative_to(root)).removesuffix(".gz"): path for path in sorted(paths, reverse=True)}
    if not by_name:
        raise DataError(
            f"{directory} has no matrix.mtx or matrix.mtx.gz. Give a file, a 10x directory or a zarr store."
        )
    if len(by_name) == 1:
        is_file_name = requested is not None and requested.removesuffix(".gz") in by_name
        return str(*by_name.values()), None if is_file_name else requested
    if requested is None:
        raise DataError(
            f"{directory} holds several matrices: {format_list(sorted(by_name))}. "
            f"Choose one with {format_option('matrix')}."
        )
    return str(by_name[require_name("matrix", requested.removesuffix(".gz"), sorted(by_name))]), None


def read_matrix_market(source: Source, options: ReadOptions) -> ParsedMatrix:
    name_files = _find_name_files(source.name)
    values = _read_values(source)
    if name_files is None:
        orientation = infer_orientation(source.name, OrientationEvidence(values.shape), options)
        return ParsedMatrix(
            "Matrix Market", transpose_to_samples_in_rows(values, orientation.samples), orientation
        )
    profile, feature_path, sample_path = name_files
    features, samples = read_name_file(feature_path), read_name_file(sample_path)
    if profile.is_positional:
        evidence = OrientationEvidence(
            values.shape, [row[0] for row in features], [row[0] for row in samples]
        )
        evidence.has_row_names = True
        orientation = infer_orientation(source.name, evidence, options)
        if orientation.samples == "rows":
            features, samples = samples, features
    else:
        axes = (
            [options.samples]
            if options.samples and values.shape[0] == values.shape[1]
            else [profile.samples, "rows", "columns"]
        )
        axis = _find_sample_axis(values.shape, len(samples), len(features), axes)
        if axis is None:
            raise DataError(
                f"{source.name} is inconsistent: it is {format_shape(values.shape)}, but {feature_path.name} has "
                f"{len(features):,} names and {sample_path.name} has {len(samples):,}."
            )
        orientation = Orientation(axis, f"the lengths of {feature_path.name} and {sample_path.name}")
    parsed = ParsedMatrix(
        profile.format,
        transpose_to_samples_in_rows(values, orientation.samples),
        orientation,
        from_sequencing=profile.assay is not None
        or bool(find_feature_id_example([row[0] for row in features])),
        files=[source.name, str(feature_path), str(sample_path)],
        assay=profile.assay,
        declares_features=True,
    )
    _attach_feature_names(parsed, features, feature_path)
    _attach_sample_names(parsed, samples)
    select_feature_type(parsed, options.matrix)
    return parsed


def _find_name_files(matrix_name: str) -> tuple[NameFileProfile, Path, Path] | None:
    path = Path(matrix_name)
    if ".mtx" not in path.name.lower() or not path.is_file():
        return None
    for profile in PROFILES:
        if (features := find_name_file(path, profile.feature_file)) and (
            samples := find_name_file(path, profile.sample_file)
        ):
            return profile, features, samples
    features, samples = (
        find_name_file(path, pattern) for pattern in (PROFILES[0].feature_file, PROFILES[0].sample_file)
    )
    if (features or samples) and re.search(r"(?i)matrix|counts", path.name):
        absent = "barcodes.tsv" if features else "features.tsv or genes.tsv"
        raise DataError(f"The 10x matrix {matrix_name} has no {absent} beside it. Copy the whole directory.")
    return None


def _find_sample_axis(shape: tuple[int, ...], n_samples: int, n_features: int, axes: list[str]) -> str | None:
    """Return the first of `axes` on which the line counts fit: exactly, or else with header lines."""
    for header_counts in ({0}, {0, 1}):
        for axis in axes:
            sample_size, feature_size = shape if axis == "rows" else shape[::-1]
            if {n_samples - sample_size, n_features - feature_size} <= header_counts:
                return axis
    return None


def _split_columns(rows: _Rows, count: int) -> tuple[list[str], list[list[str]]]:
    """Return the headers, which are empty if the file has none, and the columns without a row counter."""
    headers, rows = (rows[0], rows[1:]) if len(rows) == count + 1 else ([], rows)
    width = max(map(len, rows), default=1)
    columns = [[row[index] if index < len(row) else "" for row in rows] for index in range(width)]
    headers = ([""] * width + headers)[-width:]
    if width > 1 and is_counter(columns[0]):
        return headers[1:], columns[1:]
    return headers, columns


def _attach_feature_names(parsed: ParsedMatrix, rows: _Rows, path: Path) -> None:
    headers, columns = _split_columns(rows, parsed.X.shape[1])
    if len(columns) >= 3 and all(map(str.isdecimal, columns[1][:100] + columns[2][:100])):  # BED intervals
        parsed.feature_names = [
            f"{name}:{start}-{end}" for name, start, end in zip(*columns[:3], strict=True)
        ]
        return
    if any(headers):
        annotations = {header or "id": column for header, column in zip(headers, columns, strict=True)}
    else:
        annotations = dict(zip(("id", "symbol", "feature_type"), columns, strict=False))
        if len(set(annotations.get("feature_type", ()))) > 10:  # another third column than Cell Ranger's
            del annotations["feature_type"]
    symbol_headers = [header for header in annotations if re.search("symbol|name", normalize_header(header))]
    header = (symbol_headers or list(annotations))[0]
    ids = next(iter(annotations.values()))
    parsed.feature_names = [name or id_ for name, id_ in zip(annotations.pop(header), ids, strict=True)]
    parsed.feature_name_header = header if annotations else None
    parsed.feature_annotations = {key: partial(np.array, cells, str) for key, cells in annotations.items()}
    symbol_path = path.with_name(path.name.replace(".genes.txt", ".genes.names.txt"))
    if (
        symbol_path != path
        and symbol_path.is_file()
        and len(symbols := read_name_file(symbol_path)) == len(ids)
    ):
        parsed.feature_annotations["symbol"] = partial(np.array, [row[0] for row in symbols], str)
        parsed.feature_name_header = "id"
        parsed.files.append(str(symbol_path))


def _attach_sample_names(parsed: ParsedMatrix, rows: _Rows) -> None:
    headers, columns = _split_columns(rows, parsed.X.shape[0])
    parsed.sample_names = columns[0]
    parsed.sample_ids = {headers[0]: columns[0]}
    parsed.fields = {
        header: partial(parse_labels, cells)
        for header, cells in zip(headers[1:], columns[1:], strict=True)
        if header
    }


class _GuardedStream:
    """A stream for SciPy's reader, which crashes at a NUL byte, at an unfinished line, or if it can seek.

    The reader truncates fractions and exponents in an `integer` file, so such a value ends the stream early.
    """

    def __init__(self, header: bytes, file: IO[bytes], is_integer: bool) -> None:
        self._header, self._file, self._is_integer = header, file, is_integer
        self.has_fractions = False

    def read(self, _size: int) -> bytes:
        if self._header:
            header, self._header = self._header, b""
            return header
        lines = self._file.read(_BLOCK_BYTES) + self._file.readline(_BLOCK_BYTES)
        if b"\0" in lines:
            raise CorruptFileError("it has NUL bytes")
        if self._is_integer and (b"." in lines or b"e" in lines or b"E" in lines):
            self.has_fractions = True
        if self.has_fractions:
            return b""
        if lines.strip() and not lines.endswith(b"\n"):
            float(lines.split()[-1])
            return lines + b"\n"
        return lines


def _read_values(source: Source, as_real: bool = False) -> Values:
    from scipy.io import mminfo, mmread
    from threadpoolctl import threadpool_limits

    file = source.rewind()
    lines = (line for line in iter(partial(file.readline, _BLOCK_BYTES), b"") if line.strip())
    banner = (
        next(lines, b"").removeprefix(b"\xef\xbb\xbf").lower().replace(b"%%matrixmarket", b"%%MatrixMarket")
    )
    banner = re.sub(rb"float|double|integer" if as_real else rb"float|double", b"real", banner)
    header = (
        banner + next((line for line in lines if not line.lstrip().startswith(b"%")), b"").rstrip() + b"\n"
    )
    if b"\0" in header:
        raise CorruptFileError("it has NUL bytes")
    # mminfo also loads SciPy's compiled reader, whose threads can only be limited afterwards.
    with report_parser_errors():
        n_rows, n_columns, n_entries, layout, field, _ = mminfo(
            cast(IO[bytes], _GuardedStream(header, io.BytesIO(), False))
        )
    if layout == "coordinate":
        require_sparse_memory((n_rows, n_columns), n_entries, source.name, entry_bytes=24)
    else:
        require_dense_memory((n_rows, n_columns), 8, source.name)
    stream = _GuardedStream(header, file, is_integer=field == "integer")
    try:
        with threadpool_limits(get_thread_count()), report_parser_errors():
            values = mmread(cast(IO[bytes], stream), spmatrix=False)
    except CorruptFileError:
        if not stream.has_fractions:
            raise
    if stream.has_fractions:
        return _read_values(source, as_real=True)
    if isinstance(values, np.ndarray):
        return convert_to_real(values, source.name)
    values.data = convert_to_real(values.data, source.name)
    if values.dtype == np.int64 and max(-values.data.min(initial=0), values.data.max(initial=0)) < 2**31:
        values.data = values.data.astype(np.int32)
    return cast(Values, values)
