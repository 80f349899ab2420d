"""How arguments, results and errors pass between Python and a kernel."""

import sys
import tracemalloc
from typing import Annotated

import numpy as np
import pytest

from gridlift.datamodel.array_types import Array, Doubles2D
from gridlift.jit.kernels import Kernel

POINT = np.dtype([("x", "f4"), ("is_set", "u1")], align=True)
Points = Annotated[Array, POINT, 1]


@Kernel
def build_results(values: Doubles2D, points: Points, sizes: tuple[int, float], is_negated: bool) -> tuple:
    count, scale = sizes
    copies, scratch = np.zeros(count, POINT), np.empty(count, np.int32)
    for i in range(count):
        scratch[i] = i
        copies[i]["x"] = points[0]["x"] * (-scale if is_negated else scale) + scratch[i]
    return copies, copies[1:], values[:, 1], (np.uint8(200), np.float32(0.5), count > 2)


def make_arguments():
    return [np.arange(6.0).reshape(2, 3), np.array([(2, 1)], POINT), (3, 10.0), True]


def test_results_keep_their_types_and_share_memory_with_their_base():
    values, *arguments = make_arguments()
    copies, tail, column, scalars = build_results(values, *arguments)
    assert copies.dtype is POINT and copies["x"].tolist() == [-20, -19, -18]
    assert [(type(value), value) for value in scalars] == [(int, 200), (float, 0.5), (bool, True)]
    tail["x"][0], column[1] = 7, -1
    assert (copies["x"][1], values[1, 1], column.tolist()) == (7, -1, [1, -1])


def test_empty_arrays_and_numpy_scalars_are_accepted():
    sizes = np.int32(0), np.float32(1)
    results = build_results(np.empty((0, 3)), np.empty(0, POINT), sizes, np.False_)
    assert [array.shape for array in results[:3]] == [(0,), (0,), (0,)]


@pytest.mark.parametrize(
    "values",
    [np.zeros((2, 3), np.float32), np.zeros(6), np.zeros((3, 2)).T, np.frombuffer(bytes(48)).reshape(2, 3), [[0.0]]],
    ids=["dtype", "ndim", "order", "read-only", "list"],
)
def test_other_array_type_is_rejected(values):
    with pytest.raises(TypeError, match="build_results"):
        build_results(values, *make_arguments()[1:])


@pytest.mark.parametrize(("count", "error_class"), [(-1, ValueError), (2**57, MemoryError), (1.5, TypeError)])
def test_error_is_raised_in_python(count, error_class):
    with pytest.raises(error_class):
        build_results(*make_arguments()[:2], (count, 1.0), False)


def test_call_leaks_neither_references_nor_memory():
    values, points, *_ = make_arguments()
    build_results(values, points, (1, 1.0), False)
    reference_counts = sys.getrefcount(values), sys.getrefcount(POINT)
    tracemalloc.start()
    try:
        results = build_results(values, points, (100_000, 1.0), False)
        assert 800_000 < tracemalloc.get_traced_memory()[0] < 900_000
        del results
        assert tracemalloc.get_traced_memory()[0] < 100_000
    finally:
        tracemalloc.stop()
    assert (sys.getrefcount(values), sys.getrefcount(POINT)) == reference_counts


def test_kernel_that_needs_numba_at_run_time_is_rejected():
    def draw_number(limit: float) -> float:
        return np.random.random() * limit

    with pytest.raises(TypeError, match="draw_number needs numba_"):
        Kernel(draw_number)(1.0)
