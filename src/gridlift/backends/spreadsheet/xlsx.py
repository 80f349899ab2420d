"""Reads .xlsx [ECMA-376, 18]. Cells are matched by pattern, which is five times as fast as building a tree."""

from collections.abc import Iterator
from operator import itemgetter

from msgspec import DecodeError, json

from gridlift.backends.inlines import BOLD, SUBSCRIPT, SUPERSCRIPT
from gridlift.backends.spreadsheet.date_format import convert_to_serial
from gridlift.backends.spreadsheet.number_format import BUILTIN_CODES, get_number_format
from gridlift.backends.spreadsheet.sheet import (
    EMS_PER_INDENT_LEVEL,
    CellRange,
    CellStyle,
    CellText,
    Sheet,
    Workbook,
    join_runs,
    make_cell_text,
)
from gridlift.backends.word.package import Element, Package, parse_xml, read_metadata
from gridlift.backends.word.styles import STRUCK
from gridlift.backends.word.xml_text import iter_chunks, normalize_xml, parse_attributes, unescape_xml
from gridlift.datamodel.pattern_cache import compile_cached
from gridlift.datamodel.table import Cell
from gridlift.errors import SourceError

# Four times as fast as `float` for 17 digits. It rejects infinity, and forms such as `.5`.
_decode_float = json.Decoder(float).decode
_TRUE_VALUES = ("1", "true")
_SCRIPT_FLAGS = {"superscript": SUPERSCRIPT, "subscript": SUBSCRIPT}

# A cell gives its column letters, other attributes, a lone value, and any other content. A row gives its attributes.
_CELL_OR_ROW = compile_cached(
    r'<c(?: r="([A-Z]++)\d++"|(?=[\s>/]))([^<>]*+)(?:(?<=/)>|><v>([^<]*+)</v></c>|>((?:[^<]++|<(?!/?c[\s>]))*+)</c>)'
    r"|<(row\b[^<>]*+)>"
)
_ROW_NUMBER = compile_cached(r'row r="(\d+)"')
_VALUE = compile_cached(r"<v(?:\s[^<>]*)?>([^<]*)</v>")
_PLAIN_STRING = r"<t(?: xml:space=\"preserve\")?>([^<]*+)</t>(?:<phoneticPr[^<>]*+>)?"
_SHARED_STRING = compile_cached(rf"<si>{_PLAIN_STRING}</si>|<si\s*/>|<si(?:\s[^<>]*)?>((?:[^<]++|<(?!/?si\b))*+)</si>")
_INLINE_STRING = compile_cached(rf"<is>{_PLAIN_STRING}</is>|<is(?:\s[^<>]*)?>((?:[^<]++|<(?!/?is\b))*+)</is>")
_ESCAPED_CHARACTER = compile_cached(r"_x(?![Dd][89A-Fa-f])([0-9A-Fa-f]{4})_")
_COLUMN, _MERGED_RANGE = compile_cached(rb"<col\s([^<>]*)>"), compile_cached(rb"<mergeCell\s([^<>]*)>")
_RANGE = compile_cached(r"\$?([A-Z]+)\$?(\d+):\$?([A-Z]+)\$?(\d+)")


def read_xlsx(package: Package) -> Workbook:
    package_parts = dict(package.read_relationships("").values())
    main_part = package_parts.get("officeDocument", "xl/workbook.xml")
    root = package.read_xml(main_part)
    if root is None or not root.tag.endswith("workbook"):
        raise SourceError("the archive contains no workbook; pass an .xlsx or extract the archive first")
    relationships = package.read_relationships(main_part)
    reader = _WorkbookReader(package, root, dict(relationships.values()))
    for element in root.iterfind("{*}sheets/{*}sheet"):
        kind, part_name = relationships[next((v for key, v in element.items() if key.endswith("}id")), "")]
        if kind == "worksheet":
            sheet = Sheet(_decode_escapes(element.get("name", "")))
            sheet.is_hidden = element.get("state", "visible") != "visible"
            reader.workbook.sheets.append(sheet)
            if not sheet.is_hidden:
                reader.read_sheet(sheet, package.read_bytes(part_name) or b"")
                sheet.text_boxes = _read_text_boxes(package, part_name)
    if "core-properties" in package_parts:
        reader.workbook.properties = read_metadata(package.read_xml(package_parts["core-properties"]))
    return reader.workbook


