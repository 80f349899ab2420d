"""Renders blocks as GitHub Flavored Markdown: headings, lists, quotations, code, formulas, figures and footnotes."""

import re
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from os import PathLike
from pathlib import PurePath
from typing import NamedTuple
from urllib.parse import quote

from msgspec.structs import replace

from gridlift.datamodel.captions import find_figure_label
from gridlift.datamodel.document import CODE_FONT, Block, Document, Inline
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.export.footnote_index import FootnoteIndex
from gridlift.export.markdown import render_markdown_table
from gridlift.export.markdown_escaping import encode_url, escape_fragment, escape_latex, escape_line_starts
from gridlift.export.markdown_inlines import render_inlines

MAX_HEADING_LEVEL = 6
MAX_LIST_DEPTH = 8
"""Parsers limit nesting; markdown-it stops at ten lists."""
MAX_TIGHT_ITEM_LENGTH = 160
"""In characters. Longer list items read as paragraphs, so blank lines separate them."""

_BULLET = compile_lazily(r"\s*(?:[•·▪■●○◦‣⁃◆➢❖]\s*(?=\S)|[*–-]\s+(?=[^\s\d]))")
_ITEM_NUMBER = compile_lazily(r"\s*(0|[1-9]\d{0,8})([.)])\s+(?=\S)")
_NEWLINES = compile_lazily(r"\r\n?")
# Without the footnote extension, a note of one word, with or without a title, would define a link.
_LINK_DEFINITION = compile_lazily(r"(<(?:\\.|[^<>\\\n])*>(?=\s|$)|\S*)(?: *(?:\n|$)|\s+[\"'(])")

ImagePaths = Mapping[str, str | PathLike[str]]
RenderText = Callable[[Block], str]


class _OpenItem(NamedTuple):
    level: int
    indent: int
    """Of its content, in spaces."""
    next_marker: str
    """The marker that continues its list."""


def render_markdown_document(document: Document, image_paths: ImagePaths, render_text: RenderText | None = None) -> str:
    """Return the main text with its tables. `render_text` replaces the rendering of inline markup."""
    tables = {table.id: table for table in document.tables}
    footnotes = FootnoteIndex([] if render_text else document.blocks)
    writer = MarkdownWriter(footnotes, render_text)
    blocks = list_content_blocks(document)
    sections, notes = [], {}
    for index, block in enumerate(blocks):
        if block.table in tables:
            sections.append(writer.write_markdown(render_markdown_table(tables[block.table])))
        elif block.image is not None:
            sections.append(writer.write_markdown(_render_figure(blocks, index, image_paths)))
        elif not footnotes.is_cited(block):
            sections.append(writer.write_block(block))
            notes.update({id(note): note for note in footnotes.list_cited_notes(block) if footnotes.is_cited(note[0])})
    sections += map(writer.write_footnote, notes.values())
    return "".join(sections)


def list_content_blocks(document: Document) -> list[Block]:
    """Return the blocks that Markdown shows, after a heading for a title that is not among them."""
    blank_ids = {table.id for table in document.tables if not any(cell.text for cell in table.cells)}
    blocks: list[Block] = []
    for block in document.blocks:
        if block.table in blank_ids:
            continue
        if block.kind == "list" and block.list_level is None and block.font != CODE_FONT:
            blocks += _split_items(block)
        elif block.kind != "furniture" and (block.text.strip() or block.table or block.image is not None):
            blocks.append(block)
    # The headline of a web page is not one of its blocks.
    if document.title and document.title.strip() and document.title not in document.text:
        blocks.insert(0, Block("heading", document.title, level=1))
    return blocks


def _split_items(block: Block) -> Iterator[Block]:
    """Yield each line as an item: format 1 stores a list without levels in this way."""
    for line in re.finditer(r"\S.*", block.text):
        yield replace(block.slice_text(*line.span()), list_level=1)


def _render_figure(blocks: list[Block], index: int, image_paths: ImagePaths) -> str:
    figure = blocks[index]
    labels = (find_figure_label(block.text) for block in (*blocks[index + 1 : index + 2], *blocks[index - 1 : index]))
    description = " ".join((figure.label or next(filter(None, labels), "Figure")).split())
    key = figure.image or ""
    if key in image_paths:
        destination = quote(PurePath(image_paths[key]).as_posix())
    else:
        destination = encode_url(figure.image_url or "") or ""
    description = re.sub(r"^\^", r"\\^", escape_fragment(description, in_link=True))
    return f"![{description}]({destination})"


