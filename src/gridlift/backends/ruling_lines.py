"""Merges drawn line segments into ruling lines, and searches sorted lines."""

import numpy as np

from gridlift.datamodel.array_types import Array, Doubles2D, Floats2D
from gridlift.jit import jit_kernel, jit_subroutine

COLLINEAR_TOLERANCE = 1.2
"""The distance in points up to which parallel segments are collinear, such as the borders of two adjacent cells."""
MAX_GAP = 2.2
"""The gap in points that a ruling line bridges, such as where it crosses another."""
MAX_DASH_GAP = 4.5
"""The gap in points between the dots or dashes of a dashed ruling line."""
MAX_DASH_LENGTH = 7.0
"""The length in points up to which a segment is a dash."""
MIN_RULING_LENGTH = 4.0
"""The length in points below which a merged line is discarded as noise."""


@jit_subroutine
def find_lower_bound(lines: Array, position: float) -> int:
    """Return the index of the first of `lines`, which are sorted by column 0, at or after `position`."""
    low, high = 0, len(lines)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if lines[middle, 0] < position else (low, middle)
    return low


def merge_ruling_segments(segments: Array) -> Array:
    """Merge the thin bboxes `segments` into ruling lines. A tiny one may be a dot, so it is tried on both axes."""
    if not len(segments):
        return segments
    lines, keys = _compute_center_lines(segments)
    lines = lines.take(keys.argsort(), 0)
    return _merge_tracks(lines.take(_assign_tracks(lines).argsort(), 0))


@jit_kernel
def _compute_center_lines(segments: Floats2D) -> tuple[Array, Array]:
    """Return rows of axis (0 horizontal, 1 vertical), position, start and end, and sort keys by axis and position."""
    lines, keys = np.empty((2 * len(segments), 4)), np.empty(2 * len(segments))
    count = 0
    for segment in segments:
        for axis in range(2):
            length, thickness = segment[2 + axis] - segment[axis], segment[3 - axis] - segment[1 - axis]
            if 2 * length >= thickness and (length >= thickness or thickness < MIN_RULING_LENGTH):
                lines[count, 0] = axis
                lines[count, 1] = (segment[1 - axis] + segment[3 - axis]) / 2
                lines[count, 2] = segment[axis]
                lines[count, 3] = segment[2 + axis]
                keys[count] = axis * 1e6 + lines[count, 1]
                count += 1
    return lines[:count], keys[:count]


@jit_kernel
def _assign_tracks(lines: Doubles2D) -> Array:
    """Write the id of each track of collinear `lines` to column 0, and return sort keys by track and start."""
    keys = np.empty(len(lines))
    track, axis, start = 0, -1.0, 0.0
    for i in range(len(lines)):
        if lines[i, 0] != axis or lines[i, 1] - start > COLLINEAR_TOLERANCE:
            track, axis, start = track + 2, lines[i, 0], lines[i, 1]
        lines[i, 0] = track + axis
        keys[i] = track * 1e6 + lines[i, 2]
    return keys


@jit_kernel
def _merge_tracks(lines: Doubles2D) -> Array:
    rulings = np.empty((len(lines), 4), np.float32)
    count = i = 0
    while i < len(lines):
        track, position, start, end = lines[i, 0], lines[i, 1], lines[i, 2], lines[i, 3]
        max_length = previous_length = end - start
        i += 1
        while i < len(lines) and lines[i, 0] == track:
            length = lines[i, 3] - lines[i, 2]
            if lines[i, 2] - end > (MAX_DASH_GAP if max(length, previous_length) <= MAX_DASH_LENGTH else MAX_GAP):
                break
            if length > max_length:
                max_length, position = length, lines[i, 1]
            end, previous_length = max(end, lines[i, 3]), length
            i += 1
        if end - start >= MIN_RULING_LENGTH:
            axis = int(track) % 2
            rulings[count, axis], rulings[count, 2 + axis] = start, end
            rulings[count, 1 - axis] = rulings[count, 3 - axis] = position
            count += 1
    return rulings[:count]
