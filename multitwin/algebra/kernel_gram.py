"""The Gram matrix of a kernel: stored, or computed as it is needed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from multitwin.algebra import tiles
from multitwin.algebra.basis import Basis, Combination, Needed, Targets
from multitwin.algebra.distance_basis import DistanceBasis, basis_of
from multitwin.algebra.gram import FeatureGram, Gram
from multitwin.algebra.lanes import LANES
from multitwin.algebra.rows import TrainingRows
from multitwin.contracts import Kernel
from multitwin.errors import SolverError
from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix, Precision, aligned_empty
from multitwin.runtime.threads import parallel_map, spans

MOST_CHEAP_FEATURES = 64
"""Up to this many, a tile finds a value as quickly as it is fetched from memory."""
MOST_CACHED_BYTES, _CACHED_SHARE = 32e6, 1 / 16
"""A smaller matrix is fetched from the processor's cache, which beats any tile. It is a luxury, so
it may take only this share of the budget."""
MOST_ROWS_A_FEATURE = 16
"""With fewer rows than this to a feature, reading a stored matrix beats two passes over them."""
LEAST_SYMMETRIC_ROWS, LEAST_SYMMETRIC_CLASS = 2000, 200
"""With fewer rows, in all or to a class, using symmetry costs more calls than it saves values."""
_STORED_SHARE = 0.85
"""Of the budget. Working sets need the rest."""
_BLOCK_ROWS, _DIAGONAL_ROWS = 384, 128
"""Square blocks that the cache holds. Those on the diagonal are mostly thrown away."""
_STRIP_ENTRIES = 1 << 19
"""Kernel values for one thread to store at a time."""
_HARMLESS_NORM = 8
"""Coordinates up to this size cost a kernel value no more than its own rounding."""
_TRIAL_ROWS, _MOST_NOISE = 32, 64
"""A plugin's formula is tried on so many rows, and gets float32 if it loses up to six bits."""


class Known(NamedTuple):
    """What has been computed already, for other fits."""

    squared_distances: Callable[[], Floats] | None = None
    """Among these rows."""
    within: tuple[Floats, Ints] | None = None
    """This kernel's matrix on more rows, and where these stand among them."""


class _Products(Kernel):
    def matrix(self, left: Floats, right: Floats) -> Floats:
        return left @ right.T


