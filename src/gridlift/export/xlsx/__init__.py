"""Excel workbook output: an index sheet that links to one sheet per table."""

import io

from xlsxwriter import Workbook

from gridlift.datamodel.decimal_context import use_decimal_context
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Table
from gridlift.export.table_set import TableSet
from gridlift.export.xlsx.index_sheet import write_index
from gridlift.export.xlsx.sheet_titles import shorten_title
from gridlift.export.xlsx.statistics_sheet import write_statistics
from gridlift.export.xlsx.styles import INDEX_SHEET_NAME, Styles, truncate_text
from gridlift.export.xlsx.table_sheet import write_table

# Excel's limit, in UTF-16 code units.
_MAX_SHEET_NAME_LENGTH = 31
# Excel forbids most of these in a sheet name; the others break links in some spreadsheet programs.
_INVALID_SHEET_NAME_CHARACTERS = compile_lazily(r"""[\[\]:*?/\\'"!#%\s\x00-\x1f\ufffe\uffff]+""")


@use_decimal_context
def render_tables(table_set: TableSet) -> bytes:
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as workbook:
        styles = Styles(workbook)
        sheet_names = [
            _build_sheet_name(table_number, table) for table_number, (_, table) in enumerate(table_set.tables, 1)
        ]
        write_index(workbook.add_worksheet(INDEX_SHEET_NAME), styles, table_set, sheet_names)
        for sheet_name, (file, table) in zip(sheet_names, table_set.tables, strict=True):
            write_table(workbook.add_worksheet(sheet_name), styles, table, file)
        write_statistics(workbook, styles, sheet_names, [table for _, table in table_set.tables])
    return buffer.getvalue()


def _build_sheet_name(table_number: int, table: Table) -> str:
    """Return a sheet name from `table_number`, which makes it unique, and the title of `table`."""
    prefix = f"T{table_number} "
    title = _INVALID_SHEET_NAME_CHARACTERS.sub(" ", shorten_title(table, _MAX_SHEET_NAME_LENGTH - len(prefix)))
    return truncate_text(prefix + title.strip(), _MAX_SHEET_NAME_LENGTH).rstrip()
