"""Collects the period hints of the columns and rows of a table, and links the balances of a roll-forward."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Calendar, Table
from gridlift.semantics.cell_grid import Grid
from gridlift.semantics.fiscal_calendar import load_calendar
from gridlift.semantics.header_bands import BandRow, HeaderBand
from gridlift.semantics.period_parser import (
    AMBIGUOUS,
    NO_HINT,
    PeriodHint,
    find_dates,
    parse_header_period,
    parse_row_period,
    parse_title_period,
)
from gridlift.semantics.period_resolution import NO_EVIDENCE, LinePeriod, has_length, merge_hints
from gridlift.semantics.reporting_dates import extend_calendar, read_year_number
from gridlift.semantics.value_parser import is_year

# Beside such a label, years are the vintages or maturities of a balance, and not its period.
_YEAR_DIMENSION = compile_lazily(r"(?i)^prior$|thereafter|vintage|origination|and (?:prior|after|beyond)|及以[后後]")
_AS_OF_REPORT = PeriodHint(year_offset=0, is_instant=True)
_UNDATED = PeriodHint(year=AMBIGUOUS)


Paths = tuple[tuple[str, ...], ...]
Hints = tuple[PeriodHint, ...]


class BandEvidence(Struct, frozen=True, gc=False):
    table_hint: PeriodHint
    """From the corner of the header and from the title."""
    corner_hint: PeriodHint
    columns: list[LinePeriod]
    """One for each of `HeaderBand.cols`."""
    rows: list[tuple[BandRow, LinePeriod]]
    """The rows that have values."""
    calendar: Calendar
    is_chinese: bool


def collect_period_evidence(table: Table, grid: Grid, band: HeaderBand, calendar: Calendar) -> BandEvidence:
    paths = tuple([band.paths[col] for col in band.cols])
    is_chinese = band.is_chinese
    corner_hint = merge_hints(map(parse_header_period, reversed(band.corner_texts)))
    if corner_hint.boundary or corner_hint.is_comparison:
        corner_hint = NO_HINT
    title_texts = table.context.period_texts
    table_hint = merge_hints((corner_hint, *map(parse_title_period, title_texts)))
    title_dates = tuple(find_dates(" ".join(title_texts))) if table_hint.month == AMBIGUOUS else ()
    calendar = extend_calendar(calendar, _parse_headers(paths), table_hint, is_chinese)
    header_hints = _complete_headers(paths, title_dates, calendar)
    rows, calendar = _read_rows(table, grid, band, header_hints, calendar)
    if len(set(paths)) < len(paths) and not any(
        line.hint.year or (line.balance and line.balance.year) for _, line in rows
    ):
        # Columns with equal headers differ in a period that was not recognized as a header.
        counts = Counter(paths)
        header_hints = tuple(
            _UNDATED if not hint.year and counts[path] > 1 else hint
            for hint, path in zip(header_hints, paths, strict=True)
        )
    return BandEvidence(table_hint, corner_hint, _link_balances(header_hints, True), rows, calendar, is_chinese)


# The tables of a report have few distinct headers, so the functions of a header are cached.
@lru_cache(maxsize=256)
def _parse_headers(paths: Paths) -> Hints:
    return tuple([merge_hints(map(parse_header_period, reversed(path))) for path in paths])


@lru_cache(maxsize=256)
def _complete_headers(paths: Paths, title_dates: tuple[date, ...], calendar: Calendar) -> Hints:
    hints = list(_parse_headers(paths))
    if _has_year_dimension(hints, [text for path in paths for text in path], calendar):
        dated_hints = {hint for hint in hints if hint.month}
        balance_hint = replace(dated_hints.pop(), is_instant=True) if len(dated_hints) == 1 else _AS_OF_REPORT
        hints = [hint if hint.month else balance_hint for hint in hints]
    elif title_dates and load_calendar(calendar).is_interim:
        hints = _complete_years(hints, title_dates)
    if len({hint.end for hint in hints if hint.year}) > 1:
        hints = _complete_column_groups(hints, paths)
    if any(hint.is_year_to_date for hint in hints):
        # Beside 年初至报告期末, 本报告期 is the last quarter.
        hints = [replace(hint, month_count=3) if hint == PeriodHint(year_offset=0) else hint for hint in hints]
    for i in range(1, len(hints)):
        # 上年同期 is as long as the period that it is compared with.
        if hints[i].year_offset == -1 and not has_length(hints[i]) and hints[i - 1].year_offset == 0:
            hints[i] = replace(hints[i], month_count=hints[i - 1].month_count)
    return tuple(hints)


def _has_year_dimension(hints: Sequence[PeriodHint], labels: Sequence[str], calendar: Calendar) -> bool:
    years = [hint.year for hint in hints if hint.year > 0 and not hint.month]
    if len(years) < 2:
        return False
    report_end = load_calendar(calendar).report_end
    return bool(report_end and max(years) > report_end.year + 1) or any(map(_YEAR_DIMENSION.search, labels))


def _complete_years(hints: list[PeriodHint], title_dates: Sequence[date]) -> list[PeriodHint]:
    """Complete headers such as `2023 | 2022` from a title such as `as of June 30, 2023 and December 31, 2022`."""
    dates = {day.year: day for day in title_dates}
    if len(dates) < 2 or {hint.year for hint in hints} - {0} != set(dates):
        return hints
    return [
        replace(hint, month=dates[hint.year].month, day=dates[hint.year].day) if hint.year and not hint.month else hint
        for hint in hints
    ]


def _complete_column_groups(hints: list[PeriodHint], paths: Paths) -> list[PeriodHint]:
    """Give the period of a group of columns to those of its columns that its header does not span."""
    groups = [hint for hint, _ in groupby(hint for hint in hints if hint.year)]
    indices_by_leaf = defaultdict(list)
    for i, path in enumerate(paths):
        indices_by_leaf[path[-1:]].append(i)
    for indices in indices_by_leaf.values():
        # A header that occurs once for each period belongs to those periods in order.
        for i, group in zip(indices, groups, strict=True) if len(indices) == len(groups) else ():
            hints[i] = hints[i] if hints[i].year or hints[i].boundary else merge_hints((hints[i], group))
    dated = [i for i, hint in enumerate(hints) if hint.year]
    is_roll_forward = len(dated) == 2 and dated[1] - dated[0] > 1 and hints[dated[0]].end < hints[dated[1]].end
    return hints if is_roll_forward else [hint if hint.year or hint.boundary else _UNDATED for hint in hints]


def _read_rows(
    table: Table, grid: Grid, band: HeaderBand, header_hints: Sequence[PeriodHint], calendar: Calendar
) -> tuple[list[tuple[BandRow, LinePeriod]], Calendar]:
    """Return the evidence of the rows that have values, and `calendar` with what their labels add to it."""
    labels = [row.label for row in band.rows]
    column_years = {hint.year for hint in header_hints} - {0}
    if table.header_cols > 1:
        paths = (table.rows[row.row].path[-table.header_cols :] for row in band.rows)
        hints = [merge_hints(map(parse_row_period, reversed(path))) for path in paths]
    elif not column_years and _is_year_column(grid, band):
        hints = [parse_row_period(grid[row.row][band.cols[0]].text) for row in band.rows]
    else:
        hints = list(map(parse_row_period, labels))
    # In a table of two lists side by side, the label of a row describes only its left half.
    if hints.count(NO_HINT) == len(hints) or _has_two_lists(table):
        return [(row, NO_EVIDENCE) for row in band.rows if row.has_values], calendar
    if _has_year_dimension(hints, labels, calendar):
        hints = [
            hint if hint.day and hint.year else _AS_OF_REPORT if row.has_values else NO_HINT
            for hint, row in zip(hints, band.rows, strict=True)
        ]
    elif column_years:
        hints = [hint if _overrides_columns(hint, len(column_years)) else NO_HINT for hint in hints]
    else:
        calendar = read_year_number(calendar, (hint.year for hint in hints if not hint.month))
    if report_end := load_calendar(calendar).report_end:
        # A date after the reporting period is a maturity or a payment date.
        hints = [
            NO_HINT if hint.month and hint.end[:2] > (report_end.year, report_end.month + 1) else hint for hint in hints
        ]
    return _link_rows(table, band, hints), calendar


def _has_two_lists(table: Table) -> bool:
    header = table.columns[0].path[-1:]
    return bool(header) and any(
        c.type == "text" and c.path[-1:] == header for c in table.columns[table.header_cols + 1 :]
    )


def _overrides_columns(hint: PeriodHint, column_year_count: int) -> bool:
    """Return whether a row label is a period although the columns have years. `May 2021` is then a bond's name."""
    is_next_section = bool(hint.day) and column_year_count == 1
    return not hint.year or hint.is_instant or bool(hint.boundary) or has_length(hint) or is_next_section


