"""Extracts the table in a region, using ruling lines, PDF tags or the table network."""

from itertools import repeat

import numpy as np

from gridlift.datamodel.array_types import Array, Doubles, Doubles2D, Ints2D
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.margins import BODY_TEXT_MARGIN
from gridlift.datamodel.table import Cell, Part, Table
from gridlift.jit import jit_kernel
from gridlift.layout.sorting import compute_median
from gridlift.layout.text_assembly import BOLD_RATIO, FIRST_X0, SIZE, X0, X1, assemble_text
from gridlift.layout.upright_page import UprightPage
from gridlift.tables.detection import TableRegion
from gridlift.tables.model_structure import TableStructure, measure_full_width_rulings, predict_structure
from gridlift.tables.projection import build_projection_grid
from gridlift.tables.ruled_structure import MAX_FULL_CELL_PADDING, recognize_ruled_structure
from gridlift.tables.standard_errors import separate_standard_errors
from gridlift.tables.tagged_structure import read_tagged_structure

TAG_CHECK_THRESHOLD = 0.99
"""The certainty from which the predicted structure is not checked against the PDF tags."""
MAX_MASTHEAD_ROWS = 3
MIN_TITLE_SIZE_RATIO = 1.5
"""Relative to the median font size. A few aligned lines above such a title on the first page are a masthead."""

_WRAPPED_NUMBER = compile_lazily(r"[-−(]?(\d{1,3}(,\d{3})+(\.\d+)?|\d+\.\d+)%?\)?")
_COMPLETE_NUMBER = compile_lazily(r"[-−(]?(\d{1,3}(,\d{3})*|\d+)(\.\d+)?%?\)?")
_NON_BULLET_LINE_BREAK = compile_lazily(r"\n(?![•▪■●◦➢❖])")


def extract_table(upright_page: UprightPage, region: TableRegion) -> tuple[Table, Array] | None:
    """Return the table in `region` and its upright bbox, or None if the text is too scattered to be a table."""
    text_spans = upright_page.text_spans.compress(region.span_mask)
    part = Part(upright_page.page.number, method="learned")
    if region.ruled_grid:
        structure, is_ruled = recognize_ruled_structure(upright_page, text_spans, region.ruled_grid)
        part.method = "rules" if is_ruled else "learned"
    elif (projection := build_projection_grid(upright_page, text_spans)).is_within_limit:
        structure = predict_structure(upright_page, projection)
    else:
        return None
    is_uncertain = part.method == "learned" and structure.certainty < TAG_CHECK_THRESHOLD
    if is_uncertain and (
        tagged_structure := read_tagged_structure(upright_page, structure.fragments, upright_page.page.tagged_tables())
    ):
        structure, part.method = tagged_structure, "tags"
    cells = build_cells(upright_page, structure)
    if split_structure := separate_standard_errors(structure, cells):
        cells = build_cells(upright_page, split_structure)
    xs, ys = structure.grid.xs, structure.grid.ys
    bbox = np.array([[xs[0], ys[0], xs[-1], ys[-1]]])
    part.bbox, part.certainty = (
        upright_page.to_display_bboxes(bbox)[0],
        round(structure.certainty * region.certainty, 4),
    )
    return Table(cells, [part]), bbox[0]


def is_valid_table(upright_page: UprightPage, table: Table, bbox: Array) -> bool:
    """Return False for chart labels, a masthead or a page header. A single row or column must have ruling lines."""
    last_cell = table.cells[-1]
    row_count, col_count = last_cell.row + last_cell.row_span, last_cell.col + last_cell.col_span
    if table.parts[0].method == "learned":
        is_sparse = (
            row_count + col_count > 4 and sum(bool(cell.text) for cell in table.cells) < row_count + col_count - 1
        )
        if is_sparse or (row_count <= MAX_MASTHEAD_ROWS and _is_above_title(upright_page, bbox)):
            return False
    if min(row_count, col_count) > 1:
        return True
    margin = BODY_TEXT_MARGIN * (upright_page.bbox[3] - upright_page.bbox[1])
    if row_count == col_count or bbox[3] < upright_page.bbox[1] + margin or bbox[1] > upright_page.bbox[3] - margin:
        return False
    return table.parts[0].method == "rules" or measure_full_width_rulings(upright_page.ruling_lines.horizontal, *bbox)[
        0
    ] > 1 + (col_count == 1)


