"""Splits the text of a table into the finest grid that its whitespace allows.

A projection interval is a maximal set of fragments that overlap along one axis. Every true row or column boundary
lies between two intervals, so the table network only decides which separators are real and which grid cells merge.
"""

from typing import NamedTuple

import numpy as np

from gridlift.datamodel.array_types import Array, Floats
from gridlift.datamodel.page import Glyphs
from gridlift.jit import jit_kernel, jit_subroutine
from gridlift.layout.character_classes import CLOSE_BRACKET, CURRENCY, DASH, DIGIT, PERCENT, get_character_class
from gridlift.layout.sorting import fill_sort_order
from gridlift.layout.text_spans import TextSpans, make_text_spans
from gridlift.layout.upright_page import UprightPage
from gridlift.layout.words import Words
from gridlift.tables.cell_merging import MAX_GRID_CELLS

# In font sizes.
MIN_CELL_GAP = 0.45
"""A wider gap within a text span may separate two cells; an ordinary space is 0.25 to 0.33."""
MIN_NARROW_CELL_GAP = 0.14
"""A wider gap may separate two cells if both are numbers, or if the other lines have a gap there too."""
LINE_HALF_HEIGHT = 0.21
"""Half the projected height of a line, small enough that a line centered between two others overlaps neither."""

MIN_ALIGNED_OBJECTS = 3
"""Two text objects often share an edge by chance; this many suggest a column."""
MIN_ALIGNED_RATIO = 0.3
"""The same limit in a long table, as a fraction of the text objects at the edge that most of them share."""


class ProjectionIntervals(NamedTuple):
    """The projection intervals along one axis."""

    cores: Array
    """For each interval, the start and end of the intersection of its fragments."""
    interval_indices: Array
    """For each fragment, the indices of its first, last and primary interval."""


class ProjectionGrid(NamedTuple):
    fragments: Array
    rows: ProjectionIntervals
    cols: ProjectionIntervals

    @property
    def is_within_limit(self) -> bool:
        return len(self.rows.cores) * len(self.cols.cores) <= MAX_GRID_CELLS


def build_projection_grid(upright_page: UprightPage, text_spans: Array) -> ProjectionGrid:
    fragments = make_text_spans(
        upright_page.words,
        *_split_text_spans(upright_page.page.glyphs, upright_page.words, text_spans),
        upright_page.angle,
    )
    y_events, x_events = _compute_sweep_events(fragments)
    rows, cols = ProjectionIntervals(*_sweep_intervals(y_events)), ProjectionIntervals(*_sweep_intervals(x_events))
    return ProjectionGrid(fragments, rows, cols)


@jit_kernel
def _compute_sweep_events(fragments: TextSpans) -> tuple[Array, Array]:
    """Return the sweep events along y and along x: all fragment starts, then all fragment ends."""
    count = len(fragments)
    y_events, x_events = np.empty(2 * count, np.float32), np.empty(2 * count, np.float32)
    for i, fragment in enumerate(fragments):
        half_height = LINE_HALF_HEIGHT * fragment.size
        # Glyphs extend slightly beyond their advance.
        inset = 0.25 * min(half_height, fragment.x1 - fragment.x0)
        y_events[i], y_events[count + i] = fragment.center_y - half_height, fragment.center_y + half_height
        x_events[i], x_events[count + i] = fragment.x0 + inset, max(fragment.x0 + inset, fragment.x1 - inset)
    return y_events, x_events


@jit_subroutine
def _is_aligned_object_boundary(
    glyphs: Array, words: Array, i: int, gap: float, edge_counts: Array, min_count: float, left: float, scale: float
) -> bool:
    """Return whether the text object that starts at word `i`, or the one before it, is aligned with a column."""
    if glyphs[words[i].first].font != glyphs[words[i - 1].stop - 1].font:
        return False  # A change of font starts an object within a cell too.
    start, end = int((words[i].x0 - left) * scale), int((words[i - 1].x1 - left) * scale)
    start_count = edge_counts[0, start] + edge_counts[0, start + 1] + edge_counts[0, start + 2]
    end_count = edge_counts[1, end] + edge_counts[1, end + 1] + edge_counts[1, end + 2]
    if gap > MIN_NARROW_CELL_GAP:
        return max(start_count, end_count) >= min_count
    is_after_number = get_character_class(glyphs[words[i - 1].stop - 1].code) == DIGIT and not words[i - 1].script
    next_glyph_index = words[i].first + 1
    is_long_object = next_glyph_index < len(glyphs) and not glyphs[next_glyph_index].starts_object
    return is_after_number and is_long_object and end_count >= min_count


