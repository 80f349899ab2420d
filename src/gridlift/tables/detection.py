"""Detects the tables of a page from the regions of the page network and the ruled lattices."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gridlift.datamodel.array_types import Array, Bools, Doubles, Floats, Floats2D, Ints, Ints2D
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.jit import jit_kernel
from gridlift.layout.features import CAPTION_PREFIX, NOTE_PREFIX
from gridlift.layout.regions import KINDS, TABLE, Regions
from gridlift.layout.text_assembly import assemble_text
from gridlift.layout.text_spans import TextSpans, compute_bounds, get_bboxes, mask_centered_inside
from gridlift.layout.upright_page import UprightPage
from gridlift.nn.graph_network import UP
from gridlift.tables.cell_merging import MAX_TABLES, Grid
from gridlift.tables.lattice import Lattice, find_lattices
from gridlift.tables.ruled_structure import locate_text_span
from gridlift.tables.spacer_rows import join_spaced_lattices

FIGURE = KINDS.index("figure")

MAX_ADJACENT_GAP = 1.2
"""In font sizes. Text this close to a lattice may be an unruled header or row header."""
MIN_INTRODUCTION_WIDTH = 20.0
"""In font sizes, of a sentence between two tables. A row label is shorter."""
MIN_TITLE_SIZE_RATIO = 1.15
"""Relative to all other text of a table. A lone first line that is this much larger is a heading."""
MAX_LATTICE_GAP = 7.0
"""The gap in points between two lattices of one table whose vertical rulings a double line interrupts."""

_INTRODUCTION = compile_lazily(r"(?:follows|the following|below|如下(?:表)?(?:所示)?)\s*[:：]$")


class TableRegion(NamedTuple):
    span_mask: Array
    """Selects the table's text spans from those of the upright page."""
    ruled_grid: Grid | None
    certainty: float = 1.0
    """The probability that the table has exactly these text spans."""


def find_table_regions(upright_page: UprightPage, regions: Regions) -> list[TableRegion]:
    lattices, predicted_masks = find_lattices(upright_page.ruling_lines), _find_predicted_tables(regions)
    if not lattices and not predicted_masks:
        return []
    text_spans = upright_page.text_spans
    unassigned_mask = np.full(len(text_spans), True)
    ruled_regions = []
    for lattice in join_spaced_lattices(upright_page, lattices):
        span_mask = unassigned_mask & mask_centered_inside(text_spans, *lattice.bbox)
        if np.count_nonzero(span_mask) and (region := _make_ruled_region(upright_page, regions, lattice, span_mask)):
            ruled_regions.append(region)
            unassigned_mask &= ~span_mask
    unruled_regions: list[TableRegion] = []
    for span_mask in predicted_masks:
        unruled_mask = span_mask & unassigned_mask
        if np.count_nonzero(span_mask ^ unruled_mask):
            overlapping_regions = [region for region in ruled_regions if np.count_nonzero(region.span_mask & span_mask)]
            grids = [region.ruled_grid for region in overlapping_regions if region.ruled_grid]
            if _is_single_table(grids, text_spans, regions, unruled_mask):
                for region in overlapping_regions:
                    unruled_mask |= region.span_mask
                ruled_regions = [region for region in ruled_regions if not (region.span_mask & span_mask).any()]
            elif grids:
                continue
        if np.count_nonzero(unruled_mask) > 1:
            bbox = compute_bounds(text_spans.compress(unruled_mask))
            unruled_mask |= unassigned_mask & mask_centered_inside(text_spans, *bbox)
            unassigned_mask &= ~unruled_mask
            _exclude_title(text_spans, unruled_mask)
            unruled_regions += [
                TableRegion(part, None) for part in _split_at_introductions(upright_page, regions, unruled_mask)
            ]
    arguments = text_spans, regions.kind_probabilities, regions.neighbors, regions.link_scores
    return [
        TableRegion(span_mask, grid, _compute_extent_certainty(*arguments, span_mask))
        for span_mask, grid, _ in ruled_regions + unruled_regions
    ]


