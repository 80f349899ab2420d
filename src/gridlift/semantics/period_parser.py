"""Parses what a header, row label or title states about a reporting period."""

import re
from datetime import date
from functools import lru_cache
from typing import Literal
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import replace

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.semantics.label_words import split_words
from gridlift.semantics.labels import has_han

Boundary = Literal["", "opening", "closing"]

AMBIGUOUS = -1
"""The value of a field for which a text gives several values, as `three and six months` does for the length."""


class PeriodHint(Struct, frozen=True, cache_hash=True, gc=False):
    """The components of a period that one text states. Each is 0 or empty if it is not stated."""

    year: int = 0
    month: int = 0
    """Of the period's end, as are `day` and `year`."""
    day: int = 0
    month_count: int = 0
    week_count: int = 0
    start: date | None = None
    quarter: int = 0
    """The fiscal quarter with which the period ends."""
    year_offset: int | None = None
    """Relative to the reporting period: 0 for 本期 and -1 for 上期."""
    boundary: Boundary = ""
    is_instant: bool = False
    is_year_to_date: bool = False
    is_comparison: bool = False
    """Whether it names a change between periods, which belongs to neither."""

    @property
    def end(self) -> tuple[int, int, int]:
        return self.year, self.month, self.day


NO_HINT = PeriodHint()

