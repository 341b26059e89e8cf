"""Fitted planes as functions of a row. They check their own arrays, which may come from a file."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from multitwin.algebra.basis import Basis, Combination
from multitwin.algebra.columns import are_in_order, narrowed, on_all_columns
from multitwin.algebra.distance_basis import basis_of
from multitwin.algebra.distances import distances
from multitwin.algebra.feature_map import own_features
from multitwin.algebra.lanes import LARGEST_EXPONENT
from multitwin.contracts import Distance, Kernel
from multitwin.errors import SolverError
from multitwin.runtime.arrays import Floats, Ints, Matrix, for_compiled
from multitwin.runtime.threads import spans

# An f this many bits above the cut-off's effect is as accurate as float32's rounding leaves it.
_SAFE_BITS = 24
# Bounds the memory for the distances of such rows.
_DISTANT_ENTRIES = 1 << 20


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"The fitted model is inconsistent: {what}.")


def is_array(array: Any, dtype: type, *shape: int | None) -> bool:
    """Whether `array` has this type and shape, where None stands for any length."""
    return (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
    )


def _check_kernel(kernel: Kernel) -> None:
    kernel.check()
    require(not isinstance(kernel.parameters().get("gamma"), str), "kernel")


@attrs.frozen(eq=False)
class LinearPlanes:
    """`f = coef · x[columns] + intercept`."""

    coef: Floats
    intercept: Floats
    columns: Ints | None = None
    """Those that sparse training rows used, in order. None means all."""

    def check_arrays(self, n_features: int) -> None:
        width = n_features
        if self.columns is not None:
            require(is_array(self.columns, np.int64, None) and len(self.columns), "columns")
            require(are_in_order(self.columns, n_features), "columns")
            width = len(self.columns)
        require(is_array(self.intercept, np.float64, None), "intercept")
        require(is_array(self.coef, np.float64, len(self.intercept), width), "coef")

    @property
    def cost(self) -> int:
        """Roughly the operations for one row."""
        return self.coef.size

    def values(self, X: Matrix) -> Floats:
        X = self._used(X)
        product = (X @ self._by_feature).T if sparse.issparse(X) else self.coef @ X.T
        values: Floats = np.add(product, self.intercept[:, None], order="C")
        return values

    def values_at(self, X: Floats, planes: Ints) -> Floats:
        products = np.einsum("ij,ij->i", self._used(X), self.coef[planes])
        values: Floats = products + self.intercept[planes]
        return values

    def coef_on_all(self, n_features: int) -> Floats:
        if self.columns is None:
            return self.coef
        return on_all_columns(self.coef, self.columns, n_features)

    def _used(self, X: Matrix) -> Matrix:
        return X if self.columns is None else narrowed(X, self.columns)

    @cached_property
    def _by_feature(self) -> Floats:
        return np.ascontiguousarray(self.coef.T)


@attrs.frozen(eq=False)
class FeaturePlanes:
    """Linear planes on a kernel's own features."""

    kernel: Kernel
    linear: LinearPlanes

    def check_arrays(self, n_features: int) -> None:
        _check_kernel(self.kernel)
        require(self.kernel.has_features, "kernel")
        self.linear.check_arrays(
            own_features(self.kernel, sparse.csr_array((1, n_features))).shape[1]
        )

    @property
    def intercept(self) -> Floats:
        return self.linear.intercept

    @property
    def cost(self) -> int:
        return self.linear.cost

    def values(self, X: Matrix) -> Floats:
        return self.linear.values(own_features(self.kernel, X))


