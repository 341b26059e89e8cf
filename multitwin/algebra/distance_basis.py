"""The fast path: the basis of a kernel that is a function of a distance."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from multitwin.algebra import tiles
from multitwin.algebra.basis import Basis, PrecomputedBasis, Targets, checked
from multitwin.algebra.distances import distances
from multitwin.algebra.lanes import LANES, LARGEST_EXPONENT
from multitwin.algebra.matrices import dense, squared_norms
from multitwin.contracts import Distance, Kernel
from multitwin.runtime.arrays import Floats, Ints, Matrix, Precision, for_compiled
from multitwin.runtime.threads import parallel_map, spans

MOST_TILED_FEATURES = 256
"""Past this many, BLAS finds squared distances faster than a tile does."""
_MAX_PRODUCT_NORM = 1e6
"""Past this squared norm, as an outlier has, dot products leave a kernel value under ten digits."""
_PROFILE_ENTRIES = 1 << 16
"""Distances for one call of `of_distance`: with its temporaries, they stay in the cache."""
_SYMMETRIC_ROWS, _SYMMETRIC_BLOCKS = 512, 32
"""Class sums take rows in blocks that stay in the cache, and hold so many blocks' results."""
_CENTRE_ROWS = 64
"""The median of so many rows is near enough to the middle."""
_FARTHEST = 1e18
"""Its square is finite in float32."""
_LEAST_SINGLE = 2.0 ** -LARGEST_EXPONENT[np.float32]


def basis_of(kernel: Kernel, points: Matrix, dtype: Precision = np.float64) -> Basis:
    """The basis that suits a kernel. Only a function of a distance can be float32."""
    if kernel.distance:
        return DistanceBasis(kernel, kernel.distance, points, dtype)
    return (PrecomputedBasis if kernel.is_precomputed else Basis)(kernel, points, np.float64)


