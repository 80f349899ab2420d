"""Batch step 2: extracts a shard of documents and writes them to the store as a part."""

import logging
from collections import defaultdict
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from socket import gethostname
from typing import Literal

from msgspec import Struct

from gridlift.backends.html import is_saved_by_word
from gridlift.batch.archive import Archive
from gridlift.batch.digest_step import compute_digest
from gridlift.batch.extractor_version import get_extractor_fingerprint
from gridlift.batch.fetching import FetchError, open_file
from gridlift.batch.listing import describe_read_error
from gridlift.batch.shard_workers import ShardMonitor
from gridlift.batch.site_grouping import mark_site_boilerplate
from gridlift.datamodel.document import Document, Failure
from gridlift.errors import GridliftError, OutputError, SourceError
from gridlift.export.formatting import format_failures
from gridlift.io.location import StorageLocation
from gridlift.parallel.heartbeat import send_heartbeat
from gridlift.pipeline import ocr_routing
from gridlift.pipeline.extraction import Extraction
from gridlift.pipeline.warmup import warm_up_kernels
from gridlift.store.packs import write_temporary_pack
from gridlift.store.row_builder import build_document_rows, join_rows
from gridlift.store.writer import write_part

logger = logging.getLogger(__name__)

# Dense tables grow a hundredfold as rows, so one shard may be written as several parts.
_MAX_PART_BYTES = 128 << 20
_BYTES_SOURCE_PREFIX = "<bytes>: "
_INTERNAL_ERROR = "internal error ({!r}); please report it"


class Content(Struct, gc=False):
    """File content to extract, and one location that has it."""

    digest: str
    path: str
    member: str
    """The member name within the archive at `path`, or empty."""
    size: int
    site_id: int | None = None
    """The group ID shared by web pages that are compared to detect site boilerplate."""
    stored_failures: list[int | None] | None = None
    """If the store has text or a table for this content: the page of each stored failure."""
    is_stored_with_ocr: bool = False


class Omission(Struct):
    """Why nothing was stored for a content."""

    kind: Literal["changed", "unreachable", "worse"]
    """The file no longer has that content; it could not be fetched; or less was read than the store already has."""
    reason: str = ""


class ExtractStep(Struct):
    """Extracts and stores a shard of contents, and returns the omissions by digest."""

    url: str
    store_url: str
    generation: int
    settings: str
    extractor: str
    ocr: str
    domain_pack: bytes | None
    """The content of the domain pack file; its path may not exist on another machine."""
    password: str | None
    expects_pdf: bool

    def prepare_worker(self) -> None:
        """Load the kernels once for all forks. A PDF without its suffix, or an image, loads them when it is opened."""
        if self.expects_pdf:
            warm_up_kernels()

    def __call__(self, monitor: ShardMonitor[Content]) -> dict[str, Omission]:
        if get_extractor_fingerprint() != self.extractor:
            raise OutputError(f"a worker on {gethostname()} has another build of gridlift; install the same everywhere")
        part = _PartBuffer(self)
        pages_by_site: dict[int, list[tuple[Content, Document, dict]]] = defaultdict(list)
        with closing(_ContentFetcher(self.url)) as fetch_content, ExitStack() as stack:
            pack_path = stack.enter_context(write_temporary_pack(self.domain_pack)) if self.domain_pack else None
            for content, failure_reason in monitor:
                if failure_reason:
                    part.add_document(content, _build_failed_document(failure_reason), {})
                elif isinstance(data := fetch_content(content), Omission):
                    part.omissions[content.digest] = data
                else:
                    document, metadata = self._extract_document(data, pack_path, monitor)
                    if content.site_id is not None and metadata.get("format") == "html" and not is_saved_by_word(data):
                        pages_by_site[content.site_id].append((content, document, metadata))
                    else:
                        part.add_document(content, document, metadata)
                if part.size_bytes > _MAX_PART_BYTES:
                    send_heartbeat()
                    part.flush()
        for pages in pages_by_site.values():
            mark_site_boilerplate([document for _, document, _ in pages])
            for page in pages:
                part.add_document(*page)
        part.flush()
        return part.omissions

    def _extract_document(
        self, data: bytes, pack_path: Path | None, monitor: ShardMonitor[Content]
    ) -> tuple[Document, dict]:
        try:
            extraction = Extraction(data, password=self.password, ocr=self.ocr, domain=pack_path, workers=1)
            extraction.on_page = send_heartbeat
            if not extraction.info.has_kernels and extraction.page_numbers:
                with monitor.suspend_limits():
                    extraction.compile_kernels()
            document = extraction.build_document()
        except MemoryError:
            raise
        except GridliftError as error:
            return _build_failed_document(str(error).removeprefix(_BYTES_SOURCE_PREFIX)), {}
        except Exception as error:
            logger.debug("extraction failed", exc_info=True)
            return _build_failed_document(_INTERNAL_ERROR.format(error)), {}
        document.source = ""  # Several files may have the same content.
        return document, {"format": extraction.info.spec.format, "n_pages": len(extraction.page_numbers) or None}


