"""Maps characters that Word stores as formatting (superscripts and symbol font glyphs) to Unicode."""

import codecs

from gridlift.backends.inlines import convert_raised_text
from gridlift.datamodel.pattern_cache import compile_cached

# The Symbol font's encoding from 0x20 and from 0xA0; arrow extenders map to a space.
_SYMBOL_GLYPHS = dict(
    enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0x20)
) | dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…  ↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑", 0xA0))
# For dingbat fonts, only the marks used in forms are mapped.
_WINGDINGS_GLYPHS = {0x6C: "●", 0x6E: "■", 0x6F: "☐", 0x71: "☐", 0x72: "☐", 0x78: "☒", 0x9F: "•", 0xA1: "○"} | {
    0xA7: "▪", 0xA8: "☐", 0xDF: "←", 0xE0: "→", 0xE1: "↑", 0xE2: "↓", 0xFB: "✗", 0xFC: "✓", 0xFD: "☒", 0xFE: "☑",
}  # fmt: skip
_WINGDINGS_2_GLYPHS = {0x2A: "☐", 0x4F: "✗", 0x50: "✓", 0x51: "☒", 0x52: "☑", 0x53: "☒", 0x54: "☒", 0xA3: "☐"}
_FONT_GLYPHS = {"symbol": _SYMBOL_GLYPHS, "wingdings": _WINGDINGS_GLYPHS, "wingdings 2": _WINGDINGS_2_GLYPHS}
_DINGBAT_FONT_PREFIXES = ("symbol", "wingdings", "webdings", "zapf", "mt extra", "monotype sorts", "marlett")

# Word stores a symbol font's byte in the private use range from U+F000, or as the Latin-1 character that was typed.
_TRANSLATION_TABLES = {
    font: {0xF000 | code: glyph for code, glyph in glyphs.items()} | {c: g for c, g in glyphs.items() if c != 0xA0}
    for font, glyphs in _FONT_GLYPHS.items()
}

FORM_RESULT_UNSET = 25
"""The result value of a form field that still displays its default."""

WESTERN_CHARSET, SYMBOL_CHARSET = 0, 2
_CHARSET_CODE_PAGES = {77: 10000, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258} | {
    177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250,
}  # fmt: skip

# Words, and ordinal suffixes that Word autoformats ("1st"), are not converted, so that they remain searchable.
_WORD_OR_ORDINAL_SUFFIX = compile_cached(r"\s*(st|nd|rd|th|(?![ivx]+\b)[A-Za-z]{3}[A-Za-z\s]*)\s?")


def get_codec_name(code_page: int) -> str:
    """Return the Python codec name for the Windows `code_page`."""
    try:
        return codecs.lookup({936: "gb18030", 10000: "mac_roman"}.get(code_page, f"cp{code_page}")).name
    except LookupError:
        return "cp1252"


def get_charset_codec(charset: int, default: str) -> str:
    """Return the codec name for text in a font with the Windows `charset`, or `default` if it has none."""
    return get_codec_name(_CHARSET_CODE_PAGES[charset]) if charset in _CHARSET_CODE_PAGES else default


def decode_symbol(font: str, code: int) -> str:
    """Return the character that `font` draws for `code`. An unmapped glyph keeps its private use code point."""
    if code > 0xFF and code >> 8 != 0xF0:
        return chr(code) if code < 0xD800 or 0xE000 <= code < 0xFFFE else "\ufffd"
    if code <= 0xFF and not font.lower().startswith(_DINGBAT_FONT_PREFIXES):
        return bytes([code]).decode("cp1252", "replace")
    return _FONT_GLYPHS.get(font.lower(), {}).get(code & 0xFF) or chr(0xF000 | code & 0xFF)


def get_symbol_font_key(name: str) -> str:
    """Return the lookup key of the font `name` if it is a symbol font, otherwise an empty string."""
    return name.lower() if name.lower() in _FONT_GLYPHS else ""


def translate_symbols(font: str, text: str) -> str:
    """Return `text` as drawn in `font`, a key from `get_symbol_font_key`. In Symbol, `mg` is `μγ`."""
    return text.translate(_TRANSLATION_TABLES[font])


def format_superscript(text: str) -> str:
    if _WORD_OR_ORDINAL_SUFFIX.fullmatch(text):
        return text
    return convert_raised_text(text)


def format_checkbox(is_checked: bool) -> str:
    return "☒" if is_checked else "☐"
