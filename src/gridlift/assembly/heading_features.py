"""The inputs of the heading classifier. Changing one requires `python -m training.headings`."""

import struct
from collections import Counter, defaultdict
from math import log

import numpy as np
from msgspec.structs import astuple

from gridlift.assembly.block_edits import measure_gap
from gridlift.assembly.body_style import FONT_SIZE_TOLERANCE, BodyStyle
from gridlift.assembly.heading_candidates import Candidate
from gridlift.assembly.numbering import LIST_SCHEMES, Numbering
from gridlift.assembly.section_names import NAME_CLASS_COUNT, REFERENCES
from gridlift.datamodel.array_types import Array
from gridlift.datamodel.document import Block
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.text import has_sentence_terminator
from gridlift.layout.font_styles import parse_font_style

MAX_GAP = 4.0
"""In body font sizes. Larger gaps count as this."""
MIN_PROSE_BYTES = 120
"""In UTF-8: the shortest block that counts as running text."""

_KIND_CODES = {"heading": 0, "paragraph": 1, "list": 2, "caption": 3, "note": 4, "table": 5}
_OTHER_KIND, _KIND_COUNT = len(_KIND_CODES), len(_KIND_CODES) + 1
_ENDING_CODES = {**dict.fromkeys(".。", 1), **dict.fromkeys(":：", 2), **dict.fromkeys(",;，；-", 3), ")": 4}
_CODE_COUNTS = (NAME_CLASS_COUNT, _KIND_COUNT, _KIND_COUNT, _KIND_COUNT, 5, 4)
"""The number of values of each categorical feature. They are one-hot encoded, before the other features."""
_CODE_OFFSETS = np.cumsum((0, *_CODE_COUNTS))
EMPHASIS_COLUMNS = slice(sum(_CODE_COUNTS) + 1, sum(_CODE_COUNTS) + 3)
"""The bold and italic flags."""
_NON_LETTERS = compile_lazily(r"[^\w ]|[\d_]")
_AFFILIATION = compile_lazily(r"^[¹ᵃ(（]|Universit|Departm|Institut|College|Hospital|School|@|大学|学院")
_EMPTY_BLOCK = Block("furniture", "")


