"""The solver `clarabel`."""

from typing import Any

import attrs
import clarabel
import numpy as np
from scipy import sparse

from multitwin.contracts import Floats, Problem, Solution, Solver

_MOST_ITERATIONS = 200


@attrs.frozen
class Clarabel(Solver):
    """Clarabel's interior-point method.

    minimise ½ x'Px + q'x subject to Ax + s = b, with s zero for Σx = total and s ≥ 0 for bounds
    """

    def solve(self, problem: Problem, start: Floats) -> Solution:
        scaled, unit = problem.normalised()
        upper_triangle = sparse.csc_matrix(np.triu(scaled.P))
        result = clarabel.DefaultSolver(
            upper_triangle, scaled.q, *_constraints(scaled), _settings(scaled)
        ).solve()
        # A status other than Solved often comes with a good point, which training checks anyway.
        x, iterations = np.array(result.x) * unit, max(result.iterations, 1)
        return Solution(x if iterations >= problem.max_iter else problem.polished(x), iterations)


def _constraints(problem: Problem) -> tuple[Any, Floats, list[Any]]:
    """Clarabel's A, b and cones."""
    identity = sparse.identity(len(problem.q), format="csr")
    above, below = np.isfinite(problem.upper), np.isfinite(problem.lower)
    totals = [] if problem.total is None else [problem.total]
    sums = sparse.csr_matrix(np.ones((len(totals), len(problem.q))))
    A = sparse.vstack([sums, identity[above], -identity[below]], format="csc")
    b = np.concatenate([totals, problem.upper[above], -problem.lower[below]])
    return A, b, [clarabel.ZeroConeT(len(totals)), clarabel.NonnegativeConeT(len(b) - len(totals))]


def _settings(problem: Problem) -> Any:
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_iter = min(problem.max_iter, _MOST_ITERATIONS)
    settings.max_threads = 1  # Training already runs planes on threads of its own.
    # The duality gap shrinks as the square of the residual.
    settings.tol_gap_abs = min(1e-8, max((problem.tol / 10) ** 2, 1e-14))
    settings.tol_gap_rel = 1e-14
    return settings
