"""Groups glyphs into words: runs that are consecutive in the source and have no gap."""

from typing import Annotated, Any

import numpy as np

from gridlift.datamodel.array_types import Array, Ints
from gridlift.datamodel.page import DUPLICATE, KEPT, LEADER, TYPED_RULE, Glyphs
from gridlift.jit import jit_kernel, jit_subroutine
from gridlift.layout.character_classes import get_combining_mark, is_right_to_left

WORD = np.dtype(
    [
        ("first", "i4"),
        ("stop", "i4"),
        # In the coordinates of the word's writing direction, as for glyphs.
        ("x0", "f4"),
        ("x1", "f4"),
        ("baseline", "f4"),
        ("size", "f4"),
        ("angle", "i2"),
        ("follows_space", "u1"),
        ("has_leader", "u1"),  # followed by a dot leader
        ("starts_with_plus", "u1"),
        ("is_large_operator", "u1"),  # set larger than its line
        ("script", "i1"),  # 1 superscript, -1 subscript
    ],
    align=True,
)
Words = Annotated[Array, WORD, 1]

# In font sizes.
MAX_GLYPH_GAP = 0.1
"""A wider gap ends a word, so that a ruling line can always pass between two words. Kerning stays below it."""
MAX_OVERSTRIKE_OFFSET = 0.12
"""Fake bold redraws a glyph within this distance; the narrowest letter is twice as wide."""

MIN_LEADER_DOTS = 5
"""Fewer consecutive dots are an ellipsis."""
MIN_RULING_DASHES = 6
"""Fewer consecutive dashes are a placeholder for a missing value."""
_MAX_OVERSTRIKE_GLYPHS = 100
_INDEX_BITS = 21
"""Enough for the most glyphs that a page may have."""
_PLUS, _LAM, _DOTLESS_I = map(ord, "+لı")
_LARGE_OPERATORS = tuple(map(ord, "∑∏∫"))
_DOTS = (0x2E, 0xB7, 0x2026, 0x2024, 0x22EF, 0xFF0E)
_DASHES = (0x2D, 0x5F, 0x3D, 0x2014, 0x2015, 0x2500, 0x2501, 0x2550)


