"""Parses the number at the start of a heading or list item."""

from functools import lru_cache

from msgspec import Struct

from gridlift.datamodel.lazy_pattern import compile_lazily

_HAN = "[一二三四五六七八九十百〇零]{1,4}"
_ROMAN = r"(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})"
_ORDINAL = rf"({_HAN}|\d{{1,3}}|{_ROMAN})"
_ENGLISH_END = r"(?<=[IVX\d])\b(?! *[章节節条條]| [a-z])"
_DECIMAL = r"((?:\d\d?|[A-H](?=\.\d))(?:\s?[.．]\s?\d\d?(?!\d))*)"
_DECIMAL_END = r"(?:\s*[.．、|]|(?=\s)|(?=[一-鿿])(?![年月日个万亿元]))(?=\s*[^\s\d.%,)）])"
# From the outermost scheme to the innermost. Each has one group, the number.
_SCHEMES = {
    "part": rf"(?:第\s*|(?:PART|Part) ){_ORDINAL}(?:\s*(?:部分|[篇编編])|{_ENGLISH_END})",
    "chapter": rf"(?:第\s*|(?:CHAPTER|Chapter) ){_ORDINAL}(?:\s*章|{_ENGLISH_END})",
    "section": rf"第\s*{_ORDINAL}\s*[节節]",
    "item": r"(?:ITEM|Item) (\d\d?)[A-C]?\s?[.:—–-]",
    "note": r"(?:NOTE|Note) (\d\d?)[A-C]?\s?[.:—–-]",
    "han": rf"({_HAN})(?:\s*[、．.]| (?=[一-鿿]))",
    "roman": rf"({_ROMAN})\.\s",
    "han_bracketed": rf"[(（]\s*({_HAN})\s*[)）]",
    "decimal": _DECIMAL + _DECIMAL_END,
    "upper": r"([A-Z])[.．、](?=\s|[一-鿿])",
    "bracketed": r"[(（](\d\d?)[)）]\.?",
    "closed": r"(\d\d?)[)）]",
    "circled": r"([①-⑳])",
    "lower": r"[(（]?([a-z])(?:[)）]|\.\s)",
}
DIVISION_SCHEMES = frozenset(("part", "chapter", "section", "item"))
"""The schemes of the major divisions of a document."""
LIST_SCHEMES = frozenset(("bracketed", "closed", "circled", "lower"))
"""The schemes that number list items and minor headings."""
_NUMBERING = compile_lazily("|".join(_SCHEMES.values()))
_SCHEME_NAMES = list(_SCHEMES)
_HAN_DIGITS = dict(zip("一二三四五六七八九", range(1, 10), strict=True))
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10}


class Numbering(Struct, frozen=True, gc=False):
    scheme: str
    rank: int
    """The usual order of the schemes, from the outermost. `3.1` has a higher rank than `3`."""
    ordinals: tuple[int, ...]
    """(3, 1) for `3.1`."""
    end: int
    """The offset in the text at which the number ends."""


def parse_numbering(text: str) -> Numbering | None:
    if not (match := _NUMBERING.match(text)):
        return None
    index = match.lastindex or 0
    scheme = _SCHEME_NAMES[index - 1]
    ordinals = _parse_ordinals(scheme, match[index])
    return Numbering(scheme, 10 * index + len(ordinals), ordinals, match.end())


@lru_cache(maxsize=1024)
def _parse_ordinals(scheme: str, number: str) -> tuple[int, ...]:
    if scheme == "decimal":
        parts = number.replace("．", " ").replace(".", " ").split()
        return tuple([int(part) if part.isdecimal() else ord(part) for part in parts])
    return (_parse_ordinal(number, is_letter=scheme in ("upper", "lower")),)


def _parse_ordinal(number: str, is_letter: bool) -> int:
    if is_letter:
        return ord(number.lower()) - ord("a") + 1
    if number.isdecimal():
        return int(number)
    if number[0] in _ROMAN_DIGITS:
        values = [_ROMAN_DIGITS[digit] for digit in number]
        return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))
    if "①" <= number <= "⑳":
        return ord(number) - ord("①") + 1
    tens, has_ten, units = number.rpartition("十")
    return (10 * _HAN_DIGITS.get(tens, 1) if has_ten else 0) + _HAN_DIGITS.get(units, 0)
