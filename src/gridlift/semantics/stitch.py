"""Stitches the parts of a table that continues across pages or page columns."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from gridlift.datamodel.document import Block
from gridlift.datamodel.table import Cell, Table
from gridlift.semantics.cell_grid import Grid, get_row_cells
from gridlift.semantics.column_alignment import (
    ColumnAlignment,
    align_columns,
    compute_column_edges,
    make_identity_alignment,
)
from gridlift.semantics.continuation_evidence import (
    can_follow_grand_total,
    compute_serial_step,
    find_first_serial,
    has_different_header,
    have_different_periods,
    have_same_column_types,
    is_grand_total,
    is_marker_row,
    is_title_row,
    normalize_row_text,
    sort_header_characters,
)
from gridlift.semantics.grid_editing import make_adjacent_blank_cell, reindex_cells, remap_columns
from gridlift.semantics.headers import count_header_rows, has_numbers
from gridlift.semantics.locale_inference import LocaleConventions
from gridlift.semantics.split_rows import estimate_font_size, find_split_cell, is_split_cell, is_split_row, join_text
from gridlift.semantics.value_parser import NUMERIC_TYPES, reset_to_text
from gridlift.semantics.wide_tables import WideTable

# Only this many rows around a break are examined, so that the cost of a stitch is independent of the table length.
_CONTEXT_ROWS = 30
_MAX_HEADER_ROWS = 8


class Marker(IntEnum):
    """How explicitly the text between two parts says that the second continues the first."""

    NONE = 0
    GENERIC = 1
    """续表, `continued` or the repeated caption. Under a note's heading, that may refer to the note."""
    TITLE = 2
    """The table's own number, or its own title with a continuation mark."""


