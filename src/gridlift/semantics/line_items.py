"""Finds the row of a categorized table that holds a field, where wording varies too much for a list of names."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, Table
from gridlift.semantics.cell_grid import Grid, build_grid
from gridlift.semantics.labels import parse_label
from gridlift.semantics.pack_patterns import MAX_KEY_LENGTH, build_key, compile_pattern

_NOTE_REFERENCE = compile_lazily(r"(?<=[^\W\d])(?:[ ,–—-]{1,3}(?:see )?notes? \d[\d, &]{0,8}| ?\d(?:, ?\d)?)$")


class RowPattern(Struct, forbid_unknown_fields=True):
    """Regular expressions for the whole of a row's label, of the labels of its sections, and of its neighbors."""

    label: str
    section: str = ".*"
    previous: str = ".*"
    next: str = ".*"

    def get_patterns(self) -> tuple[str, str, str, str]:
        return self.label, self.section, self.previous, self.next


class LineItem(NamedTuple):
    label: Cell
    end_col: int
    """The index after its last column. A balance sheet may have liabilities to the right of assets."""
    keys: tuple[str, str, str, str]
    """In the order of `RowPattern.get_patterns`."""


def list_line_items(table: Table) -> list[LineItem]:
    """Return the rows of `table` that have a number, or the halves of them if `table` has two sides."""
    grid, types = build_grid(table.cells), [column.type for column in table.columns]
    second_label_cols = (
        col
        for col in range(2, len(types) - 1)
        if types[col - 1 : col + 1] == ["number", "text"] and "number" in types[col:]
    )
    if (split_col := next(second_label_cols, None)) is None:
        return list(_iter_side(table, grid, 0, len(types)))
    return [*_iter_side(table, grid, 0, split_col), *_iter_side(table, grid, split_col, len(types))]


def _iter_side(table: Table, grid: Grid, start_col: int, end_col: int) -> Iterator[LineItem]:
    label_end_col = start_col + 1 if start_col else table.header_cols or 1
    cells = [next((c for c in row[start_col:label_end_col] if c.text), row[start_col]) for row in grid]
    has_values = [any(cell.text and cell.col >= label_end_col for cell in row[label_end_col:end_col]) for row in grid]
    texts = [str(cell.value) if cell.marks else cell.text for cell in cells]
    labels = list(map(build_label_key, _join_wrapped_labels(texts, has_values)))
    open_sections: list[str] = []
    follows_section = False
    for index in range(table.header_rows, len(grid)):
        if not has_values[index]:
            if labels[index]:
                open_sections = [*(open_sections[-1:] if follows_section else ()), labels[index]]
                follows_section = True
            continue
        follows_section = False
        if any(cell.type == "number" for cell in grid[index][label_end_col:end_col]):
            # Indentation gives the parents of a row. Without it, the nearest rows that have no values do.
            parents = () if start_col else table.rows[index].path[: -1 if labels[index] else None]
            section = "".join(dict.fromkeys((*map(build_label_key, parents), *open_sections)))[-MAX_KEY_LENGTH:]
            neighbors = "".join(labels[index - 1 : index]), "".join(labels[index + 1 : index + 2])
            yield LineItem(cells[index], end_col, (labels[index], section, *neighbors))


def _join_wrapped_labels(texts: list[str], has_values: list[bool]) -> list[str]:
    """Return `texts`, with a label that was split over two rows moved whole to the one that has values."""
    labels = texts[:]
    for index in range(1, len(texts)):
        if (
            texts[index][:1].islower()
            and labels[index - 1][:1].isupper()
            and has_values[index - 1] != has_values[index]
        ):
            label = f"{labels[index - 1]} {texts[index]}"
            if not labels[index - 1].endswith(":"):
                labels[index - 1 : index + 1] = ("", label) if has_values[index] else (label, "")
    return labels


def match_line_items(items: list[LineItem], row_patterns: Iterable[RowPattern]) -> list[LineItem]:
    """Return the `items` that match the first of `row_patterns` that any of them matches."""
    for row_pattern in row_patterns:
        candidates = items
        for position, pattern in enumerate(row_pattern.get_patterns()):
            candidates = [item for item in candidates if compile_pattern(pattern).fullmatch(item.keys[position])]
        if candidates:
            return candidates
    return []


@lru_cache(maxsize=4096)
def build_label_key(label: str) -> str:
    """Return the key of `label`, without its numbering, a prefix such as `Less:`, asides or a note reference."""
    return build_key(_NOTE_REFERENCE.sub("", parse_label(label).name))
