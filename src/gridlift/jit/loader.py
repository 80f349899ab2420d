"""Links a kernel's machine code into this process, with LLVM but without numba."""

import ctypes
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NoReturn

import llvmlite
import numpy as np
from llvmlite import binding

_CODEGEN_VARIABLES = ("NUMBA_BOUNDSCHECK", "NUMBA_ENABLE_AVX", "NUMBA_OPT")
_METH_VARARGS = 1
_NUMPY_API = import_module("numpy._core._multiarray_umath")._ARRAY_API
"""What `import_array` reads in a C extension."""


class _MethodDefinition(ctypes.Structure):
    """CPython's `PyMethodDef`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("docstring", ctypes.c_char_p),
    )


_create_builtin = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)
_definitions: list[_MethodDefinition] = []
"""A builtin function does not own its definition."""


@cache
def get_cpu_features() -> str:
    """Return the features that kernels may use, as in `+avx2,-avx512bw`. numba reads the same variables."""
    if (features := os.environ.get("NUMBA_CPU_FEATURES")) is not None:
        return features
    if os.environ.get("NUMBA_CPU_NAME", "").lower() == "generic":
        return ""
    try:
        return str(binding.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot detect them on this platform.
        return ""


@cache
def describe_target() -> str:
    """Return everything outside a kernel's source that determines whether its machine code can be reused."""
    cpu_name = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
    versions = sys.implementation.cache_tag, object.__basicsize__, np.__version__.split(".")[0], llvmlite.__version__
    settings = [os.environ.get(name) for name in _CODEGEN_VARIABLES]
    return repr((binding.get_process_triple(), cpu_name, get_cpu_features(), versions, settings))


def load_function(object_file: bytes, symbol: str, dtypes: Sequence[np.dtype[Any]]) -> Callable[..., Any]:
    """Return the entry point `symbol` as a builtin function. `dtypes` are those of its parameters, then its results."""
    engine = _create_engine()
    engine.add_object_file(binding.ObjectFileRef.from_data(object_file))
    engine.finalize_object()
    _definitions.append(definition := _MethodDefinition(b"kernel", engine.get_function_address(symbol), _METH_VARARGS))
    # `entry_point.py` reads these constants by index.
    constants = np.ndarray, _NUMPY_API, _raise_kernel_error, *dtypes
    return _create_builtin(ctypes.addressof(definition), constants, None)


@cache
def _create_engine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    # In numba's code, these symbols are the classes themselves. In CPython, they are pointers to them.
    for error_class in (TypeError, SystemError):
        binding.add_symbol(f"PyExc_{error_class.__name__}", id(error_class))
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(jit=True)
    return binding.create_mcjit_compiler(binding.parse_assembly(""), machine)


def _raise_kernel_error(pickled_error: bytes) -> NoReturn:
    error_class, arguments, *_ = pickle.loads(pickled_error)
    raise error_class(*arguments or ())