class DistanceBasis(Basis):
    """Coordinates are centred, and those of a `Decay` are scaled so that it is `2^−distance`."""

    def __init__(self, kernel: Kernel, kind: Distance, points: Matrix, dtype: Precision) -> None:
        super().__init__(kernel, points, dtype)
        self.kind, self._rate = kind, kernel.decay_rate
        self.decays = self._rate is not None
        self._scale = 1.0 if self._rate is None else self._rate / math.log(2)
        if kind == "squared":
            self._scale = math.sqrt(self._scale)
        # Distances between rows far from the origin would be lost to rounding.
        self._centre = np.zeros(0) if self._sparse else _middle(points)
        self.points, self.farthest = self._placed(points)
        """The largest squared norm of a point."""
        # Dot products lose the distances of close rows, to which only the Gaussian is blind.
        is_tolerant = self.decays and kind == "squared" and self.farthest <= _MAX_PRODUCT_NORM
        self.by_products = is_tolerant and (self._sparse or points.shape[1] > MOST_TILED_FEATURES)
        self.is_tiled = not (self._sparse or self.by_products)
        self.is_fused = self.is_tiled and self.decays

    def coordinates(self, rows: Matrix) -> Matrix:
        return self._placed(rows)[0]

    def targets(self, coordinates: Matrix) -> Targets:
        if not self.is_fused:
            return super().targets(coordinates)
        return Targets(coordinates, tiles.MODES[self.kind], tiles.pack(coordinates))

    def from_squared(self, squared: Floats) -> Floats:
        """The kernel's values, given the squared Euclidean distances of unscaled rows."""
        lengths = squared if self.kind == "squared" else np.sqrt(squared)
        if self._rate is None:
            return self._profile(lengths.astype(self.dtype))
        least = -math.log(2) * LARGEST_EXPONENT[self.dtype]
        values: Floats = np.exp((-self._rate * lengths).clip(least, 0), dtype=self.dtype)
        return values

    def class_sums(self, bounds: Ints, weights: Floats) -> Floats:
        """For a fused kernel, `Σ_{j in class} w_j k(x_j, xᵢ)` on its own points, by symmetry."""
        everyone, sums = np.arange(len(weights)), np.zeros((len(bounds) - 1, len(weights)))
        mode = tiles.MODES[self.kind]
        blocks = [
            (k, slice(bounds[k] + part.start, bounds[k] + part.stop))
            for k, size in enumerate(np.diff(bounds).tolist())
            for part in spans(size, _SYMMETRIC_ROWS)
        ]

        def against_earlier(at: int) -> tuple[Floats, Floats]:
            rows = blocks[at][1]
            packed = tiles.pack(self.points[rows])
            lane_weights = np.zeros((len(packed), LANES), self.dtype)
            lane_weights.flat[: rows.stop - rows.start] = weights[rows]
            on_earlier, on_block = np.zeros(rows.stop), np.zeros((len(sums), *lane_weights.shape))
            for k in range(blocks[at][0] + 1):
                part = slice(bounds[k], min(bounds[k + 1], rows.stop))
                sides = everyone[part], weights[part], packed, lane_weights
                tiles.cross_sums(mode, self.points, *sides, on_earlier[part], on_block[k])
            return on_earlier[: rows.start], on_block.reshape(len(sums), -1)

        # Adding the results in a fixed order keeps them the same on any number of threads.
        for group in spans(len(blocks), _SYMMETRIC_BLOCKS):
            order = range(group.stop - 1, group.start - 1, -1)
            results = parallel_map(against_earlier, order)
            for at, (on_earlier, on_block) in zip(order, results, strict=True):
                k, rows = blocks[at]
                sums[k, : rows.start] += on_earlier
                sums[:, rows] += on_block[:, : rows.stop - rows.start]
        return sums

    def _evaluator(self, sources: Ints | slice) -> Callable[[Matrix], Floats]:
        if self.is_tiled:
            chosen = np.arange(len(self.points))[sources] if isinstance(sources, slice) else sources
            return partial(self._by_tiles, chosen)
        if self.by_products:
            return partial(self._by_products, self.points[sources], self._norms[sources])
        return partial(self._by_sparse_distances, self.points[sources])

    def _by_tiles(self, sources: Ints, rows: Floats) -> Floats:
        mode, packed = tiles.MODES[self.kind], tiles.pack(rows)
        out = np.empty((len(sources), len(rows)), self.dtype)
        if self.decays:
            tiles.fill(mode, self.points, sources, packed, out, True, False)
            return out
        for part in spans(len(sources), _PROFILE_ENTRIES // max(len(rows), 1)):
            tiles.fill(mode, self.points, sources[part], packed, out[part], False, False)
            out[part] = self._profile(out[part])
        return out

    def _by_products(self, points: Matrix, norms: Floats, rows: Matrix) -> Floats:
        values = np.ascontiguousarray(dense(points @ rows.T))
        tiles.products_to_decay(values, norms, squared_norms(rows))
        return values.astype(self.dtype, copy=False)

    def _by_sparse_distances(self, points: Matrix, rows: Matrix) -> Floats:
        lengths = distances(self.kind, points, rows)
        if self.decays:
            return np.ascontiguousarray(np.exp2(-lengths), self.dtype)
        return self._profile(lengths)

    def _profile(self, lengths: Floats) -> Floats:
        with np.errstate(all="ignore"):  # `checked` refuses what is not finite.
            values = checked(self.kernel.of_distance(lengths), lengths.shape, self.dtype)
        if self.dtype == np.float32:
            values += _LEAST_SINGLE  # As in a tile: subnormal numbers would slow every product.
        return values

    def _placed(self, rows: Matrix) -> tuple[Matrix, float]:
        if self._sparse:
            scaled = sparse.csr_array(rows) * self._scale
            return scaled, float(squared_norms(scaled).max(initial=0))
        rows, out = for_compiled(dense(rows)), np.empty(rows.shape, self.dtype)
        farthest = _FARTHEST if self.decays else np.inf
        return out, tiles.place(rows, self._centre, self._scale, farthest, out)

    @cached_property
    def _norms(self) -> Floats:
        return squared_norms(self.points)


def _middle(rows: Floats) -> Any:
    """Each column's median on a sample. On a few rows, `np.median` takes several times as long."""
    if not len(rows):
        return np.zeros(rows.shape[1])
    ordered = np.sort(rows[:: 1 + len(rows) // _CENTRE_ROWS], axis=0)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
