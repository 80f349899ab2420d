"""Infers font styles from font names, and maps the codes of symbol fonts to Unicode."""

import ctypes
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pypdfium2.raw as pdfium

from gridlift.datamodel.array_types import Array, Ints
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.page import BOLD, ITALIC, MATH_FONT, MONOSPACED, Glyphs
from gridlift.jit import jit_kernel

_STYLE_PATTERNS = {
    BOLD: compile_lazily(
        r"bold|black|heavy|demi|-medi$|-mediital|[-.]bd?i?$|cmbx|cmb\d|sfbx|tb$|simhei|黑体|fzht|htj", re.I
    ),
    ITALIC: compile_lazily(r"ital|oblique|[-.]b?it?$|cmti|cmsl|sfti|kaiti|kai(?:[^a-z]|gb|std|$)|kaishu|楷", re.I),
    MONOSPACED: compile_lazily(r"cour|mono(?!type)|consol|cmtt|sftt|typewriter", re.I),
    MATH_FONT: compile_lazily(r"math|cmmi|cmsy|cmex|msbm|msam|symbol|[tp]xmi|[tp]xsy|mtmi|mtsy|euclid|mt.?extra", re.I),
}
_SUBSET_PREFIX = compile_lazily(r"^[A-Z]{6}\+")
_STANDARD_FONT = compile_lazily(
    r"(?:Helvetica|Courier|Times)(?:-Roman|-(?:Bold)?(?:Oblique|Italic)?)?|Symbol|ZapfDingbats"
)
_MAX_NAME_BYTES = 256
_NAME_BUFFER = ctypes.create_string_buffer(_MAX_NAME_BYTES)

# Word encodes the characters of these fonts in the Private Use Area, at 0xF000 plus the character code.
_PRIVATE_USE_OFFSET = 0xF000
_SYMBOL = dict(
    enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0x20)
) | dict(
    enumerate("ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪\0⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭", 0xA1)
)
_WINGDINGS = {
    **dict.fromkeys((0x6C, 0x9F, 0xB7), "•"),
    **dict.fromkeys((0x6F, 0x70, 0x71, 0x72, 0xA8), "□"),
    **{0x6E: "■", 0x75: "◆", 0x76: "❖", 0xA1: "○", 0xA7: "▪", 0xD8: "➢", 0xE0: "→"},
    **{0xFB: "✗", 0xFC: "✓", 0xFD: "☒", 0xFE: "☑"},
}
_WINGDINGS_2 = {0x4F: "✗", 0x50: "✓", 0x52: "☑", 0x53: "☒", 0x54: "☒", 0x97: "•", 0xA3: "□"}
_TEX_SYMBOLS = dict(enumerate("−·×*÷⋄±∓⊕⊖⊗⊘⊙○∘•≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃≪≫≺≻")) | {0x30: "′", 0x31: "∞", 0x32: "∈", 0x70: "√"}
_TEX_LARGE_SYMBOLS = dict(enumerate("()[]⌊⌋⌈⌉{}⟨⟩|‖/\\()()[]⌊⌋⌈⌉{}⟨⟩/\\()[]")) | {
    **dict(zip(b"PQRXYZ", "∑∏∫∑∏∫", strict=True)),
    **dict.fromkeys(b"pqrs", "√"),
}
_MISMAPPED_CHARACTERS = (
    # TeX fonts map to rare confusables of the characters that authors type and readers search for.
    ("CMB?SY|LMMathSym", "∗", "*"),
    ("CM(?:R|BX)|LMRoman", "∆", "Δ"),
)
_ENCODINGS: tuple[tuple[str, dict[int, str]], ...] = (
    ("cmsy|cmmathssymbols", _TEX_SYMBOLS),
    ("cmex|cmmathsextension", _TEX_LARGE_SYMBOLS),
    ("wingdings2", _WINGDINGS_2),
    ("wingdings3", {}),
    ("wingdings", _WINGDINGS),
    ("^symbol", _SYMBOL),
)


