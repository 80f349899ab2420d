"""Separates a failure to fetch a file, which may pass, from damage to its content, which is recorded."""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from typing import IO, TypeVar, cast

from gridlift.io.location import StorageLocation
from gridlift.parallel.heartbeat import send_heartbeat

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

# The pause before each further attempt on a remote file system. Longer outages are left to the next run.
_RETRY_DELAYS_SECONDS = (0.2, 1.0)


class FetchError(Exception):
    """The file system failed. This is no OSError, which zipfile would report as a damaged archive."""


def open_file(location: StorageLocation, path: str) -> AbstractContextManager[IO[bytes]]:
    """Open `path` for reading. Opening and each read are retried, and then raise FetchError."""
    return closing(cast(IO[bytes], _RetryingFile(location, path)))


class _RetryingFile:
    def __init__(self, location: StorageLocation, path: str) -> None:
        self._delays_seconds = () if location.is_local else _RETRY_DELAYS_SECONDS
        self._file: IO[bytes] = self._retry(lambda: location.fs.open(path))
        self.seek, self.tell, self.close = self._file.seek, self._file.tell, self._file.close

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        position = self._file.tell()

        def read_from_position() -> bytes:
            self._file.seek(position)
            return self._file.read(size)

        return self._retry(read_from_position)

    def _retry(self, operation: Callable[[], Result]) -> Result:
        delays_seconds = iter(self._delays_seconds)
        while True:
            try:
                return operation()
            except MemoryError:
                raise
            except Exception as error:  # Each fsspec backend raises different exception types.
                logger.debug("a read failed", exc_info=True)
                delay_seconds = next(delays_seconds, None)
                if delay_seconds is None or isinstance(error, FileNotFoundError | PermissionError):
                    raise FetchError(getattr(error, "strerror", None) or str(error)) from error
            send_heartbeat()
            time.sleep(delay_seconds)
