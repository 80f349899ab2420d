"""Learns the reporting calendar of a document from its text and from the headers of its tables."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache

from msgspec.structs import replace

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Calendar
from gridlift.semantics.fiscal_calendar import (
    LAST_EARLY_MONTH,
    MAX_DRIFT_DAYS,
    count_months,
    get_month_end,
    is_month_end,
    load_calendar,
)
from gridlift.semantics.period_parser import PeriodHint, find_dates, make_date, parse_title_period
from gridlift.semantics.period_resolution import merge_hints

# A report compares at most five years; its quarters fill the rest.
_MAX_PERIOD_ENDS = 16
_MAX_HISTORY_MONTHS = 60

_DATE = r"(?:[A-Za-z]{3,9}\.? \d\d?, ?\d{4}|\d\d?(?:st|nd|rd|th)? [A-Za-z]{3,9},? \d{4})"
_ENDED = compile_lazily(rf"nded (?:on )?{_DATE}(?:,? (?:and )?{_DATE})*")
_ENDED_IN_CAPITALS = compile_lazily(_ENDED.pattern, re.IGNORECASE)
# In characters, enough for `fifty-two week period e`.
_MAX_LENGTH_PHRASE = 32
_LENGTH_PHRASE = compile_lazily(
    r"(?:(?:\w+[- ]){1,2}(?:month|week)s?|half[- ]year|quarter(?:ly)?|years?)(?: periods?)? e$"
)
_COVER_STATEMENT = compile_lazily(r"(?i)for the (?:fiscal year|quarterly period) ended")
_CHINESE_REPORT_TITLE = compile_lazily(
    r"(?:\d{4}|[〇○零一二三四五六七八九]{4}) ?年 ?(?:年?度|半年度|中期|第?[一三]季度)?"
    r"(?:[报報]告|[财財][务務][报報][表告]|审计报告|部门决算|年?[报報](?!告))"
    r"|截至.{8,14}止(?:年度|.{1,2}[个個]月)"
)


class CalendarReader:
    """Reads the reporting dates in the text of a document."""

    def __init__(self) -> None:
        self.calendar = Calendar()
        self._is_final = False
        """Whether a cover page stated the reporting date. Until then, it is the latest end of a past period."""
        self._phrases: set[str] = set()

    def read_text(self, text: str) -> None:
        if self.calendar.report_end is None and "年" in text and (match := _CHINESE_REPORT_TITLE.search(text)):
            self.calendar = _read_chinese_period(
                self.calendar, parse_title_period(match[0].replace("中期", "半年度")), True
            )
            self._is_final = True
        if "nded " in text:
            self._read_ended_periods(text, _ENDED)
        elif not self._is_final and "NDED " in text:
            self._read_ended_periods(text, _ENDED_IN_CAPITALS)

    def _read_ended_periods(self, text: str, pattern: re.Pattern[str]) -> None:
        for match in pattern.finditer(text):
            prefix = text[max(match.start() - _MAX_LENGTH_PHRASE, 0) : match.start()].lower()
            key = prefix[-12:] + match[0]
            if key in self._phrases or not (length := _LENGTH_PHRASE.search(prefix)):
                continue
            self._phrases.add(key)
            month_count = _get_month_count(parse_title_period(length[0] + match[0]))
            for end in find_dates(match[0]):
                if not self._is_final and end.isoformat() > (self.calendar.report_end or ""):
                    self.calendar = Calendar(end.isoformat())
                self.calendar = _add_period(self.calendar, end, month_count, False)
            self._is_final |= self.calendar.report_end is not None and _COVER_STATEMENT.search(text) is not None


def _read_chinese_period(calendar: Calendar, hint: PeriodHint, is_report_period: bool) -> Calendar:
    """Unless `hint` states another, the accounting year is the calendar year, as the law of mainland China requires."""
    if hint.year <= 0 or not 0 <= hint.month <= 12 or hint.quarter < 0:
        return calendar
    end = get_month_end(hint.year, hint.month or 3 * hint.quarter or 12)
    if hint.month and hint.month_count in (6, 9, 12):
        year_end = load_calendar(calendar).shift_end(end, -(hint.month_count % 12))
    else:
        year_end = date(end.year - (end.month < 12), 12, 31)
    fiscal_year = year_end.year if year_end.month <= LAST_EARLY_MONTH else None
    return Calendar(end.isoformat() if is_report_period else None, year_end.isoformat(), fiscal_year)


@lru_cache(maxsize=256)
def extend_calendar(
    calendar: Calendar, header_hints: tuple[PeriodHint, ...], table_hint: PeriodHint, is_chinese: bool
) -> Calendar:
    """Return `calendar` with the reporting dates that the headers and the title of one table state."""
    hints = dict.fromkeys((*header_hints, table_hint))
    if is_chinese:
        if calendar.report_end is None and table_hint.year > 0 and (table_hint.month > 0 or table_hint.month_count > 0):
            return _read_chinese_period(calendar, table_hint, True)
        return calendar if calendar.year_end else _read_chinese_period(calendar, max(hints, key=lambda h: h.end), False)
    hints = dict.fromkeys(merge_hints((hint, table_hint)) for hint in hints)
    ends = [(end, hint) for hint in hints if hint.year > 0 and (end := make_date(hint.year, hint.month, hint.day))]
    for end, hint in sorted(ends, key=lambda pair: pair[0], reverse=True):
        if month_count := _get_month_count(hint):
            calendar = _add_period(calendar, end, month_count, calendar.report_end is None)
    calendar = _read_comparative_date(calendar, sorted({end for end, hint in ends if not _get_month_count(hint)}))
    return read_year_number(calendar, (hint.year for hint in header_hints if not hint.month))


def _get_month_count(hint: PeriodHint) -> int:
    return max(hint.month_count, round(hint.week_count * 12 / 52), 0)


def _add_period(calendar: Calendar, end: date, month_count: int, is_report_period: bool) -> Calendar:
    if is_report_period:
        calendar = replace(calendar, report_end=end.isoformat())
    report_end = load_calendar(calendar).report_end
    if report_end is None or not 0 <= count_months(end, report_end) <= _MAX_HISTORY_MONTHS:
        return calendar
    if calendar.year_end is None and count_months(end, report_end) < 12 and month_count == 12:
        calendar = replace(calendar, year_end=end.isoformat())
    elif calendar.year_end is None and end == report_end and is_month_end(end) and month_count in (6, 9):
        calendar = replace(calendar, year_end=load_calendar(calendar).shift_end(end, -month_count).isoformat())
    return _add_period_end(calendar, end)


def _add_period_end(calendar: Calendar, end: date) -> Calendar:
    """Record `end` if it is a whole number of quarters before the reporting date, and is not implied by it."""
    fiscal_calendar = load_calendar(calendar)
    report_end = fiscal_calendar.report_end
    if report_end is None or fiscal_calendar.find_period_end(end) or len(calendar.period_ends) >= _MAX_PERIOD_ENDS:
        return calendar
    if is_month_end(end) and not fiscal_calendar.has_weekly_periods:
        return calendar
    quarter_count = round(count_months(end, report_end) / 3)
    drift_days = abs((report_end - end).days - quarter_count * 365.25 / 4)
    if quarter_count < 1 or drift_days > MAX_DRIFT_DAYS:
        return calendar
    return replace(calendar, period_ends=(*calendar.period_ends, end.isoformat()))


def _read_comparative_date(calendar: Calendar, dates: Sequence[date]) -> Calendar:
    """A balance sheet compares the reporting date with the end of the previous fiscal year."""
    if len(dates) != 2 or max(dates).isoformat() != calendar.report_end:
        return calendar
    month_count = count_months(min(dates), max(dates))
    if month_count in (3, 6, 9) and calendar.year_end is None:
        return replace(calendar, year_end=min(dates).isoformat())
    return _add_period_end(calendar, min(dates))


def read_year_number(calendar: Calendar, header_years: Iterable[int]) -> Calendar:
    """Learn the number of a fiscal year that ends early in a calendar year, from headers such as `2023 | 2022`."""
    year_end = load_calendar(calendar).year_end
    if calendar.fiscal_year or year_end is None or year_end.month > LAST_EARLY_MONTH:
        return calendar
    years = set(header_years)
    latest_year = max(years, default=0) - (calendar.report_end != calendar.year_end)
    if year_end.month == 1 and year_end.day <= MAX_DRIFT_DAYS:
        return replace(calendar, fiscal_year=year_end.year - 1)
    is_comparison = max(years, default=0) - 1 in years and latest_year in (year_end.year - 1, year_end.year)
    return replace(calendar, fiscal_year=latest_year) if is_comparison else calendar


def merge_calendars(calendar: Calendar, other: Calendar) -> Calendar:
    """Return `calendar`, completed from `other`."""
    if calendar == other or (other.report_end and calendar.report_end not in (None, other.report_end)):
        return calendar
    return Calendar(
        calendar.report_end or other.report_end,
        calendar.year_end or other.year_end,
        calendar.fiscal_year or other.fiscal_year,
        tuple(dict.fromkeys(calendar.period_ends + other.period_ends)),
    )
