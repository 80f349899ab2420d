"""Parses the text of a cell into a typed value.

Parsing is cached by shape: the text with every digit replaced by 9. A table has thousands of numbers but few shapes, so
the patterns run once per shape, and each cell costs one lookup and one slice.
"""

import re
from collections.abc import Iterable
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from gridlift.datamodel.decimal_context import DECIMAL_CONTEXT
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, CellType, Unit
from gridlift.semantics.date_parser import MONTH_PREFIXES, find_date_slices, parse_iso_date
from gridlift.semantics.fraction_parser import is_fraction_shape, parse_fraction
from gridlift.semantics.note_marks import SUPERSCRIPT_DIGITS, find_marks_start, parse_marks
from gridlift.semantics.statistic_parser import StatisticParser, StatisticPlan, set_tolerance
from gridlift.semantics.unit_parser import CURRENCY_PATTERN, PERCENT, parse_unit

NUMERIC_TYPES = frozenset(("number", "percent", "tolerance", "statistic"))

# No number, statistic or date has more characters.
_MAX_VALUE_LENGTH = 64
# A spreadsheet keeps 15 digits, and no count has more, so a longer digit string is an identifier.
_MAX_DIGITS = 15
_MAX_CACHED_SHAPES = 20_000
# Floats, and so spreadsheets, JSON readers and pandas, are limited to about 1e±308; this leaves a margin for a scale.
_MAX_EXPONENT = 290

_TO_NINES = bytes.maketrans(b"012345678", b"999999999")
# Maps one character to one, so that offsets in the shape are offsets in the text.
_TO_HALFWIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–‐‑‒﹣\u00a0\u2009\u202f\u3000\n￥’٬٪∼〜⩽⩾≦≧", "------     ¥''%~~≤≥≤≥"
)
_TO_ASCII_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺＋−–‐‑‒﹣－·٫ｅＥ", "0123456789-++-------..eE")
# Matches most labels: an initial letter and no digit. The lookahead excludes missing-value markers and fractions.
_PLAIN_TEXT = compile_lazily(r"(?![Nn](?:ull|ULL|(?![^\W\d_]{3}))|[Bb]\.?[Dd]|[不未¼-¾⅐-⅞¹²³⁰-⁹])[^\W\d_]\D*$")
_DIGIT = compile_lazily(r"\d")
# The Arabic decimal separator, and the raised point of some journals. In 2·10³ the point multiplies.
_SPECIAL_DECIMAL_SEPARATOR = compile_lazily(rf"(?<=9)(?:٫|·(?!99[-−⁻⁺^{SUPERSCRIPT_DIGITS}]))(?=9)|(?<=9)·(?=99-9+·)")
_NUMBERS_ON_TWO_LINES = compile_lazily(r"9%? ?\n ?[-−–]?9")
# Text that `_rewrite_text` turns into a standard form: bidirectional controls, `1.234,-`, `1,200/-` and `10⁶`.
_IGNORED_TEXT = compile_lazily(
    r"[\u200b\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\ufeff]|(?<=\d)[,./][-–—]{1,2}(?=$| ?\D)"
)
_BARE_POWER = compile_lazily(rf"^([<>≤≥= ]*)(?=(\d\d)(?:[⁻⁺]?[{SUPERSCRIPT_DIGITS}]{{1,3}}|\^[-−]?\d))")
_SECOND_NUMBER = compile_lazily(r"9[^(\[±]*(?:[(\[±]|\+/-).*9")
_TRAILING_SIGN = compile_lazily(r"(?<=[9%])-$|(?<=9) ?(?:CR|DR|Dr|Cr)\.?$")

