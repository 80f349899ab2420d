"""The files that hold compiled kernels. A file is named by a digest, so any number of installations can share it."""

import logging
import os
import pickle
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gridlift.datamodel.checksum import prepend_checksum, verify_checksum

logger = logging.getLogger(__name__)

PACKAGE_DIRECTORY = Path(__file__).with_name("__pycache__")


class MachineCode(NamedTuple):
    object_file: bytes
    result_dtypes: list[Any]
    """The dtype of each array in the kernel's result."""


class CacheEntry(NamedTuple):
    directory: Path
    payload: bytes

    def decode_code(self) -> MachineCode:
        return MachineCode(*pickle.loads(self.payload))


def _get_temporary_directory() -> Path:
    import tempfile

    try:
        parent = tempfile.gettempdir()
    except FileNotFoundError:  # No candidate is writable.
        parent = os.devnull
    return Path(parent, f"gridlift-kernels-{os.getuid() if hasattr(os, 'getuid') else 'user'}")


def find_writable_directory() -> Path | None:
    import tempfile

    for directory in _iter_directories(creates_temporary=True):
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=directory).close()
            return directory
    return None


def find_entry(file_name: str) -> CacheEntry | None:
    """Return the first intact file named `file_name`, whether or not its directory is writable."""
    for directory in _iter_directories():
        with suppress(OSError), open(f"{directory}{os.sep}{file_name}", "rb", buffering=0) as file:  # noqa: PTH123
            if payload := verify_checksum(file.read()):
                return CacheEntry(directory, payload)
            logger.debug("ignoring the damaged kernel cache file %s in %s", file_name, directory)
    return None


def write_code(file_name: str, code: MachineCode) -> None:
    """Save `code` if possible. It is usable in this process either way."""
    if directory := find_writable_directory():
        payload, temporary_path = pickle.dumps(tuple(code)), directory / f"{file_name}.{os.getpid()}.tmp"
        try:
            temporary_path.write_bytes(prepend_checksum(payload))
            temporary_path.replace(directory / file_name)
        except OSError:
            logger.debug("could not write the kernel cache in %s", directory, exc_info=True)
            with suppress(OSError):
                temporary_path.unlink()


@cache
def announce_compilation() -> None:
    """Explain the delay on standard error, once."""
    is_durable = find_writable_directory() not in (None, _get_temporary_directory())
    outlook = "this runs once" if is_durable else "to keep them in a read-only installation, see 'gridlift compile'"
    with suppress(OSError, ValueError):
        if sys.stderr:
            print(f"gridlift: compiling kernels, which takes up to a minute; {outlook}", file=sys.stderr, flush=True)


def _iter_directories(*, creates_temporary: bool = False) -> Iterator[Path]:
    if configured_directory := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(configured_directory, "gridlift")
    yield PACKAGE_DIRECTORY
    with suppress(RuntimeError):  # The user has no home directory.
        yield _get_user_cache_root() / "gridlift"
    with suppress(OSError):
        directory = _get_temporary_directory()
        if creates_temporary:
            directory.mkdir(0o700, exist_ok=True)
        # Loading a cache file executes it, so a directory that another user created or can write to is rejected.
        status = directory.lstat()
        if not hasattr(os, "getuid") or (status.st_uid, status.st_mode) == (os.getuid(), stat.S_IFDIR | 0o700):
            yield directory


@cache
def _get_user_cache_root() -> Path:
    configured_root = Path(os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME", ""))
    if configured_root.is_absolute():  # A relative one would load code from the working directory.
        return configured_root
    return Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
