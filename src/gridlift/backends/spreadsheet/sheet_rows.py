"""The rows of a sheet, and the tests that distinguish values, headers and lines of text."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from operator import attrgetter

from msgspec import Struct

from gridlift.datamodel.captions import NUMBERED_TABLE_CAPTION
from gridlift.datamodel.pattern_cache import compile_cached
from gridlift.datamodel.table import Cell

_YEAR = compile_cached(r"(?:19|20)\d\d")
_DATE = compile_cached(r"(?:19|20)\d\d ?(?:年.{0,12}|[-/.]\d\d?(?:[-/.]\d\d?)?)|\d\d?([-/.])\d\d?\1\d{4}")
_NUMBER = compile_cached(r"\W*+\d[\W\d]*+(?:[eE][-+]?\d+)?")
_MISSING_VALUE = compile_cached(
    r"[\W_]*|n[./]?[adm]\.?|nan|nil|null|#[A-Z/0]+[!?]?|不[适適]用|无|未[检檢]出", re.IGNORECASE
)
_UNIT_LINE = compile_cached(
    r"[(（\[]?\s*(?:(?:金额|货币|数量)?[单單]位\s*[:：]|units?\s*:|币种"
    r"|(?:[\w$€£]+ ){0,3}(?:thousand|million|billion)s?\b|[$€£]\s?['’]?000|(?:人民币)?[千万亿百]*元[)）]?$)",
    re.IGNORECASE,
)
_LABELED_TEXT = compile_cached(r"[^\W\d][^:：\d]{0,24}[:：](?!//)")
_NOTE = compile_cached(
    r"[(（\[]?(?:\w[)）\]]|[备附]?[注註]|说明|(?:资料|数据)?来源|(?:notes?|sources?)\b)|[*†‡#¹²³ᵃᵇ]", re.I
)
# In characters. A longer text in a row of its own is a sentence, and not a row label.
_MAX_LABEL_LENGTH = 60
# A company name, a title, a date and a unit line.
_MAX_TITLE_ROWS = 4
# The first rows of a table include one with all of its columns.
_WIDTH_SAMPLE_ROWS = 8


class SheetRow(Struct, gc=False):
    cells: list[Cell]
    index: int
    gap: int
    """The number of blank rows above."""
    is_line: bool = False
    """It is text that may be outside a table, such as a title, a unit line or a note."""

    @property
    def left(self) -> int:
        return self.cells[0].col

    @property
    def right(self) -> int:
        return self.cells[-1].col + self.cells[-1].col_span


def group_rows(cells: list[Cell]) -> list[SheetRow]:
    """Group the sorted `cells` by row, and mark the lines."""
    rows: list[SheetRow] = []
    bottom, edge_indices = 0, [0]
    merged_rows = {cell.row for cell in cells if cell.row_span > 1}
    for index, group in groupby(cells, attrgetter("row")):
        row_cells = list(group)
        is_line = len(row_cells) == 1 and index >= bottom and not is_value(row_cells[0])
        if index > bottom or is_line:
            edge_indices += len(rows), len(rows) + is_line
        rows.append(SheetRow(row_cells, index, max(index - bottom, 0), is_line))
        row_span = max([cell.row_span for cell in row_cells]) if index in merged_rows else 1
        if index + row_span > bottom:
            bottom = index + row_span
    for start, stop in pairwise([*edge_indices, len(rows)]):
        if start < stop and not rows[start].is_line:
            _mark_edge_lines(rows, start, stop)
    return rows


def _mark_edge_lines(rows: list[SheetRow], start: int, stop: int) -> None:
    """Mark the lines of several cells at the top and bottom of `rows[start:stop]`, which are consecutive."""
    width = max(len(row.cells) for row in rows[start : min(stop, start + _WIDTH_SAMPLE_ROWS)])
    while start < stop and _is_metadata_row(rows[start].cells, width):
        rows[start].is_line = True
        start += 1
    while start < stop and _is_metadata_row(rows[stop - 1].cells, width):
        rows[stop - 1].is_line = True
        stop -= 1
    next_row = next((row for row in rows[stop : stop + _MAX_TITLE_ROWS] if len(row.cells) > 1), None)
    if stop - start <= _MAX_TITLE_ROWS and next_row and all(_are_titles(row, next_row) for row in rows[start:stop]):
        for row in rows[start:stop]:
            row.is_line = True


def _is_metadata_row(cells: list[Cell], table_width: int) -> bool:
    """Return whether `cells` are like `编制单位：甲公司`, `2021年12月31日` and `单位：元`."""

    def is_metadata(cell: Cell) -> bool:
        return is_unit_line(cell) or _LABELED_TEXT.match(cell.text) is not None

    if not is_metadata(cells[-1]) or any(is_value(cell) or cell.row_span > 1 for cell in cells):
        return False
    if len(cells) > 1 and is_unit_line(cells[-2]) and not any(_LABELED_TEXT.match(cell.text) for cell in cells[-2:]):
        return False  # The unit of each column.
    is_partial_row = len(cells) < table_width and (is_unit_line(cells[-1]) or is_metadata(cells[0]))
    return is_partial_row or all(is_metadata(cell) or is_date(cell) for cell in cells)


def _are_titles(row: SheetRow, next_row: SheetRow) -> bool:
    """Return whether `row` has the titles of tables that are side by side, and start at `next_row`."""
    cells = row.cells
    are_apart = all(cell.col + cell.col_span < next_cell.col for cell, next_cell in pairwise(cells))
    return are_apart and len(cells) < len(next_row.cells) and all(map(is_word, cells))


def is_value(cell: Cell) -> bool:
    """Return whether `cell` is a number other than a year, which may be a header or a row label."""
    text = cell.text
    if cell.type == "number":
        return not (len(text) == 4 and _YEAR.fullmatch(text))
    return bool(_NUMBER.fullmatch(text)) and not is_date(cell) and not (text[0] in "(（" and len(text) == 3)


def is_date(cell: Cell) -> bool:
    return cell.type == "date" or bool(_YEAR.fullmatch(cell.text) or _DATE.fullmatch(cell.text))


def is_word(cell: Cell) -> bool:
    """Return whether `cell` could be a header or a label: it is no number, sign or mark for a missing value."""
    return not is_value(cell) and not _MISSING_VALUE.fullmatch(cell.text)


def is_unit_line(cell: Cell) -> bool:
    return _UNIT_LINE.match(cell.text) is not None


def is_note(cell: Cell) -> bool:
    text = cell.text
    is_sentence = len(text) > _MAX_LABEL_LENGTH or text.endswith(("。", "."))
    return is_sentence or is_unit_line(cell) or bool(_NOTE.match(text) or _LABELED_TEXT.match(text[:-1]))


def has_table_caption(rows: Iterable[SheetRow]) -> bool:
    return any(NUMBERED_TABLE_CAPTION.match(row.cells[0].text) for row in rows)


def get_extent(rows: Sequence[SheetRow]) -> range:
    """Return the columns from the first to the last that `rows` cover."""
    return range(min([row.left for row in rows]), max([row.right for row in rows]))
