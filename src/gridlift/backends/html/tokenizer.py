"""Splits many strings into hashed terms."""

from functools import cache
from itertools import accumulate
from typing import Annotated, NamedTuple

import numpy as np

from gridlift.datamodel.array_types import Array, Bytes, Ints, Ints2D
from gridlift.datamodel.unicode_ranges import KANA_AND_IDEOGRAPHS
from gridlift.jit import jit_kernel, jit_subroutine

BUCKET_BITS = 18
BUCKET_COUNT = 1 << BUCKET_BITS
# One for each letter. Terms are truncated to that many, so that "comments" and "commentlist" both become "comme".
_HASH_MULTIPLIERS = np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1])
_HASH_MASK = 2**32 - 1
_LAST_TABLE_INDEX = 0xFFFF

CodePoints = Annotated[Array, np.uint32, 1]

OTHER, COMMA, STOP, COLON, SYMBOL, SPACE, DIGIT, LOWER, UPPER, HAN = range(10)
CLASS_COUNT = 10
LAST_CLASS = CLASS_COUNT
"""A column of `Terms.class_counts`."""


class Terms(NamedTuple):
    bucket: np.ndarray
    """For each term, in order, its hash, less than BUCKET_COUNT."""
    offsets: np.ndarray
    """The terms of string `i` are `bucket[offsets[i]:offsets[i + 1]]`."""
    class_counts: np.ndarray
    """For each string, the number of characters of each class, and then the class of its last character."""


def tokenize_strings(strings: list[str]) -> Terms:
    offsets = np.array([0, *accumulate(map(len, strings))])
    return tokenize_ranges(encode_code_points("".join(strings)), offsets[:-1], offsets[1:])


def encode_code_points(text: str) -> Array:
    return np.array([text]).view(np.uint32)[: len(text)]


def tokenize_ranges(code_points: Array, starts: Array, ends: Array) -> Terms:
    """Split disjoint ranges into terms: words, camelCase components, numbers (all hashed alike) and Han bigrams."""
    buckets, offsets = np.empty(len(code_points), np.int64), np.zeros(len(starts) + 1, np.int64)
    class_counts = np.zeros((len(starts), CLASS_COUNT + 1), np.int64)
    _find_terms(code_points, starts, ends, *_build_character_tables(), buckets, offsets, class_counts)
    return Terms(buckets[: offsets[-1]], offsets, class_counts)


@jit_kernel
def _find_terms(
    code_points: CodePoints,
    starts: Ints,
    ends: Ints,
    classes: Bytes,
    lowercase: CodePoints,
    buckets: Ints,
    offsets: Ints,
    class_counts: Ints2D,
) -> None:
    term_count = 0
    for string_index in range(len(starts)):
        start, end = starts[string_index], ends[string_index]
        counts = class_counts[string_index]
        previous = SPACE
        term_start = start
        for i in range(start, end + 1):
            current = SPACE
            if i < end:
                if code_points[i] > _LAST_TABLE_INDEX:
                    code_points[i] = _LAST_TABLE_INDEX
                current = int(classes[code_points[i]])
                counts[current] += 1
            else:
                counts[LAST_CLASS] = previous
            if current == HAN or (current != previous and not (previous == UPPER and current == LOWER)):
                if previous >= DIGIT:
                    length = 1 if previous == DIGIT else i - term_start + (previous == current)
                    buckets[term_count] = _hash_term(code_points, term_start, length, lowercase)
                    term_count += 1
                term_start = i
            previous = current
        offsets[string_index + 1] = term_count


@jit_subroutine
def _hash_term(code_points: CodePoints, start: int, length: int, lowercase: CodePoints) -> int:
    value = 0
    for offset in range(len(_HASH_MULTIPLIERS)):
        letter = np.int64(lowercase[code_points[start + offset]]) if offset < length else 0
        value = ((value ^ value >> 15) + letter * _HASH_MULTIPLIERS[offset]) & _HASH_MASK
    return (value * _HASH_MULTIPLIERS[0] & _HASH_MASK) >> (32 - BUCKET_BITS)


@cache
def _build_character_tables() -> tuple[np.ndarray, np.ndarray]:
    """Return the class and the lowercase form of each code point. Caseless scripts count as lowercase."""
    classes = np.full(0x10000, LOWER, np.uint8)
    lowercase = np.arange(0x10000, dtype=np.uint32)
    for start, end in ((0, 0xC0), (0x2000, 0x2E80), (0x3000, 0x3040), (0xE000, 0xF900), (0xFE00, 0x10000)):
        classes[start:end] = OTHER
    classes[KANA_AND_IDEOGRAPHS[0] : KANA_AND_IDEOGRAPHS[1] + 1] = HAN
    for letter in map(chr, range(0x530)):
        if letter.isupper():
            classes[ord(letter)], lowercase[ord(letter)] = UPPER, ord(letter.lower()[0])
        elif letter.islower():
            classes[ord(letter)] = LOWER
    class_characters = {
        COMMA: ",;，、；،",
        STOP: '.!?。！？؟।”"',
        COLON: ":：",
        SYMBOL: "|©$€£¥›»>→…·•",
        SPACE: " \n",
        DIGIT: "0123456789",
    }
    for character_class, characters in class_characters.items():
        classes[list(map(ord, characters))] = character_class
    lowercase[classes == DIGIT] = ord("0")
    return classes, lowercase
