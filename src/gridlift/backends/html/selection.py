"""Decides, from their probabilities and the structure of the page, which segments to keep."""

from itertools import accumulate, compress, count, pairwise

import numpy as np

from gridlift.backends.html import columns, metadata
from gridlift.backends.html import segments as flags
from gridlift.backends.html.segments import SegmentedPage, TextSegment
from gridlift.datamodel.array_types import Doubles, Ints, Ints2D
from gridlift.datamodel.captions import TABLE_CONTEXT_LINE
from gridlift.jit import jit_kernel

# Segments with the same DOM path, such as the posts of a thread, usually have the same label, so each probability
# is interpolated with their mean, using this weight.
_PATH_SMOOTHING_WEIGHT = 0.3
# The main container is the smallest one that holds this fraction of the main text.
_MAIN_TEXT_FRACTION = 0.8
# A data table elsewhere is kept above this probability: a false negative costs more than a false positive.
_TABLE_PROBABILITY_THRESHOLD = 0.1
# A definition list with a higher fraction of linked text is a menu.
_MAX_STRUCTURE_LINK_DENSITY = 0.5
# Shorter passages, such as the labels of a card or a refrain, are legitimately repeated.
_MIN_DUPLICATE_LENGTH = 300
# At most a date and a word such as `Unaudited` separate a unit line from its table.
_MAX_PRECEDING_LINES = 3


def select_segments(page: SegmentedPage, probabilities: np.ndarray, headline_index: int | None) -> list[bool]:
    """Return a keep mask over the segments: the probable main text, and the data tables within it."""
    segments = page.segments
    smoothed = _smooth_probabilities(probabilities, page.fields)
    if headline_index is not None:
        for index in (headline_index, *metadata.find_bylines(segments, headline_index)):
            smoothed[index] = 0
    threshold = _find_best_threshold(smoothed, smoothed.argsort(kind="stable"), page.fields)
    keep: list[bool] = (smoothed >= threshold if threshold else smoothed > 0).tolist()
    _drop_duplicate_sections(page, keep)
    _keep_enclosed_structures(segments, keep)
    _keep_cited_notes(page, keep)
    if table_indices := page.fields[:, columns.IS_TABLE].nonzero()[0].tolist():
        kept_lengths = [len(segment.text) * is_kept for segment, is_kept in zip(segments, keep, strict=True)]
        kept_sums = [0, *accumulate(kept_lengths)]
        main_start, main_end = next(
            (start, end)
            for start, end in _list_container_ranges(page)
            if kept_sums[end] - kept_sums[start] >= _MAIN_TEXT_FRACTION * kept_sums[-1]
        )
        for index in table_indices:
            is_in_main_text = main_start <= index < main_end or 0 < kept_sums[index] < kept_sums[-1]
            keep[index] |= smoothed.item(index) > _TABLE_PROBABILITY_THRESHOLD or (
                is_in_main_text and not segments[index].style & flags.ASIDE
            )
            if keep[index]:
                for neighbor in range(max(index - _MAX_PRECEDING_LINES, 0), min(index + 2, len(segments))):
                    keep[neighbor] |= neighbor != headline_index and _is_table_context(segments[neighbor])
    return keep


@jit_kernel
def _smooth_probabilities(probabilities: Doubles, fields: Ints2D) -> np.ndarray:
    max_path_id = 0
    for field in fields:
        max_path_id = max(max_path_id, field[columns.PATH_ID])
    sums, smoothed = np.zeros(2 * max_path_id + 2), np.zeros(len(fields))
    for i in range(len(fields)):
        slot, length = 2 * fields[i, columns.PATH_ID], fields[i, columns.LENGTH]
        sums[slot] += probabilities[i] * length
        sums[slot + 1] += length
    for i in range(len(fields)):
        slot = 2 * fields[i, columns.PATH_ID]
        smoothed[i] = probabilities[i] + _PATH_SMOOTHING_WEIGHT * (sums[slot] / sums[slot + 1] - probabilities[i])
    return smoothed


