"""Converts a web page to blocks and tables."""

import re

from gridlift.backends.base import DeclarativeBackend
from gridlift.backends.figures import ImageLoader, RegisterImage
from gridlift.backends.html import dom, is_saved_by_word, metadata
from gridlift.backends.html.blocks import build_items
from gridlift.backends.html.images import FigureReader, FindImage
from gridlift.backends.html.main_text_model import predict_main_text
from gridlift.backends.html.raw_text import parse_page_markup
from gridlift.backends.html.segmenter import segment_page
from gridlift.backends.html.segments import SegmentedPage
from gridlift.backends.html.selection import select_segments
from gridlift.backends.html.table_classifier import has_multiple_cells, is_data_table
from gridlift.datamodel.document import Failure, PageContent

_REQUIRED_DELIMITER_PAIRS = ((b"<", b">"), (b"<script", b"</script"), (b"<style", b"</style"))
_HEAD_TAG = re.compile(rb"<head[\s>]")
_SCRIPT_OR_FRAME_TAG = re.compile(rb"<(?:script|i?frame)", re.IGNORECASE)


class HtmlBackend(DeclarativeBackend):
    _image_loaders: list[ImageLoader] | None = None

    def read_content(self) -> PageContent:
        data = self.read_bytes()
        self._image_loaders = []
        return read_html(
            data, self.options.charset, keep_boilerplate=is_saved_by_word(data), register_image=self._register_image
        )

    def read_image(self, key: str) -> bytes | None:
        if self._image_loaders is None:
            self.read_content()
        index = int(key) if key.isdecimal() else -1
        return self._image_loaders[index]() if self._image_loaders and 0 <= index < len(self._image_loaders) else None

    def _register_image(self, load_image: ImageLoader) -> str:
        assert self._image_loaders is not None
        self._image_loaders.append(load_image)
        return str(len(self._image_loaders) - 1)


def read_html(
    data: bytes,
    charset: str | None = None,
    *,
    keep_boilerplate: bool = False,
    register_image: RegisterImage | None = None,
    find_image: FindImage | None = None,
) -> PageContent:
    """Return the main content of the page or, with `keep_boilerplate`, all of its visible content.

    `register_image` gives a key to each image that is embedded, in a `data:` URL or where `find_image` finds it.
    """
    failures: list[Failure] = []
    declared, page = parse_page(data, charset, keep_boilerplate, failures)
    segments = page.segments
    headline_index = metadata.find_headline(segments, declared)
    if keep_boilerplate or not segments:
        keep = [True] * len(segments)
    else:
        keep = select_segments(page, predict_main_text(page, declared, headline_index), headline_index)
    figures = FigureReader(declared.base_url, register_image, find_image).read_figures(page, keep, headline_index)
    if _is_truncated(data, bool(segments)):
        failures.append(Failure(None, "the page is truncated; save or download it again"))
    elif not any(keep) and (_SCRIPT_OR_FRAME_TAG.search(data) or (declared.titles and not segments)):
        remedy = "if it contains only scripts or frames, open it in a browser and save it from there"
        failures.append(Failure(None, f"the page has no static text; {remedy}"))
    return PageContent(
        None,
        build_items(page, keep, declared.base_url, figures),
        failures=failures,
        title=metadata.get_title_without_site(declared) if headline_index is None else segments[headline_index].text,
        metadata=metadata.find_author_and_date(declared, segments, headline_index),
    )


def _is_truncated(data: bytes, has_text: bool) -> bool:
    """Return whether the page is certainly truncated.

    End tags are optional, so this requires a page that uses them elsewhere and ends inside an element.
    """
    if data.rfind(b"</html>") >= 0 or data.rfind(b"</body>") >= 0:
        return False
    markup = data.replace(b"\0", b"").lower().rstrip()
    # Malformed pages also leave elements unclosed, but, like most pages, they end with their scripts.
    if b"</body" in markup or b"</html" in markup or (has_text and markup.endswith(b"</script>")):
        return False
    if b"</head>" in markup:
        has_unclosed_block = any(markup.count(b"<" + tag) > markup.count(b"</" + tag) for tag in (b"table", b"div"))
        return not has_text or not markup.endswith(b">") or has_unclosed_block
    if not _HEAD_TAG.search(markup):
        return False
    has_unclosed_tag = any(
        markup.rfind(opening) > markup.rfind(closing) for opening, closing in _REQUIRED_DELIMITER_PAIRS
    )
    return has_unclosed_tag or not (has_text or b"<body" in markup)


def parse_page(
    data: bytes, charset: str | None = None, keep_boilerplate: bool = False, failures: list[Failure] | None = None
) -> tuple[metadata.DeclaredMetadata, SegmentedPage]:
    document, css = parse_page_markup(data, charset, failures)
    declared = metadata.read_declared_metadata(document)
    body = dom.extract_visible_body(document, css)
    if not keep_boilerplate:
        dom.collapse_menus(body)
    return declared, segment_page(body, has_multiple_cells if keep_boilerplate else is_data_table)
