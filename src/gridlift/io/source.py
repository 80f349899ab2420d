"""Reads a source (a path, a URL, bytes or a binary file) within the size limit."""

import os
import re
import stat
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.errors import LimitError, SourceError, UsageError

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO

# The limit on input held in memory. A PDF on disk is read on demand and has no size limit.
MAX_BYTES = 1 << 30
# PDF readers accept a header that starts within the first 1,024 bytes.
HEAD_BYTES = 1024 + 16

_URL = compile_lazily(r"(https?://)(?:[^/?#]*@)?", re.IGNORECASE)
_GZIP_MAGIC = b"\x1f\x8b\x08"


class SourceContent(NamedTuple):
    content: Path | bytes
    charset: str | None = None
    """From the `Content-Type` header of a download."""


def get_source_name(source: Source) -> str:
    """Return the name used in results and messages: valid Unicode, and without a URL's credentials."""
    if isinstance(source, str) and (url := _URL.match(source)):
        return url[1] + source[url.end() :]
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not isinstance(path, str | os.PathLike):
        return "<bytes>"
    return os.fspath(path).encode(errors="surrogateescape").decode(errors="replace")


def read_source(source: Source, keeps_path: Callable[[bytes], bool]) -> SourceContent:
    """Return the content as stored, or the path of a regular file whose first HEAD_BYTES satisfy `keeps_path`."""
    if isinstance(source, str) and _URL.match(source):
        from gridlift.io.download import download_url

        return SourceContent(*download_url(source))
    return SourceContent(_read_content(source, keeps_path))


def translate_os_error(error: OSError) -> SourceError:
    if isinstance(error, FileNotFoundError):
        return SourceError("no such file; check the path")
    if isinstance(error, IsADirectoryError):
        return SourceError("the path is a directory; pass a file in it")
    return SourceError(f"cannot be read ({error.strerror or error}); check the path and its permissions")


def _read_content(source: Source, keeps_path: Callable[[bytes], bool]) -> Path | bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
        _check_size(len(data))
        return data
    try:
        if isinstance(source, str | os.PathLike):
            return _read_file(source if isinstance(source, Path) else Path(source), keeps_path)
        if hasattr(source, "read") and isinstance(source.read(0), bytes):
            if getattr(source, "seekable", bool)():
                source.seek(0)
            return _read_remainder(source)
    except OSError as error:
        raise translate_os_error(error) from error
    except ValueError as error:
        raise UsageError(f"cannot be read ({error}); pass a path or an open binary file") from error
    raise UsageError(f"cannot read a {type(source).__name__}; pass a path, a URL, bytes or a file opened with 'rb'")


def _read_file(path: Path, keeps_path: Callable[[bytes], bool]) -> Path | bytes:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        status = os.fstat(file.fileno())
        if keeps_path(head) and stat.S_ISREG(status.st_mode):
            return path.absolute()  # The file is reopened later, possibly from another working directory.
        _check_size(status.st_size)
        if stat.S_ISREG(status.st_mode) and status.st_size > len(head):
            file.seek(0)
            return file.read(status.st_size)
        return _read_remainder(file, head)


def _read_remainder(file: BinaryIO, head: bytes = b"") -> bytes:
    chunks, size = [head], len(head)
    while chunk := file.read(1 << 20):
        chunks.append(chunk)
        size += len(chunk)
        _check_size(size)
    return b"".join(chunks)


def decompress_gzip(data: bytes) -> bytes:
    """Return `data`, decompressed if it is gzip."""
    if not data.startswith(_GZIP_MAGIC):
        return data
    import gzip
    import io

    try:
        return _read_remainder(gzip.GzipFile(fileobj=io.BytesIO(data)))  # type: ignore[arg-type]
    except (OSError, EOFError, zlib.error) as error:
        raise SourceError("the gzip data is damaged or truncated; get a new copy") from error


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError(f"larger than the limit of {MAX_BYTES >> 20:,} MiB; only a PDF passed by its path may be")
