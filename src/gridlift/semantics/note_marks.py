"""Finds the note marks at the end of a cell's text, such as `ᵃ`, `**` or `(注1)`."""

from unicodedata import normalize

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Table

SUPERSCRIPT_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_SUPERSCRIPTS = "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂ" + SUPERSCRIPT_DIGITS
_MARK = (
    rf"[{_SUPERSCRIPTS}]{{1,3}}|⁽[{_SUPERSCRIPTS}]{{1,2}}⁾|\([{_SUPERSCRIPTS}]{{1,2}}\)"
    r"|[*∗#]{1,4}|[†‡§¶①-⑳]|(?<=[\d)*#△▲])[△▲]|[\[(（]注 ?\d?[\])）]"
)
MARKS_PATTERN = rf"(?: ?(?:{_MARK}),?){{1,4}}"
_MARK_END_CHARACTERS = frozenset(_SUPERSCRIPTS + "⁾*∗#†‡§¶①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳△▲)]）")

_TRAILING_MARKS = compile_lazily(f"{MARKS_PATTERN}$")
_SINGLE_MARK = compile_lazily(f"{_MARK}|[△▲]")
# A superscript digit after a short symbol is an exponent: m², R², s⁻¹.
_POWER = compile_lazily(rf"(?:(?<![A-Za-z])[A-Za-zα-ω]{{1,2}}|⁻)[{SUPERSCRIPT_DIGITS}]+$|9(?:ˢᵗ|ⁿᵈ|ʳᵈ|ᵗʰ)$")


def find_marks_start(text: str) -> int | None:
    """Return the offset of the trailing note marks in `text`, or None."""
    if text[-1] not in _MARK_END_CHARACTERS:
        return None
    if text[-1] in ")]）" and text[-2:-1] not in _SUPERSCRIPTS and "注" not in text[-4:]:
        return None  # Most brackets enclose a unit or a negative number, and the pattern is slow to search.
    match = _TRAILING_MARKS.search(text, max(len(text) - 24, 0))
    if not match or not match.start() or _POWER.search(text, max(len(text) - 8, 0)):
        return None
    return match.start()


def parse_marks(text: str) -> tuple[str, ...]:
    """Return the marks in `text` as plain characters, without brackets."""
    return tuple(normalize("NFKC", mark).strip("()[] ") for mark in _SINGLE_MARK.findall(text) or [text])


def has_note(table: Table, mark: str) -> bool:
    """Return whether a note under `table` starts with `mark`, in brackets or not."""
    prefixes = (f"({mark})", f"{mark} ", f"{mark})", f"{mark}. ")
    return any(
        normalize("NFKC", note[:6]).startswith(prefixes)
        or (not note[:1].isascii() and parse_marks(note[:1]) == (mark,))
        for note in table.notes
    )
