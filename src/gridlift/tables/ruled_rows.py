"""Keeps a tall row whole in a table that has a ruling line under each row."""

from itertools import combinations

import numpy as np

from gridlift.datamodel.array_types import Array, Doubles, Floats2D
from gridlift.jit import jit_kernel
from gridlift.tables.graph import CERTAIN_LOGIT, RULING_BELOW
from gridlift.tables.projection import ProjectionGrid

MIN_RULED_SEPARATORS = 4
"""A table with fewer has ruling lines only under its header and above its totals."""
MAX_DIVIDED_RATIO = 1 / 3
"""If more of the bands between ruling lines have several rows, the lines separate groups of rows."""
BASELINE_TOLERANCE = 0.15
"""In font sizes."""


def remove_separators_in_tall_rows(
    projection: ProjectionGrid, features: Array, row_separators: Array, col_separators: Array
) -> None:
    """Remove the unruled `row_separators` of each band whose multiline columns are not aligned line by line."""
    fragments, rows, cols = projection
    bands, divided_bands = _find_divided_bands(features, row_separators)
    for band in divided_bands.tolist():
        is_inside = bands[rows.interval_indices[:, 2]] == band
        text_cols = np.append(0, (col_separators > 0).cumsum())[cols.interval_indices[is_inside, 2]]
        baselines = fragments["baseline"][is_inside] / fragments["size"][is_inside].mean()
        columns = [baselines[text_cols == col] for col in set(text_cols.tolist())]
        multiline_columns = [column for column in columns if np.ptp(column) > 1 - BASELINE_TOLERANCE]
        if len(multiline_columns) > 1 and not any(_are_aligned(*pair) for pair in combinations(multiline_columns, 2)):
            row_separators[(bands[:-1] == band) & (bands[1:] == band)] = -CERTAIN_LOGIT


@jit_kernel
def _find_divided_bands(features: Floats2D, row_separators: Doubles) -> tuple[Array, Array]:
    """Return the band of each row interval, and the bands below the header that have several rows, if few do."""
    col_count = len(features) // (len(row_separators) + 1)
    bands, divided_bands = np.zeros(len(row_separators) + 1, np.int64), np.zeros(len(row_separators) + 1, np.int64)
    count = 0
    for row, score in enumerate(row_separators):
        is_ruled = True
        for col in range(col_count):
            is_ruled &= features[row * col_count + col, RULING_BELOW] > 0
        bands[row + 1] = bands[row] + is_ruled
        if score > 0 and not is_ruled and (count == 0 or divided_bands[count - 1] != bands[row]):
            divided_bands[count], count = bands[row], count + 1
    if bands[-1] < MIN_RULED_SEPARATORS or count > MAX_DIVIDED_RATIO * (bands[-1] + 1):
        count = 0
    return bands, divided_bands[int(divided_bands[0] == 0) : count]


def _are_aligned(baselines: Array, other_baselines: Array) -> bool:
    """Return whether one of the two columns has all its lines on baselines of the other."""
    is_equal = np.abs(baselines[:, None] - other_baselines) < BASELINE_TOLERANCE
    return bool(is_equal.any(0).all() or is_equal.any(1).all())
