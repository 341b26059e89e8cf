"""The compiled solver for dense problems."""

from typing import ClassVar

import attrs
import numpy as np

from multitwin.contracts import (
    FeatureProblem,
    FeatureSolution,
    Floats,
    Ints,
    Problem,
    ProblemStack,
    Shape,
    Solution,
    Solver,
)
from multitwin.runtime.jit import ZERO, compiled, inlined, merged
from multitwin.runtime.threads import checkpoint
from multitwin.solvers import costs, narrowing
from multitwin.solvers.active_set import pivot
from multitwin.solvers.costs import work_of_handover, work_of_narrowing, work_of_pair, work_of_step
from multitwin.solvers.descent import Box, coast, descend, descend_in_pairs, level_and_worst, move
from multitwin.solvers.sweep import sweep_rows

_CALL_WORK = 2e8
"""Work is counted in rough nanoseconds. Ctrl-C waits for compiled code, so a call is bounded."""
_MOST_CALLS = 100
"""A lone problem gets so many such calls, since no rounds will return to it."""
_MOST_FACTORED = 3000
"""One factorisation of more free variables would outlast a call."""
_JITTER_ROUNDINGS, _LEAST_JITTER = 16, 1e-12
"""What the diagonal is raised by, so that a block that rounding left indefinite has a factor."""
_NARROWED_SHARE = 0.35
"""A part with a smaller share of the variables repays a copy of its own matrix."""
_ROUGHNESS = 0.03
"""A part may lack some variables, so descent leaves it at this share of the worst violation."""
_PATIENCE, _PATIENCE_GROWTH = 3.0, 1.5
"""Descent may spend so many times a factorisation's price, and more after each one that failed."""
_DESCENT_SHARE = 1 / 4
"""Of the iterations that are left."""
_PIVOT_BUDGET = 4
"""Pivots may spend so many times what descent and their factor have cost."""
_LEAST_STEPS, _FREE_A_WIDE_STEP = 16, 6
"""Descent takes these steps and some more, before it counts the free variables again: one for each
free variable of a part, or on all variables, where steps cost most, one for so many."""


@attrs.frozen
class Coordinate(Solver):
    """Greedy coordinate descent, finished by an active-set method.

    minimise ½ x'Px + q'x subject to lower ≤ x ≤ upper and Σx = total

    Descent is cheap and finds most bounds, but slows with the condition number. The active-set
    method does not, and takes over once descent has spent the price of a factorisation. Both spend
    most of their time on a copy of the few variables that are likely to move.
    """

    single_precision: ClassVar[bool] = True
    narrows: ClassVar[bool] = True

    def solve(self, problem: Problem, start: Floats) -> Solution:
        vectors = (
            np.array([v], float) for v in (0 * start, problem.q, problem.lower, problem.upper)
        )
        total = None if problem.total is None else np.array([problem.total])
        limits = np.array([problem.tol]), np.array([problem.max_iter])
        stack = ProblemStack(np.array(problem.P, float, order="C"), *vectors, total, *limits)  # type: ignore[call-arg]
        x, iterations = np.array([start], float), 0
        for _ in range(_MOST_CALLS):
            steps = int(self.solve_stack(stack, x)[0])
            iterations, stack.max_iter = iterations + steps, stack.max_iter - steps
            if not steps or problem.residual(x[0]) <= problem.tol:
                break
        return Solution(x[0], iterations)

    def solve_stack(self, stack: ProblemStack, x: Floats) -> Ints:
        iterations, done = np.zeros(len(x), np.int64), 0
        jitter = _JITTER_ROUNDINGS * float(np.finfo(stack.matrix.dtype).eps) + _LEAST_JITTER
        vectors = stack.diagonal, stack.q, stack.lower, stack.upper
        limits = stack.total is not None, jitter, stack.tol, stack.max_iter
        while done < len(x):
            checkpoint()
            done = _solve_from(done, stack.matrix, vectors, limits, x, iterations)
        return iterations

    def prefers_features(self, shape: Shape) -> bool:
        return shape.sparse and not shape.equality

    def solve_features(
        self, problem: FeatureProblem, start: FeatureSolution | None
    ) -> FeatureSolution:
        return sweep_rows(problem, start)

    def cost(self, shape: Shape) -> float:
        if self.prefers_features(shape):
            return costs.of_sweeps(shape.rows)
        features = None if shape.sparse else shape.features
        # On large columns, descent is slow however few rows it has.
        siblings = shape.planes if shape.bounds and shape.scaled else 1
        return costs.of_working_sets(shape.rows, features, siblings)


