"""Kernels of the dot product."""

from typing import ClassVar

import attrs
import numpy as np
from sklearn.utils.extmath import safe_sparse_dot

from multitwin.contracts import Floats, Kernel, Matrix, bandwidth, parameter


@attrs.frozen
class Linear(Kernel):
    """x·z: planes in the space of the columns."""

    handles_sparse: ClassVar[bool] = True
    is_definite: ClassVar[bool] = True
    is_linear: ClassVar[bool] = True

    def matrix(self, left: Matrix, right: Matrix) -> Floats:
        return _products(left, right)


@attrs.frozen
class Polynomial(Kernel):
    """(gamma x·z + coef0) to the power of degree."""

    handles_sparse: ClassVar[bool] = True
    is_definite: ClassVar[bool] = True

    gamma: float = bandwidth()
    degree: int = parameter(3, at_least=1, integer=True)
    coef0: float = parameter(0.0, search=[0.0, 1.0])

    def matrix(self, left: Matrix, right: Matrix) -> Floats:
        with np.errstate(over="ignore"):  # Training refuses an infinite value.
            return _power(self.gamma * _products(left, right) + self.coef0, self.degree)

    def check_definite(self) -> None:
        if self.coef0 < 0:
            raise ValueError(
                f"coef0 must be 0 or more with kernel='poly'; got {self.coef0!r}. A negative one "
                "makes the kernel indefinite, where it must be positive semidefinite."
            )


def _products(left: Matrix, right: Matrix) -> Floats:
    products: Floats = safe_sparse_dot(left, right.T, dense_output=True)
    return products


def _power(base: Floats, degree: int) -> Floats:
    """By squaring, which is many times as fast as `**`."""
    result = base.copy()
    for bit in f"{degree:b}"[1:]:
        result *= result
        if bit == "1":
            result *= base
    return result
