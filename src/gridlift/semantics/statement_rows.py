"""Infers the quantity of each row of a financial table, where a row without a sign or a clear label continues a run."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Table, Unit
from gridlift.semantics.cell_grid import Grid
from gridlift.semantics.counted_nouns import COMPARED_CELL_COUNT, Line, has_amounts
from gridlift.semantics.currencies import get_currency_name
from gridlift.semantics.header_bands import HeaderBand
from gridlift.semantics.key_figures import classify_key_figure
from gridlift.semantics.labels import parse_label
from gridlift.semantics.printed_signs import MIN_PRICE_DECIMALS, PrintedSigns, Sign, count_decimals
from gridlift.semantics.quantity_labels import (
    GENERAL_QUANTITIES,
    NO_LABEL,
    Quantity,
    QuantityLabel,
    parse_quantity_label,
    parse_quantity_path,
)
from gridlift.semantics.unit_parser import PERCENT

# A larger number without a sign is not read as a percentage.
_MAX_PERCENT = 1000
_RATES = ("rate", "percent")
# Dilutive effects follow basic shares.
_SHARE_RUN_START = compile_lazily("(?i)basic|dilut")
# Unlike `Interest rate`, which is also a kind of derivative, these labels never name an amount.
_DEFINITE_RATE = compile_lazily(r"(?i)\bratios?\b|^return on .*equity|\bltv\b|^(?:as a )?(?:%|percent(?:age)?) of")
_RATIO_HEADER = compile_lazily(r"(?i)(?:.* )?ratios?\b.{0,6}|percent(?:age)?|%|比[率例].{0,3}")


class StatementRowReader:
    """Reads the rows of one band from the top."""

    def __init__(
        self, table: Table, grid: Grid, band: HeaderBand, columns: Sequence[QuantityLabel], signs: PrintedSigns
    ) -> None:
        self._table, self._grid, self._rows, self._signs = table, grid, band.rows, signs
        self._paths = band.paths
        self._cols = [
            col
            for col, label in zip(band.cols, columns, strict=True)
            if label.quantity in GENERAL_QUANTITIES and label.unit != PERCENT
        ]
        # Beside a column of shares, `Shares issued` is an event, and the other columns have its value.
        self._has_share_column = any(label.quantity == "shares" for label in columns)
        self._run: Quantity = ""
        self._run_decimals = 0
        self._section = NO_LABEL
        self._has_seen_currency = False

    def read_rows(self) -> dict[int, QuantityLabel]:
        """Return the quantity and the stated unit of each row that is not a plain amount, by row index."""
        labels: dict[int, QuantityLabel] = {}
        if not self._cols:
            return labels
        rows, signs, first_col = self._table.rows, self._signs, self._cols[0]
        for index, band_row in enumerate(self._rows):
            row, text = band_row.row, band_row.label
            label = parse_quantity_label(text, True)
            if label.unit and get_currency_name(text):
                label = NO_LABEL  # The currency in which the amounts are denominated, and not that of every column.
            if not band_row.has_values:
                # `Basic:` and `Effect of dilutive securities:` subdivide the current section.
                if text and not (label.may_be_shares and self._run in ("shares", "per_share")):
                    self._section = label
                    self._run = label.quantity if label.quantity in ("shares", "per_share") else ""
                continue
            if label.quantity in ("", *_RATES) and (key_figure := self._find_key_figure(row, text)):
                # `Branches` may also be one of several sources of revenue.
                is_amount = key_figure == "count" and has_amounts(self._get_line, index, len(self._rows))
                label = QuantityLabel(label.quantity or ("" if is_amount else key_figure), label.unit)
            path = rows[row].path
            parent = parse_quantity_path(path[:-1], True) if len(path) > 1 else NO_LABEL
            sign = self._get_sign(row) if row in signs.by_row else ""
            is_unlabeled = label is NO_LABEL and parent is NO_LABEL and self._section is NO_LABEL
            is_plain = is_unlabeled and sign != "percent" and self._run in GENERAL_QUANTITIES
            if is_plain and (
                not signs.has_rounded_amounts or count_decimals(self._grid[row][first_col].format) < MIN_PRICE_DECIMALS
            ):
                if sign:
                    self._run, self._has_seen_currency = "amount", True
                continue
            quantity = self._classify_row(row, text, label, parent.quantity or self._section.quantity, sign)
            unit = label.unit or _inherit_unit(parent, quantity, sign)
            if unit and not unit.name and quantity == "" and signs.currency and not self._has_seen_currency:
                quantity = "count"  # `Customers (in millions)` above the first currency sign.
            if unit or quantity not in GENERAL_QUANTITIES:
                labels[row] = QuantityLabel(quantity, unit)
        return labels

    def _find_key_figure(self, row: int, text: str) -> Quantity:
        quantity = classify_key_figure(text)
        # In `Total capital to risk-weighted assets | Amount | Ratio`, the label describes one column only.
        is_amount = quantity == "rate" and (
            self._has_amounts_with_ratio_labels
            or any(
                self._grid[row][col].format and _RATIO_HEADER.fullmatch("".join(path[-1:]))
                for col, path in enumerate(self._paths)
            )
        )
        return "" if is_amount else quantity

    @cached_property
    def _has_amounts_with_ratio_labels(self) -> bool:
        """Whether a row with the label of a ratio has a currency sign, or a number too large for a percentage."""
        col = self._cols[0]
        return any(
            self._signs.get_sign(row.row, col) == "currency" or not self._may_be_percentage(row.row, row.label, [col])
            for row in self._rows
            if classify_key_figure(row.label) == "rate"
        )

    def _may_be_percentage(self, row: int, text: str, cols: list[int]) -> bool:
        values = (self._grid[row][col].value for col in cols)
        # An allowance may be many times the loans that it is compared with.
        return text.lower().startswith("allowance") or all(
            abs(value) < _MAX_PERCENT for value in values if isinstance(value, Decimal)
        )

    def _get_line(self, index: int) -> Line:
        row = self._rows[index]
        return row.label, [self._grid[row.row][col] for col in self._cols[:COMPARED_CELL_COUNT]]

    def _get_sign(self, row: int) -> Sign:
        """Return the sign of the first cell of `row` that has a value, or else a later currency sign."""
        row_signs, cells = self._signs.by_row[row], self._grid[row]
        first_col = next((col for col in self._cols if cells[col].type != "empty" or col in row_signs), -1)
        return row_signs.get(first_col) or ("currency" if "currency" in map(row_signs.get, self._cols) else "")

    @cached_property
    def _rows_before_percent(self) -> set[int]:
        """The rows for which the next sign in their section is a percent sign."""
        rows, next_sign = set(), ""
        for band_row in reversed(self._rows):
            row = band_row.row
            if next_sign == "percent":
                rows.add(row)
            sign = self._get_sign(row) if row in self._signs.by_row else ""
            next_sign = (sign or next_sign) if band_row.has_values else ""
        return rows

    @cached_property
    def _last_total_row(self) -> int:
        """The last row that may be a sum of amounts: it has a currency sign, the label of a total, or none."""
        total_rows = (
            row.row
            for row in reversed(self._rows)
            if row.has_values
            and (not row.label or parse_label(row.label).total_kind or self._signs.get_sign(row.row, self._cols[0]))
        )
        return next(total_rows, -1)

    def _classify_row(self, row: int, text: str, label: QuantityLabel, parent: Quantity, sign: Sign) -> Quantity:
        cells = [cell for col in self._cols if isinstance((cell := self._grid[row][col]).value, Decimal)]
        decimals = count_decimals(cells[0].format) if cells else self._run_decimals
        if sign:
            self._run = "percent" if sign == "percent" else self._classify_currency_row(label, parent, decimals)
            self._run_decimals = decimals
            self._has_seen_currency |= sign == "currency"
            return self._run
        is_small = all(abs(cell.value) < _MAX_PERCENT for cell in cells)  # type: ignore[arg-type]
        if self._run == "percent" and is_small and self._continues_percent_run(row, label, parent, decimals):
            return "percent"
        if label.may_be_count and not parent and (label.unit or not (decimals or row < self._last_total_row)):
            return "count"
        if label.quantity in _RATES and self._is_definite_rate(row, text):
            self._run = self._run if self._run == "amount" else ""
            return label.quantity
        quantity = self._classify_unsigned_row(label, parent, decimals)
        if quantity == "per_share" or (quantity == "shares" and _SHARE_RUN_START.search(text)):
            self._run = quantity
        elif self._run not in ("amount", quantity):
            self._run = ""
        return quantity

    def _is_definite_rate(self, row: int, text: str) -> bool:
        has_rate_label = _DEFINITE_RATE.search(text) or self._find_key_figure(row, text)
        return bool(has_rate_label) and self._may_be_percentage(row, text, self._cols)

    def _classify_currency_row(self, label: QuantityLabel, parent: Quantity, decimals: int) -> Quantity:
        has_cents = decimals >= MIN_PRICE_DECIMALS
        if label.quantity in ("per_share", "price"):
            return "amount" if self._has_share_column and not has_cents else label.quantity
        if has_cents and "per_share" in (parent, self._run):
            return "per_share"
        return "price" if has_cents and self._signs.has_rounded_amounts else "amount"

    def _continues_percent_run(self, row: int, label: QuantityLabel, parent: Quantity, decimals: int) -> bool:
        if label.unit or label.quantity not in GENERAL_QUANTITIES:
            return not label.unit and label.quantity in _RATES
        if parent in _RATES:
            return True
        if decimals != self._run_decimals:
            return False
        if self._signs.currency:
            return not self._has_amount_format(decimals) or (
                not self._has_seen_currency and row in self._rows_before_percent
            )
        # If amounts have no sign, only a second percent sign shows that the rows between are percentages.
        return row in self._rows_before_percent and (decimals > 0 or self._table.context.has_currency_signs)

    def _has_amount_format(self, decimals: int) -> bool:
        return decimals == self._signs.amount_decimals

    def _classify_unsigned_row(self, label: QuantityLabel, parent: Quantity, decimals: int) -> Quantity:
        quantity, has_cents = label.quantity, decimals >= MIN_PRICE_DECIMALS
        if self._has_share_column and not has_cents and quantity in ("shares", "per_share"):
            return "amount"
        if not quantity:
            if (parent == "per_share" and (has_cents or not self._signs.currency)) or (
                self._run == "per_share" and has_cents
            ):
                return "per_share"
            if not self._has_share_column and self._run != "amount" and self._is_share_row(label, parent):
                return "shares"
            quantity = parent if parent in (*_RATES, "count", "other", "price") else ""
        if self._has_amount_format(decimals) and self._run != "percent":
            return "amount" if quantity in _RATES else quantity  # `Interest rate` is also a kind of derivative.
        if quantity in GENERAL_QUANTITIES and has_cents and self._signs.has_rounded_amounts:
            return "price" if self._run == "price" else "rate"
        return quantity

    def _is_share_row(self, label: QuantityLabel, parent: Quantity) -> bool:
        is_outside_amounts = bool(self._signs.currency) and (not self._has_seen_currency or self._run == "per_share")
        return "shares" in (self._run, parent) or (label.may_be_shares and is_outside_amounts)


def _inherit_unit(parent: QuantityLabel, quantity: Quantity, sign: Sign) -> Unit | None:
    """Return the unit of a row's `parent` if it can apply to the row's `quantity`."""
    unit = parent.unit
    if unit is None or quantity == parent.quantity:
        return unit
    if unit.scale > 1:
        return unit if quantity in GENERAL_QUANTITIES or (quantity == "shares" and not unit.name) else None
    return unit if not sign and quantity in ("", "per_share", "price", "rate") else None