class KernelGram(Gram):
    """Recomputes cheap kernels tile by tile, and stores costly ones if they fit the budget."""

    def __init__(
        self,
        kernel: Kernel,
        rows: TrainingRows,
        points: Matrix,
        dtype: Precision,
        budget: float,
        known: Known | None = None,
    ) -> None:
        """`points` are the rows as a `Basis` takes them."""
        super().__init__(rows, budget)
        count = len(rows)
        self._basis = basis = basis_of(kernel, points, dtype)
        self.noise = _noise(basis, points)
        if kernel.decay_rate is None and self.noise > _MOST_NOISE:
            self._basis = basis = basis_of(kernel, points)
            self.noise = 1.0
        self.dtype, self.shortcuts = basis.dtype, ("tiles",) if basis.is_tiled else ()
        self._targets = basis.targets(rows.X() if kernel.is_precomputed else basis.points)
        self.stored: Floats | None = None
        size = count**2 * np.dtype(self.dtype).itemsize
        is_narrow = points.shape[1] <= MOST_CHEAP_FEATURES
        is_cached = size <= min(MOST_CACHED_BYTES, _CACHED_SHARE * budget)
        is_cheap = basis.is_fused and is_narrow and not is_cached
        if not is_cheap and size <= _STORED_SHARE * budget:
            known = known or Known()
            self._store(None if is_narrow else known.squared_distances, known.within)
            self.budget -= size
        if self.dtype == np.float32:
            self.shortcuts += ("float32",)
        self.diagonal = self._diagonal()

    def fill(self, out: Floats, rows: Ints, columns: Ints) -> None:
        if self.stored is None:
            self._basis.fill(out, rows, self._basis.targets(self._targets.rows[columns]))
        else:
            tiles.gather(self.stored, rows, columns, out)

    def fill_squares(self, out: Floats, rows: Ints, starts: Ints) -> None:
        if self.stored is None:
            super().fill_squares(out, rows, starts)
        else:
            tiles.gather_squares(self.stored, rows, starts, out)

    def whole(self) -> Floats:
        return super().whole() if self.stored is None else self.stored

    def add_product(self, out: Floats, rows: Ints, coefficients: Floats, needed: Flags) -> None:
        sums = Combination.of(rows, coefficients)
        self._basis.accumulate(out, sums, self._targets, Needed(needed, self.rows.bounds))

    def _fill_square(self, out: Floats, rows: Ints) -> None:
        self._basis.fill(out, rows, self._basis.targets(self._targets.rows[rows]), upper=True)

    def _in_float64(self) -> Gram:
        return KernelGram(self._basis.kernel, self.rows, self.rows.X(), np.float64, self.budget)

    def _class_sums(self) -> Floats:
        basis, bounds, weights = self._basis, self.rows.bounds, self.rows.weights
        is_large = len(weights) > max(LEAST_SYMMETRIC_ROWS, LEAST_SYMMETRIC_CLASS * len(bounds))
        if is_large and isinstance(basis, DistanceBasis) and self._targets.tiles is not None:
            return basis.class_sums(bounds, weights)
        out, everyone = np.zeros((len(bounds) - 1, len(weights))), np.arange(len(weights))
        basis.accumulate(out, Combination(everyone, bounds, everyone, weights), self._targets)
        return out

    def _store(
        self, squared_distances: Callable[[], Floats] | None, within: tuple[Floats, Ints] | None
    ) -> None:
        basis, count, targets = self._basis, len(self.rows), self._targets
        with_a_spare_tile = aligned_empty((count**2 + LANES,), self.dtype)
        with_a_spare_tile[-LANES:] = 0
        stored = with_a_spare_tile[:-LANES].reshape(count, count)
        is_few = targets.rows.shape[1] <= MOST_CHEAP_FEATURES or count <= 2 * _BLOCK_ROWS
        if within and within[0].dtype == self.dtype:
            whole, places = within
            tiles.gather(whole, places, places, stored)
        elif isinstance(basis, DistanceBasis) and squared_distances and basis.kind != "l1":
            squared = squared_distances()
            _fill_by_symmetry(stored, lambda *block: basis.from_squared(squared[block]))
            self.shortcuts = ("shared distances",)
        elif basis.is_fused and is_few:
            # Symmetry would save less than it costs to turn the blocks.
            everyone, strips = np.arange(count), spans(count, _STRIP_ENTRIES // count)
            parallel_map(lambda rows: basis.fill(stored[rows], everyone[rows], targets), strips)
        else:
            _fill_by_symmetry(
                stored, lambda rows, columns: basis.matrix(rows, targets.rows[columns])
            )
        self.stored, self._targets = stored, Targets(targets.rows, stored=stored)
        self.shortcuts += ("stored kernel",)

    def _diagonal(self) -> Floats:
        kernel = self._basis.kernel
        if kernel.distance:
            return np.full(len(self.rows), kernel.of_distance(np.zeros((1, 1))).item())
        parts = (np.arange(part.start, part.stop) for part in spans(len(self.rows), _DIAGONAL_ROWS))
        return np.concatenate([self.block(part, part).diagonal() for part in parts], dtype=float)


def gram_of_features(features: Matrix, rows: TrainingRows, budget: float) -> Gram:
    """`features` has a row for each of the `rows`."""
    count = len(rows)
    is_wide = isinstance(features, np.ndarray) and MOST_ROWS_A_FEATURE * features.shape[1] > count
    if not is_wide or 8 * count**2 > budget / 2:
        return FeatureGram(features, rows, budget)
    return KernelGram(_Products(), rows, features.astype(float, copy=False), np.float64, budget)


def _fill_by_symmetry(stored: Floats, block: Callable[[slice, slice], Floats]) -> None:
    def fill(pair: tuple[slice, slice]) -> None:
        stored[pair] = values = block(*pair)
        if pair[0] != pair[1]:
            stored[pair[::-1]] = values.T

    parts = spans(len(stored), _BLOCK_ROWS)
    parallel_map(fill, [(a, b) for a in parts for b in parts if a.start <= b.start])


def _noise(basis: Basis, points: Matrix) -> float:
    """How many rounding errors one of its values may hold."""
    if not isinstance(basis, DistanceBasis):
        return 1.0
    if basis.is_fused and basis.dtype == np.float64:
        return 1.0  # Centering moves a far point by no more than its own last digit.
    if basis.is_fused or basis.by_products:
        # Differences lose a few digits to the centre's distance; dot products, twice as many.
        farthest = basis.farthest
        return max(1.0, (farthest if basis.by_products else farthest**0.5) / _HARMLESS_NORM)
    if basis.dtype == np.float64 or not basis.is_tiled:
        return 1.0
    precise = basis_of(basis.kernel, points)
    some = slice(None, None, 1 + len(points) // _TRIAL_ROWS)
    exact = precise.matrix(some, precise.points)
    try:
        with np.errstate(all="ignore"):
            error = np.abs(basis.matrix(some, basis.points) - exact).max() / np.abs(exact).max()
    except SolverError:  # It overflows in float32.
        return np.inf
    return max(1.0, float(error / np.finfo(np.float32).eps))
