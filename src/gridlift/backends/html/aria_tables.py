"""Rewrites tables that are made of other elements, through ARIA roles or CSS, as `table` elements."""

import re

from turbohtml import Element

from gridlift.backends.table_builder import MAX_COL_SPAN
from gridlift.datamodel.lazy_pattern import compile_lazily

TABLE_ROLES = frozenset(("table", "grid", "treegrid"))
TABLE_STYLE = compile_lazily(r"display\s*:\s*(?:inline-)?table\s*(?:[;!]|$)", re.IGNORECASE)

_ROW_SELECTOR = ":is([role=row],[style*=table-row i]):not(tr,[style*=table-row-group i])"
_CELL_SELECTOR = ":is([role=cell],[role=gridcell],[role$=header],[style*=table-cell i]):not(td,th)"


def convert_aria_table(container: Element) -> None:
    """Insert a `table` with the cells of `container`. Convert inner tables first."""
    rows = []
    has_row_spans = container.select_one("[aria-rowspan]") is not None
    for row in (source_rows := container.select(_ROW_SELECTOR)):
        cells: list[Element] = []
        col = 1
        for source_cell in row.select(_CELL_SELECTOR):
            col_span = _parse_index(source_cell.attr("aria-colspan")) or 1
            # A grid omits its empty cells, and gives the others their column.
            if not has_row_spans and (index := _parse_index(source_cell.attr("aria-colindex"))) > col:
                cells.append(Element("td", {"colspan": str(index - col)}))
                col = index
            spans = {"colspan": str(col_span), "rowspan": source_cell.attr("aria-rowspan") or "1"}
            tag = "th" if (source_cell.attr("role") or "").endswith("header") else "td"
            cells.append(Element(tag, spans, list(source_cell.children)))
            col += col_span
        if cells:
            rows.append(Element("tr", None, cells))
    if rows:
        attributes = {"class": container.attr("class"), "role": container.attr("role")}
        source_rows[0].replace_with(Element("table", attributes, [Element("tbody", None, rows)]))
        for row in source_rows[1:]:
            row.attrs.clear()
        container.remove(_CELL_SELECTOR)


def _parse_index(value: str | None) -> int:
    return min(int(value[:9]), MAX_COL_SPAN) if value and value.isdecimal() else 0
