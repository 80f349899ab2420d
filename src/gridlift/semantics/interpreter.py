"""Interprets the pages of a document in one pass, buffering only the table that may still continue."""

import re
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gridlift.datamodel.decimal_context import use_decimal_context
from gridlift.datamodel.document import Block, PageContent
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.margins import STITCHING_MARGIN
from gridlift.datamodel.table import Part, Table
from gridlift.semantics.cell_grid import build_grid
from gridlift.semantics.confidence import compute_confidence
from gridlift.semantics.continuation_rows import find_continuation_row
from gridlift.semantics.document_context import DocumentContext
from gridlift.semantics.error_isolation import ErrorIsolator
from gridlift.semantics.labels import detect_numbering_style
from gridlift.semantics.locale_inference import LocaleConventions
from gridlift.semantics.part_boundary import find_title_blocks, try_stitch_part
from gridlift.semantics.stitch import StitchedTable
from gridlift.semantics.stored_values import parse_sheet_cells
from gridlift.semantics.table_analysis import analyze_table
from gridlift.semantics.table_context import (
    MAX_PRECEDING_BLOCKS,
    HeadingStack,
    apply_following_blocks,
    apply_preceding_blocks,
    extract_filing_heading,
    has_continuation_marker,
    is_heading,
    parse_caption_number,
)

if TYPE_CHECKING:
    from gridlift.semantics.domain_packs import DomainPack

# No table has more notes than this, so the open table is closed after this many items.
_MAX_PENDING_ITEMS = 60
# Enough for the headers and footers of the last few pages.
_HEADER_FOOTER_HISTORY_SIZE = 12
_DEFAULT_FONT_SIZE = 10.0

_PAGE_NUMBER = compile_lazily(
    r"[-—–\s]*(?:page |第\s*)?\d+\s*页?(?:\s*(?:/|of|[,，]?\s*共)\s*\d+\s*页?)?[-—–\s]*", re.I
)
_DIGITS = compile_lazily(r"\d\d*")  # Unlike `\d+`, it starts with a set, which is searched faster.


