"""Groups words into text spans: parts of a line without a wide gap or a ruling line."""

import math
from typing import Annotated, Any

import numpy as np

from gridlift.datamodel.array_types import Array, Floats2D, Ints
from gridlift.datamodel.page import ASCENT, DESCENT, DUPLICATE, Glyphs
from gridlift.jit import as_runtime_int, jit_kernel, jit_subroutine
from gridlift.layout.ruling_index import find_crossed_line
from gridlift.layout.sorting import fill_sort_order
from gridlift.layout.words import MAX_OVERSTRIKE_OFFSET, WORD, Words

TEXT_SPAN = np.dtype(
    [
        ("first", "i4"),  # the range of its words
        ("stop", "i4"),
        # In the upright coordinates of the page's main text.
        ("x0", "f4"),
        ("top", "f4"),
        ("x1", "f4"),
        ("bottom", "f4"),
        ("center_y", "f4"),
        # In the coordinates of its own writing direction.
        ("baseline", "f4"),
        ("size", "f4"),
        ("is_rotated", "i4"),
    ],
    align=True,
)
TextSpans = Annotated[Array, TEXT_SPAN, 1]

MAX_WORD_GAP = 0.75
"""In font sizes: wider than a monospaced space, and narrower than the gutter between text columns."""
_MAX_SCRIPT_SHIFT = 0.6
"""In font sizes: the largest distance between the baselines of a superscript and its line."""
_MAX_SIZE_RATIO = 2.4
"""Between the font sizes of two words of a text span."""
_PRUNE_INTERVAL_WORDS = 16


@jit_subroutine
def _is_duplicate_word(glyphs: Array, word: Any, other: Any) -> bool:
    if (
        abs(word.baseline - other.baseline) > 1.5 * MAX_OVERSTRIKE_OFFSET * word.size
        or word.stop - word.first > other.stop - other.first
    ):
        return False
    for i in range(word.stop - word.first):  # noqa: SIM110
        if glyphs[word.first + i].code != glyphs[other.first + i].code:
            return False
    return True


@jit_subroutine
def _prune_open_spans(open_spans: Array, count: int, x: float) -> int:
    """Remove the open spans that no word at or after `x` can extend, and return the remaining count."""
    remaining_count = 0
    for j in range(count):
        for k in range(4):
            open_spans[remaining_count, k] = open_spans[j, k]
        remaining_count += x - open_spans[j, 1] <= 2 * MAX_WORD_GAP * open_spans[j, 3]
    return remaining_count


@jit_kernel
def group_words(glyphs: Glyphs, words: Words, angle: int, vertical_rulings: Floats2D) -> tuple[Array, Array, Array]:
    """Return `words` grouped by text span, and the start and the stop of each span among them.

    `words` must be sorted by angle, then by x0. Duplicate words are placed before all text spans.
    """
    span_indices = np.empty(len(words), np.int64)
    # The text spans that a word can still extend: index, end, baseline, size.
    open_spans = np.empty((len(words), 4))
    open_count = span_count = as_runtime_int(0)
    for i in range(len(words)):
        word = words[i]
        if i and word.angle != words[i - 1].angle:
            open_count = as_runtime_int(0)
        j = i - 1
        span_indices[i] = 0
        while j >= 0 and words[j].angle == word.angle and word.x0 - words[j].x0 < MAX_OVERSTRIKE_OFFSET * word.size:
            if _is_duplicate_word(glyphs, word, words[j]):
                span_indices[i] = -1
                break
            j -= 1
        if span_indices[i] < 0:
            for k in range(word.first, word.stop):
                glyphs[k].status = DUPLICATE
            continue

        if i % _PRUNE_INTERVAL_WORDS == 0:
            open_count = _prune_open_spans(open_spans, open_count, word.x0 * 1.0)
        best, best_shift, baseline, word_size = -1, 1e9, word.baseline, word.size
        for j in range(open_count):
            shift = abs(baseline - open_spans[j, 2])
            if shift > _MAX_SCRIPT_SHIFT * _MAX_SIZE_RATIO * word_size:
                continue
            gap, size = word.x0 - open_spans[j, 1], open_spans[j, 3]
            min_size, max_size = min(size, word_size), max(size, word_size)
            is_near = shift < _MAX_SCRIPT_SHIFT * max_size and gap < MAX_WORD_GAP * min(max_size, 2 * size)
            if is_near and shift < best_shift and max_size < _MAX_SIZE_RATIO * min_size:
                is_script = min_size < 0.92 * max_size and gap < 0.4 * max_size
                # A symbol such as a radical has a shifted baseline.
                is_symbol = word.stop - word.first == 1 and gap < 0.1 * max_size and shift < 0.45 * max_size
                if (shift < 0.28 * max_size or is_script or is_symbol) and (gap > -1.2 * max_size or is_script):
                    best, best_shift = j, shift
        if best >= 0 and word.angle == angle:
            tolerance, center_y = 0.1 * word.size, word.baseline - 0.3 * word.size
            start = min(open_spans[best, 1], word.x0) - tolerance
            if find_crossed_line(vertical_rulings, start, word.x0 + tolerance, center_y) >= 0:
                open_spans[best, 2], best = 1e9, -1
        if best < 0:
            best, open_count, span_count = open_count, open_count + 1, span_count + 1
            open_spans[best, 0], open_spans[best, 1], open_spans[best, 3] = span_count - 1, word.x1, 0.0
        span = open_spans[best]
        span[1] = max(span[1], word.x1)
        if word.size > 1.05 * span[3] or (word.size > 0.92 * span[3] and word.stop - word.first > 1):
            span[2], span[3] = word.baseline, word.size
        span_indices[i] = span[0]
    grouped_words, stops = np.empty(len(words), WORD), np.zeros(span_count + 2, np.int64)
    for span_index in span_indices:
        stops[span_index + 2] += 1
    for i in range(span_count):
        stops[i + 1] += stops[i]
    for i in range(len(words)):
        grouped_words[stops[span_indices[i] + 1]] = words[i]
        stops[span_indices[i] + 1] += 1
    return grouped_words, stops[:-2], stops[1:-1]


