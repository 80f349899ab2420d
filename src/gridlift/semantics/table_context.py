"""Extracts a table's caption, unit line, notes and headings from the surrounding blocks."""

import re
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

from gridlift.datamodel.captions import FIGURE_TITLE_PREFIXES, NUMBERED_TABLE_CAPTION
from gridlift.datamodel.document import Block
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Table, Unit, UnitLine
from gridlift.semantics.labels import detect_numbering_style, estimate_text_width, has_han
from gridlift.semantics.unit_lines import find_caption_unit, find_unit_line

# At most a date, the company name, a checkbox and one or two unit lines separate a title from its table.
MAX_PRECEDING_BLOCKS = 6
# A title fits on one line; wider text is prose.
_MAX_TITLE_WIDTH_EM = 45
# Notes and a caption below the table follow within about two blank lines.
_MAX_NOTE_GAP_EM = 3.0

_PROSE = compile_lazily(
    r"\s*(?:(?:shows?|lists?|gives?|presents?|summari[sz]es|reports?|compares?|provides?|contains?|displays?|describes?"
    r"|illustrates?|is|are|and|also|below|above|in)\b|[,，)）]|[是为中的和与]|[给列]出|显示|表明|所示|可[见知以])"
)
_CONTINUED = compile_lazily(
    r"[续續](?:上?表|前表|上页|前页)|[(（\[]\s*[续續][\d一二三四五]?\s*[)）\]]|[接承]上[表页頁]|[转接见]下页|下页续|[-—][续續]$|^[续續]$"
    r"|(?:^|[(\[,.:–—-]\s*|\d\s+|table )(?:continued|cont['’]?d|cont|concluded)\b\.?(?:\s*[)\]]|$| (?:from|on|over))",
    re.IGNORECASE,
)
_CONTINUED_PREFILTER = compile_lazily(r"[续續页頁表Cc](?:(?<=[^Cc])|(?i:on(?:tinued|t['’]?d|t\b|cluded)))")
_NOTE = compile_lazily(
    r"[(（\[]?(?:[备附]?[注註]\s*\d*\s*[:：\])）.、]|[注註]\s*\d|(?:说明|(?:资料|数据)?来源)\s*[:：])"
    r"|(?:notes?|sources?|abbreviations?|key)\s*[:.]|[*†‡§¶¹²³⁴⁵⁶⁷⁸⁹⁽ᵃᵇᶜᵈᵉᶠᵍ]",
    re.IGNORECASE,
)
_SENTENCE_END = compile_lazily(r"[ 。\n](?:(?<=[a-z\d)]{2}\. )(?=[A-Z])|(?<=[。\n]))")
_MAX_INTRODUCTION_LENGTH = 250
_MAX_UNIT_LINE_LENGTH = 200
_PAGE_NUMBER_LINE = compile_lazily(r"(?i)^(?:\w-)?\d+$|^table of contents$|(?:10-[kq]|report)\W+\d+$")
_FILING_HEADING = compile_lazily(r"NOTE \d+[A-Z]? ?[—–.-] ?[A-Z][^a-z]{2,120}?(?= (?:A )?[A-Z]?[a-z]|$)")
# A filing in HTML retains the footers of its printed pages: `Acme | Form 10-Q | 7`.
_PAGE_FOOTER = compile_lazily(r"\| \d+$")
_FOOTNOTE_MARK = compile_lazily(r"[(（\[]?(\d\d?|[a-z]|[①-⑳])[)）\].]? ?")
_METADATA_LINE = compile_lazily(
    r"[√□☑☐✓■\uf052\uf0a3\uf0fe]|(?:编制|填报|编报)?(?:单位|部门)(?:名称)?\s*[:：]|币种|\S{0,8}(?:负责|代表)人\s*[:：]|"
    r"\(?unaudited|公开\s*\d+\s*表",
    re.I,
)
_DATE_LINE = compile_lazily(
    r"[\d\s年月日度—–\-至止]+"
    r"|(?:for the|as of|as at|(?:[\w-]++ ){0,3}(?:year|quarter|month|week)s? ended) .{4,50}\d{4}",
    re.IGNORECASE,
)


def parse_caption_number(block: Block) -> str | None:
    """Return the table number if `block` is a numbered caption, and not a sentence such as `Table 2 shows ...`."""
    match = NUMBERED_TABLE_CAPTION.match(block.text)
    if not match or _PROSE.match(match[2]) or (match[2].endswith("。") and block.kind != "caption"):
        return None
    return normalize("NFKC", match[1])


@lru_cache(maxsize=256)
def has_continuation_marker(text: str) -> bool:
    # `_CONTINUED` is slow to search, so a cheaper pattern runs first.
    is_candidate = len(text) <= 6 * _MAX_TITLE_WIDTH_EM and _CONTINUED_PREFILTER.search(text)
    return bool(is_candidate and estimate_text_width(text) <= 3 * _MAX_TITLE_WIDTH_EM and _CONTINUED.search(text))


