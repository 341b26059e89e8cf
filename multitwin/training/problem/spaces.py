"""Where the planes live: in a kernel's space, or on explicit features."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import attrs
import numpy as np
from scipy import sparse

from multitwin.algebra.columns import column_sizes, principal_axes
from multitwin.algebra.feature_map import FeatureMap, kernel_features
from multitwin.algebra.gram import Gram
from multitwin.algebra.kernel_gram import KernelGram, Known, gram_of_features
from multitwin.algebra.products import combine, project, scatter
from multitwin.algebra.rows import TrainingRows
from multitwin.contracts import Intercept, Kernel
from multitwin.runtime.arrays import Floats, Ints, Matrix, has_any
from multitwin.runtime.sharing import Shared, require_memory
from multitwin.training import policy

_SQUARES_IN_USE = 3
"""A solve holds a matrix over the features, its scaled copy and its factor."""


@attrs.frozen
class SpaceSettings:
    kernel: Kernel
    form: str
    landmarks: int | float | None
    budget: float
    seed: int
    known: Known


class KernelSpace(Shared):
    width, is_sparse, is_tall, is_scaled, shortcuts = None, False, False, True, ()

    def __init__(self, rows: TrainingRows, settings: SpaceSettings) -> None:
        super().__init__()
        self.rows, self.settings = rows, settings

    def gram(self, *, single: bool = False) -> Gram:
        def build() -> Gram:
            settings, dtype = self.settings, np.float32 if single else np.float64
            kernel, points = settings.kernel, self.rows.points(settings.kernel, slice(None))
            return KernelGram(kernel, self.rows, points, dtype, settings.budget, settings.known)

        return self.once(single, build)


class DerivedSpace(KernelSpace):
    """Its Gram matrix is made from another's."""

    def __init__(
        self, rows: TrainingRows, settings: SpaceSettings, make: Callable[[bool], Gram]
    ) -> None:
        super().__init__(rows, settings)
        self._make = make

    def gram(self, *, single: bool = False) -> Gram:
        return self.once(single, lambda: self._make(single))


class FeatureSpace(Shared):
    """With a penalised intercept, the last feature is a constant 1."""

    def __init__(
        self,
        rows: TrainingRows,
        settings: SpaceSettings,
        features: Matrix,
        intercept: Intercept,
        mapping: FeatureMap | None = None,
        columns: Ints | None = None,
    ) -> None:
        """`columns` are those of the rows that linear features keep, if not all."""
        super().__init__()
        self.rows, self.settings, self.mapping, self.columns = rows, settings, mapping, columns
        self._has_ones, self.is_sparse = intercept == "penalised", sparse.issparse(features)
        self.budget = settings.budget - (features.nbytes if mapping else 0)
        self._origin, self._rotation = np.zeros(features.shape[1]), None
        if intercept in ("free", "centred") and not self.is_sparse:
            # Such an intercept absorbs any shift, so an offset need not cost digits.
            self._origin = features.mean(axis=0)
            features -= self._origin
        self.column_sizes = column_sizes(features)
        if self.column_sizes.max(initial=0) > policy.MOST_UNROTATED_COLUMN and not self.is_sparse:
            # Principal axes hide no small differences, and a rotation leaves ‖u‖ as it is.
            self._rotation = principal_axes(features)
            features = features @ self._rotation.T
            self.column_sizes = column_sizes(features)
        self.is_scaled = not has_any(self.column_sizes > 1)
        self.features, self.width = features, int(features.shape[1])
        self.shortcuts = () if self._rotation is None else ("rotated columns",)
        self._square_bytes = 8 * self.width**2
        is_roomy = (_SQUARES_IN_USE + 1) * self._square_bytes <= self.budget
        self.is_tall = not self.is_sparse and self.width <= len(rows) and is_roomy

    @classmethod
    def of_kernel(
        cls, rows: TrainingRows, settings: SpaceSettings, chosen: Ints, intercept: Intercept
    ) -> Self:
        """On the kernel's values at the `chosen` rows."""
        ones = intercept == "penalised"
        features, mapping = kernel_features(
            settings.kernel, rows, chosen, settings.budget, form=settings.form, ones=ones
        )
        return cls(rows, settings, features, intercept, mapping)

    def with_rows(self, rows: TrainingRows, places: Ints) -> Self:
        """The same features, on other `rows` that repeat its own at these `places`."""
        space = copy(self)
        Shared.__init__(space)
        space.rows, space.features = rows, self.features[places]
        return space

    def unmixed(self) -> tuple[Matrix, Callable[[Floats], Floats]]:
        """The columns or kernel values as they were, and the way from their weights to u."""
        rotation = self._rotation
        features = self.features if rotation is None else self.features @ rotation
        scale = np.ones(features.shape[1])
        if self.mapping:
            scale[: len(self.mapping.mixing)] = 1 / self.mapping.mixing
            features = features * scale
        return features, lambda w: w * scale if rotation is None else rotation @ (w * scale)

    def require_square(self) -> None:
        purpose = f"a matrix over {self.width:,} features"
        require_memory(_SQUARES_IN_USE * self._square_bytes, self.budget, purpose)

    def gram(self, *, single: bool = False) -> Gram:
        """It is float64 in any case."""
        return self.once("gram", lambda: gram_of_features(self.features, self.rows, self.budget))

    def shrunk_gram(self, factors: Floats) -> Gram:
        return gram_of_features(self.features @ sparse.diags_array(factors), self.rows, self.budget)

    def class_sum(self, k: int, weights: Floats | None = None) -> Floats:
        """`Σ sᵢ zᵢ` over a class, with the sample weights unless others are given."""
        return self._by_class(_weighted_sum, k, weights, keep=not self.is_sparse)

    def class_scatter(self, k: int, weights: Floats | None = None) -> Floats:
        """`Σ sᵢ zᵢ zᵢ'` likewise."""
        is_roomy = self._square_bytes * len(self.rows.bounds) <= self.budget / 2
        return self._by_class(scatter, k, weights, keep=is_roomy)

    def split(self, u: Floats) -> tuple[Floats, Floats]:
        """Planes' weights on the original features, and on the constant."""
        u = u if self._rotation is None else u @ self._rotation
        return (u[:, :-1], u[:, -1]) if self._has_ones else (u, -u @ self._origin)

    def as_kernel_sums(self, u: Floats) -> tuple[Ints, Floats, Floats, Floats]:
        """For a kernel's features: the points, and planes' coefficients, constants and ‖w‖."""
        assert self.mapping is not None
        weights, constant = self.split(u)
        points, coefficients = self.mapping.points, self.mapping.coefficients(weights)
        squared_norms = np.vecdot(weights, weights)
        if not self.mapping.is_whitened:
            on_points = project(self.features, u)[:, points] - constant[:, None]
            squared_norms = np.vecdot(coefficients, on_points).clip(0)
        return points, coefficients, constant, np.sqrt(squared_norms)

    def _by_class(self, reduce: Any, k: int, weights: Floats | None, keep: bool) -> Floats:
        members = slice(*self.rows.bounds[k : k + 2])

        def compute() -> Floats:
            chosen = self.rows.weights if weights is None else weights
            result: Floats = reduce(self.features[members], chosen[members])
            return result

        return self.once((reduce, int(k)), compute) if keep and weights is None else compute()


Space = KernelSpace | FeatureSpace


def _weighted_sum(features: Matrix, weights: Floats) -> Floats:
    return combine(features, weights[None]).ravel()
