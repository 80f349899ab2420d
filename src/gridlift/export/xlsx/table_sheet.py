"""Writes one table to a worksheet."""

import datetime
from decimal import Decimal

from xlsxwriter.utility import xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from gridlift.datamodel.table import Cell, Table
from gridlift.errors import OutputError
from gridlift.export.formatting import NUMERIC_TYPES, format_location, format_unit_line, get_title, group_check_messages
from gridlift.export.scaling import compute_rescaled_values
from gridlift.export.xlsx.styles import (
    BOLD_WIDTH_FACTOR,
    INDEX_SHEET_NAME,
    PADDING,
    Styles,
    apply_sheet_defaults,
    count_wrapped_lines,
    measure_text_width,
    set_row_height,
    truncate_text,
    write_line,
    write_link,
)

GRID_START_ROW = 3
"""The first row of the grid: below the title, the source line, and a blank row that delimits the data region."""

# Excel's limits.
MAX_ROWS, _MAX_COLS = 1_048_576, 16_384
_MAX_DIGITS, _MAX_EXPONENT = 15, 307
_MIN_DATE = "1900-03-01"  # Earlier dates are off by one, because Excel treats 1900 as a leap year.

# First characters that make Excel parse typed input as a number or formula; and the length from which old editions
# display text in format @ as ####.
_AUTO_CONVERTED_PREFIXES = frozenset("0123456789=+-@")
_TEXT_FORMAT_LENGTH_LIMIT = 256

# In digit widths. Text wraps beyond these widths; a number cannot wrap, and would display as ####.
_MIN_WIDTH, _HEADER_WRAP_WIDTH, _TEXT_WRAP_WIDTH = 8, 26, 52
_MAX_INDENT = 4
# A table longer than one screen freezes its header, unless the header would fill much of the screen.
_SCREEN_ROWS, _MAX_FROZEN_ROWS = 25, 3
# A wider table is printed in landscape orientation.
_MAX_PORTRAIT_WIDTH = 100


def write_table(sheet: Worksheet, styles: Styles, table: Table, file: str) -> None:
    n_rows, n_cols = table.n_rows, table.n_cols
    if GRID_START_ROW + n_rows + len(table.notes) >= MAX_ROWS or n_cols > _MAX_COLS:
        raise OutputError(
            f"table {table.id} has {n_rows:,} rows and {n_cols:,} columns, over the Excel limit; save it as csv"
        )
    sheet.write_string(0, 0, truncate_text(get_title(table) or f"Table {table.id}"), styles.get_format("title"))
    write_link(sheet, 1, 0, f"← {INDEX_SHEET_NAME}", styles.get_format("link"), INDEX_SHEET_NAME)
    sheet.write_string(
        1,
        1,
        truncate_text("   ·   ".join(filter(None, [format_unit_line(table), format_location(table, file)]))),
        styles.get_format("muted"),
    )

    widths = _compute_column_widths(table, n_cols)
    overflow = _write_grid(sheet, styles, table, n_rows)
    row = GRID_START_ROW + n_rows + 1
    for line in table.notes + overflow:
        row = write_line(sheet, row, line, styles.get_format("muted"))

    for col, width in enumerate(widths):
        sheet.set_column(col, col, width)
    _fit_row_heights(sheet, table, widths)
    apply_sheet_defaults(sheet)
    sheet.ignore_errors({"number_stored_as_text": f"A1:{xl_rowcol_to_cell(GRID_START_ROW + n_rows, n_cols - 1)}"})
    if sum(widths) > _MAX_PORTRAIT_WIDTH:
        sheet.set_landscape()
    if n_rows > _SCREEN_ROWS and 0 < table.header_rows <= _MAX_FROZEN_ROWS:
        sheet.freeze_panes(GRID_START_ROW + table.header_rows, 0)
        sheet.repeat_rows(GRID_START_ROW, GRID_START_ROW + table.header_rows - 1)


