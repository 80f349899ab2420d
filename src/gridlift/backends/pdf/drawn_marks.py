"""Finds the short lines that belong to the text: a strike-through, a minus sign or a fraction bar."""

import numpy as np

from gridlift.backends.pdf.graphics import CURVE, FILL, IMAGE, LINE, Shapes
from gridlift.backends.pdf.raised_text import is_digit
from gridlift.backends.ruling_lines import find_lower_bound
from gridlift.datamodel.array_types import Array, Floats2D
from gridlift.datamodel.page import GLYPH, KEPT, STRUCK_OUT, Glyphs
from gridlift.jit import as_runtime_int, jit_kernel, jit_subroutine

# In font sizes.
MIN_MIDLINE_HEIGHT, MAX_MIDLINE_HEIGHT = 0.16, 0.48
"""Above the baseline, for a strike-through or a minus sign. An underline is below it."""
MAX_THICKNESS = 0.2
MAX_STRIKE_OVERHANG = 0.45
"""A strike-through includes at most a space at either end. A longer line is a ruling or a chart's grid line."""
MAX_DOUBLE_STRIKE_GAP = 0.25
MIN_MINUS_LENGTH, MAX_MINUS_LENGTH, MAX_MINUS_GAP = 0.22, 0.85, 0.35
"""A hyphen is 0.25 long and TeX's minus sign 0.6. The gap to the digit is at most a space."""
MIN_CLEARANCE = 0.12
"""A line that comes closer to another shape is an axis tick or a part of a drawing."""
MAX_FRACTION_OVERHANG, MAX_NUMERATOR_RISE, MAX_DENOMINATOR_DROP = 0.35, 0.55, 1.25
"""From the fraction bar to the ends of the wider number, and to the baselines of the two."""
AXIS_HEIGHT, AXIS_TOLERANCE = 0.27, 0.2
"""Of a fraction bar above the baseline of the surrounding text."""

MIN_STRUCK_RATIO = 0.6
"""The fraction of a strike-through that glyphs fill."""
MAX_FRACTION_DIGITS = 4
MAX_COMPARISONS = 20_000_000
"""Of lines with glyphs or shapes, per page and direction: about 30 ms. Only maps and dense plots reach it."""
_STRIKE_THROUGH, _MINUS_SIGN, _FRACTION_BAR = 1, 2, 3
_NUMBER_PREFIXES, _HORIZONTAL_STROKES = tuple(map(ord, ".$€£¥")), tuple(map(ord, "_−–—"))


def apply_drawn_marks(glyphs: Array, segments: Array, shapes: Array) -> tuple[Array, Array]:
    """Return `glyphs` with the marks among the visible line `segments` applied, and the other segments."""
    for angle in _list_angles(glyphs).tolist() if len(segments) else ():
        lines = _rotate_lines(segments, angle)
        order = lines[:, 1].argsort()
        lines = lines.take(order, 0)
        marks = _find_marks(glyphs, angle, lines, shapes)
        mark_indices, additions = [], {}
        for index in marks[:, 0].nonzero()[0].tolist():
            kind, start, stop, low_start, low_stop = marks[index].tolist()
            if kind == _MINUS_SIGN:
                additions[start] = _make_minus_sign(glyphs, start, lines[index])
            elif kind == _FRACTION_BAR and stop not in additions:
                if (
                    slash := _flatten_fraction(glyphs, slice(start, stop), slice(low_start, low_stop), lines[index])
                ) is None:
                    continue
                additions[stop] = slash
            mark_indices.append(index)
        if additions:
            glyphs = np.insert(glyphs, list(additions), np.concatenate(list(additions.values()), dtype=GLYPH))
        if mark_indices:
            segments = np.delete(segments, order[mark_indices], 0)
    return glyphs, segments


