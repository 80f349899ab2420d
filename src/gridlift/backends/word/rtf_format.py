"""The control words of RTF that only change the formatting of the text that follows them."""

from msgspec import Struct
from msgspec.structs import replace

from gridlift.backends.inlines import BOLD, ITALIC, SUBSCRIPT, SUPERSCRIPT
from gridlift.backends.word import styles
from gridlift.backends.word.styles import DEFAULT_STYLE, SCRIPT_MASK, Style, set_flags

ControlWord = tuple[bytes, int | None]
"""The name and the parameter."""

_TOGGLE_FLAGS = {b"b": BOLD, b"i": ITALIC, b"v": styles.HIDDEN, b"strike": styles.STRUCK} | {
    b"striked": styles.DOUBLE_STRUCK
}
_SCRIPT_FLAGS = {b"super": SUPERSCRIPT, b"sub": SUBSCRIPT, b"nosupersub": 0}
_NUMERIC_ATTRIBUTES = {b"li": "left_indent", b"fi": "first_line_indent", b"outlinelevel": "outline_level"} | {
    b"ilvl": "list_level"
}
# In half points, for \\up and \\dn without a parameter.
_DEFAULT_BASELINE_OFFSET = 6

FORMAT_WORDS = frozenset(
    (*_TOGGLE_FLAGS, *_SCRIPT_FLAGS, *_NUMERIC_ATTRIBUTES, *b"f dbch loch hich plain pard up dn".split())
) | {b"intbl", b"itap", b"s", b"uc", b"deleted"}


class Format(Struct, frozen=True, gc=False, cache_hash=True):
    style: Style = DEFAULT_STYLE
    table_depth: int = 0
    font_index: int = 0
    is_deleted: bool = False
    fallback_length: int = 1
    """The number of fallback characters that follow each Unicode character, for readers without Unicode support."""
    is_double_byte: bool = False


class FormatTables(Struct):
    """What the header of a document defines for FORMAT_WORDS."""

    default_font: int = 0
    styles: dict[int, Style] = {}

    def apply_words(self, words: list[ControlWord], format: Format) -> Format:
        for word, parameter in words:
            format = self._apply_word(format, word, parameter)
        return format

    def _apply_word(self, format: Format, word: bytes, parameter: int | None) -> Format:
        value = parameter or 0
        if word == b"f":
            return replace(format, font_index=value)
        if word in (b"dbch", b"loch", b"hich"):
            return replace(format, is_double_byte=word == b"dbch")
        if word == b"plain":
            style = replace(format.style, flags=0, baseline_offset=0)
            return replace(format, style=style, font_index=self.default_font, is_deleted=False, is_double_byte=False)
        if word == b"pard":
            style = Style(flags=format.style.flags, baseline_offset=format.style.baseline_offset)
            return replace(format, style=style, table_depth=0)
        if word == b"intbl":
            return replace(format, table_depth=max(format.table_depth, 1))
        if word == b"itap":
            return replace(format, table_depth=value if value > 0 else min(format.table_depth, 1))
        if word == b"uc":
            return replace(format, fallback_length=max(value, 0))
        if word == b"deleted":
            return replace(format, is_deleted=parameter != 0)
        if word == b"s":
            return replace(format, style=_apply_named_style(format.style, self.styles.get(value, DEFAULT_STYLE)))
        return replace(format, style=_apply_style_word(format.style, word, parameter))


def _apply_named_style(style: Style, named_style: Style) -> Style:
    """RTF repeats the formatting of a style wherever it is used, so only what its name implies is applied."""
    return replace(
        style,
        kind=named_style.kind,
        outline_level=named_style.outline_level,
        is_title=named_style.is_title,
        is_code_block=named_style.is_code_block,
        role=named_style.role,
        named_list_level=named_style.named_list_level,
    )


def _apply_style_word(style: Style, word: bytes, parameter: int | None) -> Style:
    if flag := _TOGGLE_FLAGS.get(word):
        return set_flags(style, flag, 0 if parameter == 0 else flag)
    if word in _NUMERIC_ATTRIBUTES:
        return replace(style, **{_NUMERIC_ATTRIBUTES[word]: parameter or 0})
    if word in _SCRIPT_FLAGS:
        return set_flags(style, SCRIPT_MASK, 0 if parameter == 0 else _SCRIPT_FLAGS[word])
    offset = _DEFAULT_BASELINE_OFFSET if parameter is None else parameter
    return replace(style, baseline_offset=offset if word == b"up" else -offset)
