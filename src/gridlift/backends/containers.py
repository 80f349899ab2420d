"""Identifies the format in a zip file or a compound file from the names of its members.

These formats embed one another, so a name counts only in the directory of the outer file.
"""

import re
import struct

from gridlift.backends.base import OLE_MAGIC, ZIP_MAGIC
from gridlift.datamodel.pattern_cache import compile_cached

ENCRYPTED_PACKAGE = "encrypted"

_END_RECORD_MAGIC, _ZIP64_END_RECORD_MAGIC = b"PK\x05\x06", b"PK\x06\x06"
# The end record and the longest comment.
_MAX_END_RECORD_BYTES = 22 + 0xFFFF
_MEMBER_SUFFIXES = {
    rb"word[/\\]": ".docx",
    rb"xl[/\\]workbook\.bin": ".xlsb",
    rb"xl[/\\]workbook\d*\.xml": ".xlsx",
    rb"ppt[/\\]": ".pptx",
    rb"visio/": ".vsdx",
    rb"OFD\.xml": ".ofd",
    rb"META-INF/container\.xml": ".epub",
    rb"[^/\0]{0,40}\.fdseq": ".xps",
    rb"Index/Document\.iwa": ".pages",
}
_DIRECTORY_ENTRY = compile_cached(rb"PK\x01\x02.{42}(?:(%b))" % b")|(".join(_MEMBER_SUFFIXES), re.DOTALL)
_LOCAL_HEADER = compile_cached(rb"PK\x03\x04.{26}(word|xl|ppt)[/\\]", re.DOTALL)
_MEDIA_TYPE = compile_cached(
    rb"mimetype.{0,64}?application/vnd\.oasis\.opendocument\.(spreadsheet|text|presentation|graphics)", re.S
)
_MEDIA_TYPE_SUFFIXES = {b"spreadsheet": ".ods", b"text": ".odt", b"presentation": ".odp", b"graphics": ".odg"}
_MAX_MEDIA_TYPE_BYTES = 1024

# In order of precedence: a workbook may also have the stream of Excel 95.
_STREAM_SUFFIXES = {
    "WordDocument": ".doc",
    "EncryptedPackage": ENCRYPTED_PACKAGE,
    "Workbook": ".xls",
    "Book": ".xl5",
    "PowerPoint Document": ".ppt",
    "VisioDocument": ".vsd",
    "__properties_version1.0": ".msg",
}
_DIRECTORY_ENTRY_BYTES, _SECTOR_BYTES = 128, 512
_OBJECT_TYPE_OFFSET, _STREAM_TYPE = 66, 2
_WORKBOOK_STREAM_MAGIC = b"\x09\x08\x10\0\0\x06\x05\0"
# Only a few allocation tables precede the first stream.
_MAX_STREAM_OFFSET = 8192


def detect_container(data: bytes) -> str | None:
    """Return the usual suffix of the format in `data`, ENCRYPTED_PACKAGE, or None if it is unknown."""
    if data.startswith(ZIP_MAGIC):
        return _detect_zip_format(data)
    return _detect_compound_format(data) if data.startswith(OLE_MAGIC) else None


def _detect_zip_format(data: bytes) -> str | None:
    if media_type := _MEDIA_TYPE.match(data, 30, _MAX_MEDIA_TYPE_BYTES):
        return _MEDIA_TYPE_SUFFIXES[media_type[1]]
    if (directory := _find_zip_directory(data)) is None:  # The file is truncated.
        match = _LOCAL_HEADER.search(data)
        return match and {b"word": ".docx", b"xl": ".xlsx", b"ppt": ".pptx"}[match[1]]
    if match := _DIRECTORY_ENTRY.search(directory):
        return [*_MEMBER_SUFFIXES.values()][(match.lastindex or 0) - 1]
    return _read_media_type(data) if b"mimetype" in directory else None


def _find_zip_directory(data: bytes) -> bytes | None:
    end = data.rfind(_END_RECORD_MAGIC, -_MAX_END_RECORD_BYTES)
    if end < 0 or len(data) < end + 20:
        return None
    size, start = struct.unpack_from("<II", data, end + 12)
    if (zip64_end := data.rfind(_ZIP64_END_RECORD_MAGIC, max(end - 76, 0), end)) >= 0 and zip64_end + 56 <= len(data):
        end, (size, start) = zip64_end, struct.unpack_from("<QQ", data, zip64_end + 40)
    # The offsets of an embedded file's directory are relative to that file.
    return data[start:end] if start + size == end else None


def _read_media_type(data: bytes) -> str | None:
    """Identify an OpenDocument file that was zipped again, so that `mimetype` is not its first, uncompressed member."""
    import io
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open("mimetype") as member:
            media_type = _MEDIA_TYPE.match(b"mimetype" + member.read(_MAX_MEDIA_TYPE_BYTES))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, OSError, RuntimeError):
        return None
    return media_type and _MEDIA_TYPE_SUFFIXES[media_type[1]]


def _detect_compound_format(data: bytes) -> str | None:
    stream_names = _find_stream_names(data)
    names = [name for name in _STREAM_SUFFIXES if name.lower() in stream_names]
    if len(names) > 1:
        from gridlift.backends.word.compound_file import CompoundFile

        try:
            names = [*filter(CompoundFile(data).has_stream, names)] or names
        except (OSError, ValueError, LookupError, OverflowError, RecursionError, struct.error):
            return _STREAM_SUFFIXES[names[0]]  # Its backend reports the damage.
    if names:
        return _STREAM_SUFFIXES[names[0]]
    return ".xls" if _is_truncated_workbook(data) else None


def _is_truncated_workbook(data: bytes) -> bool:
    """Return whether a workbook stream starts in one of the first sectors of `data`, whose directory is missing."""
    offsets = range(_SECTOR_BYTES, _MAX_STREAM_OFFSET, _SECTOR_BYTES)
    return any(data.startswith(_WORKBOOK_STREAM_MAGIC, offset) for offset in offsets)


def _find_stream_names(data: bytes) -> set[str]:
    """Return the lowercase name of all that may be a stream's directory entry. These are aligned."""
    object_types, names, index = data[_OBJECT_TYPE_OFFSET::_DIRECTORY_ENTRY_BYTES], set(), -1
    while (index := object_types.find(_STREAM_TYPE, index + 1)) >= 0:
        entry = data[index * _DIRECTORY_ENTRY_BYTES : index * _DIRECTORY_ENTRY_BYTES + _OBJECT_TYPE_OFFSET]
        names.add(entry[::2].partition(b"\0")[0].decode("latin-1").lower())
    return names
