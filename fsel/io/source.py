"""An input that can be read repeatedly as bytes or as text, from a file, a pipe or a compressed stream."""

import codecs
import io
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import IO, TypeVar, cast

from fsel.errors import DataError, FselError
from fsel.utils.memory import require_memory
from fsel.utils.messages import add_note

T = TypeVar("T")

_COMPRESSION_MODULES = {rb"\x1f\x8b": "gzip", rb"BZh[1-9]1AY": "bz2", rb"\xfd7zXZ\x00": "lzma"}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference
_BLOCK_BYTES = _MAX_REMAINDER_BYTES = 2**20
_MAX_LINE_LENGTH = 2**26
# The ratio is checked on the part of a stream that has been read, once that exceeds the unchecked size.
_MAX_COMPRESSION_RATIO, _UNCHECKED_DECOMPRESSED_BYTES = 500, 2**25
# Only decompressors and parsers raise these. Some of their modules are not always imported.
_CORRUPTION_ERRORS = ("zlib.error", "_lzma.LZMAError", "zipfile.BadZipFile", "_csv.Error")


class CorruptFileError(Exception):
    """Content that violates its format. `open_source` reports it as a DataError with the file's name."""


@dataclass
class Source:
    name: str
    file: IO[bytes]
    stack: ExitStack
    path: str | None = None  # set if `file` is a regular file that a library can open by name
    sha256: str | None = None  # set for a pipe, which cannot be read again later
    compressed: bool = False
    encoding: str | None = None  # None until a byte outside ASCII has been read

    def rewind(self) -> IO[bytes]:
        self.file.seek(0)
        return self.file

    def read_head(self, size: int) -> bytes:
        return self.rewind().read(size)

    def get_size(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def enter_context(self, resource: AbstractContextManager[T]) -> T:
        """Enter a context that lasts as long as the source is open."""
        return self.stack.enter_context(resource)

    def make_seekable(self) -> "Source":
        """Return the same bytes with fast random access, which a compressed stream lacks."""
        if not self.compressed:
            return self
        return Source(self.name, self.enter_context(_spool_stream(self.rewind(), self.name)), self.stack)

    def iter_line_blocks(self) -> Iterator[list[str]]:
        """Yield the lines of the text without their terminators, about a megabyte at a time."""
        line_count, pending, pending_length = 0, [""], 0
        try:
            for text in self._iter_text_blocks():
                lines = text.split("\n")
                pending.append(lines[0])
                pending_length += len(lines[0])
                if pending_length > _MAX_LINE_LENGTH:
                    raise DataError(f"{self.name} has a line of over {_MAX_LINE_LENGTH:,} characters.")
                if len(lines) > 1:
                    lines[0], pending = "".join(pending), [lines.pop()]
                    line_count, pending_length = line_count + len(lines), len(pending[0])
                    yield lines
        except UnicodeDecodeError as error:
            raise DataError(
                f"{self.name} mixes encodings: byte 0x{error.object[error.start]:02x} after line {line_count:,} "
                f"is not {error.encoding}. Save it as UTF-8."
            ) from error
        except EOFError as error:
            raise _build_truncation_error(self.name, line_count) from error

    def iter_lines(self) -> Iterator[str]:
        for lines in self.iter_line_blocks():
            yield from lines

    def _iter_text_blocks(self) -> Iterator[str]:
        """Yield the decoded text with \\n for every line terminator, including one after the last line."""
        file, decoder = self.rewind(), None
        newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
        ends_line = True
        while block := _read_lines(file):
            if self.encoding is None and not block.isascii():  # ASCII is the same in UTF-8 and Windows-1252
                self.encoding = self._detect_encoding(block)
            if self.encoding is not None and decoder is None:
                decoder = codecs.getincrementaldecoder(self.encoding)()
            if text := decoder.decode(block) if decoder else block.decode("ascii"):
                ends_line = text.endswith("\n")
                yield newline_decoder.decode(text)
        if decoder is not None:
            decoder.decode(b"", final=True)
        if not ends_line:
            yield "\n"

    def _detect_encoding(self, lines: bytes) -> str:
        from charset_normalizer import from_bytes

        # A table is not prose, so no threshold on its plausibility applies. UTF-16 needs an even length.
        sample = (
            lines if len(lines) < 2 * _BLOCK_BYTES else lines.rstrip(bytes(range(128, 256)))
        )  # a cut character
        sample += b" " * (len(sample) % 2)
        matches = from_bytes(
            sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
        )
        if not matches:
            raise DataError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        encoding = min((match.encoding for match in matches), key=_ENCODINGS.index)
        if encoding == "cp1252":
            add_note(f"{self.name} is not UTF-8, and was read as Windows-1252.")
        return "utf_8_sig" if encoding == "utf_8" else encoding


def _read_lines(file: IO[bytes]) -> bytes:
    """Read a block, and the remainder of its last line unless that is very long."""
    block = file.read(_BLOCK_BYTES)
    return block if block.endswith(b"\n") else block + file.readline(_MAX_REMAINDER_BYTES)


class _DecompressedFile(io.BufferedIOBase):
    """A decompressing stream that refuses to expand without bound."""

    def __init__(self, stream: IO[bytes], compressed_file: IO[bytes], name: str) -> None:
        self._stream, self._compressed_file, self._name = stream, compressed_file, name

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return self._stream.seek(offset, whence)

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(_BLOCK_BYTES), b""))
        return self._check_size(self._stream.read(size))

    def readline(self, size: int | None = -1, /) -> bytes:
        return self._check_size(self._stream.readline(_MAX_LINE_LENGTH if size is None or size < 0 else size))

    def _check_size(self, block: bytes) -> bytes:
        max_size = max(_MAX_COMPRESSION_RATIO * self._compressed_file.tell(), _UNCHECKED_DECOMPRESSED_BYTES)
        if self._stream.tell() > max_size:
            raise DataError(
                f"{self._name} expands to over {_MAX_COMPRESSION_RATIO} times its size, which is the limit for "
                "compressed input. If it is valid data, decompress it first."
            )
        return block


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    """Open a file, a pipe or "-". An error that its content causes in the block is raised as a DataError."""
    name = "standard input" if path == "-" else path
    try:
        with ExitStack() as stack:
            yield _open_path(path, name, stack)
    except EOFError as error:
        raise _build_truncation_error(name) from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise DataError(f"Cannot read {name}: {error.strerror}.") from error
        if not _is_corruption_error(error):
            raise
        raise build_corruption_error(name, error) from error


