"""Decides by its numbers whether a row or column such as `Branches` has a count, or the amount for those things."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import accumulate

from gridlift.datamodel.table import Cell
from gridlift.semantics.key_figures import classify_key_figure
from gridlift.semantics.printed_signs import count_decimals

COMPARED_CELL_COUNT = 2
"""Of each row or column. One sum may hold by chance, and later cells are often changes or percentages."""
# In rows or columns: how far a total and its other terms may be from a term.
_MAX_TERM_DISTANCE = 10

Line = tuple[str, Sequence[Cell]]
"""The label of a row or column, and its first COMPARED_CELL_COUNT cells."""


def has_amounts(get_line: Callable[[int], Line], index: int, line_count: int) -> bool:
    """Return whether the line at `index`, whose label names countable things, has fractions or is a term of a total."""
    label, cells = get_line(index)
    if "数" in label or "數" in label:  # The label says that it is a number of things.
        return False
    if "average" not in label.lower() and any(count_decimals(cell.format) for cell in cells):
        return True
    first_index = max(index - _MAX_TERM_DISTANCE, 0)
    lines = [get_line(i) for i in range(first_index, min(index + _MAX_TERM_DISTANCE + 1, line_count))]
    return _is_term_of_total(lines, index - first_index)


def _is_term_of_total(lines: list[Line], index: int) -> bool:
    """Return whether a run of `lines` that includes `index` sums to an adjacent line, which is not a count."""
    series = [
        [cell.value if isinstance(cell.value, Decimal) else Decimal(0) for cell in cells]
        for cells in zip(*(cells for _, cells in lines), strict=True)
    ]
    prefix_sums = [list(accumulate(values, initial=Decimal(0))) for values in series]
    for start in range(index + 1):
        for end in range(max(index + 1, start + 2), len(lines) + 1):
            # Each term may be rounded by half a unit, but the sum must not hold without the line at `index`.
            tolerance = min(Decimal(end - start), max(abs(values[index]) for values in series)) / 2
            for total in (start - 1, end):
                if 0 <= total < len(lines) and all(
                    abs(sums[end] - sums[start] - values[total]) <= tolerance
                    for values, sums in zip(series, prefix_sums, strict=True)
                ):
                    has_other_term = any(values[total] != values[index] for values in series)
                    if has_other_term and classify_key_figure(lines[total][0]) != "count":
                        return True
    return False
