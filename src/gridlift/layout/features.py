"""Network input features of a text span: its text, its neighbors and the surrounding ruling lines.

Lengths are in font sizes and mapped to -1..1 by softsign, so the features are scale-invariant.
Any change here requires retraining the networks.
"""

from typing import Any

import numpy as np

from gridlift.datamodel.array_types import Array, Bytes, Floats, Floats2D, Ints, Ints2D
from gridlift.datamodel.captions import LINE_PREFIX_GROUPS
from gridlift.datamodel.page import BACKGROUND_IMAGE, BACKGROUND_SHADED, KEPT, Glyphs
from gridlift.jit import jit_kernel, jit_subroutine
from gridlift.layout.character_classes import (
    CLASS_COUNT,
    CLOSE_BRACKET,
    COLON,
    COMMA,
    DIGIT,
    LOWER,
    OPEN_BRACKET,
    UPPER,
    get_character_class,
)
from gridlift.layout.ruling_index import find_crossed_line
from gridlift.layout.sorting import fill_sort_order
from gridlift.layout.text_spans import TextSpans
from gridlift.layout.upright_page import UprightPage
from gridlift.layout.words import Words
from gridlift.nn.graph_network import DOWN, LEFT, RIGHT, UP

CAPTION_PREFIX, NOTE_PREFIX = 0, 2
_PREFIXES = np.array(
    [
        [kind, *map(ord, prefix.ljust(5, "\0"))]
        for kind, prefixes in enumerate(LINE_PREFIX_GROUPS)
        for prefix in prefixes
    ]
)

_FUNCTION_WORD_TEXT = b"and as at by for from in is of on or per than that the to who with"
_FUNCTION_WORDS = np.array([int.from_bytes(word) for word in _FUNCTION_WORD_TEXT.split()])

# The offset of each feature group.
_FIRST_CLASS, _LAST_CLASS, _CLASS_RATIOS = 0, CLASS_COUNT, 2 * CLASS_COUNT
_STYLES = _CLASS_RATIOS + COMMA + 1
_PREFIX_FLAGS = _STYLES + 4
_SHAPE = _PREFIX_FLAGS + len(LINE_PREFIX_GROUPS)
_END_WORDS = _SHAPE + 17
_SIDES = _END_WORDS + 8
_FEATURES_PER_SIDE = 16
ENDS_WITH_COLON = _LAST_CLASS + COLON
PREFIX_FEATURES = slice(_PREFIX_FLAGS, _SHAPE)
SPAN_FEATURE_COUNT = _SIDES + 4 * _FEATURES_PER_SIDE

MAX_NEIGHBOR_DISTANCE = 30.0
"""In font sizes: the vertical search range for a neighbor."""


@jit_subroutine
def apply_softsign(value: float) -> float:
    return value / (1 + abs(value))


def compute_span_features(
    upright_page: UprightPage, text_spans: Array, bbox: Array, extra_count: int
) -> tuple[Array, Array, Array]:
    """Return the features, with `extra_count` zero columns, and the neighbor and nearest ruling line on each side.

    `text_spans` must be sorted top to bottom. Position features are relative to `bbox`.
    """
    page, neighbors = upright_page.page, _find_neighbors(text_spans)
    features, fonts = _compute_text_features(
        page.glyphs, page.font_styles, upright_page.words, text_spans, bbox, SPAN_FEATURE_COUNT + extra_count
    )
    nearest_rulings = _fill_side_features(
        text_spans, fonts, neighbors, *upright_page.ruling_lines, *upright_page.shade_edges, features
    )
    return features, neighbors, nearest_rulings


@jit_subroutine
def _fill_word_features(word: Array, row: Array) -> None:
    """Flag whether `word` is a function word, all digits, a group of three digits, or a formatted number."""
    digit_count = key = 0
    for glyph in word:
        character_class = get_character_class(glyph.code)
        digit_count += character_class == DIGIT
        key = key << 8 | (glyph.code | 32) & 255 if character_class in (LOWER, UPPER) else -1
    if key > 0 and len(word) < 8:
        for function_word in _FUNCTION_WORDS:
            if key == function_word:
                row[0] = 1
    row[1], row[2], row[3] = (
        digit_count == len(word),
        digit_count == len(word) == 3,
        len(word) / 2 <= digit_count < len(word),
    )


@jit_subroutine
def _to_lower_ascii(code: int) -> int:
    return code + 32 if 65 <= code <= 90 else code


@jit_subroutine
def _fill_prefix_features(glyphs: Array, row: Array) -> None:
    first_code = _to_lower_ascii(glyphs[0].code)
    for index in range(len(_PREFIXES)):
        if _PREFIXES[index, 1] != first_code:
            continue
        prefix, k, glyph_index = _PREFIXES[index], 2, 1
        while k < len(prefix) and prefix[k] and glyph_index < len(glyphs):
            if glyphs[glyph_index].status == KEPT:
                if prefix[k] != _to_lower_ascii(glyphs[glyph_index].code):
                    break
                k += 1
            glyph_index += 1
        if k == len(prefix) or not prefix[k]:
            row[prefix[0]] = 1


