"""Recognizes the structure of a ruled table, using the table network only if the rulings may be incomplete."""

from typing import Any

import numpy as np

from gridlift.datamodel.array_types import Array, Doubles, Ints, Ints2D
from gridlift.datamodel.page import Glyphs
from gridlift.jit import jit_kernel, jit_subroutine
from gridlift.layout.character_classes import DIGIT, HAN, get_character_class, is_wide
from gridlift.layout.text_spans import TextSpans
from gridlift.layout.upright_page import UprightPage
from gridlift.layout.words import Words
from gridlift.tables.cell_merging import Grid
from gridlift.tables.model_structure import TableStructure, predict_structure
from gridlift.tables.overflow import reassign_overflowing_text
from gridlift.tables.projection import build_projection_grid

MAX_FULL_CELL_PADDING = 2.0
"""In font sizes. A cell with less free width is full: this covers its padding, but not another digit."""


def find_cell_indices(grid: Grid, text_spans: Array) -> Array:
    """Return the index of the cell of `grid` that contains the center of each of `text_spans`."""
    return _locate_text_spans(grid.xs, grid.ys, grid.cell_index_map, text_spans)


@jit_subroutine
def locate_text_span(xs: Array, ys: Array, cell_index_map: Array, span: Any) -> int:
    row = col = 0
    while row + 2 < len(ys) and ys[row + 1] < span.center_y:
        row += 1
    while col + 2 < len(xs) and xs[col + 1] < (span.x0 + span.x1) / 2:
        col += 1
    return cell_index_map[row, col]


@jit_kernel
def _locate_text_spans(xs: Doubles, ys: Doubles, cell_index_map: Ints2D, text_spans: TextSpans) -> Array:
    cell_indices = np.empty(len(text_spans), np.int64)
    for i, span in enumerate(text_spans):
        cell_indices[i] = locate_text_span(xs, ys, cell_index_map, span)
    return cell_indices


def recognize_ruled_structure(upright_page: UprightPage, text_spans: Array, grid: Grid) -> tuple[TableStructure, bool]:
    """Return the table structure, and whether it is that of the ruled `grid`."""
    ruled = TableStructure(grid, text_spans, find_cell_indices(grid, text_spans), 1.0)
    if overflow := reassign_overflowing_text(upright_page, ruled):
        return ruled._replace(fragments=overflow[0], cell_indices=find_cell_indices(grid, overflow[1])), True
    glyphs, words = upright_page.page.glyphs, upright_page.words
    if (
        not _may_have_unruled_separators(glyphs, words, text_spans, ruled.cell_indices, grid.cells, grid.xs)
        or not (projection := build_projection_grid(upright_page, text_spans)).is_within_limit
    ):
        return ruled, True
    predicted = predict_structure(upright_page, projection, is_ruled=True)
    cell_pairs = find_cell_indices(grid, predicted.fragments) * len(predicted.grid.cells) + predicted.cell_indices
    if len(set(cell_pairs.tolist())) <= len(set(ruled.cell_indices.tolist())):
        return ruled._replace(certainty=predicted.certainty), True
    return predicted, False


@jit_subroutine
def _is_numeric(glyphs: Array, words: Array, span: Any) -> bool:
    """Return whether `span` starts with a digit, as `5万元` does, or has more digits than letters."""
    if get_character_class(glyphs[words[span.first].first].code) == DIGIT:
        return True
    surplus = 0
    for word in words[span.first : span.stop]:
        for glyph in glyphs[word.first : word.stop]:
            character_class = get_character_class(glyph.code)
            surplus += 1 if character_class == DIGIT else -(character_class <= HAN)
    return surplus > 0


@jit_subroutine
def _is_han_glyph(glyphs: Array, words: Array, span: Any) -> bool:
    word = words[span.first]
    is_single_glyph = span.stop - span.first == 1 and word.stop - word.first == 1
    return is_single_glyph and get_character_class(glyphs[word.first].code) == HAN


@jit_subroutine
def _has_free_width_for_word(glyphs: Array, line: Any, word: Any, cell_width: float) -> bool:
    word_width = word.size if is_wide(glyphs[word.first].code) else word.x1 - word.x0
    return cell_width - (line.x1 - line.x0) - word_width > MAX_FULL_CELL_PADDING * line.size


@jit_kernel
def _may_have_unruled_separators(
    glyphs: Glyphs, words: Words, text_spans: TextSpans, cell_indices: Ints, cells: Ints2D, xs: Doubles
) -> bool:
    """Return whether a cell has side-by-side text spans, or the multiline cells of a row may be several rows.

    Most producers write a table cell by cell. So a line that directly follows the one above it in content order
    continues its cell, unless both are numbers, or the cell has several lines that end early. OCR has no such order.
    """
    row_count = cells[-1, 0] + 1
    last_spans, is_multiline = np.zeros(len(cells), np.int64), np.zeros(len(cells), np.bool_)
    multiline_counts, has_ambiguous_break = np.zeros(row_count, np.int64), np.zeros(row_count, np.bool_)
    for i, span in enumerate(text_spans):
        cell = cell_indices[i]
        if last_spans[cell] and not span.is_rotated:
            previous, row = text_spans[last_spans[cell] - 1], cells[cell, 0]
            is_next = glyphs[0].starts_object and words[previous.stop - 1].stop == words[span.first].first
            if span.center_y - previous.center_y < 0.5 * span.size:
                # A label such as `合  计` is letter-spaced to fill its cell.
                if not (is_next and _is_han_glyph(glyphs, words, previous) and _is_han_glyph(glyphs, words, span)):
                    return True
            else:
                cell_width = xs[cells[cell, 3]] - xs[cells[cell, 1]]
                has_ambiguous_break[row] |= (
                    not is_next
                    or (_is_numeric(glyphs, words, previous) and _is_numeric(glyphs, words, span))
                    or (
                        is_multiline[cell] and _has_free_width_for_word(glyphs, previous, words[span.first], cell_width)
                    )
                )
                # A cell counts once for each row that it spans.
                multiline_counts[row] += 0 if is_multiline[cell] else cells[cell, 2] - row
                is_multiline[cell] = True
                if multiline_counts[row] > 1 and has_ambiguous_break[row]:
                    return True
        last_spans[cell] = i + 1
    return False
