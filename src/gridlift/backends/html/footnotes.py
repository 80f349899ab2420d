"""Recognizes links to footnotes."""

import re

from turbohtml import Element

from gridlift.datamodel.lazy_pattern import compile_lazily

# An element with more segments is a section that a raised link points to, not a note.
MAX_NOTE_SEGMENTS = 10

MAX_MARK_LENGTH = 9
_MARK = compile_lazily(r"(?P<bracket>[\[(（【])?\s*(?P<label>\d{1,4}|[a-z]|[ivx]{1,5}|[*†‡§]{1,3})\s*[\])）】]?")
_LEADING_MARK = compile_lazily(r"[\[(（【]?(?:[⁰¹²³⁴-⁹]+|(?P<label>\d+|[a-z]+|[*†‡§]+)(?![\w,]|\.\d))[\])）】]?\.?")
_NOTE_NAME = compile_lazily(r"noteref|footnote|#_?(?:fn|ftn|edn)(?![-_:]?ref)", re.IGNORECASE)


def read_note_label(link: Element) -> str | None:
    """Return the label of the note that `link`, an `a` element with a fragment URL, references."""
    if len(text := link.text.strip()) > MAX_MARK_LENGTH or not (mark := _MARK.fullmatch(text)):
        return None
    is_raised = (type(link.parent) is Element and link.parent.tag == "sup") or link.select_one("sup") is not None
    names = f"{link.attr('role')} {link.attr('class')} {link.attr('href')}"
    return mark["label"] if is_raised or mark["bracket"] or _NOTE_NAME.search(names) else None


def measure_leading_mark(text: str, label: str) -> int:
    """Return the length of the mark `label`, with its punctuation, at the start of `text`, or 0."""
    match = _LEADING_MARK.match(text)
    return match.end() if match and match["label"] in (label, None) else 0
