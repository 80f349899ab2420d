"""Subroutines for the dense layers of the main-text network.

A page has about a hundred segments, so calls to NumPy and BLAS would cost several times as much as the arithmetic.
All layers are rows of one matrix. Each subroutine that reads it takes the index of its first row and returns the next.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from gridlift.datamodel.array_types import Array
from gridlift.jit import jit_intrinsic, jit_subroutine

WIDTH = 48
"""The column count of the weights and of `outputs`. Two rows fit in the vector registers."""
_LANE_COUNT = 8


def pack_layers(layers: Iterable[Array]) -> Array:
    """Stack `layers`, each a row of biases above its weights, and pad them with zeros to WIDTH columns."""
    return np.vstack([np.hstack([layer, np.zeros((len(layer), WIDTH - layer.shape[1]))]) for layer in layers]).astype(
        np.float32
    )


@jit_subroutine
def start_layer(outputs: Array, weights: Array, row: int) -> int:
    """Set each row of `outputs` to the biases."""
    for i in range(len(outputs)):
        for k in range(WIDTH):
            outputs[i, k] = weights[row, k]
    return row + 1


@jit_subroutine
def add_input(outputs: Array, values: Array, indices: Array, weights: Array, row: int) -> int:
    """Add the product of `values[indices[i]]` and the next weights to each `outputs[i]`."""
    for i in range(0, len(outputs), 2):
        j = min(i + 1, len(outputs) - 1)  # A last single row is computed twice, with the same result.
        factors = values[indices[i]].ctypes.data, values[indices[j]].ctypes.data
        _add_products(
            (outputs[i].ctypes.data, outputs[j].ctypes.data), factors, values.shape[1], weights[row].ctypes.data
        )
    return row + values.shape[1]


@jit_subroutine
def add_activation(outputs: Array, state: Array) -> None:
    """Add the ReLU of the first columns of `outputs` to `state`."""
    for i in range(len(state)):
        for k in range(state.shape[1]):
            state[i, k] += max(outputs[i, k], np.float32(0))


@jit_intrinsic
def _add_products(_typing: Any, targets: Any, factors: Any, count: Any, matrix: Any) -> Any:
    """Compute `targets[i] += factors[i] @ matrix`, given addresses of float32 arrays. `matrix` is `count` by WIDTH."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    def generate_code(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        builder.function.attributes.add("noinline")  # A copy for each input of each layer takes seconds to compile.
        vector_type, index_type = ir.VectorType(ir.FloatType(), _LANE_COUNT), values[2].type

        def get_vector_pointers(address: Any, row: Any) -> list[Any]:
            start = builder.inttoptr(address, vector_type.as_pointer())
            first = builder.mul(row, index_type(WIDTH // _LANE_COUNT))
            return [builder.gep(start, [builder.add(first, index_type(k))]) for k in range(WIDTH // _LANE_COUNT)]

        def broadcast_factor(address: Any, index: Any) -> Any:
            factor = builder.load(builder.gep(builder.inttoptr(address, ir.FloatType().as_pointer()), [index]))
            lanes = builder.insert_element(vector_type(ir.Undefined), factor, index_type(0))
            return builder.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), _LANE_COUNT)(None))

        rows = [get_vector_pointers(address, index_type(0)) for address in cgutils.unpack_tuple(builder, values[0])]
        sums = [[cgutils.alloca_once_value(builder, builder.load(p, align=4)) for p in row] for row in rows]
        with cgutils.for_range(builder, values[2]) as loop:
            broadcasts = [broadcast_factor(address, loop.index) for address in cgutils.unpack_tuple(builder, values[1])]
            for k, pointer in enumerate(get_vector_pointers(values[3], loop.index)):
                weight = builder.load(pointer, align=4)
                for lanes, row in zip(broadcasts, sums, strict=True):
                    product = builder.fmul(lanes, weight, flags=["contract"])
                    builder.store(builder.fadd(builder.load(row[k]), product, flags=["contract"]), row[k])
        for pointer, accumulator in zip(chain(*rows), chain(*sums), strict=True):
            builder.store(builder.load(accumulator), pointer, align=4)

    return types.void(targets, factors, count, matrix), generate_code
