"""One round on a batch of duals, whatever the solver.

It picks the few rows that matter, has the solver optimise over those alone, and updates f with
one kernel product for all the planes.
"""

from contextlib import nullcontext
from functools import cached_property

import numpy as np

from multitwin.contracts import ProblemStack
from multitwin.runtime.arrays import Flags, Floats, Ints, has_any
from multitwin.runtime.threads import checkpoint, parallel_map, spans
from multitwin.training import policy
from multitwin.training.dual.elimination import Groups
from multitwin.training.dual.selection import select
from multitwin.training.dual.state import Dual
from multitwin.training.dual.steps import Restriction
from multitwin.training.problem.job import SOLVER_FAILURES
from multitwin.training.problem.optimality import SUPPORT

LEAST_BLOCK, MOST_BLOCK, BUDGET_AN_ENTRY = 64, 6000, 64
"""A block's rows. Within these, a float64 block takes an eighth of the budget, which leaves room
for its solver's copies and for other threads."""
FREE_SHARE, ADDED_SHARE = 0.7, 1 / 8
"""Of a block: for the rows off their bounds, and for those that join from each bound."""
LEAST_ADDED, MOST_ADDED = 96, 1024
"""A round adds half as many rows as a plane has support vectors. Fewer than the first would waste
a product with K, and more than the second would mostly leave again."""
ELIMINATING_FACTOR = 2
"""A round that eliminates rows has a longer product with K, so its least is so many times more."""
APART_POWER = 0.35
"""Planes that draw on different classes make a block larger, so each adds fewer rows."""
LEAST_REACH = 1 / 20
"""Rows this near to violating, on the scale of f, may fill the places left over."""
ROUGHNESS = 0.03
"""A working set that will change anyway is solved only to this share of the residual."""
CACHED_SPREAD, MOST_SPREAD = 2.5, 1.4
"""Planes share a block so many times the largest one's own: the first if idle rows are cheap."""
MOST_IDLE_WORK = 1e7
"""Idle entries of a shared block times the eliminated rows. More would cost more than a call."""
MOST_WHOLE_WORK = 1.2e8
"""A plane's bounded rows times its eliminated ones squared. Past this, choosing rows pays."""
STACK_ENTRIES, LEAST_STACKS = 1 << 15, 4
"""Planes times rows. Such a stack stays in the cache, and threads need a few to end together."""
LEAST_SHARED_WORK = 2e6
"""Planes times squared rows. Less is solved sooner than a thread can take it over."""