@jit_kernel
def _compute_extent_certainty(
    text_spans: TextSpans, probabilities: Floats2D, neighbors: Ints2D, link_scores: Floats, span_mask: Bools
) -> float:
    """Return the probability of the least certain part of a table's extent: a line in it, or a link that leaves it."""
    certainty, line_y, line_probability, line_link_score = 1.0, -1e9, 1.0, 1e9
    for i in range(len(text_spans) + 1):
        if i < len(text_spans) and not span_mask[i]:
            continue
        if i == len(text_spans) or text_spans[i].center_y - line_y > 0.5 * text_spans[i].size:
            certainty = min(certainty, line_probability)
            if line_link_score > -1e9:
                certainty = min(certainty, 1 / (1 + math.exp(-line_link_score)))
            if i == len(text_spans):
                break
            line_y, line_probability, line_link_score = text_spans[i].center_y, 0.0, -1e9
        line_probability = max(line_probability, probabilities[i, TABLE])
        for side in range(4):
            neighbor, score = neighbors[i, side], link_scores[4 * i + side]
            if neighbor >= 0 and not span_mask[neighbor]:
                certainty = min(certainty, 1 / (1 + math.exp(score)))
            elif neighbor >= 0 and side == UP:
                line_link_score = max(line_link_score, score)
    return certainty


def compute_centers(text_spans: Array) -> Array:
    """Return the centers of `text_spans` as a row of x and a row of y."""
    return np.array(((text_spans["x0"] + text_spans["x1"]) / 2, text_spans["center_y"]))


def _find_predicted_tables(regions: Regions) -> list[Array]:
    """Return a text span mask for each predicted table region, largest first."""
    sizes = dict(_select_table_regions(regions.region_ids, regions.kind_probabilities).tolist())
    return [regions.region_ids == region for region in sorted(sizes, key=sizes.__getitem__, reverse=True)[:MAX_TABLES]]


@jit_kernel
def _select_table_regions(region_ids: Ints, probabilities: Floats2D) -> Array:
    """Return rows of region id and text span count, for the regions with a mean table probability above 0.5."""
    sizes, probability_sums = np.zeros(len(region_ids), np.int64), np.zeros(len(region_ids))
    for i, region in enumerate(region_ids):
        sizes[region] += 1
        probability_sums[region] += probabilities[i, TABLE]
    selected, count = np.empty((len(region_ids), 2), np.int64), 0
    for region, size in enumerate(sizes):
        selected[count, 0], selected[count, 1] = region, size
        if size > 1 and probability_sums[region] > 0.5 * size:
            count += 1
    return selected[:count]


def _make_ruled_region(
    upright_page: UprightPage, regions: Regions, lattice: Lattice, span_mask: Array
) -> TableRegion | None:
    """Return the table in `lattice` without a caption or notes inside its border, or None, as for a chart's lattice."""
    grid = lattice.build_grid()
    row_count, col_count = grid.cell_index_map.shape
    if len(grid.cells) < 2:
        return None
    if col_count == 1 and _is_tabular(get_bboxes(upright_page.text_spans.compress(span_mask))):
        return None  # A frame, which may also enclose a caption and notes. The page network finds the table in it.
    text_spans = upright_page.text_spans
    spans_first_row, spans_last_row = grid.cells[0, 3] == col_count, grid.cells[-1, 1] == 0
    if row_count > 2 and col_count > 1 and (spans_first_row or spans_last_row):
        center_ys = text_spans["center_y"]
        first_row_mask, last_row_mask = span_mask & (center_ys < grid.ys[1]), span_mask & (center_ys > grid.ys[-2])
        has_caption = spans_first_row and _is_caption_or_note(regions, first_row_mask, CAPTION_PREFIX)
        has_note = spans_last_row and _is_caption_or_note(regions, last_row_mask, NOTE_PREFIX)
        if has_caption or has_note:
            span_mask = span_mask & ~(first_row_mask & has_caption) & ~(last_row_mask & has_note)
            grid = lattice._replace(ys=lattice.ys[int(has_caption) : len(lattice.ys) - int(has_note)]).build_grid()
    span_count, filled_count, table_probability, figure_probability = _measure_grid_content(
        grid.xs, grid.ys, grid.cell_index_map, text_spans, regions.kind_probabilities, span_mask
    )
    if table_probability > 0.5:
        return TableRegion(span_mask, grid) if filled_count > 1 or row_count == 1 else None
    is_regular = (
        col_count > 1
        and len(grid.cells) >= 0.6 * row_count * col_count
        and filled_count >= max(3, 0.5 * len(grid.cells))
    )
    is_prose = span_count >= 8 * filled_count
    return TableRegion(span_mask, grid) if is_regular and not is_prose and figure_probability < 0.5 else None


@jit_kernel
def _measure_grid_content(
    xs: Doubles, ys: Doubles, cell_index_map: Ints2D, text_spans: TextSpans, probabilities: Floats2D, span_mask: Bools
) -> tuple[int, int, float, float]:
    """Return the counts of text spans and of filled cells, and the mean probabilities of a table and of a figure."""
    is_filled, span_count, filled_count, table_sum, figure_sum = np.zeros(cell_index_map.size, np.bool_), 0, 0, 0.0, 0.0
    for i, span in enumerate(text_spans):
        if span_mask[i]:
            cell = locate_text_span(xs, ys, cell_index_map, span)
            span_count, filled_count, is_filled[cell] = span_count + 1, filled_count + (not is_filled[cell]), True
            table_sum, figure_sum = table_sum + probabilities[i, TABLE], figure_sum + probabilities[i, FIGURE]
    return span_count, filled_count, table_sum / max(span_count, 1), figure_sum / max(span_count, 1)


