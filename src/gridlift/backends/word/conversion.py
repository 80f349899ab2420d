"""Converts the intermediate representation of a Word file to blocks and tables."""

from collections.abc import Iterator

from gridlift.backends.figures import is_icon_label, is_icon_size
from gridlift.backends.inlines import BOLD, CODE, INLINE_MASK, MATH, NOTE_REFERENCE, build_inlines
from gridlift.backends.table_builder import build_table_from_cells, check_gap_count
from gridlift.backends.word.intermediate import (
    TWIPS_PER_EM,
    IntermediateDocument,
    IntermediateTable,
    Item,
    check_nesting_depth,
)
from gridlift.backends.word.paragraph import Note, Paragraph, Picture
from gridlift.backends.word.styles import BODY_OUTLINE_LEVEL
from gridlift.backends.word.table_layout import lay_out_rows
from gridlift.datamodel.document import CODE_FONT, Block, Inline, PageContent
from gridlift.datamodel.table import Cell, Table

_Deferred = list[Note | Picture]
"""What follows the paragraph or table that contains it."""


def build_page_content(document: IntermediateDocument, pictures: list[Picture]) -> PageContent:
    """Convert `document`. Append its figures to `pictures`; the `image` of a block is an index into that list."""
    converter = _ItemConverter(pictures)
    items = [
        *_convert_headers_footers(document.headers),
        *converter.convert_items(document.body),
        *_convert_headers_footers(document.footers),
    ]
    metadata = {key: value.strip() for key, value in document.properties.items() if value.strip()}
    # The title property is often inherited from a template, so a paragraph in the title style takes precedence.
    title_property = metadata.pop("title", None)
    return PageContent(
        None, items, failures=document.failures, title=converter.title or title_property, metadata=metadata
    )


def _convert_headers_footers(items: list[Item]) -> Iterator[Block]:
    """Return headers or footers without per-section duplicates. A table in one is for layout and becomes a line."""
    texts = (
        item.text if isinstance(item, Block) else " ".join(cell.text for cell in item.cells if cell.text)
        for item in _ItemConverter([]).convert_items(items)
    )
    return (Block("furniture", text) for text in dict.fromkeys(texts) if text)


class _ItemConverter:
    def __init__(self, pictures: list[Picture]) -> None:
        self.title: str | None = None
        self._pictures = pictures
        self._gap_count = 0

    def convert_items(self, items: list[Item]) -> list[Block | Table]:
        output: list[Block | Table] = []
        deferred: _Deferred = []
        code_lines: list[str] = []
        for item in items:
            if type(item) is Paragraph:
                if not (item.fragments or item.pictures or item.notes or code_lines or deferred):
                    continue
                style = item.style
                if style.is_code_block and item.label is None:
                    code_lines.append(item.get_text())
                    deferred += [*(item.pictures or ()), *(item.notes or ())]
                    continue
                if code_lines:
                    output += _take_code_block(code_lines)
                if item.pictures and style.kind == "caption":
                    output += self._convert_deferred([*item.pictures])
                elif item.pictures:
                    deferred += item.pictures
                if item.notes:
                    deferred += item.notes
                if text := "".join(item.fragments).strip():
                    output.append(_make_block(item, text))
                    if style.is_title and not self.title:
                        self.title = text
                if not deferred or style.kind == "caption":
                    continue  # Defer the notes of a caption, so that it stays adjacent to its table.
            elif isinstance(item, IntermediateTable):
                output += _take_code_block(code_lines) + self._convert_table(item, deferred, 1)
            else:
                output += [*_take_code_block(code_lines), item]  # type: ignore[list-item]
            if deferred:
                output += self._convert_deferred(deferred)
                deferred = []
        return [*output, *_take_code_block(code_lines), *self._convert_deferred(deferred)]

    def _convert_deferred(self, deferred: _Deferred) -> Iterator[Block | Table]:
        for item in deferred:
            if isinstance(item, Note):
                yield from self._convert_note(item)
        for item in deferred:
            if isinstance(item, Picture) and not is_icon_size(item.size):
                self._pictures.append(item)
                yield Block("figure", "", label=item.description or None, image=str(len(self._pictures) - 1))

    def _convert_note(self, note: Note) -> list[Block | Table]:
        output = self.convert_items(note.items)
        blocks = [item for item in output if isinstance(item, Block) and item.text]
        for block in blocks:
            block.kind, block.role, block.level, block.list_level = "note", "footnote", None, None
        if blocks and note.mark:
            _prepend_mark(blocks[0], note)
        return output

    def _convert_table(self, table: IntermediateTable, deferred: _Deferred, depth: int) -> list[Block | Table]:
        """Return `table`, then the tables nested in it. Append the notes and pictures of its cells to `deferred`."""
        check_nesting_depth(depth)
        cells: list[Cell] = []
        nested_items: list[Block | Table] = []
        previous_row_cells: dict[int, Cell] = {}
        header_rows = 0
        for row_index, (row, layout) in enumerate(zip(table.rows, lay_out_rows(table), strict=True)):
            if row.is_header and header_rows == row_index:
                header_rows += 1
            row_cells: dict[int, Cell] = {}
            for index, col, col_span, merges_up in layout:
                # Word does not display the content of a vertically merged continuation cell.
                if merges_up and (cell := previous_row_cells.get(col)) and cell.col_span == col_span:
                    cell.row_span += 1
                else:
                    cells.append(cell := Cell(row_index, col, 1, col_span))
                    self._fill_cell(cell, row.contents[index], nested_items, deferred, depth)
                row_cells[col] = cell
            previous_row_cells = row_cells
        if not cells:
            return nested_items
        # Authors sometimes mark every row as a repeating header row.
        output_table = build_table_from_cells(cells, header_rows if header_rows < len(table.rows) else 0)
        self._gap_count += len(output_table.cells) - len(cells)
        check_gap_count(self._gap_count)
        return [output_table, *nested_items]

    def _fill_cell(
        self, cell: Cell, items: list[Item], nested_items: list[Block | Table], deferred: _Deferred, depth: int
    ) -> None:
        lines: list[str] = []
        icon_labels: list[str] = []
        for item in items:
            if type(item) is Paragraph:
                if item.notes:
                    deferred += item.notes
                if item.pictures:
                    deferred += item.pictures
                    icon_labels += [
                        p.description for p in item.pictures if is_icon_size(p.size) and is_icon_label(p.description)
                    ]
                if item.fragments and (text := "".join(item.fragments).strip()):
                    if cell.bold or not lines:
                        cell.bold = item.is_bold() if item.spans else False
                    if not lines:
                        cell.indent = _compute_indent(item)
                    lines.append(text)
                elif item.label and len(items) == 1:
                    # A column of serial numbers is often a numbered list of empty paragraphs.
                    lines.append(item.label)
            elif isinstance(item, IntermediateTable):
                nested_items += self._convert_table(item, deferred, depth + 1)
            elif isinstance(item, Block) and item.text:
                lines.append(item.text)
            else:
                nested_items.append(item)  # type: ignore[arg-type]
        if lines or icon_labels:
            cell.text = "\n".join(lines or icon_labels).replace("\t", " ")


