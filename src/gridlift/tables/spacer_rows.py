"""Joins the parts of a ruled table that blank rows without borders separate, as in a printed spreadsheet."""

import numpy as np

from gridlift.datamodel.array_types import Array
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.layout.ruling_index import RulingIndex
from gridlift.layout.sorting import compute_median
from gridlift.layout.text_assembly import assemble_text
from gridlift.layout.text_spans import mask_centered_inside
from gridlift.layout.upright_page import UprightPage
from gridlift.tables.lattice import INTERSECTION_TOLERANCE, Lattice

MAX_SPACER_HEIGHT = 2.2
"""Relative to the median row height: two blank rows."""

_AMOUNT = compile_lazily(r"(?!(?:19|20)\d\d$)[-−(]?[$€£¥]? ?\d[\d,. ]*%?\)?")


def join_spaced_lattices(upright_page: UprightPage, lattices: list[Lattice]) -> list[Lattice]:
    """Return `lattices`, with each one that continues another after a blank row joined to it. The order is by area."""
    if len(lattices) < 2:
        return lattices
    joined_lattices: list[Lattice] = []
    last_indices: dict[int, int] = {}  # By left edge.
    for lattice in sorted(lattices, key=lambda lattice: lattice.ys[0]):
        index = last_indices.get(key := round(lattice.xs[0]))
        if index is not None and _is_continuation(upright_page, joined_lattices[index], lattice):
            joined_lattices[index] = _join_lattices(joined_lattices[index], lattice)
        else:
            last_indices[key] = len(joined_lattices)
            joined_lattices.append(lattice)
    return sorted(joined_lattices, key=Lattice.compute_area)


def _is_continuation(upright_page: UprightPage, upper: Lattice, lower: Lattice) -> bool:
    """Return whether `lower` follows `upper` closely with the same columns, and starts with data, not a header."""
    if len(upper.xs) != len(lower.xs):
        return False
    x0, x1, text_spans = upper.xs[0], upper.xs[-1], upright_page.text_spans
    if np.count_nonzero(mask_centered_inside(text_spans, x0, upper.ys[-1], x1, lower.ys[0])):
        return False
    if np.abs(upper.xs - lower.xs).max() > INTERSECTION_TOLERANCE:
        return False
    if not 0 < lower.ys[0] - upper.ys[-1] < MAX_SPACER_HEIGHT * compute_median(np.diff(upper.ys).tolist()):
        return False
    header_spans, first_spans = (
        text_spans.compress(mask_centered_inside(text_spans, x0, lattice.ys[0], x1, lattice.ys[1]))
        for lattice in (upper, lower)
    )
    return _has_amount(upright_page, first_spans) and not _has_amount(upright_page, header_spans)


def _has_amount(upright_page: UprightPage, text_spans: Array) -> bool:
    """Return whether one of `text_spans` is a number other than a year."""
    count = len(text_spans)
    return count > 0 and any(
        map(_AMOUNT.fullmatch, assemble_text(upright_page, text_spans, np.arange(count), count).split_groups())
    )


def _join_lattices(upper: Lattice, lower: Lattice) -> Lattice:
    """Return one lattice, in which the first row of `lower` extends up to `upper`."""
    vertical = lower.ruling_lines.vertical.copy()
    vertical[vertical[:, 1] < lower.ys[0] + INTERSECTION_TOLERANCE, 1] = upper.ys[-1]
    vertical = np.concatenate((upper.ruling_lines.vertical, vertical))
    horizontal = np.concatenate((upper.ruling_lines.horizontal, lower.ruling_lines.horizontal))
    rulings = RulingIndex(horizontal, vertical.take(vertical[:, 0].argsort(), 0))
    return Lattice(np.minimum(upper.xs, lower.xs), np.concatenate((upper.ys, lower.ys[1:])), rulings)
