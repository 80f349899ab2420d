"""Assigns units to columns, rows and cells, from the narrowest scope that has evidence for one."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

from msgspec.structs import replace

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, Check, Table, Unit, UnitLine
from gridlift.semantics.cell_grid import Grid
from gridlift.semantics.currencies import CURRENCY_NAMES, SHARED_SIGNS
from gridlift.semantics.header_bands import QUANTITY_TYPES, HeaderBand
from gridlift.semantics.printed_signs import PrintedSigns
from gridlift.semantics.quantity_inference import infer_column_quantities, infer_row_quantities
from gridlift.semantics.quantity_labels import (
    GENERAL_QUANTITIES,
    NO_LABEL,
    Quantity,
    QuantityLabel,
    parse_quantity_label,
    parse_quantity_path,
)
from gridlift.semantics.share_scale import derive_share_scale, infer_share_scale
from gridlift.semantics.unit_lines import find_share_count_scale, get_subject
from gridlift.semantics.unit_parser import NO_UNIT, PERCENT, parse_unit
from gridlift.semantics.unit_scope import DeclaredUnits, select_unit_lines
from gridlift.semantics.value_parser import is_year

_UNIT_HEADERS = frozenset(("单位", "單位", "计量单位", "unit", "units"))
_HEADCOUNT_CAPTION = compile_lazily(
    r"(?i)^(?!.*(?:cost|expense|remuneration|compensation|salar|薪酬|成本))"
    r".*(?:number of (?:[\w-]+ ){0,2}(?:employees|persons|people|staff)|headcount|[员职]工人数|专业构成|教育程度)"
)
# The rows that are searched for an earnings-per-share identity. A statement has fewer; the search is cubic.
_MAX_IDENTITY_ROWS = 60, 4, 4


def assign_units(table: Table, grid: Grid, bands: Sequence[HeaderBand], own_line: UnitLine | None) -> Unit | None:
    """Set the units of `table` and of its columns, rows and cells, and return the unit of its amounts.

    `own_line` is a unit line inside the table. It takes precedence over those of `table.context`.
    """
    if not (bands or own_line or table.context.unit_lines):
        table.unit = None
        return None
    signs = PrintedSigns(table.cells if bands else [])
    declared = select_unit_lines(table, own_line, signs)
    assigners = [_BandAssigner(table, grid, band, signs, declared) for band in bands]
    for assigner in assigners:
        assigner.assign_columns(is_first_band=assigner is assigners[0])
        assigner.assign_rows()
    line = _record_unit_line(table, declared, own_line, any(assigner.uses_amount_line for assigner in assigners))
    if line:
        _exempt_years(table.cells)
    if bands and not (line and _is_amount_unit(line.unit)):
        _exempt_counts(table)
    return line.unit if line else None


def _record_unit_line(
    table: Table, declared: DeclaredUnits, own_line: UnitLine | None, is_used: bool
) -> UnitLine | None:
    """Set `table.unit` to its own unit line, or to an inherited one that `is_used`. Return that line."""
    if declared.conflict:
        table.unit = None
        table.checks.append(Check("unit", False, None, None, declared.conflict))
        return None
    title_lines = (line for line in table.context.unit_lines if line.scope == "title")
    line = (declared.amount_line if is_used else None) or own_line or next(title_lines, None)
    table.unit = (line.text or None) if line else None
    return line


def _is_amount_unit(unit: Unit | None) -> bool:
    return unit is not None and (unit.scale > 1 or unit.name in CURRENCY_NAMES)


class _BandAssigner:
    """Assigns the units of one band of rows."""

    def __init__(
        self, table: Table, grid: Grid, band: HeaderBand, signs: PrintedSigns, declared: DeclaredUnits
    ) -> None:
        self._table, self._grid, self._band, self._signs, self._declared = table, grid, band, signs, declared
        self._declared_unit = declared.amount_line.unit if declared.amount_line else None
        self._is_financial = bool(
            signs.currency
            or (declared.count_line and _is_amount_unit(declared.count_line.unit))
            or _is_amount_unit(self._declared_unit)
            or declared.conflict
            or table.context.has_currency_signs
            or any(_is_amount_unit(parse_quantity_path(band.paths[col], False).unit) for col in band.cols)
        )
        self._columns = infer_column_quantities(grid, band, signs, self._is_financial)
        self._rows = infer_row_quantities(table, grid, band, self._columns, signs, self._is_financial)
        self._default_label = self._read_table_quantity()
        self._currency_cols = signs.currency_cols
        self._column_units: list[Unit | None] = []
        self.uses_amount_line = False

    def _read_table_quantity(self) -> QuantityLabel:
        """Return the quantity of the unlabeled cells, if the unit line or the caption says that they are no amounts."""
        line, signs = self._declared.count_line, self._signs
        subject = get_subject(line.text) if line else "amounts"
        if line and subject != "amounts" and not signs.has_rounded_amounts:
            return QuantityLabel("shares") if subject == "shares" else QuantityLabel("count", line.unit)
        is_inherited = line is not None and line.scope != "title"
        if is_inherited and not signs.currency and _HEADCOUNT_CAPTION.search(self._table.caption or ""):
            return QuantityLabel("other")
        if not self._is_financial or signs.has_rounded_amounts or (self._declared_unit and self._declared_unit.name):
            return NO_LABEL
        for text in (*self._band.corner_texts, self._table.caption or ""):
            label = parse_quantity_label(text, True)
            if signs.currency and label.quantity == "per_share":
                return QuantityLabel("per_share")
            if not signs.currency and self._table.context.has_currency_signs and _names_shares(label):
                return QuantityLabel("shares")
        return NO_LABEL

    def assign_columns(self, is_first_band: bool) -> None:
        for col, label in zip(self._band.cols, self._columns, strict=True):
            label = self._refine_column(col, label)
            cells = [self._grid[row.row][col] for row in self._band.rows] if label.quantity == "shares" else ()
            unit = self._resolve_unit(label, cells, has_currency=self._has_currency(col))
            self._column_units.append(unit)
            if is_first_band:
                self._table.columns[col].unit = unit

    def _refine_column(self, col: int, label: QuantityLabel) -> QuantityLabel:
        line, has_currency = self._declared.count_line, col in self._currency_cols
        if label.quantity in GENERAL_QUANTITIES and self._default_label.quantity:
            first_row = next((row.row for row in self._band.rows if row.has_values), 0)
            is_applicable = (
                self._signs.get_sign(first_row, col) != "currency" or self._default_label.quantity == "per_share"
            )
            return (
                QuantityLabel(self._default_label.quantity, label.unit or self._default_label.unit)
                if is_applicable
                else label
            )
        if has_currency or label.unit or label.quantity not in ("", "count"):
            return label
        if line and get_subject(line.text) == "other":
            return QuantityLabel("count", line.unit)
        is_award_count = "units" in "".join(self._band.paths[col][-1:]).lower() and self._is_financial
        is_award_count = is_award_count and _names_shares(parse_quantity_label(self._table.caption or "", True))
        return QuantityLabel("shares") if is_award_count else label

    def _has_currency(self, col: int) -> bool:
        """Return whether the table's currency sign applies to `col`. Some tables print it in the first column only."""
        is_uniform = not self._signs.has_several_currencies or col in self._currency_cols
        return is_uniform and (
            col in self._currency_cols
            or self._declared_unit is not None
            or (self._currency_cols == {self._band.cols[0]} and self._table.context.has_currency_signs)
        )

    def assign_rows(self) -> None:
        table, band = self._table, self._band
        unit_col = next(
            (
                col
                for col, path in enumerate(band.paths)
                if path and path[-1].lower() in _UNIT_HEADERS and col not in band.cols
            ),
            None,
        )
        has_own_units = self._column_units != [table.columns[col].unit for col in band.cols]
        general_column = next((label for label in self._columns if label.quantity in GENERAL_QUANTITIES), NO_LABEL)
        for row in band.rows:
            label = self._rows.get(row.row)
            if unit_col is not None and (unit := parse_unit(self._grid[row.row][unit_col].text)):
                label = QuantityLabel("", unit)
            if label is not None:
                cells = [self._grid[row.row][col] for col in band.cols]
                table.rows[row.row].unit = self._resolve_row_unit(label, general_column, cells)
            if label is not None or has_own_units or row.row in self._signs.by_row:
                self._assign_cells(row.row, label)

    def _resolve_row_unit(self, label: QuantityLabel, column: QuantityLabel, cells: Sequence[Cell]) -> Unit | None:
        if label.unit is None and column.unit and _is_amount_unit(column.unit):
            # A header such as `£m` has the same exemptions as a unit line.
            if label.quantity in ("per_share", "price"):
                label = replace(label, unit=Unit(column.unit.name))
            elif label.quantity == "shares":
                return Unit("shares", infer_share_scale(UnitLine("", column.unit), cells) or 1)
        return self._resolve_unit(label, (), has_currency=True)

    def _assign_cells(self, row: int, row_label: QuantityLabel | None) -> None:
        """Set the unit of each cell of `row` that differs from the one that it would inherit."""
        row_unit, cells = self._table.rows[row].unit, self._grid[row]
        for col, column, column_unit in zip(self._band.cols, self._columns, self._column_units, strict=True):
            cell = cells[col]
            if cell.type not in QUANTITY_TYPES or cell.col != col or cell.row != row:
                continue
            unit = column_unit if row_label is None or _overrides_row(column, row_label) else row_unit
            inherited_unit = row_unit or self._table.columns[col].unit
            if cell.unit is None:
                cell.unit = None if unit == inherited_unit else unit or NO_UNIT
            elif cell.unit.scale == 1 and cell.unit.name in CURRENCY_NAMES:
                unit = self._resolve_currency_cell(cell.unit, unit, column)
                cell.unit = None if unit == inherited_unit else unit

    def _resolve_currency_cell(self, printed_unit: Unit, unit: Unit | None, column: QuantityLabel) -> Unit:
        """A currency sign gives the unit's name. The scale comes from the row or column, if that has amounts."""
        name, separator, denominator = (unit.name or "").partition("/") if unit else ("", "", "")
        if unit is None or name not in CURRENCY_NAMES:
            is_scaled = unit is not None and unit.scale > 1 and not name
            source = unit if is_scaled else column.unit if _is_amount_unit(column.unit) else self._declared_unit
            return NO_UNIT if self._declared.conflict else Unit(printed_unit.name, source.scale if source else 1)
        if printed_unit.name == name or (printed_unit.name in SHARED_SIGNS and not self._signs.has_several_currencies):
            return unit
        return Unit(f"{printed_unit.name}{separator}{denominator}", unit.scale)

    def _resolve_unit(self, label: QuantityLabel, cells: Sequence[Cell], has_currency: bool) -> Unit | None:
        """Return the unit of a row or column with `label`. `cells` are those of a column of share counts."""
        quantity, stated_unit = label.quantity, label.unit
        if stated_unit and stated_unit.name and stated_unit.name not in CURRENCY_NAMES:
            return stated_unit
        if quantity == "percent":
            return PERCENT
        if quantity in ("shares", "count") and not stated_unit and (count_unit := self._find_count_unit(quantity)):
            return count_unit
        if quantity == "shares" and not (stated_unit and stated_unit.name):
            if stated_unit:
                return Unit("shares", stated_unit.scale)
            scale = infer_share_scale(self._declared.count_line, cells) if cells else self._row_share_scale
            return Unit("shares", scale) if scale else NO_UNIT
        if quantity in ("rate", "count", "other", "statistic"):
            return stated_unit or NO_UNIT
        currency = self._get_currency(stated_unit, has_currency)
        if quantity in ("per_share", "price"):
            denominator = "" if quantity == "price" else "/股" if self._band.is_chinese else "/share"
            return Unit(currency and currency + denominator)
        line = self._declared.amount_line
        # Below a unit line in the same title, `Change ($)` only tells an amount from a percentage.
        if stated_unit and not (stated_unit == Unit("$") and line and line.scope == "title"):
            return Unit(currency, stated_unit.scale)
        if self._declared.conflict:
            return NO_UNIT
        if self._declared_unit is None:
            return Unit(currency) if currency else None
        self.uses_amount_line = True
        return Unit(currency or self._declared_unit.name, self._declared_unit.scale)

    def _find_count_unit(self, quantity: Quantity) -> Unit | None:
        """Return the unit of a count if the unit line is one for counts, as 万股 is, or for amounts only."""
        unit = self._declared_unit
        if unit is None:
            return None
        if unit.name in CURRENCY_NAMES:
            return NO_UNIT if self._band.is_chinese else None
        if unit.name:
            return unit if quantity == "count" or unit.name == "股" else None
        has_amounts = self._signs.currency or self._table.context.has_currency_signs or not self._is_table_of_counts
        return unit if quantity == "count" and not has_amounts else None

    @cached_property
    def _is_table_of_counts(self) -> bool:
        """Whether no cell is an unnamed quantity, to which a scale without a currency could apply instead."""
        unnamed_rows = (row for row in self._band.rows if row.has_values and row.row not in self._rows)
        return not any(label.quantity in GENERAL_QUANTITIES for label in self._columns) or not any(unnamed_rows)

    def _get_currency(self, stated_unit: Unit | None, has_currency: bool) -> str | None:
        printed_name = self._signs.currency if has_currency else None
        for unit in (stated_unit, self._declared_unit):
            if unit and unit.name in CURRENCY_NAMES and (printed_name in (None, *SHARED_SIGNS) or unit is stated_unit):
                return unit.name
        return printed_name

    @cached_property
    def _row_share_scale(self) -> int | None:
        """The rows of share counts have one scale, since the smallest count alone says little."""
        line, cols = self._declared.count_line, self._band.cols
        share_rows = [row for row, label in self._rows.items() if label.quantity == "shares" and not label.unit]
        is_stated = line is not None and (find_share_count_scale(line.text) or 1) > 1
        if self._declared_unit and not is_stated and (scale := self._derive_share_scale(share_rows, cols[0])):
            return scale
        return infer_share_scale(line, [self._grid[row][col] for row in share_rows for col in cols])

    def _derive_share_scale(self, share_rows: Sequence[int], col: int) -> int | None:
        per_share_rows = [row for row, label in self._rows.items() if label.quantity == "per_share"]
        amount_rows = [row.row for row in self._band.rows if row.row not in self._rows]
        amounts, counts, per_share_amounts = (
            [value for row in rows[:limit] if isinstance(value := self._grid[row][col].value, Decimal)]
            for rows, limit in zip((amount_rows, share_rows, per_share_rows), _MAX_IDENTITY_ROWS, strict=True)
        )
        assert self._declared_unit is not None
        return derive_share_scale(amounts, counts, per_share_amounts, self._declared_unit.scale)


