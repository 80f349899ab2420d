"""Ruling lines sorted for binary search, in upright coordinates (in which the text reads left to right)."""

from typing import NamedTuple

import numpy as np

from gridlift.backends.ruling_lines import find_lower_bound
from gridlift.datamodel.array_types import Array, Floats2D
from gridlift.jit import jit_kernel, jit_subroutine
from gridlift.layout.sorting import fill_sort_order

_MAX_SEARCH_STEPS = 200
"""The most ruling lines examined per search. A table needs fewer; the limit avoids quadratic time on maps."""


class RulingIndex(NamedTuple):
    """Rows of position, start and end, sorted by position."""

    horizontal: Array
    vertical: Array


_EMPTY_INDEX = RulingIndex(np.empty((0, 3), np.float32), np.empty((0, 3), np.float32))
_ROTATIONS = {
    90: ([1, 2, 3, 0], np.array([1, -1, 1, -1], np.float32)),
    180: ([2, 3, 0, 1], np.array([-1, -1, -1, -1], np.float32)),
    270: ([3, 0, 1, 2], np.array([-1, 1, -1, 1], np.float32)),
}


def rotate_bboxes(bboxes: Array, angle: int) -> Array:
    """Rotate displayed `bboxes` to the upright coordinates of text at `angle`, a multiple of 90. `-angle` undoes it."""
    if not angle:
        return bboxes
    sides, signs = _ROTATIONS[angle % 360]
    return np.ascontiguousarray(bboxes[:, sides] * signs)


def build_ruling_index(rulings: Array) -> RulingIndex:
    return RulingIndex(*_split_by_orientation(rulings)) if len(rulings) else _EMPTY_INDEX


@jit_kernel
def _split_by_orientation(rulings: Floats2D) -> tuple[Array, Array]:
    positions, order = np.empty(len(rulings)), np.empty(len(rulings), np.int64)
    for index, ruling in enumerate(rulings):
        positions[index] = ruling[int(ruling[1] == ruling[3])]
    fill_sort_order(positions, order)
    lines, counts = np.empty((2, len(rulings), 3), np.float32), np.zeros(2, np.int64)
    for i in order:
        axis = int(rulings[i, 1] != rulings[i, 3])
        line = lines[axis, counts[axis]]
        line[0], line[1], line[2] = positions[i], rulings[i, axis], rulings[i, 2 + axis]
        counts[axis] += 1
    return lines[0, : counts[0]], lines[1, : counts[1]]


@jit_subroutine
def find_crossed_line(lines: Array, start: float, stop: float, offset: float) -> int:
    """Return the index of the first line crossed from `start` to `stop`, in either direction, at `offset`; or -1."""
    step = 1 if stop >= start else -1
    i = find_lower_bound(lines, start) - (step < 0)
    for _ in range(_MAX_SEARCH_STEPS):
        if not 0 <= i < len(lines) or (lines[i, 0] - stop) * step > 0:
            break
        if lines[i, 1] <= offset <= lines[i, 2]:
            return i
        i += step
    return -1
