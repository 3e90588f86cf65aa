"""Detection of a file's format from its content, with an explanation for the formats that fsel does not read."""

import codecs
import os
import re
from collections.abc import Iterable
from itertools import chain, islice

from fsel.errors import DataError, format_option
from fsel.io.source import Source

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_HDF5_OFFSETS = (0, 512, 1024, 2048, 4096)
_R_ADVICE = "In R, save the matrix with write.csv, or as h5ad or a 10x directory."
_UNSUPPORTED_FORMATS = (
    (rb"[XAB]\n\0\0\0[\x02\x03]|A\n[23]\n", f"an R .rds file. {_R_ADVICE}"),
    (rb"RD[XAB][23]\n", f"an R workspace (.RData). {_R_ADVICE}"),
    (rb"version https://git-lfs", "a Git LFS pointer, not the data. Fetch the data with `git lfs pull`."),
    (rb"(\.\./)*(\.git)?/annex/objects/", "a git-annex pointer. Fetch the data with `git annex get`."),
    (
        rb"\x80[\x02-\x05]",
        "a Python pickle, which fsel never opens because it can run code. Save it as .npz.",
    ),
    (rb"(?i)\s*<(!doctype html|html)", "a web page, not the data. Download the raw file instead."),
    (rb"\s*<\?xml", "an XML document. Export the table as CSV."),
    (rb'\s*\[\s*(\{\s*"|\[)', "JSON. Export the table as CSV."),
    (rb"ARROW1\0|FEA1\0", "an Arrow (Feather) file. Export the table as Parquet or CSV."),
    (rb"%PDF-", "a PDF document. Export the table as CSV."),
    (rb"SQLite format 3", "an SQLite database. Export the table as CSV."),
    (rb"\x28\xb5\x2f\xfd", "compressed with zstd. Pipe it in: `zstd -dc FILE | fsel ... -`."),
    (
        rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]",
        "an archive. Unpack it, and give the file or 10x directory.",
    ),
    (rb"\x1f\x8b", "compressed twice. Unpack it once with gunzip."),
    (
        rb"BAM\x01|CRAM[\x01-\x04]|@HD\tVN",
        "a file of aligned reads. Count them first, with featureCounts for one.",
    ),
    (rb"[@>][^\n]*\n[ACGTN]{20}", "a file of sequences (FASTA or FASTQ), not a matrix. Quantify them first."),
    (rb"##fileformat=VCF", "a VCF file. Export the genotypes as a table of numbers."),
    (rb"\^(DATABASE|SERIES|PLATFORM) =", "a GEO SOFT file. Use the series matrix file instead."),
    (rb"# Created by Octave", "in Octave's text format. Save it with `save -v7`."),
)
_LIBSVM_START = re.compile(r"#|[-+.\d][^\s:]*(\s+(qid|\d+):|$)")


def is_zarr_store(path: str) -> bool:
    return any(os.path.isfile(os.path.join(path, name)) for name in (".zgroup", "zarr.json"))


def detect_binary_format(source: Source) -> str | None:
    """Return the name of the module that reads this file, or None if it is text."""
    head = source.read_head(_HDF5_OFFSETS[-1] + len(_HDF5_SIGNATURE))
    if any(head.startswith(_HDF5_SIGNATURE, offset) for offset in _HDF5_OFFSETS):
        return "hdf5"
    if head[124:128] in (b"\0\1IM", b"\1\0MI"):
        return "mat5"
    if head.startswith(b"\x93NUMPY"):
        return "numpy_files"
    if head.startswith(b"PK\3\4"):
        return "numpy_files" if _get_first_member_name(head).endswith(b".npy") else "workbook"
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return "workbook"
    if re.match(rb"PAR1[\0-\x1f]", head):
        return "parquet"
    if not head:
        raise DataError(f"{source.name} is empty.")
    if re.match(rb"MATLAB \d\.\d MAT-file", head):
        raise DataError(f"{source.name} is a truncated or damaged MAT file. Copy or download it again.")
    for signature, explanation in _UNSUPPORTED_FORMATS:
        if re.match(signature, head):
            raise DataError(f"{source.name} is {explanation}")
    if b"\0" in head and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise DataError(
            f"{source.name} is neither text nor a binary format that fsel reads (MAT v5 to v7.3, HDF5, h5ad, loom, "
            "BIOM, Parquet, npy, npz, xlsx). If it is UTF-16 without a byte order mark, save it as UTF-8."
        )
    return None


def _is_libsvm(lines: Iterable[str]) -> bool:
    """Return whether each line, apart from comments, is a number followed by index:value pairs."""
    pairs = [pair for line in lines for pair in line.partition("#")[0].split(maxsplit=20)[1:20]]
    return bool(pairs) and all(re.fullmatch(r"(qid|\d+):[^:]*", pair) for pair in pairs)


def _get_first_member_name(zip_head: bytes) -> bytes:
    return zip_head[30 : 30 + int.from_bytes(zip_head[26:28], "little")]


def detect_text_format(source: Source) -> str:
    """Return the name of the module that reads this text."""
    if re.match(rb"\d+[ \t]+\d+[ \t]+1\s+#", source.read_head(100)):
        raise DataError(
            f"{source.name} is a CLS file. Give its GCT file, and this one with {format_option('labels')}."
        )
    lines = filter(None, map(str.strip, islice(source.iter_lines(), 5000)))
    first = next(lines, "")
    if first.lower().startswith("%%matrixmarket"):
        return "matrix_market"
    if re.fullmatch(r'"?#1\.[23]"?[\s,;]*', first):
        return "gct"
    if first.lstrip('"').lower().startswith(("!series_", "!sample_")):
        return "geo"
    if re.match(r'\{\s*("|$)', first):
        return "biom"
    if _LIBSVM_START.match(first) and _is_libsvm(chain([first], islice(lines, 100))):
        return "libsvm"
    while first.startswith("%") and (following := next(lines, "")):
        first = following
    return "arff" if first.lower().startswith(("@relation", "@attribute")) else "table"
