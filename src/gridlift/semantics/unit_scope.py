"""Selects the unit line that applies to a table: the one with the narrowest scope, unless the evidence conflicts."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from gridlift.datamodel.table import Table, Unit, UnitLine
from gridlift.semantics.currencies import CURRENCY_NAMES
from gridlift.semantics.printed_signs import MIN_PRICE_DECIMALS, PrintedSigns, count_decimals
from gridlift.semantics.unit_lines import get_subject

# No company reports 100 trillion in these currencies, so such an amount is already printed in full.
_MAX_AMOUNT = 10**14
_STRONG_CURRENCIES = ("$", "USD", "EUR", "GBP", "CHF")


class DeclaredUnits(Struct, frozen=True, gc=False):
    amount_line: UnitLine | None = None
    """The unit line that applies to the amounts of the table."""
    count_line: UnitLine | None = None
    """The unit line that may apply to its share counts and, if it names them, to other counts."""
    conflict: str | None = None
    """Why the amounts have no unit, although the document states one."""


def select_unit_lines(table: Table, own_line: UnitLine | None, signs: PrintedSigns) -> DeclaredUnits:
    """Select from `own_line`, which is printed inside `table`, and from the lines of its context."""
    lines = [own_line, *table.context.unit_lines] if own_line else table.context.unit_lines
    if not lines:
        return DeclaredUnits()
    count_line = lines[0] if lines[0].scope != "precedent" else None
    amount_lines = [line for line in lines if get_subject(line.text) == "amounts"]
    if not amount_lines or (lines[0] is not amount_lines[0] and not signs.currency):
        return DeclaredUnits(None, count_line)
    line = amount_lines[0]
    if line is not own_line and (other_line := _find_conflicting_line(line, amount_lines)):
        return DeclaredUnits(conflict=f"the unit is stated as both {other_line.text!r} and {line.text!r}")
    if line.scope != "title" and not _has_amounts(table, line, signs):
        return DeclaredUnits(None, count_line)
    is_disputed = line.scope != "title" or any(other.unit.scale < line.unit.scale for other in amount_lines)
    if is_disputed and (line.unit.name or signs.currency) in _STRONG_CURRENCIES:
        values = [abs(cell.value) for cell in signs.currency_cells or table.cells if isinstance(cell.value, Decimal)]
        if (largest := max(values, default=0)) * line.unit.scale >= _MAX_AMOUNT:
            return DeclaredUnits(conflict=f"{largest:,} is too large for the unit {line.text!r}, stated earlier")
    return DeclaredUnits(line, count_line or line)


def _find_conflicting_line(line: UnitLine, lines: Sequence[UnitLine]) -> UnitLine | None:
    return next((other for other in lines if other.scope == line.scope and _is_conflict(line.unit, other.unit)), None)


def _is_conflict(unit: Unit, other_unit: Unit) -> bool:
    are_amounts = all(name is None or name in CURRENCY_NAMES for name in (unit.name, other_unit.name))
    return are_amounts and unit.scale != other_unit.scale


def _has_amounts(table: Table, line: UnitLine, signs: PrintedSigns) -> bool:
    """Return whether `table` has amounts of the kind that `line`, which was stated for other tables, describes."""
    if line.scope == "precedent":
        return any(count_decimals(cell.format) < MIN_PRICE_DECIMALS for cell in signs.currency_cells)
    if signs.currency:
        return signs.has_rounded_amounts or line.unit.scale == 1
    if any(column.type in ("statistic", "tolerance") for column in table.columns):
        return False
    # If amounts have signs, a table without one has amounts only if it is the remainder of another, without a header.
    has_dated_header = any(character.isdigit() for column in table.columns for character in "".join(column.path))
    return not table.context.has_currency_signs or (line.scope == "continuation" and not has_dated_header)