class _WorkbookReader:
    def __init__(self, package: Package, root: Element, parts: dict[str, str]) -> None:
        self.workbook = Workbook()
        self._is_1904 = _is_set(root.find("{*}workbookPr"), "date1904")
        # Libraries that cannot calculate set this flag, and some store 0 as the result of every formula.
        self._is_calculated = not _is_set(root.find("{*}calcPr"), "fullCalcOnLoad")
        self._styles = _read_styles(package.read_xml(parts.get("styles", "xl/styles.xml")), self._is_1904)
        self._strings = _read_shared_strings(package.read_bytes(parts.get("sharedStrings", "xl/sharedStrings.xml")))

    def read_sheet(self, sheet: Sheet, xml: bytes) -> None:
        xml = normalize_xml(xml)
        start = xml.index(b"<sheetData")
        stop = max(xml.rfind(b"</sheetData"), start)
        for match in _COLUMN.finditer(xml, 0, start):
            attributes = parse_attributes(match[1].decode())
            if attributes.get("hidden") in _TRUE_VALUES or float(attributes.get("width", 1)) == 0:
                sheet.hidden_cols.append(range(int(attributes["min"]) - 1, int(attributes["max"])))
        for match in _MERGED_RANGE.finditer(xml, stop):
            if reference := _RANGE.fullmatch(parse_attributes(match[1].decode()).get("ref", "")):
                left, top, right, bottom = reference.groups()
                merged_range = CellRange(int(top) - 1, _parse_column(left), int(bottom), _parse_column(right) + 1)
                sheet.merged_ranges.append(merged_range)
        self._read_cells(sheet, iter_chunks(xml, start, stop, b"</row>"))

    def _read_cells(self, sheet: Sheet, chunks: Iterator[str]) -> None:
        cells, strings, row, col = sheet.cells, self._strings, -1, -1
        cols: dict[str, int] = {}
        kinds: dict[str, tuple] = {}
        for chunk in chunks:
            matches = _CELL_OR_ROW.findall(chunk)
            if len(matches) < chunk.count("<c ") + chunk.count("<row"):
                raise ValueError("a cell is not well-formed")
            for letters, attributes, value, content, row_attributes in matches:
                if row_attributes:
                    row, col = _read_row(sheet, row_attributes, row), -1
                    continue
                if letters:
                    try:
                        col = cols[letters]
                    except KeyError:
                        col = cols[letters] = _parse_column(letters)
                else:
                    reference = parse_attributes(attributes).get("r")
                    col = _parse_column(reference.rstrip("0123456789")) if reference else col + 1
                if not value and not content:
                    continue
                try:
                    cell_type, style, is_bold, format_number, is_plain_string = kinds[attributes]
                except KeyError:
                    cell_type, style, is_bold, format_number, is_plain_string = kind = self._parse_kind(attributes)
                    if letters:
                        kinds[attributes] = kind
                # The first two branches are `append_number` and `append_text` for the most frequent cells.
                if format_number and value:
                    try:
                        text = format_number(_decode_float(value))
                    except DecodeError:
                        self._read_cell(sheet, row, col, cell_type, style, value, content)
                        continue
                    if text:
                        cells.append(Cell(row, col, 1, 1, text, None, None, None, is_bold, 0.0, "number"))
                elif is_plain_string and value:
                    text, indent = strings[int(value)]
                    if text:
                        cells.append(Cell(row, col, 1, 1, text, None, None, None, is_bold, indent))
                else:
                    self._read_cell(sheet, row, col, cell_type, style, value, content)
            self.workbook.check_limits()

    def _parse_kind(self, attribute_text: str) -> tuple:
        """Return a cell's type and style, whether it is bold, and the fast paths that apply to it."""
        attributes = parse_attributes(attribute_text)
        cell_type, index = attributes.get("t", "n"), int(attributes.get("s") or 0)
        style = self._styles[index] if 0 <= index < len(self._styles) else CellStyle()
        number_format, is_plain = style.number_format, style.font_flags <= BOLD
        is_plain_number = cell_type == "n" and is_plain and not number_format.date_format
        is_plain_string = cell_type == "s" and is_plain and not number_format.changes_text and not style.indent
        is_bold = bool(style.font_flags & BOLD)
        return cell_type, style, is_bold, is_plain_number and number_format.format_number, is_plain_string

    def _read_cell(
        self, sheet: Sheet, row: int, col: int, kind: str, style: CellStyle, value: str, content: str
    ) -> None:
        cells = sheet.cells
        if content:
            if kind == "inlineStr" and (match := _INLINE_STRING.search(content)):
                style.append_text(cells, row, col, _read_string(match[1], match[2]))
                return
            value = match[1] if (match := _VALUE.search(content)) else ""
            is_missing = not value and (kind != "str" or "<v" not in content)
            if "<f" in content and (is_missing or (value == "0" and not self._is_calculated)):
                sheet.add_uncalculated_cell(row, col)
                return
        if not value.strip():
            return
        if kind == "n":
            style.append_number(cells, row, col, float(value))
        elif kind == "d":
            style.append_number(cells, row, col, convert_to_serial(value, self._is_1904))
        elif kind == "s":
            style.append_text(cells, row, col, self._strings[int(value)])
        else:
            text = ("TRUE" if value in _TRUE_VALUES else "FALSE") if kind == "b" else value
            style.append_text(cells, row, col, _read_string(text, ""))


