"""A learned metric: the linear map that rows go through before the planes see them."""

import attrs
import numpy as np
from scipy import sparse

from multitwin.algebra.columns import are_in_order, narrowed
from multitwin.model.planes import is_array, require
from multitwin.runtime.arrays import Floats, Ints, Matrix


@attrs.frozen(eq=False)
class Metric:
    """`x ↦ x[columns] · factor`."""

    columns: Ints
    """Those that varied in training, in order."""
    factor: Floats
    """A weight for each of them, or a square matrix."""
    importances: Floats
    """Each one's share of the mapped rows' variance, had the columns been uncorrelated."""

    def check_arrays(self, n_features: int) -> None:
        require(is_array(self.columns, np.int64, None) and len(self.columns), "metric")
        require(are_in_order(self.columns, n_features), "metric")
        width = len(self.columns)
        require(self.factor.shape in ((width,), (width, width)), "metric")
        require(self.importances.shape == (width,), "metric")
        require(np.isfinite(self.factor).all() and np.isfinite(self.importances).all(), "metric")

    def apply(self, X: Matrix) -> Matrix:
        return mapped(narrowed(X, self.columns), self.factor)


def mapped(rows: Matrix, factor: Floats) -> Matrix:
    """Under weights, sparse rows stay sparse."""
    if factor.ndim == 2:
        return np.ascontiguousarray(rows @ factor)
    if not sparse.issparse(rows):
        return np.multiply(rows, factor, order="C")
    return sparse.csr_array(
        (rows.data * factor[rows.indices], rows.indices, rows.indptr), rows.shape
    )
