"""Finds the footnotes of a paginated document, and links each to its mark in the text of its page."""

import unicodedata
from itertools import groupby
from operator import attrgetter

from gridlift.assembly.block_edits import measure_gap, split_block
from gridlift.assembly.body_style import FONT_SIZE_TOLERANCE, BodyStyle
from gridlift.datamodel.document import Block, Inline
from gridlift.datamodel.lazy_pattern import compile_lazily

MAX_PAGE_BLOCKS = 400
"""A page with more blocks is a map or an index."""
MAX_TABLE_NOTE_GAP = 3.0
"""In font sizes. A note this close below a table belongs to the table."""

_MARK = compile_lazily(r"[⁰¹²³⁴-⁹]{1,3}|[ᵃᵇᶜᵈᵉᶠᵍʰ①-⑳]|[*†‡§¶]{1,3}|\d{1,3}(?=\.?\s+\D|[A-Z一-鿿])")
_EXPONENT_BASE = compile_lazily(r"(?<![A-Za-z\d])(?:\d{1,3}|[A-Za-zα-ω]|[kcmdμn]m|ft)$")


def mark_footnotes(blocks: list[Block], body: BodyStyle) -> list[Block]:
    """Return `blocks` with one block for each footnote."""
    marked: list[Block] = []
    for _, group in groupby(blocks, attrgetter("page")):
        page_blocks = list(group)
        marked += _mark_page(page_blocks, body) if len(page_blocks) <= MAX_PAGE_BLOCKS else page_blocks
    return marked


def _mark_page(blocks: list[Block], body: BodyStyle) -> list[Block]:
    max_size = body.size - FONT_SIZE_TOLERANCE
    notes = {
        id(block)
        for block in blocks
        if block.kind in ("note", "paragraph", "list")
        and (block.size or 0.0) < max_size
        and _MARK.match(block.text)
        and _is_at_page_bottom(block, blocks, max_size)
    }
    if not notes:
        return blocks
    references: dict[str, Inline] = {}
    for block in blocks:
        if id(block) not in notes and block.is_main_text:
            for inline in block.inlines:
                if inline.kind == "superscript" and not _is_exponent(block.text, inline):
                    references.setdefault(_normalize_mark(block.text[inline.start : inline.end]), inline)
    marked = []
    for block in blocks:
        for note in _split_notes(block) if id(block) in notes else ():
            match = _MARK.match(note.text)
            if match and (reference := references.pop(label := _normalize_mark(match[0]), None)):
                reference.kind, reference.target = "footnote_reference", label
                note.kind, note.role, note.label = "note", "footnote", label
                later_inlines = [inline for inline in note.inlines if inline.end > match.end()]
                note.inlines = [Inline("footnote_reference", 0, match.end(), label), *later_inlines]
            marked.append(note)
        if id(block) not in notes:
            marked.append(block)
    return marked


def _normalize_mark(mark: str) -> str:
    return unicodedata.normalize("NFKC", mark)


def _is_exponent(text: str, inline: Inline) -> bool:
    """Return whether the superscript `inline` follows a number or a short symbol, as in `10³`, `cm²` and `R²`."""
    return _EXPONENT_BASE.search(text[max(0, inline.start - 5) : inline.start]) is not None


def _is_at_page_bottom(note: Block, blocks: list[Block], max_size: float) -> bool:
    """Return whether only small print follows `note` in its column, and no table directly precedes it."""
    for block in blocks:
        if block.table and (gap := measure_gap(block, note)) is not None and gap < MAX_TABLE_NOTE_GAP * max_size:
            return False
        if block.kind != "furniture" and (block.size or max_size) >= max_size and measure_gap(note, block) is not None:
            return False
    return True


def _split_notes(block: Block) -> list[Block]:
    """Split `block` before each superscript that starts a word and continues its numbering."""
    first_mark = _MARK.match(block.text)
    if not (first_mark and (label := _normalize_mark(first_mark[0])).isdecimal()):
        return [block]
    offsets: list[int] = []
    for inline in block.inlines:
        is_next_number = _normalize_mark(block.text[inline.start : inline.end]) == str(int(label) + len(offsets) + 1)
        if inline.kind == "superscript" and is_next_number and block.text[inline.start - 1] in " 。":
            offsets.append(inline.start)
    notes = []
    for offset in reversed(offsets):
        block, note = split_block(block, offset)
        notes.append(note)
    return [block, *reversed(notes)]