def _names_shares(label: QuantityLabel) -> bool:
    return label.may_be_shares or label.quantity == "shares"


def _overrides_row(column: QuantityLabel, row: QuantityLabel) -> bool:
    """Return whether `column` determines the unit of a cell, as a column of changes or of p-values does."""
    if column.quantity in ("percent", "statistic") or column.unit == PERCENT:
        return True
    return column.quantity not in GENERAL_QUANTITIES and (
        row.unit is None or _is_amount_unit(row.unit) or column.quantity in ("rate", "count", "other")
    )


def assign_form_units(table: Table, pairs: Sequence[tuple[str, Cell]], own_line: UnitLine | None) -> Unit | None:
    """Like `assign_units`, for a form with several `pairs` of key and value in a row."""
    declared = select_unit_lines(table, own_line, PrintedSigns(table.cells))
    line = _record_unit_line(table, declared, own_line, True)
    declared_unit = declared.amount_line.unit if declared.amount_line else None
    for key, value in pairs:
        label = parse_quantity_label(key, _is_amount_unit(declared_unit))
        unit = label.unit or (
            declared_unit if value.type == "number" and label.quantity in GENERAL_QUANTITIES else None
        )
        if value.unit and unit and value.unit.name in CURRENCY_NAMES and value.unit.scale == 1:
            value.unit = Unit(value.unit.name, unit.scale)
        value.unit = value.unit or unit
    return line.unit if line else None


def _exempt_counts(table: Table) -> None:
    """The 21 of `21 (35.0%)` is a count, unless it is an amount."""
    for cell in [cell for cell in table.cells if cell.percent is not None and cell.unit is None]:
        unit = table.rows[cell.row].unit or table.columns[cell.col].unit
        if unit and not _is_amount_unit(unit) and cell.value == int(cell.value or 0):
            cell.unit = NO_UNIT


def _exempt_years(cells: list[Cell]) -> None:
    """Exempt years from the declared unit: if amounts are written as 2,039, then 2039 is a year."""
    year_cells = [cell for cell in cells if cell.format == "0" and len(cell.text) == 4 and is_year(cell)]
    if year_cells and any(cell.format and "#,##0" in cell.format for cell in cells):
        for cell in year_cells:
            cell.unit = NO_UNIT
