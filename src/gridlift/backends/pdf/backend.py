"""The PDF backend: opens a file with PDFium and loads its pages as arrays."""

import io
import math
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium

from gridlift.backends.base import DEFAULT_OPTIONS, BackendOptions, PaginatedBackend, limit_render_scale
from gridlift.backends.pdf.form_fields import NO_FIELDS, FormReader, PageFields
from gridlift.backends.pdf.graphics import BBox
from gridlift.backends.pdf.mapping_verification import MappingVerifier
from gridlift.backends.pdf.markup import MarkupReader
from gridlift.backends.pdf.name_scan import OPTIONAL_CONTENT, SQUARE, USER_UNIT, WIDGET, find_rare_names
from gridlift.backends.pdf.page_classifier import classify_page
from gridlift.backends.pdf.page_content import is_text_under_opaque_image, read_displayed_content
from gridlift.backends.pdf.page_objects import DisplayedPage
from gridlift.backends.pdf.structure_tree import read_tagged_tables
from gridlift.datamodel.document import Failure
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.page import Page, TaggedTable
from gridlift.errors import PasswordError, SourceError

if TYPE_CHECKING:
    from PIL.Image import Image

DEFAULT_OCR_SCALE, MAX_OCR_SCALE = 200 / 72, 400 / 72
"""In pixels per point."""
MAX_USER_UNIT = 75_000
"""The largest that Acrobat accepts."""
_USER_UNIT_ENTRY = re.compile(rb"/UserUnit (\d*\.?\d+)")
_MAX_RETAINED_PAGES = 6
# Authoring tools often set the title to a file name or a placeholder.
_PLACEHOLDER_TITLE = compile_lazily(
    r"^(?:untitled.*|none|unknown|about:blank|无标题|未命名.*|)$|^Microsoft \w+ - |\w_\w|\w\.[a-z]{2,4}$", re.I
)
_DOCUMENT_NAME = compile_lazily(r"\.(?:pdf|docx?|rtf|html?|tiff?)$", re.I)

# PDFium is not thread-safe, even across documents.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK._at_fork_reinit)  # type: ignore[attr-defined]


class _OpenPage(NamedTuple):
    number: int
    page: DisplayedPage
    fields: PageFields
    font_handles: set[int]


