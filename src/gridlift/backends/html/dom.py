"""Decodes and parses HTML, and removes invisible content from the tree."""

import re

import turbohtml
from turbohtml import Document, Element

from gridlift.backends.html import code_blocks, style_sheets
from gridlift.backends.html.aria_tables import TABLE_ROLES, TABLE_STYLE, convert_aria_table
from gridlift.backends.html.encoding import decode_text
from gridlift.backends.html.equations import EQUATION_SELECTOR, convert_equations
from gridlift.backends.html.icon_cells import SCREEN_READER_SELECTOR, preserve_icon_labels
from gridlift.datamodel.document import Failure
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.errors import LimitError

# The largest real inputs, company filings, are about 50 MB.
MAX_BYTES = 256 * 2**20

# Struck-out text is omitted like a tracked deletion.
_NON_TEXT_TAGS = (
    *"script style template svg canvas iframe noembed noframes param audio video title xml option datalist".split(),  # noqa: SIM905
    *("rt", "rp", "s", "del", "strike"),
)
# Each class costs a pass over every element's classes, unless it follows a tag.
_NON_TEXT_SELECTOR = f"{SCREEN_READER_SELECTOR},span.sortkey,span.mw-editsection,a.headerlink"
_STRUCK_CLASSES = ("line-through", "text-decoration-line-through")
_STYLED_SELECTOR = (
    "[hidden],[class*=line-through],[role=table],[role$=grid],"
    "[style]:is([style*=display i],[style*=hidden i],[style*=line-through i])"
)
# These elements indicate that a `nav` contains more than a menu, or is unclosed.
_NON_MENU_SELECTOR = "p,h1,br,pre,table,main,article"
# Collapsed content that one click expands is part of the page.
_COLLAPSIBLE_NAME = compile_lazily(r"tab(?!le)|accordion|collaps|answer|faq|spoiler|until-found", re.IGNORECASE)
_POPUP_NAME = compile_lazily(r"dialog|modal|menu|nav|popup|dropdown", re.IGNORECASE)
# React streams the slow parts of a page last, hidden under an id of this form, and a script moves them into position.
_STREAMED_ID = compile_lazily(r"S:[0-9a-f]+")
_PANEL_TAGS = frozenset(("div", "section", "dd", "table"))
# A hidden element with more than this fraction of the page's text is assumed to be revealed by a script.
_DEFERRED_CONTENT_FRACTION = 0.5
# That assumption requires about a paragraph of hidden text, even if the page is otherwise empty.
_DEFERRED_CONTENT_LENGTH = 200


def check_page_size(data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise LimitError(f"the page is larger than {MAX_BYTES >> 20} MiB; split it into smaller pages")


def parse_html(data: bytes, charset: str | None = None, failures: list[Failure] | None = None) -> Document:
    """Parse `data` as a browser would. `charset` is the transport's. Append decoding errors to `failures`."""
    check_page_size(data)
    decoded = decode_text(data, charset)
    if failures is not None:
        failures += decoded.failures
    return turbohtml.parse(decoded.text, positions=False, allow_declarative_shadow_roots=False)


def extract_visible_body(document: Document, css: str) -> Element:
    """Return the body without scripts and hidden text, in the markup that the segmenter reads; empty for a frameset."""
    body = document.select_one("body")
    if body is None:
        return Element("body")
    # Until the tree changes, the parser finds a single tag in an index. Any other search is a pass over the tree.
    tables, code, examples, plain_texts = map(document.select, ("table", "pre", "xmp", "plaintext"))
    if equations := body.select(EQUATION_SELECTOR):
        convert_equations(equations)
        body.remove(".MathJax_Preview")
    if tables:
        preserve_icon_labels(body)
        body.remove(".sortkey")
    for element in list(body.iter_elements(_NON_TEXT_TAGS)):
        element.extract()
    body.remove(_NON_TEXT_SELECTOR)
    style_sheets.apply_text_rules(body, css)
    _apply_attributes(body)
    if tables:
        style_sheets.apply_cell_rules(body, css)
    for table in tables:
        code_blocks.convert_listing_table(table)
    if tables or code:
        for block in list(body.iter_elements("pre")):
            code_blocks.clean_code_block(block)
    for block in examples + plain_texts:
        block.tag = "listing"  # It looks the same, but its text is escaped when it is serialized.
    return body


def _apply_attributes(body: Element) -> None:
    """Remove the elements that their own attributes hide or strike out, and convert those that they make tables."""
    page_length = 0
    table_containers = []
    for element in body.select(_STYLED_SELECTOR):
        css = element.attr("style") or ""
        if style_sheets.STRUCK_STYLE.search(css) or any(map(element.has_class, _STRUCK_CLASSES)):
            style_sheets.remove_struck_text(element)
        elif element.attr("hidden") is not None or (css and style_sheets.HIDING_STYLE.search(css)):
            if element.tag in _PANEL_TAGS:
                if _is_collapsible(element) or _STREAMED_ID.fullmatch(element.attr("id") or ""):
                    continue
                if (length := _count_text_characters(element)) > _DEFERRED_CONTENT_LENGTH:
                    page_length = page_length or _count_text_characters(body)
                    if length > _DEFERRED_CONTENT_FRACTION * page_length:
                        continue
            element.extract()
        elif element.tag != "table" and (element.attr("role") in TABLE_ROLES or (css and TABLE_STYLE.search(css))):
            table_containers.append(element)
    for container in reversed(table_containers):
        convert_aria_table(container)


def collapse_menus(body: Element) -> None:
    """Replace each menu with one link. Menus are a quarter of all segments, and need no individual classification."""
    for menu in body.select("nav,footer,[role=navigation]"):
        if menu.select_one(_NON_MENU_SELECTOR) is None and (first_link := menu.select_one("a[href]")) is not None:
            first_link.text = " ".join(menu.stripped_strings)
            first_link.extract()
            menu.clear()
            menu.append(first_link)


def _is_collapsible(panel: Element) -> bool:
    """Return whether `panel` is collapsible, based on its attributes or a reference to the heading that expands it."""
    names = " ".join(panel.attr(name) or "" for name in ("class", "id", "role", "hidden"))
    return bool(_COLLAPSIBLE_NAME.search(names) or (panel.attr("aria-labelledby") and not _POPUP_NAME.search(names)))


def _count_text_characters(element: Element) -> int:
    return sum(map(len, element.stripped_strings))
