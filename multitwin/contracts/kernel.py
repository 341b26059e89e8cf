"""The kernel's contract: the inner products of rows, and what may be assumed of them."""

import math
from typing import Any, ClassVar, Literal

import attrs
import numpy as np

from multitwin.contracts.part import Part, field_of
from multitwin.contracts.ranges import GAMMA
from multitwin.errors import unknown
from multitwin.runtime.arrays import Floats, Matrix

type Distance = Literal["squared", "euclidean", "l1"]
"""`‖x − z‖₂²`, `‖x − z‖₂` or `‖x − z‖₁`."""
_METRICS = {"squared": "sqeuclidean", "euclidean": "euclidean", "l1": "cityblock"}


def bandwidth() -> Any:
    """Declare `gamma`. It is a number once training begins, and is searched round "scale"."""
    return field_of(GAMMA, "scale", search=(1 / 16, 1 / 4, 1, 3, 9))


@attrs.frozen
class Kernel(Part):
    """A positive semidefinite function of two rows. Only `matrix` is required.

    A field named `gamma`, `degree` or `coef0` takes the estimator's parameter, if that was set.
    """

    kind: ClassVar[str] = "kernel"

    distance: ClassVar[Distance | None] = None
    """It is a function of this distance alone, and defines `of_distance` in place of `matrix`."""
    handles_sparse: ClassVar[bool] = False
    """`matrix` takes two CSR matrices too. Otherwise sparse rows reach it in dense blocks."""
    is_definite: ClassVar[bool] = False
    """It is proven positive semidefinite, so `fit` need not try it on some rows."""
    is_linear: ClassVar[bool] = False
    """It is `x·z`, so the planes are found on the columns themselves."""
    is_precomputed: ClassVar[bool] = False
    """X holds its values already, with a column for each training row."""

    def matrix(self, left: Matrix, right: Matrix) -> Floats:
        """The kernel of each row of `left` with each row of `right`. Both are float64."""
        if self.has_features:
            products: Floats = self.features(left) @ self.features(right).T
            return products
        if self.distance is None:
            raise NotImplementedError(f"{type(self).__name__} must define matrix, or a distance.")
        from scipy.spatial.distance import cdist

        return self.of_distance(cdist(left, right, _METRICS[self.distance]))

    def features(self, rows: Matrix) -> Floats:
        """Define this in place of `matrix` for a kernel that is a product of few features."""
        raise NotImplementedError

    @property
    def has_features(self) -> bool:
        return type(self).features is not Kernel.features

    def of_distance(self, distances: Floats) -> Floats:
        """The kernel at each distance. The array may be float32, and may be overwritten."""
        raise NotImplementedError(f"{type(self).__name__} must define of_distance.")

    def compute_gamma_scale(self, variance: float, n_features: int) -> float:
        """The value of `gamma="scale"`, given the variance of all the entries of X.

        It cancels the units of what `gamma` multiplies: the `distance`, or else a squared length.
        """
        if self.distance == "l1":
            return 1 / (n_features * math.sqrt(variance))
        scale = 1 / (n_features * variance)
        return math.sqrt(scale) if self.distance == "euclidean" else scale

    def check(self) -> None:
        """`gamma` may still be "scale" or "auto". If so, it is called again with the number."""
        super().check()
        if self.distance is not None and self.distance not in _METRICS:
            raise ValueError(unknown("distance", self.distance, _METRICS))

    def check_definite(self) -> None:
        """Raise `ValueError` if these parameters make it indefinite. Not every model minds."""

    @property
    def decay_rate(self) -> float | None:
        """r, if the kernel is `exp(−r · distance)`."""
        return None


@attrs.frozen
class Decay(Kernel):
    """`exp(−gamma · distance)`, which compiled code evaluates whole. Only `distance` is needed."""

    gamma: float = bandwidth()

    def of_distance(self, distances: Floats) -> Floats:
        values: Floats = np.exp(-self.gamma * distances)
        return values

    @property
    def decay_rate(self) -> float | None:
        return self.gamma if type(self).of_distance is Decay.of_distance else None