class PdfBackend(PaginatedBackend):
    def __init__(self, content: Path | bytes, options: BackendOptions = DEFAULT_OPTIONS) -> None:
        super().__init__(content, options)
        with _LOCK:
            try:
                self._document = pypdfium2.PdfDocument(content, password=options.password)
            except pypdfium2.PdfiumError as error:
                raise _make_open_error(error.err_code, options.password) from None
            self._form_reader = FormReader(self._document)
            self.page_count = len(self._document)
            self.title = _read_metadata_title(self._document)
            self.is_encrypted = pdfium.FPDF_GetSecurityHandlerRevision(self._document) >= 0
            self._is_tagged = bool(pdfium.FPDFCatalog_IsTagged(self._document))
            self.failures = [Failure(None, reason) for reason in _list_unread_content(self._document)]
        self._markup_reader = MarkupReader(self._document, self.page_count)
        self._verifier = MappingVerifier(self._document.raw)
        self._open_page: _OpenPage | None = None
        self._retained_pages: list[_OpenPage] = []
        self._user_units: dict[object, float] = {}

    def close(self) -> None:
        with _LOCK:
            self._release_page()
            while self._retained_pages:
                pdfium.FPDF_ClosePage(self._retained_pages.pop().page.handle)
            self._form_reader.close()
            self._document.close()

    def load_page(self, page_number: int) -> Page:
        with self._lock_page(page_number) as (_, page, fields, font_handles):
            content = read_displayed_content(
                page, fields.check_boxes, self._verifier, self._may_have_name(OPTIONAL_CONTENT)
            )
            font_handles.update(font.handle for font in content.fonts)
            markup = self._markup_reader.read_markup(page.handle, page_number, content.display_matrix)
        return Page(
            number=page_number,
            width=page.width,
            height=page.height,
            condition=classify_page(content.glyphs, content.image_bboxes, content.curves, page.width, page.height),
            glyphs=content.glyphs,
            font_names=[font.name for font in content.fonts],
            font_styles=np.array([font.style for font in content.fonts], np.uint8),
            ruling_lines=content.ruling_lines,
            shade_edges=content.shade_edges,
            curves=content.curves,
            image_bboxes=content.image_bboxes,
            tagged_tables=cache(partial(self._load_tagged_tables, page_number)) if self._is_tagged else list,
            markup=markup,
            has_text_layer=(
                partial(self._is_text_under_image, page_number)
                if content.is_under_image
                else partial(bool, content.is_invisible_layer and len(content.image_bboxes))
            ),
        )

    def get_page_size(self, page_number: int) -> tuple[float, float]:
        """Return the displayed width and height of the page without loading its content."""
        with self._lock_page(page_number) as open_page:
            return open_page.page.width, open_page.page.height

    def render_page(self, page_number: int, scale: float, bbox: BBox | None = None) -> "Image":
        """Render the displayed page, or only `bbox`, at `scale` pixels per point."""
        return self._render_page(page_number, scale, bbox, has_comments=True)

    def _render_page(self, page_number: int, scale: float, bbox: BBox | None, has_comments: bool) -> "Image":
        with self._lock_page(page_number) as open_page:
            page, user_unit = self._document[page_number - 1], open_page.page.user_unit
            try:
                width, height = page.get_size()
                x0, top, x1, bottom = [side / user_unit for side in bbox] if bbox else (0, 0, width, height)
                margins = [max(0, margin) for margin in (x0, height - bottom, width - x1, top)]
                draw_annots = has_comments or open_page.fields.has_fields
                return page.render(scale=scale * user_unit, crop=margins, draw_annots=draw_annots).to_pil().copy()
            finally:
                page.close()

    def render_for_ocr(self, page: Page, bbox: BBox) -> "Image":
        """Use the resolution of the page's largest image if it is in range, since resampling blurs."""
        image_scale = self._get_image_scale(page.number) if page.condition != "garbled" else 0.0
        scale = min(image_scale, MAX_OCR_SCALE) if image_scale > 0.7 * DEFAULT_OCR_SCALE else DEFAULT_OCR_SCALE
        return self._render_page(page.number, limit_render_scale(scale, bbox), bbox, has_comments=False)

    def _get_image_scale(self, page_number: int) -> float:
        """Return the pixels per point of the page's image with the most pixels, or 0 if it has no image."""
        with self._lock_page(page_number) as open_page:
            page = self._document[page_number - 1]
            try:
                images = page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE])
                sizes = [(math.prod(image.get_px_size()), image.get_bounds()) for image in images]
            finally:
                page.close()
        pixel_count, (left, bottom, right, top) = max(sizes, default=(0, (0, 0, 1, 1)))
        # The renderer rounds the page size up, which would add a pixel.
        return math.sqrt(pixel_count / max((right - left) * (top - bottom), 1)) * (1 - 1e-5) / open_page.page.user_unit

    def _load_tagged_tables(self, page_number: int) -> list[TaggedTable]:
        with self._lock_page(page_number) as open_page:
            return read_tagged_tables(open_page.page.handle)

    def _is_text_under_image(self, page_number: int) -> bool:
        with self._lock_page(page_number) as open_page:
            return is_text_under_opaque_image(open_page.page)

    @cached_property
    def _rare_names(self) -> frozenset[bytes] | None:
        return find_rare_names(self.content)

    def _may_have_name(self, name: bytes) -> bool:
        return self._rare_names is None or name in self._rare_names

    @contextmanager
    def _lock_page(self, page_number: int) -> Iterator[_OpenPage]:
        with _LOCK:
            if not self._open_page or self._open_page.number != page_number:
                self._release_page()
                self._open_page = self._load_open_page(page_number)
            yield self._open_page

    def _load_open_page(self, page_number: int) -> _OpenPage:
        if not (handle := pdfium.FPDF_LoadPage(self._document, page_number - 1)):
            raise SourceError("the page is damaged; get a new copy of the file")
        try:
            page = _make_displayed_page(handle, 1.0)
            if self._may_have_name(USER_UNIT):
                # If the file may have no such entry at all, one page of each size is enough.
                key = page_number if self._rare_names else page.bbox
                if key not in self._user_units:
                    self._user_units[key] = _read_user_unit(self._document, page_number - 1)
                page = _make_displayed_page(handle, self._user_units[key])
            may_have_fields = self._form_reader.has_form or self._may_have_name(WIDGET) or self._may_have_name(SQUARE)
            fields = self._form_reader.add_fields(page_number - 1, handle) if may_have_fields else NO_FIELDS
        except BaseException:
            pdfium.FPDF_ClosePage(handle)
            raise
        return _OpenPage(page_number, page, fields, set())

    def _release_page(self) -> None:
        """Close the open page, or retain it if it loaded a new font: PDFium frees a font with its last open page.

        Closing a page before loading the next lets PDFium reuse its memory while that is still in the CPU cache.
        """
        if self._open_page:
            if self._open_page.font_handles.difference(*(page.font_handles for page in self._retained_pages)):
                self._retained_pages.append(self._open_page)
            else:
                pdfium.FPDF_ClosePage(self._open_page.page.handle)
            self._open_page = None
        if len(self._retained_pages) > _MAX_RETAINED_PAGES:
            pdfium.FPDF_ClosePage(self._retained_pages.pop(0).page.handle)


