"""The kernel functions `k(x_j, ·)` of some points, and their weighted sums on other rows."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from multitwin.algebra import tiles
from multitwin.algebra.lanes import LANES
from multitwin.algebra.matrices import dense, sparse_rows
from multitwin.contracts import Kernel
from multitwin.errors import SolverError
from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix, Precision
from multitwin.runtime.threads import parallel_map, spans

_TASK_ENTRIES = 1 << 19
"""Kernel values for one thread at a time: just enough to repay handing them over."""
_BULK_ENTRIES = 1 << 18
"""Values that are computed before they are summed come in blocks that the cache can hold."""
_DENSE_ENTRIES = 1 << 22
"""Bounds the memory of sparse rows that are made dense for a kernel, and of its own results."""


class Combination(NamedTuple):
    """Sums of kernel functions: a CSR matrix whose column j stands for point `sources[j]`."""

    sources: Ints
    indptr: Ints
    indices: Ints
    coefficients: Floats

    @classmethod
    def of(cls, sources: Ints, matrix: Floats) -> Self:
        """From a dense matrix."""
        return cls(sources, *sparse_rows(matrix))


class Targets(NamedTuple):
    """Rows in a basis's coordinates, with their tiles or their kernel values if those are kept."""

    rows: Matrix
    mode: int = tiles.STORED
    tiles: Floats | None = None
    stored: Floats | None = None


class Needed(NamedTuple):
    """Which sums are wanted on which classes' rows, and where each class begins."""

    by_class: Flags
    bounds: Ints


class Basis:
    """Serves any kernel, by calling its `matrix` on blocks of rows."""

    is_tiled = False
    """Compiled tiles find its distances."""
    is_fused = False
    """They go on to the kernel's values and their sums, which then never leave the cache."""

    def __init__(self, kernel: Kernel, points: Matrix, dtype: Precision) -> None:
        self.kernel, self.dtype, self.points = kernel, dtype, points
        self._sparse = sparse.issparse(points)

    def coordinates(self, rows: Matrix) -> Matrix:
        """Rows in the form of the points."""
        return sparse.csr_array(rows) if self._sparse else dense(rows)

    def targets(self, coordinates: Matrix) -> Targets:
        return Targets(coordinates)

    def matrix(self, sources: Ints | slice, coordinates: Matrix) -> Floats:
        """A new array of the kernel of each source with each row."""
        return self._evaluator(sources)(coordinates)

    def fill(self, out: Floats, sources: Ints, targets: Targets, *, upper: bool = False) -> None:
        """Write that matrix into `out`, or at least its `upper` triangle."""
        if targets.tiles is not None:
            tiles.fill(targets.mode, self.points, sources, targets.tiles, out, True, upper)
            return
        for part in spans(len(sources), _DENSE_ENTRIES // max(out.shape[1], 1)):
            out[part] = self.matrix(sources[part], targets.rows)

    def accumulate(
        self, out: Floats, sums: Combination, targets: Targets, needed: Needed | None = None
    ) -> None:
        """Add the sums' values on the targets to `out`, at least where they are `needed`."""
        sources, matrix = sums.sources, sums[1:]
        if not len(sources):
            return
        needed = needed or Needed(np.ones((len(out), 1), bool), np.array([0, out.shape[1]]))
        is_kept = targets.tiles is not None or targets.stored is not None
        if not is_kept:
            is_everyone = len(sources) == self.points.shape[0]
            evaluate = self._evaluator(slice(None) if is_everyone else sources)
        packed = np.empty((0, 0, 0), self.dtype) if targets.tiles is None else targets.tiles

        def run(part: slice) -> None:
            points = self.points if targets.stored is None else targets.stored
            origin, order = 0, sources
            if not is_kept:
                points = evaluate(padded(targets.rows[part.start * LANES : part.stop * LANES]))
                origin, order = part.start, np.arange(len(sources))
            span = part.start, part.stop, origin
            tiles.accumulate(targets.mode, points, order, packed, span, *matrix, *needed, out)

        entries = _TASK_ENTRIES if is_kept else _BULK_ENTRIES
        step = max(entries // (LANES * len(sources)), 2)
        parallel_map(run, spans(tile_count(out.shape[1]), step))

    def _evaluator(self, sources: Ints | slice) -> Callable[[Matrix], Floats]:
        """Gather the sources once, for any number of blocks of rows."""
        points = self.points[sources]

        def evaluate(rows: Matrix) -> Floats:
            if self._sparse and not self.kernel.handles_sparse:
                return self._in_dense_blocks(points, rows)
            return checked(self.kernel.matrix(points, rows), (points.shape[0], rows.shape[0]))

        return evaluate

    def _in_dense_blocks(self, points: Matrix, rows: Matrix) -> Floats:
        values, step = np.empty((points.shape[0], rows.shape[0])), _DENSE_ENTRIES // rows.shape[1]
        for columns in spans(rows.shape[0], step):
            right = rows[columns].toarray()
            for part in spans(points.shape[0], step):
                block = self.kernel.matrix(points[part].toarray(), right)
                values[part, columns] = checked(block, values[part, columns].shape)
        return values


class PrecomputedBasis(Basis):
    """Its points are a column of positions among the training rows."""

    def coordinates(self, rows: Matrix) -> Matrix:
        return dense(rows)

    def _evaluator(self, sources: Ints | slice) -> Callable[[Matrix], Floats]:
        positions = self.points[sources, 0]
        return lambda rows: np.ascontiguousarray(rows[:, positions].T)


def tile_count(rows: int) -> int:
    return -(-rows // LANES)


def padded(rows: Matrix) -> Matrix:
    """The rows, with the last repeated to fill a tile."""
    count = rows.shape[0]
    if count % LANES == 0:
        return rows
    return rows[np.minimum(np.arange(tile_count(count) * LANES), count - 1)]


def checked(returned: Any, shape: tuple[int, ...], dtype: Precision = np.float64) -> Floats:
    """What a kernel returned, as a C-ordered array of finite numbers."""
    values = np.require(dense(returned), dtype, ["C", "W", "E"])
    if values.shape != shape:
        raise ValueError(f"The kernel returned the shape {values.shape}, where {shape} was due.")
    if not np.isfinite(values).all():
        raise SolverError("The kernel gave infinity or NaN. Check the scale of the features.")
    return values
