"""Inline markup for the formats that declare it. A paragraph is a list of text fragments, some of which have a span."""

from collections.abc import Callable
from functools import cache
from typing import Any
from unicodedata import normalize

from gridlift.datamodel.document import Inline
from gridlift.datamodel.pattern_cache import compile_cached
from gridlift.datamodel.text import to_superscript

# Bit flags. The lowest three bits are free for the HTML backend's heading level.
BOLD, ITALIC, CODE, SUPERSCRIPT, SUBSCRIPT, LINK, MATH, NOTE_REFERENCE = (8 << bit for bit in range(8))
INLINE_MASK = 2 * NOTE_REFERENCE - BOLD

Span = tuple[int, int, str | None]
"""The index of a fragment, its flags, and the target of its LINK, MATH or NOTE_REFERENCE flag."""

_KINDS = ("bold", "italic", "code", "superscript", "subscript", "link", "math", "footnote_reference")
_SUBSCRIPT_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_NUMERATOR = compile_cached(r"[⁰¹²³⁴⁵⁶⁷⁸⁹]+ ?[/⁄∕]")


def build_inlines(
    text: str, fragments: list[str], spans: list[Span], clean_fragment: Callable[[str], str], start: int = 0
) -> list[Inline]:
    """Return the inlines of `spans`. From `start`, `text` is the cleaned `fragments`, with white space between some."""
    inlines: list[Inline] = []
    previous_inlines: dict[str, Inline] = {}
    end, next_index = start, 0
    for index, flags, target in spans:
        if next_index < index and (unstyled_text := clean_fragment("".join(fragments[next_index:index]))):
            end = text.find(unstyled_text, end) + len(unstyled_text)
        next_index, previous_end = index + 1, end
        if not (fragment := clean_fragment(fragments[index])):
            continue
        start = text.find(fragment, end)
        end = start + len(fragment)
        for kind, has_target in _get_kinds(flags & INLINE_MASK):
            inline, inline_target = previous_inlines.get(kind), target if has_target else None
            if inline and inline.end == previous_end and inline.target == inline_target and kind != "math":
                inline.end = end
            elif inline_target or not has_target:
                inlines.append(inline := Inline(kind, start, end, inline_target))
                previous_inlines[kind] = inline
    return inlines


@cache
def _get_kinds(flags: int) -> list[tuple[Any, bool]]:
    """Return the `Inline.kind` of each flag, and whether it has a target. Math and note marks take no other markup."""
    flags = flags & (MATH | NOTE_REFERENCE) or flags
    return [(kind, BOLD << bit >= LINK) for bit, kind in enumerate(_KINDS) if flags & BOLD << bit]


def convert_raised_text(text: str) -> str:
    """Return `text` in Unicode superscripts. A raised hyphen or dash is the minus sign of an exponent."""
    return to_superscript(text.replace("-", "−").replace("–", "−"))


def format_subscript(text: str, fragments: list[str], spans: list[Span]) -> str:
    """Return the lowered `text` that follows `fragments`, in a form that cannot extend a preceding number.

    After a raised number and a slash it is a denominator: `1³/₄` becomes `1 3/4`, in `fragments` and `spans` too.
    """
    if not text[:1].isdigit():
        return text
    index = len(fragments)
    for start in range(index - 1, max(index - 3, -1), -1):
        if _NUMERATOR.fullmatch(numerator := "".join(fragments[start:index]).strip()):
            separator = " " if (start and fragments[start - 1][-1:].isdigit()) or fragments[start][:1] == " " else ""
            fragments[start:index] = [separator + normalize("NFKC", numerator[:-1].rstrip()) + "/", ""][: index - start]
            for span_index in range(len(spans) - 1, -1, -1):
                fragment_index, flags, target = spans[span_index]
                if fragment_index < start:
                    break
                spans[span_index] = fragment_index, flags & ~(SUPERSCRIPT | SUBSCRIPT), target
            return text
    previous_text = fragments[-1] if fragments else ""
    # The base of a logarithm is followed by a number.
    is_beside_number = previous_text[-1:].isdigit() or previous_text.endswith("log")
    return text.translate(_SUBSCRIPT_DIGITS) if is_beside_number else text
