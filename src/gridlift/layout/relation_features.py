"""Network input features that relate a text span to others: by content order, and by the similarity of their text.

Most producers write a table cell by cell, so the order of the content stream shows whether a line continues a cell or
starts a row. OCR has no such order, and its order features are zero. Any change here requires retraining the networks.
"""

import numpy as np

from gridlift.datamodel.array_types import Array, Floats2D, Ints2D
from gridlift.datamodel.page import Glyphs
from gridlift.jit import jit_kernel
from gridlift.layout.character_classes import COMMA, DIGIT, LOWER, TERMINATOR, UPPER, get_character_class
from gridlift.layout.features import apply_softsign
from gridlift.layout.sorting import fill_sort_order
from gridlift.layout.text_spans import TextSpans
from gridlift.layout.upright_page import UprightPage
from gridlift.layout.words import Words
from gridlift.nn.graph_network import LEFT, RIGHT

_ORDER_FEATURE_COUNT, _SIMILARITY_FEATURE_COUNT = 27, 10
RELATION_FEATURE_COUNT = _ORDER_FEATURE_COUNT + _SIMILARITY_FEATURE_COUNT
_MAX_HASHED_GLYPHS = 24
"""The length of a long number with its interval. Longer text is prose, and is compared by its start."""
_MAX_SPANS_PER_LINE = 20
"""The search range for equal text on the same line."""


def fill_relation_features(upright_page: UprightPage, text_spans: Array, neighbors: Array, features: Array) -> Array:
    """Fill the last `RELATION_FEATURE_COUNT` columns of `features`.

    Return a row per text span: its predecessor, its successor and its rank in content order, each -1 if there is none.
    """
    glyphs, words = upright_page.page.glyphs, upright_page.words
    _fill_similarity_features(glyphs, words, text_spans, neighbors, features)
    return _fill_order_features(glyphs, words, text_spans, neighbors, features)


@jit_kernel
def _fill_order_features(
    glyphs: Glyphs, words: Words, text_spans: TextSpans, neighbors: Ints2D, features: Floats2D
) -> Array:
    count, has_order = len(text_spans), glyphs[0].starts_object
    glyph_indices, order = np.empty(count), np.empty(count, np.int64)
    for i, span in enumerate(text_spans):
        glyph_indices[i] = words[span.first].first
    fill_sort_order(glyph_indices, order)
    content_order = np.empty((count, 3), np.int64)
    for rank in range(count):
        entry = content_order[order[rank]]
        entry[0] = order[rank - 1] if has_order and rank else -1
        entry[1] = order[rank + 1] if has_order and rank + 1 < count else -1
        entry[2] = rank if has_order else -1
    for i in range(count * has_order):
        span, row = text_spans[i], features[i, features.shape[1] - RELATION_FEATURE_COUNT :]
        first_glyph = glyphs[words[span.first].first]
        row[0], row[1], row[2] = 1, first_glyph.starts_object, first_glyph.follows_space
        for side in range(4):
            if neighbors[i, side] >= 0:
                step = content_order[neighbors[i, side], 2] - content_order[i, 2]
                row[3 + 3 * side], row[4 + 3 * side], row[5 + 3 * side] = (
                    step == 1,
                    step == -1,
                    apply_softsign(step / 4),
                )
        for side in (LEFT, RIGHT):
            if content_order[i, side] >= 0:
                other, offset = text_spans[content_order[i, side]], 15 + 5 * side
                y_shift = (other.center_y - span.center_y) / span.size
                row[offset], row[offset + 1] = apply_softsign(2 * y_shift), apply_softsign(y_shift / 4)
                row[offset + 2] = apply_softsign((other.x0 - span.x0) / span.size / 4)
                row[offset + 3], row[offset + 4] = other.x0 >= span.x1, other.x1 <= span.x0
                if side == RIGHT:
                    # A space before the next line shows that it was wrapped.
                    next_glyph = glyphs[words[other.first].first]
                    row[25], row[26] = next_glyph.starts_object, next_glyph.follows_space
    return content_order


@jit_kernel
def _fill_similarity_features(
    glyphs: Glyphs, words: Words, text_spans: TextSpans, neighbors: Ints2D, features: Floats2D
) -> None:
    """Flag the neighbors with the same text or the same pattern, a year, and text that recurs on its line."""
    count, offset = len(text_spans), features.shape[1] - _SIMILARITY_FEATURE_COUNT
    hashes = np.zeros((count, 2), np.int64)
    for i, span in enumerate(text_spans):
        text_hash = pattern_hash = glyph_count = 0
        previous_class = -1
        for word in words[span.first : span.stop]:
            for glyph in glyphs[word.first : min(word.stop, word.first + _MAX_HASHED_GLYPHS - glyph_count)]:
                character_class = get_character_class(glyph.code)
                text_hash, glyph_count = text_hash * 1_000_003 + glyph.code, glyph_count + 1
                # The pattern is the sequence of character classes, with each word or number as one element.
                is_inside_token = (previous_class == DIGIT and character_class in (COMMA, TERMINATOR)) or (
                    previous_class in (LOWER, UPPER) and character_class in (LOWER, UPPER)
                )
                if character_class != previous_class and not is_inside_token and not word.script:
                    pattern_hash, previous_class = pattern_hash * 31 + character_class + 1, character_class
        hashes[i, 0], hashes[i, 1] = text_hash, pattern_hash
        word = words[span.stop - 1]
        if word.stop - word.first == 4 and get_character_class(glyphs[word.stop - 1].code) == DIGIT:
            features[i, offset] = 10 * (glyphs[word.first].code - 48) + glyphs[word.first + 1].code - 48 in (19, 20)
    for i in range(count):
        row = features[i, offset + 1 :]
        for side in range(4):
            if neighbors[i, side] >= 0:
                for k in range(2):
                    row[2 * side + k] = hashes[neighbors[i, side], k] == hashes[i, k]
        for j in range(i + 1, min(i + _MAX_SPANS_PER_LINE, count)):
            if text_spans[j].center_y - text_spans[i].center_y > 0.4 * text_spans[i].size:
                break
            if hashes[j, 0] == hashes[i, 0]:
                row[8] = features[j, offset + 9] = 1
