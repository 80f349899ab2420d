"""Computes the inputs of the main-text network: numeric features and terms for each segment and container."""

import math
from itertools import accumulate
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np

from gridlift.backends.html import columns
from gridlift.backends.html import layout_features as layout
from gridlift.backends.html.containers import HINT_END, HINT_START
from gridlift.backends.html.lexical_features import fill_lexical_features
from gridlift.backends.html.metadata import DeclaredMetadata
from gridlift.backends.html.segments import SegmentedPage
from gridlift.backends.html.tokenizer import tokenize_ranges, tokenize_strings
from gridlift.datamodel.array_types import Array, Bytes, Ints
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.jit import jit_kernel

FEATURE_GROUP_SIZES = {"density": 15, "window": 8, "position": 9, "structure": 24, "topic": 8, "repetition": 5}
"""The number of columns of the segment features, by group, so that training can ablate a group."""
_FIRST_COLUMNS = dict(zip(FEATURE_GROUP_SIZES, accumulate(FEATURE_GROUP_SIZES.values(), initial=0), strict=False))
# The first terms of a segment are enough to identify boilerplate.
_LEADING_TERM_COUNT = 10
# A last URL path component longer than this describes the page's subject, not its type.
_MAX_SLUG_LENGTH = 20
_NON_PATH_URL_PARTS = compile_lazily(r"^\w+://[^/]*|[?#].*")
_take_sample = itemgetter(slice(layout.SAMPLE_LENGTH))


class ModelInputs(NamedTuple):
    segment_features: Array
    container_features: Array
    page_features: Array
    """One row."""
    terms: tuple[Array, Array, Array]
    """The words, hints and page types. Each row is an owner, as in `Containers.hint_owners`, and an embedding row."""
    segment_size: Array
    parent_index: Array
    """For each segment, the index of its innermost container."""
    heading_index: Array
    """For each segment, the index of the nearest heading at or before it, or else of the first segment."""
    path_id: Array
    """Numbered from 0, and equal for segments with the same DOM path."""
    container_start: Array
    container_end: Array
    container_parent_index: Array
    container_path_id: Array
    """Numbered from 0, and equal for peers, such as the cards of a listing."""


def compute_model_inputs(
    page: SegmentedPage, declared: DeclaredMetadata, headline_index: int | None, vocabulary: np.ndarray
) -> ModelInputs:
    """`vocabulary` maps a hash bucket to an embedding row, or to 0. Its rows are for words, hints and page types."""
    fields, containers = page.fields, page.containers
    n, headline = len(fields), -1 if headline_index is None else headline_index
    texts = list(map(attrgetter("text"), page.segments))
    url = _shorten_url(declared.url)
    metadata_texts = [" ".join(declared.titles), _take_sample(declared.description), declared.json_ld_text]
    page_type_text = f"{declared.page_type_text} {url} {declared.site_name}"
    terms = tokenize_strings([*map(_take_sample, texts), *metadata_texts, page_type_text])

    features = np.zeros((n, sum(FEATURE_GROUP_SIZES.values())), np.float32)
    measures, sums = np.empty((n, layout.MEASURE_COUNT)), np.zeros((n + 1, layout.MEASURE_COUNT))
    layout.fill_density_features(fields, terms.class_counts, measures, sums, features)
    layout.fill_position_features(sums, headline, features, _FIRST_COLUMNS["window"])
    path_ids, path_counts = _renumber_keys(fields[:, columns.PATH_ID].copy())
    heading_indices, path_sums = np.empty(n, np.int64), np.zeros((n + 1, 3))
    layout.fill_structure_features(
        fields, measures, path_ids, path_counts, path_sums, heading_indices, features, _FIRST_COLUMNS["structure"]
    )
    fill_lexical_features(terms.bucket, terms.offsets[:-1], texts, features, _FIRST_COLUMNS["topic"])

    starts, ends, _, parents, segment_parents, hint_owners = containers
    container_path_ids, peer_counts = _renumber_keys(containers.path_ids)
    container_features = np.zeros((len(starts), layout.CONTAINER_FEATURE_COUNT), np.float32)
    layout.fill_container_features(
        starts, ends, segment_parents, peer_counts, measures, sums, headline, np.zeros(len(starts)), container_features
    )

    sizes = measures[:, layout.SIZE].copy()
    page_features = _compute_page_features(declared, 0 if headline_index is None else sizes.item(headline))
    hints = tokenize_ranges(page.hints, page.hint_ranges[:, HINT_START].copy(), page.hint_ranges[:, HINT_END].copy())
    word_terms = _list_terms(terms.bucket, terms.offsets, np.arange(n), vocabulary[0], _LEADING_TERM_COUNT)
    hint_terms = _list_terms(hints.bucket, hints.offsets, hint_owners, vocabulary[1], len(hints.bucket))
    page_type_rows = {*vocabulary[2][terms.bucket[terms.offsets[-2] :]].tolist()} - {0}
    page_type_terms = np.array([(0, row) for row in sorted(page_type_rows)], np.int64).reshape(-1, 2)
    return ModelInputs(
        features,
        container_features,
        np.array([page_features], np.float32),
        (word_terms, hint_terms, page_type_terms),
        sizes,
        segment_parents,
        heading_indices,
        path_ids,
        starts,
        ends,
        parents,
        container_path_ids,
    )


def _split_url_path(url: str) -> list[str]:
    return _NON_PATH_URL_PARTS.sub("", url).strip("/").split("/")


def _shorten_url(url: str) -> str:
    slug = _split_url_path(url)[-1]
    return url.replace(slug, "") if len(slug) > _MAX_SLUG_LENGTH else url


def _compute_page_features(declared: DeclaredMetadata, headline_size: float) -> list[float]:
    """Return the features that indicate the page type (article, thread, product, listing)."""
    *directories, slug = _split_url_path(declared.url)
    return [
        bool(declared.url),
        bool(declared.url) and not slug,
        min(len(directories) / 2, 2),
        min(slug.count("-") / 4, 2),
        declared.date is not None,
        declared.author is not None,
        math.log1p(len(declared.json_ld_text)) / 6,
        headline_size == 0,
        min(headline_size / 50, 2),
    ]


@jit_kernel
def _renumber_keys(keys: Ints) -> tuple[Array, Array]:
    """Return, for each of the small non-negative `keys`, an ID from 0 and the number of equal keys."""
    max_key = id_count = 0
    for key in keys:
        max_key = max(max_key, key)
    slots = np.zeros(2 * max_key + 2, np.int64)
    ids, counts = np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int64)
    for key in keys:
        if not slots[2 * key]:
            slots[2 * key + 1], id_count = id_count, id_count + 1
        slots[2 * key] += 1
    for i in range(len(keys)):
        counts[i], ids[i] = slots[2 * keys[i]], slots[2 * keys[i] + 1]
    return ids, counts


@jit_kernel
def _list_terms(buckets: Ints, offsets: Ints, owners: Ints, rows: Bytes, max_terms: int) -> Array:
    """Return the owner and the row of each known term among the first `max_terms` of each string."""
    terms, count = np.empty((len(buckets), 2), np.int64), 0
    for string in range(len(owners)):
        for i in range(offsets[string], min(offsets[string + 1], offsets[string] + max_terms)):
            terms[count, 0], terms[count, 1] = owners[string], rows[buckets[i]]
            count += terms[count, 1] != 0
    return terms[:count]