def _make_minus_sign(glyphs: Array, index: int, line: Array) -> Array:
    """Return the glyph for `line`, which is the sign of the number at `index`."""
    sign = glyphs[index : index + 1].copy()
    sign["code"], sign["x0"], sign["x1"] = ord("-"), line[0], glyphs["x0"][index]
    glyphs["follows_space"][index] = glyphs["starts_object"][index] = False
    return sign


def _flatten_fraction(glyphs: Array, numerator: slice, denominator: slice, line: Array) -> Array | None:
    """Move both numbers onto the baseline of the surrounding text, and return the slash that belongs between them.

    Return None if `line` is no fraction bar. The line above a total has no text on its axis.
    """
    above, below = glyphs[numerator], glyphs[denominator]
    size, sizes = above["size"][0], glyphs["size"]
    overhang = abs(min(above["x0"][0], below["x0"][0]) - line[0])
    is_on_axis = (abs(glyphs["baseline"] - line[1] - AXIS_HEIGHT * sizes) < AXIS_TOLERANCE * sizes) & (
        sizes > 0.9 * size
    )
    on_axis = glyphs[is_on_axis & (glyphs["status"] == KEPT) & (glyphs["angle"] == above["angle"][0])]
    if not len(on_axis) or overhang > MAX_FRACTION_OVERHANG * size or abs(below["size"][0] - size) > 0.1 * size:
        return None
    nearest, slash = on_axis[abs(on_axis["x0"] - line[0]).argmin()], above[:1].copy()
    slash["code"] = ord("/")
    # The gap at the left end separates the fraction from a whole part.
    edges, start = np.linspace(line[0] + 0.2 * size, line[2], len(above) + len(below) + 2), 0
    for part in (above, slash, below):
        part["x0"], part["x1"], start = edges[start:][: len(part)], edges[start + 1 :][: len(part)], start + len(part)
        part["baseline"], part["size"], part["tag"] = nearest["baseline"], nearest["size"], above["tag"][0]
        part["follows_space"] = part["starts_object"] = False
    above["follows_space"][0] = True
    return slash


@jit_kernel
def _list_angles(glyphs: Glyphs) -> Array:
    """Return the writing directions of `glyphs` that are multiples of 90 degrees."""
    angles, count, seen, last_angle = np.empty(4, np.int64), 0, 0, -1
    for glyph in glyphs:
        if glyph.angle != last_angle:
            last_angle = glyph.angle
            if last_angle % 90 == 0 and not seen >> last_angle // 90 & 1:
                angles[count], count, seen = last_angle, count + 1, seen | 1 << last_angle // 90
    return angles[:count]


