"""Float matrix products on the calling thread. Importing this module does not load LLVM."""

import numpy as np

from gridlift.datamodel.array_types import Array

MAX_UNTHREADED_MULTIPLICATIONS = 2**18
"""OpenBLAS gives a larger product to its threads, which then spin for far longer than the product takes."""


def multiply_unthreaded(rows: Array, matrix: Array) -> Array:
    """Return `rows @ matrix`, computed in blocks of rows. `matrix` may be a vector."""
    block_length = max(1, MAX_UNTHREADED_MULTIPLICATIONS // matrix.size)
    product = np.empty((len(rows), *matrix.shape[1:]), np.result_type(rows, matrix))
    for start in range(0, len(rows), block_length):
        np.matmul(rows[start : start + block_length], matrix, out=product[start : start + block_length])
    return product
