"""Infers the quantity of each column and row from its label, its signs, its number format and its neighbors."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import islice

from msgspec.structs import replace

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, Table
from gridlift.semantics.cell_grid import Grid
from gridlift.semantics.counted_nouns import COMPARED_CELL_COUNT, Line, has_amounts
from gridlift.semantics.header_bands import QUANTITY_TYPES, HeaderBand
from gridlift.semantics.key_figures import classify_key_figure
from gridlift.semantics.period_parser import NO_HINT, parse_header_period
from gridlift.semantics.printed_signs import MIN_PRICE_DECIMALS, PrintedSigns, count_decimals
from gridlift.semantics.quantity_labels import (
    GENERAL_QUANTITIES,
    NO_LABEL,
    Quantity,
    QuantityLabel,
    parse_quantity_label,
    parse_quantity_path,
)
from gridlift.semantics.statement_rows import StatementRowReader
from gridlift.semantics.unit_parser import parse_unit

# Beside these, P, N and F are phosphorus, nitrogen and fluorine.
_ELEMENT_SYMBOL = compile_lazily(r"(?:K|Ca|Mg|Na|Fe|Zn|Cu|Mn|Si|Al|Cl|Cr|Ni|Pb|Cd|Mo|Ti)(?![a-z])")
_PERCENT_HEADER = compile_lazily(r"(?i)percent|market share|change|growth|rate|比|率")
# A row such as `18–30` or `≥65` below `Age (years)` counts cases, and so does not inherit the unit.
_CLASS_INTERVAL = compile_lazily(r"[<>≤≥]|\d[\d.]* ?(?:[-–~+]|to )")


def infer_column_quantities(
    grid: Grid, band: HeaderBand, signs: PrintedSigns, is_financial: bool
) -> list[QuantityLabel]:
    """Return the quantity and the stated unit of each of `band.cols`."""
    paths = [band.paths[col] for col in band.cols]
    labels = _exclude_elements(
        [parse_quantity_path(path, is_financial) for path in paths], [p[-1] if p else "" for p in paths]
    )
    for i, path in enumerate(paths) if is_financial else ():
        if path and not labels[i].quantity and (key_figure := _find_key_figure(grid, band, i)):
            labels[i] = QuantityLabel(key_figure, parse_quantity_label(path[-1], True).unit)
    # A single `min` or `A` is ambiguous, but a row of units is not.
    if len(paths) > 1 and all(len(path) > 1 and parse_unit(path[-1]) for path in paths):
        # Beside `Shares` or `%`, a header `Dollars` names the quantity and leaves its scale open.
        units = [None if path[-1].lower() in ("$", "dollars", "shares") else parse_unit(path[-1]) for path in paths]
        labels = [replace(label, unit=unit or label.unit) for label, unit in zip(labels, units, strict=True)]
    signed_rows = [signs.by_row[row.row] for row in band.rows if row.row in signs.by_row] if signs.by_row else []
    if not signed_rows:
        return labels
    currency_cols = {col for row in signed_rows for col, sign in row.items() if sign == "currency"}
    percent_cols = {col for row in signed_rows for col, sign in row.items() if sign == "percent"} - currency_cols
    for i, (col, label) in enumerate(zip(band.cols, labels, strict=True)):
        if col in currency_cols:
            labels[i] = _correct_currency_column(label, paths[i], _get_numeric_cells(grid, band, col), signs)
        elif col in percent_cols and (label.unit is None or label.unit.scale > 1):
            if _is_percent_column(_get_numeric_cells(grid, band, col), label, signs, band, is_financial):
                labels[i] = QuantityLabel("percent")
        elif label.may_be_shares and not label.quantity and currency_cols:
            labels[i] = replace(label, quantity="shares")
        elif (
            not (label.quantity or label.unit)
            and currency_cols
            and _is_count_column(grid, band, col, signs, currency_cols)
        ):
            labels[i] = QuantityLabel("count")
    return labels


def _find_key_figure(grid: Grid, band: HeaderBand, index: int) -> Quantity:
    """Return the quantity that the header of `band.cols[index]` names, unless it is an amount."""
    quantity = classify_key_figure(band.paths[band.cols[index]][-1])
    if quantity != "count":
        return quantity
    rows = list(islice((row.row for row in band.rows if row.has_values), COMPARED_CELL_COUNT))

    def get_line(line_index: int) -> Line:
        col = band.cols[line_index]
        return "".join(band.paths[col][-1:]), [grid[row][col] for row in rows]

    return "" if rows and has_amounts(get_line, index, len(band.cols)) else quantity


def _is_count_column(grid: Grid, band: HeaderBand, col: int, signs: PrintedSigns, currency_cols: set[int]) -> bool:
    """Return whether `col`, which has no sign, holds no amounts, as `Units` before `Cost` does not."""
    leaf, first_signed_col = band.paths[col][-1:], min(currency_cols)
    if not leaf or any(band.paths[other][-1:] == leaf for other in currency_cols):
        return False
    if col > first_signed_col:
        # Signs are often omitted after the first amount, so these columns need a label and a second sign.
        return len(currency_cols) > 1 and parse_quantity_label(leaf[0], True).may_be_count
    return parse_header_period(leaf[0]) == NO_HINT and any(
        grid[row.row][col].type == "number" and signs.get_sign(row.row, first_signed_col) == "currency"
        for row in band.rows
    )


def _get_numeric_cells(grid: Grid, band: HeaderBand, col: int) -> list[Cell]:
    return [cell for row in band.rows if (cell := grid[row.row][col]).type in QUANTITY_TYPES]


def _exclude_elements(labels: list[QuantityLabel], texts: Sequence[str]) -> list[QuantityLabel]:
    symbol_indices = [i for i, text in enumerate(texts) if text in ("P", "N", "F")]
    if symbol_indices and any(map(_ELEMENT_SYMBOL.match, texts)):
        for i in symbol_indices:
            labels[i] = NO_LABEL
    return labels


def _correct_currency_column(
    label: QuantityLabel, path: Sequence[str], cells: Sequence[Cell], signs: PrintedSigns
) -> QuantityLabel:
    if label.quantity in GENERAL_QUANTITIES or not cells:
        return label
    if label.quantity in ("per_share", "price"):
        # `Income` below `Earnings per share` is the numerator.
        is_numerator = not parse_quantity_label(path[-1], True).quantity and all(
            count_decimals(cell.format) < MIN_PRICE_DECIMALS for cell in cells
        )
        return replace(label, quantity="amount") if is_numerator else label
    return replace(label, quantity="") if signs.get_sign(cells[0].row, cells[0].col) == "currency" else label


def _is_percent_column(
    cells: Sequence[Cell], label: QuantityLabel, signs: PrintedSigns, band: HeaderBand, is_financial: bool
) -> bool:
    """Return whether the `cells` without a percent sign are percentages too."""
    if any(cell.type == "number" and "#,##0" in (cell.format or "") for cell in cells):
        return False
    if label.quantity in ("rate", "percent") or all(signs.get_sign(cell.row, cell.col) for cell in cells):
        return True
    if cells[0].type != "percent" or label.quantity:
        return False
    first_row = signs.by_row[cells[0].row]
    if "currency" in first_row.values() or _PERCENT_HEADER.search(" ".join(band.paths[cells[0].col])):
        return True
    if cells[-1].type != "percent":
        return False
    if is_financial and first_row.get(band.cols[0]) != "percent":
        return True  # If the whole first row is percentages, the rows decide instead.
    values = [cell.value for cell in cells if isinstance(cell.value, Decimal)]
    return abs(sum(values[:-1]) - values[-1]) <= len(values) / 2


def infer_row_quantities(
    table: Table,
    grid: Grid,
    band: HeaderBand,
    columns: Sequence[QuantityLabel],
    signs: PrintedSigns,
    is_financial: bool,
) -> dict[int, QuantityLabel]:
    """Return the quantity and the stated unit of each row of `band` that has either, by row index."""
    if is_financial:
        return StatementRowReader(table, grid, band, columns, signs).read_rows()
    rows = [row for row in band.rows if row.has_values]
    labels = [
        parse_quantity_path(path[-1:] if len(path) > 1 and _CLASS_INTERVAL.match(row.label) else path, False)
        for row in rows
        for path in [table.rows[row.row].path]
    ]
    labels = _exclude_elements(labels, [row.label for row in rows])
    return {row.row: label for row, label in zip(rows, labels, strict=True) if label is not NO_LABEL}
