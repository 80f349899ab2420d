"""Sorts the regions of a page in reading order, using only their geometry."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

from msgspec import Struct

OVERLAP_TOLERANCE = 2.0
"""The overlap in points up to which two regions count as disjoint."""
MIN_SECTION_GAP = 22.0
"""The full-width vertical gap in points after which a new column layout may start: about two blank lines."""
MAX_REGIONS = 400
"""More regions are the labels of a map, which has no columns."""
REFERENCES_TITLES = frozenset(("references", "reference", "bibliography", "literature cited", "参考文献"))

_TOP_LEFT = attrgetter("top", "x0")
_STARTS = attrgetter("x0"), attrgetter("top")


class PositionedItem(Struct, gc=False):
    x0: float
    top: float
    x1: float
    bottom: float
    item: int
    """The index of the block or table."""
    keep_with_next: bool
    """True for a heading or caption, which belongs with the next region."""
    starts_references: bool
    """True for the heading of a reference list, which may start new columns below those of the text."""


def sort_by_reading_order(regions: Sequence[PositionedItem]) -> list[PositionedItem]:
    """Sort `regions` in horizontal bands, top to bottom. Bands that share a gutter are sorted column by column."""
    if not 2 <= len(regions) <= MAX_REGIONS:
        return sorted(regions, key=_TOP_LEFT)
    bands = _split_at_gaps(regions, 1)
    if len(bands) == len(regions):
        return [band[0] for band in bands]
    sorted_regions: list[PositionedItem] = []
    start = 0
    while start < len(bands):
        stop = _find_columns_end(bands, start)
        section = bands[start] if stop == start + 1 else list(chain.from_iterable(bands[start:stop]))
        sorted_regions += _sort_columns(section) if len(section) > 1 else section
        start = stop
    return sorted_regions


def _sort_columns(regions: list[PositionedItem]) -> list[PositionedItem]:
    columns = _split_at_gaps(regions, 0)
    if len(columns) > 1:
        return [region for column in columns for region in sort_by_reading_order(column)]
    # No gap separates the regions, as when a figure extends into the next column. Remove the topmost ones and retry.
    regions = sorted(regions, key=_TOP_LEFT)
    for split_index in range(1, len(regions)):
        if len(_split_at_gaps(regions[split_index:], 0)) > 1 or len(_split_at_gaps(regions[split_index:], 1)) > 1:
            return regions[:split_index] + sort_by_reading_order(regions[split_index:])
    return regions


def _find_columns_end(bands: list[list[PositionedItem]], start: int) -> int:
    """Return the index of the first band that does not continue the columns that begin at `start`."""
    stop = start + 1
    section = bands[start]
    if stop < len(bands) and _is_later_column_heading(section, bands[stop]):
        section, stop = section + bands[stop], stop + 1
    if len(section) == 1 or len(_split_at_gaps(section, 0)) == 1:
        return stop
    while stop < len(bands) and not _starts_reference_columns(bands, stop):
        columns = _split_at_gaps(section + bands[stop], 0)
        if len(columns) == 1 or _is_new_section(section, bands[stop], len(columns)):
            break
        section, stop = section + bands[stop], stop + 1
    while stop < len(bands) and stop > start + 1 and len(bands[stop - 1]) == 1 and bands[stop - 1][0].keep_with_next:
        stop -= 1
    return stop


def _is_later_column_heading(band: list[PositionedItem], next_band: list[PositionedItem]) -> bool:
    """Return whether `band` is the heading of a later column in `next_band`, whose first column starts lower."""
    if len(band) > 1 or len(next_band) == 1 or not band[0].keep_with_next:
        return False
    columns = _split_at_gaps(next_band, 0)
    return any(abs(column[0].x0 - band[0].x0) < OVERLAP_TOLERANCE for column in columns[1:])


def _starts_reference_columns(bands: list[list[PositionedItem]], index: int) -> bool:
    """Return whether band `index` is only the heading of a reference list that fills several columns below it."""
    if len(bands[index]) > 1 or not bands[index][0].starts_references:
        return False
    return len(_split_at_gaps(list(chain.from_iterable(bands[index : index + 3])), 0)) > 1


def _is_new_section(section: list[PositionedItem], band: list[PositionedItem], column_count: int) -> bool:
    """Return whether `band` follows a wide gap and reduces the column count, like text after a row of authors."""
    gap = band[0].top - max([region.bottom for region in section])
    return gap > MIN_SECTION_GAP and len(_split_at_gaps(section, 0)) > column_count


def _split_at_gaps(regions: Sequence[PositionedItem], axis: int) -> list[list[PositionedItem]]:
    """Split `regions` at the gaps along `axis`: 0 yields columns, 1 yields bands."""
    groups: list[list[PositionedItem]] = []
    max_end = -1e9
    for region in sorted(regions, key=_STARTS[axis]):
        if (region.top if axis else region.x0) >= max_end - OVERLAP_TOLERANCE:
            groups.append([region])
        else:
            groups[-1].append(region)
        if (end := region.bottom if axis else region.x1) > max_end:
            max_end = end
    return groups
