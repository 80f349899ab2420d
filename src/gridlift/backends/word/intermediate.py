"""The intermediate representation shared by all Word formats."""

from msgspec import Struct

from gridlift.backends.word.paragraph import Paragraph
from gridlift.datamodel.document import Block, Failure
from gridlift.datamodel.table import Table
from gridlift.errors import LimitError

# The limit on nested tables. Forms use two or three levels.
MAX_NESTING_DEPTH = 32
# Indents are reported in ems and only compared with each other, so a typical font size, 10.5 points, is assumed.
TWIPS_PER_EM = 210

TRUNCATION_FAILURE = Failure(None, "the file is truncated; get a new copy")


class CellShape(Struct, frozen=True, gc=False, cache_hash=True):
    width: int = 1
    """In grid columns, or in twips if the table says so."""
    merges_up: bool = False
    merges_left: bool = False


# For content without a cell definition: one inch wide.
_UNDEFINED_SHAPE = CellShape(1440)


class IntermediateRow(Struct, gc=False):
    shapes: list[CellShape] = []
    """Rows of one definition may share this list."""
    contents: "list[list[Item]]" = []
    """Of each cell. A row without them is a definition."""
    first_edge: int = 0
    is_header: bool = False
    is_right_aligned: bool = False


class IntermediateTable(Struct):
    rows: list[IntermediateRow] = []
    uses_twips: bool = False
    placement: object = None


Item = Paragraph | IntermediateTable | Block | Table
"""A `Block` or a `Table` comes from a file that is included in the document."""


class IntermediateDocument(Struct):
    body: list[Item] = []
    headers: list[Item] = []
    footers: list[Item] = []
    properties: dict[str, str] = {}
    """`title`, `author` and `date`, where the file records them."""
    failures: list[Failure] = []
    object_prog_ids: list[str] = []
    """The OLE ProgID of each embedded object, such as `Excel.Sheet.12`."""


def check_nesting_depth(depth: int) -> None:
    if depth > MAX_NESTING_DEPTH:
        raise LimitError(f"the content is nested more than {MAX_NESTING_DEPTH} deep; flatten it in Word and save again")


def is_blank(items: list[Item]) -> bool:
    return all(isinstance(item, Paragraph) and not item.get_text().strip() for item in items)


class StoryBuilder:
    """Builds tables from the flat cell and row marks of .doc and RTF, where a row's definition may come at its end."""

    def __init__(self) -> None:
        self._depth = 0
        self._contents: list[list[Item]] = [[]]
        """Of each cell in the current row; the last cell is incomplete. At depth 0, the story is that cell."""
        self._table = IntermediateTable()
        self._outer_levels: list[tuple[IntermediateTable, list[list[Item]]]] = []

    def add_items(self, items: list[Item], depth: int, ends_cell: bool) -> None:
        if depth != self._depth:
            self._set_depth(depth)
        self._contents[-1] += items
        if ends_cell:
            self._contents.append([])

    def is_row_blank(self, depth: int) -> bool:
        """Return True if the current row at `depth` has no visible text."""
        self._set_depth(depth)
        return all(map(is_blank, self._contents))

    def end_row(self, depth: int, definition: IntermediateRow | None, placement: object = None) -> None:
        """Complete the current row with the cells of `definition`, or drop it (a deleted row) if that is None.

        A row whose `placement` on the page differs from that of the previous row starts a new table.
        """
        if depth != self._depth:
            self._set_depth(depth)
        contents, self._contents = self._contents, [[]]
        if definition is None:
            return
        if not contents[-1]:
            contents.pop()
        if len(contents) != len(shapes := definition.shapes):
            while len(contents) > len(shapes) > 0 and is_blank(contents[-1]):
                contents.pop()
            shapes = shapes[: len(contents)] + [_UNDEFINED_SHAPE] * (len(contents) - len(shapes))
        if self._table.rows and placement != self._table.placement:
            self._start_table()
        self._table.placement = placement
        self._table.rows.append(
            IntermediateRow(shapes, contents, definition.first_edge, definition.is_header, definition.is_right_aligned)
        )

    def finish_items(self) -> list[Item]:
        self._set_depth(0)
        return self._contents[0]

    def _start_table(self) -> None:
        self._table = IntermediateTable(uses_twips=True)
        self._outer_levels[-1][1][-1].append(self._table)

    def _set_depth(self, depth: int) -> None:
        check_nesting_depth(depth)
        while self._depth > depth:
            if len(self._contents) > 1:
                self.end_row(self._depth, IntermediateRow())
            # Paragraphs marked as in a table but not followed by a cell mark are plain text.
            orphan_items = self._contents[0]
            self._table, self._contents = self._outer_levels.pop()
            self._contents[-1] += orphan_items
            self._depth -= 1
        while self._depth < depth:
            self._outer_levels.append((self._table, self._contents))
            self._start_table()
            self._contents = [[]]
            self._depth += 1
