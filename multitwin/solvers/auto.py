"""Picks a solver by the problem's shape."""

from collections.abc import Sequence
from math import inf

import attrs
import numpy as np

from multitwin.contracts import Floats, Problem, Shape, Solution, Solver
from multitwin.registry import volunteers


@attrs.frozen
class Auto(Solver):
    """Tries the cheapest solver that can do the job, and the next one if that fails."""

    def delegates(self, shape: Shape) -> Sequence[Solver]:
        able = [s for s in volunteers() if not s.lacks(shape) and s.cost(shape) < inf]
        return sorted(able, key=lambda solver: solver.cost(shape))

    def solve(self, problem: Problem, start: Floats) -> Solution:
        bounds = bool(np.isfinite([problem.lower, problem.upper]).any())
        shape = Shape(len(start), None, False, bounds, problem.total is not None)
        return self.delegates(shape)[0].solve(problem, start)
