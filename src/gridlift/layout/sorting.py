"""Sorting and medians for the short arrays of a page, where calling NumPy costs more than the work."""

from collections.abc import Iterable

from gridlift.datamodel.array_types import Array
from gridlift.jit import jit_subroutine


@jit_subroutine
def fill_sort_order(keys: Array, order: Array) -> None:
    """Fill `order` with the permutation that stably sorts the first `len(order)` float64 `keys`.

    This is Shell sort, which needs no buffer and is quick for the nearly sorted keys of a page.
    """
    for i in range(len(order)):
        order[i] = i
    gap = 1
    while gap < len(order) // 9:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, len(order)):
            index, j = order[i], i
            key = keys[index]
            while j >= gap:
                other = order[j - gap]
                if keys[other] < key or (keys[other] == key and other < index):
                    break
                order[j], j = other, j - gap
            order[j] = index
        gap //= 3


def compute_median(values: Iterable[float]) -> float:
    """Return the median of `values`. `numpy.median` imports `numpy.ma`, which takes as long as ten pages."""
    ordered = sorted(values)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
