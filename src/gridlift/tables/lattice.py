"""Finds lattices: the grids formed by intersecting ruling lines."""

from typing import NamedTuple

import numpy as np

from gridlift.backends.ruling_lines import find_lower_bound
from gridlift.datamodel.array_types import Array, Doubles, Floats2D, Ints
from gridlift.jit import jit_kernel, jit_subroutine
from gridlift.layout.regions import find_root
from gridlift.layout.ruling_index import RulingIndex
from gridlift.layout.sorting import fill_sort_order
from gridlift.tables.cell_merging import MAX_GRID_CELLS, MAX_TABLES, Grid, merge_grid_cells

INTERSECTION_TOLERANCE = 3.0
"""The gap in points up to which two ruling lines intersect."""
TOUCH_TOLERANCE = 0.9
"""The same for ruling lines that are drawn to meet. A nested table is at least a cell padding away from its parent."""
MIN_CELL_SIZE = 3.8
"""In points. A narrower row or column is the space inside a double line."""
MIN_OPEN_SIDE_LENGTH = 7.0
"""The length in points by which ruling lines must extend past the outermost crossing one to form an open side."""
MIN_BORDER_COVERAGE = 0.55
"""The fraction of a cell border that ruling lines must cover to close it."""
MIN_RULING_COUNT = 3
"""The rulings of one row of two cells with open sides."""
_RULED_BORDER_SCORE = -1e6


class Lattice(NamedTuple):
    xs: Array
    ys: Array
    ruling_lines: RulingIndex

    @property
    def bbox(self) -> tuple[float, ...]:
        return self.xs[0], self.ys[0], self.xs[-1], self.ys[-1]

    def compute_area(self) -> float:
        return float((self.xs[-1] - self.xs[0]) * (self.ys[-1] - self.ys[0]))

    def crop_to_points(self, points: Array) -> "Lattice":
        """Return a copy without the outer rows and columns that contain none of `points`, a row of x and a row of y."""
        xs, ys = (
            edges[edges.searchsorted(coordinates.min()) - 1 : edges.searchsorted(coordinates.max()) + 1]
            for edges, coordinates in zip((self.xs, self.ys), points, strict=True)
        )
        return Lattice(xs, ys, self.ruling_lines)

    def build_grid(self) -> Grid:
        """Return the grid, in which grid cells are merged unless a ruling line separates them."""
        return Grid(self.xs, self.ys, *merge_grid_cells(*_compute_merge_scores(*self.ruling_lines, self.xs, self.ys)))


def find_lattices(rulings: RulingIndex) -> list[Lattice]:
    """Return the lattices with at least two grid cells, by ascending area, so that a nested one precedes its parent."""
    if len(rulings.horizontal) < 2 or not len(rulings.vertical):
        return []
    lattices = []
    for lattice in _find_connected_lattices(rulings, INTERSECTION_TOLERANCE):
        lattices += (
            _separate_nested_lattices(lattice) if _has_close_borders(lattice.ruling_lines.vertical) else [lattice]
        )
    return sorted(lattices, key=Lattice.compute_area)


@jit_kernel
def _has_close_borders(vertical: Floats2D) -> bool:
    """Return whether one of `vertical` runs closely beside a longer one, as the border of a nested table does."""
    for i in range(len(vertical)):
        for j in range(i + 1, len(vertical)):
            distance = vertical[j, 0] - vertical[i, 0]
            if distance > INTERSECTION_TOLERANCE:
                break
            if distance > TOUCH_TOLERANCE and (vertical[j, 1] - vertical[i, 1]) * (vertical[j, 2] - vertical[i, 2]) < 0:
                return True
    return False


def _separate_nested_lattices(lattice: Lattice) -> list[Lattice]:
    """Return the parts of `lattice` if it is a grid with others inside its cells that nearly touch their borders."""
    parts = sorted(_find_connected_lattices(lattice.ruling_lines, TOUCH_TOLERANCE), key=Lattice.compute_area)
    if len(parts) < 2 or not np.allclose(parts[-1].bbox, lattice.bbox, atol=MIN_CELL_SIZE):
        return [lattice]
    grid = parts[-1].build_grid()
    for part in parts[:-1]:
        rows, cols = grid.ys[1:-1].searchsorted(part.ys[[0, -1]]), grid.xs[1:-1].searchsorted(part.xs[[0, -1]])
        first_cell, last_cell = grid.cell_index_map[rows, cols]
        if first_cell != last_cell or len(grid.cells) < 2:
            return [lattice]
    return parts


def _find_connected_lattices(rulings: RulingIndex, tolerance: float) -> list[Lattice]:
    labels, candidate_labels = _label_components(*rulings, tolerance)
    lattices = []
    for label in candidate_labels.tolist():
        lines = RulingIndex(*_select_component(*rulings, labels, label))
        xs, ys = _find_edges(lines.vertical, lines.horizontal), _find_edges(lines.horizontal, lines.vertical)
        if len(xs) > 1 and len(ys) > 1 and 2 <= (len(xs) - 1) * (len(ys) - 1) <= MAX_GRID_CELLS:
            lattices.append(Lattice(xs, ys, lines))
    return lattices


