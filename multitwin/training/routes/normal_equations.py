"""Planes on few features with squared losses alone: minimise `½ u'Hu − g·u`.

The solver gets each plane's equations scaled to a unit diagonal, and then those of its error.
"""

from functools import partial

import numpy as np

from multitwin.contracts import Problem
from multitwin.runtime.threads import parallel_map
from multitwin.training.problem.job import SOLVER_FAILURES, Job, PlaneError
from multitwin.training.problem.moments import Moments
from multitwin.training.problem.optimality import SUM_ROUNDING
from multitwin.training.problem.results import FeatureResult

MOST_REFINEMENTS = 12
"""One that gains only a digit each time has then reached float64's limit."""
MOST_FEATURES_ON_ONE_THREAD = 100
"""A smaller plane spends its time in Python, where threads only wait for each other."""


def solve(job: Job) -> list[FeatureResult]:
    everyone = range(len(job.losses))
    if job.features.width > MOST_FEATURES_ON_ONE_THREAD:
        return parallel_map(partial(_solve_one, job), everyone)
    return [_solve_one(job, p) for p in everyone]


def _solve_one(job: Job, p: int) -> FeatureResult:
    space, moments = job.features, Moments(job, p)
    hessian, pull = moments.quadratic()
    scale = hessian.diagonal() ** -0.5
    matrix, free = hessian * scale * scale[:, None], np.full(space.width, np.inf)
    u, iterations = np.zeros(space.width), 0
    for _ in range(MOST_REFINEMENTS):
        gradient = hessian @ u - pull
        rounding = SUM_ROUNDING * (np.abs(hessian) @ np.abs(u) + np.abs(pull))
        residual = float((np.abs(gradient) - rounding).clip(0) @ (1 / space.column_sizes))
        if residual <= job.tol or iterations >= job.max_iter:
            objective = (u @ (gradient - pull) / 2 + moments.constant) * job.losses.ridge[p]
            bias = -float(u @ moments.centre)
            return FeatureResult(
                u=u, bias=bias, objective=objective, residual=residual, iterations=iterations
            )
        tol = job.tol / 2 / (1 / scale / space.column_sizes).sum()
        remaining = job.max_iter - iterations
        problem = Problem(matrix, gradient * scale, -free, free, None, tol, remaining)
        try:
            solution = job.solver.solve(problem, np.zeros(space.width))
        except SOLVER_FAILURES as error:
            raise PlaneError(p, f"the solver failed at residual {residual:.3g}: {error}") from error
        u, iterations = u + scale * solution.x, iterations + solution.iterations
    raise PlaneError(p, f"its residual is stuck at {residual:.3g}")
