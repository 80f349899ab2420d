"""Removes the spacer rows and columns of company filings, and merges separate `$`, `)` and `%` cells into numbers."""

from bisect import bisect_left

from gridlift.backends.table_builder import build_table_from_cells
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, Table
from gridlift.datamodel.text import to_superscript

_PREFIX = compile_lazily(r"(?:(?:US|HK|NT|[ACRS])?[$€£¥￥]|RMB) ?\(?|\(\$?")
_SUFFIX = compile_lazily(r"(?P<sign>%? ?\)? ?%?) ?(?P<mark>\(\w\)|⁽.{1,2}⁾|[*†‡]{1,3})?")
_NUMBER = compile_lazily(r"[^\w\n]{0,4}\d[^\n]{0,30}|[-–—]{1,3}")
_MAX_AFFIX_LENGTH = 6


def remove_spacer_cells(table: Table) -> Table:
    """Return `table` with one column per number and without empty rows or columns."""
    nonempty_cells = [cell for cell in table.cells if cell.text]
    merged_cells = _merge_affix_cells(nonempty_cells)
    columns = _find_required_columns(merged_cells)
    rows = {cell.row for cell in merged_cells}
    if not merged_cells or (
        len(merged_cells) == len(nonempty_cells) and len(columns) == table.n_cols and len(rows) == table.n_rows
    ):
        return table
    min_col = min(cell.col for cell in merged_cells)
    kept_cells = []
    for cell in merged_cells + [cell for cell in table.cells if not cell.text and cell.row in rows]:
        start, end = bisect_left(columns, cell.col), bisect_left(columns, cell.col + cell.col_span)
        if end > start:
            if cell.text and not start:
                cell.indent += cell.col - min_col  # Empty cells before a label act as indentation.
            cell.col, cell.col_span = start, end - start
            kept_cells.append(cell)
    return build_table_from_cells(sorted(kept_cells, key=lambda cell: (cell.row, cell.col)), table.header_rows)


def _merge_affix_cells(cells: list[Cell]) -> list[Cell]:
    """Merge each affix cell into the adjacent number, unless it is in a data column, such as one headed Unit."""
    affix_ids = {id(cell) for cell in cells if len(cell.text) <= _MAX_AFFIX_LENGTH and _is_affix(cell.text)}
    if not affix_ids:
        return cells
    data_columns = {cell.col for cell in cells if cell.col_span == 1 and id(cell) not in affix_ids}
    # `(1)` can also be a negative number: it is a footnote marker only in a column of `)` and `%` cells.
    suffix_columns = {cell.col for cell in cells if id(cell) in affix_ids and cell.text[0] in ")%"} - data_columns
    merged_cells = cells[:1]
    for cell in cells[1:]:
        left = merged_cells[-1]
        if (left.row, left.row_span, left.col + left.col_span) != (cell.row, cell.row_span, cell.col):
            merged_cells.append(cell)
            continue
        if _PREFIX.fullmatch(left.text) and left.col not in data_columns and _is_number(cell):
            left.text, left.bold = left.text + cell.text, cell.bold
        elif id(cell) in affix_ids and _is_number(left) and (suffix := _get_suffix_text(left, cell, suffix_columns)):
            left.text += suffix
        else:
            merged_cells.append(cell)
            continue
        left.col_span += cell.col_span
    return merged_cells


def _is_affix(text: str) -> bool:
    return bool(_PREFIX.fullmatch(text) or _SUFFIX.fullmatch(text))


def _is_number(cell: Cell) -> bool:
    prefix = _PREFIX.match(cell.text)
    return bool(_NUMBER.fullmatch(cell.text, prefix.end() if prefix else 0))


def _get_suffix_text(number_cell: Cell, cell: Cell, suffix_columns: set[int]) -> str | None:
    closes_parenthesis = cell.text[0] == ")" and number_cell.text.count("(") > number_cell.text.count(")")
    match = _SUFFIX.fullmatch(cell.text)
    return (
        match["sign"] + to_superscript(match["mark"] or "")
        if match and (closes_parenthesis or cell.col in suffix_columns)
        else None
    )


def _find_required_columns(cells: list[Cell]) -> list[int]:
    """Return a minimal set of column indices such that every cell covers at least one."""
    columns: list[int] = []
    for end, start in sorted({(cell.col + cell.col_span, cell.col) for cell in cells}):
        if not columns or columns[-1] < start:
            columns.append(end - 1)
    return columns
