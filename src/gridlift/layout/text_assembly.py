"""Assembles groups of text spans into strings, with spaces, line joins, superscripts and font changes."""

import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gridlift.datamodel.array_types import Array, Bytes, Doubles2D, Ints
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.page import BOLD, KEPT, Glyphs
from gridlift.jit import jit_kernel, jit_subroutine
from gridlift.layout.character_classes import (
    DIGIT,
    HAN,
    get_character_class,
    is_right_to_left,
    is_wide,
    to_superscript_code,
)
from gridlift.layout.dehyphenation import MAX_WORD_LENGTH, is_soft_hyphen
from gridlift.layout.sorting import fill_sort_order
from gridlift.layout.text_spans import TextSpans
from gridlift.layout.upright_page import UprightPage
from gridlift.layout.words import Words

X0, TOP, X1, BOTTOM, FIRST_X0, LAST_X1, SIZE, BOLD_RATIO, LINE_COUNT = range(9)
"""The columns of `AssembledText.metrics`."""

FONT_MARKER = "\x01"
SUPERSCRIPT, SUBSCRIPT, STROKED = 1, 2, 4
"""The style flags of a run."""
LINK_SHIFT = 5
"""The bits of a run's style from this one up hold the 1-based index of its link."""
_GROUP_TERMINATOR, _NEEDS_REORDERING, _NEEDS_NORMALIZATION, _NEEDS_DEHYPHENATION = "\x00", 1, 2, 4

# In font sizes.
MAX_BASELINE_SHIFT = 0.55
"""The largest difference between the baselines of two text spans in one line."""
MIN_SPACE_GAP = 0.16
"""The narrowest gap that is a space: TeX's thin space."""
MIN_CONDENSED_SPACE_RATIO = 0.42
"""Relative to the mean advance of the next word: a condensed font has narrower spaces."""
MIN_CJK_SPACE_GAP = 0.45
"""Next to a Chinese character, a narrower gap is typographic spacing and not a space character."""

_NO_LINKS = np.empty((0, 4))
_CAPTION_CODES = (ord("表"), ord("图"))
_F_CODE = ord("f")
_DASHES = tuple(map(ord, "-‐–/"))
_BREAK_AFTER_DASH = compile_lazily(r"\n(?<=\S[-‐–/]\n)")
_LIGATURE_OR_ACCENT = compile_lazily("[\ufb00-\ufb06]|[A-Za-z][\u0300-\u036f]+")
_RTL = "\u0590-\u065f\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RTL_LETTER = compile_lazily(f"[{_RTL}]")
_RTL_RUN = compile_lazily(f"[{_RTL}](?:[^A-Za-z]*[{_RTL}])?")
_LTR_RUN = compile_lazily(r"[A-Za-z]+(?:[ .'-]+[A-Za-z]+)*|\d+(?:[.,:/]\d+)*")
_LINE = compile_lazily(r"[^\x00\n]+")


class AssembledText(NamedTuple):
    text: str
    """Each group ends with a null character. A line break that stands for a space remains a newline."""
    metrics: Array
    runs: Array
    """The font, size and style at each FONT_MARKER in `text`, if `mark_fonts` was set."""

    def split_groups(self) -> list[str]:
        return self.text.split(_GROUP_TERMINATOR)[: len(self.metrics)]


def assemble_text(
    upright_page: UprightPage, text_spans: Array, groups: Array, group_count: int, *, mark_fonts: bool = False
) -> AssembledText:
    page = upright_page.page
    order = sort_by_line(text_spans, groups)
    links = np.array([link.bbox for link in page.markup.links]) if mark_fonts and page.markup.links else _NO_LINKS
    codes, metrics, runs, flags = _assemble_code_points(
        page.glyphs, page.font_styles, upright_page.words, text_spans, groups, order, group_count, mark_fonts, links
    )
    text = codes.tobytes().decode("utf-32")
    if flags & _NEEDS_REORDERING:
        text = _LINE.sub(_to_logical_order, text)
    if flags & _NEEDS_NORMALIZATION:
        text = _LIGATURE_OR_ACCENT.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    if flags & _NEEDS_DEHYPHENATION:
        text = _join_hyphenated_lines(text)
    return AssembledText(text, metrics, runs)