class FontInfo(NamedTuple):
    handle: int
    raw_name: bytes
    """With its subset prefix."""
    name: str
    style: int
    has_known_glyphs: bool
    """Whether every viewer draws the same glyphs: the font is embedded, or is one of the standard 14."""


def read_font_info(handle: int) -> FontInfo:
    """The caller holds the PDFium lock, which also guards the buffer."""
    font, buffer = ctypes.cast(handle, pdfium.FPDF_FONT), _NAME_BUFFER
    length = pdfium.FPDFFont_GetBaseFontName(font, buffer, _MAX_NAME_BYTES)
    raw_name = buffer.value if 0 < length <= _MAX_NAME_BYTES else b""
    name, style, is_standard = _parse_font_name(raw_name)
    return FontInfo(handle, raw_name, name, style, is_standard or pdfium.FPDFFont_GetIsEmbedded(font) == 1)


@lru_cache(maxsize=1024)
def _parse_font_name(raw_name: bytes) -> tuple[str, int, bool]:
    """Return the name without its subset prefix, the style flags, and whether it names a standard font."""
    name = _SUBSET_PREFIX.sub("", raw_name.decode("gb18030", "replace"))
    style = sum(style for style, pattern in _STYLE_PATTERNS.items() if pattern.search(name))
    return name, style, bool(_STANDARD_FONT.fullmatch(name))


def map_symbols(glyphs: Array, font_names: list[str]) -> None:
    """Correct mismapped, private-use and unmapped `glyphs` in place, using the encodings of known symbol fonts."""
    for font, name in enumerate(font_names):
        for mapped, actual in _get_code_corrections(name):
            _replace_code(glyphs, font, mapped, actual)
    if len(unmapped_indices := _find_unmapped_glyphs(glyphs)):
        for font in set(glyphs["font"].take(unmapped_indices).tolist()):
            _apply_encoding(glyphs, unmapped_indices, font, _get_encoding(font_names[font]))


@lru_cache(maxsize=256)
def _get_code_corrections(font_name: str) -> list[tuple[int, int]]:
    pairs = [
        zip(mapped, actual, strict=True)
        for pattern, mapped, actual in _MISMAPPED_CHARACTERS
        if re.match(pattern, font_name)
    ]
    corrections = [(ord(mapped), ord(actual)) for pair in pairs for mapped, actual in pair]
    if "wingdings" in font_name.lower():  # It has no letters, so a Latin-1 code point is a character code.
        corrections += [(code, actual) for code, actual in enumerate(_get_encoding(font_name).tolist()) if actual]
    return corrections


@jit_kernel
def _replace_code(glyphs: Glyphs, font: int, mapped: int, actual: int) -> None:
    for glyph in glyphs:
        if glyph.code == mapped and glyph.font == font:
            glyph.code = actual


@jit_kernel
def _find_unmapped_glyphs(glyphs: Glyphs) -> Array:
    indices, count = np.empty(len(glyphs), np.int64), 0
    for i, glyph in enumerate(glyphs):
        if glyph.code >> 8 == _PRIVATE_USE_OFFSET >> 8 or (glyph.unmapped and glyph.code < 0x100):
            indices[count], count = i, count + 1
    return indices[:count]


@jit_kernel
def _apply_encoding(glyphs: Glyphs, unmapped_indices: Ints, font: int, encoding: Ints) -> None:
    for i in unmapped_indices:
        glyph = glyphs[i]
        if glyph.font == font and encoding[glyph.code & 0xFF]:
            glyph.code, glyph.unmapped = encoding[glyph.code & 0xFF], False


@lru_cache(maxsize=256)
def _get_encoding(font_name: str) -> Array:
    """Return the code point for each of the 256 character codes of `font_name`, or 0 where it is unknown."""
    name = re.sub(r"[^a-z\d]", "", font_name.lower())
    encoding = next((table for pattern, table in _ENCODINGS if re.search(pattern, name)), {0xB7: "•"})
    return np.array([ord(encoding.get(code, "\0")) for code in range(256)])