def is_note(block: Block) -> bool:
    return (block.kind == "note" and not _is_numbered_title(block.text)) or _NOTE.match(block.text) is not None


def is_heading(block: Block) -> bool:
    """Return whether `block` is a heading. In paginated Chinese reports, only numbering distinguishes one."""
    if block.kind == "heading":
        return not _METADATA_LINE.match(block.text)
    return block.bbox is not None and _is_numbered_title(block.text)


def _is_numbered_title(text: str) -> bool:
    return (
        len(text) < _MAX_TITLE_WIDTH_EM
        and text[-1:] not in "。；，.;,：:"
        and has_han(text)
        and detect_numbering_style(text) > 0
    )


@lru_cache(maxsize=1024)
def is_metadata_line(text: str) -> bool:
    """Return whether `text` is one of the short lines between a title and its table, such as a date or a unit."""
    if estimate_text_width(text) > 2 * _MAX_TITLE_WIDTH_EM:
        return False
    if _METADATA_LINE.match(text) or _DATE_LINE.fullmatch(text):
        return True
    unit_line = find_unit_line(text)
    return unit_line is not None and (text[0] in "(（" or len(text) < len(unit_line[0]) + 16) and text[-1] not in ":："


def is_prose(text: str) -> bool:
    """Return whether `text` is one or more sentences, and not a title or a metadata line."""
    return text[-1] in ".:：。" or estimate_text_width(text) > 3 * _MAX_TITLE_WIDTH_EM


def split_sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence] or [text]


def get_last_sentence(text: str) -> str:
    """Return the last sentence of `text`, or its end if it is longer than any sentence that introduces a table."""
    text = text[-2 * _MAX_INTRODUCTION_LENGTH :]
    return split_sentences(text)[-1] if ". " in text or "。" in text or "\n" in text else text


def find_title_unit_lines(table: Table, preceding_blocks: Sequence[Block]) -> list[UnitLine]:
    """Return the unit lines in the title block and the caption of `table`, nearest first."""
    unit_lines: list[tuple[str, Unit]] = []
    has_title = False
    for block in reversed(preceding_blocks):
        text = block.text
        # A sentence above a unit line may state the unit of the section, which that line overrides.
        if not (unit_lines and text[-1] in ".。") and (unit_line := find_unit_line(text[-_MAX_UNIT_LINE_LENGTH:])):
            unit_lines.append(unit_line)
        if is_metadata_line(text):
            continue
        # One subtitle, such as `Three months ended June 30`, may lie between the unit line and the table.
        if unit_lines or has_title or is_prose(text) or parse_caption_number(block):
            break
        has_title = not _PAGE_NUMBER_LINE.search(text)
    if not unit_lines and table.caption and (unit_line := find_caption_unit(table.caption)):
        unit_lines.append(unit_line)
    return [UnitLine(*unit_line) for unit_line in unit_lines]


def apply_preceding_blocks(table: Table, preceding_blocks: Sequence[Block]) -> None:
    """Set the caption and number of `table` from `preceding_blocks`."""
    for i in range(len(preceding_blocks) - 1, -1, -1):
        block = preceding_blocks[i]
        text = block.text
        if table_number := parse_caption_number(block):
            # A bilingual caption is two blocks with the same number.
            is_bilingual = i > 0 and parse_caption_number(preceding_blocks[i - 1]) == table_number
            if table.caption is None or table.number is None:
                table.caption = " ".join(
                    filter(None, (preceding_blocks[i - 1].text if is_bilingual else "", text, table.caption))
                )
            table.number = table_number
            break
        if is_metadata_line(text):
            continue
        if table.caption is not None:
            break
        if not is_title(block) or (i and _is_list_continuation(preceding_blocks[i - 1], block)):
            table.caption = _find_introductory_sentence(block)
            break
        table.caption = text
        # `Table 3` may be on a separate line above the title.
        if not (i and len(preceding_blocks[i - 1].text) < 14 and parse_caption_number(preceding_blocks[i - 1])):
            break
    if table.caption and table.number is None:
        table.number = parse_caption_number(Block("caption", table.caption))


def _find_introductory_sentence(block: Block) -> str | None:
    """Return the last sentence of `block` if it ends with a colon that introduces the table."""
    if block.text[-1] not in ":：" or _NOTE.match(block.text):
        return None
    sentence = _SENTENCE_END.split(block.text[-_MAX_INTRODUCTION_LENGTH - 1 :])[-1]
    return (
        sentence
        if 1 < len(sentence) <= _MAX_INTRODUCTION_LENGTH and estimate_text_width(sentence) <= 2.5 * _MAX_TITLE_WIDTH_EM
        else None
    )


def _is_list_continuation(previous_block: Block, block: Block) -> bool:
    """Return whether `block` continues a list, and so is not a title. `list` is reliable only in Word and HTML."""
    are_list_items = previous_block.kind == "list" == block.kind and block.bbox is None
    return are_list_items and detect_numbering_style(previous_block.text) == detect_numbering_style(block.text)


