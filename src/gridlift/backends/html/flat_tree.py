"""Copies a DOM tree into arrays, for kernels.

Visiting the nodes from Python costs several times as much as parsing the page. Instead the parser serializes the tree,
which gives balanced tags, quoted attributes and a handful of entities, and a kernel reads that.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from turbohtml import Element

from gridlift.backends.html import tags
from gridlift.backends.html.character_search import find_character
from gridlift.backends.html.tags import compute_name_key
from gridlift.backends.html.tokenizer import CodePoints, encode_code_points
from gridlift.backends.table_builder import MAX_COL_SPAN, MAX_ROW_SPAN
from gridlift.datamodel.array_types import Array, Ints2D
from gridlift.jit import as_runtime_int, jit_kernel, jit_subroutine

ELEMENT = np.dtype(
    [
        ("path_key", "i8"),  # a hash of the tag and the start of the classes
        ("kind", "i4"),
        ("flags", "i4"),  # the style flags of its content
        ("parent", "i4"),
        ("text_start", "i4"),
        ("text_end", "i4"),
        ("end_token", "i4"),
        # Its hint is the tag and the classes, and after `class_end` also the ID and the role.
        ("hint_start", "i4"),
        ("class_end", "i4"),
        ("hint_end", "i4"),
        ("attributes", "i4"),
        ("row_span", "i4"),
        ("col_span", "i4"),
        ("mark", "i4"),  # the character that stands for a check box; set by the caller
    ],
    align=True,
)
Elements = Annotated[Array, ELEMENT, 1]

# The bits of `attributes`, each for a value that is not empty. The first five are also rows of the scanner's `values`.
_CLASS, _ID, _ITEMPROP, _ROLE, _TEST_ID, _ARIA_HIDDEN, _NAME, _STYLE, _DISPLAY, _HREF, _TYPE = range(11)
_ROW_SPAN, _COL_SPAN = _TYPE + 1, _TYPE + 2
HAS_CLASS, HAS_ID, HAS_NAME, HAS_STYLE, HAS_DISPLAY, HAS_HREF = (
    1 << bit for bit in (_CLASS, _ID, _NAME, _STYLE, _DISPLAY, _HREF)
)
HAS_FRAGMENT_HREF, IS_HIDDEN_INPUT, IS_CHECKBOX = (2 << _TYPE + bit for bit in range(3))
_ATTRIBUTE_NAMES = "class id itemprop role data-testid aria-hidden name style display href type rowspan colspan"
_ATTRIBUTE_KEYS = np.array(list(map(compute_name_key, _ATTRIBUTE_NAMES.split())))
_TRUE, _HIDDEN, _CHECKBOX, _RADIO = map(compute_name_key, ("true", "hidden", "checkbox", "radio"))
_HIDDEN_HINT = np.array(list(map(ord, "hidden ")), np.uint32)

# Utility-class CSS frameworks produce hundreds of characters; the informative class names come first.
_MAX_HINT_LENGTH = 60
# Long enough to distinguish template parts, and short enough that "post-12" equals "post-13".
_CLASS_PREFIX_LENGTH = 4
_LESS, _GREATER, _SLASH, _BANG, _QUESTION, _DASH = b"<>/!?-"
_SPACE, _EQUALS, _QUOTE, _AMPERSAND, _SEMICOLON, _HASH, _PLUS, _ZERO = b' ="&;#+0'
_ENTITY_CHARACTERS = np.zeros(128, np.uint32)
"""By the first letter of each entity that the serializer writes. Its only numeric one is a carriage return."""
_ENTITY_CHARACTERS[list(b"algnq#")] = list(map(ord, '&<>\xa0"\r'))

START_TAG, END_TAG, TEXT = range(3)
"""A token is one of these and an element's index, or TEXT and the end of a text node."""


class FlatTree(NamedTuple):
    nodes: list[Element]
    """In document order, from the root."""
    elements: Array
    """The record of each of `nodes`."""
    tokens: Array
    text: Array
    """The code points of all text nodes."""
    hints: Array


