"""Converts the markup of a data table to a `Table`."""

from msgspec.structs import replace

from gridlift.backends.html.icon_cells import read_icon_text
from gridlift.backends.html.segments import BOLD, MarkupCell, MarkupTable, TextSegment
from gridlift.backends.html.spacer_cells import remove_spacer_cells
from gridlift.backends.table_builder import build_table_from_rows
from gridlift.datamodel.table import Cell


def build_table_segments(markup_table: MarkupTable, segments: list[TextSegment], start: int) -> list[TextSegment]:
    """Return the replacement for `segments[start:]`: one segment for the table, then its nested data tables."""
    text_segments = [segment for segment in segments[start:] if segment.table is None]
    nested_tables = [segment for segment in segments[start:] if segment.table is not None]
    rows: list[list[Cell]] = []
    header_rows = 0
    for tag, group in sorted(markup_table.row_groups, key=lambda group: group[0] == "tfoot"):
        for row_index, row in enumerate(group):
            if header_rows == len(rows) and (tag == "thead" or _is_header_row(row)):
                header_rows += 1
            rows.append([_build_cell(cell, segments, len(group) - row_index) for cell in row])
    if not text_segments or not any(rows):
        return segments[start:]
    table = build_table_from_rows(rows, header_rows if header_rows < len(rows) else 0)
    markup_table.gap_count = len(table.cells) - sum(map(len, rows))
    table = remove_spacer_cells(table)
    table.caption = (
        " ".join(segments[index].text for index in markup_table.caption_indices if segments[index].table is None)
        or None
    )
    table_segment = replace(
        text_segments[0],
        text=" ".join(segment.text for segment in text_segments),
        link_length=sum(segment.link_length for segment in text_segments),
        continues_previous=False,
        inline_flags=0,
        table=table,
    )
    return [table_segment, *nested_tables]


def _is_header_row(row: list[MarkupCell]) -> bool:
    """Return whether all non-empty cells of `row` are `th`. Empty cells, such as the corner, are ignored."""
    return {cell.is_header for cell in row if cell.end > cell.start} == {True}


def _build_cell(markup_cell: MarkupCell, segments: list[TextSegment], remaining_rows: int) -> Cell:
    # A span is clamped to its row group, and 0 means "to the end of the group".
    row_span = markup_cell.row_span if 0 < markup_cell.row_span < remaining_rows else remaining_rows
    cell = Cell(0, 0, row_span, markup_cell.col_span)
    cell.indent = markup_cell.indent
    lines: list[str] = []
    for segment in segments[markup_cell.start : markup_cell.end]:
        if segment.table is None:
            if not lines:
                cell.bold = markup_cell.is_header or segment.style & BOLD > 0
            lines.append(segment.list_marker + segment.text)
    cell.text = "\n".join(lines) if markup_cell.icon_parent is None else read_icon_text(markup_cell.icon_parent)
    return cell
