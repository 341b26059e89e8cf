"""Planes on features Z, given whole to a solver: minimise `½‖u‖² − push·u + Σᵢ lossᵢ(zᵢ·u)`.

The check of its answer has two parts: the rows' multipliers β must suit `f = Zu`, and u must equal
`push + Z'β`. The second is measured by its effect on f, with each large column scaled to 1.
"""

from functools import partial

import numpy as np

from multitwin.algebra.products import combine, project
from multitwin.contracts import FeatureProblem, FeatureSolution
from multitwin.runtime.threads import parallel_map
from multitwin.training import policy
from multitwin.training.problem import optimality
from multitwin.training.problem.job import SOLVER_FAILURES, Job, PlaneError
from multitwin.training.problem.moments import Moments
from multitwin.training.problem.results import FeatureResult, PlaneResult


def solve(job: Job) -> list[FeatureResult]:
    losses, first = job.losses, _solve_one(job, None, 0)
    is_family = (losses.own == losses.own[0]).all()
    sibling = first if is_family and losses.variable.mean() > policy.LEAST_SHARED_CLASSES else None
    return [first, *parallel_map(partial(_solve_one, job, sibling), range(1, len(losses)))]


def _solve_one(job: Job, sibling: PlaneResult | None, p: int) -> FeatureResult:
    space, losses, moments = job.features, job.losses, Moments(job, p)
    squared, bounded = losses.per_row(p, losses.squared[p]), losses.per_row(p, losses.bounded[p])
    terms = moments.centre, moments.push, squared, bounded, moments.quadratic
    problem = FeatureProblem(space.features, *terms, job.tol, job.max_iter)
    start, warm = job.starts[p] if job.starts else sibling, None
    if isinstance(start, FeatureResult):
        warm = FeatureSolution(start.u, start.beta_on(len(space.rows)))
    try:
        solution = job.solver.solve_features(problem, warm)
    except SOLVER_FAILURES as error:
        raise PlaneError(p, f"the solver failed, with no residual to show: {error}") from error
    plane = _checked(job, p, problem, solution)
    if warm:
        plane.route = ("warm start" if job.starts else "family start",)
    return plane


def _checked(job: Job, p: int, problem: FeatureProblem, solution: FeatureSolution) -> FeatureResult:
    space, sizes = job.features, job.features.column_sizes
    u, centre, beta = solution.u, problem.centre, np.zeros((1, len(space.rows)))
    for rows, _, _, _, lower, upper in problem.squared, problem.bounded:
        beta[0, rows] = solution.beta[rows].clip(lower, upper)
    gap = u - problem.push - combine(space.features, beta)[0] + beta.sum() * centre
    total = np.abs(beta).sum() + np.abs(u) @ sizes * (1 / problem.squared.softness).sum()
    gap = np.sign(gap) * (np.abs(gap) - optimality.SUM_ROUNDING * total * sizes).clip(0) / sizes**2
    both = np.array([u, gap])
    f, drift = project(space.features, both) - (both @ centre)[:, None]
    violation, loss = optimality.judge(job.losses, p, beta[0], f)
    residual, iterations = violation + np.abs(drift).max(), solution.iterations
    if not (np.isfinite(u).all() and (residual <= job.tol or iterations >= job.max_iter)):
        raise PlaneError(p, f"its residual is stuck at {residual:.3g}")
    beta[0, problem.squared.rows] = 0  # They follow from u, and would fill the memory.
    support = np.flatnonzero(beta[0])
    return FeatureResult(
        u=u,
        support=support,
        beta=beta[0, support],
        bias=-float(u @ centre),
        objective=(u @ (u / 2 - problem.push) + loss) * job.losses.ridge[p],
        residual=residual,
        iterations=iterations,
    )
