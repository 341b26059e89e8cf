"""Products with explicit features, which may be sparse or float32. Results are float64."""

import numpy as np

from multitwin.algebra.matrices import dense
from multitwin.runtime.arrays import Floats, Matrix
from multitwin.runtime.threads import parallel_map, spans

_BLOCK_ENTRIES = 1 << 19
"""Blocks this small let float32 features be widened in the cache."""
_SCATTER_ENTRIES, _LEAST_SCATTER_ROWS = 1 << 16, 1024
"""Weighted rows are copied in blocks that the cache holds, but tall enough for BLAS."""
_SCATTER_TASKS = 4
"""Each holds a square matrix. The number is fixed, so that no sum depends on the threads."""


def project(features: Matrix, weights: Floats) -> Floats:
    """`weights @ features.T`."""
    if not isinstance(features, np.ndarray):
        return np.ascontiguousarray((features @ weights.T).T)
    out = np.empty((len(weights), len(features)))
    parallel_map(
        lambda part: np.matmul(weights, features[part].T, out=out[:, part]), _parts(features)
    )
    return out


def combine(features: Matrix, coefficients: Floats) -> Floats:
    """`coefficients @ features`."""
    if not isinstance(features, np.ndarray):
        return np.ascontiguousarray(coefficients @ features)
    total = np.zeros((len(coefficients), features.shape[1]))
    for part in _parts(features):
        total += coefficients[:, part] @ features[part]
    return total


def _parts(features: Floats) -> list[slice]:
    return spans(len(features), _BLOCK_ENTRIES // max(features.shape[1], 1))


def scatter(features: Matrix, weights: Floats) -> Floats:
    """`features' diag(weights) features`."""
    width = features.shape[1]
    if not isinstance(features, np.ndarray):
        return dense(features.T @ features.multiply(weights[:, None]))

    def part_scatter(part: slice) -> Floats:
        total = np.zeros((width, width))
        for rows in spans(
            part.stop - part.start, max(_LEAST_SCATTER_ROWS, _SCATTER_ENTRIES // max(width, 1))
        ):
            root = np.sqrt(weights[part][rows])
            scaled = features[part][rows]
            scaled = (
                scaled.astype(float, copy=False) if (root == 1).all() else scaled * root[:, None]
            )
            total += scaled.T @ scaled
        return total

    parts = spans(len(features), max(2 * _LEAST_SCATTER_ROWS, len(features) // _SCATTER_TASKS + 1))
    return sum(parallel_map(part_scatter, parts), np.zeros((width, width)))
