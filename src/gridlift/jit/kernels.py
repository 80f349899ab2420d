"""The registry of kernels. Each is loaded from the cache, or else compiled, on its first call."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from gridlift.jit import cache as code_cache
from gridlift.jit.functions import CompiledFunction, compute_digest, describe_dtype
from gridlift.jit.signatures import ArrayType, ParameterType, parse_parameter_types

KernelName = tuple[str, str]
"""A kernel's module name and function name."""

KERNELS: dict[KernelName, "Kernel"] = {}

_CODE_GENERATOR_FILES = ("compiler.py", "entry_point.py", "runtime.ll")
_DIGEST_LENGTH = 32
_lock = threading.RLock()
_canonical_dtypes: dict[np.dtype[Any], np.dtype[Any]] = {}
"""An entry point compares dtypes by identity first, which is far quicker for records."""


class Kernel(CompiledFunction):
    """A function that takes only positional arguments."""

    __slots__ = ("__call__",)  # Each instance has its own, so that calling the machine code needs no Python frame.
    __call__: Callable[..., Any]
    _function: Callable[..., Any] | None = None
    _entry: code_cache.CacheEntry | None = None

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._parameter_types = parse_parameter_types(function)
        self._parameter_dtypes = [_canonical_dtypes.setdefault(d, d) for d in _iter_dtypes(self._parameter_types)]
        self.__call__ = lambda *arguments: self.load_function()(*arguments)

    @cached_property
    def symbol(self) -> str:
        """The name of the entry point and of the cache file."""
        parts = _describe_compiler(), compute_digest(self.__wrapped__), _describe_type(self._parameter_types)
        return f"{self.__wrapped__.__name__}_{hashlib.sha256(repr(parts).encode()).hexdigest()[:_DIGEST_LENGTH]}"

    @property
    def needs_compilation(self) -> bool:
        return not self._function and not self.find_cache_entry()

    def find_cache_entry(self) -> code_cache.CacheEntry | None:
        self._entry = self._entry or code_cache.find_entry(self.symbol)
        return self._entry

    def load_function(self, *, announces_compilation: bool = True) -> Callable[..., Any]:
        from gridlift.jit import loader

        with _lock:
            if not self._function:
                if entry := self.find_cache_entry():
                    code = entry.decode_code()
                else:
                    if announces_compilation:
                        code_cache.announce_compilation()
                    from gridlift.jit.compiler import compile_kernel

                    code = compile_kernel(self.__wrapped__, self._parameter_types, self.symbol)
                    code_cache.write_code(self.symbol, code)
                dtypes = self._parameter_dtypes + [_canonical_dtypes.get(d, d) for d in code.result_dtypes]
                self._function = self.__call__ = loader.load_function(code.object_file, self.symbol, dtypes)
            return self._function


def list_uncached_kernels() -> list[KernelName]:
    """Return the imported kernels that are neither loaded nor cached, in descending order of bytecode size."""
    with _lock:
        names = [name for name, kernel in list(KERNELS.items()) if kernel.needs_compilation]
    return sorted(names, key=lambda name: -len(KERNELS[name].__wrapped__.__code__.co_code))


def find_cache_directories() -> list[str] | None:
    """Return the directories that hold the imported kernels, or None if a kernel has no cache file."""
    entries = [entry for kernel in KERNELS.values() if (entry := kernel.find_cache_entry())]
    return sorted({str(entry.directory) for entry in entries}) if len(entries) == len(KERNELS) else None


def load_kernel(name: KernelName) -> None:
    """Load the kernel `name` from the cache, or compile it without a message."""
    import_module(name[0])
    KERNELS[name].load_function(announces_compilation=False)


@cache
def _describe_compiler() -> str:
    from gridlift.jit.loader import describe_target

    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in _CODE_GENERATOR_FILES)
    return hashlib.sha256(describe_target().encode() + sources).hexdigest()


def _describe_type(parameter_type: ParameterType) -> str:
    if isinstance(parameter_type, ArrayType):
        return f"{describe_dtype(parameter_type.dtype)}[{parameter_type.ndim}]"
    if isinstance(parameter_type, list):
        return f"({','.join(map(_describe_type, parameter_type))})"
    return parameter_type.__name__


def _iter_dtypes(parameter_type: ParameterType) -> Iterator[np.dtype[Any]]:
    if isinstance(parameter_type, ArrayType):
        yield parameter_type.dtype
    elif isinstance(parameter_type, list):
        for element_type in parameter_type:
            yield from _iter_dtypes(element_type)
