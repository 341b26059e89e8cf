"""The adapter for CVXOPT, which is GPL-3 and so is imported only here, and only on use."""

from importlib.util import find_spec
from typing import Any

import attrs
import numpy as np

from multitwin.contracts import Floats, Problem, Shape, Solution, Solver


@attrs.frozen
class Cvxopt(Solver):
    """CVXOPT's interior-point method.

    minimise ½ x'Px + q'x subject to Gx ≤ h (the finite bounds) and Σx = total
    """

    def lacks(self, shape: Shape) -> str | None:
        if find_spec("cvxopt") is None:
            return "it needs the package cvxopt, which is not installed (pip install cvxopt)"
        return super().lacks(shape)

    def solve(self, problem: Problem, start: Floats) -> Solution:
        from cvxopt import matrix, solvers, spmatrix

        scaled, unit = problem.normalised()
        size = len(start)
        above, below = (np.flatnonzero(np.isfinite(end)) for end in (scaled.upper, scaled.lower))
        constraints: dict[str, Any] = {}
        if count := len(above) + len(below):
            signs, columns = (
                [1.0] * len(above) + [-1.0] * len(below),
                [*above.tolist(), *below.tolist()],
            )
            constraints["G"] = spmatrix(signs, range(count), columns, (count, size))
            constraints["h"] = matrix(np.append(scaled.upper[above], -scaled.lower[below]))
        if scaled.total is not None:
            constraints |= {"A": matrix(1.0, (1, size)), "b": matrix(scaled.total)}
        # Its tolerances are on the duality gap, which shrinks as the square of ours.
        gap = min(1e-7, max((scaled.tol / 10) ** 2, 1e-15))
        options: dict[str, float] = {"show_progress": False, "maxiters": min(problem.max_iter, 100)}
        options |= {"abstol": gap, "reltol": 1e-14, "feastol": 1e-9}
        result = solvers.qp(matrix(scaled.P), matrix(scaled.q), **constraints, options=options)
        # The status "unknown" often comes with a good point, which the caller checks anyway.
        x = np.array(result["x"]).ravel() * unit
        iterations = max(result.get("iterations", 1), 1)
        return Solution(x if iterations >= problem.max_iter else problem.polished(x), iterations)