_MISSING_VALUE = compile_lazily(
    r"(?:[$€£¥] ?)?[-—―─_/\\]{1,6} ?(?:%|pts?\.?|pp|ppts?|bps)?|\.{2,3}|…+"
    r"|n[./]? ?[ad]\.?|n[./]m\.?|b\.?d\.?l?\.?|nil|nan|null"
    r"|not (?:applicable|available|detected|reported|meaningful)|不[适適]用|未[检檢]出|未测",
    re.IGNORECASE,
)
# Marks that are not superscripts: (a), or the significance letters in 3.2±0.1ab.
_LETTER_MARK = compile_lazily(r"(?<=[9)%]) ?\([a-z]\)$|(?:(?<=\.9)|(?<=\.99)|(?<=±9)|(?<=± 9)) ?[a-f]{1,3}$")
_VALUE_PREFIX = compile_lazily(f"{CURRENCY_PATTERN}|{'|'.join(MONTH_PREFIXES)}|n ?=", re.IGNORECASE)
_RELATION_SYMBOLS = {
    "<=": "≤",
    ">=": "≥",
    "小于": "<",
    "大于": ">",
    "不大于": "≤",
    "不小于": "≥",
    "不超过": "≤",
    "不低于": "≥",
}


class ParsePlan(Struct, frozen=True, gc=False):
    """The instructions for parsing any text of one shape."""

    type: CellType
    slices: tuple[slice, ...] = ()
    """The offsets of each number, or of a date's year, month and day."""
    signs: tuple[str, ...] = ()
    exponent: slice | None = None
    format: str | None = None
    unit: Unit | None = None
    relation: str = ""
    """For a bound, its comparison operator."""
    marks_start: int | None = None
    """The offset at which the note marks start."""
    leading_zero_index: int = -1
    """The offset at which a 0 would be a leading zero, or -1."""
    is_simple: bool = False
    """Whether it is one ASCII number with a decimal point and no marks: the fast path for nearly all numbers."""
    statistic: StatisticPlan | None = None
    is_fraction: bool = False
    needs_rewrite: bool = False
    """Whether `_rewrite_text` may change the text. If it does, the result is parsed instead."""


_TEXT_PLAN = ParsePlan("text")
_EMPTY_PLAN = ParsePlan("empty")