# In characters. The sentences above a table are shorter, and the limit bounds matching time.
_MAX_TEXT_LENGTH = 1000

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_YEAR = r"(?:19|20)\d\d(?!\d)"
_DAY = r"[0-3]?\d(?!\d)"
_COUNTS = {
    "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10,
    "eleven": 11, "twelve": 12, "thirteen": 13, "fourteen": 14, "sixteen": 16, "seventeen": 17, "twenty": 20,
    "thirty": 30, "forty": 40, "fifty": 50,
}  # fmt: skip
_COUNT = rf"(?:\d\d?|(?:(?:twenty|thirty|forty|fifty)[- ])?(?:{'|'.join(_COUNTS)}))"
_WHOLE_COUNT = compile_lazily(rf"{_COUNT}\b")
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_ORDINAL = "|".join(_ORDINALS)
_PERIOD_NOUN = r"(?:the )?(?:fiscal |financial |reporting )?(?:year|period|quarter)"
_ENGLISH_TOKEN = compile_lazily(
    rf"""\b(?=[\da-jl-qs-y])(?:
    (?P<day_first>(?P<day1>{_DAY})(?:st|nd|rd|th)?[-\ ](?P<month1>{_MONTH})
        (?:,?[-\ ](?P<year1>{_YEAR})|-(?P<short1>\d\d)\b)?)
    |(?P<month_first>(?P<month2>{_MONTH})\ ?(?:(?P<day2>{_DAY})(?:st|nd|rd|th)?(?:\ ?,?\ ?(?P<year2>{_YEAR}))?
        |,?\ ?(?P<year3>{_YEAR})))
    |(?P<iso>{_YEAR}[-/.]\d\d?[-/.]\d\d?\b)
    |(?P<numeric>\d\d?[/.]\d\d?[/.](?:{_YEAR}|\d\d\b))
    |(?P<split_year>(?:fy\ ?)?{_YEAR}[-/–](?:20)?\d\d\b)
    |(?P<year>(?:fy\ ?)?{_YEAR}|fy\ ?['’]?\d\d\b)
    |(?P<length>(?P<counts>{_COUNT}(?:-?,?\ (?:and\ |or\ )?{_COUNT})*)[-\ ](?:fiscal\ )?(?P<length_unit>month|week)s?\b)
    |(?P<quarter>(?:{_ORDINAL})[-\ ](?:fiscal\ )?(?:quarters?|qtr)\b|(?:q[1-4]|[1-4]q)(?:\ ?['’]?(?P<short2>\d\d))?\b)
    |(?P<half>(?:first|second)[-\ ]half(?:[-\ ]year)?|(?:h[12]|[12]h)(?:\ ?['’]?(?P<short3>\d\d))?\b)
    |(?P<opening>(?:beginning|start)\ of\ {_PERIOD_NOUN}|beginning|opening|brought\ forward)
    |(?P<closing>end\ of\ {_PERIOD_NOUN}|(?:year|period|quarter)[-\ ]end\b
        |(?<!s\ )(?<!year\ )(?<!quarter\ )(?<!period\ )ending|closing|carried\ forward)
    |(?P<to_date>year[-\ ]to[-\ ]date|ytd\b)
    |(?P<relative>(?:current|this|prior|previous|last)[-\ ](?:fiscal\ |financial\ )?(?:year|period)\b)
    |(?P<named_length>half[-\ ]years?\b|quarter(?:s|ly)?\b|(?:fiscal|financial|full)[-\ ]years?\b
        |years?(?=\ (?:end|to\ \d)))
    |(?P<instant>as\ (?:of|at)\b|at\b|balances?\b)
    )""",
    re.VERBOSE,
)
# Words that may accompany a period in a label without changing its meaning.
_FILLER = compile_lazily(
    r"\b(?:for|the|of|and|in|to|from|through|on|fiscal|financial|calendar|years?|periods?|end(?:ed|ing)|total|net|as"
    r"|(?:un)?audited|restated|adjusted|recast|reported|revised|previously|actual|group|company|consolidated)\b"
    r"|\([^()]*\)|\b[a-z]{0,3}[$€£¥]\S*|[\W\d_]+"
)
# The dates in such a label are terms of a contract or part of a name: `Notes due May 1, 2031`, `2019 Plan`.
_CONTRACT_TERM = compile_lazily(
    r"\b(?:due|matur\w+|expir\w+|plan|program\w*|notes?|since|after|before|prior to|thereafter|beyond|through|than)\b"
)
_COMPARISON = compile_lazily(
    r"\b(?:vs?|versus|compared|variance|growth)\b|(?:^|[%$] ?|percent(?:age)? |\d )change$"
    r"|^% ?(?:ch|inc|dec)|^change ?[(%]"
    r"|^(?:inc(?:rease|r)?|dec(?:rease|r)?|better|fav\w*)\W+(?:inc|dec|worse|unfav)\w*\W*$"
    r"|[比较較].{0,8}(?:增|[变變][动動])|[同环環]比|[变變][动動](?:比例|幅度|率)|增[长長减減](?:率|幅度|比例)"
)
_DATED_BALANCE = compile_lazily(
    rf"(?:^|\b(?:at|as of|on|balances?|reserves?|outstanding|(?:un|non-?)?vested|exercisable)\b|[,:—–-])"
    r"[ ,:—–-]*(?:the )?"
    rf"(?:{_MONTH} ?\d|\d\d?(?:st|nd|rd|th)?[- ]{_MONTH}|\d\d?[/.]\d\d?[/.]\d)"
)
# Most row labels have none of these words and characters, and are rejected without being tokenized.
_ROW_PERIOD_WORDS = frozenset((
    "beginning", "start", "opening", "end", "ending", "ended", "closing", "forward", "quarter", "qtr", "half", "fy",
    "january", "february", "march", "april", "june", "july", "august", "sept", "september", "october", "november",
    "december", *_MONTHS,
))  # fmt: skip
_ROW_PREFILTER = compile_lazily(
    r"[年期月季1-4/](?:(?<=[年期月季])(?<![长短長][期])|(?<=[QqHh][1-4])|(?<=[12])[09]\d\d|(?<=\d)[Qq]|(?<=/)\d\d\b)"
)
_TITLE_PREFILTER = compile_lazily(
    r"\d\d|[年期]|(?:ary|rch|ril|May|une|uly|ust|ber) \d|[- ][Ee]nd\b|ent (?:year|period)"
)
_PARENTHETICAL = compile_lazily(r"\([^()]*\)")
_SHARE_DESCRIPTION = compile_lazily(r"\d,\d{3}|par value")
_BOUNDARY_LABEL = compile_lazily(
    r"(?:beginning|start|end) of (?:the )?(?:fiscal |financial |reporting )?(?:year|period|quarter)"
    r"|(?:year|period)[- ]end\b|balances? \w+ forward"
    r"|^(?:total |net )?(?:beginning|opening|ending|closing)\b(?! costs?| stock price| price)"
    r"|(?:beginning|opening|ending|closing) balance|(?:balances?|[,—–-]) ?(?:at )?(?:beginning|ending)$"
)
_ENGLISH_PREFILTER = compile_lazily(
    r"\d\d|\b(?:beginning|opening|closing|end|start|year|quarter|month|week|half|period|ytd|forward|chang|[qh]\d|\d[qh]|\d\b)"
    r"|varia|growth|inc(?!o)|dec|vs"
)

