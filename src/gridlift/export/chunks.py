"""Divides a document into retrieval chunks that follow its sections."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from gridlift.datamodel.chunk import DEFAULT_MAX_CHARS, Chunk, PageBBox
from gridlift.datamodel.document import CODE_FONT, Block, Document
from gridlift.datamodel.geometry import unite_bboxes
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, Table
from gridlift.errors import UsageError
from gridlift.export.footnote_index import FootnoteIndex
from gridlift.export.formatting import format_unit_line
from gridlift.export.markdown import join_markdown_table, render_paragraph, render_row, split_markdown_table
from gridlift.export.markdown_blocks import MarkdownWriter, list_content_blocks

MIN_MAX_CHARS = 50
"""Markup alone can fill a smaller chunk."""
MIN_FILL = 1 / 3
"""A paragraph is cut at the best kind of boundary that fills this much of the available room."""
MAX_LABEL_FILL = 0.05
"""Of a chunk. Less text before the title, such as `Research article`, is not a chunk of its own."""

# Lines, sentences, clauses, words, any position outside a word or a number, and any outside a number.
_BOUNDARIES = tuple(
    map(
        compile_lazily,
        (
            r"\n",
            r"[。！？][”’）]*|(?<!\bal)(?<!\b[A-Z])(?<!\b[FE][iq]g)[.!?।][\"”’)⁰¹²³⁴-⁹]*\s+(?![a-z\d])",
            r"[；，、](?!\d)|[;,]\s+(?!\d)",
            r"(?<![\d$€£¥−-])\s+|\s+(?![\d%])",
            r"[^\dA-Za-z.,$€£¥−-](?![\d%])",
            r"[^\d.,$€£¥−-](?!%)",
        ),
    )
)
_CODE_BOUNDARIES = _BOUNDARIES[0], _BOUNDARIES[3], _BOUNDARIES[-1]


def render_chunks(document: Document, max_chars: int | None) -> bytes:
    """Return the chunks of `document` as JSON Lines."""
    return msgspec.json.Encoder().encode_lines(
        build_chunks(document, DEFAULT_MAX_CHARS if max_chars is None else max_chars)
    )


def build_chunks(document: Document, max_chars: int) -> list[Chunk]:
    if not isinstance(max_chars, int) or max_chars < MIN_MAX_CHARS:
        raise UsageError(f"max_chars must be an integer of at least {MIN_MAX_CHARS}, not {max_chars!r}")
    tables = {table.id: table for table in document.tables}
    footnotes = FootnoteIndex(document.blocks)
    builder = _ChunkBuilder(document, footnotes, max_chars)
    for block in list_content_blocks(document):
        if block.table in tables:
            builder.add_table(tables[block.table])
        elif block.image is None and not footnotes.is_cited(block):
            builder.add_block(block)
    builder.end_chunk()
    return builder.chunks


class _ChunkBuilder:
    def __init__(self, document: Document, footnotes: FootnoteIndex, max_chars: int) -> None:
        self.chunks: list[Chunk] = []
        self._source, self._title = document.source, document.title
        self._footnotes, self._max_chars = footnotes, max_chars
        self._headings: list[Block] = []
        self._written_note_ids: set[int] = set()
        self._start_chunk()

    def _start_chunk(self) -> None:
        self._writer = MarkdownWriter(self._footnotes)
        self._entries: list[tuple[Block, str, list[PageBBox]]] = []
        """Each block, its Markdown and its locations."""
        self._room, self._has_body = self._max_chars, False

    def end_chunk(self) -> None:
        if self._entries:
            bboxes = [bbox for _, _, bboxes in self._entries for bbox in bboxes]
            self.chunks.append(
                Chunk(
                    "".join(markdown for _, markdown, _ in self._entries),
                    [" ".join(heading.text.split()) for heading in self._headings],
                    sorted({bbox.page for bbox in bboxes}),
                    list(dict.fromkeys(bboxes)),
                    [block.table for block, _, _ in self._entries if block.table],
                    self._source,
                )
            )
        self._start_chunk()

    def _append_entry(self, block: Block, markdown: str, bboxes: list[PageBBox]) -> None:
        self._entries.append((block, markdown, bboxes))
        self._room, self._has_body = self._room - len(markdown), self._has_body or block.kind != "heading"

    def add_block(self, block: Block) -> None:
        if block.kind == "heading":
            level = block.level or 1
            is_after_label = block.text == self._title and self._room > (1 - MAX_LABEL_FILL) * self._max_chars
            if (self._has_body and (self._headings or not is_after_label)) or (
                self._headings and (self._headings[-1].level or 1) >= level
            ):
                self.end_chunk()
            self._headings = [*(other for other in self._headings if (other.level or 1) < level), block]
        start = 0
        while start < len(block.text):
            start = self._add_text(block, start)
        for note in self._footnotes.list_cited_notes(block):
            if self._footnotes.is_cited(note[0]) and id(note) not in self._written_note_ids:
                self._written_note_ids.add(id(note))
                self._add_footnote(note)

    def _add_footnote(self, paragraphs: list[Block]) -> None:
        length = len(MarkdownWriter(self._footnotes).write_footnote(paragraphs))
        if length > self._max_chars:
            for paragraph in paragraphs:
                self.add_block(
                    replace(paragraph, inlines=[i for i in paragraph.inlines if i.kind != "footnote_reference"])
                )
            return
        if length + 2 > self._room:
            self.end_chunk()
        bboxes = [bbox for paragraph in paragraphs for bbox in _list_block_bboxes(paragraph)]
        self._append_entry(paragraphs[0], self._writer.write_footnote(paragraphs), bboxes)

    def _add_text(self, block: Block, start: int) -> int:
        """Add as much of `block` from `start` as fits, and return where the remainder starts."""
        end, is_whole = len(block.text), True
        while True:
            part = _slice_block(block, start, end) if end - start <= self._room else None
            writer = self._writer.copy_state()
            markdown = writer.write_block(part) if part else ""
            prefers_new_chunk = self._has_body or self._room < MIN_FILL * self._max_chars
            if part and (len(markdown) <= self._room or (end == start + 1 and not prefers_new_chunk)):
                self._writer = writer
                if part.text.strip():
                    self._append_entry(part, markdown, _list_block_bboxes(part))
                if not is_whole:
                    self.end_chunk()
                return end
            if prefers_new_chunk:
                self.end_chunk()
                continue
            limit = start + max(
                1, min((end - start) * self._room // len(markdown), end - start - 1) if part else self._room
            )
            end, is_whole = _find_cut(block, start, limit), False

    def add_table(self, table: Table) -> None:
        """Add `table` whole if it fits in a chunk, or else in parts that each repeat its caption, unit and header."""
        header, rows = split_markdown_table(table)
        block, markdown = Block("table", "", table=table.id), join_markdown_table(header, rows)
        if len(markdown) + 2 <= self._room:
            self._append_entry(block, self._writer.write_markdown(markdown), _list_table_bboxes(table, table.cells))
            return
        caption_bboxes = self._remove_caption(table)
        context = [table.caption or "", "" if (table.unit or "") in (table.caption or "") else format_unit_line(table)]
        if self._has_body:
            self.end_chunk()
        for line in filter(None, reversed(context)):
            is_shown = len(markdown) + 2 <= self._room and any(line == other.text for other, _, _ in self._entries)
            if len(line) <= MIN_FILL * self._max_chars and not is_shown:
                header = f"{render_paragraph(line)}\n\n{header}"
        cells_by_row = _group_body_cells(table)
        start = 0
        while start < len(rows) or not start:
            lines = self._take_rows(header, rows, cells_by_row, start)
            cells = [cell for row_cells in cells_by_row[start : start + len(lines)] for cell in row_cells]
            bboxes = _list_table_bboxes(table, cells) + (caption_bboxes if not start else [])
            self._append_entry(block, self._writer.write_markdown("\n".join([header, *lines])), bboxes)
            start += max(len(lines), 1)
            if start < len(rows):
                self.end_chunk()

    def _remove_caption(self, table: Table) -> list[PageBBox]:
        """Remove the caption of `table` from the end of the chunk, if the table will repeat it. Return its bboxes."""
        block, markdown, bboxes = self._entries[-1] if self._entries else (None, "", [])
        if not block or block.kind == "heading" or block.text != table.caption:
            return []
        if len(block.text) > MIN_FILL * self._max_chars:
            return []
        del self._entries[-1]
        self._room += len(markdown)
        self._has_body = any(other.kind != "heading" for other, _, _ in self._entries)
        if not self._entries:
            self._start_chunk()
        return bboxes

    def _take_rows(self, header: str, rows: list[list[str]], cells_by_row: list[list[Cell]], start: int) -> list[str]:
        """Return the lines of the rows from `start` that fit after `header`: at least one, if there is any."""
        if start >= len(rows):
            return []
        first_row = rows[start].copy()
        for cell in cells_by_row[start]:
            # A label that spans rows also applies to the rows of this part. A number is never repeated.
            if cell.row_span > 1 and cell.type in ("text", "label"):
                first_row[cell.col] = cell.text
        lines = [render_row(first_row)]
        length = len(header) + len(lines[0]) + 1
        if length + 2 > self._room:
            self.end_chunk()
        length += 2 * bool(self._entries)
        for index in range(start + 1, len(rows)):
            line = render_row(rows[index])
            if (length := length + len(line) + 1) > self._room:
                break
            lines.append(line)
        return lines


def _slice_block(block: Block, start: int, end: int) -> Block:
    if end - start == len(block.text):
        return block
    part = block.slice_text(start, end)
    # A formula that is cut would be repeated whole, so it stays plain text.
    whole_math = {i.start - start for i in block.inlines if i.kind == "math" and start <= i.start and i.end <= end}
    part.inlines = [inline for inline in part.inlines if inline.kind != "math" or inline.start in whole_math]
    if start and part.kind in ("list", "heading"):
        part.kind = "paragraph"
    return part


def _find_cut(block: Block, start: int, limit: int) -> int:
    """Return the offset, after `start` and up to `limit`, at which `block` is best cut."""
    for pattern in _CODE_BOUNDARIES if block.font == CODE_FONT else _BOUNDARIES:
        matches = pattern.finditer(block.text, start + int(MIN_FILL * (limit - start)), limit + 1)
        if ends := [match.end() for match in matches if start < match.end() <= limit]:
            return ends[-1]
    return limit


def _list_block_bboxes(block: Block) -> list[PageBBox]:
    locations = [(block.page, block.bbox), *((part.page, part.bbox) for part in block.continuations)]
    return [PageBBox(page, bbox) for page, bbox in locations if page and bbox]


def _group_body_cells(table: Table) -> list[list[Cell]]:
    """Return the cells that cover each body row."""
    rows: list[list[Cell]] = [[] for _ in range(table.n_rows)]
    for cell in table.cells:
        for row in rows[cell.row : cell.row + cell.row_span]:
            row.append(cell)
    return rows[table.header_rows :]


def _list_table_bboxes(table: Table, cells: Iterable[Cell]) -> list[PageBBox]:
    """Return the bounds of `cells` on each of their pages."""
    bboxes_by_page = defaultdict(list)
    for cell in cells:
        if cell.page and cell.bbox:
            bboxes_by_page[cell.page].append(cell.bbox)
    bboxes = [PageBBox(page, unite_bboxes(bboxes)) for page, bboxes in bboxes_by_page.items()]
    return bboxes or [PageBBox(part.page, part.bbox) for part in table.parts if part.page and part.bbox]
