"""Finds the title that a reader would give a table: in its title block, its lead-in sentence or its heading."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from gridlift.datamodel.captions import FIGURE_TITLE_PREFIXES
from gridlift.datamodel.document import Block
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Table
from gridlift.semantics.labels import estimate_text_width, has_han, join_lines
from gridlift.semantics.table_context import (
    extract_filing_heading,
    has_continuation_marker,
    is_heading,
    is_metadata_line,
    is_prose,
    is_title,
    split_sentences,
)
from gridlift.semantics.unit_lines import find_unit_line

# A title that was extracted as part of the table is in one of its first rows, after at most a company name and a date.
_MAX_TITLE_ROWS = 3
# In characters. A longer sentence is no caption; its heading is used instead.
_MAX_LEAD_IN_LENGTH = 400
# A lead-in may be followed by a few sentences, or by one more paragraph, that qualify it.
_MAX_LEAD_IN_DISTANCE, _MAX_LEAD_IN_PARAGRAPHS = 1200, 2
# In characters: a page header or footer is one line.
_MAX_PAGE_LINE_LENGTH = 200
# In em: a run-in heading has a few words.
_MAX_RUN_IN_WIDTH = 35

_PERIOD_WORDS = (
    r"for|the|as|of|at|and|to|from|through|fiscal|years?|quarters?|months?|weeks?|periods?|end(?:ed|ing)|half|date"
    r"|first|second|third|fourth|three|six|nine|twelve|thirteen|twenty|thirty|fifty|two|unaudited|audited|continued"
    r"|(?:jan|febr)uary|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber|\d+(?:st|nd|rd|th)?"
)
_PERIOD_LINE = compile_lazily(rf"(?i)(?:(?:{_PERIOD_WORDS})\b\W*+)++|(?:截至|于)?[\d\s年月日度—–\-至止]+(?:期间)?")
_PARENTHETICAL = compile_lazily(r"[(（][^()（）]*[)）]")
_PAGE_LINE = compile_lazily(
    r"(?i)\W*(?:page |[a-z]{1,2}[- ])?\d+\W*$|(?:table of contents|part i+ item [\d, a-c]+)$"
    r"|\d+\W.*(?:10-[kq]|annual report)$|(?:see|refer to) .*\bnotes\b"
)
_PAGE_LINE_END = compile_lazily(r"(?i)(?:\| \d+|(?:10-[kq]|report)\W+\d+|\d{4} (?:form )?(?:10-[kq]|annual report))$")
_NOTES_HEADER = compile_lazily(r"(?i)\bnotes to .{0,50}financial statements")
_COMPANY_NAME = compile_lazily(
    r"(?i)^.{1,100}(?:\b(?:inc|incorporated|corp|corporation|ltd|limited|plc|llc|subsidiaries|companies)\b|有限(?:责任)?公司)[\s.,:–—-]*"
)
_TABLE_REFERENCE = compile_lazily(
    r"(?i)\b(?:following|below|accompanying) (?:[\w-]+ ){0,2}(?:tables?|schedules?|summary|chart)\b"
    r"|\btables? (?:below|that follows?)|\bas follows\b"
    r"|\bthe following\b(?! (?:discussion|section|year|page))"
    r"|\b(?:shown|presented|summari[sz]ed|listed|set (?:forth|out)|provided|detailed|noted) below"
    r"|^below (?:is|are)|下表|如下"
)
_RUN_IN_HEADING = compile_lazily(
    r"([A-Z][\w’'-]*,?(?: (?:[A-Z(&][\w’')-]*,?|and|of|for|on|in|to|from|the))*)(?:[.:]| ?[—–-]) +[A-Z]"
)


@lru_cache(maxsize=1024)
def is_title_candidate(text: str) -> bool:
    """Return whether `text` says more than a date, a unit or a page number, and is no sentence."""
    if is_prose(text) or _is_page_line(text):
        return False
    name = remove_parentheticals(text).strip(" ,")
    if not name or _PERIOD_LINE.fullmatch(name):
        return False
    return not is_metadata_line(name) or _has_words_before_unit(name)


def _is_page_line(text: str) -> bool:
    # `_PAGE_LINE_END` is slow to search, and a sentence ends with punctuation.
    return bool(_PAGE_LINE.match(text) or (text[-1:].isalnum() and _PAGE_LINE_END.search(text)))


def _has_words_before_unit(text: str) -> bool:
    """Return whether `text` is like `Balance sheet in millions`, as opposed to `Dollars in millions`."""
    unit_line = find_unit_line(text)
    return unit_line is not None and not has_han(text) and len(text.partition(unit_line[0])[0].split()) > 2


def remove_parentheticals(text: str) -> str:
    return _PARENTHETICAL.sub("", text)


def remove_company_name(title: str) -> str:
    """Return `title` without a company name at its start, unless that is all of it."""
    return _COMPANY_NAME.sub("", title) or title


def list_titles(table: Table, blocks: Sequence[Block]) -> list[str]:
    """Return the lines that may be the title of `table`, nearest first. `blocks` precede it."""
    titles = [table.caption] if table.caption and table.number else []
    for cell in table.cells:
        if cell.row >= min(_MAX_TITLE_ROWS, table.header_rows or _MAX_TITLE_ROWS) or cell.type == "number":
            break
        is_header = table.header_rows or cell.col_span == len(table.columns)
        if cell.text and is_header and (cell.col == 0 or cell.col_span > 1):
            titles.append(join_lines(cell.text))
    lines = []
    for block in reversed(blocks):
        if not is_prose(block.text):
            lines.append(block)
        elif block.kind != "furniture" and not is_metadata_line(block.text):
            break
    titles += [block.text for block in lines]
    # A title that wraps may have become two blocks.
    titles += [
        f"{upper.text} {lower.text}" for lower, upper in pairwise(lines) if _are_lines_of_one_title(upper, lower)
    ]
    if table.caption and table.caption not in titles and not is_prose(table.caption):
        titles.append(table.caption)
    return titles


def _are_lines_of_one_title(upper: Block, lower: Block) -> bool:
    return upper.size == lower.size and upper.page == lower.page and "furniture" not in (upper.kind, lower.kind)


def choose_caption(table: Table, blocks: Sequence[Block], previous_caption: str | None) -> str | None:
    """Return the caption of `table`, or the best substitute for one.

    `blocks` lie between it and the previous table, whose caption is `previous_caption`.
    """
    caption = table.caption
    if caption and (
        table.number or is_prose(caption) or (is_title_candidate(caption) and not _NOTES_HEADER.search(caption))
    ):
        return caption
    if title_row := _find_title_row(table):
        return title_row
    text_blocks = [block for block in blocks if _is_body_text(block)]
    title = next(_iter_nearby_titles(text_blocks), None) if text_blocks else previous_caption
    return title or next(filter(_is_usable_heading, reversed(table.headings)), None)


def _is_usable_heading(text: str) -> bool:
    is_running_header = has_continuation_marker(text) or _NOTES_HEADER.search(text)
    is_figure_title = text.lower().startswith(FIGURE_TITLE_PREFIXES)
    return is_title_candidate(text.rstrip(".:：") or text) and not is_running_header and not is_figure_title


def _extract_heading(block: Block) -> str | None:
    """Return the text of `block` if it is a heading that can name a table, or the heading that it starts with."""
    heading = block if is_heading(block) else extract_filing_heading(block)
    return heading.text if heading and _is_usable_heading(heading.text) else None


def _is_body_text(block: Block) -> bool:
    if block.kind in ("furniture", "figure") or _is_page_line(block.text[-_MAX_PAGE_LINE_LENGTH:]):
        return False
    if not is_prose(block.text) and _NOTES_HEADER.search(block.text):
        return False
    return is_title_candidate(block.text) or (is_prose(block.text) and not is_metadata_line(block.text))


def _find_title_row(table: Table) -> str | None:
    """Return the text of the first header cell if it is alone in its row, or is a phrase in capitals."""
    cell = table.cells[0]
    text = join_lines(cell.text)
    is_phrase_in_capitals = len(words := remove_parentheticals(text).split()) > 2 and " ".join(words).isupper()
    is_alone = not any(other.text for other in table.cells[1 : len(table.columns)] if other.row == 0)
    is_prominent = (is_alone and len(table.columns) > 1) or (is_phrase_in_capitals and not has_han(text))
    return text if table.header_rows and text and is_prominent and is_title_candidate(text) else None


def _iter_nearby_titles(blocks: Sequence[Block]) -> Iterator[str]:
    """Yield the lead-in sentences, titles and run-in headings of `blocks`, best first."""
    run_in_heading = None
    for distance, block in enumerate(reversed(blocks)):
        if (block.kind == "heading" or not is_prose(block.text)) and (heading := _extract_heading(block)):
            yield run_in_heading or heading
        elif not is_prose(block.text):
            # Further from the table, a short line is a heading only if a paragraph follows it.
            if (
                is_title(block)
                and _is_usable_heading(block.text)
                and block.kind != "list"
                and (not distance or is_prose(blocks[-distance].text))
            ):
                yield run_in_heading or block.text
        else:
            if distance < _MAX_LEAD_IN_PARAGRAPHS and (sentence := _find_lead_in(block.text, is_adjacent=not distance)):
                yield sentence
            match = _RUN_IN_HEADING.match(block.text[: 4 * _MAX_RUN_IN_WIDTH])
            if match and not run_in_heading and 2 < estimate_text_width(match[1]) <= _MAX_RUN_IN_WIDTH:
                run_in_heading = match[1]
    if run_in_heading:
        yield run_in_heading


def _find_lead_in(paragraph: str, *, is_adjacent: bool) -> str | None:
    """Return the sentence of `paragraph` that leads to the table with a colon, or the first that refers to it."""
    sentences = split_sentences(paragraph[-_MAX_LEAD_IN_DISTANCE:])[len(paragraph) > _MAX_LEAD_IN_DISTANCE :]
    candidates = [
        *(sentences[-1:] if is_adjacent and paragraph.endswith((":", "：")) else ()),
        *filter(_TABLE_REFERENCE.search, sentences),
    ]
    return next((sentence.strip() for sentence in candidates if 1 < len(sentence) <= _MAX_LEAD_IN_LENGTH), None)
