"""Checks totals and subtotals, vertically and horizontally."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from msgspec.structs import replace

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, Check, Table
from gridlift.semantics.cell_grid import Grid
from gridlift.semantics.labels import parse_label
from gridlift.semantics.row_hierarchy import TableLine
from gridlift.semantics.sums import Operand, SumEvaluator, SumResult, count_decimal_places
from gridlift.semantics.total_failures import Axis, FailureSelector
from gridlift.semantics.total_matching import TotalMatcher
from gridlift.semantics.unit_parser import PERCENT
from gridlift.semantics.value_parser import is_year

_SHARE_COUNT_HEADER = compile_lazily(r"(?:^|[a-z] )shares$|^(?:number|no\.) of|股数|数量", re.IGNORECASE)
_RATE_UNITS = frozenset(("pt", "pts", "pp", "bps", "百分点", "个百分点", "year", "years", "months", "days", "倍"))
_CURRENCY_NAME = compile_lazily("[$¥]|[A-Z]{3}")
_EXTREMUM_HEADER = compile_lazily(
    r"^(?:min|max|minimum|maximum|low|high|lowest|highest)\.?$|最[高低大小]", re.IGNORECASE
)
_WORD = compile_lazily("[A-Za-z]{3}|[一-鿿]{2}")
_BLANK_CELL = Cell(-1, -1)


def check_totals(table: Table, grid: Grid, lines: list[TableLine], numeric_cols: list[int]) -> None:
    """Check totals along columns and rows, and set the role of each confirmed total row."""
    has_amounts = is_financial(table)
    has_total_header = any(parse_label(name).is_total for col in numeric_cols for name in table.columns[col].path)
    tests_all = has_amounts or any(line.label.is_total for line in lines)
    if not (
        tests_all
        or has_total_header
        or any(line.has_values and (line.parent or line.label.total_kind or not line.label.name) for line in lines)
    ):
        return
    checker = _TotalChecker(table, numeric_cols, has_amounts)
    start, all_rows = 0, []
    # Each header row inside the body starts an independent subtable.
    for end in [i for i, line in enumerate(lines) if table.rows[line.index].role == "header"] + [len(lines)]:
        rows = checker.build_rows(lines[start:end])
        checker.check_rows(rows, tests_all)
        start = end + 1
        all_rows += rows
    if len(numeric_cols) > 2 and (has_total_header or has_amounts):
        checker.check_columns(all_rows)
    checker.record_failures()


class _TotalChecker:
    def __init__(self, table: Table, cols: list[int], is_financial: bool) -> None:
        self._table, self._cols, self._is_financial = table, cols, is_financial
        format_codes = {cell.format for cell in table.cells}
        self._decimal_places = max([count_decimal_places(code) or 0 for code in format_codes])
        self._has_percentages = any(code and "%" in code for code in format_codes)
        self._summable_formats = {code for code in format_codes if count_decimal_places(code) is not None}
        self._has_spans = len(table.cells) < len(table.rows) * len(table.columns)
        self._panel_positions = [i for i in range(1, len(cols)) if cols[i] > cols[i - 1] + 1]
        """The positions that follow a column without numbers."""
        self._percent_positions: set[int] = set()
        self._percent_row_indices: set[int] = set()
        self._errors: dict[int, int] = {}
        self._outcomes: list[tuple[Axis, SumEvaluator, TotalMatcher]] = []

    def build_rows(self, lines: list[TableLine]) -> list[Operand]:
        rows: dict[int, Operand] = {}
        factor, summable_formats = Decimal(10**self._decimal_places), self._summable_formats
        for line in lines:
            if not line.has_values:
                continue
            cells = self._select_cells(line)
            if cells[-1].format == "0" and len(cells) > 1 and all(is_year(cell) or not cell.format for cell in cells):
                continue  # A header that was not detected.
            if cells[-1].format is None and _is_subheader(line.cells):
                continue
            values = [int(cell.value * factor) if cell.format in summable_formats else 0 for cell in cells]  # type: ignore[operator]
            row = rows[line.index] = Operand(line.index, line.label, cells, values)
            ancestor = line.parent
            if ancestor is not None and not ancestor.has_values:
                row.section_index = ancestor.index
                if ancestor.label.prefix == "less" and not (line.label.prefix or line.label.total_kind):
                    row.label = replace(line.label, prefix="less")
            while ancestor is not None and not ancestor.has_values:
                ancestor = ancestor.parent
            row.parent = rows.get(ancestor.index) if ancestor else None
        operands = list(rows.values())
        for previous, row, following in zip(operands, operands[1:], [*operands[2:], None], strict=False):
            is_last = following is None or following.index > row.index + 1
            row.closes_list = self._is_financial and (is_last or (_has_currency(row) and not _has_currency(previous)))
        return operands

    def _select_cells(self, line: TableLine) -> list[Cell]:
        """Return the cell of `line` in each numeric column, or a blank if it is not part of the line's sums."""
        cells = [line.cells[col] for col in self._cols]
        for position, cell in enumerate(cells) if self._has_spans else ():
            # A spanning number counts once: in its first row and, since it is right-aligned, in its last column.
            if cell.row != line.index:
                cells[position] = _BLANK_CELL
            elif cell.type != "empty" and position + 1 < len(cells) and cell is cells[position + 1]:
                cells[position] = Cell(cell.row, cell.col, text=cell.text, type="text")
        for position in self._panel_positions if line.label.is_total else ():
            label_cell = line.cells[self._cols[position] - 1]
            if label_cell.type == "text" and _WORD.search(label_cell.text):
                cells[position] = _BLANK_CELL  # It belongs to a second list, which has labels of its own.
        return cells

    def check_rows(self, rows: list[Operand], tests_all: bool) -> None:
        if not rows:
            return
        self._percent_positions = self._find_percent_positions(rows)
        percent_rows = [row for row in rows if self._is_percent_row(row)]
        self._percent_row_indices.update(row.index for row in percent_rows)
        amount_rows = [row for row in rows if row.index not in self._percent_row_indices] if percent_rows else rows
        paths = [self._table.columns[col].path for col in self._cols]
        axis = Axis(False, self._is_financial, paths)
        for operands, rate_positions in (
            (amount_rows, self._percent_positions),
            (percent_rows, set(range(len(paths)))),
        ):
            if len(operands) > 1:
                self._match_totals(axis, operands, rate_positions, tests_all and len(rate_positions) < len(paths))

    def check_columns(self, rows: list[Operand]) -> None:
        axis = Axis(True, self._is_financial, [self._table.rows[row.index].path[-1:] for row in rows])
        rate_positions = {position for position, row in enumerate(rows) if row.index in self._percent_row_indices}
        cells_by_position = list(zip(*[row.cells for row in rows], strict=True))
        values_by_position = list(zip(*[row.values for row in rows], strict=True))
        for names_by_position in self._find_column_groups() if rows else ():
            columns = [
                Operand(
                    position, parse_label(name or "-"), cells_by_position[position], list(values_by_position[position])
                )
                for position, name in names_by_position.items()
            ]
            are_percentages = self._percent_positions.issuperset(names_by_position)
            self._match_totals(
                axis, columns, set(range(len(rows))) if are_percentages else rate_positions, self._is_financial
            )

    def _find_percent_positions(self, rows: list[Operand]) -> set[int]:
        """Return the positions of the columns of percentages, which may print `%` only in their first and last rows."""
        columns = [self._table.columns[col] for col in self._cols]
        positions = {i for i, column in enumerate(columns) if column.type == "percent" or column.unit == PERCENT}
        positions.update(i for i, cell in enumerate(rows[0].cells) if cell.unit and cell.unit.name in _RATE_UNITS)
        positions.update(
            i for i, column in enumerate(columns) if column.path and _EXTREMUM_HEADER.search(column.path[-1])
        )
        for row in rows if self._has_percentages else ():
            types = [cell.type for cell in row.cells]
            if "percent" in types:
                # Percentages after an amount, or at both ends of a column. Otherwise the row is one of percentages.
                start = types.index("number") if "number" in types else len(types)
                positions.update(
                    i
                    for i, cell_type in enumerate(types)
                    if cell_type == "percent"
                    and (i > start or (row is rows[0] and rows[-1].cells[i].type == "percent"))
                )
        return positions

    def _is_percent_row(self, row: Operand) -> bool:
        for position, cell in enumerate(row.cells):
            if cell.format and position not in self._percent_positions:
                return cell.type == "percent" or (cell.unit or self._table.rows[row.index].unit) == PERCENT
        return False

    def _find_column_groups(self) -> list[dict[int, str]]:
        """Return the groups of columns that may each contain a total and its terms, as header names by position."""
        paths = {position: self._table.columns[col].path for position, col in enumerate(self._cols)}
        amount_paths = {position: path for position, path in paths.items() if position not in self._percent_positions}
        share_positions = {
            position for position, path in paths.items() if path and _SHARE_COUNT_HEADER.search(path[-1])
        }
        groups: dict[tuple[int, ...], dict[int, str]] = {}
        for total_position, path in paths.items():
            for depth, name in enumerate(path):
                if not parse_label(name).is_total:
                    continue
                # Members have the same parent headers and, if the total has subcolumns, the same subcolumn header.
                has_subcolumns = depth + 1 < len(path)
                members = {
                    position: other[depth if has_subcolumns else -1]
                    for position, other in (
                        paths if has_subcolumns or total_position not in amount_paths else amount_paths
                    ).items()
                    if other[:depth] == path[:depth]
                    and len(other) > depth
                    and (
                        other[depth + 1 :] == path[depth + 1 :]
                        if has_subcolumns
                        else position not in share_positions or total_position in share_positions
                    )
                }
                if len(members) > 2:
                    groups.setdefault(tuple(members), members)
        if not groups and len(amount_paths) > 2 and self._is_financial:
            return [{position: path[-1] if path else "" for position, path in amount_paths.items()}]
        # A subset of another group is checked as a subtotal of that group.
        return [members for key, members in groups.items() if not any(set(key) < set(other) for other in groups)]

    def _match_totals(self, axis: Axis, operands: list[Operand], rate_positions: set[int], tests_all: bool) -> None:
        evaluator = SumEvaluator(self._decimal_places, rate_positions, self._errors)
        matcher = TotalMatcher(operands, evaluator, tests_all)
        matcher.match_totals()
        for result in matcher.matched:
            if not axis.is_horizontal and result.terms[0][0].parent is not result.total:
                self._table.rows[result.total.index].role = "total"
            suffix = f" is the sum of {_describe_terms(axis, result)}"
            cells = map(result.total.cells.__getitem__, result.matches)
            self._table.checks += [Check("total", True, cell.row, cell.col, cell.text + suffix) for cell in cells]
        self._outcomes.append((axis, evaluator, matcher))

    def record_failures(self) -> None:
        confirmed_ids = {cell_id for _, evaluator, _ in self._outcomes for cell_id in evaluator.confirmed_ids}
        for axis, result, position in self._iter_errors(confirmed_ids):
            cell = result.total.cells[position]
            term_cells = [operand.cells[position] for operand, _ in result.terms]
            computed = _format_sum(Decimal(result.sums[position]).scaleb(-self._decimal_places), term_cells, cell)
            message = (
                f"the total is printed as {cell.text}, but the sum of its {_describe_terms(axis, result)} is {computed}"
            )
            self._table.checks.append(Check("total", False, cell.row, cell.col, message))
            if not axis.is_horizontal and result.total.label.is_total:
                self._table.rows[cell.row].role = "total"

    def _iter_errors(self, confirmed_ids: set[int]) -> Iterator[tuple[Axis, SumResult, int]]:
        for axis, evaluator, matcher in self._outcomes:
            candidates = [result for result in matcher.matched if result.mismatches or result.rate_mismatches]
            if not candidates and (axis.is_horizontal or not matcher.unmatched):
                continue
            selector = FailureSelector(axis, evaluator, matcher.matched, matcher.unmatched)
            for results, select_errors in (
                (candidates, selector.select_errors),
                (matcher.unmatched, selector.select_unmatched_errors),
            ):
                for result in results:
                    positions = {
                        position
                        for position in result.mismatches
                        if id(result.total.cells[position]) in confirmed_ids and len(result.mismatches) == 1
                    }
                    for position in sorted(positions.union(select_errors(result))):
                        yield axis, result, position


