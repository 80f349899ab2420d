"""Recognizes the workbooks that gridlift writes."""

import zipfile
import zlib
from pathlib import Path
from typing import IO, TYPE_CHECKING

from gridlift.datamodel.pattern_cache import compile_cached

if TYPE_CHECKING:
    from gridlift.backends.spreadsheet.sheet import Sheet

# XlsxWriter's version stamp, which any program replaces when it saves the file, and the colors of gridlift's headers.
_SIGNATURES = {
    "xl/workbook.xml": (b'<fileVersion appName="xl" lastEdited="4" lowestEdited="4" rupBuild="4505"/>',),
    "xl/styles.xml": (b'<fgColor rgb="FFDFE7F1"/>', b'<color rgb="FFBFC8D4"/>'),
}
# Fills and borders follow at most 200 number formats and a few fonts.
_MAX_READ_BYTES = 1 << 20
_INDEX_LINK = "← Index"
_NAVIGATION_SHEET_NAMES = ("Index", "Statistics")
_UNIT_LINE = compile_cached(r"Unit: (.*?)   ·   ")


def is_own_workbook(file: Path | IO[bytes]) -> bool:
    """Return whether gridlift wrote `file`, and no other program has saved it since."""
    try:
        with zipfile.ZipFile(file) as archive:
            for name, signatures in _SIGNATURES.items():
                with archive.open(name) as member:
                    head = member.read(_MAX_READ_BYTES)
                if not all(signature in head for signature in signatures):
                    return False
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, OSError, RuntimeError):
        return False
    return True


def remove_navigation(sheets: "list[Sheet]") -> "list[Sheet]":
    """Return `sheets` without the index, links and source lines of an export, which would be read as data."""
    has_table_sheets = False
    for sheet in sheets:
        match sheet.cells[1:3]:
            case [link, source_line] if link.text == _INDEX_LINK and (link.row, source_line.row) == (1, 1):
                has_table_sheets = True
                if unit_match := _UNIT_LINE.match(source_line.text):
                    link.text = f"({unit_match[1]})" if unit_match[1].isascii() else f"单位：{unit_match[1]}"
                del sheet.cells[2 if unit_match else 1 : 3]
    return [sheet for sheet in sheets if not has_table_sheets or sheet.name not in _NAVIGATION_SHEET_NAMES]