class Interpreter:
    """The streaming state for one document."""

    def __init__(self, stitch: bool, pack: "DomainPack | None", error_isolator: ErrorIsolator) -> None:
        self._should_stitch, self._pack, self._error_isolator = stitch, pack, error_isolator
        self._conventions = LocaleConventions()
        self._outline = HeadingStack()
        self.context = DocumentContext()
        self._preceding_blocks: deque[Block] = deque(maxlen=MAX_PRECEDING_BLOCKS)
        self._table_count = 0
        self._font_size = _DEFAULT_FONT_SIZE
        self._open_table: StitchedTable | None = None
        self._last_table_page: int | None = None
        self._page_number = 0
        self._follows_skipped_page = False
        """Whether the previous page was skipped."""
        self._may_be_partial = False
        self._last_caption: str | None = None
        # Items after the open table: those between its stitched parts, and those after its last part.
        self._interleaved_items: list[Block | Table] = []
        self._pending_items: list[Block | Table] = []
        self._finished_items: list[Block | Table] = []
        self._header_footer_texts: deque[str] = deque(maxlen=_HEADER_FOOTER_HISTORY_SIZE)
        self._margin_texts: deque[str] = deque(maxlen=_HEADER_FOOTER_HISTORY_SIZE)
        self._header_footer_ids: set[int] = set()

    @use_decimal_context
    def process_page(self, page: PageContent) -> list[Block | Table]:
        """Return the items that are finished after `page`, which may include those of earlier pages."""
        self._conventions.record_page(page)
        finished_items = self._finished_items = []
        if page.number is not None:
            self._process_items(page)
            return finished_items
        # This is the whole document, so no table needs the text after the last table and its notes.
        items = page.items
        table_end = next((i + 1 for i in reversed(range(len(items))) if isinstance(items[i], Table)), 0)
        end = table_end and table_end + _MAX_PENDING_ITEMS + 1
        if end:
            self._process_items(replace(page, items=items[:end]))
        return finished_items + items[end:]

    @use_decimal_context
    def flush_items(self) -> list[Block | Table]:
        """Close the open table, and return it with the items that are buffered after it."""
        finished_items = self._finished_items = []
        self._close_table()
        return finished_items

    def _process_items(self, page: PageContent) -> None:
        run_step = self._error_isolator.run_step
        self._follows_skipped_page = page.number is not None and page.number != self._page_number + 1
        self._page_number = page.number or 0
        if self._follows_skipped_page:
            self._close_table()
            self._outline, self._last_table_page = HeadingStack(), None
            self._preceding_blocks.clear()
        self.context.read_page_margins(page)
        carried_table = self._open_table if self._should_stitch else None
        for item in (
            self._open_table and run_step(self._open_table.table, self._recover_continuation_row, page)
        ) or page.items:
            if isinstance(item, Table):
                if item.cells:
                    self._process_table(item, page)
                continue
            is_positioned = item.bbox is not None
            if is_header_footer := (is_positioned or item.kind == "furniture") and self._is_header_footer(item, page):
                item.kind = "furniture"
            if self._open_table is None:
                if not is_header_footer:
                    self._record_block(item)
                self.context.read_block(item, is_header_footer, True)
                self._finished_items.append(item)
            elif not (
                is_positioned
                and self._open_table is carried_table
                and run_step(self._open_table.table, self._try_merge_cell_continuation, item, page, is_header_footer)
            ):
                if is_header_footer:
                    self._header_footer_ids.add(id(item))
                self._pending_items.append(item)
                if len(self._pending_items) > _MAX_PENDING_ITEMS:
                    self._close_table()
        if self._open_table is not None and not (
            self._should_stitch and self._get_last_part().page == page.number is not None
        ):
            self._close_table()

    def _close_table(self, next_table: Table | None = None) -> None:
        """Finalize the open table, then the items buffered after it."""
        if self._open_table is None:
            return
        stitched_table, self._open_table = self._open_table, None
        stitched_table.finalize_cells()
        blocks = list(self._iter_pending_blocks())
        consumed_count = self._error_isolator.run_step(
            stitched_table.table, apply_following_blocks, stitched_table.table, blocks, next_table
        )
        self._finished_items.append(self._finalize_table(stitched_table, self._may_be_partial))
        self._preceding_blocks.clear()
        for block in blocks[consumed_count:]:
            self._record_block(block)
        consumed_ids = set(map(id, self._interleaved_items + blocks[:consumed_count]))
        for item in self._interleaved_items + self._pending_items:
            if isinstance(item, Table):
                item.headings = stitched_table.table.headings[:]
                self._finished_items.append(self._finalize_table(self._parse_table(item)))
            else:
                self.context.read_block(item, item.kind == "furniture", id(item) not in consumed_ids)
                self._finished_items.append(item)
        self._interleaved_items, self._pending_items = [], []
        self._header_footer_ids.clear()

    def _process_table(self, table: Table, page: PageContent) -> None:
        if self._open_table is not None and _is_nested_table(table, self._get_last_part()):
            self._pending_items.append(table)
            return
        stitched_table = self._parse_table(table)
        if (
            self._open_table
            and self._should_stitch
            and self._error_isolator.run_step(self._open_table.table, self._try_stitch, stitched_table, page)
        ):
            self._error_isolator.transfer_error(table, self._open_table.table)
            return
        self._close_table(table)
        self._open_table, stitched_table.title_blocks = stitched_table, find_title_blocks(table, page)
        self._error_isolator.run_step(table, apply_preceding_blocks, table, self._preceding_blocks)
        is_adjacent = self._last_table_page is not None and all(
            _is_marker_or_note(block) for block in self._preceding_blocks
        )
        is_next_page = self._last_table_page is not None and self._last_table_page + 1 == page.number
        starts_after_gap = (
            self._follows_skipped_page
            and self._last_table_page is None
            and not self._preceding_blocks
            and _starts_near_page_top(table, page)
        )
        self._may_be_partial = starts_after_gap or (is_next_page and is_adjacent and not self._should_stitch)
        self._last_table_page = page.number
        if table.caption not in (None, self._last_caption) and table.number is None:
            self._outline.pop_table_title(self._last_caption)
        self._last_caption = table.caption or self._last_caption
        table.headings = self._outline.get_path()
        context = self._error_isolator.run_step(table, self.context.build_table_context, table)
        table.context = context or table.context

    def _parse_table(self, table: Table) -> StitchedTable:
        grid = build_grid(table.cells)
        if table.parts and table.parts[0].sheet is not None:
            self._error_isolator.run_step(table, parse_sheet_cells, self._conventions, table.cells, grid)
        else:
            self._error_isolator.run_step(table, self._conventions.parse_cells, table.cells, grid)
        return StitchedTable(table, grid)

    def _finalize_table(self, stitched_table: StitchedTable, may_be_partial: bool = False) -> Table:
        table = stitched_table.table
        self._table_count += 1
        table.id = f"t{self._table_count}"
        self._error_isolator.run_step(table, self._analyze_table, stitched_table, may_be_partial)
        self._error_isolator.resolve_error(table)
        return table

    def _analyze_table(self, stitched_table: StitchedTable, may_be_partial: bool) -> None:
        table = stitched_table.table
        self.context.read_table(table, analyze_table(table, stitched_table.grid))
        if may_be_partial:
            # Its totals may include rows on the previous page.
            table.checks = [check for check in table.checks if check.ok or check.kind != "total"]
        if self._pack is not None:
            self._pack.annotate_table(table, stitched_table.grid)
        table.confidence = compute_confidence(table)

    def _try_stitch(self, next_table: StitchedTable, page: PageContent) -> bool:
        assert self._open_table is not None
        blocks = list(self._iter_pending_blocks())
        if not try_stitch_part(self._open_table, next_table, blocks, page, self._font_size, self._conventions):
            return False
        self._interleaved_items += self._pending_items
        self._pending_items = []
        self._header_footer_ids.clear()
        return True

    def _recover_continuation_row(self, page: PageContent) -> list[Block | Table]:
        items = page.items
        if self._open_table is None or self._get_last_part().method == "rules" or any(self._iter_pending_blocks()):
            return items
        start = next((i for i, item in enumerate(items) if not _is_page_preamble(item, page)), None)
        if start is None or self._get_last_part().page != (page.number or 0) - 1:
            return items
        continuation = find_continuation_row(items[start:], self._open_table.grid, self._conventions.notation)
        return [*items[:start], continuation[0], *items[start + continuation[1] :]] if continuation else items

    def _try_merge_cell_continuation(self, block: Block, page: PageContent, is_header_footer: bool) -> bool:
        assert self._open_table is not None
        last_part = self._get_last_part()
        if (
            last_part.page is None
            or not block.text
            or block.page != last_part.page + 1
            or not all(has_continuation_marker(other.text) for other in self._iter_pending_blocks())
            or has_continuation_marker(block.text)
        ):
            return False
        if (
            (is_header_footer and _is_in_margin(block, page, STITCHING_MARGIN))
            or block.kind == "heading"
            or _is_table_context(block)
        ):
            return False
        return self._open_table.try_merge_block(block, self._font_size, self._conventions)

    def _get_last_part(self) -> Part:
        assert self._open_table is not None
        return self._open_table.table.parts[-1] if self._open_table.table.parts else Part()

    def _iter_pending_blocks(self) -> Iterator[Block]:
        return (
            item
            for item in self._pending_items
            if isinstance(item, Block) and item.text and id(item) not in self._header_footer_ids
        )

    def _record_block(self, block: Block) -> None:
        if is_heading(block):
            self._outline.push_heading(block)
        elif heading := extract_filing_heading(block):
            self._outline.push_heading(heading)
        elif block.kind == "paragraph" and block.size:
            self._font_size = block.size
        if block.text:
            self._preceding_blocks.append(block)

    def _is_header_footer(self, block: Block, page: PageContent) -> bool:
        """Return whether `block` is a page header, footer or page number, regardless of its `kind`."""
        if block.kind == "furniture":
            self._header_footer_texts.append(_DIGITS.sub("0", block.text))
            return not _is_false_header_footer(block, page)
        if not _is_in_margin(block, page, 1.5 * STITCHING_MARGIN):
            return False
        is_header_footer = _DIGITS.sub("0", block.text) in self._header_footer_texts
        if _is_in_margin(block, page, STITCHING_MARGIN):
            is_header_footer = (
                is_header_footer or block.text in self._margin_texts or _PAGE_NUMBER.fullmatch(block.text) is not None
            )
            self._margin_texts.append(block.text)
        elif _starts_in_top_margin(block, page):
            is_header_footer = (
                is_header_footer or self._margin_texts.count(block.text) > 1
            )  # Two exhibits may have the same title.
            self._margin_texts.append(block.text)
        return is_header_footer and not _is_table_context(block)