_SUPERSCRIPT = compile_lazily("[⁰¹²³⁴-⁹⁽⁾]")
_HAN_DIGITS = str.maketrans("〇○零一二三四五六七八九", "000123456789")
_HAN_NUMBER = compile_lazily(
    r"[一二][〇○零九][〇○零一二三四五六七八九]{2}(?=年)|(?<=[年月至])[一二三四五六七八九十]{1,3}(?=[月日])"
)
_CHINESE_TOKEN = compile_lazily(
    rf"""(?=[\d止年本上下期前一二三四半去报報当當全])(?:
    (?P<month_range>(?:(?P<range_year>{_YEAR})年)?(?P<first_month>[01]?\d)月?[-—–~至]+(?P<last_month>[01]?\d)月(?!\d))
    |(?P<date>(?:(?P<date_year>{_YEAR})年)?(?P<month>[01]?\d)月(?:(?P<day>[0-3]?\d)日)?)
    |(?P<iso>{_YEAR}[-/.]\d\d?[-/.]\d\d?(?!\d))
    |(?P<year>(?<!\d){_YEAR})
    |(?P<length>止[三六九]个?個?月|止十二[个個]月)
    |(?P<to_date>年初[至到]本?(?:报告期|報告期)?期?末|本年累[计計])
    |(?P<prior_closing>上年同期[期]?末)
    |(?P<opening>上年?[年期度]{{1,2}}末|[期年]初)
    |(?P<closing>[期年]末|年底)
    |(?P<first_quarters>前三季度?)
    |(?P<quarter>[一二三四1-4]季度)
    |(?P<half>[上下]?半年度?)
    |(?P<prior>上年同期|去年同期|上年度?|上期|去年)
    |(?P<current>本?[报報]告期|本期|本年度?|当期|當期)
    |(?P<annual>年度|全年)
    )""",
    re.VERBOSE,
)
_CHINESE_RANGE = compile_lazily(r"(?:日|年\d\d?月)起?[-—–~至]+\d")
_CHINESE_BALANCE = compile_lazily(r"余额|餘額|结余|結餘|^[于於]\d")
_CHINESE_FILLER = compile_lazily(
    r"\([^()]*\)|[经經未]*(?:[审審][计計核]|重述|重列)|[年月份度止末至截于於的内]|[金数數][额額]?|[\W\d_]+"
)
_CHINESE_PREFILTER = compile_lazily("[年期月季比率幅]")
# Labels that contain 期 or 年 but name no reporting period.
_CHINESE_NON_PERIOD = compile_lazily(r"到期|日期|期限|年限|以[前后後内上]|余额在|计入当期|影响")


