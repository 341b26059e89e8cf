"""The variance of all the entries of X, from which `gamma="scale"` is computed."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from multitwin.algebra.matrices import dense, squared_norms
from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix

_BULK_FRACTION, _OUTLIER_RATIO = 0.8, 100
"""An outlier's squared deviation is over this many times that quantile of the rows'. One within
the ratio at most doubles the variance of a few hundred rows."""
_MIN_CLASS_SIZE = 3
"""Fewer extreme rows of one class could be errors that fell on a tiny class."""


class RobustVariance(NamedTuple):
    variance: float
    inliers: Ints
    """The indices of the rows that it was computed from."""


def compute_robust_variance(X: Matrix, y: Ints, weights: Floats) -> RobustVariance:
    """The weighted variance of the entries, less the rows so extreme that they would set it.

    `y` has class indices. With no such row it is the variance that scikit-learn's `SVC` uses.
    """
    indices = np.arange(len(weights))
    result = RobustVariance(0.0, indices)
    while total := float(weights @ (deviations := _compute_squared_deviations(X, weights))):
        if not math.isfinite(total):
            raise ValueError("The variance of X overflows. Check the scale of the features.")
        result = RobustVariance(total / float(weights.sum() * X.shape[1]), indices)
        rank = int(_BULK_FRACTION * (len(weights) - 1))
        is_inlier = deviations <= _OUTLIER_RATIO * np.partition(deviations, rank)[rank]
        if not is_inlier.all():
            is_inlier |= find_outlying_classes(y, ~is_inlier)[y]
        if is_inlier.all():
            break
        X, y, weights, indices = (array[is_inlier] for array in (X, y, weights, indices))
    return result


def find_outlying_classes(y: Ints, is_extreme: Matrix) -> Flags:
    """The classes most of whose rows are extreme, which makes those rows signal and not errors.

    `is_extreme` may have several columns, and the result then has too.
    """
    members = sparse.csr_array((np.ones(len(y)), (y, np.arange(len(y)))))
    extreme_counts = dense(members @ is_extreme).T
    is_majority = 2 * extreme_counts > np.bincount(y)
    is_outlying: Flags = (is_majority & (extreme_counts >= _MIN_CLASS_SIZE)).T
    return is_outlying


def _compute_squared_deviations(X: Matrix, weights: Floats) -> Floats:
    """Each row's sum, from the weighted mean of all the entries."""
    row_count, width = X.shape
    if not sparse.issparse(X) and X.min() == X.max():
        return np.zeros(row_count)  # Rounding in the mean would give a tiny nonzero variance.
    mean = float((weights @ X).sum() / (weights.sum() * width))
    if not sparse.issparse(X):
        return squared_norms(X - mean)
    stored = sparse.csr_array((X.data - mean, X.indices, X.indptr), X.shape)
    deviations: Floats = squared_norms(stored) + (width - np.diff(X.indptr)) * mean**2
    return deviations
