"""The classes of characters that the segmenter distinguishes, as a lookup table for kernels."""

from functools import cache

import numpy as np

from gridlift.datamodel.array_types import Array
from gridlift.datamodel.unicode_ranges import HTML_JOINED_CHARACTERS
from gridlift.jit import jit_subroutine

SPACE, INVISIBLE, LOWER, UPPER, DIGIT, DECIMAL, CURRENCY, CJK = (1 << bit for bit in range(8))


@cache
def build_character_table() -> Array:
    characters, table = np.arange(0x10000, dtype=np.uint32).view("U1"), np.zeros(0x10000, np.uint8)
    for bit, name in ((SPACE, "space"), (LOWER, "lower"), (UPPER, "upper"), (DIGIT, "digit"), (DECIMAL, "decimal")):
        table[getattr(np.strings, f"is{name}")(characters)] |= bit
    table[list(map(ord, "\u200b\ufeff\xad"))] = INVISIBLE
    table[list(map(ord, "$€£¥"))] = CURRENCY
    for first, last in HTML_JOINED_CHARACTERS:
        table[first : last + 1] |= CJK
    return table


@jit_subroutine
def classify_character(code_point: int, classes: Array) -> int:
    return int(classes[code_point]) if code_point < len(classes) else 0


@jit_subroutine
def measure_stripped(text: Array, start: int, end: int, classes: Array) -> int:
    """Return the length of `text[start:end]` without its leading and trailing white space."""
    while start < end and classify_character(text[start], classes) & SPACE:
        start += 1
    while start < end and classify_character(text[end - 1], classes) & SPACE:
        end -= 1
    return end - start
