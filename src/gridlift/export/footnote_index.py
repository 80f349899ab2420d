"""Pairs footnote references with their notes, and gives each note an identifier that is unique in the document."""

from gridlift.datamodel.document import Block, Inline
from gridlift.datamodel.lazy_pattern import compile_lazily

_PLAIN_LABEL = compile_lazily(r"[A-Za-z0-9]{1,12}")


class FootnoteIndex:
    def __init__(self, blocks: list[Block]) -> None:
        self._notes: dict[tuple[int | None, str | None], list[Block]] = {}
        """The paragraphs of each note, by page and label."""
        paragraphs: list[Block] = []
        for block in blocks:
            if block.role == "footnote" and block.label is not None:
                paragraphs = [block]
                self._notes.setdefault((block.page, block.label), paragraphs)
            elif block.role == "footnote":
                paragraphs.append(block)
        self._identifiers: dict[int, str] = {}
        self._cited_ids: set[int] = set()
        used_identifiers: set[str] = set()
        for block in blocks if self._notes else ():
            for note in self.list_cited_notes(block) if block.role != "footnote" and block.is_main_text else ():
                if id(note[0]) not in self._identifiers:
                    identifier = note[0].label or ""
                    if not _PLAIN_LABEL.fullmatch(identifier) or identifier.lower() in used_identifiers:
                        identifier = f"note-{len(self._identifiers) + 1}"
                    used_identifiers.add(identifier.lower())
                    self._identifiers[id(note[0])] = identifier
                    self._cited_ids.update(map(id, note))

    def _find_note(self, block: Block, reference: Inline) -> list[Block] | None:
        pages = [block.page, *(part.page for part in block.continuations if part.start <= reference.start)]
        return self._notes.get((pages[-1], reference.target))

    def list_cited_notes(self, block: Block) -> list[list[Block]]:
        """Return the paragraphs of each note that `block` refers to."""
        notes = (self._find_note(block, inline) for inline in block.inlines if inline.kind == "footnote_reference")
        return list(filter(None, notes))

    def resolve_reference(self, block: Block, reference: Inline) -> str | None:
        note = self._find_note(block, reference) if block.role != "footnote" else None
        return self.get_identifier(note[0]) if note else None

    def get_identifier(self, note: Block) -> str | None:
        """Return the identifier of the cited note whose first paragraph is `note`."""
        return self._identifiers.get(id(note))

    def is_cited(self, block: Block) -> bool:
        """Return whether `block` is a paragraph of a cited note. Markdown viewers hide any other definition."""
        return id(block) in self._cited_ids
