"""Represents a page as a flat list of text segments, with its elements as index ranges over that list."""

from typing import TYPE_CHECKING

from msgspec import Struct
from turbohtml import Element

from gridlift.backends import inlines
from gridlift.backends.html.containers import Containers
from gridlift.datamodel.array_types import Array
from gridlift.datamodel.table import Table

if TYPE_CHECKING:
    from gridlift.backends.html.inline_markup import InlineMarkup

# Bit flags of `TextSegment.style`, one per type of enclosing element. The lowest three bits hold the heading level.
LEVEL_MASK = 7
BOLD, ITALIC, CODE, LINK = inlines.BOLD, inlines.ITALIC, inlines.CODE, inlines.LINK
SUPERSCRIPT, SUBSCRIPT, MATH, NOTE_REFERENCE = (
    inlines.SUPERSCRIPT, inlines.SUBSCRIPT, inlines.MATH, inlines.NOTE_REFERENCE,
)  # fmt: skip
PRE, LIST_ITEM, PARAGRAPH, QUOTE, CAPTION, CELL, CONTROL, ASIDE, ARTICLE, DEFINITION_LIST = (
    2 * NOTE_REFERENCE << bit for bit in range(10)
)
STYLED_BOLD, STYLED_ITALIC, PLAIN_SUPERSCRIPT, OWN_LINE = (2 * DEFINITION_LIST << bit for bit in range(4))
"""Emphasis from CSS, which is no input of the classifier; raised text that is not converted; `display: block`."""
SCRIPT_FLAGS = SUPERSCRIPT | SUBSCRIPT
TEXT_FLAGS = inlines.INLINE_MASK | STYLED_BOLD | STYLED_ITALIC


class ListItem(Struct, gc=False, eq=False):
    """An `li`, `dt` or `dd` element."""

    tag: str
    parent: "ListItem | None"


class Footnote(Struct, gc=False, eq=False):
    """The target of a note reference."""

    label: str


class TextSegment(Struct, gc=False):
    """Text that a browser renders on a new line, or one data table."""

    text: str
    style: int
    link_length: int
    """The number of characters inside links."""
    continues_previous: int
    """1 if a single line break separates it from the previous segment."""
    list_item: int
    """The index of the innermost enclosing `li`, `dt` or `dd` among the elements, or 0."""
    inline_flags: int
    """The TEXT_FLAGS that any of its text has."""
    first_part: int
    end_part: int
    """The range from which `InlineMarkup` reads its spans."""
    raw_index: int
    """Its index before data tables replaced the segments of their cells."""
    table: Table | None = None
    list_marker: str = ""
    """The number of the list item that starts here, with a trailing space."""
    footnote: Footnote | None = None


class SegmentedPage(Struct):
    segments: list[TextSegment]
    fields: Array
    """A row for each segment; see `columns.py`."""
    hints: Array
    """The code points of the tag, class and id of each element."""
    hint_ranges: Array
    """In post-order, the elements that enclose whole segments, and the first ones inside each; see `containers.py`."""
    containers: Containers
    images: list[tuple[int, Element]] = []
    """Each `img` outside data tables, with the number of segments that precede it."""
    footnotes: dict[str, Footnote] = {}
    """By element id."""
    markup: "InlineMarkup | None" = None


class MarkupCell(Struct, gc=False):
    """A `td` or `th` element that contains `segments[start:end]`."""

    start: int
    end: int
    is_header: bool
    row_span: int
    col_span: int
    image_count: int
    control_count: int
    indent: float
    icon_parent: Element | None
    """The cell, if it has child nodes but no text."""


class MarkupTable(Struct):
    """A `table` element before it is classified as a data table or a layout table."""

    hints: str
    has_border: bool
    image_index: int
    """The number of images that precede it."""
    row_groups: list[tuple[str, list[list[MarkupCell]]]] = []
    """The tag and rows of each `thead`, `tbody` and `tfoot`."""
    caption_indices: list[int] = []
    """The segment indices of the caption."""
    nested_table_count: int = 0
    gap_count: int = 0
    """Grid positions that no cell covers. Set only for a data table."""
