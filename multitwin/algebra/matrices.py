"""Small operations on rows that may be dense or sparse."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix
from multitwin.runtime.threads import parallel_map, spans

_DENSE_ENOUGH = 1 / 16
"""Sparse rows this full are faster dense, and then take at most about ten times the memory."""
_SMALL_ENTRIES = 1 << 20
"""Up to this size, any matrix is faster dense."""
_CACHED_ENTRIES = 1 << 15
"""A block this large stays in the processor's cache from one pass over it to the next."""


def dense(matrix: Matrix) -> Floats:
    result: Floats = matrix.toarray() if sparse.issparse(matrix) else matrix
    return result


def working_format(X: Matrix) -> Matrix:
    """An array, or canonical CSR where that is the faster."""
    if not sparse.issparse(X):
        return X
    entries = X.shape[0] * X.shape[1]
    if entries <= _SMALL_ENTRIES or X.nnz >= _DENSE_ENOUGH * entries:
        return X.toarray()
    X = sparse.csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def taken(X: Matrix, rows: Ints, *, ones: bool = False) -> Matrix:
    """A copy of some rows, with a last column of ones if asked."""
    if sparse.issparse(X):
        return _with_ones(X[rows]) if ones else X[rows]
    if not ones:
        return X.take(rows, axis=0)
    out = np.empty((len(rows), X.shape[1] + 1))

    def copy(part: slice) -> None:
        out[part, :-1], out[part, -1] = X.take(rows[part], axis=0), 1.0

    parallel_map(copy, spans(len(rows), 4 * _CACHED_ENTRIES // out.shape[1]))
    return out


def _with_ones(rows: Matrix) -> Matrix:
    ends, (count, width) = rows.indptr[1:], rows.shape
    data, indices = np.insert(rows.data, ends, 1.0), np.insert(rows.indices, ends, width)
    indptr = rows.indptr + np.arange(count + 1, dtype=ends.dtype)
    return sparse.csr_array((data, indices, indptr), (count, width + 1))


def sparse_rows(matrix: Floats) -> tuple[Ints, Ints, Floats]:
    """The three arrays of a dense matrix's CSR form, without the cost of SciPy's checks."""
    flat, width = (matrix != 0).ravel().nonzero()[0], matrix.shape[1]
    starts = np.arange(len(matrix) + 1) * width
    indptr = flat.searchsorted(starts)
    return indptr, flat - starts[:-1].repeat(indptr[1:] - indptr[:-1]), matrix.take(flat)


def squared_norms(rows: Matrix) -> Floats:
    if sparse.issparse(rows):
        return np.asarray(rows.multiply(rows).sum(axis=1)).ravel()
    norms: Floats = np.einsum("ij,ij->i", rows, rows)
    return norms


def row_hashes(X: Matrix) -> Ints:
    """A hash of each row, the same for its sparse and dense forms."""
    if sparse.issparse(X):
        totals = np.cumsum(_mixed((X.data + 0.0).view(np.uint64)) * _column_keys(X.indices))
        ends: Ints = np.append(np.uint64(0), totals)[X.indptr]
        return np.diff(ends)
    parts, keys = spans(len(X), _CACHED_ENTRIES // X.shape[1]), _dense_keys(X.shape[1])
    # Adding zero turns −0.0 into 0.0, whose bits are all zero.
    return np.concatenate([_mixed((X[part] + 0.0).view(np.uint64)) @ keys for part in parts])


@lru_cache(maxsize=1)
def _dense_keys(width: int) -> Ints:
    return _column_keys(np.arange(width))


def _column_keys(columns: Ints) -> Ints:
    return _mixed(columns.astype(np.uint64) + np.uint64(1)) | np.uint64(1)


def _mixed(bits: Ints) -> Ints:
    """Scramble 64-bit words in place, leaving zero as zero."""
    bits ^= bits >> np.uint64(32)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(29)
    return bits


def differs_from_previous(X: Matrix) -> Flags:
    """For each row but the first."""
    unequal = X[1:] != X[:-1]
    flags: Flags = np.diff(unequal.indptr) > 0 if sparse.issparse(X) else unequal.any(axis=1)
    return flags