def _is_false_header_footer(block: Block, page: PageContent) -> bool:
    """Return whether a block classified as a header or footer is a caption or unit line near the page edge."""
    if parse_caption_number(block) or has_continuation_marker(block.text):
        return True
    return not _is_in_margin(block, page, STITCHING_MARGIN) and _is_table_context(block)


def _is_table_context(block: Block) -> bool:
    return bool(parse_caption_number(block)) or detect_numbering_style(block.text) > 2 or "单位" in block.text[:4]


def _is_in_margin(block: Block, page: PageContent, margin_fraction: float) -> bool:
    bbox, margin = block.bbox, margin_fraction * max(page.height, page.width)
    return bbox is not None and (bbox[3] < margin or bbox[1] > page.height - margin > 0)


def _starts_in_top_margin(block: Block, page: PageContent) -> bool:
    """Return whether the first line of `block` is in the top margin, as in a two-line page header."""
    bbox = block.bbox
    return bbox is not None and bbox[1] + (block.size or 0.0) < STITCHING_MARGIN * max(page.height, page.width)


def _is_nested_table(table: Table, outer_part: Part) -> bool:
    part = table.parts[0] if table.parts else Part()
    if part.bbox is None or outer_part.bbox is None or part.page != outer_part.page:
        return False
    return all(
        outer_part.bbox[i] <= part.bbox[i] + 1 and part.bbox[i + 2] <= outer_part.bbox[i + 2] + 1 for i in (0, 1)
    )


def _starts_near_page_top(table: Table, page: PageContent) -> bool:
    bbox = table.parts[0].bbox if table.parts else None
    return bbox is not None and bbox[1] < 2 * STITCHING_MARGIN * page.height


def _is_page_preamble(item: Block | Table, page: PageContent) -> bool:
    return isinstance(item, Block) and (
        (item.kind == "furniture" and _is_in_margin(item, page, STITCHING_MARGIN * 0.8))
        or has_continuation_marker(item.text)
    )


def _is_marker_or_note(block: Block) -> bool:
    return has_continuation_marker(block.text) or (block.kind == "note" and not detect_numbering_style(block.text))
