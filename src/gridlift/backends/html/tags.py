"""What each HTML tag means for segmentation, as a lookup table for kernels."""

from functools import reduce

import numpy as np

from gridlift.backends.html import segments as flags
from gridlift.backends.html.equations import EQUATION_TAG

(
    INLINE, ANCHOR, BLOCK, LIST, TABLE, CAPTION, ROW_GROUP, ROW, CELL, HEADER_CELL,
    LINE_BREAK, IMAGE, CONTROL, EQUATION,
) = range(14)  # fmt: skip
"""The kinds of elements. Those from BLOCK to HEADER_CELL start a segment, and the later ones are leaves."""
REQUIRED_PARENTS = np.zeros(EQUATION + 1, np.int64)
"""By kind, that of a table part's parent, or 0. Under another parent, as in MathML, the tag is only a BLOCK."""
REQUIRED_PARENTS[CAPTION : HEADER_CELL + 1] = TABLE, TABLE, ROW_GROUP, ROW, ROW

NAME_BITS = 56
"""A name's key is its last eight ASCII characters, and above them its length."""

_BLOCK_FLAGS = (
    dict.fromkeys(
        "address body center details dialog dir div dl fieldset figure form hgroup hr legend main marquee menu "  # noqa: SIM905
        "noscript ol search section summary table tbody tfoot thead tr ul header".split(),
        0,
    )
    | {f"h{level}": level for level in range(1, 7)}
    | {"p": flags.PARAGRAPH, "li": flags.LIST_ITEM, "blockquote": flags.QUOTE, "article": flags.ARTICLE}
    | dict.fromkeys(("td", "th"), flags.CELL)
    | dict.fromkeys(("dt", "dd"), flags.DEFINITION_LIST)
    | dict.fromkeys(("pre", "listing"), flags.PRE)
    | dict.fromkeys(("figcaption", "caption"), flags.CAPTION)
    | dict.fromkeys(("nav", "aside", "footer"), flags.ASIDE)
)
_INLINE_FLAGS = (
    {"sup": flags.SUPERSCRIPT, "sub": flags.SUBSCRIPT}
    | dict.fromkeys(("b", "strong"), flags.BOLD)
    | dict.fromkeys(("i", "em"), flags.ITALIC)
    | dict.fromkeys(("button", "label"), flags.CONTROL)
    | dict.fromkeys(("code", "kbd", "samp", "tt"), flags.CODE)
)
_KINDS = (
    dict.fromkeys(_BLOCK_FLAGS, BLOCK)
    | {"table": TABLE, "caption": CAPTION, "tr": ROW, "td": CELL, "th": HEADER_CELL}
    | dict.fromkeys(("thead", "tbody", "tfoot"), ROW_GROUP)
    | dict.fromkeys(("input", "select", "textarea"), CONTROL)
    | {"a": ANCHOR, "ol": LIST, "br": LINE_BREAK, "img": IMAGE, EQUATION_TAG: EQUATION}
)
# The HTML standard serializes these without an end tag.
_VOID_TAGS = (
    *("area", "base", "basefont", "bgsound", "br", "col", "embed", "frame", "hr", "img", "input", "keygen", "link"),
    *("meta", "param", "source", "track", "wbr"),
)

KEY, KIND, FLAGS, IS_VOID = range(4)
"""The columns of TAG_TABLE, a hash table with linear probing. The row of an unknown tag is zero."""
TAG_SLOT_COUNT = 509


def compute_name_key(name: str) -> int:
    return reduce(lambda key, character: key << 7 | ord(character), name[-8:], 0) | len(name) << NAME_BITS


def _build_tag_table() -> np.ndarray:
    table = np.zeros((TAG_SLOT_COUNT, 4), np.int64)
    for tag in dict.fromkeys([*_KINDS, *_INLINE_FLAGS, *_VOID_TAGS]):
        slot = (key := compute_name_key(tag)) % TAG_SLOT_COUNT
        while table[slot, KEY]:
            slot = (slot + 1) % TAG_SLOT_COUNT
        table[slot] = key, _KINDS.get(tag, INLINE), _BLOCK_FLAGS.get(tag, _INLINE_FLAGS.get(tag, 0)), tag in _VOID_TAGS
    return table


TAG_TABLE = _build_tag_table()