@jit_kernel
def _find_best_threshold(probabilities: Doubles, ascending_order: Ints, fields: Ints2D) -> float:
    """Return the threshold that maximizes expected precision plus recall: about 0.5, or lower on an ambiguous page."""
    main_length = kept_length = true_positives = threshold = 0.0
    for i in range(len(fields)):
        main_length += probabilities[i] * fields[i, columns.LENGTH]
    best_score = -1.0
    for rank in range(len(fields) - 1, -1, -1):
        i = ascending_order[rank]
        kept_length += fields[i, columns.LENGTH]
        true_positives += probabilities[i] * fields[i, columns.LENGTH]
        score = true_positives * main_length / kept_length + true_positives
        if score > best_score:
            best_score, threshold = score, probabilities[i]
    return threshold


def _list_container_ranges(page: SegmentedPage) -> list[tuple[int, int]]:
    return list(zip(page.containers.starts.tolist(), page.containers.ends.tolist(), strict=True))


def _keep_enclosed_structures(segments: list[TextSegment], keep: list[bool]) -> None:
    """Keep each definition list, code block and equation that interrupts the main text. Their lines are short."""
    for start, end in [(last + 1, end) for last, end in pairwise(compress(count(), keep)) if last + 1 < end]:
        body_start = start + bool(segments[start].style & flags.LEVEL_MASK)
        if body_start < end and all(map(_is_structure_line, segments[body_start:end])):
            keep[start:end] = [True] * (end - start)


def _keep_cited_notes(page: SegmentedPage, keep: list[bool]) -> None:
    """Keep the footnotes of the main text, but not a wiki's list of sources, whose ids contain `_note`."""
    if notes_by_href := {f"#{name}": note for name, note in page.footnotes.items() if "_note" not in name}:
        assert page.markup
        linked_segments = (segment for segment in compress(page.segments, keep) if segment.inline_flags & flags.LINK)
        spans = (span for segment in linked_segments for span in page.markup.read_spans(segment)[1])
        notes = {notes_by_href.get(href or "") for _, style, href in spans if style & flags.NOTE_REFERENCE}
        for index, segment in enumerate(page.segments):
            keep[index] |= segment.footnote is not None and segment.footnote in notes


def _is_structure_line(segment: TextSegment) -> bool:
    if segment.style & (flags.ASIDE | flags.CONTROL) or segment.link_length > _MAX_STRUCTURE_LINK_DENSITY * len(
        segment.text
    ):
        return False
    return bool(segment.inline_flags & flags.MATH or segment.style & (flags.DEFINITION_LIST | flags.PRE))


def _drop_duplicate_sections(page: SegmentedPage, keep: list[bool]) -> None:
    """Clear `keep` in duplicate sections (one per responsive breakpoint) where the first occurrence is kept."""
    kept_texts = [segment.text for segment in compress(page.segments, keep)]
    if len(set(kept_texts)) == len(kept_texts):
        return
    # Code and tables are repeated intentionally, so each gets a unique key.
    hashes = [
        id(segment) if segment.table or segment.style & flags.PRE else hash(segment.text) for segment in page.segments
    ]
    hash_sums, length_sums = [0, *accumulate(hashes)], [0, *accumulate(page.fields[:, columns.LENGTH].tolist())]
    first_starts: dict[tuple[int, int], int] = {}
    for start, end in _list_container_ranges(page):
        if length_sums[end] - length_sums[start] >= _MIN_DUPLICATE_LENGTH:
            original_start = first_starts.setdefault((hashes[start], hash_sums[end] - hash_sums[start]), start)
            for offset in range(end - start if original_start != start else 0):
                keep[start + offset] &= not keep[original_start + offset]


def _is_table_context(segment: TextSegment) -> bool:
    return not segment.style & flags.ASIDE and bool(TABLE_CONTEXT_LINE.match(segment.text))
