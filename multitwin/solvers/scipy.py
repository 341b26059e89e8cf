"""The adapter for SciPy's optimisers."""

import attrs
import numpy as np
from scipy import linalg, optimize

from multitwin.contracts import Floats, Problem, Solution, Solver

_MOST_MULTIPLIER_STEPS = 6
"""Polishing restores the equality, so the multiplier need only be near."""
_GENTLE, _STIFF = 1.0, 100.0
"""The equality's penalty. A stiff one converges sooner, but only least squares can bear it."""
_LEAST_ITERATIONS = 200
"""L-BFGS-B gets these and one for each variable. If it needs more, it has stalled."""


@attrs.frozen
class Scipy(Solver):
    """SciPy's L-BFGS-B, then its bounded least squares where that stalls.

    minimise ½ x'Px + q'x over a box, with Σx = total met by the method of multipliers
    """

    def solve(self, problem: Problem, start: Floats) -> Solution:
        scaled, unit = problem.normalised()
        x: Floats = start / unit
        iterations = 0
        for minimise, stiffness in (_quasi_newton, _GENTLE), (_least_squares, _STIFF):
            stiffness *= scaled.total is not None
            total, multiplier = scaled.total or 0.0, 0.0
            for _ in range(_MOST_MULTIPLIER_STEPS if stiffness else 1):
                q = scaled.q + multiplier - stiffness * total
                box = attrs.evolve(
                    scaled, P=scaled.P + stiffness, q=q, max_iter=problem.max_iter - iterations
                )
                found = minimise(box, x)
                x, iterations = found.x, iterations + max(found.iterations, 1)
                multiplier += stiffness * float(x.sum() - total)
                if iterations >= problem.max_iter:
                    return Solution(x * unit, iterations)
                if problem.residual(best := problem.polished(x * unit)) <= problem.tol:
                    return Solution(best, iterations)
        return Solution(best, iterations)


def _quasi_newton(box: Problem, start: Floats) -> Solution:
    def value_and_gradient(x: Floats) -> tuple[float, Floats]:
        gradient = box.P @ x + box.q
        return float(x @ (gradient + box.q)) / 2, gradient

    options = {
        "gtol": box.tol / 10,
        "ftol": 0,
        "maxiter": min(box.max_iter, _LEAST_ITERATIONS + len(start)),
    }
    bounds = optimize.Bounds(box.lower, box.upper)
    result = optimize.minimize(
        value_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return Solution(result.x, result.nit)


def _least_squares(box: Problem, start: Floats) -> Solution:
    """With P = R'R, the step from `start` minimises `‖R step + R⁻ᵀ gradient‖`."""
    factor = linalg.cholesky(box.P + 1e-11 * box.P.diagonal().max() * np.eye(len(start)))
    target = -linalg.solve_triangular(factor, box.P @ start + box.q, trans="T")
    bounds = box.lower - start, box.upper - start
    most = min(box.max_iter, 10 * len(start))
    result = optimize.lsq_linear(factor, target, bounds, method="bvls", tol=1e-30, max_iter=most)
    return Solution(start + result.x, result.nit)
