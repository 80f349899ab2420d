"""A page rotated so that its text reads left to right, with the text grouped into text spans."""

from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter

import numpy as np

from gridlift.datamodel.array_types import Array, Doubles2D
from gridlift.datamodel.geometry import BBox
from gridlift.datamodel.page import Page
from gridlift.jit import jit_kernel
from gridlift.layout.ruling_index import RulingIndex, build_ruling_index, rotate_bboxes
from gridlift.layout.text_spans import group_words, make_text_spans
from gridlift.layout.words import count_glyphs_by_quadrant, find_words, mark_leaders_and_typed_rulings


@dataclass(slots=True)
class UprightPage:
    """All bboxes are in upright coordinates: those of the displayed page, rotated by `angle`."""

    page: Page
    angle: int
    bbox: Array
    """The bbox of the whole page."""
    words: Array
    text_spans: Array
    ruling_lines: RulingIndex
    shade_edges: RulingIndex

    def to_display_bboxes(self, bboxes: Array) -> list[BBox]:
        """Convert upright `bboxes` to the rounded display coordinates of the document model."""
        return list(zip(*_round_coordinates(rotate_bboxes(bboxes, -self.angle)).tolist(), strict=True))


@jit_kernel
def _round_coordinates(bboxes: Doubles2D) -> Array:
    coordinates = np.empty((4, len(bboxes)))
    for i in range(len(bboxes)):
        for side in range(4):
            coordinates[side, i] = np.rint(100 * bboxes[i, side]) / 100
    return coordinates


def read_words(page: Page) -> Array:
    """Return the words of `page`, and append rulings typed as dashes to `page.ruling_lines`."""
    typed_rulings = mark_leaders_and_typed_rulings(page.glyphs)
    if len(typed_rulings):
        page.ruling_lines = np.concatenate((page.ruling_lines, typed_rulings))
    return find_words(page.glyphs)


def count_glyphs_by_angle(words: Array) -> list[tuple[int, int]]:
    """Return (angle, glyph count) for each multiple of 90 degrees that has text, by descending count."""
    counts = count_glyphs_by_quadrant(words).tolist()
    return sorted(
        [(90 * quadrant, count) for quadrant, count in enumerate(counts) if count], key=itemgetter(1), reverse=True
    )


def make_upright_page(page: Page, words: Array, angle: int) -> UprightPage:
    rulings = build_ruling_index(rotate_bboxes(page.ruling_lines, angle))
    words, starts, stops = group_words(page.glyphs, words, angle, rulings.vertical)
    return UprightPage(
        page=page,
        angle=angle,
        bbox=_rotate_page_bbox(page.width, page.height, angle),
        words=words,
        text_spans=make_text_spans(words, starts, stops, angle),
        ruling_lines=rulings,
        shade_edges=build_ruling_index(rotate_bboxes(page.shade_edges, angle)),
    )


@lru_cache(maxsize=16)
def _rotate_page_bbox(width: float, height: float, angle: int) -> Array:
    return rotate_bboxes(np.array([[0, 0, width, height]], np.float32), angle)[0]
