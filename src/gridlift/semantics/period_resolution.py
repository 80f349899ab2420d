"""Combines the period hints that apply to a cell, and resolves them to dates."""

from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from gridlift.datamodel.table import Period
from gridlift.semantics.fiscal_calendar import ONE_DAY, FiscalCalendar, count_months, get_month_end
from gridlift.semantics.period_parser import AMBIGUOUS, NO_HINT, PeriodHint, make_date


class LinePeriod(Struct, frozen=True, cache_hash=True, gc=False):
    """The period evidence of one row or column."""

    hint: PeriodHint = NO_HINT
    """The period that the line and its parents state, without `balance`."""
    balance: PeriodHint | None = None
    """Set if the line is a balance, such as `Balance at January 1` or 期末余额."""
    opening: PeriodHint | None = None
    """With `closing`, the balances that enclose the line in a roll-forward."""
    closing: PeriodHint | None = None


NO_EVIDENCE = LinePeriod()


def merge_hints(hints: Iterable[PeriodHint]) -> PeriodHint:
    """Return a hint that has each component from the first of `hints` that states it."""
    merged = NO_HINT
    for hint in hints:
        if hint is not NO_HINT:
            merged = hint if merged is NO_HINT else _merge_hint_pair(merged, hint)
    return merged


@lru_cache(maxsize=1024)
def _merge_hint_pair(merged: PeriodHint, hint: PeriodHint) -> PeriodHint:
    end = merged if merged.month or merged.quarter else hint
    length = merged if has_length(merged) else hint
    return PeriodHint(
        merged.year or hint.year,
        end.month,
        end.day,
        length.month_count,
        length.week_count,
        length.start,
        end.quarter,
        _merge_year_offsets(merged, hint),
        merged.boundary or hint.boundary,
        merged.is_instant or hint.is_instant,
        length.is_year_to_date,
        merged.is_comparison or hint.is_comparison,
    )


def _merge_year_offsets(hint: PeriodHint, outer_hint: PeriodHint) -> int | None:
    """本期 in a row of the column 上期 is the previous period, but a stated year is absolute."""
    if hint.year:
        return hint.year_offset
    return hint.year_offset if hint.year_offset or outer_hint.year_offset is None else outer_hint.year_offset


def has_length(hint: PeriodHint) -> bool:
    return bool(hint.month_count or hint.week_count or hint.start or hint.is_year_to_date)


@lru_cache(maxsize=4096)
def resolve_period(
    row: LinePeriod, column: LinePeriod, table_hint: PeriodHint, period_type: str, calendar: FiscalCalendar
) -> Period | None:
    """Return the period of a cell of `period_type`: `instant`, `duration` or `unknown`."""
    hint = merge_hints((row.hint, column.hint, table_hint))
    if hint.is_comparison or (hint == NO_HINT and row == column == NO_EVIDENCE):
        return None
    for line in (row, column):
        if line.balance:
            day = _resolve_balance(line.balance, hint, calendar)
            return Period(None, day.isoformat()) if day else None
    for line in (row, column):
        if line.opening and line.closing and line.opening.month and line.closing.month:
            previous_end, end = (_resolve_balance(balance, hint, calendar) for balance in (line.opening, line.closing))
            if previous_end and end:
                return Period((previous_end + ONE_DAY).isoformat(), end.isoformat()) if previous_end < end else None
    end = _resolve_end(hint, calendar)
    if end is None or period_type == "unknown":
        return None
    if period_type == "instant":
        return Period(None, end.isoformat())
    previous_end = _resolve_previous_end(hint, end, calendar)
    is_length_implied = hint.year_offset is not None or row.opening or column.opening
    if previous_end and not (has_length(hint) or is_length_implied) and count_months(previous_end, end) not in (3, 12):
        return None  # At the end of a later quarter, a flow may be that of the quarter or of the year to date.
    return Period((previous_end + ONE_DAY).isoformat(), end.isoformat()) if previous_end else None


def _resolve_end(hint: PeriodHint, calendar: FiscalCalendar) -> date | None:
    end = _resolve_stated_end(hint, calendar)
    return end and calendar.shift_end(end, 12 * (hint.year_offset or 0))


def _resolve_stated_end(hint: PeriodHint, calendar: FiscalCalendar) -> date | None:
    report_end = calendar.report_end
    if hint.year == AMBIGUOUS or hint.quarter == AMBIGUOUS or hint.month > 12:
        return None
    if hint.month > 0:
        if not (year := hint.year or (report_end and report_end.year - (hint.month > report_end.month))):
            return None
        return make_date(year, hint.month, hint.day) if hint.day else get_month_end(year, hint.month)
    if not hint.year:
        if hint.month == AMBIGUOUS or report_end is None:
            return None
        previous_year_end = calendar.find_previous_year_end(report_end) if hint.quarter else None
        return calendar.shift_end(previous_year_end, 3 * hint.quarter) if previous_year_end else report_end
    end = _resolve_fiscal_year(hint, calendar)
    return None if end and report_end and end > report_end and not hint.quarter else end


def _resolve_fiscal_year(hint: PeriodHint, calendar: FiscalCalendar) -> date | None:
    """Return the end of the part of the fiscal year `hint.year` that `hint` describes."""
    year_end, report_end = calendar.find_year_end(hint.year), calendar.report_end
    if year_end is None or hint.month_count == 12:
        return year_end
    if hint.quarter:
        return calendar.shift_end(year_end, 3 * hint.quarter - 12)
    if not calendar.is_interim:
        return None if has_length(hint) and hint.week_count < 52 and not hint.is_year_to_date else year_end
    # In an interim report, a year stands for the reported part of that year only if a length or date says so.
    previous_year_end = report_end and calendar.find_previous_year_end(report_end)
    if report_end and previous_year_end and (has_length(hint) or hint.month):
        return calendar.shift_end(year_end, count_months(previous_year_end, report_end) - 12)
    return year_end


def _resolve_previous_end(hint: PeriodHint, end: date, calendar: FiscalCalendar) -> date | None:
    """Return the day before the period that `hint` describes and that ends on `end`."""
    if hint.start:
        return hint.start - ONE_DAY if hint.start <= end else None
    if hint.week_count > 0:
        return end - timedelta(weeks=hint.week_count)
    if hint.month_count > 0:
        return calendar.shift_end(end, -hint.month_count)
    return None if has_length(hint) and not hint.is_year_to_date else calendar.find_previous_year_end(end)


def _resolve_balance(balance: PeriodHint, hint: PeriodHint, calendar: FiscalCalendar) -> date | None:
    """Return the date of `balance`. A balance at the start of a day is dated at the end of the previous day."""
    if balance.month <= 0:
        hint = replace(hint, year=balance.year) if balance.year else hint
        end = _resolve_end(hint, calendar)
        return _resolve_previous_end(hint, end, calendar) if end and balance.boundary == "opening" else end
    year = balance.year
    if not year:
        if not (end := _resolve_end(hint, calendar)):
            return None
        is_later = (balance.month, balance.day) > (end.month, end.day)
        is_same_day = (balance.month, balance.day) == (end.month, end.day)
        year = end.year - (is_later or (is_same_day and balance.boundary == "opening"))
    day = _resolve_stated_end(PeriodHint(year, balance.month, balance.day), calendar)
    if day is None or calendar.is_period_end(day) or not (balance.boundary == "opening" or balance.is_instant):
        return day
    is_period_start = calendar.is_period_end(day - ONE_DAY) or (day.day == 1 and not calendar.has_weekly_periods)
    return day - ONE_DAY if is_period_start else day
