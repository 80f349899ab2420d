"""Splits a flattened page into text segments. What needs the DOM or a pattern is left to `segmenter.py`, as events."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from gridlift.backends.html import character_classes as chars
from gridlift.backends.html import columns, tags
from gridlift.backends.html import flat_tree as flat
from gridlift.backends.html import segments as flags
from gridlift.backends.html.character_classes import build_character_table, classify_character, measure_stripped
from gridlift.backends.html.flat_tree import Elements, FlatTree
from gridlift.backends.html.footnotes import MAX_MARK_LENGTH
from gridlift.backends.html.tokenizer import CodePoints
from gridlift.datamodel.array_types import Array, Bytes, Ints, Ints2D
from gridlift.jit import as_runtime_int, jit_kernel, jit_subroutine

# Browsers and turbohtml flatten elements nested deeper than 512, which would silently corrupt tables.
MAX_DEPTH = 500
# Of the inline elements inside one segment.
_MAX_INNER_HINTS = 3

IMAGE, NOTE_LINK, NOTE_ANCHOR, NOTE_ID, LIST_ITEM_END, TABLE_START, TABLE_PART_END = range(7)
"""An event is one of these, an element, its first segment, and the numbers so far of segments and hint ranges. The end
of a table part also has the element's kind, row span and column span, and its numbers of images and controls."""
_EVENT_LENGTH = 10

_BLANK, _TAB, _NEWLINE = b" \t\n"
_NO_GAP, _SPACE_GAP, _CJK_GAP = range(3)
"""The white space since the last character. As in CSS, a source line break between CJK characters is no space."""
_CHECKBOX_FLAGS = flags.CELL | flags.LIST_ITEM | flags.PARAGRAPH
_ITEM_FLAGS = flags.LIST_ITEM | flags.DEFINITION_LIST

_STATE = np.dtype(
    [
        (name, "i8")
        for name in (
            *("segment_count", "part_count", "text_size", "range_count", "event_count", "inner_hint_count"),
            *("image_count", "control_count", "follows_break", "segment_start", "gap"),
        )
    ]
)
_FRAME = np.dtype(
    [
        (name, "i8")
        for name in (
            *("style", "path_id", "list_item", "link", "start", "part_count", "follows_item"),
            *("image_count", "control_count"),
        )
    ]
)
"""The context inside an open element."""
_States = Annotated[Array, _STATE, 1]
_Frames = Annotated[Array, _FRAME, 1]


class RawSegments(NamedTuple):
    text: str
    """The text of each segment, and a NUL after each."""
    segments: Array
    parts: Array
    """Each part of `text` that has one style: its start, end, inline flags, and the element of its link or equation."""
    hint_ranges: Array
    events: Array


def split_segments(tree: FlatTree) -> RawSegments | None:
    """Return None if elements are nested more than MAX_DEPTH deep."""
    size = len(tree.tokens) + 2
    segments, parts = np.empty((size, columns.COUNT), np.int64), np.empty((2 * size, 4), np.int64)
    segments[0] = 0
    ranges, events = np.empty((size, 5), np.int64), np.empty((2 * size, _EVENT_LENGTH), np.int64)
    text = np.empty(len(tree.text) + 4 * size, np.uint32)
    states, frames = np.zeros(1, _STATE), np.zeros(min(len(tree.elements), MAX_DEPTH + 1), _FRAME)
    path_slots = np.zeros(2 << len(tree.elements).bit_length(), np.int64)
    inputs = tree.elements, tree.tokens, tree.text, build_character_table()
    if not _split_tokens(*inputs, states, frames, path_slots, text, segments, parts, ranges, events):
        return None
    segment_count, part_count, text_size, range_count, event_count, *_ = states.item()
    return RawSegments(
        decode_code_points(text[:text_size]),
        segments[:segment_count],
        parts[:part_count],
        ranges[:range_count],
        events[:event_count],
    )


def decode_code_points(code_points: Array) -> str:
    return str(code_points.data, "utf-32-le", "surrogatepass")


