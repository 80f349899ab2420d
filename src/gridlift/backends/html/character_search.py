"""A vectorized search for one character, for the kernels that scan markup."""

from typing import Any

from gridlift.datamodel.array_types import Array
from gridlift.jit import jit_intrinsic, jit_subroutine

# Compared at once. Most names and values are shorter, so their search has no mispredicted branch.
_BLOCK_BYTES = 64


@jit_subroutine
def find_character(text: Array, start: int, character: int) -> int:
    """Return the first index of `character` from `start`, or else at least the length of `text`.

    `text` holds bytes or code points.
    """
    block_length = _BLOCK_BYTES if text.itemsize == 1 else _BLOCK_BYTES // 4
    while start + block_length <= len(text):
        offset = _find_in_block(text, start, character)
        if offset < block_length:
            return start + offset
        start += block_length
    while start < len(text) and text[start] != character:
        start += 1
    return start


@jit_intrinsic
def _find_in_block(_typing: Any, text: Any, start: Any, character: Any) -> Any:
    """Return the first offset of `character` in the block at `text[start]`, or the length of a block."""
    from llvmlite import ir
    from numba import types

    def generate_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        length = 8 * _BLOCK_BYTES // text.dtype.bitwidth
        block_type, index_type = ir.VectorType(ir.IntType(text.dtype.bitwidth), length), ir.IntType(32)
        pointer = builder.gep(context.make_array(text)(context, builder, values[0]).data, [values[1]])
        block = builder.load(builder.bitcast(pointer, block_type.as_pointer()), align=1)
        lanes = builder.insert_element(block_type(None), builder.trunc(values[2], block_type.element), index_type(0))
        lanes = builder.shuffle_vector(lanes, lanes, ir.VectorType(index_type, length)(None))
        matches = builder.bitcast(builder.icmp_unsigned("==", block, lanes), ir.IntType(length))
        return builder.zext(builder.cttz(matches, ir.IntType(1)(0)), values[1].type)

    return types.int64(text, start, character), generate_code
