"""Features from the size, markup and position of each segment and container. A size is a count of Latin letters."""

import math

from gridlift.backends.html import columns
from gridlift.backends.html import segments as flags
from gridlift.backends.html.tokenizer import COLON, COMMA, DIGIT, HAN, LAST_CLASS, OTHER, STOP, SYMBOL, UPPER
from gridlift.datamodel.array_types import Array, Doubles, Doubles2D, Floats2D, Ints, Ints2D
from gridlift.jit import jit_kernel, jit_subroutine

SAMPLE_LENGTH = 400
"""The prefix length used to measure a segment's character class distribution."""
CONTAINER_FEATURE_COUNT = 23

SIZE, _UNLINKED_SIZE, PROSE_SIZE, _HAS_IMAGE, _HAS_CONTROL, _IS_HEADING, _ENDS_SENTENCE = range(7)
MEASURE_COUNT = 7
"""The columns of `measures`. Row `i` of `sums` is the sum of the first `i` rows of `measures`."""

# One Han character counts as this many Latin letters, which makes sizes comparable across languages.
_HAN_WIDTH = 2.5
# Window radii, in segments, of the smoothed density features.
_DENSITY_RADII = (2, 8)
# Unlinked text longer than this (about one sentence) counts as prose.
_PROSE_SIZE_THRESHOLD = 60
_STYLE_FLAGS = (
    *(flags.PRE, flags.LIST_ITEM, flags.PARAGRAPH, flags.QUOTE, flags.CAPTION),
    *(flags.CELL, flags.CONTROL, flags.ASIDE, flags.ARTICLE),
)


@jit_kernel
def fill_density_features(
    fields: Ints2D, class_counts: Ints2D, measures: Doubles2D, sums: Doubles2D, features: Floats2D
) -> None:
    """Write `measures`, `sums` and the density features of each segment."""
    for i in range(len(fields)):
        field, counts, measure, row = fields[i], class_counts[i], measures[i], features[i]
        length = float(field[columns.LENGTH])
        sample_length = min(length, SAMPLE_LENGTH)
        size = length * (1 + (_HAN_WIDTH - 1) * (counts[HAN] / sample_length))
        link_density = min(field[columns.LINK_LENGTH] / length, 1.0)
        measure[SIZE] = size
        measure[_UNLINKED_SIZE] = unlinked_size = size * (1 - link_density)
        measure[PROSE_SIZE] = unlinked_size * (unlinked_size > _PROSE_SIZE_THRESHOLD)
        measure[_HAS_IMAGE], measure[_HAS_CONTROL] = field[columns.IMAGE_COUNT] > 0, field[columns.CONTROL_COUNT] > 0
        measure[_IS_HEADING], measure[_ENDS_SENTENCE] = (
            field[columns.STYLE] & flags.LEVEL_MASK > 0,
            counts[LAST_CLASS] == STOP,
        )
        for k in range(MEASURE_COUNT):
            sums[i + 1, k] = sums[i, k] + measure[k]
        row[0], row[1] = math.log(size) / 2 - 1.5, min(size / 200, 2.0)
        row[2], row[3], row[4] = link_density, link_density > 0.8, min(field[columns.EMPHASIS_LENGTH] / length, 1.0)
        for k in range(4):
            row[5 + k] = min(counts[COMMA + k] / sample_length * (15 * length / size), 1.0)
        for k, character_class in enumerate((DIGIT, UPPER, OTHER)):
            row[9 + k] = counts[character_class] / sample_length * 2
        for k, character_class in enumerate((STOP, COLON, SYMBOL)):
            row[12 + k] = counts[LAST_CLASS] == character_class


@jit_kernel
def fill_position_features(sums: Doubles2D, headline_index: int, features: Floats2D, column: int) -> None:
    """Write the unlinked size and the link density in windows before and after each segment, then its position."""
    n = len(features)
    log_total = math.log(sums[n, SIZE] + 1) / 3 - 3
    for i in range(n):
        row = features[i, column:]
        for k in range(4):
            radius = _DENSITY_RADII[k % 2]
            start, end = (max(i - radius, 0), i) if k < 2 else (i + 1, min(i + 1 + radius, n))
            size = sums[end, SIZE] - sums[start, SIZE]
            unlinked_size = sums[end, _UNLINKED_SIZE] - sums[start, _UNLINKED_SIZE]
            row[k], row[4 + k] = math.log(1 + unlinked_size) / 4 - 1, (size - unlinked_size) / (size + 1)
        row[8], row[11] = i / n, log_total
        for k in range(_UNLINKED_SIZE, PROSE_SIZE + 1):
            row[8 + k] = sums[i, k] / (sums[n, k] + 1)
        _fill_headline_features(row[12:], i, i + 1, sums, headline_index)