@jit_subroutine
def _reorder_stacked_scripts(scripts: Array) -> None:
    """Reorder stacked `scripts`: the subscript first, unless a superscript starts with a plus, as a tolerance does."""
    first_script, is_stacked = -1, False
    for i in range(len(scripts)):
        first_script = 1 if scripts[i].script > 0 and scripts[i].starts_with_plus else first_script
        is_stacked |= i > 0 and scripts[i].script != scripts[i - 1].script and scripts[i].x0 < scripts[i - 1].x1
    raw_bytes, item_size = scripts.view(np.uint8), scripts.itemsize
    for i in range(len(scripts) * is_stacked):
        while i and scripts[i].script == first_script and scripts[i - 1].script != first_script:
            for k in range(i * item_size, (i + 1) * item_size):
                raw_bytes[k], raw_bytes[k - item_size] = raw_bytes[k - item_size], raw_bytes[k]
            i -= 1


@jit_kernel
def make_text_spans(words: Words, starts: Ints, stops: Ints, angle: int) -> Array:
    """Return the text spans of the word ranges from `starts` to `stops`, sorted top to bottom.

    Also marks the superscripts and subscripts among `words`.
    """
    text_spans: Array = np.empty(len(starts), TEXT_SPAN)
    center_ys = np.empty(len(starts))
    for index, span in enumerate(text_spans):
        span.first, span.stop = starts[index], stops[index]
        main_word = words[span.first]
        start, end, max_size = main_word.x0, main_word.x1, 0.0
        for word in words[span.first : span.stop]:
            end, max_size = max(end, word.x1), max_size if word.is_large_operator else max(max_size, word.size)
        max_width = 0.0
        for word in words[span.first : span.stop]:
            if word.size > 0.88 * max_size and word.x1 - word.x0 > max_width and not word.is_large_operator:
                main_word, max_width = word, word.x1 - word.x0
        baseline, size = main_word.baseline, main_word.size
        for word in words[span.first : span.stop]:
            if word.size < 0.92 * size and not word.script:
                word.script = (
                    1 if word.baseline < baseline - 0.18 * size else -1 if word.baseline > baseline + 0.08 * size else 0
                )
        run_start = span.first
        for i in range(span.first, span.stop + 1):
            if i == span.stop or not words[i].script:
                if i - run_start > 1:
                    _reorder_stacked_scripts(words[run_start:i])
                run_start = i + 1
        top, bottom = baseline - ASCENT * size, baseline + DESCENT * size
        cos, sin = math.cos(math.radians(main_word.angle - angle)), math.sin(math.radians(main_word.angle - angle))
        span.x0 = min(start * cos, end * cos) + min(-top * sin, -bottom * sin)
        span.x1 = max(start * cos, end * cos) + max(-top * sin, -bottom * sin)
        span.top = min(start * sin, end * sin) + min(top * cos, bottom * cos)
        span.bottom = max(start * sin, end * sin) + max(top * cos, bottom * cos)
        span.center_y = (span.top + span.bottom) / 2
        center_ys[index] = span.center_y
        span.baseline, span.size, span.is_rotated = baseline, size, main_word.angle != angle
    sorted_spans, order = np.empty(len(starts), TEXT_SPAN), np.empty(len(starts), np.int64)
    fill_sort_order(center_ys, order)
    for i in range(len(order)):
        sorted_spans[i] = text_spans[order[i]]
    return sorted_spans


@jit_kernel
def compute_bounds(text_spans: TextSpans) -> tuple[float, float, float, float]:
    x0, top, x1, bottom = 1e9, 1e9, -1e9, -1e9
    for span in text_spans:
        x0, top, x1, bottom = min(x0, span.x0), min(top, span.top), max(x1, span.x1), max(bottom, span.bottom)
    return x0, top, x1, bottom


@jit_kernel
def get_bboxes(text_spans: TextSpans) -> Array:
    bboxes = np.empty((len(text_spans), 4), np.float32)
    for i, span in enumerate(text_spans):
        bboxes[i, 0], bboxes[i, 1], bboxes[i, 2], bboxes[i, 3] = span.x0, span.top, span.x1, span.bottom
    return bboxes


@jit_kernel
def mask_centered_inside(text_spans: TextSpans, x0: float, top: float, x1: float, bottom: float) -> Array:
    """Return a mask of the `text_spans` whose center is inside the given bbox."""
    mask = np.empty(len(text_spans), np.bool_)
    for i, span in enumerate(text_spans):
        mask[i] = x0 < (span.x0 + span.x1) / 2 < x1 and top < span.center_y < bottom
    return mask
