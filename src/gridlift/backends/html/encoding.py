"""Decodes the bytes of a web page or of plain text."""

import codecs
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import turbohtml.detect  # noqa: F401  Registers the `whatwg-*` codecs.
from bs4.dammit import EncodingDetector, UnicodeDammit

from gridlift.datamodel.document import Failure

# Tried first, because a saved page is often UTF-8 under a stale declaration. The spelling is no WHATWG label, so this
# attempt fails on an invalid byte.
_STRICT_UTF8 = "u8"
# A browser obeys a declaration anywhere in the head. The library searches only 2 KiB or a twentieth of the page.
_MAX_DECLARATION_OFFSET = 64 << 10
_ISO_2022_JP_ESCAPE = "\x1b$B"


class DecodedText(NamedTuple):
    text: str
    is_utf8: bool
    failures: list[Failure]


class _Decoder(UnicodeDammit):
    def find_codec(self, charset: str) -> str | None:
        """Resolve `charset` as a browser does: `gb2312` is GB18030, and an invalid sequence becomes one U+FFFD."""
        return _find_whatwg_codec(charset) or super().find_codec(charset)


@lru_cache
def _find_whatwg_codec(charset: str) -> str | None:
    try:
        return codecs.lookup(f"whatwg-{charset}").name
    except (LookupError, ValueError):
        return None


def _iter_charsets(data: bytes, charset: str | None, is_html: bool) -> Iterator[str | None]:
    """Yield the charsets to try before detection. The declaration is searched for only if the others fail."""
    yield from (_STRICT_UTF8, charset)
    yield EncodingDetector.find_declared_encoding(data[:_MAX_DECLARATION_OFFSET], is_html, search_entire_document=True)


def decode_text(data: bytes, charset: str | None = None, *, is_html: bool = True) -> DecodedText:
    """Decode `data` by its BOM, as UTF-8, by the transport's `charset`, by its own declaration or by detection."""
    decoder = _Decoder(data, user_encodings=filter(None, _iter_charsets(data, charset, is_html)), is_html=is_html)
    text, encoding = decoder.unicode_markup or "", decoder.original_encoding or ""
    if encoding == _STRICT_UTF8 and "\x1b" in text and _ISO_2022_JP_ESCAPE in text:
        reason = "the encoding ISO-2022-JP is not supported; convert the file with `iconv -f iso-2022-jp -t utf-8`"
        return DecodedText(text, True, [Failure(None, reason)])
    if encoding == _STRICT_UTF8 or "\ufffd" not in text:
        return DecodedText(text, encoding == _STRICT_UTF8, [])
    name = encoding.replace("_", "-").removeprefix("whatwg-")
    reason = (
        f"some bytes are invalid in the encoding {name} and were replaced with U+FFFD; if the text is garbled, convert "
        "the file from its real encoding with `iconv -t utf-8`"
    )
    return DecodedText(text, False, [Failure(None, reason)])


def embed_charset(page: bytes, charset: str | None) -> bytes:
    """Return `page` in a form that can be saved without the `charset` of its header: as UTF-8, marked if converted."""
    if not charset or (decoded := decode_text(page, charset)).is_utf8:
        return page
    return decoded.text.encode("utf-8-sig", "replace")