def extract_filing_heading(block: Block) -> Block | None:
    """Return the heading, such as `NOTE 3 — DEBT`, that starts `block`. Filings style these like body text."""
    match = _FILING_HEADING.match(block.text) if block.text.startswith("NOTE ") else None
    return match and Block("heading", match[0], size=block.size)


def is_title(block: Block) -> bool:
    text = block.text
    if text[-1:].isdigit() and _PAGE_FOOTER.search(text[-8:]):
        return False
    if block.kind in ("caption", "heading") or _is_numbered_title(text):
        return not text.lower().startswith(FIGURE_TITLE_PREFIXES)
    if (
        block.kind not in ("paragraph", "list", "note")
        or not 1 < estimate_text_width(text) <= _MAX_TITLE_WIDTH_EM
        or _NOTE.match(text)
    ):
        return False
    return text[-1] not in "。.;；,，" and not text[0].islower()


def apply_following_blocks(table: Table, following_blocks: Sequence[Block], next_table: Table | None) -> int:
    """Set the notes of `table`, and a caption below it, from `following_blocks`. Return the number of blocks used."""
    last_part = table.parts[-1] if table.parts else None
    page, bottom = (last_part.page, last_part.bbox[3]) if last_part and last_part.bbox else (None, 0.0)
    for consumed_count, block in enumerate(following_blocks):
        gap = block.bbox[1] - bottom if block.bbox and block.page == page else 0.0
        if gap > _MAX_NOTE_GAP_EM * (block.size or 10.0):
            return consumed_count
        if table_number := parse_caption_number(block):
            if (
                table.number is not None
                or block.page != page
                or _belongs_to_next_table(block, following_blocks[consumed_count + 1 :], next_table, gap)
            ):
                return consumed_count
            table.caption, table.number = block.text, table_number
        elif _is_table_note(block, table):
            table.notes.append(block.text)
        else:
            return consumed_count
        if block.bbox:
            page, bottom = block.page, block.bbox[3]
    return len(following_blocks)


def _belongs_to_next_table(
    caption: Block, remaining_blocks: Sequence[Block], next_table: Table | None, gap: float
) -> bool:
    """Return whether a `caption` between two tables belongs to `next_table`."""
    if next_table is None or not all(
        is_metadata_line(block.text) or parse_caption_number(block) or is_title(block) for block in remaining_blocks
    ):
        return False
    if any(parse_caption_number(block) not in (None, parse_caption_number(caption)) for block in remaining_blocks):
        return False
    part = next_table.parts[0] if next_table.parts else None
    if part is None or part.bbox is None or caption.bbox is None or part.page != caption.page:
        return True
    return part.bbox[1] - ((remaining_blocks[-1].bbox if remaining_blocks else None) or caption.bbox)[3] < 1.5 * gap


def _is_table_note(block: Block, table: Table) -> bool:
    if block.kind == "heading" or is_metadata_line(block.text) or extract_filing_heading(block):
        return False
    if is_note(block):
        return True
    match = _FOOTNOTE_MARK.match(block.text)
    if not match:
        return False
    mark = normalize("NFKC", match[1])
    references = f"({mark})", f"({mark}):"
    # A number that is only `(3)` is negative, and refers to no note.
    return any(
        mark in cell.marks or (cell.type != "number" and cell.text.endswith(references)) for cell in table.cells[:2000]
    )


class HeadingStack:
    """The stack of headings that are open at the current position in the document."""

    def __init__(self) -> None:
        self._entries: list[tuple[Block, int]] = []

    def push_heading(self, heading: Block) -> None:
        style = detect_numbering_style(heading.text)
        open_styles = [open_style for _, open_style in self._entries]
        if heading.level is None and style and style in open_styles:
            del self._entries[open_styles.index(style) :]
        while self._entries and not _is_parent_heading(*self._entries[-1], heading, style):
            self._entries.pop()
        self._entries.append((heading, style))

    def pop_table_title(self, title: str | None) -> None:
        """Pop the innermost heading if it was only the `title` of the previous table."""
        if (
            self._entries
            and self._entries[-1][0].text == title
            and not self._entries[-1][1]
            and self._entries[-1][0].level is None
        ):
            self._entries.pop()

    def get_path(self) -> list[str]:
        return [heading.text for heading, _ in self._entries]


def _is_parent_heading(upper: Block, upper_style: int, lower: Block, lower_style: int) -> bool:
    if upper.level is not None and lower.level is not None:
        return upper.level < lower.level
    size_difference = (upper.size or 0.0) - (lower.size or 0.0)
    if abs(size_difference) > 0.5:
        return size_difference > 0 or (0 < upper_style < lower_style)
    return upper_style > 0 or (upper.text.isupper() and not lower.text.isupper())
