"""Converts the selected segments of a page to blocks."""

from itertools import compress, count

from gridlift.backends.html import segments as flags
from gridlift.backends.html.footnotes import measure_leading_mark
from gridlift.backends.html.images import resolve_url
from gridlift.backends.html.segments import Footnote, ListItem, SegmentedPage, TextSegment
from gridlift.backends.inlines import build_inlines
from gridlift.datamodel.document import CODE_FONT, Block, Inline
from gridlift.datamodel.table import Table


def build_items(
    page: SegmentedPage, keep: list[bool], base_url: str, figures: dict[int, list[Block]]
) -> list[Block | Table]:
    """Return the blocks and tables of the kept segments. `figures` go before the segment that their key indexes."""
    segments, builder = page.segments, _BlockBuilder(page, keep, base_url)
    items: list[Block | Table] = []
    lines: list[TextSegment] = []
    for index in sorted({*compress(count(), keep), *figures, len(keep)}):
        is_kept = index < len(keep) and keep[index]
        if lines and not (is_kept and keep[index - 1] and segments[index].continues_previous):
            items.append(lines[0].table or builder.build_block(lines))
            lines = []
        if index in figures:
            items += figures[index]
        if is_kept:
            lines.append(segments[index])
    return items


class _BlockBuilder:
    def __init__(self, page: SegmentedPage, keep: list[bool], base_url: str) -> None:
        self._base_url, self._markup = base_url, page.markup
        kept_notes = {segment.footnote for segment in compress(page.segments, keep)} if page.footnotes else set()
        self._notes = {f"#{name}": note for name, note in page.footnotes.items() if note in kept_notes}
        self._started_notes: set[Footnote] = set()
        self._item_levels: dict[ListItem | None, int] = {}
        """The depth of each list item that has a block. 0 for a panel, such as a post or a card, which is no item."""

    def build_block(self, lines: list[TextSegment]) -> Block:
        first_line = lines[0]
        style = first_line.style
        if style & flags.PRE:
            block = Block("paragraph", "\n".join([line.text for line in lines]), font=CODE_FONT)
        else:
            block = self._join_lines(lines)
        if level := style & flags.LEVEL_MASK:
            block.kind, block.level = "heading", level
            block.inlines = [inline for inline in block.inlines if inline.kind != "bold"]
        elif style & flags.CAPTION:
            block.kind = "caption"
        elif first_line.footnote:
            self._mark_footnote(block, first_line.footnote)
            return block
        elif style & flags.QUOTE:
            block.role = "quote"
        if first_line.list_item and self._markup:
            self._mark_list_item(block, self._markup.get_list_item(first_line))
        if block.inlines and block.kind == "paragraph" and _is_formula(block):
            block.kind = "formula"
        return block

    def _join_lines(self, lines: list[TextSegment]) -> Block:
        block = Block("paragraph", "\n".join([line.list_marker + line.text for line in lines]))
        offset = 0
        for line in lines:
            offset += len(line.list_marker)
            if line.inline_flags and self._markup:
                inlines = build_inlines(block.text, *self._markup.read_spans(line), str.strip, offset)
                block.inlines += [inline for inline in inlines if inline.target is None or self._resolve_target(inline)]
            offset += len(line.text) + 1
        return block

    def _resolve_target(self, inline: Inline) -> bool:
        """Replace the `href` in the target of `inline`. Return False for a link that leads to no other content."""
        href = (inline.target or "").strip()
        if inline.kind == "footnote_reference":
            note = self._notes.get(href)
            inline.kind, inline.target = (inline.kind, note.label) if note else ("superscript", None)
        elif inline.kind == "link":
            if not href or href.startswith(("#", "javascript:")):
                return False
            inline.target = resolve_url(self._base_url, href)
        return True

    def _mark_footnote(self, block: Block, note: Footnote) -> None:
        block.kind, block.role = "note", "footnote"
        if note not in self._started_notes:
            self._started_notes.add(note)
            block.label = note.label
            if length := measure_leading_mark(block.text, note.label):
                inlines = [inline for inline in block.inlines if inline.start >= length]
                block.inlines = [Inline("footnote_reference", 0, length, note.label), *inlines]

    def _mark_list_item(self, block: Block, item: ListItem) -> None:
        if is_first_block := item not in self._item_levels:
            is_panel = block.kind != "paragraph"
            self._item_levels[item] = 0 if is_panel else self._get_level(item.parent) + 1
        if (level := self._item_levels[item]) and block.kind == "paragraph":
            block.list_level = level
            if item.tag != "li":
                block.role = "term" if item.tag == "dt" else "definition"
            elif is_first_block:
                block.kind, block.role = "list", None

    def _get_level(self, item: ListItem | None) -> int:
        if item and item.tag == "dd" and item not in self._item_levels:  # It starts with a nested list.
            return self._get_level(item.parent) + 1
        return self._item_levels.get(item, 0)


def _is_formula(block: Block) -> bool:
    first_inline = block.inlines[0]
    return first_inline.kind == "math" and first_inline.start == 0 and not block.text[first_inline.end :].strip(" .,;")
