"""Reads the pages that a page selection skips, since they may state the scale or reporting date of a selected table."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy

from gridlift.datamodel.document import PageContent
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Table
from gridlift.semantics.document_context import DocumentContext
from gridlift.semantics.interpreter import Interpreter

ReadPages = Callable[[Sequence[int]], Iterable[PageContent]]
"""Extracts the pages with these numbers, in order."""

# The reporting date is on the cover, which may take this many pages.
COVER_PAGE_COUNT = 3
# The notes to the statements of a large bank, which state their scale once, are shorter than this.
MAX_LOOKBACK_PAGES = 200

# A table without a currency, a grouped number, a year or a Chinese period cannot use the context.
_CONTEXT_DEPENDENT_TEXT = compile_lazily(r"[$€£¥￥]|\d[,.\s]\d{3}\b|\b(?:19|20)\d\d\b|[本上][期年]|[期年][末初]")


class SkippedPageReader:
    def __init__(self, read_pages: ReadPages, interpreter: Interpreter) -> None:
        """`interpreter` processes the skipped pages; its output is discarded."""
        self._read_pages, self._interpreter = read_pages, interpreter
        self._next_unread_number = 1
        self._next_expected_number = 1
        """The page that the caller's context is ready for."""

    def read_context(self, page: PageContent) -> DocumentContext | None:
        """Return the context at the top of `page` if skipped pages precede it and it needs them, or else None."""
        if page.number is None:
            return None
        if page.number == self._next_expected_number:
            self._next_expected_number += 1
            return None
        if not any(isinstance(item, Table) and _needs_context(item) for item in page.items):
            return None
        numbers = [
            number
            for number in range(self._next_unread_number, page.number)
            if number <= COVER_PAGE_COUNT or number >= page.number - MAX_LOOKBACK_PAGES
        ]
        for skipped_page in self._read_pages(numbers) if numbers else ():
            self._interpreter.process_page(skipped_page)
        self._interpreter.flush_items()
        self._next_unread_number, self._next_expected_number = page.number, page.number + 1
        return deepcopy(self._interpreter.context)


def _needs_context(table: Table) -> bool:
    return any(_CONTEXT_DEPENDENT_TEXT.search(cell.text) for cell in table.cells)
