"""Derives the headers, column types, units and checks of a complete table."""

from collections.abc import Sequence

from gridlift.datamodel.table import Cell, Column, Row, Table, Unit, UnitLine
from gridlift.semantics.cell_grid import Grid
from gridlift.semantics.checks import check_ragged_rows, check_serial_numbers, check_types
from gridlift.semantics.column_context import refine_cells
from gridlift.semantics.header_bands import split_header_bands
from gridlift.semantics.headers import (
    count_header_rows,
    count_row_header_cols,
    find_form_keys,
    has_numbers,
    infer_column_type,
    is_inner_header,
    is_serial_column,
)
from gridlift.semantics.identifiers import convert_identifiers_to_text, is_identifier_label
from gridlift.semantics.labels import join_lines, parse_label
from gridlift.semantics.period_assignment import assign_periods
from gridlift.semantics.row_hierarchy import TableLine, assign_parents, is_section_header
from gridlift.semantics.table_context import is_metadata_line
from gridlift.semantics.totals import check_totals
from gridlift.semantics.unit_assignment import assign_form_units, assign_units
from gridlift.semantics.unit_lines import find_unit_line, may_state_unit
from gridlift.semantics.value_parser import NUMERIC_TYPES, reset_to_text

# The first rows are sufficient to determine the orientation of a table.
_SAMPLE_ROWS = 16


def analyze_table(
    table: Table, grid: Grid, unit_override: Unit | None = None, *, is_header_known: bool = False
) -> Unit | None:
    """Set the columns, rows, kind and checks of `table`, whose cells must be parsed. Return the unit of its amounts.

    `unit_override` replaces every unit line, in `table` and in its `context`; `table.unit` is then its printed form.
    With `is_header_known`, `table.header_rows` is not detected even if 0.
    """
    override_line = unit_override and UnitLine(table.unit or "", unit_override)
    if not table.header_rows and (keys := find_form_keys(grid)):
        first_cell, own_line = grid[0][0], None
        if first_cell is grid[0][-1] and (unit_line := find_unit_line(first_cell.text)):
            own_line = UnitLine(*unit_line)
            reset_to_text(first_cell, "label")
        refine_cells(table, grid)
        return _analyze_form(table, grid, keys, override_line or own_line)
    if not table.header_rows and not is_header_known:
        table.header_rows = count_header_rows(grid)
    own_line = _build_columns(table, grid)
    refine_cells(table, grid)
    body = grid[table.header_rows :]
    columns: list[Sequence[Cell]] = list(zip(*body, strict=True)) if body else [() for _ in grid[0]]
    mixed_cols = _assign_column_types(table, columns)
    column_types = [column.type for column in table.columns]
    table.header_cols = table.header_cols or count_row_header_cols(grid, table.header_rows, column_types)
    first_column_header = table.columns[0].path[-1] if table.columns[0].path else ""
    has_serial_column = (
        column_types[0] in ("number", "text")
        and len(column_types) > 1
        and is_serial_column(columns[0][:4], first_column_header)
    )
    numeric_cols = [
        col
        for col in range(max(table.header_cols, has_serial_column), len(column_types))
        if column_types[col] in NUMERIC_TYPES
    ]
    lines = _build_rows(table, grid, numeric_cols, has_serial_column)
    bands = split_header_bands(table, grid)
    declared_unit = assign_units(table, grid, bands, override_line or own_line or _find_body_unit_line(lines))
    assign_periods(table, grid, bands)
    _classify_table(table, lines, numeric_cols, declared_unit)
    if numeric_cols:
        check_totals(table, grid, lines, numeric_cols)
    if mixed_cols and table.kind != "by_column":
        check_types(table, columns, grid, mixed_cols)
    check_ragged_rows(table, grid, lines)
    if has_serial_column:
        check_serial_numbers(table, columns[0])
    return declared_unit


def _build_columns(table: Table, grid: Grid) -> UnitLine | None:
    """Set `table.columns` with their header paths. Return the table's unit line if a header cell is one."""
    own_line = None
    paths: list[tuple[str, ...]] = [()] * len(grid[0])
    for cell in table.cells:
        if cell.row >= table.header_rows:
            break
        if not cell.text:
            continue
        reset_to_text(cell, "label")
        row = grid[cell.row]
        is_only_cell = cell.col_span > 1 and all(other is cell or not other.text for other in row[1:])
        if (
            (cell.col == 0 or is_only_cell)
            and (unit_line := find_unit_line(cell.text))
            and _is_table_wide_unit(table, grid, cell, unit_line[1])
        ):
            own_line = UnitLine(*unit_line)
            if len(cell.text) <= len(unit_line[0]) + 4:
                continue
        name = join_lines(str(cell.value))
        cell_above = grid[cell.row - 1][cell.col]
        is_wrapped = (
            cell.row
            and cell_above.text
            and cell_above.col_span == cell.col_span
            and (cell_above.text[-1] == "," or name[0] in "(（")
        )
        for col in range(cell.col, cell.col + cell.col_span):
            path = paths[col]
            paths[col] = (*path[:-1], f"{path[-1]} {name}") if is_wrapped and path else (*path, name)
    table.columns = [Column(path) for path in paths]
    return own_line