def flatten_tree(root: Element) -> FlatTree:
    """`root` must have no raw text elements, such as `script` and `xmp`, whose text is not escaped."""
    nodes, markup = [root, *root.select("*")], root.inner_html
    code_points = encode_code_points(markup)
    elements = np.zeros(len(nodes), ELEMENT)
    tokens = np.empty((3 * _count_tags(code_points) + 1, 2), np.int64)
    hints = np.empty(len(markup) + len(nodes) * len(_HIDDEN_HINT), np.uint32)
    values = np.empty((len(_ATTRIBUTE_KEYS), 2), np.int64)
    element_count, token_count, hints_end = _scan_markup(code_points, tags.TAG_TABLE, elements, tokens, hints, values)
    if element_count != len(nodes):
        raise ValueError(f"the serialized page has {element_count} elements, but its tree has {len(nodes)}")
    return FlatTree(nodes, elements, tokens[:token_count], code_points, hints[:hints_end])


@jit_kernel
def _count_tags(markup: CodePoints) -> int:
    count = 0
    for i in range(len(markup)):
        count += markup[i] == _LESS
    return count


@jit_kernel
def _scan_markup(
    markup: CodePoints, tag_table: Ints2D, elements: Elements, tokens: Ints2D, hints: CodePoints, values: Ints2D
) -> tuple[int, int, int]:
    """Return the numbers of elements, tokens and hint characters. The unescaped text overwrites `markup`."""
    i = text_end = token_count = current = 0
    element_count, size = 1, len(markup)
    while i < size:
        if markup[i] != _LESS:
            end = find_character(markup, i, as_runtime_int(_LESS))
            i, text_end = end, _unescape_text(markup, i, end, markup, text_end, size)
            tokens[token_count, 0], tokens[token_count, 1] = TEXT, text_end
            token_count += 1
            continue
        marker = markup[min(i + 1, size - 1)]
        if marker == _BANG or marker == _QUESTION:  # noqa: SIM109
            i = find_character(markup, i, as_runtime_int(_GREATER))
            while marker == _BANG and i < size and not markup[i - 1] == markup[i - 2] == _DASH:
                i = find_character(markup, i + 1, as_runtime_int(_GREATER))
            i += 1
            continue
        name_start = i = i + 1 + (marker == _SLASH)
        while i < size and markup[i] != _SPACE and markup[i] != _GREATER:
            i += 1
        key = _compute_key(markup, name_start, i)
        slot = key % tags.TAG_SLOT_COUNT
        while tag_table[slot, tags.KEY] != key and tag_table[slot, tags.KEY]:
            slot = (slot + 1) % tags.TAG_SLOT_COUNT
        if marker != _SLASH:
            if element_count == len(elements):
                return -1, 0, 0
            element = elements[element_count]
            kind = tag_table[slot, tags.KIND]
            is_misplaced = tags.REQUIRED_PARENTS[kind] and tags.REQUIRED_PARENTS[kind] != elements[current]["kind"]
            element["kind"], element["flags"] = tags.BLOCK if is_misplaced else kind, tag_table[slot, tags.FLAGS]
            element["parent"], element["text_start"], element["path_key"] = current, text_end, key
            element["hint_start"] = elements[element_count - 1]["hint_end"]
            name_end, i = i, _read_attributes(markup, i, element, values)
            _write_hint(markup, name_start, name_end, element, values, hints)
            current, element_count = element_count, element_count + 1
            tokens[token_count, 0], tokens[token_count, 1] = START_TAG, current
            token_count += 1
        # A void tag has an end tag only in MathML, where it is treated as void all the same.
        if current and (marker == _SLASH) != (tag_table[slot, tags.IS_VOID] == 1):
            elements[current]["text_end"], elements[current]["end_token"] = text_end, token_count
            tokens[token_count, 0], tokens[token_count, 1] = END_TAG, current
            current, token_count = elements[current]["parent"], token_count + 1
        i += 1
    return element_count, token_count, as_runtime_int(elements[element_count - 1]["hint_end"])


@jit_subroutine
def _unescape_text(markup: Array, start: int, end: int, target: Array, position: int, max_length: int) -> int:
    """Copy up to `max_length` characters of `markup[start:end]` to `position` in `target`. Return their end."""
    limit = position + max_length
    while start < end and position < limit:
        character = markup[np.uint64(start)]  # An unsigned index is not checked for being negative.
        if character == _AMPERSAND:
            character = _ENTITY_CHARACTERS[markup[min(start + 1, end - 1)] & 127]
            while start < end and markup[start] != _SEMICOLON:
                start += 1
        target[np.uint64(position)] = character
        start, position = start + 1, position + 1
    return position


