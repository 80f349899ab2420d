"""Finds listings of monospaced text, and rebuilds their lines and indentation without line numbers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gridlift.datamodel.array_types import Array
from gridlift.datamodel.document import CODE_FONT, Block
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.page import KEPT
from gridlift.layout.font_styles import parse_font_style
from gridlift.layout.sorting import compute_median
from gridlift.layout.text_assembly import MAX_BASELINE_SHIFT
from gridlift.layout.text_spans import compute_bounds
from gridlift.layout.upright_page import UprightPage

MIN_MONOSPACED_FRACTION = 0.6
"""Of the glyphs of a text span. The rest may be a line number, or a comment in another script."""
MAX_LISTING_FRACTION = 0.7
"""Of the glyphs of a page. A page with more monospaced text is typewritten, so only source code is a listing."""
MIN_SYNTAX_FRACTION = 1 / 3
"""Of the lines of a listing that is source code."""
MAX_OPEN_LISTINGS = 8
"""The most listings side by side."""
# In font sizes.
MAX_LINE_GAP = 3.0
"""Two blank lines."""
MAX_COLUMN_GAP = 6.0
"""The largest gap to a line number, an outdented line or a trailing comment."""

_SYNTAX = compile_lazily(
    r"[{}]|\w\(|[\w\])] ?[-+:<]?= ?[^\s=]|;$|^\s*(?:\d+\s+)?(?:[$#]|//|>>>|<\w|</|import |return\b)"
)
_SYNTAX_CODES = list(b"={;#>")
"""Source code has some of these."""
_LINE_NUMBER = compile_lazily(r"\s*(\d{1,4})[.:]?(?= |$)")


class Listing(NamedTuple):
    span_mask: Array
    block: Block
    bbox: list[float]
    is_source_code: bool
    """Source code is never a table, however its lines align."""


@dataclass(slots=True)
class _Cluster:
    span_indices: list[int]
    x0: float
    x1: float
    bottom: float


def find_listings(upright_page: UprightPage) -> list[Listing]:
    page, words, text_spans = upright_page.page, upright_page.words, upright_page.text_spans
    font_flags = [parse_font_style(name).is_monospaced for name in page.font_names]
    if not any(font_flags):
        return []
    lengths = words["stop"] - words["first"]
    is_monospaced_word = np.array(font_flags)[page.glyphs["font"][words["first"]]]
    totals = np.zeros((2, len(words) + 1))
    totals[:, 1:] = np.cumsum((lengths * is_monospaced_word, lengths), 1)
    monospaced_counts, counts = totals[:, text_spans["stop"]] - totals[:, text_spans["first"]]
    is_monospaced = (monospaced_counts >= MIN_MONOSPACED_FRACTION * counts) & (text_spans["is_rotated"] == 0)
    if np.count_nonzero(is_monospaced) < 2:
        return []
    is_typewritten = totals[0, -1] > MAX_LISTING_FRACTION * totals[1, -1]
    if is_typewritten and np.isin(page.glyphs["code"], _SYNTAX_CODES).sum() < 2:
        return []
    listings = (_build_listing(upright_page, cluster) for cluster in _cluster_spans(text_spans, is_monospaced, counts))
    return [listing for listing in listings if listing and (listing.is_source_code or not is_typewritten)]


def _cluster_spans(text_spans: Array, is_monospaced: Array, glyph_counts: Array) -> list[_Cluster]:
    """Group the monospaced text spans. Other text below a cluster ends it, unless it is as short as a line number."""
    clusters: list[_Cluster] = []
    open_clusters: list[_Cluster] = []
    rows = text_spans[["x0", "top", "x1", "bottom", "size"]].tolist()
    for index, (x0, top, x1, bottom, size) in enumerate(rows):
        open_clusters = [
            other for other in open_clusters[-MAX_OPEN_LISTINGS:] if top - other.bottom < MAX_LINE_GAP * size
        ]
        if not is_monospaced[index]:
            if glyph_counts[index] > 4:
                open_clusters = [other for other in open_clusters if x0 > other.x1 or x1 < other.x0]
            continue
        reach = MAX_COLUMN_GAP * size
        if cluster := next((other for other in open_clusters if x0 - reach < other.x1 and x1 + reach > other.x0), None):
            cluster.span_indices.append(index)
            cluster.x0, cluster.x1, cluster.bottom = min(cluster.x0, x0), max(cluster.x1, x1), bottom
        else:
            clusters.append(_Cluster([index], x0, x1, bottom))
            open_clusters.append(clusters[-1])
    return [cluster for cluster in clusters if len(cluster.span_indices) > 1]


def _build_listing(upright_page: UprightPage, cluster: _Cluster) -> Listing | None:
    text_spans = upright_page.text_spans
    first_span = text_spans[cluster.span_indices[0]]
    size, widths = float(first_span["size"]), text_spans["x1"] - text_spans["x0"]
    is_in_band = (text_spans["center_y"] > first_span["top"]) & (text_spans["center_y"] < cluster.bottom)
    # A line number may be in another font, to the left of the code.
    reach = np.where(widths < 2 * size, MAX_COLUMN_GAP * size / 2, 0)
    span_mask = is_in_band & (text_spans["x1"] + reach > cluster.x0) & (text_spans["x0"] < cluster.x1)
    lines = _read_lines(upright_page, text_spans[span_mask])
    filled_lines = [line for line in lines if line]
    if len(filled_lines) < 2:
        return None
    is_source_code = sum(bool(_SYNTAX.search(line)) for line in filled_lines) >= MIN_SYNTAX_FRACTION * len(filled_lines)
    if is_source_code:
        lines = _remove_line_numbers(lines)
    indent = min(len(line) - len(line.lstrip()) for line in lines if line.strip())
    bbox = np.array([compute_bounds(text_spans[span_mask])])
    text = "\n".join(line[indent:].rstrip() for line in lines).strip("\n")
    block = Block("paragraph", text, upright_page.page.number, upright_page.to_display_bboxes(bbox)[0], CODE_FONT)
    block.size = round(size, 1)
    return Listing(span_mask, block, bbox[0].tolist(), is_source_code)


def _read_lines(upright_page: UprightPage, text_spans: Array) -> list[str]:
    """Return the lines of `text_spans`, with as many spaces and blank lines as fit the gaps."""
    words = np.concatenate([upright_page.words[first:stop] for first, stop in text_spans[["first", "stop"]].tolist()])
    baselines = np.repeat(text_spans["baseline"], text_spans["stop"] - text_spans["first"])
    size = compute_median(words["size"].tolist())
    advance = max(compute_median(((words["x1"] - words["x0"]) / (words["stop"] - words["first"])).tolist()), 0.4 * size)
    order = baselines.argsort(kind="stable")
    steps = np.diff(baselines[order])
    breaks = np.flatnonzero(steps > MAX_BASELINE_SHIFT * size)
    pitch = float(np.sort(steps[breaks])[len(breaks) // 4]) if len(breaks) else size
    lines: list[str] = []
    for line_words, step in zip(np.split(words[order], breaks + 1), [pitch, *steps[breaks].tolist()], strict=True):
        line, end = "", float(words["x0"].min())
        for first, stop, x0, x1 in np.sort(line_words, order="x0")[["first", "stop", "x0", "x1"]].tolist():
            glyphs = upright_page.page.glyphs[first:stop]
            line += " " * round((x0 - end) / advance) + "".join(map(chr, glyphs["code"][glyphs["status"] == KEPT]))
            end = x1
        lines += [""] * (round(step / pitch) - 1) + [line]
    return lines


def _remove_line_numbers(lines: list[str]) -> list[str]:
    """Blank out the leading numbers of `lines` if they count the lines. A wrapped line has none."""
    matches = list(map(_LINE_NUMBER.match, lines))
    numbers = [int(match[1]) for match in matches if match]
    if len(numbers) < max(2, len(lines) / 2) or any(second != first + 1 for first, second in pairwise(numbers)):
        return lines
    blanked = [
        " " * match.end() + line[match.end() :] if match else line for line, match in zip(lines, matches, strict=True)
    ]
    return blanked if "".join(blanked).strip() else lines
