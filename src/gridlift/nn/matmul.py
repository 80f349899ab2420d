"""Matrix multiplication for the networks, in int16, which CPUs multiply twice as fast as float32.

The matrices are too small for BLAS: packing them and waking threads would take as long as the product, and the
neighbor rows would have to be gathered first. This keeps a tile of the result in registers and reads rows in place.
"""

from typing import Any

import numpy as np

from gridlift.datamodel.array_types import Array
from gridlift.jit import as_runtime_int, jit_intrinsic, jit_subroutine
from gridlift.jit.loader import get_cpu_features

WIDTH = 64
"""The column count of every weight matrix."""
TILE_ROWS = 6
_LANE_COUNT, _VECTOR_COUNT = (16, 4) if "+avx512bw" in get_cpu_features() else (8, 2)
"""Lanes per vector and vectors per tile row: the most for which a tile fits in the vector registers."""
TILE_COLS = _LANE_COUNT * _VECTOR_COUNT
_QUANTIZATION_LEVELS = 8191
"""Quantization levels of the activations on each side of zero. Finer than the float precision used in training."""
_CACHE_LINE_BYTES = 64


def pack_matrices(matrices: Array) -> tuple[Array, float]:
    """Quantize `matrices` for `add_product`, one matrix per row, and return them with their scale.

    The scale is the smallest at which no sum can overflow. Matrix rows are interleaved in pairs.
    """
    magnitudes = np.abs(matrices)
    scale = max(magnitudes.max() / 32767, magnitudes.sum(1).max() * _QUANTIZATION_LEVELS / 2e9)
    quantized = np.zeros((len(matrices), -(-matrices.shape[1] // 2) * 2, WIDTH), np.int16)
    quantized[:, : matrices.shape[1], : matrices.shape[2]] = np.rint(matrices / scale)
    # A vector load that straddles two cache lines costs double.
    buffer = np.empty(quantized.size + _CACHE_LINE_BYTES, np.int16)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES // buffer.itemsize
    packed = buffer[start : start + quantized.size]
    packed[:] = quantized.reshape(-1, 2, WIDTH).transpose(0, 2, 1).ravel()
    return packed.reshape(len(matrices), -1), float(scale)


@jit_subroutine
def quantize_rows(source: Array, row_count: int, target: Array) -> float:
    """Quantize the first `row_count` rows of float32 `source` into int16 `target`, and return the scale."""
    max_bits = np.int32(1)
    values = source.flat
    for i in range(row_count * source.shape[1]):
        # Positive floats sort like their bit patterns, and only the integer maximum is vectorized.
        max_bits = max(max_bits, np.int32(np.float32(abs(values[i])).view(np.int32)))
    scale = max(float(np.int32(max_bits).view(np.float32)), 1e-6) / _QUANTIZATION_LEVELS
    inverse_scale = np.float32(1 / scale)
    for row in range(row_count):
        for i in range(source.shape[1]):
            target[row, i] = np.int32(np.rint(source[row, i] * inverse_scale))
    return scale


@jit_intrinsic
def _add_tile(_typing: Any, rows: Any, pair_count: Any, matrix: Any, targets: Any, scale: Any) -> Any:
    """Add `scale * rows @ matrix` to the tile at `targets`. Each row has `pair_count` pairs of int16."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    def generate_code(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        int32_type, offset_type = ir.IntType(32), values[1].type
        sums_type, floats_type = ir.VectorType(int32_type, _LANE_COUNT), ir.VectorType(ir.FloatType(), _LANE_COUNT)
        shorts_type, products_type = (ir.VectorType(ir.IntType(bits), 2 * _LANE_COUNT) for bits in (16, 32))

        def get_pointer(address: Any, index: Any, stride: int, value_type: Any) -> Any:
            """`stride` is in units of four bytes: one float32, or a pair of int16."""
            return builder.inttoptr(
                builder.add(address, builder.mul(index, offset_type(4 * stride))), value_type.as_pointer()
            )

        def select_lanes(vector: Any, lanes: Any) -> Any:
            return builder.shuffle_vector(vector, vector, sums_type(list(lanes)))

        def broadcast_scalar(value: Any, value_type: Any) -> Any:
            return select_lanes(
                builder.insert_element(value_type(ir.Undefined), value, int32_type(0)), [0] * _LANE_COUNT
            )

        sums = [
            [cgutils.alloca_once_value(builder, sums_type(None)) for _ in range(_VECTOR_COUNT)]
            for _ in range(TILE_ROWS)
        ]
        with cgutils.for_range(builder, values[1]) as loop:
            start = builder.add(values[2], builder.mul(loop.index, offset_type(4 * WIDTH)))
            weights = [
                builder.load(get_pointer(start, offset_type(k), _LANE_COUNT, shorts_type), align=4)
                for k in range(_VECTOR_COUNT)
            ]
            for row, accumulators in enumerate(sums):
                pair = builder.load(
                    get_pointer(builder.extract_value(values[0], row), loop.index, 1, int32_type), align=2
                )
                factors = builder.sext(builder.bitcast(broadcast_scalar(pair, sums_type), shorts_type), products_type)
                for weight, accumulator in zip(weights, accumulators, strict=True):
                    # LLVM lowers this pattern to one multiply-add instruction.
                    products = builder.mul(factors, builder.sext(weight, products_type))
                    halves = (select_lanes(products, range(half, 2 * _LANE_COUNT, 2)) for half in (0, 1))
                    builder.store(builder.add(builder.load(accumulator), builder.add(*halves)), accumulator)
        for row, accumulators in enumerate(sums):
            for k, accumulator in enumerate(accumulators):
                pointer = get_pointer(builder.extract_value(values[3], row), offset_type(k), _LANE_COUNT, floats_type)
                increment = builder.fmul(
                    builder.sitofp(builder.load(accumulator), floats_type), broadcast_scalar(values[4], floats_type)
                )
                builder.store(builder.fadd(builder.load(pointer, align=4), increment), pointer, align=4)

    return types.void(rows, pair_count, matrix, targets, scale), generate_code


@jit_subroutine
def _get_row_addresses(array: Array, rows: Array, i: int, col: int) -> tuple[int, ...]:
    start, stride = np.int64(array.ctypes.data) + col * array.itemsize, array.strides[0]
    return (
        start + rows[i] * stride,
        start + rows[i + 1] * stride,
        start + rows[i + 2] * stride,
        start + rows[i + 3] * stride,
        start + rows[i + 4] * stride,
        start + rows[i + 5] * stride,
    )


@jit_subroutine
def add_product(
    source: Array, source_rows: Array, matrix: Array, scale: float, target: Array, target_rows: Array, row_count: int
) -> None:
    """Compute `target[target_rows[i]] += scale * source[source_rows[i]] @ matrix` for each i below `row_count`.

    `row_count` is rounded up to a multiple of `TILE_ROWS`. `source` comes from `quantize_rows` and has an even row
    length; `matrix` comes from `pack_matrices`; `target` is float32, and its row length is a multiple of `TILE_COLS`
    up to `WIDTH`: only so many columns are computed.
    """
    for i in range(0, row_count, TILE_ROWS):
        rows = _get_row_addresses(source, source_rows, i, as_runtime_int(0))
        for col in range(0, target.shape[1], TILE_COLS):
            weights, tile = np.int64(matrix.ctypes.data) + 4 * col, _get_row_addresses(target, target_rows, i, col)
            _add_tile(rows, source.shape[1] // 2, weights, tile, np.float32(scale))
