"""Finds the numbered list items of a paginated document, and derives the nesting of all items from indentation."""

from gridlift.assembly.block_edits import measure_gap
from gridlift.assembly.numbering import parse_numbering
from gridlift.datamodel.document import CODE_FONT, Block
from gridlift.datamodel.lazy_pattern import compile_lazily

MIN_NESTING_INDENT = 0.9
"""In font sizes. Right-aligned numbers such as `9.` and `10.` start half a font size apart."""
MAX_NESTING_INDENT = 5.0
MAX_LIST_LEVEL = 6

_ITEM_NUMBER = compile_lazily(r"(\d\d?)[.)] ")


def mark_numbered_items(blocks: list[Block]) -> None:
    """Make each paragraph a list item if it starts like `2.`, and only list items separate it from item 1 or 3."""
    previous, next_number = None, 0
    for block in blocks:
        match = _ITEM_NUMBER.match(block.text) if block.kind in ("paragraph", "list") else None
        if match and block.font != CODE_FONT:
            if previous and int(match[1]) == next_number:
                previous.kind = block.kind = "list"
            previous, next_number = block, int(match[1]) + 1
        elif block.kind not in ("list", "furniture", "note"):
            previous = None


def set_list_levels(blocks: list[Block]) -> None:
    open_items: list[tuple[float, str]] = []
    """The indent and the marker type of each enclosing item."""
    previous = None
    for block in blocks:
        if block.kind != "list" or not block.bbox:
            if block.kind not in ("furniture", "note"):
                open_items.clear()
            continue
        numbering = parse_numbering(block.text)
        x0, marker = block.bbox[0], numbering.scheme if numbering else "" if block.text[0].isalnum() else block.text[0]
        tolerance = MIN_NESTING_INDENT * (block.size or 0.0)
        is_new_column = previous and (previous.continuations or measure_gap(previous, block) is None)
        if open_items and is_new_column and all(abs(indent - x0) > tolerance for indent, _ in open_items):
            # The margin has moved, unless the item starts a nested list.
            sibling_indent = next((indent for indent, other in open_items if other == marker), None)
            is_nested = sibling_indent is None and 0 < x0 - open_items[-1][0] < MAX_NESTING_INDENT * (block.size or 0.0)
            shift = 0.0 if is_nested else x0 - (sibling_indent or open_items[0][0])
            open_items = [(indent + shift, other) for indent, other in open_items]
        while open_items and (x0 < open_items[-1][0] + tolerance or len(open_items) == MAX_LIST_LEVEL):
            open_items.pop()
        open_items.append((x0, marker))
        block.list_level, previous = len(open_items), block
