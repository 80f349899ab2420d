"""Completes the periods of a financial statement whose header does not give each column its own.

The words of `Three Months Ended June 30,` may be scattered over several header cells. In any other table that leaves
the period unknown, but the columns of a statement are always a series of years for each length that the header names.
"""

from msgspec.structs import replace

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Table
from gridlift.semantics.fiscal_calendar import get_month_end, load_calendar
from gridlift.semantics.period_parser import (
    NO_HINT,
    PeriodHint,
    parse_header_period,
    parse_row_period,
    parse_title_period,
)
from gridlift.semantics.period_resolution import NO_EVIDENCE, LinePeriod, has_length, merge_hints, resolve_period

_PERIOD_TYPES = {"balance_sheet": "instant", "income_statement": "duration", "cash_flow_statement": "duration"}
_LENGTHS = {
    **{word: PeriodHint(month_count=count) for word, count in (("three", 3), ("six", 6), ("nine", 9), ("twelve", 12))},
    **{word: PeriodHint(month_count=count) for word, count in (("quarter", 3), ("half", 6), ("year", 12))},
    **{str(count): PeriodHint(week_count=count) for count in (13, 26, 39)},
    "thirteen": PeriodHint(week_count=13),
    "twenty-six": PeriodHint(week_count=26),
    "thirty-nine": PeriodHint(week_count=39),
    "to-date": PeriodHint(is_year_to_date=True),
}

_LENGTH_WORD = compile_lazily(rf"\b({'|'.join(_LENGTHS)})s?\b(?!-to-|, \d{{4}})")
# These lengths cannot be read from one word.
_OTHER_LENGTH = compile_lazily(r"\b(?:one|two|four|five|seven|eight|ten|eleven|sixteen|from|\d\d?[- ]months?)\b")


def complete_statement_periods(table: Table) -> None:
    """Set the periods of those columns of amounts in `table` that have none, if its category determines them."""
    period_type = _PERIOD_TYPES.get((table.category or "").removeprefix("parent_"))
    if period_type is None:
        return
    cols = [
        col
        for col, column in enumerate(table.columns)
        if col >= table.header_cols and column.type == "number" and not (column.unit and column.unit.name == "%")
    ]
    if all(table.columns[col].period for col in cols):
        return
    hints = {col: merge_hints(map(parse_header_period, reversed(table.columns[col].path))) for col in cols}
    hints = {col: hint for col, hint in hints.items() if hint.year > 0 and not hint.is_comparison}
    title_hint = merge_hints(map(parse_title_period, table.context.period_texts))
    if period_type == "duration":
        hints = _assign_end_day(table, _assign_lengths(table, hints, title_hint), title_hint)
    calendar = load_calendar(table.context.calendar)
    for col, hint in hints.items():
        if table.columns[col].period:
            continue
        cells = [cell for cell in table.cells if cell.col == col and cell.type == "number"]
        period = resolve_period(NO_EVIDENCE, LinePeriod(hint), title_hint, period_type, calendar)
        known_periods = {cell.period or table.rows[cell.row].period for cell in cells} - {None, period}
        # Other periods of the same type mean that the rows have their own.
        if period is None or any(other and bool(other.start) == bool(period.start) for other in known_periods):
            continue
        table.columns[col].period = period
        for cell in cells if period.start else ():
            row = table.rows[cell.row]
            if row.path and not (cell.period or row.period) and (balance := parse_row_period(row.path[-1])).boundary:
                cell.period = resolve_period(
                    LinePeriod(NO_HINT, balance), LinePeriod(hint), title_hint, "instant", calendar
                )


def _assign_end_day(table: Table, hints: dict[int, PeriodHint], title_hint: PeriodHint) -> dict[int, PeriodHint]:
    """Give the columns that state only a year the month and day of the title, or the month end of the report."""
    end = load_calendar(table.context.calendar).report_end
    if title_hint.month > 0:
        month, day = title_hint.month, title_hint.day
    elif end and end == get_month_end(end.year, end.month) and end.year in [hint.year for hint in hints.values()]:
        month, day = end.month, 0
    else:
        return hints
    # An interim report may also have a column for the last full year, which ends on another day.
    has_mixed_lengths = len({hint.month_count == 12 for hint in hints.values()}) > 1
    if has_mixed_lengths or any(hint.month not in (0, month) for hint in hints.values()):
        return {col: hint for col, hint in hints.items() if hint.month}
    return {col: hint if hint.month else replace(hint, month=month, day=day) for col, hint in hints.items()}


def _assign_lengths(table: Table, hints: dict[int, PeriodHint], title_hint: PeriodHint) -> dict[int, PeriodHint]:
    """Return `hints` with the lengths that the header names, or none of them if that is ambiguous."""
    groups: list[dict[int, PeriodHint]] = []
    for col, hint in hints.items():
        if not groups or hint.year in [other.year for other in groups[-1].values()]:
            groups.append({})
        groups[-1][col] = hint
    texts = dict.fromkeys(text.lower() for column in table.columns for text in column.path)
    text = (
        " ".join(texts)
        .replace("year to date", "year-to-date")
        .replace("half year", "half")
        .replace("half-year", "half")
    )
    lengths = list(dict.fromkeys(_LENGTHS[word] for word in _LENGTH_WORD.findall(text)))
    has_weeks = any(length.week_count for length in lengths)
    if _OTHER_LENGTH.search(text) or has_weeks != ("week" in text) or len(groups) != max(len(lengths), 1):
        return {}
    if len(lengths) == 1 and has_length(title_hint):
        return {}  # The header may be `Fiscal Year 2023`, under `Three months ended June 30`.
    has_own_length = any(map(has_length, (title_hint, *hints.values())))
    if not lengths and not has_own_length and (table.category or "").endswith("cash_flow_statement"):
        lengths = [_LENGTHS["to-date"]]  # Interim cash flows are reported for the year to date.
    return {
        col: merge_hints((length, hint))
        for group, length in zip(groups, lengths or [NO_HINT], strict=True)
        for col, hint in group.items()
    }