class StitchedTable:
    """A table to which further parts can be appended."""

    def __init__(self, table: Table, grid: Grid) -> None:
        self.table, self.grid = table, grid
        self.title_blocks: Sequence[Block] = ()
        """The blocks above the first part on its page."""
        self._wide_table = WideTable(grid)
        self._edges: list[float] | None = None
        self._header_row_count: int | None = None
        self._grand_total_count = 0
        self._scanned_row_count = 0

    def try_append_part(
        self, part: Table, grid: Grid, marker: Marker, font_size: float, conventions: LocaleConventions
    ) -> bool:
        """Append `part` and return True if it continues the rows of this table."""
        if self._wide_table.has_incomplete_panel():
            return False
        previous_edges, next_edges = self._edges or compute_column_edges(self.grid), compute_column_edges(grid)
        if previous_edges is None or next_edges is None:
            return False
        has_marker_row = is_marker_row(grid[0])
        rows = grid[has_marker_row:]
        if rows and have_different_periods(self.grid[:_CONTEXT_ROWS], rows[:_CONTEXT_ROWS]):
            return False
        repeated_count = self._count_repeated_rows(rows)
        if not repeated_count and marker == Marker.TITLE and (section_rows := self._split_section_header(rows)):
            rows, repeated_count = section_rows, self._count_header_rows()
        if not repeated_count and (separated_rows := self._split_fused_header(rows, conventions)):
            rows, repeated_count = separated_rows, self._count_header_rows()
        marker = Marker(max(marker, has_marker_row))
        is_ruled = self.table.parts[-1].method == "rules" == part.parts[0].method
        if repeated_count and len(previous_edges) == len(next_edges):
            alignment: ColumnAlignment | None = make_identity_alignment(next_edges)
        else:
            alignment = align_columns(previous_edges, next_edges, is_ruled, allow_sparse=marker == Marker.TITLE)
        if alignment is None:
            return False
        n_cols = len(alignment.edges) - 1
        body = rows[repeated_count:]
        start_row = min(max(self._count_header_rows(), len(self.grid) - _CONTEXT_ROWS), len(self.grid) - 1)
        previous_rows = remap_columns(self.grid[start_row:], alignment.previous_edge_indices, n_cols, is_ruled)
        next_rows = remap_columns(body[:_CONTEXT_ROWS], alignment.next_edge_indices, n_cols, is_ruled)
        is_continuation = (
            self._is_included_in_total(body)
            if repeated_count and len(previous_edges) == len(next_edges) and body and marker != Marker.TITLE
            else None
        )
        if is_continuation is None:
            has_same_rulings = is_ruled and len(previous_edges) == len(next_edges)
            is_continuation = not body or self._is_continuation(
                previous_rows, next_rows, bool(repeated_count), marker, has_same_rulings
            )
        if not is_continuation:
            return False
        if n_cols != len(self.grid[0]):
            self.grid = remap_columns(self.grid, alignment.previous_edge_indices, n_cols, is_ruled)
            reindex_cells(self.grid, 0)
        previous_row_count = len(self.grid)
        self._append_rows(
            remap_columns(body, alignment.next_edge_indices, n_cols, is_ruled), font_size, is_ruled, conventions
        )
        self._wide_table.record_left_part(grid, len(body), len(self.grid) - previous_row_count)
        self.table.parts += part.parts
        self._edges = alignment.edges
        return True

    def try_append_columns(self, part: Table, grid: Grid, marker: Marker, page_width: float) -> bool:
        """Append `part` and return True if it has further columns of the rows of this table."""
        is_appended = self._wide_table.try_append_part(grid, marker == Marker.TITLE, page_width)
        if is_appended:
            self.table.parts += part.parts
        return is_appended

    def try_merge_block(self, block: Block, font_size: float, conventions: LocaleConventions) -> bool:
        """Append `block`, the first text of a page, to the split cell that it continues. Return False if none."""
        cell = find_split_cell(block, self.grid[-1], estimate_font_size(self.grid[-_CONTEXT_ROWS:], font_size))
        if cell is not None:
            _append_cell_text(cell, block.text, conventions)
        return cell is not None

    def finalize_cells(self) -> None:
        if len(self.table.parts) > 1:
            self.grid = self._wide_table.join_panels(self.grid)
            self.table.cells = [
                cell for row_index, row in enumerate(self.grid) for cell in get_row_cells(row, row_index)
            ]

    def _count_header_rows(self) -> int:
        if self._header_row_count is None or len(self.grid) < 2 * _MAX_HEADER_ROWS:
            self._header_row_count = count_header_rows(self.grid[:_CONTEXT_ROWS])
        return self._header_row_count

    def _count_repeated_rows(self, rows: Grid) -> int:
        """Return the number of leading `rows` that repeat the table's header."""
        top_rows = self.grid[:_MAX_HEADER_ROWS]
        # A title row above the header need not be repeated.
        title_row_count = int(
            len(top_rows) > 1
            and top_rows[0][0] is top_rows[0][-1]
            and bool(rows)
            and normalize_row_text(rows[0]) != normalize_row_text(top_rows[0])
        )
        repeated_count = 0
        for row, header_row in zip(rows, top_rows[title_row_count:], strict=False):
            if normalize_row_text(row) != normalize_row_text(header_row):
                break
            repeated_count += 1
        header_row_count = self._count_header_rows() - title_row_count
        if repeated_count >= header_row_count:
            # Equal rows below the header are data that recurs by coincidence, unless they contain no numbers.
            while repeated_count > max(header_row_count, 1) and (
                has_numbers(rows[repeated_count - 1]) or not any(c.text for c in rows[repeated_count - 1][1:])
            ):
                repeated_count -= 1
            return (
                0
                if header_row_count <= 0 and repeated_count and has_numbers(rows[0]) and len(self.grid) == 1
                else repeated_count
            )
        part_header_count = count_header_rows(rows) if rows else 0
        if part_header_count and sort_header_characters(rows[:part_header_count]) == sort_header_characters(
            top_rows[title_row_count : title_row_count + header_row_count]
        ):
            return part_header_count  # The same text, divided into rows differently.
        return repeated_count if part_header_count <= repeated_count else 0

    def _split_section_header(self, rows: Grid) -> Grid | None:
        """Return `rows` with the corner of a repeated header as a row of its own, or None if the header differs.

        A balance sheet has 资产 in the corner of its first page, and 负债和股东权益 in that of its second.
        """
        count = self._count_header_rows()
        if not 0 < count < len(rows) or not 1 < len(rows[0]) == len(self.grid[0]):
            return None
        pairs = zip(rows[:count], self.grid, strict=False)
        corner = next((row[0] for row in rows[:count] if row[0].text), None)
        if corner is None or any(normalize_row_text(row[1:]) != normalize_row_text(other[1:]) for row, other in pairs):
            return None
        return [
            *rows[:count],
            [corner, *(make_adjacent_blank_cell(cell) for cell in rows[count - 1][1:])],
            *rows[count:],
        ]

    def _split_fused_header(self, rows: Grid, conventions: LocaleConventions) -> Grid | None:
        """Return `rows` with the repeated header separated from a split row that no ruling divides it from, or None."""
        header_row_count = self._count_header_rows()
        if (
            not 0 < header_row_count <= len(rows)
            or len(rows[0]) != len(self.grid[0])
            or len(self.grid) == header_row_count
        ):
            return None
        pairs = list(zip(self.grid[header_row_count - 1], rows[header_row_count - 1], strict=True))
        if not all(
            header_cell.text and cell.text.startswith(header_cell.text) and cell.col_span == 1
            for header_cell, cell in pairs
        ):
            return None
        remainders = [
            Cell(0, cell.col, text=cell.text[len(header_cell.text) :].strip(), page=cell.page, bbox=cell.bbox)
            for header_cell, cell in pairs
        ]
        conventions.notation.parse_cells(remainders)
        # Otherwise it is a different header, such as `Sales 2020` after `Sales`.
        continues_text_cells = all(
            self.grid[-1][remainder.col].type == "text" for remainder in remainders if remainder.text
        )
        return (
            [*rows[:header_row_count], remainders, *rows[header_row_count:]]
            if continues_text_cells and not all(remainder.text for remainder in remainders)
            else None
        )

    def _is_included_in_total(self, body: Grid) -> bool | None:
        """Return whether the grand total that ends `body` includes the previous part, or None if it is undetermined."""
        if len(body) < 3 or not is_grand_total(body[-1]):
            return None
        last_row = self.grid[-1]
        has_grand_total = is_grand_total(last_row)
        if not has_grand_total and (self._ends_with_grand_total() or self._grand_total_count):
            return None
        for col, (total, previous_cell) in enumerate(zip(body[-1], last_row, strict=True)):
            if col and total.type == "number" == previous_cell.type and previous_cell.value:
                values: list[Any] = [row[col].value for row in body if row[col].type == "number"]
                carried_amount = values[-1] - sum(values[:-1])
                return (
                    False
                    if not carried_amount
                    else True
                    if has_grand_total and carried_amount == previous_cell.value
                    else None
                )
        return None

    def _is_continuation(
        self, previous_rows: Grid, next_rows: Grid, has_repeated_header: bool, marker: Marker, has_same_rulings: bool
    ) -> bool:
        serial_step, has_marker = compute_serial_step(previous_rows, next_rows), marker != Marker.NONE
        if serial_step == 1 and (has_repeated_header or next_rows[0][0].text.isdecimal()):
            return True
        is_header_only = len(self.grid) <= _MAX_HEADER_ROWS and not any(map(has_numbers, self.grid))
        has_new_header = (
            not has_repeated_header and not is_header_only and has_different_header(previous_rows, next_rows)
        )
        if has_new_header:
            # One grid may contain several tables, each under a title row; a title is never the last row.
            return has_same_rulings and (
                is_title_row(previous_rows[-1])
                or (is_title_row(next_rows[0]) and any(map(is_title_row, previous_rows)))
            )
        if marker == Marker.TITLE:
            return True
        if not has_repeated_header and not is_header_only and not have_same_column_types(previous_rows, next_rows):
            return False
        if serial_step is not None and serial_step <= 0 and find_first_serial(next_rows) == 1 and not has_marker:
            return False
        if self._ends_with_grand_total() and (has_repeated_header or not can_follow_grand_total(next_rows)):
            return not has_repeated_header and has_marker
        return has_marker or not self._has_restarted_labels(next_rows)

    def _ends_with_grand_total(self) -> bool:
        """Return whether the last row is the table's only grand total."""
        for row in self.grid[self._scanned_row_count :]:
            self._grand_total_count += is_grand_total(row)
        self._scanned_row_count = len(self.grid)
        return self._grand_total_count == 1 and is_grand_total(self.grid[-1]) and len(self.grid) > 2

    def _has_restarted_labels(self, next_rows: Grid) -> bool:
        """Return whether `next_rows` repeat the table's first row labels, and so are another copy of the same form."""
        labels = [row[0].text for row in next_rows[:4]]
        if len(set(labels)) < max(len(labels), 2) or next_rows[0][0].type != "text":
            return False
        for start_row in {0, self._count_header_rows()}:
            if labels == [row[0].text for row in self.grid[start_row : start_row + len(labels)]]:
                # Labels that already recur within the table are cyclic.
                return [row[0].text for row in self.grid[start_row : start_row + 4 * _CONTEXT_ROWS]].count(
                    labels[0]
                ) == 1
        return False

    def _append_rows(self, rows: Grid, font_size: float, is_ruled: bool, conventions: LocaleConventions) -> None:
        if not rows:
            return
        if not is_ruled and not rows[0][0].text and (len(rows) == 1 or rows[0][-1] is not rows[1][-1]):
            rows[0] = _narrow_to_text_column(rows[0], self.grid[-1])
        reindex_cells(rows, 0)
        last_row, font_size = self.grid[-1], estimate_font_size(self.grid[-_CONTEXT_ROWS:], font_size)
        merged_cells: dict[int, Cell] = {}
        is_row_split = not self._wide_table.panels and is_split_row(
            self.grid[-_CONTEXT_ROWS:], rows[0], rows[1:_CONTEXT_ROWS], font_size
        )
        for col, (previous_cell, next_cell) in enumerate(zip(last_row, rows[0], strict=True)):
            if next_cell.col != col or previous_cell.col != col or previous_cell.col_span != next_cell.col_span:
                continue
            is_cell_split = is_row_split or (is_ruled and is_split_cell(previous_cell, next_cell, font_size))
            if is_cell_split and next_cell.text:
                if not previous_cell.text:
                    previous_cell.page, previous_cell.bbox = next_cell.page, next_cell.bbox
                _append_cell_text(previous_cell, next_cell.text, conventions)
            if is_cell_split or (
                is_ruled and not next_cell.text and self._is_span_continuation(previous_cell, next_cell, rows)
            ):
                merged_cells[id(next_cell)] = previous_cell
        if merged_cells:
            rows = [[merged_cells.get(id(cell), cell) for cell in row] for row in rows[is_row_split:]]
        start_row = len(self.grid)
        self.grid += rows
        reindex_cells(self.grid, start_row)

    def _is_span_continuation(self, previous_cell: Cell, next_cell: Cell, rows: Grid) -> bool:
        """Return whether the blank `next_cell` at the top of a page continues a spanning cell."""
        if not previous_cell.text or (previous_cell.type in NUMERIC_TYPES and previous_cell.col > 0):
            return False
        if previous_cell.row_span > 1 or next_cell.row_span > 1:
            return True
        is_in_header = len(self.grid) <= _MAX_HEADER_ROWS and not any(map(has_numbers, self.grid))
        if is_in_header and not has_numbers(rows[0]) and any(cell.col_span > 1 for cell in self.grid[-1]):
            return True
        return previous_cell.col == 0 and any(
            row[0].row_span > 1 for row in self.grid[-_CONTEXT_ROWS:] + rows[:_CONTEXT_ROWS]
        )


def _append_cell_text(cell: Cell, text: str, conventions: LocaleConventions) -> None:
    reset_to_text(cell)
    cell.text = join_text(cell.text, text)
    cell.type, cell.value, cell.marks = "empty", None, ()
    conventions.notation.parse_cells([cell])


def _narrow_to_text_column(row: list[Cell], row_above: list[Cell]) -> list[Cell]:
    """Narrow the text cell that ends `row`, and appears to span columns, to the only text column above it."""
    last_cell = row[-1]
    text_cols = [col for col, cell in enumerate(row) if cell is last_cell and row_above[col].type == "text"]
    if last_cell.type != "text" or len(text_cols) != 1:
        return row
    return [
        make_adjacent_blank_cell(cell) if cell is last_cell and col != text_cols[0] else cell
        for col, cell in enumerate(row)
    ]
