"""Distinguishes data tables from tables used for layout, menus, forms or calendars."""

from bisect import bisect_left
from collections import Counter
from functools import cache
from itertools import accumulate, chain, islice
from math import log1p
from operator import attrgetter, itemgetter
from pathlib import Path

import numpy as np

from gridlift.backends.html.segments import BOLD, CONTROL, LEVEL_MASK, MarkupCell, MarkupTable, TextSegment
from gridlift.datamodel.lazy_pattern import compile_lazily

WEIGHTS_PATH = Path(__file__).with_name("table_kind.npz")

# The first rows are enough to classify a table, and the limit keeps the cost constant for long tables.
_MAX_SAMPLED_ROWS = 32
_MAX_SAMPLED_SEGMENTS = 40
# The content of wide tables is sampled from fewer rows: those that hold this many cells, and at least a calendar.
_SAMPLED_CELL_COUNT, _MIN_SAMPLED_ROWS = 80, 8
# Measured in UTF-8 bytes, so that a Han character counts about as much as a short word.
_LONG_CELL_BYTES = 250
_DATA_NAMES = compile_lazily(
    r"data|wikitable|infobox|spec|pric|compar|stat|tablepress|striped|bordered|attrib|block-table|sortable|grid"
)
_LAYOUT_NAMES = compile_lazily(
    r"presentation|layout|nav|menu|foot|head|calend|kalend|form|search|login|toc|post|pag|[a-z]mbox"
)
_NUMBER = compile_lazily(r"[^\w]{0,3}\d[\d\W]*\w{0,3}\W?")
_DAYS = frozenset(f"{day:0{width}}" for day in range(1, 32) for width in (1, 2))


def is_data_table(table: MarkupTable, segments: list[TextSegment]) -> bool:
    features = compute_table_features(table, segments)
    return features is not None and bool(compute_logit(_load_weights(), np.array(list(features.values()))) > 0)


def has_multiple_cells(table: MarkupTable, segments: list[TextSegment]) -> bool:
    """Return whether a table of a document (which has no layout tables) is kept. A single cell is a text box."""
    return sum(len(row) for _, rows in table.row_groups for row in rows) > 1


