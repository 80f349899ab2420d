"""The structures of a binary .doc: its text and the properties of each character. Names in brackets are [MS-DOC]'s."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import accumulate, compress, pairwise
from operator import eq
from struct import Struct, unpack_from

from gridlift.backends.word import doc_properties as sprm
from gridlift.backends.word.compound_file import CompoundFile
from gridlift.backends.word.intermediate import MAX_NESTING_DEPTH
from gridlift.backends.word.numbering import LEVEL_COUNT, ListLevel, NumberedList, get_number_format
from gridlift.backends.word.styles import DEFAULT_STYLE, Style, apply_builtin_style, apply_font
from gridlift.backends.word.symbols import get_charset_codec
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.errors import SourceError

# Indices into the header's directory of structures [FibRgFcLcb97].
STYLES, FOOTNOTE_MARKS, FOOTNOTE_TEXTS, HEADER_TEXTS, RUN_PAGES, PARAGRAPH_PAGES, FONTS = 1, 2, 3, 11, 12, 13, 15
PIECE_TABLE, SHAPES, HEADER_SHAPES, ENDNOTE_MARKS, ENDNOTE_TEXTS, TEXT_BOXES, HEADER_TEXT_BOXES = (
    33,
    40,
    41,
    46,
    47,
    56,
    58,
)
DRAWINGS, LISTS, LIST_INSTANCES = 50, 73, 74
# The text is the concatenation of these stories.
STORIES = ("body", "footnotes", "headers", "macros", "comments", "endnotes", "boxes", "header boxes")

_PAGE_BYTES = 512
_DEFAULT_STYLE_INDEX = b"\0\0"
_MIN_WORD6_VERSION, _MIN_WORD97_VERSION = 101, 106
_FAST_SAVED_FLAG, _TABLE_STREAM_FLAG, _WIDE_TEXT_FLAG = 0x0004, 0x0200, 0x1000
_PARAGRAPH_STYLE, _CHARACTER_STYLE = 1, 2
_NON_BMP_CHARACTER = compile_lazily("[\U00010000-\U0010ffff]")
_PLACEHOLDERS = {depth: f"%{depth + 1}" for depth in range(LEVEL_COUNT)}
_BUILT_IN_STYLES = {level: f"heading {level}" for level in range(1, 10)} | {34: "caption", 62: "title"}


class DocFile:
    def __init__(self, compound_file: CompoundFile) -> None:
        if not compound_file.has_stream("WordDocument") and not compound_file.is_truncated:
            raise SourceError("the Office file is not a Word document; save it as .docx or PDF")
        self._compound_file = compound_file
        self.main_stream = main_stream = self._compound_file.read_stream("WordDocument")
        version, _, self._language, _, self._flags = unpack_from("<5H", main_stream, 2)
        if version < _MIN_WORD6_VERSION:
            raise SourceError("the format is older than Word 6; open it in Word and save it as .docx")
        self.is_word6 = version < _MIN_WORD97_VERSION
        self._table_stream = (
            main_stream
            if self.is_word6
            else self._compound_file.read_stream("1Table" if self._flags & _TABLE_STREAM_FLAG else "0Table")
        )
        self.story_starts: dict[str, int] = {}
        """The position in `text` at which each story starts."""
        position = 0
        for story, length in zip(
            STORIES, unpack_from("<8I", main_stream, 0x34 if self.is_word6 else 0x4C), strict=True
        ):
            self.story_starts[story], position = position, position + length
        self._styles: dict[int, Style] = {}
        self._piece_starts, self._pieces = self._read_piece_table()
        self.text = self._read_text()
        self.needs_decoding = self.is_word6 or not _is_encodable(self.text)
        """False if `decode_text` changes nothing."""
        self.run_starts, self.run_properties = self._locate_properties(RUN_PAGES)
        self.paragraph_starts, self.paragraph_properties = self._locate_properties(PARAGRAPH_PAGES)

    @cached_property
    def data_stream(self) -> bytes:
        return self._compound_file.read_stream("Data") if self._compound_file.has_stream("Data") else b""

    def read_plc(self, structure_index: int, record_size: int) -> tuple[tuple[int, ...], tuple[bytes, ...]]:
        """Read the structure at `structure_index` as n + 1 positions followed by n records [Plc]."""
        return _parse_plc(self.read_structure(structure_index), record_size)

    def resolve_paragraph_properties(self, properties: bytes) -> bytes:
        """Return a paragraph's style index and properties. Long ones are stored in the Data stream."""
        if self.is_word6 or int.from_bytes(properties[2:4], "little") not in sprm.DATA_STREAM_CODES:
            return properties
        start = unpack_from("<I", properties, 4)[0] + 2
        size = unpack_from("<H", self.data_stream, start - 2)[0]
        return properties[:2] + self.data_stream[start : start + size] + properties[8:]

    def decode_text(self, text: str, font_index: int) -> str:
        """Decode a slice of `self.text`, in which each character is a UTF-16 code unit or, before Word 97, a byte."""
        if not self.needs_decoding or text.isascii():
            return text
        if self.is_word6 and not self._flags & _WIDE_TEXT_FLAG:
            return text.encode("latin-1").decode(
                get_charset_codec(self.fonts.get(font_index, ("", 0))[1], self._default_encoding), "replace"
            )
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")

    def resolve_style(self, index: int, depth: int = 0) -> Style:
        if index not in self._styles:
            header_size, records = self._style_records
            is_valid = index < len(records) and records[index] and depth < MAX_NESTING_DEPTH
            self._styles[index] = self._parse_style(records[index], header_size, depth) if is_valid else DEFAULT_STYLE
        return self._styles[index]

    def get_font_name(self, font_index: int) -> str:
        return self.fonts.get(font_index, ("", 0))[0]

    @cached_property
    def fonts(self) -> dict[int, tuple[str, int]]:
        """Each font's name and character set [SttbfFfn]."""
        data, fonts, offset = self.read_structure(FONTS), dict[int, tuple[str, int]](), 2 if self.is_word6 else 4
        while offset + 6 < len(data):
            record = data[offset : offset + data[offset] + 1]
            name = record[6:].decode("latin-1") if self.is_word6 else record[40:].decode("utf-16-le", "replace")
            fonts[len(fonts)] = name.partition("\0")[0], data[offset + 4]
            offset += len(record)
        return fonts

    def read_list(self, list_id: int) -> NumberedList | None:
        """Return the definition of list `list_id` with the overrides of that instance applied."""
        if (numbered_list := self._list_instances.get(list_id)) is None:
            return None
        offsets = enumerate(self._list_level_offsets.get(numbered_list.sequence_id, ()))
        levels = {depth: _parse_list_level(self._table_stream, offset) for depth, offset in offsets}
        numbered_list.levels = levels | numbered_list.levels
        return numbered_list

    @cached_property
    def _list_level_offsets(self) -> dict[int, list[int]]:
        """By sequence ID, the offset of each level in the table stream [PlfLst]."""
        if not (definitions := self.read_structure(LISTS)):
            return {}
        (count,) = unpack_from("<H", definitions)
        # The levels follow the definitions, past the length that the directory declares.
        offset = self._locate_structure(LISTS)[0] + 2 + 28 * count
        level_offsets: dict[int, list[int]] = {}
        for index in range(count):
            sequence_id, flags = unpack_from("<i22xB", definitions, 2 + 28 * index)
            offsets = level_offsets[sequence_id] = []
            for _ in range(1 if flags & 1 else LEVEL_COUNT):
                offsets.append(offset)
                offset = _find_level_text(self._table_stream, offset)[1]
        return level_offsets

    @cached_property
    def _list_instances(self) -> dict[int, NumberedList]:
        """By list ID, a list that has only its overridden levels [PlfLfo]."""
        if self.is_word6 or not (instances := self.read_structure(LIST_INSTANCES)):
            return {}
        (count,) = unpack_from("<I", instances)
        lists, offset = {}, 4 + 16 * count
        for index in range(count):
            sequence_id, override_count = unpack_from("<i8xB", instances, 4 + 16 * index)
            numbered_list = lists[index + 1] = NumberedList(sequence_id, {})
            offset += 4
            for _ in range(override_count if offset + 8 <= len(instances) else 0):
                start, flags = unpack_from("<iB", instances, offset)
                offset += 8
                if flags & 0x20:
                    level = numbered_list.levels[flags & 15] = _parse_list_level(instances, offset)
                    start, offset = level.start, _find_level_text(instances, offset)[1]
                if flags & 0x10:
                    numbered_list.start_overrides[flags & 15] = start
        return lists

    @property
    def _default_encoding(self) -> str:
        """The encoding of Word 6 text whose font specifies none, based on the language of the writing application."""
        return {0x0804: "gbk", 0x0404: "cp950", 0x0411: "cp932", 0x0412: "cp949", 0x0419: "cp1251"}.get(
            self._language, "cp1252"
        )

    def _locate_structure(self, structure_index: int) -> tuple[int, int]:
        # Word 6 has ten bytes of other fields in the middle of the directory.
        directory_offset = 0x9A if not self.is_word6 else 0x58 if structure_index < 38 else 0x62
        return unpack_from("<II", self.main_stream, directory_offset + 8 * structure_index)

    def read_structure(self, structure_index: int) -> bytes:
        offset, size = self._locate_structure(structure_index)
        return self._table_stream[offset : offset + size]

    def _read_text(self) -> str:
        texts, remaining_bytes = [], len(self.main_stream)
        for (start, end), (offset, char_size, _) in zip(pairwise(self._piece_starts), self._pieces, strict=False):
            size = (end - start) * char_size
            # Valid pieces never overlap; overlapping ones could expand a small file to an unbounded length.
            if size < 0 or (remaining_bytes := remaining_bytes - size) < 0 or offset + size > len(self.main_stream):
                raise ValueError("a text piece is out of bounds")
            raw = self.main_stream[offset : offset + size]
            if char_size == 1:
                texts.append(raw.decode("latin-1" if self.is_word6 else "cp1252", "replace"))
            else:
                texts.append(_decode_code_units(raw))
        return "".join(texts)

    def _locate_properties(self, structure_index: int) -> tuple[list[int], list[bytes]]:
        """Return the text position at which each run or paragraph starts, followed by the end of the text.

        Also return the properties of each, followed by those of its piece.
        """
        offsets, page_properties = self._read_format_pages(structure_index)
        starts: list[int] = []
        properties: list[bytes] = []
        for (start, end), (offset, size, piece_properties) in zip(
            pairwise(self._piece_starts), self._pieces, strict=False
        ):
            first = bisect_right(offsets, offset) - 1
            last = max(bisect_left(offsets, offset + (end - start) * size), first + 1)
            starts += [start, *[start + (later - offset) // size for later in offsets[first + 1 : last]]]
            own_properties = page_properties[first:last]
            properties += [own + piece_properties for own in own_properties] if piece_properties else own_properties
            if len(starts) > 2 * len(self.main_stream):
                raise ValueError("text pieces overlap")
        return [*starts, len(self.text)], properties

    def _read_piece_table(self) -> tuple[tuple[int, ...], list[tuple[int, int, bytes]]]:
        """Return each piece's text position, and its file offset, bytes per character and extra properties [Clx]."""
        word6_char_size = 2 if self._flags & _WIDE_TEXT_FLAG else 1
        if self.is_word6 and not self._flags & _FAST_SAVED_FLAG:
            text_start, text_end = unpack_from("<II", self.main_stream, 0x18)
            return (0, (text_end - text_start) // word6_char_size), [(text_start, word6_char_size, b"")]
        data, cursor, property_lists = self.read_structure(PIECE_TABLE), 0, []
        while data[cursor] == 1:
            (size,) = unpack_from("<H", data, cursor + 1)
            property_lists.append(data[cursor + 3 : cursor + 3 + size])
            cursor += 3 + size
        starts, records = _parse_plc(data[cursor + 5 : cursor + 5 + unpack_from("<I", data, cursor + 1)[0]], 8)
        pieces = []
        for record in records:
            offset, modifier = unpack_from("<IH", record, 2)
            extra_properties = b""
            if modifier & 1:
                extra_properties = property_lists[modifier >> 1]
            elif code := sprm.SHORT_CODES.get(short_code := modifier >> 1 & 0x7F):
                extra_properties = (bytes([short_code]) if self.is_word6 else code.to_bytes(2, "little")) + bytes(
                    [modifier >> 8]
                )
            if self.is_word6:
                pieces.append((offset, word6_char_size, extra_properties))
            else:
                pieces.append(
                    ((offset & 0x3FFFFFFF) // 2, 1, extra_properties)
                    if offset & 0x40000000
                    else (offset, 2, extra_properties)
                )
        return starts, pieces

    def _read_format_pages(self, structure_index: int) -> tuple[list[int], list[bytes]]:
        """Return the file offset at which each run or paragraph starts, and its properties [ChpxFkp, PapxFkp]."""
        is_run_page = structure_index == RUN_PAGES
        pages = [
            int.from_bytes(record, "little") & 0x3FFFFF
            for record in self.read_plc(structure_index, 2 if self.is_word6 else 4)[1]
        ]
        if self.is_word6:
            # Word 6 may list only the first pages; the remaining pages follow consecutively.
            first_page, count = unpack_from("<H2xH", self.main_stream, 0x18A if is_run_page else 0x18C)
            pages = pages or [first_page]
            pages += range(pages[-1] + 1, pages[-1] + 1 + count - len(pages))
        entry_size = 1 if is_run_page else 7 if self.is_word6 else 13
        default_properties = b"" if is_run_page else _DEFAULT_STYLE_INDEX
        starts, properties = [0], [default_properties]
        for page_index in dict.fromkeys(pages):
            page = self.main_stream[page_index * _PAGE_BYTES : (page_index + 1) * _PAGE_BYTES]
            count = page[_PAGE_BYTES - 1]
            entries = page[4 * (count + 1) :: entry_size][:count]
            # An entry is the offset of its properties in words. Their size precedes them.
            if is_run_page:
                by_entry = {entry: page[2 * entry + 1 : 2 * entry + 1 + page[2 * entry]] for entry in set(entries)}
            else:
                by_entry = {
                    entry: _slice_paragraph_properties(page, 2 * entry, self.is_word6) for entry in set(entries)
                }
            by_entry[0] = default_properties
            starts += unpack_from(f"<{len(entries)}I", page)
            properties += map(by_entry.__getitem__, entries)
        if starts == sorted(starts):
            return starts, properties
        is_ordered = list(map(eq, starts, accumulate(starts, max)))
        return list(compress(starts, is_ordered)), list(compress(properties, is_ordered))

    @cached_property
    def _style_records(self) -> tuple[int, list[bytes]]:
        data = self.read_structure(STYLES)
        if not data:
            return 0, []
        size, count, header_size = unpack_from("<3H", data)
        records: list[bytes] = []
        offset = 2 + size
        while len(records) < count and offset + 2 <= len(data):
            (size,) = unpack_from("<H", data, offset)
            records.append(data[offset + 2 : offset + 2 + size])
            offset += 2 + size
        return header_size, records

    def _parse_style(self, record: bytes, offset: int, depth: int) -> Style:
        """Parse a style `record` [STD]: header, name at `offset`, optional paragraph properties, run properties."""
        built_in_id, type_and_base = unpack_from("<HH", record)
        if self.is_word6:
            name, offset = (
                record[offset + 1 : offset + 1 + record[offset]].decode("latin-1"),
                offset + 2 + record[offset],
            )
        else:
            size = 2 * unpack_from("<H", record, offset)[0]
            name, offset = record[offset + 2 : offset + 2 + size].decode("utf-16-le", "replace"), offset + 4 + size
        style_type = type_and_base & 15
        # A base style of another type is ignored, as in .docx.
        base = (
            self.resolve_style(type_and_base >> 4, depth + 1)
            if self._get_style_type(type_and_base >> 4) == style_type
            else DEFAULT_STYLE
        )
        style = apply_builtin_style(base, _BUILT_IN_STYLES.get(built_in_id & 0xFFF, name))
        for prefix_size in {_PARAGRAPH_STYLE: (2, 0), _CHARACTER_STYLE: (0,)}.get(style_type, ()):
            offset += offset & 1
            size = int.from_bytes(record[offset : offset + 2], "little")
            for code, operand in sprm.parse_properties(
                record[offset + 2 + prefix_size : offset + 2 + size], self.is_word6
            ):
                style = sprm.apply_property(style, code, operand)
                if code == sprm.FONT and style_type == _CHARACTER_STYLE:
                    style = apply_font(style, self.get_font_name(sprm.decode_integer(operand)))
            offset += 2 + size
        return style

    def _get_style_type(self, index: int) -> int | None:
        records = self._style_records[1]
        return records[index][2] & 15 if index < len(records) and records[index] else None


def _parse_plc(data: bytes, record_size: int) -> tuple[tuple[int, ...], tuple[bytes, ...]]:
    if len(data) < 4:
        return (), ()
    count = (len(data) - 4) // (4 + record_size)
    records_offset = 4 * (count + 1)
    records = Struct(f"{record_size}s" * count).unpack_from(data, records_offset)
    return unpack_from(f"<{count + 1}I", data), records


def _slice_paragraph_properties(page: bytes, offset: int, is_word6: bool) -> bytes:
    """Their size is in words, and from Word 97 includes its own byte. If it is 0, the next byte holds it."""
    if (size := page[offset]) or is_word6:
        return page[offset + 1 : offset + 2 * size + is_word6].ljust(2, b"\0")
    return page[offset + 2 : offset + 2 + 2 * page[offset + 1]] or _DEFAULT_STYLE_INDEX


def _decode_code_units(data: bytes) -> str:
    """Decode UTF-16 to one character per code unit, which is what text positions count."""
    text = data.decode("utf-16-le", "surrogatepass")
    return text if 2 * len(text) == len(data) else _NON_BMP_CHARACTER.sub(_encode_surrogate_pair, text)


def _is_encodable(text: str) -> bool:
    """Return whether `text` has no surrogates. The encoder finds one ten times as fast as a pattern."""
    try:
        text.encode("utf-16-le")
    except UnicodeEncodeError:
        return False
    return True


def _encode_surrogate_pair(match: re.Match[str]) -> str:
    return "".join(map(chr, unpack_from("<HH", match[0].encode("utf-16-le"))))


def _find_level_text(data: bytes, offset: int) -> tuple[int, int]:
    """Return the start and end of the pattern that ends the list level [LVL] at `offset`."""
    start = offset + 30 + data[offset + 24] + data[offset + 25]
    return start, start + 2 * (data[start - 2] | data[start - 1] << 8)


def _parse_list_level(data: bytes, offset: int) -> ListLevel:
    start, format, flags, restart_depth = unpack_from("<iBB20xB", data, offset)
    pattern = data[slice(*_find_level_text(data, offset))].decode("utf-16-le", "replace").translate(_PLACEHOLDERS)
    return ListLevel(
        pattern, get_number_format(format), start, bool(flags & 4), restart_depth if flags & 8 else LEVEL_COUNT
    )