def _take_code_block(lines: list[str]) -> list[Block | Table]:
    """Return the block that `lines` form, if any, and clear them."""
    code = "\n".join(lines).strip("\n").rstrip()
    lines.clear()
    return [Block("paragraph", code, font=CODE_FONT)] if code else []


def _make_block(paragraph: Paragraph, text: str) -> Block:
    style, label = paragraph.style, paragraph.label
    block = Block(style.kind, f"{label} {text}" if label else text)
    implied_flags = 0
    if style.outline_level < BODY_OUTLINE_LEVEL or style.is_title:
        block.kind, block.level, implied_flags = "heading", 1 if style.is_title else style.outline_level + 1, BOLD
    elif style.kind == "list" or (label is not None and style.kind == "paragraph"):
        block.kind, block.list_level = "list", max(style.list_level, style.named_list_level, 0) + 1
    elif style.role:
        block.role, block.list_level = style.role, None if style.role == "quote" else 1
    if spans := paragraph.spans:
        all_flags = 0
        for span in spans:
            all_flags |= span[1]
        if all_flags & CODE and paragraph.is_covered_by(CODE | NOTE_REFERENCE):
            implied_flags |= CODE  # A typewriter font for whole paragraphs is a document style.
        if all_flags & implied_flags:
            spans = [(index, flags & ~implied_flags, target) for index, flags, target in spans]
        if all_flags & INLINE_MASK & ~implied_flags:
            block.inlines = build_inlines(block.text, paragraph.fragments, spans, str.strip, len(label or ""))
        if all_flags & MATH and block.kind == "paragraph" and paragraph.is_covered_by(MATH):
            block.kind = "formula"
    return block


def _prepend_mark(block: Block, note: Note) -> None:
    """Start `block`, the first of `note`, with the note's mark. A custom mark is already part of the text."""
    body = block.text.removeprefix(note.mark).lstrip() if note.label == note.mark else block.text
    text = f"{note.mark} {body}"
    shift = len(text) - len(block.text)
    body_start = len(text) - len(body)
    inlines = [
        Inline(inline.kind, max(inline.start + shift, body_start), inline.end + shift, inline.target)
        for inline in block.inlines
        if inline.end + shift > body_start
    ]
    block.text, block.label = text.rstrip(), note.label
    block.inlines = [Inline("footnote_reference", 0, len(note.mark), note.label), *inlines]


def _compute_indent(paragraph: Paragraph) -> float:
    ems = (paragraph.style.left_indent + paragraph.style.first_line_indent) / TWIPS_PER_EM
    if paragraph.fragments[0][:1].isspace():
        text = paragraph.get_text()
        whitespace = text[: len(text) - len(text.lstrip())]
        ems += (len(whitespace) + whitespace.count("\u3000") + 3 * whitespace.count("\t")) / 2
    return round(ems, 2) if ems > 0 else 0.0