@jit_kernel
def _split_text_spans(glyphs: Glyphs, words: Words, text_spans: TextSpans) -> tuple[Array, Array]:
    """Split `text_spans` at each possible column boundary. Return the start and stop word indices of the fragments."""
    left, right, word_count = 1e9, -1e9, 0
    for span in text_spans:
        left, right, word_count = min(left, span.x0), max(right, span.x1), word_count + span.stop - span.first
    scale = 1000 / max(right - left, 1.0)
    coverage = np.zeros(1002, np.int64)
    for span in text_spans:
        for x in range(int((span.x0 - left) * scale), int((span.x1 - left) * scale) + 1):
            coverage[x] += 1
    # By position: the number of text objects that start there, and of those that end there before a gap.
    edge_counts = np.zeros((2, 1004), np.int64)
    for span in text_spans:
        edge_counts[0, int((span.x0 - left) * scale) + 1] += 1
        edge_counts[1, int((span.x1 - left) * scale) + 1] += 1
        for i in range(span.first + 1, span.first if span.is_rotated else span.stop):
            if glyphs[words[i].first].starts_object and words[i].x0 - words[i - 1].x1 > MIN_NARROW_CELL_GAP * span.size:
                edge_counts[0, int((words[i].x0 - left) * scale) + 1] += 1
                edge_counts[1, int((words[i - 1].x1 - left) * scale) + 1] += 1
    min_count = MIN_ALIGNED_OBJECTS * 1.0
    for edge_count in edge_counts.flat:
        min_count = max(min_count, MIN_ALIGNED_RATIO * edge_count)
    starts, stops = np.empty(word_count, np.int64), np.empty(word_count, np.int64)
    count = 0
    for span in text_spans:
        starts[count], end, has_cell_objects = span.first, words[span.first].x1, False
        for i in range(span.first + 1, span.first if span.is_rotated else span.stop):
            word = words[i]
            gap = (word.x0 - end) / span.size
            should_split = gap > MIN_CELL_GAP
            if not should_split and glyphs[word.first].starts_object and not word.script:
                should_split = _is_aligned_object_boundary(glyphs, words, i, gap, edge_counts, min_count, left, scale)
                has_cell_objects |= should_split
            if not should_split and gap > MIN_NARROW_CELL_GAP and not word.script:
                previous_class, next_class = (
                    get_character_class(glyphs[words[i - 1].stop - 1].code),
                    get_character_class(glyphs[word.first].code),
                )
                should_split = previous_class in (DIGIT, CLOSE_BRACKET, PERCENT) and next_class in (
                    DIGIT,
                    CURRENCY,
                    DASH,
                )
                # Where each cell is a text object, a space inside an object is no column boundary.
                if not should_split and (glyphs[word.first].starts_object or not has_cell_objects):
                    low, high = int((end - left) * scale), int((word.x0 - left) * scale)
                    peak_before, valley, peak_after = 0, len(text_spans), 0
                    for x in range(int((span.x0 - left) * scale), int((span.x1 - left) * scale) + 1):
                        if x < low:
                            peak_before = max(peak_before, coverage[x])
                        elif x > high:
                            peak_after = max(peak_after, coverage[x])
                        else:
                            valley = min(valley, coverage[x])
                    should_split = min(peak_before, peak_after) >= 2 * valley
            if should_split:
                stops[count], starts[count + 1] = i, i
                count += 1
            end = max(end, word.x1)
        stops[count] = span.stop
        count += 1
    return starts[:count], stops[:count]


@jit_kernel
def _sweep_intervals(events: Floats) -> tuple[Array, Array]:
    keys, order = np.empty(len(events)), np.empty(len(events), np.int64)
    for i, position in enumerate(events):
        keys[i] = position
    fill_sort_order(keys, order)
    count = len(events) // 2
    cores, fragment_counts = np.empty((count, 2)), np.zeros(count, np.int64)
    interval_indices = np.empty((count, 3), np.int64)
    interval, depth, is_closing = -1, 0, True
    for event in order:
        if event < count:
            interval, depth, is_closing = interval + is_closing, depth + 1, False
            cores[interval, 0], fragment_counts[interval], interval_indices[event, 0] = events[event], depth, interval
        else:
            if not is_closing:
                cores[interval, 1] = events[event]
            interval_indices[event - count, 1], depth, is_closing = interval, depth - 1, True
    for i in range(count):
        center, width, best_weight = (events[i] + events[count + i]) / 2, events[count + i] - events[i] + 1e-3, -1.0
        for k in range(interval_indices[i, 0], interval_indices[i, 1] + 1):
            weight = fragment_counts[k] / (1 + 2 * abs((cores[k, 0] + cores[k, 1]) / 2 - center) / width)
            if weight > best_weight:
                best_weight, interval_indices[i, 2] = weight, k
    return cores[: interval + 1], interval_indices