def compute_features(blocks: list[Block], candidates: list[Candidate], body: BodyStyle, title_index: int) -> Array:
    """Return one row for each of `candidates`. `blocks` has no furniture; `title_index` is -1 without a title."""
    placements = [_get_placement(blocks[candidate.index]) for candidate in candidates]
    placement_counts = Counter(placements)
    numbers = {(c.numbering.scheme, c.numbering.ordinals) for c in candidates if c.numbering}
    first_prose_index = next((i for i in range(title_index + 1, len(blocks)) if _is_prose(blocks[i], body)), 0)
    face_fractions = _measure_face_fractions(blocks)
    title_page, padded_blocks = blocks[title_index].page, [*blocks, _EMPTY_BLOCK, _EMPTY_BLOCK]
    has_title, body_size, gap_unit = title_index >= 0, body.size, 2 * body.size
    values: list[float] = []
    follows_references = False
    for candidate, placement in zip(candidates, placements, strict=True):
        index, numbering, name_class = candidate.index, candidate.numbering, candidate.name_class
        face, size, is_bold, is_italic, is_upper, is_run_in = astuple(candidate.style)
        block, text = blocks[index], candidate.text[numbering.end if numbering else 0 :].strip(" |■") or " "
        previous, following = padded_blocks[index - 1], padded_blocks[index + 1 - is_run_in]
        gap_above, gap_below = measure_gap(previous, block), measure_gap(block, following)
        (x0, top, x1, bottom), size = block.bbox or (0.0, 0.0, 0.0, 0.0), size or body_size
        next_x0, _, next_x1, _ = following.bbox if following.bbox and gap_below is not None else (x0, 0, x1, 0)
        is_on_title_page = has_title and block.page == title_page
        values += (
            name_class,
            _KIND_CODES.get(block.kind, _OTHER_KIND),
            _KIND_CODES.get(previous.kind, _OTHER_KIND),
            _KIND_CODES.get(following.kind, _OTHER_KIND),
            _ENDING_CODES.get(text[-1], 0),
            (3 if numbering.scheme in LIST_SCHEMES else min(len(numbering.ordinals), 2)) if numbering else 0,
            # Style.
            _clamp(5 * log(size / body_size), -1.5, 3.0),
            is_bold,
            is_italic,
            is_upper,
            is_run_in,
            face == body.font.face,
            _clamp(5 * face_fractions[face], 0.0, 1.0),
            # Text.
            log(len(text.encode(errors="replace"))) - 3,
            text[0].islower(),
            not text[0].isalpha(),
            0 if text.replace(" ", "").isalpha() else 3 * len(_NON_LETTERS.findall(text)) / len(text),
            _clamp((text.count(",") + text.count("，")) / 2, 0.0, 1.5),
            ". " in text or "。" in text[:-1],
            not is_run_in and "superscript" in [inline.kind for inline in block.inlines[:4]],
            _clamp((placement_counts[placement] - 1) / 2, 0.0, 1.5),
            numbering is not None and _is_in_sequence(numbering, numbers),
            # Position.
            is_on_title_page,
            has_title and 0 < index - title_index <= 2,
            has_title and index < first_prose_index,
            follows_references,
            0 if is_run_in else _clamp((bottom - top) / size - 1, -1.0, 4.0),
            # Neighbors.
            gap_above is None,
            _clamp((gap_above or 0.0) / gap_unit, 0.0, MAX_GAP / 2),
            gap_below is None and not is_run_in,
            _clamp((gap_below or 0.0) / gap_unit, 0.0, MAX_GAP / 2),
            _clamp(abs(next_x0 - x0) / gap_unit, 0.0, MAX_GAP / 2),
            abs(next_x0 + next_x1 - x0 - x1) < size < abs(next_x0 - x0),
            has_sentence_terminator(previous.text),
            _is_prose(previous, body),
            _is_prose(following, body),
            _is_prose(padded_blocks[index + 2 - is_run_in], body),
            following.text[:1].islower(),
            is_on_title_page and is_affiliation(following),
            log(len(following.text) + 1) / 2 - 2,
            _clamp(5 * log((following.size or body_size) / body_size), -1.5, 1.5),
            previous.font == block.font and previous.size == block.size,
            following.font == block.font and following.size == block.size,
        )
        follows_references |= name_class == REFERENCES
    rows = np.frombuffer(struct.pack(f"{len(values)}f", *values), np.float32).reshape(len(candidates), -1)
    one_hot = np.zeros((len(rows), _CODE_OFFSETS[-1]), np.float32)
    one_hot[np.arange(len(rows))[:, None], rows[:, : len(_CODE_COUNTS)].astype(int) + _CODE_OFFSETS[:-1]] = 1
    return np.concatenate((one_hot, rows[:, len(_CODE_COUNTS) :]), 1)


def is_affiliation(block: Block) -> bool:
    return _AFFILIATION.search(block.text, 0, 120) is not None


def _clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def _measure_face_fractions(blocks: list[Block]) -> dict[str, float]:
    """Return the fraction of the text that is in blocks of each face."""
    lengths: dict[str, int] = {}
    for block in blocks:
        if block.font is not None:
            lengths[block.font] = lengths.get(block.font, 0) + len(block.text)
    fractions, total_length = defaultdict[str, float](float), sum(lengths.values()) + 1
    for font, length in lengths.items():
        fractions[parse_font_style(font).face] += length / total_length
    return fractions


def _is_in_sequence(numbering: Numbering, numbers: set[tuple[str, tuple[int, ...]]]) -> bool:
    scheme, (*parents, ordinal) = numbering.scheme, numbering.ordinals
    return (scheme, (*parents, ordinal - 1)) in numbers or (scheme, (*parents, ordinal + 1)) in numbers


def _get_placement(block: Block) -> tuple[str, int]:
    """Return a key that the repetitions of a page header share."""
    return block.text, round(block.bbox[1] / 4) if block.bbox else 0


def _is_prose(block: Block, body: BodyStyle) -> bool:
    return (
        block.kind == "paragraph"
        and abs((block.size or 0.0) - body.size) < FONT_SIZE_TOLERANCE
        and len(block.text) * (1 if block.text[0] < "⺀" else 3) > MIN_PROSE_BYTES
    )
