"""Matches the regular expressions of domain packs against text, ignoring case, spacing, punctuation and script."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.pattern_cache import compile_cached
from gridlift.semantics.labels import has_han

BUILTIN_PACK_DIRECTORY = Path(__file__).parent / "domains"
# In characters. No title or line item is longer, and the limit bounds the time that a pattern takes.
MAX_KEY_LENGTH = 300

_NON_WORD = compile_lazily(r"[\W_]+")
# The only characters of GB 2312 that OpenCC converts.
_TRADITIONAL_IN_GB2312 = frozenset("乾吒夥後徵拚捱摺於榘菸薹袷醣麴麽")


@cache
def read_finance_pack() -> str:
    return (BUILTIN_PACK_DIRECTORY / "finance.toml").read_text(encoding="utf-8")


@cache
def _load_simplified_chinese_converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


def simplify_chinese(text: str) -> str:
    """Return `text` in simplified script. The converter is slow to load, so it is used only if it can change `text`."""
    if not has_han(text):
        return text
    letters = _NON_WORD.sub("", text)
    is_simplified = b"?" not in letters.encode("gb2312", "replace") and _TRADITIONAL_IN_GB2312.isdisjoint(letters)
    return text if is_simplified else _load_simplified_chinese_converter().convert(text)


@lru_cache(maxsize=1024)
def strip_to_letters(text: str) -> str:
    """Return the lower-case letters and digits of `text`. PDFs have spaces inside words, as in `Balance Shee t`."""
    return _NON_WORD.sub("", normalize("NFKC", text[: 2 * MAX_KEY_LENGTH]).lower().replace(" ", ""))[:MAX_KEY_LENGTH]


@lru_cache(maxsize=4096)
def build_key(text: str) -> str:
    """Return the form of `text` that patterns are matched against."""
    return simplify_chinese(strip_to_letters(text))


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile `pattern`, in which white space is insignificant, as it is in a key."""
    flags = re.VERBOSE | re.MULTILINE | (not pattern.islower()) * re.IGNORECASE
    # The patterns of a user's pack are not written into the installation.
    return (compile_cached if pattern in read_finance_pack() else re.compile)(simplify_chinese(pattern), flags)


def search_any(patterns: Iterable[str], keys: Iterable[str]) -> bool:
    """Return whether one of `patterns` occurs in one of `keys`."""
    text = "\n".join(keys)
    return bool(text) and any(compile_pattern(pattern).search(text) for pattern in patterns)