def _write_grid(sheet: Worksheet, styles: Styles, table: Table, n_rows: int) -> list[str]:
    """Write the cells of `table`, and return the overflow of texts that exceed the cell length limit."""
    roles = [row.role for row in table.rows] or ["header" if r < table.header_rows else "data" for r in range(n_rows)]
    numeric_columns = {col for col, column in enumerate(table.columns) if column.type in NUMERIC_TYPES}
    indents = _compute_indent_levels(table)
    check_messages, rescaled_values = group_check_messages(table), compute_rescaled_values(table)
    overflow = []
    for cell in table.cells:
        row, col, role = GRID_START_ROW + cell.row, cell.col, roles[cell.row]
        comment = check_messages.get((cell.row, col))
        style_names = role, "bold" if cell.bold else "", "failed" if comment else ""
        # A date in a section row is a heading. Stored as a number, it would be right-aligned like data.
        number, code = (None, "") if role == "section" and cell.type == "date" else _convert_to_excel_number(cell)
        if is_rescaled := number is not None and (cell.row, col) in rescaled_values:
            number, code = float(rescaled_values[cell.row, col]), "General"
        if number is not None and styles.register_number_format(code):
            style = styles.get_format(*style_names, code=code)
            if cell.marks or is_rescaled:
                comment = "\n".join(filter(None, [comment, f"Printed as {cell.text}"]))
        else:
            number = None
            is_numeric = col in numeric_columns and (cell.type in NUMERIC_TYPES or cell.type == "empty")
            align = "right" if is_numeric and role != "header" else ""
            # Format @ keeps a code such as 000585 as text, even after the user edits the cell.
            code = (
                "@" if cell.text[:1] in _AUTO_CONVERTED_PREFIXES and len(cell.text) < _TEXT_FORMAT_LENGTH_LIMIT else ""
            )
            style = styles.get_format(
                *style_names, "wrap", align, code=code, indent=indents.get(cell.row, 0) if col == 0 else 0
            )
        if cell.row_span > 1 or cell.col_span > 1:
            sheet.merge_range(row, col, row + cell.row_span - 1, col + cell.col_span - 1, "", style)
        if number is not None:
            sheet.write_number(row, col, number, style)
        elif cell.text:
            text = truncate_text(cell.text)
            sheet.write_string(row, col, text, style)
            if len(text) < len(cell.text):
                overflow += [f"{xl_rowcol_to_cell(row, col)} continues:", cell.text[len(text) :]]
        else:
            sheet.write_blank(row, col, None, style)
        if comment:
            sheet.write_comment(row, col, truncate_text(comment), {"x_scale": 2.4, "author": "gridlift"})
    return overflow


def _convert_to_excel_number(cell: Cell) -> tuple[float | None, str]:
    """Return the numeric value of `cell` and its format code. The value is None if Excel cannot store it exactly."""
    value = cell.value
    if cell.type in ("number", "percent") and isinstance(value, Decimal):
        if len(cell.text) > _MAX_DIGITS and len(str(value).split("E")[0].replace(".", "").strip("-0")) > _MAX_DIGITS:
            return None, ""
        if abs(value.adjusted()) > _MAX_EXPONENT:
            return None, ""
        if cell.type == "percent":
            return float(value.scaleb(-2)), cell.format or "0.00%"
        return float(value), cell.format or "General"
    if cell.type == "date" and isinstance(value, str) and len(value) == len(_MIN_DATE) and value >= _MIN_DATE:
        days = datetime.date.fromisoformat(value) - datetime.date(1899, 12, 30)
        return days.days, 'yyyy"年"m"月"d"日"' if "年" in cell.text else "yyyy-mm-dd"
    return None, ""


def _compute_indent_levels(table: Table) -> dict[int, int]:
    """Return the indent level of the first cell of each body row: the rank of its printed indent."""
    printed_indents = {cell.row: round(cell.indent) for cell in table.cells if cell.col == 0 and cell.text}
    body_indents = {row: indent for row, indent in printed_indents.items() if row >= table.header_rows}
    distinct_indents = sorted(set(body_indents.values()))
    # Centered labels have arbitrary indents, which do not indicate a hierarchy.
    return (
        {row: distinct_indents.index(indent) for row, indent in body_indents.items()}
        if len(distinct_indents) <= _MAX_INDENT
        else {}
    )


def _compute_column_widths(table: Table, n_cols: int) -> list[float]:
    non_empty_cols = {cell.col for cell in table.cells if cell.text} | {0}
    widths = [float(_MIN_WIDTH if col in non_empty_cols else PADDING) for col in range(n_cols)]
    spanning_cells = []
    for cell in table.cells:
        if cell.text:
            line = max(cell.text.split("\n"), key=measure_text_width) if "\n" in cell.text else cell.text
            width = measure_text_width(line) * BOLD_WIDTH_FACTOR + PADDING
            if cell.type == "date":
                width = max(width, len(_MIN_DATE) + PADDING)
            elif cell.type not in ("number", "percent"):
                limit = _HEADER_WRAP_WIDTH if cell.row < table.header_rows else _TEXT_WRAP_WIDTH
                width = min(width, limit * cell.col_span if cell.row < table.header_rows else limit)
            if cell.col_span > 1:
                spanning_cells.append((cell, width))
            elif width > widths[cell.col]:
                widths[cell.col] = width
    for cell, width in spanning_cells:
        cols = range(cell.col, cell.col + cell.col_span)
        missing_width = max(0.0, width - sum(widths[col] for col in cols))
        for col in cols:
            widths[col] += missing_width / cell.col_span
    return widths


def _fit_row_heights(sheet: Worksheet, table: Table, widths: list[float]) -> None:
    """Set row heights. Excel does not autofit rows with merged cells, and LibreOffice may not autofit any."""
    line_counts: dict[int, float] = {}
    for cell in table.cells:
        if cell.text and cell.type not in ("number", "percent", "date"):
            line_count = (
                count_wrapped_lines(cell.text, sum(widths[cell.col : cell.col + cell.col_span])) / cell.row_span
            )
            for row in range(cell.row, cell.row + cell.row_span) if line_count > 1 else ():
                line_counts[row] = max(line_counts.get(row, 0), line_count)
    for row, line_count in line_counts.items():
        set_row_height(sheet, GRID_START_ROW + row, line_count)
