"""Merges grid cells into rectangular spanning cells."""

from typing import NamedTuple

import numpy as np

from gridlift.datamodel.array_types import Array, Doubles2D
from gridlift.jit import jit_kernel
from gridlift.layout.sorting import fill_sort_order

# More than fit on a printed page. Above these limits it is a map or a technical drawing, and is extracted as text.
MAX_GRID_CELLS = 200_000
MAX_TABLES = 200


class Grid(NamedTuple):
    xs: Array
    ys: Array
    cells: Array
    """Rows of start row, start column, stop row and stop column (stops are exclusive), in reading order."""
    cell_index_map: Array
    """For each grid cell, the index of the cell that covers it."""


@jit_kernel
def merge_grid_cells(right_scores: Doubles2D, down_scores: Doubles2D) -> tuple[Array, Array]:
    """Return `cells` and `cell_index_map` of a `Grid`, given each grid cell's score for merging right and down.

    Merges are tried by descending score. Each is expanded to a rectangle, and is accepted if the scores of the borders
    that it removes have a positive sum.
    """
    # Downward merges are indexed last.
    merges, costs, count = np.empty(2 * right_scores.size, np.int64), np.empty(2 * right_scores.size), 0
    for direction, scores in enumerate((right_scores, down_scores)):
        for grid_cell, score in enumerate(scores.flat):
            merges[count], costs[count] = direction * right_scores.size + grid_cell, -score
            count += score > 0
    order = np.empty(count, np.int64)
    fill_sort_order(costs, order)
    row_count, col_count = right_scores.shape
    cell_index_map, cells = np.empty((row_count, col_count), np.int64), np.empty((row_count * col_count, 4), np.int64)
    for row in range(row_count):
        for col in range(col_count):
            grid_cell = cell_index_map[row, col] = row * col_count + col
            cells[grid_cell, 0], cells[grid_cell, 1], cells[grid_cell, 2], cells[grid_cell, 3] = (
                row,
                col,
                row + 1,
                col + 1,
            )
    for index in order:
        merge = merges[index]
        is_downward, top, left = (
            merge // (row_count * col_count),
            merge % (row_count * col_count) // col_count,
            merge % col_count,
        )
        bottom, right = top + 1 + is_downward, left + 2 - is_downward
        if (
            bottom > row_count
            or right > col_count
            or cell_index_map[top, left] == cell_index_map[bottom - 1, right - 1]
        ):
            continue
        area = 0
        while area != (bottom - top) * (right - left):
            area = (bottom - top) * (right - left)
            for row in range(top, bottom):
                for col in range(left, right):
                    cell = cells[cell_index_map[row, col]]
                    top, left = min(top, cell[0]), min(left, cell[1])
                    bottom, right = max(bottom, cell[2]), max(right, cell[3])
        score_sum = 0.0
        for row in range(top, bottom):
            for col in range(left, right):
                if col + 1 < right and cell_index_map[row, col] != cell_index_map[row, col + 1]:
                    score_sum += right_scores[row, col]
                if row + 1 < bottom and cell_index_map[row, col] != cell_index_map[row + 1, col]:
                    score_sum += down_scores[row, col]
        if score_sum > 0:
            grid_cell = top * col_count + left
            cells[grid_cell, 2], cells[grid_cell, 3] = bottom, right
            for row in range(top, bottom):
                for col in range(left, right):
                    cell_index_map[row, col] = grid_cell
    count = 0
    for row in range(row_count):
        for col in range(col_count):
            grid_cell = cell_index_map[row, col]
            if grid_cell == row * col_count + col:
                for side in range(4):
                    cells[count, side] = cells[grid_cell, side]
                cell_index_map[row, col] = count
                count += 1
            else:
                cell_index_map[row, col] = cell_index_map[grid_cell // col_count, grid_cell % col_count]
    return cells[:count], cell_index_map
