"""Computes the markers that a browser renders before the items of an ordered list."""

import re

from turbohtml import Element

from gridlift.backends.word.numbering import format_list_number
from gridlift.datamodel.lazy_pattern import compile_lazily

_INTEGER = compile_lazily(r"\s*([-+]?\d{1,9})", re.ASCII)
_NO_MARKER_STYLE = compile_lazily(r"list-style(?:-type)?\s*:\s*none", re.IGNORECASE)
# Forums and listings put whole posts in an `ol` and hide the markers with CSS.
_PANEL_TAGS = frozenset(("div", "article", "section", "table", "header"))


def compute_list_markers(list_element: Element) -> dict[Element, str]:
    """Return the marker of each item, from `start`, `reversed`, `type` and `value` as the HTML standard specifies."""
    if _NO_MARKER_STYLE.search(list_element.attr("style") or ""):
        return {}
    items = [child for child in list_element.children if type(child) is Element and child.tag == "li"]
    if all(map(_is_panel, items)):
        return {}
    step = 1 if list_element.attr("reversed") is None else -1
    number = _parse_integer(list_element.attr("start"), 1 if step > 0 else len(items))
    markers = {}
    for item in items:
        number = _parse_integer(item.attr("value"), number)
        if not _NO_MARKER_STYLE.search(item.attr("style") or ""):
            markers[item] = _format_marker(number, item.attr("type") or list_element.attr("type") or "1") + ". "
        number += step
    return markers


def _is_panel(item: Element) -> bool:
    first_child = next((child for child in item.children if type(child) is Element or child.text.strip()), None)
    return type(first_child) is Element and first_child.tag in _PANEL_TAGS


def _parse_integer(value: str | None, default: int) -> int:
    match = value and _INTEGER.match(value)
    return int(match[1]) if match else default


def _format_marker(number: int, marker_type: str) -> str:
    if marker_type in ("a", "A") and number > 0:
        quotient, remainder = divmod(number - 1, 26)
        return (_format_marker(quotient, marker_type) if quotient else "") + chr(ord(marker_type) + remainder)
    return format_list_number(number, {"i": "lowerRoman", "I": "upperRoman"}.get(marker_type, "decimal"))
