"""Finds the printed title of a paginated document."""

import re

from gridlift.assembly.block_edits import is_directly_below, join_fragments, measure_width, split_block
from gridlift.assembly.body_style import FONT_SIZE_TOLERANCE, BodyStyle
from gridlift.assembly.numbering import parse_numbering
from gridlift.datamodel.document import Block
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.text import has_sentence_terminator
from gridlift.layout.font_styles import parse_font_style

MIN_TITLE_SIZE_RATIO = 1.25
"""Relative to the body size. Larger text may be a title, regardless of its predicted kind."""
MAX_TITLE_LENGTH = 350
MIN_FULL_TITLE_LENGTH = 30
"""In characters. Shorter text at the top of an article is more often the journal's logo."""
MAX_LOGO_TOP = 110.0
"""In points from the top of the page."""
MAX_LOGO_SIZE_RATIO = 3.0
"""Relative to the size of the title."""
MIN_ARTICLE_PAGE_LENGTH = 600
"""In characters. A first page with less text is a cover, whose largest text is the title however short it is."""
MAX_SECTION_NAME_BYTES = 40
"""In UTF-8. Longer text is a title even if unnumbered headings have its style."""
_MAX_SEARCH_BLOCKS = 80

_ARTICLE_TYPE = compile_lazily(
    r"(?i:(?:original|research|review|short|brief|case|data) (?:article|paper|communication|report|descriptor:))"
    r" (?=[A-Z].{20})"
)
_TRAILING_REMARK = compile_lazily(r" \[[a-z][^\[\]]{9,}\]$")
_BANNER = compile_lazily(
    r"(?i:^(?:original|research|review|short|brief)\b.{0,22}$|open access|\bjournal\b.{0,45}$|^www\.)|学报$|杂志$"
    r"|(?i:^united states$|securities and exchange commission|^form \d+-[a-z]\b)"
)


def find_title(blocks: list[Block], body: BodyStyle, metadata_title: str | None) -> int:
    """Return the index of the title in `blocks`, or -1. The lines of a title are joined into one block in place."""
    page_blocks = [block for block in blocks[:_MAX_SEARCH_BLOCKS] if block.page == blocks[0].page]
    candidates = [(i, block) for i, block in enumerate(page_blocks) if _is_candidate(block, body)]
    if not candidates:
        return -1
    candidates = [entry for entry in candidates if not _BANNER.search(entry[1].text)] or candidates
    max_size = max(block.size or 0.0 for _, block in candidates)
    full_titles = [
        (i, block)
        for i, block in candidates
        if len(block.text) >= MIN_FULL_TITLE_LENGTH
        and (block.size or 0.0) > max(max_size / MAX_LOGO_SIZE_RATIO, MIN_TITLE_SIZE_RATIO * body.size)
    ]
    if full_titles and sum(len(block.text) for block in page_blocks) > MIN_ARTICLE_PAGE_LENGTH:
        candidates = [entry for entry in candidates if not _may_be_logo(entry[1])]
    index, title = max(candidates, key=lambda entry: _rank_title(entry[1], metadata_title or ""))
    start, stop = index, index + 1
    while start and _is_same_title(blocks[start - 1], blocks[start], body):
        start -= 1
    while stop < len(blocks) and _is_same_title(blocks[stop - 1], blocks[stop], body):
        stop += 1
    if _is_section_heading(title, blocks[stop:]):
        return -1
    blocks[start:stop] = [join_fragments(blocks[start:stop])]
    if remark := _TRAILING_REMARK.search(blocks[start].text, MIN_FULL_TITLE_LENGTH):
        blocks[start : start + 1] = split_block(blocks[start], remark.start() + 1)
    if (offset := _find_label_end(blocks[start])) is not None:
        blocks[start : start + 1] = split_block(blocks[start], offset)
        return start + 1
    return start


def _is_candidate(block: Block, body: BodyStyle) -> bool:
    if not len(block.text.encode(errors="replace")) > 3 or len(block.text) > MAX_TITLE_LENGTH or block.text.isdecimal():
        return False
    is_large = (block.size or 0.0) > MIN_TITLE_SIZE_RATIO * body.size
    if is_large:
        return block.kind in ("heading", "paragraph", "caption", "list")
    return block.kind == "heading" and ((block.size or 0.0) > body.size or not parse_numbering(block.text))


def _may_be_logo(block: Block) -> bool:
    is_short = len(block.text) < MIN_FULL_TITLE_LENGTH and block.text.isascii()
    return is_short and block.bbox is not None and block.bbox[1] < MAX_LOGO_TOP


def _rank_title(block: Block, metadata_title: str) -> tuple[bool, int, bool]:
    is_full = len(block.text) >= MIN_FULL_TITLE_LENGTH
    is_declared = is_full and block.text[:40].casefold() == metadata_title[:40].casefold()
    return is_declared, round(block.size or 0.0), is_full


def _find_label_end(title: Block) -> int | None:
    """Return the offset after a label at the start of `title`: the type of the article, or a smaller `OPEN`."""
    if match := _ARTICLE_TYPE.match(title.text):
        return match.end()
    if len(title.runs) < 2 or title.runs[0].size * MIN_TITLE_SIZE_RATIO > title.runs[1].size:
        return None
    return title.runs[1].start if re.fullmatch("[A-Z ]{4,} ", title.text[: title.runs[1].start]) else None


def _is_same_title(upper: Block, lower: Block, body: BodyStyle) -> bool:
    return (
        abs((upper.size or 0.0) - (lower.size or 0.0)) < FONT_SIZE_TOLERANCE
        and (upper.font == lower.font or lower.text[:1].islower() or _is_wrapped_italic_line(upper, lower))
        and len(upper.text) + len(lower.text) < MAX_TITLE_LENGTH
        and is_directly_below(upper, lower, 1.0)
        and all(_is_candidate(block, body) or not _is_body_text(block) for block in (upper, lower))
        and not (_BANNER.search(upper.text) or _BANNER.search(lower.text))
    )


def _is_body_text(block: Block) -> bool:
    return block.kind == "list" or has_sentence_terminator(block.text)


def _is_wrapped_italic_line(upper: Block, lower: Block) -> bool:
    """Return whether `upper` is a first line that is mostly an italic name, and not a short label above the title."""
    return parse_font_style(upper.font).is_italic and 2 * measure_width(upper) > measure_width(lower)


def _is_section_heading(block: Block, later_blocks: list[Block]) -> bool:
    """Return whether `block` is only the first of several headings of its style."""
    is_numbered = parse_numbering(block.text) is not None
    peers = [
        other
        for other in later_blocks[1:]
        if other.kind == "heading"
        and other.font == block.font
        and abs((other.size or 0.0) - (block.size or 0.0)) < FONT_SIZE_TOLERANCE
        and (parse_numbering(other.text) is not None) == is_numbered
        and other.text != block.text
    ]
    return bool(peers) and (is_numbered or len(block.text.encode(errors="replace")) < MAX_SECTION_NAME_BYTES)