@jit_kernel
def _label_components(horizontal: Floats2D, vertical: Floats2D, tolerance: float) -> tuple[Array, Array]:
    """Return the component label of each ruling line, horizontal ones first, and the labels of the largest ones."""
    offset = len(horizontal)
    labels = np.empty(offset + len(vertical), np.int64)
    for i in range(len(labels)):
        labels[i] = i
    for i in range(offset):
        y, start, end = horizontal[i, 0], horizontal[i, 1], horizontal[i, 2]
        for j in range(find_lower_bound(vertical, start - tolerance), len(vertical)):
            if vertical[j, 0] > end + tolerance:
                break
            if vertical[j, 1] - tolerance <= y <= vertical[j, 2] + tolerance:
                labels[find_root(labels, offset + j)] = find_root(labels, i)
    sizes = np.zeros(len(labels), np.int64)
    for i in range(len(labels)):
        labels[i] = find_root(labels, i)
        sizes[labels[i]] += 1
    candidates, negated_sizes, count = np.empty(len(labels), np.int64), np.empty(len(labels)), 0
    for label, size in enumerate(sizes):
        if size >= MIN_RULING_COUNT:
            candidates[count], negated_sizes[count], count = label, -size, count + 1
    order = np.empty(count, np.int64)
    fill_sort_order(negated_sizes, order)
    for i in range(count):
        order[i] = candidates[order[i]]
    return labels, order[:MAX_TABLES]


@jit_kernel
def _select_component(horizontal: Floats2D, vertical: Floats2D, labels: Ints, label: int) -> tuple[Array, Array]:
    """Return those of the `horizontal` and of the `vertical` lines whose entry in `labels` is `label`."""
    count = horizontal_count = 0
    for i in range(len(labels)):
        count += labels[i] == label
    lines, count = np.empty((count, 3), np.float32), 0
    for i in range(len(labels)):
        if labels[i] == label:
            for k in range(3):
                lines[count, k] = horizontal[i, k] if i < len(horizontal) else vertical[i - len(horizontal), k]
            count, horizontal_count = count + 1, horizontal_count + (i < len(horizontal))
    return lines[:horizontal_count], lines[horizontal_count:]


@jit_kernel
def _find_edges(lines: Floats2D, crossing: Floats2D) -> Array:
    """Return the distinct positions of `lines`, plus the ends of the `crossing` lines on each open side."""
    edges = np.empty(len(lines) + 2)
    low, high = 1e9, -1e9
    for line in crossing:
        low, high = min(low, line[1]), max(high, line[2])
    edges[0] = low
    count = 1 if low < lines[0, 0] - MIN_OPEN_SIDE_LENGTH else 0
    for line in lines:
        if not count or line[0] - edges[count - 1] > MIN_CELL_SIZE:
            edges[count] = line[0]
            count += 1
    edges[count] = high
    return edges[: count + (high > edges[count - 1] + MIN_OPEN_SIDE_LENGTH)]


@jit_kernel
def _compute_merge_scores(horizontal: Floats2D, vertical: Floats2D, xs: Doubles, ys: Doubles) -> tuple[Array, Array]:
    """Return the score of each grid cell for merging right, and for merging down."""
    right_scores, down_scores = np.zeros((len(ys) - 1, len(xs) - 1)), np.zeros((len(ys) - 1, len(xs) - 1))
    for lines, edges, crossing_edges, is_down in ((vertical, xs, ys, False), (horizontal, ys, xs, True)):
        coverage = np.zeros((len(crossing_edges) - 1, len(edges) - 1))
        _add_border_coverage(lines, edges, crossing_edges, coverage)
        for crossing_index in range(len(crossing_edges) - 1):
            min_coverage = MIN_BORDER_COVERAGE * (crossing_edges[crossing_index + 1] - crossing_edges[crossing_index])
            for edge_index in range(len(edges) - 1):
                score = _RULED_BORDER_SCORE if coverage[crossing_index, edge_index] > min_coverage else 1.0
                if is_down:
                    down_scores[edge_index, crossing_index] = score
                else:
                    right_scores[crossing_index, edge_index] = score
    return right_scores, down_scores


@jit_subroutine
def _add_border_coverage(lines: Array, edges: Array, crossing_edges: Array, coverage: Array) -> None:
    """Add the length of `lines` on the border after each grid cell, indexed by `crossing_edges`, then by `edges`."""
    edge_index = 0
    for line in lines:
        while edge_index + 1 < len(edges) and edges[edge_index + 1] <= line[0]:
            edge_index += 1
        if edge_index:
            for crossing_index in range(len(crossing_edges) - 1):
                coverage[crossing_index, edge_index - 1] += max(
                    0.0, min(line[2], crossing_edges[crossing_index + 1]) - max(line[1], crossing_edges[crossing_index])
                )