@jit_subroutine
def _compute_key(markup: Array, start: int, end: int) -> int:
    """As `compute_name_key`."""
    key = 0
    for i in range(max(start, end - 8), end):
        key = key << 7 | markup[np.uint64(i)] & 127
    return key | (end - start & 127) << tags.NAME_BITS


@jit_subroutine
def _read_attributes(markup: Array, i: int, element: Any, values: Array) -> int:
    """Set the `attributes` of `element`, and the range of each one's value in `values`. Return the end of the tag."""
    attributes, element["row_span"], element["col_span"] = 0, 1, 1
    while i < len(markup) and markup[i] == _SPACE:
        name_end = find_character(markup, i + 2, as_runtime_int(_EQUALS))
        start = name_end + 2
        end = find_character(markup, start, as_runtime_int(_QUOTE))
        if end >= len(markup):
            return end
        key, bit = _compute_key(markup, i + 1, name_end), -1
        for index in range(len(_ATTRIBUTE_KEYS)):
            bit = index if key == _ATTRIBUTE_KEYS[index] else bit
        if bit == _HREF:
            attributes |= HAS_HREF | HAS_FRAGMENT_HREF * (markup[start] == _HASH)
        elif bit == _TYPE:
            value = _compute_key(markup, start, end)
            attributes |= IS_HIDDEN_INPUT * (value == _HIDDEN) | IS_CHECKBOX * (
                (value == _CHECKBOX) | (value == _RADIO)
            )
        elif bit == _ROW_SPAN:
            element["row_span"] = _parse_span(markup, start, as_runtime_int(MAX_ROW_SPAN))
        elif bit == _COL_SPAN:
            element["col_span"] = max(_parse_span(markup, start, as_runtime_int(MAX_COL_SPAN)), 1)
        elif bit >= 0:
            values[bit, 0], values[bit, 1] = start, end
            attributes |= (_compute_key(markup, start, end) == _TRUE if bit == _ARIA_HIDDEN else end > start) << bit
        i = end + 1
    element["attributes"] = attributes
    return i


@jit_subroutine
def _parse_span(markup: Array, i: int, max_span: int) -> int:
    """Parse a span as the HTML standard specifies: use the leading digits, default to 1 and clamp to `max_span`."""
    while markup[i] <= _SPACE:
        i += 1
    start = i = i + (markup[i] == _PLUS)
    span = 0
    while _ZERO <= markup[i] < _ZERO + 10:
        span, i = min(10 * span + markup[i] - _ZERO, max_span), i + 1
    return span if i > start else 1


@jit_subroutine
def _write_hint(markup: Array, name_start: int, name_end: int, element: Any, values: Array, hints: Array) -> None:
    end = _append_word(markup, name_start, name_end, hints, as_runtime_int(element["hint_start"]), len(markup))
    element["class_end"] = end
    for bit in range(_TEST_ID + 1):
        if element["attributes"] >> bit & 1:
            start, max_length = end, _MAX_HINT_LENGTH if bit <= _ID else len(markup)
            end = _append_word(markup, values[bit, 0], values[bit, 1], hints, start, max_length)
            if bit == _CLASS:
                element["class_end"] = end
                for i in range(start, min(end - 1, start + _CLASS_PREFIX_LENGTH)):
                    element["path_key"] = element["path_key"] * 1_000_003 + hints[i]
            elif bit > _ID:
                break  # Only the first of the three attributes that name a role counts.
    for i in range(len(_HIDDEN_HINT) if element["attributes"] >> _ARIA_HIDDEN & 1 else 0):
        hints[end] = _HIDDEN_HINT[i]
        end += 1
    element["hint_end"] = end


@jit_subroutine
def _append_word(markup: Array, start: int, end: int, hints: Array, position: int, max_length: int) -> int:
    position = _unescape_text(markup, start, end, hints, position, max_length)
    hints[position] = _SPACE
    return position + 1