def is_financial(table: Table) -> bool:
    """Return whether `table` has amounts of money: a column with a scale or a currency, or a cell with a currency."""
    units = {column.unit for column in table.columns}
    return any(unit and (unit.scale > 1 or _CURRENCY_NAME.fullmatch(unit.name or "")) for unit in units) or any(
        code and code[0] == '"' for code in {cell.format for cell in table.cells}
    )


def _is_subheader(cells: Sequence[Cell]) -> bool:
    """Return whether `cells` are a header in the body, such as `(in millions)`, which spans the columns of numbers."""
    has_spanning_text = any(cell.col and cell.col_span > 1 and cell.type == "text" for cell in cells)
    return has_spanning_text and not cells[0].text and not any(cell.format for cell in cells)


def _has_currency(row: Operand) -> bool:
    return row.cells[0].text[:1] in ("$", "€", "£", "¥")


def _describe_terms(axis: Axis, result: SumResult) -> str:
    return f"{len(result.terms)} {'column' if axis.is_horizontal else 'row'}{'s' if len(result.terms) > 1 else ''}"


def _format_sum(computed: Decimal, term_cells: Sequence[Cell], total_cell: Cell) -> str:
    decimal_places = max(count_decimal_places(cell.format) or 0 for cell in term_cells)
    group_separator = "," if any("#" in (cell.format or "") for cell in (total_cell, *term_cells)) else ""
    return f"{computed:{group_separator}.{decimal_places}f}"
