"""Decides whether a hyphen at the end of a line is part of the word."""

from functools import cache
from pathlib import Path

from gridlift.datamodel.lazy_pattern import compile_lazily

_HEAD_WORDS = """all anti cross double even ever first five four full half heavy high large long low medium non one
    right second self semi short single small third three two well year"""
_TAIL_WORDS = """adjusted associated aware based day dependent derived dimensional driven effective free friendly income
    induced level like making mediated old oriented owned party related scale specific term time up wide year"""
_COMPOUND_PREFIXES, _COMPOUND_SUFFIXES = frozenset(_HEAD_WORDS.split()), frozenset(_TAIL_WORDS.split())
_LEADING_WORD = compile_lazily(r"\w*")
MAX_WORD_LENGTH = 30
WORD_LIST_PATH = Path(__file__).with_name("english_words.txt")
"""`training/word_list.py` writes it."""
MIN_HEAD_LENGTH, MIN_TAIL_LENGTH = 3, 5
"""Of the two words of a compound. Shorter ones, such as `able` and `ring`, are more often syllables."""
_BOUND_WORDS = """anti auto back bio down electro geo hydro hyper hypo inter intra macro meta micro mono multi nano
    neuro out over para photo poly super thermo trans ultra under"""
_BOUND_PREFIXES = frozenset(_BOUND_WORDS.split())
"""They are words too, but are usually joined without a hyphen."""


@cache
def load_word_list() -> frozenset[str]:
    return frozenset(WORD_LIST_PATH.read_text("ascii").split())


def is_soft_hyphen(before: str, after: str, context: str) -> bool:
    """Return whether the hyphen between `before` and `after` only breaks a line. `context` is the surrounding text."""
    prefix = _LEADING_WORD.match(before[: -MAX_WORD_LENGTH - 1 : -1])[0][::-1]  # type: ignore[index]
    suffix = _LEADING_WORD.match(after)[0]  # type: ignore[index]
    if len(prefix) < 2 or len(suffix) < 2 or not (prefix + suffix).isalpha():
        return False
    if prefix + suffix in context:
        return True
    if not (suffix.islower() and prefix[1:].islower()) or f"{prefix}-{suffix}" in context:
        return False
    if prefix.lower() in _COMPOUND_PREFIXES or suffix in _COMPOUND_SUFFIXES:
        return False
    words, head = load_word_list(), prefix.lower()
    if head + suffix in words or head in _BOUND_PREFIXES:
        return True
    is_head_word = len(head) >= MIN_HEAD_LENGTH and (head in words or (len(head) > 3 and f" {prefix} " in context))
    is_tail_word = (len(suffix) >= MIN_TAIL_LENGTH and suffix in words) or (
        len(suffix) > 3 and f" {suffix} " in context
    )
    return not (is_head_word and is_tail_word)
