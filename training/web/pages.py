"""Labeled pages: loads the datasets, splits them by site, and aligns the ground truth with the segments."""

import gzip
import json
import re
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from random import Random
from urllib.parse import urlparse

import numpy as np

from gridlift.backends.html.backend import parse_page
from gridlift.backends.html.containers import END, START, build_containers
from gridlift.backends.html.metadata import DeclaredMetadata, find_headline
from gridlift.backends.html.segments import SegmentedPage
from gridlift.datamodel.unicode_ranges import IDEOGRAPHS, to_character_class

_HAN = to_character_class(IDEOGRAPHS)
_TOKEN = re.compile(f"[{_HAN}]|[^\\W{_HAN}]+")
SHINGLE_SIZE = 4
FOLD_COUNT = 5
# A shingle that occurs more often than this is useless for locating text in the ground truth.
_MAX_SHINGLE_OCCURRENCES = 30


@dataclass
class LabeledPage:
    dataset: str
    name: str
    site: str
    page_type: str
    ground_truth: str
    declared: DeclaredMetadata
    segmented: SegmentedPage
    headline_index: int | None
    labels: np.ndarray
    """For each segment, the fraction of its tokens that are in the ground truth."""
    token_counts: np.ndarray

    @property
    def is_held_out(self) -> bool:
        """Whether the site is in the half whose pages and errors were not inspected during model design."""
        return self.dataset != "wcxb-train" and zlib.crc32(self.site.encode()) % 2 == 1

    @property
    def fold(self) -> int:
        return zlib.crc32(self.site.encode()) // 2 % FOLD_COUNT


def read_dataset(directory: Path) -> list[LabeledPage]:
    pages = []
    for path in sorted(directory.glob("*.json")):
        annotation = json.loads(path.read_bytes())
        host = urlparse(annotation.get("url") or "").netloc.removeprefix("www.")
        data = gzip.decompress(path.with_suffix(".html.gz").read_bytes())
        pages.append(
            label_page(
                data, annotation["text"], directory.name, path.stem, host or path.stem.split("-")[0], annotation["kind"]
            )
        )
    return pages


def label_page(
    data: bytes, ground_truth: str, dataset: str, name: str = "", site: str = "", page_type: str = "article"
) -> LabeledPage:
    declared, segmented = parse_page(data)
    tokens = [_TOKEN.findall(segment.text.lower()) for segment in segmented.segments]
    headline_index = find_headline(segmented.segments, declared)
    token_counts = np.array(list(map(len, tokens)))
    return LabeledPage(
        dataset,
        name,
        site,
        page_type,
        ground_truth,
        declared,
        segmented,
        headline_index,
        _align_labels(tokens, ground_truth.lower()),
        token_counts,
    )


def _align_labels(segments: list[list[str]], ground_truth: str) -> np.ndarray:
    """Return the segment labels by greedy string tiling, longest match first.

    Each ground-truth token is matched once, so a teaser does not get the label of the article that it quotes.
    """
    lines = [_TOKEN.findall(line) for line in ground_truth.splitlines()]
    expected = [token for line in lines for token in line]
    actual = [token for segment in segments for token in segment]
    positions = defaultdict(list)
    for position, shingle in enumerate(_build_shingles(expected)):
        positions[shingle].append(position)
    matches = []
    for i, shingle in enumerate(_build_shingles(actual)):
        for j in positions.get(shingle, ())[:_MAX_SHINGLE_OCCURRENCES]:
            if not (i and j and actual[i - 1] == expected[j - 1]):
                size = SHINGLE_SIZE
                while i + size < len(actual) and j + size < len(expected) and actual[i + size] == expected[j + size]:
                    size += 1
                matches.append((-size, i, j))
    is_matched, is_used = np.zeros(len(actual), bool), np.zeros(len(expected), bool)
    for size, i, j in sorted(matches):
        is_available = ~(is_matched[i : i - size] | is_used[j : j - size])
        if is_available.sum() >= SHINGLE_SIZE - 1:
            is_matched[i : i - size] |= is_available
            is_used[j : j - size] |= is_available
    line_ends = np.cumsum(list(map(len, lines)))
    unmatched_lines = Counter(
        tuple(line) for line, end in zip(lines, line_ends, strict=True) if not is_used[end - len(line) : end].any()
    )
    segment_ends = np.cumsum(list(map(len, segments)))
    labels = np.array(
        [
            is_matched[end - len(segment) : end].mean() if segment else 0.0
            for segment, end in zip(segments, segment_ends, strict=True)
        ]
    )
    # A line shorter than a shingle is assigned to the identical segment nearest to already matched text.
    anchors = np.flatnonzero(labels > 0.5)
    short_indices = [
        index
        for index, segment in enumerate(segments)
        if segment and not labels[index] and tuple(segment) in unmatched_lines
    ]
    for index in sorted(short_indices, key=lambda index: np.abs(anchors - index).min(initial=len(segments))):
        if unmatched_lines[tuple(segments[index])] > 0:
            unmatched_lines[tuple(segments[index])] -= 1
            labels[index] = 1
    # A segment without tokens, such as a closing brace, takes the label of its neighbors.
    for index in range(1, len(segments) - 1):
        if not segments[index]:
            labels[index] = min(labels[index - 1], labels[index + 1] if segments[index + 1] else 1)
    return labels


def prune_page(page: LabeledPage, rng: Random) -> LabeledPage:
    """Augment `page` by removing random containers, or everything but the main text. Labels are preserved."""
    segmented, keep = page.segmented, np.ones(len(page.labels), bool)
    main_token_counts = page.labels * page.token_counts
    if rng.random() < 0.08:
        keep = page.labels > 0.5
    else:
        rate = rng.uniform(0, 0.3)
        for start, end in zip(segmented.containers.starts[:-1], segmented.containers.ends[:-1], strict=True):
            if main_token_counts[start:end].sum() < 0.3 * main_token_counts.sum() and rng.random() < rate:
                keep[start:end] = False
        if rng.random() < 0.3:
            # Simulate a short article in the same template.
            keep &= (page.labels < 0.5) | (
                main_token_counts.cumsum() - main_token_counts < rng.uniform(0.1, 0.6) * main_token_counts.sum()
            )
    if page.headline_index is not None:
        keep[page.headline_index] = True
    if not main_token_counts[keep].any():
        return page
    new_indices, ranges = np.append(0, keep.cumsum()), segmented.hint_ranges.copy()
    ranges[:, [START, END]] = new_indices[ranges[:, [START, END]]]
    ranges = ranges[ranges[:, START] < ranges[:, END]]
    segments = list(compress(segmented.segments, keep))
    containers = build_containers(len(segments), ranges)
    pruned = SegmentedPage(segments, segmented.fields[keep], segmented.hints, ranges, containers)
    headline_index = None if page.headline_index is None else int(new_indices[page.headline_index])
    return LabeledPage(
        page.dataset,
        page.name,
        page.site,
        page.page_type,
        "",
        page.declared,
        pruned,
        headline_index,
        page.labels[keep],
        page.token_counts[keep],
    )


def _build_shingles(tokens: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(tokens[offset:] for offset in range(SHINGLE_SIZE)), strict=False))
