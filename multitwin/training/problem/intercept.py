"""Intercepts that are a change of kernel, so that the dual solver need not know of them."""

import numpy as np

from multitwin.algebra.gram import Gram
from multitwin.runtime.arrays import Flags, Floats, Ints


class InterceptGram(Gram):
    """`K + offset − 1m' − m1'`.

    A penalised intercept has offset 1 and no m. Centring on some classes makes m their mean row
    of K and the offset their mean entry.
    """

    def __init__(self, plain: Gram, centred_on: Flags | None) -> None:
        super().__init__(plain.rows, plain.budget)
        self._plain, self._centred_on = plain, centred_on
        self.dtype, self.noise, self.allowance = plain.dtype, plain.noise, plain.allowance
        self.shortcuts = plain.shortcuts
        self._offset, self._mean = 1.0, np.zeros(len(plain.rows))
        if centred_on is not None:
            share = centred_on / (self.rows.class_weights @ centred_on)
            self._offset = float(share @ plain.class_products() @ share)
            self._mean = share @ plain.class_sums()
        # An upper bound, which is what the estimate of rounding errors needs.
        self.diagonal = plain.diagonal + self._offset

    def fill(self, out: Floats, rows: Ints, columns: Ints) -> None:
        self._plain.fill(out, rows, columns)
        out += self._offset
        if self._centred_on is not None:
            out -= self._mean[rows, None] + self._mean[columns]

    def fill_squares(self, out: Floats, rows: Ints, starts: Ints) -> None:
        if self._centred_on is None:
            self._plain.fill_squares(out, rows, starts)
            out += self._offset
        else:
            super().fill_squares(out, rows, starts)

    def whole(self) -> Floats:
        return self._plain.whole() + self._offset if self._centred_on is None else super().whole()

    def add_product(self, out: Floats, rows: Ints, coefficients: Floats, needed: Flags) -> None:
        self._plain.add_product(out, rows, coefficients, needed)
        totals = coefficients.sum(axis=1, keepdims=True)
        out += self._offset * totals - coefficients @ self._mean[rows, None]
        if self._centred_on is not None:
            out -= totals * self._mean

    def unfold(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """What `coefficients @ self` adds to `coefficients @ K`: a push by class, and b."""
        totals = coefficients.sum(axis=1)
        push = np.zeros((len(totals), len(self.rows.bounds) - 1))
        if self._centred_on is not None:
            push -= np.outer(
                totals, self._centred_on / (self.rows.class_weights @ self._centred_on)
            )
        return push, self._offset * totals - coefficients @ self._mean

    def _in_float64(self) -> Gram:
        return InterceptGram(self._plain.precise(), self._centred_on)

    def _class_sums(self) -> Floats:
        totals = self.rows.class_weights[:, None]
        means = np.add.reduceat(self._mean * self.rows.weights, self.rows.bounds[:-1])[:, None]
        sums: Floats = self._plain.class_sums() + totals * (self._offset - self._mean) - means
        return sums