class WorkingSet:
    def __init__(self, dual: Dual, eliminated: Flags) -> None:
        self._losses, self._eliminated = dual.losses, eliminated
        self.classes = dual.losses.variable & ~eliminated
        """(planes, classes): where its rows come from."""
        self._eliminates = has_any(eliminated)
        # A batch that holds no factors can safely wait for memory, so its blocks may be larger.
        self._waits = dual.gram.dtype == np.float32 and not self._eliminates
        most_rows = min(max((dual.gram.budget / BUDGET_AN_ENTRY) ** 0.5, LEAST_BLOCK), MOST_BLOCK)
        self._most_rows = int(most_rows) * (2 if self._waits else 1)
        self._most_free, self._draws = int(FREE_SHARE * self._most_rows), 0
        is_at_hand = dual.gives_all_rows and len(dual.gram.rows) <= self._most_rows
        self._takes_all = is_at_hand and not self._eliminates

    @cached_property
    def _candidates(self) -> Ints:
        return self.classes @ self._losses.sizes

    @cached_property
    def _eliminated_rows(self) -> Ints:
        return self._eliminated @ self._losses.sizes

    @cached_property
    def _all_support(self) -> bool:
        return bool((self._losses.two_sided >= self.classes).all())

    @cached_property
    def _is_whole(self) -> Flags:
        """For each plane, whether all of its rows make one working set."""
        most_whole = policy.most_whole_rows(all_support=self._all_support)
        is_cheap = self._candidates * self._eliminated_rows**2.0 <= MOST_WHOLE_WORK
        is_few = self._candidates <= min(most_whole, self._most_rows)
        return is_few & (is_cheap | self._all_support)

    def force(self, dual: Dual, rows: Flags) -> Flags | None:
        """The next round repairs β on these rows. If they overflow a block, β is clipped now."""
        if self._takes_all or rows.sum(axis=1).max() <= self._most_free:
            return rows
        dual.clip()
        return None

    def improve(
        self, dual: Dual, live: Ints, groups: Groups, limit: Floats, forced: Flags | None
    ) -> None:
        """Bring the planes' residuals towards `limit`. β is infeasible only on `forced` rows."""
        checkpoint()
        if factors := groups.factors:
            factored = live[factors.sizes[groups.of_plane[live]] > 0]
            group_of = np.full(len(dual.beta), -1)
            group_of[factored] = groups.of_plane[factored]
            factors.begin(dual, group_of)
        if self._takes_all:
            _step_on_all_rows(dual, live, limit / 2)
        elif has_any(self.classes):
            self._step_on_chosen_rows(dual, live, groups, limit / 2, forced)
        if factors:
            factors.finish(dual, group_of)
            dual.count(factored, 1)
            dual.note("elimination", factored)
        dual.catch_up()

    def _step_on_chosen_rows(
        self, dual: Dual, live: Ints, groups: Groups, tol: Floats, forced: Flags | None
    ) -> None:
        gram = dual.gram
        chosen = (self.classes & self._is_whole[:, None]).repeat(dual.losses.sizes, axis=1)
        if not self._is_whole.all():
            support = dual.report[:, SUPPORT] - self._eliminated_rows
            is_partial = self._select(dual, live[~self._is_whole[live]], support, chosen)
            is_large = support > policy.MOST_WHOLE_ROWS
            distance = np.minimum(dual.residual, dual.scale)
            if forced is not None:  # An infeasible point's residual says little.
                distance = np.where(is_large, dual.scale, distance)
            tol = np.maximum(tol, ROUGHNESS * distance * (is_partial | is_large))
        if forced is not None:
            chosen |= forced

        def solve(members: Ints) -> None:
            # Its blocks share the elimination's state, so they take turns.
            blocks = self._blocks(members, chosen)
            # Memory for a block, and as much again for the solver.
            needed = 2 * np.dtype(gram.dtype).itemsize * max(len(rows) for _, rows in blocks) ** 2
            with gram.allowance.reserve(needed, gram.budget) if self._waits else nullcontext():
                for planes, rows in blocks:
                    if len(rows):
                        _step_on_block(dual, planes, rows, groups, tol)

        of_live = groups.of_plane[live]
        parallel_map(solve, [live[of_live == group] for group in dict.fromkeys(of_live.tolist())])

    def _select(self, dual: Dual, planes: Ints, support: Floats, chosen: Flags) -> Flags:
        """Mark each plane's rows in `chosen`. Return whether some violating rows had to wait."""
        dual.note("working sets", planes)
        apart = (self.classes.any(axis=0) @ dual.losses.sizes) / self._candidates.max()
        least = LEAST_ADDED * (ELIMINATING_FACTOR if self._eliminates else 1)
        quota = np.maximum(support / 2, least / apart**APART_POWER)
        quota = np.minimum(quota, min(MOST_ADDED, ADDED_SHARE * self._most_rows)).astype(np.int64)
        reach = np.maximum(dual.residual, LEAST_REACH * dual.scale)
        is_partial = np.zeros(len(quota), bool)
        self._draws += 1
        state = dual.losses.arrays, planes, self.classes, dual.beta, dual.f, dual.report
        select(*state, reach, quota, self._most_free, self._draws, chosen, is_partial)
        return is_partial

    def _blocks(self, planes: Ints, chosen: Flags) -> list[tuple[Ints, Ints]]:
        """Planes share the union of their working sets, or split in halves if those differ much."""
        masks = chosen[planes]
        rows = np.flatnonzero(masks.any(axis=0))
        if len(planes) > 1 and self._is_wasteful(masks, rows, self._eliminated_rows[planes[0]]):
            half = len(planes) // 2
            return self._blocks(planes[:half], chosen) + self._blocks(planes[half:], chosen)
        return [(planes, rows)]

    def _is_wasteful(self, masks: Flags, rows: Ints, eliminated_rows: int) -> bool:
        if len(rows) ** 2 * eliminated_rows > MOST_IDLE_WORK:
            halves = masks[: len(masks) // 2], masks[len(masks) // 2 :]
            apart = sum(np.count_nonzero(half.any(axis=0)) ** 2 for half in halves)
            if (len(rows) ** 2 - apart) * eliminated_rows > MOST_IDLE_WORK:
                return True
        if len(rows) <= min(policy.MOST_WHOLE_ROWS, self._most_rows):
            return False
        is_cheap = len(rows) <= policy.MOST_CACHED_ROWS and not self._all_support
        spread = CACHED_SPREAD if is_cheap else MOST_SPREAD
        return bool(len(rows) > min(spread * masks[:, rows].sum(axis=1).max(), self._most_rows))


def _step_on_all_rows(dual: Dual, live: Ints, tol: Floats) -> None:
    matrix, rows = dual.gram.once("whole", dual.gram.whole), np.arange(len(dual.gram.rows))
    planes_a_stack = STACK_ENTRIES // len(rows)
    if len(live) * matrix.size > LEAST_SHARED_WORK:
        planes_a_stack = min(planes_a_stack, -(-len(live) // LEAST_STACKS))

    def solve(part: slice) -> None:
        _solve(dual, live[part], rows, matrix, 0.0, tol)

    parallel_map(solve, spans(len(live), planes_a_stack))


def _step_on_block(dual: Dual, planes: Ints, rows: Ints, groups: Groups, tol: Floats) -> None:
    block = dual.gram.block(rows, rows)
    if reduction := groups.reduce(dual, planes, rows):
        block -= reduction.block
        reduction.follow(_solve(dual, planes, rows, block, reduction.slope, tol))
    else:
        _solve(dual, planes, rows, block, 0.0, tol)


def _solve(
    dual: Dual, planes: Ints, rows: Ints, matrix: Floats, lost_slope: Floats | float, tol: Floats
) -> Floats:
    """Have the solver find the planes' best change of β on these rows, make it, and return it."""
    job, restricted = dual.job, dual.restrict(planes, rows)
    slope, softness, least, most, change = Restriction(*restricted)
    if isinstance(lost_slope, np.ndarray):
        slope -= lost_slope
    total = np.zeros(len(planes)) if job.free_bias else None
    remaining = job.max_iter - dual.iterations[planes]
    stack = ProblemStack(matrix, softness, slope, least, most, total, tol[planes], remaining)
    try:
        dual.count(planes, job.solver.solve_stack(stack, change))
        if not np.isfinite(change).all():
            raise ArithmeticError("the solution is not finite")
        if not dual.settle(planes, rows, restricted):
            raise ArithmeticError("the solution is outside its bounds")
    except SOLVER_FAILURES as error:
        p = planes[0]
        residual = dual.residual[p] / dual.scale[p]
        raise dual.failure(p, f"the solver failed at residual {residual:.3g}: {error}") from error
    return change
