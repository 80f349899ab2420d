"""Decides which candidates are headings, from the classifier's logits, declared headings and numbering."""

import re
from collections import defaultdict
from itertools import pairwise

from gridlift.assembly.heading_candidates import Candidate, HeadingStyle
from gridlift.assembly.numbering import DIVISION_SCHEMES, parse_numbering
from gridlift.assembly.section_names import CAPTION, METADATA
from gridlift.datamodel.document import Block
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.text import has_sentence_terminator

MIN_HEADING_LOGIT = -0.8
"""Below zero, because publishers' XML omits some printed headings, which the classifier learns as negatives."""
MIN_LIKELY_LOGIT = -3.0
"""Above it, having the style of other headings makes a candidate one."""
MIN_PLAUSIBLE_LOGIT = -6.0
"""Above it, numbering or a declaration can make a candidate a heading."""
MIN_SOUND_FRACTION = 0.5
"""Declared headings are used if this many of them are plausible. Some tools tag whole paragraphs as headings."""
MAX_CHINESE_HEADING_LENGTH = 60
"""In characters: a line and a half."""
MIN_CHINESE_CLAUSE_LENGTH = 22
"""In characters: a full line of one of two columns."""
MIN_CONTENTS_ENTRIES = 4
"""For a table of contents without page numbers."""
MIN_PROSE_LENGTH = 60
"""In characters: a sentence this long ends a table of contents."""

_REPORT_SCHEMES = frozenset((*DIVISION_SCHEMES, "note", "han", "han_bracketed"))
_STATEMENT_TITLE = compile_lazily("(?:合并|母公司)(?:资产负债|利润|现金流量|(?:所有者|股东)权益变动)表")
_CONTENTS_TITLE = compile_lazily(r"(?:table of )?contents|目\s*[录錄次]", re.IGNORECASE)
_CONTENTS_ENTRY = compile_lazily(r"[\s.…·]\d{1,3}$|[.…·]{3}")


def select_headings(blocks: list[Block], candidates: list[Candidate], logits: list[float]) -> list[Candidate]:
    contents_indices = _find_contents_entries(blocks, candidates)
    entries = [
        (candidate, logit)
        for candidate, logit in zip(candidates, logits, strict=True)
        if candidate.name_class != CAPTION
        and candidate.index not in contents_indices
        and not _is_chinese_clause(candidate)
        and not _is_field(candidate, blocks[candidate.index])
    ]
    declared_logits = [logit for candidate, logit in entries if candidate.declared_level]
    if sum(logit > MIN_PLAUSIBLE_LOGIT for logit in declared_logits) < MIN_SOUND_FRACTION * len(declared_logits):
        for candidate, _ in entries:
            candidate.declared_level = None
    declared_styles = _find_majority_styles(entries, [bool(candidate.declared_level) for candidate, _ in entries])
    is_heading = [
        logit > MIN_HEADING_LOGIT
        or bool(candidate.declared_level)
        or (logit > MIN_PLAUSIBLE_LOGIT and candidate.style in declared_styles)
        or _has_report_number(candidate, blocks[candidate.index])
        or _STATEMENT_TITLE.fullmatch(candidate.text) is not None
        for candidate, logit in entries
    ]
    _complete_styles(entries, is_heading)
    _add_first_subheadings(entries, is_heading)
    _complete_sequences(entries, is_heading)
    _fill_sequence_gaps(entries, is_heading)
    return [candidate for (candidate, _), selected in zip(entries, is_heading, strict=True) if selected]


def _is_chinese_clause(candidate: Candidate) -> bool:
    """Return whether `candidate` is a line of Chinese prose, which has no letter case to show it."""
    if candidate.numbering or candidate.declared_level or len(candidate.text) < MIN_CHINESE_CLAUSE_LENGTH:
        return False
    return "，" in candidate.text or "。" in candidate.text


def _is_field(candidate: Candidate, block: Block) -> bool:
    """Return whether `candidate` is the label of a value, or has both, as in `Editor: Ann Lee`."""
    if candidate.numbering or candidate.declared_level:
        return False
    is_metadata = candidate.name_class == METADATA
    if candidate.style.is_run_in:
        return is_metadata
    offset = candidate.text.find(": ") + 2
    if offset < 2:
        return False
    return is_metadata or (candidate.text[-1] == "." and any(run.start == offset for run in block.runs))


def _find_contents_entries(blocks: list[Block], candidates: list[Candidate]) -> set[int]:
    """Return the indices of the blocks that follow the title of a table of contents, and precede its end."""
    indices: set[int] = set()
    for candidate in candidates:
        if candidate.index in indices or not _CONTENTS_TITLE.fullmatch(candidate.text):
            continue
        entries = _list_contents_entries(blocks, candidate.index)
        # A filing has a link to its table of contents above the headings of each page.
        if len(entries) >= MIN_CONTENTS_ENTRIES or any(_CONTENTS_ENTRY.search(blocks[i].text) for i in entries):
            indices.update(entries)
    return indices


