"""The parts of RTF that are independent of the text's state: fonts, row definitions and pictures."""

import re
from functools import partial

from gridlift.backends.table_builder import check_spans
from gridlift.backends.word import symbols
from gridlift.backends.word.intermediate import CellShape, IntermediateRow
from gridlift.backends.word.paragraph import Picture
from gridlift.backends.word.styles import Style
from gridlift.datamodel.pattern_cache import compile_cached

_SKIP_TOKEN = compile_cached(rb"\\bin(\d{1,10}) ?|\\.|[{}]", re.DOTALL)
# Longer than the 16 bytes of a picture's identifier.
_HEX_IMAGE = compile_cached(rb"(?<![\w\\-])(?:[0-9a-f]{2}\s*+){17,}+", re.IGNORECASE)
_BITMAP_WORD = compile_cached(rb"\\(?:pngblip|jpegblip)")
_SIZE_WORD = compile_cached(rb"\\pic(wgoal|hgoal|scalex|scaley)(\d{1,9})")
# The properties of a picture precede its data.
_MAX_PICTURE_HEADER_BYTES = 8192
# Twips per point, times the unit of a scale factor.
_SCALED_TWIPS_PER_POINT = 20 * 100
# Adjacent high bytes that are not inside a Latin word, as the ö and ß of größe are.
_NON_LATIN_BYTES = compile_cached(rb"(?<![A-Za-z\x80-\xff])[\x80-\xff]{2}|[\x80-\xff]{2}(?![A-Za-z\x80-\xff])")


class FontTable:
    def __init__(self) -> None:
        self.default_encoding = "cp1252"
        self.charsets: dict[int, int] = {}
        self.code_pages: dict[int, int] = {}
        self.styles: dict[int, Style] = {}
        """The formatting that each font implies."""
        self._declares_default_encoding: bool | None = None

    def decode_bytes(self, raw: bytes, font_index: int, is_rendered: bool, is_double_byte: bool) -> str:
        charset = self.charsets.get(font_index, 1)
        if charset == symbols.SYMBOL_CHARSET and is_rendered:
            return "".join(chr(0xF000 | byte) if byte > 0x20 else chr(byte) for byte in raw)
        if code_page := self.code_pages.get(font_index):
            return raw.decode(symbols.get_codec_name(code_page), "replace")
        if raw.isascii():
            return raw.decode()
        if charset == symbols.WESTERN_CHARSET and not is_double_byte and self._is_western_text(raw, is_rendered):
            return raw.decode("cp1252", "replace")
        return raw.decode(symbols.get_charset_codec(charset, self.default_encoding), "replace")

    def _is_western_text(self, raw: bytes, is_rendered: bool) -> bool:
        """A writer that declares no font for the document's code page sets all text in a Western font."""
        if not _NON_LATIN_BYTES.search(raw):
            return True
        if self._declares_default_encoding is None and is_rendered:
            codecs = {symbols.get_charset_codec(charset, "") for charset in self.charsets.values()}
            self._declares_default_encoding = self.default_encoding in codecs
        return is_rendered and bool(self._declares_default_encoding)


class RowDefinitions:
    """The latest definition of an outer and of a nested row. Each applies until the next."""

    def __init__(self) -> None:
        self._rows = [IntermediateRow(), IntermediateRow()]
        self._cell_left = 0
        self._merge_words: set[bytes] = set()

    def get_row(self, is_nested: bool) -> IntermediateRow:
        return self._rows[is_nested]

    def apply_word(self, word: bytes, parameter: int, is_nested: bool) -> bool:
        """Return False if the control `word` has no effect on a row definition."""
        row, merge_words = self._rows[is_nested], self._merge_words
        if word == b"trowd":
            self._rows[is_nested], self._cell_left = IntermediateRow(), 0
            merge_words.clear()
        elif word == b"trleft":
            if not row.shapes:
                row.first_edge = self._cell_left = parameter
        elif word == b"trhdr":
            row.is_header = True
        elif word == b"trqr":
            row.is_right_aligned = True
        elif word in (b"clvmrg", b"clmrg"):
            merge_words.add(word)
        elif word == b"cellx":
            merges_up, merges_left = b"clvmrg" in merge_words, b"clmrg" in merge_words
            # Completed rows share the list.
            row.shapes = [*row.shapes, CellShape(parameter - self._cell_left, merges_up, merges_left)]
            check_spans(1, len(row.shapes))
            self._cell_left = parameter
            merge_words.clear()
        else:
            return False
        return True


def find_group_end(data: bytes, offset: int) -> int:
    """Return the offset of the brace that closes the group containing `offset`."""
    depth = 1
    while match := _SKIP_TOKEN.search(data, offset):
        offset = match.end() + int(match[1] or 0)
        depth += (match[0] == b"{") - (match[0] == b"}")
        if not depth:
            return match.start()
    return len(data)


def read_picture(data: bytes, start: int, end: int) -> Picture:
    """Return the picture in the group that extends from `start` to `end`."""
    header = data[start : min(start + _MAX_PICTURE_HEADER_BYTES, end)]
    values = {b"scalex": 100, b"scaley": 100} | {name: int(value) for name, value in _SIZE_WORD.findall(header)}
    width = values.get(b"wgoal", 0) * values[b"scalex"] / _SCALED_TWIPS_PER_POINT
    height = values.get(b"hgoal", 0) * values[b"scaley"] / _SCALED_TWIPS_PER_POINT
    size = (width, height) if width and height else None
    return Picture(partial(_load_image, data, start, end), "", size, _BITMAP_WORD.search(header) is not None)


def _load_image(data: bytes, start: int, end: int) -> bytes | None:
    header_end = min(start + _MAX_PICTURE_HEADER_BYTES, end)
    # Shape properties, which precede the size, may also hold hexadecimal data.
    start = max([start, *(match.end() for match in _SIZE_WORD.finditer(data, start, header_end))])
    match = _HEX_IMAGE.search(data, start, end)
    return bytes.fromhex(match[0].decode()) if match else None
