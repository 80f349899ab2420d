"""Splits a number format code into sections and tokens [ECMA-376, 18.8.31]."""

import re
from typing import Literal, NamedTuple

from gridlift.datamodel.pattern_cache import compile_cached

TokenKind = Literal["literal", "digit", "symbol", "exponent", "general", "date", "elapsed", "meridiem"]


class Token(NamedTuple):
    kind: TokenKind
    text: str


class Section(NamedTuple):
    tokens: list[Token]
    condition: tuple[str, float] | None
    """An operator and its operand, as in `[>=1000]`."""
    has_color: bool


# Chinese editions of Excel and WPS write `!.` for a literal point, as in `0!.0,"万"`.
_TOKEN = compile_cached(
    r'"(?P<quoted>[^"]*)"?|(?:\\|!(?=\.))(?P<escaped>.)|(?P<padding>[_*].)|\[(?P<elapsed>h+|m+|s+)\]'
    r"|\[(?P<bracketed>[^\]]*)\]|(?P<general>General|G/通用格式|G/標準)|(?P<meridiem>AM/PM|A/P|上午/下午)"
    r"|(?P<exponent>E[+-])|(?P<date>y+|m+|d+|h+|s+|e+|g+|a{3,})|(?P<digit>[0#?])|(?P<symbol>[.,%/@;])|(?P<literal>.)",
    re.IGNORECASE | re.DOTALL,
)
_CONDITION = compile_cached(r"(<=|>=|<>|<|>|=) *(-?\d*\.?\d+(?:E[+-]?\d+)?)", re.IGNORECASE)
_COLOR = compile_cached(r"black|blue|cyan|green|magenta|red|white|yellow|color ?\d+|.色", re.IGNORECASE)


def split_sections(code: str) -> list[Section]:
    sections = [Section([], None, False)]
    for match in _TOKEN.finditer(code):
        kind, tokens = match.lastgroup or "", sections[-1].tokens
        text = match[kind]
        if kind == "symbol" and text == ";":
            sections.append(Section([], None, False))
        elif kind in ("quoted", "escaped"):
            tokens.append(Token("literal", text))
        elif kind == "bracketed":
            if text.startswith("$"):  # A currency sign and a locale: `[$€-407]`.
                tokens.append(Token("literal", text[1:].partition("-")[0]))
            elif condition := _CONDITION.fullmatch(text):
                sections[-1] = sections[-1]._replace(condition=(condition[1], float(condition[2])))
            elif _COLOR.fullmatch(text):
                sections[-1] = sections[-1]._replace(has_color=True)
        elif kind != "padding":
            tokens.append(Token(kind, text))  # type: ignore[arg-type]
    return sections


def join_tokens(tokens: list[Token]) -> str:
    return "".join([token.text for token in tokens])
