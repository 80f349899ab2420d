"""Tables, their cells, and the records that they yield."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from msgspec import Struct

from gridlift.datamodel.decimal_context import DECIMAL_CONTEXT
from gridlift.datamodel.geometry import BBox

if TYPE_CHECKING:
    from pandas import DataFrame

CellType = Literal["empty", "label", "text", "number", "percent", "tolerance", "statistic", "range", "bound", "date"]
"""The content type of a cell, which determines its `value`.

empty      None. Blank, or a mark for no value such as `--` or 不适用.
label      str. A header cell, or a key in a form.
text       str, without note marks. Identifiers such as `000585` are text.
number     Decimal, the printed number before any scale: `(1,234.50)` is -1234.50.
percent    Decimal, the printed number: `12.5%` is 12.5.
tolerance  Decimal, the center: `3.2±0.1` is 3.2, with `spread` 0.1, `low` 3.1 and `high` 3.3.
statistic  Decimal, the first number of `70.4 (9.1)`, `21 (35.0%)` or `0.81 (0.62–0.97)`, with `spread`, `percent`, or
           `low` and `high`.
range      str such as `5~8`, with `low` and `high`.
bound      str such as `<0.01`, with `low` or `high`.
date       str in ISO 8601: `2021-12-31`, or as much of it as is printed.
"""

if TYPE_CHECKING:
    Value = Decimal | str | None
else:
    Value = Any  # msgspec cannot decode a union of Decimal and str


class Unit(Struct, frozen=True, gc=False):
    """A printed number times `scale` is an amount in `name`: 万元 is Unit("CNY", 10000)."""

    name: str | None = None
    scale: int = 1


class Period(Struct, frozen=True, gc=False):
    """A reporting period, as ISO 8601 dates. An instant, such as a balance date, has no `start`."""

    start: str | None
    end: str


class UnitLine(Struct, frozen=True, gc=False):
    """A statement of the unit of one or more tables, such as `in millions, except per share`."""

    text: str
    unit: Unit
    scope: Literal["title", "continuation", "section", "precedent"] = "title"
    """From narrowest to widest: the table's title block; the table that it continues; a statement for the enclosing
    section or document; or the earlier tables of the same financial statements, which all have this unit."""


class Calendar(Struct, frozen=True, gc=False):
    """The reporting dates of a document, in ISO 8601. They resolve headers such as `Fiscal 2023` and 上期."""

    report_end: str | None = None
    """The end of the period that the document reports on."""
    year_end: str | None = None
    """The end of the latest complete fiscal year."""
    fiscal_year: int | None = None
    """The number that the document gives to that year: a year that ends in January 2024 may be 2023 or 2024."""
    period_ends: tuple[str, ...] = ()
    """Other period ends, which cannot be computed if a year has 52 or 53 weeks."""


class TableContext(Struct, frozen=True, gc=False):
    """The evidence from outside a table that its units and periods are derived from."""

    unit_lines: tuple[UnitLine, ...] = ()
    """Narrowest scope first."""
    has_currency_signs: bool = False
    """Whether most earlier tables of amounts print a currency sign, so that a table without one has no amounts."""
    period_texts: tuple[str, ...] = ()
    """The lines above the table that state a period, nearest first."""
    calendar: Calendar = Calendar()
    column_paths: tuple[tuple[str, ...], ...] = ()
    """The header of the previous table, if this one is the remainder of it after a page break and has none."""
    caption: str | None = None
    """The caption that analysis used, or an empty string for none, if a lead-in or heading has replaced it since."""


class Cell(Struct, gc=False):
    """One cell, stored once however many rows and columns it covers. A table's cells tile its grid."""

    row: int
    col: int
    row_span: int = 1
    col_span: int = 1
    text: str = ""
    """As printed, on one line unless the cell holds paragraphs. Superscripts are Unicode superscripts."""
    value: Value = None
    """See CellType. In JSON a Decimal is a plain number."""
    page: int | None = None
    bbox: BBox | None = None
    """The bounds of the grid cell, not the extent of its text."""
    bold: bool = False
    indent: float = 0.0
    """From the cell's left edge to its first character, in font sizes."""
    type: CellType = "empty"
    format: str | None = None
    """Of a number or percent: the spreadsheet format code that shows it as printed, such as `#,##0.00;(#,##0.00)`.
    A percent's code, such as `0.0%`, expects `value / 100`."""
    unit: Unit | None = None
    """Set only where the cell overrides its row and column."""
    low: Decimal | None = None
    high: Decimal | None = None
    marks: tuple[str, ...] = ()
    """The note marks printed in the cell, such as `a` or `1`."""
    confidence: float | None = None
    """Of text that was read by OCR: the probability of its least certain character."""
    spread: Decimal | None = None
    """The second number of `70.4 (9.1)` or `14.2 ± 0.3`."""
    percent: Decimal | None = None
    """The 35 of `21 (35.0%)`."""
    period: Period | None = None
    """Set only where the cell overrides its row and column."""


class Column(Struct, gc=False):
    """The header path, type and unit of one grid column."""

    path: tuple[str, ...] = ()
    """Its headers from the top down, each once, without blanks."""
    type: CellType = "empty"
    """The most frequent type among its body cells that hold a value."""
    unit: Unit | None = None
    """From its header, else from the table's unit line."""
    field: str | None = None
    """The canonical name given by a domain pack."""
    period: Period | None = None


