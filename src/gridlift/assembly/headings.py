"""Finds the title and the headings of a paginated document."""

from typing import NamedTuple

from gridlift.assembly.block_edits import is_directly_below, join_fragments, split_block
from gridlift.assembly.body_style import FONT_SIZE_TOLERANCE, BodyStyle
from gridlift.assembly.heading_candidates import Candidate, list_candidates
from gridlift.assembly.heading_features import compute_features, is_affiliation
from gridlift.assembly.heading_levels import compute_levels
from gridlift.assembly.heading_model import index_styles, predict_logits
from gridlift.assembly.heading_selection import select_headings
from gridlift.assembly.numbering import parse_numbering
from gridlift.assembly.section_names import OTHER
from gridlift.assembly.title import find_title
from gridlift.datamodel.array_types import Array
from gridlift.datamodel.document import MAX_HEADING_LENGTH, Block
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.text import has_sentence_terminator

MAX_HEADING_LEVEL = 6
MAX_WRAPPED_LINE_GAP = 0.7
"""In font sizes: the largest gap between the lines of one heading, unless the second starts in lower case."""
MIN_WRAPPED_LINE_WIDTH = 12.0
"""In font sizes. A narrower line did not wrap."""

_ADDRESS = compile_lazily(r"[,，].*[,，]|@|\d{6}")
"""An address has several parts, an email address or a Chinese postal code."""


class Evidence(NamedTuple):
    """What the classifier needs to know about a document."""

    blocks: list[Block]
    """Without furniture."""
    title_index: int
    candidates: list[Candidate]


def collect_evidence(
    blocks: list[Block], body: BodyStyle, has_first_page: bool, metadata_title: str | None
) -> Evidence:
    blocks = _join_wrapped_headings([block for block in blocks if block.kind != "furniture"])
    title_index = find_title(blocks, body, metadata_title) if has_first_page else -1
    candidates = [candidate for candidate in list_candidates(blocks, body) if candidate.index > title_index]
    return Evidence(blocks, title_index, candidates)


def compute_inputs(evidence: Evidence, body: BodyStyle) -> tuple[Array, Array]:
    """Return the features and the style indices of the candidates."""
    blocks, title_index, candidates = evidence
    return compute_features(blocks, candidates, body, title_index), index_styles(candidates)


def mark_headings(
    blocks: list[Block], body: BodyStyle, has_first_page: bool, metadata_title: str | None
) -> tuple[list[Block], str | None]:
    """Return `blocks` with their final headings and levels, and the printed title."""
    evidence = collect_evidence(blocks, body, has_first_page, metadata_title)
    headings = []
    if evidence.candidates:
        logits = predict_logits(*compute_inputs(evidence, body)).tolist()
        headings = select_headings(evidence.blocks, evidence.candidates, logits)
    if evidence.title_index >= 0:
        headings = _remove_subtitles([h for h in headings if not _is_byline(h, evidence)], evidence)
    for block in evidence.blocks:
        block.level = None
        if block.kind == "heading":
            block.kind = "paragraph"
    title = evidence.blocks[evidence.title_index] if evidence.title_index >= 0 else None
    if title:
        _make_heading(title, 1)
    remainders: dict[int, Block] = {}
    for heading, level in zip(headings, compute_levels(headings, evidence.blocks), strict=True):
        block = evidence.blocks[heading.index]
        if len(heading.text) < len(block.text):
            remainder = remainders[id(block)] = split_block(block, len(heading.text))[1]
            remainder.kind = "paragraph"
        _make_heading(block, min(level + bool(title), MAX_HEADING_LEVEL))
    return _restore_furniture(blocks, evidence.blocks, remainders), title.text if title else None


def _is_byline(heading: Candidate, evidence: Evidence) -> bool:
    """Return whether `heading` is an author line or a translated title: an affiliation follows on the title page."""
    blocks, index = evidence.blocks, heading.index
    if blocks[index].page != blocks[evidence.title_index].page or heading.numbering or heading.style.is_run_in:
        return False
    for block in blocks[index + 1 : index + 3]:
        if has_sentence_terminator(block.text) or block.table or block.kind == "list":
            break
        if is_affiliation(block) and _ADDRESS.search(block.text):
            return heading.name_class == OTHER
    return False


def _remove_subtitles(headings: list[Candidate], evidence: Evidence) -> list[Candidate]:
    """Remove a subtitle or a translated title, which would enclose every section."""
    while (
        len(headings) > 2
        and evidence.blocks[headings[0].index].page == evidence.blocks[evidence.title_index].page
        and headings[0].name_class == OTHER
        and not headings[0].numbering
        and all(headings[0].style.size > other.style.size + FONT_SIZE_TOLERANCE for other in headings[1:])
    ):
        headings = headings[1:]
    return headings


def _restore_furniture(original_blocks: list[Block], blocks: list[Block], remainders: dict[int, Block]) -> list[Block]:
    """Return `blocks`, with the furniture of `original_blocks`, and each of `remainders` after the block of its id."""
    furniture_before: dict[int, list[Block]] = {}  # By the id of the next block.
    kept_ids, furniture = set(map(id, blocks)), []
    for block in original_blocks:
        if block.kind == "furniture":
            furniture.append(block)
        elif furniture and id(block) in kept_ids:
            furniture_before[id(block)], furniture = furniture, []
    restored = []
    for block in blocks:
        if (key := id(block)) in furniture_before:
            restored += furniture_before[key]
        restored.append(block)
        if key in remainders:
            restored.append(remainders[key])
    return restored + furniture


def _make_heading(block: Block, level: int) -> None:
    """Make `block` a heading, without the emphasis that is only its style."""
    block.kind, block.level = "heading", level
    if block.inlines:
        italic_length = sum(inline.end - inline.start for inline in block.inlines if inline.kind == "italic")
        style_kinds = ("bold", "italic") if 3 * italic_length > 2 * len(block.text) else ("bold",)
        block.inlines = [inline for inline in block.inlines if inline.kind not in style_kinds]


def _join_wrapped_headings(blocks: list[Block]) -> list[Block]:
    joined: list[Block] = []
    for block in blocks:
        if joined and joined[-1].kind == "heading" and _is_wrapped_line(joined[-1], block):
            join_fragments([joined[-1], block])
        else:
            joined.append(block)
    return joined


def _is_wrapped_line(upper: Block, lower: Block) -> bool:
    if upper.size != lower.size or len(upper.text) + len(lower.text) > MAX_HEADING_LENGTH or not upper.bbox:
        return False
    if upper.font != lower.font or (upper.level and lower.level) or has_sentence_terminator(upper.text):
        return False
    if lower.text[:1].islower():
        return is_directly_below(upper, lower)
    return (
        lower.kind == "heading"
        and upper.text.isupper() == lower.text.isupper()
        and upper.bbox[2] - upper.bbox[0] > MIN_WRAPPED_LINE_WIDTH * (upper.size or 0.0)
        and is_directly_below(upper, lower, MAX_WRAPPED_LINE_GAP)
        and not parse_numbering(lower.text)
    )