class NumberNotation(dict[bytes, ParsePlan]):
    """The parser for one decimal separator: a lazily filled cache from shape to `ParsePlan`."""

    def __init__(self, decimal_separator: str, group_separator: str) -> None:
        self.decimal_separator = decimal_separator
        grouped_integers = [rf"9{{1,3}}(?:[{separator}]999)+" for separator in (group_separator, " ", "'")]
        grouped_integers += ["99?(?:,99)+,999"] if group_separator == "," else []
        number = rf"(?:{'|'.join(grouped_integers)}|9+)(?:[{decimal_separator}]9+)?"
        if decimal_separator == ".":
            number += r"|\.9+"
        self._digit_translation: dict[int, int | None] = {
            **_TO_ASCII_DIGITS,
            ord(decimal_separator): ord("."),
            ord("．"): ord(".") if decimal_separator == "." else None,
            **dict.fromkeys(map(ord, group_separator + " '\u00a0\u2009\u202f\u3000’＇，٬\n^＾")),
        }
        self._number_pattern = compile_lazily(
            rf"(?P<relation>[<>]=?|[≤≥]|{'|'.join(_RELATION_SYMBOLS)})? ?(?P<word>增加|减少|上升|下降|增长)?"
            rf"(?P<lead>[-+(△▲▽▼])? ?(?P<currency>(?i:{CURRENCY_PATTERN}))? ?(?P<sign>[-+(△▲])? ?(?P<a>{number})"
            rf"(?:(?P<inner> ?%)? ?(?P<link>±|\+/-|[-~—至]|to) ?(?P<second>-)?(?:[$€£¥] ?)?(?P<b>{number}))?"
            r"(?:[eE](?P<e>[-+]?9{1,3})"
            rf"| ?[×x*·] ?99(?P<power>[-⁻⁺]?[{SUPERSCRIPT_DIGITS}]{{1,3}}|\^-?99?|-99?))?"
            r" ?(?P<close>\))? ?(?P<unit>[^)]{1,16})?(?P<after>\))?"
        )
        self._statistic_parser = StatisticParser(number, self._digit_translation)

    def __missing__(self, shape: bytes) -> ParsePlan:
        if len(self) > _MAX_CACHED_SHAPES:
            self.clear()
        text = shape.decode()
        if _PLAIN_TEXT.match(text) and find_marks_start(text) is None:
            plan = _TEXT_PLAN
        else:
            plan = self._build_plan(text)
            if not plan.is_simple and (_IGNORED_TEXT.search(text) or _BARE_POWER.match(text)):
                plan = replace(plan, needs_rewrite=True)
        self[shape] = plan
        return plan

    def _build_plan(self, original_shape: str) -> ParsePlan:
        shape = halfwidth_shape = original_shape
        if not shape.isascii() or "\n" in shape:
            shape = _DIGIT.sub("9", shape)
            halfwidth_shape = _SPECIAL_DECIMAL_SEPARATOR.sub(self.decimal_separator, shape.translate(_TO_HALFWIDTH))
        marks_start = find_marks_start(shape)
        if is_fraction_shape(shape[:marks_start]):
            return ParsePlan("text", marks_start=marks_start, is_fraction=True)
        if "9" not in shape:
            if (
                len(shape) < 16
                and _MISSING_VALUE.fullmatch(halfwidth_shape[:marks_start])
                and shape not in ("Na", "Nd")
            ):
                return _EMPTY_PLAN if marks_start is None else ParsePlan("empty", marks_start=marks_start)
        elif self.decimal_separator == "," and "，" in shape:
            pass  # A full-width comma groups digits or separates a list.
        elif (
            not (shape[0].isascii() and shape[0].isalpha()) or _VALUE_PREFIX.match(shape)
        ) and not _NUMBERS_ON_TWO_LINES.search(shape):
            # Superscript digits may be an exponent of the number or of the unit, so the whole text is tried first.
            if plan := self._build_value_plan(halfwidth_shape, original_shape, None):
                return plan
            if marks_start is None and (mark_match := _LETTER_MARK.search(halfwidth_shape)):
                marks_start = mark_match.start()
            if marks_start and (
                plan := self._build_value_plan(halfwidth_shape[:marks_start], original_shape, marks_start)
            ):
                return plan
            if _SECOND_NUMBER.search(halfwidth_shape) and (
                statistic := self._statistic_parser.build_plan(halfwidth_shape)
            ):
                return ParsePlan("text", marks_start=marks_start, statistic=statistic)
        return _TEXT_PLAN if marks_start is None else ParsePlan("text", marks_start=marks_start)

    def _build_value_plan(self, shape: str, original_shape: str, marks_start: int | None) -> ParsePlan | None:
        if date_slices := find_date_slices(shape):
            return ParsePlan("date", date_slices, marks_start=marks_start)
        sign_match = _TRAILING_SIGN.search(shape)
        trailing_sign = sign_match[0] if sign_match else ""
        match = self._number_pattern.fullmatch(shape.removesuffix(trailing_sign))
        if not match:
            return None
        first_number, suffix, connector = match["a"], match["unit"] or match["inner"] or "", match["link"]
        signs = (match["lead"] or "") + (match["sign"] or "")
        is_parenthesized = "(" in signs
        if is_parenthesized != bool(match["close"] or match["after"]) or (is_parenthesized and "+" in signs):
            return None
        if is_parenthesized and connector:
            # `(0.24–0.95)` is an interval, but `(4–6)` may cite references.
            if connector in ("±", "+/-") or self.decimal_separator not in first_number:
                return None
            signs, is_parenthesized = signs.replace("(", ""), False
        if (connector and match["relation"]) or (first_number.isdigit() and len(first_number) > _MAX_DIGITS):
            return None
        if trailing_sign and (signs or connector or match["relation"]):
            return None
        if (
            match["e"]
            and match["e"].isdigit()
            and self.decimal_separator not in first_number
            and not (first_number == "9" and "e" in shape)
        ):
            return None  # 12E345 and 2E1 are identifiers: software writes a point or a sign, and people write 1e5.
        unit = None
        if suffix or match["currency"]:
            # 3a, 7B and 5A are identifiers. A shape also loses the exponent in m2, so m2 and m3 are indistinguishable.
            is_attached_letter = len(suffix) == 1 and suffix.isalpha() and suffix.isascii() and shape[-2] != " "
            if suffix == "p" and self.decimal_separator in first_number:
                suffix = "pence"
            elif "9" in suffix or (is_attached_letter and suffix not in "mgs" and not match["currency"]):
                return None
            unit = parse_unit(f"{match['currency'] or ''} {suffix.replace('pts.', 'pts')}")
            if unit is None:
                return None
        cell_type: CellType = "percent" if unit == PERCENT else "number"
        if connector:
            cell_type = "tolerance" if connector in ("±", "+/-") else "range"
        elif match["relation"]:
            cell_type = "bound"
        is_negative = (
            bool(signs.strip("+")) or match["word"] in ("减少", "下降") or trailing_sign.lstrip()[:1] in ("-", "D")
        )
        exponent = next((slice(*match.span(name)) for name in ("e", "power") if match[name]), None)
        integer_part, _, fraction = first_number.partition(self.decimal_separator)
        is_scalar = cell_type in ("number", "percent")
        format_code = _build_format_code(match, integer_part, fraction, cell_type, exponent is not None)
        return ParsePlan(
            cell_type,
            tuple(slice(*match.span(name)) for name in ("a", "b") if match[name]),
            ("-" if is_negative else "", match["second"] or ""),
            exponent,
            _add_sign_sections(format_code, match["currency"], signs, trailing_sign) if is_scalar else None,
            unit,
            _RELATION_SYMBOLS.get(match["relation"], match["relation"] or ""),
            marks_start,
            match.start("a") if len(integer_part) > 1 else -1,
            is_scalar
            and self.decimal_separator == "."
            and not (marks_start or exponent or original_shape[slice(*match.span("a"))].strip("9,.")),
        )

    def parse_cells(self, cells: Iterable[Cell], day_first: bool | None = None) -> None:
        """Set each cell's type, value, format, unit, further numbers and marks from its text."""
        for cell in cells:
            if not (text := cell.text):
                continue
            if len(text) > _MAX_VALUE_LENGTH:
                cell.type, cell.value = "text", text
                if marks_start := find_marks_start(text):
                    cell.value, cell.marks = text[:marks_start], parse_marks(text[marks_start:])
                continue
            plan = self[text.encode("utf-8", "replace").translate(_TO_NINES)]
            if plan.is_simple and (plan.leading_zero_index < 0 or text[plan.leading_zero_index] != "0"):
                cell.value = Decimal(plan.signs[0] + text[plan.slices[0]].replace(",", ""))
                cell.type, cell.format, cell.unit = plan.type, plan.format, plan.unit
            elif plan is _TEXT_PLAN:
                cell.type, cell.value = "text", text
            elif plan is not _EMPTY_PLAN:
                self._parse_general_case(cell, text, plan, day_first)

    def _parse_general_case(self, cell: Cell, full_text: str, plan: ParsePlan, day_first: bool | None) -> None:
        if plan.needs_rewrite and (rewritten_text := _rewrite_text(full_text)) not in (full_text, ""):
            self._parse_general_case(cell, rewritten_text, self[compute_shape(rewritten_text)], day_first)
            if cell.type != "text":
                return
        text = full_text
        if plan.marks_start:
            text, cell.marks = text[: plan.marks_start], parse_marks(text[plan.marks_start :])
        if plan.type == "empty":
            return
        cell.type, cell.value = "text", text
        if plan.statistic:
            self._statistic_parser.parse_cell(cell, full_text, plan.statistic)
        elif plan.is_fraction:
            parse_fraction(cell, text)
        elif plan.type == "date":
            if iso_date := parse_iso_date(text, plan.slices, day_first):
                cell.type, cell.value = "date", iso_date
        elif plan.type != "text" and (plan.leading_zero_index < 0 or int(text[plan.leading_zero_index])):
            self._parse_numbers(cell, text, plan)

    def _parse_numbers(self, cell: Cell, text: str, plan: ParsePlan) -> None:
        exponent = ""
        if plan.exponent:
            if text[plan.exponent.start - 1] not in "eE" and not text[: plan.exponent.start].endswith(("10", "１０")):
                return
            exponent = "e" + text[plan.exponent].translate(self._digit_translation)
            if abs(int(exponent[1:])) > _MAX_EXPONENT:
                return
        digits = [text[span].translate(self._digit_translation) for span in plan.slices]
        first_value = Decimal(plan.signs[0] + digits[0] + exponent)
        if plan.type == "bound":
            cell.value = plan.relation + DECIMAL_CONTEXT.to_sci_string(first_value)
            cell.low, cell.high = (None, first_value) if plan.relation in "<≤" else (first_value, None)
        elif len(digits) == 1:
            cell.value, cell.format = first_value, plan.format
        else:
            second_value = Decimal(plan.signs[1] + digits[1] + exponent)
            if plan.type == "tolerance":
                set_tolerance(cell, first_value, second_value)
            elif second_value < first_value or (digits[1][0] == "0" and digits[1][1:2].isdigit()):
                return  # An identifier such as 12-3 or 1-02.
            else:
                cell.low, cell.high = first_value, second_value
                cell.value = "~".join(map(DECIMAL_CONTEXT.to_sci_string, (first_value, second_value)))
        cell.type, cell.unit = plan.type, plan.unit


