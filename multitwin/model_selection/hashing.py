"""Hashes of rows, for any X that an estimator or a pipeline accepts."""

from itertools import pairwise
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from multitwin.algebra.matrices import row_hashes
from multitwin.runtime.arrays import Ints, Matrix

_MAX_BLOCKS = 64
"""Adjacent columns of a wider table are hashed together, so that sparse X is never densified."""


def encode_as_numbers(X: Any) -> Matrix:
    """A float64 array or CSR matrix whose rows hash alike exactly where those of X are equal.

    Missing values are equal to each other.
    """
    if sparse.issparse(X):
        rows = sparse.csr_array(X, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        return rows
    if isinstance(X, list | tuple):  # Its items may be ragged, or long strings.
        is_table = all(isinstance(row, list | tuple) and len(row) == len(X[0]) for row in X)
        is_table = is_table and all(value is None or np.isscalar(value) for value in X[0])
        X = np.array(X, object) if is_table else np.fromiter(X, object, len(X))
    if hasattr(X, "iloc") and X.ndim == 2:  # As one array, its numbers would become objects.
        numbers = np.column_stack([_encode_column(np.asarray(column)) for _, column in X.items()])
    elif (table := np.asarray(X).reshape(len(X), -1)).dtype.kind in "biuf":
        numbers = table
    else:
        numbers = np.column_stack([_encode_column(column) for column in table.T])
    return np.where(np.isnan(numbers), np.nan, numbers).astype(np.float64, copy=False)


def count_repeated_rows(X: Any, y: Any) -> int:
    """How many rows have the features and the label of an earlier row."""
    hashes = row_hashes(encode_as_numbers(X))
    return len(y) - len(set(zip(y.tolist(), hashes.tolist(), strict=True)))


def hash_column_blocks(X: Matrix) -> Ints:
    """(rows, blocks): a hash of each row's values in each block of adjacent columns."""
    edges = np.linspace(0, X.shape[1], min(X.shape[1], _MAX_BLOCKS) + 1).astype(int)
    return np.column_stack([row_hashes(X[:, start:stop]) for start, stop in pairwise(edges)])


def _encode_column(column: Any) -> Any:
    if column.dtype.kind in "biuf":
        return column
    import pandas as pd

    try:
        return pd.factorize(column)[0]
    except TypeError:  # Unhashable items, such as lists or dicts.
        return np.unique([joblib.hash(item) for item in column], return_inverse=True)[1]