def _to_logical_order(match: re.Match[str]) -> str:
    """Return the matched line with its Hebrew or Arabic text converted from visual to logical order."""

    def reverse_text(text: str) -> str:
        return _LTR_RUN.sub(lambda run: run[0][::-1], text[::-1])

    line = match[0].replace(FONT_MARKER, "")
    is_mostly_rtl = 2 * len(_RTL_LETTER.findall(line)) > sum(map(str.isalpha, line))
    reordered = reverse_text(line) if is_mostly_rtl else _RTL_RUN.sub(lambda run: reverse_text(run[0]), line)
    return match[0] if reordered == line else FONT_MARKER * match[0].count(FONT_MARKER) + reordered


def _join_hyphenated_lines(text: str) -> str:
    """Remove the line breaks of `text` that follow a dash, and the hyphens that only break a word."""
    parts = _BREAK_AFTER_DASH.split(text)
    for i, (part, next_part) in enumerate(pairwise(parts)):
        before = part[-1 - MAX_WORD_LENGTH : -1].rpartition(" ")[2].replace(FONT_MARKER, "")
        after = next_part.removeprefix(FONT_MARKER)[:MAX_WORD_LENGTH].replace(FONT_MARKER, "")
        if before.endswith(_GROUP_TERMINATOR) or after.startswith(("and ", "or ")):
            parts[i] += "\n"
        elif part[-1] in "-‐" and is_soft_hyphen(before, after, text):
            parts[i] = part[:-1]
    return "".join(parts)


@jit_kernel
def sort_by_line(text_spans: TextSpans, groups: Ints) -> Array:
    """Return the permutation that sorts `text_spans` by group, and then by baseline."""
    keys, order = np.empty(len(text_spans)), np.empty(len(text_spans), np.int64)
    for i, span in enumerate(text_spans):
        keys[i] = groups[i] * 1e6 + span.is_rotated * 1e5 + span.baseline
    fill_sort_order(keys, order)
    return order


@jit_subroutine
def _is_unspaced(code: int) -> bool:
    """Return whether `code` is Thai, Lao, Myanmar or Khmer, whose lines break between words that no space separates."""
    return 0xE00 <= code <= 0xEFF or 0x1000 <= code <= 0x109F or 0x1780 <= code <= 0x17FF


@jit_subroutine
def _find_link(links: Array, x0: float, x1: float, y: float) -> int:
    """Return the 1-based index of the first of `links` that the line from `x0` to `x1` at `y` touches, or 0."""
    for i in range(len(links)):
        if links[i, 1] <= y <= links[i, 3] and links[i, 0] <= x1 and x0 <= links[i, 2]:
            return i + 1
    return 0


