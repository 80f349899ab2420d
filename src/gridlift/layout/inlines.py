"""Converts the style changes within blocks to font runs and inline markup."""

from functools import lru_cache
from itertools import repeat
from typing import Annotated, Literal

import numpy as np

from gridlift.datamodel.array_types import Array, Doubles2D, Ints
from gridlift.datamodel.document import Block, BlockKind, Inline, Run
from gridlift.datamodel.geometry import BBox
from gridlift.datamodel.page import Page
from gridlift.jit import as_runtime_int, jit_kernel, jit_subroutine
from gridlift.layout.character_classes import MATH, get_character_class
from gridlift.layout.font_styles import parse_font_style
from gridlift.layout.text_assembly import LINK_SHIFT, STROKED, SUBSCRIPT, SUPERSCRIPT

_BOLD, _ITALIC, _CODE = STROKED, 8, 16
_KINDS: tuple[Literal["superscript", "subscript", "bold", "italic", "code", "link"], ...]
_KINDS = ("superscript", "subscript", "bold", "italic", "code", "link")
"""By the position of their flag in a run's style."""
_KIND_COUNT = len(_KINDS)
_MAX_BLOCK_FONTS = 16
"""Only this many first fonts of a block can be its most frequent one."""

CodePoints = Annotated[Array, np.int32, 1]


@lru_cache(maxsize=64)
def _describe_fonts(font_names: tuple[str, ...]) -> Array:
    """Return the id of each font, followed by the flags of each font. Fonts of one name have one id."""
    ids = {name: i for i, name in enumerate(font_names)}
    styles = map(parse_font_style, font_names)
    flags = [_BOLD * style.is_bold | _ITALIC * style.is_italic | _CODE * style.is_monospaced for style in styles]
    return np.array([*map(ids.get, font_names), *flags], np.int64)


def make_styled_blocks(
    page: Page, kinds: list[BlockKind], bboxes: list[BBox], marked_text: str, marker_styles: Array
) -> list[Block]:
    """Return a block with runs and inlines for each group of `marked_text`, in its most frequent font and size.

    `marker_styles` has a row of font, size and style for each font marker.
    """
    names, urls = page.font_names, [None, *[link.url for link in page.markup.links]]
    # A link that wraps has one annotation for each line.
    url_ids = {url: i for i, url in enumerate(urls)}
    codes = np.frombuffer(bytearray(marked_text, "utf-32"), np.int32)
    plain_codes, ranges, runs, run_sizes, inlines = _collect_styles(
        codes, marker_styles, _describe_fonts(tuple(names)), np.array([*map(url_ids.get, urls)], np.int64), len(kinds)
    )
    (run_starts, run_fonts), (inline_kinds, starts, ends, links) = runs.T.tolist(), inlines.T.tolist()
    all_runs = list(map(Run, run_starts, map(names.__getitem__, run_fonts), run_sizes.tolist()))
    all_inlines = list(map(Inline, map(_KINDS.__getitem__, inline_kinds), starts, ends, map(urls.__getitem__, links)))
    texts = str(plain_codes.data, "utf-32").split("\0")
    blocks = list(map(Block, kinds, texts, repeat(page.number), bboxes))
    run_start = inline_start = 0
    for block, (run_stop, inline_stop, main_index) in zip(blocks, ranges.tolist(), strict=True):
        block.font, block.size = all_runs[main_index].font, all_runs[main_index].size
        if run_stop > run_start + 1:
            block.runs = all_runs[run_start:run_stop]
        if inline_stop > inline_start:
            block.inlines = all_inlines[inline_start:inline_stop]
        run_start, inline_start = run_stop, inline_stop
    return blocks


@jit_subroutine
def _find_main_run(runs: Array, sizes: Array, start: int, stop: int, text_length: int, totals: Array) -> int:
    """Return the index, from `start` up to `stop`, of a run that has the most frequent font and size."""
    count = best = 0
    for i in range(start, stop):
        j = 0
        while j < count and (runs[totals[j, 0], 1] != runs[i, 1] or sizes[totals[j, 0]] != sizes[i]):
            j += 1
        if j == count and count < len(totals):
            totals[j, 0], totals[j, 1], count = i, 0, count + 1
        if j < count:
            totals[j, 1] += (runs[i + 1, 0] if i + 1 < stop else text_length) - runs[i, 0]
    for j in range(count):
        best = j if totals[j, 1] > totals[best, 1] else best
    return totals[best, 0]


