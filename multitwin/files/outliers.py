"""Finds the values that are so isolated that they would set their column's range."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from multitwin.algebra.variance import find_outlying_classes
from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix

_MAX_OUTLIER_FRACTION = 0.2
"""Of a column's values, at each end. A larger cluster is a mode of its distribution."""
_MIN_GAP_RATIO = 2.0
"""Outliers lie beyond a gap of this many times the range of the values before it."""
_FALSE_ALARM_RATE = 0.01
"""After m distinct uniform values, a gap of r times their range has the probability
(1 + r)^(1 − m). So few values need a wider gap."""
_MARGIN = 0.1
"""Outliers are clipped this many ranges past the other values, and so stay distinct from them."""


def find_clip_bounds(X: Floats, y: Any) -> tuple[Floats, Floats]:
    """Each column's lower and upper bound, which is infinite at an end with no outlier."""
    columns, sizes = np.sort(X.T), np.full(X.shape[1], len(X))
    lower = -_find_upper_bounds(-columns[:, ::-1].ravel(), sizes)
    upper = _find_upper_bounds(columns.ravel(), sizes)
    lower[_is_class_clipped(np.less(X, lower), y)] = -np.inf
    upper[_is_class_clipped(np.greater(X, upper), y)] = np.inf
    return lower, upper


def find_magnitude_bounds(X: Matrix, y: Any) -> Floats:
    """The upper bounds of the magnitudes of each column's stored values, measured from zero."""
    magnitudes = abs(sparse.csc_array(X))
    sizes = np.diff(magnitudes.indptr)
    columns = np.arange(len(sizes)).repeat(sizes)
    values = magnitudes.data[np.lexsort((magnitudes.data, columns))]
    with_zeros = np.insert(values, magnitudes.indptr[:-1], 0)
    bounds = _find_upper_bounds(with_zeros, sizes + 1, from_first=True)
    magnitudes.data = magnitudes.data > bounds[columns]
    bounds[_is_class_clipped(magnitudes, y)] = np.inf
    return bounds


def _is_class_clipped(is_clipped: Matrix, y: Any) -> Flags:
    """For each column, whether its extreme values are what sets some class of `y` apart."""
    result = np.zeros(is_clipped.shape[1], bool)
    columns = np.flatnonzero(is_clipped.sum(axis=0))
    if len(columns) and np.shape(y) == is_clipped.shape[:1]:
        codes = pd.factorize(np.asarray(y), use_na_sentinel=False)[0]
        result[columns] = find_outlying_classes(codes, is_clipped[:, columns]).any(axis=0)
    return result


def _find_upper_bounds(values: Floats, sizes: Ints, *, from_first: bool = False) -> Floats:
    """`values` has each column's in turn, sorted. Ranges leave out a column's lowest values."""
    ends, tail_sizes = sizes.cumsum(), np.ceil(_MAX_OUTLIER_FRACTION * sizes).astype(np.int64)
    tail_sizes = np.minimum(tail_sizes, (sizes - 1) // 2)
    columns = np.arange(len(sizes)).repeat(tail_sizes)
    # Each candidate is the last value before a gap, in the tail of its column.
    candidates = np.arange(len(columns)) + (ends - 1 - tail_sizes.cumsum())[columns]
    starts = (ends - sizes + (0 if from_first else tail_sizes))[columns]
    changes = np.flatnonzero(values[1:] != values[:-1])
    step_counts = changes.searchsorted(candidates) - changes.searchsorted(starts)
    ratios = np.maximum(_FALSE_ALARM_RATE ** (-1 / step_counts.clip(1)) - 1, _MIN_GAP_RATIO)
    ranges, gaps = values[candidates] - values[starts], values[candidates + 1] - values[candidates]
    is_gap = (step_counts > 0) & (gaps / ratios > ranges)
    bounds = np.full(len(sizes), np.inf)
    np.minimum.at(bounds, columns[is_gap], (values[candidates] + _MARGIN * ranges)[is_gap])
    return bounds