class Row(Struct, gc=False):
    """The label path, role and unit of one grid row."""

    path: tuple[str, ...] = ()
    """The labels of its parent rows, outermost first, then its own."""
    role: Literal["header", "section", "data", "total"] = "data"
    """A section row has a label and no values."""
    unit: Unit | None = None
    """Set only where the row overrides the columns."""
    field: str | None = None
    period: Period | None = None
    """Set only where the row overrides the columns."""


class Record(TypedDict):
    """One data cell in long form. `value`, `low`, `high` and `spread` have the scale applied."""

    table: str
    page: int | None
    row: int
    col: int
    row_path: tuple[str, ...]
    column_path: tuple[str, ...]
    field: str | None
    text: str
    type: CellType
    value: Value
    low: Decimal | None
    high: Decimal | None
    unit: str | None
    spread: Decimal | None
    percent: Decimal | None
    period_start: str | None
    period_end: str | None


class Part(Struct, gc=False):
    """The location of a table, or of one part of a stitched table."""

    page: int | None = None
    bbox: BBox | None = None
    method: Literal["rules", "tags", "learned", "markup"] = "markup"
    """The evidence that the table structure is derived from."""
    certainty: float = 1.0
    """The probability of the least certain decision of structure recognition."""
    sheet: str | None = None
    """The name of the worksheet, in a spreadsheet. In a presentation, `page` is the number of the slide."""
    cell_range: str | None = None
    """The cells of `sheet` that the table covers, such as `B4:F20`."""


class Check(Struct, gc=False):
    """The outcome of one test of a table's content."""

    kind: str
    """`total`, `ragged`, `key`, `type`, `unit`, or from a domain pack `range` and `identity`."""
    ok: bool
    row: int | None
    col: int | None
    message: str


class Table(Struct):
    """A logical table. Cells are sorted by row, then column; blank cells are included."""

    cells: list[Cell]
    parts: list[Part] = []
    id: str = ""
    caption: str | None = None
    unit: str | None = None
    """As the unit line prints it: 万元, or `in millions`. The parsed units are in `columns` and `rows`."""
    notes: list[str] = []
    header_rows: int = 0
    header_cols: int = 0
    confidence: float = 1.0
    checks: list[Check] = []
    number: str | None = None
    """From the caption: `3-1` in 表3-1."""
    headings: list[str] = []
    """The enclosing section headings, outermost first."""
    kind: Literal["by_row", "by_column", "matrix", "form"] = "by_row"
    """A record in each row; a record in each column; one quantity by row and column; or keys with their values."""
    columns: list[Column] = []
    """One for each column of the grid, row header columns included."""
    rows: list[Row] = []
    """One for each row of the grid, header rows included."""
    category: str | None = None
    """A kind of table that a domain pack defines, such as `balance_sheet`."""
    context: TableContext = TableContext()

    @property
    def n_rows(self) -> int:
        return max([cell.row + cell.row_span for cell in self.cells], default=0)

    @property
    def n_cols(self) -> int:
        return max([cell.col + cell.col_span for cell in self.cells], default=0)

    def records(self) -> list[Record]:
        """Return the data in long form: one record per non-empty cell, excluding headers and the keys of a form."""
        records: list[Record] = []
        empty_record = dict.fromkeys(Record.__annotations__) | {"table": self.id}
        is_form = self.kind == "form"
        keys: dict[int, str] = {}
        paths = [column.path for column in self.columns]
        for cell in self.cells:
            if cell.type == "label" and is_form:
                keys.update(dict.fromkeys(range(cell.row, cell.row + cell.row_span), str(cell.value)))
            elif cell.type == "label" and cell.row >= self.header_rows:
                # A header inside the body replaces the paths of its columns.
                is_stacked = self.rows[cell.row - 1].role == "header"
                for col in range(cell.col, cell.col + cell.col_span):
                    paths[col] = (*(paths[col] if is_stacked else ()), str(cell.value))
            if cell.type == "label" or not cell.text or (cell.col < self.header_cols and not is_form):
                continue
            row, column = self.rows[cell.row], self.columns[cell.col]
            if cell.row in keys and row.path[-1:] != (keys[cell.row],):
                row = Row((keys[cell.row],))
            unit = cell.unit or row.unit or column.unit or Unit()
            # Filling a copy takes half the time of building a dict of this size.
            record: Any = empty_record.copy()
            record["page"], record["row"], record["col"] = cell.page, cell.row, cell.col
            record["row_path"], record["column_path"] = row.path, paths[cell.col]
            record["field"] = (row.field or column.field) if self.kind != "by_row" else (column.field or row.field)
            record["text"], record["type"], record["percent"] = cell.text, cell.type, cell.percent
            record["value"] = _apply_scale(cell.value, unit.scale)
            if cell.low is not None or cell.high is not None or cell.spread is not None:
                for name in ("low", "high", "spread"):
                    record[name] = _apply_scale(getattr(cell, name), unit.scale)
            if cell.type not in ("empty", "text", "date"):
                record["unit"] = unit.name
            if period := cell.period or row.period or column.period:
                record["period_start"], record["period_end"] = period.start, period.end
            records.append(record)
        return records

    def to_pandas(self) -> "DataFrame":
        """Return the body as a DataFrame of typed columns, with a MultiIndex if the header has several levels."""
        from gridlift.export.dataframe import to_frame

        return to_frame(self)

    def _repr_html_(self) -> str:
        from gridlift.export.html import render_html_table

        return render_html_table(self)


def _apply_scale(value: Any, scale: int) -> Any:
    return DECIMAL_CONTEXT.multiply(value, scale) if scale != 1 and isinstance(value, Decimal) else value
