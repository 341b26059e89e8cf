"""A low-rank model of K, and the extrapolation that makes up for what it leaves out."""

from collections import deque
from typing import Any

import numpy as np
from scipy.linalg import lapack

from multitwin.algebra.gram import Gram
from multitwin.algebra.tiles import gather
from multitwin.runtime.arrays import Floats, Ints
from multitwin.runtime.threads import parallel_map, spans

MIN_PIVOTS, MAX_PIVOTS = 48, 192
"""The rank doubles in steps within these, which keeps the work in matrix products."""
_PROBED_ROWS, _PROBED_SOFTNESSES = 128, 100
"""A rank is low if half of so many rows leave out no more curvature than so many softnesses."""
_ROUND_COST = 40 / 6
"""A round's product with K takes as long, for each entry, as 40 operations of a matrix product,
and the factor takes about 6 for each row and squared rank."""
_ROUNDS_A_ROOT = 4
"""Rounds grow as the root of the left-out curvature over the softness, times about this."""
_MOST_STEP_ERROR = 0.02
"""A step with a larger relative error would cost more rounds than float32 saves."""
_NOISE_FLOOR = 64
"""So many rounding errors on the diagonal are no direction worth a column."""
_SAMPLED_ROWS, _BLOCK_ROWS = 2048, 1024
"""Enough rows to estimate the largest eigenvalue, and those for one thread at a time."""
_POWER_STEPS = 8
"""They give that eigenvalue to about a tenth."""
_HISTORY = 8
"""Older steps add little to an extrapolation, and cost a pass each."""


def precision(gram: Gram, softness: float) -> np.dtype[Any]:
    """That of L. A step's error is about the rounding of L times the condition number."""
    coarse = np.finfo(gram.dtype).eps * len(gram.rows) / softness > _MOST_STEP_ERROR
    return np.dtype(np.float64 if coarse else gram.dtype)


def has_low_rank(gram: Gram, rows: Ints, softness: float) -> bool:
    """Whether a sample shows that few columns would model K closely on these rows."""
    sample = rows[np.linspace(0, len(rows) - 1, _PROBED_ROWS).astype(int)]
    floor = _PROBED_SOFTNESSES * softness / len(rows)
    return 2 * len(_pivoted(gram.block(sample, sample), floor)[1]) < _PROBED_ROWS


