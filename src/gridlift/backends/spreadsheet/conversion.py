"""Converts the intermediate representation of a workbook to blocks and tables."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from gridlift.backends.spreadsheet.adjacent_tables import split_adjacent
from gridlift.backends.spreadsheet.own_workbook import remove_navigation
from gridlift.backends.spreadsheet.sheet import MAX_ROWS, Sheet, Workbook, format_column_name, format_reference
from gridlift.backends.spreadsheet.sheet_rows import SheetRow, get_extent, group_rows, is_date, is_note
from gridlift.backends.spreadsheet.stacked_tables import split_stacked
from gridlift.backends.spreadsheet.visible_cells import VisibleCells
from gridlift.backends.table_builder import build_table_from_cells, check_gap_count
from gridlift.datamodel.document import Block, Failure, PageContent
from gridlift.datamodel.pattern_cache import compile_cached
from gridlift.datamodel.table import Cell, Table

_DEFAULT_SHEET_NAME = compile_cached(
    r"(?:sheet|工作表|tabelle|feuille?|hoja|foglio|planilha|blad|лист|シート) ?\d*", re.I
)
# Tables are split into stacked and adjacent ones this many times. A dashboard needs three.
_MAX_SPLIT_DEPTH = 8
_MAX_LISTED_NAMES = 8


def build_page_content(workbook: Workbook) -> PageContent:
    workbook.check_text_length()
    metadata = {key: value.strip() for key, value in workbook.properties.items() if value.strip()}
    content = PageContent(None, title=metadata.pop("title", None), metadata=metadata)
    sheets = remove_navigation([sheet for sheet in workbook.sheets if sheet.cells or sheet.text_boxes])
    gap_count = 0
    for sheet in sheets:
        content.failures += _report_uncalculated_cells(sheet)
        converter = _SheetConverter(sheet, gap_count)
        if len(sheets) > 1 or not _DEFAULT_SHEET_NAME.fullmatch(sheet.name):
            content.items.append(Block("heading", sheet.name.strip() or "Sheet", level=1))
        content.items += converter.convert_sheet()
        content.failures += _report_hidden_cells(sheet, converter.visible)
        gap_count = converter.gap_count
    if names := [repr(sheet.name) for sheet in workbook.sheets if sheet.is_hidden]:
        content.failures.append(Failure(None, _describe_hidden("sheet", names)))
    return content


class _SheetConverter:
    def __init__(self, sheet: Sheet, gap_count: int) -> None:
        self._sheet_name, self.visible, self.gap_count = sheet.name, VisibleCells(sheet), gap_count
        self._text_boxes = deque(sheet.text_boxes)

    def convert_sheet(self) -> Iterator[Block | Table]:
        yield from self._convert_cells(self.visible.cells, 0)
        yield from self._take_text_boxes(MAX_ROWS)

    def _take_text_boxes(self, visible_row: int) -> Iterator[Block]:
        """Yield the remaining text boxes that start above `visible_row`."""
        while self._text_boxes and self.visible.row_axis.count_visible(self._text_boxes[0][0]) < visible_row:
            yield Block("paragraph", self._text_boxes.popleft()[1])

    def _convert_cells(self, cells: list[Cell], depth: int) -> Iterator[Block | Table]:
        for rows in split_stacked(group_rows(cells)):
            if depth < _MAX_SPLIT_DEPTH and (cell_groups := split_adjacent(rows)):
                for group in cell_groups:
                    yield from self._convert_cells(group, depth + 1)
            else:
                yield from self._convert_rows(rows)

    def _convert_rows(self, rows: list[SheetRow]) -> Iterator[Block | Table]:
        """Yield the one table in `rows`, if any, and the lines around it."""
        table_rows = [row for row in rows if not row.is_line]
        if not table_rows:
            yield from _convert_lines(rows)
            return
        extent = get_extent(table_rows)
        start = next(index for index, row in enumerate(rows) if not row.is_line)
        stop = next(index for index in range(len(rows), 0, -1) if not rows[index - 1].is_line)
        while start and _is_header_line(rows, start - 1, extent):
            start -= 1
        while stop < len(rows) and _is_last_row(rows[stop], extent):
            stop += 1
        cells = [cell for row in rows[start:stop] if not row.is_line or row.left < extent.stop for cell in row.cells]
        if len(cells) == 1:
            yield from _convert_lines(rows)
            return
        side_lines = [row for row in rows[start:stop] if row.is_line and row.left >= extent.stop]
        yield from _convert_lines(rows[:start])
        yield from self._take_text_boxes(rows[start].index)
        yield self._build_table(cells, rows[start:stop], extent)
        yield from _convert_lines(rows[stop:] + side_lines)

    def _build_table(self, cells: list[Cell], rows: list[SheetRow], extent: range) -> Table:
        get_row, get_col = self.visible.row_axis.get_sheet_index, self.visible.col_axis.get_sheet_index
        left = min([extent.start, *(row.left for row in rows if row.is_line)])
        bottom = max(cell.row + cell.row_span for cell in rows[-1].cells)
        first_reference = format_reference(get_row(rows[0].index), get_col(left))
        last_reference = format_reference(get_row(bottom - 1), get_col(extent.stop - 1))
        table = build_table_from_cells(cells)
        table.parts[0].sheet, table.parts[0].cell_range = self._sheet_name, f"{first_reference}:{last_reference}"
        self.gap_count += len(table.cells) - len(cells)
        check_gap_count(self.gap_count)
        return table


def _is_header_line(rows: list[SheetRow], index: int, extent: range) -> bool:
    """Return whether the line `rows[index]`, above a table in the columns `extent`, is a header and not a title."""
    row, row_below = rows[index], rows[index + 1]
    cell = row.cells[0]
    if row_below.gap or len(row.cells) > 1 or is_note(cell) or cell.col not in extent:
        return False
    if len(extent) == 1:
        return not row_below.is_line
    if cell.col == extent.start or row.right > extent.stop:
        return False
    # A title is often centered by hand, so without a merged range a header must be in the last column.
    return cell.col_span > 1 or (
        row.right == extent.stop and cell.bold == row_below.cells[-1].bold and not is_date(cell)
    )


def _is_last_row(row: SheetRow, extent: range) -> bool:
    """Return whether the line `row`, below a table in the columns `extent`, is a row whose other cells are blank."""
    cell = row.cells[0]
    return not row.gap and len(row.cells) == 1 == cell.col_span and cell.col in extent and not is_note(cell)


def _convert_lines(rows: list[SheetRow]) -> list[Block]:
    """Return a paragraph for each line of text in a cell. A label such as `Unit:` is joined with the next cell."""
    texts: list[str] = []
    for row in rows:
        for index, cell in enumerate(row.cells):
            if index and texts and texts[-1].endswith((":", "：")) and not {":", "："} & {*cell.text}:
                texts[-1] += " " * texts[-1].endswith(":") + cell.text
            else:
                # A title, a date and a unit are often set apart by spaces within one cell.
                texts += re.split(r"\n|[ \u3000]{3,}(?=\d{4}\s*年|[^\s:：]{1,8}[:：])", cell.text)
    return [Block("paragraph", text) for text in texts if text]


def _report_uncalculated_cells(sheet: Sheet) -> list[Failure]:
    references = [format_reference(cell.row, cell.col) for cell in sheet.uncalculated_cells]
    if not references:
        return []
    subject = ("the formula in {} has" if len(references) == 1 else "the formulas in {} have").format(
        _join_names(references)
    )
    return [Failure(None, f"sheet {sheet.name!r}: {subject} no stored result; recalculate the workbook and save it")]


def _report_hidden_cells(sheet: Sheet, visible: VisibleCells) -> list[Failure]:
    row_names = [str(row + 1) for row in sorted(visible.omitted_rows)]
    col_names = list(map(format_column_name, sorted(visible.omitted_cols)))
    return [
        Failure(None, f"sheet {sheet.name!r}: {_describe_hidden(noun, names)}")
        for noun, names in (("row", row_names), ("column", col_names))
        if names
    ]


def _describe_hidden(noun: str, names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"the hidden {noun} {names[0]} was left out; unhide it to extract it"
    return f"the hidden {noun}s {_join_names(names)} were left out; unhide them to extract them"


def _join_names(names: Sequence[str]) -> str:
    remaining_count = len(names) - _MAX_LISTED_NAMES
    return ", ".join(names[:_MAX_LISTED_NAMES]) + (f" and {remaining_count:,} more" if remaining_count > 0 else "")
