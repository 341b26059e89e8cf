"""Columns: which of them hold something, and how large they are."""

from functools import partial

import numpy as np
from scipy import sparse

from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix
from multitwin.runtime.threads import parallel_map, spans

_ORDINARY_SIZE = 16
"""Entries up to this size do no harm, and one quick pass shows that none is larger."""
_BLOCK_ROWS = 1 << 13
"""Rows for one thread at a time."""


def used_columns(rows: Matrix) -> Ints | None:
    """The columns in which CSR rows have entries, or None if leaving out the rest saves little."""
    # Counting is quicker than sorting, but takes room for every column.
    if rows.nnz < rows.shape[1]:
        columns = np.unique(rows.indices)
    else:
        columns = np.flatnonzero(np.bincount(rows.indices))
    return columns.astype(np.int64) if 0 < 2 * len(columns) <= rows.shape[1] else None


def are_in_order(columns: Ints, width: int) -> bool:
    """Whether they rise strictly and lie within the width, as those from a file might not."""
    return bool((np.diff(columns, prepend=-1, append=width) > 0).all())


def locate(indices: Ints, columns: Ints) -> tuple[Ints, Flags]:
    """Each index's place among some sorted columns, and whether it is among them at all."""
    places = np.searchsorted(columns, indices).clip(max=len(columns) - 1)
    return places, columns[places] == indices


def narrowed(rows: Matrix, columns: Ints) -> Matrix:
    """`rows[:, columns]`. On CSR rows, SciPy's indexing takes time for every column left out."""
    if not sparse.issparse(rows):
        return rows[:, columns]
    places, kept = locate(rows.indices, columns)
    indptr = np.append(0, np.cumsum(kept))[rows.indptr].astype(rows.indptr.dtype)
    indices = places[kept].astype(rows.indices.dtype)
    return sparse.csr_array((rows.data[kept], indices, indptr), (rows.shape[0], len(columns)))


def on_all_columns(values: Floats, columns: Ints, width: int) -> Floats:
    """Values for some columns, along the last axis, with zeros for the others."""
    spread = np.zeros((*values.shape[:-1], width))
    spread[..., columns] = values
    return spread


def column_sizes(rows: Matrix) -> Floats:
    """Each column's largest magnitude, or 1 where that is less or all are of ordinary size."""
    sizes = np.ones(rows.shape[1])
    if sparse.issparse(rows):
        large = np.abs(rows.data) > 1
        np.maximum.at(sizes, rows.indices[large], np.abs(rows.data[large]))
        return sizes
    parts = parallel_map(partial(_block_sizes, rows), spans(len(rows), _BLOCK_ROWS))
    largest: Floats = np.max([sizes, *parts], axis=0)
    return largest


def _block_sizes(rows: Floats, part: slice) -> Floats:
    block = rows[part]
    if max(block.max(initial=0), -block.min(initial=0)) <= _ORDINARY_SIZE:
        return np.ones(block.shape[1])
    sizes: Floats = np.abs(block).max(axis=0)
    return sizes


def principal_axes(rows: Floats) -> Floats:
    """Orthonormal rows that span the given ones, the longest direction first."""
    axes: Floats = np.linalg.svd(np.linalg.qr(rows, mode="r"), full_matrices=False)[2]
    return axes