@jit_subroutine
def _rotate_bbox(bbox: Array, angle: int) -> tuple[float, float, float, float]:
    """Return the displayed `bbox` in the coordinates of text at `angle`."""
    x0, top, x1, bottom = bbox[0] * 1.0, bbox[1] * 1.0, bbox[2] * 1.0, bbox[3] * 1.0
    for _ in range(angle // 90):
        x0, top, x1, bottom = top, -x1, bottom, -x0
    return x0, top, x1, bottom


@jit_kernel
def _rotate_lines(segments: Floats2D, angle: int) -> Array:
    """Return rows of x0, y, x1 and thickness, for text at `angle`. The y of a line across the text is infinite."""
    lines = np.empty((len(segments), 4), np.float32)
    for i, segment in enumerate(segments):
        x0, top, x1, bottom = _rotate_bbox(segment, angle)
        lines[i, 0], lines[i, 2], lines[i, 3] = x0, x1, bottom - top
        lines[i, 1] = (top + bottom) / 2 if x1 - x0 > 1.5 * (bottom - top) else np.inf
    return lines


@jit_subroutine
def _is_isolated(line: Array, size: float, shapes: Array, angle: int) -> bool:
    """Return whether `line` touches no other shape, except a background, and is no dash of a dashed line."""
    x0, y, x1, contact_count = line[0], line[1], line[2], 0
    margin = MIN_CLEARANCE * size
    for shape in shapes:
        if shape.kind in (LINE, FILL, CURVE, IMAGE):
            left, top, right, bottom = _rotate_bbox(shape.bbox, angle)
            is_background = left < x0 - margin and right > x1 + margin and top < y - margin and bottom > y + margin
            is_same = abs(left - x0) + abs(right - x1) < margin and bottom - top < MAX_THICKNESS * size
            reach = 0.5 * size if shape.kind == LINE and right - left > bottom - top else margin
            if left < x1 + reach and right > x0 - reach and top < y + margin and bottom > y - margin:
                # A line that is filled and stroked has the shapes of its two ends as well.
                is_end = bottom - top < MAX_THICKNESS * size and left >= x0 - 0.01 and right <= x1 + 0.01
                contact_count += not (is_background or is_same or is_end)
    return contact_count == 0


@jit_subroutine
def _is_in_drawing(line: Array, size: float, shapes: Array, angle: int) -> bool:
    """Return whether a line or a curve lies just above `line`, as in a logo or in a letter that is drawn as a path."""
    x0, y, x1 = line[0] + MIN_CLEARANCE * size, line[1] - MAX_DOUBLE_STRIKE_GAP * size, line[2] - MIN_CLEARANCE * size
    for shape in shapes:
        if shape.kind in (LINE, CURVE):
            left, top, right, bottom = _rotate_bbox(shape.bbox, angle)
            if left < x1 and right > x0 and top < y and bottom > y - 0.2 * size and bottom - top < 2 * size:
                return True
    return False


@jit_subroutine
def _strike_out(glyphs: Array, line: Array, shapes: Array, angle: int) -> bool:
    """Mark the `glyphs` that `line` passes through, if it spans them and no more. Return whether it does."""
    start, end, width, size, digit_count, letter_count = 1e9, -1e9, 0.0, 0.0, 0, 0
    for is_confirmed in (False, True):
        for glyph in glyphs:
            if (
                line[0] < (glyph.x0 + glyph.x1) / 2 < line[2]
                and MIN_MIDLINE_HEIGHT * glyph.size < glyph.baseline - line[1] < MAX_MIDLINE_HEIGHT * glyph.size
                and glyph.angle == angle
                and glyph.status in (KEPT, STRUCK_OUT)
            ):
                start, end, width = min(start, glyph.x0), max(end, glyph.x1), width + glyph.x1 - glyph.x0
                size = max(size, glyph.size)
                digit_count += is_digit(glyph.code)
                letter_count += glyph.code > 64 and glyph.code not in _HORIZONTAL_STROKES
                glyph.status = STRUCK_OUT if is_confirmed else glyph.status
        overhang = max(abs(start - line[0]), abs(end - line[2]))
        # A line through a single letter makes another letter, such as ħ.
        is_text = digit_count > 0 or letter_count > 1 or width > 0.9 * size > 0
        if not (is_text and overhang < MAX_STRIKE_OVERHANG * size and width > MIN_STRUCK_RATIO * (line[2] - line[0])):
            return False
        if not is_confirmed and _is_in_drawing(line, size, shapes, angle):
            return False
    return True


@jit_subroutine
def _find_signed_number(glyphs: Array, start: int, stop: int, line: Array) -> int:
    """Return the index, from `start` to `stop`, of the first glyph of a number that has `line` as its sign, or -1."""
    found = -1
    for i in range(start, stop):
        glyph = glyphs[i]
        if glyph.x0 < line[2] - 0.1 * glyph.size and glyph.x1 > line[0] + 0.1 * glyph.size:
            return -1
        has_prefix = glyph.code in _NUMBER_PREFIXES and i + 1 < stop
        if (
            is_digit(glyphs[i + has_prefix].code)
            and -0.1 * glyph.size <= glyph.x0 - line[2] < MAX_MINUS_GAP * glyph.size
            and MIN_MINUS_LENGTH * glyph.size < line[2] - line[0] < MAX_MINUS_LENGTH * glyph.size
            and found < 0
        ):
            found = i
    return found


@jit_subroutine
def _find_centered_number(glyphs: Array, line: Array, angle: int, side: int) -> tuple[int, int]:
    """Return the index range of the integer centered just above `line` (`side` -1) or below it (1). It may be empty."""
    start = stop = as_runtime_int(0)
    for i, glyph in enumerate(glyphs):
        distance = side * (glyph.baseline - line[1]) / glyph.size
        is_near = -0.05 < distance < MAX_NUMERATOR_RISE if side < 0 else 0.55 < distance < MAX_DENOMINATOR_DROP
        if is_near and glyph.x1 > line[0] + 0.1 * glyph.size and glyph.x0 < line[2] - 0.1 * glyph.size:
            if glyph.status != KEPT or glyph.angle != angle:
                continue
            if not is_digit(glyph.code) or (stop and (stop != i or glyph.follows_space)):
                return start, start
            start, stop = start if stop else i, i + 1
    if not 0 < stop - start <= MAX_FRACTION_DIGITS:
        return start, start
    offset = glyphs[start].x0 + glyphs[stop - 1].x1 - line[0] - line[2]
    return start, stop if abs(offset) < 0.4 * glyphs[start].size else start


@jit_kernel
def _find_marks(glyphs: Glyphs, angle: int, lines: Floats2D, shapes: Shapes) -> Array:
    """Return a row for each of `lines`, which are sorted by y, and strike out the `glyphs` at `angle`.

    A row has the kind of mark, or 0, and the index ranges of up to two numbers in `glyphs`.
    """
    marks, was_tried = np.zeros((len(lines), 5), np.int64), np.zeros((2, len(lines)), np.bool_)
    stop, budget, lines_from_y = as_runtime_int(0), MAX_COMPARISONS, lines[:, 1:]
    while stop < len(glyphs) and budget > 0:
        start, stop = stop, stop + 1
        first = glyphs[start]
        if first.status != KEPT or first.angle != angle:
            continue
        size, x0, x1 = first.size * 1.0, first.x0, first.x1
        while stop < len(glyphs) and abs(glyphs[stop].baseline - first.baseline) + abs(glyphs[stop].size - size) < 0.1:
            x0, x1, stop = min(x0, glyphs[stop].x0), max(x1, glyphs[stop].x1), stop + 1
        first_line = find_lower_bound(lines_from_y, first.baseline - MAX_MIDLINE_HEIGHT * size)
        for index in range(first_line, find_lower_bound(lines_from_y, first.baseline + MAX_NUMERATOR_RISE * size)):
            line, mark, budget = lines[index], marks[index], budget - 1
            if mark[0] or line[3] > MAX_THICKNESS * size or line[2] < x0 - MAX_MINUS_GAP * size or line[0] > x1:
                continue
            if line[1] < first.baseline - MIN_MIDLINE_HEIGHT * size:
                budget -= stop - start
                mark[1] = _find_signed_number(glyphs, start, stop, line)
                if mark[1] >= 0:
                    budget -= len(shapes)
                    mark[0] = _MINUS_SIGN * _is_isolated(line, size, shapes, angle)
                elif not was_tried[0, index]:
                    was_tried[0, index], budget = True, budget - len(glyphs) - len(shapes)
                    mark[0] = _STRIKE_THROUGH * _strike_out(glyphs, line, shapes, angle)
            elif line[2] - line[0] < MAX_FRACTION_DIGITS * 0.7 * size and not was_tried[1, index]:
                was_tried[1, index], budget = True, budget - len(glyphs)
                mark[1], mark[2] = _find_centered_number(glyphs, line, angle, as_runtime_int(-1))
                if mark[1] < mark[2]:
                    mark[3], mark[4] = _find_centered_number(glyphs, line, angle, as_runtime_int(1))
                    mark[0] = _FRACTION_BAR * (mark[3] < mark[4])
    return marks