def _link_rows(table: Table, band: HeaderBand, hints: Sequence[PeriodHint]) -> list[tuple[BandRow, LinePeriod]]:
    """Pass the hint of each section row to the rows below it, and link the balances among those."""
    value_rows, value_hints, section_hints, section_hint = [], [], [], NO_HINT
    balance_label, balance_hint = None, NO_HINT
    for row, hint in zip(band.rows, hints, strict=True):
        if row.has_values:
            is_balance_part = table.rows[row.row].path[-2:-1] == (balance_label,)
            value_rows.append(row)
            value_hints.append(balance_hint if is_balance_part and hint == NO_HINT else hint)
            section_hints.append(section_hint)
        elif _is_balance(hint) and not hint.year:
            balance_label, balance_hint = row.label, hint  # `Balance at end of year:` above its components.
        elif hint != NO_HINT:
            section_hint = replace(hint, boundary="", is_instant=hint.is_instant or hint.boundary == "closing")
    # Dates alone, beside rows without a label, are a log or a time series and no roll-forward.
    has_movements = all(row.label for row in value_rows[:-1]) or any(
        hint.is_instant or hint.boundary for hint in value_hints
    )
    lines = (
        _link_balances(tuple(value_hints), False)
        if has_movements
        else [LinePeriod(hint) if hint != NO_HINT else NO_EVIDENCE for hint in value_hints]
    )
    return [
        (row, line if section_hint is NO_HINT else replace(line, hint=merge_hints((line.hint, section_hint))))
        for row, line, section_hint in zip(value_rows, lines, section_hints, strict=True)
    ]


