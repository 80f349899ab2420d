"""The property lists of binary .doc ("sprms"), as [MS-DOC] sections 2.2.5 and 2.6 define them."""

import re
from functools import lru_cache
from itertools import pairwise
from struct import unpack_from

from msgspec import Struct
from msgspec.structs import replace

from gridlift.backends import inlines
from gridlift.backends.table_builder import check_spans
from gridlift.backends.word import styles
from gridlift.backends.word.intermediate import CellShape, IntermediateRow
from gridlift.backends.word.styles import Style, set_flags
from gridlift.datamodel.pattern_cache import compile_cached

Property = tuple[int, bytes]

DELETED, BOLD, HIDDEN, VERTICAL_POSITION, CHARACTER_STYLE, FONT, SYMBOL, DATA_OFFSET = (
    0x0800, 0x0835, 0x083C, 0x2A48, 0x4A30, 0x4A4F, 0x6A09, 0x6A03,
)  # fmt: skip
ITALIC, STRIKE, DOUBLE_STRIKE, BASELINE_OFFSET = 0x0836, 0x0837, 0x2A53, 0x4845
IN_TABLE, ROW_END, DEPTH, INNER_CELL_END, INNER_ROW_END = 0x2416, 0x2417, 0x6649, 0x244B, 0x244C
LIST_LEVEL, LIST_ID, OUTLINE_LEVEL, LEFT_INDENT, FIRST_LINE_INDENT, CHANGE_TABS = (
    0x260A, 0x460B, 0x2640, 0x840F, 0x8411, 0xC615,
)  # fmt: skip
DEFINE_ROW, HEADER_ROW, INSERT_CELLS, DELETE_CELLS, CELL_WIDTHS = 0xD608, 0x3404, 0x7621, 0x5622, 0x7623
HORIZONTAL_MERGE, VERTICAL_MERGE, ALIGN_ROW = 0x5624, 0xD62B, 0x5400
DATA_STREAM_CODES = (0x6646, 0x6645)
# The anchor and two offsets of a floating table. Rows that differ in these belong to different tables.
_PLACEMENT_CODES = (0x360D, 0x940E, 0x940F)
_TOGGLE_FLAGS = {BOLD: inlines.BOLD, ITALIC: inlines.ITALIC, HIDDEN: styles.HIDDEN, STRIKE: styles.STRUCK} | {
    DOUBLE_STRIKE: styles.DOUBLE_STRUCK
}
_SCRIPT_FLAGS = {1: inlines.SUPERSCRIPT, 2: inlines.SUBSCRIPT}
# Word 2000 added codes for the indents, and writes both.
_LOGICAL_LEFT_INDENT, _LOGICAL_FIRST_LINE_INDENT = 0x845E, 0x8460
_USED_CODES = frozenset({
    *_TOGGLE_FLAGS, DELETED, VERTICAL_POSITION, BASELINE_OFFSET, CHARACTER_STYLE, FONT, SYMBOL, DATA_OFFSET, IN_TABLE,
    ROW_END, DEPTH, INNER_CELL_END, INNER_ROW_END, LIST_LEVEL, LIST_ID, OUTLINE_LEVEL, LEFT_INDENT, FIRST_LINE_INDENT,
    _LOGICAL_LEFT_INDENT, _LOGICAL_FIRST_LINE_INDENT, DEFINE_ROW, HEADER_ROW, INSERT_CELLS, DELETE_CELLS, CELL_WIDTHS,
    HORIZONTAL_MERGE, VERTICAL_MERGE, ALIGN_ROW, *_PLACEMENT_CODES,
})  # fmt: skip

_LONG_OPERAND_CODES = (DEFINE_ROW, 0xD606)
_IRREGULAR_CODES = (*_LONG_OPERAND_CODES, CHANGE_TABS)
# The top three bits of a code give the size of its operand, or say that the operand has a length prefix.
_OPERAND_SIZES = {rb"[\x00-\x3f]": 1, rb"[\x40-\x5f\x80-\xbf]": 2, rb"[\x60-\x7f]": 4, rb"[\xe0-\xff]": 3}
_HAS_LENGTH_PREFIX = rb"[\xc0-\xdf]"
# The pattern tries each length prefix in turn, and longer operands are rare.
_MAX_SKIPPED_OPERAND_BYTES = 64
_CODES_BY_BYTES = {code.to_bytes(2, "little"): code for code in sorted({*_USED_CODES, *_IRREGULAR_CODES})}
_DELETED_BYTES = DELETED.to_bytes(2, "little")
# Most properties are unused. This skips them, and matches the next code, with its operand if that has a fixed size.
_NEXT_PROPERTY = compile_cached(
    rb"(?:(?!%b).(?:%b|%b(?:%b)))*+(..)(?:(%b)|(?<=%b)(?=.))"
    % (
        b"|".join(map(re.escape, _CODES_BY_BYTES)),
        b"|".join(high_byte + b"." * size for high_byte, size in _OPERAND_SIZES.items()),
        _HAS_LENGTH_PREFIX,
        b"|".join(rb"\x%02x.{%d}+" % (size, size) for size in range(_MAX_SKIPPED_OPERAND_BYTES)),
        b"|".join(b"(?<=%b)%b" % (high_byte, b"." * size) for high_byte, size in _OPERAND_SIZES.items()),
        _HAS_LENGTH_PREFIX,
    ),
    re.DOTALL,
)

