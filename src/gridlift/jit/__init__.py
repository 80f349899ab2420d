"""Decorators for the inner loops. numba compiles them once; running them from the cache does not import it."""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np

from gridlift.jit.functions import Intrinsic, Subroutine
from gridlift.jit.kernels import KERNELS, Kernel

Function = TypeVar("Function", bound=Callable[..., object])

as_runtime_int = cast(Callable[[int], int], np.int64)
"""In a kernel, casts a constant to int64. A subroutine is otherwise recompiled for each literal argument."""


def jit_kernel(function: Function) -> Function:
    """Compile `function`, which is called from Python, for its annotated types. Cache the machine code on disk.

    Parameters and results are arrays, ints, floats, bools and tuples of these. Arguments must be positional.
    """
    kernel = KERNELS[function.__module__, function.__name__] = Kernel(function)
    return cast(Function, kernel)


def jit_subroutine(function: Function) -> Function:
    """Compile `function` without reference counting. Only kernels may call it, and it must not allocate arrays."""
    return cast(Function, Subroutine(function))


def jit_intrinsic(function: Callable[..., object]) -> Callable[..., int]:
    """Apply `numba.extending.intrinsic` when a kernel is compiled. `function` imports numba in its body."""
    return cast(Callable[..., int], Intrinsic(function))