class _PartBuffer:
    def __init__(self, step: ExtractStep) -> None:
        self._step = step
        self._rows: list[dict[str, bytes]] = []
        self.size_bytes = 0
        self.omissions: dict[str, Omission] = {}

    def add_document(self, content: Content, document: Document, metadata: dict) -> None:
        metadata = metadata | {"settings": self._step.settings, "extractor": self._step.extractor}
        try:
            rows = build_document_rows(content.digest, document, metadata)
        except (ValueError, ArithmeticError, LookupError) as error:
            document = _build_failed_document(_INTERNAL_ERROR.format(error))
            rows = build_document_rows(content.digest, document, metadata)
        if lost_content := self._find_lost_content(content, document):
            self.omissions[content.digest] = Omission("worse", "; ".join(format_failures(lost_content)))
            return
        self._rows.append(rows)
        self.size_bytes += sum(map(len, rows.values()))

    def flush(self) -> None:
        if self._rows:
            write_part(StorageLocation(self._step.store_url), self._step.generation, partial(join_rows, self._rows))
            self._rows, self.size_bytes = [], 0

    def _find_lost_content(self, content: Content, document: Document) -> list[Failure]:
        """Return the failures of `document` for which the stored result has content."""
        if content.stored_failures is None or not document.failures:
            return []
        if not document.text and not document.tables:
            return document.failures
        # With the same means, a new failure is a finding: the stored text of that page is wrong.
        if content.is_stored_with_ocr and (self._step.ocr == "never" or not ocr_routing.is_installed()):
            return [failure for failure in document.failures if failure.page not in content.stored_failures]
        return []


def _build_failed_document(reason: str) -> Document:
    return Document(source="", failures=[Failure(None, reason)])


class _ContentFetcher:
    """Fetches file content. Keeps the last archive open, because its members are consecutive in a shard."""

    def __init__(self, url: str) -> None:
        self._location = StorageLocation(url)
        self._open = ExitStack()
        self._archive: tuple[str, Archive] | None = None

    def __call__(self, content: Content) -> bytes | Omission:
        try:
            if not content.member:
                with open_file(self._location, content.path) as file:
                    data = file.read()
            else:
                if self._archive is None or self._archive[0] != content.path:
                    self.close()
                    file = self._open.enter_context(open_file(self._location, content.path))
                    self._archive = content.path, Archive(file)
                data = self._archive[1].read_member(content.member)
        except FetchError as error:
            return Omission("unreachable", describe_read_error(error))
        except (SourceError, KeyError):  # The archive had this member when its digest was computed.
            return Omission("changed")
        return data if compute_digest(data) == content.digest else Omission("changed")

    def close(self) -> None:
        self._archive = None
        self._open.close()
