"""Converts the text regions of a page to blocks."""

from typing import Any

import numpy as np

from gridlift.datamodel.array_types import Array, Bools, Floats2D, Ints
from gridlift.datamodel.document import Block
from gridlift.datamodel.text import has_sentence_terminator
from gridlift.jit import jit_kernel, jit_subroutine
from gridlift.layout.block_splitting import MIN_INDENT, split_groups
from gridlift.layout.declared_headings import set_declared_levels
from gridlift.layout.headers_footers import resolve_headers_footers
from gridlift.layout.inlines import make_styled_blocks
from gridlift.layout.regions import KINDS, TABLE, Regions
from gridlift.layout.text_assembly import FIRST_X0, LAST_X1, LINE_COUNT, SIZE, X0, X1, assemble_text
from gridlift.layout.text_spans import TextSpans
from gridlift.layout.upright_page import UprightPage

# In font sizes.
MAX_LINE_END_GAP = 4.0
"""The largest distance from the end of a full line to the right margin: one long word."""
MAX_FONT_SIZE_RATIO = 1.2
"""Lines whose font sizes differ by more than this factor are in different blocks."""

PARAGRAPH, FIGURE, FORMULA, CAPTION, LIST = map(KINDS.index, ("paragraph", "figure", "formula", "caption", "list"))
_IS_PROSE_KIND = np.array([kind not in (FIGURE, FORMULA, CAPTION) for kind in range(len(KINDS))])


def make_blocks(upright_page: UprightPage, regions: Regions, text_mask: Array) -> tuple[list[Block], Array]:
    """Return the blocks of the text spans in `text_mask`, which excludes tables, and their upright bboxes."""
    has_exact_sizes = upright_page.page.condition == "native"
    has_tables, probabilities = np.count_nonzero(text_mask) < len(text_mask), regions.kind_probabilities
    text_spans = upright_page.text_spans.compress(text_mask) if has_tables else upright_page.text_spans
    block_indices, block_count = _group_text_spans(
        upright_page.text_spans, regions.region_ids, probabilities, text_mask, has_exact_sizes
    )
    kinds = _vote_on_kinds(probabilities, text_mask, block_indices, block_count)
    if has_exact_sizes:
        block_indices, has_bullet = split_groups(upright_page, text_spans, block_indices, _IS_PROSE_KIND.take(kinds))
        block_count = len(has_bullet)
        kinds = _vote_on_kinds(probabilities, text_mask, block_indices, block_count)
        kinds[has_bullet] = LIST
    text, metrics, runs = assemble_text(upright_page, text_spans, block_indices, block_count, mark_fonts=True)
    bboxes, rows = metrics[:, :4].copy(), metrics.tolist()
    kind_names = [KINDS[kind] for kind in kinds.tolist()]
    blocks = make_styled_blocks(upright_page.page, kind_names, upright_page.to_display_bboxes(bboxes), text, runs)
    for block, row in zip(blocks, rows, strict=True):
        block.open_start = row[FIRST_X0] - row[X0] < MIN_INDENT * row[SIZE]
        line_end_gap = (row[X1] - row[LAST_X1]) / row[SIZE]
        block.open_end = (line_end_gap < 0.5 and row[LINE_COUNT] > 1) or (
            line_end_gap < MAX_LINE_END_GAP and not has_sentence_terminator(block.text)
        )
    resolve_headers_footers(upright_page, blocks, rows, has_tables=bool(has_tables))
    if upright_page.page.markup.headings:
        set_declared_levels(upright_page, blocks, text_spans, block_indices)
    return blocks, bboxes


@jit_subroutine
def _has_font_size_change(upper: Any, lower: Any) -> bool:
    return lower.top > upper.bottom and max(upper.size, lower.size) > MAX_FONT_SIZE_RATIO * min(upper.size, lower.size)


@jit_kernel
def _group_text_spans(
    text_spans: TextSpans, region_ids: Ints, probabilities: Floats2D, text_mask: Bools, has_exact_sizes: bool
) -> tuple[Array, int]:
    """Return the block index of each text span in `text_mask`, and the number of blocks."""
    count = len(text_spans)
    has_table, block_indices = np.zeros(count, np.int64), np.zeros(3 * count + 1, np.int64)
    # Per region: the 1-based index of its last long text span, and its current group if it has been split.
    last_long_spans, split_groups = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for i in range(count):
        has_table[region_ids[i]] |= not text_mask[i]
    groups, text_count, line, center_y = np.empty(count, np.int64), 0, 0, 0.0
    for i in range(count):
        if text_mask[i]:
            line, center_y = (
                line + (text_spans[i].center_y - center_y > 0.5 * text_spans[i].size),
                text_spans[i].center_y,
            )
            span, region = text_spans[i], region_ids[i]
            if (
                has_exact_sizes
                and span.x1 - span.x0 > 2 * span.size
                and probabilities[i, FORMULA] + probabilities[i, FIGURE] < 0.3
            ):
                if last_long_spans[region] and _has_font_size_change(text_spans[last_long_spans[region] - 1], span):
                    split_groups[region] = 2 * count + 1 + i
                last_long_spans[region] = i + 1
            # The remainder of a region that contains a table lies on both sides of it, so group it by line.
            groups[text_count] = count + line if has_table[region] else split_groups[region] or region
            block_indices[groups[text_count]], text_count = 1, text_count + 1
    block_count = 0
    for group in range(len(block_indices)):
        block_indices[group], block_count = block_count, block_count + block_indices[group]
    for i in range(text_count):
        groups[i] = block_indices[groups[i]]
    return groups[:text_count], block_count


@jit_kernel
def _vote_on_kinds(probabilities: Floats2D, text_mask: Bools, groups: Ints, block_count: int) -> Array:
    """Return the kind of each block. `groups` has the block index of each text span in `text_mask`."""
    votes, text_count = np.zeros((block_count, probabilities.shape[1])), 0
    for i in range(len(text_mask)):
        if text_mask[i]:
            for kind in range(probabilities.shape[1]):
                # Text that was misclassified as a table is most likely a paragraph.
                votes[groups[text_count], PARAGRAPH if kind == TABLE else kind] += probabilities[i, kind] / (
                    1 + (kind == TABLE)
                )
            text_count += 1
    kinds = np.zeros(block_count, np.int64)
    for block in range(block_count):
        for kind in range(probabilities.shape[1]):
            if votes[block, kind] > votes[block, kinds[block]]:
                kinds[block] = kind
    return kinds
