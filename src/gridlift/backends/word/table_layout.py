"""Assigns grid columns to the cells of a Word table. Most rows have the shape of another, and share its layout."""

from itertools import accumulate
from operator import attrgetter
from typing import Any

from gridlift.backends.word.intermediate import IntermediateRow, IntermediateTable, is_blank

# Cell edges declared per row differ by rounding error. No real column is as narrow as this quarter of a point.
EDGE_TOLERANCE_TWIPS = 5

RowLayout = list[tuple[int, int, int, bool]]
"""For each displayed cell: its index in the row, its column, its column span, and whether it merges upward."""

_RowKey = tuple[Any, ...]
"""Whether a row is right-aligned, its first edge, and then the shape of each cell."""

_get_width = attrgetter("width")


def lay_out_rows(table: IntermediateTable) -> list[RowLayout]:
    keys: list[_RowKey] = [(row.is_right_aligned, row.first_edge, *row.shapes) for row in table.rows]
    edges = {key: list(accumulate(map(_get_width, key[2:]), initial=key[1])) for key in set(keys)}
    if table.uses_twips:
        edges = _snap_edges_to_columns(edges)
    layouts: dict[_RowKey, RowLayout] = {}
    return [
        layouts.get(key) or _lay_out_row(row, edges[key], key, layouts)
        for row, key in zip(table.rows, keys, strict=True)
    ]


def _lay_out_row(row: IntermediateRow, edges: list[int], key: _RowKey, layouts: dict[_RowKey, RowLayout]) -> RowLayout:
    """Return the layout of `row`, and add it to `layouts` unless it depends on the row's content."""
    layout = layouts[key] = []
    next_col = 0
    for index, shape in enumerate(row.shapes):
        col, end_col = edges[index], edges[index + 1]
        if col < next_col:
            col = next_col
        if end_col <= col:  # A cell without width gets a column only if it has content.
            layouts.pop(key, None)
            if is_blank(row.contents[index]):
                continue
            end_col = col + 1
        if shape.merges_left and layout:
            first_index, first_col, _, merges_up = layout[-1]
            layout[-1] = first_index, first_col, end_col - first_col, merges_up
        else:
            layout.append((index, col, end_col - col, shape.merges_up))
        next_col = end_col
    return layout


def _snap_edges_to_columns(edges: dict[_RowKey, list[int]]) -> dict[_RowKey, list[int]]:
    """Return `edges`, given in twips, as column indices of a common grid."""
    # A right-aligned row declares its edges as if it were left-aligned.
    if right_aligned_keys := [key for key in edges if key[0] and key[2:]]:
        right_edge = max(edges[key][-1] for key in right_aligned_keys)
        edges |= {key: [edge + right_edge - edges[key][-1] for edge in edges[key]] for key in right_aligned_keys}
    columns: dict[int, int] = {}
    cluster_start, col = None, -1
    for edge in sorted(set().union(*edges.values())):
        if cluster_start is None or edge - cluster_start > EDGE_TOLERANCE_TWIPS:
            cluster_start, col = edge, col + 1
        columns[edge] = col
    return {key: list(map(columns.__getitem__, row_edges)) for key, row_edges in edges.items()}