# Word 6 and 95 use one-byte codes that do not encode the operand size. Unlisted codes have a length prefix.
_WORD6_OPERAND_SIZES = {
    code: size
    for size, codes in {
        0: (0, 52, 83),
        1: (*range(4, 12), 13, 14, 24, 25, 29, 37, 44, 50, 51, 65, 66, 67, 71, 75, *range(85, 93), 94, 98, 100, 102,
            104, 117, 118, 119, 185, 186),
        2: (2, 16, 17, 18, 19, 21, 22, 26, 27, 28, *range(30, 37), *range(38, 44), *range(45, 50), 69, 72, 80, 93, 96,
            97, 99, 101, 107, 109, 110, 111, 112, 121, 122, 123, 124, 182, 183, 184, 189, 195, 197, 198),
        3: (73, 95),
        4: (20, 70, 192, 194, 196, 200),
        5: (193, 199),
        12: (187,),
    }.items()
    for code in codes
}  # fmt: skip
_WORD6_LONG_OPERAND_CODES = (188, 190)
_WORD6_CODES = {17: LEFT_INDENT, 19: FIRST_LINE_INDENT, 24: IN_TABLE, 25: ROW_END, 65: DELETED} | {
    80: CHARACTER_STYLE, 85: BOLD, 92: HIDDEN, 93: FONT, 104: VERTICAL_POSITION, 186: HEADER_ROW, 190: DEFINE_ROW,
    194: INSERT_CELLS, 195: DELETE_CELLS, 196: CELL_WIDTHS, 197: HORIZONTAL_MERGE, 182: ALIGN_ROW,
    86: ITALIC, 87: STRIKE, 101: BASELINE_OFFSET,
}  # fmt: skip
# A fast save can put one small property in the piece table, under a short code.
SHORT_CODES = {0x18: IN_TABLE, 0x19: ROW_END, 0x41: DELETED, 0x55: BOLD, 0x5C: HIDDEN, 0x68: VERTICAL_POSITION} | {
    0x56: ITALIC,
    0x57: STRIKE,
    0x73: DOUBLE_STRIKE,
}


def parse_properties(data: bytes, is_word6: bool) -> list[Property]:
    """Return each used code in `data` with its operand. Word 6 codes are mapped to their Word 97 equivalents."""
    if is_word6:
        return _parse_word6_properties(data)
    properties, offset = [], 0
    while match := _NEXT_PROPERTY.match(data, offset):
        code, operand, offset = _CODES_BY_BYTES.get(match[1], 0), match[2], match.end()
        if operand is None:
            start, offset = _locate_prefixed_operand(data, offset, code in _LONG_OPERAND_CODES)
            if code == CHANGE_TABS and data[start - 1] == 255:
                offset = start + 2 + 4 * data[start] + 3 * data[start + 1 + 4 * data[start]]
            if code not in _USED_CODES or offset > len(data):
                continue
            operand = data[start:offset]
        properties.append((code, operand))
    return properties


def _parse_word6_properties(data: bytes) -> list[Property]:
    properties, offset = [], 0
    while offset + 1 < len(data):
        code = data[offset]
        if code in _WORD6_OPERAND_SIZES:
            start, offset = offset + 1, offset + 1 + _WORD6_OPERAND_SIZES[code]
        else:
            start, offset = _locate_prefixed_operand(data, offset + 1, code in _WORD6_LONG_OPERAND_CODES)
        if code in _WORD6_CODES and offset <= len(data):
            properties.append((_WORD6_CODES[code], data[start:offset]))
    return properties


def _locate_prefixed_operand(data: bytes, offset: int, is_long: bool) -> tuple[int, int]:
    """Return the start and end of the operand whose length is at `offset`: one byte, or two that count one more."""
    if is_long:
        return offset + 2, offset + 1 + max(int.from_bytes(data[offset : offset + 2], "little"), 1)
    return offset + 1, offset + 1 + data[offset]


def is_deleted(data: bytes, is_word6: bool) -> bool:
    """Return whether the run properties `data` mark a tracked deletion."""
    if not is_word6 and _DELETED_BYTES not in data:
        return False
    return bool(dict(parse_properties(data, is_word6)).get(DELETED, b"\0")[0] & 1)


