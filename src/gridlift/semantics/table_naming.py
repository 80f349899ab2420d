"""Gives each interpreted table its category and, if it has none, a caption.

This runs after analysis, so that a caption taken from a distant heading is no evidence for a unit or a period.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gridlift.datamodel.document import Block, Document
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Part, Table
from gridlift.semantics.pack_patterns import strip_to_letters
from gridlift.semantics.statement_periods import complete_statement_periods
from gridlift.semantics.table_titles import choose_caption, list_titles

if TYPE_CHECKING:
    from gridlift.semantics.categories import CategoryClassifier
    from gridlift.semantics.domain_packs import DomainPack

# A title block, the header and footer at a page break, and a few paragraphs.
_MAX_PRECEDING_BLOCKS = 12
# In pages. A footer may overflow onto a page of its own between two parts of a table.
_MAX_PAGE_DISTANCE = 2

# A link anchor in a printed filing detaches the last letter of a title: `Balance Shee t`.
_DETACHED_LETTER = compile_lazily(r"(?<=[a-z]{3}) (?=[b-z]$)")
_FINANCE_TITLE_PREFILTER = compile_lazily(
    r"statement|balancesheet|lossaccount|表(?<=[负負状狀利损損收流变變][债債况況润潤益量动動]表)"
)
"""Every caption of the finance pack matches this. The pack is loaded only for a document that has such a title."""


def name_tables(items: Iterable[Block | Table], pack: "DomainPack | None") -> Iterator[Block | Table]:
    """Yield `items`, the blocks and tables of one document. The categories of `pack` precede the built-in ones."""
    namer = _TableNamer(pack)
    for item in items:
        if isinstance(item, Table):
            namer.name_table(item)
            complete_statement_periods(item)
        elif item.text:
            namer.read_block(item)
        yield item


def add_categories(document: Document, pack: "DomainPack") -> None:
    """Give the categories of `pack` to the tables that have none, as if `document` had been extracted with it."""
    if not pack.rules.categories:
        return
    namer, tables = _TableNamer(pack), {table.id: table for table in document.tables}
    for block in document.blocks:
        if table := tables.get(block.table or ""):
            namer.name_table(copy := replace(table))
            table.category = table.category or copy.category
        elif block.text:
            namer.read_block(block)


def _are_adjacent(earlier_page: int | None, page: int | None) -> bool:
    return (page or 0) - (earlier_page or 0) <= _MAX_PAGE_DISTANCE


def _create_classifier(pack: "DomainPack | None") -> "CategoryClassifier":
    """Return a classifier for the categories of `pack` or, without one, for those of the finance pack."""
    from gridlift.semantics.categories import CategoryClassifier
    from gridlift.semantics.category_rules import load_finance_rules

    return (
        CategoryClassifier(pack.rules) if pack else CategoryClassifier(load_finance_rules(), _FINANCE_TITLE_PREFILTER)
    )


class _TableNamer:
    def __init__(self, pack: "DomainPack | None") -> None:
        self._pack = pack
        self._classifiers: list[CategoryClassifier] = []
        self._needs_finance_rules = True
        if pack and pack.rules.categories:
            self._classifiers.append(_create_classifier(pack))
            self._needs_finance_rules = "balance_sheet" not in pack.rules.categories
        self._blocks: deque[Block] = deque(maxlen=_MAX_PRECEDING_BLOCKS)
        self._previous_caption: str | None = None
        self._previous_part = Part()
        self._previous_notes: list[str] = []

    def read_block(self, block: Block) -> None:
        if (not self._blocks and self._precedes_previous_part(block)) or block.text in self._previous_notes:
            return
        self._blocks.append(block)
        for classifier in self._classifiers:
            classifier.read_block(block)

    def name_table(self, table: Table) -> None:
        page = table.parts[0].page if table.parts else None
        blocks = [block for block in self._blocks if _are_adjacent(block.page, page)]
        self._blocks.clear()
        titles = list_titles(table, blocks)
        if self._needs_finance_rules and _FINANCE_TITLE_PREFILTER.search(" ".join(map(strip_to_letters, titles))):
            self._classifiers.append(_create_classifier(None))
            self._needs_finance_rules = False
        is_adjacent = _are_adjacent(self._previous_part.page, page)
        matches = [classifier.classify_table(table, titles, blocks, is_adjacent) for classifier in self._classifiers]
        table.category, title = next(filter(None, matches), (None, ""))
        title = _DETACHED_LETTER.sub("", title)
        if not title or table.number:
            title = choose_caption(table, blocks, self._previous_caption if is_adjacent else None) or ""
        if title != (table.caption or ""):
            table.context, table.caption = replace(table.context, caption=table.caption or ""), title or None
        if self._pack:
            self._pack.annotate_line_items(table)
        self._previous_caption, self._previous_notes = table.caption, table.notes
        self._previous_part = table.parts[-1] if table.parts else Part()

    def _precedes_previous_part(self, block: Block) -> bool:
        """Return whether `block` lies between the parts of the previous table, although it follows that table."""
        part = self._previous_part
        if block.page is None or part.page is None or block.bbox is None or part.bbox is None:
            return False
        return (block.page, block.bbox[3]) <= (part.page, part.bbox[1]) and block.bbox[0] < part.bbox[2]
