"""Matches the headings that a PDF's outline or structure tree declares with the blocks of a page."""

import unicodedata
from functools import lru_cache

import numpy as np

from gridlift.datamodel.array_types import Array
from gridlift.datamodel.document import MAX_HEADING_LENGTH, Block
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.layout.upright_page import UprightPage

_SECTION_NUMBER = compile_lazily(r"^\W*(?:\d+(?:\.\d+)*\W*|[ivx]+\.|[a-z]\.)\s*")
_NON_LETTERS = compile_lazily(r"[\W_]+")


@lru_cache(maxsize=256)
def normalize_heading(text: str) -> str:
    """Return the lower-case letters and digits of `text`, without a section number."""
    return _NON_LETTERS.sub("", _SECTION_NUMBER.sub("", unicodedata.normalize("NFKC", text).lower()))


def set_declared_levels(
    upright_page: UprightPage, blocks: list[Block], text_spans: Array, block_indices: Array
) -> None:
    """Set the `level` of each declared heading in `blocks`. Document assembly decides whether they are reliable."""
    page = upright_page.page
    title_levels = {normalize_heading(heading.text): heading.level for heading in page.markup.headings}
    title_levels.pop("", None)
    tag_levels = {tag: heading.level for heading in page.markup.headings for tag in heading.tags}
    block_tags = np.full(len(blocks), -1)
    if tag_levels:
        block_tags[block_indices] = page.glyphs["tag"][upright_page.words["first"][text_spans["first"]]]
    for block, tag in zip(blocks, block_tags.tolist(), strict=True):
        if len(block.text) <= MAX_HEADING_LENGTH and block.kind != "furniture":
            block.level = title_levels.get(normalize_heading(block.text)) if title_levels else tag_levels.get(tag)