def _is_above_title(upright_page: UprightPage, bbox: Array) -> bool:
    text_spans, page_bbox = upright_page.text_spans, upright_page.bbox
    if upright_page.page.number > 1 or bbox[1] > page_bbox[1] + 2 * BODY_TEXT_MARGIN * (page_bbox[3] - page_bbox[1]):
        return False
    largest = text_spans[text_spans["size"].argmax()]
    median_size = compute_median(text_spans["size"].tolist())
    return bool(largest["center_y"] > bbox[1] and largest["size"] > MIN_TITLE_SIZE_RATIO * median_size)


def build_cells(upright_page: UprightPage, structure: TableStructure) -> list[Cell]:
    xs, ys, cell_ranges, _ = structure.grid
    assembled = assemble_text(upright_page, structure.fragments, structure.cell_indices, len(cell_ranges))
    texts, metrics = assembled.split_groups(), assembled.metrics
    positions, bboxes, bold_flags, indents = _measure_cells(xs, ys, cell_ranges, metrics)
    for i, text in enumerate(texts if "\n" in assembled.text else ()):
        if "\n" in text:
            free_width = bboxes[i, 2] - bboxes[i, 0] - (metrics[i, X1] - metrics[i, X0])
            texts[i] = _join_cell_lines(text, free_width < MAX_FULL_CELL_PADDING * metrics[i, SIZE])
    values, pages = repeat(None), repeat(upright_page.page.number)
    return list(
        map(
            Cell,
            *positions.tolist(),
            texts,
            values,
            pages,
            upright_page.to_display_bboxes(bboxes),
            bold_flags.tolist(),
            indents.tolist(),
        )
    )


@jit_kernel
def _measure_cells(
    xs: Doubles, ys: Doubles, cell_ranges: Ints2D, metrics: Doubles2D
) -> tuple[Array, Array, Array, Array]:
    """Return the cell positions (a row each of row, column, row span, column span), bboxes, bold flags and indents."""
    count = len(cell_ranges)
    positions, bboxes = np.empty((4, count), np.int64), np.empty((count, 4))
    bold_flags, indents = np.empty(count, np.bool_), np.zeros(count)
    for i in range(count):
        top, left, bottom, right = cell_ranges[i, 0], cell_ranges[i, 1], cell_ranges[i, 2], cell_ranges[i, 3]
        positions[0, i], positions[1, i], positions[2, i], positions[3, i] = top, left, bottom - top, right - left
        bboxes[i, 0], bboxes[i, 1], bboxes[i, 2], bboxes[i, 3] = xs[left], ys[top], xs[right], ys[bottom]
        bold_flags[i] = metrics[i, BOLD_RATIO] > 0.5
        if metrics[i, SIZE] > 0:
            indents[i] = np.rint(10 * (max(metrics[i, FIRST_X0] - xs[left], 0.0) / metrics[i, SIZE])) / 10
    return positions, bboxes, bold_flags, indents


def _join_cell_lines(text: str, is_full: bool) -> str:
    """Join the lines of a cell's `text`. A wrapped number becomes one number; two complete numbers stay separate."""
    lines = text.split("\n")
    if _WRAPPED_NUMBER.fullmatch(joined := "".join(lines)):
        are_complete = all(_COMPLETE_NUMBER.fullmatch(line) for line in lines)
        if not are_complete or (is_full and "." in lines[0] and len(lines[-1]) < 3 < len(lines[0])):
            return joined
    return _NON_BULLET_LINE_BREAK.sub(" ", text)
