"""Validation of output paths, and atomic replacement of output files."""

import os
import stat
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fsel.errors import DataError, UsageError

_STDIN, _STDOUT = 0, 1


def check_outputs(outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Reject an output that is not writable or is the same file as an input or another output.

    "-" is standard input or standard output, and None is ignored.
    """
    roles = {_get_file_identity(path, _STDIN): "an input" for path in inputs if path is not None}
    for output in (path for path in outputs if path is not None):
        path = Path(output)
        if output != "-" and path.is_dir():
            raise UsageError(f"The output {path} is a directory. Give a file name.")
        identity = _get_file_identity(output, _STDOUT)
        is_stream = output == "-" or _is_stream(path)
        if identity is not None and identity in roles and not (is_stream and roles[identity] == "a stream"):
            name = "Standard output" if output == "-" else f"The output {path}"
            role = "another output" if roles[identity] == "a stream" else roles[identity]
            raise UsageError(f"{name} would replace {role}. Give another name.")
        roles[identity] = "a stream" if is_stream else "another output"
        if not is_stream:
            _check_writable(path)


@contextmanager
def open_atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds. A pipe or device is written directly."""
    path = Path(path)
    is_stream, target = _is_stream(path), path.resolve()
    temporary = _get_temporary_path(target)
    try:
        if is_stream:
            yield path
            return
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
        temporary.touch(0o666 if mode is None else 0o600, exist_ok=False)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        if mode is not None:
            temporary.chmod(mode)
        temporary.replace(target)
    except OSError as error:
        if not (is_stream and isinstance(error, BrokenPipeError)):  # the reader of a pipe may stop early
            raise DataError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if temporary.exists():
            temporary.unlink()


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 atomically, compressed if the name ends in .gz."""
    content = text.encode(errors="surrogateescape")
    if Path(path).suffix.lower() == ".gz":
        import gzip

        content = gzip.compress(content, mtime=0)
    with open_atomic_path(path) as destination, destination.open("ab") as file:
        file.write(content)


def _get_file_identity(path: str | Path, standard_descriptor: int) -> Hashable:
    """Return (device, inode) for a regular file, the resolved path if it does not exist, and otherwise None."""
    try:
        status = os.fstat(standard_descriptor) if path == "-" else os.stat(path)
    except OSError:
        return None if path == "-" else Path(path).resolve()
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _check_writable(path: Path) -> None:
    target = path.resolve()
    if not target.parent.is_dir():
        raise DataError(f"Cannot write {path}: the directory {path.parent} does not exist.")
    if target.exists() and not os.access(target, os.W_OK):
        raise DataError(f"Cannot write {path}: the file is read-only.")
    try:
        probe = _get_temporary_path(target)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from error


def _is_stream(path: Path) -> bool:
    """Return whether `path` is a device, a pipe or an open descriptor, which cannot be replaced by renaming."""
    return (path.exists() and not path.is_file()) or str(path).startswith(("/dev/std", "/dev/fd/"))


def _get_temporary_path(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.part")