def _list_contents_entries(blocks: list[Block], title_index: int) -> range:
    page, entry_texts = blocks[title_index].page, set()
    for index in range(title_index + 1, len(blocks)):
        block = blocks[index]
        is_entry = block.page == page or (
            _CONTENTS_ENTRY.search(block.text) or all(parse_numbering(b.text) for b in blocks[index : index + 4])
        )
        if not is_entry or block.table or block.text in entry_texts:
            return range(title_index + 1, index)
        if len(block.text) > MIN_PROSE_LENGTH and has_sentence_terminator(block.text):
            # The first section begins on this page, and the block before is its heading.
            return range(title_index + 1, index - 1)
        entry_texts.add(block.text)
        page = block.page
    return range(title_index + 1, len(blocks))


def _has_report_number(candidate: Candidate, block: Block) -> bool:
    """Return whether `candidate` is numbered like a heading of a report, such as `第三节`, `二、` or `Item 7.`"""
    numbering, text, style = candidate.numbering, candidate.text.rstrip(), candidate.style
    if not numbering or _CONTENTS_ENTRY.search(text, numbering.end):
        return False
    if text.isascii() or max(text) < "⺀":
        if style.is_run_in:
            return len(numbering.ordinals) > 1 and text[-1] == "."
        return numbering.scheme in _REPORT_SCHEMES and (style.is_bold or style.is_upper)
    is_marked = numbering.scheme in _REPORT_SCHEMES or len(numbering.ordinals) > 1
    is_marked |= not style.is_run_in and (style.is_bold or block.kind == "heading")
    return is_marked and len(text) <= MAX_CHINESE_HEADING_LENGTH and text[-1] not in "。；，;," and "。" not in text


def _find_majority_styles(entries: list[tuple[Candidate, float]], flags: list[bool]) -> set[HeadingStyle]:
    """Return the styles of which most `entries` have their flag set."""
    votes: dict[HeadingStyle, int] = defaultdict(int)
    for (candidate, _), flag in zip(entries, flags, strict=True):
        votes[candidate.style] += 1 if flag else -1
    return {style for style, vote in votes.items() if vote > 0}


def _complete_styles(entries: list[tuple[Candidate, float]], is_heading: list[bool]) -> None:
    """Select the likely candidates of each style that is mostly used for headings."""
    heading_styles = _find_majority_styles(entries, is_heading)
    for i, (candidate, logit) in enumerate(entries):
        if logit > MIN_LIKELY_LOGIT and candidate.style in heading_styles:
            is_heading[i] = True


def _add_first_subheadings(entries: list[tuple[Candidate, float]], is_heading: list[bool]) -> None:
    """Select each likely bold line below an upper-case heading, where a subheading has no space above it."""
    for i, ((upper, _), (lower, logit)) in enumerate(pairwise(entries)):
        if is_heading[i] and logit > MIN_LIKELY_LOGIT and lower.index == upper.index + 1 and upper.style.is_upper:
            is_heading[i + 1] |= lower.style.is_bold and not lower.style.is_run_in and lower.text[-1].isalpha()


def _complete_sequences(entries: list[tuple[Candidate, float]], is_heading: list[bool]) -> None:
    """Select each plausible candidate whose number precedes or follows that of a heading of its size."""
    for step in (1, -1):
        last_ordinals: dict[tuple[int, float, bool], tuple[int, ...] | None] = {}
        for i in range(len(entries))[::step]:
            candidate, logit = entries[i]
            if numbering := candidate.numbering:
                *parents, ordinal = numbering.ordinals
                key = numbering.rank, candidate.style.size, candidate.style.is_bold
                if last_ordinals.get(key) == (*parents, ordinal - step) and not _is_sentence(candidate):
                    is_heading[i] |= logit > MIN_PLAUSIBLE_LOGIT
                last_ordinals[key] = numbering.ordinals if is_heading[i] else None


def _fill_sequence_gaps(entries: list[tuple[Candidate, float]], is_heading: list[bool]) -> None:
    """Select each candidate whose number lies between those of two headings, however unlikely it looks."""
    sequences = defaultdict(list)
    for i, (candidate, _) in enumerate(entries):
        if numbering := candidate.numbering:
            sequences[numbering.rank, numbering.ordinals[:-1]].append((i, numbering.ordinals[-1]))
    for sequence in sequences.values():
        for (before, first), (i, second), (after, third) in zip(sequence, sequence[1:], sequence[2:], strict=False):
            if is_heading[before] and is_heading[after] and first + 1 == second == third - 1:
                is_heading[i] |= not _is_sentence(entries[i][0])


def _is_sentence(candidate: Candidate) -> bool:
    return not candidate.style.is_run_in and candidate.text[-1] in ".。;；,，"