def _read_text_boxes(package: Package, sheet_part: str) -> list[tuple[int, str]]:
    drawing_part = dict(package.read_relationships(sheet_part).values()).get("drawing")
    root = package.read_xml(drawing_part) if drawing_part else None
    text_boxes = []
    for anchor in () if root is None else root.iterchildren("{*}twoCellAnchor", "{*}oneCellAnchor"):
        row = int(anchor.findtext("{*}from/{*}row", "0"))
        for paragraph in anchor.iterfind(".//{*}txBody/{*}p"):
            if text := "".join(run.text or "" for run in paragraph.iter("{*}t")).strip():
                text_boxes.append((row, text))
    return sorted(text_boxes, key=itemgetter(0))


def _read_row(sheet: Sheet, attribute_text: str, previous_row: int) -> int:
    """Return the index of the row, and record whether it is hidden."""
    match = _ROW_NUMBER.match(attribute_text)
    if match and "hidden" not in attribute_text and 'ht="0' not in attribute_text:
        return int(match[1]) - 1
    attributes = parse_attributes(attribute_text)
    row = int(attributes["r"]) - 1 if "r" in attributes else previous_row + 1
    if attributes.get("hidden") in _TRUE_VALUES or float(attributes.get("ht", 1)) == 0:
        sheet.hidden_rows.append(range(row, row + 1))
    return row


def _parse_column(letters: str) -> int:
    if not (0 < len(letters) <= 3 and letters.isascii() and letters.isalpha()):
        raise ValueError(f"invalid column name {letters!r}")
    col = 0
    for letter in letters.upper():
        col = col * 26 + ord(letter) - ord("A") + 1
    return col - 1


def _is_set(element: Element | None, attribute: str) -> bool:
    return element is not None and element.get(attribute) in _TRUE_VALUES


def _read_font_flags(font: Element | None) -> int:
    flags = 0
    for element in () if font is None else font.iterchildren("{*}b", "{*}strike", "{*}vertAlign"):
        value = element.get("val", "1")
        if value in _TRUE_VALUES:
            flags |= STRUCK if element.tag.endswith("strike") else BOLD
        flags |= _SCRIPT_FLAGS.get(value, 0)
    return flags


def _read_styles(root: Element | None, is_1904: bool) -> list[CellStyle]:
    if root is None:
        return []
    codes = BUILTIN_CODES | {
        int(element.get("numFmtId", 0)): element.get("formatCode", "")
        for element in root.iterfind("{*}numFmts/{*}numFmt")
    }
    font_flags = dict(enumerate(map(_read_font_flags, root.iterfind("{*}fonts/{*}font"))))
    styles = []
    for element in root.iterfind("{*}cellXfs/{*}xf"):
        alignment = element.find("{*}alignment")
        level = 0 if alignment is None or alignment.get("horizontal") == "right" else int(alignment.get("indent", 0))
        number_format = get_number_format(codes.get(int(element.get("numFmtId", 0)), "General"), is_1904)
        flags = font_flags.get(int(element.get("fontId", 0)), 0)
        styles.append(CellStyle(number_format, flags, level * EMS_PER_INDENT_LEVEL))
    return styles


def _read_shared_strings(xml: bytes | None) -> list[CellText]:
    if not xml:
        return []
    xml = normalize_xml(xml)
    chunks = iter_chunks(xml, 0, len(xml), b"</si>")
    return [_read_string(text, markup) for chunk in chunks for text, markup in _SHARED_STRING.findall(chunk)]


def _read_string(text: str | None, markup: str | None) -> CellText:
    """Return the escaped `text`, or else the runs in `markup` without their phonetic guides."""
    if markup:
        runs = parse_xml(f"<si>{markup}</si>".encode()).iterchildren("{*}t", "{*}r")
        text = join_runs(
            (run.findtext("{*}t", "") if len(run) else run.text or "", _read_font_flags(run.find("{*}rPr")))
            for run in runs
        )
    else:
        text = unescape_xml(text or "")
    return make_cell_text(_decode_escapes(text) if "_x" in text else text)


def _decode_escapes(text: str) -> str:
    return _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)
