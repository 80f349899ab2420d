"""Divides a table at the header rows in its body, so that each band of rows has one set of column headers."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from gridlift.datamodel.table import Table
from gridlift.semantics.cell_grid import Grid
from gridlift.semantics.labels import has_han
from gridlift.semantics.value_parser import NUMERIC_TYPES

QUANTITY_TYPES = NUMERIC_TYPES | {"range", "bound"}
"""The cell types that can have a unit and a period."""


class BandRow(Struct, frozen=True, gc=False):
    row: int
    label: str
    has_values: bool


class HeaderBand(Struct, frozen=True, gc=False):
    cols: Sequence[int]
    """The columns that contain quantities."""
    paths: Sequence[tuple[str, ...]]
    """The header path of each grid column."""
    corner_texts: Sequence[str]
    """The headers of the row header columns."""
    rows: list[BandRow]

    @property
    def is_chinese(self) -> bool:
        return has_han("".join((*self.paths[self.cols[0]], *self.corner_texts, *[row.label for row in self.rows[:2]])))


def split_header_bands(table: Table, grid: Grid) -> list[HeaderBand]:
    """Return the bands of `table`, whose columns and rows must be set, or no bands if it has no quantities."""
    header_cols, body = table.header_cols, grid[table.header_rows :]
    cols = [
        col
        for col, column in enumerate(table.columns[header_cols:], header_cols)
        if column.type in QUANTITY_TYPES or not QUANTITY_TYPES.isdisjoint([cells[col].type for cells in body])
    ]
    if not cols:
        return []
    corner_texts = [cell.text for cells in grid[: table.header_rows] for cell in cells[:header_cols] if cell.text]
    paths: Sequence[tuple[str, ...]] = [column.path for column in table.columns]
    if len(table.context.column_paths) == len(paths) and len({paths[col] for col in cols}) == 1:
        paths = table.context.column_paths
        corner_texts = [text for path in paths[:header_cols] for text in path]
    band = HeaderBand(cols, paths, corner_texts, [])
    bands = [band]
    for row_index, cells in enumerate(body, table.header_rows):
        row = table.rows[row_index]
        if row.role != "header":
            label = row.path[-1] if row.path and (header_cols != 1 or cells[0].text) else ""
            has_values = (cells[cols[-1]].type == "number" and cells[cols[-1]].col_span == 1) or any(
                cells[col].text and cells[col].col >= header_cols for col in cols
            )
            band.rows.append(BandRow(row_index, label, has_values))
            continue
        if band.rows or len(bands) == 1:
            bands.append(HeaderBand(cols, [()] * len(cells), [], []))
        band = bands[-1] = replace(
            bands[-1],
            paths=[
                (*path, cell.text) if cell.text else path for path, cell in zip(bands[-1].paths, cells, strict=True)
            ],
            corner_texts=[*bands[-1].corner_texts, *(cell.text for cell in cells[:header_cols] if cell.text)],
        )
    return bands