def build_corruption_error(name: str, cause: Exception) -> DataError:
    return DataError(f"{name} is damaged or truncated: {cause}. Copy or export it again.")


@contextmanager
def report_parser_errors() -> Iterator[None]:
    """Blame the file for an error in the block, which must hold only a call to another library's parser."""
    try:
        yield
    except (FselError, MemoryError, EOFError, Warning):
        raise
    except Exception as error:
        raise CorruptFileError(str(error).rstrip(".")) from error


def _is_corruption_error(error: Exception) -> bool:
    """Return whether a decompressor, a parser or HDF5 rejected the file. Any other error is a fault in fsel."""
    error_type = type(error)
    if (
        isinstance(error, CorruptFileError | OSError)
        or f"{error_type.__module__}.{error_type.__name__}" in _CORRUPTION_ERRORS
    ):
        return True
    from traceback import walk_tb

    *_, (frame, _) = walk_tb(error.__traceback__)
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package in ("h5py", "zipfile") and isinstance(error, KeyError | RuntimeError | ValueError)


def _open_path(path: str, name: str, stack: ExitStack) -> Source:
    file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    if path != "-" and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        source = Source(name, file, stack, path)
    elif file.isatty():
        raise DataError(f"{name} is a terminal. Pipe the data in, or give the path of a file.")
    else:
        import hashlib

        copy = stack.enter_context(_spool_stream(file, name))
        digest = hashlib.file_digest(cast(io.BufferedIOBase, copy), "sha256")
        source = Source(name, copy, stack, sha256=digest.hexdigest())
    head = source.read_head(8)
    for signature, module in _COMPRESSION_MODULES.items():
        if re.match(signature, head):
            stream = stack.enter_context(import_module(module).open(source.rewind(), "rb"))
            file = cast(IO[bytes], _DecompressedFile(stream, source.file, name))
            return Source(name, file, stack, sha256=source.sha256, compressed=True)
    return source


@contextmanager
def _spool_stream(stream: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(16 * _BLOCK_BYTES) as copy:
        while block := stream.read(8 * _BLOCK_BYTES):
            copy.write(block)
            require_memory(copy.tell() / 2, f"Reading {name}")  # bounds an endless stream
        copy.seek(0)
        yield copy


def _build_truncation_error(name: str, line_count: int = 0) -> DataError:
    location = f" after line {line_count:,}" if line_count else ""
    return DataError(f"{name} is truncated: its data ends early{location}. Copy or download it again.")