@jit_kernel
def mark_leaders_and_typed_rulings(glyphs: Glyphs) -> Array:
    """Mark dot leaders and rulings typed as dashes in `glyphs`. Return the bboxes of the unrotated typed rulings."""
    rulings = np.empty((len(glyphs) // MIN_RULING_DASHES, 4), np.float32)
    count = start = 0
    while start < len(glyphs):
        first_glyph, stop = glyphs[start], start + 1
        is_dot = first_glyph.code in _DOTS
        if first_glyph.status == KEPT and (is_dot or first_glyph.code in _DASHES):
            while stop < len(glyphs):
                previous, glyph = glyphs[stop - 1], glyphs[stop]
                is_adjacent = (
                    -0.5 * first_glyph.size < glyph.x0 - previous.x1 < (1.2 if is_dot else 0.3) * first_glyph.size
                )
                if (
                    glyph.code != first_glyph.code
                    or abs(glyph.baseline - first_glyph.baseline) > 0.2 * first_glyph.size
                    or not is_adjacent
                ):
                    break
                stop += 1
            if stop - start >= (MIN_LEADER_DOTS if is_dot else MIN_RULING_DASHES):
                for i in range(start, stop):
                    glyphs[i].status = LEADER if is_dot else TYPED_RULE
                if not is_dot and first_glyph.angle == 0:
                    rulings[count, 0], rulings[count, 2] = first_glyph.x0, glyphs[stop - 1].x1
                    rulings[count, 1] = rulings[count, 3] = (
                        first_glyph.baseline - (-0.1 if first_glyph.code == 0x5F else 0.3) * first_glyph.size
                    )
                    count += 1
        start = stop
    return rulings[:count]


@jit_subroutine
def _attach_accent(glyphs: Array, i: int) -> None:
    """Convert accent `i`, which TeX draws as a separate glyph before or after its letter, to a combining mark."""
    accent = glyphs[i]
    mark, center = get_combining_mark(accent.code), (accent.x0 + accent.x1) / 2
    for j in (i - 1, i + 1):
        if not 0 <= j < len(glyphs) or get_combining_mark(glyphs[j].code) or glyphs[j].status != KEPT:
            continue
        letter = glyphs[j]
        if letter.x0 < center <= letter.x1 and -0.1 < (letter.baseline - accent.baseline) / letter.size < 0.4:
            letter.follows_space = letter.follows_space if j < i else accent.follows_space
            letter.code = 0x69 if letter.code == _DOTLESS_I else letter.code
            glyphs[i] = letter
            mark_glyph = glyphs[max(i, j)]
            mark_glyph.code, mark_glyph.x0, mark_glyph.follows_space = mark, mark_glyph.x1, False
            return


@jit_subroutine
def _is_overstrike(glyph: Any, word: Array) -> bool:
    for other in word[-_MAX_OVERSTRIKE_GLYPHS:]:
        if other.code == glyph.code and abs(other.x0 - glyph.x0) < MAX_OVERSTRIKE_OFFSET * glyph.size:
            return True
    return False


@jit_subroutine
def _may_start_cell(glyphs: Array, i: int) -> bool:
    """Return whether the text object at glyph `i` abuts a number, and both objects have several glyphs."""
    previous = glyphs[i - 1]
    is_after_number = 48 <= previous.code <= 57 and not previous.starts_object
    return is_after_number and i + 1 < len(glyphs) and not glyphs[i + 1].starts_object


def find_words(glyphs: Array) -> Array:
    """Return the words of `glyphs`, sorted by angle, then by x0."""
    words, keys = _join_glyphs(glyphs)
    keys.sort()  # Several times as fast as `argsort`.
    return _take_words(words, keys)


@jit_kernel
def _take_words(words: Words, keys: Ints) -> Array:
    sorted_words = np.empty(len(keys), WORD)
    for i, key in enumerate(keys):
        sorted_words[i] = words[key & (1 << _INDEX_BITS) - 1]
    return sorted_words


@jit_kernel
def _join_glyphs(glyphs: Glyphs) -> tuple[Array, Array]:
    """Return the words in source order, and for each a sort key of its angle, its x0 and its index."""
    words: Array = np.empty(len(glyphs), WORD)
    keys = np.empty(len(glyphs), np.int64)
    count, last_index, in_ligature, is_logical_order = 0, -1, False, True
    for i in range(len(glyphs)):
        glyph = glyphs[i]
        if glyph.status != KEPT:
            if glyph.status == LEADER and count and last_index == i - 1:
                words[count - 1].has_leader = True
            continue
        if glyph.code >= 0xA8 and get_combining_mark(glyph.code):
            _attach_accent(glyphs, i)
        if is_right_to_left(glyph.code):
            # These are in logical order, so a space is on the opposite side and ligature components run leftward.
            glyph.follows_space = False
            if count and abs(glyph.x0 - glyphs[last_index].x0) < 0.05:
                # PDFium reverses the letters of an Arabic ligature with its line, unless the ligature has a code point.
                if not in_ligature:
                    is_logical_order = glyphs[last_index].code == _LAM or not 0x621 <= glyph.code <= 0x64A
                glyph.x0, in_ligature = glyphs[last_index].x0 + (-0.01 if is_logical_order else 0.01), True
            else:
                in_ligature = False
        elif count and not is_right_to_left(glyphs[last_index].code):
            word, previous = words[count - 1], glyphs[last_index]
            advance, size = glyph.x0 - previous.x0, glyph.size
            is_same_baseline = glyph.angle == word.angle and abs(glyph.baseline - word.baseline) < 0.15 * size
            # The letters of a ligature have exactly the same origin.
            has_new_origin = advance != 0 or glyph.baseline != previous.baseline
            if (
                is_same_baseline
                and has_new_origin
                and advance < MAX_OVERSTRIKE_OFFSET * size
                and _is_overstrike(glyph, glyphs[word.first : last_index + 1])
            ):
                glyph.status = DUPLICATE
                continue
            is_adjacent = (
                advance > -0.3 * size and glyph.x0 - word.x1 < MAX_GLYPH_GAP * size and not glyph.follows_space
            )
            is_adjacent = is_adjacent and not (glyph.starts_object and _may_start_cell(glyphs, i))
            if is_same_baseline and is_adjacent and abs(size - word.size) < 0.1 * size and glyph.tag == previous.tag:
                word.stop, word.x1, last_index = i + 1, max(word.x1, glyph.x1), i
                continue
        word = words[count]
        word.first, word.stop, word.angle, word.follows_space = i, i + 1, glyph.angle, glyph.follows_space
        word.x0, word.x1, word.baseline, word.size = glyph.x0, glyph.x1, glyph.baseline, glyph.size
        word.has_leader, word.starts_with_plus, word.script = False, glyph.code == _PLUS, 0
        word.is_large_operator = glyph.code in _LARGE_OPERATORS
        position = int(min(max(word.x0 + 2.0**16, 0), 2.0**17 - 1) * 2**16)
        keys[count] = word.angle << 54 | position << _INDEX_BITS | count
        count, last_index = count + 1, i
    return words[:count], keys[:count]


@jit_kernel
def count_glyphs_by_quadrant(words: Words) -> Array:
    """Return the glyph count at each of the angles 0, 90, 180 and 270."""
    counts = np.zeros(4, np.int64)
    for word in words:
        if word.angle % 90 == 0:
            counts[word.angle // 90] += word.stop - word.first
    return counts
