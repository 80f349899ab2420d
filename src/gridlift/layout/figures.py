"""Finds the figures of a page, and gathers the labels of each into one block."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from gridlift.datamodel.array_types import Array, Doubles2D
from gridlift.datamodel.captions import TABLE_CAPTION_START, is_figure_caption
from gridlift.datamodel.document import CODE_FONT, Block
from gridlift.datamodel.geometry import compute_overlap_ratio, unite_bboxes
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.margins import BANNER_MARGIN
from gridlift.datamodel.table import Table
from gridlift.datamodel.text import has_sentence_terminator
from gridlift.jit import jit_kernel, jit_subroutine
from gridlift.layout.ruling_index import rotate_bboxes
from gridlift.layout.upright_page import UprightPage

# In points.
MAX_PART_GAP = 10.0
"""The largest gap between two strokes or labels of one drawing."""
MAX_PANEL_GAP = 45.0
"""The largest gap between two panels of a figure, or between a figure and its caption."""
MAX_LABEL_GAP = 24.0
"""The largest distance of an axis label from its chart."""
MIN_CAPTIONED_SIZE = 25.0
MIN_UNCAPTIONED_SIZE = 60.0
"""The shorter side of a figure. Smaller graphics are logos, icons and formulas."""

MAX_IMAGE_COVERAGE = 0.8
"""Of the page area. A larger image is a scan or a background, and a larger drawing without a caption is a map."""
MAX_COVERED_FRACTION = 0.2
"""Of an image or a path. With more of it under body text or a table, it is their background."""
MIN_DRAWING_CURVES = 24
"""Without a caption or labels, fewer curves are decoration, such as rounded corners."""
MAX_LABEL_BYTES = 90
"""In UTF-8, which counts a Chinese character as three letters. Longer text is prose unless the network disagrees."""
MAX_CLUSTERS = 64
"""A page with more separate graphics is a form or a map."""

_NUMERIC_LABEL = compile_lazily(r"[\W\d]+|\(?[A-Za-z]\)?")
Box = list[float]


@dataclass(slots=True)
class _Figure:
    bbox: Box
    image_count: int
    curve_count: int
    ruling_count: int
    label_count: int
    caption_index: int | None = None


def group_figures(upright_page: UprightPage, items: list[Block | Table], bboxes: list[Box]) -> None:
    """Replace the labels in `items`, and in their upright `bboxes`, with one block for each figure."""
    page = upright_page.page
    blocks = {i: item for i, item in enumerate(items) if isinstance(item, Block)}
    captions = [i for i, block in blocks.items() if block.kind != "figure" and is_figure_caption(block.text)]
    has_labels = "figure" in [block.kind for block in blocks.values()]
    if not (captions or has_labels or len(page.image_bboxes) or len(page.curves) >= MIN_DRAWING_CURVES):
        return
    obstacles = [i for i in range(len(items)) if i not in blocks or _is_body_text(blocks[i])]
    labels = {i: block for i, block in blocks.items() if block.kind != "furniture"}
    for i in obstacles:
        labels.pop(i, None)
    obstacle_bboxes = [bboxes[i] for i in obstacles]
    label_bboxes = [bboxes[i] for i, block in labels.items() if block.kind == "figure"]
    figures = _find_graphics(upright_page, obstacle_bboxes, label_bboxes)
    for figure in figures:
        gap, index = min(((_measure_gap(figure.bbox, bboxes[i]), i) for i in captions), default=(0.0, None))
        figure.caption_index = index if gap < MAX_PANEL_GAP else None
    absorbed: set[int] = set()
    for figure in filter(_is_figure, _merge_panels(figures, obstacle_bboxes)):
        members = [i for i, block in labels.items() if i not in absorbed and _is_label(block, bboxes[i], figure)]
        bbox = list(unite_bboxes([figure.bbox, *(bboxes[i] for i in members)]))
        if figure.caption_index is None:
            # Graphics around other text are the decoration of a box, and the labels of a map are the text of its page.
            is_box = not members and any(compute_overlap_ratio(bboxes[i], bbox) > 0.5 for i in labels)
            if is_box or compute_overlap_ratio(upright_page.bbox.tolist(), bbox) > MAX_IMAGE_COVERAGE:
                continue
        absorbed.update(members)
        text = " ".join(labels[i].text for i in members)
        # The key is set when the document is assembled.
        items.append(Block("figure", text, page.number, upright_page.to_display_bboxes(np.array([bbox]))[0], image=""))
        bboxes.append(bbox)
    for i in sorted(absorbed, reverse=True):
        del items[i], bboxes[i]


def _is_body_text(block: Block) -> bool:
    text = block.text
    if block.kind not in ("figure", "furniture"):
        length = len(text) if len(text) > MAX_LABEL_BYTES else len(text.encode(errors="replace"))
        is_long = length > MAX_LABEL_BYTES or (3 * length > MAX_LABEL_BYTES and has_sentence_terminator(text))
        if is_long and not _NUMERIC_LABEL.fullmatch(text):
            return True
    return block.font == CODE_FONT or is_figure_caption(text) or TABLE_CAPTION_START.match(text) is not None


def _find_graphics(upright_page: UprightPage, obstacles: list[Box], labels: list[Box]) -> list[_Figure]:
    """Return the clusters of images, curves, ruling lines and `labels`, each cropped to exclude the `obstacles`."""
    page = upright_page.page
    groups = [page.image_bboxes, page.curves, np.concatenate((page.ruling_lines, page.shade_edges))]
    label_array, obstacle_array = (np.array(bboxes, float).reshape(-1, 4) for bboxes in (labels, obstacles))
    parts = np.concatenate((rotate_bboxes(np.concatenate(groups), upright_page.angle), label_array))
    image_stop, curve_stop, ruling_stop = accumulate(map(len, groups))
    group_stops = image_stop, curve_stop, ruling_stop
    clusters = _cluster_parts(parts, group_stops, obstacle_array, tuple(upright_page.bbox.tolist()))
    figures = []
    for row in clusters.tolist():
        bbox = row[:4]
        for obstacle in obstacles:
            bbox = _crop_bbox(bbox, obstacle)
        # Most of a frame around body text is cropped.
        if compute_overlap_ratio(row[:4], bbox) > 0.3:
            figures.append(_Figure(bbox, *map(int, row[4:])))
    return figures


@jit_subroutine
def _is_decoration(part: Array, obstacles: Array, page_bbox: tuple[float, float, float, float]) -> bool:
    """Return whether `part` is a banner or a background, or belongs to a table or to body text."""
    x0, top, x1, bottom = part[0], part[1], part[2], part[3]
    height = page_bbox[3] - page_bbox[1]
    if bottom < page_bbox[1] + BANNER_MARGIN * height or top > page_bbox[3] - BANNER_MARGIN * height:
        return True
    if (x1 - x0) * (bottom - top) > MAX_IMAGE_COVERAGE * (page_bbox[2] - page_bbox[0]) * height:
        return True
    # The padding gives a ruling line an area, and includes the outer lines of a table.
    overlap = 0.0
    for other in obstacles:
        width = min(x1, other[2]) - max(x0, other[0]) + 4
        overlap += max(width, 0.0) * max(min(bottom, other[3]) - max(top, other[1]) + 4, 0.0)
    return overlap > MAX_COVERED_FRACTION * (x1 - x0 + 4) * (bottom - top + 4)


@jit_kernel
def _cluster_parts(
    parts: Doubles2D,
    group_stops: tuple[int, int, int],
    obstacles: Doubles2D,
    page_bbox: tuple[float, float, float, float],
) -> Array:
    """Return a row for each cluster of adjacent `parts`: its bbox, and its number of parts from each of four groups."""
    clusters, count = np.zeros((MAX_CLUSTERS + 1, 8)), 0
    for index, part in enumerate(parts):
        if _is_decoration(part, obstacles, page_bbox):
            continue
        new = clusters[MAX_CLUSTERS]
        for k in range(4):
            new[k], new[4 + k] = part[k], 0
        new[4 + (index >= group_stops[0]) + (index >= group_stops[1]) + (index >= group_stops[2])] = 1
        i = 0
        while i < count:
            other = clusters[i]
            i += 1
            if max(new[0] - other[2], other[0] - new[2], new[1] - other[3], other[1] - new[3]) < MAX_PART_GAP:
                count, i = count - 1, 0
                for k in range(8):
                    new[k] = min(new[k], other[k]) if k < 2 else max(new[k], other[k]) if k < 4 else new[k] + other[k]
                    other[k] = clusters[count, k]
        if count < MAX_CLUSTERS:
            for k in range(8):
                clusters[count, k] = new[k]
            count += 1
    return clusters[:count]


def _crop_bbox(bbox: Box, obstacle: Box) -> Box:
    """Return the largest part of `bbox` on one side of `obstacle`."""
    x0, top, x1, bottom = bbox
    if obstacle[0] >= x1 or obstacle[2] <= x0 or obstacle[1] >= bottom or obstacle[3] <= top:
        return bbox
    sides = (
        [x0, top, x1, max(top, obstacle[1])],
        [x0, min(bottom, obstacle[3]), x1, bottom],
        [x0, top, max(x0, obstacle[0]), bottom],
        [min(x1, obstacle[2]), top, x1, bottom],
    )
    return max(sides, key=lambda side: (side[2] - side[0]) * (side[3] - side[1]))


def _measure_gap(first: Box, second: Box) -> float:
    return max(first[0] - second[2], second[0] - first[2], first[1] - second[3], second[1] - first[3])


def _merge_panels(panels: list[_Figure], obstacles: list[Box]) -> list[_Figure]:
    """Merge the adjacent `panels` that have no body text between them and no different captions."""
    figures: list[_Figure] = []
    while panels:
        panel = panels.pop()
        for other in figures:
            if _measure_gap(panel.bbox, other.bbox) > MAX_PANEL_GAP:
                continue
            caption_indices = {panel.caption_index, other.caption_index} - {None}
            bbox = list(unite_bboxes([panel.bbox, other.bbox]))
            if len(caption_indices) < 2 and all(_measure_gap(bbox, obstacle) >= -2 for obstacle in obstacles):
                figures.remove(other)
                counts = (
                    panel.image_count + other.image_count,
                    panel.curve_count + other.curve_count,
                    panel.ruling_count + other.ruling_count,
                    panel.label_count + other.label_count,
                )
                panels.append(_Figure(bbox, *counts, next(iter(caption_indices), None)))
                break
        else:
            figures.append(panel)
    return figures


def _is_figure(figure: _Figure) -> bool:
    size = min(figure.bbox[2] - figure.bbox[0], figure.bbox[3] - figure.bbox[1])
    if figure.caption_index is not None:
        return size > MIN_CAPTIONED_SIZE
    is_chart = figure.label_count > 0 and figure.curve_count + figure.ruling_count > 1
    return size > MIN_UNCAPTIONED_SIZE and (
        is_chart or figure.image_count > 0 or figure.curve_count >= MIN_DRAWING_CURVES
    )


def _is_label(block: Block, bbox: Box, figure: _Figure) -> bool:
    """Return whether `block` belongs to `figure`. Without a caption, a drawing may be the background of a heading."""
    if _measure_gap(bbox, figure.bbox) > MAX_LABEL_GAP:
        return False
    is_rotated = bbox[3] - bbox[1] > 2 * (bbox[2] - bbox[0])
    if block.kind == "figure" or is_rotated:
        return True
    is_inside = compute_overlap_ratio(bbox, figure.bbox) > 0.5
    if _NUMERIC_LABEL.fullmatch(block.text):
        return is_inside or figure.caption_index is not None
    return is_inside and figure.caption_index is not None
