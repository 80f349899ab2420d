"""Rewrites the displayed text of an .ods number, which is in its author's locale, as the other formats show it."""

import re

from gridlift.backends.spreadsheet.number_format import format_general
from gridlift.backends.spreadsheet.ods_styles import OdsStyle
from gridlift.datamodel.pattern_cache import compile_cached

_SEPARATED_DIGITS = compile_cached(r"\d[\d\u00a0\u202f']*+(?:[.,]\d+)+")
_DOT_GROUPED = compile_cached(r"\d{1,3}(?:\.\d{3})+")
_UNSIGNED_NUMBER = compile_cached(r"(?=.*[1-9])[\d.,%\s$€£¥￥']+")
_SWAP_SEPARATORS = str.maketrans(".,", ",.")
_SEPARATORS = str.maketrans("", "", ".,'\u00a0\u202f")
# In characters: 15 digits, a sign and a point. Libraries write longer floats, which no spreadsheet displays.
_MAX_PLAIN_LENGTH = 17


class NumberNormalizer:
    def __init__(self) -> None:
        self._had_decimal_comma = False
        """The notation of the last number that was not ambiguous."""

    def normalize_text(self, text: str, stored_text: str, is_percent: bool, style: OdsStyle) -> str:
        """Return the displayed `text` with a decimal point, and with a sign if `stored_text` is negative."""
        if text == stored_text and len(text) <= _MAX_PLAIN_LENGTH and not is_percent and text[-2:] != ".0":
            return text
        if text in (stored_text, "") or text.startswith("##"):  # The file has no text, or the column is too narrow.
            return format_general(float(stored_text) * 100) + "%" if is_percent else format_general(float(stored_text))
        if not style.has_decimal_point and (match := _SEPARATED_DIGITS.search(text)):
            if (has_decimal_comma := _detect_decimal_comma(match, stored_text, is_percent)) is not None:
                self._had_decimal_comma, style.has_decimal_point = has_decimal_comma, not has_decimal_comma
            if self._had_decimal_comma:
                text = text[: match.start()] + match[0].translate(_SWAP_SEPARATORS) + text[match.end() :]
        # Only its color marks this number as negative.
        return "-" + text if stored_text[0] == "-" and _UNSIGNED_NUMBER.fullmatch(text) else text


def _detect_decimal_comma(match: re.Match[str], stored_text: str, is_percent: bool) -> bool | None:
    """Return whether the digits in `match` are in the notation with a decimal comma, or None if that is unknown."""
    digits = match[0]
    point_index, comma_index = digits.rfind("."), digits.rfind(",")
    last_index = max(point_index, comma_index)
    if min(point_index, comma_index) >= 0:
        is_last_decimal = True
    elif digits.count(digits[last_index]) > 1:
        if comma_index < 0 and not _DOT_GROUPED.fullmatch(digits):
            return None  # A code.
        is_last_decimal = False
    elif len(digits) - last_index != 4 or match.string[match.end() : match.end() + 2] in ("E+", "E-"):
        is_last_decimal = True
    else:
        magnitude = abs(float(stored_text)) * (100 if is_percent else 1)
        integer = int(digits.translate(_SEPARATORS))
        is_last_decimal = abs(magnitude * 1000 - integer) <= 1
        if not is_last_decimal and abs(magnitude - integer) > 1:
            return None  # The format scales the number.
    return is_last_decimal == (last_index == comma_index)
