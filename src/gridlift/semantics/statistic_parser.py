"""Parses compound statistics, such as `70.4 (9.1)`, `21 (35.0%)` and `0.81 (0.62–0.97)`, from their text alone.

`statistic_context.py` then decides from the labels what a bare second number is.
"""

from decimal import Decimal

from msgspec import Struct

from gridlift.datamodel.decimal_context import DECIMAL_CONTEXT
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, Unit
from gridlift.semantics.note_marks import MARKS_PATTERN, parse_marks
from gridlift.semantics.unit_parser import parse_unit

_LEADING_ZERO = compile_lazily(r"[-+]?0\d")
# `2023 (1)` is a year with a note mark, and `2019 (45)` a year with a volume or a count.
_YEAR_WITH_INTEGER = compile_lazily(r"(?:19|20)\d\d ?[(\[（]\d+[)\]）]")


class StatisticPlan(Struct, frozen=True, gc=False):
    """The offsets of the numbers in any statistic of one shape."""

    slices: dict[str, slice]
    """By field name: `value`, `spread`, `percent`, `low` or `high`."""
    mark_slices: tuple[slice, ...]
    unit: Unit | None
    is_tolerance: bool


class StatisticParser:
    """The parser for one notation, given as the pattern of an unsigned number and a translation to ASCII."""

    def __init__(self, number_pattern: str, digit_translation: dict[int, int | None]) -> None:
        self._digit_translation = digit_translation
        number = rf"(?:[-+] ?)?(?:{number_pattern})(?:[eE][-+]99?)?"
        # Letters mark the groups of a multiple comparison. A trailing `d` or `h` is as likely to be a unit.
        marks = rf"{MARKS_PATTERN}| ?(?:[a-c]|[a-i]{{2,4}}|[a-i]{{1,3}}[A-F]{{1,3}}|[A-F]{{1,2}}[a-f]{{0,2}})"
        self._pattern = compile_lazily(
            rf"(?:[nN] ?= ?)?(?:(?P<currency>[$€£¥]) ?)?(?P<value>{number})(?P<denominator> ?/ ?(?:{number_pattern}))?"
            rf"(?P<unit> ?[^\s9(\[±,;*#]{{1,10}}?)??(?P<value_marks>{marks})?"
            rf"(?: ?(?:±|\+/-) ?(?P<spread>{number_pattern})(?P<spread_unit> ?%)?)?"
            rf"(?P<brackets>(?: ?[(\[][^()\[\]]+[)\]]){{0,2}})(?P<marks>{marks}|(?<=[9)]) ?[d-i])?"
        )
        self._bracket_pattern = compile_lazily(
            r" ?[(\[] ?(?:(?P<name>±|S\.?[DE]M?\.?|IQR|[Rr]ange|(?:99 ?% ?)?CI)[:,=]? ?=? ?)?[$€£¥]?"
            rf"(?P<first>{number})(?P<percent> ?%)?"
            rf"(?: ?(?:[-~—,;|至]|to) ?[$€£¥]?(?P<second>{number})(?: ?%)?)??(?P<marks>{MARKS_PATTERN})? ?[)\]]"
        )

    def build_plan(self, shape: str) -> StatisticPlan | None:
        match = self._pattern.fullmatch(shape)
        if not match or not (match["spread"] or match["brackets"]):
            return None
        unit_text = f"{match['currency'] or ''} {match['unit'] or match['spread_unit'] or ''}".strip()
        unit = parse_unit(unit_text) if unit_text else None
        if unit_text and unit is None:
            return None
        slices = {name: slice(*match.span(name)) for name in ("value", "spread") if match[name]}
        mark_slices = [slice(*match.span(name)) for name in ("value_marks", "marks") if match[name]]
        offset, end = match.span("brackets")
        while offset < end:
            bracket = self._bracket_pattern.match(shape, offset)
            if bracket is None:
                return None
            if bracket["second"]:
                groups = {"low": "first", "high": "second"}
            elif (bracket["percent"] and "%" not in unit_text and not bracket["name"]) or match["denominator"]:
                groups = {"percent": "first"}
            elif (
                "%" in unit_text and not (bracket["name"] or bracket["percent"]) and bracket["first"].isdigit()
            ) or bracket[0].lstrip().startswith(("[9]", "[99]", "[999]")):
                return None  # The count of `35.0% (21)` has no field, and `1460 [19]` ends with a citation.
            else:
                groups = {"spread": "first"}
            if not slices.keys().isdisjoint(groups):
                return None
            slices |= {name: slice(*bracket.span(group)) for name, group in groups.items()}
            mark_slices += [slice(*bracket.span("marks"))] if bracket["marks"] else []
            offset = bracket.end()
        if match["denominator"] and slices.keys() != {"value", "percent"}:
            return None
        return StatisticPlan(slices, tuple(mark_slices), unit, is_tolerance=not match["brackets"])

    def parse_cell(self, cell: Cell, text: str, plan: StatisticPlan) -> None:
        """Set the fields of `cell` from `text`, unless its numbers are not a valid statistic."""
        digits = {name: text[span].translate(self._digit_translation) for name, span in plan.slices.items()}
        if any(map(_LEADING_ZERO.match, digits.values())) or _YEAR_WITH_INTEGER.fullmatch(text):
            return
        numbers = {name: Decimal(number) for name, number in digits.items()}
        value = numbers["value"]
        if "low" in numbers and not any(
            numbers["low"] <= numbers.get(name, value) <= numbers["high"] for name in ("value", "percent")
        ):
            return
        if plan.is_tolerance:
            set_tolerance(cell, value, numbers["spread"])
        else:
            cell.type = "statistic"
            for name, number in numbers.items():
                setattr(cell, name, number)
        cell.unit = plan.unit
        cell.marks = tuple(mark for span in plan.mark_slices for mark in parse_marks(text[span]))


def set_tolerance(cell: Cell, value: Decimal, spread: Decimal) -> None:
    cell.type, cell.value, cell.spread = "tolerance", value, spread
    cell.low, cell.high = DECIMAL_CONTEXT.subtract(value, spread), DECIMAL_CONTEXT.add(value, spread)
