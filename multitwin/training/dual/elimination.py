"""Takes the rows with squared losses out of a dual, leaving a small QP on the working set.

`factors.py` does so exactly, and a low-rank model of K roughly. Either is enough, since every round
starts from the true gradient.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from multitwin.algebra.gram import Gram
from multitwin.algebra.low_rank import LowRank, has_low_rank, precision
from multitwin.contracts import RowLosses
from multitwin.runtime import lapack
from multitwin.runtime.arrays import Floats, Ints
from multitwin.runtime.sharing import require_memory
from multitwin.runtime.threads import parallel_map
from multitwin.training import policy
from multitwin.training.dual.factors import Factors, Reduction
from multitwin.training.dual.state import Dual
from multitwin.training.problem.declaration import SOFTNESS
from multitwin.training.problem.losses import Losses

SCATTER_SHARE = 1 / 4
"""Classes' scatter matrices of L are kept within this share of the budget."""
DAMPING = 1 / 4
"""D is raised by this share of the curvature that L leaves out, so that steps do not overshoot."""


class Approximated:
    """Uses `LL'` for K wherever S is involved, and raises D to cover what L leaves out.

    It serves only a draft. Each plane's step on S is held as its effect z on `L'β`.
    """

    def __init__(self, low_rank: LowRank, squared: RowLosses, curvature: Floats) -> None:
        """`curvature` is `L_S' D⁻¹ L_S`."""
        damping = 1 + DAMPING * _compute_residual_curvature(low_rank, squared)
        self.rows, self.low_rank, self.softness = squared.rows, low_rank, squared.softness * damping
        curvature /= damping
        curvature.flat[:: len(curvature) + 1] += 1
        self._factor, self.z = lapack.cholesky(curvature), dict[int, Floats]()

    def begin(self, p: int, pull: Floats) -> None:
        """Start plane p with its best step on S alone, given `L_S' D⁻¹ g_S`."""
        self.z[p] = -lapack.solve(self._factor, pull).astype(float)

    def reduce(self, draft: Dual, planes: Ints, working: Ints) -> Reduction:
        features, losses = self.low_rank.rows(working), draft.losses
        coupling = lapack.divide(features, self._factor)

        def follow(step: Floats) -> None:
            change = step.astype(coupling.dtype)
            moved = lapack.divide(change @ coupling, self._factor, transposed=True)
            for p, row in zip(planes.tolist(), moved, strict=True):
                self.z[p] += row
            moved -= change @ features
            effect = np.zeros((len(planes), draft.f.shape[1]))
            draft.gram.add_product(effect, working, step, losses.bounded[planes])
            for k in range(len(losses.sizes)):
                part = slice(*losses.bounds[k : k + 2])
                if losses.bounded[planes, k].any():
                    effect[:, part] += self.low_rank.project(moved, part)
                else:
                    effect[:, part] = 0
            draft.assume(planes, effect)

        return Reduction(features @ features.T - coupling @ coupling.T, 0.0, follow)


class Groups(NamedTuple):
    """The planes of a group can share a block, because the same rows are taken out of them."""

    of_plane: Ints
    factors: Factors | None = None
    models: Mapping[int, Approximated] = {}
    """For the groups that have no factor."""

    def reduce(self, dual: Dual, planes: Ints, working: Ints) -> Reduction | None:
        group = int(self.of_plane[planes[0]])
        if group in self.models:
            return self.models[group].reduce(dual, planes, working)
        if self.factors and self.factors.sizes[group]:
            return self.factors.reduce(group, planes, working)
        return None


def eliminate(dual: Dual, reserved: ExitStack, *, allows_low_rank: bool) -> Groups:
    """One group for each distinct matrix of squared rows. Its memory stays in `reserved`."""
    gram, losses = dual.gram, dual.losses
    of_plane, leaders = _alike(losses)
    is_squared = losses.squared[leaders].repeat(losses.sizes, axis=1)
    if len(losses.weights) > 1:
        is_squared &= losses.weights[losses.weighting[leaders]] > 0
    sizes = is_squared.sum(axis=1)
    ranks = _low_ranks(dual, leaders, sizes) if allows_low_rank else {}
    purpose, needed = f"{sizes.max():,} rows with a squared loss", 0
    for group, (low_rank, _) in ranks.items():
        is_squared[group], sizes[group] = False, 0
        needed += _square_bytes(low_rank.shape[1], low_rank.dtype)
    needed += _square_bytes(sizes, gram.dtype)
    require_memory(needed, gram.budget, purpose)
    reserved.enter_context(gram.allowance.reserve(needed, gram.budget))

    def approximate(group: int) -> tuple[int, Approximated]:
        low_rank, squared = ranks[group]
        curvature = _curvature(gram, low_rank, losses, leaders[group])
        return group, Approximated(low_rank, squared, curvature)

    rows, starts = np.flatnonzero(is_squared) % len(gram.rows), np.append(0, sizes.cumsum())
    factors = Factors(gram, losses, leaders, rows, starts) if len(rows) else None
    return Groups(of_plane, factors, dict(parallel_map(approximate, list(ranks))))


