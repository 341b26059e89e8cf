"""Whole matrices of distances in float64, for the rows that tiles do not serve."""

import numpy as np
from scipy import sparse

from multitwin.algebra.matrices import dense, squared_norms
from multitwin.contracts import Distance
from multitwin.runtime.arrays import Floats, Matrix
from multitwin.runtime.threads import spans

_CLOSE = 1e-6
"""Below this share of a squared norm, dot products leave a squared distance under ten digits."""
_BLOCK_ENTRIES = 1 << 20
"""Bounds the memory for the differences of close rows."""


def distances(kind: Distance, left: Matrix, right: Matrix) -> Floats:
    if kind == "l1":
        from sklearn.metrics.pairwise import manhattan_distances

        return np.asarray(manhattan_distances(*map(_with_short_indices, (left, right))))
    squared = squared_distances(left, right)
    return squared if kind == "squared" else np.sqrt(squared, out=squared)


def squared_distances(left: Matrix, right: Matrix) -> Floats:
    """By dot products, except between close rows, where a square root would magnify the error."""
    squared, norms = np.ascontiguousarray(dense(left @ right.T)), squared_norms(right)
    squared *= -2
    squared += norms
    squared += squared_norms(left)[:, None]
    rows, columns = np.nonzero(squared < _CLOSE * norms)
    entries_in_a_row = left.size // max(left.shape[0], 1) + 1
    for part in spans(len(rows), _BLOCK_ENTRIES // entries_in_a_row):
        squared[rows[part], columns[part]] = squared_norms(left[rows[part]] - right[columns[part]])
    return squared


def squared_distances_among(rows: Matrix) -> Floats:
    centred = rows if sparse.issparse(rows) else rows - rows.mean(axis=0)
    return squared_distances(centred, centred)


def typical_distance(some: Matrix, kind: Distance) -> float:
    """The median over pairs of unequal rows, or 0 if there are none."""
    if not sparse.issparse(some):  # Far from the origin, dot products would lose the distances.
        some = some - np.median(some, axis=0)
    lengths = distances(kind, some, some)
    return float(np.median(lengths[lengths > 0])) if lengths.any() else 0.0


def _with_short_indices(rows: Matrix) -> Matrix:
    """scikit-learn's sparse distances take only 32-bit indices."""
    if not sparse.issparse(rows):
        return rows
    return sparse.csr_array(
        (rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int32)), rows.shape
    )
