"""Converts a table to a pandas DataFrame."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from gridlift.datamodel.decimal_context import use_decimal_context
from gridlift.datamodel.table import Cell, Table
from gridlift.export.compound_cells import COMPOUND_FIELDS, COMPOUND_TYPES, get_further_numbers
from gridlift.export.periods import format_period
from gridlift.export.scaling import compute_rescaled_values

# A float64 cannot represent every integer above this.
_MAX_EXACT_FLOAT_INTEGER = 2**53
# Its exponent is that of a number printed without decimals.
_INTEGER = Decimal(1)


@use_decimal_context
def to_frame(table: Table) -> pd.DataFrame:
    """Return the body of `table`, with numbers in its own unit. `frame.attrs` has its context and periods.

    The further numbers of compound cells are in added columns after those of the table, such as `Weight (spread)`.
    """
    header_row_count, col_count = table.header_rows, table.n_cols
    row_count = table.n_rows - header_row_count
    column_cells: list[list[Cell | None]] = [[None] * row_count for _ in range(col_count)]
    for cell in table.cells:
        if (row := cell.row - header_row_count) >= 0 and cell.type != "empty":
            column_cells[cell.col][row] = cell
            # Repeat a label in each row that it spans, but not a number, so that sums stay correct.
            if cell.row_span > 1 and not isinstance(cell.value, Decimal):
                column_cells[cell.col][row : row + cell.row_span] = [cell] * cell.row_span
    rescaled_values = compute_rescaled_values(table)
    arrays = {
        col: _build_array(cells, [cell and rescaled_values.get((cell.row, cell.col), cell.value) for cell in cells])
        for col, cells in enumerate(column_cells)
    }
    paths = [column.path for column in table.columns]
    has_header = any(paths)
    for col in sorted({cell.col for cell in table.cells if cell.type in COMPOUND_TYPES}):
        further_numbers = [get_further_numbers(cell) if cell else {} for cell in column_cells[col]]
        for name in COMPOUND_FIELDS:
            if any(name in numbers for numbers in further_numbers):
                arrays[len(arrays)] = np.array([numbers.get(name) for numbers in further_numbers], dtype="float64")
                *parent_names, last_name = paths[col] or (str(col),)
                paths.append((*parent_names, f"{last_name} ({name})"))
    frame = pd.DataFrame(arrays, index=pd.RangeIndex(row_count))
    level_count = max(map(len, paths), default=0)
    if level_count > 1:
        frame.columns = pd.MultiIndex.from_tuples([path + ("",) * (level_count - len(path)) for path in paths])
    elif level_count:
        frame.columns = pd.Index([path[0] if path else "" if has_header else col for col, path in enumerate(paths)])
    frame.attrs.update(caption=table.caption, unit=table.unit, notes=table.notes)
    if table.category:
        frame.attrs["category"] = table.category
    for key, lines in (("column_periods", table.columns), ("row_periods", table.rows[header_row_count:])):
        if any(line.period for line in lines):
            frame.attrs[key] = [format_period(line.period) for line in lines]
    return frame


def _build_array(cells: list[Cell | None], values: list[Any]) -> Any:
    """Return `values` with the narrowest lossless dtype. A column that mixes numbers and text keeps both."""
    non_null_values = [value for value in values if value is not None]
    if not non_null_values:
        return np.array(values, dtype=object)
    if set(map(type, non_null_values)) == {Decimal}:
        if all(map(_INTEGER.same_quantum, non_null_values)) and (largest := max(map(abs, non_null_values))) < 2**63:
            integers = [None if value is None else int(value) for value in values]
            if len(non_null_values) == len(values):
                return np.array(integers, dtype="int64")
            if largest > _MAX_EXACT_FLOAT_INTEGER:
                return pd.array(integers, dtype="Int64")
        return np.array(values, dtype="float64")
    if all(cell is None or cell.type == "date" for cell in cells):
        return np.array(values, dtype="datetime64[s]")
    return [float(value) if isinstance(value, Decimal) else value for value in values]
