"""A page as arrays of glyphs and ruling lines, independent of the input format."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np

from gridlift.datamodel.array_types import Array
from gridlift.datamodel.page_markup import NO_MARKUP, PageMarkup

PageCondition = Literal["native", "scanned", "garbled", "blank"]

GLYPH = np.dtype(
    [
        ("code", "i4"),
        # In glyph coordinates: the displayed page, rotated so that the glyph reads left to right.
        ("x0", "f4"),
        ("x1", "f4"),
        ("baseline", "f4"),
        ("size", "f4"),
        ("color", "i4"),
        ("tag", "i4"),  # marked-content id, or -1
        ("font", "i4"),
        ("angle", "i2"),  # writing direction, in degrees clockwise
        ("follows_space", "u1"),  # preceded by a space in the source
        ("starts_object", "u1"),  # the first glyph of a PDF text object; never set by OCR
        ("background", "u1"),
        ("status", "u1"),
        ("unmapped", "u1"),  # the font has no Unicode mapping for it
        ("is_stroked", "u1"),  # filled and stroked, which imitates bold
    ],
    align=True,
)
Glyphs = Annotated[Array, GLYPH, 1]

SHAPED_SCRIPTS = (0x0900, 0x109F)
"""The inclusive code range from Devanagari to Myanmar, with Thai: scripts that are drawn in clusters."""

BACKGROUND_PLAIN, BACKGROUND_SHADED, BACKGROUND_IMAGE = 0, 1, 2

KEPT, INVISIBLE, CLIPPED, WATERMARK, DUPLICATE, LEADER, TYPED_RULE, RUBY, COVERED, HIDDEN_LAYER, STRUCK_OUT = range(11)
GLYPH_STATUS_NAMES = (
    *("kept", "invisible", "clipped", "watermark", "duplicate", "leader", "typed rule", "ruby"),
    *("covered", "hidden layer", "struck out"),
)

BOLD, ITALIC, MONOSPACED, MATH_FONT = 1, 2, 4, 8

# In font sizes. Used for every line, because the values that fonts declare are unreliable.
ASCENT, DESCENT = 0.78, 0.2


class TaggedCell(NamedTuple):
    """A table cell from the structure tree of a tagged PDF."""

    row_span: int
    col_span: int
    tags: list[int]


TaggedTable = list[list[TaggedCell]]


@dataclass(slots=True)
class Page:
    """Bboxes are float32 rows of x0, top, x1, bottom, in points on the displayed page."""

    number: int
    width: float
    height: float
    condition: PageCondition
    glyphs: Array
    font_names: list[str]
    font_styles: Array
    ruling_lines: Array
    """Horizontal and vertical lines, as bboxes of zero thickness."""
    shade_edges: Array
    """Lines along which the background color changes."""
    curves: Array
    """Bboxes of all paths that are neither ruling lines nor rectangles."""
    image_bboxes: Array
    tagged_tables: Callable[[], list[TaggedTable]] = list
    """Loaded lazily, because it costs more than the rest of the page."""
    markup: PageMarkup = NO_MARKUP
    has_text_layer: Callable[[], bool] = bool
    """Whether the text is an invisible layer over or under an image. Lazy, because it may decode that image."""

    @property
    def byte_count(self) -> int:
        """The size of the arrays that can be large."""
        return self.glyphs.nbytes + self.ruling_lines.nbytes + self.curves.nbytes

    def count_dropped_glyphs(self) -> dict[str, int]:
        """Return the number of glyphs excluded from the text, by status. Complete only after page extraction."""
        statuses = self.glyphs["status"].copy().tobytes()
        return {
            GLYPH_STATUS_NAMES[status]: statuses.count(status)
            for status in range(1, len(GLYPH_STATUS_NAMES))
            if status in statuses
        }