@jit_kernel
def _split_tokens(
    elements: Elements,
    tokens: Ints2D,
    source: CodePoints,
    classes: Bytes,
    states: _States,
    frames: _Frames,
    path_slots: Ints,
    text: CodePoints,
    segments: Ints2D,
    parts: Ints2D,
    ranges: Ints2D,
    events: Ints2D,
) -> bool:
    """The row of `segments` after the last complete one accumulates the current segment."""
    state, depth, position, index, may_have_notes = states[0], 0, 0, 0, False
    while index < len(tokens):
        token, value = tokens[index, 0], tokens[index, 1]
        index += 1
        frame, segment = frames[depth], segments[state["segment_count"]]
        style, part_count = frame["style"], state["part_count"] - segment[columns.FIRST_PART]
        if token == flat.TEXT:
            start, position, frame["follows_item"] = position, value, 0
            length = measure_stripped(source, start, value, classes)
            if part_count or length or style & flags.PRE:
                _start_segment(segment, part_count, frame, depth)
                segment[columns.LINK_LENGTH] += length if style & flags.LINK else 0
                segment[columns.EMPHASIS_LENGTH] += length if style & (flags.BOLD | flags.ITALIC) else 0
                _append_text(state, segment, parts, text, source[start:value], classes, style, frame["link"])
            continue
        element = elements[value]
        kind, attributes = element["kind"], element["attributes"]
        is_block = tags.BLOCK <= kind <= tags.HEADER_CELL
        if token == flat.END_TAG:
            if is_block or style & flags.OWN_LINE:
                if part_count:
                    _flush_segment(state, segments, text, frame)
                state["follows_break"] = not is_block and (part_count > 0 or state["follows_break"] > 0)
            segment, start, depth = segments[state["segment_count"]], frame["start"], depth - 1
            part_count = state["part_count"] - segment[columns.FIRST_PART]
            if kind >= tags.TABLE:
                _add_table_part(state, events, element, value, frame)
            if state["segment_count"] == start:
                if part_count > frame["part_count"] and state["inner_hint_count"] < _MAX_INNER_HINTS:
                    state["inner_hint_count"] += 1
                    _add_range(state, ranges, start, start + 1, element["hint_start"], element["class_end"], frame)
            elif not (part_count or frame["part_count"]):
                if elements[element["parent"]]["kind"] == tags.LIST and element["flags"] & flags.LIST_ITEM:
                    _add_event(state, events, as_runtime_int(LIST_ITEM_END), value, start)
                if may_have_notes and attributes & flat.HAS_ID:
                    _add_event(state, events, as_runtime_int(NOTE_ID), value, start)
                end = state["segment_count"]
                _add_range(state, ranges, start, end, element["hint_start"], element["hint_end"], frame)
            continue

        segment[columns.ELEMENT_COUNT] += 1
        content = source[element["text_start"] : element["text_end"]]
        is_empty = element["end_token"] == index
        if kind > tags.HEADER_CELL or (
            is_empty and not (is_block and (part_count or state["follows_break"] or kind >= tags.TABLE))
        ):
            index, position = element["end_token"] + 1, element["text_end"]
            if kind == tags.IMAGE:
                state["image_count"] += 1
                segment[columns.IMAGE_COUNT] += 1
                if not style & (flags.ASIDE | flags.CONTROL):
                    _add_event(state, events, as_runtime_int(IMAGE), value, state["segment_count"] + (part_count > 0))
            elif kind > tags.HEADER_CELL:
                _read_leaf(state, segments, parts, text, content, classes, element, value, frame, depth)
            continue
        if depth == MAX_DEPTH:
            return False
        inner, own_flags = frames[depth + 1], as_runtime_int(element["flags"])
        inner["path_id"], inner["list_item"], inner["link"] = frame["path_id"], frame["list_item"], frame["link"]
        style &= ~flags.OWN_LINE
        if is_block:
            if part_count:
                _flush_segment(state, segments, text, frame)
            state["follows_break"] = 0
            inner["path_id"] = _find_path_id(path_slots, frame["path_id"], element["path_key"])
            style &= ~flags.LEVEL_MASK if own_flags & flags.LEVEL_MASK else -1
            if own_flags & _ITEM_FLAGS:
                inner["list_item"] = value
            inner["image_count"], inner["control_count"] = state["image_count"], state["control_count"]
            if kind == tags.TABLE:
                _add_event(state, events, as_runtime_int(TABLE_START), value, state["segment_count"])
        else:
            # Adjacent links, or spans with a class, are assumed to be separated by CSS.
            is_item = kind == tags.ANCHOR or (attributes & flat.HAS_CLASS > 0 and not style & (flags.PRE | flags.CELL))
            if is_item and frame["follows_item"] and part_count and _starts_word(state, parts, text, content, classes):
                _append_character(state, segment, parts, text, as_runtime_int(_BLANK), classes)
            frame["follows_item"] = is_item
            if kind == tags.ANCHOR:
                if may_have_notes and not part_count and attributes & (flat.HAS_ID | flat.HAS_NAME):
                    _add_event(state, events, as_runtime_int(NOTE_ANCHOR), value, state["segment_count"])
                if attributes & flat.HAS_HREF:
                    own_flags, inner["link"] = own_flags | flags.LINK, value
                length = measure_stripped(content, as_runtime_int(0), len(content), classes)
                if attributes & flat.HAS_FRAGMENT_HREF and 0 < length <= MAX_MARK_LENGTH:
                    may_have_notes = True
                    _add_event(state, events, as_runtime_int(NOTE_LINK), value, state["segment_count"])
            own_flags |= flags.BOLD if own_flags & flags.STYLED_BOLD and style & flags.CELL else 0
            own_flags &= ~flags.OWN_LINE if style & (flags.PRE | flags.LEVEL_MASK) else -1
            if own_flags & flags.OWN_LINE and part_count:
                _flush_segment(state, segments, text, frame)
                state["follows_break"] = 1
        inner["style"], inner["start"], inner["follows_item"] = style | own_flags, state["segment_count"], 0
        inner["part_count"] = state["part_count"] - segments[state["segment_count"], columns.FIRST_PART]
        depth += 1
    _flush_segment(state, segments, text, frames[0])
    return True


