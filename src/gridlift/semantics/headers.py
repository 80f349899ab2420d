"""Detects header rows, row header columns and key-value forms."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, CellType
from gridlift.semantics.cell_grid import Grid, get_row_cells
from gridlift.semantics.labels import estimate_text_width, parse_label
from gridlift.semantics.period_parser import parse_header_period
from gridlift.semantics.unit_lines import find_unit_line
from gridlift.semantics.unit_parser import parse_scaled_currency
from gridlift.semantics.value_parser import NUMERIC_TYPES, is_year

# The deepest headers in company reports have five levels, plus a title row.
_MAX_HEADER_ROWS = 6
# The first rows of a long table are a representative sample of its columns.
_SAMPLE_ROWS = 40
_MAX_ROW_HEADER_COLS = 4
# A form key has only a few words.
_MAX_KEY_WIDTH_EM = 30

_YEAR = compile_lazily(r"(?:19|20)\d\d")
_STATISTIC = compile_lazily(r"[-−]?\d[\d,.]*%? ?[(\[][-−\d]")
_FORM_KEY = compile_lazily(
    r"(?:名称|名稱|姓名|简称|性别|民族|[编代证]号|[代编号]码|日期|时间|年月|地[址点]|单位|电话|传真|[邮信]箱|网址|职[务称]|学历|籍贯"
    r"|(?:负责|联系|代表|编录|记录|审核)人|坐标|孔深|标高|位置|备注)$"
    r"|\b(?:name|date|address|phone|e-?mail|location|title|author|status|id|no\.?|number|client|project|website)$"
)
_CORNER_HEADER_WORD = compile_lazily(
    r"[项項科]目|指标|参数|类别|序号|(?:item|parameter|variable|characteristic|field|key|metric)s?"
)
_HEADER_WORD = compile_lazily(
    r"(?:[项項科]目|内容|说明|名称|类[别型]|情况|原因|方法|依据|含义|定义|释义|描述|备注|索引|经历|关系|[数取]值|金额|单位|税率|指标)$"
    r"|^(?:item|description|value|definition|meaning|details?|comments?|notes?|type|amount|result|example|name)s?$"
)


def has_numbers(row: Sequence[Cell]) -> bool:
    """Return whether `row` contains a numeric cell other than a year, which could be a header."""
    for cell in row:  # noqa: SIM110 (A generator would triple the time, and this runs for most rows.)
        if cell.type in NUMERIC_TYPES and not is_year(cell):
            return True
    return False


def infer_column_type(cells: Sequence[Cell]) -> CellType:
    types = [cell.type for cell in cells if cell.type != "empty" and cell.type != "label"]
    if not types:
        return "empty"
    if types.count(types[-1]) * 2 > len(types):
        return types[-1]
    return max(sorted(set(types)), key=types.count)


def count_header_rows(grid: Grid) -> int:
    """Return the number of header rows in `grid`, which is 0 if the first row contains data."""
    header_row_count = 0
    while header_row_count < min(len(grid), _MAX_HEADER_ROWS) and _is_header_row(grid, header_row_count):
        header_row_count += 1
    title_row_count = _count_title_rows(grid)
    if title_row_count >= header_row_count > 0 and _is_period_header(grid[title_row_count]):
        # A filing may print the title block of a statement inside its table.
        header_row_count = title_row_count + 1
        while header_row_count < min(len(grid), title_row_count + _MAX_HEADER_ROWS) and _is_header_row(
            grid, header_row_count
        ):
            header_row_count += 1
    # A multi-row header has no body only if a page break separates them.
    if header_row_count == len(grid) > 1 and all(cell.row_span == 1 == cell.col_span for row in grid for cell in row):
        return 1
    return header_row_count


def _count_title_rows(grid: Grid) -> int:
    """Return the number of leading rows that have text in their first cell only. The last row is never counted."""
    for row_index, row in enumerate(grid[: min(_MAX_HEADER_ROWS, len(grid) - 1)]):
        if not row[0].text or any(cell.text and cell.col for cell in row):
            return row_index
    return 0


def _is_period_header(row: Sequence[Cell]) -> bool:
    """Return whether the cells of `row` after the first name periods, or its first cell is a unit line."""
    cells = [cell for cell in row if cell.text and cell.col]
    if not cells or has_numbers(cells):
        return False
    hints = (parse_header_period(cell.text) for cell in cells)
    is_dated = all(hint.year or hint.month or hint.month_count or hint.is_comparison for hint in hints)
    return is_dated or (bool(row[0].text) and find_unit_line(row[0].text) is not None)


def _is_header_row(grid: Grid, row_index: int) -> bool:
    row = grid[row_index]
    if _is_column_number_row(row) and row_index + 1 < len(grid) and not _is_column_number_row(grid[row_index + 1]):
        return True
    if row_index == 0:
        return not _is_data_row(grid, 0)
    row_above = grid[row_index - 1]
    row_header = row[0]
    has_label = bool(row_header.text) and row_header.row == row_index
    if has_label and (has_numbers(row[1:]) or (any(map(_is_statistic, row[1:])) and row_above[0] is not row_above[-1])):
        return row_above[0] is row_above[-1] and row_index == 1 and not _is_data_row(grid, 1)
    filled_cells = [cell for cell in row[1:] if cell.text and cell.row == row_index and cell.col]
    if not filled_cells:
        # A blank row, or one with only the unit line, may occur between two header rows.
        return not has_label and row_index + 1 < len(grid) and _is_header_row(grid, row_index + 1)
    splits_span = any(
        cell.col_span > 1 and cell.text and row[cell.col] is not row[cell.col + cell.col_span - 1] for cell in row_above
    )
    if has_numbers(filled_cells):
        return (
            (splits_span or row_header.row < row_index)
            and not has_label
            and not _is_data_row(grid, row_index, is_subheader=True)
        )
    if row_header.row < row_index and (splits_span or row_header.row == 0):
        return True
    rows_below = grid[row_index + 1 : row_index + 1 + _SAMPLE_ROWS]
    value_cells = [cell for cell in filled_cells if cell.type != "empty"]
    cells_above_numbers = [cell for cell in value_cells if _is_numeric_column(rows_below, cell.col)]
    if splits_span and value_cells:
        # Subheaders follow a title or a spanning header, but a wide header may also precede wide body text.
        return (
            bool(cells_above_numbers)
            or row_above[0] is row_above[-1]
            or not has_label
            or not row_above[0].text
            or row_header.bold
        )
    if not cells_above_numbers:
        return False
    # A manually wrapped header or a row of units. Text in every numeric column could also be data: Yes, Yes, Yes.
    return not has_label or not row_above[0].text or all(cell.text[0] in "(（[" for cell in cells_above_numbers)


def _is_column_number_row(row: Sequence[Cell]) -> bool:
    """Return whether `row` numbers the columns: (1) (2) (3) in regression tables, 栏次 1 2 3 in official accounts."""
    if row[0].text.replace(" ", "") in ("栏次", "欄次"):
        return True
    return len(row) > 2 and not row[0].text and row[1].text == "(1)" and row[2].text == "(2)"


def _is_statistic(cell: Cell) -> bool:
    """Return whether `cell` is a statistic such as `<0.001`, or `4.18 (3.26–5.35)`, whose type is text."""
    return (cell.type == "bound" and "." in cell.text) or _STATISTIC.match(cell.text) is not None


def _is_year_with_unit(cell: Cell) -> bool:
    """Return whether `cell` is a header such as `2023 £m`, which also parses as an amount."""
    return bool(
        cell.unit
        and _YEAR.fullmatch(cell.text[:4])
        and cell.text[4:5].isspace()
        and parse_scaled_currency(cell.text[5:])
    )


def _is_numeric_column(rows: Grid, col: int) -> bool:
    types = [row[col].type for row in rows]
    numeric_count = types.count("number") + types.count("percent") + types.count("tolerance")
    return numeric_count > 0 and numeric_count >= types.count("text")


def _is_data_row(grid: Grid, row_index: int, is_subheader: bool = False) -> bool:
    """Return whether the candidate header at `row_index` is data. Numbers can be headers: doses, years, sizes."""
    row = grid[row_index]
    value_cells = [
        cell for cell in row if (cell.type in NUMERIC_TYPES or cell.type == "date") and not _is_year_with_unit(cell)
    ]
    if not value_cells:
        return False
    rows_below = grid[row_index + 1 : row_index + 1 + _SAMPLE_ROWS]
    if not rows_below:
        return has_numbers(value_cells)
    if all(cell.bold for cell in value_cells) and not any(other[value_cells[-1].col].bold for other in rows_below[:2]):
        return False
    if not row[0].text and not is_subheader and all(other[0].text for other in rows_below[:3]) and len(value_cells) > 1:
        return any(cell.format and cell.format[0] in '#"' for cell in value_cells)
    if any(
        cell.col and cell.type == "text" and _is_numeric_column(rows_below, cell.col) for cell in row
    ) and not has_numbers(row):
        return False
    matching_count = 0
    for cell in value_cells:
        column = [other[cell.col] for other in rows_below if other[cell.col].type != "empty"]
        if cell.type == "date":
            matching_count += any(other.type == "date" for other in column[:3])
        elif is_year(cell):
            matching_count += bool(column) and all(is_year(other) for other in column[:3])
        else:
            matching_count += (
                cell.format != "0" or any(other.format in ("0", "#,##0") for other in column[:3]) or not column
            )
    if matching_count * 2 <= len(value_cells):
        return False
    # Increasing, evenly spaced numbers are the levels of a parameter.
    levels: list[Any] = [cell.value for cell in value_cells if cell.col and cell.type == "number"]
    increments = {next_level - level for level, next_level in pairwise(levels)}
    if (
        len(levels) > 2
        and len(levels) == len(row) - 1
        and len(increments) == 1
        and min(increments) > 0
        and row[0].type == "text"
    ):
        return False
    return not is_subheader or len({cell.text for cell in value_cells}) == len(value_cells)


def is_inner_header(grid: Grid, row_index: int, header_rows: int, numeric_cols: Sequence[int]) -> bool:
    """Return whether the body row at `row_index` is a header, as when one grid contains two tables."""
    row, row_above, last_col = grid[row_index], grid[row_index - 1], numeric_cols[-1]
    if row[last_col].type == "number":
        # A numeric row is a header only if it has years, as the table header does, and the same first cell.
        if not (header_rows and is_year(row[last_col])):
            return False
        if row_above[last_col].type == "label" and row_index > header_rows and not has_numbers(row):
            return True  # The years below `Three months ended June 30`.
        header_row = grid[header_rows - 1]
        return (
            bool(_YEAR.fullmatch(header_row[last_col].text))
            and row[0].text == header_row[0].text
            and not has_numbers(row)
        )
    value_cells = [row[col] for col in numeric_cols if row[col].type != "empty" and row[col].col == col]
    if not value_cells or not row_index or value_cells[0].col == 0 or has_numbers(row):
        return False
    if row[0].type == "label":
        return True  # Its row header cell spans from the header above.
    if value_cells[0].col_span > 1 and not row[0].text and _is_period_header(row):
        return True
    if len(value_cells) * 2 < len(numeric_cols):
        return False
    if any(
        cell.text and cell.text == header_row[cell.col].text
        for cell in (row[0], *value_cells)
        for header_row in grid[:header_rows]
    ):
        return True
    if row_above[0] is row_above[-1] and all(cell.type == "text" and cell.col_span == 1 for cell in value_cells):
        return True
    is_varied = len({cell.text for cell in value_cells}) > 1 or value_cells[0].col_span > 1
    return is_varied and (not row[0].text or all(cell.type == "date" or "年" in cell.text for cell in value_cells))


def count_row_header_cols(grid: Grid, header_rows: int, column_types: Sequence[CellType]) -> int:
    """Return the number of leading columns that are row headers."""
    if len(column_types) < 2 or header_rows == len(grid):
        return 0
    body = grid[header_rows : header_rows + _SAMPLE_ROWS]
    header_row = grid[header_rows - 1] if header_rows else None
    has_serial_column = column_types[0] == "number" and is_serial_column(
        [row[0] for row in body], header_row[0].text if header_row else ""
    )
    if column_types[0] in NUMERIC_TYPES and not has_serial_column:
        has_only_years = all(is_year(row[0]) for row in body if row[0].type == "number")
        return int(has_only_years or (header_row is not None and not header_row[0].text))
    col_count = 1
    while col_count < min(len(column_types) - 1, _MAX_ROW_HEADER_COLS) and column_types[col_count] in (
        "text",
        "date",
        "range",
    ):
        # Include the column if the previous ones do not identify the rows uniquely, or share a header with it.
        rows = [row for row in body if row[col_count].text and row[col_count].col == col_count]
        distinct_labels = {tuple(cell.text for cell in row[:col_count]) for row in rows}
        is_grouped = len(distinct_labels) < 0.75 * len(rows) or (
            len(distinct_labels) < len(rows) and any(r[0].row_span > 1 for r in rows)
        )
        if not (
            is_grouped
            or (has_serial_column and col_count == 1)
            or (header_row and header_row[col_count] is header_row[0])
        ):
            break
        col_count += 1
    return col_count


def is_serial_column(column: Sequence[Cell], header: str) -> bool:
    """Return whether `column` contains serial numbers."""
    if parse_label(header).is_serial_header:
        return True
    numbers = [cell.value for cell in column if cell.format == "0"]
    return len(numbers) > 2 and numbers[:3] == [1, 2, 3]


def find_form_keys(grid: Grid) -> list[Cell]:
    """Return the key cells if each row of `grid` consists of key-value pairs, otherwise an empty list."""
    if len(grid) > 4 * _SAMPLE_ROWS or len(grid[0]) < 2 or grid[0][0].type != "text":
        return []
    keys: list[Cell] = []
    values: list[Cell] = []
    unpaired_row_count = 0
    for row_index, row in enumerate(grid):
        cells = get_row_cells(row, row_index)
        if len(cells) % 2 and (cells[0].row_span > 1 or len(cells) == 1):
            cells = cells[1:]
        elif len(cells) % 2 and cells[-1].row_span > 1:
            cells = cells[:-1]
        key_indices = [i for i in range(0, len(cells) - 1, 2) if cells[i].text or cells[i + 1].text]
        row_keys = list(map(cells.__getitem__, key_indices))
        if len(cells) % 2 or not all(map(_is_key_candidate, row_keys)):
            unpaired_row_count += 1
            if row_index == 0 or unpaired_row_count * 4 > len(grid):
                return []
            continue
        keys += row_keys
        values += [cells[i + 1] for i in key_indices]
    return keys if keys and _is_form(keys, values) else []


def _is_key_candidate(cell: Cell) -> bool:
    if cell.type != "text" or estimate_text_width(cell.text) > _MAX_KEY_WIDTH_EM:
        return False
    return cell.col == 0 or sum(map(str.isdigit, cell.text)) < 2


def _is_form(keys: list[Cell], values: list[Cell]) -> bool:
    first_row_values = [value for value in values if value.row == values[0].row]
    labels = [parse_label(key.text) for key in keys]
    if sum([label.ends_with_colon for label in labels]) * 2 > len(keys):
        return True
    if all(key.bold for key in keys) and not any(value.bold for value in values):
        return True
    if all(value.bold for value in first_row_values) and not all(value.bold for value in values):
        return False
    if any(label.total_kind in ("grand", "sub") for label in labels) or labels[-1].total_kind == "named":
        return False
    if _CORNER_HEADER_WORD.fullmatch(labels[0].name):
        return False
    if not any(value.text for value in first_row_values) and len(first_row_values) > 1:
        return True
    types = {value.type for value in values} - {"empty"}
    has_mixed_types = "text" in types and len({value.type for value in values[len(first_row_values) :]} - {"empty"}) > 1
    if len(first_row_values) > 1 and (
        has_numbers(first_row_values) or any(value.type == "date" for value in first_row_values)
    ):
        return has_mixed_types or not has_numbers(values[len(first_row_values) :]) or len(keys) == len(first_row_values)
    if has_numbers(first_row_values):
        return True
    if any(_HEADER_WORD.search(parse_label(value.text).name) for value in first_row_values):
        return False
    known_key_count = sum(_FORM_KEY.search(label.name) is not None for label in labels[len(first_row_values) :])
    has_identifier = any(
        value.type == "text" and re.search(r"\d", value.text) and "年" not in value.text for value in first_row_values
    )
    return known_key_count * 3 > len(keys) - len(first_row_values) or (
        has_mixed_types and (has_identifier or known_key_count > 0)
    )