@jit_kernel
def _compute_text_features(
    glyphs: Glyphs, styles: Bytes, words: Words, text_spans: TextSpans, bbox: Floats, feature_count: int
) -> tuple[Array, Array]:
    """Return the features, of which only those of the text are filled, and the main font of each text span."""
    sizes, order = np.empty(len(text_spans)), np.empty(len(text_spans), np.int64)
    for i, span in enumerate(text_spans):
        sizes[i] = span.size
    fill_sort_order(sizes, order)
    median_size, features = sizes[order[len(order) // 2]], np.zeros((len(text_spans), feature_count), np.float32)
    fonts, class_counts = np.empty(len(text_spans), np.int64), np.zeros(CLASS_COUNT, np.int64)
    for i in range(len(text_spans)):
        fonts[i] = _fill_span_text_features(
            glyphs, styles, words, text_spans[i], bbox, median_size, class_counts, features[i]
        )
    return features, fonts


@jit_subroutine
def _fill_span_text_features(
    glyphs: Array,
    styles: Array,
    words: Array,
    span: Any,
    bbox: Array,
    median_size: float,
    class_counts: Array,
    row: Array,
) -> int:
    """Fill `row` and return the main font of `span`. `class_counts` is a scratch buffer that is left zeroed."""
    size, first_word = span.size, words[span.first]
    glyph_count = space_count = script_count = max_length = main_font = 0
    max_gap, gap_sum, end, first_word_end = 0.0, 0.0, first_word.x0, first_word.x1
    for word in words[span.first : span.stop]:
        gap = (word.x0 - end) / size
        if gap > 0.15:
            space_count, gap_sum, max_gap = space_count + 1, gap_sum + gap, max(max_gap, gap)
        end, first_word_end = word.x1, first_word_end if space_count else word.x1
        for glyph_index in range(word.first, word.stop):
            class_counts[get_character_class(glyphs[glyph_index].code)] += 1
        length, font = word.stop - word.first, glyphs[word.first].font
        if length > max_length:
            max_length, main_font = length, font
        for bit in range(4):
            row[_STYLES + bit] += length * (styles[font] >> bit & 1)
        glyph_count, script_count = glyph_count + length, script_count + length * (word.script != 0)
    bracket_balance = class_counts[OPEN_BRACKET] - class_counts[CLOSE_BRACKET]
    for character_class in range(CLASS_COUNT):
        if character_class <= COMMA:
            row[_CLASS_RATIOS + character_class] = class_counts[character_class]
        class_counts[character_class] = 0
    for k in range(_CLASS_RATIOS, _PREFIX_FLAGS):
        row[k] /= glyph_count
    last_word = words[span.stop - 1]
    row[_FIRST_CLASS + get_character_class(glyphs[first_word.first].code)] = 1
    row[_LAST_CLASS + get_character_class(glyphs[last_word.stop - 1].code)] = 1
    _fill_word_features(glyphs[first_word.first : first_word.stop], row[_END_WORDS:])
    _fill_word_features(glyphs[last_word.first : last_word.stop], row[_END_WORDS + 4 :])
    _fill_prefix_features(glyphs[first_word.first :], row[_PREFIX_FLAGS:])
    width, background = (span.x1 - span.x0) / size, glyphs[first_word.first].background
    bbox_width, bbox_height = max(bbox[2] - bbox[0], 1.0), max(bbox[3] - bbox[1], 1.0)
    shape = (
        apply_softsign(width / 3),
        apply_softsign(width / 20),
        apply_softsign(space_count / 4),
        max_gap,
        gap_sum / max(space_count, 1),
        apply_softsign((first_word_end - first_word.x0) / size / 3),
        apply_softsign(2.0 * bracket_balance),
        1.0 / glyph_count,
        apply_softsign(3.0 * script_count / glyph_count) * (-1 if first_word.script > 0 else 1),
        last_word.has_leader * 1.0,
        span.is_rotated * 1.0,
        1.0 if background == BACKGROUND_SHADED else -1.0 if background == BACKGROUND_IMAGE else 0.0,
        apply_softsign(4 * (size / median_size - 1)),
        (span.x0 - bbox[0]) / bbox_width,
        (bbox[2] - span.x1) / bbox_width,
        apply_softsign(8.0 * (span.top - bbox[1]) / bbox_height),
        apply_softsign(8.0 * (bbox[3] - span.bottom) / bbox_height),
    )
    for k in range(len(shape)):
        row[_SHAPE + k] = shape[k]
    return main_font


@jit_kernel
def _find_neighbors(text_spans: TextSpans) -> Array:
    count = len(text_spans)
    neighbors = np.empty((count, 4), np.int64)
    for i in range(count):
        span = text_spans[i]
        left = right = -1
        left_gap = right_gap = 1e9
        for side, step in ((UP, -1), (DOWN, 1)):
            neighbor, neighbor_distance, max_overlap = -1, MAX_NEIGHBOR_DISTANCE * span.size, 0.0
            j = i + step
            while 0 <= j < count:
                other = text_spans[j]
                distance = abs(other.center_y - span.center_y)
                is_beside = distance < 0.8 * max(span.size, other.size)
                if distance > neighbor_distance + 0.3 * span.size and not is_beside:
                    break
                overlap = min(span.x1, other.x1) - max(span.x0, other.x0)
                if overlap > 0 and distance > 0.4 * span.size:
                    if overlap > max_overlap:
                        neighbor, neighbor_distance, max_overlap = j, min(neighbor_distance, distance), overlap
                elif is_beside:
                    # A text span on the same line is preferred to one that is offset by half a line.
                    gap = distance - overlap
                    if other.x0 + other.x1 < span.x0 + span.x1:
                        left, left_gap = (j, gap) if gap < left_gap else (left, left_gap)
                    else:
                        right, right_gap = (j, gap) if gap < right_gap else (right, right_gap)
                j += step
            neighbors[i, side] = neighbor
        neighbors[i, LEFT], neighbors[i, RIGHT] = left, right
    return neighbors


@jit_subroutine
def _get_extent(span: Any, is_vertical: bool) -> tuple[float, float]:
    return (span.top * 1.0, span.bottom * 1.0) if is_vertical else (span.x0 * 1.0, span.x1 * 1.0)


@jit_kernel
def _fill_side_features(
    text_spans: TextSpans,
    fonts: Ints,
    neighbors: Ints2D,
    horizontal_rulings: Floats2D,
    vertical_rulings: Floats2D,
    horizontal_shades: Floats2D,
    vertical_shades: Floats2D,
    features: Floats2D,
) -> Array:
    """Fill the features of the four sides, and return the nearest ruling line on each."""
    nearest_rulings = np.empty((len(text_spans), 4), np.int64)
    for side in range(4):
        is_vertical, sign = side >= UP, 1 if side % 2 else -1
        rulings = horizontal_rulings if is_vertical else vertical_rulings
        shades = horizontal_shades if is_vertical else vertical_shades
        for i in range(len(text_spans)):
            span, row = text_spans[i], features[i, _SIDES + side * _FEATURES_PER_SIDE :]
            size = span.size
            low, high = _get_extent(span, is_vertical)
            start, end = _get_extent(span, not is_vertical)
            center, edge, cross_center = (low + high) / 2, high if sign > 0 else low, (start + end) / 2
            neighbor_distance = 1e6
            if neighbors[i, side] >= 0:
                j = neighbors[i, side]
                other_low, other_high = _get_extent(text_spans[j], is_vertical)
                other_start, other_end = _get_extent(text_spans[j], not is_vertical)
                gap = sign * ((other_low if sign > 0 else other_high) - edge) / size
                neighbor_distance = abs((other_low + other_high) / 2 - center)
                row[0], row[1], row[2] = 1, 1 - apply_softsign(1.5 * gap), 1 - apply_softsign(gap / 5)
                row[3], row[4] = (
                    apply_softsign(2 * (other_start - start) / size),
                    apply_softsign(2 * (other_end - end) / size),
                )
                row[5] = 1 - apply_softsign(abs(other_start + other_end - start - end) / size * 2)
                row[6] = apply_softsign(8 * (text_spans[j].size / size - 1))
                row[7], row[8] = fonts[j] == fonts[i], neighbors[j, side ^ 1] == i
            ruling = nearest_rulings[i, side] = find_crossed_line(rulings, center, center + sign * 1e6, cross_center)
            if ruling >= 0:
                gap = max(0.0, sign * (rulings[ruling, 0] - edge) / size)
                row[9] = neighbor_distance < 1e6 and abs(rulings[ruling, 0] - center) < neighbor_distance
                row[10], row[11] = 1 - apply_softsign(gap), 1 - apply_softsign(gap / 8)
                row[12] = apply_softsign((start - rulings[ruling, 1]) / size / 3)
                row[13] = apply_softsign((rulings[ruling, 2] - end) / size / 3)
            shade = find_crossed_line(shades, center, center + sign * 1e6, cross_center)
            if shade >= 0:
                row[14] = neighbor_distance < 1e6 and abs(shades[shade, 0] - center) < neighbor_distance
                row[15] = 1 - apply_softsign(max(0.0, sign * (shades[shade, 0] - edge) / size / 2))
    return nearest_rulings