def _find_body_unit_line(lines: list[TableLine]) -> UnitLine | None:
    """Return the unit line that is printed between the header and the first numbers, if it is the only one."""
    for position, line in enumerate(lines[:2]):
        texts = {cell.text for cell in line.cells} - {""}
        if len(texts) != 1 or has_numbers(line.cells):
            break
        if may_state_unit(text := texts.pop()) and (unit_line := find_unit_line(text)) and unit_line[1].scale > 1:
            other_sections = (other.cells[0].text for other in lines[position + 1 :] if not other.has_values)
            return (
                UnitLine(*unit_line) if is_metadata_line(text) or not any(map(may_state_unit, other_sections)) else None
            )
    return None


def _is_table_wide_unit(table: Table, grid: Grid, cell: Cell, unit: Unit) -> bool:
    """Return whether the `unit` in `cell` applies to all columns, as `(in millions)` does and `(m)` does not."""
    is_group_unit = cell.col > 2 and any(
        (row[cell.col].col, row[cell.col].col_span) == (cell.col, cell.col_span) for row in grid[: cell.row]
    )
    if is_group_unit and any(line.unit.scale != unit.scale for line in table.context.unit_lines[:1]):
        return False  # The columns before its group have the unit that was stated earlier.
    return cell.col_span > 1 or unit.scale > 1 or "位" in cell.text


def _assign_column_types(table: Table, columns: list[Sequence[Cell]]) -> list[int]:
    """Set the type of each column, and return the indices of the columns with mixed types."""
    mixed_cols = []
    for col, (column, cells) in enumerate(zip(table.columns, columns, strict=True)):
        types = {cell.type for cell in cells}
        types.discard("empty")
        if "number" in types or "range" in types:
            has_identifier_label = bool(column.path) and is_identifier_label(column.path[-1])
            if has_identifier_label or "text" in types:
                convert_identifiers_to_text(cells, has_identifier_label)
                types = {cell.type for cell in cells} - {"empty"}
        if len(types) > 1:
            column.type = infer_column_type([cell for cell in cells if cell.col == col])
            mixed_cols.append(col)
        elif types and (cells[0].col == col or any(cell.col == col and cell.text for cell in cells)):
            column.type = types.pop()
    return mixed_cols


def _build_rows(table: Table, grid: Grid, numeric_cols: list[int], has_serial_column: bool) -> list[TableLine]:
    """Set `table.rows` with their roles and paths, and return the body rows as lines."""
    header_rows, header_cols = table.header_rows, table.header_cols
    table.rows = rows = [Row(role="header") for _ in range(header_rows)]
    lines, row_headers = [], []
    for row_index in range(header_rows, len(grid)):
        cells = grid[row_index]
        row_header = cells[0]
        if header_cols > 1 or has_serial_column:
            label_cells = [cell for cell in cells[: max(header_cols, 1)] if cell.text]
            # Total may be in any row header column, with a missing-value marker in the others.
            label_cells = [cell for cell in label_cells if cell.type != "empty"] or [row_header]
            row_header = label_cells[-1]
        row = Row()
        last_cell = cells[-1]
        has_values = (bool(last_cell.text) and last_cell.col >= header_cols) or any(
            c.text and c.col >= header_cols for c in cells[header_cols:]
        )
        label = parse_label(_get_label_text(row_header))
        if not has_values:
            if row_header.text and header_cols and is_section_header(label, row_header):
                row.role = "section"
        elif numeric_cols and is_inner_header(grid, row_index, header_rows, numeric_cols):
            row.role, has_values = "header", False
            for cell in cells:
                if cell.text and cell.row == row_index:
                    reset_to_text(cell, "label")
        rows.append(row)
        row_headers.append(row_header)
        lines.append(TableLine(row_index, label, cells, has_values))
    if header_cols and lines:
        assign_parents(lines, row_headers)
        _set_row_paths(table, lines, row_headers)
    return lines


