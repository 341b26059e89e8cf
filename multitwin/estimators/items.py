"""A callable kernel on things that are not rows of numbers, such as strings or graphs."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from multitwin.algebra.basis import checked
from multitwin.runtime.arrays import Floats


def are_items(X: Any) -> bool:
    """Whether X is a collection of anything but rows of numbers."""
    if sparse.issparse(X) or not hasattr(X, "__len__"):
        return False
    try:
        table = np.asarray(X)
        if table.ndim != 2 or table.dtype.kind in "US":
            return True
        if table.dtype.kind == "O":
            table.astype(float)
            return any(isinstance(cell, str | bytes) for cell in table.flat)
    except TypeError, ValueError:
        return True
    return False


@attrs.frozen(eq=False)
class ItemKernel:
    """The precomputed kernel of some items with the training items, computed a block at a time."""

    function: Callable[[Any, Any], Any]
    items: Any
    training_items: Any

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.items), len(self.training_items)

    def __getitem__(self, rows: slice) -> Floats:
        block = _safe_indexing(self.items, rows)
        return checked(self.function(block, self.training_items), (len(block), self.shape[1]))
