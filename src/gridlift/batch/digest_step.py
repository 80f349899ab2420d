"""Batch step 1: computes the digest of each new or changed file, without parsing it."""

import hashlib
import io
import logging
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from msgspec import Struct

from gridlift.backends.registry import has_supported_suffix, load_source
from gridlift.backends.spreadsheet.own_workbook import is_own_workbook
from gridlift.backends.unsupported import find_unsupported_format
from gridlift.batch import archive
from gridlift.batch.fetching import open_file
from gridlift.batch.listing import ListedFile, build_name_filter, describe_read_error
from gridlift.batch.shard_workers import ShardMonitor
from gridlift.errors import LimitError, SourceError
from gridlift.io.location import StorageLocation
from gridlift.parallel.heartbeat import send_heartbeat
from gridlift.store.file_entry import OWN_OUTPUT_PROBLEM, FileEntry

logger = logging.getLogger(__name__)

# Bytes read from a file without a document suffix, to distinguish a document from a video or a database.
_FORMAT_DETECTION_BYTES = 32 << 20
_HTML_START = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*(?:<|\x1f\x8b)")


class DigestStep(Struct):
    """Returns the entries for a shard of files: one per file, or one per member of an archive."""

    url: str
    patterns: list[str]

    def __call__(self, monitor: ShardMonitor[ListedFile]) -> list[FileEntry]:
        location, matches_name = StorageLocation(self.url), build_name_filter(self.patterns)
        entries = []
        for file, failure_reason in monitor:
            if reason := file.error_message or failure_reason:
                entries.append(FileEntry(file.source, file.source, "", file.size, problem=reason))
                continue
            try:
                with open_file(location, file.path) as stream:
                    entries += list(_EntryBuilder(file, matches_name).iter_entries(file.source, file.size, stream, 0))
            except MemoryError:
                raise
            except Exception as error:  # Each fsspec backend raises different exception types.
                logger.debug("could not read %s", file.source, exc_info=True)
                entries.append(FileEntry(file.source, file.source, "", file.size, problem=describe_read_error(error)))
        return entries


class _EntryBuilder:
    def __init__(self, file: ListedFile, matches_name: Callable[[str], bool]) -> None:
        self._create_entry = partial(FileEntry, file=file.source, stamp=file.stamp)
        self._matches_name = matches_name
        self._remaining_bytes = max(archive.RATIO_FLOOR_BYTES, file.size * archive.MAX_COMPRESSION_RATIO)

    def iter_entries(self, source: str, size: int, stream: IO[bytes], depth: int) -> Iterator[FileEntry]:
        entry = self._create_entry(source, size=size)
        try:
            if archive.is_archive_name(source) and not (zip_archive := archive.Archive(stream)).is_office_file:
                if depth == archive.MAX_DEPTH:
                    raise LimitError(
                        f"archives are nested more than {archive.MAX_DEPTH} deep; unzip the outer archives"
                    )
                yield from self._iter_member_entries(source, zip_archive, depth)
                if zip_archive.members:
                    return
                entry.problem, entry.skipped = "the archive contains no files", True
            elif not _has_document_suffix(source) and (reason := _find_skip_reason(stream)):
                entry.problem, entry.skipped = reason, True
            elif source.lower().endswith(".xlsx") and is_own_workbook(stream):
                entry.problem, entry.skipped = OWN_OUTPUT_PROBLEM, True
            else:
                archive.check_size(source, size)
                stream.seek(0)
                entry.digest = compute_digest(stream.read())
        except SourceError as error:
            entry.problem = str(error)
        yield entry

    def _iter_member_entries(self, source: str, zip_archive: archive.Archive, depth: int) -> Iterator[FileEntry]:
        for name, info in zip_archive.members.items():
            member_source = f"{source}/{name}"
            if not (archive.is_archive_name(name) or self._matches_name(member_source)):
                continue
            send_heartbeat()
            try:
                if info.file_size > self._remaining_bytes:
                    raise LimitError("the archive exceeds the compression ratio limit and may be a zip bomb; unzip it")
                self._remaining_bytes -= info.file_size
                data = zip_archive.read_member(name)
            except SourceError as error:
                yield self._create_entry(member_source, size=min(info.file_size, 2**63 - 1), problem=str(error))
            else:
                yield from self.iter_entries(member_source, len(data), io.BytesIO(data), depth + 1)


def compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _has_document_suffix(name: str) -> bool:
    """Return whether `name` has a document suffix. Such a file fails, and is not skipped, if it is not a document."""
    return has_supported_suffix(name) or archive.is_archive_name(name.removesuffix(".gz"))


def _find_skip_reason(stream: IO[bytes]) -> str | None:
    """Return why the content of `stream` is not read, or None if it is a document in a supported format."""
    head = stream.read(_FORMAT_DETECTION_BYTES)
    try:
        # Scripts, JSON and notes often contain HTML fragments.
        if load_source(head).spec.format != "html" or _HTML_START.match(head):
            return None
    except SourceError as error:
        if find_unsupported_format(head):
            return str(error)
    return "not a document or a .zip archive"
