"""Infers the typeface and the emphasis of a font from its name."""

import re
from functools import lru_cache
from typing import NamedTuple

from gridlift.datamodel.lazy_pattern import compile_lazily

# Elsevier and Springer split a typeface into one font for each Unicode block: `AdvOT46dcae81+fb`.
_SUBSET_AFFIX = compile_lazily(r"\+[\da-f]{2}$|^(?:[A-Z][a-z]{5})+(?=Adv)|(?<=Bold)\d$")
_BOLD = compile_lazily(
    r"(?i:bold|black|heavy|demi|-medi(?:ital)?$|cmbx|cmb\d|sfbx|simhei|黑体|fzht|htj)"
    r"|[-._,](?:BI?|Bd|Blk|Hv|Md|Medium|Smbd|Sb|[6-9]00)(?![a-z])|TBI?$"
)
_ITALIC = compile_lazily(r"(?i:ital|oblique|cm(?:bx)?ti|cmsl|sfti)|[-._,]B?I$|[-.,]\w*(?:It|Obl)$|TB?I$")
_MONOSPACED = compile_lazily(
    r"cour|mono(?!type)|consol|cmtt|sftt|typewriter|menlo|monaco|sourcecode|firacode|txtt", re.I
)
_MATH = compile_lazily(r"math|cmmi", re.I)


class FontStyle(NamedTuple):
    face: str
    """The name without subset affixes. Fonts of one face look alike."""
    is_bold: bool
    is_italic: bool
    is_monospaced: bool


@lru_cache(maxsize=1024)
def parse_font_style(font_name: str | None) -> FontStyle:
    """Return the emphasis that a reader sees. Unlike `Page.font_styles`, this is not a network input."""
    face = _SUBSET_AFFIX.sub("", font_name or "")
    is_italic = bool(_ITALIC.search(face)) and not _MATH.search(face)
    return FontStyle(face, bool(_BOLD.search(face)), is_italic, bool(_MONOSPACED.search(face)))