def matrix_keys(losses: Losses) -> list[bytes]:
    """Planes with the same key have the same squared rows, of the same softness."""
    softness = losses.table[..., SOFTNESS] * losses.squared
    keys = [row.tobytes() for row in softness]
    for p in losses.weighting.nonzero()[0].tolist():
        keys[p] += losses.weights[losses.weighting[p], losses.rows_of(losses.squared[p])].tobytes()
    return keys


def _alike(losses: Losses) -> tuple[Ints, Ints]:
    """Each plane's group, and each group's first plane."""
    first_with: dict[bytes, int] = {}
    firsts = [first_with.setdefault(key, p) for p, key in enumerate(matrix_keys(losses))]
    leaders = np.array(list(first_with.values()))
    return leaders.searchsorted(firsts), leaders


def _square_bytes(sizes: Ints | int, dtype: DTypeLike) -> int:
    return int(np.dot(sizes, sizes)) * np.dtype(dtype).itemsize


def _low_ranks(dual: Dual, leaders: Ints, sizes: Ints) -> dict[int, tuple[LowRank, RowLosses]]:
    """For each group that a low-rank model serves better: the model, and the squared rows."""
    gram, losses, condition = dual.gram, dual.losses, dual.condition(int(sizes.max()))
    ranks: dict[int, tuple[LowRank, RowLosses]] = {}
    if not policy.may_take_low_rank(int(sizes.max()), len(gram.rows), condition):
        return ranks
    has_room = _square_bytes(sizes, gram.dtype) <= gram.budget
    may_be_rough = policy.takes_rough_low_rank(
        sizes, has_bounds=losses.has_bounds, has_room=has_room
    )
    for group, size in enumerate(sizes.tolist()):
        if not policy.may_take_low_rank(size, len(gram.rows), condition):
            continue
        squared = losses.per_row(leaders[group], losses.squared[leaders[group]])
        is_promising = may_be_rough[group] or has_low_rank(gram, squared.rows, _softness(squared))
        if is_promising and (low_rank := _low_rank(gram, squared, losses.has_bounds)):
            ranks[group] = low_rank, squared
    return ranks


def _softness(squared: RowLosses) -> float:
    return float(np.median(squared.softness))


def _low_rank(gram: Gram, squared: RowLosses, has_bounds: bool) -> LowRank | None:
    # The key is coarse so that one factor serves planes whose penalties differ a little.
    softness = 10.0 ** round(np.log10(_softness(squared)))
    key = softness, precision(gram, softness)
    low_rank = gram.factors.once(key, lambda: LowRank(gram, softness))
    is_slow = has_bounds and low_rank.is_truncated
    limit = policy.MAX_TRUNCATED_RESIDUAL_CURVATURE if is_slow else policy.MAX_RESIDUAL_CURVATURE
    return low_rank if _compute_residual_curvature(low_rank, squared) <= limit else None


def _compute_residual_curvature(low_rank: LowRank, squared: RowLosses) -> float:
    """The curvature that the model leaves out on these rows, in units of their softness."""
    share = len(squared.rows) / low_rank.shape[0]
    return float(low_rank.error * share / _softness(squared))


def _curvature(gram: Gram, low_rank: LowRank, losses: Losses, p: int) -> Floats:
    weights = losses.weights[losses.weighting[p]]
    curvature = np.zeros((low_rank.shape[1],) * 2, low_rank.dtype)
    is_roomy = curvature.nbytes * len(losses.sizes) <= SCATTER_SHARE * gram.budget
    keep = is_roomy and not losses.weighting[p]
    for k in np.flatnonzero(losses.squared[p]).tolist():
        compute = partial(low_rank.scatter, slice(*losses.bounds[k : k + 2]), weights)
        scatter = gram.factors.once((low_rank, k), compute) if keep else compute()
        curvature += scatter * float(1 / losses.table[p, k, SOFTNESS])
    return curvature
