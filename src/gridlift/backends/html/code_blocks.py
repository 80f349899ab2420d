"""Removes the line numbers that syntax highlighters add, and puts each listing into one `pre` element."""

import re

from turbohtml import Element, Text

from gridlift.datamodel.lazy_pattern import compile_lazily

_GUTTER_CLASS = compile_lazily(r"line-?(?:no|num)|gutter|numbering|blob-num|(?:^|\s)ln[ot]?(?:\s|$)", re.IGNORECASE)
_GUTTER_SELECTOR = "[class*=line i],[class*=ln],[class*=gutter],[class*=number]"
_CODE_CLASS = compile_lazily(r"code|blob|hljs|highlight")
_NUMBERS = compile_lazily(r"[\d\s.:|]*")


def convert_listing_table(table: Element) -> None:
    """If the rows of `table` are line numbers beside code, replace it with a `pre` element."""
    first_cell = table.select_one("td")
    if first_cell is None or not _NUMBERS.fullmatch(first_cell.text) or table.select_one("table,th") is not None:
        return
    rows = [row.select("td") for row in table.select("tr")]
    if not all(len(row) == 2 and _NUMBERS.fullmatch(row[0].text) for row in rows):
        return
    gutter, code = rows[0]
    is_code = code.select_one("pre,code") is not None or _CODE_CLASS.search(code.attr("class") or "")
    numbers = " ".join(gutter.strings).split()
    counts_lines = len(rows) == 1 and len(numbers) > 1 and numbers == list(map(str, range(1, len(numbers) + 1)))
    if is_code and (counts_lines or _GUTTER_CLASS.search(gutter.attr("class") or "")):
        listing = "\n".join(_flatten_lines(row[1]).strip("\n") for row in rows)
        table.replace_with(Element("pre", None, [Text(listing.replace("\xa0", " "))]))


def clean_code_block(block: Element) -> None:
    """Remove the line numbers of the `pre` element `block`, and join lines that are elements of their own."""
    for element in block.select(_GUTTER_SELECTOR):
        # The same classes also mark a listing that has line numbers, and the lines themselves.
        is_gutter = element.tag != "code" and _GUTTER_CLASS.search(element.attr("class") or "")
        if is_gutter and element.select_one("[class]:not(li)") is None and _NUMBERS.fullmatch(element.text):
            element.extract()
    if block.select_one("div,li") is not None and block.select_one("table,p,h1,h2,h3,pre") is None:
        block.remove("button")
        block.text = _flatten_lines(block)


def _flatten_lines(block: Element) -> str:
    for line_break in block.select("br"):
        line_break.replace_with(Text("\n"))
    for line in block.select(":is(div,li):not(:has(> :is(div,li,ol,ul,pre)))"):
        following_text = "" if line.next_sibling is None else line.next_sibling.text
        if not line.text.endswith("\n") and not following_text.startswith("\n"):
            line.append(Text("\n"))
    return block.text
