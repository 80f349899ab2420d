"""Extracts the tables and text blocks of one page, in reading order."""

from collections.abc import Sequence

import numpy as np

from gridlift.datamodel.array_types import Array
from gridlift.datamodel.document import Block, PageContent
from gridlift.datamodel.geometry import BBox, mask_points_inside
from gridlift.datamodel.page import Page
from gridlift.datamodel.table import Table
from gridlift.errors import LimitError
from gridlift.layout.blocks import make_blocks
from gridlift.layout.code_listings import find_listings
from gridlift.layout.figures import group_figures
from gridlift.layout.reading_order import REFERENCES_TITLES, PositionedItem, sort_by_reading_order
from gridlift.layout.regions import find_regions
from gridlift.layout.text_spans import mask_centered_inside
from gridlift.layout.upright_page import UprightPage, count_glyphs_by_angle, make_upright_page, read_words
from gridlift.layout.vertical_text import VERTICAL_ANGLE, rotate_vertical_prose
from gridlift.layout.word_placement import resolve_displaced_words
from gridlift.tables.detection import TableRegion, compute_centers, find_table_regions
from gridlift.tables.extraction import extract_table, is_valid_table
from gridlift.tables.lattice import find_lattices

MIN_UPRIGHT_RATIO = 0.25
"""Relative to the glyph count of the dominant angle. At this ratio a page is upright, despite any rotated headers."""
MIN_ROTATED_GLYPHS = 60
"""Fewer glyphs at another angle are labels, not a rotated table."""

Item = Block | Table


def extract_page(page: Page, areas: Sequence[BBox] = (), areas_are_tables: bool = True) -> PageContent:
    """Extract `page`, or only its `areas` in order: each as one table if `areas_are_tables`, else as a small page."""
    content = PageContent(page.number, width=page.width, height=page.height)
    has_vertical_prose = rotate_vertical_prose(page.glyphs)
    words = resolve_displaced_words(page.glyphs, read_words(page))
    if not areas:
        content.items = _extract_from_words(page, words, has_vertical_prose)
    for bbox in areas:
        content.items += _extract_area(page, bbox, words, areas_are_tables)
    content.dropped = page.count_dropped_glyphs()
    return content


def _extract_area(page: Page, bbox: BBox, words: Array, as_table: bool) -> list[Item]:
    words = words[mask_points_inside(_compute_displayed_centers(words), bbox)]
    if not as_table or not len(words):
        items = _extract_from_words(page, words)
        for item in items:
            if isinstance(item, Block) and item.kind == "furniture":
                item.kind = "paragraph"  # The user selected it explicitly.
        return items
    upright_page = make_upright_page(page, words, _choose_main_angle(count_glyphs_by_angle(words)))
    enclosing_lattices = (
        lattice
        for lattice in find_lattices(upright_page.ruling_lines)
        if mask_centered_inside(upright_page.text_spans, *lattice.bbox).all()
    )
    lattice = next(enclosing_lattices, None)
    ruled_grid = lattice.crop_to_points(compute_centers(upright_page.text_spans)).build_grid() if lattice else None
    result = extract_table(upright_page, TableRegion(np.ones(len(upright_page.text_spans), bool), ruled_grid))
    if not result:
        raise LimitError("the text in the area is too sparse to form one table; select a smaller area")
    return [result[0]]


def _extract_from_words(page: Page, words: Array, has_vertical_prose: bool = False) -> list[Item]:
    angle_counts = count_glyphs_by_angle(words)
    angle = _choose_main_angle(angle_counts)
    rotated_items: list[Item] = []
    for other_angle, glyph_count in angle_counts:
        is_prose = has_vertical_prose and other_angle == VERTICAL_ANGLE
        if other_angle != angle and (is_prose or glyph_count >= MIN_ROTATED_GLYPHS):
            is_rotated = words["angle"] == other_angle
            items = _extract_upright_page(make_upright_page(page, words[is_rotated], other_angle))
            if is_prose or _has_standalone_table(items, _compute_displayed_centers(words[~is_rotated])):
                rotated_items, words = rotated_items + items, words[~is_rotated]
    return _extract_upright_page(make_upright_page(page, words, angle)) + rotated_items


def _choose_main_angle(angle_counts: list[tuple[int, int]]) -> int:
    return (
        angle_counts[0][0]
        if angle_counts and dict(angle_counts).get(0, 0) < MIN_UPRIGHT_RATIO * angle_counts[0][1]
        else 0
    )


def _compute_displayed_centers(words: Array) -> Array:
    along, across = (words["x0"] + words["x1"]) / 2, words["baseline"] - 0.3 * words["size"]
    radians = np.radians(words["angle"].astype(np.float64))
    cos, sin = np.cos(radians), np.sin(radians)
    return np.array((along * cos - across * sin, along * sin + across * cos))


def _has_standalone_table(items: list[Item], other_word_centers: Array) -> bool:
    """Return whether `items` has a table that is not just the rotated headers of an upright table."""
    return any(
        isinstance(item, Table)
        and min(item.n_rows, item.n_cols) > 1
        and mask_points_inside(other_word_centers, item.parts[0].bbox or ()).sum() < len(item.cells) / 4
        for item in items
    )


def _extract_upright_page(upright_page: UprightPage) -> list[Item]:
    if not len(upright_page.text_spans):
        return []
    listings = find_listings(upright_page)
    regions = find_regions(upright_page)
    items: list[Item] = []
    bboxes: list[list[float]] = []
    is_prose = np.full(len(upright_page.text_spans), True)
    for table_region in find_table_regions(upright_page, regions):
        if any(listing.is_source_code and listing.span_mask[table_region.span_mask].all() for listing in listings):
            continue
        result = extract_table(upright_page, table_region)
        if result and is_valid_table(upright_page, *result):
            table, bbox = result
            items.append(table)
            bboxes.append(bbox.tolist())
            is_prose &= ~table_region.span_mask
    for listing in listings:
        if is_prose[listing.span_mask].all():
            items.append(listing.block)
            bboxes.append(listing.bbox)
            is_prose &= ~listing.span_mask
    if np.count_nonzero(is_prose):
        blocks, block_bboxes = make_blocks(upright_page, regions, is_prose)
        items += blocks
        bboxes += block_bboxes.tolist()
    group_figures(upright_page, items, bboxes)
    return _sort_items(items, bboxes, float(upright_page.bbox[1] + upright_page.bbox[3]) / 2)


def _sort_items(items: list[Item], bboxes: list[list[float]], center_y: float) -> list[Item]:
    """Sort `items` in reading order. Page headers come first and footers last, so that neither hides a gutter."""
    headers: list[PositionedItem] = []
    body: list[PositionedItem] = []
    footers: list[PositionedItem] = []
    for i, (item, (x0, top, x1, bottom)) in enumerate(zip(items, bboxes, strict=True)):
        kind, text = (item.kind, item.text) if isinstance(item, Block) else ("table", "")
        group = body if kind != "furniture" else headers if top < center_y else footers
        starts_references = kind == "heading" and text.lower() in REFERENCES_TITLES
        group.append(PositionedItem(x0, top, x1, bottom, i, kind in ("heading", "caption"), starts_references))
    return [items[entry.item] for group in (headers, body, footers) if group for entry in sort_by_reading_order(group)]
