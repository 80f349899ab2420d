"""Everything that parses a source. By default it runs in a worker process."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from gridlift.backends.base import Backend, BackendOptions, DeclarativeBackend, PaginatedBackend
from gridlift.backends.registry import BackendSpec, LoadedSource, load_source
from gridlift.datamodel.document import Failure, PageContent
from gridlift.datamodel.geometry import BBox
from gridlift.errors import GridliftError, UsageError
from gridlift.io.file_version import FileChangedError, FileVersion
from gridlift.io.source import SourceContent, translate_os_error
from gridlift.parallel.heartbeat import send_heartbeat
from gridlift.pipeline import ocr_routing
from gridlift.pipeline.warmup import warm_up_kernels

if TYPE_CHECKING:
    from gridlift.datamodel.page import Page

logger = logging.getLogger(__name__)

# PDFium keeps every parsed object until the file is closed, so a long file is reopened periodically.
REOPEN_INTERVAL_PAGES = 250
FIRST_READ_AHEAD_PAGES, MAX_READ_AHEAD_PAGES, MAX_READ_AHEAD_SECONDS = 4, 32, 0.25
MAX_PRELOADED_BYTES = 16 << 20
"""A page of text has 0.2 MB of arrays, and a dense map 100 times as much."""

Result = TypeVar("Result")

# Raise glibc's trim threshold (twice the largest freed block), or each page's memory is released and faulted in again.
bytes(16 << 20)


class SourceInfo(Struct):
    """What opening a source reveals."""

    spec: BackendSpec
    content: PageContent | None = None
    """All of a source without pages."""
    page_count: int | None = None
    title: str | None = None
    is_encrypted: bool | None = None
    failures: Sequence[Failure] = ()
    has_kernels: bool = False
    """The kernels that pages need are loaded."""


class SourceReader:
    """Opens one source on first use. Extracts its pages by number, and converts an exception to a page's failure."""

    def __init__(
        self, source: SourceContent, password: str | None, ocr: str, areas: Sequence[BBox], areas_are_tables: bool
    ) -> None:
        self._source, self._password, self.ocr = source, password, ocr
        self._areas, self._areas_are_tables = areas, areas_are_tables
        self._version = FileVersion(source.content) if isinstance(source.content, Path) else None
        self._loaded_source: LoadedSource | None = None
        self._backend: PaginatedBackend | None = None
        self._pages_since_open = 0
        self._preloaded_pages: dict[int, Page] = {}
        self._is_preloading = False

    def open_source(self, selects_pages: bool) -> SourceInfo:
        spec = self._load_source().spec
        if issubclass(spec.load_class(), PaginatedBackend):
            backend = self.backend
            return SourceInfo(
                spec,
                page_count=backend.page_count,
                title=backend.title or None,
                is_encrypted=backend.is_encrypted,
                failures=backend.failures,
                has_kernels=warm_up_kernels(may_compile=False),
            )
        if selects_pages or self._areas:
            raise UsageError("the pages and area options apply only to a PDF or an image; omit them")
        with self.open_backend() as declarative_backend:
            assert isinstance(declarative_backend, DeclarativeBackend)
            return SourceInfo(spec, declarative_backend.read_content())

    def open_backend(self) -> Backend:
        """Return a new backend, which the caller closes."""
        read_embedded_image = None if self.ocr == "never" else _read_embedded_image
        options = BackendOptions(self._password, read_embedded_image, self._source.charset)
        spec, content, _ = self._load_source()
        return spec.load_class()(content, options)

    def copy_without_ocr(self) -> "SourceReader":
        """Return an unopened reader of the same version of the source."""
        reader = SourceReader(self._source, self._password, "never", self._areas, self._areas_are_tables)
        reader._version = self._version and self._version.copy_unpinned()
        return reader

    def compute_digest(self) -> str:
        """Return the SHA-256 of the source as it is stored."""
        if not self._version:
            assert isinstance(self._source.content, bytes)
            return hashlib.sha256(self._source.content).hexdigest()
        try:
            with self._version.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise translate_os_error(error) from error
        finally:
            self._version.check_path_unchanged()

    def _load_source(self) -> LoadedSource:
        self._loaded_source = self._loaded_source or load_source(self._source.content, self._password)
        return self._loaded_source

    @property
    def backend(self) -> PaginatedBackend:
        if self._backend is None:
            try:
                backend = self.open_backend()
            finally:
                if self._version:  # A change takes precedence over the error that it caused.
                    self._version.check_path_unchanged()
            assert isinstance(backend, PaginatedBackend)
            self._backend = backend
            if self._version:
                self._version.pin()
        return self._backend

    def close(self) -> None:
        if self._backend is not None:
            self._backend.close()
        if self._version:
            self._version.unpin()
        self._backend, self._pages_since_open, self._preloaded_pages = None, 0, {}

    def is_mostly_scanned(self, page_numbers: Sequence[int]) -> bool:
        """Estimate from the middle page whether most of `page_numbers` need OCR."""
        page = self._preloaded_pages.get(self.preload_page(page_numbers[len(page_numbers) // 2]))
        return page is not None and ocr_routing.needs_ocr(page, self.ocr)

    def iter_pages(self, page_numbers: Sequence[int]) -> Iterator[PageContent]:
        """Yield the content of `page_numbers`. A worker cannot use this: a crash would fail another page."""
        return _read_ahead(map(self, _read_ahead(map(self.preload_page, page_numbers))))

    def preload_page(self, page_number: int) -> int:
        """Load a page for a later call, and return its number. Consecutive loads keep the parser in the CPU caches."""
        pages = self._preloaded_pages
        if page_number not in pages and sum(page.byte_count for page in pages.values()) < MAX_PRELOADED_BYTES:
            try:
                page = self._load_page(page_number)
                self._preloaded_pages[page_number], self._is_preloading = page, True
            except Exception:  # The error is reported when the page is extracted.
                logger.debug("could not preload page %d", page_number, exc_info=True)
        return page_number

    def _load_page(self, page_number: int) -> "Page":
        # Closing discards the preloaded pages.
        if not self._is_preloading and self._pages_since_open >= REOPEN_INTERVAL_PAGES:
            self.close()
        self._pages_since_open += 1
        return self.backend.load_page(page_number)

    def __call__(self, page_number: int) -> PageContent:
        content = self.read_page(page_number)[0]
        if self._version:
            self._version.check_unchanged()
        return content

    def read_page(self, page_number: int) -> tuple[PageContent, Iterable[Sequence[float]]]:
        """Return the content and the ruling lines of page `page_number`."""
        from gridlift.pipeline.page_extraction import extract_page

        warm_up_kernels()
        self._is_preloading = False
        try:
            page = self._preloaded_pages.pop(page_number, None) or self._load_page(page_number)
            ocr_routing.check_text_layer(self.backend, page, self.ocr)
            if ocr_routing.needs_ocr(page, self.ocr):
                logger.debug("page %d is %s and is routed to OCR (ocr=%s)", page_number, page.condition, self.ocr)
                return ocr_routing.extract_page_with_ocr(
                    self.backend, page, self._areas, self._areas_are_tables, self.ocr
                )
            if self.ocr != "never":
                ocr_routing.resolve_unmapped_glyphs(self.backend, page)
            content = extract_page(page, self._areas, self._areas_are_tables)
            if len(page.image_bboxes) and self.ocr != "never":
                ocr_routing.add_image_tables(content, self.backend, page, self._areas, self._areas_are_tables)
        except FileChangedError:
            raise
        except Exception as error:
            logger.debug("page %d failed", page_number, exc_info=True)
            reason = str(error) if isinstance(error, GridliftError) else f"the page could not be read ({error!r})"
            return make_failed_page(page_number, reason), ()
        content.condition = page.condition
        return content, page.ruling_lines


def _read_ahead(results: Iterator[Result]) -> Iterator[Result]:
    """Compute `results` in batches, so that each stage stays in the CPU caches. A small first one limits latency."""
    batch_size = FIRST_READ_AHEAD_PAGES
    for first_result in results:
        batch, deadline = [first_result], monotonic() + MAX_READ_AHEAD_SECONDS
        while monotonic() < deadline and len(batch) < batch_size and (result := next(results, None)):
            batch.append(result)
        yield from batch
        batch_size = MAX_READ_AHEAD_PAGES


def make_failed_page(page_number: int, reason: str) -> PageContent:
    return PageContent(page_number, failures=[Failure(page_number, reason)], condition="unreadable")


def _read_embedded_image(data: bytes) -> PageContent:
    send_heartbeat()  # Each image has a timeout of its own, as a page has.
    return ocr_routing.read_embedded_image(data)
