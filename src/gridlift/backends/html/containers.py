"""Groups the elements of a page into containers, each of which encloses several segments."""

from typing import NamedTuple

import numpy as np

from gridlift.datamodel.array_types import Array, Ints, Ints2D
from gridlift.jit import jit_kernel

START, END, HINT_START, HINT_END, PATH_ID = range(5)
"""The columns of a hint range: the segments that an element encloses, the position of its hint, and its DOM path."""


class Containers(NamedTuple):
    """Container `i` is the elements that enclose exactly `segments[starts[i]:ends[i]]`, at least two segments.

    They are in post-order (inner before outer). The last covers the whole page, even if that has a single segment.
    """

    starts: Array
    ends: Array
    path_ids: Array
    parents: Array
    """The index of the next enclosing container. The last is its own parent."""
    segment_parents: Array
    """For each segment, the index of its innermost container."""
    hint_owners: Array
    """For each hint range, the index of its one segment, or the number of segments plus that of its container."""


def build_containers(segment_count: int, hint_ranges: Array) -> Containers:
    columns = np.zeros((4, len(hint_ranges) + 1), np.int64)
    segment_parents, hint_owners = np.empty(segment_count, np.int64), np.empty(len(hint_ranges), np.int64)
    count = _group_ranges(hint_ranges, columns, segment_parents, hint_owners)
    starts, ends, path_ids, parents = columns[:, :count]
    return Containers(starts, ends, path_ids, parents, segment_parents, hint_owners)


@jit_kernel
def _group_ranges(ranges: Ints2D, columns: Ints2D, segment_parents: Ints, hint_owners: Ints) -> int:
    """Return the number of containers."""
    starts, ends, path_ids, parents = columns[0], columns[1], columns[2], columns[3]
    count = 0
    for i in range(len(ranges)):
        start, end = ranges[i, START], ranges[i, END]
        hint_owners[i] = start
        if end - start > 1:
            if not count or starts[count - 1] != start or ends[count - 1] != end:
                count += 1
            starts[count - 1], ends[count - 1], path_ids[count - 1] = start, end, ranges[i, PATH_ID]
            hint_owners[i] = len(segment_parents) + count - 1
    ends[count] = len(segment_parents)
    for container in range(count, -1, -1):
        parents[container] = segment_parents[starts[container]] if container < count else count
        for segment in range(starts[container], ends[container]):
            segment_parents[segment] = container
    return count + 1
