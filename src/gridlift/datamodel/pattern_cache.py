"""Keeps compiled regular expressions between runs, beside the bytecode of the package.

`re` compiles in Python, which takes longer than the rest of the analysis of a short document, and it pickles a pattern
as its source. So this module saves the arguments that `re` passes to the matching engine.
"""

import _sre
import marshal
import re
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, AnyStr

from gridlift.datamodel.checksum import prepend_checksum, verify_checksum

CACHE_DIRECTORY = Path(__file__).with_name("__pycache__")

# The interface between `re` and its engine is private. Run the tests of this module before raising the upper bound.
_IS_ENGINE_SUPPORTED = sys.implementation.name == "cpython" and sys.version_info < (3, 15)


def compile_cached(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return `re.compile(pattern, flags)`. A cache file that is damaged or cannot be written only costs time."""
    if not _IS_ENGINE_SUPPORTED:
        return re.compile(pattern, flags)
    key = f"{sys.version} {flags:d} {pattern!r}".encode()
    path = CACHE_DIRECTORY / f"{zlib.crc32(key):08x}.regex"
    with suppress(OSError):
        if payload := verify_checksum(path.read_bytes()):
            saved_key, arguments = marshal.loads(payload)
            if saved_key == key:
                return _sre.compile(pattern, *arguments)
    arguments = _build_engine_arguments(pattern, int(flags))
    with suppress(OSError):
        payload = marshal.dumps((key, arguments))
        CACHE_DIRECTORY.mkdir(exist_ok=True)
        path.write_bytes(prepend_checksum(payload))  # A concurrent reader detects a partial file.
    return _sre.compile(pattern, *arguments)


def _build_engine_arguments(pattern: str | bytes, flags: int) -> tuple[Any, ...]:
    """Return the arguments of `_sre.compile` that follow `pattern`."""
    parsed_pattern = re._parser.parse(pattern, flags)  # type: ignore[attr-defined]
    code = list(map(int, re._compiler._code(parsed_pattern, flags)))  # type: ignore[attr-defined]
    state = parsed_pattern.state
    names_by_index = {index: name for name, index in state.groupdict.items()}
    group_names = tuple(map(names_by_index.get, range(state.groups)))
    return flags | state.flags, code, state.groups - 1, state.groupdict, group_names
