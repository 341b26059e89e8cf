"""One factorisation, for problems with no bounds."""

from math import inf
from typing import ClassVar

import attrs
import numpy as np

from multitwin.contracts import Floats, Problem, Shape, Solution, Solver
from multitwin.runtime import lapack
from multitwin.solvers import costs


@attrs.frozen
class Direct(Solver):
    """Solves least-squares problems by Cholesky factorisation.

    minimise ½ x'Px + q'x, subject at most to Σx = total
    """

    handles_bounds: ClassVar[bool] = False
    single_precision: ClassVar[bool] = True

    def solve(self, problem: Problem, start: Floats) -> Solution:
        factor = lapack.cholesky(np.array(problem.P, float, order="C"))
        x = lapack.solve(factor, -problem.q)
        if problem.total is not None:
            along = lapack.solve(factor, np.ones_like(x))
            x += along * (problem.total - x.sum()) / along.sum()
        return Solution(x)

    def cost(self, shape: Shape) -> float:
        if shape.bounds:
            return inf
        return costs.of_sparse_factor(shape.rows) if shape.sparse else shape.rows