class LowRank:
    """`K ≈ LL'` by randomly pivoted Cholesky, stopped where more rank would not repay its cost."""

    def __init__(self, gram: Gram, softness: float) -> None:
        count, rng = len(gram.rows), np.random.default_rng(0)
        self.dtype = precision(gram, softness)
        most = int(min(gram.budget / 2 / (count * self.dtype.itemsize), count / 2 + MAX_PIVOTS))
        # L's columns are stored as rows, so the part that is never reached takes no memory.
        self._columns = np.empty((most, count), self.dtype)
        left, rank = gram.diagonal.copy(), 0
        floor = _NOISE_FLOOR * np.finfo(gram.dtype).eps * gram.noise * gram.diagonal
        self.error = np.inf
        """Roughly the largest eigenvalue of `K − LL'`."""
        self.is_truncated = False
        """Whether memory ended it, where more rank would have repaid its cost."""
        while (step := min(max(rank, MIN_PIVOTS), MAX_PIVOTS, most - rank)) >= MIN_PIVOTS:
            left[left <= floor] = 0
            draws = left / rng.exponential(size=count)
            pivots = np.sort(np.argsort(-draws)[: min(step, np.count_nonzero(left))])
            block = self._extend(gram, rank, pivots, floor[pivots].max(initial=0))
            left -= np.einsum("ji,ji->i", block, block)
            left[pivots], rank = 0, rank + len(block)
            self.error = min(_largest_eigenvalue(block), left.clip(0).sum())
            rounds = _ROUNDS_A_ROOT * (self.error / softness) ** 0.5
            if rounds < 1 or rank**2 >= rounds * _ROUND_COST * count:
                break
        else:
            self.is_truncated = most < count / 2
        self._columns, self.shape = self._columns[:rank], (count, rank)

    def _extend(self, gram: Gram, rank: int, pivots: Ints, floor: float) -> Floats:
        """Add the columns that the pivots span, and return them."""
        known = self._columns[:rank]
        on_pivots = known[:, pivots].astype(float)
        factor, kept = _pivoted(gram.block(pivots, pivots) - on_pivots.T @ on_pivots, floor)
        out = self._columns[rank : rank + len(kept)]
        if not len(kept):
            return out
        whiten = lapack.dtrtri(factor, lower=True)[0].astype(self.dtype)
        pivots, on_pivots = pivots[kept], on_pivots[:, kept].astype(self.dtype)

        def fill(part: slice) -> None:
            unexplained = gram.block(pivots, np.arange(part.start, part.stop)).astype(self.dtype)
            unexplained -= on_pivots.T @ known[:, part]
            np.matmul(whiten, unexplained, out=out[:, part])

        parallel_map(fill, spans(len(gram.rows), _BLOCK_ROWS))
        return out

    def rows(self, chosen: Ints) -> Floats:
        """`L[chosen]`."""
        out = np.empty((len(self._columns), len(chosen)), self.dtype)
        gather(self._columns, np.arange(len(out)), chosen, out)
        return out.T

    def project(self, z: Floats, rows: slice = slice(None)) -> Floats:
        """`z @ L[rows]'`."""
        values: Floats = z.astype(self.dtype) @ self._columns[:, rows]
        return values

    def combine(self, coefficients: Floats) -> Floats:
        """`coefficients @ L`."""
        z: Floats = coefficients.astype(self.dtype) @ self._columns.T
        return z

    def scatter(self, rows: slice, weights: Floats) -> Floats:
        """`Σ wᵢ lᵢ lᵢ'` over some rows of L."""
        scaled, roots = self._columns[:, rows], np.sqrt(weights[rows], dtype=self.dtype)
        scaled = scaled if (roots == 1).all() else scaled * roots
        return scaled @ scaled.T


def _pivoted(matrix: Floats, floor: float) -> tuple[Floats, Ints]:
    """The lower Cholesky factor on the pivots that exceed `floor`, and those pivots."""
    if matrix.diagonal().max(initial=0) <= floor:  # LAPACK would take a first pivot of any size.
        return matrix[:0, :0], np.empty(0, int)
    factor, order, rank, _ = lapack.dpstrf(matrix, tol=floor, lower=True)
    return np.tril(factor[:rank, :rank]), order[:rank] - 1


def _largest_eigenvalue(block: Floats) -> float:
    """Roughly that of `block @ block'`, by the power method on a sample of its columns."""
    sample = block[:, :: 1 + block.shape[1] // _SAMPLED_ROWS].copy()
    square = sample @ sample.T
    vector, value = np.ones(len(square)), 0.0
    for _ in range(_POWER_STEPS):
        vector = square @ vector / (value or 1.0)
        value = float(vector @ vector) ** 0.5
    return float(value * block.shape[1] / sample.shape[1])


class Anderson:
    """Extrapolates from one plane's last few steps, by Anderson's method."""

    def __init__(self) -> None:
        self._history: deque[Floats] = deque(maxlen=_HISTORY)

    def record(self, beta: Floats, f: Floats, step: Floats) -> None:
        self._history.append(np.array([beta, f, step]))

    def extrapolation(self) -> tuple[Floats, Floats] | None:
        """How β and f move to the affine mix of past results whose mixed step is smallest."""
        *earlier, last = self._history
        if not earlier:
            return None
        betas, values, steps = np.stack(earlier, axis=1) - last[:, None]
        mix = np.linalg.lstsq(steps @ steps.T, -steps @ last[2], rcond=1e-12)[0]
        return mix @ betas, mix @ values