class _Tokens:
    """The values of each kind that one text contains."""

    def __init__(self) -> None:
        self.dates: list[tuple[int, int, int]] = []
        self.years: list[int] = []
        self.month_counts: list[int] = []
        self.week_counts: list[int] = []
        self.quarters: list[int] = []
        self.boundaries: list[Boundary] = []
        self.year_offset: int | None = None
        self.is_instant = self.is_year_to_date = self.is_range = False

    def build_hint(self) -> PeriodHint:
        dates, start = self.dates, None
        if self.is_range and len(dates) == 2 and dates[1][0]:
            (year, month, day), dates = dates[0], dates[1:]
            start = make_date(year or dates[0][0] - (month > dates[0][1]), month, day or 1)
        month_days = {(month, day) for _, month, day in dates}
        month, day = month_days.pop() if len(month_days) == 1 else (AMBIGUOUS if dates else 0, 0)
        return PeriodHint(
            _get_only_value([year for year, _, _ in dates if year] + self.years),
            month,
            day,
            _get_only_value(self.month_counts),
            _get_only_value(self.week_counts),
            start,
            _get_only_value(self.quarters),
            self.year_offset,
            self.boundaries[-1] if self.boundaries else "",
            self.is_instant,
            self.is_year_to_date,
        )


def _get_only_value(values: list[int]) -> int:
    return 0 if not values else values[0] if len(set(values)) == 1 else AMBIGUOUS


def make_date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None


def _normalize_text(text: str) -> str:
    text = text[:_MAX_TEXT_LENGTH]
    if text.isascii():
        return text.lower().replace("\n", " ")
    # A superscript note mark would become a digit of the year.
    text = normalize("NFKC", _SUPERSCRIPT.sub("", text)).lower().replace("\n", " ")
    return _HAN_NUMBER.sub(_convert_han_number, text.replace(" ", "")) if has_han(text) else text


def _convert_han_number(match: re.Match[str]) -> str:
    tens, separator, ones = match[0].translate(_HAN_DIGITS).partition("十")
    return f"{tens or 1}{ones or 0}" if separator else tens


def _read_tokens(text: str) -> _Tokens:
    return _read_chinese_tokens(text) if has_han(text) else _read_english_tokens(text)


def _read_english_tokens(text: str) -> _Tokens:
    tokens, date_end = _Tokens(), -1
    for match in _ENGLISH_TOKEN.finditer(text):
        kind, token = match.lastgroup, match[0]
        if kind in ("day_first", "month_first", "iso", "numeric"):
            if components := _parse_english_date(match):
                tokens.is_range |= date_end > 0 and text[date_end : match.start()].strip(" ,") in (
                    "to",
                    "through",
                    "-",
                    "–",
                )
                tokens.dates.append(components)
                date_end = match.end()
            else:
                tokens.years.append(AMBIGUOUS)  # Otherwise the reporting date would take its place.
        elif kind == "year":
            tokens.years.append(_expand_year(token.lstrip("fy '’")))
        elif kind == "split_year":
            first_year = int(token.lstrip("fy ")[:4])
            tokens.years.append(first_year + 1 if (first_year + 1) % 100 == int(token[-2:]) else AMBIGUOUS)
        elif kind == "length":
            counts = tokens.month_counts if match["length_unit"] == "month" else tokens.week_counts
            counts += map(_parse_count, _WHOLE_COUNT.findall(match["counts"]))
        elif kind in ("quarter", "half"):
            number = _ORDINALS.get(re.split("[- ]", token)[0]) or int(token[:2].strip("qh"))
            tokens.quarters.append(number * (2 if kind == "half" else 1))
            tokens.month_counts.append(6 if kind == "half" else 3)
            tokens.years += [_expand_year(year) for year in (match["short2"], match["short3"]) if year]
        elif kind == "named_length":
            # In `first quarter of fiscal year 2024`, the year is not the length.
            if not (tokens.quarters and text[: match.start()].endswith((" of ", "quarter "))):
                tokens.month_counts.append(6 if "half" in token else 3 if "quarter" in token else 12)
        elif kind in ("opening", "closing"):
            tokens.boundaries.append("opening" if kind == "opening" else "closing")
        elif kind == "relative":
            tokens.year_offset = 0 if token.startswith(("current", "this")) else -1
        elif kind == "to_date":
            tokens.is_year_to_date = True
        else:
            tokens.is_instant = True
    return tokens


