"""Automatic numbers of headings, lists and notes, which Word computes instead of storing them."""

import re
from collections.abc import Callable

from msgspec import Struct

from gridlift.backends.word.memo import Memo
from gridlift.datamodel.pattern_cache import compile_cached

LEVEL_COUNT = 9

_PLACEHOLDER = compile_cached("%([1-9])")
_ROMAN_NUMERALS = tuple(
    zip((1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1), "m cm d cd c xc l xl x ix v iv i".split(), strict=True)  # noqa: SIM905
)
_SYMBOL_SEQUENCES = {
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "decimalEnclosedFullstop": "⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛",
    "decimalEnclosedParen": "⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇",
    "ideographEnclosedCircle": "㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
}
# Formats that use Han numerals, as in 二十一, and the exclusive upper limit of each.
_HAN_FORMAT_LIMITS = dict.fromkeys(("chineseCounting", "taiwaneseCounting", "japaneseCounting"), 100) | dict.fromkeys(
    ("chineseCountingThousand", "taiwaneseCountingThousand"), 1000
)
_NUMBER_FORMATS = {1: "upperRoman", 2: "lowerRoman", 3: "upperLetter", 4: "lowerLetter", 22: "decimalZero"} | {
    11: "japaneseCounting", 35: "taiwaneseCountingThousand", 37: "chineseCounting", 39: "chineseCountingThousand",
    18: "decimalEnclosedCircle", 26: "decimalEnclosedFullstop", 27: "decimalEnclosedParen", 23: "bullet", 255: "none",
    28: "decimalEnclosedCircleChinese", 29: "ideographEnclosedCircle", 30: "ideographTraditional",
    31: "ideographZodiac", 33: "taiwaneseCounting",
}  # fmt: skip
_HAN_DIGITS = "零一二三四五六七八九"
# The length of alphabetic and Roman labels grows with the number, so numbers from this one up use digits.
_NON_DECIMAL_LIMIT = 4000


class ListLevel(Struct):
    pattern: str
    """As in .docx: `%1.%2` displays the counters of the first two levels."""
    format: str = "decimal"
    start: int = 1
    is_legal_style: bool = False
    """If True, every level is displayed in digits, as in 2.1 under 第二章."""
    restart_depth: int = LEVEL_COUNT
    """The number of outermost levels that reset this level. Articles of a law are numbered across chapters."""


class NumberedList(Struct):
    sequence_id: int
    """Lists with the same `sequence_id` share their counters."""
    levels: dict[int, ListLevel]
    start_overrides: dict[int, int] = {}
    """By level, the number of this list's first paragraph."""


class Numbering:
    def __init__(self, find_list: Callable[[int], NumberedList | None]) -> None:
        self._lists = Memo(find_list)
        self._counters: dict[int, dict[int, int]] = {}

    def generate_label(self, list_id: int, depth: int) -> str | None:
        """Advance the counter of `list_id` at `depth` and return the label: empty for a bullet, None if undefined."""
        numbered_list = self._lists[list_id]
        if numbered_list is None or (level := numbered_list.levels.get(depth)) is None:
            return None
        counters = self._counters.setdefault(numbered_list.sequence_id, {})
        counters[depth] = numbered_list.start_overrides.pop(depth, counters.get(depth, level.start - 1) + 1)
        for sublevel in [sublevel for sublevel in counters if sublevel > depth]:
            if depth < numbered_list.levels.get(sublevel, level).restart_depth:
                del counters[sublevel]
        if level.format == "bullet":
            return ""

        def expand_placeholder(match: re.Match[str]) -> str:
            referenced_depth = int(match[1]) - 1
            referenced_level = numbered_list.levels.get(referenced_depth, level)
            return format_list_number(
                counters.setdefault(referenced_depth, referenced_level.start),
                "decimal" if level.is_legal_style else referenced_level.format,
            )

        return _PLACEHOLDER.sub(expand_placeholder, level.pattern).strip()


def get_number_format(code: int) -> str:
    """Return the name of a format that .doc and Word 2003 XML store as a number [MS-OSHARED, MSONFC]."""
    return _NUMBER_FORMATS.get(code, "decimal")


def format_list_number(number: int, format: str) -> str:
    if format in ("none", "bullet"):
        return ""
    if format == "decimal" or not 0 < number < _NON_DECIMAL_LIMIT:
        return str(number)
    if format in ("lowerLetter", "upperLetter"):
        repeats, letter = divmod(number - 1, 26)
        return chr(ord("a" if format == "lowerLetter" else "A") + letter) * (repeats + 1)
    if format in ("lowerRoman", "upperRoman"):
        return _format_roman_numeral(number) if format == "lowerRoman" else _format_roman_numeral(number).upper()
    if number < _HAN_FORMAT_LIMITS.get(format, 0):
        return _format_han_numeral(number)
    if number <= len(sequence := _SYMBOL_SEQUENCES.get(format, "")):
        return sequence[number - 1]
    return f"{number:02}" if format == "decimalZero" else str(number)


def format_note_mark(number: int, is_endnote: bool) -> str:
    """Return Word's default mark: digits for a footnote, Roman numerals for an endnote."""
    return format_list_number(number, "lowerRoman" if is_endnote else "decimal")


def _format_han_numeral(number: int) -> str:
    digit_units = zip(map(int, f"{number:03}"), ("百", "十", ""), strict=True)
    text = "".join(_HAN_DIGITS[digit] + (unit if digit else "") for digit, unit in digit_units)
    return re.sub("^一十", "十", text.strip("零"))


def _format_roman_numeral(number: int) -> str:
    text = ""
    for value, letters in _ROMAN_NUMERALS:
        count, number = divmod(number, value)
        text += letters * count
    return text
