"""Parses a page without its long scripts and style sheets, which are half of its bytes and of its memory.

A kernel finds them without parsing. The text of each is replaced with a placeholder, and its start tag is marked. The
parser then confirms that every placeholder is the whole text of a marked element. Otherwise it was in a context such as
an attribute value, and the page is parsed as it is.
"""

from typing import NamedTuple

import numpy as np
from turbohtml import Document, Namespace

from gridlift.backends.html.character_search import find_character
from gridlift.backends.html.dom import check_page_size, parse_html
from gridlift.datamodel.array_types import Array, Bytes, Ints2D
from gridlift.datamodel.document import Failure
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.jit import as_runtime_int, jit_kernel, jit_subroutine

# Replacing a shorter text takes longer than decoding and parsing it.
_MIN_REPLACED_BYTES = 4000
_MARK = "gridlift-omitted"
# The scripts that are read. The `+` or `/` may be written as a character reference.
_READ_SCRIPT_TYPE = compile_lazily(r"ld.{1,8}json|math.{1,8}tex")
_SCRIPT, _STYLE, _COMMENT_START = (int.from_bytes(name) for name in (b"script", b"style", b"!--"))
_LESS, _GREATER, _SLASH, _DASH = b"<>/-"


class ParsedPage(NamedTuple):
    document: Document
    css: str
    """The text of the `style` elements that apply to a screen."""


def parse_page_markup(data: bytes, charset: str | None = None, failures: list[Failure] | None = None) -> ParsedPage:
    """As `parse_html`, but the text of `style` elements and of scripts other than JSON-LD and TeX may be omitted."""
    check_page_size(data)
    markup, omitted_css = _replace_raw_text(data)
    decoding_failures: list[Failure] = []
    document = parse_html(markup, charset, decoding_failures)
    elements = document.select(f"script[{_MARK}]") + document.select(f"style[{_MARK}]")
    if omitted_css.keys() - {element.text for element in elements if element.namespace is Namespace.HTML}:
        decoding_failures.clear()
        document = parse_html(data, charset, decoding_failures)
    if failures is not None:
        failures += decoding_failures
    texts = [element.text for element in document.select("style") if element.attr("media") != "print"]
    return ParsedPage(document, "".join(map(omitted_css.get, texts, texts)))


def _replace_raw_text(data: bytes) -> tuple[bytes, dict[str, str]]:
    """Return the shortened `data`, and the CSS of each placeholder, which is empty for a script."""
    ranges = np.empty((len(data) // _MIN_REPLACED_BYTES, 4), np.int64)
    count = _find_raw_text(np.frombuffer(bytearray(data), np.uint8), ranges)
    view, position = memoryview(data), 0
    parts: list[bytes | memoryview] = []
    omitted_css = {}
    for name, tag_start, start, end in ranges[:count].tolist():
        if name == _SCRIPT and _READ_SCRIPT_TYPE.search(data[tag_start:start].decode("latin-1").lower()):
            continue
        try:
            css = str(view[start:end], "utf-8") if name == _STYLE else ""
        except UnicodeDecodeError:  # It needs the encoding of the page.
            continue
        placeholder = f"{_MARK}-{start}"
        parts += view[position : start - 1], f" {_MARK}>{placeholder}".encode()
        omitted_css[placeholder], position = css, end
    return b"".join([*parts, view[position:]]) if parts else data, omitted_css


@jit_kernel
def _find_raw_text(data: Bytes, ranges: Ints2D) -> int:
    """Write the name, the start of the tag and the range of the text of each long element. Return their number."""
    count, i = 0, find_character(data, as_runtime_int(0), as_runtime_int(_LESS))
    while i < len(data):
        name = _match_name(data, i + 1)
        if name == _COMMENT_START:
            while i < len(data) and not (data[i] == _GREATER and data[i - 1] == data[i - 2] == _DASH):
                i = find_character(data, i + 1, as_runtime_int(_GREATER))
        elif name:
            start = find_character(data, i, as_runtime_int(_GREATER)) + 1
            end, has_comment = find_character(data, start, as_runtime_int(_LESS)), False
            while end + 1 < len(data) and not (data[end + 1] == _SLASH and _match_name(data, end + 2) == name):
                # After `<!--`, the first end tag does not always end a script.
                has_comment |= _match_name(data, end + 1) == _COMMENT_START
                end = find_character(data, end + 1, as_runtime_int(_LESS))
            if end + 1 < len(data) and end - start >= _MIN_REPLACED_BYTES and not has_comment:
                ranges[count, 0], ranges[count, 1], ranges[count, 2], ranges[count, 3] = name, i, start, end
                count += 1
            i = end
        i = find_character(data, i + 1, as_runtime_int(_LESS))
    return count


@jit_subroutine
def _match_name(data: Array, start: int) -> int:
    """Return _SCRIPT, _STYLE or _COMMENT_START if `data` has it at `start`, in any case, and otherwise 0."""
    if start + 6 > len(data):
        return 0
    key = 0
    for i in range(start, start + 6):
        key = key << 8 | data[np.uint64(i)] | 0x20
    return (
        _SCRIPT if key == _SCRIPT else _STYLE if key >> 8 == _STYLE else _COMMENT_START * (key >> 24 == _COMMENT_START)
    )
