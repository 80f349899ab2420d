"""Compiles a kernel with numba into an object file that needs only the C library and CPython."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import codegen, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from gridlift.garbage_collection import defer_garbage_collection
from gridlift.jit.cache import MachineCode
from gridlift.jit.entry_point import EntryPointBuilder
from gridlift.jit.signatures import ArrayType, ParameterType

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
_NUMBA_RUNTIME_PREFIXES = ("NRT_", "numba_", "_numba_")


class _UnloadedLibrary(codegen.AOTCodeLibrary):
    """Optimizes its module, but leaves code generation until the entry point has been linked in."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


def declare_subroutine(function: Callable[..., object]) -> Any:
    """Return the numba type by which kernels call `function`."""
    options: dict[str, Any] = _OPTIONS | {"_nrt": False}
    dispatcher = numba.njit(**options)(function)
    dispatcher_type = numba.typeof(dispatcher)
    dispatcher_type.strong_reference = dispatcher  # The type has only a weak one.
    return dispatcher_type


def declare_intrinsic(function: Callable[..., object]) -> Any:
    definition = intrinsic(function)
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(definition)


@global_compiler_lock
def compile_kernel(function: Any, parameter_types: list[ParameterType], symbol: str) -> MachineCode:
    with defer_garbage_collection():  # It would take a seventh of the compile time.
        result = _compile_function(function, tuple(map(_to_numba_type, parameter_types)))
    entry_point = EntryPointBuilder(result, symbol)
    module = result.library._final_module
    for source in (str(entry_point.build_module()), Path(__file__).with_name("runtime.ll").read_text()):
        module.link_in(binding.parse_assembly(source))
    for value in (*module.functions, *module.global_variables):
        if value.is_declaration and value.name.startswith(_NUMBA_RUNTIME_PREFIXES):
            raise TypeError(f"the kernel {function.__name__} needs {value.name}; use only arrays, numbers and tuples")
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"  # Kernels that were compiled separately may define the same names.
    module.verify()
    return MachineCode(result.library.emit_native_object(), entry_point.result_dtypes)


def _compile_function(function: Any, argument_types: tuple[Any, ...]) -> Any:
    # A kernel that allocates no array needs no reference counting, which costs more than some of the loops.
    allocates = not {"empty", "zeros"}.isdisjoint(function.__code__.co_names)
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), _OPTIONS | {"nopython": True, "_nrt": allocates})
    flags.no_compile = True
    context = cpu_target.target_context
    library = _UnloadedLibrary(context.codegen(), function.__name__)
    result = compiler.compile_extra(
        cpu_target.typing_context, context, function, argument_types, None, flags, locals={}, library=library
    )
    library.finalize()
    return result


def _to_numba_type(parameter_type: ParameterType) -> Any:
    if isinstance(parameter_type, ArrayType):
        return numba.types.Array(numba.from_dtype(parameter_type.dtype), parameter_type.ndim, "C")
    if isinstance(parameter_type, list):
        return numba.types.Tuple(list(map(_to_numba_type, parameter_type)))
    return numba.typeof(parameter_type())
