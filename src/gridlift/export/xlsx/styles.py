"""Workbook styles, and the text measurement that Excel leaves to the writer."""

import math
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.utility import quote_sheetname, xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

INDEX_SHEET_NAME = "Index"
# Excel's limits: UTF-16 code units per cell, and the number of custom formats that every edition supports.
MAX_CELL_LENGTH = 32_767
MAX_NUMBER_FORMATS = 200
MAX_LINKS = 65_530
"""Per sheet."""

# The horizontal padding of a cell in digit widths, and the width of bold letters relative to digits.
PADDING = 2
BOLD_WIDTH_FACTOR = 1.1
# In points. _MAX_ROW_HEIGHT is Excel's limit.
_LINE_HEIGHT, _ROW_PADDING, _MAX_ROW_HEIGHT = 16, 3, 409

_GRID_STYLE = {"border": 1, "border_color": "#BFC8D4", "valign": "vcenter"}
_STYLE_PROPERTIES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 13, "font_color": "#1F3550"},
    "heading": {"bold": True, "font_color": "#1F3550"},
    "muted": {"font_color": "#5B6675"},
    "error": {"font_color": "#A11D1D"},
    "link": {"font_color": "#0B5CAD", "underline": 1},
    "header": _GRID_STYLE | {"bold": True, "bg_color": "#DFE7F1", "align": "center", "text_wrap": True},
    "data": _GRID_STYLE,
    "section": _GRID_STYLE | {"bold": True},
    "total": _GRID_STYLE | {"bold": True, "bg_color": "#F3F6FA"},
    "bold": {"bold": True},
    "failed": {"bg_color": "#FDD9D9", "font_color": "#A11D1D"},
    "wrap": {"text_wrap": True},
    "right": {"align": "right"},
    "center": {"align": "center"},
}


class Styles:
    """Creates one cached Format per combination of style names."""

    def __init__(self, workbook: Workbook) -> None:
        self._workbook = workbook
        self._format_cache: dict[tuple[tuple[str, ...], str | None, int], Format] = {}
        self._number_formats: set[str] = set()

    def get_format(self, *style_names: str, code: str | None = None, indent: int = 0) -> Format:
        key = style_names, code, indent
        if key not in self._format_cache:
            properties = {
                name: value
                for style_name in style_names
                if style_name
                for name, value in _STYLE_PROPERTIES[style_name].items()
            }
            properties |= ({"num_format": code} if code else {}) | ({"indent": indent} if indent else {})
            self._format_cache[key] = self._workbook.add_format(properties)
        return self._format_cache[key]

    def register_number_format(self, code: str) -> bool:
        """Register the number format `code`, and return False if the workbook has reached MAX_NUMBER_FORMATS."""
        if len(self._number_formats) < MAX_NUMBER_FORMATS:
            self._number_formats.add(code)
        return code in self._number_formats


def measure_text_width(text: str) -> int:
    """Return the width of `text` in digit widths. A Chinese character is three UTF-8 bytes and two digits wide."""
    return len(text) if text.isascii() else (len(text) + len(text.encode())) // 2


def count_wrapped_lines(text: str, width: float) -> int:
    available_width = width - PADDING / 2
    return sum(
        [math.ceil(measure_text_width(line) * BOLD_WIDTH_FACTOR / available_width) or 1 for line in text.split("\n")]
    )


def apply_sheet_defaults(sheet: Worksheet) -> None:
    """Apply the settings shared by all sheets: padded rows, hidden gridlines, and printing one page wide."""
    sheet.set_default_row(_LINE_HEIGHT + _ROW_PADDING)
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)


def set_row_height(sheet: Worksheet, row: int, line_count: float) -> None:
    sheet.set_row(row, min(line_count * _LINE_HEIGHT + _ROW_PADDING, _MAX_ROW_HEIGHT))


def truncate_text(text: str, max_units: int = MAX_CELL_LENGTH) -> str:
    """Truncate `text` to `max_units` UTF-16 code units, in which Excel measures length. Rare characters take two."""
    return (
        text if 2 * len(text) <= max_units else text.encode("utf-16-le")[: 2 * max_units].decode("utf-16-le", "ignore")
    )


def write_link(
    sheet: Worksheet,
    row: int,
    col: int,
    text: str,
    style: Format,
    target_sheet: str,
    target_cell: tuple[int, int] = (0, 0),
) -> None:
    if sheet.hlink_count < MAX_LINKS:
        sheet.write_url(
            row,
            col,
            f"internal:{quote_sheetname(target_sheet)}!{xl_rowcol_to_cell(*target_cell)}",
            style,
            truncate_text(text),
        )
    else:
        sheet.write_string(row, col, truncate_text(text), style)


def write_line(sheet: Worksheet, row: int, text: str, style: Format) -> int:
    """Write `text` in the first column, continuing in the rows below if it exceeds one cell. Return the next row."""
    while text:
        chunk = truncate_text(text)
        sheet.write_string(row, 0, chunk, style)
        row, text = row + 1, text[len(chunk) :]
    return row