def _parse_english_date(match: re.Match[str]) -> tuple[int, int, int] | None:
    """Return the year, month and day, with 0 for a missing one, or None if the order of day and month is ambiguous."""
    if month_name := match["month1"] or match["month2"]:
        year = match["year1"] or match["year2"] or match["year3"] or match["short1"]
        return (
            _expand_year(year) if year else 0,
            _MONTHS.index(month_name[:3]) + 1,
            int(match["day1"] or match["day2"] or 0),
        )
    first, second, third = re.split("[-/.]", match[0])
    if match["iso"]:
        return int(first), int(second), int(third)
    if int(first) > 12 or "." in match[0] or first == second:
        return _expand_year(third), int(second), int(first)
    return (_expand_year(third), int(first), int(second)) if int(second) > 12 else None


def _expand_year(digits: str) -> int:
    # POSIX strptime reads 69 to 99 as years of the twentieth century.
    return int(digits) + (0 if len(digits) == 4 else 1900 if int(digits) >= 69 else 2000)


def _parse_count(text: str) -> int:
    return int(text) if text.isdigit() else sum(_COUNTS[word] for word in re.split("[- ]", text))


def _read_chinese_tokens(text: str) -> _Tokens:
    tokens = _Tokens()
    tokens.is_range = _CHINESE_RANGE.search(text) is not None
    tokens.is_instant = _CHINESE_BALANCE.search(text) is not None
    for match in _CHINESE_TOKEN.finditer(text):
        kind, token = match.lastgroup, match[0]
        if kind == "month_range":
            tokens.dates.append((int(match["range_year"] or 0), int(match["last_month"]), 0))
            tokens.month_counts.append((int(match["last_month"]) - int(match["first_month"])) % 12 + 1)
        elif kind == "date":
            tokens.dates.append((int(match["date_year"] or 0), int(match["month"]), int(match["day"] or 0)))
            is_month_end = text[match.end() : match.end() + 1] in ("末", "底")
            tokens.is_instant |= is_month_end
            is_month = not (match["day"] or is_month_end or tokens.is_range or "止" in text or "截至" in text)
            tokens.month_counts += [1] * is_month
        elif kind == "iso":
            year, month, day = map(int, re.split("[-/.]", token))
            tokens.dates.append((year, month, day))
        elif kind == "year":
            tokens.years.append(int(token))
        elif kind == "length":
            tokens.month_counts.append({"三": 3, "六": 6, "九": 9, "十": 12}[token[1]])
        elif kind == "quarter":
            tokens.quarters.append(int(token[0].translate(_HAN_DIGITS)))
            tokens.month_counts.append(3)
        elif kind in ("half", "first_quarters"):
            tokens.quarters.append(3 if kind == "first_quarters" else 4 if token[0] == "下" else 2)
            tokens.month_counts.append(6 if kind == "half" else 9)
        elif kind == "annual":
            tokens.month_counts += [] if tokens.month_counts else [12]
        elif kind in ("opening", "closing", "prior_closing"):
            tokens.boundaries.append("opening" if kind == "opening" else "closing")
            tokens.year_offset = -1 if kind == "prior_closing" else tokens.year_offset
        else:
            tokens.year_offset = -1 if kind == "prior" else 0
            tokens.is_year_to_date |= kind == "to_date"
            # The last character of 本期末 was consumed with 本期.
            suffix = text[match.end() : match.end() + 1]
            tokens.boundaries += ["closing"] if suffix == "末" else ["opening"] if suffix == "初" else []
    return tokens


def _has_only_period_words(text: str) -> bool:
    if has_han(text):
        return not _CHINESE_FILLER.sub("", _CHINESE_TOKEN.sub("", text))
    return not _FILLER.sub("", _ENGLISH_TOKEN.sub(" ", text))