def compute_logit(weights: dict[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    """Return the logit that the table is a data table, from a network with one hidden layer."""
    return np.maximum(features @ weights["hidden"] + weights["hidden_bias"], 0) @ weights["out"] + weights["out_bias"]


def compute_table_features(table: MarkupTable, segments: list[TextSegment]) -> dict[str, float] | None:
    """Return the features of `table`, or None if it has fewer than two non-empty cells."""
    nonempty_rows = (row for _, rows in table.row_groups for row in rows if any(c.end > c.start for c in row))
    markup_rows = list(islice(nonempty_rows, _MAX_SAMPLED_ROWS))
    rows = [[cell for cell in row if cell.end > cell.start] for row in markup_rows]
    cell_counts = list(accumulate(map(len, rows), initial=0))
    if cell_counts[-1] < 2:
        return None
    sampled_rows = rows[: max(bisect_left(cell_counts, _SAMPLED_CELL_COUNT), _MIN_SAMPLED_ROWS)]
    grid = [[_CellContent(cell, segments) for cell in row] for row in sampled_rows]
    return (
        _compute_layout_features(table, markup_rows, rows)
        | _compute_content_features(grid)
        | _compute_lexical_features(table, grid)
    )


class _CellContent:
    __slots__ = (
        "byte_count",
        "content_type",
        "has_heading",
        "has_nested_table",
        "is_bold",
        "line_count",
        "link_density",
        "text",
    )

    def __init__(self, cell: MarkupCell, segments: list[TextSegment]) -> None:
        self.line_count = cell.end - cell.start
        first_segment = segments[cell.start]
        text, link_length, style, self.has_nested_table = (
            first_segment.text,
            first_segment.link_length,
            first_segment.style,
            first_segment.table is not None,
        )
        if self.line_count > 1:
            for segment in segments[cell.start + 1 : min(cell.end, cell.start + _MAX_SAMPLED_SEGMENTS)]:
                text += segment.text[:_LONG_CELL_BYTES]
                link_length += segment.link_length
                style |= segment.style
                self.has_nested_table |= segment.table is not None
        self.text = text
        self.byte_count = len(text[: 8 * _LONG_CELL_BYTES].encode(errors="replace"))
        self.link_density = min(link_length / len(text), 1.0)
        self.is_bold = cell.is_header or bool(first_segment.style & BOLD)
        self.has_heading = bool(style & LEVEL_MASK)
        if cell.control_count or style & CONTROL:
            self.content_type = "control"
        elif self.link_density > 0.7:
            self.content_type = "link"
        elif self.byte_count > _LONG_CELL_BYTES:
            self.content_type = "prose"
        else:
            self.content_type = "number" if self.byte_count < 30 and _NUMBER.fullmatch(text) else "words"


def _compute_layout_features(
    table: MarkupTable, markup_rows: list[list[MarkupCell]], rows: list[list[MarkupCell]]
) -> dict[str, float]:
    all_cells = list(chain.from_iterable(markup_rows))
    control_cell_count = len([cell for cell in all_cells if cell.control_count])
    widths = [len(row) for row in rows]
    modal_width, modal_count = max(Counter(widths).items(), key=itemgetter(1))
    multi_cell_row_count = sum(width > 1 for width in widths)
    return {
        "rows": log1p(len(rows)),
        "one_row": len(rows) == 1,
        "columns": log1p(modal_width),
        "one_column": max(widths) == 1,
        "full_rows": log1p(min(multi_cell_row_count, 8)),
        "is_grid": multi_cell_row_count > 1,
        "full_row_fraction": multi_cell_row_count / len(rows),
        "regular_rows": modal_count / len(rows),
        "filled": sum(widths) / len(all_cells),
        "spanning": len([cell for cell in all_cells if cell.col_span != 1 or cell.row_span != 1]) / len(all_cells),
        "header_row": widths[0] > 1 and all(cell.is_header for cell in rows[0]),
        "any_header": any(map(attrgetter("is_header"), all_cells)),
        "thead": table.row_groups[0][0] == "thead",
        "caption": bool(table.caption_indices),
        "border": table.has_border,
        "inner_tables": min(table.nested_table_count, 2),
        "images": len([cell for cell in all_cells if cell.image_count]) / len(all_cells),
        "controls": control_cell_count / len(all_cells),
        "any_control": control_cell_count > 0,
    }


def _compute_content_features(grid: list[list[_CellContent]]) -> dict[str, float]:
    cells = [cell for row in grid for cell in row]
    cell_count, sizes = len(cells), [cell.byte_count for cell in cells]
    type_counts = Counter([cell.content_type for cell in cells])
    vertical_pairs = [
        pair
        for above, below in zip(grid[len(grid) > 2 :], grid[1 + (len(grid) > 2) :], strict=False)
        if len(above) == len(below) > 1
        for pair in zip(above, below, strict=True)
    ]
    return {
        f"{content_type}_cells": type_counts[content_type] / cell_count
        for content_type in ("control", "link", "prose", "number", "words")
    } | {
        "linked_text": sum([cell.link_density * cell.byte_count for cell in cells]) / sum(sizes),
        "plain_top_row": sum(cell.link_density == 0 for cell in grid[0]) / len(grid[0]) * (len(grid[0]) > 1),
        "bold_top_row": len(grid[0]) > 1 and all(cell.is_bold for cell in grid[0]),
        "bold_first_column": sum([len(row) > 1 and row[0].is_bold and not row[1].is_bold for row in grid]) / len(grid),
        "mean_size": log1p(sum(sizes) / cell_count),
        "largest_size": log1p(max(sizes)),
        "largest_fraction": max(sizes) / sum(sizes),
        "max_lines": log1p(max([cell.line_count for cell in cells])),
        "multiline_cells": sum([cell.line_count > 2 for cell in cells]) / cell_count,
        "headings": any([cell.has_heading for cell in cells]),  # noqa: C419
        "has_nested_table": any([cell.has_nested_table for cell in cells]),  # noqa: C419
        "type_consistency": sum([a.content_type == b.content_type for a, b in vertical_pairs])
        / (len(vertical_pairs) + 1),
        "size_consistency": sum(
            [min(a.byte_count, b.byte_count) / max(a.byte_count, b.byte_count) for a, b in vertical_pairs]
        )
        / (len(vertical_pairs) + 1),
    }


def _compute_lexical_features(table: MarkupTable, grid: list[list[_CellContent]]) -> dict[str, float]:
    texts = [cell.text for row in grid for cell in row]
    names = table.hints.lower()
    days = [int(text) for text in texts if text in _DAYS]
    has_month_grid = len(days) >= 28 and max(map(len, grid)) in (7, 8) and len(set(days)) >= 28
    return {
        "data_name": bool(_DATA_NAMES.search(names)),
        "layout_name": bool(_LAYOUT_NAMES.search(names)),
        "presentation": "presentation" in names,
        "calendar": has_month_grid and len(days) > 0.6 * len(texts),
        "labels": sum([len(row) == 2 and row[0].text[-1] in ":：" for row in grid]) / len(grid),
        "bullets": sum([len(text) < 3 and not text[0].isalnum() for text in texts]) / len(texts),
        "bulleted_rows": sum([len(row) == 2 and len(row[0].text) < 4 and not row[0].text.isalnum() for row in grid])
        / len(grid),
    }


@cache
def _load_weights() -> dict[str, np.ndarray]:
    return dict(np.load(WEIGHTS_PATH))
