"""Splits a page into text segments, and its data tables into cells."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from turbohtml import Element

from gridlift.backends.html import columns, flat_tree, tags
from gridlift.backends.html import segment_kernels as kernels
from gridlift.backends.html import segments as flags
from gridlift.backends.html.containers import build_containers
from gridlift.backends.html.footnotes import MAX_NOTE_SEGMENTS, read_note_label
from gridlift.backends.html.icon_cells import read_labelled_checkbox
from gridlift.backends.html.inline_markup import InlineMarkup
from gridlift.backends.html.list_markers import compute_list_markers
from gridlift.backends.html.segments import Footnote, MarkupCell, MarkupTable, SegmentedPage, TextSegment
from gridlift.backends.html.style_sheets import parse_inline_style
from gridlift.backends.html.tables import build_table_segments
from gridlift.backends.table_builder import check_gap_count
from gridlift.datamodel.array_types import Array
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.errors import LimitError
from gridlift.jit import jit_kernel

_INDENT = compile_lazily(
    r"(?:padding-left|margin-left|text-indent)\s*:\s*(-?\d{1,4}(?:\.\d+)?)(px|pt|em)", re.IGNORECASE
)
_UNITS_PER_EM = {"px": 16, "pt": 12, "em": 1}
# Superscript text that cannot be confused with a digit is left unconverted: [1], 2nd and whole phrases.
_PLAIN_SUPERSCRIPT = compile_lazily(r"\s*(?:[\[\]]|(?:st|nd|rd|th)\s*$|.*[^\W\d]{4})")

DataTablePredicate = Callable[[MarkupTable, list[TextSegment]], bool]


def segment_page(body: Element, is_data_table: DataTablePredicate) -> SegmentedPage:
    """Split `body` into segments. A table that satisfies `is_data_table` becomes one segment; others are containers."""
    tree = flat_tree.flatten_tree(body)
    _read_rare_attributes(tree)
    if (raw := kernels.split_segments(tree)) is None:
        raise LimitError(f"elements are nested more than {kernels.MAX_DEPTH} deep; close the page's unclosed tags")
    markup = InlineMarkup(tree.nodes, raw.text, raw.parts)
    reader = _EventReader(tree.nodes, _build_segments(raw, markup), markup, is_data_table)
    reader.read_events(raw.events)
    segments, fields, hint_ranges = reader.segments, raw.segments, raw.hint_ranges
    if reader.replaced_ranges:
        fields, hint_ranges = _collect_fields(segments, fields), reader.remap_ranges(hint_ranges)
    containers = build_containers(len(segments), hint_ranges)
    return SegmentedPage(segments, fields, tree.hints, hint_ranges, containers, reader.images, reader.footnotes, markup)


def _read_rare_attributes(tree: flat_tree.FlatTree) -> None:
    """Set the flags of inline elements from their `style`, and the marks of check boxes."""
    for index in _find_rare_elements(tree.elements).tolist():
        node = tree.nodes[index]
        if (tag := node.tag) == "input":
            tree.elements["mark"][index] = ord(read_labelled_checkbox(node) or "\0")
            continue
        inline_flags = parse_inline_style(node.attr("style") or "")
        if (inline_flags & flags.SUPERSCRIPT or tag == "sup") and _PLAIN_SUPERSCRIPT.match(node.text[:20]):
            inline_flags |= flags.PLAIN_SUPERSCRIPT
        if inline_flags:
            tree.elements["flags"][index] |= inline_flags


@jit_kernel
def _find_rare_elements(elements: flat_tree.Elements) -> Array:
    indices, count = np.empty(len(elements), np.int64), 0
    for i in range(len(elements)):
        element, indices[count] = elements[i], i
        is_styled = element["attributes"] & flat_tree.HAS_STYLE or element["flags"] & flags.SUPERSCRIPT
        is_checkbox = element["attributes"] & flat_tree.IS_CHECKBOX and element["kind"] == tags.CONTROL
        if is_checkbox or (is_styled and element["kind"] < tags.BLOCK):
            count += 1
    return indices[:count]


def _build_segments(raw: kernels.RawSegments, markup: InlineMarkup) -> list[TextSegment]:
    fields = raw.segments[:, : columns.SHARED_COUNT].T.tolist()
    segments = list(map(TextSegment, raw.text.split("\0"), *fields, range(len(raw.segments))))
    for index in raw.segments[:, columns.NEEDS_CONVERSION].nonzero()[0].tolist():
        segment = segments[index]
        text = "".join(markup.read_spans(segment)[0]) if segment.inline_flags & flags.SCRIPT_FLAGS else segment.text
        segment.text = text.strip("\n").rstrip() if segment.style & flags.PRE else " ".join(text.split())
        raw.segments[index, columns.LENGTH] = len(segment.text)
    return segments


def _collect_fields(segments: list[TextSegment], raw_fields: Array) -> Array:
    """Return the rows of `segments`. A data table takes that of its first text."""
    fields = raw_fields[[segment.raw_index for segment in segments]]
    changed_columns = [
        columns.LENGTH,
        columns.LINK_LENGTH,
        columns.EMPHASIS_LENGTH,
        columns.CONTINUES,
        columns.IS_TABLE,
    ]
    for index, segment in enumerate(segments):
        if segment.table is not None:
            fields[index, changed_columns] = len(segment.text), segment.link_length, 0, 0, 1
    return fields


class _OpenTable(NamedTuple):
    markup: MarkupTable
    rows: list[list[MarkupCell]]
    """Of its current row group."""
    outer_row: list[MarkupCell]
    """The current row of the enclosing table."""
    first_range: int


class _EventReader:
    """Adds footnotes and list markers to the raw segments, and replaces those of each data table with one."""

    def __init__(
        self,
        nodes: list[Element],
        raw_segments: list[TextSegment],
        markup: InlineMarkup,
        is_data_table: DataTablePredicate,
    ) -> None:
        self.segments: list[TextSegment] = []
        self.images: list[tuple[int, Element]] = []
        self.footnotes: dict[str, Footnote] = {}
        self._nodes, self._raw_segments, self._markup, self._is_data_table = nodes, raw_segments, markup, is_data_table
        self._list_markers: dict[Element, dict[Element, str]] = {}
        self._open_tables: list[_OpenTable] = []
        self._gap_count = 0
        self._removed_counts = [0] * (len(raw_segments) + 1)
        """By raw index, how many segments before it the tables have removed."""
        self.replaced_ranges: list[tuple[int, int]] = []
        """The rows of the hint ranges inside each data table."""

    def read_events(self, events: Array) -> None:
        segments, raw_segments, removed_counts = self.segments, self._raw_segments, self._removed_counts
        raw_count = removed_count = 0
        row: list[MarkupCell] = []
        for event, index, raw_start, raw_end, ranges, kind, row_span, col_span, images, controls in events.tolist():
            node = self._nodes[index]
            if event == kernels.IMAGE:
                self.images.append((raw_start - removed_count, node))
                continue
            if raw_count < raw_end:
                segments += raw_segments[raw_count:raw_end]
                removed_counts[raw_count + 1 : raw_end + 1] = [removed_count] * (raw_end - raw_count)
                raw_count = raw_end
            start, end = raw_start - removed_counts[raw_start], raw_end - removed_count
            if kind >= tags.CELL:
                indent = _parse_indent(node) if end > start and not row else 0.0
                icon_parent = node if end == start and len(node) else None
                is_header = kind == tags.HEADER_CELL
                row.append(MarkupCell(start, end, is_header, row_span, col_span, images, controls, indent, icon_parent))
            elif kind == tags.ROW:
                self._open_tables[-1].rows.append(row)
                row = []
            elif kind == tags.ROW_GROUP:
                open_table = self._open_tables[-1]
                open_table.markup.row_groups.append((node.tag, open_table.rows.copy()))
                open_table.rows.clear()
            elif kind == tags.CAPTION:
                self._open_tables[-1].markup.caption_indices += range(start, end)
            elif kind == tags.TABLE:
                table, _, row, first_range = self._open_tables.pop()
                if self._replace_data_table(table, start):
                    self.replaced_ranges.append((first_range, ranges))
                    removed_count = removed_counts[raw_end] = raw_end - len(segments)
            elif event == kernels.TABLE_START:
                self._open_tables.append(_OpenTable(self._start_table(node), [], row, ranges))
                row = []
            else:
                self._read_annotation(event, index, start, raw_start)
        segments += raw_segments[raw_count:]
        removed_counts[raw_count + 1 :] = [removed_count] * (len(raw_segments) - raw_count)

    def remap_ranges(self, hint_ranges: Array) -> Array:
        """Return `hint_ranges` for the final segments, without those inside data tables."""
        is_kept = np.ones(len(hint_ranges), bool)
        for start, end in self.replaced_ranges:
            is_kept[start:end] = False
        hint_ranges = hint_ranges[is_kept]
        hint_ranges[:, :2] -= np.array(self._removed_counts)[hint_ranges[:, :2]]
        return hint_ranges

    def _read_annotation(self, kind: int, index: int, start: int, raw_start: int) -> None:
        node, segments, footnotes = self._nodes[index], self.segments, self.footnotes
        if kind == kernels.LIST_ITEM_END:
            parent = node.parent
            assert type(parent) is Element
            if parent not in self._list_markers:
                self._list_markers[parent] = compute_list_markers(parent)
            segments[start].list_marker = self._list_markers[parent].get(node, "") + segments[start].list_marker
        elif kind == kernels.NOTE_ID:
            if (footnote := footnotes.get(node.attr("id") or "")) and len(segments) - start <= MAX_NOTE_SEGMENTS:
                for segment in segments[start:]:
                    segment.footnote = footnote
        elif raw_start < len(self._raw_segments):
            segment = self._raw_segments[raw_start]
            if kind == kernels.NOTE_ANCHOR:
                segment.footnote = footnotes.get(node.attr("id") or node.attr("name") or "") or segment.footnote
            elif not segment.footnote and (label := read_note_label(node)):
                footnotes.setdefault((node.attr("href") or "")[1:], Footnote(label))
                self._markup.note_links.add(index)

    def _start_table(self, node: Element) -> MarkupTable:
        if self._open_tables:
            self._open_tables[-1].markup.nested_table_count += 1
        hints = " ".join(node.attr(name) or "" for name in ("class", "id", "role", "summary"))
        return MarkupTable(hints, node.attr("border") not in (None, "0"), len(self.images))

    def _replace_data_table(self, table: MarkupTable, start: int) -> bool:
        """Return whether `table` is a data table, and has replaced the segments from `start`."""
        if start == len(self.segments) or not self._is_data_table(table, self.segments):
            return False
        self.segments[start:] = build_table_segments(table, self.segments, start)
        del self.images[table.image_index :]
        self._gap_count += table.gap_count
        check_gap_count(self._gap_count)
        return True


def _parse_indent(cell: Element) -> float:
    block = cell.select_one("p,div")
    return max(_sum_indents(cell.attr("style")) + _sum_indents(None if block is None else block.attr("style")), 0.0)


@lru_cache(maxsize=256)
def _sum_indents(css: str | None) -> float:
    return sum(float(size) / _UNITS_PER_EM[unit.lower()] for size, unit in _INDENT.findall(css or ""))