def _may_state_period(text: str) -> bool:
    return (_CHINESE_PREFILTER if has_han(text) else _ENGLISH_PREFILTER).search(text) is not None


@lru_cache(maxsize=4096)
def parse_header_period(header: str) -> PeriodHint:
    """Return what a column header states about the period of its column."""
    text = _normalize_text(header)
    if not _may_state_period(text):
        return NO_HINT
    if _COMPARISON.search(text):
        return PeriodHint(is_comparison=True)
    hint = _read_tokens(text).build_hint()
    if has_han(text):
        return NO_HINT if _CHINESE_NON_PERIOD.search(text) and hint.year_offset is None else hint
    has_end = " end" in text
    if hint == NO_HINT or (has_end and not hint.boundary):
        return hint
    if _has_only_period_words(text):
        # `12 months` alone is more often a maturity than a reporting period.
        return NO_HINT if text[0].isdigit() and replace(hint, month_count=0, week_count=0) == NO_HINT else hint
    if _CONTRACT_TERM.search(text) and not (hint.is_instant and hint.month):
        return NO_HINT
    boundary = hint.boundary if _BOUNDARY_LABEL.search(text) else ""
    has_date = hint.year or hint.month
    return replace(hint, boundary=boundary) if has_date else PeriodHint(boundary=boundary)


@lru_cache(maxsize=16384)
def parse_row_period(label: str) -> PeriodHint:
    """Return the period that a row label names, if it is a balance or consists of a period and nothing else."""
    if not _ROW_PREFILTER.search(label) and _ROW_PERIOD_WORDS.isdisjoint(split_words(label)):
        return NO_HINT
    text = _normalize_text(label)
    hint = _read_tokens(text).build_hint()
    if hint == NO_HINT or _has_only_period_words(text):
        is_period = hint.year or hint.month or hint.quarter or hint.boundary or (" ended" in text and hint != NO_HINT)
        return hint if is_period else NO_HINT
    if has_han(text):
        has_balance_word = hint.boundary or (hint.is_instant and hint.month)
        return replace(hint, year_offset=None) if has_balance_word and not _CHINESE_NON_PERIOD.search(text) else NO_HINT
    if hint.boundary and _BOUNDARY_LABEL.search(text):
        return PeriodHint(hint.year, hint.month, hint.day, boundary=hint.boundary)
    if (hint.month_count or hint.week_count) and hint.month and " ended" in text:
        return hint
    # `Common stock, 500 shares issued at June 30, 2023` and `Debt (rate at June 30, 2023)` have every column's date.
    name = _PARENTHETICAL.sub("", text)
    is_balance = hint.day and hint.year >= 0 and _DATED_BALANCE.search(name) and not _SHARE_DESCRIPTION.search(text)
    if is_balance and (hint.is_instant or not _CONTRACT_TERM.search(text)):
        return PeriodHint(hint.year, hint.month, hint.day, is_instant=True)
    return NO_HINT


@lru_cache(maxsize=1024)
def parse_title_period(title: str) -> PeriodHint:
    """Return what a caption, a date line or an introductory sentence states about the period of a table."""
    if not _TITLE_PREFILTER.search(title):
        return NO_HINT
    text = _normalize_text(title)
    hint = _read_tokens(text).build_hint()
    if not (hint.month or hint.year or hint.boundary == "closing" or hint.year_offset == 0):
        return NO_HINT
    is_closing = hint.boundary == "closing" and "beginning" not in text
    return replace(
        hint, boundary="", is_instant=hint.is_instant or is_closing, year_offset=0 if not hint.year else None
    )


@lru_cache(maxsize=256)
def find_dates(text: str) -> list[date]:
    """Return the complete dates in `text`."""
    return list(filter(None, (make_date(*components) for components in _read_tokens(_normalize_text(text)).dates)))
