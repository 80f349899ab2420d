"""CSV for Excel: UTF-8 with a byte order mark, and with text escaped so that it is not run as a formula."""

import csv
import io

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, Table
from gridlift.export.formatting import format_label, format_unit_line
from gridlift.export.scaling import has_printed_suffix
from gridlift.export.table_set import TableSet

# Spreadsheets evaluate text that starts with these characters, also in full width. Dashes alone mean "no value".
_FORMULA = compile_lazily(r"(?!-+\Z)(?:\s*[-+=@－＋＝＠]|[\t\r])")


def render_tables(table_set: TableSet) -> bytes:
    """Return a single table as rows only, or several in sequence, each with its title, unit and notes."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    if len(table_set.tables) == 1:
        writer.writerows(_build_rows(table_set.tables[0][1]))
    else:
        for file, table in table_set.tables:
            writer.writerows(
                [escape_formula(line)] for line in (format_label(table, file), format_unit_line(table)) if line
            )
            writer.writerows(_build_rows(table))
            writer.writerows([escape_formula(note)] for note in table.notes)
            writer.writerow([])
    return buffer.getvalue().encode("utf-8-sig")


def escape_formula(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def _build_rows(table: Table) -> list[list[str]]:
    empty_row = [""] * table.n_cols
    rows = [empty_row.copy() for _ in range(table.n_rows)]
    for cell in table.cells:
        rows[cell.row][cell.col] = _format_cell(cell)
    return rows


def _format_cell(cell: Cell) -> str:
    """Return a number unformatted, unless that would drop a footnote mark or a unit printed in `cell`."""
    if cell.type == "number" and not cell.marks:
        has_own_currency = cell.unit is not None and (cell.format or "").startswith('"')
        if not (has_own_currency or has_printed_suffix(cell)):
            return f"{cell.value:f}"
    elif cell.type == "percent" and not cell.marks:
        return f"{cell.value:f}%"
    return cell.text and escape_formula(cell.text)