def _is_caption_or_note(regions: Regions, row_mask: Array, prefix_group: int) -> bool:
    """Return whether the text spans in `row_mask`, a row with a single cell, are a caption or a note."""
    probabilities = regions.kind_probabilities[row_mask, TABLE].tolist()
    return any(regions.prefix_flags[row_mask, prefix_group].tolist()) or (
        len(probabilities) > 1 and sum(probabilities) < 0.1 * len(probabilities)
    )


def _is_single_table(grids: list[Grid], text_spans: Array, regions: Regions, unruled_mask: Array) -> bool:
    """Return whether `grids` and the spans in `unruled_mask`, which are predicted as one table, are adjacent."""
    sorted_grids = sorted(grids, key=lambda grid: grid.ys[0])
    if any(abs(lower.ys[0] - upper.ys[-1]) < MAX_LATTICE_GAP for upper, lower in pairwise(sorted_grids)):
        return True
    if np.count_nonzero(unruled_mask) < 2:
        return False
    unruled_spans, probabilities = text_spans.compress(unruled_mask), regions.kind_probabilities[unruled_mask, TABLE]
    for grid in grids:
        x_gaps = np.maximum(grid.xs[0] - unruled_spans["x1"], unruled_spans["x0"] - grid.xs[-1])
        y_gaps = np.maximum(grid.ys[0] - unruled_spans["bottom"], unruled_spans["top"] - grid.ys[-1])
        # A row header is vertically within the grid, at any distance; a column header is directly adjacent to it.
        is_adjacent = (probabilities > 0.9) & (
            (y_gaps < 0) | ((y_gaps < MAX_ADJACENT_GAP * unruled_spans["size"]) & (x_gaps < 0))
        )
        # One line above and one below are titles, unless they are projected row headers between matching grids.
        is_above = unruled_spans["center_y"] < grid.ys[0]
        max_adjacent_count = max(np.count_nonzero(is_adjacent & side) for side in (is_above, ~is_above))
        has_same_columns = all(
            len(other.xs) == len(grid.xs) and np.abs(other.xs - grid.xs).max() <= MAX_LATTICE_GAP for other in grids
        )
        if max_adjacent_count > 1 or (has_same_columns and np.count_nonzero(is_adjacent) > 1):
            return True
    return False


def _is_tabular(bboxes: Array) -> bool:
    """Return whether `bboxes` form at least two lines, with more than 1.5 text spans per line."""
    line_count = int((bboxes[1:, 1] > bboxes[:-1, 3] - 1).sum()) + 1
    return line_count > 1 and len(bboxes) > 1.5 * line_count


@jit_kernel
def _exclude_title(text_spans: TextSpans, span_mask: Bools) -> None:
    """Remove the first text span from `span_mask` if it is alone on its line, and larger than all the others."""
    first, count = -1, 0
    for i, span in enumerate(text_spans):
        if span_mask[i] and first < 0:
            first = i
        elif span_mask[i]:
            if span.center_y < text_spans[first].bottom or text_spans[first].size < MIN_TITLE_SIZE_RATIO * span.size:
                return
            count += 1
    span_mask[first] = count < 2


def _split_at_introductions(upright_page: UprightPage, regions: Regions, span_mask: Array) -> Iterator[Array]:
    """Split `span_mask` at each line that is only a sentence that introduces a table, and exclude that line."""
    text_spans = upright_page.text_spans
    for i in (span_mask * regions.colon_flags).nonzero()[0].tolist():
        span = text_spans[i]
        if span["x1"] - span["x0"] < MIN_INTRODUCTION_WIDTH * span["size"] and i != span_mask.argmax():
            continue
        offsets = (text_spans["center_y"] - span["center_y"]) / span["size"]
        text = assemble_text(upright_page, text_spans[i : i + 1], np.zeros(1, np.int64), 1).split_groups()[0]
        if np.count_nonzero(span_mask & (np.abs(offsets) <= 0.5)) == 1 and _INTRODUCTION.search(text):
            above_mask, span_mask = span_mask & (offsets < -0.5), span_mask & (offsets > 0.5)
            if np.count_nonzero(above_mask) > 1:
                yield above_mask
    if np.count_nonzero(span_mask) > 1:
        yield span_mask
