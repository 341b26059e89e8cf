"""Names for the array types that signatures use, and arrays aligned for vector code."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
type Matrix = Any
"""A two-dimensional NumPy array or a SciPy CSR array."""
type Precision = type[np.floating[Any]]

_CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: Precision) -> Floats:
    """An array that begins on a cache line, where a vector load takes one access and not two."""
    size = math.prod(shape)
    spare = np.empty(size + _CACHE_LINE // np.dtype(dtype).itemsize, dtype)
    skip = -spare.__array_interface__["data"][0] % _CACHE_LINE // spare.itemsize
    return spare[skip : skip + size].reshape(shape)


def has_any(array: NDArray[Any]) -> bool:
    """`array.any()`, which on a small array takes several times as long."""
    return bool(np.count_nonzero(array))


def for_compiled(array: NDArray[Any]) -> NDArray[Any]:
    """Compiled code would need another version for an array that is read-only or not C-ordered."""
    flags = array.flags
    return array if flags.c_contiguous and flags.writeable else np.array(array, order="C")