POINT_NOTATION = NumberNotation(".", ",")
COMMA_NOTATION = NumberNotation(",", ".")


def compute_shape(text: str) -> bytes:
    return text.encode("utf-8", "replace").translate(_TO_NINES)


def reset_to_text(cell: Cell, cell_type: CellType = "text") -> None:
    """Set the type of `cell` to `cell_type`, discarding any parsed number or date."""
    if cell.type != "text":
        cell.value = cell.text[: find_marks_start(cell.text)] if cell.marks else cell.text
        cell.format = cell.unit = cell.low = cell.high = cell.spread = cell.percent = None
    cell.type = cell_type


def is_year(cell: Cell) -> bool:
    return cell.format == "0" and 1900 <= cell.value <= 2100  # type: ignore[operator]


def _rewrite_text(text: str) -> str:
    return _BARE_POWER.sub(lambda match: match[0] + "1×" * (match[2] == "10"), _IGNORED_TEXT.sub("", text).strip())


def _build_format_code(
    match: re.Match[str], integer_part: str, fraction: str, cell_type: CellType, is_scientific: bool
) -> str:
    format_code = "#,##0" if integer_part.strip("9") else "0"
    if fraction:
        format_code += "." + "0" * len(fraction)
    if is_scientific:
        format_code += "E+00"
    if cell_type == "percent":
        format_code += "%"
    elif match["unit"]:
        unit_separator = " " if match.string[match.start("unit") - 1] == " " else ""
        format_code += f'"{unit_separator}{match["unit"]}"'
    return format_code


def _add_sign_sections(format_code: str, currency: str | None, signs: str, trailing_sign: str) -> str:
    """Return `format_code` with `currency`, and with a section for negative numbers if their sign is not a minus."""
    prefix = f'"{currency}"' if currency else ""
    if "(" in signs:
        return f"{prefix}{format_code};{prefix}({format_code})"
    format_code = prefix + format_code
    if "+" in signs:
        return f"+{format_code};-{format_code}"
    if triangle := signs.strip("-"):
        return f'{format_code};"{triangle}"{format_code}'
    if trailing_sign == "-":
        return f"{format_code};{format_code}-"
    if trailing_sign:
        # The sign of a credit depends on the rest of the table, so both sections print the suffix.
        return ";".join([f'{format_code} "{trailing_sign.strip()}"'] * 2)
    return format_code
