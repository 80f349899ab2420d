"""Reads .ods [ODF 1.3, part 3, 9.1]. The file stores the displayed text of each cell beside its value."""

from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from gridlift.backends.inlines import BOLD
from gridlift.backends.spreadsheet.ods_numbers import NumberNormalizer
from gridlift.backends.spreadsheet.ods_styles import OdsStyle, OdsStyles, get_attributes
from gridlift.backends.spreadsheet.sheet import MAX_COLS, CellRange, Sheet, Workbook, join_runs, make_cell_text
from gridlift.backends.word.package import Element, Package, parse_xml, read_metadata
from gridlift.backends.word.xml_text import iter_chunks, normalize_xml, parse_attributes, unescape_xml
from gridlift.datamodel.pattern_cache import compile_cached
from gridlift.datamodel.table import Cell
from gridlift.errors import PasswordError, SourceError

_ATTRIBUTES = r'(?:[^<>"]++|"[^<"]*+")*+'
# A cell gives its style, type, value, other attributes, a lone paragraph and any other content. The formula of a cell
# with a result is skipped, so that few distinct attribute texts remain. A sheet, column or row gives its start tag.
_ELEMENT = compile_cached(
    r'<table:(?:table-cell(?: table:style-name="([^"]*+)")?'
    r'(?:(?: table:formula="[^"]*+")?( office:value-type="\w++")(?: office:currency="\w*+")?'
    rf'(?: office:(?:date-)?value="([^"]*+)")?)?({_ATTRIBUTES})'
    r"(?:(?<=/)>|><text:p>([^<]++)</text:p></table:table-cell>"
    r"|>((?:[^<]++|<(?!/?table:table-cell))*+)</table:table-cell>)"
    rf"|((?:table-row|table-column|table|covered-table-cell)(?=[\s/>]){_ATTRIBUTES})>)"
)
_ROOT_TAG = compile_cached(rb"<office:document-content\b[^<>]*>")
_NUMBER_TYPES = ("float", "percentage", "currency")
_PLAIN_NUMBER_ATTRIBUTES = frozenset(f' calcext:value-type="{name}"' for name in _NUMBER_TYPES)
_MAX_REPEATED_SPACES = 64
_MAX_CACHED_TAGS = 4096


class _CellAttributes(NamedTuple):
    value_type: str
    repeat_count: int
    spans: tuple[int, int] | None
    style_name: str
    """This, `value` and `has_formula` are set only if _ELEMENT has not consumed the attribute."""
    value: str
    has_formula: bool
    has_rendered_text: bool
    """LibreOffice wrote the cell, so a value without text is displayed as a blank."""


def read_ods(package: Package) -> Workbook:
    if b"encryption-data" in (package.read_bytes("META-INF/manifest.xml") or b""):
        raise PasswordError("an encrypted .ods cannot be opened; remove its password, or save it as .xlsx")
    xml = normalize_xml(package.read_bytes("content.xml") or b"", keeps_prefix=True)
    if not (root_match := _ROOT_TAG.search(xml)):
        raise SourceError("the .ods has unsupported namespace prefixes; save it again from LibreOffice")
    body_start = xml.index(b"<office:body")
    head = parse_xml(xml[root_match.start() : body_start] + b"</office:document-content>")
    named_styles = package.read_xml("styles.xml")
    reader = _ContentReader(OdsStyles([head] if named_styles is None else [named_styles, head]), root_match[0].decode())
    reader.read_body(iter_chunks(xml, body_start, len(xml), b"</table:table-row>"))
    if (meta := package.read_xml("meta.xml")) is not None:
        reader.workbook.properties = read_metadata(meta.find("{*}meta"))
    return reader.workbook


_parse_tag = lru_cache(maxsize=_MAX_CACHED_TAGS)(parse_attributes)