@jit_subroutine
def _get_flag_value(style: int, kind: int) -> int:
    return style >> LINK_SHIFT if kind == LINK_SHIFT else style >> kind & 1


@jit_kernel
def _collect_styles(
    codes: CodePoints, marker_styles: Doubles2D, fonts: Ints, url_ids: Ints, block_count: int
) -> tuple[Array, Array, Array, Array, Array]:
    """Return the plain text, the blocks (run stop, inline stop, main run), runs (start, font), run sizes and inlines.

    `codes` starts with a byte-order mark, and ends each block with 0. It is overwritten with the plain text, which has
    no font markers and no newlines. `fonts` is the result of `_describe_fonts`.
    """
    blocks, totals = np.empty((block_count, 3), np.int64), np.empty((_MAX_BLOCK_FONTS, 2), np.int64)
    runs, sizes = np.empty((len(marker_styles), 2), np.int64), np.empty(len(marker_styles))
    inlines = np.empty((_KIND_COUNT * len(marker_styles), 4), np.int64)
    open_inlines = np.zeros(_KIND_COUNT, np.int64)
    block = marker = run_count = first_run = inline_count = first_inline = offset = style = 0
    text_end = letter_end = 0  # The offsets after the last character that is not a space, and the last letter or digit.
    length = 1
    for i in range(1, len(codes)):
        code = as_runtime_int(32 if codes[i] == 10 else codes[i])
        codes[length], length = code, length + (code != 1)
        if code > 1:
            offset += 1
            if style and code != 32:
                text_end = offset
                letter_end = offset if get_character_class(code) < MATH or 0x370 <= code < 0x2000 else letter_end
            continue
        new_style = 0
        if code == 1 and marker < len(marker_styles):
            font, size, flags = int(marker_styles[marker, 0]), marker_styles[marker, 1], int(marker_styles[marker, 2])
            if run_count == first_run or runs[run_count - 1, 1] != fonts[font] or sizes[run_count - 1] != size:
                runs[run_count, 0], runs[run_count, 1], sizes[run_count] = offset, fonts[font], size
                run_count += 1
            link_flags = url_ids[flags >> LINK_SHIFT] << LINK_SHIFT
            new_style, marker = flags % (1 << LINK_SHIFT) | fonts[len(fonts) // 2 + font] | link_flags, marker + 1
        for kind in range(_KIND_COUNT * (new_style != style)):
            old_value, value = _get_flag_value(style, kind), _get_flag_value(new_style, kind)
            if old_value and old_value != value:
                inline = inlines[open_inlines[kind]]
                # Punctuation and bullets are often set in another font, which is not emphasis.
                if letter_end > inline[1] or (1 << kind) & (SUPERSCRIPT | SUBSCRIPT):
                    inline[2] = text_end
            if value and old_value != value:
                inline, open_inlines[kind] = inlines[inline_count], inline_count
                inline[0], inline[1], inline[2], inline[3] = kind, offset, offset, value * (kind == LINK_SHIFT)
                inline_count += 1
        style = new_style
        if code == 0:
            stop, inline_count = inline_count, first_inline
            for j in range(first_inline, stop):
                is_empty = inlines[j, 1] >= inlines[j, 2]
                for k in range(4):
                    inlines[inline_count, k] = inlines[j, k]
                inline_count += not is_empty
            blocks[block, 0], blocks[block, 1] = run_count, inline_count
            blocks[block, 2] = _find_main_run(runs, sizes, first_run, run_count, offset, totals)
            block, first_run, first_inline = block + 1, run_count, inline_count
            offset = text_end = letter_end = 0
    return codes[:length], blocks, runs[:run_count], sizes[:run_count], inlines[:inline_count]
