"""Reads the binary workbook of Excel 97 to 2003 and WPS: BIFF8 [MS-XLS]."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

from gridlift.backends.inlines import BOLD, SUBSCRIPT, SUPERSCRIPT
from gridlift.backends.spreadsheet.number_format import BUILTIN_CODES, get_number_format
from gridlift.backends.spreadsheet.sheet import (
    EMS_PER_INDENT_LEVEL,
    MAX_CELLS,
    CellRange,
    CellStyle,
    CellText,
    Sheet,
    Workbook,
    join_runs,
    make_cell_text,
)
from gridlift.backends.word.styles import STRUCK
from gridlift.datamodel.pattern_cache import compile_cached
from gridlift.errors import SourceError

_BOF, _EOF, _CONTINUE, _FILE_PASS, _DATE_1904, _BOUND_SHEET, _SST = 0x809, 0x0A, 0x3C, 0x2F, 0x22, 0x85, 0xFC
_FONT, _FORMAT, _XF, _ROW, _COL_INFO, _MERGE_CELLS = 0x31, 0x41E, 0xE0, 0x208, 0x7D, 0xE5
_NUMBER, _RK, _MUL_RK, _LABEL_SST, _LABEL, _RICH_LABEL = 0x203, 0x27E, 0xBD, 0xFD, 0x204, 0xD6
_BOOL_ERR, _FORMULA, _STRING = 0x205, 0x06, 0x207
_BIFF8_VERSION = 0x600
_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}
# An operator after a reference, an integer, a parenthesis or another operator; or PtgFuncVar or PtgAttrSum for SUM.
_NUMERIC_FORMULA_END = compile_cached(
    rb"(?:(?:[\x24\x44]....|\x1e..|[\x03-\x07\x15])[\x03-\x07]|[\x22\x42].\x04\0|\x19\x10..)\Z", re.DOTALL
)
_MIN_BOLD_WEIGHT = 600
_RIGHT_ALIGNMENT = 3

_unpack_header = struct.Struct("<HH").unpack_from
_unpack_number, _unpack_integer = struct.Struct("<HHHd").unpack_from, struct.Struct("<HHHi").unpack_from
_unpack_float, _pack_rk = struct.Struct("<d").unpack, struct.Struct("<4xi").pack


def is_encrypted_stream(stream: bytes) -> bool:
    """Return whether the workbook `stream` has a FilePass record, which follows BOF and an optional WriteProtect."""
    return any(kind == _FILE_PASS for (kind, _), _ in zip(_iter_records(stream, 0), range(3), strict=False))


def read_xls(stream: bytes) -> Workbook:
    if struct.unpack_from("<H2xH", stream) != (_BOF, _BIFF8_VERSION):
        raise SourceError("an Excel 95 or older workbook is not supported; save it as .xlsx")
    reader, workbook, end = _WorkbookReader(stream), Workbook(), 0
    workbook.sheets = [sheet for _, sheet in reader.sheets]
    for offset, sheet in sorted(reader.sheets, key=lambda entry: entry[0]):
        if offset < end:
            raise ValueError("two sheets overlap")
        if not sheet.is_hidden:
            end = reader.read_sheet(sheet, offset)
            workbook.check_limits()
    return workbook


def _iter_records(stream: bytes, offset: int) -> Iterator[tuple[int, list[bytes]]]:
    """Yield the type of each record up to EOF, and its data followed by that of its Continue records."""
    kind, size = _unpack_header(stream, offset)
    while kind != _EOF:
        record_kind, segments = kind, list[bytes]()
        while not segments or kind == _CONTINUE:
            segments.append(stream[offset + 4 : offset + 4 + size])
            offset += 4 + size
            kind, size = _unpack_header(stream, offset)
        yield record_kind, segments


class _StringReader:
    """Reads strings from a record. Where characters continue in the next segment, it restates their width."""

    def __init__(self, segments: list[bytes], offset: int) -> None:
        self._data, self._offset = b"".join(segments), offset
        self._segment_ends = list(accumulate(map(len, segments)))

    def has_data(self) -> bool:
        return self._offset < len(self._data)

    def read_string(self, length_size: int = 2) -> tuple[str, list[tuple[int, int]]]:
        """Return the text, and the start and font index of each formatting run."""
        data, offset = self._data, self._offset + length_size + 1
        length, flags = int.from_bytes(data[self._offset : offset - 1], "little"), data[offset - 1]
        run_count = phonetic_size = 0
        if flags & 8:
            run_count, offset = int.from_bytes(data[offset : offset + 2], "little"), offset + 2
        if flags & 4:
            phonetic_size, offset = int.from_bytes(data[offset : offset + 4], "little"), offset + 4
        units = b""
        while length:
            end = self._segment_ends[bisect_right(self._segment_ends, offset - 1)]
            width = 1 + (flags & 1)
            count = min(length, (end - offset) // width)
            characters = data[offset : offset + count * width]
            units += characters if width == 2 else characters.decode("latin-1").encode("utf-16-le")
            length, offset = length - count, offset + count * width
            if length:
                flags, offset = data[end], end + 1
        self._offset = offset + 4 * run_count + phonetic_size
        runs = list(struct.iter_unpack("<HH", data[offset : offset + 4 * run_count])) if run_count else []
        return units.decode("utf-16-le", "replace"), runs


class _WorkbookReader:
    def __init__(self, stream: bytes) -> None:
        self._stream = stream
        self.sheets: list[tuple[int, Sheet]] = []
        """Each worksheet, after its offset in the stream."""
        self._font_flags: dict[int, int] = {}
        self._strings: list[CellText] = []
        codes, formats, is_1904 = dict(BUILTIN_CODES), [], False
        for kind, segments in _iter_records(stream, 0):
            data = segments[0]
            if kind == _FONT:
                self._read_font(data)
            elif kind == _FORMAT:
                codes[int.from_bytes(data[:2], "little")] = _StringReader(segments, 2).read_string()[0]
            elif kind == _XF:
                formats.append(struct.unpack_from("<HH2xBxB", data))
            elif kind == _DATE_1904:
                is_1904 = bool(data[0])
            elif kind == _BOUND_SHEET and data[5] == 0:
                sheet = Sheet(_StringReader(segments, 6).read_string(1)[0], is_hidden=bool(data[4] & 3))
                self.sheets.append((int.from_bytes(data[:4], "little"), sheet))
            elif kind == _SST:
                self._read_shared_strings(segments)
        self._styles = [
            CellStyle(
                get_number_format(codes.get(format_id, "General"), is_1904),
                self._font_flags.get(font_index, 0),
                0.0 if alignment & 7 == _RIGHT_ALIGNMENT else (indent & 15) * EMS_PER_INDENT_LEVEL,
            )
            for font_index, format_id, alignment, indent in formats
        ]

    def _read_font(self, data: bytes) -> None:
        attributes, weight, script = struct.unpack_from("<2xH2xHH", data)
        flags = BOLD * (weight >= _MIN_BOLD_WEIGHT) | STRUCK * bool(attributes & 8)
        count = len(self._font_flags)
        # No font has the index 4.
        self._font_flags[count + (count >= 4)] = flags | {1: SUPERSCRIPT, 2: SUBSCRIPT}.get(script, 0)

    def _read_shared_strings(self, segments: list[bytes]) -> None:
        reader = _StringReader(segments, 8)
        for _ in range(int.from_bytes(segments[0][4:8], "little")):
            if not reader.has_data():
                break
            text, runs = reader.read_string()
            if runs:
                boundaries = [(0, -1), *sorted(runs), (len(text), -1)]
                text = join_runs(
                    (text[start:stop], self._font_flags.get(font, 0))
                    for (start, font), (stop, _) in pairwise(boundaries)
                )
            self._strings.append(make_cell_text(text))

    def read_sheet(self, sheet: Sheet, offset: int) -> int:
        """Read the records of `sheet`, which start at `offset`. Return the offset of their end."""
        stream, styles, cells, depth = self._stream, self._styles, sheet.cells, 0
        formula_position = None
        while len(cells) <= MAX_CELLS:
            kind, size = _unpack_header(stream, offset)
            start, offset = offset + 4, offset + 4 + size
            if kind in (_BOF, _EOF):
                depth += 1 if kind == _BOF else -1
                if depth <= 0:
                    break
            elif depth != 1:
                continue  # An embedded chart, which has copies of cells.
            elif kind == _NUMBER:
                row, col, style, value = _unpack_number(stream, start)
                styles[style].append_number(cells, row, col, value)
            elif kind == _RK:
                row, col, style, value = _unpack_integer(stream, start)
                styles[style].append_number(cells, row, col, _decode_rk(value))
            elif kind == _LABEL_SST:
                row, col, style, index = _unpack_integer(stream, start)
                styles[style].append_text(cells, row, col, self._strings[index])
            elif kind == _MUL_RK:
                row, first_col = _unpack_header(stream, start)
                for col, (style, value) in enumerate(
                    struct.iter_unpack("<Hi", stream[start + 4 : offset - 2]), first_col
                ):
                    styles[style].append_number(cells, row, col, _decode_rk(value))
            elif kind == _FORMULA:
                formula_position = self._read_formula(sheet, start)
            elif kind == _STRING and formula_position:
                self._read_label(sheet, formula_position, start - 4, 0)
                formula_position = None
            elif kind in (_LABEL, _RICH_LABEL):
                self._read_label(sheet, struct.unpack_from("<HHH", stream, start), start - 4, 6)
            elif kind == _BOOL_ERR:
                row, col, style, value, is_error = struct.unpack_from("<HHHBB", stream, start)
                styles[style].append_text(cells, row, col, _format_constant(value, is_error))
            else:
                _read_layout_record(sheet, kind, stream[start:offset])
        return offset

    def _read_formula(self, sheet: Sheet, start: int) -> tuple[int, ...] | None:
        """Append the result of the formula. If it is a string, which is in a later record, return its position."""
        row, col, style, result_type, constant, marker = struct.unpack_from("<HHHBxB3xH", self._stream, start)
        if marker != 0xFFFF:
            self._styles[style].append_number(sheet.cells, row, col, _unpack_number(self._stream, start)[3])
        elif result_type == 0:
            return row, col, style
        elif result_type in (1, 2):
            self._styles[style].append_text(sheet.cells, row, col, _format_constant(constant, result_type == 2))
        elif _is_numeric_formula(self._stream, start):
            sheet.add_uncalculated_cell(row, col)  # Libraries store a blank string as the result of every formula.
        return None

    def _read_label(self, sheet: Sheet, position: tuple[int, ...], record_offset: int, string_offset: int) -> None:
        row, col, style = position
        _, segments = next(_iter_records(self._stream, record_offset))
        text, _ = _StringReader(segments, string_offset).read_string()
        self._styles[style].append_text(sheet.cells, row, col, make_cell_text(text))


def _read_layout_record(sheet: Sheet, kind: int, data: bytes) -> None:
    if kind == _ROW:
        if data[12] & 0x20:
            row = int.from_bytes(data[:2], "little")
            sheet.hidden_rows.append(range(row, row + 1))
    elif kind == _COL_INFO:
        first_col, last_col, width, flags = struct.unpack_from("<HHH2xB", data)
        if flags & 1 or not width:
            sheet.hidden_cols.append(range(first_col, last_col + 1))
    elif kind == _MERGE_CELLS:
        for top, bottom, left, right in struct.iter_unpack("<4H", data[2:]):
            sheet.merged_ranges.append(CellRange(top, left, bottom + 1, right + 1))


def _is_numeric_formula(stream: bytes, start: int) -> bool:
    """Return whether the Formula record at `start` ends with an arithmetic operator or with SUM."""
    (size,) = struct.unpack_from("<H", stream, start + 20)
    return _NUMERIC_FORMULA_END.search(stream[start + 22 : start + 22 + size][-6:]) is not None


def _decode_rk(rk: int) -> float:
    value = rk >> 2 if rk & 2 else _unpack_float(_pack_rk(rk & ~3))[0]
    return value / 100 if rk & 1 else value


def _format_constant(code: int, is_error: bool) -> CellText:
    return CellText(_ERRORS.get(code, "#N/A") if is_error else "TRUE" if code else "FALSE", 0.0)
