"""Reads cells that show their value as an icon or a form control instead of text."""

import re
from itertools import islice

from turbohtml import Element

from gridlift.backends.figures import is_icon_label
from gridlift.backends.word.symbols import format_checkbox
from gridlift.datamodel.lazy_pattern import compile_lazily

SCREEN_READER_SELECTOR = ".sr-only,.visually-hidden,.visuallyhidden,.screen-reader-text"

# The class or file name of an icon: an optional prefix, the meaning, and an optional shape or color.
_ICON_NAME = compile_lazily(
    r"(?:[a-z]+[-_]+){0,2}?(?:(?P<yes>check(?:mark)?|tick|yes)|times|xmark|cross|(?<=[-_])(?:x|close)|no)"
    r"(?:[-_](?:mark|circle|square|lg|fill|solid|icon|green|red))*",
    re.IGNORECASE,
)


def preserve_icon_labels(body: Element) -> None:
    """Replace the vector icons and screen reader text of cells, which are about to be removed, with empty elements."""
    for element in body.select(f"td :is(svg,{SCREEN_READER_SELECTOR})"):
        label, names = element.text, ""
        if element.tag == "svg":
            label = element.attr("aria-label") or "".join(title.text for title in element.select("title"))
            symbols = (use.attr("href") or use.attr("xlink:href") or "" for use in element.select("use"))
            names = " ".join([element.attr("class") or "", *(url.rpartition("#")[2] for url in symbols)])
        element.replace_with(Element("i", {"aria-label": label, "class": names}))


def read_labelled_checkbox(control: Element) -> str | None:
    """Return the mark of `control` if it is a check box or a radio button with text beside it."""
    if control.attr("type") not in ("checkbox", "radio"):
        return None
    neighbors = (*islice(control.next_siblings, 2), control.previous_sibling)
    has_label = any(node is not None and node.text.strip() for node in neighbors)
    return format_checkbox(control.attr("checked") is not None) if has_label else None


def read_icon_text(cell: Element) -> str:
    """Return the text that stands for the content of `cell`, which has no text."""
    elements = cell.select("img,input,i,span")
    for element in elements:
        if element.tag == "input" and (input_type := (element.attr("type") or "text").lower()) != "hidden":
            if input_type in ("checkbox", "radio"):
                return format_checkbox(element.attr("checked") is not None)
            if input_type in ("text", "number", "date"):
                return " ".join((element.attr("value") or "").split())
        labels = (element.attr("alt"), element.attr("aria-label"), element.attr("title"))
        if label := next(filter(is_icon_label, (" ".join(text.split()) for text in labels if text)), None):
            return label
    for element in elements:
        file_name = (element.attr("src") or "").rpartition("/")[2].partition(".")[0] if element.tag == "img" else None
        names = [file_name[:40]] if file_name is not None else (element.attr("class") or "").split()
        if match := next(filter(None, map(_ICON_NAME.fullmatch, names)), None):
            return "✓" if match["yes"] else "✗"
    return ""