@lru_cache(maxsize=_MAX_CACHED_TAGS)
def _parse_cell_attributes(type_text: str, other_text: str) -> _CellAttributes:
    attributes = parse_attributes(type_text + other_text)
    spans = _get_count(attributes, "table:number-rows-spanned"), _get_count(attributes, "table:number-columns-spanned")
    value_names = ("office:value", "office:date-value", "office:string-value", "office:boolean-value")
    return _CellAttributes(
        attributes.get("office:value-type", ""),
        _get_count(attributes, "table:number-columns-repeated"),
        None if spans == (1, 1) else spans,
        attributes.get("table:style-name", ""),
        unescape_xml(next((attributes[name] for name in value_names if name in attributes), "")),
        "table:formula" in attributes,
        "calcext:value-type" in attributes,
    )


def _get_iso_date(text: str, value: str, style: OdsStyle) -> str:
    """Return as much of the stored date `value` as `text` displays, in the form that `parse_sheet_cells` expects."""
    if not style.iso_length or not value[:4].isdecimal() or value[4:5] != "-" or value < "1900":
        return ""
    has_time = ":" in text and value[11:19].strip("0:")
    return date.fromisoformat(value[:10]).isoformat()[: style.iso_length] + ("T" if has_time else "")


def _get_count(attributes: dict[str, str], name: str) -> int:
    return max(int(attributes.get(name, 1)), 1)


