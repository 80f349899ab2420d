"""Interprets grids of strings as data: stitched tables, header hierarchies, typed values and checks."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from gridlift.datamodel.document import Block, Failure, PageContent
from gridlift.datamodel.table import Table
from gridlift.semantics.error_isolation import ErrorIsolator
from gridlift.semantics.interpreter import Interpreter
from gridlift.semantics.skipped_pages import ReadPages, SkippedPageReader
from gridlift.semantics.table_naming import name_tables

__all__ = ["interpret_pages"]


def interpret_pages(
    pages: Iterable[PageContent],
    *,
    stitch: bool = True,
    domain: str | Path | None = None,
    on_failure: Callable[[Failure], object] | None = None,
    read_pages: ReadPages | None = None,
) -> Iterator[Block | Table]:
    """Yield the blocks and interpreted tables of one document's `pages`, in reading order.

    `domain` is the name of a built-in pack or the path of a pack file; an invalid pack raises before any page is read.
    If `on_failure` is set, a table whose analysis raises is reported to it and yielded with text cells only.
    `read_pages` extracts pages that `pages` skips, which may state the scale or the reporting date of a later table.
    """
    pack = None
    if domain is not None:
        from gridlift.semantics.domain_packs import load_pack

        pack = load_pack(domain)
    skipped_pages = read_pages and SkippedPageReader(read_pages, Interpreter(True, None, ErrorIsolator(lambda _: None)))
    return name_tables(_iter_items(pages, Interpreter(stitch, pack, ErrorIsolator(on_failure)), skipped_pages), pack)


def _iter_items(
    pages: Iterable[PageContent], interpreter: Interpreter, skipped_pages: SkippedPageReader | None
) -> Iterator[Block | Table]:
    for page in pages:
        if skipped_pages and (context := skipped_pages.read_context(page)):
            yield from interpreter.flush_items()
            interpreter.context = context
        yield from interpreter.process_page(page)
    yield from interpreter.flush_items()