def _make_open_error(error_code: int | None, password: str | None) -> SourceError:
    if error_code == pdfium.FPDF_ERR_PASSWORD:
        cause = "the password is wrong" if password else "the PDF is encrypted"
        return PasswordError(f"{cause}; pass the correct password with --password")
    if error_code == pdfium.FPDF_ERR_SECURITY:
        return SourceError("the PDF is protected by a certificate or DRM; save an unprotected copy")
    return SourceError("the PDF is damaged, is truncated or has no pages; get a new copy")


def _read_metadata_title(document: pypdfium2.PdfDocument) -> str | None:
    try:
        title = document.get_metadata_value("Title").strip()
    except UnicodeDecodeError:
        return None
    return None if _PLACEHOLDER_TITLE.search(title) else title


def _list_unread_content(document: pypdfium2.PdfDocument) -> list[str]:
    reasons = []
    if pdfium.FPDF_GetFormType(document) == pdfium.FORMTYPE_XFA_FULL:
        reasons.append("the PDF is an XFA form, which is not supported; print it to a new PDF from an XFA viewer")
    # A portfolio is a single cover page with its documents as attachments.
    for i in range(document.count_attachments() if len(document) == 1 else 0):
        with suppress(pypdfium2.PdfiumError, UnicodeDecodeError):
            if _DOCUMENT_NAME.search(name := document.get_attachment(i).get_name()):
                reasons.append(f"the attached file {name!r} is not read; save it from a PDF viewer and extract it")
    return reasons


def _read_user_unit(document: pypdfium2.PdfDocument, page_index: int) -> float:
    """Return the page's points per unit. PDFium has no getter, but writes a copied page's dictionary uncompressed."""
    with pypdfium2.PdfDocument.new() as scratch, io.BytesIO() as file:
        scratch.import_pages(document, [page_index])
        scratch.save(file)
        match = _USER_UNIT_ENTRY.search(file.getvalue())
    return float(match[1]) if match and 0 < float(match[1]) <= MAX_USER_UNIT else 1.0


def _make_displayed_page(handle: Any, user_unit: float) -> DisplayedPage:
    rect = pdfium.FS_RECTF()
    pdfium.FPDF_GetPageBoundingBox(handle, rect)
    quarter_turns = pdfium.FPDFPage_GetRotation(handle) % 4
    a, b, c, d, e, f = (
        user_unit * value
        for value in (
            (1.0, 0.0, 0.0, -1.0, -rect.left, rect.top),
            (0.0, 1.0, 1.0, 0.0, -rect.bottom, -rect.left),
            (-1.0, 0.0, 0.0, 1.0, rect.right, -rect.bottom),
            (0.0, -1.0, -1.0, 0.0, rect.top, rect.right),
        )[quarter_turns]
    )
    width, height = (max(user_unit * side, 1.0) for side in (rect.right - rect.left, rect.top - rect.bottom))
    if quarter_turns % 2:
        width, height = height, width
    return DisplayedPage(handle, (a, b, c, d, e, f), width, height, user_unit)
