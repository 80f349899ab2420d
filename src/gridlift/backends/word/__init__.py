"""Word formats: .docx, binary .doc, RTF, Word XML, and MHT, which is often saved with a .doc suffix."""

import re
from typing import Literal

from gridlift.backends.base import ZIP_MAGIC
from gridlift.datamodel.pattern_cache import compile_cached

WordFormat = Literal["docx", "ole", "rtf", "xml", "mht"]

_OLE_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OLE_STREAM_NAMES = tuple(name.encode("utf-16-le") for name in ("WordDocument", "EncryptedPackage"))
_XML_ROOT = compile_cached(rb"<(\w+:wordDocument|pkg:package)\s")
_MIME_HEADER = compile_cached(rb"(?<![^\r\n])content-type:\s*multipart/related", re.IGNORECASE)
# Enough for an XML prolog or a block of MIME headers.
_HEAD_BYTES = 4096


def is_word(data: bytes) -> bool:
    return detect_format(data) is not None


def detect_suffix(data: bytes) -> str | None:
    format = detect_format(data)
    return format and {"docx": ".docx", "ole": ".doc", "rtf": ".rtf", "xml": ".doc", "mht": ".mht"}[format]


def detect_format(data: bytes) -> WordFormat | None:
    # Both containers list their members near the end.
    if data.startswith(ZIP_MAGIC):
        return "docx" if data.rfind(b"word/") >= 0 or b"word\\" in data else None
    if data.startswith(_OLE_MAGIC):
        return (
            "ole" if any(data.rfind(name) >= 0 for name in _OLE_STREAM_NAMES) or _is_directory_missing(data) else None
        )
    head = data[:_HEAD_BYTES].removeprefix(b"\xef\xbb\xbf").lstrip()
    if head.startswith(b"{\\rt"):
        return "rtf"
    if head.startswith(b"<"):
        return "xml" if _XML_ROOT.search(head) else None
    return "mht" if not head.startswith(b"%PDF") and _MIME_HEADER.search(head) else None


def _is_directory_missing(ole: bytes) -> bool:
    """Return True if `ole` is truncated before its stream directory, which Word writes near the end."""
    sector_shift, first_sector = int.from_bytes(ole[30:31], "little"), int.from_bytes(ole[48:52], "little")
    return (first_sector + 2) << sector_shift > len(ole)
