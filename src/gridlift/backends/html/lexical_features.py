"""Features from the terms that a segment shares with the rest of its page and with the page's metadata."""

import math

import numpy as np

from gridlift.backends.html.tokenizer import BUCKET_BITS
from gridlift.datamodel.array_types import Floats2D, Ints, Ints2D
from gridlift.jit import jit_kernel

# Exceeds the duplicate count of any line in the training set; above it the network would extrapolate.
_MAX_DUPLICATE_COUNT = 500
# With this many of its trigrams in the visible text, the JSON-LD holds the full text, not a summary.
_FULL_TEXT_TRIGRAM_COUNT = 300
# 2**64 divided by the golden ratio, as an int64.
_FIBONACCI_MULTIPLIER = -0x61C8864680B583EB
TITLES, DESCRIPTION, JSON_LD_TEXT = range(3)
"""Offsets of the metadata strings, which follow the segment texts in the tokenizer input."""

_FIRST_STRING, _LAST_STRING, _LAST_SEGMENT, _STRING_COUNT, _METADATA_MASK = range(5)
"""The columns that describe where a key occurs. Each metadata string is one bit of the mask."""


def fill_lexical_features(
    buckets: Ints, offsets: Ints, texts: list[str], features: Floats2D, first_column: int
) -> None:
    """Write the 8 topic features and the 5 repetition features of each segment, from `first_column` on."""
    n = len(texts)
    word_ids, words = _index_keys(buckets, offsets[: n + JSON_LD_TEXT + 1], 1, n)
    _fill_topic_features(word_ids, words, offsets, features, first_column)
    text_ids, duplicates = _index_keys(np.fromiter(map(hash, texts), np.int64, n), np.arange(n + 1), 1, n)
    trigram_ids, trigrams = _index_keys(buckets, offsets, 3, n)
    _fill_repetition_features(text_ids, duplicates, trigram_ids, trigrams, offsets, features, first_column + 6)


def _index_keys(values: np.ndarray, offsets: np.ndarray, width: int, segment_count: int) -> tuple[Ints, Ints2D]:
    """A key is `width` successive `values` of one string. Return the ID of the key at each index, and a row per ID."""
    ids, occurrences = np.empty(len(values), np.int64), np.empty((len(values), _METADATA_MASK + 2), np.int64)
    slots = np.zeros(1 << (len(values) * 3 // 2).bit_length(), np.int64)
    _fill_key_index(values, offsets, width, segment_count, slots, ids, occurrences)
    return ids, occurrences


@jit_kernel
def _fill_key_index(
    values: Ints, offsets: Ints, width: int, segment_count: int, slots: Ints, ids: Ints, occurrences: Ints2D
) -> None:
    """`slots` is a hash table of IDs plus one. The last column of `occurrences` holds the key."""
    key_count, mask = 0, len(slots) - 1
    for string in range(len(offsets) - 1):
        for i in range(offsets[string], offsets[string + 1] - width + 1):
            key = 0
            for k in range(width):
                key = key << BUCKET_BITS | values[i + k]
            slot = key * _FIBONACCI_MULTIPLIER >> 40 & mask
            while slots[slot] and occurrences[slots[slot] - 1, -1] != key:
                slot = (slot + 1) & mask
            if not slots[slot]:
                row = occurrences[key_count]
                row[_FIRST_STRING], row[_LAST_STRING], row[_LAST_SEGMENT], row[-1] = string, -1, -1, key
                row[_STRING_COUNT] = row[_METADATA_MASK] = 0
                slots[slot] = key_count = key_count + 1
            ids[i] = slots[slot] - 1
            row = occurrences[ids[i]]
            row[_STRING_COUNT] += row[_LAST_STRING] != string
            row[_LAST_STRING] = string
            if string < segment_count:
                row[_LAST_SEGMENT] = string
            else:
                row[_METADATA_MASK] |= 1 << (string - segment_count)


@jit_kernel
def _fill_topic_features(ids: Ints, words: Ints2D, offsets: Ints, features: Floats2D, column: int) -> None:
    """Write how far each segment's distinct terms overlap the titles, the description and the rest of the page."""
    n = len(features)
    title_size = description_size = 1
    # The metadata strings come first, to count their terms. `_FIRST_STRING` marks the terms that a string has had.
    for string in range(n + DESCRIPTION, -1, -1):
        distinct_count = title_count = description_count = unique_count = 0
        log_frequency = 0.0
        for i in range(offsets[string], offsets[string + 1]):
            word = words[ids[i]]
            if word[_FIRST_STRING] != ~string:
                word[_FIRST_STRING] = ~string
                distinct_count += 1
                title_count += word[_METADATA_MASK] >> TITLES & 1
                description_count += word[_METADATA_MASK] >> DESCRIPTION & 1
                if word[_STRING_COUNT] == 1:
                    unique_count += 1
                else:
                    log_frequency += math.log(word[_STRING_COUNT])
        if string == n + DESCRIPTION:
            description_size += distinct_count
        elif string == n + TITLES:
            title_size += distinct_count
        else:
            row, distinct_count = features[string, column:], distinct_count or 1
            row[0], row[1] = title_count / distinct_count, title_count / title_size
            row[2], row[3] = description_count / distinct_count, description_count / description_size
            row[4], row[5] = log_frequency / distinct_count / 2, unique_count / distinct_count


@jit_kernel
def _fill_repetition_features(
    text_ids: Ints, texts: Ints2D, ids: Ints, trigrams: Ints2D, offsets: Ints, features: Floats2D, column: int
) -> None:
    """Write each segment's duplicates, and the fractions of its trigrams that occur earlier, later and in metadata."""
    total_json_ld_count = 0
    for segment in range(len(features)):
        trigram_count = earlier_count = later_count = description_count = json_ld_count = 0
        for i in range(offsets[segment], offsets[segment + 1] - 2):
            trigram = trigrams[ids[i]]
            trigram_count += 1
            if trigram[_FIRST_STRING] < segment:
                earlier_count += 1
            else:
                later_count += trigram[_LAST_SEGMENT] > segment
            description_count += trigram[_METADATA_MASK] >> DESCRIPTION & 1
            json_ld_count += trigram[_METADATA_MASK] >> JSON_LD_TEXT & 1
        total_json_ld_count += json_ld_count
        row, text, scale = features[segment, column:], texts[text_ids[segment]], 1 / (trigram_count + 0.5)
        row[0] = text[_FIRST_STRING] < segment
        row[1] = math.log(min(text[_STRING_COUNT], _MAX_DUPLICATE_COUNT)) / 2
        row[2], row[3] = earlier_count * scale, later_count * scale
        row[4], row[5] = description_count * scale, json_ld_count * scale
    for segment in range(len(features)):
        features[segment, column + 6] = min(total_json_ld_count / _FULL_TEXT_TRIGRAM_COUNT, 1.0)
