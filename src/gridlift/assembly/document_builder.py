"""Assembles the blocks and tables of one source into a `Document`."""

from collections.abc import Iterable, Sequence

from gridlift.datamodel.document import Block, Document
from gridlift.datamodel.table import Table


def fill_document(document: Document, items: Sequence[Block | Table], page_numbers: Sequence[int]) -> Document:
    """Set the blocks, tables, title and text of `document` from `items`, and return it.

    `page_numbers` lists the extracted pages, and is empty for a format without pages.
    """
    blocks, document.tables = list_blocks(items), [item for item in items if isinstance(item, Table)]
    if page_numbers:
        from gridlift.assembly.page_blocks import assemble_page_blocks

        blocks, title = assemble_page_blocks(blocks, page_numbers, document.title)
        # The title in a PDF's metadata is often just a file name, so the printed title takes precedence.
        document.title = title or document.title
    document.blocks = blocks
    document.text = join_main_text(blocks)
    return document


def list_blocks(items: Iterable[Block | Table]) -> list[Block]:
    return [make_table_block(item) if isinstance(item, Table) else item for item in items]


def join_main_text(blocks: list[Block]) -> str:
    return "\n\n".join([block.text for block in blocks if block.is_main_text])


def make_table_block(table: Table) -> Block:
    """Return the block that represents `table` in the text: one line per row, with tabs between cells."""
    rows: list[list[str]] = []
    row_index = -1
    for cell in table.cells:
        if cell.row != row_index:
            row_index = cell.row
            rows.append(texts := [])
        texts.append(cell.text)
    lines = ["\t".join(texts).replace("\n", " ") for texts in rows]
    block = Block("table", "\n".join(lines), table=table.id)
    if table.parts:
        block.page, block.bbox = table.parts[0].page, table.parts[0].bbox
    return block
