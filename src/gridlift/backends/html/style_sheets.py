"""The few CSS properties that change what text means, from `style` attributes and from the page's `style` elements."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from turbohtml import Element

from gridlift.backends.html import segments as flags
from gridlift.datamodel.lazy_pattern import compile_lazily

HIDING_STYLE = compile_lazily(r"(?<![-\w])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
STRUCK_STYLE = compile_lazily(r"line-through", re.IGNORECASE)
_STYLE_FLAGS = {
    flags.SUPERSCRIPT: compile_lazily(r"vertical-align\s*:\s*super|position\s*:\s*relative\s*;\s*top\s*:\s*-"),
    flags.SUBSCRIPT: compile_lazily(r"vertical-align\s*:\s*sub"),
    flags.STYLED_BOLD: compile_lazily(r"font-weight\s*:\s*(?:bold|[6-9]00)"),
    flags.STYLED_ITALIC: compile_lazily(r"font-style\s*:\s*italic"),
    flags.OWN_LINE: compile_lazily(r"display\s*:\s*(?:block|flex|grid)"),
}
_SCRIPT_RULES = {
    "sup": compile_lazily(r"vertical-align\s*:\s*super"),
    "sub": compile_lazily(r"vertical-align\s*:\s*sub"),
}
_HIDING_RULE = compile_lazily(r"display\s*:\s*none")
_SHOWING_RULE = compile_lazily(r"display\s*:\s*(?:inline|block|flex|table)")
_BLOCK_RULE = compile_lazily(r"display\s*:\s*(?:block|flex)")
_COLUMN_STYLE = compile_lazily(r"flex-direction\s*:\s*column")
# Utility classes of Bootstrap and Tailwind, whose style sheets are rarely part of the page.
_UTILITY_RULES = ".block,.d-block,.flex-col>*,.flex-column>*{display:block}"
# Up to three compounds of tags, classes and ids, ending with a class. Matching others can take superlinear time.
_SIMPLE_SELECTOR = compile_lazily(r"(?:[-\w.#]++[\s>]++){0,2}[-\w.#]*\.([-\w]++)(?:\s*>\s*\*)?")
_COMMENT = compile_lazily(r"/\*.*?(?:\*/|$)", re.DOTALL)
# Each selector costs one pass over the tree. Real pages have a few per property.
_MAX_SELECTORS = 50
_MAX_RULE_LENGTH = 2000


@lru_cache(maxsize=1024)
def parse_inline_style(css: str) -> int:
    """Return the segment flags that the `style` attribute `css` sets."""
    lowercase_css = css.lower()
    return sum(flag for flag, pattern in _STYLE_FLAGS.items() if pattern.search(lowercase_css))


def remove_struck_text(element: Element) -> None:
    """Empty `element`, but keep its cells, so that their neighbors stay in their columns."""
    cells = element.select("td,th") if element.tag in ("tr", "tbody") else [element]
    for cell in cells:
        cell.clear()


def apply_text_rules(body: Element, css: str) -> None:
    """Remove the elements that `css` strikes out, and rename those that it raises or lowers."""
    for element in _select_matching(body, css, _find_offsets(css, "line-through")):
        remove_struck_text(element)
    offsets = _find_offsets(css, "vertical-align")
    for tag, pattern in _SCRIPT_RULES.items():
        for element in _select_matching(body, css, [offset for offset in offsets if pattern.match(css, offset)]):
            if element.tag == "span":
                element.tag = tag


def apply_cell_rules(body: Element, css: str) -> None:
    """Hide and stack the parts of cells as `css` does, so that they do not fuse into one number.

    Elsewhere such rules are ignored, because scripts reveal much of what they hide.
    """
    for container in body.select("td [style*=column i]"):
        if _COLUMN_STYLE.search(container.attr("style") or ""):
            container.add_class("flex-col")
    parts = set(body.select("td :is(span,small,div)[class]"))
    class_names = {name for part in parts for name in (part.attr("class") or "").split()}
    if not class_names:
        return
    css += _UTILITY_RULES
    spans = {part for part in parts if part.tag != "div"}
    if hidden_parts := spans.intersection(_select_matching(body, css, _find_matches(css, _HIDING_RULE), class_names)):
        hidden_parts -= set(
            _select_matching(body, css, _find_matches(css, _SHOWING_RULE), class_names, is_conditional=True)
        )
        for parent in {part.parent for part in hidden_parts}:
            children = [] if parent is None else parent.children
            # Content that is all hidden is revealed by a script or at another screen width.
            if any(child not in hidden_parts and child.text.strip() for child in children):
                for part in hidden_parts.intersection(children):
                    part.clear()
    for element in _select_matching(body, css, _find_matches(css, _BLOCK_RULE), class_names):
        if element.tag in ("span", "small") and element.closest("td") is not None:
            element.attrs["style"] = "display:block;" + (element.attr("style") or "")


def _find_offsets(css: str, keyword: str) -> list[int]:
    """For a rare keyword this is three times as fast as a pattern."""
    offsets = [css.find(keyword)]
    while offsets[-1] >= 0:
        offsets.append(css.find(keyword, offsets[-1] + 1))
    return offsets[:-1]


def _find_matches(css: str, declaration: re.Pattern[str]) -> Iterator[int]:
    return map(re.Match.start, declaration.finditer(css))


def _select_matching(
    body: Element,
    css: str,
    offsets: Iterable[int],
    class_names: set[str] | None = None,
    *,
    is_conditional: bool = False,
) -> Iterator[Element]:
    """Yield the elements of the rules that contain `offsets` and whose selector ends with one of `class_names`.

    Rules inside `@media` are used only with `is_conditional`.
    """
    selectors: dict[str, None] = {}
    depth = 0
    for previous, offset in pairwise([0, *offsets]):
        depth += css.count("{", previous, offset) - css.count("}", previous, offset)
        if depth == 1 or is_conditional:
            head = css[max(offset - _MAX_RULE_LENGTH, 0) : offset].rpartition("{")[0]
            head = head[max(head.rfind("{"), head.rfind("}"), head.rfind(";")) + 1 :]
            for selector in _COMMENT.sub("", head).split(","):
                parsed = _SIMPLE_SELECTOR.fullmatch(selector.strip())
                if parsed and (not class_names or parsed[1] in class_names):
                    selectors[selector] = None
    for selector in list(selectors)[:_MAX_SELECTORS]:
        try:
            yield from body.select(selector)
        except ValueError:  # A browser also ignores an invalid selector.
            continue