@jit_kernel
def _assemble_code_points(
    glyphs: Glyphs,
    styles: Bytes,
    words: Words,
    text_spans: TextSpans,
    groups: Ints,
    order: Ints,
    group_count: int,
    mark_fonts: bool,
    links: Doubles2D,
) -> tuple[Array, Array, Array, int]:
    capacity = group_count
    for span in text_spans:
        for word in words[span.first : span.stop]:
            capacity += 2 * (word.stop - word.first) + 1
    codes, runs, metrics = (
        np.empty(capacity, np.int32),
        np.empty((capacity if mark_fonts else 0, 3)),
        np.zeros((group_count, 9)),
    )
    length = run_count = flags = start = first_code = run_style = 0
    for group in range(group_count):
        row, glyph_count, font, font_size, last_code, was_single_glyph = metrics[group], 0, -1, 0.0, 0, False
        while start < len(order) and groups[order[start]] == group:
            # One line: insertion-sort its text spans from left to right.
            first_span, stop = text_spans[order[start]], start + 1
            while stop < len(order) and groups[order[stop]] == group:
                span_index, insert_index = order[stop], stop
                span = text_spans[span_index]
                if abs(span.baseline - first_span.baseline) > MAX_BASELINE_SHIFT * max(first_span.size, span.size):
                    break
                while (
                    insert_index > start and words[text_spans[order[insert_index - 1]].first].x0 > words[span.first].x0
                ):
                    order[insert_index], insert_index = order[insert_index - 1], insert_index - 1
                order[insert_index], stop = span_index, stop + 1
            end = -1e9
            for index in order[start:stop]:
                span = text_spans[index]
                if not glyph_count:
                    row[X0], row[TOP], row[X1], row[BOTTOM] = span.x0, span.top, span.x1, span.bottom
                    row[FIRST_X0], first_code = span.x0, glyphs[words[span.first].first].code
                row[X0], row[TOP], row[LAST_X1] = min(row[X0], span.x0), min(row[TOP], span.top), span.x1
                row[X1], row[BOTTOM] = max(row[X1], span.x1), max(row[BOTTOM], span.bottom)
                has_link = words[span.first].angle == 0 and _find_link(links, span.x0, span.x1, span.center_y) > 0
                for word in words[span.first : span.stop]:
                    script_style = SUPERSCRIPT * (word.script > 0) + SUBSCRIPT * (word.script < 0)
                    code, is_single_glyph, gap = (
                        glyphs[word.first].code,
                        word.stop - word.first == 1,
                        (word.x0 - end) / span.size,
                    )
                    if glyph_count:
                        if end == -1e9 and _is_unspaced(code) and _is_unspaced(last_code):
                            needs_space = False
                        elif not (is_wide(code) or is_wide(last_code)):
                            advance = (word.x1 - word.x0) / (word.stop - word.first) / word.size
                            is_condensed_space = (
                                not is_single_glyph and gap > MIN_CONDENSED_SPACE_RATIO * advance and not word.script
                            )
                            # The box of an italic `f` overhangs the space after it.
                            is_typed_space = word.follows_space and gap > (-0.1 if last_code == _F_CODE else 0.03)
                            needs_space = gap > MIN_SPACE_GAP or is_condensed_space or is_typed_space
                        elif (
                            get_character_class(code) == HAN == get_character_class(last_code)
                            and is_single_glyph
                            and was_single_glyph
                        ):
                            needs_space = False  # a label that is letter-spaced to fill its cell
                        else:
                            follows_wide_punctuation = is_wide(last_code) and get_character_class(last_code) > HAN
                            follows_caption_number = (
                                glyph_count < 8
                                and get_character_class(last_code) == DIGIT
                                and first_code in _CAPTION_CODES
                            )
                            needs_space = end > -1e9 and gap > (
                                1.0
                                if follows_wide_punctuation
                                else MIN_SPACE_GAP
                                if follows_caption_number
                                else MIN_CJK_SPACE_GAP
                            )
                        if needs_space:
                            flags |= _NEEDS_DEHYPHENATION * (end == -1e9 and last_code in _DASHES)
                            codes[length], length = 32 if end > -1e9 else 10, length + 1
                    # Subscript digits stay plain, as in CO2, unless they would extend a number.
                    use_subscript = word.script < 0 and (
                        get_character_class(last_code) == DIGIT or 0x2080 <= last_code <= 0x2089
                    )
                    for glyph in glyphs[word.first : word.stop]:
                        if glyph.status != KEPT:
                            continue
                        style = script_style + STROKED * glyph.is_stroked
                        if has_link:
                            center_x = (glyph.x0 + glyph.x1) * np.float32(0.5)
                            style += _find_link(links, center_x, center_x, span.center_y) << LINK_SHIFT
                        if mark_fonts and (
                            glyph.font != font or abs(glyph.size - font_size) > 0.05 or style != run_style
                        ):
                            font, font_size, run_style = glyph.font, glyph.size, style
                            runs[run_count, 2] = style
                            runs[run_count, 0], runs[run_count, 1] = font, np.rint(10.0 * font_size) / 10
                            run_count += 1
                            codes[length], length = 1, length + 1
                        code = glyph.code
                        if word.script > 0:
                            code = to_superscript_code(code)
                        elif use_subscript and 48 <= code <= 57:
                            code += 0x2080 - 48
                        if code >= 0x300:
                            if is_right_to_left(code):
                                flags |= _NEEDS_REORDERING
                            elif 0xFB00 <= code <= 0xFB06 or 0x300 <= code <= 0x36F:
                                flags |= _NEEDS_NORMALIZATION
                        codes[length], length, glyph_count, last_code = code, length + 1, glyph_count + 1, code
                        row[SIZE] += span.size
                        row[BOLD_RATIO] += styles[glyph.font] & BOLD
                    end, was_single_glyph = max(end, word.x1), is_single_glyph
            row[LINE_COUNT], start = row[LINE_COUNT] + 1, stop
        row[SIZE], row[BOLD_RATIO] = row[SIZE] / max(glyph_count, 1), row[BOLD_RATIO] / max(glyph_count, 1)
        codes[length], length = 0, length + 1
    return codes[:length], metrics, runs[:run_count], flags
