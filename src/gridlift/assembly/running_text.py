"""Corrects the page headers and footers, with the evidence of all pages: they repeat, and body text does not."""

from collections import Counter, defaultdict
from itertools import groupby
from operator import attrgetter

from gridlift.assembly.body_style import FONT_SIZE_TOLERANCE, BodyStyle
from gridlift.datamodel.document import Block
from gridlift.datamodel.lazy_pattern import compile_lazily

MIN_REPEAT_PAGES = 3
MIN_REPEAT_FRACTION = 0.3
"""Of the pages. Left and right pages have different headers, and some pages have none."""
MAX_HEADER_LENGTH = 200
"""In characters."""
MAX_HEADER_TOP = 66.0
"""In points: within the usual margin of an inch. The topmost block of a page is compared wherever it is."""
POSITION_STEP = 4.0
"""In points: the resolution at which positions on different pages are compared."""
MIN_SENTENCE_BYTES = 20
"""In UTF-8."""

_EDGE_NUMBER = compile_lazily(r"^\d{1,4}\b|\b\d{1,4}$")
_DIGITS = compile_lazily(r"\d+")
_SENTENCE_END = compile_lazily(r"[.!?:。！？：।؟]\W?$")
_PAGE_MARK = compile_lazily(
    r"(?i:^\W*\d+\W*$|\bpage\b|\d ?(?:/|of) ?\d+$|\| ?\d+$|https?:|file:|www\.|©|copyright|doi\b)|页"
)


def resolve_running_text(blocks: list[Block], body: BodyStyle, page_count: int) -> None:
    """Set the kind of the headers and footers that page analysis missed, and of the body text that it took for one."""
    furniture = [block for block in blocks if block.kind == "furniture"]
    masked_texts = [_DIGITS.sub("0", block.text) for block in furniture]
    counts = Counter(masked_texts)
    for block, text in zip(furniture, masked_texts, strict=True):
        is_only_page = page_count == 1 == block.page
        if counts[text] == 1 and _is_body_text(block, body, is_only_page):
            block.kind = "paragraph"
    min_count = max(MIN_REPEAT_PAGES, MIN_REPEAT_FRACTION * page_count)
    for (text, _, _), repeats in _group_outermost_blocks(blocks).items():
        if len(repeats) + counts[text] >= min_count:
            for block in repeats:
                block.kind = "furniture"


def _is_body_text(block: Block, body: BodyStyle, is_only_page: bool) -> bool:
    is_small = (block.size or 0.0) < body.size - FONT_SIZE_TOLERANCE
    if not block.bbox or (is_small and not is_only_page) or _PAGE_MARK.search(block.text):
        return False
    is_sentence = _SENTENCE_END.search(block.text) and len(block.text.encode(errors="replace")) >= MIN_SENTENCE_BYTES
    is_horizontal = block.bbox[2] - block.bbox[0] > block.bbox[3] - block.bbox[1]
    return is_horizontal and (bool(is_sentence) or (is_only_page and not is_small))


def _may_be_running_text(block: Block) -> bool:
    """Return whether the kind of `block` allows it. A header that starts with its page number resembles a list item."""
    if block.kind in ("list", "caption"):
        return block.text[0].isdecimal()
    return block.kind in ("paragraph", "heading", "note")


def _group_outermost_blocks(blocks: list[Block]) -> dict[tuple[str, int, str], list[Block]]:
    """Group the short blocks at the top and the bottom of each page by text and position."""
    groups = defaultdict(list)
    for _, page_blocks in groupby([block for block in blocks if block.kind != "furniture"], attrgetter("page")):
        located = [(block.bbox[1], block) for block in page_blocks if block.bbox]
        if len(located) < 3:
            continue
        tops = [top for top, _ in located]
        header_limit, footer_top = max(min(tops), MAX_HEADER_TOP), max(tops)
        for top, block in located:
            if (
                (top <= header_limit or top == footer_top)
                and len(block.text) <= MAX_HEADER_LENGTH
                and block.page != 1
                and _may_be_running_text(block)
            ):
                text = _DIGITS.sub("0", block.text)
                groups[text, round(top / POSITION_STEP), block.text].append(block)
                # Only a page number may vary. Any other number makes the line a different statement.
                if "0" in text and (page_number := _EDGE_NUMBER.search(block.text)):
                    offset = int(page_number[0]) - (block.page or 0)
                    groups[text, round(top / POSITION_STEP), str(offset)].append(block)
    return groups