@jit_kernel
def fill_structure_features(
    fields: Ints2D,
    measures: Doubles2D,
    path_ids: Ints,
    path_counts: Ints,
    path_sums: Doubles2D,
    heading_indices: Ints,
    features: Floats2D,
    column: int,
) -> None:
    """Write each segment's markup, and the sizes on its DOM path. `path_sums` is zeroed, with a row per path ID."""
    totals, heading_index = path_sums[-1], 0
    for i in range(len(fields)):
        path = path_sums[path_ids[i]]
        for k in range(3):
            path[k] += measures[i, k]
            totals[k] += measures[i, k]
    for i in range(len(fields)):
        field, row, path = fields[i], features[i, column:], path_sums[path_ids[i]]
        for k in range(len(_STYLE_FLAGS)):
            row[k] = field[columns.STYLE] & _STYLE_FLAGS[k] > 0
        level = field[columns.STYLE] & flags.LEVEL_MASK
        heading_indices[i] = heading_index = i if level else heading_index
        row[9], row[10], row[11] = level == 1, level == 2, level > 2
        row[12], row[13] = field[columns.IS_TABLE], field[columns.CONTINUES]
        for k in range(4):
            row[14 + k] = math.log(1 + field[columns.ELEMENT_COUNT + k]) / 2
        row[18] = math.log(path_counts[i]) / 3
        for k in range(3):
            row[19 + k] = path[k] / (totals[k] + 1)
        row[22], row[23] = path[_UNLINKED_SIZE] / path[SIZE], math.log(path[SIZE] / path_counts[i]) / 4


@jit_kernel
def fill_container_features(
    starts: Ints,
    ends: Ints,
    segment_parents: Ints,
    peer_counts: Ints,
    measures: Doubles2D,
    sums: Doubles2D,
    headline_index: int,
    direct_prose_sizes: Doubles,
    features: Floats2D,
) -> None:
    max_direct_size = 0.0
    for i in range(len(measures)):
        direct_prose_sizes[segment_parents[i]] += measures[i, PROSE_SIZE]
        max_direct_size = max(max_direct_size, direct_prose_sizes[segment_parents[i]])
    for i in range(len(starts)):
        row, first, last, totals = features[i], sums[starts[i]], sums[ends[i]], sums[-1]
        count, size = ends[i] - starts[i], last[SIZE] - first[SIZE]
        for k in range(3):
            row[k] = math.log(1 + last[k] - first[k]) / 6
            row[3 + k] = (last[k] - first[k]) / (totals[k] + 1)
        for k in range(_UNLINKED_SIZE, PROSE_SIZE + 1):
            row[5 + k] = (last[k] - first[k]) / size
        row[8], row[11] = math.log(count) / 4, math.log(peer_counts[i]) / 2
        row[9], row[10] = direct_prose_sizes[i] / (max_direct_size + 1), direct_prose_sizes[i] / size
        row[12], row[13] = first[_UNLINKED_SIZE] / (totals[_UNLINKED_SIZE] + 1), math.log(1 + size / count) / 3 - 1
        for k in range(_HAS_IMAGE, MEASURE_COUNT):
            row[11 + k] = (last[k] - first[k]) / count * 2
        _fill_headline_features(row[18:], starts[i], ends[i], sums, headline_index)


@jit_subroutine
def _fill_headline_features(row: Array, start: int, end: int, sums: Array, headline_index: int) -> None:
    """Write where the segments from `start` to `end` are relative to the headline, unless `headline_index` is -1."""
    if headline_index >= 0:
        row[0], row[1], row[2] = end <= headline_index, start > headline_index, start <= headline_index < end
        row[3] = math.log(1 + abs(start - headline_index)) / 4
        row[4] = math.log(1 + abs(sums[start, _UNLINKED_SIZE] - sums[headline_index + 1, _UNLINKED_SIZE])) / 8
