"""The escapes in RTF text. Chinese text consists of little else, so consecutive ones are decoded together."""

import re

from gridlift.datamodel.lazy_pattern import compile_lazily

_ESCAPES = compile_lazily(rb"((?:\\'..)++)|\\(.)|[\x00-\x08\x0a-\x1f]")

_UNICODE_CHARACTER = compile_lazily(rb"\\u(-?[0-9]{1,10}+) ?+")
# By the number of fallback characters after each, which is at most 2 for the bytes of a double-byte code page.
_UNICODE_SEQUENCES = {
    count: compile_lazily(rb"(?:\\u-?[0-9]{1,10}+ ?+(?:\\'[0-9a-fA-F]{2}|[^\\{}\x00-\x1f]){%d})++" % count)
    for count in range(3)
}


def unescape_text(text: bytes) -> bytes:
    """Return the bytes that `text` stands for, without line breaks and other control characters."""
    return _ESCAPES.sub(_decode_escapes, text)


def _decode_escapes(match: re.Match[bytes]) -> bytes:
    return bytes.fromhex(match[1].replace(b"\\'", b"").decode()) if match[1] else match[2] or b""


def read_unicode_characters(data: bytes, start: int, fallback_length: int) -> tuple[str, int, int]:
    """Return the UTF-16 code units at `start`, their end, and the number of fallback characters after that end."""
    sequence = _UNICODE_SEQUENCES[fallback_length].match(data, start) if fallback_length in _UNICODE_SEQUENCES else None
    if not (match := sequence or _UNICODE_CHARACTER.match(data, start)):
        raise ValueError(f"the Unicode character at byte {start} has no code")
    text = "".join([chr(int(code) & 0xFFFF) for code in _UNICODE_CHARACTER.findall(match[0])])
    return text, match.end(), 0 if sequence else fallback_length