@compiled
def _solve_from(
    first: int,
    matrix: Floats,
    vectors: tuple[Floats, Floats, Floats, Floats],
    limits: tuple[bool, float, Floats, Ints],
    x: Floats,
    iterations: Ints,
) -> int:
    """Solve problems from `first` on until the work runs out, and return the next one's index."""
    diagonal, q, lower, upper = vectors
    equality, jitter, tol, max_iter = limits
    work, gradient = 0.0, np.empty(len(matrix))
    for p in range(first, len(x)):
        for i in range(len(matrix)):
            gradient[i] = q[p, i]
        for i in range(len(matrix)):
            if x[p, i] != 0:
                move(matrix, diagonal[p], gradient, i, x[p, i])
        box = matrix, diagonal[p], lower[p], upper[p], x[p], gradient
        iterations[p], spent = _solve_one(box, equality, jitter, tol[p], max_iter[p])
        work += spent
        if work > _CALL_WORK:
            return p + 1
    return len(x)


@merged
def _solve_one(
    box: Box, equality: bool, jitter: float, tol: float, max_iter: int
) -> tuple[int, float]:
    """A few steps on all variables, then many on the likeliest. Return iterations and work."""
    size = len(box[0])
    gains, pace = np.empty(size, np.float32), (0.0, _PATIENCE)
    iterations, work, free, waited = ZERO, 0.0, ZERO, 0
    while iterations < max_iter and work < _CALL_WORK:
        steps = min(max_iter - iterations, 2 * _LEAST_STEPS + free // _FREE_A_WIDE_STEP)
        taken, spent = _descend(box, equality, tol, steps)
        iterations, work, waited = iterations + taken, work + spent, waited + taken
        if taken < steps:
            break
        level, worst = level_and_worst(box, equality)
        free = narrowing.fill_gains(box, level, gains)
        room = narrowing.room_for(free)
        is_crowded = narrowing.is_crowded(gains, worst, room)
        if is_crowded and 2 * waited < size:  # Descent is still finding the bounds.
            continue
        part = box
        chosen: Ints = np.empty(0, np.uint32)
        if not is_crowded and room < _NARROWED_SHARE * size:
            chosen = narrowing.likeliest(gains, worst, room)
            part = narrowing.narrowed(box, chosen)
        tols, left = (max(tol, _ROUGHNESS * worst), tol), (max_iter - iterations, _CALL_WORK - work)
        taken, spent, pace = _improve(part, equality, jitter, tols, left, pace)
        narrowing.widen(box, chosen, part[4])
        iterations, work = iterations + taken, work + spent + work_of_narrowing(len(chosen), size)
    return iterations, work


@merged
def _improve(
    box: Box,
    equality: bool,
    jitter: float,
    tols: tuple[float, float],
    left: tuple[int, float],
    pace: tuple[float, float],
) -> tuple[int, float, tuple[float, float]]:
    """Descend to the first tolerance, or pivot to the second, within the iterations and work left.

    `pace` is descent's work since the last factorisation, and its patience. Return the iterations,
    the work and the new pace.
    """
    _, _, lower, upper, x, _ = box
    (rough, tol), (max_iter, most_work), (descended, patience) = tols, left, pace
    iterations, work = ZERO, 0.0
    trail, run = np.empty((2, len(x))), ZERO
    while iterations < max_iter and work < most_work:
        free = 0
        for i in range(len(x)):
            free += (lower[i] < x[i]) & (x[i] < upper[i])
        price = work_of_handover(free)
        # A pivot does far more than a step, so a low cap on iterations is better spent on pivots.
        is_due = descended >= patience * price or _DESCENT_SHARE * max_iter < iterations
        if is_due and 0 < free <= _MOST_FACTORED:
            budget = min(_PIVOT_BUDGET * (descended + price), price + _CALL_WORK)
            taken, spent = pivot(box, equality, jitter, tol, max_iter - iterations, budget)
            iterations, work, descended = iterations + taken, work + spent, 0.0
            patience, run = _PATIENCE_GROWTH * patience, ZERO
        steps = min(max_iter - iterations, _LEAST_STEPS + free)
        taken, spent = _descend(box, equality, rough, steps)
        iterations, work, descended = iterations + taken, work + spent, descended + spent
        if taken < steps:
            break
        if not equality:
            run = coast(box, trail, run)
    return iterations, work, (descended, patience)


@inlined
def _descend(box: Box, equality: bool, tol: float, steps: int) -> tuple[int, float]:
    """Return the steps taken, and their work."""
    matrix = box[0]
    if equality:
        taken = descend_in_pairs(box, tol, steps)
        return taken, taken * work_of_pair(len(matrix))
    taken = descend(box, tol, steps)
    return taken, taken * work_of_step(len(matrix), matrix.itemsize)
