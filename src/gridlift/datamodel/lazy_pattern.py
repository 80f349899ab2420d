"""Defers the compilation of module-level regular expressions, most of which a given document never needs."""

import re
from functools import cached_property
from typing import Any, AnyStr, cast
from weakref import WeakSet

from gridlift.datamodel.pattern_cache import compile_cached


class _LazyPattern:
    def __init__(self, pattern: Any, flags: int) -> None:
        self.pattern, self._flags = pattern, flags
        _patterns.add(self)

    @cached_property
    def compiled(self) -> re.Pattern[Any]:
        return compile_cached(self.pattern, self._flags)


_patterns: WeakSet[_LazyPattern] = WeakSet()


def _delegate_method(name: str) -> None:
    # The bound method is cached on the instance, so later calls cost as much as those on a compiled pattern.
    method: cached_property[Any] = cached_property(lambda self: getattr(self.compiled, name))
    method.__set_name__(_LazyPattern, name)
    setattr(_LazyPattern, name, method)


for _name in ("match", "fullmatch", "search", "findall", "finditer", "split", "sub", "subn"):
    _delegate_method(_name)


def compile_lazily(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return an object with the methods and the `pattern` of `re.compile(pattern, flags)`, compiled on first use."""
    return cast(re.Pattern[AnyStr], _LazyPattern(pattern, flags))


def compile_imported_patterns() -> list[re.Pattern[Any]]:
    """Compile the lazy patterns of the modules that are imported, which fills the pattern cache."""
    return [pattern.compiled for pattern in list(_patterns)]
