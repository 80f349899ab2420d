import numpy as np
import pytest

from gridlift.layout.sorting import compute_median
from gridlift.layout.text_assembly import sort_by_line
from gridlift.layout.text_spans import TEXT_SPAN


@pytest.mark.parametrize("count", [0, 1, 2, 17, 18, 45, 5000])
def test_sort_order_is_stable(count):
    text_spans = np.zeros(count, TEXT_SPAN)
    text_spans["baseline"] = np.random.default_rng(count).integers(-20, 20, count)
    expected = text_spans["baseline"].argsort(kind="stable")
    assert sort_by_line(text_spans, np.zeros(count, np.int64)).tolist() == expected.tolist()


@pytest.mark.parametrize(("values", "expected"), [([3.0], 3), ([9.0, 1.0, 2.0], 2), ([9.0, 1.0, 2.0, 4.0], 3)])
def test_median_is_middle_value_or_mean_of_two(values, expected):
    assert compute_median(values) == expected
