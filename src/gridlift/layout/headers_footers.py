"""Validates the headers, footers and page numbers that the page network predicts: the text excludes them."""

from gridlift.datamodel.document import Block
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.margins import HEADER_FOOTER_MARGIN
from gridlift.layout.text_assembly import BOTTOM, LINE_COUNT, SIZE, TOP, X0, X1
from gridlift.layout.upright_page import UprightPage

MAX_THICKNESS = 5.0
"""In font sizes: the largest extent of a header, footer or margin number across its margin, about three lines."""
SIDE_MARGIN = 0.08
"""A fraction of the page width. A rotated line within it is a stamp or a header, not a chart label."""
MIN_SIDE_TEXT_LENGTH = 10.0
"""In font sizes: the minimum length of such a line."""
MAX_FRONT_MATTER_PAGES = 30
"""The most pages that precede the page numbered 1."""
MAX_COMPARED_BLOCKS = 20
"""The most headers and footers that are compared with each other; only line numbers exceed it."""

_PAGE_NUMBER = compile_lazily(r"^\W*(\d{1,4})\W*$|\|\s*(\d{1,4})$")
_YEAR = compile_lazily(r"(?:19|20)\d\d")

Metrics = list[float]


def resolve_headers_footers(
    upright_page: UprightPage, blocks: list[Block], block_metrics: list[Metrics], *, has_tables: bool
) -> None:
    page_bbox, text_bottom = upright_page.bbox.tolist(), float(upright_page.text_spans["bottom"][-1])
    headers_footers = []
    for block, metrics in zip(blocks, block_metrics, strict=True):
        text = block.text
        if block.kind == "furniture":
            is_header_footer = _is_header_footer_candidate(page_bbox, metrics, text) or _is_page_number_candidate(
                upright_page, metrics, text
            )
        else:
            # A printed web page has its page number directly after its text, at any height.
            is_page_number = (
                metrics[BOTTOM] >= text_bottom
                and text.isdecimal()
                and len(blocks) + has_tables > 1
                and _is_page_number_candidate(upright_page, metrics, text)
            )
            is_header_footer = is_page_number or (
                metrics[X1] - metrics[X0] < 2 * metrics[SIZE] and _is_side_margin_text(page_bbox, metrics)
            )
        if is_header_footer and not (upright_page.page.number == 1 and _YEAR.fullmatch(text)):
            block.kind = "furniture"
            headers_footers.append((block, metrics))
        elif block.kind == "furniture":
            block.kind = "paragraph"
    # The only content of a page is body text, unless it repeats as a header on other pages.
    has_no_body = len(headers_footers) == len(blocks) and not has_tables
    for block, metrics in headers_footers[:MAX_COMPARED_BLOCKS]:
        if _PAGE_NUMBER.search(block.text) and (len(blocks) > 1 or has_tables or upright_page.page.number > 1):
            continue
        if has_no_body or any(_is_inward_of(page_bbox, metrics, other) for _, other in headers_footers):
            block.kind = "paragraph"


def _is_header_footer_candidate(page_bbox: Metrics, metrics: Metrics, text: str) -> bool:
    """Return whether the block is thin and lies in a page margin."""
    width, height = metrics[X1] - metrics[X0], metrics[BOTTOM] - metrics[TOP]
    if min(width, height) > MAX_THICKNESS * metrics[SIZE]:
        return False
    return _is_in_margin(page_bbox, metrics, int(width > height or len(text) < 5), HEADER_FOOTER_MARGIN)


def _is_page_number_candidate(upright_page: UprightPage, metrics: Metrics, text: str) -> bool:
    """Return whether `text` can be the number of this page, at any position."""
    if metrics[LINE_COUNT] > 1 or not (match := _PAGE_NUMBER.search(text)):
        return False
    printed_number, page_number = int(match[1] or match[2]), upright_page.page.number
    # An exhibit restarts its page numbering.
    is_centered = abs(metrics[X0] + metrics[X1] - upright_page.bbox[0] - upright_page.bbox[2]) < 8 * metrics[SIZE]
    return printed_number == page_number or (
        0 < printed_number < page_number and (is_centered or page_number - printed_number <= MAX_FRONT_MATTER_PAGES)
    )


def _is_side_margin_text(page_bbox: Metrics, metrics: Metrics) -> bool:
    return (
        metrics[LINE_COUNT] == 1
        and metrics[BOTTOM] - metrics[TOP] > MIN_SIDE_TEXT_LENGTH * metrics[SIZE]
        and _is_in_margin(page_bbox, metrics, 0, SIDE_MARGIN)
    )


def _is_in_margin(page_bbox: Metrics, metrics: Metrics, axis: int, margin_fraction: float) -> bool:
    margin = margin_fraction * (page_bbox[axis + 2] - page_bbox[axis])
    return metrics[axis + 2] < page_bbox[axis] + margin or metrics[axis] > page_bbox[axis + 2] - margin


def _is_inward_of(page_bbox: Metrics, metrics: Metrics, other: Metrics) -> bool:
    """Return whether the smaller `other` lies between this line and its page edge, which makes this line body text."""
    if metrics[X1] - metrics[X0] < metrics[BOTTOM] - metrics[TOP]:
        return False
    is_nearer_edge = (
        other[BOTTOM] < metrics[TOP] if 2 * metrics[TOP] < page_bbox[1] + page_bbox[3] else other[TOP] > metrics[BOTTOM]
    )
    return (
        is_nearer_edge
        and metrics[SIZE] > 1.1 * other[SIZE]
        and not _is_in_margin(page_bbox, metrics, 1, HEADER_FOOTER_MARGIN / 2)
    )