@jit_subroutine
def _read_leaf(
    state: Array,
    segments: Array,
    parts: Array,
    text: Array,
    content: Array,
    classes: Array,
    element: Any,
    element_index: int,
    frame: Array,
    depth: int,
) -> None:
    """Read a line break, a form control or an equation."""
    kind, style, segment_count = element["kind"], frame["style"], state["segment_count"]
    if kind == tags.LINE_BREAK and style & (flags.PRE | flags.LEVEL_MASK):
        segment = segments[segment_count]
        _start_segment(segment, state["part_count"] - segment[columns.FIRST_PART], frame, depth)
        _append_character(
            state, segment, parts, text, as_runtime_int(_NEWLINE if style & flags.PRE else _BLANK), classes
        )
        return
    is_display = kind == tags.EQUATION and element["attributes"] & flat.HAS_DISPLAY > 0
    if kind == tags.LINE_BREAK or is_display:
        _flush_segment(state, segments, text, frame)
        state["follows_break"] = not is_display and state["segment_count"] > segment_count
    segment = segments[state["segment_count"]]
    part_count = state["part_count"] - segment[columns.FIRST_PART]
    if kind == tags.CONTROL:
        count = not element["attributes"] & flat.IS_HIDDEN_INPUT
        state["control_count"] += count
        segment[columns.CONTROL_COUNT] += count
        # Elsewhere a check box usually toggles a menu or a tab, and is not displayed.
        if style & _CHECKBOX_FLAGS and element["mark"]:
            _start_segment(segment, part_count, frame, depth)
            for character in (as_runtime_int(_BLANK), as_runtime_int(element["mark"]), as_runtime_int(_BLANK)):
                _append_character(state, segment, parts, text, character, classes)
    elif kind == tags.EQUATION:
        _start_segment(segment, part_count, frame, depth)
        if (
            part_count
            and _classify_last(state, parts, text, classes) & _classify_first(content, classes) & chars.DECIMAL
        ):
            _append_character(state, segment, parts, text, as_runtime_int(_BLANK), classes)
        _append_text(state, segment, parts, text, content, classes, as_runtime_int(flags.MATH), element_index)
        if is_display:
            _flush_segment(state, segments, text, frame)


@jit_subroutine
def _start_segment(segment: Array, part_count: int, frame: Array, depth: int) -> None:
    if not part_count:
        segment[columns.STYLE], segment[columns.DEPTH], segment[columns.PATH_ID] = (
            frame["style"],
            depth,
            frame["path_id"],
        )


@jit_subroutine
def _append_text(
    state: Any, segment: Array, parts: Array, text: Array, content: Array, classes: Array, style: int, target: int
) -> None:
    """Add a part. As in a browser, invisible characters are dropped, and white space is collapsed outside `pre`."""
    start = size = state["text_size"]
    gap, spaces = state["gap"], 0 if segment[columns.STYLE] & flags.PRE else chars.SPACE
    is_gap_inherited, is_visible = gap != _NO_GAP, segment[columns.IS_VISIBLE]
    for character in content:
        character_class = classify_character(character, classes)
        if character_class & spaces:
            if gap == _NO_GAP:
                follows_cjk = (
                    is_visible and character == _NEWLINE and classify_character(text[size - 1], classes) & chars.CJK
                )
                gap = _CJK_GAP if follows_cjk else _SPACE_GAP * is_visible
            elif character != _BLANK and character != _TAB:
                gap = _SPACE_GAP
        elif not character_class & chars.INVISIBLE:
            if gap:
                if gap == _SPACE_GAP or not character_class & chars.CJK:
                    text[size] = _BLANK
                    size += 1
                    if is_gap_inherited:
                        parts[state["part_count"] - 1, 1] = start = size
                gap, is_gap_inherited = _NO_GAP, False
            text[np.uint64(size)] = character
            size += 1
            is_visible |= not character_class & chars.SPACE
    part = parts[state["part_count"]]
    part[0], part[1], part[2], part[3] = start, size, style if style & flags.TEXT_FLAGS else 0, target
    segment[columns.INLINE_FLAGS] |= style & flags.TEXT_FLAGS
    segment[columns.IS_VISIBLE] = is_visible
    state["text_size"], state["part_count"], state["gap"] = size, state["part_count"] + 1, gap


