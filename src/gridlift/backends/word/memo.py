"""A cache for the lifetime of one document."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Memo(dict[Key, Value]):
    """Computes each missing value once. Unlike `functools.cache`, it costs almost nothing to create."""

    def __init__(self, compute_value: Callable[[Key], Value]) -> None:
        self._compute_value = compute_value

    def __missing__(self, key: Key) -> Value:
        value = self[key] = self._compute_value(key)
        return value