def _is_year_column(grid: Grid, band: HeaderBand) -> bool:
    """Return whether the first column after the row headers gives the year of each row."""
    col = band.cols[0]
    is_untitled = all(
        text in band.corner_texts
        or text.lower() in ("year", "fiscal year", "年份", "年度")
        or parse_header_period(text).month
        for text in band.paths[col]
    )
    return (
        is_untitled and len(band.cols) > 1 and all(is_year(grid[row.row][col]) for row in band.rows if row.has_values)
    )


def _is_balance(hint: PeriodHint) -> bool:
    return bool(hint.boundary) or (hint.month > 0 and not has_length(hint))


@lru_cache(maxsize=256)
def _link_balances(hints: Hints, are_columns: bool) -> list[LinePeriod]:
    """Return the evidence of each line, with the balances that enclose it if the lines form a roll-forward."""
    lines = [NO_EVIDENCE if hint == NO_HINT else LinePeriod(hint) for hint in hints]
    balances = {i: hint for i, hint in enumerate(hints) if _is_balance(hint)}
    for start, end in pairwise(list(balances)):
        # The closing balance before the next opening one may be labeled with just the name of the account.
        if (
            balances[start].boundary == balances[end].boundary == "opening"
            and end - start > 2
            and not balances[start].year
        ):
            balances[end - 1] = PeriodHint(boundary="closing")
    balances = dict(sorted(balances.items()))
    first_index = min(balances, default=0)
    for start, end in pairwise(list(balances)):
        opening, closing = balances[start], balances[end]
        is_reversed = opening.year and closing.year and closing.end[:2] <= opening.end[:2]
        if are_columns and any(hint.year for hint in hints[start + 1 : end]):
            continue
        if end == start + 1 or closing.boundary == "opening" or is_reversed:
            continue
        if not opening.boundary and (not opening.year or start == first_index):
            balances[start] = opening = replace(opening, boundary="opening")
        for i in range(start + 1, end):
            lines[i] = LinePeriod(hints[i], None, opening, closing)
    for i, balance in balances.items():
        if balance.month > 0 and not has_length(balance):
            if balance.boundary or not are_columns:
                lines[i] = LinePeriod(NO_HINT, balance)
        else:
            # The other components, such as the year of `2023 | Opening balance`, select the period that it bounds.
            lines[i] = LinePeriod(replace(balance, boundary=""), PeriodHint(boundary=balance.boundary))
    return lines
