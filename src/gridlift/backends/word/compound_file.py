"""The compound file [MS-CFB] containing a binary .doc or an encrypted .docx, and its summary stream [MS-OLEPS]."""

import struct
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property

from gridlift.backends.word.symbols import get_codec_name

# Declared stream size over file size. A truncated file exceeds 1, but above this ratio the file is unusable.
_MAX_DECLARED_SIZE_RATIO = 16
_MINI_SECTOR_BYTES, _MIN_REGULAR_STREAM_BYTES = 64, 4096
_NO_ENTRY = 0xFFFFFFFF
_HEADER = struct.Struct("<30xH12xII8xI4xI4x109I")
# The name, its size, the left and right siblings, the child, the first sector, and the low half of the size.
_DIRECTORY_ENTRY = struct.Struct("<64sH2xIII36xII4x")
_SUMMARY_STREAM = "\x05SummaryInformation"
_CODE_PAGE_ID, _CREATION_TIME_ID, _TEXT_PROPERTIES = 1, 12, {2: "title", 4: "author"}
_BYTE_STRING, _WIDE_STRING, _UTF16_CODE_PAGE = 0x1E, 0x1F, 1200
_TICKS_PER_DAY = 86_400 * 10**7


class CompoundFile:
    """The top-level streams of a compound file. Opening it with olefile would add a tenth to the time of a .doc."""

    def __init__(self, data: bytes) -> None:
        sector_shift, fat_sector_count, directory_start, self._mini_fat_start, difat_start, *fat_sectors = (
            _HEADER.unpack_from(data)
        )
        if sector_shift not in (9, 12) or fat_sector_count << sector_shift > len(data):
            raise ValueError("the header declares an invalid sector size or sector count")
        self._sector_bytes = 1 << sector_shift
        self._sectors = memoryview(data)[self._sector_bytes :]
        while len(fat_sectors) < fat_sector_count:
            *listed_sectors, difat_start = _unpack_sector_numbers(self._read_table_sector(difat_start))
            fat_sectors += listed_sectors
        self._fat = _unpack_sector_numbers(b"".join(map(self._read_table_sector, fat_sectors[:fat_sector_count])))
        directory = self._read_sectors(directory_start, len(data))
        *_, first_child, self._mini_stream_start, self._mini_stream_size = _DIRECTORY_ENTRY.unpack_from(directory)
        self.is_truncated = False
        """True if the directory, or any stream that was read, is shorter than declared."""
        self._entries = self._read_siblings(directory, first_child)
        if any(size > _MAX_DECLARED_SIZE_RATIO * len(data) for _, size in self._entries.values()):
            raise ValueError("the declared size of a stream exceeds the file size")

    def has_stream(self, name: str) -> bool:
        return name.lower() in self._entries

    def read_stream(self, name: str, max_size: int | None = None) -> bytes:
        """Return the stream `name`, or its first `max_size` bytes. Raise KeyError if it is missing."""
        first_sector, declared_size = self._entries[name.lower()]
        size = declared_size if max_size is None else min(declared_size, max_size)
        if declared_size < _MIN_REGULAR_STREAM_BYTES:
            data = _read_chain(*self._mini_sectors, _MINI_SECTOR_BYTES, first_sector, size)
        else:
            data = self._read_sectors(first_sector, size)
        self.is_truncated |= len(data) < size
        return data

    @cached_property
    def _mini_sectors(self) -> tuple[memoryview, tuple[int, ...]]:
        """The stream that holds all small streams, and its allocation table."""
        stream = self._read_sectors(self._mini_stream_start, min(self._mini_stream_size, len(self._sectors)))
        return memoryview(stream), _unpack_sector_numbers(self._read_sectors(self._mini_fat_start, len(self._sectors)))

    def _read_siblings(self, directory: bytes, first_index: int) -> dict[str, tuple[int, int]]:
        """Return the first sector and the size of each entry in the tree at `first_index`, by lowercase name."""
        entries, indices, read_indices = {}, [first_index], {0, _NO_ENTRY}
        while indices:
            if (index := indices.pop()) in read_indices:
                continue
            read_indices.add(index)
            if (offset := index * _DIRECTORY_ENTRY.size) + _DIRECTORY_ENTRY.size > len(directory):
                self.is_truncated = True
                continue
            name, name_size, left, right, _, first_sector, size = _DIRECTORY_ENTRY.unpack_from(directory, offset)
            entries[name[: name_size - 2].decode("utf-16-le", "replace").lower()] = first_sector, size
            indices += left, right
        return entries

    def _read_sectors(self, first_sector: int, size: int) -> bytes:
        return _read_chain(self._sectors, self._fat, self._sector_bytes, first_sector, size)

    def _read_table_sector(self, sector: int) -> bytes:
        """The part of an allocation table that a truncated file lacks lists no sectors."""
        start = sector * self._sector_bytes
        return bytes(self._sectors[start : start + self._sector_bytes]).ljust(self._sector_bytes, b"\xff")


def _unpack_sector_numbers(data: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(data) // 4}I", data)


def _read_chain(sectors: memoryview, fat: tuple[int, ...], sector_bytes: int, sector: int, size: int) -> bytes:
    """Return up to `size` bytes, which also ends a cyclic chain. Each run of consecutive sectors is copied at once."""
    parts, first_sector, sector_count = [], sector, len(fat)
    for _ in range(-(-size // sector_bytes)):
        if sector >= sector_count:
            break
        if (next_sector := fat[sector]) != sector + 1:
            parts.append(sectors[first_sector * sector_bytes : (sector + 1) * sector_bytes])
            first_sector = next_sector
        sector = next_sector
    parts.append(sectors[first_sector * sector_bytes : sector * sector_bytes])
    return b"".join(parts)[:size]


def read_summary_properties(file: CompoundFile) -> dict[str, str]:
    """Return the title, author and date."""
    data = file.read_stream(_SUMMARY_STREAM) if file.has_stream(_SUMMARY_STREAM) else b""
    properties = {}
    with suppress(struct.error, OverflowError):  # The text is readable without these properties.
        (start,) = struct.unpack_from("<I", data, 44)
        (count,) = struct.unpack_from("<I", data, start + 4)
        offsets = {
            key: start + offset for key, offset in struct.iter_unpack("<II", data[start + 8 : start + 8 + 8 * count])
        }
        (code_page,) = struct.unpack_from("<4xH", data, offsets[_CODE_PAGE_ID]) if _CODE_PAGE_ID in offsets else (1252,)
        for key in _TEXT_PROPERTIES.keys() & offsets.keys():
            value_type, length = struct.unpack_from("<II", data, offsets[key])
            if value_type in (_BYTE_STRING, _WIDE_STRING):
                raw = data[offsets[key] + 8 :][: length * (2 if value_type == _WIDE_STRING else 1)]
                encoding = (
                    "utf-16-le"
                    if value_type == _WIDE_STRING or code_page == _UTF16_CODE_PAGE
                    else get_codec_name(code_page)
                )
                properties[_TEXT_PROPERTIES[key]] = raw.decode(encoding, "replace").partition("\0")[0]
        if _CREATION_TIME_ID in offsets and (
            days := struct.unpack_from("<4xQ", data, offsets[_CREATION_TIME_ID])[0] // _TICKS_PER_DAY
        ):
            properties["date"] = (date(1601, 1, 1) + timedelta(days)).isoformat()
    return properties