@attrs.frozen(eq=False)
class KernelPlanes:
    """`f = (C_planes + mixing · C_classes) k(points, x) + intercept`.

    C is sparse, in CSR form. Its first rows hold the planes' support vectors. Each further row is
    the weighted sum over one class, which every plane that pushes that class shares.
    """

    kernel: Kernel
    points: Matrix
    support: Ints
    """Where the points stood in the training data."""
    indptr: Ints
    indices: Ints
    coefficients: Floats
    mixing: Floats
    intercept: Floats
    single: bool
    """Whether float32 kernel values are accurate to well within `tol`."""

    def check_arrays(self, n_features: int) -> None:
        _check_kernel(self.kernel)
        if self.kernel.is_precomputed:
            require(is_array(self.points, np.int64, None, 1), "points")
            require(((self.points >= 0) & (self.points < n_features)).all(), "points")
        elif sparse.issparse(self.points):
            require(self.points.format == "csr" and self.points.shape[1] == n_features, "points")
            self.points.check_format(full_check=True)
        else:
            require(is_array(self.points, np.float64, None, n_features), "points")
        require(is_array(self.support, np.int64, None), "support")
        require(is_array(self.intercept, np.float64, None), "intercept")
        require(is_array(self.mixing, np.float64, len(self.intercept), None), "mixing")
        require(is_array(self.indptr, np.int64, sum(self.mixing.shape) + 1), "indptr")
        require(is_array(self.indices, np.int64, None), "indices")
        require(is_array(self.coefficients, np.float64, len(self.indices)), "coefficients")
        require(self.indptr[-1] == len(self.indices), "indptr")
        require((np.diff(self.indptr) >= 0).all(), "indptr")
        require(((self.indices >= 0) & (self.indices < self.points.shape[0])).all(), "indices")
        require(self._matrix().has_sorted_indices, "indices")

    @property
    def cost(self) -> int:
        return int(self.points.shape[0] * (min(self.points.shape[1], 500) + 16) + len(self.indices))

    @property
    def extra_points(self) -> int:
        """How many points are a learner's own, and no training rows."""
        return int(self.points.shape[0] - len(self.support))

    def by_point(self) -> Floats:
        """(planes, points): each plane's whole coefficient on each point."""
        coefficients: Floats = np.hstack([np.eye(len(self.mixing)), self.mixing]) @ self._matrix()
        return coefficients

    def from_kernel(self, values: Floats) -> Floats:
        """f, given the kernel of each point with each row."""
        return self._mixed(self._matrix() @ values)

    def values(self, X: Matrix) -> Floats:
        """With no intercept, the tiniest kernel values decide a distant row's class.

        So a row whose f is too faint for one precision is scored again in the next.
        """
        try:
            values = self._in_basis(self._quick_basis, X)
        except SolverError:  # A far row may overflow a plugin's formula in float32 alone.
            return self._in_basis(self._precise_basis, X)
        if not self.kernel.distance or np.abs(values).min() >= self._surely_clear:
            return values
        faintest = self._faintest[self._quick_basis.dtype]
        faint = np.flatnonzero((np.abs(values) < faintest).any(axis=0))
        if not len(faint):
            return values
        if self._quick_basis.dtype == np.float32:
            values[:, faint] = self._in_basis(self._precise_basis, X[faint])
        if self.kernel.decay_rate is None:
            return values
        distant = faint[(np.abs(values[:, faint]) <= self._faintest[np.float64]).all(axis=0)]
        for part in spans(len(distant), _DISTANT_ENTRIES // self.points.shape[0]):
            values[:, distant[part]] = self._from_afar(X[distant[part]], self.kernel.distance)
        return values

    def _in_basis(self, basis: Basis, X: Matrix) -> Floats:
        sums = np.zeros((len(self.indptr) - 1, X.shape[0]))
        basis.accumulate(sums, self._combination, basis.targets(basis.coordinates(X)))
        return self._mixed(sums)

    def _from_afar(self, X: Matrix, kind: Distance) -> Floats:
        """Raises each row's kernel values by one factor, so that float64 can tell them apart.

        That keeps the proportions among the planes, and moves f by next to nothing.
        """
        basis = self._precise_basis
        exponents = distances(kind, basis.points, basis.coordinates(X))
        nearest = exponents.min(axis=0)
        values = np.exp2(nearest - exponents - np.minimum(nearest, LARGEST_EXPONENT[np.float64]))
        return self.from_kernel(values)

    def _mixed(self, sums: Floats) -> Floats:
        """The planes' values, from those of the rows of C."""
        count = len(self.intercept)
        values = sums[:count]
        values += self.intercept[:, None]
        if self.mixing.size:
            values += self.mixing @ sums[count:]
        return values

    def _matrix(self) -> Matrix:
        shape = len(self.indptr) - 1, self.points.shape[0]
        return sparse.csr_array((self.coefficients, self.indices, self.indptr), shape)

    @cached_property
    def _surely_clear(self) -> float:
        """No less than any of `_faintest`, and quicker to find."""
        mass = np.abs(self.coefficients).sum() * np.abs(self.mixing).max(initial=1)
        return float(mass * 2.0 ** (_SAFE_BITS - LARGEST_EXPONENT[np.float32]))

    @cached_property
    def _faintest(self) -> dict[type, Floats]:
        """By precision, each plane's least |f| on which the cut-off of kernel values has no say."""
        running = np.append(0.0, np.abs(self.coefficients).cumsum())
        sums, count = np.diff(running[self.indptr]), len(self.intercept)
        mass = sums[:count] + np.abs(self.mixing) @ sums[count:]
        return {
            precision: mass[:, None] * 2.0 ** (_SAFE_BITS - exponent)
            for precision, exponent in LARGEST_EXPONENT.items()
        }

    @cached_property
    def _quick_basis(self) -> Basis:
        basis = basis_of(self.kernel, self.points, np.float32) if self.single else None
        # BLAS rounds a row by its place in the batch, which float32 would let show.
        return basis if basis and basis.is_tiled else self._precise_basis

    @cached_property
    def _precise_basis(self) -> Basis:
        return basis_of(self.kernel, self.points)

    @cached_property
    def _combination(self) -> Combination:
        arrays = map(for_compiled, (self.indptr, self.indices, self.coefficients))
        return Combination(np.arange(self.points.shape[0]), *arrays)


Planes = LinearPlanes | FeaturePlanes | KernelPlanes