class MarkdownWriter:
    """Renders consecutive blocks. Each result starts with the separator from the previous one."""

    def __init__(self, footnotes: FootnoteIndex, render_text: RenderText | None = None) -> None:
        self._footnotes = footnotes
        self._render_text = render_text or (lambda block: render_inlines(block, footnotes.resolve_reference))
        self._previous: Block | None = None
        self._open_items: list[_OpenItem] = []

    def copy_state(self) -> "MarkdownWriter":
        """Return a writer that continues from here, without affecting this one."""
        writer = copy(self)
        writer._open_items = self._open_items.copy()
        return writer

    def write_markdown(self, markdown: str) -> str:
        """Write finished Markdown, such as a table, outside any list."""
        separator = "\n\n" if self._previous else ""
        self._previous = Block("table", "")
        self._open_items.clear()
        return separator + markdown

    def write_footnote(self, paragraphs: list[Block]) -> str:
        first, *others = paragraphs
        mark = next((i for i in first.inlines if i.kind == "footnote_reference" and i.start == 0), None)
        start = mark.end + first.text[mark.end :].startswith(". ") if mark else 0
        text = self._render_content(first.slice_text(start, len(first.text)))
        if match := _LINK_DEFINITION.match(text):
            text = f"{match[1]} <!-- -->{text[match.end(1) :]}".lstrip()
        text = "\n\n".join([text, *map(self._render_content, others)])
        return self.write_markdown(_prefix_lines(text, f"[^{self._footnotes.get_identifier(first)}]: ", " " * 4))

    def write_block(self, block: Block) -> str:
        previous, self._previous = self._previous, block
        if block.kind == "list" and block.font != CODE_FONT:
            return self._write_item(block, previous)
        separator, text = "\n\n" if previous else "", self._render_content(block)
        is_in_list = block.list_level and block.kind != "heading" and block.role not in ("term", "definition")
        while self._open_items and not (is_in_list and self._open_items[-1].level <= (block.list_level or 0)):
            self._open_items.pop()
        indent = " " * self._open_items[-1].indent if self._open_items else ""
        if block.kind == "heading":
            return separator + text
        if block.role == "quote":
            text = "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
            if previous and previous.role == "quote" and previous.list_level == block.list_level:
                separator = f"\n{indent}>\n"
        elif block.role == "definition" and previous and previous.role in ("term", "definition"):
            text = _prefix_lines(text, ": ", "  ") if block.font != CODE_FONT else text
            separator = "\n" if previous.role == "term" else separator
        return separator + _prefix_lines(text, indent, indent)

    def _write_item(self, block: Block, previous: Block | None) -> str:
        level, sibling = block.list_level or 1, None
        while self._open_items and (self._open_items[-1].level >= level or len(self._open_items) == MAX_LIST_DEPTH):
            sibling = self._open_items.pop()
        indent = self._open_items[-1].indent if self._open_items else 0
        number = _ITEM_NUMBER.match(block.text)
        marker = f"{number[1]}{number[2]} " if number else "- "
        next_marker = f"{int(number[1]) + 1}{number[2]} " if number else marker
        self._open_items.append(_OpenItem(level, indent + len(marker), next_marker))
        start = match.end() if (match := number or _BULLET.match(block.text)) else 0
        text = self._render_content(block.slice_text(start, len(block.text)) if start else block)
        if not previous:
            separator = ""
        elif sibling and sibling.next_marker != marker and sibling.next_marker[-2] == marker[-2]:
            # A viewer counts the items of a list, so a number out of sequence must start a new one.
            separator = f"\n\n{' ' * indent}<!-- -->\n\n"
        else:
            is_short = max(len(previous.text), len(block.text)) <= MAX_TIGHT_ITEM_LENGTH
            can_interrupt = sibling or not number or number[1] == "1"
            separator = "\n" if previous.kind == "list" and is_short and can_interrupt else "\n\n"
        return separator + _prefix_lines(text, " " * indent + marker, " " * (indent + len(marker)))

    def _render_content(self, block: Block) -> str:
        if block.kind == "heading":
            return "#" * min(block.level or 1, MAX_HEADING_LEVEL) + " " + " ".join(self._render_text(block).split())
        if block.font == CODE_FONT:
            # Only a font tag is rendered from the empty text.
            return f"{self._render_text(block.slice_text(0, 0))}\n\n{_render_code_block(block.text)}".lstrip("\n")
        if block.kind == "formula" and (formula := self._render_formula(block)):
            return formula
        if block.role == "term":
            block = replace(block, inlines=[Inline("bold", 0, len(block.text)), *block.inlines])
        return self._render_paragraph(block)

    def _render_paragraph(self, block: Block) -> str:
        lines = filter(None, map(str.strip, self._render_text(block).split("\n")))
        return escape_line_starts("  \n".join(lines))

    def _render_formula(self, block: Block) -> str | None:
        """Return display math for each equation of `block`, with the text around it as paragraphs."""
        sections: list[str] = []
        position = 0
        for inline in block.inlines:
            if inline.kind == "math" and inline.start >= position and (latex := escape_latex(inline.target or "")):
                sections += self._render_paragraph(block.slice_text(position, inline.start)), f"$${latex}$$"
                position = inline.end
        if not sections:
            return None
        sections.append(self._render_paragraph(block.slice_text(position, len(block.text))))
        return "\n\n".join(filter(None, sections))


def _render_code_block(code: str) -> str:
    """Return `code` in a fence longer than any of its backtick runs."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{_NEWLINES.sub(chr(10), code)}\n{fence}"


def _prefix_lines(text: str, first_prefix: str, other_prefix: str) -> str:
    first, *others = text.split("\n")
    return "\n".join([first_prefix + first, *(line and other_prefix + line for line in others)])
