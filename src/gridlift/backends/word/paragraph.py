"""A paragraph of any Word format, which its reader builds run by run."""

from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from gridlift.backends.figures import ImageLoader
from gridlift.backends.inlines import BOLD, LINK, MATH, NOTE_REFERENCE, SUBSCRIPT, SUPERSCRIPT, Span, format_subscript
from gridlift.backends.word.styles import DEFAULT_STYLE, OMITTED_MASK, SCRIPT_MASK, Style
from gridlift.backends.word.symbols import format_superscript

if TYPE_CHECKING:
    from gridlift.backends.math.formula import Formula
    from gridlift.backends.word.intermediate import Item

# In half points. Smaller offsets are alignment corrections, which converters from PDF put on ordinary text.
_MIN_SCRIPT_OFFSET = 4
# Longer text with an offset is a shifted phrase, not an exponent or a list of note marks.
_MAX_SCRIPT_LENGTH = 12
# A longer run before a note without an automatic mark is the sentence that it annotates.
_MAX_CUSTOM_MARK_LENGTH = 4


class Picture(NamedTuple):
    load_image: ImageLoader
    description: str = ""
    size: tuple[float, float] | None = None
    """The displayed width and height in points."""
    is_searched_for_tables: bool = False
    """True for the bitmaps that OCR can read."""


class Note(NamedTuple):
    label: str
    mark: str
    """As printed in the text."""
    items: "list[Item]"


class Paragraph(Struct, gc=False):
    fragments: list[str] = []
    style: Style = DEFAULT_STYLE
    label: str | None = None
    """The automatic number; empty for a bullet, None outside a list."""
    spans: list[Span] = []
    baseline_offset: int = 0
    """That of the last run that is no superscript or subscript."""
    notes: list[Note] | None = None
    pictures: list[Picture] | None = None

    def append_run(self, text: str, style: Style, link: str | None = None) -> None:
        flags = style.flags
        if flags & OMITTED_MASK:
            return
        if style.baseline_offset != self.baseline_offset and not flags & SCRIPT_MASK:
            flags |= self._classify_offset(text, style.baseline_offset)
        fragments = self.fragments
        if flags or link:
            self.spans.append((len(fragments), flags | LINK if link else flags, link))
            if flags & SUPERSCRIPT:
                text = format_superscript(text)
            elif flags & SUBSCRIPT:
                text = format_subscript(text, fragments, self.spans)
        fragments.append(text)

    def append_formula(self, formula: "Formula") -> None:
        if formula.text:
            separator = " " if formula.text[0].isdecimal() and "".join(self.fragments[-1:])[-1:].isdecimal() else ""
            self.spans.append((len(self.fragments), MATH, formula.latex))
            self.fragments.append(separator + formula.text)

    def add_note(self, label: str, items: "list[Item]") -> None:
        """Append the automatic mark `label`, which references the note `items`."""
        self.spans.append((len(self.fragments), NOTE_REFERENCE, label))
        self.fragments.append(mark := format_superscript(label))
        self.notes = self.notes or []
        self.notes.append(Note(label, mark, items))

    def add_custom_note(self, items: "list[Item]") -> None:
        """Make the last run, a mark that the author typed, the reference to the note `items`."""
        mark = "".join(self.fragments[-1:]).strip()
        if 0 < len(mark) <= _MAX_CUSTOM_MARK_LENGTH:
            if self.spans and self.spans[-1][0] == len(self.fragments) - 1:
                self.spans.pop()
            self.spans.append((len(self.fragments) - 1, NOTE_REFERENCE, mark))
        else:
            mark = ""
        self.notes = self.notes or []
        self.notes.append(Note(mark, mark, items))

    def add_picture(self, picture: Picture) -> None:
        self.pictures = self.pictures or []
        self.pictures.append(picture)

    def get_text(self) -> str:
        return "".join(self.fragments)

    def is_covered_by(self, mask: int) -> bool:
        """Return whether every visible fragment has a flag of `mask`."""
        covered_indices = {index for index, flags, _ in self.spans if flags & mask}
        return bool(covered_indices) and not any(
            fragment.strip() for index, fragment in enumerate(self.fragments) if index not in covered_indices
        )

    def is_bold(self) -> bool:
        if len(self.spans) == 1 == len(self.fragments):
            return bool(self.spans[0][1] & BOLD)
        return self.is_covered_by(BOLD | NOTE_REFERENCE)

    def _classify_offset(self, text: str, offset: int) -> int:
        """Return the script flag of a run that is raised or lowered by `offset`, or else move the baseline there."""
        if not text.strip():
            return 0
        fragments, shift = self.fragments, offset - self.baseline_offset
        continues_line = bool(fragments) and not fragments[-1].endswith(("\t", "\n"))
        if continues_line and abs(shift) >= _MIN_SCRIPT_OFFSET and (len(fragments) > 1 or fragments[0].strip()):
            if shift * offset > 0 and len(text) <= _MAX_SCRIPT_LENGTH:
                return SUPERSCRIPT if shift > 0 else SUBSCRIPT
            if shift < 0 < self.baseline_offset and len(fragments) == 1 and len(fragments[0]) < len(text):
                # The paragraph starts with a raised mark, which was taken for its baseline.
                fragments[0], self.spans = format_superscript(fragments[0]), [(0, SUPERSCRIPT, None)]
        self.baseline_offset = offset
        return 0
