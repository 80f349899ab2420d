import numpy as np
import pytest

from gridlift.nn.blas import multiply_unthreaded


@pytest.mark.parametrize("row_count", [0, 1, 16, 3001])
@pytest.mark.parametrize("matrix_shape", [(128, 128), (128,)])
def test_blocks_give_the_whole_product(row_count: int, matrix_shape: tuple[int, ...]) -> None:
    generator = np.random.default_rng(0)
    rows, matrix = generator.random((row_count, 128), np.float32), generator.random(matrix_shape, np.float32)
    expected = np.einsum("ij,j...->i...", rows, matrix)
    np.testing.assert_allclose(multiply_unthreaded(rows, matrix), expected, rtol=1e-4, strict=True)
