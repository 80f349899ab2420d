"""Lists the blocks, and the leading phrases of paragraphs, that may be headings."""

from bisect import bisect_right
from operator import attrgetter

from msgspec import Struct

from gridlift.assembly.body_style import FONT_SIZE_TOLERANCE, BodyStyle
from gridlift.assembly.numbering import Numbering, parse_numbering
from gridlift.assembly.section_names import classify_name
from gridlift.datamodel.document import CODE_FONT, MAX_HEADING_LENGTH, Block
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.text import has_sentence_terminator
from gridlift.layout.font_styles import parse_font_style

MIN_SIZE_RATIO = 0.68
"""Relative to the body size. Smaller text is never a heading."""
MIN_PLAIN_SIZE_RATIO = 0.9
"""Smaller text is a heading only with emphasis."""
MAX_PLAIN_HEADING_LENGTH = 80
"""In characters, for a heading that is set like body text."""
MIN_RUN_IN_REMAINDER = 15
"""In characters: the shortest paragraph after a run-in heading."""

_TEXT_KINDS = frozenset(("heading", "paragraph", "list", "caption", "note"))
_NON_HEADING_STARTS = frozenset("[¹²³⁴⁵⁶⁷⁸⁹ᵃᵇᶜ†‡©")
_WORD = compile_lazily(r"[^\W\d_]{2}|[一-鿿]")
_CHINESE_RUN_IN = compile_lazily(r" ?[^\s，。；：]{1,20}(\w) (?=\S.{0,200}[，。])")
_RUN_IN_END = compile_lazily(r"\s?[.:：—–。]+\s*|\s+(?=[A-Z(\d一-鿿])")
_RUN_START = attrgetter("start")


class HeadingStyle(Struct, frozen=True, cache_hash=True, gc=False):
    """Headings of equal style have equal rank, unless their numbering differs."""

    face: str
    size: float
    is_bold: bool
    is_italic: bool
    is_upper: bool
    is_run_in: bool


class Candidate(Struct, gc=False):
    index: int
    """Of its block."""
    text: str
    """The whole text of the block, or for a run-in heading its start, with any trailing space."""
    style: HeadingStyle
    numbering: Numbering | None
    name_class: int
    declared_level: int | None
    """From the outline or the structure tree."""


def list_candidates(blocks: list[Block], body: BodyStyle) -> list[Candidate]:
    candidates = []
    min_size = MIN_SIZE_RATIO * body.size
    for index, block in enumerate(blocks):
        if block.kind not in _TEXT_KINDS or (block.size or 0.0) < min_size or block.font == CODE_FONT:
            continue
        text = block.text
        # Most blocks are rejected here, which is faster than the tests below.
        if text[0] in _NON_HEADING_STARTS or (len(text) > MAX_HEADING_LENGTH and _starts_like_prose(block, body)):
            continue
        numbering = parse_numbering(text)
        start = numbering.end if numbering else 0
        if block.kind != "caption" and not block.level and (end := _find_run_in_end(block, numbering, body)):
            text, style = text[:end], _get_style(block, start, end)
        elif len(text) <= MAX_HEADING_LENGTH and _WORD.search(text) and not _is_sideways(block):
            is_short = len(text) <= MAX_PLAIN_HEADING_LENGTH or numbering
            style = _get_style(block, start, len(text))
            is_eligible = block.kind == "heading" or block.level or (is_short and _is_phrase(text))
            if not (is_eligible or (block.kind != "caption" and _is_distinct(style, body))):
                continue
        else:
            continue
        candidates.append(Candidate(index, text, style, numbering, classify_name(text[start:]), block.level))
    return candidates


def _starts_like_prose(block: Block, body: BodyStyle) -> bool:
    if block.text[0].isdecimal():
        return False
    return not block.runs or (parse_font_style(block.runs[0].font).face == body.font.face and block.runs[1].start > 8)


def _is_phrase(text: str) -> bool:
    return not has_sentence_terminator(text) and text[0] not in "•▪●◦"


def _is_sideways(block: Block) -> bool:
    """Return whether `block` is a rotated line of Latin text, such as a stamp in the margin."""
    bbox = block.bbox or (0, 0, 0, 0)
    return bbox[3] - bbox[1] > 4 * (bbox[2] - bbox[0]) and block.text.isascii()


def _is_distinct(style: HeadingStyle, body: BodyStyle) -> bool:
    if style.size < MIN_PLAIN_SIZE_RATIO * body.size:
        return style.is_bold or style.is_italic or style.is_upper
    return style.face != body.font.face or style.is_bold or style.size > body.size + FONT_SIZE_TOLERANCE


def _find_run_in_end(block: Block, numbering: Numbering | None, body: BodyStyle) -> int | None:
    """Return the offset of the paragraph after a leading phrase that has another font, or a gap after it."""
    text, runs, start = block.text, block.runs, numbering.end if numbering else 0
    match = _CHINESE_RUN_IN.match(text, start) if numbering and len(numbering.ordinals) > 1 else None
    if match and "一" <= match[1] <= "鿿":
        return match.end()
    if not runs:
        return None
    first = bisect_right(runs, start + 1, key=_RUN_START) - 1
    style = parse_font_style(runs[first].font)
    if style.face == body.font.face or text[start : start + 1].islower():
        return None
    is_in_heading_font, first_end = True, None
    for run in runs[first + 1 :]:
        if run.start > min(MAX_HEADING_LENGTH, len(text) - MIN_RUN_IN_REMAINDER):
            break
        was_in_heading_font, is_in_heading_font = is_in_heading_font, parse_font_style(run.font).face == style.face
        if was_in_heading_font and not is_in_heading_font and not parse_font_style(run.font).is_bold:
            offset = len(text[: run.start].rstrip(" .:：—–。"))
            if (match := _RUN_IN_END.match(text, offset)) and _WORD.search(text, start, offset):
                if match[0].strip() and not text[match.end() : match.end() + 1].islower():
                    return match.end()
                first_end = first_end or (match.end() if not match[0].strip() else None)
    # Without punctuation, a change of font in a short block is within a heading, as for the name of a species.
    return first_end if len(text) > MAX_HEADING_LENGTH or has_sentence_terminator(text) else None


def _get_style(block: Block, start: int, end: int) -> HeadingStyle:
    """Return the style of the text from `start` to `end`. Italic words do not change that of an upright heading."""
    font_name, size = block.font, block.size or 0.0
    if block.runs:
        weights: dict[tuple[str, float], int] = {}
        run_end = end
        for run in reversed(block.runs[: bisect_right(block.runs, end - 1, key=_RUN_START)]):
            length, run_end = run_end - (run.start if run.start > start else start), run.start
            if length > 0:
                weight = length if parse_font_style(run.font).is_italic and not start else 2 * length
                weights[run.font, run.size] = weights.pop((run.font, run.size), 0) + weight
        font_name, size = max(reversed(weights), key=weights.__getitem__, default=(font_name, size))
    font, text = parse_font_style(font_name), block.text[:end]
    is_bold = font.is_bold
    for inline in block.inlines[:3]:
        is_bold = is_bold or (inline.kind == "bold" and 2 * (min(inline.end, end) - inline.start) > end)
    is_upper = text.isupper() and end > 4 and max(text) < "⺀"
    return HeadingStyle(font.face, round(2 * size) / 2, is_bold, font.is_italic, is_upper, end < len(block.text))