def _set_row_paths(table: Table, lines: list[TableLine], row_headers: list[Cell]) -> None:
    rows, header_cols = table.rows, table.header_cols
    group_cells: list[Cell] = []
    for line, row_header in zip(lines, row_headers, strict=True):
        row = rows[line.index]
        if row.role == "header":
            continue
        if header_cols == 1:
            path: tuple[str, ...] = (_get_label_text(row_header),) if row_header.text else ()
        else:
            # A group label is printed once and left blank in the following rows.
            header_cells = list(line.cells[:header_cols])
            leading_blank_count = next((col for col, cell in enumerate(header_cells) if cell.text), 0)
            group_cells = (
                group_cells[:leading_blank_count] + header_cells[leading_blank_count:]
                if group_cells and line.label.total_kind != "grand"
                else header_cells
            )
            path = tuple([_get_label_text(c) for col, c in enumerate(group_cells) if c.text and c.col == col])
        if line.parent is not None:
            parent_path = rows[line.parent.index].path
            if not line.parent.has_values and line.has_values and rows[line.parent.index].role != "header":
                rows[line.parent.index].role = "section"
            path = (
                parent_path + path
                if header_cols == 1
                else parent_path + tuple(name for name in path if name not in parent_path)
            )
        row.path = path
        # `Total cholesterol` is not a total, so the totals check decides the role of such labels.
        if line.has_values and line.label.total_kind in ("grand", "sub"):
            row.role = "total"


def _get_label_text(cell: Cell) -> str:
    return join_lines(str(cell.value) if cell.marks and cell.type == "text" else cell.text)


def _classify_table(table: Table, lines: list[TableLine], numeric_cols: list[int], declared_unit: Unit | None) -> None:
    data_columns = table.columns[table.header_cols :]
    if not table.header_cols or not table.header_rows or len(data_columns) < 2:
        return
    rows = [line for line in lines[:_SAMPLE_ROWS] if line.has_values]
    unit_row_count = sum(table.rows[line.index].unit is not None for line in rows)
    if unit_row_count * 2 > len(rows) and not any(column.unit not in (None, declared_unit) for column in data_columns):
        table.kind = "by_column"
    elif len({column.type for column in data_columns}) == 1 or not numeric_cols:
        types_by_row = [{cell.type for cell in line.cells[table.header_cols :]} - {"empty"} for line in rows]
        uniform_row_types = [types.pop() for types in types_by_row if len(types) == 1]
        non_numeric_count = uniform_row_types.count("text") + uniform_row_types.count("date")
        if len(uniform_row_types) >= 0.8 * len(rows) and len(uniform_row_types) > non_numeric_count >= max(
            1, len(uniform_row_types) / 5
        ):
            table.kind = "by_column"
        elif len(numeric_cols) == len(data_columns) and _is_single_quantity(data_columns, declared_unit):
            table.kind = "matrix"
    elif (
        declared_unit is not None
        and numeric_cols
        and all(c.type in NUMERIC_TYPES or is_identifier_label("".join(c.path)) for c in data_columns)
    ):
        table.kind = "matrix"


def _is_single_quantity(columns: list[Column], declared_unit: Unit | None) -> bool:
    """Return whether `columns` are values of one dimension, such as years, rather than different properties."""
    if len({column.unit for column in columns}) > 1 or not all(column.path for column in columns):
        return False
    has_shared_header = len({column.path[0] for column in columns}) == 1
    are_periods = all(any(map(str.isdigit, column.path[-1][:2] + column.path[-1][-2:])) for column in columns)
    return (
        declared_unit is not None
        or has_shared_header
        or are_periods
        or any(parse_label(c.path[-1]).total_kind == "grand" for c in columns)
    )


def _analyze_form(table: Table, grid: Grid, keys: list[Cell], own_line: UnitLine | None) -> Unit | None:
    table.kind = "form"
    table.header_cols = 1
    table.rows = [Row() for _ in grid]
    pairs = []
    for key in keys:
        row = grid[key.row]
        name, value = _get_label_text(key), row[key.col + key.col_span]
        if not table.rows[key.row].path:
            table.rows[key.row].path = (name,)
            group_cell = row[0]
            if group_cell is not key and group_cell.text:
                table.rows[key.row].path = (group_cell.text, name)
                reset_to_text(group_cell, "label")
        reset_to_text(key, "label")
        if is_identifier_label(name):
            convert_identifiers_to_text([value], has_identifier_label=True)
        elif value.type != "text":
            pairs.append((name, value))
    table.columns = [Column(type=infer_column_type(cells)) for cells in zip(*grid, strict=True)]
    if len(grid[0]) > 2:
        return assign_form_units(table, pairs, own_line)
    # A form with one key in each row is read like a table without a header.
    bands = split_header_bands(table, grid)
    assign_periods(table, grid, bands)
    return assign_units(table, grid, bands, own_line)