@jit_subroutine
def _append_character(state: Array, segment: Array, parts: Array, text: Array, character: int, classes: Array) -> None:
    text[-1] = character
    _append_text(state, segment, parts, text, text[-1:], classes, as_runtime_int(0), as_runtime_int(0))


@jit_subroutine
def _flush_segment(state: Array, segments: Array, text: Array, frame: Array) -> None:
    """Complete the current segment, or discard its text if that is invisible, and start a new one."""
    segment, following = segments[state["segment_count"]], segments[state["segment_count"] + 1]
    if segment[columns.IS_VISIBLE]:
        for column in range(columns.COUNT):
            following[column] = 0
        segment[columns.CONTINUES], segment[columns.LIST_ITEM] = state["follows_break"], frame["list_item"]
        segment[columns.END_PART] = following[columns.FIRST_PART] = state["part_count"]
        segment[columns.LENGTH] = state["text_size"] - state["segment_start"]
        segment[columns.NEEDS_CONVERSION] = (
            segment[columns.INLINE_FLAGS] & flags.SCRIPT_FLAGS | segment[columns.STYLE] & flags.PRE
        )
        text[state["text_size"]] = 0
        state["text_size"] = state["segment_start"] = state["text_size"] + 1
        state["segment_count"] += 1
    else:
        segment[columns.LINK_LENGTH] = segment[columns.EMPHASIS_LENGTH] = segment[columns.INLINE_FLAGS] = 0
        state["part_count"], state["text_size"] = segment[columns.FIRST_PART], state["segment_start"]
        state["range_count"] -= state["inner_hint_count"]
    state["inner_hint_count"] = state["gap"] = 0


@jit_subroutine
def _add_event(state: Array, events: Array, kind: int, element_index: int, start: int) -> None:
    event = events[state["event_count"]]
    event[0], event[1], event[2], event[3] = kind, element_index, start, state["segment_count"]
    event[4], state["event_count"] = state["range_count"], state["event_count"] + 1
    for column in range(5, _EVENT_LENGTH):
        event[column] = 0


@jit_subroutine
def _add_table_part(state: Array, events: Array, element: Any, element_index: int, frame: Any) -> None:
    _add_event(state, events, as_runtime_int(TABLE_PART_END), element_index, frame["start"])
    event = events[state["event_count"] - 1]
    event[5], event[6], event[7] = element["kind"], element["row_span"], element["col_span"]
    event[8], event[9] = state["image_count"] - frame["image_count"], state["control_count"] - frame["control_count"]


@jit_subroutine
def _add_range(state: Array, ranges: Array, start: int, end: int, hint_start: int, hint_end: int, frame: Array) -> None:
    row = ranges[state["range_count"]]
    row[0], row[1], row[2], row[3], row[4] = start, end, hint_start, hint_end, frame["path_id"]
    state["range_count"] += 1


@jit_subroutine
def _find_path_id(slots: Array, parent_path_id: int, path_key: int) -> int:
    """Return the index, never 0, at which the hash table `slots` has this path."""
    key = (path_key * 1_000_003 + parent_path_id) * 2 + 1
    slot = (key * 0x2545F4914F6CDD1D >> 36) % (len(slots) - 1)
    while slots[slot] != key and slots[slot]:
        slot = (slot + 1) % (len(slots) - 1)
    slots[slot] = key
    return slot + 1


@jit_subroutine
def _classify_first(content: Array, classes: Array) -> int:
    return classify_character(content[0], classes) if len(content) else 0


@jit_subroutine
def _classify_last(state: Array, parts: Array, text: Array, classes: Array) -> int:
    start, end = parts[state["part_count"] - 1, 0], state["text_size"]
    return classify_character(text[end - 1], classes) if end > start and not state["gap"] else 0


@jit_subroutine
def _starts_word(state: Array, parts: Array, text: Array, content: Array, classes: Array) -> bool:
    """Return whether `content` starts a new word after the current text, and not a new style within one."""
    last, first = _classify_last(state, parts, text, classes), _classify_first(content, classes)
    return (last & (chars.LOWER | chars.DIGIT) > 0 and first & (chars.UPPER | chars.CURRENCY) > 0) or (
        last & chars.LOWER > 0 and first & chars.DIGIT > 0
    )