class _ContentReader:
    def __init__(self, styles: OdsStyles, root_tag: str) -> None:
        self.workbook, self._styles, self._root_tag = Workbook(), styles, root_tag
        self._normalize_number = NumberNormalizer().normalize_text
        self._sheet = Sheet("")
        self._column_styles: dict[int, OdsStyle] = {}
        self._column_count = 0
        self._row_style: OdsStyle | None = None
        self._rows = range(0)
        """Those that the current row element stands for."""

    def read_body(self, chunks: Iterator[str]) -> None:
        for chunk in chunks:
            matches = _ELEMENT.findall(chunk)
            if len(matches) < chunk.count("<table:table-cell"):
                raise ValueError("a cell is not well-formed")
            self._read_elements(matches)
            self.workbook.check_limits()

    def _read_elements(self, matches: list[tuple[str, ...]]) -> None:
        """Read the `matches` of _ELEMENT in a chunk, which ends with a row."""
        row, col, is_plain_row, default_style = 0, 0, False, self._styles[""]
        for style_name, type_text, value, other_text, text, content, tag in matches:
            if tag:
                col = self._read_tag(tag, col)
                row, is_plain_row = self._rows.start, len(self._rows) == 1 and not self._sheet.is_hidden
                continue
            style = (
                self._styles[style_name]
                if style_name
                else self._row_style or self._column_styles.get(col, default_style)
            )
            # The first branch is `_make_cell` for the most frequent cell: a positive number that needs no rewriting.
            if (
                other_text in _PLAIN_NUMBER_ATTRIBUTES
                and (style.has_decimal_point or text == value)
                and is_plain_row
                and style.flags <= BOLD
                and value >= "0"
                and "0" <= text < ":"
                and text[-1] != " "
                and "&" not in text
            ):
                self._sheet.cells.append(Cell(row, col, 1, 1, text, None, None, None, style.flags > 0, 0.0, "number"))
                col += 1
                continue
            attributes = _parse_cell_attributes(type_text, other_text)
            if spans := attributes.spans:
                self._sheet.merged_ranges.append(CellRange(row, col, row + spans[0], col + spans[1]))
            if (text or content or attributes.value_type or attributes.has_formula) and not self._sheet.is_hidden:
                text = self._read_content(content) if content else unescape_xml(text)
                style = self._styles[attributes.style_name] if attributes.style_name else style
                if cell := self._make_cell(col, text, value or attributes.value, attributes, style):
                    self._sheet.cells.append(cell)
                    if attributes.repeat_count > 1 or not is_plain_row:
                        self._repeat_cell(cell, attributes.repeat_count)
            col += attributes.repeat_count

    def _read_tag(self, tag: str, col: int) -> int:
        """Read the start `tag` of a sheet, column, row or covered cell. Return the column of the next cell."""
        attributes = _parse_tag(tag)
        is_hidden = attributes.get("table:visibility", "visible") != "visible"
        default_style_name = attributes.get("table:default-cell-style-name", "")
        if tag.startswith("table-row"):
            self._rows = range(self._rows.stop, self._rows.stop + _get_count(attributes, "table:number-rows-repeated"))
            self._row_style = self._styles[default_style_name] if default_style_name else None
            if is_hidden:
                self._sheet.hidden_rows.append(self._rows)
            return 0
        count = _get_count(attributes, "table:number-columns-repeated")
        if tag.startswith("table-column"):
            start, self._column_count = self._column_count, self._column_count + count
            if default_style_name:
                cols = range(start, min(start + count, MAX_COLS))
                self._column_styles |= dict.fromkeys(cols, self._styles[default_style_name])
            if is_hidden:
                self._sheet.hidden_cols.append(range(start, start + count))
        elif not tag.startswith("covered"):
            self._sheet = Sheet(unescape_xml(attributes.get("table:name", "")))
            self._sheet.is_hidden = self._styles[attributes.get("table:style-name", "")].is_hidden
            self._column_styles, self._column_count, self._rows = {}, 0, range(0)
            self.workbook.sheets.append(self._sheet)
            self.workbook.check_limits()
        return col + count

    def _make_cell(self, col: int, text: str, value: str, attributes: _CellAttributes, style: OdsStyle) -> Cell | None:
        cell = Cell(self._rows.start, col, 1, 1, text, None, None, None, style.flags & BOLD > 0)
        if not text and attributes.has_rendered_text:
            return None
        if value and attributes.value_type in _NUMBER_TYPES:
            cell.text = self._normalize_number(
                text.replace("  ", " ").strip(), value, attributes.value_type == "percentage", style
            )
            cell.type = "number"
        elif value and attributes.value_type == "date":
            cell.text = text = value if not text or text.startswith("##") else text.strip()
            if iso_date := _get_iso_date(text, value, style):
                cell.type, cell.value = "date", iso_date
        elif not text and not attributes.value_type and attributes.has_formula:
            cell.type = "number"
            self._sheet.uncalculated_cells.append(cell)
            return cell
        else:
            cell.text, indent = make_cell_text(text or value)
            cell.indent = indent + style.indent
        if style.flags > BOLD:
            cell.text = join_runs([(cell.text, style.flags)])
        return cell if cell.text else None

    def _repeat_cell(self, cell: Cell, col_count: int) -> None:
        if col_count * len(self._rows) > MAX_COLS:
            self.workbook.check_limits(col_count * len(self._rows))
        fields = cell.text, cell.value, None, None, cell.bold, cell.indent, cell.type
        cells = self._sheet.cells
        previous_count = len(cells)
        cells[-1:] = [Cell(row, cell.col + i, 1, 1, *fields) for row in self._rows for i in range(col_count)]
        if previous_count // MAX_COLS != len(cells) // MAX_COLS:
            self.workbook.check_limits()

    def _read_content(self, content: str) -> str:
        """Return the text of the paragraphs in `content`, without comments and drawings."""
        root = parse_xml(f"{self._root_tag}{content}</office:document-content>".encode())
        return "\n".join(join_runs(self._iter_runs(paragraph, 0)) for paragraph in root.iterchildren("{*}p", "{*}h"))

    def _iter_runs(self, element: Element, flags: int) -> Iterator[tuple[str, int]]:
        if element.text:
            yield element.text, flags
        for child in element:
            name, attributes = child.tag.rpartition("}")[2], get_attributes(child)
            if name == "s":
                yield " " * min(_get_count(attributes, "c"), _MAX_REPEATED_SPACES), flags
            elif name in ("tab", "line-break"):
                yield " " if name == "tab" else "\n", flags
            elif name not in ("annotation", "frame", "ruby-text"):
                yield from self._iter_runs(child, flags | self._styles[attributes.get("style-name", "")].flags)
            if child.tail:
                yield child.tail, flags
