"""Decides from their positions and the text between them whether two tables may be parts of one, and stitches them."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple
from unicodedata import normalize

from gridlift.datamodel.document import Block, PageContent
from gridlift.datamodel.geometry import BBox
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Part, Table
from gridlift.semantics.locale_inference import LocaleConventions
from gridlift.semantics.stitch import Marker, StitchedTable
from gridlift.semantics.table_context import has_continuation_marker, is_metadata_line, is_note, parse_caption_number
from gridlift.semantics.unit_lines import find_unit_line

# Fractions of the page height. A table that continues in the next column ends near the bottom and resumes near the top.
_MIN_COLUMN_END_FRACTION = 0.7
_MAX_COLUMN_START_FRACTION = 0.3
# A page header, the company name, the title, a date, a unit line, and one line to spare for each.
_MAX_TITLE_BLOCKS = 10
_MAX_NOTE_GAP_EM = 3

_MARKER_OR_PUNCTUATION = compile_lazily(r"\([续續][\d一二三四五]?\)|[-—][续續]$|\bcont(?:inued|'?d)\b|[\W_]")
_STATEMENT_TITLE = compile_lazily(r"表\s*[(（\-—]+\s*[续續]|\b(?:statements?|balance sheets?)\b", re.I)
_LIABILITIES_HEADING = compile_lazily(r"liabilities\b[\w ,'’()]{0,60}|负债[和及与]\w{2,12}", re.I)
"""The second half of a balance sheet may name its section above the repeated header."""
_YEAR = compile_lazily(r"(?<!\d)(?:19|20)\d\d(?!\d)")


class _Boundary(NamedTuple):
    marker: Marker
    repeated_blocks: list[Block]
    """The continuation markers and the repeated title block, which are no part of the text."""
    notes: list[Block]


def find_title_blocks(table: Table, page: PageContent) -> list[Block]:
    """Return the blocks that directly precede `table` on `page`."""
    if page.number is None:
        return []
    preceding_items = list(takewhile(lambda item: item is not table, page.items))[-_MAX_TITLE_BLOCKS:]
    return [item for item in preceding_items if isinstance(item, Block)]


def try_stitch_part(
    open_table: StitchedTable,
    next_table: StitchedTable,
    blocks: Sequence[Block],
    page: PageContent,
    font_size: float,
    conventions: LocaleConventions,
) -> bool:
    """Append `next_table` to `open_table` and return True if it continues it. `blocks` lie between the two."""
    table = open_table.table
    last_part, part = (table.parts or [Part()])[-1], (next_table.table.parts or [Part()])[0]
    if last_part.page is None or last_part.bbox is None or part.bbox is None:
        return False
    is_next_page = part.page == last_part.page + 1
    if not is_next_page and not (part.page == last_part.page and _is_next_column(last_part.bbox, part.bbox, page)):
        return False
    if (boundary := _read_boundary(open_table, blocks, last_part, part)) is None:
        return False
    # Top-aligned parts are as likely to be two adjacent tables, so only serial numbers justify stitching.
    is_top_aligned = not is_next_page and abs(part.bbox[1] - last_part.bbox[1]) < font_size
    if is_top_aligned and not boundary.marker and not open_table.grid[-1][0].text.isdecimal():
        return False
    arguments = next_table.table, next_table.grid, boundary.marker
    is_wide = is_next_page and open_table.try_append_columns(*arguments, page.width)
    if not is_wide and not open_table.try_append_part(*arguments, font_size, conventions):
        return False
    for block in boundary.repeated_blocks:
        block.kind = "furniture"
    table.notes += [
        block.text
        for block in boundary.notes
        if block.text not in table.notes[-10:]
        and block.bbox
        and block.bbox[1] - last_part.bbox[3] < _MAX_NOTE_GAP_EM * font_size
    ]
    return True


def _read_boundary(open_table: StitchedTable, blocks: Sequence[Block], last_part: Part, part: Part) -> _Boundary | None:
    """Classify the `blocks` between `last_part` and `part`. Return None if one of them separates two tables."""
    table, marker = open_table.table, Marker.NONE
    table_numbers = list(map(parse_caption_number, blocks))
    if any(number not in (None, table.number) for number in table_numbers):
        return None
    title_text = " ".join([block.text for block in open_table.title_blocks])
    has_marker = any(has_continuation_marker(block.text) for block in blocks)
    title_texts = {block.text for block in open_table.title_blocks}
    has_title = has_marker or any(block.text in title_texts and _STATEMENT_TITLE.search(block.text) for block in blocks)
    normalized_title = _normalize_title(title_text) if has_title else ""
    repeated_blocks, notes, other_blocks = [], [], []
    for block, number in zip(blocks, table_numbers, strict=True):
        is_above_part = block.page == part.page
        is_repeated = has_title and is_above_part and _normalize_title(block.text) in normalized_title
        if number is not None or is_repeated or block.text == table.caption or has_continuation_marker(block.text):
            repeated_blocks.append(block)
            is_own_title = number is not None or (
                is_repeated and has_continuation_marker(block.text) and _STATEMENT_TITLE.search(block.text)
            )
            marker = max(marker, Marker.TITLE if is_own_title and is_above_part else Marker.GENERIC)
        elif not is_above_part and is_note(block):
            notes.append(block)
        elif marker == Marker.TITLE and _LIABILITIES_HEADING.fullmatch(block.text):
            continue
        elif not (is_above_part and _is_repeated_metadata(block, table)):
            other_blocks.append(block)
    if any(table_numbers) and marker == Marker.TITLE:
        # Prose may flow around the parts of a numbered table.
        return None if other_blocks and not has_marker else _Boundary(marker, repeated_blocks, notes)
    # Signature lines may follow each part of a statement.
    if any(marker != Marker.TITLE or block.page == part.page for block in other_blocks):
        return None
    years = set(_YEAR.findall(title_text))
    if years and any(not years.issuperset(_YEAR.findall(block.text)) for block in blocks if block.page == part.page):
        return None  # The same statement for another year.
    return _Boundary(marker, repeated_blocks, notes)


def _normalize_title(text: str) -> str:
    return _MARKER_OR_PUNCTUATION.sub("", normalize("NFKC", text).lower())


def _is_repeated_metadata(block: Block, table: Table) -> bool:
    """Return whether `block` is a date, a name or the unit line of `table`, and not the start of another section."""
    if not is_metadata_line(block.text) or block.text[0] in "√□":
        return False
    unit_line = find_unit_line(block.text)
    return unit_line is None or unit_line[1] in [line.unit for line in table.context.unit_lines[:1]]


def _is_next_column(previous_bbox: BBox, next_bbox: BBox, page: PageContent) -> bool:
    return (
        next_bbox[0] >= previous_bbox[2]
        and previous_bbox[3] > _MIN_COLUMN_END_FRACTION * page.height
        and next_bbox[1] < _MAX_COLUMN_START_FRACTION * page.height
    )