def decode_integer(operand: bytes) -> int:
    return int.from_bytes(operand, "little", signed=True)


def apply_property(style: Style, code: int, operand: bytes) -> Style:
    if flag := _TOGGLE_FLAGS.get(code):
        # 0x80 keeps the style's value and 0x81 inverts it.
        is_set = bool(style.flags & flag) != bool(operand[0] & 1) if operand[0] & 0x80 else operand[0]
        return set_flags(style, flag, flag if is_set else 0)
    if code == VERTICAL_POSITION:
        return set_flags(style, styles.SCRIPT_MASK, _SCRIPT_FLAGS.get(operand[0], 0))
    if code == BASELINE_OFFSET:
        return replace(style, baseline_offset=decode_integer(operand))
    if code in (LEFT_INDENT, _LOGICAL_LEFT_INDENT):
        return replace(style, left_indent=decode_integer(operand))
    if code in (FIRST_LINE_INDENT, _LOGICAL_FIRST_LINE_INDENT):
        return replace(style, first_line_indent=decode_integer(operand))
    if code == OUTLINE_LEVEL:
        return replace(style, outline_level=operand[0])
    if code == LIST_ID:
        return styles.apply_list_id(style, abs(decode_integer(operand)))
    if code == LIST_LEVEL:
        return replace(style, list_level=operand[0])
    return style


class ParagraphFormat(Struct):
    style: Style
    depth: int = 0
    ends_cell: bool = False
    row: IntermediateRow | None = None
    """The definition of the row that this paragraph mark ends."""
    placement: tuple[Property, ...] = ()


@lru_cache(maxsize=256)  # Paragraphs and rows often differ only in unused properties.
def build_paragraph_format(style: Style, properties: tuple[Property, ...], is_word6: bool) -> ParagraphFormat:
    result = ParagraphFormat(style)
    ends_row = False
    for code, operand in properties:
        if code == IN_TABLE:
            result.depth = max(result.depth, 1) if operand[0] else 0
        elif code == DEPTH:
            result.depth = max(decode_integer(operand), 0)
        elif code == INNER_CELL_END:
            result.ends_cell = bool(operand[0])
        elif code in (ROW_END, INNER_ROW_END):
            ends_row = bool(operand[0])
        elif code in _PLACEMENT_CODES:
            result.placement += ((code, operand),)
        else:
            result.style = apply_property(result.style, code, operand)
    result.row = build_row_definition(properties, is_word6) if ends_row else None
    return result


def build_row_definition(properties: tuple[Property, ...], is_word6: bool) -> IntermediateRow:
    """Return the row that is defined by the `properties` of a row end mark."""
    row = IntermediateRow()
    widths: list[int] = []
    flags: list[int] = []
    for code, operand in properties:
        if code == DEFINE_ROW and operand and len(operand) >= 3 + 2 * (count := operand[0]):
            edges = unpack_from(f"<{count + 1}h", operand, 1)
            row.first_edge, widths = edges[0], [right - left if right > left else 0 for left, right in pairwise(edges)]
            record_size, mask = (10, 0x03) if is_word6 else (20, 0x63)
            flags = [flag & mask for flag in operand[3 + 2 * count :: record_size].ljust(count, b"\0")[:count]]
        elif code == HEADER_ROW:
            row.is_header = bool(operand[0])
        elif code == ALIGN_ROW:
            row.is_right_aligned = operand[0] == 2
        elif code == INSERT_CELLS:
            widths[operand[0] : operand[0]] = [decode_integer(operand[2:])] * operand[1]
            flags[operand[0] : operand[0]] = [0] * operand[1]
            check_spans(1, len(flags))
        elif code == DELETE_CELLS:
            del widths[operand[0] : operand[1]], flags[operand[0] : operand[1]]
        elif code in (CELL_WIDTHS, HORIZONTAL_MERGE):
            for index in range(operand[0], min(operand[1], len(widths))):
                if code == CELL_WIDTHS:
                    widths[index] = decode_integer(operand[2:])
                else:
                    flags[index] = flags[index] & ~3 | (1 if index == operand[0] else 2)
        elif code == VERTICAL_MERGE and len(operand) == 2 and operand[0] < len(flags):
            flags[operand[0]] = flags[operand[0]] & 3 | (operand[1] & 3) << 5
    start_flag = 0
    for width, flag in zip(widths, flags, strict=True):
        # Writers disagree on which flag value starts a horizontal merge, so the first value encountered is used.
        merge_flag = flag & 3
        merges_left = bool(merge_flag and start_flag and merge_flag != start_flag)
        start_flag = start_flag if merges_left else merge_flag
        row.shapes.append(CellShape(width, flag >> 5 == 1, merges_left))
    return row
